//! The thresholds and costs of running several threads in epochs.

use super::{CostModel, HOTNESS_THRESHOLD, MAX_OVERHEAD_LIMIT, PROFILED_STEPS};

/// The time slices that each thread gets from the interpreter when no epoch can run.
pub const INTERPRETED_TICKS: u64 = 16_384;
/// The steps of `k` and bulk operations after which an epoch is rolled back: a few milliseconds,
/// because output is buffered until the epoch ends.
pub const MAX_EXTRA_EPOCH_STEPS: u64 = 1 << 20;
/// The maximum number of times that the back-off period doubles after consecutive rollbacks.
pub const MAX_BACK_OFF_EXPONENT: u32 = 10;
/// The cost of a VM snapshot: a fixed part, a part per thread, and a part proportional to its size.
pub(super) const SNAPSHOT_BASE_COST: u64 = 500;
pub(super) const SNAPSHOT_THREAD_COST: u64 = 100;
pub(super) const BYTES_COPIED_PER_STEP: u64 = 32;
/// The time slices of an epoch that are profiled before a compilation.
pub const PROFILED_TIME_SLICES: u64 = PROFILED_STEPS / 2;
/// The hotness per interpreted time slice. It is high because interpreting in an epoch is pure
/// overhead, and each thread may need its own unit.
pub const TIME_SLICE_HOTNESS: u64 = HOTNESS_THRESHOLD / PROFILED_TIME_SLICES;

/// The approximate maximum number of ticks that threads need to leave compiled code.
pub const SYNC_TICKS: u64 = 512;
/// An epoch takes at least this many times its snapshot cost in steps, even past `end_step`.
const AMORTIZATION_FACTOR: u64 = 16;
/// Bounds an epoch's steps and the sum of its threads' lookaheads, because it delays output.
const MAX_EPOCH_STEPS: u64 = 1 << 22;
/// In ticks. A longer lookahead gives no speedup.
const MAX_LOOKAHEAD: u64 = 4096;
/// The maximum number of units compiled between two epochs.
pub const MAX_COMPILATIONS_PER_EPOCH: usize = 8;
/// The costs of interpreting one time slice and of resuming compiled code, excluding scheduling.
const TIME_SLICE_COST: u64 = 20;
const CONTEXT_SWITCH_COST: u64 = 2;
/// The cost of assigning a new rank to one thread.
const RANKING_COST: u64 = 8;
/// An epoch is hot if it interprets more than one time slice per this many compiled steps.
const STEPS_PER_INTERPRETED_SLICE: u64 = 128;

/// The approximate time slices that each thread needs to enter and leave compiled code.
const TRANSITION_TIME_SLICES: u64 = 48;
/// The maximum cost of those transitions in a short run: about 2 ms.
const BASE_TRANSITION_BUDGET: u64 = 800_000;

/// The maximum number of ticks that each of `thread_count` threads may run ahead.
pub fn get_max_lookahead(thread_count: u64) -> u64 {
    (MAX_EPOCH_STEPS / thread_count).clamp(SYNC_TICKS / 8, MAX_LOOKAHEAD)
}

/// The accumulated costs and savings of one epoch.
#[derive(Debug, Default)]
pub struct EpochStats {
    /// The net cost above which the epoch synchronises.
    overhead_limit: u64,
    /// The interpreted time slices that no compilation could eliminate.
    transition_slice_count: u64,
    compiled_step_count: u64,
    cost: u64,
    /// The time slices that were interpreted because no compiled code covers them.
    pub hotness: u64,
    /// The steps beyond one per time slice, such as the iterations of `k`.
    pub extra_step_count: u64,
}

impl EpochStats {
    /// `step_count` is that of the run, and `base_limit` excludes the cost of the transitions.
    pub fn new(thread_count: u64, step_count: u64, base_limit: u64, has_code: bool) -> Self {
        let transition_slice_count =
            if has_code { thread_count * TRANSITION_TIME_SLICES } else { 0 };
        let cost =
            transition_slice_count * (TIME_SLICE_COST + estimate_scheduling_cost(thread_count));
        let overhead_limit = base_limit + cost.min(BASE_TRANSITION_BUDGET + step_count / 16);
        Self { overhead_limit, transition_slice_count, ..Self::default() }
    }

    pub fn record_compiled_run(&mut self, step_count: u64, switch_count: u64, thread_count: u64) {
        self.compiled_step_count += step_count;
        self.cost += switch_count * (CONTEXT_SWITCH_COST + estimate_scheduling_cost(thread_count));
    }

    pub fn record_interpreted_slice(&mut self, thread_count: u64) {
        self.cost += TIME_SLICE_COST + estimate_scheduling_cost(thread_count);
    }

    pub fn record_reranking(&mut self, thread_count: u64) {
        self.cost += thread_count * RANKING_COST;
    }

    pub fn is_hot(&self) -> bool {
        self.hotness
            > self.transition_slice_count + self.compiled_step_count / STEPS_PER_INTERPRETED_SLICE
    }

    /// Whether the epoch should synchronise because of its overhead.
    pub fn is_unprofitable(&self) -> bool {
        self.cost > self.estimate_savings() + self.overhead_limit
    }

    /// Whether the epoch should be rolled back because synchronising it also costs too much.
    pub fn should_roll_back(&self) -> bool {
        self.cost > self.estimate_savings() + self.overhead_limit + 3 * MAX_OVERHEAD_LIMIT
    }

    /// Interpreting a time slice takes about twice as long as a single-threaded step.
    fn estimate_savings(&self) -> u64 {
        self.compiled_step_count * 3 / 2
    }
}

/// The depth of the scheduler's tournament tree, excluding the first two threads.
fn estimate_scheduling_cost(thread_count: u64) -> u64 {
    u64::from(thread_count.ilog2()).saturating_sub(1)
}

impl CostModel {
    /// Adds unprofiled steps to the hotness, capped so that a full profile precedes a compilation.
    pub fn record_unprofiled_steps(&mut self, step_count: u64) {
        self.hotness = (self.hotness + step_count).min(self.back_off);
    }

    /// The step count of an epoch that should reach `end_step`, or 0 if it cannot be profitable.
    pub fn compute_epoch_steps(&self, step_count: u64, end_step: u64, snapshot_cost: u64) -> u64 {
        let min_steps = snapshot_cost * AMORTIZATION_FACTOR;
        let is_profitable = min_steps <= MAX_EPOCH_STEPS
            && snapshot_cost <= MAX_OVERHEAD_LIMIT / 8 + step_count / 16;
        if is_profitable {
            end_step.saturating_sub(step_count).clamp(min_steps, MAX_EPOCH_STEPS)
        } else {
            0
        }
    }

    /// Records a finished epoch. Unless `is_committed`, its compiled steps count as overhead.
    pub fn record_epoch(&mut self, snapshot_cost: u64, stats: &EpochStats, is_committed: bool) {
        self.overhead += snapshot_cost + stats.cost;
        if is_committed {
            self.compiled_step_count += stats.compiled_step_count;
            self.record_savings(stats.estimate_savings());
        } else {
            self.overhead += snapshot_cost + stats.extra_step_count + stats.compiled_step_count / 8;
        }
        if stats.is_hot() {
            self.hotness += stats.hotness * TIME_SLICE_HOTNESS;
        }
    }

    /// Charges the overhead to the compile budget, because those epochs profiled the new unit.
    pub fn record_thread_compilation(&mut self) {
        self.total_cost += std::mem::take(&mut self.overhead);
    }
}
