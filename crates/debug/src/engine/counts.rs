//! Per-cell step counts, for the heat map.

use funge_core::{Source, Vector};

/// Every checkpoint stores a copy, so only the first rows of a larger program are counted.
const MAX_CELL_COUNT: u64 = 1 << 22;

/// Covers the playfield, or else the source's extent. The default value is empty.
#[derive(Clone, Default)]
pub(super) struct StepCounts {
    width: u64,
    height: u64,
    counts: Vec<u64>,
}

impl StepCounts {
    pub(super) fn from_source(source: &Source) -> Self {
        let Some(region) = source.playfield().or(source.extent()) else { return Self::default() };
        let width = (region.max.x as u64 + 1).min(MAX_CELL_COUNT);
        let height = (region.max.y as u64 + 1).min(MAX_CELL_COUNT / width);
        Self { width, height, counts: vec![0; (width * height) as usize] }
    }

    pub(super) fn is_counting(&self) -> bool {
        !self.counts.is_empty()
    }

    #[inline(always)]
    pub(super) fn increment(&mut self, position: Vector) {
        if let Some(index) = self.get_index(position) {
            self.counts[index] += 1;
        }
    }

    pub(super) fn get(&self, position: Vector) -> u64 {
        self.get_index(position).map_or(0, |index| self.counts[index])
    }

    pub(super) fn get_max_count(&self) -> u64 {
        self.counts.iter().copied().max().unwrap_or(0)
    }

    pub(super) fn get_memory_usage(&self) -> usize {
        size_of_val(&self.counts[..])
    }

    #[inline(always)]
    fn get_index(&self, Vector { x, y, z }: Vector) -> Option<usize> {
        let (x, y) = (x as u64, y as u64);
        (x < self.width && y < self.height && z == 0).then(|| (y * self.width + x) as usize)
    }
}
