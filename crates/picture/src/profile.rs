//! Counts the steps that a run spends on each cell and in each loop.
//!
//! Loops are detected by loop erasure: each thread records its path, and when it revisits a node on
//! that path, the steps since then are one iteration of a loop and are removed. So no step is
//! counted for two loops, and an outer loop does not count the iterations of an inner one.

use std::cmp::Reverse;

use funge_core::vm::Observer;
use funge_core::{CellMap, Region, Vector, Vm};
use rustc_hash::FxHashMap;

/// Threads whose ids differ by a multiple of this share a slot, and may lose iterations.
const THREAD_SLOT_COUNT: usize = 64;
/// A random walk closes a new loop at nearly every turn. At this limit, the colder half is evicted.
const MAX_LOOPS: usize = 1 << 14;
/// The `direction_key` under which iterations of `k` are counted, at the cell of its operand.
const REPEAT_DIRECTION_KEY: u8 = u8::MAX;

/// The totals of all iterations with the same `start` and bounding `region`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LoopStats {
    pub start: Vector,
    pub region: Region,
    pub iteration_count: u64,
    pub step_count: u64,
}

/// An observer for the VM.
pub struct Profile {
    nodes: Vec<Node>,
    /// The link to each cell's newest node. A link is a node's index plus 1, or 0 for none.
    list_heads: CellMap<u32>,
    thread_slots: Vec<ThreadSlot>,
    loops: Vec<LoopStats>,
    loop_indices: FxHashMap<(Vector, Region), usize>,
}

/// Identifies a node by cell, direction and thread slot.
#[derive(Clone, Copy, PartialEq, Eq)]
struct NodeKey {
    position: Vector,
    /// The low two bits of each axis of the delta; non-cardinal deltas may collide.
    direction_key: u8,
    slot_index: u8,
}

/// Uses `u32` indices, since there may be millions of nodes.
struct Node {
    key: NodeKey,
    execution_count: u64,
    /// The link to the next older node of the same cell.
    next_link: u32,
    /// The index of the last loop that started here, cached to avoid a hash lookup.
    last_loop: u32,
    /// Its index in the slot's path; stale once it is removed from the path.
    path_index: u32,
}

#[derive(Clone, Default)]
struct ThreadSlot {
    thread_id: u64,
    /// Node indices, each with the number of steps executed there.
    path: Vec<(usize, u64)>,
}

impl Profile {
    /// Creates an empty profile for a run of `vm`.
    pub fn new(vm: &Vm) -> Self {
        Self {
            nodes: Vec::new(),
            list_heads: CellMap::new(vm.space.dense().region()),
            thread_slots: vec![ThreadSlot::default(); THREAD_SLOT_COUNT],
            loops: Vec::new(),
            loop_indices: FxHashMap::default(),
        }
    }

    /// The number of times that the cell at `position` was executed.
    pub fn get_execution_count(&self, position: Vector) -> u64 {
        self.list_nodes_at(position).map(|node| self.nodes[node].execution_count).sum()
    }

    /// Each executed cell, once.
    pub fn list_executed_cells(&self) -> impl Iterator<Item = Vector> {
        self.nodes.iter().filter(|node| node.next_link == 0).map(|node| node.key.position)
    }

    /// Sorted by descending `step_count`.
    pub fn list_loops(&self) -> Vec<LoopStats> {
        let mut loops = self.loops.clone();
        loops.sort_by_key(|it| Reverse(it.step_count));
        loops
    }

    #[inline(always)]
    fn list_nodes_at(&self, position: Vector) -> impl Iterator<Item = usize> {
        let to_index = |link: u32| (link as usize).checked_sub(1);
        let head = to_index(self.list_heads.get(position));
        std::iter::successors(head, move |&node| to_index(self.nodes[node].next_link))
    }

    #[inline(always)]
    fn get_or_add_node(&mut self, key: NodeKey) -> usize {
        let existing = self.list_nodes_at(key.position).find(|&node| self.nodes[node].key == key);
        existing.unwrap_or_else(|| self.add_node(key))
    }

    #[inline(never)]
    fn add_node(&mut self, key: NodeKey) -> usize {
        let link = self.nodes.len() as u32 + 1;
        let next_link = std::mem::replace(self.list_heads.get_mut(key.position), link);
        self.nodes.push(Node { key, execution_count: 0, next_link, last_loop: 0, path_index: 0 });
        self.nodes.len() - 1
    }

    #[inline(never)]
    fn finish_iteration(&mut self, node: usize, slot_index: usize) {
        let Node { key: NodeKey { position: start, .. }, path_index, last_loop, .. } =
            self.nodes[node];
        let (path_index, last_loop) = (path_index as usize, last_loop as usize);
        let (mut region, mut step_count) = (Region::from_cell(start), 0);
        for (path_node, node_steps) in self.thread_slots[slot_index].path.drain(path_index..) {
            region = region.union(&Region::from_cell(self.nodes[path_node].key.position));
            step_count += node_steps;
        }
        if self.loops.len() == MAX_LOOPS {
            self.evict_cold_loops();
        }
        let index = match self.loops.get(last_loop) {
            Some(last) if (last.start, last.region) == (start, region) => last_loop,
            _ => *self.loop_indices.entry((start, region)).or_insert_with(|| {
                self.loops.push(LoopStats { start, region, iteration_count: 0, step_count: 0 });
                self.loops.len() - 1
            }),
        };
        self.nodes[node].last_loop = index as u32;
        self.loops[index].iteration_count += 1;
        self.loops[index].step_count += step_count;
    }

    #[cold]
    fn evict_cold_loops(&mut self) {
        self.loops.select_nth_unstable_by_key(MAX_LOOPS / 2, |it| Reverse(it.step_count));
        self.loops.truncate(MAX_LOOPS / 2);
        self.loop_indices.clear();
        self.loop_indices.extend(self.loops.iter().map(|it| (it.start, it.region)).zip(0..));
    }
}

impl Observer for Profile {
    #[inline(always)]
    fn before_step(&mut self, vm: &Vm, _cell: i64) -> bool {
        let (cursor, slot_index) = (&vm.thread.cursor, vm.thread.id as usize % THREAD_SLOT_COUNT);
        if std::mem::replace(&mut self.thread_slots[slot_index].thread_id, vm.thread.id)
            != vm.thread.id
        {
            self.thread_slots[slot_index].path.clear();
        }
        let Vector { x, y, z } = cursor.delta;
        let direction_key = (x & 3 | (y & 3) << 2 | (z & 3) << 4) as u8;
        let node = self.get_or_add_node(NodeKey {
            position: cursor.position,
            direction_key,
            slot_index: slot_index as u8,
        });
        let path_index = self.nodes[node].path_index as usize;
        if self.thread_slots[slot_index].path.get(path_index).is_some_and(|it| it.0 == node) {
            self.finish_iteration(node, slot_index);
        }
        let path = &mut self.thread_slots[slot_index].path;
        self.nodes[node].execution_count += 1;
        self.nodes[node].path_index = path.len() as u32;
        path.push((node, 1));
        true
    }

    fn before_repeat(&mut self, vm: &Vm, position: Vector, _cell: i64) {
        let node = self.get_or_add_node(NodeKey {
            position,
            direction_key: REPEAT_DIRECTION_KEY,
            slot_index: 0,
        });
        self.nodes[node].execution_count += 1;
        if let Some((_, node_steps)) =
            self.thread_slots[vm.thread.id as usize % THREAD_SLOT_COUNT].path.last_mut()
        {
            *node_steps += 1;
        }
    }
}
