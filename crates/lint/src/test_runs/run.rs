//! Runs one test until its result is known.

use funge_core::vm::host::{Host, Reply, Request};
use funge_core::vm::{self, RuntimeWarning, Stop};
use funge_core::{Source, Vector, Vm};
use funge_dialect::TestCase;

use super::cycle::CycleDetector;
use crate::sample;

/// The length of the first slice of a run. Each further one is twice as long.
const FIRST_SLICE_STEPS: u64 = 256;
/// The cycle detector observes this fraction of each slice, because it slows the interpreter.
const DETECTOR_SLICE_DIVISOR: u64 = 8;
/// The number of bytes, from the first wrong one, that are retained for the message.
const MAX_WRONG_BYTES: usize = 32;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Outcome {
    /// The program printed the expected output and exited.
    Passed,
    /// The program exited, and the test has no expected output.
    Exited,
    /// The output has `actual` in place of the expected output from `offset` on. `actual` is empty
    /// if the program exited early.
    WrongOutput {
        offset: usize,
        actual: Vec<u8>,
    },
    /// The run is proved to repeat the cells of `cycle` forever.
    Hang {
        cycle: Vec<Vector>,
    },
    StepLimit,
    /// The run needs a permission, the host or more memory, or is an infinite loop with I/O.
    Inconclusive,
}

impl Outcome {
    pub(crate) fn is_failure(&self) -> bool {
        matches!(self, Self::WrongOutput { .. } | Self::Hang { .. })
    }
}

/// Returns the outcome of `test` with seed 0, and the number of steps executed.
pub(crate) fn run_test(source: &Source, test: &TestCase, max_steps: u64) -> (Outcome, u64) {
    let mut vm = Vm::new(source, sample::create_options(0, max_steps));
    let mut host = TestHost::new(test);
    let mut slice_steps = FIRST_SLICE_STEPS;
    let (stop, detector) = loop {
        let mut detector = CycleDetector::default();
        let mut stop = vm.run_unobserved(slice_steps, &mut host);
        if stop == Stop::Paused {
            let observed_steps = FIRST_SLICE_STEPS.max(slice_steps / DETECTOR_SLICE_DIVISOR);
            stop = vm.run_short(observed_steps, &mut host, &mut detector);
        }
        stop = vm.console.flush(&mut host).err().unwrap_or(stop);
        if stop != Stop::Paused {
            break (stop, detector);
        }
        slice_steps *= 2;
    };
    let outcome = match (stop, host.expected_output) {
        _ if host.lacks_permission => Outcome::Inconclusive,
        _ if !host.wrong_output.is_empty() => {
            Outcome::WrongOutput { offset: host.matched_count, actual: host.wrong_output }
        }
        (Stop::Exited(_), None) => Outcome::Exited,
        (Stop::Exited(_), Some(expected)) if expected.len() == host.matched_count => {
            Outcome::Passed
        }
        (Stop::Exited(_), Some(_)) => {
            Outcome::WrongOutput { offset: host.matched_count, actual: Vec::new() }
        }
        (Stop::NoInstruction, _) => Outcome::Hang { cycle: Vec::new() },
        // A generator, or a program that polls its input, is not expected to exit.
        (Stop::ObserverStopped, None) if detector.has_input_or_output() => Outcome::Inconclusive,
        (Stop::ObserverStopped, _) => Outcome::Hang { cycle: detector.into_cycle() },
        (Stop::StepLimit, _) => Outcome::StepLimit,
        _ => Outcome::Inconclusive,
    };
    (outcome, vm.step_count)
}

/// Whether the run uses the seed or the arguments within `step_count` steps, before any wrong byte.
pub(super) fn depends_on_invocation(source: &Source, test: &TestCase, step_count: u64) -> bool {
    let options = sample::create_options(0, step_count);
    let options = vm::Options { is_invocation_independent: true, ..options };
    let mut host = TestHost::new(test);
    Vm::new(source, options).run(&mut host) == Stop::NeedsHost && host.wrong_output.is_empty()
}

/// Supplies the input of a test, and stops the run at the first wrong byte of output.
pub(super) struct TestHost<'a> {
    input: &'a [u8],
    expected_output: Option<&'a [u8]>,
    /// The length of the prefix of `expected_output` that has been printed.
    matched_count: usize,
    wrong_output: Vec<u8>,
    /// A permission was denied, so the test may pass under `funge test --allow-*`.
    lacks_permission: bool,
}

impl<'a> TestHost<'a> {
    pub(super) fn new(test: &'a TestCase) -> Self {
        Self {
            input: &test.input,
            expected_output: test.expected_output.as_deref(),
            matched_count: 0,
            wrong_output: Vec::new(),
            lacks_permission: false,
        }
    }

    fn has_wrong_output(&self) -> bool {
        !self.wrong_output.is_empty()
    }
}

impl Host for TestHost<'_> {
    fn write(&mut self, bytes: &[u8]) -> Result<(), Stop> {
        let Some(expected) = self.expected_output else { return Ok(()) };
        for (index, &byte) in bytes.iter().enumerate() {
            let expected_byte = expected.get(self.matched_count).copied();
            if self.has_wrong_output() {
                break;
            } else if expected_byte == Some(byte) {
                self.matched_count += 1;
            } else if (byte, expected_byte) != (b'\r', Some(b'\n')) {
                // `funge test` treats CRLF as LF.
                self.wrong_output.extend(bytes[index..].iter().take(MAX_WRONG_BYTES));
            }
        }
        if self.has_wrong_output() { Err(Stop::HostFailed) } else { Ok(()) }
    }

    fn read(&mut self, buffer: &mut Vec<u8>) -> Result<(), Stop> {
        buffer.extend(std::mem::take(&mut self.input));
        Ok(())
    }

    fn request(&mut self, _request: Request<'_>) -> Result<Reply, Stop> {
        Err(Stop::NeedsHost)
    }

    fn report_runtime_warning(&mut self, _position: Vector, warning: RuntimeWarning) {
        self.lacks_permission |= matches!(warning, RuntimeWarning::PermissionDenied(_));
    }
}
