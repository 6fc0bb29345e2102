//! Text edits, addressed by byte range.

use std::borrow::{Borrow, Cow};
use std::ops::Range;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edit {
    /// Offsets into [`funge_core::Source::bytes`]; never inside a UTF-8 character.
    pub range: Range<usize>,
    pub replacement: Cow<'static, str>,
}

impl Edit {
    pub fn new(range: Range<usize>, replacement: impl Into<Cow<'static, str>>) -> Self {
        Self { range, replacement: replacement.into() }
    }

    pub(crate) fn from_blanks(range: Range<usize>) -> Self {
        Self { replacement: " ".repeat(range.len()).into(), range }
    }
}

/// `edits` must be sorted by offset and must not overlap.
pub fn apply_edits(bytes: &[u8], edits: impl IntoIterator<Item: Borrow<Edit>>) -> Vec<u8> {
    let mut result = Vec::with_capacity(bytes.len() + 1);
    let mut copied_offset = 0;
    for edit in edits {
        let Edit { range, replacement } = edit.borrow();
        result.extend_from_slice(&bytes[copied_offset..range.start]);
        result.extend_from_slice(replacement.as_bytes());
        copied_offset = range.end;
    }
    result.extend_from_slice(&bytes[copied_offset..]);
    result
}
