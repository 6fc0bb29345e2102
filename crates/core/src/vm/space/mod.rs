//! Funge-space: a dense array around the program, and sparse tiles outside it.

mod bounds;
mod compiled;
mod dense;
mod load;
mod rows;
mod skip_cache;
mod sparse;

#[doc(hidden)]
pub use compiled::DenseLayout;
pub use dense::DenseGrid;
use sparse::SparseGrid;

use crate::syntax::dialect::CellType;
use crate::{BLANK, Region, Vector};

/// A region of at most this many cells is stored densely regardless of its occupancy.
const ALWAYS_DENSE_VOLUME: u64 = 1 << 16;
const MAX_DENSE_VOLUME: u64 = 1 << 26;
/// The array grows to cover sparse cells if at least one new cell in this many is occupied.
const MAX_DATA_SPARSITY: u64 = 8;
/// Up to this volume a higher sparsity is accepted, since narrow tables under wide code are common.
const MEDIUM_VOLUME: u64 = 1 << 19;
const MAX_MEDIUM_SPARSITY: u64 = 64;

/// Invariant: every cell holds a value of the dialect's cell type. Compiled code relies on it to
/// omit bounds checks.
#[derive(Clone, Debug)]
pub struct Space {
    cell_type: CellType,
    dense: DenseGrid,
    sparse: SparseGrid,
    torus: Option<Region>,
    dense_volume_limit: u64,
    /// The number of sparse cells at which merging them into the array is next attempted.
    merge_threshold: u64,
}

impl Space {
    /// The playfield of Befunge-93; `None` in Funge-98.
    #[inline]
    pub fn torus(&self) -> Option<Region> {
        self.torus
    }

    /// Returns the cell at `position`; `None` outside the torus.
    #[inline(always)]
    pub fn get(&self, position: Vector) -> Option<i64> {
        match self.dense.get_index(position) {
            Some(index) => Some(self.dense.cells()[index]),
            None => self.get_sparse(position),
        }
    }

    /// Stores `value` wrapped to the cell type. Returns the old value; `None` outside the torus.
    #[inline(always)]
    pub fn replace(&mut self, position: Vector, value: i64) -> Option<i64> {
        let value = self.cell_type.wrap(value);
        match self.dense.get_index(position) {
            Some(index) => Some(self.dense.replace(index, position, value)),
            None => self.replace_outside_array(position, value),
        }
    }

    /// As [`Self::replace`] for a 2D array; `None` if that would need more than a single store.
    #[inline(always)]
    pub(crate) fn try_replace(&mut self, position: Vector, value: i64) -> Option<i64> {
        self.dense.try_replace(position, self.cell_type.wrap(value))
    }

    /// Wraps `position` onto the torus, if there is one.
    #[inline(always)]
    pub fn wrap(&self, position: Vector) -> Vector {
        match self.torus {
            Some(torus) if !torus.contains(position) => {
                position.zip_with(torus.max, |axis, max| axis.rem_euclid(max + 1))
            }
            _ => position,
        }
    }

    /// Finds the first non-blank cell from `from` along `delta`, wrapping; `None` if there is none.
    pub fn seek(&mut self, from: Vector, delta: Vector) -> Option<(Vector, i64)> {
        let mut position = self.wrap(from);
        // Most searches end before the array's edge, or after re-entering at the opposite edge.
        for _ in 0..2 {
            position = self.dense.skip_blanks(position, delta);
            match self.dense.get_index(position).map(|index| self.dense.cells()[index]) {
                Some(BLANK) => break,
                Some(cell) => return Some((position, cell)),
                None if self.sparse.occupied_count() > 0 => break,
                None if self.torus.is_some() => position = self.wrap(position),
                None => position = self.dense.get_entry_position(position, delta),
            }
        }
        self.seek_slow_path(from, delta)
    }

    /// Returns the result of [`Self::seek`] from a blank, if the skip cache covers the whole path.
    #[inline(always)]
    pub(crate) fn seek_cached(&self, from: Vector, delta: Vector) -> Option<(Vector, i64)> {
        let dense = Some(&self.dense).filter(|dense| dense.is_2d() && from.z | delta.z == 0)?;
        let mut to = dense.get_cached_skip(from, delta).unwrap_or(from);
        if dense.get_2d_cell(to).is_none() {
            // A jump past the edge of a torus re-enters beyond the first cell of the line.
            dense.get_2d_cell(to - delta).filter(|_| self.sparse.occupied_count() == 0)?;
            to = dense.get_cached_skip(dense.get_entry_position(to, delta), delta)?;
        }
        dense.get_2d_cell(to).filter(|&cell| cell != BLANK).map(|cell| (to, cell))
    }

    /// Returns the bounding box of the non-blank cells.
    pub fn get_bounds(&mut self) -> Option<Region> {
        let regions = [self.dense.get_bounds(), self.sparse.get_bounds()];
        regions.into_iter().flatten().reduce(|a, b| a.union(&b))
    }

