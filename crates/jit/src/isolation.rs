//! A host that rejects all I/O, for steps in compiled code and steps that may be rolled back.

use funge_core::vm::Stop;
use funge_core::vm::host::{Host, Reply, Request};

pub struct IsolatedHost;

impl Host for IsolatedHost {
    fn write(&mut self, _bytes: &[u8]) -> Result<(), Stop> {
        Err(Stop::NeedsHost)
    }

    fn read(&mut self, _buffer: &mut Vec<u8>) -> Result<(), Stop> {
        Err(Stop::NeedsHost)
    }

    fn request(&mut self, _request: Request<'_>) -> Result<Reply, Stop> {
        Err(Stop::NeedsHost)
    }
}
