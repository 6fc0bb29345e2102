//! The loop nesting forest.
//!
//! Each strongly connected component of the blocks is a loop, and its first block is the header.
//! The components that remain after removing the header are its nested loops. Unlike natural loops,
//! these may have several entries, as is common in Befunge. A call is an edge to its return site.

use super::{BlockId, Edge, EdgeKind, Program};
use crate::analysis::NodeId;
use crate::{Region, Vector};

/// Each nesting level costs one pass over the blocks.
const MAX_NESTING_DEPTH: usize = 16;

/// A strongly connected set of basic blocks.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Loop {
    /// The first step of each iteration.
    pub header: NodeId,
    /// The position shown to users: the arrow where the incoming paths merge, or else the header.
    pub position: Vector,
    /// Sorted; includes the blocks of nested loops.
    pub blocks: Vec<BlockId>,
    /// The edges that leave the loop, except calls.
    pub exits: Vec<Edge>,
    /// The index of the enclosing loop, which is lower than this loop's.
    pub parent: Option<usize>,
    /// The bounding box of the loop's steps.
    pub region: Region,
}

#[derive(Clone, Debug, Default)]
pub(super) struct LoopForest {
    loops: Vec<Loop>,
    /// For each block, the index of its innermost loop.
    innermost: Vec<Option<usize>>,
}

impl Loop {
    /// Whether `block` is in this loop or a nested one.
    pub fn contains(&self, block: BlockId) -> bool {
        self.blocks.binary_search(&block).is_ok()
    }
}

impl<'a> Program<'a> {
    /// Every loop, each before the loops nested in it.
    pub fn loops(self) -> &'a [Loop] {
        &self.get_loop_forest().loops
    }

    /// The index of the innermost loop that contains `node`.
    pub fn find_loop_index(self, node: NodeId) -> Option<usize> {
        self.get_loop_forest().innermost[self.step(node).block.index()]
    }

    /// The bounding box of the steps of `blocks`.
    pub(super) fn compute_bounds(self, blocks: &[BlockId]) -> Region {
        let nodes = blocks.iter().flat_map(|&block| &self.block(block).nodes);
        let cells = nodes.map(|&node| Region::from_cell(self.graph()[node].position));
        cells.reduce(|bounds, cell| bounds.union(&cell)).unwrap_or(Region::from_cell(Vector::ZERO))
    }

    fn get_loop_forest(self) -> &'a LoopForest {
        self.model.loops.get_or_init(|| self.find_loops())
    }

    fn find_loops(self) -> LoopForest {
        let successors = self.compute_local_successors();
        let mut forest = LoopForest { loops: Vec::new(), innermost: vec![None; successors.len()] };
        let mut finder = SccFinder::new(&successors);
        let block_ids = Vec::from_iter(self.blocks().iter().map(|block| block.id));
        let mut pending = Vec::from_iter(
            finder.find_cyclic_components(&block_ids).into_iter().map(|it| (it, None, 1)),
        );
        while let Some((blocks, parent, depth)) = pending.pop() {
            let index = Some(forest.loops.len());
            blocks.iter().for_each(|block| forest.innermost[block.index()] = index);
            if depth < MAX_NESTING_DEPTH {
                pending.extend(
                    finder
                        .find_cyclic_components(&blocks[1..])
                        .into_iter()
                        .map(|it| (it, index, depth + 1)),
                );
            }
            let edges = blocks.iter().flat_map(|&block| self.edges_from(self.block(block).last()));
            let is_exit = |edge: &&Edge| {
                edge.kind != EdgeKind::Call
                    && forest.innermost[self.step(edge.to).block.index()] != index
            };
            let (header, exits) =
                (self.block(blocks[0]).first(), edges.filter(is_exit).copied().collect());
            let (position, region) =
                (self.find_merge_position(header), self.compute_bounds(&blocks));
            forest.loops.push(Loop { header, position, blocks, exits, parent, region });
        }
        forest
    }

    fn find_merge_position(self, header: NodeId) -> Vector {
        let graph = self.graph();
        let mut predecessor_positions = graph.predecessors(header).map(|node| graph[node].position);
        let first =
            predecessor_positions.next().filter(|_| graph.predecessors(header).nth(1).is_some());
        first
            .filter(|&first| predecessor_positions.all(|other| other == first))
            .unwrap_or(graph[header].position)
    }
}

/// Tarjan's algorithm for strongly connected components, without recursion.
struct SccFinder<'a> {
    successors: &'a [Vec<BlockId>],
    /// For each block: `UNVISITED`, `EXCLUDED`, or its index on the component stack.
    stack_indices: Vec<usize>,
}

const UNVISITED: usize = usize::MAX - 1;
/// The block is outside the searched subgraph, or already assigned to a component.
const EXCLUDED: usize = usize::MAX;

impl<'a> SccFinder<'a> {
    fn new(successors: &'a [Vec<BlockId>]) -> Self {
        Self { successors, stack_indices: vec![EXCLUDED; successors.len()] }
    }

    /// The cyclic components of `blocks`, each sorted, in descending order of their first block.
    fn find_cyclic_components(&mut self, blocks: &[BlockId]) -> Vec<Vec<BlockId>> {
        blocks.iter().for_each(|block| self.stack_indices[block.index()] = UNVISITED);
        let (mut cycles, mut component_stack) = (Vec::new(), Vec::new());
        // Each frame is a block, the index of its next successor, and its low-link.
        let mut dfs_stack: Vec<(BlockId, usize, usize)> = Vec::new();
        for &root in blocks {
            let mut next_block =
                Some(root).filter(|root| self.stack_indices[root.index()] == UNVISITED);
            loop {
                if let Some(block) = next_block.take() {
                    self.stack_indices[block.index()] = component_stack.len();
                    dfs_stack.push((block, 0, component_stack.len()));
                    component_stack.push(block);
                }
                let Some((block, successor_index, low_link)) = dfs_stack.last_mut() else { break };
                if let Some(&next) = self.successors[block.index()].get(*successor_index) {
                    *successor_index += 1;
                    *low_link = self.stack_indices[next.index()].min(*low_link);
                    next_block =
                        Some(next).filter(|next| self.stack_indices[next.index()] == UNVISITED);
                    continue;
                }
                let (block, low_link) = (*block, *low_link);
                dfs_stack.pop();
                if low_link == self.stack_indices[block.index()] {
                    let mut component = component_stack.split_off(low_link);
                    component
                        .iter()
                        .for_each(|member| self.stack_indices[member.index()] = EXCLUDED);
                    component.sort_unstable();
                    if component.len() > 1 || self.successors[block.index()].contains(&block) {
                        cycles.push(component);
                    }
                } else if let Some(parent_frame) = dfs_stack.last_mut() {
                    parent_frame.2 = parent_frame.2.min(low_link);
                }
            }
        }
        cycles.sort_by_key(|cycle| std::cmp::Reverse(cycle[0]));
        cycles
    }
}
