//! Handles a program's requests with operating system calls.

mod files;
mod processes;
mod sockets;

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::io::{self, ErrorKind};
use std::path::PathBuf;
use std::time::Instant;

use bstr::ByteSlice;
use crossterm::Command;
use crossterm::cursor::{MoveDown, MoveTo, MoveUp};
use crossterm::terminal::{Clear, ClearType};
use funge_core::vm::host::{Reply, Request, TerminalCommand};
use jiff::{Timestamp, Zoned};

/// The maximum total size of the environment variables that a program sets.
const MAX_ENVIRONMENT_BYTES: usize = 1 << 20;

/// The files, sockets, working directory and environment of one run. Any host can forward requests
/// to it. It does not modify process-wide state. By default, child processes get no standard input,
/// and their output is captured in the reply.
#[derive(Debug, Default)]
pub struct System {
    files: files::FileTable,
    sockets: sockets::SocketTable,
    /// The run's working directory. Empty means the process's working directory.
    directory: PathBuf,
    /// The variables that the program has set.
    variables: BTreeMap<OsString, OsString>,
    start_time: Option<Instant>,
    inherits_stdio: bool,
}

impl System {
    /// A `System` whose child processes inherit standard input and output.
    pub fn with_inherited_stdio() -> Self {
        Self { inherits_stdio: true, ..Self::default() }
    }

    pub fn handle_request(&mut self, request: Request<'_>) -> Reply {
        self.try_handle_request(request).unwrap_or(Reply::Failed)
    }

    fn try_handle_request(&mut self, request: Request<'_>) -> io::Result<Reply> {
        match request {
            Request::Clock => Ok(Reply::Number(Timestamp::now().as_microsecond())),
            Request::MonotonicClock => {
                let elapsed = self.start_time.get_or_insert_with(Instant::now).elapsed();
                Ok(Reply::Number(elapsed.as_micros() as i64))
            }
            Request::UtcOffset => Ok(Reply::Number(Zoned::now().offset().seconds().into())),
            Request::Environment => Ok(Reply::Bytes(self.serialize_environment())),
            Request::SetVariable { name, value } => self.set_variable(name, value),
            Request::ReadFile { path, limit } => {
                files::read_up_to(fs::File::open(self.resolve_path(path)?)?, limit)
                    .map(Reply::Bytes)
            }
            Request::WriteFile { path, bytes } => {
                to_reply(fs::write(self.resolve_path(path)?, bytes))
            }
            Request::DeleteFile { path } => to_reply(fs::remove_file(self.resolve_path(path)?)),
            Request::OpenFile { path, mode } => self.files.open(&self.resolve_path(path)?, mode),
            Request::File { handle, action } => self.files.perform_action(handle as usize, action),
            Request::ChangeDirectory { path } => {
                let path = dunce::canonicalize(self.resolve_path(path)?)?;
                self.directory = path.is_dir().then_some(path).ok_or(ErrorKind::NotADirectory)?;
                Ok(Reply::Success)
            }
            Request::MakeDirectory { path } => to_reply(fs::create_dir(self.resolve_path(path)?)),
            Request::RemoveDirectory { path } => to_reply(fs::remove_dir(self.resolve_path(path)?)),
            Request::Execute { command, limit } => self.execute(to_os_str(command)?, limit),
            Request::Perl { code, limit } => self.evaluate_perl(to_os_str(code)?, limit),
            Request::Resolve { name } => sockets::resolve_host(name),
            Request::OpenSocket { is_stream } => self.sockets.open(is_stream),
            Request::Socket { handle, action } => {
                self.sockets.perform_action(handle as usize, action)
            }
            Request::Terminal(command) => encode_escape_sequence(command),
        }
    }

    fn resolve_path(&self, path: &[u8]) -> io::Result<PathBuf> {
        // Joining an empty `path` would resolve to the directory itself.
        if path.is_empty() {
            return Err(ErrorKind::NotFound.into());
        }
        Ok(self.directory.join(to_os_str(path)?))
    }

    fn serialize_environment(&self) -> Vec<u8> {
        let inherited = std::env::vars_os().filter(|(name, _)| !self.variables.contains_key(name));
        let entries = inherited.chain(self.variables.clone()).flat_map(|(name, value)| {
            [name.as_encoded_bytes(), b"=", value.as_encoded_bytes(), b"\0"].concat()
        });
        entries.collect()
    }

    fn set_variable(&mut self, name: &[u8], value: &[u8]) -> io::Result<Reply> {
        let sizes = self.variables.iter().map(|(name, value)| name.len() + value.len());
        let is_too_large = sizes.sum::<usize>() + name.len() + value.len() > MAX_ENVIRONMENT_BYTES;
        if is_too_large || name.is_empty() || name.contains(&0) || value.contains(&0) {
            return Err(ErrorKind::InvalidInput.into());
        }
        self.variables.insert(to_os_str(name)?.into(), to_os_str(value)?.into());
        Ok(Reply::Success)
    }
}

fn to_reply(result: io::Result<()>) -> io::Result<Reply> {
    result.map(|()| Reply::Success)
}

fn to_os_str(bytes: &[u8]) -> io::Result<&OsStr> {
    bytes.to_os_str().map_err(io::Error::other)
}

fn encode_escape_sequence(command: TerminalCommand) -> io::Result<Reply> {
    let mut text = String::new();
    let write_result = match command {
        TerminalCommand::ClearScreen => {
            MoveTo(0, 0).write_ansi(&mut text).and(Clear(ClearType::All).write_ansi(&mut text))
        }
        TerminalCommand::ClearToEndOfLine => Clear(ClearType::UntilNewLine).write_ansi(&mut text),
        TerminalCommand::ClearToEndOfScreen => {
            Clear(ClearType::FromCursorDown).write_ansi(&mut text)
        }
        TerminalCommand::MoveTo { column, row } => MoveTo(column, row).write_ansi(&mut text),
        TerminalCommand::MoveUp(row_count) => MoveUp(row_count).write_ansi(&mut text),
        TerminalCommand::MoveDown(row_count) => MoveDown(row_count).write_ansi(&mut text),
    };
    write_result.map(|()| Reply::Bytes(text.into_bytes())).map_err(io::Error::other)
}
