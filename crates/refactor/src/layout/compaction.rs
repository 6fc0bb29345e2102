//! Constraint-graph compaction: shifts cells along one axis by the minimum that a change requires.
//!
//! Every cell, distance constraint, alias group and perpendicular wire is a region. Overlapping
//! regions shift as one group, and consecutive regions on a line must not overlap. These are
//! difference constraints on the groups' shifts, and Bellman-Ford finds the minimal solution. Wires
//! parallel to the axis change length freely.
//!
//! ```text
//! 1 2+v         1 2 +v       To free a cell before it, `+` shifts east. That shifts `v`,
//! @ . <    →    @ .  <       and also `<`, since a perpendicular wire connects the two.
//! ```

use std::collections::VecDeque;

use funge_core::analysis::program::DisjointSets;
use funge_core::{Region, Vector};

use super::{CellId, CellRole, Layout, PlacementPolicy, START_CELL};
use crate::budget::SHIFT_COST_PER_CELL;
use crate::grid;
use crate::{ErrorKind, RefactorError};

/// Overlap between data and text is prevented up to this distance from the text bounds.
const DATA_MARGIN: i64 = 128;
/// Represents an infinite bound; small enough that additions do not overflow.
const UNBOUNDED: i64 = 1 << 40;

/// A direction along x or y.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Axis(pub(crate) Vector);

/// The shift of each cell and alias group along `axis`.
pub(crate) struct ShiftPlan {
    axis: Axis,
    pub(crate) cell_shifts: Vec<i64>,
    data_shifts: Vec<i64>,
}

#[derive(Clone, Copy, PartialEq)]
enum RegionOwner {
    Cell(CellId),
    AliasGroup(usize),
    Unowned,
}

/// A region on one line: its start and end coordinates along the axis, and its index.
type Interval = (i64, i64, usize);

impl Axis {
    pub(crate) fn project(self, position: Vector) -> i64 {
        (position.x.clamp(-UNBOUNDED, UNBOUNDED)) * self.0.x
            + position.y.clamp(-UNBOUNDED, UNBOUNDED) * self.0.y
    }

    pub(crate) fn project_perpendicular(self, position: Vector) -> i64 {
        if self.0.x == 0 { position.x } else { position.y }
    }

    pub(crate) fn reversed(self) -> Self {
        Self(-self.0)
    }

    /// The minimum and maximum projection of `region` onto the axis.
    pub(crate) fn get_interval(self, region: Region) -> (i64, i64) {
        let (a, b) = (self.project(region.min), self.project(region.max));
        (a.min(b), a.max(b))
    }
}

impl ShiftPlan {
    /// The number of cells and alias groups with a non-zero shift.
    pub(crate) fn count_moved(&self) -> usize {
        self.cell_shifts.iter().chain(&self.data_shifts).filter(|&&amount| amount != 0).count()
    }
}