    /// Returns a region that contains every non-blank cell, in constant time.
    pub fn get_outer_bounds(&self) -> Region {
        let dense_region = self.dense.region();
        self.sparse.hull().map_or(dense_region, |sparse_hull| sparse_hull.union(&dense_region))
    }

    /// Iterates over the non-blank cells in unspecified order.
    pub fn iter_occupied(&self) -> impl Iterator<Item = (Vector, i64)> {
        self.dense.iter_occupied().chain(self.sparse.iter_occupied())
    }

    /// The dense array, for direct indexed reads.
    #[inline]
    pub fn dense(&self) -> &DenseGrid {
        &self.dense
    }

    /// Returns the number of bytes used by the array and the tiles.
    #[inline]
    pub fn get_memory_usage(&self) -> usize {
        size_of_val(self.dense.cells()) + self.sparse.get_memory_usage()
    }

    #[inline(never)]
    fn get_sparse(&self, position: Vector) -> Option<i64> {
        self.torus.is_none_or(|torus| torus.contains(position)).then(|| self.sparse.get(position))
    }

    fn store(&mut self, position: Vector, value: i64) -> i64 {
        match self.dense.get_index(position) {
            Some(index) => self.dense.replace(index, position, value),
            None => self.sparse.replace(position, value),
        }
    }

    #[inline(never)]
    fn replace_outside_array(&mut self, position: Vector, value: i64) -> Option<i64> {
        if self.torus.is_some_and(|torus| !torus.contains(position)) {
            return None;
        }
        let old_value = self.sparse.replace(position, value);
        if old_value == BLANK
            && value != BLANK
            && self.sparse.occupied_count() >= self.merge_threshold
        {
            self.merge_sparse_cells();
        }
        Some(old_value)
    }

    /// Grows the array to cover the sparse cells if its occupancy would be sufficient. The
    /// threshold between attempts grows geometrically, which amortizes their cost.
    fn merge_sparse_cells(&mut self) {
        let dense_region = self.dense.region();
        let required_region = self.get_outer_bounds();
        let sparsity = if required_region.volume() <= MEDIUM_VOLUME {
            MAX_MEDIUM_SPARSITY
        } else {
            MAX_DATA_SPARSITY
        };
        let justified_volume = dense_region.volume() + self.sparse.occupied_count() * sparsity;
        let max_volume = justified_volume.max(ALWAYS_DENSE_VOLUME).min(self.dense_volume_limit);
        let region = add_growth_margin(dense_region, required_region);
        let region = self.torus.and_then(|torus| torus.intersection(&region)).unwrap_or(region);
        if required_region.volume() > max_volume || region.volume() > self.dense_volume_limit {
            self.merge_threshold = self.sparse.occupied_count() * 5 / 4 + 1;
            return;
        }
        self.dense.grow(region);
        for (position, value) in std::mem::take(&mut self.sparse).iter_occupied() {
            self.store(position, value);
        }
        self.merge_threshold =
            if region.volume() > ALWAYS_DENSE_VOLUME { region.volume() / 64 } else { 0 };
    }

    #[inline(never)]
    fn seek_slow_path(&mut self, from: Vector, delta: Vector) -> Option<(Vector, i64)> {
        let from = self.wrap(from);
        if let Some(cell) = self.get(from).filter(|&cell| cell != BLANK) {
            return Some((from, cell));
        }
        let (first, last) = self.get_outer_bounds().intersect_line(from, delta)?.into_inner();
        let step_count = self
            .find_first_occupied(from, delta, first.max(0), last)
            .or_else(|| self.find_first_occupied(from, delta, first, last.min(-1)))?;
        let position = from + delta * step_count as i64;
        Some((position, self.get(position)?))
    }

    fn find_first_occupied(
        &mut self,
        from: Vector,
        delta: Vector,
        first: i128,
        last: i128,
    ) -> Option<i128> {
        let dense_match = self.dense.region().intersect_line(from, delta).and_then(|step_range| {
            self.dense.find_first_occupied(
                from,
                delta,
                first.max(*step_range.start())..=last.min(*step_range.end()),
            )
        });
        self.sparse
            .find_first_occupied(from, delta, first..=dense_match.unwrap_or(last))
            .or(dense_match)
    }
}

fn get_dense_volume_limit(max_memory: usize) -> u64 {
    MAX_DENSE_VOLUME.min((max_memory / size_of::<i64>() / 2) as u64)
}

/// Extends `required_region` by half the size of `dense_region` on each side where it is larger.
fn add_growth_margin(dense_region: Region, required_region: Region) -> Region {
    let (mut min, mut max) = (required_region.min.to_array(), required_region.max.to_array());
    for axis in 0..3 {
        let margin = (dense_region.size()[axis] / 2) as i64;
        if min[axis] < dense_region.min.to_array()[axis] {
            min[axis] = min[axis].saturating_sub(margin);
        }
        if max[axis] > dense_region.max.to_array()[axis] {
            max[axis] = max[axis].saturating_add(margin);
        }
    }
    Region { min: min.into(), max: max.into() }
}
