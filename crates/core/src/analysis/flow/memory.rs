//! A path's writes to Funge-space since the end of the exact run.

use super::filter::CellFilter;
use super::terms::{Fact, Terms, Value};
use crate::analysis::budgets::{MAX_STRONG_UPDATE_CELLS, MAX_WEAK_UPDATES};
use crate::analysis::{NodeId, ValueSet};
use crate::{Region, Vector};

#[derive(Clone, Debug, Default)]
pub(super) struct AbstractMemory {
    /// Sorted in row-major order. Each value already includes the weak updates that cover its cell.
    cells: Vec<(Vector, Value)>,
    filter: CellFilter,
    pub(super) updates: Vec<WeakUpdate>,
}

/// Any cell of `region` may have been assigned one of `fact`'s values.
#[derive(Clone, Copy, Debug)]
pub(super) struct WeakUpdate {
    pub(super) writer: NodeId,
    pub(super) region: Region,
    pub(super) fact: Fact,
    /// An axis of the address is unbounded, so the written values are never executed as code.
    pub(super) is_unbounded: bool,
}

impl AbstractMemory {
    pub(super) fn with_capacity(cell_count: usize) -> Self {
        Self { cells: Vec::with_capacity(cell_count), ..Self::default() }
    }

    pub(super) fn cells(&self) -> &[(Vector, Value)] {
        &self.cells
    }

    #[inline]
    pub(super) fn get_cell(&self, position: Vector) -> Option<Value> {
        if !self.filter.may_contain(position) {
            return None;
        }
        self.find_index(position).ok().map(|index| self.cells[index].1)
    }

    #[inline]
    pub(super) fn iter_cells_in(&self, region: Region) -> impl Iterator<Item = (Vector, Value)> {
        let cells = if self.filter.may_intersect(&region) { &self.cells[..] } else { &[] };
        cells.iter().copied().filter(move |&(position, _)| region.contains(position))
    }

    pub(super) fn is_full(&self) -> bool {
        self.cells.len() >= MAX_STRONG_UPDATE_CELLS
    }

    pub(super) fn set(&mut self, position: Vector, value: Value) {
        match self.find_index(position) {
            Ok(index) => self.cells[index].1 = value,
            Err(index) => self.cells.insert(index, (position, value)),
        }
        self.filter.insert(position);
    }

    /// `position` must sort after every existing cell.
    #[inline]
    pub(super) fn append(&mut self, position: Vector, value: Value) {
        self.cells.push((position, value));
        self.filter.insert(position);
    }

    /// The possible values of the untracked cell at `position`, whose initial value is `original`.
    #[inline]
    pub(super) fn get_untracked_fact(&self, position: Vector, original: i64) -> Fact {
        let covering = self.updates.iter().filter(|update| update.region.contains(position));
        covering.fold(ValueSet::from_value(original).into(), |fact: Fact, update| {
            fact.join(&update.fact)
        })
    }

    pub(super) fn apply_weak_update(&mut self, written: WeakUpdate, terms: &mut Terms) {
        for (_, value) in
            self.cells.iter_mut().filter(|(position, _)| written.region.contains(*position))
        {
            *value = terms.create_fresh(terms.get_fact(*value).join(&written.fact));
        }
        match written.find_join_target(&self.updates, 0) {
            Some(index) => self.updates[index] = self.updates[index].join(&written),
            None => self.updates.push(written),
        }
    }

    fn find_index(&self, position: Vector) -> Result<usize, usize> {
        self.cells.binary_search_by_key(&position, |&(position, _)| position)
    }
}

impl WeakUpdate {
    /// Returns the index in `updates` to join this update into: the one with the same writer or, at
    /// `MAX_WEAK_UPDATES`, the one whose region grows least. The search begins at `start_index`.
    pub(super) fn find_join_target(&self, updates: &[Self], start_index: usize) -> Option<usize> {
        let mut search_order = (start_index..updates.len()).chain(0..start_index);
        let same_writer = search_order.find(|&index| updates[index].writer == self.writer);
        same_writer
            .or_else(|| (updates.len() >= MAX_WEAK_UPDATES).then(|| self.find_nearest(updates))?)
    }

    pub(super) fn find_nearest(&self, updates: &[Self]) -> Option<usize> {
        let growth = |update: &Self| {
            (
                update.region.union(&self.region).volume() - update.region.volume(),
                update.region.volume(),
            )
        };
        (0..updates.len()).min_by_key(|&index| growth(&updates[index]))
    }

    pub(super) fn join(&self, other: &Self) -> Self {
        Self {
            writer: self.writer,
            region: self.region.union(&other.region),
            fact: self.fact.join(&other.fact),
            is_unbounded: self.is_unbounded || other.is_unbounded,
        }
    }

    pub(super) fn is_equivalent_to(&self, other: &Self) -> bool {
        (self.region, self.fact.values, self.is_unbounded)
            == (other.region, other.fact.values, other.is_unbounded)
    }
}
