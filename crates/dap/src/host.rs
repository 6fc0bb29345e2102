//! The debug adapter's `Host`: the operating system, with output buffered for the client.

use std::cell::RefCell;
use std::rc::Rc;

use funge_core::vm::Stop;
use funge_core::vm::host::{Host, Reply, Request};
use funge_host::System;

/// Program output that has not been sent to the client yet.
pub(crate) type OutputBuffer = Rc<RefCell<Vec<u8>>>;

#[derive(Default)]
pub(crate) struct SessionHost {
    pub(crate) output: OutputBuffer,
    system: System,
}

impl Host for SessionHost {
    fn write(&mut self, bytes: &[u8]) -> Result<(), Stop> {
        self.output.borrow_mut().extend_from_slice(bytes);
        Ok(())
    }

    /// Input arrives in DAP requests, whose handlers pass it directly to the engine.
    fn read(&mut self, _: &mut Vec<u8>) -> Result<(), Stop> {
        Err(Stop::NeedsHost)
    }

    fn request(&mut self, request: Request<'_>) -> Result<Reply, Stop> {
        Ok(self.system.handle_request(request))
    }
}
