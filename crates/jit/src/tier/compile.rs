//! One compilation: trace, optimise, generate code, and record the cost.

use funge_core::Vm;
use funge_ir::cache::Unit;
use funge_ir::graph::ProgramPoint;
use funge_ir::if_conversion;
use funge_ir::register_assignment::{MAX_CACHED_SLOTS, RegisterAssignment};
use funge_ir::trace::{MAX_PUSH_COUNT, Target, TraceBudget, trace_graph};

use super::{JitUnavailable, TierManager};
use crate::emit::CompilationJob;
use crate::native::Backend;
use crate::policy::{CodeState, CostModel, Policy};

impl<P: Policy> TierManager<P> {
    /// Tries to compile the loops at the thread's program point. Returns whether a unit was added.
    pub(super) fn compile(&mut self, vm: &mut Vm, target: Target) -> Result<bool, JitUnavailable> {
        let (step_count, point) = (vm.step_count, ProgramPoint::from_thread(&vm.thread));
        let position = point.cursor.position;
        let state = CodeState {
            // Side exits raise the hotness although few steps are profiled.
            has_repetition: std::mem::take(&mut self.profile.has_reexecuted_cell)
                || !self.code_cache.is_empty(),
            has_self_modification: self.profile.has_modified_code,
            has_entry: self.code_cache.find_entry(target, point).is_some(),
            invalidation_count: self.code_cache.invalidation_count,
        };
        let Some(budget) = self.policy.plan_trace(&mut self.costs, step_count, state) else {
            return Ok(false);
        };
        if self.backend.is_none() {
            self.backend = Backend::for_host();
        }
        let backend = self.backend.as_mut().ok_or(JitUnavailable)?;
        self.steps_since_exit = 0;

        // Threads share their code, and most have small stacks.
        let (is_threaded, stack) = (target == Target::NativeThreaded, &vm.thread.stack);
        let checks_pushes = is_threaded
            || stack.capacity().saturating_sub(stack.len()) <= MAX_PUSH_COUNT + MAX_CACHED_SLOTS;
        let (trace_result, work_units) =
            trace_graph(vm, &self.profile, TraceBudget { target, checks_pushes, ..budget });
        self.costs.record_trace(work_units);
        let Some(mut trace_result) = trace_result else {
            log::debug!(target: "jit", "step {step_count}: no loop contains {position}");
            self.costs.record_no_loop();
            return Ok(false);
        };
        if_conversion::convert_branches(&mut trace_result.graph, &trace_result.is_selected);
        log::debug!(target: "ir", "{}", trace_result.graph);
        let assignment =
            RegisterAssignment::new(&trace_result.graph, &trace_result.is_selected, &self.profile);
        let job = CompilationJob {
            graph: &trace_result.graph,
            register_assignment: &assignment,
            cell_flags: &self.profile.cell_flags,
            checks_pushes: trace_result.checks_pushes,
            // Threads switch to the interpreter too often to rebuild the caches each time.
            updates_caches: self.updates_caches || is_threaded,
            calls_interpreter: !is_threaded,
        };
        let function = backend.emit_function(&job);
        let (instruction_count, entry_count) =
            (function.instruction_count, assignment.iter_entries().count());
        let cost = CostModel::estimate_compile_cost(instruction_count, entry_count);
        if cost > self.policy.get_compile_budget(&self.costs, step_count) {
            log::debug!(target: "jit", "step {step_count}: the loops at {position} would cost {cost} steps");
            self.costs.record_emission(instruction_count);
            self.costs.record_over_budget(cost, trace_result.step_count);
            return Ok(false);
        }
        self.costs.record_compilation(cost);
        let code = backend.compile(&job, function).ok_or(JitUnavailable)?;
        log::debug!(
            target: "jit",
            "step {step_count}: compiled the loops at {position}: {} nodes, {entry_count} entries, {instruction_count} instructions, costing {cost} steps",
            assignment.order.len(),
        );
        let mut unit =
            Unit::new(code, instruction_count, &trace_result, assignment.iter_entries(), vm);
        unit.promoted_cells.extend(&assignment.promoted_cells);
        self.costs.record_discarded_code(self.code_cache.insert(unit, &mut self.profile));
        Ok(true)
    }
}
