//! Converts a control-flow graph with dense ids to structured control flow.
//!
//! This is Ramsey's "Beyond Relooper", with two changes. The code after a loop follows the loop
//! instead of being nested in it, and an edge that makes the graph irreducible becomes a
//! [`Structure::Goto`]. No node is duplicated.

use index_vec::{Idx, IndexVec, index_vec};

use crate::dominators::DominatorTree;

index_vec::define_index_type! {
    /// A node id, for a graph that has no index type of its own.
    pub struct NodeIndex = usize;
}

/// Control never falls off the end of a sequence: each path ends in a transfer or in a node without
/// successors.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Structure<N> {
    /// The code of `node`, then one arm per successor: a jump, an `if` or a `switch`.
    Code { node: N, arms: Vec<Vec<Self>> },
    /// The scope of `Continue(header)`.
    Loop { header: N, body: Vec<Self> },
    /// The scope of `Break(follower)`. The code of `follower` is next in the sequence.
    Block { follower: N, body: Vec<Self> },
    /// Leaves the enclosing block that this node follows.
    Break(N),
    /// Repeats the enclosing loop with this header.
    Continue(N),
    /// Transfers to a node that is in no enclosing scope. Only an irreducible graph has one.
    Goto(N),
}

struct Structurer<N: Idx> {
    successors: IndexVec<N, Vec<N>>,
    dominators: DominatorTree<N>,
    /// Whether the node follows a block, instead of being nested in its only predecessor.
    is_follower: IndexVec<N, bool>,
    is_header: IndexVec<N, bool>,
    /// The nodes that follow each node's code, and those that follow its loop, by rank.
    code_followers: IndexVec<N, Vec<N>>,
    loop_followers: IndexVec<N, Vec<N>>,
}

/// Structures the nodes reachable from `entry`. Recurses to the depth of the dominator tree.
pub fn structure_graph<N: Idx, S: Iterator<Item = N>>(
    entry: N,
    node_count: usize,
    list_successors: impl Fn(N) -> S,
) -> Vec<Structure<N>> {
    let mut structurer = Structurer {
        successors: (0..node_count)
            .map(|it| list_successors(N::from_usize(it)).collect())
            .collect(),
        dominators: DominatorTree::new(entry, node_count, &list_successors),
        is_follower: index_vec![false; node_count],
        is_header: index_vec![false; node_count],
        code_followers: index_vec![Vec::new(); node_count],
        loop_followers: index_vec![Vec::new(); node_count],
    };
    structurer.assign_followers();
    structurer.build_subtree(entry)
}

impl<N: Idx> Structurer<N> {
    fn is_forward_edge(&self, source: N, target: N) -> bool {
        self.dominators.get_rank(source) < self.dominators.get_rank(target)
    }

