//! The bytes of a file, before they are laid out as cells.

use std::io::{self, BufReader, Read};
use std::ops::Range;
use std::sync::Arc;

/// Maximum size of a text after decoding.
pub const MAX_TEXT_BYTES: u64 = 256 << 20;
/// Maximum count of each of LF, CR and form feed. A line costs far more to load than a cell.
pub const MAX_LINES: usize = 32_000_000;
/// A small read buffer avoids the cost of zeroing a large one.
const READ_BUFFER_SIZE: usize = 1 << 15;

/// Why a [`Text`] could not be loaded.
#[derive(Debug, thiserror::Error)]
pub enum TextError {
    /// The text exceeds [`MAX_TEXT_BYTES`].
    #[error("it is larger than {} MiB, the maximum source size", MAX_TEXT_BYTES >> 20)]
    TooLarge,
    /// The text exceeds [`MAX_LINES`].
    #[error("it has more than {} million lines, the maximum line count", MAX_LINES / 1_000_000)]
    TooManyLines,
    /// The reader failed.
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// Arbitrary bytes, with any byte-order mark removed and UTF-16 transcoded to UTF-8. Cheap to
/// clone. Every byte offset in funge refers to these bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Text(Arc<Vec<u8>>);

impl Text {
    /// Reads `reader` to its end, decodes it, and checks the size limits.
    pub fn read(reader: impl Read) -> Result<Self, TextError> {
        // Browsers decode files themselves, and these tables would be a seventh of the download.
        #[cfg(not(target_family = "wasm"))]
        let reader = encoding_rs_io::DecodeReaderBytesBuilder::new()
            .utf8_passthru(true)
            .strip_bom(true)
            .build(reader);
        let mut bytes = Vec::new();
        io::copy(
            &mut BufReader::with_capacity(READ_BUFFER_SIZE, reader.take(MAX_TEXT_BYTES + 1)),
            &mut bytes,
        )?;
        if bytes.len() as u64 > MAX_TEXT_BYTES {
            return Err(TextError::TooLarge);
        }
        // Each terminator is counted separately, so that a CRLF counts once.
        let exceeds_limit =
            |terminator: &u8| memchr::memchr_iter(*terminator, &bytes).count() > MAX_LINES;
        if bytes.len() > MAX_LINES && b"\n\r\x0c".iter().any(exceeds_limit) {
            return Err(TextError::TooManyLines);
        }
        Ok(Self(Arc::new(bytes)))
    }

    /// Like [`Self::read`], for bytes in memory.
    pub fn decode(bytes: impl AsRef<[u8]>) -> Result<Self, TextError> {
        Self::read(bytes.as_ref())
    }

    /// The decoded bytes, which need not be valid UTF-8.
    pub fn bytes(&self) -> &[u8] {
        &self.0
    }
}

/// The span of each line without its terminator (LF, CRLF or CR). The last line may be empty.
pub fn split_lines(bytes: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let mut next_start = Some(0);
    std::iter::from_fn(move || {
        let start = next_start?;
        let Some(length) = memchr::memchr2(b'\n', b'\r', &bytes[start..]) else {
            next_start = None;
            return Some(start..bytes.len());
        };
        let end = start + length;
        next_start = Some(end + get_terminator_length(&bytes[end..]));
        Some(start..end)
    })
}

/// The length in bytes of the line terminator at the start of `rest`.
#[inline]
pub fn get_terminator_length(rest: &[u8]) -> usize {
    if let [b'\r', b'\n', ..] = rest { 2 } else { 1 }
}

/// The first line terminator in `bytes`, for use in inserted lines; LF if there is none.
pub fn detect_line_terminator(bytes: &[u8]) -> &'static str {
    match split_lines(bytes).next().map(|first| &bytes[first.end..]) {
        Some([b'\r', b'\n', ..]) => "\r\n",
        Some([b'\r', ..]) => "\r",
        _ => "\n",
    }
}

/// Formats `number` with `noun` in the singular or plural: "1 cell", "2 cells".
pub fn format_count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The character for `value`, if it is printable ASCII.
pub fn to_printable(value: i64) -> Option<char> {
    u8::try_from(value).ok().filter(|byte| (b' '..=b'~').contains(byte)).map(char::from)
}

/// Escapes control characters and bidirectional overrides, which a terminal would interpret.
pub fn escape_controls(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => {
                escaped.extend(character.escape_unicode())
            }
            _ if character.is_control() => escaped.extend(character.escape_default()),
            _ => escaped.push(character),
        }
    }
    escaped
}
