//! Frees cells on a path that cannot be lengthened in place, by inserting a U-shaped detour.
//!
//! ```text
//! 12+.@     →     v>+.@     Arrows replace two instructions, which move into the detour along with
//!                 1_        the free cells, shown as `_`. No other path crosses those two, so the
//!                 2_        cells below them are free once the text there has been shifted down.
//!                 >^
//! ```

use funge_core::Vector;

use super::adjacency::Adjacency;
use super::obstacle_map::{ObstacleMap, get_direction_index};
use super::route::get_arrow_byte;
use super::{CellId, CellRole, Layout, Wire};
use crate::budget::SHIFT_COST_PER_CELL;

impl<'a> Layout<'a> {
    /// Iterates over layouts with `cell_count` collinear free cells before `cell`, for an IP with
    /// `delta`. Each item includes those cells in execution order.
    pub(crate) fn propose_detours(
        &self,
        cell: CellId,
        delta: Vector,
        cell_count: usize,
    ) -> impl Iterator<Item = (Self, Vec<CellId>)> {
        let has_second_dimension = self.original.source.dialect().language.dimension_count() > 1;
        // South and east are tried first, since the text can grow in those directions.
        let side = Vector::xy(delta.y.abs(), delta.x.abs());
        let terminal_pairs = (0..=2).rev().filter(move |_| has_second_dimension).filter_map(
            move |preceding_count| {
                let mut layout = self.clone();
                Some((
                    layout.find_terminals(cell, delta, preceding_count)?,
                    layout,
                    preceding_count,
                ))
            },
        );
        terminal_pairs.flat_map(move |(terminals, layout, preceding_count)| {
            [side, -side].into_iter().filter_map(move |side| {
                let mut layout = layout.clone();
                let freed_cells =
                    layout.insert_detour(terminals, preceding_count, [delta, side], cell_count)?;
                Some((layout, freed_cells))
            })
        })
    }

    /// Two adjacent cells that only this path uses, of which `preceding_count` precede `cell`. A
    /// blank among them is added to the layout.
    fn find_terminals(
        &mut self,
        cell: CellId,
        delta: Vector,
        preceding_count: i64,
    ) -> Option<[CellId; 2]> {
        let first = self.cells[cell].position - delta * preceding_count;
        let terminals = [self.claim_cell(first, delta)?, self.claim_cell(first + delta, delta)?];
        let is_joined = |from, to| self.wires.iter().any(|it| (it.from, it.to) == (from, to));
        (is_joined(terminals[0], terminals[1])
            && (preceding_count < 2 || is_joined(terminals[1], cell)))
        .then_some(terminals)
    }

    fn claim_cell(&mut self, position: Vector, delta: Vector) -> Option<CellId> {
        self.original.budget.spend(SHIFT_COST_PER_CELL * self.cells.len()).then_some(())?;
        let mut obstacles = ObstacleMap::new(self, |_| true);
        self.wires.iter().for_each(|wire| obstacles.add_wire(self, wire));
        let usage = obstacles.get_usage(position);
        let is_constrained = self
            .constraints
            .iter()
            .any(|&constraint| self.get_constraint_region(constraint).contains(position));
        if is_constrained || usage.direction_mask & !(1 << get_direction_index(delta)) != 0 {
            return None;
        }
        let is_straight = |wire: &Wire| wire.delta == delta && !wire.is_jump;
        if let Some((id, cell)) = self.iter_cells().find(|(_, cell)| cell.position == position) {
            let Adjacency { incoming, outgoing, .. } = Adjacency::new(self);
            let is_single_straight_wire =
                |wires: &[usize]| matches!(*wires, [it] if is_straight(&self.wires[it]));
            let may_turn = cell.role == CellRole::Step || cell.byte == b' ';
            return (may_turn
                && usage.direction_mask == 0
                && is_single_straight_wire(&incoming[id])
                && is_single_straight_wire(&outgoing[id]))
            .then_some(id);
        }
        let crosses_position = |&wire: &usize| {
            obstacles.iter_wire_cells(self, &self.wires[wire]).any(|it| it == position)
        };
        let [index] = Vec::from_iter((0..self.wires.len()).filter(crosses_position))[..] else {
            return None;
        };
        let wire = Some(self.wires.swap_remove(index)).filter(is_straight)?;
        let id = self.add_cell(position, self.cells[wire.to].origin, b' ', CellRole::Route);
        self.add_wire(wire.from, id, delta, wire.old_delta);
        self.add_wire(id, wire.to, delta, wire.old_delta);
        Some(id)
    }

    /// Routes the path out at `terminals[0]` in direction `side`, and back in at `terminals[1]`.
    fn insert_detour(
        &mut self,
        terminals: [CellId; 2],
        preceding_count: i64,
        [delta, side]: [Vector; 2],
        cell_count: usize,
    ) -> Option<Vec<CellId>> {
        let origin = self.cells[terminals[0]].origin;
        let freed_cells = Vec::from_iter(
            (0..cell_count).map(|_| self.add_cell(origin, origin, b' ', CellRole::Removed)),
        );
        let is_step = |&cell: &CellId| self.cells[cell].role != CellRole::Route;
        let (before, after) = terminals.split_at(preceding_count as usize);
        let [before, after] =
            [before, after].map(|it| Vec::from_iter(it.iter().copied().filter(is_step)));
        let side_segments = match before.len() > after.len() {
            true => [before, [&freed_cells[..], &after].concat()],
            false => [[&before[..], &freed_cells].concat(), after],
        };
        let depth = side_segments[0].len().max(side_segments[1].len()) + 1;
        let mut outer_corners = terminals;
        for (end, outer_corner) in terminals.into_iter().zip(&mut outer_corners) {
            let plan = self.plan_gap(end, -side, depth).ok()?.remove(0);
            self.apply_shift(&plan);
            let position = self.cells[end].position + side * depth as i64;
            *outer_corner = self.add_cell(position, origin, b' ', CellRole::Route);
            self.constraints.push([end, *outer_corner]);
        }
        self.constraints.truncate(self.constraints.len() - 2);

        let terminal_positions = terminals.map(|cell| self.cells[cell].position);
        let inner_corners = terminal_positions
            .map(|position| self.add_cell(position, origin, b' ', CellRole::Route));
        self.wires.retain(|wire| [wire.from, wire.to] != terminals);
        for wire in &mut self.wires {
            wire.to = if wire.to == terminals[0] { inner_corners[0] } else { wire.to };
            wire.from = if wire.from == terminals[1] { inner_corners[1] } else { wire.from };
        }
        for cell in terminals {
            if self.cells[cell].role == CellRole::Route {
                self.cells[cell].role = CellRole::Removed;
            }
        }
        freed_cells.iter().for_each(|&cell| self.cells[cell].role = CellRole::Reserved);
        let segments = [
            (inner_corners[0], side, &side_segments[0][..], outer_corners[0]),
            (outer_corners[0], delta, &[], outer_corners[1]),
            (outer_corners[1], -side, &side_segments[1], inner_corners[1]),
        ];
        for (start, direction, cells, end) in segments {
            self.cells[start].byte = get_arrow_byte(direction);
            let mut previous = start;
            for &cell in cells {
                self.cells[cell].position = self.cells[previous].position + direction;
                self.add_wire(previous, cell, direction, delta);
                previous = cell;
            }
            self.add_wire(previous, end, direction, delta);
        }
        self.cells[inner_corners[1]].byte = get_arrow_byte(delta);
        self.constraints
            .extend((cell_count > 1).then(|| [freed_cells[0], freed_cells[cell_count - 1]]));
        Some(freed_cells)
    }
}
