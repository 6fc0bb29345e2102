//! Data structures for graph traversal.

use super::{Graph, NodeId};

/// A subset of the nodes of one graph.
pub struct NodeSet(Vec<bool>);

impl NodeSet {
    /// An empty set with capacity for every node of `graph`.
    pub fn new(graph: &Graph) -> Self {
        Self(vec![false; graph.len()])
    }

    /// Whether `id` is a member. Panics if `id` is out of range for the graph.
    #[inline]
    pub fn contains(&self, id: NodeId) -> bool {
        self.0[id.index()]
    }

    /// Adds `seeds` and every node reachable from them through `next`; returns the nodes added.
    pub fn add_reachable<Next: Iterator<Item = NodeId>>(
        &mut self,
        seeds: impl IntoIterator<Item = NodeId>,
        next: impl Fn(NodeId) -> Next,
    ) -> Vec<NodeId> {
        let mut is_new = |id: &NodeId| !std::mem::replace(&mut self.0[id.index()], true);
        let mut added: Vec<NodeId> = seeds.into_iter().filter(&mut is_new).collect();
        let mut visited_count = 0;
        while let Some(&id) = added.get(visited_count) {
            added.extend(next(id).filter(&mut is_new));
            visited_count += 1;
        }
        added
    }
}

#[derive(Clone, Debug)]
pub(super) struct Predecessors {
    /// Compressed sparse rows: node `i` has the predecessors `sources[starts[i]..starts[i + 1]]`.
    starts: Vec<u32>,
    sources: Vec<NodeId>,
}

impl Predecessors {
    pub(super) fn new(graph: &Graph) -> Self {
        let mut starts = vec![0; graph.len() + 1];
        graph.edges().for_each(|(_, to)| starts[to.index()] += 1);
        for index in 1..starts.len() {
            starts[index] += starts[index - 1];
        }
        let mut sources = vec![NodeId::NONE; starts[graph.len()] as usize];
        // Each node's slice is filled from its end, which leaves its start index in `starts`.
        for (from, _) in graph.nodes().rev() {
            for to in graph.successors(from) {
                starts[to.index()] -= 1;
                sources[starts[to.index()] as usize] = from;
            }
        }
        Self { starts, sources }
    }

    #[inline]
    pub(super) fn get(&self, id: NodeId) -> &[NodeId] {
        &self.sources[self.starts[id.index()] as usize..self.starts[id.index() + 1] as usize]
    }
}
