use funge_core::analysis::NodeId;
use funge_core::{Language, Region};
use rustc_hash::FxHashSet;

use super::RuleDefinition;
use crate::context::Context;
use crate::diagnostic::collect_limited;
use crate::manual::Page;
use crate::stray_paths::{describe_origin, enters_string_from_side};
use crate::{Diagnostic, Rule};

pub(super) const RULE: RuleDefinition = RuleDefinition {
    rule: Rule::WrappingString,
    check: check_program,
    page: Page {
        summary: "A string wraps around the edge before it is closed.",
        details: "\
It includes the blanks up to the edge and the code before its opening quote. Quines and code-golf
programs do this intentionally; otherwise a closing quote is missing.",
        language: Language::Befunge93,
        reported_example: r#""1.@"#,
        accepted_example: r#""1".@"#,
    },
};

const SIDE_ENTRY_HELP: &str =
    "turn the instruction pointer before the quote, or move the string off its path";

fn check_program(context: &Context<'_>) -> Vec<Diagnostic> {
    let findings = find_opening_quotes(context).into_iter().map(|id| {
        if enters_string_from_side(context, id) {
            let origin = describe_origin(context, id);
            let message =
                format!("this quote is entered {origin}, so a string wraps around the edge");
            return Diagnostic::new(RULE.rule, context.get_node_span(id), message)
                .with_related(context.find_last_turn(id), "the instruction pointer comes from here")
                .with_help(SIDE_ENTRY_HELP);
        }
        Diagnostic::new(RULE.rule, context.get_node_span(id), "this string wraps around the edge")
            .with_label("no quote closes it before the edge")
            .with_help(
                "unless it should push the blanks and the preceding code, add the closing quote",
            )
    });
    collect_limited(findings)
}

/// The opening quote of each string that wraps.
pub(super) fn find_opening_quotes(context: &Context<'_>) -> Vec<NodeId> {
    let program = context.program();
    let wraps = |&id: &NodeId| program.edges_from(id).iter().any(|edge| edge.wraps);
    let strings =
        program.find_string_literals().filter(|it| context.is_normally_reachable(it.opening_quote));
    let wrapping = strings.filter(|it| wraps(&it.opening_quote) || it.nodes.iter().any(wraps));
    let mut seen = FxHashSet::default();
    wrapping
        .map(|it| it.opening_quote)
        .filter(|&id| seen.insert(context.graph[id].position))
        .collect()
}

/// Attributes `finding` to a missing quote if a wrapping string contains the failing node `id`.
pub(super) fn attribute_to_unclosed_string(
    context: &Context<'_>,
    id: NodeId,
    finding: Diagnostic,
) -> Diagnostic {
    let (graph, node) = (context.graph, &context.graph[id]);
    let precedes_node = |&quote: &NodeId| {
        let step_range =
            Region::from_cell(node.position).intersect_line(graph[quote].position, node.delta);
        graph[quote].delta == node.delta && step_range.is_some()
    };
    let is_quoted = context.analysis.may_be_in_string(node.position);
    match is_quoted.then(|| find_opening_quotes(context).into_iter().find(precedes_node)).flatten()
    {
        Some(quote) if enters_string_from_side(context, quote) => {
            let label = format!("this quote is entered {}", describe_origin(context, quote));
            finding
                .with_related(context.get_node_span(quote), &label)
                .with_help(SIDE_ENTRY_HELP)
                .with_explained_rules(&[RULE.rule])
        }
        Some(quote) => finding
            .with_related(context.get_node_span(quote), "this string is not closed before the edge")
            .with_help(
                "add the closing quote: the string wraps around, and then its text is executed",
            )
            .with_explained_rules(&[RULE.rule]),
        None => finding,
    }
}
