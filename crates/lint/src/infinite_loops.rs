//! Infinite loops: the subgraphs that a run enters and cannot leave.

use funge_core::analysis::{NodeId, NodeSet};
use funge_core::vm::Stop;

use crate::context::Context;

impl Context<'_> {
    /// The nodes of each loop that a concrete run enters and that has no exit and no I/O.
    pub(crate) fn find_silent_loops(&self) -> Vec<Vec<NodeId>> {
        let analysis = self.analysis;
        // One thread may busy-wait while another makes progress.
        if analysis.is_concurrent() && analysis.stop_reason() != Some(Stop::NoInstruction) {
            return Vec::new();
        }
        if !analysis.is_graph_complete() {
            return self.find_traced_silent_loop().into_iter().collect();
        }
        let mut loops = self.find_infinite_loops(|id| {
            let effects = self.program().step(id).effects;
            (effects.has_external_effect() || effects.changes_threads)
                && !self.has_no_next_instruction(id)
        });
        loops.retain(|nodes| nodes.iter().all(|&id| self.is_normally_reachable(id)));
        loops
    }

    /// After a precision loss, the trace may still show an infinite loop.
    fn find_traced_silent_loop(&self) -> Option<Vec<NodeId>> {
        let find_node = |&(position, delta)| {
            let mut nodes = self.graph.find_nodes_at(position).into_iter();
            nodes.find(|&id| {
                self.graph[id].delta == delta
                    && !self.graph[id].in_string
                    && self.is_normally_reachable(id)
            })
        };
        let mut nodes: Vec<NodeId> =
            self.get_trace().silent_cycle.iter().map(find_node).collect::<Option<_>>()?;
        nodes.sort_unstable();
        (!nodes.is_empty()).then_some(nodes)
    }

    /// The nodes, in discovery order, of each subgraph that a concrete run enters and from which no
    /// path reaches termination or a node that satisfies `is_exit`. A subgraph that leads into
    /// another is omitted.
    pub(crate) fn find_infinite_loops(&self, is_exit: impl Fn(NodeId) -> bool) -> Vec<Vec<NodeId>> {
        let graph = self.graph;
        let mut excluded =
            graph.find_nodes_reaching(|node| node.has_unknown_successors || node.may_terminate);
        let exits = Vec::from_iter(
            graph.nodes().map(|(id, _)| id).filter(|&id| !excluded.contains(id) && is_exit(id)),
        );
        excluded.add_reachable(exits, |id| graph.predecessors(id));
        let mut visited = NodeSet::new(graph);
        let mut loops = Vec::new();
        // Iterate in reverse, because a run's final loop is discovered last.
        for (id, node) in graph.nodes().rev() {
            if !excluded.contains(id)
                && (node.is_witnessed
                    || self.has_no_next_instruction(id) && self.is_definitely_reached(id))
            {
                let mut nodes = visited.add_reachable([id], |id| graph.successors(id));
                excluded.add_reachable(nodes.iter().copied(), |id| graph.predecessors(id));
                nodes.sort_unstable();
                loops.push(nodes);
            }
        }
        loops
    }

    /// Whether the IP never reaches another instruction after node `id`.
    pub(crate) fn has_no_next_instruction(&self, id: NodeId) -> bool {
        self.graph[id].may_loop_on_blanks && self.graph.successors(id).next().is_none()
    }
}
