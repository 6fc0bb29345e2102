//! Funge-space outside the dense array, stored as tiles in a hash map.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use rustc_hash::FxHashMap;

use super::bounds::BoundsCache;
use crate::{BLANK, Region, Vector};

const TILE_SIDE: i64 = 8;
const TILE_AREA: usize = (TILE_SIDE * TILE_SIDE) as usize;
/// The number of cells that a search scans linearly before it uses the tile index.
const MAX_LINEAR_SCAN: i128 = 32;

#[derive(Clone, Debug, Default)]
pub(super) struct SparseGrid {
    /// Keyed by the tile's minimum position. A tile that becomes all blank is removed.
    tiles: FxHashMap<Vector, Tile>,
    wide_tile_count: usize,
    occupied_count: u64,
    /// Encloses every cell that was ever stored.
    hull: Option<Region>,
    bounds: BoundsCache,
    /// For each axis, the tiles sorted along it. Built by the first long search.
    axis_indexes: [Option<BTreeSet<[i64; 3]>>; 3],
}

/// Most tiles contain only bytes, which need an eighth of the memory.
#[derive(Clone, Debug)]
enum Tile {
    Narrow(Box<[u8; TILE_AREA]>),
    Wide(Box<[i64; TILE_AREA]>),
}

impl Tile {
    #[inline]
    fn get(&self, index: usize) -> i64 {
        match self {
            Self::Narrow(cells) => cells[index].into(),
            Self::Wide(cells) => cells[index],
        }
    }

    fn iter_occupied(&self, tile_origin: Vector) -> impl Iterator<Item = (Vector, i64)> {
        (0..TILE_AREA as i64)
            .map(move |index| {
                (
                    tile_origin + Vector::xy(index % TILE_SIDE, index / TILE_SIDE),
                    self.get(index as usize),
                )
            })
            .filter(|&(_, value)| value != BLANK)
    }
}

impl SparseGrid {
    #[inline(always)]
    pub(super) fn occupied_count(&self) -> u64 {
        self.occupied_count
    }

    pub(super) fn hull(&self) -> Option<Region> {
        self.hull
    }

    /// Returns the bounding box of the non-blank cells.
    pub(super) fn get_bounds(&mut self) -> Option<Region> {
        let mut bounds = std::mem::take(&mut self.bounds);
        let positions = || self.iter_occupied().map(|(position, _)| position);
        let compute_bounds =
            || positions().map(Region::from_cell).reduce(|hull, cell| hull.union(&cell));
        let region = bounds.get(compute_bounds, positions());
        self.bounds = bounds;
        region
    }

    pub(super) fn get_memory_usage(&self) -> usize {
        // Charged even if `axis_indexes` is not built: compiled code does not search, and must
        // reach the memory limit at the same step as the interpreter.
        let index_count = 2;
        self.tiles.capacity() * size_of::<(Vector, Tile)>()
            + self.tiles.len() * (TILE_AREA + index_count * size_of::<[i64; 6]>())
            + self.wide_tile_count * size_of::<[i64; TILE_AREA]>()
            + self.bounds.get_memory_usage()
    }

    #[inline]
    pub(super) fn get(&self, position: Vector) -> i64 {
        let (tile_origin, index) = locate_in_tile(position);
        self.tiles.get(&tile_origin).map_or(BLANK, |tile| tile.get(index))
    }

    pub(super) fn replace(&mut self, position: Vector, value: i64) -> i64 {
        let (tile_origin, index) = locate_in_tile(position);
        if value == BLANK && !self.tiles.contains_key(&tile_origin) {
            return BLANK;
        }
        let tile = self.tiles.entry(tile_origin).or_insert_with(|| {
            for (axis, axis_index) in self.axis_indexes.iter_mut().enumerate() {
                axis_index
                    .iter_mut()
                    .for_each(|axis_index| _ = axis_index.insert(make_sort_key(tile_origin, axis)));
            }
            Tile::Narrow(Box::new([b' '; TILE_AREA]))
        });
        let old_value = tile.get(index);
        match (&mut *tile, u8::try_from(value)) {
            (Tile::Wide(cells), _) => cells[index] = value,
            (Tile::Narrow(cells), Ok(byte)) => cells[index] = byte,
            (Tile::Narrow(cells), Err(_)) => {
                let mut wide_cells = Box::new(cells.map(i64::from));
                wide_cells[index] = value;
                *tile = Tile::Wide(wide_cells);
                self.wide_tile_count += 1;
            }
        }
        if (old_value == BLANK) != (value == BLANK) && self.bounds.is_tracking() {
            self.bounds.update(position, old_value == BLANK);
        }
        if old_value == BLANK && value != BLANK {
            self.occupied_count += 1;
            Region::from_cell(position).extend_bounds(&mut self.hull);
        } else if old_value != BLANK && value == BLANK {
            self.occupied_count -= 1;
            if tile.iter_occupied(tile_origin).next().is_none() {
                self.remove_tile(tile_origin);
            }
        }
        old_value
    }