    fn assign_followers(&mut self) {
        let (order, node_count) =
            (self.dominators.reverse_postorder().to_vec(), self.is_header.len());
        let mut predecessors: IndexVec<N, Vec<N>> = index_vec![Vec::new(); node_count];
        let mut children = predecessors.clone();
        for &node in &order {
            self.successors[node].iter().for_each(|&target| predecessors[target].push(node));
            if let Some(parent) = self.dominators.get_immediate_dominator(node) {
                children[parent].push(node);
            }
            let forward_sources = predecessors[node].iter().filter(|&&it| it != node);
            self.is_follower[node] = forward_sources.count() > 1;
        }
        let subtrees = self.summarize_subtrees(&order);
        let mut is_hoisted: IndexVec<N, bool> = index_vec![false; node_count];
        let mut last_header: IndexVec<N, Option<N>> = index_vec![None; node_count];
        // Outer loops come first, so a node follows the outermost loop that it leaves.
        for &header in &order {
            let mut worklist = predecessors[header].clone();
            worklist.retain(|&source| {
                !self.is_forward_edge(source, header) && self.dominators.dominates(header, source)
            });
            if worklist.is_empty() {
                continue;
            }
            (self.is_header[header], last_header[header]) = (true, Some(header));
            let mut body = vec![header];
            while let Some(node) = worklist.pop() {
                if last_header[node].replace(header) != Some(header) {
                    body.push(node);
                    worklist.extend(&predecessors[node]);
                }
            }
            let is_outside = |node: &N| last_header[*node] != Some(header);
            let mut exits = Vec::from_iter(body.iter().flat_map(|&it| children[it].clone()));
            exits.retain(|node| is_outside(node) && !is_hoisted[*node]);
            let mut targets = body.iter().flat_map(|&node| &self.successors[node]);
            let has_other_exit = targets.any(|it| is_outside(it) && !exits.contains(it));
            let open_count = exits.iter().filter(|&&exit| subtrees[exit].is_open).count();
            // With several continuations, hoisting one would make the others jump over it.
            if has_other_exit || open_count > 1 || exits.iter().any(|&it| self.is_follower[it]) {
                exits.retain(|&exit| self.is_follower[exit]);
            } else {
                exits = Vec::from_iter(exits.into_iter().max_by_key(|&exit| subtrees[exit]));
            }
            exits.sort_by_key(|&exit| self.dominators.get_rank(exit));
            for &exit in &exits {
                (is_hoisted[exit], self.is_follower[exit]) = (true, true);
            }
            self.loop_followers[header] = exits;
        }
        for &node in &order {
            children[node].retain(|&child| self.is_follower[child] && !is_hoisted[child]);
        }
        self.code_followers = children;
    }

    fn summarize_subtrees(&self, order: &[N]) -> IndexVec<N, SubtreeSummary> {
        let get_parent = |node| self.dominators.get_immediate_dominator(node);
        let mut summaries = index_vec![SubtreeSummary::default(); self.is_header.len()];
        // The minimum rank of a node whose subtree an edge from this subtree needs.
        let mut min_ranks: IndexVec<N, _> = index_vec![Some(usize::MAX); self.is_header.len()];
        for &node in order.iter().rev() {
            for &target in &self.successors[node] {
                let parent = get_parent(target).filter(|_| self.is_forward_edge(node, target));
                let rank = self.dominators.get_rank(parent.unwrap_or(target));
                min_ranks[node] = min_ranks[node].min(rank);
            }
            let summary: &mut SubtreeSummary = &mut summaries[node];
            summary.is_open = min_ranks[node] < self.dominators.get_rank(node);
            summary.node_count += 1;
            if let Some(parent) = get_parent(node) {
                summaries[parent].node_count += summaries[node].node_count;
                min_ranks[parent] = min_ranks[parent].min(min_ranks[node]);
            }
        }
        summaries
    }

    fn build_subtree(&self, node: N) -> Vec<Structure<N>> {
        let arms = self.successors[node].iter().map(|&target| self.build_edge(node, target));
        let code = vec![Structure::Code { node, arms: arms.collect() }];
        let mut body = self.append_followers(code, &self.code_followers[node]);
        if self.is_header[node] {
            body = vec![Structure::Loop { header: node, body }];
        }
        self.append_followers(body, &self.loop_followers[node])
    }

    fn append_followers(&self, mut body: Vec<Structure<N>>, followers: &[N]) -> Vec<Structure<N>> {
        for &follower in followers {
            body = vec![Structure::Block { follower, body }];
            body.extend(self.build_subtree(follower));
        }
        body
    }

    fn build_edge(&self, source: N, target: N) -> Vec<Structure<N>> {
        match self.is_forward_edge(source, target) {
            true if self.is_follower[target] => vec![Structure::Break(target)],
            true => self.build_subtree(target),
            false if self.dominators.dominates(target, source) => vec![Structure::Continue(target)],
            false => vec![Structure::Goto(target)],
        }
    }
}

