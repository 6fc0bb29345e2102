//! The terminal debugger's `Host`: the operating system, with optional input from a pipe.

use std::io::Read;
use std::sync::mpsc::{self, Receiver, TryRecvError};

use funge_core::vm::Stop;
use funge_core::vm::host::{Host, Reply, Request};
use funge_host::System;

const PIPE_BUFFER_BYTES: usize = 1 << 16;

pub(crate) struct TerminalHost {
    system: System,
    pipe: Option<Receiver<Vec<u8>>>,
}

impl TerminalHost {
    pub(crate) fn new(pipe: Option<Box<dyn Read + Send>>) -> Self {
        Self { system: System::default(), pipe: pipe.map(read_in_background) }
    }
}

impl Host for TerminalHost {
    /// Discards the output. The UI displays the engine's copy, which reverse execution rewinds.
    fn write(&mut self, _: &[u8]) -> Result<(), Stop> {
        Ok(())
    }

    fn read(&mut self, buffer: &mut Vec<u8>) -> Result<(), Stop> {
        match self.pipe.as_ref().ok_or(Stop::NeedsHost)?.try_recv() {
            Ok(chunk) => buffer.extend(chunk),
            Err(TryRecvError::Disconnected) => {}
            Err(TryRecvError::Empty) => return Err(Stop::NeedsHost),
        }
        Ok(())
    }

    fn request(&mut self, request: Request<'_>) -> Result<Reply, Stop> {
        Ok(self.system.handle_request(request))
    }
}

/// The bounded channel applies backpressure, because `pipe` may never end.
fn read_in_background(mut pipe: Box<dyn Read + Send>) -> Receiver<Vec<u8>> {
    let (sender, chunks) = mpsc::sync_channel(1);
    std::thread::spawn(move || {
        let mut buffer = vec![0; PIPE_BUFFER_BYTES];
        while let Ok(length @ 1..) = pipe.read(&mut buffer)
            && sender.send(buffer[..length].to_vec()).is_ok()
        {}
    });
    chunks
}
