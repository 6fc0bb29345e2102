//! Lints the code that the analysis could not reach, under the assumptions that the tests support.

use funge_core::analysis::{self, AssumedAnalysis};
use funge_core::syntax::directives::Annotation;
use funge_core::syntax::text::format_count;

use crate::context::Context;
use crate::diagnostic::PendingFix;
use crate::{Applicability, Diagnostic, Rule, RuleSet, Selector, rules};

/// The step budget of all tests together, for the observation that the assumptions are based on.
const MAX_STEPS: u64 = 400_000;
/// The maximum number of assumptions that a note lists. The rest are only counted.
const MAX_LISTED_ASSUMPTIONS: usize = 3;
/// The rules that do not depend on the analysis's coverage, or that compare it with analyses of
/// repaired programs, which make no assumptions.
const EXCLUDED_RULES: [Rule; 3] =
    [Rule::FailingTest, Rule::MissingInstruction, Rule::MisalignedRow];

/// The errors and warnings of `rules` that hold under assumptions and are not in `proved_findings`.
pub(crate) fn check_assuming(
    context: &Context<'_>,
    rules: RuleSet,
    annotations: &[Annotation],
    proved_findings: &[Diagnostic],
) -> Vec<Diagnostic> {
    let Some(assumed) = analyze_assuming_tests(context, annotations) else { return Vec::new() };
    let default_rules = Selector::Default.to_rule_set();
    let rules =
        rules.iter().filter(|it| default_rules.contains(*it) && !EXCLUDED_RULES.contains(it));
    let test_events = context.tests.create_events(assumed.as_unproved());
    let assumed_context =
        Context::new(assumed.as_unproved()).with_tests(context.tests, &test_events);
    let mut findings = rules::run_rules(&assumed_context, rules.collect());
    // The assumed graph may order one cause's cells differently, so positions are not compared.
    findings.retain(|finding| proved_findings.iter().all(|it| it.rule != finding.rule));
    for finding in &mut findings {
        finding.notes.push(describe_assumptions(&assumed));
        finding.is_unnecessary = false;
        finding.pending_fixes.retain(|fix| {
            matches!(fix, PendingFix::Ready(fix) if fix.applicability == Applicability::Unsafe)
        });
    }
    findings
}

fn analyze_assuming_tests(
    context: &Context<'_>,
    annotations: &[Annotation],
) -> Option<AssumedAnalysis> {
    let (analysis, tests) = (context.analysis, context.tests.tests);
    if tests.is_empty() || analysis.is_graph_complete() {
        return None;
    }
    let inputs = Vec::from_iter(tests.iter().map(|test| &test.input[..]));
    let max_steps = MAX_STEPS / tests.len() as u64;
    analysis::analyze_assuming(
        analysis,
        &inputs,
        annotations,
        max_steps,
        &analysis.derive_options(),
    )
}

fn describe_assumptions(assumed: &AssumedAnalysis) -> String {
    let assumptions = assumed.assumptions();
    let listed = assumptions.iter().take(MAX_LISTED_ASSUMPTIONS).map(ToString::to_string);
    let omitted_count = assumptions.len().saturating_sub(MAX_LISTED_ASSUMPTIONS);
    let omitted = (omitted_count > 0).then(|| format_count(omitted_count, "more assumption"));
    format!("assumed from the tests: {}", Vec::from_iter(listed.chain(omitted)).join("; "))
}
