//! A `Host` backed by an input stream and this process's standard output.

mod output;

use std::io::{self, BufRead, BufReader, IsTerminal, Read};

use funge_core::Vector;
use funge_core::vm::host::{Host, Reply, Request};
use funge_core::vm::{RuntimeWarning, Stop, ValueWarning};

use crate::{System, Utf8Decoder};
use output::Output;

const INPUT_BUFFER_BYTES: usize = 1 << 16;

/// A run-time diagnostic to report to the user.
#[derive(Clone, Copy)]
pub enum RunDiagnostic {
    RuntimeWarning(RuntimeWarning),
    Warning(ValueWarning),
}

/// Buffers output, and flushes it periodically. Call [`Self::flush`] when the run has ended.
pub struct StdioHost<N> {
    input: BufReader<Box<dyn Read>>,
    output: Output,
    /// Writing to a Windows console fails at the first byte that is not UTF-8.
    decoder: Option<Utf8Decoder>,
    system: System,
    on_diagnostic: N,
    error: Option<io::Error>,
}

impl<N: FnMut(Vector, RunDiagnostic)> StdioHost<N> {
    /// With `catches_signals`, SIGINT and SIGTERM terminate the process after a final flush.
    pub fn new(input: Box<dyn Read>, catches_signals: bool, on_diagnostic: N) -> Self {
        Self {
            input: BufReader::with_capacity(INPUT_BUFFER_BYTES, input),
            output: Output::new(catches_signals),
            decoder: (cfg!(windows) && io::stdout().is_terminal()).then(Utf8Decoder::default),
            system: System::with_inherited_stdio(),
            on_diagnostic,
            error: None,
        }
    }

    pub fn flush(&mut self) -> Result<(), Stop> {
        let result = self.output.flush();
        self.record_error(result)
    }

    /// Handles a pending signal or a broken pipe while the program produces no output.
    pub fn poll(&mut self) -> Result<(), Stop> {
        let result = self.output.poll();
        self.record_error(result)
    }

    /// Whether SIGINT is pending. After the first call, SIGINT terminates the process only if the
    /// program is blocked, at [`Self::deliver_signal`], or after a timeout.
    pub fn take_interrupt(&mut self) -> bool {
        self.output.take_interrupt()
    }

    /// Terminates the process if a signal is pending.
    pub fn deliver_signal(&self) {
        self.output.deliver_signal();
    }

    /// The cause of [`Stop::HostFailed`].
    pub fn take_error(&mut self) -> Option<io::Error> {
        self.error.take()
    }

    fn record_error(&mut self, result: io::Result<()>) -> Result<(), Stop> {
        result.map_err(|error| {
            self.error = Some(error);
            Stop::HostFailed
        })
    }
}

impl<N: FnMut(Vector, RunDiagnostic)> Host for StdioHost<N> {
    fn write(&mut self, bytes: &[u8]) -> Result<(), Stop> {
        let result = match &mut self.decoder {
            Some(decoder) => self.output.write(decoder.decode(bytes, false).as_bytes()),
            None => self.output.write(bytes),
        };
        self.record_error(result)
    }

    fn read(&mut self, buffer: &mut Vec<u8>) -> Result<(), Stop> {
        self.flush()?;
        let read_input = || self.input.fill_buf().map(|bytes| buffer.extend_from_slice(bytes));
        let result = self.output.run_blocking(read_input);
        self.input.consume(self.input.buffer().len());
        self.record_error(result).and_then(|()| self.poll())
    }

    fn request(&mut self, request: Request<'_>) -> Result<Reply, Stop> {
        // Flush first: a child process inherits standard output, and a file path may refer to it.
        if !matches!(request, Request::Clock | Request::MonotonicClock | Request::UtcOffset) {
            self.flush()?;
        }
        Ok(self.output.run_blocking(|| self.system.handle_request(request)))
    }

    fn report_runtime_warning(&mut self, position: Vector, warning: RuntimeWarning) {
        (self.on_diagnostic)(position, RunDiagnostic::RuntimeWarning(warning));
    }

    fn report_value_warning(&mut self, position: Vector, warning: ValueWarning) {
        (self.on_diagnostic)(position, RunDiagnostic::Warning(warning));
    }
}
