//! Inserts or deletes a row or a column. The cut jogs around cells with distance constraints.
//!
//! ```text
//! "ih",,v     insert-column 3     "ih" ,,v
//! @     <                         @      <
//! ```

use funge_core::{Region, Source, Vector};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{PREFER_MOVING_DATA, search_layouts};
use crate::grid::Grid;
use crate::layout::{Axis, Cell, CellId, CellRole, Layout, START_CELL, ShiftPlan};
use crate::original::OriginalProgram;
use crate::{ErrorKind, RefactorError, RefactorResult};

pub(crate) fn insert_line(
    original: &OriginalProgram<'_>,
    axis: Axis,
    line: i64,
) -> Result<RefactorResult, RefactorError> {
    check_line(original.source, axis, line, 1)?;
    search_layouts(original, &PREFER_MOVING_DATA, |layout| {
        let mut layouts = propose_insertions(&layout, axis, line);
        // A new first row may need a new first column, to route the IP down to the old start.
        if line == 0 && axis.0 == Vector::SOUTH && layouts.is_err() {
            layouts = propose_insertions(&layout, Axis(Vector::EAST), 0)
                .and_then(|widened_layouts| propose_insertions(&widened_layouts[0], axis, line));
        }
        layouts
    })
}

pub(crate) fn delete_line(
    original: &OriginalProgram<'_>,
    axis: Axis,
    line: i64,
) -> Result<RefactorResult, RefactorError> {
    check_line(original.source, axis, line, 0)?;
    search_layouts(original, &PREFER_MOVING_DATA, |mut layout| {
        let is_on_line = |cell: &Cell| axis.project(cell.position) == line;
        check_is_deletable(&layout, axis, line)?;
        layout.min_height -= usize::from(axis.0 == Vector::SOUTH);
        let mut line_cells =
            layout.iter_cells().map(|(_, cell)| cell).filter(|cell| is_on_line(cell));
        let in_use_error =
            line_cells.next().map(|cell| ErrorKind::LineInUse.with_cell(cell.origin));
        // Reject a cut that deviates from the requested line for most of its length.
        if 2 * (1 + line_cells.count() as i64)
            > axis.project_perpendicular(layout.compute_bounds().max) + 1
        {
            in_use_error.clone().map_or(Ok(()), Err)?;
        }
        propose_cuts(&layout, axis, line, -1).map_err(|error| in_use_error.unwrap_or(error))
    })
}

/// A row must have no text. A column may cross a string, a comment or a bridge, which the cut jogs
/// around; at any other text, the cut would remove a different line than the requested one.
fn check_is_deletable(layout: &Layout<'_>, axis: Axis, line: i64) -> Result<(), RefactorError> {
    let is_horizontal =
        |constraint: &&[CellId; 2]| layout.get_constraint_region(**constraint).size()[0] > 1;
    let crossing_constraints =
        layout.constraints.iter().filter(is_horizontal).filter(|_| axis.0 == Vector::EAST);
    let crossing_cells = FxHashSet::from_iter(crossing_constraints.flatten());
    let blocker = layout.iter_cells().find(|(id, cell)| {
        axis.project(cell.position) == line && cell.byte != b' ' && !crossing_cells.contains(id)
    });
    blocker.map_or(Ok(()), |(_, cell)| match cell.role {
        CellRole::Comment | CellRole::Directive => {
            Err(ErrorKind::DeletesComment.with_cell(cell.origin))
        }
        _ => Err(ErrorKind::DeletesCode.with_cell(cell.origin)),
    })
}

/// Returns the layouts with a line inserted at `line`, fewest deviations first.
pub(super) fn propose_insertions<'a>(
    layout: &Layout<'a>,
    axis: Axis,
    line: i64,
) -> Result<Vec<Layout<'a>>, RefactorError> {
    let mut layout = layout.clone();
    layout.min_height += usize::from(axis.0 == Vector::SOUTH);
    if line > 0 || axis.0 != Vector::SOUTH {
        return propose_cuts(&layout, axis, line, 1);
    }
    let is_start_wire = Vec::from_iter(layout.wires.iter().map(|wire| wire.from == START_CELL));
    let unrouted_wires = layout.rip_up(|wire| is_start_wire[wire], |_| true);
    let mut layouts = propose_cuts(&layout, axis, line, 1)?;
    layouts.truncate(1);
    layouts[0].route_wires(unrouted_wires)?;
    Ok(layouts)
}

