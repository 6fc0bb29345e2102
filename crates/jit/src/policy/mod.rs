//! The tiering policy: when to compile, how much to trace, and when to back off.
//!
//! Costs are measured in interpreted steps (about 2.5 ns each), not in wall-clock time, so that
//! decisions are deterministic. Two counters bound the slowdown that the compiler can cause:
//!
//! - The *compile budget* limits tracing and compilation. It grows with the step count and with the
//!   net savings of compiled code, so unprofitable compilation is throttled.
//! - The *overhead* is the recent cost of profiling and side exits, less the savings. At its limit
//!   it is charged to the compile budget, and only the interpreter runs for a back-off period.

mod stress;
mod threads;

use funge_ir::trace::{Target, TraceBudget};
pub use stress::StressPolicy;
pub use threads::*;

/// The steps interpreted before profiling starts. Most programs end within them.
const WARM_UP_STEPS: u64 = 40_000;
/// The steps profiled before a compilation: enough to cover the common paths of a loop nest.
pub const PROFILED_STEPS: u64 = 10_000;
/// The maximum steps profiled in one search for an entry into compiled code.
pub const ENTRY_SEARCH_STEPS: u64 = 2_000;
/// The minimum hotness that triggers a compilation: about a tenth of the cost of a small unit.
const HOTNESS_THRESHOLD: u64 = 50_000;
/// Hotness decays by 1 per this many compiled steps, so rare side exits trigger no recompilation.
const STEPS_PER_HOTNESS_DECAY: u64 = 2048;

/// The minimum cost of a compilation, mostly page faults the first time.
const MIN_COMPILE_COST: u64 = 250_000;
/// The cost of the page faults of the first compilation.
const FIRST_COMPILE_COST: u64 = 140_000;
/// The cost of setting up a function, and of mapping and protecting its memory.
const FUNCTION_COST: u64 = 30_000;
/// The cost of compiling one Cranelift instruction.
const INSTRUCTION_COST: u64 = 500;
/// The part of `INSTRUCTION_COST` spent on emission, before the total cost is known.
const EMISSION_COST: u64 = 70;
/// Added to `INSTRUCTION_COST` per entry: many entries imply complex control flow, which slows
/// register allocation.
const ENTRY_COST: u64 = 5;
/// The cost of tracing one step, or a few blanks.
const TRACE_COST: u64 = 25;
/// The estimated total cost per traced step, until a unit exceeds the compile budget.
const INITIAL_COST_PER_TRACED_STEP: u64 = 150;
/// The cost of entering and leaving compiled code.
const EXIT_COST: u64 = 20;
/// The extra cost of a linked exit for a fingerprint instruction, which is also slow to interpret.
pub const FINGERPRINT_LINK_COST: u64 = 2;
/// The extra cost of a linked exit for any other instruction.
pub const LINK_COST: u64 = 6;
/// The extra cost of a profiled step.
const PROFILING_COST: u64 = 2;
/// The cost of recording the operands or the successor of a step.
const SAMPLE_COST: u64 = 8;
/// Revalidating this many cells costs one step.
const CELLS_CHECKED_PER_STEP: u64 = 4;

/// The compile budget of a short run: about 2.5 ms, an eighth of the shortest run that the compiler
/// must not slow down. It covers the first loop nest of nearly any program.
const INITIAL_COMPILE_BUDGET: u64 = 1_050_000;
/// The compile budget of a longer run, before savings, is its step count divided by this.
const COMPILE_BUDGET_DIVISOR: u64 = 10;
/// The overhead that triggers a back-off: high enough to tolerate a phase change in the program.
const MAX_OVERHEAD_LIMIT: u64 = 200_000;
/// The overhead that triggers a back-off when the compile budget is exhausted.
const MIN_OVERHEAD_LIMIT: u64 = 50_000;
/// The back-off period as a multiple of the overhead, which keeps the overhead near 4%.
const BACK_OFF_FACTOR: u64 = 24;

