//! A Bloom filter of cell positions, which lets most fetches skip the lookup.

use crate::{Region, Vector};

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct CellFilter {
    cells: [u64; 4],
    rows: u64,
    columns: u64,
}

impl CellFilter {
    #[inline]
    pub(super) fn insert(&mut self, position: Vector) {
        let hash = hash_position(position);
        self.cells[usize::from(hash >> 6)] |= to_bit_mask(hash.into());
        self.rows |= to_bit_mask(position.y);
        self.columns |= to_bit_mask(position.x);
    }

    #[inline]
    pub(super) fn may_contain(&self, position: Vector) -> bool {
        let hash = hash_position(position);
        self.cells[usize::from(hash >> 6)] & to_bit_mask(hash.into()) != 0
    }

    #[inline]
    pub(super) fn may_intersect(&self, region: &Region) -> bool {
        let Region { min, max } = *region;
        (min.y != max.y || self.rows & to_bit_mask(min.y) != 0)
            && (min.x != max.x || self.columns & to_bit_mask(min.x) != 0)
    }
}

#[inline]
pub(super) fn hash_position(position: Vector) -> u8 {
    position.x.wrapping_add(position.y.wrapping_mul(83)) as u8
}

#[inline]
fn to_bit_mask(number: i64) -> u64 {
    1 << (number & 63)
}