/// A subtree of the dominator tree, ordered by how much it should follow a loop.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct SubtreeSummary {
    /// Whether an edge leaves the subtree.
    is_open: bool,
    node_count: usize,
}

#[cfg(test)]
mod tests {
    use super::Structure::{Block, Break, Code, Continue, Goto, Loop};
    use super::*;

    fn list_targets(graph: &[Vec<usize>], node: NodeIndex) -> impl Iterator<Item = NodeIndex> {
        graph[node.index()].iter().copied().map(NodeIndex::new)
    }

    fn structure_edges(graph: &[Vec<usize>]) -> Vec<Structure<NodeIndex>> {
        structure_graph(NodeIndex::new(0), graph.len(), |node| list_targets(graph, node))
    }

    fn get_first_node(sequence: &[Structure<NodeIndex>]) -> usize {
        match &sequence[0] {
            Code { node, .. } | Break(node) | Continue(node) | Goto(node) => node.index(),
            Loop { body, .. } | Block { body, .. } => get_first_node(body),
        }
    }

    /// Asserts that each arm leads to its successor, and that each transfer is in scope.
    fn check_sequence(
        graph: &[Vec<usize>],
        sequence: &[Structure<NodeIndex>],
        scopes: &[Structure<NodeIndex>],
        nodes: &mut Vec<usize>,
    ) {
        for (index, item) in sequence.iter().enumerate() {
            match item {
                Code { node, arms } => {
                    nodes.push(node.index());
                    let targets = Vec::from_iter(arms.iter().map(|arm| get_first_node(arm)));
                    assert_eq!(targets, graph[node.index()]);
                    arms.iter().for_each(|arm| check_sequence(graph, arm, scopes, nodes));
                }
                Loop { header, body } => {
                    assert_eq!(get_first_node(body), header.index());
                    check_sequence(graph, body, &[scopes, &[Continue(*header)]].concat(), nodes);
                }
                Block { follower, body } => {
                    assert_eq!(get_first_node(&sequence[index + 1..]), follower.index());
                    check_sequence(graph, body, &[scopes, &[Break(*follower)]].concat(), nodes);
                }
                Goto(_) => {}
                transfer => assert!(scopes.contains(transfer), "{transfer:?} in {graph:?}"),
            }
        }
    }

    #[test]
    fn code_after_a_loop_follows_it() {
        let [header, follower] = [0, 1].map(NodeIndex::new);
        let arms = vec![vec![Continue(header)], vec![Break(follower)]];
        let body = vec![Loop { header, body: vec![Code { node: header, arms }] }];
        let expected = [Block { follower, body }, Code { node: follower, arms: Vec::new() }];
        assert_eq!(structure_edges(&[vec![0, 1], vec![]]), expected);
    }

    #[test]
    fn loop_with_two_entries_has_one_goto() {
        let text = format!("{:?}", structure_edges(&[vec![1, 2], vec![2], vec![1]]));
        assert_eq!(text.matches("Goto").count(), 1, "{text}");
    }

    #[test]
    fn random_graphs_preserve_their_edges() {
        let mut state = 1_u64;
        let mut generate_index = |count: usize| {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            (state >> 33) as usize % count
        };
        for _ in 0..3000 {
            let node_count = 1 + generate_index(12);
            let mut graph = vec![Vec::new(); node_count];
            for _ in 0..2 * node_count {
                graph[generate_index(node_count)].push(generate_index(node_count));
            }
            let mut nodes = Vec::new();
            check_sequence(&graph, &structure_edges(&graph), &[], &mut nodes);
            let dominators =
                DominatorTree::new(NodeIndex::new(0), node_count, |it| list_targets(&graph, it));
            let mut expected =
                Vec::from_iter(dominators.reverse_postorder().iter().map(|it| it.index()));
            expected.sort_unstable();
            nodes.sort_unstable();
            assert_eq!(nodes, expected, "{graph:?}");
        }
    }
}
