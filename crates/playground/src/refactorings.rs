//! The refactorings, as the entries of a menu.

use funge_core::{Region, Vector};
use funge_edit::Request;
use funge_refactor::Action;
use serde::{Deserialize, Serialize};
use tsify::{Ts, Tsify};
use wasm_bindgen::prelude::wasm_bindgen;

use crate::breakpoints::{CellMove, list_cell_moves};
use crate::checker::Checked;
use crate::page::{self, Point, Rectangle};
use crate::{Result, files, to_js_error};

#[derive(Clone, Copy, Serialize, Deserialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub enum RefactoringKind {
    InsertRow,
    InsertColumn,
    DeleteRow,
    DeleteColumn,
    MakeRoom,
    Move,
    Mirror,
    Rotate,
    Rename,
    Shrink,
}

#[derive(Serialize, Tsify)]
pub struct Refactoring {
    kind: RefactoringKind,
    title: &'static str,
    /// The placeholder of the argument that the user must enter, if any.
    argument: Option<&'static str>,
}

#[derive(Serialize, Tsify)]
pub struct Refactored {
    text: String,
    cursor: Option<Point>,
    moves: Vec<CellMove>,
}

#[wasm_bindgen]
pub fn refactorings() -> Result<Vec<Ts<Refactoring>>> {
    use RefactoringKind::*;
    let entries = [
        (InsertRow, "Insert a row above", None),
        (InsertColumn, "Insert a column on the left", None),
        (DeleteRow, "Delete the row", None),
        (DeleteColumn, "Delete the column", None),
        (MakeRoom, "Make room on the path", Some("cells")),
        (Move, "Move the selection to", Some("x, y")),
        (Mirror, "Mirror the selection", None),
        (Rotate, "Rotate the selection", None),
        (Rename, "Name the selected cell", Some("name")),
        (Shrink, "Shrink the program", None),
    ];
    let create_entry =
        |(kind, title, argument)| Ok(Refactoring { kind, title, argument }.into_ts()?);
    entries.into_iter().map(create_entry).collect()
}

#[wasm_bindgen]
impl Checked {
    /// Also maps the cursor and `breakpoints` to the new positions of their cells.
    pub fn refactor(
        &self,
        kind: Ts<RefactoringKind>,
        selection: Ts<Rectangle>,
        argument: &str,
        breakpoints: Vec<Ts<Point>>,
    ) -> Result<Ts<Refactored>> {
        let to_cell = |point| page::point_to_cell(self.source(), point);
        let Region { min, max } = selection.to_rust()?.region();
        let corners = to_cell(min.into()).zip(to_cell(max.into()));
        let (min, max) = corners
            .ok_or_else(|| to_js_error("a corner of the selection is not a cell of the program"))?;
        let action = create_action(kind.to_rust()?, Region { min, max }, argument.trim())?;
        let change = self.compute_change(Request::Refactor(&action))?;
        let result = change.refactor_result.expect("a refactoring reports its moves");
        let to_point = |cell| page::cell_to_point(&result.source, cell);
        let breakpoints = breakpoints.iter().filter_map(|point| point.to_rust().ok()).collect();
        let refactored = Refactored {
            text: files::decode_utf8(result.source.bytes())?,
            cursor: result.first_freed_cell.or_else(|| result.map_cell(min)).and_then(to_point),
            moves: list_cell_moves(self.source(), &result, breakpoints),
        };
        Ok(refactored.into_ts()?)
    }
}

fn create_action(kind: RefactoringKind, block: Region, argument: &str) -> Result<Action> {
    let cell = block.min;
    Ok(match kind {
        RefactoringKind::InsertRow => Action::InsertRow(cell.y),
        RefactoringKind::InsertColumn => Action::InsertColumn(cell.x),
        RefactoringKind::DeleteRow => Action::DeleteRow(cell.y),
        RefactoringKind::DeleteColumn => Action::DeleteColumn(cell.x),
        RefactoringKind::MakeRoom => {
            let count = argument
                .parse()
                .map_err(|_| to_js_error(format!("expected a cell count, found `{argument}`")))?;
            Action::MakeRoom { cell, count }
        }
        RefactoringKind::Move => {
            let to = parse_position(argument).ok_or_else(|| {
                to_js_error(format!("expected a cell such as 3, 0, found `{argument}`"))
            })?;
            Action::Move { block, destination: to }
        }
        RefactoringKind::Mirror => Action::Mirror(block),
        RefactoringKind::Rotate => Action::Rotate(block),
        RefactoringKind::Rename => Action::Rename { cell, name: argument.to_owned() },
        RefactoringKind::Shrink => Action::Shrink,
    })
}

fn parse_position(text: &str) -> Option<Vector> {
    let (x, y) = text.trim_matches(['(', ')']).split_once(',')?;
    Some(Vector::xy(x.trim().parse().ok()?, y.trim().parse().ok()?))
}
