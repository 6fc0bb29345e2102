//! Generalises the cells that an instruction accessed in the tests to the array that it may use.
//!
//! A test is usually smaller than a real input. So an array includes the free cells into which it
//! would grow, up to the next text, path or other data.

use super::profile::{AccessProfile, Profile};
use crate::analysis::budgets::{MAX_ARRAY_GROWTH, MAX_ARRAY_SCAN_VOLUME};
use crate::analysis::cell_flags::{EXECUTED, IN_STRING};
use crate::analysis::{Access, Analysis};
use crate::{Region, Vector};

pub(super) struct ArrayInference<'a> {
    pub(super) analysis: &'a Analysis,
    pub(super) profile: &'a Profile,
    pub(super) declared_arrays: &'a [Region],
    /// Cells on a path that an earlier round found inside the growth area of an array.
    pub(super) path_cells: &'a [Vector],
}

impl ArrayInference<'_> {
    /// The region to assume for `access`; `None` if the tests suggest none.
    pub(super) fn infer_region(&self, access: &Access) -> Option<Region> {
        let instruction = self.profile.get_instruction(self.analysis.graph()[access.node].position);
        let Some(observed) = instruction.and_then(|it| it.accesses[access.kind as usize]) else {
            return self.infer_unexecuted_region(access);
        };
        let declared = self.declared_arrays.iter().find(|it| it.contains_region(&observed.bounds));
        Some(declared.copied().unwrap_or_else(|| self.grow_array(observed, access)))
    }

    /// An instruction that no test executed is assumed to use the only array that it may access.
    fn infer_unexecuted_region(&self, access: &Access) -> Option<Region> {
        let may_access = |array: &Region| intersects_any(&access.targets, array);
        let mut declared = self.declared_arrays.iter().copied().filter(may_access);
        if let Some(array) = declared.next() {
            return declared.next().is_none().then_some(array);
        }
        let arrays = self.iter_observed_arrays().filter(|it| may_access(&it.bounds));
        let region = self.grow_array(arrays.clone().max_by_key(|it| it.bounds.volume())?, access);
        arrays.into_iter().all(|it| region.contains_region(&it.bounds)).then_some(region)
    }

    fn iter_observed_arrays(&self) -> impl Iterator<Item = AccessProfile> + Clone + use<> {
        let arrays = self.profile.iter_accesses().filter(|it| it.bounds.as_cell().is_none());
        Vec::from_iter(arrays.copied()).into_iter()
    }

    fn grow_array(&self, observed: AccessProfile, access: &Access) -> Region {
        let mut array = self.merge_overlapping(observed.bounds);
        let targets = access.targets.iter().fold(array, |bounds, it| bounds.union(it));
        let list_varying_axes = |region: Region| (0..3).filter(move |&it| region.size()[it] > 1);
        let axes = match array.as_cell() {
            Some(_) => Vec::from_iter(list_varying_axes(targets).take(1)),
            None => Vec::from_iter(list_varying_axes(array)),
        };
        for axis in axes {
            let [min, max] =
                [observed.bounds.min, observed.bounds.max].map(|it| it.to_array()[axis]);
            let is_descending = min < max && observed.first_target.to_array()[axis] == max;
            if min < 0 || min > 0 && is_descending {
                array = self.extend_side(array, axis, -1);
            }
            array = self.extend_side(array, axis, 1);
        }
        array
    }

    /// Adds the overlapping targets of other instructions to `array`, unless that adds code.
    fn merge_overlapping(&self, mut array: Region) -> Region {
        let code_count = self.count_code_cells(array);
        let others = self.iter_observed_arrays();
        while let Some(merged) = others.clone().find_map(|AccessProfile { bounds, .. }| {
            let merged = bounds.intersection(&array).map(|_| bounds.union(&array))?;
            (merged != array && self.count_code_cells(merged) == code_count).then_some(merged)
        }) {
            array = merged;
        }
        array
    }

    /// Moves one side of `array` along `axis`, in the direction of `sign`, up to the first obstacle.
    fn extend_side(&self, array: Region, axis: usize, sign: i64) -> Region {
        let get_side = |region: &Region, sign: i64| {
            (if sign > 0 { region.max } else { region.min }).to_array()[axis]
        };
        let side = get_side(&array, sign);
        let create_slab = |from: i64, to: i64| {
            let (mut min, mut max) = (array.min.to_array(), array.max.to_array());
            (min[axis], max[axis]) = (from.min(to), from.max(to));
            Region { min: min.into(), max: max.into() }
        };
        let limit = match self.analysis.source().playfield() {
            Some(playfield) => get_side(&playfield, sign),
            // An index that counts down ends at 0.
            None if sign < 0 && side >= 0 => (side - MAX_ARRAY_GROWTH).max(0),
            None => side.saturating_add(sign * MAX_ARRAY_GROWTH),
        };
        if limit.cmp(&side) != sign.cmp(&0) {
            return array;
        }
        let growth_area = create_slab(side + sign, limit);
        let other_data = self.profile.iter_accesses().map(|it| it.bounds);
        let other_data = other_data.chain(self.declared_arrays.iter().copied());
        let other_data = other_data.filter(|it| it.intersection(&array).is_none());
        let used_cells = self.iter_scanned_cells(growth_area).filter(|&cell| {
            self.is_code(cell) || self.analysis.source().get_byte(cell).is_some_and(|it| it != b' ')
        });
        let cells = used_cells.chain(self.path_cells.iter().copied()).map(Region::from_cell);
        let obstacles = other_data.chain(cells).filter_map(|it| it.intersection(&growth_area));
        let limits = obstacles.map(|it| get_side(&it, -sign) - sign);
        let limit = limits.min_by_key(|it| it.abs_diff(side)).unwrap_or(limit);
        array.union(&create_slab(side, limit))
    }

    pub(super) fn contains_code(&self, region: Region) -> bool {
        self.iter_scanned_cells(region).any(|cell| self.is_code(cell))
    }

    fn count_code_cells(&self, region: Region) -> usize {
        self.iter_scanned_cells(region).filter(|&cell| self.is_code(cell)).count()
    }

    fn is_code(&self, cell: Vector) -> bool {
        self.analysis.get_cell_flags(cell) & (EXECUTED | IN_STRING) != 0
    }

    /// The cells of `region` that are within the text's bounds.
    fn iter_scanned_cells(&self, region: Region) -> impl Iterator<Item = Vector> + use<> {
        let source = self.analysis.source();
        let part = source.playfield().or(source.extent()).and_then(|it| it.intersection(&region));
        part.into_iter().flat_map(Region::cells).take(MAX_ARRAY_SCAN_VOLUME)
    }
}

pub(super) fn intersects_any(regions: &[Region], region: &Region) -> bool {
    regions.iter().any(|it| it.intersection(region).is_some())
}
