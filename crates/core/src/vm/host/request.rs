//! The system requests of Funge-98, and their replies.

use std::io::SeekFrom;
use std::net::SocketAddrV4;

use super::Permission;

/// A system operation for the host. Unless documented otherwise, success returns
/// [`Reply::Success`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Request<'a> {
    /// Microseconds since the Unix epoch, as [`Reply::Number`].
    Clock,
    /// Microseconds on a monotonic clock, as [`Reply::Number`].
    MonotonicClock,
    /// The offset of local time from UTC in seconds, as [`Reply::Number`].
    UtcOffset,
    /// Every `NAME=VALUE` entry, each null-terminated, as [`Reply::Bytes`].
    Environment,
    /// Sets an environment variable, for EVAR's `P`.
    SetVariable {
        /// The text before the first `=`.
        name: &'a [u8],
        /// The text after the first `=`.
        value: &'a [u8],
    },
    /// Reads a whole file, as [`Reply::Bytes`].
    ReadFile {
        /// The path popped by `i`.
        path: &'a [u8],
        /// The byte count after which the host should stop reading.
        limit: u64,
    },
    /// Creates or overwrites a file.
    WriteFile {
        /// The path popped by `o`, or TURT's output file.
        path: &'a [u8],
        /// The complete new contents.
        bytes: &'a [u8],
    },
    /// Deletes a file, for FILE's `D`.
    DeleteFile {
        /// The path as the program supplied it.
        path: &'a [u8],
    },
    /// Opens a file, and returns its handle as [`Reply::Number`].
    OpenFile {
        /// The path popped by FILE's `O`.
        path: &'a [u8],
        /// Determines the access, and whether the file is created or truncated.
        mode: FileMode,
    },
    /// Operates on an open file.
    File {
        /// A handle returned by [`Self::OpenFile`]; the program may supply an invalid one.
        handle: i64,
        /// The operation, which determines the reply and the required permission.
        action: FileAction<'a>,
    },
    /// Changes the working directory, for DIRF's `C`.
    ChangeDirectory {
        /// The new working directory.
        path: &'a [u8],
    },
    /// Creates a directory, for DIRF's `M`.
    MakeDirectory {
        /// The path as the program supplied it.
        path: &'a [u8],
    },
    /// Removes an empty directory, for DIRF's `R`.
    RemoveDirectory {
        /// The path as the program supplied it.
        path: &'a [u8],
    },
    /// Runs a shell command, and returns [`Reply::Finished`].
    Execute {
        /// The command line popped by `=`.
        command: &'a [u8],
        /// The byte count after which the host should stop capturing output.
        limit: u64,
    },
    /// Evaluates Perl code, and returns [`Reply::Evaluated`].
    Perl {
        /// The source text popped by PERL's `E` or `I`.
        code: &'a [u8],
        /// The byte count after which the host should stop capturing output.
        limit: u64,
    },
    /// Resolves a host name to the four bytes of an IPv4 address, as [`Reply::Bytes`].
    Resolve {
        /// The host name popped by SCKE's `H`.
        name: &'a [u8],
    },
    /// Creates a socket, and returns its handle as [`Reply::Number`].
    OpenSocket {
        /// `true` for TCP, `false` for UDP.
        is_stream: bool,
    },
    /// Operates on an open socket.
    Socket {
        /// A handle from [`Self::OpenSocket`] or `Accept`; the program may supply an invalid one.
        handle: i64,
        /// The operation, which determines the reply.
        action: SocketAction<'a>,
    },
    /// Returns the escape sequence for this command, as [`Reply::Bytes`].
    Terminal(TerminalCommand),
}

/// The modes of C's `fopen`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileMode {
    /// `r`: reads an existing file.
    Read,
    /// `w`: creates or truncates the file, and writes.
    Write,
    /// `a`: creates the file if necessary, and writes at its end.
    Append,
    /// `r+`: reads and writes an existing file.
    ReadAndUpdate,
    /// `w+`: creates or truncates the file, and reads and writes.
    WriteAndUpdate,
    /// `a+`: creates the file if necessary, reads, and writes at its end.
    AppendAndUpdate,
}

/// An operation of [`Request::File`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileAction<'a> {
    /// Closes the file and invalidates its handle.
    Close,
    /// Returns [`Reply::Bytes`], with fewer than `limit` only at the end of the file.
    Read {
        /// The maximum number of bytes to read.
        limit: u64,
    },
    /// Returns one line as [`Reply::Bytes`], including the line feed if present.
    ReadLine {
        /// The byte count after which the host should stop reading.
        limit: u64,
    },
    /// Writes all of these bytes.
    Write(&'a [u8]),
    /// Seeks, and returns the new offset as [`Reply::Number`].
    Seek(SeekFrom),
}