pub(super) fn check_line(
    source: &Source,
    axis: Axis,
    line: i64,
    extra_line_count: i64,
) -> Result<(), RefactorError> {
    let width = source.extent().map_or(0, |extent| extent.max.x + 1);
    let count = axis.project(Vector::xy(width, Grid::from_source(source).get_height() as i64));
    match axis.0 == Vector::SOUTH && source.dialect().language.dimension_count() == 1 {
        true => Err(ErrorKind::UnsupportedShape.into()),
        false if (0..count + extra_line_count).contains(&line) => Ok(()),
        false => {
            let is_row = axis.0 == Vector::SOUTH;
            Err(ErrorKind::OutsideText { is_row, line_count: count }.with_cell(axis.0 * line))
        }
    }
}

/// Shifts the cells at or after `line` by `amount` (1 or -1). A group that straddles the line can
/// join either side, which gives up to two layouts.
fn propose_cuts<'a>(
    layout: &Layout<'a>,
    axis: Axis,
    line: i64,
    amount: i64,
) -> Result<Vec<Layout<'a>>, RefactorError> {
    let get_requested_shift =
        |region: Region| if axis.get_interval(region).0 >= line { amount } else { 0 };
    let plans = [1, -1].map(|sign| {
        let shift_axis = if sign > 0 { axis } else { axis.reversed() };
        // Cells on a deleted line need not move.
        let is_on_deleted_line =
            |region| sign < 0 && amount < 0 && axis.get_interval(region).0 == line;
        let plan = layout.plan_shift(
            shift_axis,
            |it| if is_on_deleted_line(it) { 0 } else { sign * get_requested_shift(it) },
            None,
        )?;
        let shifts = Vec::from_iter(plan.cell_shifts.iter().map(|&it| it * sign));
        let deviations = layout.iter_cells().filter(|&(id, cell)| {
            shifts[id] != get_requested_shift(Region::from_cell(cell.position))
        });
        let deviations = Vec::from_iter(deviations.map(|(_, cell)| cell.origin));
        match deviations.first().filter(|_| !is_cut_on_line(layout, axis, line, &shifts)) {
            Some(&deviating_cell) => Err(ErrorKind::ConstraintConflict.with_cell(deviating_cell)),
            None => Ok((deviations.len(), plan)),
        }
    });
    if let [Err(error), Err(_)] = plans {
        return Err(error);
    }
    let mut plans: Vec<(usize, ShiftPlan)> = plans.into_iter().flatten().collect();
    plans.sort_by_key(|&(deviations, _)| deviations);
    plans.dedup_by(|a, b| a.0 == 0 && b.0 == 0);
    let apply_plan = |(_, plan): &(usize, ShiftPlan)| {
        let mut layout = layout.clone();
        layout.apply_shift(plan);
        layout
    };
    Ok(plans.iter().map(apply_plan).collect())
}

/// Whether a jogged cut still matches the request: it partitions the text, and coincides with
/// `line` in at least one row or column.
fn is_cut_on_line(layout: &Layout<'_>, axis: Axis, line: i64, shifts: &[i64]) -> bool {
    // Per perpendicular line: whether exactly the cells at or after `line` are shifted.
    let mut is_straight_cut: FxHashMap<i64, bool> = FxHashMap::default();
    for (id, cell) in layout.iter_cells() {
        *is_straight_cut.entry(axis.project_perpendicular(cell.position)).or_insert(true) &=
            (shifts[id] != 0) == (axis.project(cell.position) >= line);
    }
    let cells = || layout.iter_cells().map(|(id, cell)| (axis.project(cell.position), shifts[id]));
    let get_max_coordinate = |is_shifted: bool| {
        cells().map(|(coordinate, amount)| coordinate + amount * i64::from(is_shifted)).max()
    };
    let has_unmoved_cell = cells().any(|(_, amount)| amount == 0);
    let is_deletion = shifts.iter().any(|&amount| amount < 0);
    let is_resized = if is_deletion {
        get_max_coordinate(true) < get_max_coordinate(false)
    } else {
        cells().any(|(_, amount)| amount > 0)
    };
    is_straight_cut.values().any(|&it| it) && has_unmoved_cell && is_resized
}
