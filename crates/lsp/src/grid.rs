//! Conversions between cells and LSP positions, and the request `funge/rectangle`.

mod offered_texts;
mod typing;

use funge_core::{Region, Vector};
use funge_ide::grid::{Grid, RectangleTooLarge};
use serde::{Deserialize, Serialize};
use tower_lsp::lsp_types::{Position, Range, TextEdit, Url};

pub(crate) use offered_texts::OfferedTexts;
pub(crate) use typing::{TypeParams, TypeResult, TypingSession};

/// A position further than this past the end of its line, or of the text, is clamped.
const MAX_VIRTUAL_DISTANCE: u32 = 1 << 16;

/// If `version` is set and is not the current version, the result of the request is `null`.
#[derive(Deserialize)]
pub(crate) struct DocumentVersion {
    pub(crate) uri: Url,
    pub(crate) version: Option<i32>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct RectangleParams {
    pub(crate) text_document: DocumentVersion,
    range: Range,
    #[serde(flatten)]
    action: RectangleAction,
}

#[derive(Deserialize)]
#[serde(tag = "action", rename_all = "camelCase")]
enum RectangleAction {
    Copy,
    Cut,
    Paste { text: String },
}

#[derive(Serialize)]
pub(crate) struct RectangleResult {
    edits: Vec<TextEdit>,
    text: Option<String>,
}

pub(crate) fn edit_rectangle(
    before: &Grid,
    params: RectangleParams,
) -> Result<RectangleResult, RectangleTooLarge> {
    let (mut grid, region) = (before.clone(), to_region(before, params.range));
    let text = match &params.action {
        RectangleAction::Copy | RectangleAction::Cut => Some(grid.copy_rectangle(region)?),
        RectangleAction::Paste { text } => grid.paste_text(region.min, text).map(|()| None)?,
    };
    if let RectangleAction::Cut = params.action {
        grid.clear_rectangle(region);
    }
    Ok(RectangleResult { edits: compute_edits(before, &grid), text })
}

/// The cells between two carets, which are opposite corners. It is at least one cell wide.
pub(crate) fn to_region(grid: &Grid, range: Range) -> Region {
    let [start, end] = [range.start, range.end].map(|position| to_cell(grid, position));
    let Region { min, max } = Region::from_cell(start).union(&Region::from_cell(end));
    Region { min, max: Vector { x: (max.x - 1).max(min.x), ..max } }
}

pub(crate) fn compute_edits(before: &Grid, after: &Grid) -> Vec<TextEdit> {
    let to_position = |(line, offset): (usize, usize)| {
        Position::new(line as u32, count_utf16_units(&before.get_line(line as i64)[..offset]))
    };
    let changes = after.diff_from(before).into_iter();
    changes
        .map(|it| TextEdit::new(Range::new(to_position(it.start), to_position(it.end)), it.text))
        .collect()
}

/// Unlike LSP's own positions, the result may lie past the end of its line or of the text.
pub(crate) fn to_lsp_position(grid: &Grid, cell: Vector) -> Position {
    let (text, virtual_columns) = grid.get_prefix(cell);
    Position::new(cell.y as u32, count_utf16_units(text) + virtual_columns as u32)
}

fn to_cell(grid: &Grid, position: Position) -> Vector {
    let y = position.line.min(grid.line_count() as u32 + MAX_VIRTUAL_DISTANCE).into();
    let line = grid.get_line(y);
    let virtual_columns = position.character.saturating_sub(count_utf16_units(line));
    let prefix = &line[..crate::positions::column_to_offset(line, position.character)];
    Vector::xy(grid.measure_width(prefix) + i64::from(virtual_columns.min(MAX_VIRTUAL_DISTANCE)), y)
}

fn count_utf16_units(text: &str) -> u32 {
    text.encode_utf16().count() as u32
}
