//! Register assignment: chooses the values that each node receives in registers.
//!
//! Within a node, values are in SSA form and Cranelift allocates their registers. Between nodes
//! they are passed as block parameters, which this module chooses for each node:
//!
//! - The *min depth* is a lower bound on the stack depth, so that pops need no check. It is the
//!   minimum over all incoming edges, iterated to a fixed point, or else speculated from the
//!   profile and guarded on entry.
//! - *Cached slots* are the top values of the stack, as many as the innermost loop pops.
//! - *Promoted cells* are the variables that the loop both reads and writes at constant addresses.
//!   Stores are write-through, so a side exit has nothing to write back.
//!
//! The loop `>1-:00g+00p:#v_` pops its counter and reads and writes (0, 0). Its only node gets a
//! min depth of 1, one cached slot and one promoted cell, so an iteration is a subtraction, an
//! addition, a store and two tests, one of them of the step budget. The node is a loop header, so
//! it is also an entry.

use std::cmp::Reverse;

use index_vec::{IndexVec, index_vec};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::dominators::compute_reverse_postorder;
use crate::graph::{BlockId, Effect, Graph, NodeId, NodeSet, ROOT, Terminator};
use crate::profile::Profile;
use crate::profile::cell_flags::INDEXED;

pub const MAX_CACHED_SLOTS: usize = 4;
const MAX_PROMOTED_CELLS: usize = 5;
/// A higher lower bound on the stack depth would remove no more checks.
const MAX_TRACKED_DEPTH: usize = 16;

/// The nodes of one loop. Lists of loops are sorted outermost first.
type LoopBody = FxHashSet<NodeId>;

pub struct RegisterAssignment {
    /// The nodes to compile, in reverse postorder.
    pub order: Vec<NodeId>,
    pub nodes: IndexVec<NodeId, NodeAssignment>,
    /// The union of the promoted cells of all nodes.
    pub promoted_cells: FxHashSet<usize>,
}

#[derive(Clone, Default)]
pub struct NodeAssignment {
    /// Its index in `order`, if it is compiled.
    pub rank: Option<usize>,
    /// Its index among the entries, if it is one.
    pub entry_index: Option<usize>,
    /// A lower bound on the stack depth.
    pub min_depth: usize,
    /// The number of top stack values that are passed in registers; at most `min_depth`.
    pub cached_slot_count: usize,
    /// The cells whose values are passed in registers. Their memory is always up to date.
    pub promoted_cells: Vec<usize>,
}

impl RegisterAssignment {
    pub fn new(graph: &Graph, is_selected: &NodeSet, profile: &Profile) -> Self {
        let order = compute_reverse_postorder(ROOT, is_selected.len(), |node| {
            graph.iter_edges(node).map(|(target, _)| target).filter(|&target| is_selected[target])
        });
        let mut nodes: IndexVec<NodeId, _> = index_vec![NodeAssignment { min_depth: MAX_TRACKED_DEPTH, ..NodeAssignment::default() }; is_selected.len()];
        for (rank, &node) in order.iter().enumerate() {
            nodes[node].rank = Some(rank);
        }
        let mut assignment = Self { order, nodes, promoted_cells: FxHashSet::default() };
        assignment.find_entries(graph, profile);
        assignment.compute_min_depths(graph, profile);
        let mut loops = assignment.find_loops(graph);
        loops.sort_by_key(|body| Reverse(body.len()));
        assignment.assign_cached_slots(graph, &loops);
        // Another thread may write any cell while this one waits for its time slice.
        if !assignment.order.iter().any(|&node| graph.has_time_slice_guard(node)) {
            assignment.promote_cells(graph, profile, &loops);
        }
        assignment.promoted_cells =
            assignment.nodes.iter().flat_map(|node| &node.promoted_cells).copied().collect();
        assignment
    }

    pub fn is_back_edge(&self, source: NodeId, target: NodeId) -> bool {
        self.nodes[target].rank.is_some() && self.nodes[target].rank <= self.nodes[source].rank
    }

    pub fn iter_entries(&self) -> impl Iterator<Item = NodeId> {
        self.order.iter().copied().filter(|&node| self.nodes[node].entry_index.is_some())
    }

