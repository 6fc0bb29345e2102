//! A shadow call stack for each thread.
//!
//! A program stores return addresses on its data stack, where they cannot be distinguished from
//! other values. So calls and returns are recorded as they execute.

use std::collections::VecDeque;

use funge_core::{Vector, Vm};
use rustc_hash::{FxHashMap, FxHashSet};

/// Call depth is unbounded, so only this many innermost calls of a thread are retained.
const MAX_RETAINED_CALLS: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Call {
    /// The cell that made the call.
    pub(super) site: Vector,
    /// The subroutine's first cell.
    pub(super) entry: Vector,
}

#[derive(Clone, Default)]
struct CallStack {
    retained_calls: VecDeque<Call>,
    evicted_count: usize,
}

#[derive(Clone, Default)]
pub(super) struct CallStacks(FxHashMap<u64, CallStack>);

impl CallStacks {
    pub(super) fn push_call(&mut self, thread_id: u64, call: Call) {
        let stack = self.0.entry(thread_id).or_default();
        if stack.retained_calls.len() == MAX_RETAINED_CALLS {
            stack.retained_calls.pop_front();
            stack.evicted_count += 1;
        }
        stack.retained_calls.push_back(call);
    }

    /// Unwinds to the call at `site`, including any nested calls. If no call matches, the return
    /// address was modified, and only the innermost call is popped.
    pub(super) fn pop_call(&mut self, thread_id: u64, site: Vector) {
        let Some(stack) = self.0.get_mut(&thread_id) else { return };
        match stack.retained_calls.iter().rposition(|call| call.site == site) {
            Some(index) => stack.retained_calls.truncate(index),
            None if stack.retained_calls.pop_back().is_some() => {}
            None => stack.evicted_count = stack.evicted_count.saturating_sub(1),
        }
    }

    pub(super) fn get_depth(&self, thread_id: u64) -> usize {
        self.0.get(&thread_id).map_or(0, |stack| stack.evicted_count + stack.retained_calls.len())
    }

    pub(super) fn iter_innermost_first(&self, thread_id: u64) -> impl Iterator<Item = Call> {
        self.0
            .get(&thread_id)
            .into_iter()
            .flat_map(|stack| stack.retained_calls.iter().rev().copied())
    }

    pub(super) fn remove_ended_threads(&mut self, vm: &Vm) {
        if self.0.len() > 2 * (vm.waiting_threads.len() + 1) {
            let live_ids: FxHashSet<u64> = vm.threads().map(|it| it.id).collect();
            self.0.retain(|thread_id, _| live_ids.contains(thread_id));
        }
    }

    pub(super) fn get_memory_usage(&self) -> usize {
        self.0.values().map(|stack| stack.retained_calls.len() * size_of::<Call>()).sum()
    }
}
