//! Forward execution, reverse search, and seeking by replay from a checkpoint.

use funge_core::vm::Stop;

use super::fast_forward::OBSERVED_STEPS;
use super::history::EngineState;
use super::observer::{DebugObserver, RunMode};
use super::{Engine, SLICE_STEPS, StopCause, Task};

impl Engine {
    pub(super) fn run_forward(&mut self, mut mode: RunMode, step_count: u64) -> Option<StopCause> {
        let step_count = match mode == RunMode::Continue && self.fast_forward(step_count) {
            true => OBSERVED_STEPS,
            false => step_count,
        };
        let last_stop =
            self.run_slice(self.get_current_step().saturating_add(step_count), &mut mode);
        self.task = Some(Task::Forward(mode));
        // The last instruction could not complete, so roll it back.
        if let (Some(Stop::NeedsHost), Some(last_step)) =
            (self.vm().end_reason(), self.state.get_last_step())
        {
            self.seek_to_step(last_step);
            self.acknowledged_stops.resume_step = Some(last_step);
            if let Some((_, cause @ StopCause::LongRepeat(_))) = last_stop {
                self.acknowledged_stops.long_repeat_step = Some(last_step);
                return Some(cause);
            }
            self.needs_input = true;
            return None;
        }
        self.history.trim(&mut self.log, self.state.log_position);
        last_stop.map(|(_, cause)| cause).or(self.vm().end_reason().map(StopCause::Ended))
    }

    pub(super) fn step_back(&mut self, thread: Option<u64>) -> StopCause {
        let thread_record = thread
            .and_then(|thread| self.state.observations.recent_steps.get_last_for_thread(thread));
        let target = thread_record.map(|record| record.step).or(self.state.get_last_step());
        match target.filter(|&step| step >= self.history.get_start_step()) {
            Some(step) => {
                self.seek_to_step(step);
                StopCause::Stepped
            }
            None => StopCause::StartOfHistory,
        }
    }

    pub(super) fn search_backward(
        &mut self,
        start: u64,
        end: u64,
        last_stop: Option<(u64, StopCause)>,
    ) -> Option<StopCause> {
        if self.get_current_step() < end && self.vm().end_reason().is_none() {
            let last_stop = self.run_slice(end, &mut RunMode::Search).or(last_stop);
            self.task = Some(Task::Search { start, end, last_stop });
            return None;
        }
        let is_exhausted = start <= self.history.get_start_step() || self.breakpoints.is_empty();
        let start_of_history =
            is_exhausted.then_some((self.history.get_start_step(), StopCause::StartOfHistory));
        if let Some((step, cause)) = last_stop.or(start_of_history) {
            self.seek_to_step(step);
            return Some(cause);
        }
        self.restore_checkpoint(start - 1);
        self.task =
            Some(Task::Search { start: self.get_current_step(), end: start, last_stop: None });
        None
    }

    /// `step` must be an instruction boundary at or before the current step.
    pub(super) fn seek_to_step(&mut self, step: u64) {
        self.restore_checkpoint(step);
        // Reverse steps usually come in sequence; a nearby checkpoint shortens their replays.
        if let Some(checkpoint_step) = self.history.choose_checkpoint_step(step) {
            self.replay_to(checkpoint_step);
            self.history.add_checkpoint(&self.state, &self.log.output);
        }
        self.replay_to(step);
    }

    fn replay_to(&mut self, step: u64) {
        while self.get_current_step() < step && self.vm().end_reason().is_none() {
            self.run_slice(step, &mut RunMode::Replay);
        }
    }

    pub(super) fn restore_checkpoint(&mut self, step: u64) {
        self.state = self.history.rewind_to(step, &mut self.log.output).clone();
        self.apply_pending_edits();
    }

    /// Runs one slice, at most to `end_step`. Returns the step and cause of the last stop in it.
    pub(super) fn run_slice(
        &mut self,
        end_step: u64,
        mode: &mut RunMode,
    ) -> Option<(u64, StopCause)> {
        let current_step = self.get_current_step();
        let next_edit_step =
            self.edits.get(self.state.applied_edit_count).map_or(u64::MAX, |edit| edit.0);
        let step_count = end_step
            .min(next_edit_step)
            .min(self.history.get_next_checkpoint_step())
            .saturating_sub(current_step);
        let EngineState { vm, log_position, observations, .. } = &mut self.state;
        let mut host = self.log.make_host(log_position);
        let mut observer = DebugObserver::new(
            &self.source,
            &self.breakpoints,
            observations,
            *mode,
            self.acknowledged_stops,
            vm.options().max_steps,
        );
        vm.run_for(step_count.min(SLICE_STEPS), &mut host, &mut observer);
        _ = vm.console.flush(&mut host);
        *mode = observer.mode;
        let last_stop = observer.last_stop;
        observations.calls.remove_ended_threads(vm);
        self.apply_pending_edits();
        if self.get_current_step() >= self.history.get_next_checkpoint_step() {
            self.history.add_checkpoint(&self.state, &self.log.output);
        }
        last_stop
    }

    pub(super) fn apply_pending_edits(&mut self) {
        while let Some(&(step, edit)) = self.edits.get(self.state.applied_edit_count)
            && step <= self.get_current_step()
        {
            edit.apply(&mut self.state);
            self.state.applied_edit_count += 1;
            self.state.fetch_instruction(&mut self.log);
        }
    }
}
