//! Differential testing: compares runs of a program before and after a transformation.

use funge_core::vm::host::MemoryHost;
use funge_core::vm::{self, Stop};
use funge_core::{Source, Vm};

use funge_fmt::Options;

pub const MODES: [Options; 4] = [
    Options { strip_dead: false, compact: false },
    Options { strip_dead: true, compact: false },
    Options { strip_dead: false, compact: true },
    Options { strip_dead: true, compact: true },
];

/// The index of each input is also the seed of its run.
const INPUTS: [&[u8]; 5] =
    [b"", b"0\n0\n0\n", b"5\n3\n1\n2\n", b"12 -7 100 32\n", b"v>#\"@ Hello, <world>!\n"];
/// Upper bound on the factor by which a refactoring increases the step count.
const MAX_SLOWDOWN: u64 = 20;
const MAX_MEMORY: usize = 64 << 20;

/// The results of running the original `source` on each of `INPUTS`.
pub struct Baseline<'a> {
    source: &'a Source,
    max_steps: u64,
    runs: Vec<RunResult>,
}

#[derive(PartialEq)]
struct RunResult {
    output: Vec<u8>,
    stop: Stop,
    /// The final stack, which exposes differences that do not reach the output.
    stack: Vec<i64>,
}

impl<'a> Baseline<'a> {
    pub fn new(source: &'a Source, max_steps: u64) -> Self {
        let runs = (0..INPUTS.len()).map(|seed| RunResult::new(source, seed, max_steps)).collect();
        Self { source, max_steps, runs }
    }

    /// Checks that `formatted`, produced with `options`, preserves behaviour and unloaded text, and
    /// that formatting is idempotent.
    pub fn check_formatting(&self, formatted: &Source, options: Options) -> Result<(), String> {
        if formatted.bytes() == self.source.bytes() {
            return Ok(());
        }
        self.compare_runs(formatted)?;
        if !iter_unloaded_bytes(formatted).eq(iter_unloaded_bytes(self.source)) {
            return Err("unloaded text changed".to_owned());
        }
        match funge_fmt::format_source(formatted, options) {
            Ok(reformatted) if reformatted.source.bytes() == formatted.bytes() => Ok(()),
            _ => Err("formatting is not idempotent".to_owned()),
        }
    }

    pub fn compare_runs(&self, formatted: &Source) -> Result<(), String> {
        for (seed, run) in self.runs.iter().enumerate() {
            if !run.is_consistent_with(&RunResult::new(formatted, seed, self.max_steps)) {
                let input = INPUTS[seed].escape_ascii();
                return Err(format!("behaviour differs with seed {seed} and input \"{input}\""));
            }
        }
        Ok(())
    }

    /// Like [`Self::compare_runs`], but allows `changed` extra steps and a different final stack.
    pub fn compare_output(&self, changed: &Source) -> Result<(), String> {
        let has_different_output = |(seed, run): &(usize, &RunResult)| {
            let reached_limit = matches!(run.stop, Stop::StepLimit | Stop::MemoryLimit);
            let actual = RunResult::new(
                changed,
                *seed,
                self.max_steps * if reached_limit { 1 } else { MAX_SLOWDOWN },
            );
            let common_length = run.output.len().min(actual.output.len());
            match reached_limit {
                true => run.output[..common_length] != actual.output[..common_length],
                false => (&run.output, run.stop) != (&actual.output, actual.stop),
            }
        };
        let Some((seed, _)) = self.runs.iter().enumerate().find(has_different_output) else {
            return Ok(());
        };
        Err(format!(
            "behaviour differs with seed {seed} and input \"{}\"",
            INPUTS[seed].escape_ascii()
        ))
    }
}

impl RunResult {
    fn new(source: &Source, seed: usize, max_steps: u64) -> Self {
        let options = vm::Options {
            seed: seed as u64,
            max_steps,
            max_memory: MAX_MEMORY,
            ..Default::default()
        };
        let mut host = MemoryHost::with_input(INPUTS[seed]);
        let mut vm = Vm::new(source, options);
        let stop = vm.run(&mut host);
        Self { output: host.output, stop, stack: vm.thread.stack.iter().collect() }
    }

    /// At a limit, `after` may have more output: a blanked tab takes no step, and a shorter text
    /// uses less memory.
    fn is_consistent_with(&self, actual: &Self) -> bool {
        match self.stop {
            Stop::StepLimit | Stop::MemoryLimit => actual.output.starts_with(&self.output),
            _ => self == actual,
        }
    }
}

fn iter_unloaded_bytes(source: &Source) -> impl Iterator<Item = u8> {
    source.unloaded_rows().flat_map(|row| row.bytes).copied().filter(|&byte| byte != b' ')
}
