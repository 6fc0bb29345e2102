//! The movable representation of a program: cells, the wires between them, and its data.
//!
//! A *wire* is a straight run of blanks, of any length, between two cells. A *distance constraint*
//! fixes the distance between two cells, as in a string or after `#`. There are three primitives:
//! `compaction` shifts cells along one axis, `route` routes wires, and `addresses` rewrites the
//! addresses of moved targets. On top of them, `detour` frees cells beside a path, and
//! `code_motion`, `chain` and `maze_router` move instructions along one. Every result is an
//! untrusted candidate, which `check` validates.

mod addresses;
mod adjacency;
mod build;
mod chain;
mod code_motion;
mod comments;
mod compaction;
mod detour;
mod maze_router;
mod obstacle_map;
mod route;
mod site_growth;

use std::rc::Rc;

use funge_core::analysis::NodeId;
use funge_core::syntax::dialect::Playfield;
use funge_core::{Region, Source, Vector};
use rustc_hash::FxHashMap;

pub(crate) use addresses::{PushSequence, RelocationError};
pub(crate) use compaction::{Axis, ShiftPlan};
pub(crate) use site_growth::GrowthMode;

use crate::budget::CHECK_COST_PER_CELL;
use crate::error::MAX_CELL_COUNT;
use crate::grid::{self, Grid};
use crate::original::OriginalProgram;
use crate::{ErrorKind, RefactorError, check};

pub(crate) type CellId = usize;

/// A virtual cell directly west of the origin, so that the IP's entry path is an ordinary wire.
pub(crate) const START_CELL: CellId = 0;

