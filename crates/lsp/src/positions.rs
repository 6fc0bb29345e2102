//! Conversions between byte offsets or cells and LSP's lines and UTF-16 columns.

use funge_core::syntax::text;
use funge_core::{Region, Source, Vector};
use tower_lsp::lsp_types::{Position, Range, TextDocumentContentChangeEvent, TextEdit};

use crate::encoding::NonAsciiChar;

/// Further edits are merged into one: a million of them would take gigabytes as JSON.
const MAX_SEPARATE_EDITS: usize = 1000;

pub(crate) struct PositionMap {
    pub(crate) source: Source,
    pub(crate) non_ascii: Vec<NonAsciiChar>,
    /// Whether the source's bytes are the UTF-8 encoding of the client's text.
    pub(crate) is_utf8: bool,
}

impl PositionMap {
    /// Clamps `position` to the end of its line, or of the text.
    pub(crate) fn to_offset(&self, position: Position) -> usize {
        let Some(line) = self.source.get_line_span(position.line as usize) else {
            return self.source.bytes().len();
        };
        let utf16_offset = self.get_line_utf16_offset(line.start) + position.character as usize;
        let next_index =
            self.non_ascii.partition_point(|entry| entry.utf16_offsets[0] < utf16_offset);
        let offset = match next_index.checked_sub(1).map(|index| &self.non_ascii[index]) {
            Some(entry) if utf16_offset < entry.utf16_offsets[1] => entry.offsets[0],
            Some(entry) => entry.offsets[1] + (utf16_offset - entry.utf16_offsets[1]),
            None => utf16_offset,
        };
        offset.min(line.end)
    }

    pub(crate) fn to_offsets(&self, range: Range) -> std::ops::Range<usize> {
        self.to_offset(range.start)..self.to_offset(range.end)
    }

    pub(crate) fn has_byte_order_mark(&self) -> bool {
        self.non_ascii.first().is_some_and(|entry| entry.offsets == [0, 0])
    }

    /// The cell of the character at `position`.
    pub(crate) fn to_cell(&self, position: Position) -> Option<Vector> {
        self.source.get_position(self.to_offset(position))
    }

    /// Expands `offsets` to character boundaries.
    pub(crate) fn to_range(&self, offsets: std::ops::Range<usize>) -> Range {
        Range::new(self.to_position(offsets.start, 0), self.to_position(offsets.end, 1))
    }

    /// The position of `cell`, which may be up to `u16::MAX` columns past the end of its line.
    pub(crate) fn cell_to_position(&self, cell: Vector) -> Option<Position> {
        let location = funge_ide::locate_cell(&self.source, cell)?;
        let Position { line, character } = self.to_position(location.offset, 0);
        Some(Position::new(
            line,
            character + u32::from(u16::try_from(location.virtual_columns).ok()?),
        ))
    }

    /// From the first to the last text in `region`; for a region without text, the end of the
    /// line on which it starts.
    pub(crate) fn region_to_range(&self, region: Region) -> Option<Range> {
        let rows = self.source.rows_in(region).map(|row| row.span());
        let offsets = rows.reduce(|first, last| first.start..last.end).or_else(|| {
            funge_ide::locate_cell(&self.source, region.min)
                .map(|location| location.offset..location.offset)
        })?;
        Some(self.to_range(offsets))
    }

    /// The ranges of `cells`, with adjacent cells merged.
    pub(crate) fn cells_to_ranges(&self, cells: impl Iterator<Item = Vector>) -> Vec<Range> {
        let mut offsets: Vec<usize> =
            cells.filter_map(|cell| self.source.get_offset(cell)).collect();
        offsets.sort_unstable();
        let spans = offsets.chunk_by(|a, b| b - a <= 1);
        spans.map(|span| self.to_range(span[0]..span[span.len() - 1] + 1)).collect()
    }

    pub(crate) fn create_edit(
        &self,
        offsets: std::ops::Range<usize>,
        replacement: &[u8],
    ) -> TextEdit {
        TextEdit::new(self.to_range(offsets), String::from_utf8_lossy(replacement).into_owned())
    }

    /// `edits` must be sorted by offset.
    pub(crate) fn create_edits<'a>(
        &self,
        edits: impl Iterator<Item = (std::ops::Range<usize>, &'a [u8])>,
    ) -> Vec<TextEdit> {
        let mut merged: Vec<(std::ops::Range<usize>, Vec<u8>)> = Vec::new();
        for (offsets, replacement) in edits {
            if self.is_utf8
                && merged.len() >= MAX_SEPARATE_EDITS
                && let Some((last, text)) = merged.last_mut()
                && let Some(unchanged) = self.source.bytes().get(last.end..offsets.start)
                && str::from_utf8(unchanged).is_ok()
            {
                text.extend(unchanged.iter().chain(replacement));
                last.end = offsets.end;
            } else {
                merged.push((offsets, replacement.to_vec()));
            }
        }
        merged.into_iter().map(|(offsets, text)| self.create_edit(offsets, &text)).collect()
    }

    /// An offset inside a character maps to its start if `bound_index` is 0, and to its end if 1.
    fn to_position(&self, offset: usize, bound_index: usize) -> Position {
        let line = self.source.get_line_index(offset);
        let offsets = self.source.get_line_span(line).unwrap_or_default();
        let utf16_offset = self.get_utf16_offset(offset.min(offsets.end), bound_index);
        Position::new(
            line as u32,
            (utf16_offset - self.get_line_utf16_offset(offsets.start)) as u32,
        )
    }

    /// A byte-order mark that the editor sends counts as a column of the first line.
    fn get_line_utf16_offset(&self, start: usize) -> usize {
        if start == 0 { 0 } else { self.get_utf16_offset(start, 0) }
    }

    fn get_utf16_offset(&self, offset: usize, bound_index: usize) -> usize {
        let next_index = self.non_ascii.partition_point(|entry| entry.offsets[1] <= offset);
        match (self.non_ascii.get(next_index), self.non_ascii[..next_index].last()) {
            (Some(entry), _) if entry.offsets[0] < offset => entry.utf16_offsets[bound_index],
            (_, Some(entry)) => entry.utf16_offsets[1] + (offset - entry.offsets[1]),
            (_, None) => offset,
        }
    }
}

pub(crate) fn apply_change(text: &mut String, change: TextDocumentContentChangeEvent) {
    let Some(range) = change.range else { return *text = change.text };
    let [start, end] = [range.start, range.end].map(|position| {
        let Some(line) = text::split_lines(text.as_bytes()).nth(position.line as usize) else {
            return text.len();
        };
        line.start + column_to_offset(&text[line], position.character)
    });
    text.replace_range(start.min(end)..end.max(start), &change.text);
}

/// The byte offset of the UTF-16 column `character`, clamped to the length of `line`.
pub(crate) fn column_to_offset(line: &str, character: u32) -> usize {
    let mut utf16_offset = 0;
    let offset = line.find(|next: char| {
        utf16_offset += next.len_utf16();
        utf16_offset > character as usize
    });
    offset.unwrap_or(line.len())
}
