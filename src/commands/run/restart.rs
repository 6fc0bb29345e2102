//! Restarts a run in another dialect when the first anomaly that indicates it occurs late.
//!
//! Screening for anomalies before the run would delay every long program, so the run itself is
//! screened. Its input and output are recorded; a restart replays the input and skips the output.

use std::collections::VecDeque;

use funge_core::vm::host::{Host, MemoryHost, Reply, Request};
use funge_core::vm::{Options, RuntimeWarning, Stop, ValueWarning};
use funge_core::{Source, Vector, Vm};
use funge_dialect::{
    FULL_SCREENING_STEPS, is_anomalous_runtime_warning, is_anomalous_value_warning,
};

/// The number of steps between output comparisons in the replay that validates a restart.
const REPLAY_SLICE_STEPS: u64 = 10_000;
/// Recording ends at the first pause after the screening budget, which may be a slice later.
const MAX_REPLAY_STEPS: u64 = FULL_SCREENING_STEPS + 2 * super::SLICE_STEPS;

pub struct Restart<'a> {
    state: State<'a>,
    options: Options,
    /// The result of each read so far. An empty result is end of input.
    input: VecDeque<Vec<u8>>,
    /// All output written so far.
    output: VecDeque<u8>,
}

enum State<'a> {
    /// Contains the full dialect inference, which is called at the first anomaly.
    Recording(&'a dyn Fn() -> Source),
    /// The run performs no more I/O, and must restart with this source.
    Pending(Box<Source>),
    /// Consumes any recorded input and output, then forwards every call to the inner host.
    Replaying,
}

impl<'a> Restart<'a> {
    /// Without `infer`, the dialect is final.
    pub fn new(infer: Option<&'a dyn Fn() -> Source>, options: Options) -> Self {
        let state = infer.map_or(State::Replaying, State::Recording);
        Self { state, options, input: VecDeque::new(), output: VecDeque::new() }
    }

    pub fn wrap_host<'b>(&'b mut self, inner: &'b mut dyn Host) -> RestartHost<'a, 'b> {
        RestartHost { restart: self, inner }
    }

    /// Must be called after each slice. Returns an error if the run must be aborted for a restart.
    pub fn end_slice(&mut self, step_count: u64) -> Result<(), Stop> {
        match self.state {
            State::Pending(_) => return Err(Stop::HostFailed),
            State::Recording(_) if step_count > FULL_SCREENING_STEPS => self.stop_recording(),
            _ => {}
        }
        Ok(())
    }

    /// The source with which the run must start again, if any.
    pub fn take_source(&mut self) -> Option<Source> {
        match std::mem::replace(&mut self.state, State::Replaying) {
            State::Pending(source) => Some(*source),
            _ => None,
        }
    }

    fn stop_recording(&mut self) {
        (self.state, self.input, self.output) =
            (State::Replaying, VecDeque::new(), VecDeque::new());
    }

    /// Returns whether the run continues, in which case the event must be reported to the user.
    fn handle_event(&mut self, is_anomaly: bool) -> bool {
        if let State::Recording(infer) = self.state
            && is_anomaly
        {
            let source = infer();
            match source.evidence().is_some() && self.reproduces_output(&source) {
                true => self.state = State::Pending(Box::new(source)),
                false => self.stop_recording(),
            }
        }
        !matches!(self.state, State::Pending(_))
    }

    /// Whether the output of `source` starts with the output that has already been written.
    fn reproduces_output(&mut self, source: &Source) -> bool {
        let mut host = MemoryHost::with_input(Vec::from_iter(self.input.iter().flatten().copied()));
        let mut vm =
            Vm::new(source, Options { max_steps: MAX_REPLAY_STEPS, ..self.options.clone() });
        let mut is_running = true;
        while is_running && host.output.len() < self.output.len() {
            is_running = vm.run_unobserved(REPLAY_SLICE_STEPS, &mut host) == Stop::Paused;
            host.output.append(&mut vm.console.output);
        }
        host.output.starts_with(self.output.make_contiguous())
    }
}

pub struct RestartHost<'a, 'b> {
    restart: &'b mut Restart<'a>,
    inner: &'b mut dyn Host,
}

impl Host for RestartHost<'_, '_> {
    fn write(&mut self, bytes: &[u8]) -> Result<(), Stop> {
        let Restart { state, output, .. } = self.restart;
        match state {
            State::Recording(_) => {
                output.extend(bytes);
                self.inner.write(bytes)
            }
            State::Pending(_) => Err(Stop::HostFailed),
            State::Replaying => {
                let skipped_count = output.drain(..bytes.len().min(output.len())).len();
                self.inner.write(&bytes[skipped_count..])
            }
        }
    }

    fn read(&mut self, buffer: &mut Vec<u8>) -> Result<(), Stop> {
        let Restart { state, input, .. } = self.restart;
        match state {
            State::Recording(_) => {
                let start = buffer.len();
                self.inner.read(buffer)?;
                input.push_back(buffer[start..].to_vec());
            }
            State::Pending(_) => return Err(Stop::HostFailed),
            State::Replaying => match input.pop_front() {
                Some(bytes) => buffer.extend(bytes),
                None => self.inner.read(buffer)?,
            },
        }
        Ok(())
    }

    /// Befunge-93 makes no requests, so none is ever repeated.
    fn request(&mut self, request: Request<'_>) -> Result<Reply, Stop> {
        self.inner.request(request)
    }

    fn report_runtime_warning(&mut self, position: Vector, warning: RuntimeWarning) {
        if self.restart.handle_event(is_anomalous_runtime_warning(warning)) {
            self.inner.report_runtime_warning(position, warning);
        }
    }

    fn report_value_warning(&mut self, position: Vector, warning: ValueWarning) {
        if self.restart.handle_event(is_anomalous_value_warning(warning)) {
            self.inner.report_value_warning(position, warning);
        }
    }
}
