use std::cell::RefCell;
use std::rc::Rc;

use funge_core::vm::Stop;
use funge_core::vm::host::{Host, Reply, Request};

/// A host that records the output for assertions, and never has input.
#[derive(Clone, Default)]
pub struct RecordingHost {
    pub output: Rc<RefCell<Vec<u8>>>,
}

impl Host for RecordingHost {
    fn write(&mut self, bytes: &[u8]) -> Result<(), Stop> {
        self.output.borrow_mut().extend(bytes);
        Ok(())
    }

    fn read(&mut self, _: &mut Vec<u8>) -> Result<(), Stop> {
        Err(Stop::NeedsHost)
    }

    fn request(&mut self, _: Request<'_>) -> Result<Reply, Stop> {
        Ok(Reply::Failed)
    }
}