impl Layout<'_> {
    /// The minimal shifts along `axis` such that each cell and alias group moves by at least
    /// `min_shift` of its region. `gap` is (cell, number of free cells required before it, delta).
    pub(crate) fn plan_shift(
        &self,
        axis: Axis,
        min_shift: impl Fn(Region) -> i64,
        gap: Option<(CellId, i64, Vector)>,
    ) -> Result<ShiftPlan, RefactorError> {
        if !self.original.budget.spend(SHIFT_COST_PER_CELL * self.cells.len()) {
            return Err(ErrorKind::BudgetExhausted.into());
        }
        let regions = self.list_regions(axis);
        let (mut groups, mut neighbours) = self.group_regions(axis, &regions);
        let (mut shifts, mut max_shifts) =
            (vec![-UNBOUNDED; regions.len()], vec![UNBOUNDED; regions.len()]);
        for (index, &(region, owner)) in
            regions.iter().enumerate().filter(|(_, it)| it.1 != RegionOwner::Unowned)
        {
            let (group, (lower_bound, upper_bound)) =
                (groups.find(index), self.get_shift_range(axis, region, owner));
            let min_shift = if lower_bound == upper_bound {
                lower_bound
            } else {
                min_shift(region).max(lower_bound)
            };
            (shifts[group], max_shifts[group]) =
                (shifts[group].max(min_shift), max_shifts[group].min(upper_bound));
        }
        if let Some((cell, gap_size, delta)) = gap {
            let position = self.cells[cell].position;
            let (line, coordinate) = (axis.project_perpendicular(position), axis.project(position));
            // In axis order, the gap is before the cell if `delta` is the axis, otherwise after it.
            let get_gap_edge = |it: &AdjacentPair| if delta == axis.0 { it.start } else { it.end };
            match neighbours.iter_mut().find(|it| it.line == line && get_gap_edge(it) == coordinate)
            {
                Some(pair) => pair.start -= gap_size,
                None if self.is_constrained_to_previous(cell, delta) => {
                    return Err(ErrorKind::ConstraintConflict.with_cell(self.cells[cell].origin));
                }
                None => {}
            }
            let gap_start = Region::from_cell(position - delta * gap_size);
            let (group, (lower_bound, upper_bound)) =
                (groups.find(cell), self.get_bounded_range(axis, gap_start, true));
            (shifts[group], max_shifts[group]) =
                (shifts[group].max(lower_bound), max_shifts[group].min(upper_bound));
        }
        let mut dependents = vec![Vec::new(); regions.len()];
        for AdjacentPair { before, after, end, start, .. } in neighbours {
            dependents[groups.find(before)].push((groups.find(after), start - end - 1));
        }
        // A shift can exceed this limit only if the constraint graph has a positive cycle.
        let shift_limit =
            shifts.iter().max().unwrap_or(&0) + gap.map_or(0, |(_, gap_size, _)| gap_size);
        let mut worklist =
            VecDeque::from_iter((0..regions.len()).filter(|&it| shifts[it] > -UNBOUNDED));
        while let Some(group) = worklist.pop_front() {
            if shifts[group] > max_shifts[group].min(shift_limit) {
                let is_at_edge = shifts[group] <= shift_limit && max_shifts[group] != 0
                    || self.is_at_edge(axis, &regions, &mut groups, group);
                let kind =
                    if is_at_edge { ErrorKind::OutOfBounds } else { ErrorKind::ConstraintConflict };
                return Err(kind.with_cell(self.get_origin(regions[group])));
            }
            for &(dependent, slack) in &dependents[group] {
                if shifts[group] - slack > shifts[dependent] {
                    shifts[dependent] = shifts[group] - slack;
                    worklist.push_back(dependent);
                }
            }
        }
        let mut plan = ShiftPlan {
            axis,
            cell_shifts: vec![0; self.cells.len()],
            data_shifts: vec![0; self.placements.len()],
        };
        for (index, &(_, owner)) in regions.iter().enumerate() {
            match owner {
                RegionOwner::Cell(cell) => plan.cell_shifts[cell] = shifts[groups.find(index)],
                RegionOwner::AliasGroup(alias_group) => {
                    plan.data_shifts[alias_group] = shifts[groups.find(index)]
                }
                RegionOwner::Unowned => {}
            }
        }
        Ok(plan)
    }

    pub(crate) fn apply_shift(&mut self, plan: &ShiftPlan) {
        for (cell, &amount) in self.cells.iter_mut().zip(&plan.cell_shifts) {
            cell.position = cell.position + plan.axis.0 * amount;
        }
        for (placement, &amount) in self.placements.iter_mut().zip(&plan.data_shifts) {
            placement.shift = placement.shift + plan.axis.0 * amount;
        }
    }

    /// The plans that free `gap_size` cells before `cell` for an IP with `delta`, by shifting
    /// either the following or the preceding cells. The plan that moves fewer cells is first.
    pub(crate) fn plan_gap(
        &self,
        cell: CellId,
        delta: Vector,
        gap_size: usize,
    ) -> Result<Vec<ShiftPlan>, RefactorError> {
        let plans = [delta, -delta].map(|direction| {
            self.plan_shift(Axis(direction), |_| 0, Some((cell, gap_size as i64, delta)))
        });
        if let [Err(error), Err(_)] = plans {
            return Err(error);
        }
        let mut plans = Vec::from_iter(plans.into_iter().flatten());
        plans.sort_by_key(ShiftPlan::count_moved);
        Ok(plans)
    }

    /// Applies a plan from [`Self::plan_gap`], and returns the freed cells in execution order.
    pub(crate) fn open_gap(
        &mut self,
        plan: &ShiftPlan,
        cell: CellId,
        delta: Vector,
        gap_size: usize,
    ) -> Vec<CellId> {
        self.apply_shift(plan);
        let super::Cell { position, origin, .. } = self.cells[cell];
        let add_free_cell =
            |distance| self.add_cell(position - delta * distance, origin, b' ', CellRole::Reserved);
        let freed_cells = Vec::from_iter((1..=gap_size as i64).rev().map(add_free_cell));
        let mut old_delta = delta;
        for wire in self.wires.iter_mut().filter(|wire| wire.to == cell && wire.delta == delta) {
            (wire.to, old_delta) = (freed_cells[0], wire.old_delta);
        }
        for (&from, &to) in freed_cells.iter().zip(freed_cells[1..].iter().chain([&cell])) {
            self.add_wire(from, to, delta, old_delta);
        }
        freed_cells
    }

    /// The region of cell `n` has index `n`.
    fn list_regions(&self, axis: Axis) -> Vec<(Region, RegionOwner)> {
        // The start cell imposes no constraint once its wire is ripped up.
        let is_start_free = self.wires.iter().all(|wire| wire.from != START_CELL);
        let cells = self.cells.iter().enumerate().map(|(id, cell)| {
            let is_removed = cell.role == CellRole::Removed || id == START_CELL && is_start_free;
            (
                Region::from_cell(cell.position),
                if is_removed { RegionOwner::Unowned } else { RegionOwner::Cell(id) },
            )
        });
        let alias_groups =
            (0..self.placements.len()).filter(|&alias_group| self.is_obstacle(alias_group));
        let alias_groups = alias_groups.flat_map(|alias_group| {
            self.iter_group_regions(alias_group)
                .map(move |region| (region, RegionOwner::AliasGroup(alias_group)))
        });
        let bounds = self
            .original
            .source
            .playfield()
            .unwrap_or(grid::expand_region(self.compute_bounds(), 1));
        let wires =
            self.wires.iter().filter(|wire| axis.project(wire.delta) == 0).flat_map(|wire| {
                let [from, to] = [wire.from, wire.to].map(|cell| self.cells[cell].position);
                let line = bounds.intersect_line(from, wire.delta).filter(|_| wire.wraps);
                let ends = line
                    .into_iter()
                    .flat_map(|it| [*it.start(), *it.end()])
                    .map(|t| from + wire.delta * t as i64);
                // A wrapping wire covers the whole line except the interval between its ends.
                let wrapped = Vec::from_iter(
                    ends.zip([to, from]).map(|(edge, end)| grid::compute_bounds(edge, end)),
                );
                if wrapped.is_empty() { vec![grid::compute_bounds(from, to)] } else { wrapped }
            });
        let connections = self
            .constraints
            .iter()
            .map(|&constraint| self.get_constraint_region(constraint))
            .chain(wires);
        cells
            .chain(alias_groups)
            .chain(connections.map(|region| (region, RegionOwner::Unowned)))
            .collect()
    }

    fn group_regions(
        &self,
        axis: Axis,
        regions: &[(Region, RegionOwner)],
    ) -> (DisjointSets, Vec<AdjacentPair>) {
        let search_bounds = grid::expand_region(self.compute_bounds(), DATA_MARGIN);
        let (first, last) = (
            axis.project_perpendicular(search_bounds.min),
            axis.project_perpendicular(search_bounds.max),
        );
        let mut lines: Vec<Vec<Interval>> = vec![Vec::new(); (last - first + 1) as usize];
        let mut groups = DisjointSets::new(regions.len());
        for (index, &(region, owner)) in regions.iter().enumerate() {
            if index < self.cells.len() && owner == RegionOwner::Unowned {
                continue;
            }
            if matches!(owner, RegionOwner::AliasGroup(_)) && regions[index - 1].1 == owner {
                groups.union(index - 1, index);
            }
            let (start, end) = axis.get_interval(region);
            for line in axis.project_perpendicular(region.min).max(first)
                ..=axis.project_perpendicular(region.max).min(last)
            {
                lines[(line - first) as usize].push((start, end, index));
            }
        }
        self.wires
            .iter()
            .filter(|wire| axis.project(wire.delta) == 0)
            .for_each(|wire| groups.union(wire.from, wire.to));
        let mut neighbours = Vec::new();
        for (line, mut intervals) in (first..).zip(lines) {
            intervals.sort_unstable();
            let Some(&(_, mut end, mut before)) = intervals.first() else { continue };
            for (start, next_end, after) in intervals {
                match start <= end {
                    true => groups.union(before, after),
                    false => neighbours.push(AdjacentPair { line, before, after, end, start }),
                }
                (end, before) = (end.max(next_end), after);
            }
        }
        (groups, neighbours)
    }

    fn is_obstacle(&self, alias_group: usize) -> bool {
        matches!(
            self.placements[alias_group].policy,
            PlacementPolicy::Movable | PlacementPolicy::Pinned
        )
    }

    /// Whether a distance constraint or an alias group spans `cell` and the cell before it.
    fn is_constrained_to_previous(&self, cell: CellId, delta: Vector) -> bool {
        let position = self.cells[cell].position;
        let alias_groups =
            (0..self.placements.len()).filter(|&alias_group| self.is_obstacle(alias_group));
        let mut connections = self
            .constraints
            .iter()
            .map(|&constraint| self.get_constraint_region(constraint))
            .chain(alias_groups.flat_map(|it| self.iter_group_regions(it)));
        connections.any(|connection| {
            connection.contains(position) && connection.contains(position - delta)
        })
    }

    /// The minimum and maximum shift of `region`.
    fn get_shift_range(&self, axis: Axis, region: Region, owner: RegionOwner) -> (i64, i64) {
        match owner {
            RegionOwner::Cell(START_CELL) => (0, 0),
            RegionOwner::Cell(cell) if region.min.x >= 0 && region.min.y >= 0 => {
                // Some interpreters spill a long line into the next row, but all ignore extra rows.
                let is_text =
                    matches!(self.cells[cell].role, CellRole::Comment | CellRole::Directive);
                let is_loaded = self.original.source.is_loaded(region.min);
                self.get_bounded_range(axis, region, !is_text || is_loaded && axis.0.x != 0)
            }
            RegionOwner::AliasGroup(alias_group) => {
                let is_anchored =
                    self.original.alias_groups[alias_group].is_anchored[usize::from(axis.0.x == 0)];
                match is_anchored || self.placements[alias_group].policy == PlacementPolicy::Pinned
                {
                    true => (0, 0),
                    false if region.min.x < 0 || region.min.y < 0 => (-UNBOUNDED, UNBOUNDED),
                    false => self.get_bounded_range(axis, region, true),
                }
            }
            _ => (-UNBOUNDED, UNBOUNDED),
        }
    }

    /// The range of shifts that keep `region` at non-negative coordinates and, if
    /// `is_within_playfield`, inside the playfield.
    fn get_bounded_range(
        &self,
        axis: Axis,
        region: Region,
        is_within_playfield: bool,
    ) -> (i64, i64) {
        let quadrant = Region { min: Vector::ZERO, max: Vector::xy(UNBOUNDED / 2, UNBOUNDED / 2) };
        let (first, last) = axis.get_interval(
            self.get_code_limits().filter(|_| is_within_playfield).unwrap_or(quadrant),
        );
        let (start, end) = axis.get_interval(region);
        (first - start, last - end)
    }

    fn is_at_edge(
        &self,
        axis: Axis,
        regions: &[(Region, RegionOwner)],
        groups: &mut DisjointSets,
        group: usize,
    ) -> bool {
        let mut members = (1..self.cells.len()).filter(|&index| groups.find(index) == group);
        members.any(|index| self.get_bounded_range(axis, regions[index].0, true).1 == 0)
    }

    fn get_origin(&self, (region, owner): (Region, RegionOwner)) -> Vector {
        match owner {
            RegionOwner::Cell(cell) => self.cells[cell].origin,
            RegionOwner::AliasGroup(alias_group) => {
                self.original.alias_groups[alias_group].region.min
            }
            RegionOwner::Unowned => region.min,
        }
    }
}

/// Two consecutive regions on a line: `before` ends at `end`, and `after` starts at `start`.
struct AdjacentPair {
    line: i64,
    before: usize,
    after: usize,
    end: i64,
    start: i64,
}
