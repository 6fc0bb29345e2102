//! An instruction pointer and its private state.

use super::{MIN_BLOCK_CAPACITY, Stack, StackEnds};
use crate::Vector;
use crate::vm::fingerprints::{Bindings, ThreadState};
use crate::vm::step::{ControlModes, Cursor};

/// Compiled code is fastest on a stack with spare capacity.
const INITIAL_STACK_CAPACITY: usize = 512;
/// The number of stacks that `}` caches for reuse by `{`, each of at most the initial capacity.
const MAX_SPARE_STACKS: usize = 64;
/// The bytes per stack in addition to its values: its slot in a vector that may be half empty, and
/// the allocator's header.
pub(super) const STACK_OVERHEAD: usize = 2 * size_of::<Stack>() + 16;
/// The thread queue grows by its length divided by this.
pub(super) const QUEUE_GROWTH_DIVISOR: usize = 8;

/// An instruction pointer with its stack stack and fingerprint bindings.
#[derive(Clone, Debug, PartialEq)]
pub struct Thread {
    /// Unique within a run; the first thread is 0.
    pub id: u64,
    /// The IP's position, delta and string mode.
    pub cursor: Cursor,
    /// The top of the stack stack.
    pub stack: Stack,
    /// The rest of the stack stack, with the second stack last.
    pub under_stacks: Vec<Stack>,
    /// Empty stacks cached by `}` for reuse by `{`.
    pub spare_stacks: Vec<Stack>,
    /// Added to the addresses of `g` and `p`; set by `{` and restored by `}`.
    pub storage_offset: Vector,
    /// MODE's hover and switch modes.
    pub control_modes: ControlModes,
    /// The semantics loaded for the instructions `A` to `Z`.
    pub bindings: Bindings,
    /// The fingerprint state that is private to this thread.
    pub fingerprint_state: ThreadState,
}

impl Thread {
    pub(super) fn new_main() -> Self {
        Self {
            id: 0,
            cursor: Cursor::START,
            stack: Stack::with_capacity(INITIAL_STACK_CAPACITY),
            under_stacks: Vec::new(),
            spare_stacks: Vec::new(),
            storage_offset: Vector::ZERO,
            control_modes: ControlModes::default(),
            bindings: Bindings::default(),
            fingerprint_state: ThreadState::default(),
        }
    }

    /// Creates the copy that `t` starts, with no spare stack capacity.
    pub(super) fn create_child(&self, id: u64, cursor: Cursor) -> Self {
        Self {
            id,
            cursor,
            stack: self.stack.clone_compact(),
            under_stacks: self.under_stacks.iter().map(Stack::clone_compact).collect(),
            spare_stacks: Vec::new(),
            storage_offset: self.storage_offset,
            control_modes: self.control_modes,
            bindings: self.bindings.clone(),
            fingerprint_state: self.fingerprint_state.clone_for_child(),
        }
    }

    /// Whether all of MODE's modes are off, so that the core instructions behave normally.
    #[inline(always)]
    pub fn has_default_modes(&self) -> bool {
        self.control_modes == ControlModes::default()
            && self.stack.get_ends() == StackEnds::default()
    }

    /// Returns the number of bytes that count against the memory limit.
    pub fn get_memory_usage(&self) -> usize {
        self.compute_memory_usage(self.iter_stacks().chain(&self.spare_stacks).map(Stack::capacity))
    }

    /// Returns the memory usage of the thread that [`Self::create_child`] would return.
    pub(super) fn get_child_memory_usage(&self) -> usize {
        self.compute_memory_usage(self.iter_stacks().map(Stack::len))
    }

    /// Clears the stack that `}` has just removed for reuse, or drops it if it cannot be cached.
    #[inline]
    pub(super) fn recycle_last_spare(&mut self) {
        let is_within_limit = self.spare_stacks.len() <= MAX_SPARE_STACKS;
        match self.spare_stacks.last_mut() {
            Some(stack)
                if is_within_limit
                    && (MIN_BLOCK_CAPACITY..=INITIAL_STACK_CAPACITY)
                        .contains(&stack.capacity()) =>
            {
                stack.set_ends(StackEnds::default());
                stack.truncate_lifo(0);
            }
            _ => drop(self.spare_stacks.pop()),
        }
    }

    fn iter_stacks(&self) -> impl Iterator<Item = &Stack> {
        self.under_stacks.iter().chain([&self.stack])
    }

    fn compute_memory_usage(&self, capacities: impl Iterator<Item = usize>) -> usize {
        let stack_bytes: usize =
            capacities.map(|capacity| STACK_OVERHEAD + capacity * size_of::<i64>()).sum();
        size_of::<Self>()
            + size_of::<Self>() / QUEUE_GROWTH_DIVISOR
            + stack_bytes
            + self.bindings.get_memory_usage()
    }
}
