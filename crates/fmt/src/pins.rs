//! Finds the rows and columns whose removal could change the program's behaviour.
//!
//! Blanks take no step, so removing a blank line changes neither execution order nor thread timing.
//! It does change every distance across the line and every address beyond it.

use funge_core::analysis::program::{Edge, EdgeKind};
use funge_core::analysis::{Analysis, CellClass, Node, NodeId};
use funge_core::syntax::directives;
use funge_core::{Region, Vector};

use crate::skipped::{Blocker, SkipReason};

/// Called with each region whose rows and columns must not be removed.
pub(crate) trait PinCallback: FnMut(Region, Blocker) {}
impl<F: FnMut(Region, Blocker)> PinCallback for F {}

pub(crate) fn find_pinned_regions(analysis: &Analysis, pin: &mut impl PinCallback) {
    let loss = analysis.precision_losses().first().map(Blocker::from);
    let analysis = analysis.for_all_interpreters();
    if let Some(blocker) = Blocker::find_layout_observer(analysis)
        .or(loss)
        .or_else(|| find_non_cardinal_delta(analysis))
    {
        return pin(Region::UNBOUNDED, blocker);
    }
    let start_blocker = Blocker { reason: SkipReason::StartRow, position: Vector::ZERO };
    // Pins the first row, but no column.
    pin(Region::from_cell(Vector::WEST), start_blocker);
    for (id, node) in analysis.graph().nodes() {
        pin_step(analysis, id, node, pin);
    }
    pin_accesses(analysis, pin);
    pin_text(analysis, pin);
}

fn find_non_cardinal_delta(analysis: &Analysis) -> Option<Blocker> {
    Blocker::find_step(analysis, SkipReason::NonCardinalDelta, |_, node| {
        node.delta.get_direction_name().is_none()
    })
}

fn pin_step(analysis: &Analysis, id: NodeId, node: &Node, pin: &mut impl PinCallback) {
    let (program, position) = (analysis.program(), node.position);
    let (effects, edges) = (program.step(id).effects, program.edges_from(id));
    let create_blocker = |reason| Blocker { reason, position };
    let (current_cell, next_position) = (Region::from_cell(position), position + node.delta);
    if node.in_string {
        pin(current_cell, create_blocker(SkipReason::String));
    }
    if effects.uses_next_cell {
        let reason = if effects.uses_cells { SkipReason::Operand } else { SkipReason::Jump };
        pin(Region::from_cell(next_position), create_blocker(reason));
    }
    // `x` also has jump edges, but continues at the next cell.
    let depends_on_distance = |edge: &Edge| {
        edge.kind == EdgeKind::Jump
            && edge.departure != Some(position + analysis.graph()[edge.to].delta)
    };
    for edge in edges.iter().filter(|edge| depends_on_distance(edge)) {
        let ends = edge.departure.into_iter().chain([analysis.graph()[edge.to].position]);
        pin(
            ends.fold(current_cell, |hull, end| hull.union(&Region::from_cell(end))),
            create_blocker(SkipReason::Jump),
        );
    }
    // A fingerprint jump may have an absolute target, or reach an empty line, which has no edge.
    if effects.jumps && effects.makes_external_call {
        pin(Region::UNBOUNDED, create_blocker(SkipReason::Jump));
    }
    if effects.sets_storage_offset {
        pin(get_region_from_origin(next_position), create_blocker(SkipReason::StorageOffset));
    }
    let opens_string = || edges.iter().any(|edge| analysis.graph()[edge.to].in_string);
    if let Some(torus) = analysis.source().playfield()
        && !torus.contains(next_position)
        && (node.in_string || effects.uses_next_cell || opens_string())
    {
        let line = Region::from_cell(position - node.delta * i64::from(u32::MAX));
        pin(current_cell.union(&line), create_blocker(SkipReason::Wraps));
    }
}

fn pin_accesses(analysis: &Analysis, pin: &mut impl PinCallback) {
    for access in analysis.accesses() {
        let node = &analysis.graph()[access.node];
        let create_blocker = |reason| Blocker { reason, position: node.position };
        if !access.is_bounded {
            pin(Region::UNBOUNDED, create_blocker(SkipReason::Address));
        }
        let is_addressed = !analysis.program().step(access.node).effects.uses_next_cell
            || analysis.program().address(access.node).is_some();
        for &target in &access.targets {
            match is_addressed {
                true => {
                    pin(get_region_from_origin(target.max), create_blocker(SkipReason::Address))
                }
                false => pin(target, create_blocker(SkipReason::Operand)),
            }
        }
    }
}

/// Pins the blanks inside comments and directives, and the position of unloaded text.
fn pin_text(analysis: &Analysis, pin: &mut impl PinCallback) {
    let source = analysis.source();
    let create_comment_blocker = |position| Blocker { reason: SkipReason::Comment, position };
    for row in source.loaded_rows() {
        let text =
            row.cells().zip(analysis.classify_row(row)).skip_while(|(cell, _)| cell.1 == b' ');
        for ((position, _), _) in text.skip(1).filter(|&(_, class)| class == CellClass::Dead) {
            pin(Region::from_cell(position + Vector::WEST), create_comment_blocker(position));
        }
    }
    for directive in directives::parse_all(source.bytes()) {
        if let Some(start) = source.get_position(directive.range.start) {
            let max = start + Vector::EAST * directive.range.len() as i64;
            pin(Region { min: start, max }, create_comment_blocker(start));
        }
    }
    let Some(playfield) = source.playfield() else { return };
    for row in source.unloaded_rows() {
        if let Some((position, _)) = row.cells().find(|&(_, byte)| byte != b' ') {
            let pinned_corner = match position.y > playfield.max.y {
                true => Vector::xy(-1, i64::MAX),
                false => Vector::xy(i64::MAX, -1),
            };
            pin(
                get_region_from_origin(pinned_corner),
                Blocker { reason: SkipReason::Unloaded, position },
            );
        }
    }
}

/// The region to pin so that the cell at `position` does not move.
pub(crate) fn get_region_from_origin(position: Vector) -> Region {
    Region { min: position.zip_with(Vector::ZERO, i64::min), max: position }
}
