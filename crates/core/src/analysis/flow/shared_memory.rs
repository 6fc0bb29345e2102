//! A flow-insensitive memory for all paths: any write may occur between any two steps.
//!
//! Concurrent programs need it for soundness. It also converges much faster, because states store
//! no cells, so the solver uses it in the `PathDiscovery` phase too.

use rustc_hash::FxHashMap;

use super::filter::CellFilter;
use super::memory::WeakUpdate;
use super::state::AbstractState;
use super::widening::widen;
use crate::analysis::NodeId;
use crate::analysis::budgets::{MAX_SHARED_CELLS, MAX_UPDATES_PER_WRITER, MAX_WEAK_UPDATES};
use crate::{Dialect, Region, Vector};

#[derive(Default)]
pub(super) struct SharedMemory {
    /// One weak update per cell, joined over all instructions that write it.
    cells: Vec<WeakUpdate>,
    cell_indices: FxHashMap<Vector, usize>,
    filter: CellFilter,
    /// The number of entries that each writer has added to `cells`.
    cell_count_by_writer: FxHashMap<NodeId, usize>,
    pub(super) region_updates: Vec<WeakUpdate>,
    pub(super) has_grown: bool,
    /// Whether values are widened on their first growth.
    is_low_precision: bool,
}

impl SharedMemory {
    pub(super) fn new_low_precision() -> Self {
        Self { is_low_precision: true, ..Self::default() }
    }

    #[inline]
    pub(super) fn get_cell(&self, position: Vector) -> Option<&WeakUpdate> {
        let index =
            self.filter.may_contain(position).then(|| self.cell_indices.get(&position))??;
        Some(&self.cells[*index])
    }

    #[inline]
    pub(super) fn iter_cells_in(&self, region: Region) -> impl Iterator<Item = &WeakUpdate> {
        let cells = if self.filter.may_intersect(&region) { &self.cells[..] } else { &[] };
        cells.iter().filter(move |update| region.contains(update.region.min))
    }

    pub(super) fn add_update(&mut self, written: WeakUpdate, dialect: &Dialect) {
        // A writer that fills an array exceeds its limit, and gets a region update instead.
        let cell_count = self.cell_count_by_writer.get(&written.writer).copied().unwrap_or(0);
        self.join_update(written, cell_count < MAX_UPDATES_PER_WRITER, dialect);
    }

    /// Moves the contents of `state.memory` into the shared memory.
    pub(super) fn absorb_memory(&mut self, state: &mut AbstractState, dialect: &Dialect) {
        let memory = std::mem::take(&mut state.memory);
        let writer = state.node.unwrap_or(NodeId::FIRST);
        for &(cell, value) in memory.cells() {
            let (region, fact) = (Region::from_cell(cell), state.terms.get_fact(value));
            self.join_update(
                WeakUpdate { writer, region, fact, is_unbounded: false },
                true,
                dialect,
            );
        }
        memory.updates.into_iter().for_each(|update| self.add_update(update, dialect));
    }

    fn join_update(&mut self, written: WeakUpdate, may_add_cell: bool, dialect: &Dialect) {
        let has_capacity = may_add_cell && self.cells.len() < MAX_SHARED_CELLS;
        let cell =
            written.region.as_cell().filter(|&cell| has_capacity || self.get_cell(cell).is_some());
        let is_low_precision = self.is_low_precision;
        let existing = match cell {
            Some(cell) => self.find_or_insert_cell(cell, written),
            None => find_or_insert_region(&mut self.region_updates, written),
        };
        let Some(update) = existing else { return self.has_grown = true };
        let fact = widen(&update.fact, &written.fact, dialect, is_low_precision);
        let joined = WeakUpdate { fact, ..update.join(&written) };
        let has_grown = !joined.is_equivalent_to(&std::mem::replace(update, joined));
        self.has_grown |= has_grown;
    }

    /// Returns the update of `cell` to join `written` into, or inserts `written` and returns
    /// `None`.
    fn find_or_insert_cell(
        &mut self,
        cell: Vector,
        written: WeakUpdate,
    ) -> Option<&mut WeakUpdate> {
        let index = *self.cell_indices.entry(cell).or_insert(self.cells.len());
        if index < self.cells.len() {
            return Some(&mut self.cells[index]);
        }
        self.cells.push(written);
        self.filter.insert(cell);
        *self.cell_count_by_writer.entry(written.writer).or_default() += 1;
        None
    }
}

/// Returns the region update to join `written` into, or appends `written` and returns `None`.
fn find_or_insert_region(
    updates: &mut Vec<WeakUpdate>,
    written: WeakUpdate,
) -> Option<&mut WeakUpdate> {
    let same_writer =
        || (0..updates.len()).filter(|&index| updates[index].writer == written.writer);
    let index = same_writer()
        .find(|&index| updates[index].region.contains_region(&written.region))
        .or_else(|| {
            same_writer().find(|&it| updates[it].region.intersection(&written.region).is_some())
        })
        .or_else(|| {
            same_writer().next().filter(|_| same_writer().count() >= MAX_UPDATES_PER_WRITER)
        })
        .or_else(|| (updates.len() >= MAX_WEAK_UPDATES).then(|| written.find_nearest(updates))?);
    if index.is_none() {
        updates.push(written);
    }
    updates.get_mut(index?)
}
