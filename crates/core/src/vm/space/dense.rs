//! The region of Funge-space that is stored as one array.

use std::ops::{Range, RangeInclusive};

use super::bounds::BoundsCache;
use super::skip_cache::{IndexDirection, MAX_SKIP_LENGTH, SkipCache};
use crate::syntax::geometry::get_linear_index;
use crate::{BLANK, Region, Vector};

/// Cells in row-major order: x varies fastest.
#[derive(Clone, Debug)]
pub struct DenseGrid {
    region: Region,
    size: [u64; 3],
    cells: Vec<i64>,
    skip_cache: SkipCache,
    bounds: BoundsCache,
}

impl DenseGrid {
    pub(super) fn new(region: Region) -> Self {
        let cells = vec![BLANK; region.volume() as usize];
        Self {
            region,
            size: region.size(),
            cells,
            skip_cache: SkipCache::default(),
            bounds: BoundsCache::Unknown,
        }
    }

    /// The region of Funge-space that the array covers.
    #[inline]
    pub fn region(&self) -> Region {
        self.region
    }

    /// All cells of the region, including blanks, in row-major order.
    #[inline]
    pub fn cells(&self) -> &[i64] {
        &self.cells
    }

    /// Returns the index of `position` in [`Self::cells`]; `None` outside the region.
    #[inline(always)]
    pub fn get_index(&self, position: Vector) -> Option<usize> {
        get_linear_index(self.region.min, self.size, position)
    }

    /// Whether the array has a single layer, at z = 0.
    #[inline(always)]
    pub(crate) fn is_2d(&self) -> bool {
        self.region.min.z == 0 && self.size[2] == 1
    }

    /// Returns the cell of a 2D array at `position`, ignoring its z.
    #[inline(always)]
    pub(crate) fn get_2d_cell(&self, position: Vector) -> Option<i64> {
        self.cells.get(self.get_2d_index(position)?).copied()
    }

    /// Returns the end of the cached blank run at `from` in a 2D array; `from` on a cache miss.
    #[inline(always)]
    pub(crate) fn get_cached_skip(&self, from: Vector, delta: Vector) -> Option<Vector> {
        let length = self
            .skip_cache
            .get_length(self.get_2d_index(from)?, IndexDirection::from_delta(delta, self.size)?);
        Some(from + delta * length as i64)
    }

    /// Replaces a cell of a 2D array. Returns `None` instead if a cache would need updating.
    #[inline(always)]
    pub(crate) fn try_replace(&mut self, position: Vector, value: i64) -> Option<i64> {
        let index = self.get_2d_index(position)?;
        let old_value = *self.cells.get(index)?;
        if (old_value == BLANK) != (value == BLANK)
            && (self.bounds.is_tracking() || self.skip_cache.covers(index))
        {
            return None;
        }
        self.cells[index] = value;
        Some(old_value)
    }

    #[inline(always)]
    pub(super) fn replace(&mut self, index: usize, position: Vector, value: i64) -> i64 {
        let old_value = std::mem::replace(&mut self.cells[index], value);
        if (old_value == BLANK) != (value == BLANK) {
            if self.skip_cache.covers(index) {
                self.skip_cache.invalidate_cell(index, self.size);
            }
            if self.bounds.is_tracking() {
                self.bounds.update(position, old_value == BLANK);
            }
        }
        old_value
    }

    /// As [`Self::replace`], for a caller that does not have the position.
    #[inline(always)]
    pub(super) fn replace_at(&mut self, index: usize, value: i64) {
        if self.bounds.is_tracking() && (self.cells[index] == BLANK) != (value == BLANK) {
            self.replace(index, self.get_position(index), value);
        } else {
            self.replace(index, Vector::ZERO, value);
        }
    }

    #[inline(never)]
    fn get_position(&self, index: usize) -> Vector {
        let [width, height, _] = self.size.map(|length| length as i64);
        let (x, row_index) = (index as i64 % width, index as i64 / width);
        self.region.min + Vector::new(x, row_index % height, row_index / height)
    }

    /// Returns the indices from `start` to the end of its row.
    #[inline]
    pub(crate) fn get_row_suffix(&self, start: Vector) -> Option<Range<usize>> {
        let first = self.get_index(start)?;
        Some(first..first + (self.region.max.x - start.x) as usize + 1)
    }

    /// Returns the cells for unrestricted writing, if neither cache covers any of `indices`.
    #[inline]
    pub(super) fn get_uncached_cells(&mut self, indices: &Range<usize>) -> Option<&mut [i64]> {
        let is_cached = self.bounds.is_tracking() || self.skip_cache.may_cover(indices.clone());
        (!is_cached).then_some(&mut self.cells)
    }

    /// A caller that makes a cell blank or non-blank must also call [`Self::invalidate_caches`].
    #[inline]
    pub(super) fn cells_mut(&mut self) -> &mut Vec<i64> {
        &mut self.cells
    }

    /// Returns the cost of rebuilding the caches, in cells.
    #[inline(always)]
    pub(super) fn invalidate_caches(&mut self) -> usize {
        let has_no_caches =
            matches!(self.bounds, BoundsCache::Unknown) && self.skip_cache.is_empty();
        if has_no_caches { 0 } else { self.clear_caches() }
    }

    #[cold]
    fn clear_caches(&mut self) -> usize {
        if matches!(self.bounds, BoundsCache::Unknown) {
            return self.skip_cache.clear();
        }
        self.bounds = BoundsCache::Unknown;
        self.skip_cache.clear() + self.cells.len()
    }

