//! The playfield of one of the two programs, and the cells that it may overwrite.

use std::ops::RangeInclusive;

use funge_core::analysis::{NodeId, ValueSet};
use funge_core::vm::step::Cursor;
use funge_core::{Region, Source, Vector};
use rustc_hash::FxHashMap;

use crate::grid::{self, Grid};
use crate::original::OriginalProgram;

/// Written cells are tracked up to this distance from the text bounds.
const WRITE_TRACKING_MARGIN: i64 = 64;

pub(super) struct PlayfieldModel<'a> {
    pub(super) source: &'a Source,
    grid: Grid,
    /// The bounding box of the loaded non-blank cells, at which most interpreters wrap.
    pub(super) text_bounds: Region,
    /// Contains every cell that the IP may execute, unless one of `region_writes` extends past it.
    pub(super) bounds: Region,
    /// The indices of the writes that may target each cell, or each region.
    writes_by_cell: FxHashMap<Vector, Vec<usize>>,
    region_writes: Vec<(Region, usize)>,
}

impl<'a> PlayfieldModel<'a> {
    /// `get_shift` returns the displacement of each alias group of `original`.
    pub(super) fn new(
        original: &OriginalProgram<'_>,
        source: &'a Source,
        get_shift: impl Fn(usize) -> Vector,
    ) -> Self {
        let grid = Grid::from_source(source);
        let non_blank_cells =
            grid.iter_non_blank().map(|(cell, _)| cell).filter(|&cell| source.is_loaded(cell));
        let text_bounds = grid::compute_hull(non_blank_cells.map(Region::from_cell))
            .unwrap_or(Region::from_cell(Vector::ZERO));
        let (tracked_bounds, mut bounds) =
            (grid::expand_region(text_bounds, WRITE_TRACKING_MARGIN), text_bounds);
        let (mut writes_by_cell, mut region_writes) =
            (FxHashMap::<_, Vec<_>>::default(), Vec::new());
        for (index, write) in original.writes.iter().enumerate() {
            for &target in &write.access.targets {
                let target = grid::shift_region(target, get_shift(write.group));
                bounds = target
                    .intersection(&tracked_bounds)
                    .map_or(bounds, |overlap| bounds.union(&overlap));
                match target.as_cell().filter(|&cell| tracked_bounds.contains(cell)) {
                    Some(cell) => writes_by_cell.entry(cell).or_default().push(index),
                    None => region_writes.push((target, index)),
                }
            }
        }
        Self {
            source,
            grid,
            text_bounds,
            bounds: source.playfield().unwrap_or(bounds),
            writes_by_cell,
            region_writes,
        }
    }

    /// The value of `cell` at program start.
    pub(super) fn get_initial_value(&self, cell: Vector) -> i64 {
        self.source.dialect().cell.wrap(self.grid.get(cell).into())
    }

    /// The possible values of `cell` and its alias group, if it may have been written by the end of
    /// `node`.
    pub(super) fn get_written_values(
        &self,
        original: &OriginalProgram<'_>,
        cell: Vector,
        node: Option<NodeId>,
    ) -> Option<(ValueSet, usize)> {
        let region_writes = self
            .region_writes
            .iter()
            .filter(|(region, _)| region.contains(cell))
            .map(|(_, index)| index);
        let writes = self
            .writes_by_cell
            .get(&cell)
            .into_iter()
            .flatten()
            .chain(region_writes)
            .map(|&index| &original.writes[index]);
        writes.filter(|write| original.may_have_run(write, node)).fold(
            None,
            |accumulated, write| {
                let values = accumulated
                    .map_or(ValueSet::from_value(self.get_initial_value(cell)), |(values, _)| {
                        values
                    });
                Some((write.access.values.union(&values), write.group))
            },
        )
    }

    /// Whether an IP that leaves `bounds` along the cursor's line may reach an outside cell that
    /// has been written by the end of `node`.
    pub(super) fn may_cross_untracked_write(
        &self,
        original: &OriginalProgram<'_>,
        Cursor { position, delta, .. }: Cursor,
        node: Option<NodeId>,
    ) -> bool {
        let tracked_steps = self.bounds.intersect_line(position, delta);
        self.region_writes.iter().any(|&(region, write)| {
            let is_untracked = |steps: RangeInclusive<i128>| {
                tracked_steps
                    .as_ref()
                    .is_none_or(|it| !it.contains(steps.start()) || !it.contains(steps.end()))
            };
            region.intersect_line(position, delta).is_some_and(is_untracked)
                && original.may_have_run(&original.writes[write], node)
        })
    }

    /// The first and last byte within `text_bounds` on the line through `position` along `delta`.
    pub(super) fn get_line_ends(&self, position: Vector, delta: Vector) -> [u8; 2] {
        let steps = self.text_bounds.intersect_line(position, delta);
        steps.map_or([b' '; 2], |it| {
            [it.start(), it.end()].map(|&t| self.grid.get(position + delta * t as i64))
        })
    }

    pub(super) fn wrap_position(&self, position: Vector) -> Vector {
        match self.source.playfield() {
            Some(torus) if !torus.contains(position) => {
                position.zip_with(torus.max, |it, max_coordinate| it.rem_euclid(max_coordinate + 1))
            }
            _ => position,
        }
    }
}
