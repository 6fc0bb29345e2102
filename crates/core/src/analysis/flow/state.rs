//! The abstract state of one thread at one program point.

use super::memory::AbstractMemory;
use super::stack::AbstractStack;
use super::terms::{Terms, Value};
use crate::analysis::NodeId;
use crate::analysis::budgets::{MAX_STORED_ADDRESSES, MAX_TRACKED_STACKS};
use crate::syntax::dialect::WordType;
use crate::vm::Thread;
use crate::vm::fingerprints::Bindings;
use crate::vm::step::{Cursor, ThreadFlag};

#[derive(Clone, Debug)]
pub(super) struct AbstractState {
    /// The node of the last step.
    pub(super) node: Option<NodeId>,
    pub(super) cursor: Cursor,
    pub(super) terms: Terms,
    pub(super) stack: AbstractStack,
    /// The stacks below `stack`, bottom first.
    pub(super) under_stacks: Vec<AbstractStack>,
    pub(super) storage_offset: [Value; 3],
    /// The join of the buffer positions of all opened files; valid if `has_opened_file`.
    pub(super) file_buffer: [Value; 3],
    /// The ID of the most recently loaded fingerprint: a heuristic value for an unknown ID.
    pub(super) last_fingerprint_id: i64,
    pub(super) memory: AbstractMemory,
    pub(super) partition: Partition,
}

/// The concrete part of a state. States in different partitions are never joined.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Partition {
    pub(super) status: PathStatus,
    /// There may be more stacks, with unknown contents, below the tracked ones.
    pub(super) may_have_untracked_stacks: bool,
    pub(super) has_opened_file: bool,
    /// A bit for each [`ThreadFlag`] that is set.
    flags: u8,
    pub(super) bindings: Bindings,
    /// A bit for each fingerprint instruction that has untracked bindings below those in
    /// `bindings`.
    pub(super) untracked_bindings: u32,
    /// A fingerprint that funge lacks has been loaded, so any of `A` to `Z` may be bound.
    pub(super) has_missing_fingerprint: bool,
    /// The call string: the calls that have not returned, innermost last.
    pub(super) calls: Vec<Call>,
    /// For each return address stored in a cell, the ID of the caller that stored it; 0 if unknown.
    pub(super) caller_ids: [u8; MAX_STORED_ADDRESSES],
}

/// Determines how the solver schedules a state.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) enum PathStatus {
    #[default]
    Running,
    /// The last step failed and reflected.
    Failed,
    /// The last step fails and reflects only on another interpreter.
    FailedOnOtherInterpreter,
    /// A caller that is suspended until the summarised call at this site returns.
    Suspended(CallSite),
    /// A callee that has returned from the summarised call at this site. It lacks the caller's
    /// stacks.
    Returned(CallSite),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Call {
    pub(super) site: CallSite,
    pub(super) is_summarised: bool,
    /// The minimum stack depth on entry, which detects recursion; 0 unless the site is `Stored`.
    pub(super) entry_depth: u32,
}

/// Identifies a caller.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum CallSite {
    /// A call by the fingerprint instruction at this cursor.
    Fingerprint(Cursor),
    /// A call with a return address on the stack: the address's index, and the caller's ID.
    Stored { address: u8, caller: u8 },
}

/// States are joined only if their keys are equal.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct JoinKey {
    node: Option<NodeId>,
    is_random_turn: bool,
    cursor: Cursor,
    under_stack_count: usize,
    segment_mask: u16,
    partition: Partition,
}

/// A node, its outgoing cursor, and the calling context.
pub(super) type ProgramPoint = (Option<NodeId>, Cursor, Vec<Call>, [u8; MAX_STORED_ADDRESSES]);

impl AbstractState {
    pub(super) fn from_thread(thread: &Thread, node: Option<NodeId>, word: WordType) -> Self {
        let mut terms = Terms::new(word);
        let untracked_count = thread.under_stacks.len().saturating_sub(MAX_TRACKED_STACKS);
        let tracked_stacks = thread.under_stacks[untracked_count..].iter();
        let mut state = Self {
            node,
            cursor: thread.cursor,
            stack: AbstractStack::from_numbers(thread.stack.iter(), thread.stack.len(), &mut terms),
            under_stacks: tracked_stacks
                .map(|stack| AbstractStack::from_numbers(stack.iter(), stack.len(), &mut terms))
                .collect(),
            storage_offset: thread.storage_offset.to_array().map(Value::constant),
            // The exact run stops before it may open a file.
            file_buffer: [Value::ZERO; 3],
            last_fingerprint_id: 0,
            memory: AbstractMemory::default(),
            partition: Partition {
                may_have_untracked_stacks: untracked_count > 0,
                bindings: thread.bindings.clone(),
                ..Partition::default()
            },
            terms,
        };
        ThreadFlag::ALL.into_iter().for_each(|flag| state.set_flag(flag, flag.is_enabled(thread)));
        state
    }

    /// The key omits the node after a random turn, where the incoming direction is irrelevant.
    pub(super) fn get_join_key(&self, is_random_turn: bool) -> JoinKey {
        JoinKey {
            node: self.node.filter(|_| !is_random_turn),
            is_random_turn,
            cursor: self.cursor,
            under_stack_count: self.under_stacks.len(),
            segment_mask: self.stack.get_segment_mask(),
            partition: self.partition.clone(),
        }
    }

    pub(super) fn get_program_point(&self) -> ProgramPoint {
        (self.node, self.cursor, self.partition.calls.clone(), self.partition.caller_ids)
    }

    /// Estimates the cost of copying or joining the state.
    pub(super) fn estimate_size(&self) -> u64 {
        let slot_count: usize = self
            .under_stacks
            .iter()
            .chain([&self.stack])
            .map(|stack| stack.tracked_slots().len())
            .sum();
        (8 + slot_count
            + self.memory.cells().len()
            + self.memory.updates.len()
            + self.terms.len() / 4) as u64
    }

    #[inline]
    pub(super) fn push(&mut self, value: Value) {
        if !self.uses_stack_bottom() {
            self.stack.push(value);
        }
    }

    pub(super) fn havoc_stack(&mut self) {
        self.stack = AbstractStack::unknown(&mut self.terms);
    }

    #[inline]
    pub(super) fn has_flag(&self, flag: ThreadFlag) -> bool {
        self.partition.flags & 1 << flag as u8 != 0
    }

    pub(super) fn set_flag(&mut self, flag: ThreadFlag, is_set: bool) {
        let flags = &mut self.partition.flags;
        *flags = *flags & !(1 << flag as u8) | u8::from(is_set) << flag as u8;
        if self.uses_stack_bottom() {
            self.havoc_stack();
        }
    }

    /// Whether MODE redirects pushes or pops to the bottom of the stack, which is then unknown.
    #[inline]
    pub(super) fn uses_stack_bottom(&self) -> bool {
        self.has_flag(ThreadFlag::PushAtBottom) || self.has_flag(ThreadFlag::PopAtBottom)
    }
}
