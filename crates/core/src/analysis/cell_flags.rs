//! Usage flags for each cell.

use crate::{CellMap, Region, Vector};

pub(super) const EXECUTED: u8 = 1;
pub(super) const IN_STRING: u8 = 2;
pub(super) const READ: u8 = 4;
pub(super) const WRITTEN: u8 = 8;
/// The cell is read or written, probably intentionally.
pub(super) const DATA: u8 = 16;

/// The union of the usage flags recorded for each cell.
#[derive(Clone, Debug)]
pub(super) struct CellFlags {
    cells: CellMap<u8>,
    /// Cells outside this region and the dense array have no text, so they are never queried.
    text_bounds: Region,
    /// Flags of regions that extend beyond the dense array.
    regions: Vec<(Region, u8)>,
}

impl CellFlags {
    pub(super) fn new(dense_region: Region, text_bounds: Region) -> Self {
        Self { cells: CellMap::new(dense_region), text_bounds, regions: Vec::new() }
    }

    #[inline]
    pub(super) fn get(&self, position: Vector) -> u8 {
        let flags = self.cells.get(position);
        if self.regions.is_empty() || self.cells.region().contains(position) {
            return flags;
        }
        let regions = self.regions.iter().filter(|(region, _)| region.contains(position));
        regions.fold(flags, |combined, (_, flags)| combined | flags)
    }

    /// Whether [`Self::add_traversal`] records blanks at `position`.
    pub(super) fn tracks_blanks_at(&self, position: Vector) -> bool {
        self.cells.region().contains(position)
    }

    #[inline]
    pub(super) fn add(&mut self, position: Vector, flags: u8) {
        if self.text_bounds.contains(position) || self.cells.region().contains(position) {
            *self.cells.get_mut(position) |= flags;
        }
    }

    pub(super) fn add_region(&mut self, region: Region, flags: u8) {
        self.cells.update_dense_region(region, |cell| *cell |= flags);
        let dense_region = self.cells.region();
        let outer_part = region
            .intersection(&self.text_bounds)
            .filter(|part| !dense_region.contains_region(part));
        self.regions.extend(outer_part.map(|part| (part, flags)));
    }

    /// Flags the blanks from `from` up to `to` as executed, within the dense array only, and
    /// returns their number.
    pub(super) fn add_traversal(&mut self, from: Vector, delta: Vector, to: Vector) -> u64 {
        let steps = self.cells.region().intersect_path(from, delta, to).flatten();
        steps.map(|t| *self.cells.get_mut(from + delta * t as i64) |= EXECUTED).count() as u64
    }
}
