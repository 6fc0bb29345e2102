//! A ring buffer of the most recently executed steps.

use funge_core::{Vector, Vm};
use rustc_hash::{FxHashMap, FxHashSet};

pub(super) const CAPACITY: usize = 32;

/// One executed instruction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct StepRecord {
    pub step: u64,
    pub thread_id: u64,
    pub position: Vector,
}

#[derive(Clone, Default)]
pub(super) struct RecentSteps {
    ring_buffer: [StepRecord; CAPACITY],
    record_count: u64,
    /// The thread of the newest record.
    thread_id: u64,
    last_by_thread: FxHashMap<u64, StepRecord>,
}

impl RecentSteps {
    #[inline(always)]
    pub(super) fn record_step(&mut self, vm: &Vm) {
        if vm.thread.id != self.thread_id {
            self.switch_threads(vm);
        }
        self.ring_buffer[self.record_count as usize % CAPACITY] = StepRecord {
            step: vm.step_count,
            thread_id: self.thread_id,
            position: vm.thread.cursor.position,
        };
        self.record_count += 1;
    }

    pub(super) fn get_newest(&self) -> Option<StepRecord> {
        self.iter_newest_first().next()
    }

    pub(super) fn iter_newest_first(&self) -> impl Iterator<Item = StepRecord> {
        (0..self.record_count)
            .rev()
            .take(CAPACITY)
            .map(|index| self.ring_buffer[index as usize % CAPACITY])
    }

    pub(super) fn get_last_for_thread(&self, thread_id: u64) -> Option<StepRecord> {
        match thread_id == self.thread_id {
            true => self.get_newest(),
            false => self.last_by_thread.get(&thread_id).copied(),
        }
    }

    #[inline(never)]
    fn switch_threads(&mut self, vm: &Vm) {
        if let Some(record) = self.get_last_for_thread(self.thread_id) {
            self.last_by_thread.insert(self.thread_id, record);
        }
        self.thread_id = vm.thread.id;
        if self.last_by_thread.len() > 2 * vm.waiting_threads.len() + CAPACITY {
            let live_ids: FxHashSet<u64> = vm.threads().map(|it| it.id).collect();
            self.last_by_thread.retain(|thread_id, _| live_ids.contains(thread_id));
        }
    }
}
