//! Subroutines: the code reachable from a call target, up to its returns.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::{BlockId, Edge, EdgeKind, Program, Successor};
use crate::analysis::{Analysis, NodeId};
use crate::{Region, Vector};

/// The blocks that a call enters, with their call sites and returns.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Subroutine {
    /// The node of its first step.
    pub entry: NodeId,
    /// The call target, which may be a blank before the first step.
    pub position: Vector,
    /// The nodes with a call edge to `entry`.
    pub callers: Vec<NodeId>,
    /// Sorted; excludes the blocks of its callees.
    pub blocks: Vec<BlockId>,
    /// The nodes in `blocks` that have a return edge.
    pub returns: Vec<NodeId>,
    /// The bounding box of the steps of `blocks`.
    pub region: Region,
}

impl<'a> Program<'a> {
    /// The subroutines, sorted by entry node.
    pub fn subroutines(self) -> &'a [Subroutine] {
        self.model.subroutines.get_or_init(|| self.find_subroutines())
    }

    /// The intraprocedural successors of each block: a call leads to its return site, and a return
    /// has no successor.
    pub fn compute_local_successors(self) -> Vec<Vec<BlockId>> {
        let graph = self.graph();
        let mut return_sites: FxHashMap<(Vector, Vector), BTreeSet<BlockId>> = FxHashMap::default();
        for edge in self.edges().iter().filter(|edge| edge.kind == EdgeKind::Return) {
            let key = (edge.departure.unwrap_or(graph[edge.to].position), graph[edge.to].delta);
            return_sites.entry(key).or_default().insert(self.step(edge.to).block);
        }
        let successors = self.blocks().iter().map(|block| {
            let last_node = &graph[block.last()];
            let mut successors = Vec::new();
            for edge in self.edges_from(block.last()) {
                match edge.kind {
                    EdgeKind::Call => successors.extend(
                        return_sites
                            .get(&(last_node.position + last_node.delta, last_node.delta))
                            .into_iter()
                            .flatten(),
                    ),
                    EdgeKind::Return => {}
                    _ => successors.push(self.step(edge.to).block),
                }
            }
            successors
        });
        successors.collect()
    }

    fn find_subroutines(self) -> Vec<Subroutine> {
        let mut calls: BTreeMap<NodeId, (Vector, Vec<NodeId>)> = BTreeMap::new();
        for edge in self.edges().iter().filter(|edge| edge.kind == EdgeKind::Call) {
            let position = edge.departure.unwrap_or(self.graph()[edge.to].position);
            calls.entry(edge.to).or_insert((position, Vec::new())).1.push(edge.from);
        }
        let successors =
            if calls.is_empty() { Vec::new() } else { self.compute_local_successors() };
        let subroutines = calls.into_iter().map(|(entry, (position, callers))| {
            let (mut blocks, mut pending) = (BTreeSet::new(), vec![self.step(entry).block]);
            while let Some(block) = pending.pop() {
                if blocks.insert(block) {
                    pending.extend(&successors[block.index()]);
                }
            }
            let blocks = Vec::from_iter(blocks);
            let is_return =
                |&node: &NodeId| self.edges_from(node).iter().any(|it| it.kind == EdgeKind::Return);
            let returns =
                blocks.iter().map(|&block| self.block(block).last()).filter(is_return).collect();
            Subroutine {
                entry,
                position,
                callers,
                region: self.compute_bounds(&blocks),
                blocks,
                returns,
            }
        });
        subroutines.collect()
    }
}

/// Sets each unknown `departure` of a return edge to the cell after the call nearest its target.
pub(super) fn match_return_edges(analysis: &Analysis, edges: &mut [Edge]) {
    let graph = analysis.graph();
    let calls =
        edges.iter().filter(|edge| edge.kind == EdgeKind::Call).map(|edge| &graph[edge.from]);
    let return_sites = Vec::from_iter(calls.map(|call| Successor {
        kind: EdgeKind::Return,
        departure: Some(call.position + call.delta),
        delta: Some(call.delta),
        in_string: false,
    }));
    for edge in edges.iter_mut().filter(|it| it.kind == EdgeKind::Return && it.departure.is_none())
    {
        let ranked = return_sites
            .iter()
            .filter_map(|successor| Some((successor.rank_match(&graph[edge.to])?, successor)));
        if let Some(((_, step_count), successor)) = ranked.min_by_key(|&(distance, _)| distance) {
            (edge.departure, edge.wraps) = (successor.departure, step_count < 0);
        }
    }
}
