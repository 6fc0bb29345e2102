//! Traversal order and dominators of a control-flow graph with dense ids.
//!
//! Node `a` dominates `b` if every path from the entry to `b` contains `a`. The tree is computed
//! with the iterative algorithm of Cooper, Harvey and Kennedy.

use index_vec::{Idx, IndexVec, index_vec};

/// The nodes reachable from `entry`, each before its successors except across a back edge.
pub fn compute_reverse_postorder<N: Idx, S: Iterator<Item = N>>(
    entry: N,
    node_count: usize,
    list_successors: impl Fn(N) -> S,
) -> Vec<N> {
    let mut is_visited: IndexVec<N, bool> = index_vec![false; node_count];
    is_visited[entry] = true;
    let (mut order, mut stack) = (Vec::new(), vec![(entry, list_successors(entry))]);
    while let Some((node, successors)) = stack.last_mut() {
        match successors.find(|&successor| !std::mem::replace(&mut is_visited[successor], true)) {
            Some(successor) => stack.push((successor, list_successors(successor))),
            None => {
                order.push(*node);
                stack.pop();
            }
        }
    }
    order.reverse();
    order
}

pub struct DominatorTree<N: Idx> {
    order: Vec<N>,
    /// Each node's index in `order`; `None` if it is unreachable.
    ranks: IndexVec<N, Option<usize>>,
    /// The rank of the immediate dominator, by rank. The entry is its own.
    parents: Vec<usize>,
}

impl<N: Idx> DominatorTree<N> {
    pub fn new<S: Iterator<Item = N>>(
        entry: N,
        node_count: usize,
        list_successors: impl Fn(N) -> S,
    ) -> Self {
        let order = compute_reverse_postorder(entry, node_count, &list_successors);
        let mut ranks: IndexVec<N, _> = index_vec![None; node_count];
        order.iter().enumerate().for_each(|(rank, &node)| ranks[node] = Some(rank));
        let mut parents = vec![usize::MAX; order.len()];
        parents[0] = 0;
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for (source, &node) in order.iter().enumerate() {
                for target in list_successors(node).filter_map(|successor| ranks[successor]) {
                    let (mut a, mut b) = (source, parents[target]);
                    while b != usize::MAX && a != b {
                        if a > b { a = parents[a] } else { b = parents[b] }
                    }
                    has_changed |= std::mem::replace(&mut parents[target], a) != a;
                }
            }
        }
        Self { order, ranks, parents }
    }

    pub fn reverse_postorder(&self) -> &[N] {
        &self.order
    }

    /// The index of `node` in the reverse postorder; `None` if it is unreachable.
    pub fn get_rank(&self, node: N) -> Option<usize> {
        self.ranks[node]
    }

    /// `None` for the entry and for an unreachable node.
    pub fn get_immediate_dominator(&self, node: N) -> Option<N> {
        self.ranks[node].filter(|&rank| rank > 0).map(|rank| self.order[self.parents[rank]])
    }

    /// A reachable node dominates itself.
    pub fn dominates(&self, dominator: N, node: N) -> bool {
        let (Some(target), Some(mut rank)) = (self.ranks[dominator], self.ranks[node]) else {
            return false;
        };
        while rank > target {
            rank = self.parents[rank];
        }
        rank == target
    }
}
