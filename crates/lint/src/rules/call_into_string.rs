use funge_core::Language;
use funge_core::analysis::program::EdgeKind;

use super::RuleDefinition;
use crate::context::Context;
use crate::manual::Page;
use crate::stray_paths::find_enclosing_quotes;
use crate::{Diagnostic, Rule};

pub(super) const RULE: RuleDefinition = RuleDefinition {
    rule: Rule::CallIntoString,
    check: check_program,
    page: Page {
        summary: "A subroutine call targets a cell between the quotes of a string.",
        details: "\
The rest of the string is executed as code, and its closing quote opens another string. A call's
address is a pair of numbers, so it does not follow the subroutine when the text is edited.",
        language: Language::Befunge98,
        reported_example: "\"RBUS\"4(310C@\n\"1+2\",,,0R",
        accepted_example: "\"RBUS\"4(010C@\n\"1+2\",,,0R",
    },
};

fn check_program(context: &Context<'_>) -> Vec<Diagnostic> {
    if !context.language.is_98() {
        return Vec::new();
    }
    let graph = context.graph;
    // A computed address is over-approximated, so only a call with one target is reported.
    let mut calls = context.iter_edges().filter(|edge| {
        edge.kind == EdgeKind::Call && context.iter_edges_from(edge.from).count() == 1
    });
    let finding = calls.find_map(|edge| {
        let target = graph[edge.to].position;
        let (opening_quote, _) = find_enclosing_quotes(context.source, target)?;
        let message = format!("this call targets {target}, which is inside a string");
        let finding = Diagnostic::new(RULE.rule, context.get_node_span(edge.from), message)
            .with_related(context.get_node_span(edge.to), "execution continues here")
            .with_related(context.get_cell_span(opening_quote), "the string starts here")
            .with_help("push the address of the subroutine's first cell, x before y");
        Some(finding.with_explained_rules(&[
            Rule::UnloadedInstruction,
            Rule::UnbalancedBlock,
            Rule::UnknownInstruction,
            Rule::DivisionByZero,
            Rule::SilentInfiniteLoop,
            Rule::UnreachableCode,
            Rule::MissingValue,
            Rule::UnreachableExit,
            Rule::StrayWrap,
            Rule::MissingInstruction,
            Rule::MisalignedRow,
            Rule::WrappingString,
        ]))
    });
    finding.into_iter().collect()
}
