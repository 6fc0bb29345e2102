//! Step counting that starts in the middle of a run.
//!
//! The counts of past steps need a replay. It runs on a separate state and history, so the current
//! state stays visible and unchanged until the replay has reached it.

use std::mem::swap;

use super::Engine;
use super::counts::StepCounts;
use super::history::{EngineState, History};
use super::observer::RunMode;
use super::output::OutputBuffer;

pub(super) struct Recount {
    state: EngineState,
    history: History,
    output: OutputBuffer,
}

impl Engine {
    /// Enables or disables per-cell step counts for [`Self::get_step_count_at`]. Counting slows
    /// execution. Enabling replays the history, which [`Self::advance`] completes before any
    /// command.
    pub fn set_step_counting(&mut self, is_enabled: bool) {
        self.state.observations.step_counts = StepCounts::default();
        self.history.clear_step_counts();
        self.recount = is_enabled.then(|| {
            let (history, output) = self.history.copy_start(StepCounts::from_source(&self.source));
            Recount { state: history.get_first_state().clone(), history, output }
        });
    }

    /// The step that the replay of [`Self::set_step_counting`] has reached, while it is incomplete.
    pub fn get_recounted_step(&self) -> Option<u64> {
        self.recount.as_ref().map(|recount| recount.state.vm.step_count)
    }

    /// Replays one slice for [`Self::set_step_counting`]. Returns `false` if no replay was pending.
    pub fn advance_recount(&mut self) -> bool {
        let Some(mut recount) = self.recount.take() else { return false };
        let current_step = self.get_current_step();
        self.swap_state(&mut recount);
        self.apply_pending_edits();
        self.run_slice(current_step, &mut RunMode::Replay);
        if self.get_current_step() < current_step && self.vm().end_reason().is_none() {
            self.swap_state(&mut recount);
            self.recount = Some(recount);
        } else {
            // The original buffer also holds the prompt of an instruction that waits for input.
            self.log.output = recount.output;
        }
        true
    }

    fn swap_state(&mut self, recount: &mut Recount) {
        swap(&mut self.state, &mut recount.state);
        swap(&mut self.history, &mut recount.history);
        swap(&mut self.log.output, &mut recount.output);
    }
}