/// An operation of [`Request::Socket`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SocketAction<'a> {
    /// Closes the socket and invalidates its handle.
    Close,
    /// Binds the socket to this local address.
    Bind(SocketAddrV4),
    /// Connects the socket to this remote address.
    Connect(SocketAddrV4),
    /// Starts listening for connections.
    Listen {
        /// The maximum number of pending connections; never negative.
        backlog: i32,
    },
    /// Blocks until a connection arrives, and returns [`Reply::Accepted`].
    Accept,
    /// Enables or disables an option.
    Set(SocketOption, bool),
    /// Blocks until data arrives, and returns it as [`Reply::Bytes`].
    Receive {
        /// The maximum number of bytes to receive.
        limit: u64,
    },
    /// Sends these bytes, and returns the number sent as [`Reply::Number`].
    Send(&'a [u8]),
    /// Returns [`Reply::Number`] 1 if `Receive` or `Accept` would not block, otherwise 0.
    Poll,
}

/// A Boolean socket option that SOCK's `O` can set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SocketOption {
    /// `SO_REUSEADDR`, option 2 of SOCK.
    ReuseAddress,
    /// `SO_KEEPALIVE`, option 3 of SOCK.
    KeepAlive,
    /// `SO_BROADCAST`, option 5 of SOCK.
    Broadcast,
    /// `SO_OOBINLINE`, option 6 of SOCK.
    OutOfBandInline,
}

/// A terminal operation of the TERM fingerprint.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TerminalCommand {
    /// Erases the whole screen, for TERM's `C`.
    ClearScreen,
    /// Erases from the cursor to the end of its line.
    ClearToEndOfLine,
    /// Erases from the cursor to the end of the screen.
    ClearToEndOfScreen,
    /// Moves the cursor to an absolute position.
    MoveTo {
        /// Zero-based, from the left edge.
        column: u16,
        /// Zero-based, from the top edge.
        row: u16,
    },
    /// Moves the cursor up by this number of rows.
    MoveUp(u16),
    /// Moves the cursor down by this number of rows.
    MoveDown(u16),
}

/// The host's result for a [`Request`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reply {
    /// The request failed or was not permitted; the instruction usually reflects.
    Failed,
    /// The request succeeded and has no result value.
    Success,
    /// A numeric result, such as a handle, an offset or a time.
    Number(i64),
    /// A byte string, such as the contents of a file.
    Bytes(Vec<u8>),
    /// The result of [`Request::Execute`].
    Finished {
        /// The command's exit status, which `=` pushes.
        status: i64,
        /// The command's output, unless the host has already displayed it.
        output: Vec<u8>,
    },
    /// The result of [`Request::Perl`].
    Evaluated {
        /// The value of the code, as a string.
        value: Vec<u8>,
        /// The code's output, which the VM writes to the console.
        output: Vec<u8>,
    },
    /// The result of [`SocketAction::Accept`].
    Accepted {
        /// The handle of the new connection's socket.
        handle: i64,
        /// The remote address of the connection.
        peer: SocketAddrV4,
    },
}

impl Request<'_> {
    /// Returns the permission that the VM checks before sending this request, if any.
    pub fn get_required_permission(&self) -> Option<Permission> {
        match self {
            Self::ReadFile { .. }
            | Self::OpenFile { mode: FileMode::Read, .. }
            | Self::File {
                action: FileAction::Read { .. } | FileAction::ReadLine { .. }, ..
            }
            | Self::ChangeDirectory { .. } => Some(Permission::Read),
            Self::WriteFile { .. }
            | Self::DeleteFile { .. }
            | Self::OpenFile { .. }
            | Self::File { action: FileAction::Write(_), .. }
            | Self::MakeDirectory { .. }
            | Self::RemoveDirectory { .. } => Some(Permission::Write),
            Self::Execute { .. } | Self::Perl { .. } => Some(Permission::Exec),
            Self::Resolve { .. } | Self::OpenSocket { .. } | Self::Socket { .. } => {
                Some(Permission::Net)
            }
            Self::Environment | Self::SetVariable { .. } => Some(Permission::Env),
            Self::Clock
            | Self::MonotonicClock
            | Self::UtcOffset
            | Self::File { action: FileAction::Close | FileAction::Seek(_), .. }
            | Self::Terminal(_) => None,
        }
    }
}

impl Reply {
    /// Returns the payload of [`Self::Number`]; `None` for any other reply.
    pub fn into_number(self) -> Option<i64> {
        if let Self::Number(number) = self { Some(number) } else { None }
    }

    /// Returns the payload of [`Self::Bytes`]; `None` for any other reply.
    pub fn into_bytes(self) -> Option<Vec<u8>> {
        if let Self::Bytes(bytes) = self { Some(bytes) } else { None }
    }

    /// Returns the number of heap bytes in the reply.
    pub fn get_memory_usage(&self) -> usize {
        match self {
            Self::Bytes(bytes) | Self::Finished { output: bytes, .. } => bytes.len(),
            Self::Evaluated { value, output } => value.len() + output.len(),
            Self::Failed | Self::Success | Self::Number(_) | Self::Accepted { .. } => 0,
        }
    }
}
