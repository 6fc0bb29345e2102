//! Checkpoints, whose spacing increases with their age.

use funge_core::vm::step::Mode;
use funge_core::vm::{Stop, Thread};
use funge_core::{BLANK, Vector, Vm};

use super::counts::StepCounts;
use super::log::{LogPosition, ReplayLog};
use super::observer::Observations;
use super::output::OutputBuffer;

/// Eviction scans all checkpoints, so their number is bounded.
const MAX_CHECKPOINT_COUNT: usize = 200;
/// The minimum size that is charged for a checkpoint.
const MIN_CHECKPOINT_BYTES: usize = 64 << 10;
/// Copying this many bytes takes a fraction of a step's time.
const BYTES_PER_STEP: u64 = 8;
/// The maximum number of cells scanned for a waiting thread's next instruction.
const MAX_LOOKAHEAD: usize = 4096;

#[derive(Clone, Copy, Debug)]
pub struct HistoryLimits {
    /// The minimum number of steps between checkpoints. It increases with the size of the state.
    pub checkpoint_interval: u64,
    /// The oldest and the newest checkpoint are retained even if they exceed this.
    pub max_checkpoint_bytes: usize,
    /// When logged input and host replies exceed this size, the oldest history is discarded.
    pub max_log_bytes: usize,
}

impl Default for HistoryLimits {
    fn default() -> Self {
        Self {
            checkpoint_interval: 1 << 18,
            max_checkpoint_bytes: 96 << 20,
            max_log_bytes: 32 << 20,
        }
    }
}

/// The state that a checkpoint restores.
#[derive(Clone)]
pub(super) struct EngineState {
    pub(super) vm: Vm,
    pub(super) log_position: LogPosition,
    pub(super) observations: Observations,
    pub(super) applied_edit_count: usize,
}

impl EngineState {
    pub(super) fn new(vm: Vm) -> Self {
        Self {
            vm,
            log_position: LogPosition::default(),
            observations: Observations::default(),
            applied_edit_count: 0,
        }
    }

    /// Advances the instruction pointer to the next cell that it executes.
    pub(super) fn fetch_instruction(&mut self, log: &mut ReplayLog) {
        let start = self.vm.thread.cursor.position;
        self.vm.run_unobserved(0, &mut log.make_host(&mut self.log_position));
        if self.vm.thread.cursor.position != start {
            self.observations.skip_start = Some(start);
        }
    }

    fn get_memory_usage(&self) -> usize {
        let Observations { calls, step_counts, .. } = &self.observations;
        (self.vm.get_memory_usage() + calls.get_memory_usage() + step_counts.get_memory_usage())
            .max(MIN_CHECKPOINT_BYTES)
    }

    /// The step at which the last instruction began.
    pub(super) fn get_last_step(&self) -> Option<u64> {
        self.observations.recent_steps.get_newest().map(|record| record.step)
    }

    pub(super) fn get_position(&self, thread: &Thread) -> Vector {
        let (cursor, space) = (thread.cursor, &self.vm.space);
        if matches!(self.vm.end_reason(), Some(Stop::Exited(_) | Stop::NoInstruction)) {
            return self
                .observations
                .recent_steps
                .get_last_for_thread(thread.id)
                .map_or(cursor.position, |record| record.position);
        }
        // Only the current thread has already skipped the blanks before its next instruction.
        let first_position = space.wrap(cursor.position);
        let line = std::iter::successors(Some(first_position), |&position| {
            Some(space.wrap(position + cursor.delta))
        });
        let is_executable =
            |&position: &Vector| cursor.mode == Mode::String || space.get(position) != Some(BLANK);
        line.take(MAX_LOOKAHEAD).find(is_executable).unwrap_or(first_position)
    }
}

struct Checkpoint {
    state: EngineState,
    byte_count: usize,
    /// The end of the output at `state`, which the log may have dropped since.
    output_tail: OutputBuffer,
}

/// The checkpoints, sorted by step. There is at least one, and none is after the current step.
pub(super) struct History {
    checkpoints: Vec<Checkpoint>,
    limits: HistoryLimits,
}

impl History {
    pub(super) fn new(first_state: EngineState, limits: HistoryLimits) -> Self {
        let (byte_count, output_tail) = (first_state.get_memory_usage(), OutputBuffer::default());
        Self {
            checkpoints: vec![Checkpoint { byte_count, state: first_state, output_tail }],
            limits,
        }
    }

    /// The earliest step that can be restored.
    pub(super) fn get_start_step(&self) -> u64 {
        self.get_checkpoint_step(0)
    }

