//! Context-sensitive calls and returns.
//!
//! A call appends its site to the call string in the state's partition, so the callee's states,
//! which have the return address on their stacks, are not joined across callers. Recursion would
//! make call strings unbounded, so a call that is already in the string, or is too deep, is
//! summarised:
//!
//! 1. The caller's state is suspended as [`PathStatus::Suspended`].
//! 2. The callee starts with only its frame, on a stack whose base is [`StackBase::Caller`].
//! 3. On return, the callee's state is stored as [`PathStatus::Returned`].
//! 4. The solver combines every suspended state of that site with every returned state.
//!
//! A callee that pops below its frame invalidates that base, and its callers' stacks become
//! unknown.
//!
//! [`StackBase::Caller`]: super::stack::StackBase::Caller

use super::memory::AbstractMemory;
use super::stack::AbstractStack;
use super::state::{AbstractState, Call, CallSite, PathStatus};
use super::terms::Value;
use crate::analysis::budgets::{LOW_PRECISION_INLINE_DEPTH, MAX_INLINE_DEPTH};

impl AbstractState {
    /// Enters a call from `site`, whose frame is the top `frame_size` values. Returns the suspended
    /// caller if the call is summarised.
    pub(super) fn enter_call(
        &mut self,
        site: CallSite,
        frame_size: u64,
        is_low_precision: bool,
    ) -> Option<Self> {
        let calls = &self.partition.calls;
        let max_depth =
            if is_low_precision { LOW_PRECISION_INLINE_DEPTH } else { MAX_INLINE_DEPTH };
        let is_summarised = calls.len() >= max_depth || calls.iter().any(|call| call.site == site);
        let caller = is_summarised.then(|| self.suspend_caller(site, frame_size));
        let entry_depth =
            if let CallSite::Stored { .. } = site { self.stack.get_depth().min } else { 0 };
        self.partition.calls.push(Call { site, is_summarised, entry_depth });
        caller
    }

    pub(super) fn leave_call(&mut self) {
        if let Some(Call { site, is_summarised: true, .. }) = self.partition.calls.pop() {
            self.partition.status = PathStatus::Returned(site);
        }
    }

    /// Leaves the call made by a fingerprint instruction, and any inferred calls nested in it that
    /// never returned.
    pub(super) fn leave_fingerprint_call(&mut self) {
        let is_inferred =
            |call: &mut Call| matches!(call.site, CallSite::Stored { .. }) && !call.is_summarised;
        while self.partition.calls.pop_if(is_inferred).is_some() {}
        self.leave_call();
    }

    fn suspend_caller(&mut self, site: CallSite, frame_size: u64) -> Self {
        let values: Vec<Value> = (0..frame_size).map(|_| self.stack.pop(&mut self.terms)).collect();
        let mut caller = Self { memory: AbstractMemory::default(), ..self.clone() };
        caller.partition.status = PathStatus::Suspended(site);
        if let CallSite::Fingerprint(cursor) = site {
            caller.cursor = cursor;
        }
        self.partition.calls.clear();
        self.partition.may_have_untracked_stacks |=
            !std::mem::take(&mut self.under_stacks).is_empty();
        self.stack = AbstractStack::with_caller_base(&mut self.terms);
        values.into_iter().rev().for_each(|value| self.push(value));
        caller
    }

    /// Combines this returned state with the suspended `caller`.
    pub(super) fn resume_caller(&self, caller: &Self) -> Self {
        let mut resumed = self.clone();
        resumed.partition.status = PathStatus::Running;
        resumed.partition.calls.clone_from(&caller.partition.calls);
        if !self.under_stacks.is_empty() || !self.stack.is_exact_above_caller() {
            resumed
                .under_stacks
                .iter_mut()
                .chain([&mut resumed.stack])
                .for_each(AbstractStack::detach_from_caller);
            return resumed;
        }
        let import_stack = |stack: &AbstractStack| {
            stack.map(|value| resumed.terms.create_fresh(caller.terms.get_fact(value)))
        };
        let stacks = caller.under_stacks.iter().chain([&caller.stack]);
        resumed.under_stacks = stacks.map(import_stack).collect();
        resumed.stack = resumed.under_stacks.pop().expect("`stacks` ends with the top stack");
        resumed.stack.push_slots_of(&self.stack);
        resumed.partition.may_have_untracked_stacks = caller.partition.may_have_untracked_stacks;
        resumed
    }
}
