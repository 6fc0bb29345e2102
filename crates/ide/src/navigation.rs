//! Go to definition and find references.

use funge_core::analysis::{Access, AccessKind, NodeId};
use funge_core::{Region, Vector};

use crate::Program;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Reference {
    pub position: Vector,
    pub role: ReferenceRole,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ReferenceRole {
    /// The cell that the others refer to.
    Definition,
    Reader,
    Writer,
    /// A predecessor in the control-flow graph, or a call site.
    Predecessor,
}

impl Program {
    /// The cells that a `g` or `p` at `position` accesses; otherwise the successor positions.
    pub fn find_definitions(&self, position: Vector) -> Vec<Region> {
        let graph = self.analysis.graph();
        let nodes = graph.find_nodes_at(position);
        let mut targets = self.get_access_targets(&nodes);
        if targets.is_empty() {
            let successors = nodes.iter().flat_map(|&id| graph.successors(id));
            targets.extend(successors.map(|id| Region::from_cell(graph[id].position)));
        }
        targets.sort_by_key(|target| target.min);
        targets.dedup();
        targets
    }

    /// The readers and writers of `position`, or of the one cell that a `g` or `p` there accesses.
    /// For a call or a subroutine's entry, the subroutine's callers. For any other cell, its
    /// predecessors.
    pub fn find_references(&self, position: Vector) -> Vec<Reference> {
        let graph = self.analysis.graph();
        let nodes = graph.find_nodes_at(position);
        let mut targets = self.get_access_targets(&nodes);
        targets.dedup();
        let definition =
            crate::get_single_item(targets).and_then(|target| target.as_cell()).unwrap_or(position);
        let create_reference = |id: NodeId, role| Reference { position: graph[id].position, role };
        let to_reference = |access: &Access| match access.kind {
            AccessKind::Read => create_reference(access.node, ReferenceRole::Reader),
            AccessKind::Write => create_reference(access.node, ReferenceRole::Writer),
        };
        let mut references: Vec<Reference> =
            self.get_accesses_to(definition).map(to_reference).collect();
        let mut definitions = Vec::new();
        if references.is_empty() {
            let subroutines = self.model().subroutines().iter().filter(|it| {
                it.position == position || it.callers.iter().any(|id| nodes.contains(id))
            });
            for subroutine in subroutines {
                references.extend(
                    subroutine
                        .callers
                        .iter()
                        .map(|&id| create_reference(id, ReferenceRole::Predecessor)),
                );
                definitions.push(subroutine.position);
            }
        }
        if references.is_empty() {
            let predecessors = nodes.iter().flat_map(|&id| graph.predecessors(id));
            references
                .extend(predecessors.map(|id| create_reference(id, ReferenceRole::Predecessor)));
        }
        if !references.is_empty() && definitions.is_empty() {
            definitions.push(definition);
        }
        references.extend(
            definitions
                .into_iter()
                .map(|position| Reference { position, role: ReferenceRole::Definition }),
        );
        references.sort_unstable();
        references.dedup();
        references
    }

    pub(crate) fn get_accesses_by(&self, nodes: &[NodeId]) -> impl Iterator<Item = &Access> {
        self.analysis.accesses().iter().filter(|access| nodes.contains(&access.node))
    }

    /// Excludes unbounded accesses, which give no information about `position`.
    pub(crate) fn get_accesses_to(&self, position: Vector) -> impl Iterator<Item = &Access> {
        let is_used = self.analysis.may_be_read(position) || self.analysis.may_be_written(position);
        let accesses = if is_used { self.analysis.accesses() } else { &[] };
        accesses.iter().filter(move |access| access.is_bounded && access.may_access(position))
    }

    fn get_access_targets(&self, nodes: &[NodeId]) -> Vec<Region> {
        let bounded = self.get_accesses_by(nodes).filter(|access| access.is_bounded);
        bounded.flat_map(|access| access.targets.iter().copied()).collect()
    }
}
