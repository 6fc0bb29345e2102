//! Reroutes broken wires: maze routing with rip-up and reroute.
//!
//! A broken wire is ripped up together with its unshared arrows. An A* search over cells and
//! directions then finds a path between its ends, using arrows for turns and `#` for crossings. If
//! one route blocks another, the wires are rerouted in a different order. A route that turns onto a
//! line with an opposing wire uses `>#<`, which the opposing wire passes through.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use funge_core::analysis::program::enumerate_successors;
use funge_core::syntax::instruction::{Instruction, Op};
use funge_core::vm::step::{Cursor, Mode};
use funge_core::{Source, Vector};

use super::adjacency::Adjacency;
use super::obstacle_map::{CellUsage, ObstacleMap, get_direction_index};
use super::{Cell, CellId, CellRole, Layout, Wire};
use crate::{ErrorKind, RefactorError};

/// Costs, in units of one traversed cell. Wrapping reduces readability, so it costs the most.
const TURN_COST: i64 = 6;
const BRIDGE_COST: i64 = 10;
const MERGE_COST: i64 = 40;
const WRAP_COST: i64 = 200;
const ADDED_BYTE_COST: i64 = 2;
const MAX_ROUTING_ATTEMPTS: usize = 12;

/// In the order of [`Vector::CARDINALS`].
const ARROWS: [Op; 4] = [Op::East, Op::West, Op::North, Op::South];

/// A cell, and the delta with which the IP enters it.
type SearchState = (Vector, Vector);

pub(super) fn get_arrow_byte(delta: Vector) -> u8 {
    Instruction::from_op(ARROWS[get_direction_index(delta)]).character as u8
}

pub(super) fn get_bridge_byte() -> u8 {
    Instruction::from_op(Op::Bridge).character as u8
}

/// Whether the exit deltas of instruction `byte` are independent of the incoming delta.
pub(super) fn sets_absolute_delta(source: &Source, byte: u8) -> bool {
    let [east, west] = [Vector::EAST, Vector::WEST].map(|delta| {
        enumerate_successors(
            source,
            Cursor { position: Vector::ZERO, delta, mode: Mode::Code },
            byte.into(),
        )
    });
    east == west && east.iter().all(|successor| successor.delta.is_some())
}

