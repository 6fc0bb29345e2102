use funge_core::Language;

use super::RuleDefinition;
use crate::context::Context;
use crate::manual::Page;
use crate::{Diagnostic, Rule};

pub(super) const RULE: RuleDefinition = RuleDefinition {
    rule: Rule::NoExit,
    check: check_program,
    page: Page {
        summary: "No path reaches an `@` or a `q`.",
        details: "\
The program runs until it is interrupted. That is correct for a generator; otherwise an `@` is
missing or unreachable.",
        language: Language::Befunge93,
        reported_example: "1.",
        accepted_example: "1.@",
    },
};

fn check_program(context: &Context<'_>) -> Vec<Diagnostic> {
    let can_terminate =
        context.graph.nodes().any(|(_, node)| node.may_terminate || node.has_unknown_successors);
    let start = context
        .graph
        .nodes()
        .next()
        .filter(|_| context.analysis.is_graph_complete() && !can_terminate);
    let finding = start.map(|(id, _)| {
        Diagnostic::new(RULE.rule, context.get_node_span(id), "this program never ends")
            .with_help("unless the infinite loop is intended, add a path to an `@`")
    });
    finding.into_iter().collect()
}
