//! Frees cells on a path. Inside a string, it closes the string before them and reopens it after.
//! If the path cannot be lengthened in place, a detour is inserted.
//!
//! ```text
//! 12+v     make-room 2,0 3     12   +v
//! @ .<                         @ .   <
//! ```

use funge_core::Vector;
use funge_core::analysis::NodeId;
use funge_core::analysis::program::EdgeKind;

use super::{PREFER_PINNING_DATA, search_layouts};
use crate::error::MAX_CELL_COUNT;
use crate::layout::{CellId, CellRole, Layout, ShiftPlan};
use crate::original::OriginalProgram;
use crate::{ErrorKind, RefactorError, RefactorResult};

/// Maximum number of detours to validate; further candidates tend to fail in the same way.
const MAX_DETOUR_CANDIDATES: usize = 2;

pub(crate) fn make_room(
    original: &OriginalProgram<'_>,
    position: Vector,
    cell_count: usize,
) -> Result<RefactorResult, RefactorError> {
    let (program, graph) = (original.program, original.program.graph());
    if !(1..MAX_CELL_COUNT as usize).contains(&cell_count) {
        return Err(
            if cell_count == 0 { ErrorKind::EmptySelection } else { ErrorKind::TooLarge }.into()
        );
    }
    let mut nodes = graph.find_nodes_at(position);
    if nodes.is_empty() {
        nodes.extend(program.find_edges_over(position).map(|edge| edge.to));
    }
    nodes.sort_by_key(|&node| !program.is_normally_reachable(node));
    free_cells_before(original, position, &nodes, cell_count).or_else(|error| {
        // In `>:#,_` both neighbours of `#` are constrained. Fall back to the target of the `#`, if
        // that has no other predecessor.
        let bridge = nodes.first().filter(|&&node| program.step(node).is_routing_only());
        let bridge_target = bridge.and_then(|&bridge| match program.edges_from(bridge) {
            [edge] if edge.kind == EdgeKind::Skip => Some(edge.to),
            _ => None,
        });
        let bridge_target = bridge_target.filter(|&node| graph.predecessors(node).count() == 1);
        let result = bridge_target
            .map(|node| free_cells_before(original, graph[node].position, &[node], cell_count));
        result.and_then(Result::ok).ok_or(error)
    })
}

/// Frees `cell_count` cells on the incoming path of the first of `nodes` that permits it.
fn free_cells_before(
    original: &OriginalProgram<'_>,
    position: Vector,
    nodes: &[NodeId],
    cell_count: usize,
) -> Result<RefactorResult, RefactorError> {
    let graph = original.program.graph();
    let incoming = nodes
        .iter()
        .map(|&node| &graph[node])
        .filter(|node| node.delta.get_direction_name().is_some());
    let incoming = Vec::from_iter(
        incoming.map(|node| (node.delta, node.in_string && node.position == position)),
    );
    let get_or_add_cell = |layout: &mut Layout<'_>| {
        let existing = layout.find_cell(position);
        existing.unwrap_or_else(|| layout.add_cell(position, position, b' ', CellRole::Reserved))
    };
    let shifted_result = search_layouts(original, &PREFER_PINNING_DATA, |mut layout| {
        let cell = get_or_add_cell(&mut layout);
        let (mut layouts, mut error) = (Vec::new(), ErrorKind::Unreachable.with_cell(position));
        for &(delta, in_string) in &incoming {
            match propose_gaps(layout.clone(), cell, delta, cell_count, in_string) {
                Ok(outcome) => layouts.extend(outcome),
                Err(outcome) => error = outcome,
            }
        }
        if layouts.is_empty() { Err(error) } else { Ok(layouts) }
    });
    shifted_result.or_else(|error| {
        let detour_result = search_layouts(original, &PREFER_PINNING_DATA, |mut layout| {
            let cell = get_or_add_cell(&mut layout);
            let deltas = incoming.iter().filter(|(_, in_string)| !in_string);
            let detours =
                deltas.flat_map(|&(delta, _)| layout.propose_detours(cell, delta, cell_count));
            let detours = detours.take(MAX_DETOUR_CANDIDATES).map(|(mut layout, freed_cells)| {
                layout.first_freed_cell = Some(freed_cells[0]);
                layout
            });
            Ok(detours.collect())
        });
        detour_result.map_err(|_| error)
    })
}

fn propose_gaps<'a>(
    mut layout: Layout<'a>,
    cell: CellId,
    delta: Vector,
    cell_count: usize,
    in_string: bool,
) -> Result<Vec<Layout<'a>>, RefactorError> {
    let previous = layout.find_cell(layout.cells[cell].origin - delta).filter(|_| in_string);
    layout.constraints.retain(|constraint| {
        !previous.is_some_and(|it| constraint.contains(&it) && constraint.contains(&cell))
    });
    let gap_size = cell_count + 2 * usize::from(in_string);
    let apply_plan =
        |mut layout: Layout<'a>, plan: &ShiftPlan, next_cell: CellId, gap_size: usize| {
            let freed_cells = layout.open_gap(plan, next_cell, delta, gap_size);
            layout.constraints.push([freed_cells[0], next_cell]);
            (layout, freed_cells)
        };
    let candidates = match layout.plan_gap(cell, delta, gap_size) {
        Ok(plans) => Vec::from_iter(
            plans.iter().map(|plan| apply_plan(layout.clone(), plan, cell, gap_size)),
        ),
        // Free one cell at a time, so that shifts in both directions can contribute.
        Err(error) => {
            let mut freed_cells = Vec::new();
            for _ in 0..gap_size {
                let next_cell = freed_cells.first().copied().unwrap_or(cell);
                let plans = layout.plan_gap(next_cell, delta, 1).map_err(|_| error.clone())?;
                let new_cells;
                (layout, new_cells) = apply_plan(layout, &plans[0], next_cell, 1);
                freed_cells.splice(..0, new_cells);
            }
            vec![(layout, freed_cells)]
        }
    };
    let layouts = candidates.into_iter().map(|(mut layout, freed_cells)| {
        layout.first_freed_cell = Some(freed_cells[usize::from(in_string)]);
        if let Some(previous) = previous {
            // The closing quote must directly follow the string's last cell, whatever the gap size.
            layout.cells[freed_cells[0]].position = layout.cells[previous].position + delta;
            layout.constraints.push([previous, freed_cells[0]]);
            [freed_cells[0], freed_cells[gap_size - 1]]
                .into_iter()
                .for_each(|quote| layout.cells[quote].byte = b'"');
        }
        layout
    });
    Ok(layouts.collect())
}
