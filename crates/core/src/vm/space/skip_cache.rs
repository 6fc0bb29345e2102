//! Caches the lengths of blank runs, so that crossing a run again takes constant time.

use crate::Vector;

const MAX_CACHED_RUNS: usize = 1 << 16;
pub(super) const MAX_SKIP_LENGTH: usize = u16::MAX as usize;

/// Invariant: a cached length `n` means that `n` cells in that direction are blank and cached.
#[derive(Debug, Default)]
pub(super) struct SkipCache {
    /// Indexed by cell and direction; 0 if not cached. Allocated on first use from zeroed pages, so
    /// that only pages that cursors cross use physical memory.
    lengths: Vec<[u16; 6]>,
    /// No cell at or after this index has a cached length.
    end_index: usize,
    /// The runs stored in `lengths`, so that clearing costs no more than inserting did.
    runs: Vec<(usize, IndexDirection, usize)>,
}

/// A cardinal direction, with its index stride in an array of a given size.
#[derive(Clone, Copy, Debug)]
pub(super) struct IndexDirection {
    slot: usize,
    stride: i64,
}

impl IndexDirection {
    #[inline(always)]
    pub(super) fn from_delta(delta: Vector, [width, height, _]: [u64; 3]) -> Option<Self> {
        let Vector { x, y, z } = delta;
        let magnitude = x.unsigned_abs().wrapping_add(y.unsigned_abs());
        let slot = match (magnitude, z) {
            (1, 0) => x & 2 | y & 3,
            (0, 1) if x == 0 => 4,
            (0, -1) if x == 0 => 5,
            _ => return None,
        };
        Some(Self { slot: slot as usize, stride: x + (y + z * height as i64) * width as i64 })
    }

    /// Returns the index `count` cells after `index` in this direction.
    #[inline(always)]
    pub(super) fn advance_index(self, index: usize, count: usize) -> usize {
        index.wrapping_add((self.stride as usize).wrapping_mul(count))
    }
}

/// A clone is empty, which keeps the debugger's checkpoints small.
impl Clone for SkipCache {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl SkipCache {
    #[inline(always)]
    pub(super) fn get_length(&self, index: usize, direction: IndexDirection) -> usize {
        self.lengths.get(index).map_or(0, |lengths| lengths[direction.slot].into())
    }

    #[inline(always)]
    pub(super) fn covers(&self, index: usize) -> bool {
        index < self.end_index && self.lengths.get(index).is_some_and(|&lengths| lengths != [0; 6])
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.runs.is_empty()
    }

    #[inline]
    pub(super) fn may_cover(&self, indices: std::ops::Range<usize>) -> bool {
        !self.is_empty()
            && (indices.start..indices.end.min(self.end_index)).any(|index| self.covers(index))
    }

    /// Records that `length` cells from `start` are blank, in an array of `volume` cells.
    pub(super) fn insert_run(
        &mut self,
        start: usize,
        direction: IndexDirection,
        length: usize,
        volume: usize,
    ) {
        if self.lengths.is_empty() {
            self.lengths = vec![[0; 6]; volume];
        }
        if self.runs.len() == MAX_CACHED_RUNS {
            self.clear();
        }
        for distance in 0..length {
            self.lengths[direction.advance_index(start, distance)][direction.slot] =
                (length - distance) as u16;
        }
        self.end_index =
            self.end_index.max(start.max(direction.advance_index(start, length - 1)) + 1);
        self.runs.push((start, direction, length));
    }

    /// Invalidates the runs through the cell at `index`, which is no longer blank.
    #[inline(never)]
    pub(super) fn invalidate_cell(&mut self, index: usize, size: [u64; 3]) {
        for direction in Vector::CARDINALS
            .into_iter()
            .filter_map(|delta| IndexDirection::from_delta(delta, size))
        {
            let mut run_index = index;
            while self.get_length(run_index, direction) != 0 {
                self.lengths[run_index][direction.slot] = 0;
                run_index = run_index.wrapping_sub(direction.stride as usize);
            }
        }
    }

    /// Returns the number of entries cleared.
    #[inline]
    pub(super) fn clear(&mut self) -> usize {
        let mut cleared_count = 0;
        while let Some((start, direction, length)) = self.runs.pop() {
            (0..length).for_each(|distance| {
                self.lengths[direction.advance_index(start, distance)] = [0; 6]
            });
            cleared_count += length;
        }
        cleared_count
    }
}