/// Compiled stores update Funge-space's caches, which slows each `p`, once cache rebuilds have
/// scanned this many cells plus one per `STEPS_PER_ALLOWED_RESCAN` steps.
const RESCAN_THRESHOLD: u64 = 100_000;
const STEPS_PER_ALLOWED_RESCAN: u64 = 64;

/// The size limits of one unit, because register allocation takes superlinear time.
const MAX_TRACED_STEPS: u64 = 20_000;
const MAX_NODE_COUNT: u64 = 400;

/// The decisions of the compiler, each a function of the run's [`CostModel`] and step count.
pub trait Policy: Copy {
    /// The steps interpreted before anything is allocated or profiled.
    const WARM_UP_STEPS: u64;
    /// The hotness at the end of the warm-up.
    const INITIAL_HOTNESS: u64;
    /// The maximum number of ticks that threads need to leave compiled code.
    const SYNC_TICKS: u64;

    /// The number of steps to interpret before the next compilation.
    fn count_steps_until_due(&self, costs: &CostModel, step_count: u64) -> u64;

    /// The maximum cost of the next compilation.
    fn get_compile_budget(&self, costs: &CostModel, step_count: u64) -> u64;

    /// How much to trace, or `None` to skip this attempt.
    fn plan_trace(
        &self,
        costs: &mut CostModel,
        step_count: u64,
        state: CodeState,
    ) -> Option<TraceBudget>;

    /// Whether the overhead requires a back-off.
    fn is_unprofitable(&self, costs: &CostModel, step_count: u64) -> bool;

    /// Whether compiled stores should update Funge-space's caches instead of invalidating them.
    fn should_update_caches(&self, costs: &CostModel, step_count: u64) -> bool;

    /// The cost of the VM snapshot that starts an epoch of `thread_count` threads.
    fn estimate_snapshot_cost(&self, byte_count: usize, thread_count: u64) -> u64;
}

/// The state of the profile and the code cache at the start of a compilation.
#[derive(Clone, Copy)]
pub struct CodeState {
    /// A cell has been executed twice, or compiled code exists.
    pub has_repetition: bool,
    /// An executed cell has since been overwritten.
    pub has_self_modification: bool,
    /// Compiled code already has an entry at the thread's program point.
    pub has_entry: bool,
    pub invalidation_count: u32,
}

/// Compiles where that is expected to save time.
#[derive(Clone, Copy)]
pub struct AdaptivePolicy;

impl Policy for AdaptivePolicy {
    const WARM_UP_STEPS: u64 = WARM_UP_STEPS;
    const INITIAL_HOTNESS: u64 = HOTNESS_THRESHOLD - PROFILED_STEPS;
    const SYNC_TICKS: u64 = SYNC_TICKS;

    #[inline]
    fn count_steps_until_due(&self, costs: &CostModel, step_count: u64) -> u64 {
        let steps_until_hot = (HOTNESS_THRESHOLD + costs.back_off).saturating_sub(costs.hotness);
        if costs.get_compile_budget(step_count) >= MIN_COMPILE_COST {
            return steps_until_hot.max(costs.earliest_compile_step.saturating_sub(step_count));
        }
        let deficit =
            (costs.total_cost + MIN_COMPILE_COST).saturating_sub(costs.estimate_savings());
        steps_until_hot.max((deficit * COMPILE_BUDGET_DIVISOR).saturating_sub(step_count))
    }

    fn get_compile_budget(&self, costs: &CostModel, step_count: u64) -> u64 {
        costs.get_compile_budget(step_count)
    }

    fn plan_trace(
        &self,
        costs: &mut CostModel,
        step_count: u64,
        state: CodeState,
    ) -> Option<TraceBudget> {
        costs.hotness = 0;
        if !state.has_repetition {
            log::debug!(target: "jit", "step {step_count}: no cell has been executed twice");
            // Any loop is longer than the profile.
            costs.back_off += 3 * (HOTNESS_THRESHOLD + costs.back_off);
            return None;
        }
        // Self-modifying code may invalidate the first unit, so short runs are not compiled.
        if state.has_self_modification && step_count < MIN_COMPILE_COST {
            log::debug!(target: "jit", "step {step_count}: deferring compilation of self-modifying code");
            costs.earliest_compile_step = MIN_COMPILE_COST;
            return None;
        }
        Some(costs.compute_trace_budget(
            step_count,
            costs.get_compile_budget(step_count),
            state.invalidation_count,
        ))
    }

