//! The cell-moving pass of `shrink`: a local search over layouts that minimizes the byte count.
//!
//! Compaction shifts all cells towards the origin. Rerouting rips up one chain of instructions and
//! places it at minimum cost, which may enable further compaction.

use funge_core::{Source, Vector};

use crate::RefactorResult;
use crate::layout::{Axis, CellRole, GrowthMode, Layout, PlacementPolicy};

/// Maximum chain lengths to try: a long chain can vacate a whole row, a short one fits more gaps.
const CHAIN_LENGTHS: [usize; 3] = [40, 6, 2];
/// In work units of the search budget.
const CANDIDATE_COST_PER_CELL: usize = 4;

/// The byte count and, as a tie-breaker, the non-blank byte count.
pub(super) type SourceSize = (usize, usize);

struct Packer<'a> {
    /// Invariant: this layout has passed validation.
    best_layout: Layout<'a>,
    size: SourceSize,
}

pub(super) fn measure_source(source: &Source) -> SourceSize {
    let bytes = source.bytes();
    (bytes.len(), bytes.iter().filter(|&&byte| byte != b' ').count())
}

pub(super) fn pack_layout(mut layout: Layout<'_>) -> Layout<'_> {
    layout.min_height = 0;
    let mut packer = Packer { size: measure_layout(&layout), best_layout: layout };
    for axis in [Vector::EAST, Vector::SOUTH, Vector::EAST] {
        packer.compact_axis(Axis(axis));
    }
    loop {
        let previous_size = packer.size;
        packer.reroute_arrows();
        CHAIN_LENGTHS.into_iter().for_each(|max_length| packer.reroute_chains(max_length));
        if packer.size == previous_size {
            return packer.best_layout;
        }
    }
}

impl<'a> Packer<'a> {
    /// Compacts along `axis` with relocatable, movable and pinned data, and accepts the best
    /// result.
    fn compact_axis(&mut self, axis: Axis) {
        let initial_layout = self.best_layout.clone();
        let policies =
            [PlacementPolicy::Relocatable, PlacementPolicy::Movable, PlacementPolicy::Pinned];
        for policy in
            policies.into_iter().take(if initial_layout.placements.is_empty() { 1 } else { 3 })
        {
            let mut candidate = initial_layout.clone();
            match policy {
                PlacementPolicy::Relocatable => make_variables_relocatable(&mut candidate),
                _ => {
                    candidate.placements.iter_mut().for_each(|placement| placement.policy = policy)
                }
            }
            if compact_axis(&mut candidate, axis).is_some() {
                self.accept_if_better(&candidate, |size, best_size| size < best_size);
            }
        }
    }

    /// Reroutes each chain of up to `max_length` segments. Results of equal size are accepted too,
    /// since they may enable a later improvement.
    fn reroute_chains(&mut self, max_length: usize) {
        make_variables_relocatable(&mut self.best_layout);
        // Skip an axis whose compaction already fails validation, since it would also fail later.
        let axes = [Vector::SOUTH, Vector::EAST].map(Axis).into_iter().filter(|&axis| {
            let mut candidate = self.best_layout.clone();
            compact_axis(&mut candidate, axis).is_some() && candidate.render_verified().is_ok()
        });
        let axes = Vec::from_iter(axes);
        let mut chain_starts =
            Vec::from_iter(self.best_layout.wires.iter().rev().map(|it| (it.from, it.start_delta)));
        while let Some(start) = chain_starts.pop().filter(|_| self.charge_candidate()) {
            let first_wire =
                self.best_layout.wires.iter().position(|it| (it.from, it.start_delta) == start);
            let mut candidate = self.best_layout.clone();
            let Some(chain) = first_wire.and_then(|it| candidate.rip_up_chain(it, max_length))
            else {
                continue;
            };
            // The next chain overlaps this one by half.
            let visited_cells = chain.list_first_half();
            chain_starts.retain(|(cell, _)| !visited_cells.contains(cell));
            if candidate.route_chain(&chain).is_some()
                && axes.iter().all(|&it| compact_axis(&mut candidate, it).is_some())
                && update_addresses(&mut candidate).is_some()
            {
                self.accept_if_better(&candidate, |size, best_size| size <= best_size);
            }
        }
    }

    /// Reroutes each path that has unshared arrows, with and without first moving the adjacent
    /// instructions across the arrows.
    fn reroute_arrows(&mut self) {
        let arrows = self.best_layout.iter_cells().filter(|(_, cell)| cell.role == CellRole::Route);
        let arrows = Vec::from_iter(arrows.map(|(id, _)| id));
        for (arrow, motion) in arrows
            .into_iter()
            .flat_map(|arrow| [Some(true), Some(false), None].map(|it| (arrow, it)))
        {
            if self.best_layout.cells[arrow].role == CellRole::Removed || !self.charge_candidate() {
                continue;
            }
            let mut candidate = self.best_layout.clone();
            make_variables_relocatable(&mut candidate);
            if motion.is_some_and(|is_backward| {
                candidate.move_across_arrows(arrow, is_backward).is_none()
            }) {
                continue;
            }
            let is_outgoing = Vec::from_iter(candidate.wires.iter().map(|wire| wire.from == arrow));
            let unrouted_wires = candidate.rip_up(|wire| is_outgoing[wire], |_| false);
            if candidate.cells[arrow].role != CellRole::Removed
                || candidate.route_wires(unrouted_wires).is_err()
            {
                continue;
            }
            for axis in [Vector::EAST, Vector::SOUTH, Vector::EAST] {
                if compact_axis(&mut candidate, Axis(axis)).is_none() {
                    break;
                }
                self.accept_if_better(&candidate, |size, best_size| size < best_size);
            }
        }
    }

    /// Charges the budget for cloning and evaluating one layout. Returns `false` if it is
    /// exhausted.
    fn charge_candidate(&self) -> bool {
        self.best_layout
            .original
            .budget
            .spend(CANDIDATE_COST_PER_CELL * self.best_layout.cells.len())
    }

    fn accept_if_better(
        &mut self,
        candidate: &Layout<'a>,
        is_better: fn(SourceSize, SourceSize) -> bool,
    ) {
        let Ok(source) = candidate.render() else { return };
        let size = measure_source(&source);
        let is_new = || {
            size != self.size
                || self.best_layout.render().is_ok_and(|it| it.bytes() != source.bytes())
        };
        if is_better(size, self.size) && is_new() && RefactorResult::from_layout(candidate).is_ok()
        {
            (self.size, self.best_layout) = (size, candidate.clone());
        }
    }
}

fn measure_layout(layout: &Layout<'_>) -> SourceSize {
    layout.render().map_or((usize::MAX, 0), |source| measure_source(&source))
}

/// Lets variables relocate to any free cell, and pins all other data.
fn make_variables_relocatable(layout: &mut Layout<'_>) {
    for group in 0..layout.placements.len() {
        match layout.original.alias_groups[group].region.as_cell() {
            Some(_) => layout.keep_address(group),
            None => layout.placements[group].policy = PlacementPolicy::Pinned,
        }
    }
}

fn compact_axis(layout: &mut Layout<'_>, axis: Axis) -> Option<()> {
    // Regions at negative coordinates need not move.
    let plan = layout.plan_shift(axis, |region| -axis.get_interval(region).0.max(0), None).ok()?;
    layout.apply_shift(&plan);
    update_addresses(layout)
}

fn update_addresses(layout: &mut Layout<'_>) -> Option<()> {
    layout.relocate_variables(true);
    layout.rewrite_addresses(GrowthMode::ShiftCells).ok()
}