    /// Iterates over the non-blank cells in unspecified order.
    pub(super) fn iter_occupied(&self) -> impl Iterator<Item = (Vector, i64)> {
        self.tiles.iter().flat_map(|(&tile_origin, tile)| tile.iter_occupied(tile_origin))
    }

    /// Finds the minimum `t` in `step_range` for which `from + t * delta` is not blank.
    pub(super) fn find_first_occupied(
        &mut self,
        from: Vector,
        delta: Vector,
        step_range: RangeInclusive<i128>,
    ) -> Option<i128> {
        let intersection = self.hull?.intersect_line(from, delta)?;
        let first = *step_range.start().max(intersection.start());
        let last = *step_range.end().min(intersection.end());
        let axis =
            Vector::CARDINALS.iter().position(|&cardinal| cardinal == delta).map(|index| index / 2);
        // A non-cardinal delta has no index: scan until testing every tile would be cheaper.
        let scan_length =
            MAX_LINEAR_SCAN + if axis.is_some() { 0 } else { self.tiles.len() as i128 };
        let scan_match = (first..=last.min(first + scan_length))
            .find(|&t| self.get(from + delta * t as i64) != BLANK);
        if scan_match.is_some() || last <= first + scan_length {
            return scan_match;
        }

        let tiles = &self.tiles;
        let find_in_tile = |tile_origin: Vector| {
            let region = Region {
                min: tile_origin,
                max: tile_origin + Vector::xy(TILE_SIDE - 1, TILE_SIDE - 1),
            };
            let intersection = region.intersect_line(from, delta)?;
            (first.max(*intersection.start())..=last.min(*intersection.end())).find(|&t| {
                tiles[&tile_origin].get(locate_in_tile(from + delta * t as i64).1) != BLANK
            })
        };
        let Some(axis) = axis else { return tiles.keys().copied().filter_map(find_in_tile).min() };
        let axis_index = self.axis_indexes[axis].get_or_insert_with(|| {
            tiles.keys().map(|&tile_origin| make_sort_key(tile_origin, axis)).collect()
        });
        let [start, end] =
            [first, last].map(|t| make_sort_key(locate_in_tile(from + delta * t as i64).0, axis));
        let mut tile_origins = axis_index
            .range(start.min(end)..=start.max(end))
            .map(|&key| decode_sort_key(key, axis));
        if start <= end {
            tile_origins.find_map(find_in_tile)
        } else {
            tile_origins.rev().find_map(find_in_tile)
        }
    }

    fn remove_tile(&mut self, tile_origin: Vector) {
        if let Some(Tile::Wide(_)) = self.tiles.remove(&tile_origin) {
            self.wide_tile_count -= 1;
        }
        for (axis, axis_index) in self.axis_indexes.iter_mut().enumerate() {
            axis_index
                .iter_mut()
                .for_each(|axis_index| _ = axis_index.remove(&make_sort_key(tile_origin, axis)));
        }
    }
}

/// Returns the origin of the tile that contains `position`, and the index within that tile.
#[inline]
fn locate_in_tile(position: Vector) -> (Vector, usize) {
    let (x, y) = (position.x & (TILE_SIDE - 1), position.y & (TILE_SIDE - 1));
    (position - Vector::xy(x, y), (y * TILE_SIDE + x) as usize)
}

/// Moves `axis` last, so that the tiles of one line along it are adjacent in sort order.
fn make_sort_key(tile_origin: Vector, axis: usize) -> [i64; 3] {
    let mut key = tile_origin.to_array();
    key.swap(axis, 2);
    key
}

fn decode_sort_key(key: [i64; 3], axis: usize) -> Vector {
    make_sort_key(key.into(), axis).into()
}
