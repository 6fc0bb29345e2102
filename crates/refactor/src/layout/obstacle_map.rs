//! The obstacle map: the usage of each cell of a layout, for routing and for finding free cells.

use funge_core::{Region, Vector};

use super::{CellRole, Layout, PlacementPolicy, Wire};
use crate::grid;

/// Routes and variables may use this many rows and columns beyond the text.
const ROUTING_MARGIN: i64 = 3;
/// The largest coordinate that a single digit can push in any language.
const MAX_DIGIT: i64 = 15;

pub(super) struct ObstacleMap {
    /// The mapped region; its minimum corner is the origin.
    pub(super) region: Region,
    usages: Vec<CellUsage>,
    row_lengths: Vec<i64>,
    /// The number of rows up to the last that has text.
    row_count: i64,
    /// The written data that extends beyond `region`.
    outer_data: Vec<Region>,
}

#[derive(Clone, Copy, Default)]
pub(super) struct CellUsage {
    pub(super) has_text: bool,
    pub(super) has_data: bool,
    /// The cell must remain blank, but a wire may cross it.
    pub(super) is_reserved: bool,
    /// One bit per direction in which a wire crosses the cell.
    pub(super) direction_mask: u8,
}

/// The index of the two-dimensional direction `delta` in [`Vector::CARDINALS`].
#[inline]
pub(super) fn get_direction_index(delta: Vector) -> usize {
    if delta.y == 0 { usize::from(delta.x < 0) } else { 2 + usize::from(delta.y > 0) }
}

impl CellUsage {
    pub(super) fn is_blocked(self) -> bool {
        self.has_text || self.has_data
    }

    pub(super) fn is_unused(self) -> bool {
        !self.has_text && !self.has_data && !self.is_reserved && self.direction_mask == 0
    }
}

impl ObstacleMap {
    /// Maps the cells of `layout` and the alias groups that fail `is_omitted`, but no wires.
    pub(super) fn new(layout: &Layout<'_>, is_omitted: impl Fn(usize) -> bool) -> Self {
        let corner = grid::expand_region(layout.compute_bounds(), ROUTING_MARGIN)
            .max
            .zip_with(Vector::xy(MAX_DIGIT, MAX_DIGIT), i64::max);
        let limit = layout.original.source.playfield().map_or(corner, |it| it.max);
        let region = Region { min: Vector::ZERO, max: corner.zip_with(limit, i64::min) };
        let (usages, row_lengths) = (
            vec![CellUsage::default(); region.volume() as usize],
            vec![0; region.size()[1] as usize],
        );
        let written_groups = layout.original.writes.iter().map(|write| write.group);
        let written_regions = written_groups
            .filter(|&group| !is_omitted(group))
            .flat_map(|group| layout.iter_group_regions(group));
        let mut outer_data =
            Vec::from_iter(written_regions.filter(|it| !region.contains_region(it)));
        outer_data.sort_unstable_by_key(|it| (it.min, it.max));
        outer_data.dedup();
        let mut obstacles = Self { region, usages, row_lengths, row_count: 0, outer_data };
        for (_, cell) in layout.iter_cells() {
            match cell.byte {
                b' ' if cell.role == CellRole::Route => {}
                b' ' => obstacles.update_region(Region::from_cell(cell.position), |usage| {
                    usage.is_reserved = true
                }),
                _ => obstacles.add_text(cell.position),
            }
        }
        layout
            .constraints
            .iter()
            .filter(|constraint| layout.cells[constraint[0]].role != CellRole::Removed)
            .for_each(|&constraint| {
                obstacles.update_region(layout.get_constraint_region(constraint), |usage| {
                    usage.is_reserved = true
                })
            });
        for data_region in (0..layout.placements.len())
            .filter(|&group| !is_omitted(group))
            .flat_map(|group| layout.iter_group_regions(group))
        {
            obstacles.update_region(data_region, |usage| usage.has_data = true);
        }
        obstacles
    }

    /// Whether an IP that wraps on the line through `cell` would cross data outside the map.
    pub(super) fn is_wrap_blocked(&self, cell: Vector, delta: Vector) -> bool {
        self.outer_data.iter().any(|data| data.intersect_line(cell, delta).is_some())
    }

    pub(super) fn get_index(&self, cell: Vector) -> usize {
        (cell.y * (self.region.max.x + 1) + cell.x) as usize
    }

    pub(super) fn get_position(&self, index: usize) -> Vector {
        let width = self.region.max.x + 1;
        Vector::xy(index as i64 % width, index as i64 / width)
    }

