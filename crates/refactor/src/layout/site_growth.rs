//! Frees cells for an address that has become longer.
//!
//! On a line that the IP traverses in both directions, the opposite direction skips each new cell:
//!
//! ```text
//! >#0\_     →     >#0 #9\_     Eastbound, the new `#` skips the `9`. Westbound, the IP
//!                              executes the `9`, and the `#` skips the blank.
//! ```

use funge_core::Vector;

use super::route::get_bridge_byte;
use super::{Axis, CellId, CellRole, Layout, ShiftPlan, Wire};
use crate::{ErrorKind, RefactorError};

/// Cells per new slot on a bidirectional line: the slot, a `#` and a blank.
const BIDIRECTIONAL_SLOT_WIDTH: usize = 3;

/// Whether cells may be moved to make room for a longer address.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum GrowthMode {
    BlanksOnly,
    ShiftCells,
    /// Like `ShiftCells`, with a detour as the fallback.
    Detour,
}

/// Where a site can grow: before `cell`, for an IP with `delta`. New slots are inserted at `slot`.
#[derive(Clone, Copy)]
struct InsertionPoint {
    slot: usize,
    cell: CellId,
    delta: Vector,
}

impl Layout<'_> {
    /// Frees cells before, within or after site `index`: `missing_count` if possible, otherwise
    /// one.
    pub(super) fn grow_site(
        &mut self,
        index: usize,
        missing_count: usize,
        growth_mode: GrowthMode,
    ) -> Result<(), RefactorError> {
        let first_node = &self.original.program.graph()[self.address_sites[index].first_node];
        let mut error = ErrorKind::AddressNotRewritable.with_cell(first_node.position);
        if missing_count == 0 {
            return Err(error);
        }
        let (unidirectional, bidirectional): (Vec<_>, Vec<_>) = self
            .list_insertion_points(index)
            .into_iter()
            .partition(|it| !self.has_opposing_wire(it));
        let mut try_insert =
            |layout: &mut Self, points: &[InsertionPoint], slot_count: usize, slot_width: usize| {
                points.iter().any(|&point| {
                    match layout.plan_gap(point.cell, point.delta, slot_count * slot_width) {
                        Ok(plans)
                            if growth_mode != GrowthMode::BlanksOnly
                                || plans[0].count_moved() == 0 =>
                        {
                            layout.insert_slots(index, point, &plans[0], slot_count, slot_width);
                            return true;
                        }
                        Err(new_error) if point.slot == 0 => error = new_error,
                        _ => {}
                    }
                    false
                })
            };
        let has_grown = try_insert(self, &unidirectional, missing_count, 1)
            || growth_mode == GrowthMode::Detour
                && self.grow_site_with_detour(index, &unidirectional, missing_count)
            || missing_count > 1 && try_insert(self, &unidirectional, 1, 1)
            || try_insert(self, &bidirectional, missing_count, BIDIRECTIONAL_SLOT_WIDTH)
            || missing_count > 1 && try_insert(self, &bidirectional, 1, BIDIRECTIONAL_SLOT_WIDTH);
        if has_grown { Ok(()) } else { Err(error) }
    }

    fn grow_site_with_detour(
        &mut self,
        index: usize,
        points: &[InsertionPoint],
        slot_count: usize,
    ) -> bool {
        let detour = points.iter().find_map(|&InsertionPoint { slot, cell, delta }| {
            Some((slot, self.propose_detours(cell, delta, slot_count).next()?))
        });
        let Some((slot, (detoured_layout, freed_cells))) = detour else { return false };
        *self = detoured_layout;
        self.address_sites[index].slots.splice(slot..slot, freed_cells);
        true
    }

    fn list_insertion_points(&self, index: usize) -> Vec<InsertionPoint> {
        let site = &self.address_sites[index];
        let first_node = &self.original.program.graph()[site.first_node];
        let get_incoming_delta = |cell: CellId| {
            let incoming = self.wires.iter().filter(|wire| wire.to == cell);
            incoming
                .min_by_key(|wire| wire.old_delta != first_node.delta)
                .map_or(first_node.delta, |it| it.delta)
        };
        let indexed_slots = site.slots.iter().enumerate();
        let mut points = Vec::from_iter(indexed_slots.map(|(slot, &cell)| InsertionPoint {
            slot,
            cell,
            delta: get_incoming_delta(cell),
        }));
        let next = match points.last() {
            Some(last) => {
                let mut exits = self.wires.iter().filter(|wire| wire.from == last.cell);
                let exit = exits.find(|wire| wire.start_delta == last.delta && !wire.is_jump);
                // A path that merges there would execute the new cells too.
                let is_only_predecessor = |wire: &&Wire| {
                    let mut ends = self.wires.iter().map(|it| (it.from, it.to, it.delta));
                    ends.all(|(from, to, delta)| {
                        from == wire.from || (to, delta) != (wire.to, wire.delta)
                    })
                };
                exit.filter(is_only_predecessor).map(|wire| (wire.to, wire.delta))
            }
            None => {
                self.find_cell(first_node.position).map(|user| (user, get_incoming_delta(user)))
            }
        };
        points.extend(next.map(|(cell, delta)| InsertionPoint {
            slot: site.slots.len(),
            cell,
            delta,
        }));
        points
    }

    /// Whether a wire with the opposite delta runs between `cell` and the cell before it.
    fn has_opposing_wire(&self, &InsertionPoint { cell, delta, .. }: &InsertionPoint) -> bool {
        let (axis, position) = (Axis(-delta), self.cells[cell].position);
        self.wires.iter().filter(|wire| wire.delta == -delta && !wire.is_jump).any(|wire| {
            let [from, to] = [wire.from, wire.to].map(|end| self.cells[end].position);
            let [has_started, has_not_ended] = [
                axis.project(from) <= axis.project(position),
                axis.project(position) < axis.project(to),
            ];
            axis.project_perpendicular(from) == axis.project_perpendicular(position)
                && if wire.wraps {
                    has_started || has_not_ended
                } else {
                    has_started && has_not_ended
                }
        })
    }

    /// Adds `slot_count` slots of `slot_width` cells each to site `index`.
    fn insert_slots(
        &mut self,
        index: usize,
        point: InsertionPoint,
        plan: &ShiftPlan,
        slot_count: usize,
        slot_width: usize,
    ) {
        let InsertionPoint { slot, cell, delta } = point;
        let freed_cells = self.open_gap(plan, cell, delta, slot_count * slot_width);
        for bridge_cell in freed_cells.chunks(slot_width).filter_map(|group| group.get(1)) {
            (self.cells[*bridge_cell].byte, self.cells[*bridge_cell].role) =
                (get_bridge_byte(), CellRole::Route);
        }
        // The site's cells must remain contiguous in case it grows again.
        let slots = &mut self.address_sites[index].slots;
        let last = if slot < slots.len() { cell } else { freed_cells[freed_cells.len() - 1] };
        self.constraints.push([freed_cells[0], last]);
        slots.splice(slot..slot, freed_cells.into_iter().step_by(slot_width));
    }
}
