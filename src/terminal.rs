//! Terminal output, with control characters and CI commands in untrusted text escaped.

use std::fmt::Display;
use std::io::{self, Write};
use std::path::Path;

use anstyle::AnsiColor;
use funge_core::syntax::text::escape_controls;
use miette::{IntoDiagnostic, WrapErr};

use crate::ci_log::{CiEscapingWriter, escape_ci_commands};

/// Buffered standard output for human-readable text. Strips colours if they are disabled, and
/// escapes CI commands.
pub fn stdout() -> impl Write {
    CiEscapingWriter::new(anstream::stdout())
}

/// Like [`stdout`], for standard error.
pub fn stderr() -> impl Write {
    CiEscapingWriter::new(anstream::stderr())
}

/// Prints `level: message` to standard error, ignoring write errors.
pub fn print_message(level: &str, colour: AnsiColor, message: impl Display) {
    let style = colour.on_default().bold();
    _ = writeln!(stderr(), "{style}{level}:{style:#} {message}");
}

pub fn report_error(report: &miette::Report) {
    _ = writeln!(stderr(), "{report:?}");
}

/// Formats `path` with control characters and CI commands escaped.
pub fn format_path(path: &Path) -> String {
    escape_ci_commands(escape_controls(&path.to_string_lossy()))
}

pub fn write_and_flush(mut stream: impl Write, bytes: &[u8]) -> miette::Result<()> {
    check_stdout_open(stream.write_all(bytes).and_then(|()| stream.flush())).map(drop)
}

/// Maps `write_result` to whether standard output is still open. A broken pipe is not an error.
pub fn check_stdout_open(write_result: io::Result<()>) -> miette::Result<bool> {
    match write_result {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(false),
        other => other.map(|()| true).into_diagnostic().wrap_err("cannot write to standard output"),
    }
}

pub fn has_colour(stream: &impl anstream::stream::RawStream) -> bool {
    anstream::AutoStream::choice(stream) != anstream::ColorChoice::Never
}

/// Formats the canonical `path` relative to the working directory, if it is inside it.
pub fn format_relative_path(path: &Path) -> String {
    let working_directory = Path::new(".").canonicalize().unwrap_or_default();
    format_path(path.strip_prefix(working_directory).unwrap_or(path))
}
