use funge_core::Language;

use super::RuleDefinition;
use crate::context::Context;
use crate::fault_localization::Anomaly;
use crate::manual::Page;
use crate::{Diagnostic, Rule};

pub(super) const RULE: RuleDefinition = RuleDefinition {
    rule: Rule::StrayWrap,
    check: check_program,
    page: Page {
        summary: "The IP wraps around the edge and crosses unrelated code.",
        details: "\
An intentional wrap leads to an arrow at the opposite edge. Here the IP executes an instruction of
a perpendicular path instead, while other code is unreachable. An arrow that should turn the IP is
missing or misplaced.",
        language: Language::Befunge93,
        reported_example: "v  ^.1<\n   >.@\n  @<\n>3.4.5^",
        accepted_example: "v  v.1<\n   >.@\n\n>3.4.5^",
    },
};

fn check_program(context: &Context<'_>) -> Vec<Diagnostic> {
    let finding =
        context.get_anomalies().filter(|_| context.has_all_normal_paths()).and_then(|anomalies| {
            let unreached_cell = anomalies
                .find_cells_with(&[Anomaly::UnreachedExit, Anomaly::UnreachedTurn])
                .next()?;
            let graph = context.graph;
            let wrapping_edge = context.iter_edges().find(|edge| {
                let target = &graph[edge.to];
                edge.wraps
                    && !target.in_string
                    && anomalies.is_crossing(target.position)
                    && context.is_definitely_reached(edge.from)
            })?;
            let message =
                "from here the instruction pointer wraps around the edge into unrelated code";
            let finding =
                Diagnostic::new(RULE.rule, context.get_node_span(wrapping_edge.from), message)
                    .with_related(
                        context.get_node_span(wrapping_edge.to),
                        "execution continues here",
                    )
                    .with_related(context.get_cell_span(unreached_cell), "no path leads here");
            Some(
                finding
                    .with_help("put an arrow on its path, or align the arrow that should turn it"),
            )
        });
    finding.into_iter().collect()
}
