//! Lossless encoding of loaded text as file contents.

use std::borrow::Cow;

use funge_core::Vector;
use funge_core::syntax::text::MAX_TEXT_BYTES;
use funge_dialect::NotBefunge;

const UTF8_BOM: &[u8] = b"\xef\xbb\xbf";
const UTF16_LE_BOM: &[u8] = b"\xff\xfe";
const UTF16_BE_BOM: &[u8] = b"\xfe\xff";

const DIALECT_HINT: &str = "if it is, declare its dialect with a directive such as `funge: \
    dialect=93`, with `--dialect` or in funge.toml";

/// The reason why a file cannot be rewritten.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum FormatError {
    #[error(
        "over 5% of the file is control characters, so it looks like binary data, or UTF-16 \
        without a byte-order mark; convert it to UTF-8"
    )]
    NotText,
    #[error(
        "the file is not valid UTF-16, so saving it as UTF-8 would lose characters; repair \
        its encoding first"
    )]
    InvalidUtf16,
    #[error(
        "the result would split a character, which UTF-16 cannot store; convert the file to \
        UTF-8 first"
    )]
    NotUnicode,
    #[error("the result would exceed the maximum source size of {} MiB", MAX_TEXT_BYTES >> 20)]
    TooLarge,
    #[error(
        "the file may not be Befunge, as the cell at {0} is executed but is not an instruction; \
         {DIALECT_HINT}"
    )]
    RunsNonInstruction(Vector),
    #[error(
        "the file may not be Befunge, as it would neither terminate nor print any value; \
        {DIALECT_HINT}"
    )]
    NoObservableEffect,
}

impl From<NotBefunge> for FormatError {
    fn from(reason: NotBefunge) -> Self {
        match reason {
            NotBefunge::ExecutesNonInstruction(position) => Self::RunsNonInstruction(position),
            NotBefunge::HasNoEffect => Self::NoObservableEffect,
        }
    }
}

/// File contents that decode to exactly `text`. A byte-order mark is added only if the first cells
/// would otherwise be parsed as one.
pub fn encode_file(text: &[u8]) -> Cow<'_, [u8]> {
    match starts_with_bom(text) {
        true => [UTF8_BOM, text].concat().into(),
        false => text.into(),
    }
}

/// File contents that decode to exactly `text`, with the encoding and byte-order mark of
/// `original_file`.
pub fn encode_as_original(original_file: &[u8], text: &[u8]) -> Result<Vec<u8>, FormatError> {
    check_decoding(original_file)?;
    let encode_unit = match original_file.get(..2) {
        Some(UTF16_LE_BOM) => u16::to_le_bytes,
        Some(UTF16_BE_BOM) => u16::to_be_bytes,
        _ if original_file.starts_with(UTF8_BOM) => return Ok([UTF8_BOM, text].concat()),
        _ => return Ok(encode_file(text).into_owned()),
    };
    let units = str::from_utf8(text).map_err(|_| FormatError::NotUnicode)?.encode_utf16();
    Ok(original_file[..2].iter().copied().chain(units.flat_map(encode_unit)).collect())
}

/// Fails if `file` is invalid UTF-16, so that decoding it is lossy.
pub fn check_decoding(file: &[u8]) -> Result<(), FormatError> {
    let decode_unit = match file.get(..2) {
        Some(UTF16_LE_BOM) => u16::from_le_bytes,
        Some(UTF16_BE_BOM) => u16::from_be_bytes,
        _ => return Ok(()),
    };
    let (pairs, trailing_bytes) = file.as_chunks();
    let mut characters = char::decode_utf16(pairs.iter().copied().map(decode_unit));
    match trailing_bytes.is_empty() && characters.all(|character| character.is_ok()) {
        true => Ok(()),
        false => Err(FormatError::InvalidUtf16),
    }
}

/// Fails if `text` has more than 3 control characters and they exceed 5%; random bytes have 10%.
pub fn check_is_text(text: &[u8]) -> Result<(), FormatError> {
    let control_count =
        text.iter().filter(|&&byte| is_unexpected_control(byte) && byte != b'\t').count();
    if control_count > 3.max(text.len() / 20) { Err(FormatError::NotText) } else { Ok(()) }
}

/// Whether `byte` is a control character that no text encoding needs. ISO 2022 needs SO, SI and
/// ESC.
pub(crate) fn is_unexpected_control(byte: u8) -> bool {
    byte.is_ascii_control() && !matches!(byte, b'\n' | b'\r' | 0x0c | 0x0e | 0x0f | 0x1b)
}

pub(crate) fn starts_with_bom(text: &[u8]) -> bool {
    [UTF8_BOM, UTF16_LE_BOM, UTF16_BE_BOM].iter().any(|bom| text.starts_with(bom))
}
