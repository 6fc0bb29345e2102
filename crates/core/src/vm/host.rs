//! The interface between a program and its environment.

mod request;

pub use request::{
    FileAction, FileMode, Reply, Request, SocketAction, SocketOption, TerminalCommand,
};

use crate::Vector;
pub use crate::syntax::Permission;
use crate::vm::{RuntimeWarning, Stop, ValueWarning};

/// Performs all input, output and system access, so that a run can be replayed from its seed and a
/// log of the replies.
pub trait Host {
    /// Writes `bytes` of buffered output.
    fn write(&mut self, bytes: &[u8]) -> Result<(), Stop>;
    /// Blocks until input is available and appends it to `buffer`; appends nothing at end of input.
    fn read(&mut self, buffer: &mut Vec<u8>) -> Result<(), Stop>;
    /// Performs `request`, whose permission the VM has already checked.
    fn request(&mut self, request: Request<'_>) -> Result<Reply, Stop>;
    /// Receives the first [`RuntimeWarning`] of each kind in a run, with the IP's position.
    fn report_runtime_warning(&mut self, _position: Vector, _warning: RuntimeWarning) {}
    /// Receives the first [`ValueWarning`] of each kind in a run, with the IP's position.
    fn report_value_warning(&mut self, _position: Vector, _warning: ValueWarning) {}
}

/// A set of permissions, empty by default.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Permissions(u8);

impl Permissions {
    /// Whether the set contains `permission`.
    pub const fn allows(self, permission: Permission) -> bool {
        self.0 & 1 << permission as u8 != 0
    }
}

impl FromIterator<Permission> for Permissions {
    fn from_iter<I: IntoIterator<Item = Permission>>(permissions: I) -> Self {
        Self(permissions.into_iter().fold(0, |bits, permission| bits | 1 << permission as u8))
    }
}

/// A host with fixed input that records the output and fails every request.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct MemoryHost {
    /// The input that the VM has not yet read.
    pub input: Vec<u8>,
    /// All output flushed so far.
    pub output: Vec<u8>,
    /// Each reported [`RuntimeWarning`], with the IP's position.
    pub runtime_warnings: Vec<(Vector, RuntimeWarning)>,
    /// Each reported [`ValueWarning`], with the IP's position.
    pub value_warnings: Vec<(Vector, ValueWarning)>,
}

impl MemoryHost {
    /// Creates a host that supplies `input` and then reports the end of input.
    pub fn with_input(input: impl Into<Vec<u8>>) -> Self {
        Self { input: input.into(), ..Self::default() }
    }
}

impl Host for MemoryHost {
    fn write(&mut self, bytes: &[u8]) -> Result<(), Stop> {
        self.output.extend_from_slice(bytes);
        Ok(())
    }

    fn read(&mut self, buffer: &mut Vec<u8>) -> Result<(), Stop> {
        buffer.append(&mut self.input);
        Ok(())
    }

    fn request(&mut self, _request: Request<'_>) -> Result<Reply, Stop> {
        Ok(Reply::Failed)
    }

    fn report_runtime_warning(&mut self, position: Vector, warning: RuntimeWarning) {
        self.runtime_warnings.push((position, warning));
    }

    fn report_value_warning(&mut self, position: Vector, warning: ValueWarning) {
        self.value_warnings.push((position, warning));
    }
}
