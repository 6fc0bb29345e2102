//! A priority queue as a tournament tree.
//!
//! Each node holds the minimum key of its subtree. Unlike in a heap, the path to update is fixed,
//! so replacing the minimum needs no branch that depends on the keys.

use std::hint::select_unpredictable;

/// The key of a leaf without an item.
const EMPTY_KEY: u64 = u64::MAX;

/// Keys must be distinct, and less than `u64::MAX`.
pub struct TournamentTree<T> {
    /// A key and its leaf index. The root is at index 1, and the leaves are the second half.
    nodes: Vec<(u64, usize)>,
    /// Indexed by leaf.
    items: Vec<Option<T>>,
    free_leaves: Vec<usize>,
}

impl<T> TournamentTree<T> {
    pub fn new(entries: Vec<(u64, T)>) -> Self {
        Self::with_leaves(entries.len().max(1), entries)
    }

    pub fn len(&self) -> usize {
        self.items.len() - self.free_leaves.len()
    }

    /// Returns `u64::MAX` if the tree is empty.
    #[inline]
    pub fn get_min_key(&self) -> u64 {
        self.nodes[1].0
    }

    /// Swaps `entry` with the minimum entry, if that has a smaller key.
    #[inline(always)]
    pub fn swap_with_min(&mut self, entry: &mut (u64, T)) {
        let (min_key, leaf) = self.nodes[1];
        if min_key < entry.0
            && let Some(item) = &mut self.items[leaf]
        {
            std::mem::swap(item, &mut entry.1);
            self.set_key(leaf, std::mem::replace(&mut entry.0, min_key));
        }
    }

    pub fn push(&mut self, (key, item): (u64, T)) {
        if self.free_leaves.is_empty() {
            *self = Self::with_leaves(2 * self.items.len(), self.take_all());
        }
        let leaf = self.free_leaves.pop().expect("a full tree was resized above");
        self.items[leaf] = Some(item);
        self.set_key(leaf, key);
    }

    pub fn pop(&mut self) -> Option<(u64, T)> {
        let (key, leaf) = self.nodes[1];
        let item = self.items[leaf].take()?;
        self.free_leaves.push(leaf);
        self.set_key(leaf, EMPTY_KEY);
        Some((key, item))
    }

    /// Removes all entries, and returns them in arbitrary order.
    pub fn take_all(&mut self) -> Vec<(u64, T)> {
        let Self { nodes, items, .. } = std::mem::replace(self, Self::new(Vec::new()));
        let leaves = nodes[items.len()..].iter().zip(items);
        leaves.filter_map(|(&(key, _), item)| Some((key, item?))).collect()
    }

    fn with_leaves(min_leaf_count: usize, entries: Vec<(u64, T)>) -> Self {
        let leaf_count = min_leaf_count.next_power_of_two();
        let free_leaves = (entries.len()..leaf_count).collect();
        let (mut keys, mut items): (Vec<_>, Vec<_>) =
            entries.into_iter().map(|(key, item)| (key, Some(item))).unzip();
        keys.resize(leaf_count, EMPTY_KEY);
        items.resize_with(leaf_count, || None);
        let mut nodes = vec![(EMPTY_KEY, 0); leaf_count];
        nodes.extend(keys.into_iter().zip(0..));
        for node in (1..leaf_count).rev() {
            nodes[node] = nodes[2 * node].min(nodes[2 * node + 1]);
        }
        Self { nodes, items, free_leaves }
    }

    #[inline(always)]
    fn set_key(&mut self, mut leaf: usize, mut key: u64) {
        let mut node = self.items.len() + leaf;
        self.nodes[node] = (key, leaf);
        while node > 1 {
            let (sibling_key, sibling_leaf) = self.nodes[node ^ 1];
            leaf = select_unpredictable(sibling_key < key, sibling_leaf, leaf);
            (key, node) = (key.min(sibling_key), node / 2);
            self.nodes[node] = (key, leaf);
        }
    }
}
