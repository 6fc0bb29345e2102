//! Chains: consecutive instructions on a single path, which can be placed anywhere.

use funge_core::Vector;

use super::adjacency::Adjacency;
use super::obstacle_map::ObstacleMap;
use super::route::sets_absolute_delta;
use super::{CellId, CellRole, Layout, Wire};

/// A chain that has been ripped up and remains to be routed.
pub(crate) struct Chain {
    pub(super) from: CellId,
    pub(super) start_delta: Vector,
    pub(super) segments: Vec<Segment>,
    /// The chain's final wire; `None` if its last instruction ends the thread.
    pub(super) last_wire: Option<Wire>,
}

/// One instruction, or collinear cells such as a string, each with its distance from the first.
pub(super) type Segment = Vec<(CellId, i64)>;

/// One element of a chain, before rip-up.
struct ChainLink {
    /// The cells to place again; empty for an arrow or a bridge.
    segment: Segment,
    removed_cells: Vec<CellId>,
    /// The distance constraint of a `#`.
    bridge_constraint: Option<[CellId; 2]>,
    /// The index of the outgoing wire.
    exit: Option<usize>,
}

impl Chain {
    /// The cells of the first half of the segments.
    pub(crate) fn list_first_half(&self) -> Vec<CellId> {
        self.segments[..self.segments.len() / 2].iter().flatten().map(|&(cell, _)| cell).collect()
    }
}

impl Layout<'_> {
    /// Removes wire `first_wire`, up to `max_length` following segments, and the arrows before,
    /// between and after them. On `None`, the layout is unchanged.
    pub(crate) fn rip_up_chain(&mut self, first_wire: usize, max_length: usize) -> Option<Chain> {
        let (adjacency, obstacles) =
            (Adjacency::new(self), ObstacleMap::new(self, |it| self.is_relocatable_variable(it)));
        let link = |wire: usize| self.find_link(&self.wires[wire], &adjacency, &obstacles);
        let start_wire = self.wires[first_wire];
        let is_after_arrow = matches!(adjacency.incoming[start_wire.from][..], [wire]
            if link(wire).is_some_and(|it| it.segment.is_empty()));
        if is_after_arrow || start_wire.is_jump {
            return None;
        }
        let (mut wires, mut links, mut segment_count) = (vec![first_wire], Vec::new(), 0);
        let mut last_wire = Some(first_wire);
        while let Some(next_link) = last_wire
            .and_then(link)
            .filter(|it| it.segment.is_empty() || segment_count < max_length)
        {
            if next_link.exit.is_some_and(|exit| wires.contains(&exit)) {
                return None;
            }
            (last_wire, segment_count) =
                (next_link.exit, segment_count + usize::from(!next_link.segment.is_empty()));
            wires.extend(last_wire);
            links.push(next_link);
        }
        if links.is_empty() {
            return None;
        }
        let last_wire = last_wire.map(|wire| self.wires[wire]);
        for link in &links {
            link.removed_cells.iter().for_each(|&cell| self.cells[cell].role = CellRole::Removed);
            self.constraints.retain(|&constraint| Some(constraint) != link.bridge_constraint);
        }
        let mut indices = 0..;
        self.wires.retain(|_| !indices.next().is_some_and(|index| wires.contains(&index)));
        let segments = links.into_iter().map(|it| it.segment).filter(|it| !it.is_empty()).collect();
        Some(Chain {
            from: start_wire.from,
            start_delta: start_wire.start_delta,
            segments,
            last_wire,
        })
    }

    /// The link at the end of `wire`; `None` if another path depends on its position.
    fn find_link(
        &self,
        wire: &Wire,
        adjacency: &Adjacency,
        obstacles: &ObstacleMap,
    ) -> Option<ChainLink> {
        let Adjacency { incoming, outgoing, constraints } = adjacency;
        let (id, cell) = (wire.to, &self.cells[wire.to]);
        let is_free = |id: CellId| !obstacles.get_usage(self.cells[id].position).has_data;
        if incoming[id].len() != 1
            || wire.is_jump
            || cell.role == CellRole::Reserved
            || !is_free(id)
        {
            return None;
        }
        let is_absolute = || sets_absolute_delta(self.original.source, cell.byte);
        let create_routing_link = |removed_cells, bridge_constraint, exit| ChainLink {
            segment: Vec::new(),
            removed_cells,
            bridge_constraint,
            exit: Some(exit),
        };
        match (cell.role, &outgoing[id][..], &constraints[id][..]) {
            (CellRole::Route, &[exit], []) if is_absolute() => {
                Some(create_routing_link(vec![id], None, exit))
            }
            (CellRole::Route, [], &[constraint]) => {
                // The wire after a `#` starts at the skipped cell, which another path may execute.
                let skipped = constraint[usize::from(constraint[0] == id)];
                let continues_straight =
                    |&&index: &&usize| self.wires[index].start_delta == wire.delta;
                let [&exit] =
                    Vec::from_iter(outgoing[skipped].iter().filter(continues_straight))[..]
                else {
                    return None;
                };
                let is_exclusive =
                    incoming[skipped].len() + outgoing[skipped].len() + constraints[skipped].len()
                        == 2;
                let is_shared =
                    incoming[skipped].iter().any(|&it| self.wires[it].delta == wire.delta);
                let removed_cells =
                    Vec::from_iter([id].into_iter().chain(is_exclusive.then_some(skipped)));
                (!is_shared && is_free(skipped) || is_exclusive)
                    .then(|| create_routing_link(removed_cells, Some(constraint), exit))
            }
            (CellRole::Step, ..)
                if cell.byte == b' ' || !is_absolute() || outgoing[id].is_empty() =>
            {
                let segment = self.collect_segment(wire, adjacency)?;
                let exit = outgoing[segment.last()?.0].first().copied();
                let link =
                    ChainLink { segment, removed_cells: Vec::new(), bridge_constraint: None, exit };
                link.segment.iter().all(|&(cell, _)| is_free(cell)).then_some(link)
            }
            _ => None,
        }
    }

    /// The end cell of `wire`, and the following cells that have distance constraints to it.
    fn collect_segment(&self, wire: &Wire, adjacency: &Adjacency) -> Option<Segment> {
        let Adjacency { incoming, outgoing, constraints } = adjacency;
        let (start, delta) = (self.cells[wire.to].position, wire.delta);
        let distance = |cell: CellId| {
            let displacement = self.cells[cell].position - start;
            Some(displacement.x * delta.x + displacement.y * delta.y)
                .filter(|&it| it >= 0 && delta * it == displacement)
        };
        let (mut segment, mut cell, mut max_distance) = (Vec::new(), wire.to, 0);
        loop {
            let current_distance = distance(cell).filter(|&it| {
                segment.last().is_none_or(|&(_, last_distance)| it > last_distance)
            })?;
            segment.push((cell, current_distance));
            for &neighbour in constraints[cell].iter().flatten() {
                max_distance = max_distance.max(distance(neighbour)?);
            }
            let continues_straight =
                |&it: &usize| self.wires[it].start_delta == delta && !self.wires[it].is_jump;
            if incoming[cell].len() > 1
                || outgoing[cell].len() > 1
                || !outgoing[cell].iter().all(continues_straight)
            {
                return None;
            }
            if max_distance == current_distance {
                return Some(segment);
            }
            // The operand of `'` has no incoming wire.
            let operand = constraints[cell]
                .iter()
                .flatten()
                .find(|&&it| it != cell && incoming[it].is_empty());
            cell = outgoing[cell].first().map(|&it| self.wires[it].to).or(operand.copied())?;
        }
    }
}
