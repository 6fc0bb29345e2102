//! The kinds of edit, and their effect on cells and on the text.

use funge_core::syntax::text::format_count;
use funge_core::{Region, Source, Vector};
use funge_fmt::Edit;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EditKind {
    /// Sets a blank cell.
    Fill,
    /// Sets a non-blank cell.
    Replace,
    /// Inserts a cell, and shifts the rest of the row to the right.
    Insert,
    /// Inserts a cell, and shifts its neighbours into the blank at this offset in the row. Other
    /// cells keep their columns.
    InsertUsingBlank(i64),
    /// Deletes a cell, and shifts the rest of the row to the left.
    Delete,
    /// Swaps a cell with its neighbour at this delta.
    Swap(Vector),
    /// Shifts a row by this many columns.
    ShiftRow(i64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CellEdit {
    pub kind: EditKind,
    pub position: Vector,
    /// The new cell of a fill, a replacement or an insertion; otherwise a blank.
    pub value: u8,
}

/// Replaces consecutive cells of one row.
struct Splice {
    start: Vector,
    removed_count: usize,
    inserted: Vec<u8>,
}

impl CellEdit {
    /// An imperative phrase. `source` is the program before the edit.
    pub fn describe(&self, source: &Source) -> String {
        let format_byte = |byte: u8| crate::diagnosis::format_cell(byte.into());
        let format_old = |position| format_byte(get_byte(source, position));
        let (position, new) = (self.position, format_byte(self.value));
        match self.kind {
            EditKind::Fill => format!("put {new} at {position}"),
            EditKind::Replace => {
                format!("replace {} at {position} with {new}", format_old(position))
            }
            EditKind::Insert => format!("insert {new} at {position}"),
            EditKind::InsertUsingBlank(offset) => {
                let blank = position + Vector::EAST * offset;
                format!("insert {new} at {position}, using the blank at {blank}")
            }
            EditKind::Delete => format!("delete {} at {position}", format_old(position)),
            EditKind::Swap(delta) => {
                let (first, other) = (format_old(position), position + delta);
                format!("swap {first} at {position} with {} at {other}", format_old(other))
            }
            EditKind::ShiftRow(offset) => {
                let distance = format_count(offset.unsigned_abs() as usize, "column");
                let direction = if offset > 0 { "right" } else { "left" };
                format!("shift row {} {direction} by {distance}", position.y)
            }
        }
    }

    /// Each cell whose value changes, with its new value.
    pub(super) fn list_changes(&self, source: &Source) -> Vec<(Vector, u8)> {
        let mut changes = Vec::new();
        for Splice { start, removed_count, inserted } in self.to_splices(source) {
            let old = get_row_suffix(source, start);
            let is_shifting = inserted.len() != removed_count;
            let shifted = old.get(removed_count..).filter(|_| is_shifting).unwrap_or_default();
            let padding = std::iter::repeat_n(&b' ', removed_count.saturating_sub(inserted.len()));
            for (index, &byte) in inserted.iter().chain(shifted).chain(padding).enumerate() {
                if byte != old.get(index).copied().unwrap_or(b' ') {
                    changes.push((start + Vector::EAST * index as i64, byte));
                }
            }
        }
        changes
    }

    /// `None` if the edit would split a character, or needs a line that the text lacks.
    pub(super) fn to_text_edits(self, source: &Source) -> Option<Vec<Edit>> {
        let convert_splice = |Splice { start, removed_count, inserted }| {
            let old = get_row_suffix(source, start);
            let removed = &old[..removed_count.min(old.len())];
            let is_boundary = old.first().is_none_or(|byte| byte & 0xc0 != 0x80);
            let inserted = String::from_utf8(inserted).ok()?;
            if !(is_boundary && removed.is_ascii() && inserted.is_ascii()) {
                return None;
            }
            let (offset, padding) = match source.get_offset(start) {
                Some(offset) => (offset, 0),
                None => find_row_end(source, start)?,
            };
            Some(Edit::new(offset..offset + removed.len(), " ".repeat(padding) + &inserted))
        };
        self.to_splices(source).into_iter().map(convert_splice).collect()
    }

    fn to_splices(self, source: &Source) -> Vec<Splice> {
        let Self { kind, position, value } = self;
        let splice = |start, removed_count, inserted| Splice { start, removed_count, inserted };
        let list_bytes = |offsets: std::ops::Range<i64>| {
            offsets.map(|offset| get_byte(source, position + Vector::EAST * offset))
        };
        vec![match kind {
            EditKind::Fill | EditKind::Replace => splice(position, 1, vec![value]),
            EditKind::Insert => splice(position, 0, vec![value]),
            EditKind::InsertUsingBlank(offset @ 0..) => {
                let bytes = [value].into_iter().chain(list_bytes(0..offset));
                splice(position, offset as usize + 1, bytes.collect())
            }
            EditKind::InsertUsingBlank(offset) => {
                let bytes = list_bytes(offset + 1..1).chain([value]);
                splice(position + Vector::EAST * offset, -offset as usize + 1, bytes.collect())
            }
            EditKind::Delete => splice(position, 1, Vec::new()),
            EditKind::ShiftRow(offset @ 0..) => splice(position, 0, vec![b' '; offset as usize]),
            EditKind::ShiftRow(offset) => splice(position, -offset as usize, Vec::new()),
            EditKind::Swap(delta) => {
                let (first, second) =
                    (get_byte(source, position), get_byte(source, position + delta));
                return vec![
                    splice(position, 1, vec![second]),
                    splice(position + delta, 1, vec![first]),
                ];
            }
        }]
    }
}

pub(super) fn get_byte(source: &Source, position: Vector) -> u8 {
    source.get_byte(position).unwrap_or(b' ')
}

/// The bytes from `start` to the end of its row.
pub(super) fn get_row_suffix(source: &Source, start: Vector) -> &[u8] {
    let end = Vector { x: source.extent().map_or(0, |it| it.max.x).max(start.x), ..start };
    let row = source.rows_in(Region { min: start, max: end }).next();
    row.filter(|row| row.start == start).map_or(&[], |row| row.bytes)
}

/// The offset at which the row of `position` ends, and the number of blanks up to `position`.
fn find_row_end(source: &Source, position: Vector) -> Option<(usize, usize)> {
    let region = Region { min: Vector { x: 0, ..position }, max: position };
    if let Some(row) = source.rows_in(region).last() {
        return Some((row.span().end, (position.x - row.region().max.x - 1) as usize));
    }
    let first_line = source.get_line_index(source.code_start());
    let span = source.get_line_span(first_line + usize::try_from(position.y).ok()?)?;
    (span.is_empty() && position.z == 0).then_some((span.start, position.x as usize))
}
