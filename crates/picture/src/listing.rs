//! A program listing for a terminal, with a colour or a marker for each cell.

use std::io::{self, Write};

use anstyle::Style;
use funge_core::syntax::source::Row;
use funge_core::{Region, Source, Vector};

use crate::get_glyph;

/// A cell is printed in `style` if colour is enabled, and otherwise with `marker` below it.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct CellStyle {
    pub(crate) style: Style,
    pub(crate) marker: char,
}

/// A longer sequence of empty rows is truncated to this many.
const MAX_EMPTY_ROWS: usize = 3;
pub(crate) const DIM_STYLE: Style = Style::new().dimmed();

/// Writes each row of `region` after its y coordinate.
pub(crate) fn write_listing<'a, Styles: Iterator<Item = CellStyle>>(
    out: &mut dyn Write,
    source: &'a Source,
    region: Option<Region>,
    has_colour: bool,
    get_styles: impl Fn(Row<'a>) -> Styles,
) -> io::Result<()> {
    let Some(extent) = region else { return Ok(()) };
    let gutter = extent.max.y.to_string().len();
    // A stream that strips styles makes a system call for each span between escape sequences.
    let dim = if has_colour { DIM_STYLE } else { Style::new() };
    let mut rows = source.rows_in(extent).peekable();
    let (mut layer, mut next_y) = (None, 0);
    while let Some(first) = rows.next() {
        let Vector { y, z, .. } = first.start;
        if extent.max.z > 0 && layer.replace(z) != Some(z) {
            writeln!(out, "{dim}z = {z}{dim:#}")?;
            next_y = 0;
        }
        for empty_y in (std::mem::replace(&mut next_y, y + 1)..y).take(MAX_EMPTY_ROWS) {
            writeln!(out, "{dim}{empty_y:>gutter$} |{dim:#}")?;
        }
        let same_y_rows =
            std::iter::from_fn(|| rows.next_if(|row| (row.start.y, row.start.z) == (y, z)));
        let cells = std::iter::once(first)
            .chain(same_y_rows)
            .flat_map(|row| row.bytes.iter().zip(get_styles(row)));
        let (mut text, mut markers, mut style) = (String::new(), String::new(), Style::new());
        for (&byte, cell_style) in cells {
            if has_colour && cell_style.style != style {
                text += &format!("{style:#}{}", cell_style.style);
                style = cell_style.style;
            }
            text.push(get_glyph(byte.into()));
            markers.push(cell_style.marker);
        }
        writeln!(out, "{dim}{y:>gutter$} |{dim:#} {text}{style:#}")?;
        if !has_colour {
            let separator = if markers.trim_end().is_empty() { "" } else { " " };
            writeln!(out, "{:gutter$} |{separator}{}", "", markers.trim_end())?;
        }
    }
    Ok(())
}
