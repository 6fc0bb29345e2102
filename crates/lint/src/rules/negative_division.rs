use funge_core::Language;
use funge_core::analysis::EventKind;
use funge_core::vm::step::Arithmetic;

use super::RuleDefinition;
use crate::context::{Context, describe_witness};
use crate::diagnostic::collect_limited;
use crate::manual::Page;
use crate::{Diagnostic, Rule};

pub(super) const RULE: RuleDefinition = RuleDefinition {
    rule: Rule::NegativeDivision,
    check: check_program,
    page: Page {
        summary: "`/` or `%` has one negative operand and a remainder.",
        details: "\
`bef` and cfunge round towards zero, as C does. Interpreters that use the operators of Python or
Ruby, such as wimpomp/befunge, round down, so that -7/2 is -4 and -7%2 is 1.",
        language: Language::Befunge93,
        reported_example: "07-2/.@",
        accepted_example: "072/-.@",
    },
};

fn check_program(context: &Context<'_>) -> Vec<Diagnostic> {
    let divisions = context.find_events_by_cell(|event| match event.kind {
        EventKind::NegativeDivision { operation, a, b } if (a < 0) != (b < 0) => {
            Some((operation, a, b))
        }
        _ => None,
    });
    let findings = divisions.into_iter().map(|(event, (operation, a, b))| {
        let (operator, truncated, floored) = match operation {
            Arithmetic::Divide => ('/', a / b, a / b - 1),
            _ => ('%', a % b, a % b + b),
        };
        let message = format!("{a} {operator} {b} is {truncated} in bef and cfunge, but {floored} where Python's rounding is used");
        Diagnostic::new(RULE.rule, context.get_node_span(event.node), message)
            .with_note(describe_witness(event))
            .with_help("divide the magnitudes, and restore the sign afterwards")
    });
    collect_limited(findings)
}
