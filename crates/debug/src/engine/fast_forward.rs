//! Execution without per-step observation, which is many times faster.
//!
//! Without breakpoints, only the last few steps before a stop must be observed. So most of a slice
//! runs as [bytecode](super::bytecode) or under an observer that ignores steps, and only its end is
//! observed. If an event in the first part needs its step number or thread id, the slice is rolled
//! back and repeated with every step observed.

use funge_core::vm::Observer;
use funge_core::{Region, Vector};

use super::history::EngineState;
use super::observer::LONG_REPEAT_THRESHOLD;
use super::recent_steps::{self, RecentSteps};
use super::{Engine, SLICE_STEPS};

/// The number of observed steps at the end of a slice, which refill `RecentSteps`.
pub(super) const OBSERVED_STEPS: u64 = recent_steps::CAPACITY as u64;

pub(super) struct WriteObserver<'a> {
    pub written_region: &'a mut Option<Region>,
    pub has_observed_call: bool,
}

impl Engine {
    /// Executes all but the last [`OBSERVED_STEPS`] of `step_count` steps. Returns `false`, with
    /// the state unchanged, if fast-forwarding is not possible.
    pub(super) fn fast_forward(&mut self, step_count: u64) -> bool {
        let start_step = self.get_current_step();
        let step_count = step_count
            .min(SLICE_STEPS)
            .min(self.history.get_next_checkpoint_step().saturating_sub(start_step));
        let EngineState { vm, log_position, observations, applied_edit_count } = &mut self.state;
        if step_count <= 2 * OBSERVED_STEPS
            || start_step < self.observed_until
            || !self.breakpoints.is_empty()
            || !vm.waiting_threads.is_empty()
            || vm.end_reason().is_some()
            || observations.step_counts.is_counting()
            || *applied_edit_count < self.edits.len()
        {
            return false;
        }
        let mut observer = WriteObserver {
            written_region: &mut observations.written_region,
            has_observed_call: false,
        };
        let (end_step, mut host) =
            (start_step + step_count - OBSERVED_STEPS, self.log.make_host(log_position));
        self.bytecode.run_until(vm, end_step, &mut host, &mut observer);
        // One long instruction may have used up the steps that were to be observed.
        let has_steps_left = vm.end_reason().is_none() && vm.step_count < start_step + step_count;
        if observer.has_observed_call || !vm.waiting_threads.is_empty() || !has_steps_left {
            // After one call, more are likely, so fast-forwarding is disabled permanently.
            self.observed_until =
                if observer.has_observed_call { u64::MAX } else { vm.step_count + 1 };
            self.seek_to_step(start_step);
            return false;
        }
        observations.recent_steps = RecentSteps::default();
        true
    }
}

impl Observer for WriteObserver<'_> {
    #[inline(always)]
    fn observes_steps(&self) -> bool {
        false
    }

    fn allows_repeat(&mut self, count: u64) -> bool {
        count <= LONG_REPEAT_THRESHOLD
    }

    fn on_call(&mut self, _: Vector, _: Vector) {
        self.has_observed_call = true;
    }

    fn on_return(&mut self, _: Vector) {
        self.has_observed_call = true;
    }

    #[inline(always)]
    fn on_write(&mut self, position: Vector, _: i64, _: i64, _: i64) {
        Region::from_cell(position).extend_bounds(self.written_region);
    }
}