    pub(super) fn get_memory_usage(&self) -> usize {
        self.checkpoints.iter().map(|checkpoint| checkpoint.byte_count).sum()
    }

    /// The step at which the next checkpoint is due.
    pub(super) fn get_next_checkpoint_step(&self) -> u64 {
        let last_index = self.checkpoints.len() - 1;
        let excess_bytes = self.checkpoints[last_index].byte_count - MIN_CHECKPOINT_BYTES;
        self.get_checkpoint_step(last_index).saturating_add(
            self.limits.checkpoint_interval.max(excess_bytes as u64 / BYTES_PER_STEP),
        )
    }

    /// A step shortly before `step`, if `step` is over two intervals after the last checkpoint.
    pub(super) fn choose_checkpoint_step(&self, step: u64) -> Option<u64> {
        let last_checkpoint_step = self.get_checkpoint_step(self.checkpoints.len() - 1);
        (step.saturating_sub(last_checkpoint_step) > 2 * self.limits.checkpoint_interval)
            .then(|| step - self.limits.checkpoint_interval / 2)
    }

    pub(super) fn add_checkpoint(&mut self, state: &EngineState, output: &OutputBuffer) {
        let current_step = state.vm.step_count;
        if current_step == self.get_checkpoint_step(self.checkpoints.len() - 1)
            || state.vm.end_reason().is_some()
        {
            return;
        }
        let byte_count = state.get_memory_usage();
        while self.checkpoints.len() >= MAX_CHECKPOINT_COUNT
            || self.checkpoints.len() > 1
                && self.get_memory_usage() + byte_count > self.limits.max_checkpoint_bytes
        {
            self.checkpoints.remove(self.choose_eviction(current_step));
        }
        let output_tail = output.copy_tail(state.log_position.output_offset);
        self.checkpoints.push(Checkpoint { state: state.clone(), byte_count, output_tail });
    }

    /// Discards the checkpoints after `step`, and returns the state of the last remaining one.
    pub(super) fn rewind_to(&mut self, step: u64, output: &mut OutputBuffer) -> &EngineState {
        let retained_count =
            self.checkpoints.partition_point(|it| it.state.vm.step_count <= step).max(1);
        self.checkpoints.truncate(retained_count);
        output.restore_tail(&self.checkpoints[retained_count - 1].output_tail);
        &self.checkpoints[retained_count - 1].state
    }

    pub(super) fn get_first_state(&self) -> &EngineState {
        &self.checkpoints[0].state
    }

    /// A history of only the first checkpoint, with `step_counts` set in it, and its output.
    pub(super) fn copy_start(&self, step_counts: StepCounts) -> (Self, OutputBuffer) {
        let Checkpoint { state, output_tail, .. } = &self.checkpoints[0];
        let mut state = state.clone();
        state.observations.step_counts = step_counts;
        let first_checkpoint = Checkpoint {
            byte_count: state.get_memory_usage(),
            state,
            output_tail: output_tail.clone(),
        };
        (Self { checkpoints: vec![first_checkpoint], limits: self.limits }, output_tail.clone())
    }

    pub(super) fn clear_step_counts(&mut self) {
        for checkpoint in &mut self.checkpoints {
            checkpoint.state.observations.step_counts = StepCounts::default();
            checkpoint.byte_count = checkpoint.state.get_memory_usage();
        }
    }

    pub(super) fn trim(&mut self, log: &mut ReplayLog, current_position: LogPosition) {
        while log.get_memory_usage(current_position) > self.limits.max_log_bytes
            && self.checkpoints.len() > 1
        {
            self.checkpoints.remove(0);
            log.discard_before(self.checkpoints[0].state.log_position);
        }
    }

    fn get_checkpoint_step(&self, index: usize) -> u64 {
        self.checkpoints[index].state.vm.step_count
    }

    /// The index of the checkpoint whose removal leaves the smallest gap relative to its age; never
    /// 0.
    fn choose_eviction(&self, current_step: u64) -> usize {
        let count = self.checkpoints.len();
        let get_eviction_cost = |index: usize| {
            let next_step =
                if index + 1 < count { self.get_checkpoint_step(index + 1) } else { current_step };
            (next_step - self.get_checkpoint_step(index - 1)) as f64
                / (current_step - self.get_checkpoint_step(index)) as f64
        };
        (1..count)
            .min_by(|&a, &b| get_eviction_cost(a).total_cmp(&get_eviction_cost(b)))
            .expect("two or more checkpoints")
    }
}
