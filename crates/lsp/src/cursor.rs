//! `funge/cursor`: the status and the decorations that depend on the cursor's position.

use funge_core::Vector;
use funge_core::vm::messages;
use funge_ide::Program;
use serde::Serialize;
use tower_lsp::lsp_types::{Position, Range};

use crate::positions::PositionMap;
use crate::revision::Revision;

#[derive(Serialize)]
pub(crate) struct CursorInfo {
    dialect: &'static str,
    /// The value for `--dialect`, if the file alone would load in another dialect.
    #[serde(rename = "chosenDialect")]
    chosen_dialect: Option<&'static str>,
    /// Why the dialect was inferred, if it was.
    inference: Option<String>,
    unchecked: Option<UncheckedCode>,
    cell: Option<String>,
    playfield: Option<Playfield>,
    steps: Vec<Range>,
    blanks: Vec<CrossedBlank>,
}

#[derive(Serialize)]
struct UncheckedCode {
    percent: usize,
    message: String,
    position: Option<Position>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Playfield {
    width: u32,
    last_line: usize,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct CrossedBlank {
    position: Position,
    is_vertical: bool,
}

pub(crate) fn describe_cursor(
    revision: &Revision,
    program: Option<&Program>,
    position: Position,
) -> CursorInfo {
    let positions = &revision.positions;
    let source = &positions.source;
    let dialect = source.dialect();
    let cell = find_cell(positions, position);
    let path = program
        .zip(cell)
        .map(|(program, cell)| program.find_path_through(cell))
        .unwrap_or_default();
    let axis_aligned =
        path.blanks.iter().filter(|blank| (blank.delta.x == 0) != (blank.delta.y == 0));
    let blanks = axis_aligned.filter_map(|blank| {
        Some(CrossedBlank {
            position: positions.cell_to_position(blank.position)?,
            is_vertical: blank.delta.x == 0,
        })
    });
    let playfield = dialect.playfield.filter(|_| !dialect.language.is_98());
    CursorInfo {
        dialect: dialect.language.name(),
        chosen_dialect: revision.is_dialect_from_client.then(|| dialect.language.name()),
        inference: messages::describe_inference(source)
            .map(|(cell, message)| format!("{cell}: {message}")),
        unchecked: program.and_then(Program::get_unchecked_code).map(|unchecked| UncheckedCode {
            percent: unchecked.compute_percent(),
            message: unchecked.to_string(),
            position: positions.cell_to_position(unchecked.position),
        }),
        cell: cell.map(|cell| cell.to_string()),
        playfield: playfield.zip(funge_ide::get_first_row_line(source)).map(
            |(playfield, first_line)| Playfield {
                width: playfield.width,
                last_line: first_line + playfield.height as usize - 1,
            },
        ),
        blanks: blanks.collect(),
        steps: positions.cells_to_ranges(path.steps.iter().copied()),
    }
}

/// `position` may lie past the end of its line, or below the last line.
fn find_cell(positions: &PositionMap, position: Position) -> Option<Vector> {
    let source = &positions.source;
    if source.get_line_span(position.line as usize).is_none() {
        let y = i64::from(position.line) - funge_ide::get_first_row_line(source)? as i64;
        return Some(Vector::xy(position.character.into(), y));
    }
    let offset = positions.to_offset(position);
    let virtual_columns =
        position.character.saturating_sub(positions.to_range(offset..offset).end.character);
    Some(funge_ide::offset_to_cell(source, offset)? + Vector::EAST * virtual_columns.into())
}