    #[inline]
    fn is_unprofitable(&self, costs: &CostModel, step_count: u64) -> bool {
        costs.overhead >= MIN_OVERHEAD_LIMIT
            && costs.overhead >= costs.get_overhead_limit(step_count)
    }

    fn should_update_caches(&self, costs: &CostModel, step_count: u64) -> bool {
        costs.rescanned_cell_count > RESCAN_THRESHOLD + step_count / STEPS_PER_ALLOWED_RESCAN
    }

    fn estimate_snapshot_cost(&self, byte_count: usize, thread_count: u64) -> u64 {
        SNAPSHOT_BASE_COST
            + thread_count * SNAPSHOT_THREAD_COST
            + byte_count as u64 / BYTES_COPIED_PER_STEP
    }
}

/// The accumulated costs and savings of one run.
pub struct CostModel {
    /// The steps interpreted since the last compilation, plus the cost of side exits.
    hotness: u64,
    /// Added to `HOTNESS_THRESHOLD`. Grows when a trace finds no loop or code is discarded.
    back_off: u64,
    /// No compilation starts before this step count.
    earliest_compile_step: u64,
    attempt_count: u64,
    /// The cost of tracing and compilation, plus the overhead charged to the compile budget.
    total_cost: u64,
    /// The compiled steps that remain after offsetting the overhead.
    net_compiled_steps: u64,
    cost_per_traced_step: u64,
    overhead: u64,
    pub rescanned_cell_count: u64,
    pub compiled_step_count: u64,
}

impl CostModel {
    pub fn new(hotness: u64) -> Self {
        Self {
            hotness,
            back_off: 0,
            earliest_compile_step: 0,
            attempt_count: 0,
            total_cost: FIRST_COMPILE_COST,
            net_compiled_steps: 0,
            cost_per_traced_step: INITIAL_COST_PER_TRACED_STEP,
            overhead: 0,
            rescanned_cell_count: 0,
            compiled_step_count: 0,
        }
    }

    /// The maximum cost of the next compilation.
    #[inline]
    fn get_compile_budget(&self, step_count: u64) -> u64 {
        (INITIAL_COMPILE_BUDGET.max(step_count / COMPILE_BUDGET_DIVISOR) + self.estimate_savings())
            .saturating_sub(self.total_cost)
    }

    /// Compiled code takes well under a quarter of the interpreter's time.
    fn estimate_savings(&self) -> u64 {
        self.net_compiled_steps / 4 * 3
    }

    /// The largest trace that fits in `compile_budget`.
    fn compute_trace_budget(
        &self,
        step_count: u64,
        compile_budget: u64,
        invalidation_count: u32,
    ) -> TraceBudget {
        let max_step_count = compile_budget / self.cost_per_traced_step;
        // Unexecuted paths may cross data, so each invalidation reduces their share.
        let shift = (2 * invalidation_count).min(16);
        TraceBudget {
            step_count: (8_000 + self.back_off / 128).min(MAX_TRACED_STEPS).min(max_step_count),
            cold_step_count: (800 + self.back_off / 256).min(max_step_count / 8).min(10_000)
                >> shift,
            // The remaining third is reserved for code generation.
            max_work: compile_budget * 2 / 3 / TRACE_COST,
            max_node_count: (128 + step_count / 16_384).min(MAX_NODE_COUNT) as usize,
            requires_loop: true,
            checks_pushes: false,
            target: Target::Native,
        }
    }

    pub fn estimate_compile_cost(instruction_count: usize, entry_count: usize) -> u64 {
        instruction_count as u64 * (INSTRUCTION_COST + entry_count as u64 * ENTRY_COST)
    }

