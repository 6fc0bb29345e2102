//! The second phase: abstract interpretation. It resumes from the final state of the exact run,
//! with value sets instead of numbers, and iterates to a fixed point.
//!
//! | Module | Contents |
//! |---|---|
//! | `state`, `stack`, `memory`, `terms` | The abstract state of one thread |
//! | `machine` and the modules that extend it | The step function's machine for abstract states |
//! | `join`, `widening` | The join and widening operators |
//! | `shared_memory` | A flow-insensitive memory that replaces the per-state memories |
//! | `solver`, `solver_phase` | The worklist algorithm, and its phases |
//! | `summaries`, `stored_returns` | Context sensitivity for subroutines |
//!
//! Each path's writes overlay the exact run's Funge-space, so a write affects only the code that
//! may execute after it.
//!
//! Pitfalls:
//! - A step that forks is rolled back and re-executed once per branch. Rollback restores only the
//!   cursor and the popped values, so a step that mutates other state before a choice point must
//!   first call `StepChoices::ensure_exploring`.
//! - Abandoning a path must record a precision loss. Otherwise live cells are reported as dead.
//! - Results must not depend on time or on hash map iteration order.

mod assumptions;
mod bulk;
mod choices;
mod extended;
mod fetch;
mod filter;
mod fingerprints;
mod globals;
mod join;
mod machine;
mod memory;
mod operands;
mod regions;
mod shared_memory;
mod signatures;
mod solver;
mod solver_phase;
mod stack;
mod stack_stack;
mod state;
mod storage;
mod stored_returns;
mod summaries;
mod terms;
#[cfg(test)]
mod tests;
mod transfer;
mod widening;

pub(super) use globals::Alarms;

use super::LossCause;
use super::budgets::MAX_TRACKED_THREADS;
use super::exact::ExactRun;
use super::phases::AnalysisTask;
use crate::Region;
use globals::Globals;
use solver::Solver;
use state::AbstractState;

pub(super) fn compute_fixed_point(
    run: &mut ExactRun,
    task: &AnalysisTask<'_>,
    should_abort: &dyn Fn() -> bool,
) -> Alarms {
    let ExactRun { vm, observations, last_nodes, .. } = run;
    let mut initial_states = Vec::new();
    for thread in vm.threads() {
        if initial_states.len() == MAX_TRACKED_THREADS {
            observations.add_loss(
                thread.cursor.position,
                LossCause::BudgetExhausted,
                Region::UNBOUNDED,
            );
            break;
        }
        let node = last_nodes.get(&thread.id).copied();
        initial_states.push(AbstractState::from_thread(thread, node, vm.dialect().word));
    }
    let mut globals = Globals::new(task, &mut vm.space, observations);
    Solver::new(&mut globals, task.options, should_abort).solve(&initial_states);
    globals.finish()
}