    pub(super) fn get_usage(&self, cell: Vector) -> CellUsage {
        if self.region.contains(cell) {
            self.usages[self.get_index(cell)]
        } else {
            CellUsage::default()
        }
    }

    pub(super) fn update_region(&mut self, region: Region, update: impl Fn(&mut CellUsage)) {
        let Some(Region { min, max }) = region.intersection(&self.region) else { return };
        for y in min.y..=max.y {
            let [first, last] = [min.x, max.x].map(|x| self.get_index(Vector::xy(x, y)));
            self.usages[first..=last].iter_mut().for_each(&update);
        }
    }

    pub(super) fn add_text(&mut self, cell: Vector) {
        self.update_region(Region::from_cell(cell), |usage| usage.has_text = true);
        self.row_count = self.row_count.max(cell.y + 1);
        if let Some(length) = self.row_lengths.get_mut(cell.y as usize) {
            *length = (cell.x + 1).max(*length);
        }
    }

    /// The number of bytes by which the file grows if a character is written at `cell`.
    pub(super) fn count_added_bytes(&self, cell: Vector) -> i64 {
        (cell.x + 1 - self.row_lengths[cell.y as usize]).max(0)
            + (cell.y + 1 - self.row_count).max(0)
    }

    /// The cells between the ends of a wire.
    pub(super) fn iter_wire_cells(
        &self,
        layout: &Layout<'_>,
        wire: &Wire,
    ) -> impl Iterator<Item = Vector> + use<> {
        let ([from, to], delta) =
            ([wire.from, wire.to].map(|cell| layout.cells[cell].position), wire.delta);
        let steps = self.region.intersect_path(from + delta, delta, to).flatten();
        steps.map(move |t| from + delta * (t as i64 + 1))
    }

    pub(super) fn add_wire(&mut self, layout: &Layout<'_>, wire: &Wire) {
        for cell in self.iter_wire_cells(layout, wire) {
            self.update_region(Region::from_cell(cell), |usage| {
                usage.direction_mask |= 1 << get_direction_index(wire.delta)
            });
        }
    }
}

impl Layout<'_> {
    /// Moves each relocatable variable that text now covers to a free cell with a single-digit
    /// address. With `prefers_short`, also moves each variable whose address is longer.
    pub(crate) fn relocate_variables(&mut self, prefers_short: bool) {
        let relocatable = Vec::from_iter(
            (0..self.placements.len()).filter(|&it| self.is_relocatable_variable(it)),
        );
        if relocatable.is_empty() {
            return;
        }
        let mut obstacles = ObstacleMap::new(self, |group| self.is_relocatable_variable(group));
        self.wires.iter().for_each(|wire| obstacles.add_wire(self, wire));
        let language = self.original.source.dialect().language;
        let max_digit = if language.is_98() { MAX_DIGIT } else { 9 };
        let mut displaced = Vec::new();
        for group in relocatable {
            let Some(origin) = self.original.alias_groups[group].region.as_cell() else { continue };
            let cell = origin + self.placements[group].shift;
            // A variable that overlapped code in the old program is left to the validator.
            let is_covered = !obstacles.get_usage(cell).is_unused()
                && self.find_cell(origin).is_none()
                || self.is_under_other_code(origin, cell);
            match is_covered || prefers_short && cell.x.max(cell.y) > max_digit {
                true => displaced.push((group, origin, cell)),
                false => {
                    obstacles.update_region(Region::from_cell(cell), |usage| usage.has_data = true)
                }
            }
        }
        let short_address_region = Region {
            min: Vector::ZERO,
            max: Vector::xy(max_digit, if language.dimension_count() > 1 { max_digit } else { 0 }),
        };
        for (group, origin, cell) in displaced {
            let free_cells = short_address_region
                .cells()
                .filter(|&it| obstacles.region.contains(it) && obstacles.get_usage(it).is_unused());
            if let Some(destination) =
                free_cells.min_by_key(|it| (it.x - cell.x).abs() + (it.y - cell.y).abs())
            {
                obstacles
                    .update_region(Region::from_cell(destination), |usage| usage.has_data = true);
                self.placements[group].shift = destination - origin;
            }
        }
    }

    pub(super) fn is_relocatable_variable(&self, group: usize) -> bool {
        self.placements[group].policy == PlacementPolicy::Relocatable
            && self.original.alias_groups[group].region.as_cell().is_some()
    }

    /// Whether a variable that overlapped code at `origin` overlaps a different code cell at
    /// `cell`.
    fn is_under_other_code(&self, origin: Vector, cell: Vector) -> bool {
        self.find_cell(origin).is_some_and(|original_cell| {
            self.iter_cells().any(|(id, it)| it.position == cell && id != original_cell)
        })
    }
}
