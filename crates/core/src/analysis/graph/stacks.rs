//! The top of the stack before and after each node.
//!
//! The stack after one step is the stack before the next, and most nodes have one incoming edge. So
//! it is recorded once, on the node's first incoming edge, and copied to both endpoints later.

use super::{DepthRange, NodeId};
use crate::analysis::ValueSet;
use crate::analysis::budgets::MAX_NODES_WITH_STACKS;

/// The number of values in a [`StackTop`].
pub const STACK_TOP_SIZE: usize = 4;

/// The possible values on top of the stack. Values below the bottom are 0, which a pop returns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StackTop {
    /// The top value first.
    pub values: [ValueSet; STACK_TOP_SIZE],
    /// The possible depths of the whole stack.
    pub depth: DepthRange,
}

#[derive(Clone, Debug, Default)]
pub(in crate::analysis) struct NodeStacks {
    /// For each node, the source of its first incoming edge and the stack on that edge.
    first_edges: Vec<Option<(Option<NodeId>, StackTop)>>,
    /// For each node, the stacks before and after it.
    sides: Vec<[Option<StackTop>; 2]>,
}

impl NodeStacks {
    pub(super) fn get_before(&self, id: NodeId) -> Option<&StackTop> {
        self.sides.get(id.index())?[0].as_ref()
    }

    pub(super) fn get_after(&self, id: NodeId) -> Option<&StackTop> {
        self.sides.get(id.index())?[1].as_ref()
    }

    /// The stack on the edge from `from` to `to`, if that is the first incoming edge of `to`.
    #[inline(always)]
    pub(in crate::analysis) fn get_first_edge_mut(
        &mut self,
        from: Option<NodeId>,
        to: NodeId,
    ) -> Option<&mut StackTop> {
        let (first_source, recorded) = self.first_edges.get_mut(to.index())?.as_mut()?;
        (*first_source == from).then_some(recorded)
    }

    /// Records the stack between two consecutive steps of one thread.
    pub(in crate::analysis) fn add(
        &mut self,
        from: Option<NodeId>,
        to: NodeId,
        top: impl FnOnce() -> StackTop,
    ) {
        if to.index() < MAX_NODES_WITH_STACKS && self.first_edges.len() <= to.index() {
            self.first_edges.resize(to.index() + 1, None);
        }
        match self.first_edges.get_mut(to.index()) {
            Some(slot @ None) => *slot = Some((from, top())),
            None if from.is_none_or(|from| from.index() >= MAX_NODES_WITH_STACKS) => {}
            _ => self.add_to_sides(from, to, &top()),
        }
    }

    /// Merges `first_edges` into `sides`. Required before [`Self::get_before`] and
    /// [`Self::get_after`].
    pub(in crate::analysis) fn flush(&mut self) {
        for (index, edge) in std::mem::take(&mut self.first_edges).iter().enumerate() {
            if let Some((from, top)) = edge {
                self.add_to_sides(*from, NodeId(index as u32), top);
            }
        }
    }

    /// Merges the stack after `node` into the stack after `target`.
    pub(super) fn copy_stack_after(&mut self, node: NodeId, target: NodeId) {
        self.flush();
        if let Some(top) = self.get_after(node).copied() {
            self.add_to_side(target, 1, &top);
        }
    }

    fn add_to_sides(&mut self, from: Option<NodeId>, to: NodeId, top: &StackTop) {
        self.add_to_side(to, 0, top);
        from.inspect(|&from| self.add_to_side(from, 1, top));
    }

    #[inline]
    fn add_to_side(&mut self, id: NodeId, side: usize, top: &StackTop) {
        if id.index() >= MAX_NODES_WITH_STACKS {
            return;
        }
        if self.sides.len() <= id.index() {
            self.sides.resize(id.index() + 1, [None; 2]);
        }
        match &mut self.sides[id.index()][side] {
            Some(recorded) => recorded.union_with(top),
            empty_slot => *empty_slot = Some(*top),
        }
    }
}

impl StackTop {
    #[inline]
    pub(in crate::analysis) fn union_with(&mut self, other: &Self) {
        self.depth = self.depth.union(other.depth);
        self.values
            .iter_mut()
            .zip(&other.values)
            .for_each(|(recorded, values)| recorded.union_with(values));
    }
}