    /// The header of the loop whose back edge has the highest execution count.
    pub fn find_hottest_loop(&self, graph: &Graph) -> Option<NodeId> {
        let iter_node_blocks =
            |node: NodeId| graph.iter_blocks(node).map(move |block| (node, block));
        let back_edges =
            self.order.iter().copied().flat_map(iter_node_blocks).filter_map(|(node, block)| {
                let Terminator::Jump(header, _) = block.terminator else { return None };
                self.is_back_edge(node, header).then_some((block.execution_count, header))
            });
        back_edges.max().map(|(_, header)| header)
    }

    /// `min_depth` is checked on entry, so an entry from the interpreter can speculate on it.
    fn find_entries(&mut self, graph: &Graph, profile: &Profile) {
        let mut interpreter_entries = vec![ROOT];
        let mut is_entry: NodeSet = index_vec![false; self.nodes.len()];
        for &node in &self.order {
            is_entry[node] |= graph.has_time_slice_guard(node);
            for (target, snapshot) in graph.iter_edges(node) {
                is_entry[target] |= self.is_back_edge(node, target);
                interpreter_entries.extend(snapshot.is_none().then_some(target));
            }
        }
        for node in interpreter_entries {
            let site = profile.get_site(graph.nodes[node].point.cursor.position);
            // After a delegated step the depth often depends on data, such as a string's length.
            let depth_limit = if node == ROOT { MAX_TRACKED_DEPTH } else { MAX_CACHED_SLOTS };
            self.nodes[node].min_depth = site.min_depth.min(depth_limit);
            is_entry[node] = true;
        }
        for (entry_index, &node) in self.order.iter().filter(|&&node| is_entry[node]).enumerate() {
            self.nodes[node].entry_index = Some(entry_index);
        }
    }

