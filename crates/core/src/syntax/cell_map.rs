//! A value for each cell of Funge-space.

use rustc_hash::FxHashMap;

use crate::syntax::geometry;
use crate::{Region, Vector};

/// A dense array over one region, and a hash map outside it. The IP moves between adjacent cells,
/// so the array has good locality; a map of a million cells would miss the cache at every step.
#[derive(Clone, Debug)]
pub struct CellMap<T> {
    region: Region,
    size: [u64; 3],
    dense: Vec<T>,
    sparse: FxHashMap<Vector, T>,
}

impl<T: Copy + Default> CellMap<T> {
    /// Initializes every cell to `T::default()`. `region` is usually the dense region of the space.
    pub fn new(region: Region) -> Self {
        let dense = vec![T::default(); region.volume() as usize];
        Self { region, size: region.size(), dense, sparse: FxHashMap::default() }
    }

    /// The region that the dense array covers.
    #[inline]
    pub fn region(&self) -> Region {
        self.region
    }

    /// The value at `position`, or the default if none was stored.
    #[inline]
    pub fn get(&self, position: Vector) -> T {
        match self.get_index(position) {
            Some(index) => self.dense[index],
            None => self.sparse.get(&position).copied().unwrap_or_default(),
        }
    }

    /// The value at `position`; outside the dense array, inserts the default if there is none.
    #[inline]
    pub fn get_mut(&mut self, position: Vector) -> &mut T {
        match self.get_index(position) {
            Some(index) => &mut self.dense[index],
            None => self.sparse.entry(position).or_default(),
        }
    }

    /// Applies `update` to the cells of `region` that are in the dense array.
    pub(crate) fn update_dense_region(&mut self, region: Region, update: impl Fn(&mut T)) {
        let Some(Region { min, max }) = region.intersection(&self.region) else { return };
        let width = (max.x - min.x) as usize + 1;
        for start in (Region { min, max: Vector { x: min.x, ..max } }).cells() {
            let start = self.get_index(start).expect("the row is inside the dense array");
            self.dense[start..start + width].iter_mut().for_each(&update);
        }
    }

    #[inline]
    fn get_index(&self, position: Vector) -> Option<usize> {
        geometry::get_linear_index(self.region.min, self.size, position)
    }
}
