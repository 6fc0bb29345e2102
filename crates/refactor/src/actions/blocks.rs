//! Moves a block of code and reroutes its paths, or moves data and rewrites its addresses.
//!
//! ```text
//! &00p00g.@     move 0,0,1,1 3,1     &31p31g.@
//! ```

use funge_core::{Region, Vector};
use rustc_hash::FxHashMap;

use super::{DataStrategy, search_layouts};
use crate::error::MAX_CELL_COUNT;
use crate::layout::{CellId, CellRole, Layout, PlacementPolicy};
use crate::original::OriginalProgram;
use crate::{ErrorKind, RefactorError, RefactorResult, grid};

/// Strategy order that preserves the addresses of data outside the block, if possible.
pub(super) const BLOCK_STRATEGIES: [DataStrategy; 3] =
    [DataStrategy::Pin, DataStrategy::KeepAddress, DataStrategy::Move];

pub(crate) fn move_block(
    original: &OriginalProgram<'_>,
    block: Region,
    destination: Vector,
) -> Result<RefactorResult, RefactorError> {
    check_size(block.union(&Region::from_cell(destination)))?;
    let shift = destination - block.min;
    // A memory object that overlaps code is selected only if `block` equals its region.
    let is_memory_object =
        original.program.memory_objects().iter().any(|object| object.region == block);
    search_layouts(original, &BLOCK_STRATEGIES, |mut layout| {
        let members = if is_memory_object { Vec::new() } else { list_members(&layout, block) };
        let initially_broken = layout.find_broken_wires();
        let has_data = move_data(&mut layout, block, members.is_empty(), |_| Some(shift))?;
        if members.is_empty() && !has_data {
            return Err(ErrorKind::EmptySelection.with_cell(block.min));
        }
        members
            .iter()
            .for_each(|&cell| layout.cells[cell].position = layout.cells[cell].position + shift);
        reconnect_wires(&mut layout, &members, &initially_broken)?;
        // Longer addresses need free cells, which are easier to find if text can shift past data.
        let mut relaxed_layout = layout.clone();
        let moved_placements = relaxed_layout
            .placements
            .iter_mut()
            .filter(|placement| placement.shift != Vector::ZERO);
        moved_placements.for_each(|placement| placement.policy = PlacementPolicy::Placed);
        Ok(if members.is_empty() { vec![layout, relaxed_layout] } else { vec![layout] })
    })
}

pub(super) fn check_size(region: Region) -> Result<(), RefactorError> {
    let is_too_large = region.union(&Region::from_cell(Vector::ZERO)).volume() > MAX_CELL_COUNT;
    if is_too_large { Err(ErrorKind::TooLarge.into()) } else { Ok(()) }
}

/// The cells in `block`, plus the blanks that they skip and the remainder of their comments.
pub(super) fn list_members(layout: &Layout<'_>, block: Region) -> Vec<CellId> {
    let mut is_member = Vec::from_iter(
        layout.cells.iter().map(|it| it.role != CellRole::Removed && block.contains(it.position)),
    );
    is_member[crate::layout::START_CELL] = false;
    let moves_with_neighbour = |cell: CellId| {
        matches!(layout.cells[cell].role, CellRole::Comment | CellRole::Directive)
            || layout.cells[cell].byte == b' '
    };
    // A comment's constraints are in reading order, so one pass in each direction propagates fully.
    for &[a, b] in layout.constraints.iter().chain(layout.constraints.iter().rev()) {
        is_member[b] |= is_member[a] && moves_with_neighbour(b);
        is_member[a] |= is_member[b] && moves_with_neighbour(a);
    }
    (0..is_member.len()).filter(|&cell| is_member[cell]).collect()
}

