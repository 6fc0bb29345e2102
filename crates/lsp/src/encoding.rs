//! Encodes the client's text back into the bytes of the file.
//!
//! One byte is one cell. If a Latin-1 or Shift-JIS comment were analysed as UTF-8, the cells to its
//! right would shift, and live code would be reported as dead.

use std::path::Path;

use funge_core::Text;
use funge_core::syntax::text::MAX_TEXT_BYTES;
use funge_ide::grid::Grid;
use funge_project::read_file;

const LEGACY_ENCODINGS: [&encoding_rs::Encoding; 7] = [
    encoding_rs::WINDOWS_1252,
    encoding_rs::WINDOWS_1251,
    encoding_rs::SHIFT_JIS,
    encoding_rs::EUC_JP,
    encoding_rs::EUC_KR,
    encoding_rs::GBK,
    encoding_rs::BIG5,
];

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) enum Encoding {
    #[default]
    Utf8,
    /// UTF-8 in which the nth replacement character represents the nth of these invalid sequences.
    LossyUtf8(Vec<Vec<u8>>),
    Legacy(&'static encoding_rs::Encoding),
    /// Latin-1, or any other encoding with one byte for each character.
    SingleByte,
}

/// A character that is not ASCII, and so may not be one byte and one UTF-16 unit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct NonAsciiChar {
    /// Its start and end byte offsets.
    pub(crate) offsets: [usize; 2],
    /// Its start and end in UTF-16 units from the start of the text.
    pub(crate) utf16_offsets: [usize; 2],
}

impl Encoding {
    /// The encoding in which the editor read the file at `path` as `text`.
    pub(crate) fn detect_from_file(path: &Path, text: &str) -> Self {
        let read_text = || Text::decode(read_file(path, MAX_TEXT_BYTES).ok()?).ok();
        let Some(file) = (!text.is_ascii()).then(read_text).flatten() else {
            return Self::Utf8;
        };
        let invalid_sequences = file.bytes().utf8_chunks().map(|chunk| chunk.invalid().to_vec());
        let invalid_sequences: Vec<Vec<u8>> =
            invalid_sequences.filter(|bytes| !bytes.is_empty()).collect();
        if invalid_sequences.is_empty() {
            return Self::Utf8;
        }
        if text.contains(char::REPLACEMENT_CHARACTER) {
            return Self::LossyUtf8(invalid_sequences);
        }
        let filter_non_ascii = |bytes: &[u8]| -> Vec<u8> {
            bytes.iter().copied().filter(|it| !it.is_ascii()).collect()
        };
        let expected = filter_non_ascii(file.bytes());
        let legacy = LEGACY_ENCODINGS
            .into_iter()
            .find(|encoding| filter_non_ascii(&encoding.encode(text).0) == expected);
        legacy.map_or(Self::SingleByte, Self::Legacy)
    }

    /// The inverse of [`Self::encode`]; `None` if a character might be lost.
    pub(crate) fn decode(&self, bytes: &[u8]) -> Option<String> {
        match self {
            Self::Utf8 | Self::LossyUtf8(_) => String::from_utf8(bytes.to_vec()).ok(),
            Self::Legacy(encoding) => {
                encoding.decode_without_bom_handling_and_without_replacement(bytes).map(Into::into)
            }
            // `encode` maps every character outside Latin-1 to 0xFF.
            Self::SingleByte if bytes.contains(&u8::MAX) => None,
            Self::SingleByte => Some(bytes.iter().map(|&byte| char::from(byte)).collect()),
        }
        .filter(|text: &String| self.encode(text).0 == bytes)
    }

    /// With `is_98`, a form feed occupies no cell.
    pub(crate) fn create_grid(&self, text: &str, is_98: bool) -> Grid {
        let encoding = self.clone();
        Grid::with_widths(text, move |character| match character {
            '\x0c' if is_98 => 0,
            _ if character.is_ascii() => 1,
            _ => encoding.encode(character.encode_utf8(&mut [0; 4])).0.len(),
        })
    }

    /// Returns the bytes and the non-ASCII characters of `text`. A byte-order mark is omitted.
    pub(crate) fn encode(&self, text: &str) -> (Vec<u8>, Vec<NonAsciiChar>) {
        if text.is_ascii() {
            return (text.as_bytes().to_vec(), Vec::new());
        }
        let (mut bytes, mut non_ascii) = (Vec::with_capacity(text.len()), Vec::new());
        let (mut utf16_offset, mut replacement_count) = (0, 0);
        for character in text.chars() {
            let start = bytes.len();
            let mut buffer = [0; 4];
            let utf8 = &*character.encode_utf8(&mut buffer);
            match (self, character) {
                (_, '\u{feff}') if bytes.is_empty() => {}
                (Self::LossyUtf8(invalid_sequences), char::REPLACEMENT_CHARACTER) => {
                    bytes.extend(
                        invalid_sequences
                            .get(replacement_count)
                            .map_or(utf8.as_bytes(), Vec::as_slice),
                    );
                    replacement_count += 1;
                }
                (Self::Legacy(encoding), '\u{80}'..) => match encoding.encode(utf8) {
                    (encoded, _, false) => bytes.extend(&*encoded),
                    _ => bytes.extend(utf8.as_bytes()),
                },
                (Self::SingleByte, _) => bytes.push(u8::try_from(character).unwrap_or(u8::MAX)),
                _ => bytes.extend(utf8.as_bytes()),
            }
            let end = utf16_offset + character.len_utf16();
            if !character.is_ascii() {
                non_ascii.push(NonAsciiChar {
                    offsets: [start, bytes.len()],
                    utf16_offsets: [utf16_offset, end],
                });
            }
            utf16_offset = end;
        }
        (bytes, non_ascii)
    }
}