    /// Sets each `min_depth` to the minimum over the incoming edges. A guard raises it to the
    /// node's pop count, as far as the profiled depth supports that.
    fn compute_min_depths(&mut self, graph: &Graph, profile: &Profile) {
        let speculate_depth = |node: NodeId| {
            let pop_counts = graph.iter_edges(node).filter_map(|(_, snapshot)| snapshot);
            let pop_counts = pop_counts.filter(|it| !it.is_on_other_stack).map(|it| it.pop_count);
            let pop_counts = pop_counts.chain(graph.iter_stack_switch_pops(node));
            let site = profile.get_site(graph.nodes[node].point.cursor.position);
            pop_counts.max().unwrap_or(0).min(site.min_depth)
        };
        let speculated_depths: IndexVec<NodeId, _> =
            self.nodes.indices().map(speculate_depth).collect();
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for &node in &self.order {
                for (target, snapshot) in graph.iter_edges(node) {
                    let Some(snapshot) = snapshot else { continue };
                    let min_depth = snapshot
                        .compute_depth(self.nodes[node].min_depth)
                        .max(speculated_depths[target]);
                    if min_depth < self.nodes[target].min_depth {
                        self.nodes[target].min_depth = min_depth;
                        has_changed |= self.is_back_edge(node, target);
                    }
                }
            }
        }
    }

    /// Each node caches the slots that its innermost loop pops; more would add register pressure. A
    /// node with a time slice guard caches none, so that it can exit without spilling.
    fn assign_cached_slots(&mut self, graph: &Graph, loops: &[LoopBody]) {
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for &node in self.order.iter().rev().filter(|&&node| !graph.has_time_slice_guard(node))
            {
                let innermost_loop = loops.iter().rfind(|body| body.contains(&node));
                let slot_counts = graph.iter_edges(node).filter_map(|(target, snapshot)| {
                    let snapshot = snapshot.filter(|it| !it.is_on_other_stack)?;
                    let live_out_count = self.nodes[target]
                        .cached_slot_count
                        .saturating_sub(snapshot.pushed_values.len());
                    let is_in_loop = innermost_loop.is_none_or(|body| body.contains(&target));
                    is_in_loop.then_some(snapshot.pop_count + live_out_count)
                });
                let slot_counts = slot_counts.chain(graph.iter_stack_switch_pops(node));
                let cached_slot_count = slot_counts
                    .max()
                    .unwrap_or(0)
                    .min(MAX_CACHED_SLOTS)
                    .min(self.nodes[node].min_depth);
                has_changed |=
                    std::mem::replace(&mut self.nodes[node].cached_slot_count, cached_slot_count)
                        != cached_slot_count;
            }
        }
    }

    /// Promotes the most-read variables of each node's innermost loop, where they are live-in.
    fn promote_cells(&mut self, graph: &Graph, profile: &Profile, loops: &[LoopBody]) {
        for body in loops {
            let stored_cells: FxHashSet<usize> =
                body.iter().flat_map(|&node| graph.iter_stored_cells(node)).collect();
            let mut weights: FxHashMap<usize, u64> = FxHashMap::default();
            for block in body.iter().flat_map(|&node| graph.iter_blocks(node)) {
                for effect in &block.effects {
                    if let Effect::Load { index, .. } = effect
                        && let Some(index) = graph.values.as_constant(*index)
                        && stored_cells.contains(&(index as usize))
                        && !profile.cell_flags.has_any(index as usize, INDEXED)
                    {
                        *weights.entry(index as usize).or_default() +=
                            u64::from(block.execution_count) + 1;
                    }
                }
            }
            let mut cells: Vec<usize> = weights.keys().copied().collect();
            cells.sort_unstable_by_key(|cell| (Reverse(weights[cell]), *cell));
            cells.truncate(MAX_PROMOTED_CELLS);
            body.iter().for_each(|&node| self.nodes[node].promoted_cells.clone_from(&cells));
        }
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for &node in self.order.iter().rev() {
                let mut promoted_cells = self.nodes[node].promoted_cells.clone();
                promoted_cells
                    .retain(|&cell| self.is_live_in(graph, graph.nodes[node].blocks[0], cell));
                has_changed |= promoted_cells.len() < self.nodes[node].promoted_cells.len();
                self.nodes[node].promoted_cells = promoted_cells;
            }
        }
    }

    /// Whether some path from `block` reads `cell`, or passes it to a successor, before writing it.
    fn is_live_in(&self, graph: &Graph, block: BlockId, cell: usize) -> bool {
        let is_cell = |index| graph.values.as_constant(index) == Some(cell as i64);
        let block = &graph.blocks[block];
        let first_use = block.effects.iter().find_map(|effect| match *effect {
            Effect::Load { index, .. } if is_cell(index) => Some(true),
            Effect::Store { index, .. } if is_cell(index) => Some(false),
            _ => None,
        });
        first_use.unwrap_or_else(|| match &block.terminator {
            Terminator::Branch { arms, .. } => {
                arms.iter().any(|&arm| self.is_live_in(graph, arm, cell))
            }
            Terminator::Switch { cases, .. } => {
                cases.iter().any(|&(_, arm)| self.is_live_in(graph, arm, cell))
            }
            Terminator::Jump(target, _) => self.nodes[*target].promoted_cells.contains(&cell),
            Terminator::Exit(_) | Terminator::Unterminated => false,
        })
    }

    /// For each entry, the body of the loop that it heads. Only jump edges are considered.
    fn find_loops(&self, graph: &Graph) -> Vec<LoopBody> {
        let mut predecessors: IndexVec<NodeId, _> = index_vec![Vec::new(); self.nodes.len()];
        for &node in &self.order {
            let jumps = graph.iter_edges(node).filter(|(_, snapshot)| snapshot.is_some());
            jumps.for_each(|(target, _)| predecessors[target].push(node));
        }
        let collect_body = |header: NodeId| {
            let (mut body, mut worklist) = (FxHashSet::default(), vec![header]);
            while let Some(node) = worklist.pop() {
                let loop_predecessors =
                    predecessors[node].iter().filter(|&&source| self.is_back_edge(source, header));
                worklist.extend(loop_predecessors.filter(|&&source| body.insert(source)));
            }
            body
        };
        self.iter_entries().map(collect_body).collect()
    }
}