impl Layout<'_> {
    /// For each wire, whether the IP would miss its end cell or hit an obstacle before it.
    pub(crate) fn find_broken_wires(&self) -> Vec<bool> {
        let obstacles = ObstacleMap::new(self, |_| false);
        let is_broken = |wire: &Wire| {
            let displacement = self.cells[wire.to].position - self.cells[wire.from].position;
            let (parallel, perpendicular) = (
                displacement.x * wire.delta.x + displacement.y * wire.delta.y,
                displacement.x * wire.delta.y + displacement.y * wire.delta.x,
            );
            let mut usages =
                obstacles.iter_wire_cells(self, wire).map(|cell| obstacles.get_usage(cell));
            wire.start_delta != wire.delta
                || perpendicular != 0
                || (parallel <= 0) != wire.wraps
                || !wire.is_jump && usages.any(|usage| usage.is_blocked())
        };
        self.wires.iter().map(is_broken).collect()
    }

    /// Removes the wires whose index satisfies `is_broken`, and their unshared arrows except those
    /// that satisfy `is_kept`. Returns the connections to reroute.
    pub(crate) fn rip_up(
        &mut self,
        is_broken: impl Fn(usize) -> bool,
        is_kept: impl Fn(CellId) -> bool,
    ) -> Vec<Wire> {
        let Adjacency { incoming, outgoing, constraints } = Adjacency::new(self);
        let obstacles = ObstacleMap::new(self, |_| false);
        let is_removable = |layout: &Self, id: CellId| {
            let (cell, usage) = (&layout.cells[id], obstacles.get_usage(layout.cells[id].position));
            cell.role == CellRole::Route
                && incoming[id].len() == 1
                && outgoing[id].len() == 1
                && !is_kept(id)
                && !usage.has_data
                && constraints[id].is_empty()
                && sets_absolute_delta(layout.original.source, cell.byte)
        };
        let (mut is_removed, mut unrouted_wires) = (vec![false; self.wires.len()], Vec::new());
        for index in (0..self.wires.len()).filter(|&index| is_broken(index)) {
            if std::mem::replace(&mut is_removed[index], true) {
                continue;
            }
            let (mut first, mut last) = (self.wires[index], self.wires[index]);
            while is_removable(self, first.from)
                && !std::mem::replace(&mut is_removed[incoming[first.from][0]], true)
            {
                self.cells[first.from].role = CellRole::Removed;
                first = self.wires[incoming[first.from][0]];
            }
            while is_removable(self, last.to)
                && !std::mem::replace(&mut is_removed[outgoing[last.to][0]], true)
            {
                self.cells[last.to].role = CellRole::Removed;
                last = self.wires[outgoing[last.to][0]];
            }
            unrouted_wires.push(Wire { from: first.from, start_delta: first.start_delta, ..last });
        }
        let mut is_removed = is_removed.into_iter();
        self.wires.retain(|_| is_removed.next() == Some(false));
        unrouted_wires
    }

    pub(crate) fn route_wires(
        &mut self,
        mut unrouted_wires: Vec<Wire>,
    ) -> Result<(), RefactorError> {
        let mut error = None;
        for _ in 0..MAX_ROUTING_ATTEMPTS {
            let (mut candidate, mut obstacles) = (self.clone(), ObstacleMap::new(self, |_| false));
            self.wires.iter().for_each(|wire| obstacles.add_wire(self, wire));
            let Some(failed_index) = unrouted_wires.iter().position(|unrouted_wire| {
                candidate.route_wire(unrouted_wire, &mut obstacles).is_none()
            }) else {
                *self = candidate;
                return Ok(());
            };
            error = error.or(Some(
                ErrorKind::NoRoute.with_cell(self.cells[unrouted_wires[failed_index].from].origin),
            ));
            if failed_index == 0 || self.original.budget.get_remaining() == 0 {
                break;
            }
            unrouted_wires[..=failed_index].rotate_right(1);
        }
        Err(error.unwrap_or(ErrorKind::NoRoute.into()))
    }

    fn route_wire(&mut self, unrouted_wire: &Wire, obstacles: &mut ObstacleMap) -> Option<()> {
        let path = self.find_path(unrouted_wire, obstacles)?;
        let (origin, first_wire) = (self.cells[unrouted_wire.from].origin, self.wires.len());
        let mut from = unrouted_wire.from;
        for pair in path.windows(2) {
            let [(cell, delta), (next, next_delta)] = [pair[0], pair[1]];
            let (first, last) = if next_delta != delta {
                let turn = self.add_cell(cell, origin, get_arrow_byte(next_delta), CellRole::Route);
                match obstacles.get_usage(cell).direction_mask
                    & 1 << get_direction_index(-next_delta)
                {
                    0 => (turn, turn),
                    _ => (turn, self.add_bypass(turn, next_delta, obstacles)),
                }
            } else if next == cell + delta * 2 {
                self.add_bridge(cell, delta, origin)
            } else {
                continue;
            };
            obstacles.add_text(cell);
            self.add_wire(from, first, delta, delta);
            from = last;
        }
        self.add_wire(from, unrouted_wire.to, path.last()?.1, unrouted_wire.old_delta);
        self.wires[first_wire..].iter().for_each(|wire| obstacles.add_wire(self, wire));
        Some(())
    }

    /// Adds a `#` at `cell`. Returns its id and that of the skipped cell.
    pub(super) fn add_bridge(
        &mut self,
        cell: Vector,
        delta: Vector,
        origin: Vector,
    ) -> (CellId, CellId) {
        let bridge = self.add_cell(cell, origin, get_bridge_byte(), CellRole::Route);
        let skipped = self.add_cell(cell + delta, origin, b' ', CellRole::Reserved);
        self.constraints.push([bridge, skipped]);
        (bridge, skipped)
    }

    /// Adds the `#<` that lets an opposing wire skip the arrow `turn`. Returns the last added cell.
    fn add_bypass(&mut self, turn: CellId, delta: Vector, obstacles: &mut ObstacleMap) -> CellId {
        let Cell { position, origin, .. } = self.cells[turn];
        let (bridge, skipped) = self.add_bridge(position + delta, delta, origin);
        self.cells[skipped].byte = get_arrow_byte(-delta);
        self.constraints.push([turn, bridge]);
        self.add_wire(turn, bridge, delta, delta);
        [bridge, skipped]
            .into_iter()
            .for_each(|cell| obstacles.add_text(self.cells[cell].position));
        skipped
    }

    /// Whether a wire may enter `cell` from any direction.
    pub(super) fn accepts_any_delta(&self, cell: CellId, obstacles: &ObstacleMap) -> bool {
        let cell = &self.cells[cell];
        sets_absolute_delta(self.original.source, cell.byte)
            && !obstacles.get_usage(cell.position).has_data
            && cell.role != CellRole::Reserved
    }

    /// The minimum-cost path from the cell after the start of `unrouted_wire` to its end.
    fn find_path(&self, unrouted_wire: &Wire, obstacles: &ObstacleMap) -> Option<Vec<SearchState>> {
        let (source, region, goal) =
            (self.original.source, obstacles.region, self.cells[unrouted_wire.to]);
        let accepts_any_delta = self.accepts_any_delta(unrouted_wire.to, obstacles);
        let directions =
            &Vector::CARDINALS[..2 * source.dialect().language.dimension_count().min(2)];
        let enter_cell = |cell: Vector, delta: Vector| match region.contains(cell) {
            true => Some(((cell, delta), 0)),
            false if obstacles.is_wrap_blocked(cell, delta) => None,
            false => Some((
                (cell + delta * *region.intersect_line(cell, delta)?.start() as i64, delta),
                WRAP_COST,
            )),
        };
        let encode_state =
            |(cell, delta): SearchState| 4 * obstacles.get_index(cell) + get_direction_index(delta);
        let decode_state = |encode_state: usize| {
            (obstacles.get_position(encode_state / 4), Vector::CARDINALS[encode_state % 4])
        };
        let is_blocked = |cell| obstacles.get_usage(cell).is_blocked();
        let has_only_parallel_wires = |cell, delta: Vector| {
            let (usage, axis_mask) = (
                obstacles.get_usage(cell),
                1 << get_direction_index(delta) | 1 << get_direction_index(-delta),
            );
            region.contains(cell)
                && CellUsage { direction_mask: usage.direction_mask & !axis_mask, ..usage }
                    .is_unused()
        };
        let estimate_remaining = |cell: Vector| {
            ((goal.position.x - cell.x).abs() + (goal.position.y - cell.y).abs()).min(WRAP_COST)
        };
        // For each state, the minimum known cost and the predecessor state.
        let mut best_paths = vec![(u32::MAX, 0_u32); 4 * region.volume() as usize];
        let start = encode_state(
            enter_cell(
                self.cells[unrouted_wire.from].position + unrouted_wire.start_delta,
                unrouted_wire.start_delta,
            )?
            .0,
        );
        best_paths[start].0 = 0;
        let mut open_set = BinaryHeap::from([Reverse((0, start as u32))]);
        while let Some(Reverse((estimate, current))) =
            open_set.pop().filter(|_| self.original.budget.spend(1))
        {
            let (cell, delta) = decode_state(current as usize);
            let cost = i64::from(best_paths[current as usize].0);
            if cost + estimate_remaining(cell) < estimate.into() {
                continue;
            }
            if cell == goal.position && (accepts_any_delta || delta == unrouted_wire.delta) {
                let get_parent = |&it: &usize| (it != start).then(|| best_paths[it].1 as usize);
                let path =
                    Vec::from_iter(std::iter::successors(Some(current as usize), get_parent));
                return Some(path.into_iter().rev().map(decode_state).collect());
            }
            if is_blocked(cell) {
                continue;
            }
            let (usage, byte_cost) =
                (obstacles.get_usage(cell), ADDED_BYTE_COST * obstacles.count_added_bytes(cell));
            let mut relax_edge = |cell, delta, edge_cost: i64| {
                let Some((next, wrap_cost)) = enter_cell(cell, delta) else { return };
                let (total_cost, best_path) =
                    (cost + edge_cost + wrap_cost, &mut best_paths[encode_state(next)]);
                if total_cost < best_path.0.into() {
                    *best_path = (total_cost as u32, current);
                    open_set.push(Reverse((
                        (total_cost + estimate_remaining(next.0)) as u32,
                        encode_state(next) as u32,
                    )));
                }
            };
            relax_edge(cell + delta, delta, 1);
            // An arrow does not affect a wire that already has its direction.
            for &turn in directions.iter().filter(|&&turn| turn != delta && turn != -delta) {
                if !usage.is_reserved
                    && usage.direction_mask & !(1 << get_direction_index(turn)) == 0
                {
                    relax_edge(cell + turn, turn, TURN_COST + byte_cost);
                } else if (0..3)
                    .all(|distance| has_only_parallel_wires(cell + turn * distance, turn))
                {
                    relax_edge(cell + turn * 3, turn, MERGE_COST + byte_cost);
                }
            }
            if usage.is_unused() && is_blocked(cell + delta) && region.contains(cell + delta * 2) {
                relax_edge(cell + delta * 2, delta, BRIDGE_COST + byte_cost);
            }
        }
        None
    }
}
