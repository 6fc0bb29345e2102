//! Loads a program's text into Funge-space.

use super::{ALWAYS_DENSE_VOLUME, DenseGrid, Space, SparseGrid, get_dense_volume_limit};
use crate::syntax::source::Row;
use crate::{Region, Source, Vector};

/// A torus of at most this many cells is stored densely, since the program may use all of it.
const ALWAYS_DENSE_TORUS_VOLUME: u64 = 1 << 22;
/// A larger text is stored densely if at least one cell in this many is occupied.
const MAX_TEXT_SPARSITY: u64 = 32;
/// The number of bytes scanned at a time.
const SCAN_CHUNK_SIZE: usize = 128;

impl Space {
    /// Loads `source` without a memory limit.
    pub fn load(source: &Source) -> Self {
        Self::load_with_limit(source, usize::MAX).0
    }

    /// Limits the array, including later growth, to half of `max_memory` bytes unless it is small.
    /// Stops loading and returns `false` once the sparse cells exceed `max_memory`.
    pub fn load_with_limit(source: &Source, max_memory: usize) -> (Self, bool) {
        let torus = source.playfield();
        let full_region = torus.or(source.extent()).unwrap_or(Region::from_cell(Vector::ZERO));
        let always_dense_volume =
            if torus.is_some() { ALWAYS_DENSE_TORUS_VOLUME } else { ALWAYS_DENSE_VOLUME };
        let is_dense = full_region.volume() <= always_dense_volume
            || full_region.volume() <= get_dense_volume_limit(max_memory)
                && has_visible_bytes(source.bytes(), full_region.volume() / MAX_TEXT_SPARSITY);
        let origin_region = Region {
            max: full_region.max.zip_with(Vector::new(127, 127, 3), i64::min),
            ..full_region
        };
        let cell_type = source.dialect().cell;
        let mut space = Self {
            cell_type,
            dense: DenseGrid::new(if is_dense { full_region } else { origin_region }),
            sparse: SparseGrid::default(),
            torus,
            dense_volume_limit: get_dense_volume_limit(max_memory),
            merge_threshold: 0,
        };
        for row in source.loaded_rows() {
            if is_dense {
                let start = space
                    .dense
                    .get_index(row.start)
                    .expect("the dense array contains every loaded row");
                for (cell, &byte) in space.dense.cells_mut()[start..].iter_mut().zip(row.bytes) {
                    *cell = cell_type.wrap(byte.into());
                }
            } else {
                for (position, byte) in iter_occupied_cells(row) {
                    space.store(position, cell_type.wrap(byte.into()));
                    if space.sparse.get_memory_usage() > max_memory {
                        return (space, false);
                    }
                }
            }
        }
        (space, true)
    }
}

fn has_visible_bytes(bytes: &[u8], min_count: u64) -> bool {
    let mut visible_count = 0;
    bytes.chunks(SCAN_CHUNK_SIZE).any(|chunk| {
        visible_count += u64::from(chunk.iter().map(|&byte| u8::from(byte > b' ')).sum::<u8>());
        visible_count >= min_count
    })
}

fn iter_occupied_cells(row: Row<'_>) -> impl Iterator<Item = (Vector, u8)> {
    let chunks = row.bytes.chunks(SCAN_CHUNK_SIZE).enumerate();
    chunks
        .filter(|(_, chunk)| *chunk != [b' '; SCAN_CHUNK_SIZE])
        .filter_map(move |(index, bytes)| Some(Row { bytes, ..row.skip(index * SCAN_CHUNK_SIZE)? }))
        .flat_map(|segment| segment.cells().filter(|&(_, byte)| byte != b' '))
}
