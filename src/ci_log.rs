//! Escapes untrusted text so that a CI runner does not parse funge's output as workflow commands.

use std::io::{self, Write};

/// GitHub's runner parses `##[name]` as a command anywhere in a log line. The bracket is replaced
/// with a homoglyph, which preserves column alignment.
pub fn escape_ci_commands(text: String) -> String {
    match text.contains("##[") {
        true => String::from_utf8_lossy(&escape_ci_command_bytes(text.as_bytes())).into_owned(),
        false => text,
    }
}

pub fn escape_ci_command_bytes(bytes: &[u8]) -> Vec<u8> {
    let (mut escaped, mut copied_len) = (Vec::with_capacity(bytes.len()), 0);
    for bracket_offset in memchr::memmem::find_iter(bytes, "##[").map(|start| start + 2) {
        if starts_with_command_name(&bytes[bracket_offset + 1..]) {
            escaped.extend([&bytes[copied_len..bracket_offset], "⁅".as_bytes()].concat());
            copied_len = bracket_offset + 1;
        }
    }
    escaped.extend(&bytes[copied_len..]);
    escaped
}

/// Whether a runner would parse `line` as a command, ignoring leading whitespace.
pub fn is_workflow_command(line: &[u8]) -> bool {
    let line = String::from_utf8_lossy(line);
    let rest = line.trim_start().strip_prefix("::");
    rest.is_some_and(|it| starts_with_command_name(it.as_bytes()) && it.contains("::"))
}

/// Whether `bytes` start with a possible command name, which is rare in Befunge code.
fn starts_with_command_name(bytes: &[u8]) -> bool {
    let is_name_byte = |byte: &u8| byte.is_ascii_alphabetic() || *byte == b'-';
    bytes.get(.."error".len()).is_some_and(|start| start.iter().all(is_name_byte))
}

/// A buffered writer that escapes CI commands. It forwards only complete lines until flushed.
pub struct CiEscapingWriter<W: Write> {
    stream: W,
    pending: Vec<u8>,
}

impl<W: Write> CiEscapingWriter<W> {
    const BUFFER_BYTES: usize = 1 << 16;

    pub fn new(stream: W) -> Self {
        Self { stream, pending: Vec::new() }
    }

    fn write_pending(&mut self) -> io::Result<()> {
        self.stream.write_all(&escape_ci_command_bytes(&std::mem::take(&mut self.pending)))
    }
}

impl<W: Write> Write for CiEscapingWriter<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let is_full = self.pending.len() + bytes.len() >= Self::BUFFER_BYTES;
        let line_end = is_full.then(|| memchr::memrchr(b'\n', bytes)).flatten();
        let (lines, rest) = bytes.split_at(line_end.map_or(0, |end| end + 1));
        if !lines.is_empty() {
            self.pending.extend(lines);
            self.write_pending()?;
        }
        self.pending.extend(rest);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.write_pending().and_then(|()| self.stream.flush())
    }
}

impl<W: Write> Drop for CiEscapingWriter<W> {
    fn drop(&mut self) {
        _ = self.write_pending();
    }
}
