//! Maps program points to nodes. A node that is found to contain a join is traced again.

use std::collections::hash_map::Entry;

use super::Tracer;
use super::path::Path;
use crate::graph::{Block, BlockId, Node, NodeId, ProgramPoint};

#[derive(Clone, Copy)]
pub(super) enum PointOwner {
    /// An earlier pass found a control-flow join here.
    Join,
    NodeStart(NodeId),
    /// Stale once the node has been traced again.
    Interior(NodeId, BlockId),
}

impl Tracer<'_> {
    /// Assigns `point` to the current block. Returns `false` if a node must start there.
    pub(super) fn claim_point(&mut self, point: ProgramPoint) -> bool {
        let owner = PointOwner::Interior(self.path.node, self.path.block);
        match self.owners.entry(point) {
            Entry::Vacant(entry) => _ = entry.insert(owner),
            Entry::Occupied(mut entry) => match *entry.get() {
                PointOwner::Interior(node, block)
                    if !self.graph.nodes[node].contains_block(block) =>
                {
                    entry.insert(owner);
                }
                _ => return false,
            },
        }
        true
    }

    pub(super) fn get_or_create_node(&mut self, point: ProgramPoint) -> NodeId {
        let owner = self.owners.entry(point).or_insert(PointOwner::Join);
        match *owner {
            PointOwner::NodeStart(node) => return node,
            PointOwner::Interior(owner_node, block)
                if self.graph.nodes[owner_node].contains_block(block) =>
            {
                self.feedback.joins.push(point);
                self.nodes_to_retrace.push(owner_node);
            }
            PointOwner::Interior(..) | PointOwner::Join => {}
        }
        let node = self.graph.nodes.push(Node::new(point));
        *owner = PointOwner::NodeStart(node);
        self.node_costs.push((0, 0));
        self.schedule_node(node);
        node
    }

    /// Queues `node` for tracing, and discards and refunds any earlier trace of it.
    pub(super) fn schedule_node(&mut self, node: NodeId) {
        let point = self.graph.nodes[node].point;
        self.graph.nodes[node] = Node::new(point);
        let (step_count, cold_step_count) = std::mem::take(&mut self.node_costs[node]);
        self.budget.step_count += step_count;
        self.budget.cold_step_count += cold_step_count;
        let block = self.create_block(node);
        self.pending_paths.push_back(Path::new(node, block, point));
    }

    pub(super) fn create_block(&mut self, node: NodeId) -> BlockId {
        let block = self.graph.blocks.push(Block { execution_count: u32::MAX, ..Block::default() });
        self.graph.nodes[node].blocks.push(block);
        block
    }

    pub(super) fn current_block_mut(&mut self) -> &mut Block {
        &mut self.graph.blocks[self.path.block]
    }

    pub(super) fn current_node_mut(&mut self) -> &mut Node {
        &mut self.graph.nodes[self.path.node]
    }
}
