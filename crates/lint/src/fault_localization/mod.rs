//! Fault localization: finds the single faulty cell of a program by generate-and-validate repair.
//!
//! An error rarely manifests at the faulty cell. Here the `<` is one column too far right:
//!
//! ```text
//! >    v
//! @.+21 <
//! ```
//!
//! The observable effects are an IP that wraps forever and six unreachable cells. Correct programs
//! have such anomalies too, so anomalies alone prove nothing, but they suggest candidate repairs,
//! such as removing the blank before the `<`. Each candidate is applied and analysed. If one
//! removes most of the anomalies, its cell is reported as the fault. If the program fails a test,
//! a candidate that passes all tests takes precedence.

mod anomalies;
mod candidates;
mod cell_usage;
mod report;
mod trials;
mod weights;

use funge_core::analysis::{self, Analysis, LossCause};
use funge_core::{Source, Text, Vector};

pub(crate) use anomalies::{Anomaly, AnomalySet, find_value_skipping_branches};

use crate::context::{Context, is_failure};
use crate::test_runs::TestResults;
use crate::{Edit, apply_edits};

/// The anomalies that code-golf programs do not have, so removing them is the strongest evidence.
const SEVERE_ANOMALIES: [Anomaly; 5] = [
    Anomaly::Failure,
    Anomaly::UnreachedExit,
    Anomaly::UnreachedTurn,
    Anomaly::UnreachedCode,
    Anomaly::ValueSkippingLoop,
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Repair {
    /// Writes an instruction into a blank cell.
    Fill(Vector, u8),
    /// Deletes the blank at this position, which shifts the rest of the row left.
    RemoveBlank(Vector),
    /// Inserts a blank at this position, which shifts the rest of the row right.
    InsertBlank(Vector),
}

pub(crate) struct LocalizedFault {
    pub(crate) repair: Repair,
    pub(crate) edit: Edit,
    pub(crate) evidence: RepairEvidence,
    /// The repair passes the tests, or leaves few anomalies and adds none, so it is offered as a fix.
    pub(crate) is_high_confidence: bool,
    pub(crate) removes_failures: bool,
}

#[derive(Clone, Copy)]
pub(crate) enum RepairEvidence {
    /// The program passes its tests only with the repair.
    PassesTests,
    /// The most severe anomaly that the repair removes, and its first position.
    RemovesAnomaly(Anomaly, Vector),
}

pub(crate) fn localize_fault(context: &Context<'_>) -> Option<LocalizedFault> {
    let anomalies = context.get_anomalies().filter(|_| !executes_non_printing_byte(context))?;
    let has_failure = anomalies.count_kind(Anomaly::Failure) > 0;
    let can_improve = anomalies.compute_total_weight() >= weights::MIN_IMPROVEMENT;
    // The anomalies of a program that passes its tests are intentional.
    let is_suspect = can_improve && (has_failure || !context.tests.have_all_passed());
    if !is_suspect && context.tests.find_failure().is_none() {
        return None;
    }
    let repairs = candidates::generate_candidates(context, anomalies);
    if context.tests.has_unmet_expectation()
        && let Some(repair) = trials::find_passing_repair(context, &repairs)
    {
        return Some(LocalizedFault {
            repair,
            edit: repair.to_edit(context.source)?,
            evidence: RepairEvidence::PassesTests,
            is_high_confidence: true,
            removes_failures: true,
        });
    }
    let fault = is_suspect.then(|| find_anomaly_repair(context, anomalies, repairs))??;
    let keeps_tests_passing = || trials::find_passing_repair(context, &[fault.repair]).is_some();
    let is_refuted =
        context.tests.have_all_passed() && !(fault.removes_failures && keeps_tests_passing());
    (!is_refuted).then_some(fault)
}

/// The one of `repairs` whose analysis has the fewest anomalies, if the improvement is significant.
fn find_anomaly_repair(
    context: &Context<'_>,
    anomalies: &AnomalySet,
    mut repairs: Vec<Repair>,
) -> Option<LocalizedFault> {
    let source = context.source;
    // A program that has a finding anyway justifies more work to locate it.
    let is_faulty = anomalies.count_kind(Anomaly::Failure) > 0
        || anomalies.count_kind(Anomaly::UnreachedExit) > 0
            && context.has_all_normal_paths()
            && !context.can_terminate();
    let mut work_budget = weights::BASE_WORK + weights::WORK_PER_BYTE * source.bytes().len() as u64;
    if is_faulty {
        trials::promote_by_coverage(context, &mut repairs);
        work_budget = weights::MAX_WORK;
    }
    let mut search = RepairSearch { context, remaining_work: work_budget.min(weights::MAX_WORK) };
    // Abstract interpretation reaches more cells than a concrete run, so the baseline must be
    // analysed with the same precision as the candidates.
    let bounded_baseline;
    let before = match context.analysis.is_exact()
        && !repairs.is_empty()
        && !context.get_trace().has_terminated
    {
        true => {
            bounded_baseline = search.analyze_candidate(source.clone())?;
            &bounded_baseline
        }
        false => anomalies,
    };
    let mut results = Vec::new();
    for repair in repairs.into_iter().take(weights::MAX_CANDIDATES) {
        let Some(edit) = repair.to_edit(source) else { continue };
        let Some(after) = search.analyze_candidate(repair.apply_to(source)?) else { break };
        let removes_all_anomalies = after.compute_total_weight() == 0;
        results.push((after, repair, edit));
        if removes_all_anomalies {
            break;
        }
    }
    results.retain(|(after, ..)| is_significant_improvement(before, after));
    results.sort_by_key(|(after, ..)| after.compute_total_weight());
    let (after, repair, edit) = results.into_iter().next()?;
    let removed_anomalies = before.entries.iter().filter(|it| {
        after.count_kind(it.0) < before.count_kind(it.0) && !after.entries.contains(it)
    });
    let &(anomaly, cell, _) = removed_anomalies.min_by_key(|it| it.0)?;
    // Wraps, redundant arrows and constant branches are idioms; removing only those is no evidence.
    if anomaly > Anomaly::Underflow {
        return None;
    }
    // Over-approximated paths cross and retrace the real ones, which gives spurious anomalies.
    let is_path_anomaly = (Anomaly::WrapIntoCode..=Anomaly::Retraced).contains(&anomaly);
    if is_path_anomaly && before.count_kind(Anomaly::UnknownPath) > 0 {
        return None;
    }
    // Funge-98 programs have unreachable error handlers and portability code, and reflect through
    // their own code.
    let is_unused_code =
        anomalies::UNREACHED_ANOMALIES.contains(&anomaly) || anomaly == Anomaly::Crossing;
    if context.language.is_98() && is_unused_code && context.can_terminate() {
        return None;
    }
    let remaining_weight = after.compute_total_weight();
    let is_high_confidence = weights::MIN_FIX_REDUCTION_FACTOR * remaining_weight
        <= before.compute_total_weight()
        && !has_new_anomalies(before, &after)
        && after.count_kind(Anomaly::Failure) == 0;
    Some(LocalizedFault {
        repair,
        edit,
        evidence: RepairEvidence::RemovesAnomaly(anomaly, cell),
        is_high_confidence,
        removes_failures: after.count_kind(Anomaly::Failure) < before.count_kind(Anomaly::Failure),
    })
}

/// Whether the IP executes a non-printing byte, which is itself the fault and needs no search.
fn executes_non_printing_byte(context: &Context<'_>) -> bool {
    let failures = context.iter_events().filter(|event| is_failure(event));
    let mut bytes =
        failures.filter_map(|it| context.source.get_byte(context.graph[it.node].position));
    bytes.any(|byte| byte != b' ' && !byte.is_ascii_graphic())
}

/// Whether the improvement from `before` to `after` exceeds what a correct program could show.
fn is_significant_improvement(before: &AnomalySet, after: &AnomalySet) -> bool {
    let improvement = before.compute_total_weight().saturating_sub(after.compute_total_weight());
    let severe_improvement = before
        .compute_weight_of(&SEVERE_ANOMALIES)
        .saturating_sub(after.compute_weight_of(&SEVERE_ANOMALIES));
    let improvement_percent = 100 * improvement
        / before
            .compute_total_weight()
            .saturating_sub(after.compute_weight_of(&[Anomaly::Failure]))
            .max(1);
    // A repair that removes only some of the failures has not found their root cause.
    let count_failures = |anomalies: &AnomalySet| anomalies.count_kind(Anomaly::Failure);
    improvement >= weights::MIN_IMPROVEMENT
        && [0, count_failures(before)].contains(&count_failures(after))
        && match has_new_anomalies(before, after) {
            true => improvement_percent >= weights::MIN_PERCENT_IF_NEW_ANOMALIES,
            false if severe_improvement >= weights::MIN_SEVERE_IMPROVEMENT => {
                improvement_percent >= weights::MIN_PERCENT_IF_SEVERE
                    || severe_improvement >= weights::SUFFICIENT_SEVERE_IMPROVEMENT
            }
            false => {
                improvement_percent >= weights::MIN_PERCENT_IF_MINOR
                    && before.count_kind(Anomaly::UnknownPath) == 0
            }
        }
}

fn has_new_anomalies(before: &AnomalySet, after: &AnomalySet) -> bool {
    let is_significant = |anomaly| anomaly < Anomaly::Retraced;
    let mut kinds =
        Vec::from_iter(after.entries.iter().map(|it| it.0).filter(|&it| is_significant(it)));
    kinds.sort_unstable();
    kinds.dedup();
    kinds.into_iter().any(|anomaly| after.count_kind(anomaly) > before.count_kind(anomaly))
}

/// Whether `source` has at most two dimensions and at most `MAX_SEARCH_CELLS` cells.
pub(crate) fn is_searchable(source: &Source) -> bool {
    source.dialect().language.dimension_count() < 3
        && [source.extent(), source.playfield().or(source.extent())]
            .iter()
            .all(|it| it.is_some_and(|it| it.volume() <= weights::MAX_SEARCH_CELLS))
}

struct RepairSearch<'a, 'b> {
    context: &'a Context<'b>,
    remaining_work: u64,
}

impl RepairSearch<'_, '_> {
    /// Analyses `source` and returns its anomalies, or `None` once the work budget is exhausted.
    fn analyze_candidate(&mut self, source: Source) -> Option<AnomalySet> {
        let options = self.context.analysis.derive_options();
        if estimate_cost(self.context.analysis) > self.remaining_work || options.is_cancelled() {
            return None;
        }
        let options =
            analysis::Options { exact_steps: Some(weights::CANDIDATE_EXACT_STEPS), ..options };
        let analysis = analysis::analyze_bounded(source, &options, self.remaining_work);
        self.remaining_work = self.remaining_work.saturating_sub(estimate_cost(&analysis));
        let is_complete =
            analysis.precision_losses().iter().all(|loss| loss.cause != LossCause::BudgetExhausted);
        is_complete.then(|| {
            // A failure that only a test witnesses must be looked for in the candidate too.
            let baseline = self.context.tests;
            let tests = if baseline.has_runtime_warnings() { baseline.tests } else { &[] };
            let results =
                TestResults::new(analysis.source(), tests, weights::CANDIDATE_TEST_STEPS, &options);
            let events = results.create_events(&analysis);
            AnomalySet::from_context(&Context::new(&analysis).with_tests(&results, &events))
        })
    }
}

fn estimate_cost(analysis: &Analysis) -> u64 {
    let node_work = weights::WORK_PER_NODE * analysis.graph().len() as u64;
    analysis.solver_work() + node_work + weights::CANDIDATE_EXACT_STEPS
}

impl Repair {
    pub(crate) fn position(self) -> Vector {
        let (Self::Fill(cell, _) | Self::RemoveBlank(cell) | Self::InsertBlank(cell)) = self;
        cell
    }

    fn apply_to(self, source: &Source) -> Option<Source> {
        let bytes = apply_edits(source.bytes(), [&self.to_edit(source)?]);
        Some(source.with_text(Text::decode(funge_fmt::encode_file(&bytes)).ok()?))
    }

    fn to_edit(self, source: &Source) -> Option<Edit> {
        let offset = source.get_offset(self.position());
        Some(match (self, offset) {
            (Self::Fill(_, byte), Some(start)) => {
                Edit::new(start..start + 1, char::from(byte).to_string())
            }
            (Self::Fill(cell, byte), None) => {
                let is_single_layer = source.dialect().language.dimension_count() == 2
                    && !source.bytes().contains(&0x0c);
                let line_index = source.get_line_index(source.code_start()) + cell.y as usize;
                let line = source.get_line_span(line_index).filter(|_| is_single_layer)?;
                let width = cell.x as usize + 1 - line.len();
                Edit::new(line.end..line.end, format!("{:>width$}", char::from(byte)))
            }
            (Self::RemoveBlank(_), _) => Edit::new(offset?..offset? + 1, ""),
            (Self::InsertBlank(_), _) => Edit::new(offset?..offset?, " "),
        })
    }
}
