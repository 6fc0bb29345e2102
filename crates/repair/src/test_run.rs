//! A run of one test that stops at its first wrong byte.

use std::borrow::Cow;

use funge_core::vm::host::{Host, Reply, Request};
use funge_core::vm::{Observer, Options, Stop};
use funge_core::{Source, Text, Vm};

/// The number of steps between comparisons of the output. It doubles up to the maximum.
const MIN_SLICE_STEPS: u64 = 32;
const MAX_SLICE_STEPS: u64 = 4096;

/// The input of a run, and its expected results.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Test {
    pub input: Vec<u8>,
    pub expected_output: Vec<u8>,
    pub expected_status: u8,
    /// Whether an actual CRLF matches an expected LF.
    pub accepts_crlf: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Verdict {
    Passed,
    Failed,
    /// The output so far is correct.
    Unfinished,
    ObserverStopped,
}

#[derive(Clone)]
pub(crate) struct TestRun<'a> {
    pub(crate) vm: Vm,
    pub(crate) host: MatchingHost<'a>,
}

/// Fails at the first wrong byte, and fails every request.
#[derive(Clone)]
pub(crate) struct MatchingHost<'a> {
    test: &'a Test,
    /// The length of the matched prefix of the expected output.
    pub(crate) matched_length: usize,
    pub(crate) wrong_byte: Option<u8>,
    has_pending_cr: bool,
    has_read: bool,
}

impl<'a> TestRun<'a> {
    pub(crate) fn new(source: &Source, options: Options, test: &'a Test) -> Self {
        let host = MatchingHost {
            test,
            matched_length: 0,
            wrong_byte: None,
            has_pending_cr: false,
            has_read: false,
        };
        Self { vm: Vm::new(source, options), host }
    }

    /// Runs `step_count` steps, and compares their output.
    pub(crate) fn run_for(
        &mut self,
        step_count: u64,
        observer: Option<&mut (dyn Observer + '_)>,
    ) -> Verdict {
        let stop = match observer {
            Some(observer) => self.vm.run_for(step_count, &mut self.host, observer),
            None => self.vm.run_unobserved(step_count, &mut self.host),
        };
        let test = self.host.test;
        match self.vm.console.flush(&mut self.host).err().unwrap_or(stop) {
            Stop::Paused | Stop::StepLimit => Verdict::Unfinished,
            Stop::ObserverStopped => Verdict::ObserverStopped,
            Stop::Exited(status)
                if status as u8 == test.expected_status
                    && self.host.matched_length == test.expected_output.len() =>
            {
                Verdict::Passed
            }
            _ => Verdict::Failed,
        }
    }

    /// Runs until there is a verdict, or `max_silent_steps` steps have passed without output.
    pub(crate) fn run_while_printing(
        &mut self,
        max_silent_steps: u64,
        mut observer: Option<&mut (dyn Observer + '_)>,
    ) -> Verdict {
        let (mut slice_steps, mut output_step) = (MIN_SLICE_STEPS, self.vm.step_count);
        loop {
            let matched_length = self.host.matched_length;
            let verdict = self.run_for(slice_steps, observer.as_deref_mut());
            if self.host.matched_length > matched_length {
                output_step = self.vm.step_count;
            }
            if verdict != Verdict::Unfinished
                || self.vm.end_reason().is_some()
                || self.vm.step_count - output_step >= max_silent_steps
            {
                return verdict;
            }
            slice_steps = (2 * slice_steps).min(MAX_SLICE_STEPS);
        }
    }
}

impl Host for MatchingHost<'_> {
    fn write(&mut self, bytes: &[u8]) -> Result<(), Stop> {
        for &byte in bytes {
            match self.test.expected_output.get(self.matched_length) {
                Some(&expected) if expected == byte => {
                    (self.matched_length, self.has_pending_cr) = (self.matched_length + 1, false);
                }
                Some(b'\n') if byte == b'\r' && self.test.accepts_crlf && !self.has_pending_cr => {
                    self.has_pending_cr = true;
                }
                _ => {
                    self.wrong_byte = Some(byte);
                    return Err(Stop::HostFailed);
                }
            }
        }
        Ok(())
    }

    fn read(&mut self, buffer: &mut Vec<u8>) -> Result<(), Stop> {
        if !std::mem::replace(&mut self.has_read, true) {
            buffer.extend_from_slice(&self.test.input);
        }
        Ok(())
    }

    fn request(&mut self, _request: Request<'_>) -> Result<Reply, Stop> {
        Ok(Reply::Failed)
    }
}

/// Decodes text, strips its byte-order mark and converts CRLF to LF, which
/// reverts changes by Git and editors on Windows. Binary data is unchanged.
pub fn normalize_text(bytes: &[u8]) -> Cow<'_, [u8]> {
    let is_text = |text: &Text| {
        funge_fmt::check_decoding(bytes).and(funge_fmt::check_is_text(text.bytes())).is_ok()
    };
    let Some(text) = Text::decode(bytes).ok().filter(is_text) else {
        return bytes.into();
    };
    let lines = text.bytes().split_inclusive(|&byte| byte == b'\n');
    let parts = lines.flat_map(|line| match line.strip_suffix(b"\r\n") {
        Some(content) => [content, b"\n"],
        None => [line, b""],
    });
    parts.flatten().copied().collect()
}
