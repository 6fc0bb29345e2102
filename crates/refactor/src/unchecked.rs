//! Unverified edits, for a user who overrides a rejected refactoring.

use funge_core::syntax::directives;
use funge_core::{Region, Source, Vector};

use crate::Action;
use crate::error::MAX_CELL_COUNT;
use crate::grid::{self, Grid};

/// Inserts, deletes or moves cells as a text editor would, but never splits a directive. Returns
/// `None` if `action` has no unchecked form.
pub fn apply_unchecked(source: &Source, action: &Action) -> Option<Source> {
    crate::original::check_shape(source).ok()?;
    let directives =
        Vec::from_iter(directives::parse_all(source.bytes()).into_iter().filter_map(|directive| {
            Some(grid::compute_bounds(
                source.get_position(directive.range.start)?,
                source.get_position(directive.range.end - 1)?,
            ))
        }));
    // A directive moves with its first cell.
    let find_directive_start = |cell| {
        directives.iter().find(|directive| directive.contains(cell)).map(|directive| directive.min)
    };
    let shift_if =
        |cell: Vector, is_moved: bool, delta: Vector| if is_moved { cell + delta } else { cell };
    let (old_grid, mut new_grid) = (Grid::from_source(source), Grid::default());
    let mut ordered_cells = Vec::from_iter(old_grid.iter_non_blank());
    let mut overwritten = None;
    if let Action::Move { block, destination } = *action {
        overwritten = Some(grid::shift_region(block, destination - block.min));
        ordered_cells.sort_by_key(|&(cell, _)| block.contains(cell));
    }
    for (cell, byte) in ordered_cells {
        let anchor = find_directive_start(cell).unwrap_or(cell);
        let position = match *action {
            Action::InsertRow(y) => shift_if(cell, cell.y >= y, Vector::SOUTH),
            Action::InsertColumn(x) => shift_if(cell, anchor.x >= x, Vector::EAST),
            Action::DeleteRow(y) if cell.y == y => continue,
            Action::DeleteColumn(x) if cell.x == x && find_directive_start(cell).is_none() => {
                continue;
            }
            Action::DeleteRow(y) => shift_if(cell, cell.y > y, Vector::NORTH),
            Action::DeleteColumn(x) => shift_if(cell, anchor.x > x, Vector::WEST),
            Action::MakeRoom { cell: gap_start, count } => shift_if(
                cell,
                cell.y == gap_start.y && anchor.x >= gap_start.x,
                Vector::EAST * count as i64,
            ),
            Action::Move { block, destination } if block.contains(anchor) => {
                cell + destination - block.min
            }
            Action::Move { .. }
                if overwritten.is_some_and(|it: Region| it.contains(cell))
                    && find_directive_start(cell).is_none() =>
            {
                continue;
            }
            Action::Move { .. } => cell,
            _ => return None,
        };
        let fits = position.x >= 0
            && position.y >= 0
            && grid::compute_bounds(Vector::ZERO, position).volume() <= MAX_CELL_COUNT;
        new_grid.set(fits.then_some(position)?, byte);
    }
    new_grid.extend_to(match *action {
        Action::InsertRow(_) => old_grid.get_height() + 1,
        Action::DeleteRow(_) => old_grid.get_height().saturating_sub(1),
        _ => old_grid.get_height(),
    });
    new_grid.to_source(source).ok()
}
