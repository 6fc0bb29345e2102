//! The control-flow graph over the states of the IP.

mod index;
mod node;
mod stacks;
mod traversal;

use std::ops::Index;
use std::sync::OnceLock;

use rustc_hash::{FxHashMap, FxHashSet};

pub use node::{DepthRange, Node, NodeId};
pub use stacks::{STACK_TOP_SIZE, StackTop};
pub use traversal::NodeSet;

use crate::vm::fingerprints::Binding;
use crate::vm::step::Cursor;
use crate::{Region, Vector};
use index::NodeIndex;
use stacks::NodeStacks;
use traversal::Predecessors;

/// The control-flow graph. Node 0, if it exists, is the program's first step.
#[derive(Clone, Debug)]
pub struct Graph {
    nodes: Vec<Node>,
    index: NodeIndex,
    overflow_successors: FxHashMap<NodeId, Vec<NodeId>>,
    overflow_edges: FxHashSet<(NodeId, NodeId)>,
    /// Built lazily.
    predecessors: OnceLock<Predecessors>,
    pub(super) stacks: NodeStacks,
    bindings: FxHashMap<NodeId, Vec<Option<Binding>>>,
    return_sites: FxHashMap<NodeId, Vec<Vector>>,
}

impl Index<NodeId> for Graph {
    type Output = Node;
    #[inline]
    fn index(&self, id: NodeId) -> &Node {
        &self.nodes[id.index()]
    }
}

impl Graph {
    /// Lookup is fastest for nodes inside `dense_region`.
    pub(super) fn new(dense_region: Region) -> Self {
        Self {
            nodes: Vec::new(),
            index: NodeIndex::new(dense_region),
            overflow_successors: FxHashMap::default(),
            overflow_edges: FxHashSet::default(),
            predecessors: OnceLock::new(),
            stacks: NodeStacks::default(),
            bindings: FxHashMap::default(),
            return_sites: FxHashMap::default(),
        }
    }

    /// The number of nodes.
    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    /// Whether no step is known.
    pub fn is_empty(&self) -> bool {
        self.nodes.is_empty()
    }

    /// Every node, in the order of discovery.
    pub fn nodes(&self) -> impl DoubleEndedIterator<Item = (NodeId, &Node)> {
        self.nodes.iter().enumerate().map(|(index, node)| (NodeId(index as u32), node))
    }

    /// The nodes at `position`, in the order of discovery.
    pub fn find_nodes_at(&self, position: Vector) -> Vec<NodeId> {
        let mut node_ids: Vec<NodeId> = self.index.iter_at(position).collect();
        node_ids.sort_unstable();
        node_ids
    }

    /// The nodes that may execute next; for `t`, also the child thread's first node. The IP reaches
    /// each successor along that successor's delta.
    #[inline]
    pub fn successors(&self, id: NodeId) -> impl Iterator<Item = NodeId> {
        let inline_successors = self[id].successors;
        let overflow = (inline_successors[1] != NodeId::NONE)
            .then(|| self.overflow_successors.get(&id))
            .flatten();
        inline_successors
            .into_iter()
            .filter(|&next| next != NodeId::NONE)
            .chain(overflow.into_iter().flatten().copied())
    }

    /// The nodes with an edge to `id`, in the order of discovery.
    #[inline]
    pub fn predecessors(&self, id: NodeId) -> impl Iterator<Item = NodeId> {
        self.predecessors.get_or_init(|| Predecessors::new(self)).get(id).iter().copied()
    }

    /// The only predecessor of `id`, if it has a lower ID, the same delta and no other successor.
    pub fn find_straight_predecessor(&self, id: NodeId) -> Option<NodeId> {
        let mut predecessors = self.predecessors(id);
        predecessors.next().filter(|&previous| {
            previous < id
                && predecessors.next().is_none()
                && self[previous].delta == self[id].delta
                && !self[previous].has_unknown_successors
                && self.successors(previous).nth(1).is_none()
        })
    }

    /// Every edge, as a pair of source and target.
    pub fn edges(&self) -> impl Iterator<Item = (NodeId, NodeId)> {
        self.nodes().flat_map(|(from, _)| self.successors(from).map(move |to| (from, to)))
    }

    /// The nodes from which a node that satisfies `is_goal` is reachable, including the goals.
    pub fn find_nodes_reaching(&self, is_goal: impl Fn(&Node) -> bool) -> NodeSet {
        let mut set = NodeSet::new(self);
        let goals = self.nodes().filter(|(_, node)| is_goal(node)).map(|(id, _)| id);
        set.add_reachable(goals, |id| self.predecessors(id));
        set
    }

    /// The stack before the step at `id`, if [`super::Options::stack_values`] was set.
    pub fn stack_before(&self, id: NodeId) -> Option<&StackTop> {
        self.stacks.get_before(id)
    }