/// Shifts the alias groups inside `block` and, with `includes_overlapping`, those that overlap it.
/// Returns whether any group was shifted.
pub(super) fn move_data(
    layout: &mut Layout<'_>,
    block: Region,
    includes_overlapping: bool,
    get_shift: impl Fn(Region) -> Option<Vector>,
) -> Result<bool, RefactorError> {
    let mut has_data = false;
    for (group, placement) in layout.original.alias_groups.iter().zip(&mut layout.placements) {
        let region = grid::shift_region(group.region, placement.shift);
        let overlaps_block = group.regions.iter().any(|&data_region| {
            grid::shift_region(data_region, placement.shift).intersection(&block).is_some()
        });
        if block.contains_region(&region) || includes_overlapping && overlaps_block {
            placement.shift = placement.shift
                + get_shift(region)
                    .ok_or(ErrorKind::ConstraintConflict.with_cell(group.region.min))?;
            (placement.policy, has_data) = (PlacementPolicy::Pinned, true);
        }
    }
    Ok(has_data)
}

/// Reroutes the wires that moving `members` has broken. `initially_broken` wires cross data.
pub(super) fn reconnect_wires(
    layout: &mut Layout<'_>,
    members: &[CellId],
    initially_broken: &[bool],
) -> Result<(), RefactorError> {
    let is_member = |cell: CellId| members.binary_search(&cell).is_ok();
    if let Some(constraint) =
        layout.constraints.iter().find(|&&[a, b]| is_member(a) != is_member(b))
    {
        return Err(ErrorKind::ConstraintConflict
            .with_cell(layout.cells[constraint[usize::from(is_member(constraint[0]))]].origin));
    }
    let mut member_by_position: FxHashMap<Vector, CellId> =
        members.iter().map(|&cell| (layout.cells[cell].position, cell)).collect();
    member_by_position.retain(|_, &mut cell| layout.cells[cell].byte != b' ');
    let is_overwritten = |layout: &Layout<'_>, cell: CellId| {
        !is_member(cell) && member_by_position.contains_key(&layout.cells[cell].position)
    };
    let mut is_broken = layout.find_broken_wires();
    for (index, wire) in layout.wires.iter().enumerate() {
        is_broken[index] &= !initially_broken[index] || is_member(wire.from) != is_member(wire.to);
        is_broken[index] |= is_overwritten(layout, wire.from) || is_overwritten(layout, wire.to);
    }
    let unrouted_wires = layout.rip_up(|wire| is_broken[wire], is_member);
    if let Some((_, cell)) =
        layout.iter_cells().find(|&(id, cell)| cell.byte != b' ' && is_overwritten(layout, id))
    {
        return Err(ErrorKind::Collision.with_cell(cell.origin));
    }
    let is_outside = |position: Vector| {
        position.x < 0
            || position.y < 0
            || layout.get_code_limits().is_some_and(|it| !it.contains(position))
    };
    let code_cells = members
        .iter()
        .map(|&cell| &layout.cells[cell])
        .filter(|cell| matches!(cell.role, CellRole::Step | CellRole::Route));
    if let Some(cell) = code_cells.into_iter().find(|cell| is_outside(cell.position)) {
        return Err(ErrorKind::OutOfBounds.with_cell(cell.origin));
    }
    layout.check_data_overlap(members, PlacementPolicy::Pinned)?;
    layout.route_wires(unrouted_wires)
}

impl Layout<'_> {
    /// Fails if text now overlaps an alias group that has this `policy`.
    pub(super) fn check_data_overlap(
        &self,
        members: &[CellId],
        policy: PlacementPolicy,
    ) -> Result<(), RefactorError> {
        for (id, cell) in self.iter_cells().filter(|(_, cell)| cell.byte != b' ') {
            for (group, placement) in self.original.alias_groups.iter().zip(&self.placements) {
                let group_contains = |cell: Vector| {
                    group.region.contains(cell)
                        && group.regions.iter().any(|data_region| data_region.contains(cell))
                };
                if placement.policy == policy
                    && group_contains(cell.position - placement.shift)
                    && !group_contains(cell.origin)
                {
                    let is_moved_cell = members.binary_search(&id).is_ok();
                    return Err(ErrorKind::Collision.with_cell(if is_moved_cell {
                        cell.position
                    } else {
                        cell.origin
                    }));
                }
            }
        }
        Ok(())
    }
}
