//! Funge-space's interface for compiled code.

use super::Space;
use crate::syntax::geometry::get_linear_index;
use crate::{BLANK, Region, Vector};

/// The maximum number of cells outside the array that [`Space::find_reentry`] examines.
const MAX_SEARCH_LENGTH: i128 = 1 << 12;

/// The mapping from positions to indices of the dense array.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DenseLayout {
    region: Region,
    size: [u64; 3],
}

impl DenseLayout {
    /// The region of Funge-space that the array covers.
    #[inline]
    pub fn region(&self) -> Region {
        self.region
    }

    /// Returns the array index of `position`; `None` outside the array.
    #[inline]
    pub fn get_index(&self, position: Vector) -> Option<usize> {
        get_linear_index(self.region.min, self.size, position)
    }
}

#[doc(hidden)]
impl Space {
    /// Returns the current layout, which is valid until the array grows.
    pub fn get_layout(&self) -> DenseLayout {
        let region = self.dense.region();
        DenseLayout { region, size: region.size() }
    }

    /// Returns a pointer to the array's first cell. The caller must store only values of the cell
    /// type, and must call [`Self::invalidate_caches`] if a cell may become blank or non-blank.
    #[inline]
    pub fn as_mut_ptr(&mut self) -> *mut i64 {
        self.dense.cells_mut().as_mut_ptr()
    }

    /// Clears the array's bounds cache and skip cache. Returns the cost of rebuilding them, in
    /// cells.
    #[inline]
    pub fn invalidate_caches(&mut self) -> usize {
        self.dense.invalidate_caches()
    }

    /// Stores `value` in the array cell at `index`.
    #[inline]
    pub fn replace_in_array(&mut self, index: usize, value: i64) {
        self.dense.replace_at(index, self.cell_type.wrap(value));
    }

    /// Returns where a cursor at `from`, outside the array, enters it, if its line is provably
    /// blank outside. Unlike [`Self::seek`], it changes no cache and no memory usage.
    pub fn find_reentry(&self, from: Vector, delta: Vector) -> Option<Vector> {
        let dense_region = self.dense.region();
        if let Some(torus) = self.torus {
            return (torus == dense_region).then(|| self.wrap(from));
        }
        let get_position = |t: i128| from + delta * t as i64;
        let sparse_range = self.sparse.hull().and_then(|hull| hull.intersect_line(from, delta));
        let is_blank = sparse_range.is_none_or(|mut step_range| {
            step_range.end() - step_range.start() < MAX_SEARCH_LENGTH
                && step_range.all(|t| self.sparse.get(get_position(t)) == BLANK)
        });
        dense_region
            .intersect_line(from, delta)
            .filter(|_| is_blank)
            .map(|dense_range| get_position(*dense_range.start()))
    }
}
