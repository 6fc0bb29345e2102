//! Inserts or deletes a line beyond every loaded cell, which needs no analysis.

use funge_core::Source;
use funge_core::syntax::directives::{self, Annotation};

use super::lines::check_line;
use crate::grid::Grid;
use crate::layout::Axis;
use crate::{Action, RefactorResult, Vector, apply_unchecked};

/// Returns the result of `action` if the VM loads it into the same Funge-space as `source`, and it
/// damages no comment and moves no annotated cell.
pub(crate) fn edit_margin(
    source: &Source,
    action: &Action,
    config_annotations: &[Annotation],
) -> Option<RefactorResult> {
    let (axis, line, extra_line_count) = match *action {
        Action::InsertRow(y) => (Axis(Vector::SOUTH), y, 1),
        Action::DeleteRow(y) => (Axis(Vector::SOUTH), y, 0),
        Action::InsertColumn(x) => (Axis(Vector::EAST), x, 1),
        Action::DeleteColumn(x) => (Axis(Vector::EAST), x, 0),
        _ => return None,
    };
    check_line(source, axis, line, extra_line_count).ok()?;
    let edited = apply_unchecked(source, action)?;
    let mut annotations = directives::parse_annotations(source.bytes());
    annotations.extend_from_slice(config_annotations);
    let [old_grid, new_grid] = [source, &edited].map(Grid::from_source);
    // A row of unloaded text may move as a whole, but a column would split its words.
    let may_move = |cell: Vector| {
        axis.0 == Vector::SOUTH
            && !source.is_loaded(cell)
            && annotations.iter().all(|it| !it.region().contains(cell))
    };
    let mut cell_pairs = old_grid.iter_non_blank().zip(new_grid.iter_non_blank());
    let is_equivalent = source.playfield() == edited.playfield()
        && old_grid.iter_non_blank().count() == new_grid.iter_non_blank().count()
        && cell_pairs.all(|(old, new)| old == new || may_move(old.0) && may_move(new.0));
    is_equivalent.then(|| RefactorResult::from_source(edited))
}
