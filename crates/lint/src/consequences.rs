//! Deduplicates findings, so that each root cause is reported once.
//!
//! Rules do not see each other's findings. Each finding only lists the rules that would report its
//! consequences.

use funge_core::Dialect;
use funge_core::syntax::dialect::CellType;
use rustc_hash::FxHashSet;

use crate::context::Context;
use crate::diagnostic::RootCause;
use crate::{Diagnostic, Level, Related, Rule, RuleSet, Severity, rules};

/// A truncated value may become an invalid address, divisor or instruction.
const TRUNCATION_CONSEQUENCES: [Rule; 4] = [
    Rule::OutOfBoundsAccess,
    Rule::DivisionByZero,
    Rule::UnknownInstruction,
    Rule::SilentInfiniteLoop,
];

/// The rules that infer the author's intention, and that a passing test can therefore refute.
const SPECULATIVE_RULES: [Rule; 4] =
    [Rule::OverwrittenCode, Rule::MismatchedAddress, Rule::MissingValue, Rule::StrayWrap];

/// Retains the findings that no other finding explains, sorted by rule. Returns the rules that the
/// retained findings explain.
pub(crate) fn drop_consequences(context: &Context<'_>, findings: &mut Vec<Diagnostic>) -> RuleSet {
    findings.sort_by_key(|finding| finding.rule);
    drop_loops_with_failures(findings);
    let explained_rules = retain_root_causes(findings);
    drop_truncation_consequences(context, findings);
    drop_refuted_findings(context, findings);
    merge_into_localized_fault(findings);
    drop_explained_test_failure(context, findings);
    findings.iter_mut().for_each(move_to_root_cause);
    drop_duplicate_dead_cells(findings);
    explained_rules
}

/// The rules that can be skipped, because `findings` explain all of their results.
pub(crate) fn find_explained_rules(mut findings: Vec<Diagnostic>) -> RuleSet {
    retain_root_causes(&mut findings)
}

/// `findings` must be sorted by rule. Returns the rules that the root causes explain.
fn retain_root_causes(findings: &mut Vec<Diagnostic>) -> RuleSet {
    let mut explained_rules = RuleSet::default();
    findings.retain(|finding| {
        let is_cause = !explained_rules.contains(finding.rule);
        if is_cause {
            let later_rules = finding.explained_rules.iter().filter(|&rule| rule > finding.rule);
            explained_rules = explained_rules.union(later_rules.collect());
        }
        is_cause
    });
    explained_rules
}

/// Drops a loop whose path has an unknown instruction or a division by zero, which is reported.
fn drop_loops_with_failures(findings: &mut Vec<Diagnostic>) {
    let is_failure =
        |it: &&Diagnostic| matches!(it.rule, Rule::UnknownInstruction | Rule::DivisionByZero);
    let failure_cells: FxHashSet<_> =
        findings.iter().filter(is_failure).map(|it| it.position).collect();
    findings.retain(|finding| !finding.path.iter().any(|cell| failure_cells.contains(cell)));
}

fn drop_truncation_consequences(context: &Context<'_>, findings: &mut Vec<Diagnostic>) {
    let may_be_consequence = |finding: &Diagnostic| TRUNCATION_CONSEQUENCES.contains(&finding.rule);
    if findings.iter().any(|it| it.rule == Rule::ValueTruncated)
        && findings.iter().any(may_be_consequence)
    {
        let wide_analysis =
            context.reanalyze(Dialect { cell: CellType::I64, ..context.source.dialect() });
        let wide_findings = rules::run_rules(
            &Context::new(&wide_analysis),
            TRUNCATION_CONSEQUENCES.into_iter().collect(),
        );
        let persists = |finding: &Diagnostic| {
            wide_findings.iter().any(|it| it.rule == finding.rule && it.range == finding.range)
        };
        findings.retain(|finding| !may_be_consequence(finding) || persists(finding));
    }
}

/// Moves the consequence of a localized fault to the faulty cell. The finding keeps the
/// consequence's rule, which names the failure and which users may have suppressed or selected.
fn merge_into_localized_fault(findings: &mut Vec<Diagnostic>) {
    let Some(index) = findings.iter().position(|finding| finding.is_localized_fault) else {
        return;
    };
    let mut fault = findings.remove(index);
    let consequences =
        Vec::from_iter(findings.extract_if(.., |it| fault.explained_rules.contains(it.rule)));
    if let Some(first) = consequences.into_iter().find(|it| it.severity > Severity::Hint) {
        let related =
            Related { message: first.message, range: first.range, position: first.position };
        fault.related.retain(|it| it.range != related.range);
        fault.related.insert(0, related);
        (fault.rule, fault.severity) = (first.rule, first.severity);
        fault.notes.extend(first.notes);
    }
    findings.push(fault);
}

/// If all tests pass, drops the speculative findings at cells that a test executes.
fn drop_refuted_findings(context: &Context<'_>, findings: &mut Vec<Diagnostic>) {
    if context.tests.have_all_passed() {
        findings.retain(|it| {
            !SPECULATIVE_RULES.contains(&it.rule)
                || !context.tests.executes_cell(context.source, it.position)
        });
    }
}

/// A failing test is reported by itself only if no other finding may be its cause.
fn drop_explained_test_failure(context: &Context<'_>, findings: &mut Vec<Diagnostic>) {
    let may_be_cause = |finding: &Diagnostic| {
        matches!(finding.rule.level(), Level::Error | Level::Warning)
            && ![Rule::FailingTest, Rule::InvalidNote].contains(&finding.rule)
            && !finding.reports_inference(context.source)
    };
    if findings.iter().any(may_be_cause) {
        findings.retain(|it| it.rule != Rule::FailingTest || it.is_localized_fault);
    }
}

fn move_to_root_cause(finding: &mut Diagnostic) {
    let Some(RootCause { span, message, help }) = finding.root_cause.take() else { return };
    let symptom = Related {
        message: std::mem::replace(&mut finding.message, message),
        range: std::mem::replace(&mut finding.range, span.range),
        position: std::mem::replace(&mut finding.position, span.position),
    };
    finding.related.retain(|it| it.range != finding.range);
    finding.related.insert(0, symptom);
    finding.label.clear();
    finding.help = help.to_owned();
}

fn drop_duplicate_dead_cells(findings: &mut Vec<Diagnostic>) {
    let other_findings =
        findings.iter().filter(|it| it.is_unnecessary && it.rule != Rule::DeadCells);
    let dimmed_ranges: FxHashSet<_> =
        other_findings.flat_map(Diagnostic::ranges).cloned().collect();
    findings.retain(|it| {
        it.rule != Rule::DeadCells || !it.ranges().all(|it| dimmed_ranges.contains(it))
    });
}
