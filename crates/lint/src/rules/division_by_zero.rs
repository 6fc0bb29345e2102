use funge_core::Language;
use funge_core::analysis::EventKind;
use funge_core::syntax::dialect::DivZero;
use funge_core::vm::step::Arithmetic;

use super::RuleDefinition;
use crate::context::Context;
use crate::diagnostic::collect_limited;
use crate::manual::Page;
use crate::{Diagnostic, Rule};

pub(super) const RULE: RuleDefinition = RuleDefinition {
    rule: Rule::DivisionByZero,
    check: check_program,
    page: Page {
        summary: "A divisor is zero.",
        details: "\
In `bef`, `/` by zero prompts the user for the result, and `%` by zero crashes. In Funge-98 both
push 0.

In dialect `93` the rule fires if every run divides by zero. Where the result is defined as 0,
programs rely on that, so it fires only if the divisor is always zero. A divisor that is zero only
for some input is not reported.",
        language: Language::Befunge93,
        reported_example: "&0%.@",
        accepted_example: "&2%.@",
    },
};

fn check_program(context: &Context<'_>) -> Vec<Diagnostic> {
    let prompts_user = context.source.dialect().div_zero == DivZero::Ask;
    let divisions = context.find_events_by_cell(|event| match event.kind {
        EventKind::ZeroDivisor { operation, .. }
            if event.is_unconditional || prompts_user && event.witness.is_none() =>
        {
            Some(operation)
        }
        _ => None,
    });
    let (quotients, remainders): (Vec<_>, Vec<_>) =
        divisions.into_iter().partition(|(_, it)| *it == Arithmetic::Divide);
    let findings =
        [('/', quotients), ('%', remainders)].into_iter().filter_map(|(operator, group)| {
            let ((event, _), duplicates) = group.split_first()?;
            let outcome = match (prompts_user, operator) {
                (true, '/') => "this prompts the user for the result",
                (true, _) => "this gives 0 here, and crashes `bef`",
                (false, _) => "this gives 0",
            };
            let verb = if event.is_unconditional { "always divides" } else { "divides" };
            let finding = Diagnostic::new(
                RULE.rule,
                context.get_node_span(event.node),
                format!("`{operator}` {verb} by zero"),
            )
            .with_label(outcome)
            .with_note(
                (context.graph[event.node].depth.max == 0)
                    .then(|| "the stack is empty here, and so gives 0".to_owned()),
            )
            .with_duplicates(duplicates.iter().map(|(event, _)| context.get_node_span(event.node)))
            .with_help(
                "the divisor is the top value: push it last, and test it first if it may be 0",
            );
            Some(finding)
        });
    collect_limited(findings)
}
