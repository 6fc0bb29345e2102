//! A maze router that places a chain in the blanks between other paths, adding the fewest bytes.
//!
//! A search state is a cell, a direction and the number of segments placed so far. A blank inside a
//! row costs nothing, and a cell past the row's end costs the padding up to it. So `1+2*` at the
//! end of a long row moves into the gaps of the next, with turns and bridges as needed.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use funge_core::{Region, Vector};

use super::chain::Chain;
use super::obstacle_map::{ObstacleMap, get_direction_index};
use super::route::get_arrow_byte;
use super::{CellRole, Layout};
use crate::grid;

/// Costs, in units of one traversed cell. Short routes with few arrows leave more cells free.
const ADDED_BYTE_COST: u32 = 8;
const TURN_COST: u32 = 6;
const BRIDGE_COST: u32 = 9;

/// Per-chain limits, so that one chain cannot exhaust the search budget.
const MAX_SEARCH_NODES: usize = 40_000;
const MAX_STATE_COUNT: u64 = 4_000_000;
const COST_PER_NODE: usize = 2;

#[derive(Clone, Copy, PartialEq)]
enum RouterMove {
    Advance,
    Turn,
    Bridge,
    PlaceSegment,
}

/// A reached state, in which the IP enters `cell` with `delta`.
#[derive(Clone, Copy)]
struct SearchNode {
    cell: Vector,
    delta: Vector,
    placed_count: usize,
    cost: u32,
    /// The index of the predecessor node, and the move from it.
    parent: Option<(usize, RouterMove)>,
    /// The index of the node at which the IP last turned; 0 if it has not turned.
    last_turn: usize,
}

struct MazeRouter<'a> {
    layout: &'a Layout<'a>,
    chain: &'a Chain,
    obstacles: ObstacleMap,
    region: Region,
    nodes: Vec<SearchNode>,
    /// The minimum known cost of each state.
    costs: Vec<u32>,
    open_set: BinaryHeap<Reverse<(u32, u32)>>,
}

impl Layout<'_> {
    /// Returns `None` if no route exists; the layout must then be discarded.
    pub(crate) fn route_chain(&mut self, chain: &Chain) -> Option<()> {
        let cells = Vec::from_iter(
            chain.segments.iter().flatten().map(|&(id, _)| (id, self.cells[id].role)),
        );
        let region = grid::expand_region(self.compute_bounds(), 1);
        cells.iter().for_each(|&(id, _)| self.cells[id].role = CellRole::Removed);
        let path = MazeRouter::new(self, chain, region)?.find_path()?;
        cells.iter().for_each(|&(id, role)| self.cells[id].role = role);

        let (origin, mut from) = (self.cells[chain.from].origin, chain.from);
        for pair in path.windows(2) {
            let (SearchNode { cell, delta, placed_count, .. }, (_, step)) =
                (pair[0], pair[1].parent?);
            let (first, last) = match step {
                RouterMove::Advance => continue,
                RouterMove::Turn => {
                    let id =
                        self.add_cell(cell, origin, get_arrow_byte(pair[1].delta), CellRole::Route);
                    (id, id)
                }
                RouterMove::Bridge => self.add_bridge(cell, delta, origin),
                RouterMove::PlaceSegment => {
                    let segment = &chain.segments[placed_count];
                    for &(id, distance) in segment {
                        self.cells[id].position = cell + delta * distance;
                    }
                    let is_inner = |id| segment[1..].iter().any(|it| it.0 == id);
                    for wire in self.wires.iter_mut().filter(|wire| is_inner(wire.to)) {
                        (wire.start_delta, wire.delta) = (delta, delta);
                    }
                    (segment[0].0, segment[segment.len() - 1].0)
                }
            };
            self.add_wire(from, first, delta, delta);
            from = last;
        }
        if let Some(last) = chain.last_wire {
            self.add_wire(from, last.to, path.last()?.delta, last.old_delta);
        }
        Some(())
    }
}

impl<'a> MazeRouter<'a> {
    fn new(layout: &'a Layout<'a>, chain: &'a Chain, region: Region) -> Option<Self> {
        let mut obstacles = ObstacleMap::new(layout, |it| layout.is_relocatable_variable(it));
        let is_present = |cell: usize| layout.cells[cell].role != CellRole::Removed;
        let wires = layout.wires.iter().filter(|wire| is_present(wire.to));
        wires.for_each(|wire| obstacles.add_wire(layout, wire));
        let region = region.intersection(&obstacles.region)?;
        let state_count = 4 * region.volume() * (chain.segments.len() as u64 + 1);
        layout.original.budget.spend(region.volume() as usize / 4);
        let costs =
            (state_count <= MAX_STATE_COUNT).then(|| vec![u32::MAX; state_count as usize])?;
        let (nodes, open_set) = Default::default();
        Some(Self { layout, chain, obstacles, region, nodes, costs, open_set })
    }

