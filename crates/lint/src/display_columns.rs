//! Maps the cells of a row to display columns.

use funge_core::syntax::source::Row;
use unicode_width::UnicodeWidthChar;

use crate::characters::Character;

/// The default of terminals and most editors.
pub(crate) const TAB_WIDTH: usize = 8;

/// A row with a character whose display width differs from its byte length.
pub(crate) struct MisalignedRow<'a> {
    pub(crate) row: Row<'a>,
    /// The display column of each cell, and of the cell after the last.
    columns: Vec<usize>,
    /// The first character whose display width differs from its byte length.
    pub(crate) misaligned_character: Character,
}

impl<'a> MisalignedRow<'a> {
    pub(crate) fn from_row(row: Row<'a>, tab_width: usize) -> Option<Self> {
        if row.bytes.is_ascii() && !row.bytes.contains(&b'\t') {
            return None;
        }
        let (mut columns, mut column, mut misaligned_character) = (Vec::new(), 0, None);
        while columns.len() < row.bytes.len() {
            let Character { range, value } = Character::decode_at(row.bytes, columns.len());
            let width = match value {
                '\t' => tab_width - column % tab_width,
                _ => value.width().unwrap_or(1),
            };
            columns.resize(range.end, column);
            column += width;
            if width != range.len() {
                let range = row.offset + range.start..row.offset + range.end;
                misaligned_character.get_or_insert(Character { range, value });
            }
        }
        columns.push(column);
        Some(Self { row, columns, misaligned_character: misaligned_character? })
    }

    pub(crate) fn get_display_column(&self, x: usize) -> usize {
        let cell_count = self.row.bytes.len();
        self.columns[x.min(cell_count)] + x.saturating_sub(cell_count)
    }

    /// The x coordinate of the cell that is displayed at `column`.
    pub(crate) fn get_cell_x(&self, column: usize) -> usize {
        let cell_count = self.row.bytes.len();
        match column.checked_sub(self.columns[cell_count]) {
            Some(excess) => cell_count + excess,
            None => self.columns.partition_point(|&start| start <= column) - 1,
        }
    }
}
