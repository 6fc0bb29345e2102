//! Moves a straight sequence of instructions across the adjacent arrows.
//!
//! ```text
//! 12v         12+.v
//!   +    →        @
//!   .
//!   @
//! ```

use funge_core::Vector;

use super::adjacency::Adjacency;
use super::{CellId, CellRole, Layout};

impl Layout<'_> {
    /// Moves the instructions after the arrows at `arrow` to before them if `is_backward`,
    /// otherwise those before to after. On `None`, the layout is partially modified and must be
    /// discarded.
    pub(crate) fn move_across_arrows(&mut self, arrow: CellId, is_backward: bool) -> Option<()> {
        let Adjacency { incoming, outgoing, .. } = Adjacency::new(self);
        let get_single = |wires: &[usize]| wires.first().copied().filter(|_| wires.len() == 1);
        let is_constrained =
            |cell: CellId| self.constraints.iter().any(|constraint| constraint.contains(&cell));
        let is_arrow = |&cell: &CellId| {
            self.cells[cell].role == CellRole::Route
                && get_single(&incoming[cell]).and(get_single(&outgoing[cell])).is_some()
                && !is_constrained(cell)
        };
        let next = |&cell: &CellId| Some(self.wires[get_single(&outgoing[cell])?].to);
        let previous = |&cell: &CellId| Some(self.wires[get_single(&incoming[cell])?].from);
        // Each sequence of arrows is tried once, starting at its first arrow.
        Some(arrow).filter(|it| is_arrow(it) && previous(it).filter(is_arrow).is_none())?;
        let arrows = Vec::from_iter(std::iter::successors(Some(arrow), next).take_while(is_arrow));
        let is_straight_step = |&cell: &CellId| {
            let continues_straight = |&wire: &usize| {
                self.wires[wire].delta == self.wires[incoming[cell][0]].delta
                    && !self.wires[wire].is_jump
            };
            self.cells[cell].role == CellRole::Step
                && incoming[cell].len() == 1
                && outgoing[cell].len() <= 1
                && outgoing[cell].iter().all(continues_straight)
        };
        let mut sequence = match is_backward {
            true => Vec::from_iter(
                std::iter::successors(next(arrows.last()?), next).take_while(is_straight_step),
            ),
            false => Vec::from_iter(
                std::iter::successors(previous(&arrow), previous).take_while(is_straight_step),
            ),
        };
        while self.constraints.iter().any(|[a, b]| sequence.contains(a) != sequence.contains(b)) {
            sequence.pop();
        }
        if !is_backward {
            sequence.reverse();
        }
        let (first, last, last_arrow) = (*sequence.first()?, *sequence.last()?, *arrows.last()?);
        // The sequence is removed from between two wires, and inserted into a third.
        let (entry_wire, exit_wire) = (incoming[first][0], get_single(&outgoing[last]));
        let target_wire = if is_backward { incoming[arrow][0] } else { outgoing[last_arrow][0] };
        self.insert_sequence(&sequence, target_wire)?;
        let (old_entry, old_target) = (self.wires[entry_wire], self.wires[target_wire]);
        let delta = old_target.delta;
        for &cell in &sequence[..sequence.len() - 1] {
            let wire = &mut self.wires[outgoing[cell][0]];
            (wire.start_delta, wire.delta, wire.wraps) = (delta, delta, false);
        }
        self.wires[target_wire] =
            super::Wire { to: first, old_delta: old_entry.old_delta, ..old_target };
        self.wires[entry_wire] = super::Wire { from: last, wraps: false, ..old_target };
        match exit_wire {
            Some(exit_wire) => {
                let wire = &mut self.wires[exit_wire];
                (wire.from, wire.wraps) = (old_entry.from, wire.wraps || old_entry.wraps);
            }
            // The sequence ends the program, so the arrows become unreachable.
            None => {
                arrows.iter().for_each(|&cell| self.cells[cell].role = CellRole::Removed);
                self.wires.retain(|wire| !arrows.contains(&wire.to));
            }
        }
        Some(())
    }

    /// Frees cells at the end of `target_wire` and moves `sequence` there. Does not update any
    /// wire.
    fn insert_sequence(&mut self, sequence: &[CellId], target_wire: usize) -> Option<()> {
        let distance = |pair: &[CellId]| {
            let displacement = self.cells[pair[1]].position - self.cells[pair[0]].position;
            let is_string = self
                .constraints
                .iter()
                .any(|constraint| constraint.contains(&pair[0]) && constraint.contains(&pair[1]));
            if is_string { displacement.x.abs() + displacement.y.abs() } else { 1 }
        };
        let distances = Vec::from_iter(sequence.windows(2).map(distance).chain([1]));
        let (gap_size, wire) = (distances.iter().sum::<i64>(), self.wires[target_wire]);
        let plan = self.plan_gap(wire.to, wire.delta, gap_size as usize).ok()?.remove(0);
        self.apply_shift(&plan);
        let mut position: Vector = self.cells[wire.to].position - wire.delta * gap_size;
        for (&cell, distance) in sequence.iter().zip(distances) {
            self.cells[cell].position = position;
            position = position + wire.delta * distance;
        }
        Some(())
    }
}