#[derive(Clone)]
pub(crate) struct Layout<'a> {
    pub(crate) original: &'a OriginalProgram<'a>,
    pub(crate) cells: Vec<Cell>,
    pub(crate) wires: Vec<Wire>,
    pub(crate) constraints: Vec<[CellId; 2]>,
    /// One per alias group of the original program.
    pub(crate) placements: Vec<Placement>,
    /// The minimum row count, including blank rows.
    pub(crate) min_height: usize,
    /// Whether text inside an alias group is preserved even if it is never read.
    pub(crate) keeps_labels: bool,
    /// Whether a result must have every comment and label intact.
    pub(crate) keeps_comments: bool,
    /// The first cell that `make-room` has freed.
    pub(crate) first_freed_cell: Option<CellId>,
    /// The non-blank cells of each comment.
    comments: Rc<[Vec<CellId>]>,
    /// The jumps whose distance may change.
    jumps: Vec<Jump>,
    address_sites: Vec<addresses::AddressSite>,
    cell_by_origin: Rc<FxHashMap<Vector, CellId>>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Cell {
    pub(crate) position: Vector,
    /// The original position; for a new cell, that of the cell for which it was created.
    pub(crate) origin: Vector,
    pub(crate) byte: u8,
    pub(crate) role: CellRole,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum CellRole {
    Step,
    /// An arrow or a `#`.
    Route,
    /// Not executed, but significant even if blank: a skipped cell, a call target or a freed cell.
    Reserved,
    Comment,
    Directive,
    Removed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Wire {
    pub(crate) from: CellId,
    pub(crate) to: CellId,
    /// The IP's delta at the start; `delta` is that at the end. They differ only in a broken wire.
    pub(crate) start_delta: Vector,
    pub(crate) delta: Vector,
    /// The delta with which the IP entered `to` in the old program.
    pub(crate) old_delta: Vector,
    pub(crate) wraps: bool,
    /// The wire ignores obstacles: between two `;`, or from a `j` to its last skipped cell.
    pub(crate) is_jump: bool,
}

/// A `j` with a constant positive distance, and the last cell that it skips.
#[derive(Clone, Copy, PartialEq)]
struct Jump {
    node: NodeId,
    from: CellId,
    last_skipped: CellId,
    delta: Vector,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Placement {
    pub(crate) shift: Vector,
    pub(crate) policy: PlacementPolicy,
}

/// How an alias group is treated when the surrounding cells shift.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum PlacementPolicy {
    Movable,
    /// Fixed; other cells cannot shift across it.
    Pinned,
    /// Not shifted; text may shift across it, and a variable that text covers is relocated.
    Relocatable,
    /// Like `Relocatable`, but never relocated.
    Placed,
}

impl<'a> Layout<'a> {
    pub(crate) fn find_cell(&self, origin: Vector) -> Option<CellId> {
        self.cell_by_origin.get(&origin).copied()
    }

    /// Iterates over all cells except `START_CELL` and removed cells.
    pub(crate) fn iter_cells(&self) -> impl Iterator<Item = (CellId, &Cell)> {
        self.cells.iter().enumerate().skip(1).filter(|(_, cell)| cell.role != CellRole::Removed)
    }

    pub(crate) fn add_cell(
        &mut self,
        position: Vector,
        origin: Vector,
        byte: u8,
        role: CellRole,
    ) -> CellId {
        self.cells.push(Cell { position, origin, byte, role });
        self.cells.len() - 1
    }

    /// Adds a wire, which wraps unless `to` is ahead of `from` along `delta`.
    fn add_wire(
        &mut self,
        from: CellId,
        to: CellId,
        delta: Vector,
        old_delta: Vector,
    ) -> &mut Wire {
        let displacement = self.cells[to].position - self.cells[from].position;
        let wraps = displacement.x * delta.x + displacement.y * delta.y <= 0;
        let wire = Wire { from, to, start_delta: delta, delta, old_delta, wraps, is_jump: false };
        self.wires.push_mut(wire)
    }

    /// Replaces the distance constraint between `from` and `to` by a variable-length wire.
    fn relax_constraint(&mut self, from: CellId, to: CellId, delta: Vector) -> &mut Wire {
        self.constraints.retain(|&constraint| constraint != [from.min(to), from.max(to)]);
        self.add_wire(from, to, delta, delta)
    }

    pub(crate) fn remove_cells(&mut self, is_removed: impl Fn(&Cell) -> bool) {
        self.cells
            .iter_mut()
            .skip(1)
            .filter(|cell| is_removed(cell))
            .for_each(|cell| cell.role = CellRole::Removed);
        self.constraints.retain(|constraint| {
            constraint.iter().all(|&cell| self.cells[cell].role != CellRole::Removed)
        });
    }

    pub(crate) fn get_constraint_region(&self, [a, b]: [CellId; 2]) -> Region {
        grid::compute_bounds(self.cells[a].position, self.cells[b].position)
    }

    /// The bounding box of the origin and all cells.
    pub(crate) fn compute_bounds(&self) -> Region {
        let cells = self.iter_cells().map(|(_, cell)| Region::from_cell(cell.position));
        cells.fold(Region::from_cell(Vector::ZERO), |hull, cell| hull.union(&cell))
    }

    /// The region that code may occupy. A fitted playfield may grow unless its size is observable.
    pub(crate) fn get_code_limits(&self) -> Option<Region> {
        let (source, observes_size) = (self.original.source, self.original.observes_size);
        let playfield = source.playfield()?;
        let [x, y] = [0, 1].map(|axis| {
            let is_fixed = source.dialect().playfield.is_some() || observes_size[axis];
            if is_fixed { playfield.max.to_array()[axis] } else { MAX_CELL_COUNT as i64 }
        });
        Some(Region { max: Vector::xy(x, y), ..playfield })
    }

    fn iter_group_regions(&self, group: usize) -> impl Iterator<Item = Region> {
        let shift = self.placements[group].shift;
        self.original.alias_groups[group]
            .regions
            .iter()
            .map(move |&region| grid::shift_region(region, shift))
    }

    /// Iterates over the text that belongs to `group`: initial contents and labels.
    fn iter_group_text(&self, group: usize) -> impl Iterator<Item = (Vector, u8)> {
        let group = &self.original.alias_groups[group];
        let rows = group.regions.iter().flat_map(|&region| self.original.source.rows_in(region));
        rows.flat_map(|row| row.cells()).filter(move |&(cell, byte)| {
            let is_used = || group.initialised_regions.iter().any(|region| region.contains(cell));
            byte != b' ' && (self.keeps_labels && self.find_cell(cell).is_none() || is_used())
        })
    }

    /// Keeps `group` at its address. Text may shift across it only if it contains no text.
    pub(crate) fn keep_address(&mut self, group: usize) {
        let has_no_text = self.original.alias_groups[group].initialised_regions.is_empty()
            && self.iter_group_text(group).next().is_none();
        self.placements[group].policy =
            if has_no_text { PlacementPolicy::Relocatable } else { PlacementPolicy::Pinned };
    }

    pub(crate) fn render(&self) -> Result<Source, RefactorError> {
        let mut grid = Grid::default();
        let data_cells = (0..self.placements.len()).flat_map(|group| {
            self.iter_group_text(group)
                .map(move |(cell, byte)| (cell + self.placements[group].shift, cell, byte))
        });
        let cells = self.iter_cells().map(|(_, cell)| (cell.position, cell.origin, cell.byte));
        for (position, origin, byte) in data_cells.chain(cells).filter(|&(_, _, byte)| byte != b' ')
        {
            if position.x < 0 || position.y < 0 {
                return Err(ErrorKind::OutOfBounds.with_cell(origin));
            }
            if grid::compute_bounds(Vector::ZERO, position).volume() > MAX_CELL_COUNT {
                return Err(ErrorKind::TooLarge.into());
            }
            grid.set(position, byte);
        }
        grid.extend_to(self.min_height);
        self.pad_playfield(&mut grid);
        grid.to_source(self.original.source)
    }

    /// Pads `grid` with blanks if a fitted playfield of observable size would shrink.
    fn pad_playfield(&self, grid: &mut Grid) {
        let Some(playfield) = self.original.source.playfield() else { return };
        let Playfield { width, height } = Playfield::STANDARD;
        let (Vector { x, y, .. }, [observes_width, observes_height]) =
            (playfield.max, self.original.observes_size);
        if self.original.source.dialect().playfield.is_none() {
            if observes_width && x >= width.into() {
                grid.pad_to(Vector::xy(x, grid.find_longest_row() as i64));
            }
            if observes_height && y >= height.into() {
                grid.pad_to(Vector::xy(0, y));
            }
        }
    }

    pub(crate) fn list_shifts(&self) -> Vec<Vector> {
        self.placements.iter().map(|placement| placement.shift).collect()
    }

    /// Renders the layout, and verifies that it is equivalent to the original program.
    pub(crate) fn render_verified(&self) -> Result<Source, RefactorError> {
        let source = self.render()?;
        self.verify_source(&source)?;
        Ok(source)
    }

    /// Validation is charged to the budget, but runs to completion even if that is exhausted.
    pub(crate) fn verify_source(&self, rendered: &Source) -> Result<(), RefactorError> {
        self.original
            .budget
            .spend(CHECK_COST_PER_CELL * self.cells.len() + rendered.bytes().len() / 4);
        check::check_equivalence(self.original, rendered, &self.list_shifts())
    }
}
