//! Sequences the three phases: exact run, abstract interpretation and witness search.

use std::cell::LazyCell;

use rustc_hash::FxHashSet;

use super::budgets::{INITIAL_EXACT_STEPS, MAX_EXACT_STEPS};
use super::exact::{self, ExactRun};
use super::{Assumption, Node, Options, flow, witness};
use crate::{Source, Vector};

/// The inputs of one analysis.
pub(super) struct AnalysisTask<'a> {
    pub(super) source: &'a Source,
    pub(super) options: &'a Options,
    /// To analyse other interpreters' paths too: the cells at which they may diverge from funge's.
    pub(super) divergence_cells: Option<&'a FxHashSet<Vector>>,
    /// A limit on the solver's work, in addition to the default budget.
    pub(super) max_work: u64,
    /// Empty for a proof.
    pub(super) assumptions: &'a [Assumption],
}

impl AnalysisTask<'_> {
    pub(super) fn run(&self) -> ExactRun {
        let never_abort = || false;
        if let Some(step_limit) = self.options.exact_steps {
            return self.run_remaining_phases(exact::run_exact(self, step_limit), &never_abort);
        }
        let short_run = exact::run_exact(self, INITIAL_EXACT_STEPS);
        if !short_run.reached_step_limit {
            return self.run_remaining_phases(short_run, &never_abort);
        }
        let early_result = self.try_finish_early(short_run);
        early_result.unwrap_or_else(|| {
            self.run_remaining_phases(exact::run_exact(self, MAX_EXACT_STEPS + 1), &never_abort)
        })
    }

    /// Completes the analysis from `short_run`, or returns `None` if a full exact run is
    /// preferable.
    fn try_finish_early(&self, short_run: ExactRun) -> Option<ExactRun> {
        // If most steps visit new cells, recording them is no costlier than abstract
        // interpretation.
        if short_run.observations.graph.len() as u64 >= INITIAL_EXACT_STEPS / 2 {
            return None;
        }
        let terminates_within_limit = LazyCell::new(|| {
            exact::find_stop_step(self.source, self.options, MAX_EXACT_STEPS).is_some()
        });
        let run = self.run_remaining_phases(short_run, &|| *terminates_within_limit);
        let may_terminate = |node: &Node| {
            node.may_terminate || node.may_loop_on_blanks || node.has_unknown_successors
        };
        let may_terminate = run.observations.graph.nodes().any(|(_, node)| may_terminate(node));
        (!may_terminate || !*terminates_within_limit).then_some(run)
    }

    /// Runs the second and third phases, unless `run` has terminated. The solver polls
    /// `should_abort` once its work exceeds `ABORT_CHECK_MIN_WORK`.
    fn run_remaining_phases(&self, mut run: ExactRun, should_abort: &dyn Fn() -> bool) -> ExactRun {
        log::debug!(target: "analysis", "exact run: {} steps, {:?}", run.vm.step_count, run.stop_reason);
        if run.stop_reason.is_none() {
            let alarms = flow::compute_fixed_point(&mut run, self, should_abort);
            // Other interpreters' paths raise no findings, nor does a run that exceeded `max_work`.
            if self.divergence_cells.is_none() && run.observations.solver_work <= self.max_work {
                witness::confirm_alarms(&mut run, alarms, self.source, self.options);
            }
        }
        run
    }
}