    pub fn record_trace(&mut self, work_units: u64) {
        self.total_cost += work_units * TRACE_COST;
    }

    /// Records a function that was emitted but not compiled.
    pub fn record_emission(&mut self, instruction_count: usize) {
        self.total_cost += instruction_count as u64 * EMISSION_COST;
    }

    pub fn record_compilation(&mut self, cost: u64) {
        self.total_cost += FUNCTION_COST + cost;
    }

    /// Records a unit whose `cost` exceeds the compile budget, so that the next trace is smaller.
    pub fn record_over_budget(&mut self, cost: u64, traced_steps: u64) {
        let measured_cost = cost / traced_steps.max(1);
        self.cost_per_traced_step = measured_cost.max(self.cost_per_traced_step) * 5 / 4;
        self.hotness = HOTNESS_THRESHOLD + self.back_off - PROFILED_STEPS;
    }

    pub fn record_no_loop(&mut self) {
        self.back_off += (HOTNESS_THRESHOLD + self.back_off) / 2;
    }

    /// Delays the next compilation by half the cost of the discarded code.
    pub fn record_discarded_code(&mut self, instruction_count: usize) {
        self.back_off += instruction_count as u64 * INSTRUCTION_COST / 2;
    }

    pub fn record_revalidation(&mut self, cell_count: usize) {
        self.overhead += cell_count as u64 / CELLS_CHECKED_PER_STEP;
    }

    pub fn record_interpreted_steps(&mut self, step_count: u64) {
        self.hotness += step_count;
    }

    pub fn record_profiling(&mut self, step_count: u64, sample_count: u64) {
        self.overhead += step_count * PROFILING_COST + sample_count * SAMPLE_COST;
    }

    /// Records steps that were profiled to find an entry into compiled code.
    pub fn record_entry_search(&mut self, step_count: u64) {
        self.hotness += step_count * PROFILING_COST;
    }

    /// The remaining hotness until a compilation at which profiling must start.
    pub fn get_profiling_window(has_units: bool) -> u64 {
        PROFILED_STEPS * if has_units { 1 + PROFILING_COST } else { 1 }
    }

    #[inline]
    pub fn record_compiled_run(&mut self, step_count: u64, link_cost: u64) {
        self.compiled_step_count += step_count;
        self.hotness = self.hotness.saturating_sub(step_count / STEPS_PER_HOTNESS_DECAY);
        self.overhead += EXIT_COST + link_cost;
        self.record_savings(step_count);
    }

    /// Savings offset the overhead first. Only the remainder adds to the compile budget.
    #[inline]
    fn record_savings(&mut self, step_count: u64) {
        self.net_compiled_steps += step_count.saturating_sub(self.overhead);
        self.overhead = self.overhead.saturating_sub(step_count);
    }

    /// Records a side exit that recompilation could eliminate.
    #[inline]
    pub fn record_side_exit(&mut self) {
        self.hotness += EXIT_COST;
    }

    /// The maximum steps that compiled code may run before the overhead is updated.
    #[inline]
    pub fn get_max_run_length(&self) -> u64 {
        if self.overhead > 0 { MAX_OVERHEAD_LIMIT / 2 } else { u64::MAX }
    }

    /// The overhead that triggers a back-off.
    #[inline]
    pub fn get_overhead_limit(&self, step_count: u64) -> u64 {
        self.get_compile_budget(step_count).clamp(MIN_OVERHEAD_LIMIT, MAX_OVERHEAD_LIMIT)
    }

    /// Charges the overhead to the compile budget, and returns the back-off period in steps.
    pub fn begin_back_off(&mut self) -> u64 {
        self.total_cost += self.overhead;
        let step_count = BACK_OFF_FACTOR * std::mem::take(&mut self.overhead);
        // A larger unit may remove the overhead, but it needs a new profile first.
        let max_hotness = HOTNESS_THRESHOLD + self.back_off - Self::get_profiling_window(true);
        self.hotness = (self.hotness + step_count).min(max_hotness);
        step_count
    }
}