    /// The stack after the step at `id`, if it was recorded and the thread continues.
    pub fn stack_after(&self, id: NodeId) -> Option<&StackTop> {
        self.stacks.get_after(id)
    }

    /// The possible bindings of the fingerprint instruction at `id`; `None` means unbound.
    pub fn bindings(&self, id: NodeId) -> &[Option<Binding>] {
        self.bindings.get(&id).map_or(&[], Vec::as_slice)
    }

    /// The positions to which a return at `id` may transfer the IP. Each is a call site, unless the
    /// program computed the return address.
    pub fn return_sites(&self, id: NodeId) -> &[Vector] {
        self.return_sites.get(&id).map_or(&[], Vec::as_slice)
    }

    /// Whether the IP moves from `from` to `to` by wrapping or by a backward `j`.
    pub fn is_wrapping_edge(&self, from: NodeId, to: NodeId) -> bool {
        let steps = Region::from_cell(self[to].position)
            .intersect_line(self[from].position, self[to].delta);
        steps.is_none_or(|steps| *steps.start() <= 0)
    }

    #[inline(always)]
    pub(super) fn node_mut(&mut self, id: NodeId) -> &mut Node {
        &mut self.nodes[id.index()]
    }

    /// Finds or inserts the node for `cursor`, and adds an edge to it from `from`.
    #[inline(always)]
    pub(super) fn visit_node(&mut self, from: Option<NodeId>, cursor: &Cursor) -> NodeId {
        self.find_inline_successor(from, cursor)
            .unwrap_or_else(|| self.visit_node_slow(from, cursor))
    }

    /// The node for `cursor`, if it exists; `from` is only a search hint.
    #[inline]
    pub(super) fn find_with_hint(&self, from: Option<NodeId>, cursor: &Cursor) -> Option<NodeId> {
        self.find_inline_successor(from, cursor).or_else(|| self.find_node(cursor))
    }

    /// The node for `cursor`, if it is one of the two inline successors of `from`.
    #[inline(always)]
    pub(super) fn find_inline_successor(
        &self,
        from: Option<NodeId>,
        cursor: &Cursor,
    ) -> Option<NodeId> {
        let [first, second] = self[from?].successors;
        let matches_cursor = |next: NodeId| {
            self.nodes.get(next.index()).is_some_and(|node| node.matches_cursor(cursor))
        };
        if matches_cursor(first) { Some(first) } else { matches_cursor(second).then_some(second) }
    }

    fn find_node(&self, cursor: &Cursor) -> Option<NodeId> {
        self.index.find(cursor, &self.nodes)
    }

    /// Copies the successors of `node` along `delta`, its exit flags and its exit stack to
    /// `target`, a node at the same position.
    pub(super) fn copy_successors(&mut self, node: NodeId, target: NodeId, delta: Vector) {
        let successors: Vec<NodeId> =
            self.successors(node).filter(|&next| self[next].delta == delta).collect();
        successors.into_iter().for_each(|next| self.add_edge(target, next));
        let Node { may_loop_on_blanks, has_unknown_successors, .. } = self[node];
        self.node_mut(target).may_loop_on_blanks |= may_loop_on_blanks;
        self.node_mut(target).has_unknown_successors |= has_unknown_successors;
        self.stacks.copy_stack_after(node, target);
    }

    pub(super) fn add_binding(&mut self, id: NodeId, binding: Option<Binding>) {
        let existing = self.bindings.entry(id).or_default();
        if !existing.contains(&binding) {
            existing.push(binding);
        }
    }

    pub(super) fn add_return_site(&mut self, id: NodeId, return_site: Vector) {
        let existing = self.return_sites.entry(id).or_default();
        if let Err(index) = existing.binary_search(&return_site) {
            existing.insert(index, return_site);
        }
    }

    #[inline(never)]
    fn visit_node_slow(&mut self, from: Option<NodeId>, cursor: &Cursor) -> NodeId {
        let id = self.find_node(cursor).unwrap_or_else(|| self.insert_node(cursor));
        if let Some(from) = from {
            self.add_edge(from, id);
        }
        id
    }

    fn add_edge(&mut self, from: NodeId, id: NodeId) {
        if self[from].successors.contains(&id) {
            return;
        }
        self.predecessors.take();
        match self.nodes[from.index()].successors.iter_mut().find(|next| **next == NodeId::NONE) {
            Some(free_slot) => *free_slot = id,
            None if self.overflow_edges.insert((from, id)) => {
                self.overflow_successors.entry(from).or_default().push(id);
            }
            None => {}
        }
    }

    fn insert_node(&mut self, cursor: &Cursor) -> NodeId {
        let id = NodeId(self.nodes.len() as u32);
        self.predecessors.take();
        self.nodes.push(Node::new(cursor));
        self.index.insert(id, cursor);
        id
    }
}
