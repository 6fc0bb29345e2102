//! The policy for tests and fuzzers, which compiles even unprofitable code.

use funge_ir::trace::TraceBudget;

use super::{CodeState, CostModel, Policy};

/// Compiles at fixed intervals, regardless of cost.
#[derive(Clone, Copy)]
pub struct StressPolicy {
    /// The steps interpreted before the first compilation.
    pub threshold: u64,
    /// The steps added to `threshold` by each compilation.
    pub back_off: u64,
    /// The approximate limit of Cranelift instructions in a function. After a program shifts whole
    /// rows every cell needs a guard, and an unlimited function could take a second to compile.
    pub max_instruction_count: usize,
}

impl Policy for StressPolicy {
    const WARM_UP_STEPS: u64 = 0;
    const INITIAL_HOTNESS: u64 = 0;
    const SYNC_TICKS: u64 = 4;

    fn count_steps_until_due(&self, costs: &CostModel, _step_count: u64) -> u64 {
        (self.threshold + self.back_off * costs.attempt_count).saturating_sub(costs.hotness)
    }

    fn get_compile_budget(&self, _costs: &CostModel, _step_count: u64) -> u64 {
        CostModel::estimate_compile_cost(self.max_instruction_count, 0)
    }

    fn plan_trace(
        &self,
        costs: &mut CostModel,
        step_count: u64,
        state: CodeState,
    ) -> Option<TraceBudget> {
        // A threshold of 0 would otherwise recompile the same code at every entry.
        if costs.hotness == 0 && state.has_entry {
            return None;
        }
        // Every second function is traced as under the adaptive policy.
        let requires_loop = costs.attempt_count % 2 == 1;
        (costs.attempt_count, costs.hotness) = (costs.attempt_count + 1, 0);
        let invalidation_count = if requires_loop { state.invalidation_count } else { 0 };
        let budget = costs.compute_trace_budget(
            step_count,
            self.get_compile_budget(costs, step_count),
            invalidation_count,
        );
        Some(TraceBudget { max_work: u64::MAX, requires_loop, ..budget })
            .filter(|_| state.has_repetition || !requires_loop)
    }

    fn is_unprofitable(&self, _costs: &CostModel, _step_count: u64) -> bool {
        false
    }

    /// Alternates, so that both kinds of store are tested.
    fn should_update_caches(&self, costs: &CostModel, _step_count: u64) -> bool {
        costs.rescanned_cell_count.is_multiple_of(4)
    }

    fn estimate_snapshot_cost(&self, _byte_count: usize, _thread_count: u64) -> u64 {
        0
    }
}
