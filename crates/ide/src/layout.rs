//! Conversions between cells and text offsets, including cells past the end of a line.

use funge_core::{Source, Vector};

/// The location of a cell in an editor: `virtual_columns` columns after the byte at `offset`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TextLocation {
    pub offset: usize,
    pub virtual_columns: usize,
}

/// The cell that a character typed at `offset` would fill.
pub fn offset_to_cell(source: &Source, offset: usize) -> Option<Vector> {
    let after_row = || Some(source.get_position(offset.checked_sub(1)?)? + Vector::EAST);
    let empty_row = || {
        let y = source.get_line_index(offset).checked_sub(get_first_row_line(source)?)?;
        Some(Vector::xy(0, y as i64))
    };
    source.get_position(offset).or_else(after_row).or_else(empty_row)
}

/// `None` if no line of the text contains the row of `cell`.
pub fn locate_cell(source: &Source, cell: Vector) -> Option<TextLocation> {
    if let Some(offset) = source.get_offset(cell) {
        return Some(TextLocation { offset, virtual_columns: 0 });
    }
    let line = source
        .get_line_span(usize::try_from(cell.y).ok()?.checked_add(get_first_row_line(source)?)?)?;
    let virtual_columns = usize::try_from(cell.x).ok()?.checked_sub(line.len())?;
    Some(TextLocation { offset: line.end, virtual_columns })
}

/// The 0-based line of row 0. Only in two dimensions is each line a row.
pub fn get_first_row_line(source: &Source) -> Option<usize> {
    (source.dialect().language.dimension_count() == 2)
        .then_some(usize::from(source.code_start() > 0))
}
