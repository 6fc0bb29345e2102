//! Visualizations of a program, for a terminal and as SVG.

mod canvas;
pub mod classes;
pub mod diagram;
pub mod heat_map;
mod listing;
pub mod profile;

/// The single printable character for the cell `value`, so that displayed columns match the
/// playfield and no control character reaches a terminal.
pub fn get_glyph(value: i64) -> char {
    funge_core::syntax::text::to_printable(value).unwrap_or('·')
}