    fn find_path(mut self) -> Option<Vec<SearchNode>> {
        let Chain { from, start_delta, last_wire, ref segments } = *self.chain;
        let goal = last_wire.map(|wire| (self.layout.cells[wire.to].position, wire.delta));
        let accepts_any_delta =
            last_wire.is_some_and(|it| self.layout.accepts_any_delta(it.to, &self.obstacles));
        let cell = self.layout.cells[from].position + start_delta;
        self.enqueue_node(SearchNode {
            cell,
            delta: start_delta,
            placed_count: 0,
            cost: 0,
            parent: None,
            last_turn: 0,
        });
        while let Some(Reverse((_, index))) = self.open_set.pop() {
            if self.nodes.len() > MAX_SEARCH_NODES
                || !self.layout.original.budget.spend(COST_PER_NODE)
            {
                return None;
            }
            let (index, node) = (index as usize, self.nodes[index as usize]);
            let is_at_goal =
                |(cell, delta)| node.cell == cell && (accepts_any_delta || node.delta == delta);
            if node.placed_count == segments.len() && goal.is_none_or(is_at_goal) {
                let get_parent = |node: &SearchNode| Some(self.nodes[node.parent?.0]);
                let mut path = Vec::from_iter(std::iter::successors(Some(node), get_parent));
                path.reverse();
                return Some(path);
            }
            if node.cost == self.costs[self.get_state_index(&node)]
                && self.is_passable(node.cell, &node)
            {
                self.expand_node(index);
            }
        }
        None
    }

    fn expand_node(&mut self, index: usize) {
        let node @ SearchNode { cell, delta, .. } = self.nodes[index];
        let usage = self.obstacles.get_usage(cell);
        let create_successor = |step, cells: i64, cost| SearchNode {
            cell: cell + delta * cells,
            cost: node.cost + cost,
            parent: Some((index, step)),
            ..node
        };
        let byte_cost = self.get_byte_cost(cell, delta);
        self.enqueue_node(create_successor(
            RouterMove::Advance,
            1,
            1 + if delta.y == 0 { byte_cost } else { 0 },
        ));
        for turn in [delta.rotate_left(), delta.rotate_right()] {
            // An arrow does not affect a wire that already has its direction.
            if !usage.is_reserved && usage.direction_mask & !(1 << get_direction_index(turn)) == 0 {
                self.enqueue_node(SearchNode {
                    cell: cell + turn,
                    delta: turn,
                    last_turn: index,
                    ..create_successor(RouterMove::Turn, 0, TURN_COST + byte_cost)
                });
            }
        }
        if usage.is_unused() && self.obstacles.get_usage(cell + delta).is_blocked() {
            self.enqueue_node(create_successor(RouterMove::Bridge, 2, BRIDGE_COST + byte_cost));
        }
        let Some(segment) = self.chain.segments.get(node.placed_count) else { return };
        let length = segment[segment.len() - 1].1 + 1;
        let mut cells = (0..length).map(|distance| cell + delta * distance);
        let fits =
            |it: Vector| self.region.contains(it) && self.obstacles.get_usage(it).is_unused();
        if cells.clone().all(fits) && cells.clone().skip(1).all(|it| self.is_passable(it, &node)) {
            let cost = cells.by_ref().map(|it| 1 + self.get_byte_cost(it, delta)).sum();
            self.enqueue_node(SearchNode {
                placed_count: node.placed_count + 1,
                ..create_successor(RouterMove::PlaceSegment, length, cost)
            });
        }
    }

    /// The cost of the bytes that a character at `cell` adds. On a horizontal route, the padding
    /// has already been charged to the preceding cells.
    fn get_byte_cost(&self, cell: Vector, delta: Vector) -> u32 {
        let added_bytes = self.obstacles.count_added_bytes(cell) as u32;
        ADDED_BYTE_COST
            * match delta.x {
                0 => added_bytes,
                1 => added_bytes.min(1),
                _ => 0,
            }
    }

    /// Whether `cell` has no obstacle, and the path to `node` has not visited it.
    fn is_passable(&self, cell: Vector, node: &SearchNode) -> bool {
        let turns = std::iter::successors(Some(node.last_turn), |&it| {
            (it != 0).then(|| self.nodes[it].last_turn)
        });
        let mut path_segments =
            turns.map(|it| (self.nodes[it].cell, self.nodes[self.nodes[it].last_turn].cell));
        !self.obstacles.get_usage(cell).is_blocked()
            && (node.parent.is_none()
                || !path_segments.any(|(a, b)| grid::compute_bounds(a, b).contains(cell)))
    }

    fn get_state_index(&self, node: &SearchNode) -> usize {
        let cell = node.cell.y * (self.region.max.x + 1) + node.cell.x;
        (cell as usize * 4 + get_direction_index(node.delta)) * (self.chain.segments.len() + 1)
            + node.placed_count
    }

    fn enqueue_node(&mut self, node: SearchNode) {
        let is_complete =
            self.chain.last_wire.is_none() && node.placed_count == self.chain.segments.len();
        if !is_complete {
            if !self.region.contains(node.cell)
                || node.cost >= self.costs[self.get_state_index(&node)]
            {
                return;
            }
            let state_index = self.get_state_index(&node);
            self.costs[state_index] = node.cost;
        }
        let displacement = self
            .chain
            .last_wire
            .map_or(Vector::ZERO, |it| self.layout.cells[it.to].position - node.cell);
        let min_remaining_cost = ((displacement.x.abs() + displacement.y.abs()) as usize)
            .max(self.chain.segments.len() - node.placed_count);
        self.open_set
            .push(Reverse((node.cost + min_remaining_cost as u32, self.nodes.len() as u32)));
        self.nodes.push(node);
    }
}
