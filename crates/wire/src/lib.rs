//! JSON messages framed by a `Content-Length` header, as in both LSP and DAP.
//!
//! tower-lsp's codec has no size limit and stops at the first malformed message. This reader
//! returns an error for that message and continues with the next.

use std::io::{self, BufRead, BufReader, Read, Write};

use serde::Serialize;
use serde::de::DeserializeOwned;

/// The largest message that is read; a larger one is skipped without being stored.
pub const MAX_MESSAGE_BYTES: u64 = 32 << 20;
/// Maximum size of a skipped message that is still parsed for its identifying fields.
const MAX_HEADER_SCAN_BYTES: u64 = 8 * MAX_MESSAGE_BYTES;
const MAX_HEADER_LINE_BYTES: u64 = 1024;
const LENGTH_HEADER: &str = "content-length:";

/// A message that could not be read.
#[derive(Debug)]
pub struct SkippedMessage<H> {
    pub reason: ReadError,
    /// The fields that identify the message, if they could be parsed.
    pub header: Option<H>,
}

#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error("a message of {0} bytes was skipped: the limit is {limit} MiB", limit = MAX_MESSAGE_BYTES >> 20)]
    TooLarge(u64),
    #[error("a message was skipped: {0}")]
    Malformed(serde_json::Error),
}

/// The next message, or `None` once the input has ended or failed.
pub fn read_message<T: DeserializeOwned>(input: &mut impl BufRead) -> Option<Result<T, ReadError>> {
    Some(read_message_or_header::<T, ()>(input)?.map_err(|skipped| skipped.reason))
}

/// Like [`read_message`], for a server, which must respond even to a skipped message. Fields of a
/// skipped message that `H` omits are neither stored nor decoded.
pub fn read_message_or_header<T: DeserializeOwned, H: DeserializeOwned>(
    input: &mut impl BufRead,
) -> Option<Result<T, SkippedMessage<H>>> {
    let length = read_content_length(input)?;
    let mut body = input.take(length);
    if length > MAX_MESSAGE_BYTES {
        let prefix_reader = BufReader::new((&mut body).take(MAX_HEADER_SCAN_BYTES));
        let header = serde_json::from_reader(prefix_reader).ok();
        io::copy(&mut body, &mut io::sink()).ok()?;
        return Some(Err(SkippedMessage { reason: ReadError::TooLarge(length), header }));
    }
    let mut bytes = Vec::new();
    body.read_to_end(&mut bytes).ok().filter(|&byte_count| byte_count as u64 == length)?;
    Some(serde_json::from_slice(&bytes).map_err(|error| SkippedMessage {
        reason: ReadError::Malformed(error),
        header: serde_json::from_slice(&bytes).ok(),
    }))
}

/// Writes one message and flushes it.
pub fn write_message(output: &mut impl Write, message: &impl Serialize) -> io::Result<()> {
    let body = serde_json::to_string(message)?;
    output.write_all(format!("Content-Length: {}\r\n\r\n{body}", body.len()).as_bytes())?;
    output.flush()
}

/// Skips any bytes before a valid `Content-Length`, even on the same line, so that the reader
/// resynchronizes after an incorrect length.
fn read_content_length(input: &mut impl BufRead) -> Option<u64> {
    let mut length = None;
    loop {
        let mut line = Vec::new();
        input.take(MAX_HEADER_LINE_BYTES).read_until(b'\n', &mut line).ok().filter(|&n| n > 0)?;
        let line = String::from_utf8_lossy(&line).to_ascii_lowercase();
        if let Some((_, digits)) = line.rsplit_once(LENGTH_HEADER) {
            length = digits.trim().parse().ok();
        } else if line.trim().is_empty() && length.is_some() {
            return length;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read_all(input: impl Read) -> Vec<Option<u32>> {
        let mut input = BufReader::new(input);
        std::iter::from_fn(|| read_message(&mut input)).map(Result::ok).collect()
    }

    #[test]
    fn messages_round_trip() {
        let mut bytes = Vec::new();
        write_message(&mut bytes, &1).unwrap();
        write_message(&mut bytes, &23).unwrap();
        assert_eq!(read_all(&bytes[..]), [Some(1), Some(23)]);
    }

    #[test]
    fn reader_recovers_from_malformed_headers_and_bodies() {
        let input = b"noise\r\n\r\nContent-Length: x\r\n\r\n5Content-Length: 1\r\n\r\n{\
            content-length: 1\r\nContent-Type: any\r\n\r\n7Content-Length: 9\r\n\r\n1";
        assert_eq!(read_all(&input[..]), [None, Some(7)]);
    }

    #[test]
    fn oversized_message_is_skipped() {
        let header = format!("Content-Length: {}\r\n\r\n", MAX_MESSAGE_BYTES + 1);
        let body = io::repeat(b'1').take(MAX_MESSAGE_BYTES + 1);
        let input = header.as_bytes().chain(body).chain(&b"Content-Length: 1\r\n\r\n7"[..]);
        assert_eq!(read_all(input), [None, Some(7)]);
    }
}
