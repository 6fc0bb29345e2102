//! The index from positions to nodes.

use rustc_hash::FxHashMap;

use super::{Node, NodeId};
use crate::vm::step::{Cursor, Mode};
use crate::{CellMap, Region, Vector};

#[derive(Clone, Debug)]
pub(super) struct NodeIndex {
    /// The head of each cell's linked list of nodes. A link is a node index plus 1, or 0 for none.
    list_heads: CellMap<u32>,
    /// For each node, the link to the previous node at the same position.
    next_links: Vec<u32>,
    /// A cell may have any number of nodes with long deltas, so those are kept out of the lists.
    long_delta_nodes: FxHashMap<Vector, FxHashMap<(Vector, bool), NodeId>>,
}

impl NodeIndex {
    pub(super) fn new(dense_region: Region) -> Self {
        Self {
            list_heads: CellMap::new(dense_region),
            next_links: Vec::new(),
            long_delta_nodes: FxHashMap::default(),
        }
    }

    /// The nodes at `position`, in unspecified order.
    pub(super) fn iter_at(&self, position: Vector) -> impl Iterator<Item = NodeId> {
        let long_delta_nodes =
            self.long_delta_nodes.get(&position).into_iter().flat_map(|nodes| nodes.values());
        self.iter_list(position).chain(long_delta_nodes.copied())
    }

    pub(super) fn find(&self, cursor: &Cursor, nodes: &[Node]) -> Option<NodeId> {
        match get_long_delta_key(cursor) {
            Some(key) => self.long_delta_nodes.get(&cursor.position)?.get(&key).copied(),
            None => {
                self.iter_list(cursor.position).find(|id| nodes[id.index()].matches_cursor(cursor))
            }
        }
    }

    /// Nodes must be inserted in the order of their IDs.
    pub(super) fn insert(&mut self, id: NodeId, cursor: &Cursor) {
        self.next_links.push(match get_long_delta_key(cursor) {
            Some(key) => {
                self.long_delta_nodes.entry(cursor.position).or_default().insert(key, id);
                0
            }
            None => std::mem::replace(self.list_heads.get_mut(cursor.position), id.0 + 1),
        });
    }

    fn iter_list(&self, position: Vector) -> impl Iterator<Item = NodeId> {
        let resolve_link = |link: u32| link.checked_sub(1).map(NodeId);
        let head = resolve_link(self.list_heads.get(position));
        std::iter::successors(head, move |id| resolve_link(self.next_links[id.index()]))
    }
}

/// The delta and string-mode flag of `cursor`; `None` if the delta leads to an adjacent cell.
fn get_long_delta_key(cursor: &Cursor) -> Option<(Vector, bool)> {
    let is_adjacent = cursor.delta.to_array().iter().all(|axis| (-1..=1).contains(axis));
    (!is_adjacent).then_some((cursor.delta, cursor.mode != Mode::Code))
}
