use funge_core::Language;
use funge_core::analysis::CellClass;

use super::RuleDefinition;
use crate::context::Context;
use crate::diagnostic::MAX_FINDINGS_PER_RULE;
use crate::manual::Page;
use crate::{Diagnostic, Rule};

pub(super) const RULE: RuleDefinition = RuleDefinition {
    rule: Rule::DeadCells,
    check: check_program,
    page: Page {
        summary: "Text is proved never to be executed or read.",
        details: "\
Befunge comments are dead cells, so editors only dim them. `funge fmt --strip-dead` blanks them.
Text for which the proof fails is never reported: `funge analyze` marks it `?`.",
        language: Language::Befunge93,
        reported_example: "1.@ one",
        accepted_example: "1.@",
    },
};

fn check_program(context: &Context<'_>) -> Vec<Diagnostic> {
    let rows = context.source.loaded_rows();
    let mut dead_spans = rows.flat_map(|row| context.find_spans(row, &[CellClass::Dead]));
    let create_finding = |span| {
        Diagnostic::new(RULE.rule, span, "never run or read")
            .with_help("if this is not a comment, check the path that should lead here")
    };
    let individual_spans = dead_spans.by_ref().take(MAX_FINDINGS_PER_RULE - 1);
    let mut findings: Vec<_> =
        individual_spans.map(|span| create_finding(span).with_unnecessary_tag()).collect();
    // The last finding spans all remaining dead cells, so that editors still dim them. It has no
    // blanking fix, which would edit text far from the cursor.
    findings.extend(dead_spans.next().map(|span| {
        let last_finding = Diagnostic {
            is_unnecessary: true,
            ..create_finding(span).with_extra_spans(dead_spans)
        };
        let omitted_count = last_finding.extra_ranges.len();
        last_finding.with_omitted_count(omitted_count)
    }));
    findings
}
