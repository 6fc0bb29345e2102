//! Describes cell values, and the confusable characters that editors and web pages introduce.

use std::ops::Range;

use funge_core::syntax::text::to_printable;

/// One UTF-8 character of the text, or one invalid byte.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Character {
    pub(crate) range: Range<usize>,
    /// An invalid UTF-8 byte is decoded as Windows-1252 if that gives a confusable character.
    pub(crate) value: char,
}

impl Character {
    /// Decodes the character that contains the byte at `offset`.
    pub(crate) fn decode_at(bytes: &[u8], offset: usize) -> Self {
        let decoded = (offset.saturating_sub(3)..=offset).find_map(|start| {
            let chunk = bytes[start..bytes.len().min(start + 4)].utf8_chunks().next()?;
            let value = chunk.valid().chars().next()?;
            let range = start..start + value.len_utf8();
            range.contains(&offset).then_some(Self { range, value })
        });
        decoded.unwrap_or_else(|| {
            let value = match bytes[offset] {
                0x91 | 0x92 => '\u{2019}',
                0x93 | 0x94 => '\u{201d}',
                0x96 => '\u{2013}',
                0xa0 => '\u{a0}',
                _ => char::REPLACEMENT_CHARACTER,
            };
            Self { range: offset..offset + 1, value }
        })
    }

    /// For a confusable character, its name with an article and its ASCII equivalent.
    pub(crate) fn get_ascii_equivalent(&self) -> Option<(&'static str, &'static str)> {
        Some(match self.value {
            '\u{a0}' | '\u{202f}' => ("a no-break space", " "),
            '\u{2000}'..='\u{200a}' | '\u{205f}' => ("a typographic space", " "),
            '\u{3000}' => ("an ideographic space", "  "),
            '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{ad}' => ("an invisible character", ""),
            '\u{feff}' => ("a misplaced byte-order mark", ""),
            '\u{201c}'..='\u{201f}' | '\u{2033}' | '\u{ab}' | '\u{bb}' => ("a curly quote", "\""),
            '\u{2018}' | '\u{2019}' | '\u{2032}' => ("a curly apostrophe", "'"),
            '\u{2010}'..='\u{2013}' | '\u{2212}' => ("a typographic dash", "-"),
            '\u{2014}' => ("an em dash", "--"),
            '\u{2026}' => ("an ellipsis", "..."),
            '\u{d7}' | '\u{2217}' => ("a multiplication sign", "*"),
            '\u{2c6}' => ("a circumflex accent", "^"),
            '\u{a6}' | '\u{2502}' => ("a non-ASCII vertical bar", "|"),
            _ => return None,
        })
    }

    /// The name with an article: "a tab", "a curly quote (U+201C)".
    pub(crate) fn format_name(&self) -> String {
        let code_point = u32::from(self.value);
        match (self.get_ascii_equivalent(), self.value) {
            (Some((name, _)), _) if self.range.len() == 1 => name.to_owned(),
            (Some((name, _)), _) => format!("{name} (U+{code_point:04X})"),
            (_, char::REPLACEMENT_CHARACTER) => "a byte outside ASCII".to_owned(),
            (_, '\0'..='\x7f') => describe_cell(code_point.into()),
            _ => format!("a character outside ASCII (U+{code_point:04X})"),
        }
    }
}

/// Describes the value `cell` for a message: "`Q`", "a tab" or "the value 300".
pub(crate) fn describe_cell(cell: i64) -> String {
    match to_printable(cell) {
        Some('`') => "the backquote".to_owned(),
        Some(character) => format!("`{character}`"),
        None if cell == 9 => "a tab".to_owned(),
        None => format!("the value {cell}"),
    }
}
