//! The bounding box of a changing set of cells, tracked only after the first query.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use crate::{Region, Vector};

const BUCKET_SIZE: i64 = 8;
type BucketCounts = [u64; BUCKET_SIZE as usize];

#[derive(Clone, Debug, Default)]
pub(super) enum BoundsCache {
    #[default]
    Unknown,
    /// Valid until a cell on its boundary is blanked.
    Exact(Option<Region>),
    /// The box may have shrunk. Another query switches to histograms, since more are likely.
    Stale,
    Counted(Box<[AxisHistogram; 3]>),
}

/// The number of cells at each coordinate of one axis. No bucket is all zeros.
#[derive(Clone, Debug, Default)]
pub(super) struct AxisHistogram(BTreeMap<i64, BucketCounts>);

impl BoundsCache {
    /// Whether [`Self::update`] must be called when a cell becomes blank or non-blank.
    #[inline(always)]
    pub(super) fn is_tracking(&self) -> bool {
        matches!(self, Self::Exact(_) | Self::Counted(_))
    }

    /// Calls `compute_bounds` on the first query, and builds histograms of `cells` when stale.
    pub(super) fn get(
        &mut self,
        compute_bounds: impl FnOnce() -> Option<Region>,
        cells: impl Iterator<Item = Vector>,
    ) -> Option<Region> {
        match self {
            Self::Unknown => *self = Self::Exact(compute_bounds()),
            Self::Stale => {
                *self = Self::Counted(Box::default());
                cells.for_each(|position| self.update(position, true));
            }
            _ => {}
        }
        match self {
            Self::Exact(region) => *region,
            Self::Counted(histograms) => {
                let [x, y, z] = histograms.each_ref().map(AxisHistogram::get_min_max);
                let (x, y, z) = (x?, y?, z?);
                let [min, max] = [0, 1].map(|end| Vector::new(x[end], y[end], z[end]));
                Some(Region { min, max })
            }
            Self::Unknown | Self::Stale => None,
        }
    }

    /// Records that the cell at `position` became non-blank (`is_occupied`) or blank.
    #[inline(never)]
    pub(super) fn update(&mut self, position: Vector, is_occupied: bool) {
        match self {
            Self::Exact(region) if is_occupied => Region::from_cell(position).extend_bounds(region),
            Self::Exact(Some(region)) if may_shrink(*region, position) => *self = Self::Stale,
            Self::Counted(histograms) => {
                for (histogram, coordinate) in histograms.iter_mut().zip(position.to_array()) {
                    histogram.add(coordinate, if is_occupied { 1 } else { -1 });
                }
            }
            _ => {}
        }
    }

    /// Estimates the bytes used, assuming half-full B-tree nodes.
    pub(super) fn get_memory_usage(&self) -> usize {
        let Self::Counted(histograms) = self else { return 0 };
        histograms
            .iter()
            .map(|histogram| histogram.0.len() * 2 * size_of::<(i64, BucketCounts)>())
            .sum()
    }
}

impl AxisHistogram {
    fn add(&mut self, coordinate: i64, increment: i64) {
        let mut bucket = match self.0.entry(coordinate.div_euclid(BUCKET_SIZE)) {
            Entry::Occupied(bucket) => bucket,
            Entry::Vacant(bucket) => bucket.insert_entry(BucketCounts::default()),
        };
        let count = &mut bucket.get_mut()[coordinate.rem_euclid(BUCKET_SIZE) as usize];
        *count = count.wrapping_add_signed(increment);
        if *bucket.get() == BucketCounts::default() {
            bucket.remove();
        }
    }

    fn get_min_max(&self) -> Option<[i64; 2]> {
        let ((first_key, first_bucket), (last_key, last_bucket)) =
            self.0.first_key_value().zip(self.0.last_key_value())?;
        Some([
            first_key * BUCKET_SIZE + first_bucket.iter().position(|&count| count > 0)? as i64,
            last_key * BUCKET_SIZE + last_bucket.iter().rposition(|&count| count > 0)? as i64,
        ])
    }
}

/// Whether blanking `position` can change `bounds`. An axis of length 1 cannot shrink alone.
fn may_shrink(bounds: Region, position: Vector) -> bool {
    let [min, max, position] = [bounds.min, bounds.max, position].map(Vector::to_array);
    min == max
        || (0..3)
            .any(|axis| min[axis] != max[axis] && [min[axis], max[axis]].contains(&position[axis]))
}
