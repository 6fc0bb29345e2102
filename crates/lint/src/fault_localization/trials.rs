//! Short concrete runs of candidate repairs, which cost a fraction of an analysis each.

use std::cmp::Reverse;

use funge_core::syntax::instruction::{Instruction, Kind};
use funge_core::vm::step::Mode;
use funge_core::vm::{Observer, RuntimeWarning};
use funge_core::{Source, Vector, Vm};
use rustc_hash::FxHashMap;

use super::{Repair, weights};
use crate::context::Context;
use crate::test_runs::{self, Outcome};
use crate::{sample, trace};

/// One of `repairs` with which every test passes.
pub(super) fn find_passing_repair(context: &Context<'_>, repairs: &[Repair]) -> Option<Repair> {
    let options = context.analysis.derive_options();
    let mut remaining_steps = test_runs::MAX_STEPS;
    let mut pending = Vec::from_iter(repairs.iter().copied().take(weights::MAX_TRIALS));
    // Several repairs may pass. One that adds a cell beside a misaligned arrow hides the mistake.
    pending.sort_by_key(|&repair| match repair {
        Repair::Fill(cell, byte) => [Vector::EAST, Vector::WEST]
            .iter()
            .any(|&side| context.source.get_byte(cell + side) == Some(byte)),
        Repair::InsertBlank(_) => true,
        Repair::RemoveBlank(_) => false,
    });
    // Iterative deepening, so that repairs which never terminate do not exhaust the budget.
    for max_steps in weights::TEST_TRIAL_STEPS {
        for repair in std::mem::take(&mut pending) {
            if remaining_steps == 0 || options.is_cancelled() {
                return None;
            }
            let Some(source) = repair.apply_to(context.source) else { continue };
            let first_failure = context.tests.tests.iter().find_map(|test| {
                let (outcome, step_count) =
                    test_runs::run_test(&source, test, max_steps.min(remaining_steps));
                let cost = step_count + source.bytes().len() as u64;
                remaining_steps = remaining_steps.saturating_sub(cost);
                Some(outcome).filter(|it| !matches!(it, Outcome::Passed | Outcome::Exited))
            });
            match first_failure {
                None => return Some(repair),
                Some(Outcome::StepLimit) => pending.push(repair),
                Some(_) => {}
            }
        }
    }
    None
}

/// Moves the repairs whose runs cover the most code without a failure to the front of `repairs`.
pub(super) fn promote_by_coverage(context: &Context<'_>, repairs: &mut [Repair]) {
    let load_cost = context.source.bytes().len() as u64;
    let trial_count = weights::MAX_COVERAGE_STEPS / (trace::MAX_STEPS + load_cost);
    let min_score = compute_coverage_score(context.source);
    let trials = repairs.iter().take(trial_count as usize).filter_map(|&repair| {
        let score = compute_coverage_score(&repair.apply_to(context.source)?);
        (score > min_score).then_some((score, repair))
    });
    let mut trials = Vec::from_iter(trials);
    trials.sort_by_key(|&(score, _)| Reverse(score));
    trials.truncate(weights::MAX_PROMOTED_CANDIDATES);
    repairs
        .sort_by_key(|repair| trials.iter().position(|it| it.1 == *repair).unwrap_or(usize::MAX));
}

/// The number of cells that a sample run executes, less the weights of its wraps and of the
/// instructions that it reuses in another direction. `None` if an instruction fails.
fn compute_coverage_score(source: &Source) -> Option<i64> {
    let mut recorder = CoverageRecorder::default();
    sample::run_with_observer(source, trace::SAMPLE_INPUTS[0], 0, trace::MAX_STEPS, &mut recorder);
    let reused_count = recorder.visits.values().filter(|it| it.is_reused).count() as i64;
    let penalty = reused_count * i64::from(weights::CROSSING)
        + recorder.wrap_targets.len() as i64 * i64::from(weights::WRAP_INTO_CODE);
    (!recorder.has_failed).then(|| recorder.visits.len() as i64 - penalty)
}

#[derive(Default)]
struct CoverageRecorder {
    visits: FxHashMap<Vector, Visit>,
    wrap_targets: Vec<Vector>,
    previous_position: Vector,
    has_failed: bool,
}

struct Visit {
    first_delta: Vector,
    is_reused: bool,
}

impl Observer for CoverageRecorder {
    fn before_step(&mut self, vm: &Vm, cell: i64) -> bool {
        let cursor = vm.thread.cursor;
        let (position, delta) = (cursor.position, cursor.delta);
        let movement = position - std::mem::replace(&mut self.previous_position, position);
        let is_backwards =
            movement.x.signum() * delta.x.signum() + movement.y.signum() * delta.y.signum() < 0;
        if is_backwards && !self.wrap_targets.contains(&position) {
            self.wrap_targets.push(position);
        }
        if cursor.mode == Mode::Code || cell != i64::from(b' ') {
            let visit = self
                .visits
                .entry(position)
                .or_insert(Visit { first_delta: delta, is_reused: false });
            visit.is_reused |= visit.first_delta != delta
                && Instruction::lookup(cell).is_none_or(|it| {
                    !matches!(it.kind, Kind::Direction | Kind::Branch | Kind::Flow)
                });
        }
        !self.has_failed
    }

    fn on_runtime_warning(&mut self, _warning: RuntimeWarning) {
        self.has_failed = true;
    }
}
