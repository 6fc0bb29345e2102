//! Distinguishes normal paths from those that only an unhandled failure reaches.

use super::{Edge, EdgeKind, Program};
use crate::analysis::NodeId;
use crate::analysis::handlers::handles_reflection;

impl Program<'_> {
    /// Whether `edge` is a reflection without a handler, after which the IP retraces its path.
    pub fn is_unhandled_reflection(self, edge: &Edge) -> bool {
        edge.kind == EdgeKind::Reflect
            && !handles_reflection(self.graph(), self.analysis.source(), edge.from)
    }

    /// Whether `node` is reachable without an unhandled reflection.
    pub fn is_normally_reachable(self, node: NodeId) -> bool {
        self.model.normally_reachable.get_or_init(|| self.find_normally_reachable())[node.index()]
    }

    fn find_normally_reachable(self) -> Vec<bool> {
        let mut reachable = vec![false; self.graph().len()];
        let mut pending = vec![NodeId::FIRST];
        while let Some(node) = pending.pop() {
            if !std::mem::replace(&mut reachable[node.index()], true) {
                let edges =
                    self.edges_from(node).iter().filter(|edge| !self.is_unhandled_reflection(edge));
                pending.extend(edges.map(|edge| edge.to));
            }
        }
        reachable
    }
}
