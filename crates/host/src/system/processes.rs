//! Runs a program's child processes.

use std::ffi::OsStr;
use std::io::{self, ErrorKind};
use std::process::{Command, Stdio};

use bstr::ByteSlice;
use funge_core::vm::host::Reply;

use super::System;
use super::files::read_up_to;

/// Evaluates its argument, then prints a NUL byte and the result after the code's own output.
const PERL_DRIVER: &str =
    r#"my $value = join '', eval shift; $value =~ tr/\0//d; print STDOUT "\0$value""#;

impl System {
    pub(super) fn execute(&self, line: &OsStr, max_bytes: u64) -> io::Result<Reply> {
        let (status, output) =
            self.run_command(&mut create_shell_command(line), !self.inherits_stdio, max_bytes)?;
        Ok(Reply::Finished { status, output })
    }

    pub(super) fn evaluate_perl(&self, code: &OsStr, max_bytes: u64) -> io::Result<Reply> {
        let mut perl = Command::new("perl");
        let (_, stdout) =
            self.run_command(perl.args(["-e", PERL_DRIVER, "--"]).arg(code), true, max_bytes)?;
        let (output, value) = stdout.rsplit_once_str(b"\0").ok_or(ErrorKind::InvalidData)?;
        Ok(Reply::Evaluated { value: value.to_vec(), output: output.to_vec() })
    }

    /// Returns the exit status (-1 if killed by a signal) and, if `captures_output`, the output.
    fn run_command(
        &self,
        command: &mut Command,
        captures_output: bool,
        max_bytes: u64,
    ) -> io::Result<(i64, Vec<u8>)> {
        command.envs(&self.variables).current_dir(self.directory.join("."));
        if !self.inherits_stdio {
            command.stdin(Stdio::null());
        }
        if captures_output {
            command.stdout(Stdio::piped());
        }
        let mut child = command.spawn()?;
        // The pipe is closed after `max_bytes`, which terminates a command with unbounded output.
        let output = child.stdout.take().map(|pipe| read_up_to(pipe, max_bytes)).transpose();
        let status = child.wait()?.code().unwrap_or(-1);
        Ok((status.into(), output?.unwrap_or_default()))
    }
}

#[cfg(not(windows))]
fn create_shell_command(line: &OsStr) -> Command {
    let mut command = Command::new("sh");
    command.arg("-c").arg(line);
    command
}

/// Uses `raw_arg`, because `cmd` does not parse the standard Windows argument quoting.
#[cfg(windows)]
fn create_shell_command(line: &OsStr) -> Command {
    use std::os::windows::process::CommandExt;
    let mut command = Command::new("cmd");
    command.arg("/C").raw_arg(line);
    command
}
