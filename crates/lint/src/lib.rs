//! Lint rules for Befunge-93 and Funge-98.
//!
//! [`check`] turns an analysis into diagnostics, for both `funge check` and the language server,
//! and [`compute_fixes`] turns one diagnostic into edits.
//!
//! A correct program must produce no errors or warnings. Each one therefore requires a witness run,
//! a property of every run, or a single-cell repair that removes the anomalies. The rules are
//! independent; a final pass drops the findings that are consequences of others.

mod assumed_findings;
mod characters;
mod config_edit;
mod consequences;
mod context;
mod diagnostic;
mod directive_placement;
mod fix;
mod inferred_dialect;
mod infinite_loops;
pub mod manual;
mod suppressions;

mod display_columns;
mod fault_localization;
mod rules;
mod sample;
mod selection;
mod stray_paths;
mod test_runs;
mod trace;
mod unchecked;
mod variables;

use funge_core::analysis::Analysis;
use funge_core::syntax::directives::Annotation;
use funge_core::syntax::prose;

pub use config_edit::ConfigEdit;
pub use diagnostic::{Diagnostic, Related, Severity};
pub use directive_placement::add_directive;
pub use fix::{
    Applicability, Change, Fix, compute_fix_edits, compute_fixes, list_config_fixes,
    list_language_fixes,
};
pub use funge_dialect::TestCase;
pub use funge_fmt::{Edit, apply_edits};
pub use inferred_dialect::infer_source;
pub use rules::{Level, Rule, get_ignore_reason};
pub use selection::{RuleSelection, RuleSet, Selector, UnknownRule};
pub use suppressions::{create_minimal_suppressions, is_suppressed};
pub use unchecked::{UncheckedCode, find_unchecked_code};

use context::Context;
use suppressions::SuppressionSet;
use test_runs::TestResults;

/// The findings of `rules` that no directive suppresses, in source order.
pub fn check(analysis: &Analysis, rules: RuleSet) -> Vec<Diagnostic> {
    check_with_tests(analysis, rules, &[], &[])
}

/// Like [`check`], but also applies the suppressions in `annotations`, from `funge.toml`, and
/// uses runs of the program's `tests` as evidence.
pub fn check_with_tests(
    analysis: &Analysis,
    rules: RuleSet,
    annotations: &[Annotation],
    tests: &[TestCase],
) -> Vec<Diagnostic> {
    let options = analysis.derive_options();
    let results = TestResults::new(analysis.source(), tests, test_runs::MAX_STEPS, &options);
    let test_events = results.create_events(analysis);
    let context = Context::new(analysis).with_tests(&results, &test_events);
    let mut suppressions = SuppressionSet::new(&context.directives, annotations);
    let rules = suppressions.select_rules_to_run(rules);
    // The early rules may detect a wrong dialect, in which case most late rules are skipped.
    let (early_rules, late_rules) = rules.split_after(Rule::ValueTruncated);
    let mut findings = rules::run_rules(&context, early_rules);
    let mut unsuppressed = findings.clone();
    suppressions.remove_suppressed(&context, &mut unsuppressed);
    let late_rules = late_rules.without(consequences::find_explained_rules(unsuppressed));
    findings.extend(rules::run_rules(&context, late_rules));
    findings.extend(assumed_findings::check_assuming(&context, late_rules, annotations, &findings));
    suppressions.remove_suppressed(&context, &mut findings);
    let explained_rules = consequences::drop_consequences(&context, &mut findings);
    // A finding may have moved to the cell of its root cause, which may be suppressed.
    suppressions.remove_suppressed(&context, &mut findings);
    if rules.without(explained_rules).contains(Rule::UnusedAllow) {
        findings.extend(suppressions.report_unused(&context, rules));
    }
    findings.sort_by_key(|finding| (finding.range.start, finding.rule));
    findings
}

/// The finding, if any, that the file is written for another dialect or language than its own.
pub fn find_other_dialect(analysis: &Analysis) -> Option<Diagnostic> {
    if analysis.source().evidence().is_some() {
        return None;
    }
    let rules = [Rule::WrongDialect, Rule::CodeOutsidePlayfield, Rule::ValueTruncated];
    check(analysis, rules.into_iter().collect()).pop()
}
