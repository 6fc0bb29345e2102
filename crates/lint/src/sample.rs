//! Short concrete runs that test whether a suspected fault changes the behaviour.

use funge_core::analysis::Witness;
use funge_core::vm::host::{Host, MemoryHost, Reply, Request};
use funge_core::vm::{self, Observer, Stop};
use funge_core::{Dialect, Source, Vm};

const MAX_STEPS: u64 = 200_000;
const DEFAULT_INPUT: &[u8] = b"5\n3\n1\n";
const MAX_MEMORY_BYTES: usize = 64 << 20;

#[derive(PartialEq, Eq)]
pub(crate) struct RunOutcome {
    pub(crate) output: Vec<u8>,
    pub(crate) stop: Stop,
}

/// Runs `source` in `dialect` without permissions, on the input of `witness` or on `DEFAULT_INPUT`.
pub(crate) fn run_in_dialect(
    source: &Source,
    dialect: Dialect,
    witness: Option<&Witness>,
) -> RunOutcome {
    let options = create_options(witness.map_or(0, |witness| witness.seed), MAX_STEPS);
    let mut host = MemoryHost::with_input(witness.map_or(DEFAULT_INPUT, |witness| &witness.input));
    let stop = Vm::new(&Source::new(source.text().clone(), dialect), options).run(&mut host);
    RunOutcome { output: host.output, stop }
}

/// Runs `source` under `observer` until `input` is exhausted. Also returns whether it read input.
pub(crate) fn run_with_observer(
    source: &Source,
    input: &'static [u8],
    seed: u64,
    max_steps: u64,
    observer: &mut impl Observer,
) -> (RunOutcome, bool) {
    let mut host = FiniteInputHost { input, output: Vec::new() };
    let stop =
        Vm::new(source, create_options(seed, max_steps)).run_short(u64::MAX, &mut host, observer);
    (RunOutcome { output: host.output, stop }, host.input.is_empty())
}

pub(crate) fn create_options(seed: u64, max_steps: u64) -> vm::Options {
    vm::Options { seed, max_steps, max_memory: MAX_MEMORY_BYTES, ..vm::Options::default() }
}

/// Stops the run at the end of input, which few programs handle.
struct FiniteInputHost {
    input: &'static [u8],
    output: Vec<u8>,
}

impl Host for FiniteInputHost {
    fn write(&mut self, bytes: &[u8]) -> Result<(), Stop> {
        self.output.extend(bytes);
        Ok(())
    }

    fn read(&mut self, buffer: &mut Vec<u8>) -> Result<(), Stop> {
        buffer.extend(self.input);
        if std::mem::take(&mut self.input).is_empty() { Err(Stop::NeedsHost) } else { Ok(()) }
    }

    fn request(&mut self, _request: Request<'_>) -> Result<Reply, Stop> {
        Err(Stop::NeedsHost)
    }
}
