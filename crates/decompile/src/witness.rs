//! Searches for an input on which two programs behave differently, by running both.

use funge_core::vm::host::MemoryHost;
use funge_core::vm::{Options, Stop};
use funge_core::{Source, Vm};

const MAX_STEPS_PER_RUN: u64 = 5_000_000;
/// No further input is tried after this many steps.
const MAX_TOTAL_STEPS: u64 = 40_000_000;
const MAX_MEMORY: usize = 256 << 20;
const NUMBERS: [i64; 12] = [0, 1, 2, 3, 5, 9, 10, 17, 100, 128, 1000, -1];
const TEXTS: [&str; 6] =
    ["a\n", "Hello, world!\n", "abc\nxyz\n", "A\nB\nC\n", "y\nn\nq\n", "1 2 3 4 5 6 7 8 9\n"];

/// A run in which the programs differ. It has seed 0 and no permissions.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Witness {
    pub input: Vec<u8>,
    /// The old program's, then the new program's.
    pub outcomes: [Outcome; 2],
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Outcome {
    pub output: Vec<u8>,
    pub stop: Stop,
}

impl Outcome {
    /// Whether the program can write no more output.
    fn is_final(&self) -> bool {
        matches!(self.stop, Stop::Exited(_) | Stop::NoInstruction)
    }

    /// A run that reached a limit might still catch up, so a prefix of the output is no evidence.
    fn contradicts(&self, other: &Self) -> bool {
        let may_extend_to = |a: &Self, b: &Self| !a.is_final() && b.output.starts_with(&a.output);
        self != other && !may_extend_to(self, other) && !may_extend_to(other, self)
    }
}

/// Tries `inputs`, and then a fixed list of numbers and texts.
pub fn find_witness(sources: [&Source; 2], inputs: &[&[u8]]) -> Option<Witness> {
    let numbers = NUMBERS.map(|number| format!("{number}\n{}\n{}\n0\n", number + 4, number / 2));
    let generated = numbers.iter().map(String::as_str).chain(TEXTS).map(str::as_bytes);
    let mut step_count = 0;
    for input in inputs.iter().copied().chain([&b""[..]]).chain(generated) {
        let max_steps = MAX_STEPS_PER_RUN;
        let outcomes = sources.map(|source| {
            let mut vm = Vm::new(
                source,
                Options { max_steps, max_memory: MAX_MEMORY, ..Options::default() },
            );
            let mut host = MemoryHost::with_input(input);
            let stop = vm.run(&mut host);
            step_count += vm.step_count;
            Outcome { output: host.output, stop }
        });
        if outcomes[0].contradicts(&outcomes[1]) {
            return Some(Witness { input: input.into(), outcomes });
        }
        if step_count >= MAX_TOTAL_STEPS {
            break;
        }
    }
    None
}