    /// Grows the array to `region`, which must contain it. Rows move within one allocation, so the
    /// old and new arrays never occupy memory simultaneously.
    pub(super) fn grow(&mut self, region: Region) {
        let (old_region, old_width) = (self.region, self.size[0] as usize);
        let mut unmoved_count = self.cells.len();
        (self.region, self.size, self.skip_cache) = (region, region.size(), SkipCache::default());
        self.cells.reserve_exact(region.volume() as usize - unmoved_count);
        self.cells.resize(region.volume() as usize, BLANK);
        for z in (old_region.min.z..=old_region.max.z).rev() {
            for y in (old_region.min.y..=old_region.max.y).rev() {
                let start = Vector::new(old_region.min.x, y, z);
                let index = self.get_index(start).expect("the new region contains every old row");
                let row = unmoved_count - old_width..unmoved_count;
                if index == row.start {
                    return;
                }
                unmoved_count = row.start;
                self.cells.copy_within(row.clone(), index);
                self.cells[row.start..row.end.min(index)].fill(BLANK);
            }
        }
    }

    /// Iterates over the non-blank cells in row-major order.
    pub(super) fn iter_occupied(&self) -> impl Iterator<Item = (Vector, i64)> {
        self.iter_rows().flat_map(|(start, row)| {
            let occupied_cells = (0..).zip(row).filter(|&(_, &cell)| cell != BLANK);
            occupied_cells.map(move |(x, &cell)| (start + Vector::EAST * x, cell))
        })
    }

    /// Returns the bounding box of the non-blank cells.
    pub(super) fn get_bounds(&mut self) -> Option<Region> {
        let mut bounds = std::mem::take(&mut self.bounds);
        let region = bounds
            .get(|| self.compute_bounds(), self.iter_occupied().map(|(position, _)| position));
        self.bounds = bounds;
        region
    }

    /// Returns the first position from `from` along `delta` that is non-blank or outside the array.
    /// Returns `from` if `delta` is not cardinal.
    pub(super) fn skip_blanks(&mut self, from: Vector, delta: Vector) -> Vector {
        let Some(direction) = IndexDirection::from_delta(delta, self.size) else { return from };
        let mut position = from;
        while let Some(index) = self.get_index(position).filter(|&index| self.cells[index] == BLANK)
        {
            let cached_length = self.skip_cache.get_length(index, direction);
            let limit = self.count_cells_to_edge(position, delta).min(MAX_SKIP_LENGTH);
            let length = (cached_length..limit)
                .find(|&distance| self.cells[direction.advance_index(index, distance)] != BLANK)
                .unwrap_or(limit);
            if length > cached_length {
                self.skip_cache.insert_run(index, direction, length, self.cells.len());
            }
            position = position + delta * length as i64;
        }
        position
    }

    /// Returns where a cursor on the row or column of `position` enters the array along `delta`.
    #[inline(always)]
    pub(super) fn get_entry_position(&self, position: Vector, delta: Vector) -> Vector {
        let Region { min, max } = self.region;
        match delta {
            Vector::EAST => Vector { x: min.x, ..position },
            Vector::WEST => Vector { x: max.x, ..position },
            Vector::SOUTH => Vector { y: min.y, ..position },
            Vector::NORTH => Vector { y: max.y, ..position },
            _ => position,
        }
    }

    /// Finds the minimum `t` in `step_range` (all in the array) with `from + t * delta` non-blank.
    pub(super) fn find_first_occupied(
        &mut self,
        from: Vector,
        delta: Vector,
        step_range: RangeInclusive<i128>,
    ) -> Option<i128> {
        let to_position = |t: i128| from + delta * t as i64;
        let (first, last) = step_range.into_inner();
        let skipped_axes =
            (self.skip_blanks(to_position(first), delta) - to_position(first)).to_array();
        let start =
            first + skipped_axes.into_iter().map(|axis| i128::from(axis).abs()).sum::<i128>();
        (start..=last).find(|&t| {
            self.get_index(to_position(t)).is_some_and(|index| self.cells[index] != BLANK)
        })
    }

    /// Counts the cells from `position`, inside the array, to its edge along the cardinal `delta`.
    fn count_cells_to_edge(&self, position: Vector, delta: Vector) -> usize {
        let is_positive = delta.x + delta.y + delta.z > 0;
        let edge = if is_positive { self.region.max } else { self.region.min };
        (edge - position)
            .zip_with(delta, |distance, step| distance * step)
            .to_array()
            .iter()
            .sum::<i64>() as usize
            + 1
    }

    #[inline(always)]
    fn get_2d_index(&self, position: Vector) -> Option<usize> {
        let min = Vector { z: position.z, ..self.region.min };
        get_linear_index(min, [self.size[0], self.size[1], 1], position)
    }

    fn iter_rows(&self) -> impl Iterator<Item = (Vector, &[i64])> {
        let Region { min, max } = self.region;
        let row_starts = Region { min, max: Vector { x: min.x, ..max } };
        row_starts.cells().zip(self.cells.chunks(self.size[0] as usize))
    }

    fn compute_bounds(&self) -> Option<Region> {
        let mut bounds = None;
        for (start, row) in self.iter_rows() {
            let Some(first) = row.iter().position(|&cell| cell != BLANK) else { continue };
            let last = row.iter().rposition(|&cell| cell != BLANK).unwrap_or(first);
            let [min, max] = [first, last].map(|x| start + Vector::EAST * x as i64);
            Region { min, max }.extend_bounds(&mut bounds);
        }
        bounds
    }
}
