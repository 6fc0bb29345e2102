use funge_core::Language;
use funge_core::analysis::program::Edge;
use funge_core::syntax::instruction::Op;

use super::RuleDefinition;
use crate::context::Context;
use crate::diagnostic::collect_limited;
use crate::manual::Page;
use crate::{Diagnostic, Rule};

pub(super) const RULE: RuleDefinition = RuleDefinition {
    rule: Rule::EdgeBridge,
    check: check_program,
    page: Page {
        summary: "A `#` jumps across the edge.",
        details: "\
Interpreters disagree on which cell it skips. `bef` skips the next cell of its 80x25 torus. cfunge
skips the empty space beyond the text and executes the first cell at the opposite edge. An
interpreter that sizes the playfield to the text skips that cell.",
        language: Language::Befunge93,
        reported_example: "  v\n@ >1.#",
        accepted_example: "  v\n@ >1. ",
    },
};

fn check_program(context: &Context<'_>) -> Vec<Diagnostic> {
    let graph = context.graph;
    let skips_edge = |edge: &&Edge| {
        let skipped_cell = graph[edge.from].position + graph[edge.from].delta;
        context.program().step(edge.from).instruction.op() == Some(Op::Bridge)
            && (edge.wraps || graph.is_wrapping_edge(edge.from, edge.to))
            && (context.source.get_byte(skipped_cell).is_none()
                || !context.source.is_loaded(skipped_cell))
    };
    let bridges = context.iter_edges().filter(skips_edge);
    let mut bridges = Vec::from_iter(
        bridges.map(|edge| (context.get_node_span(edge.from), context.get_node_span(edge.to))),
    );
    bridges.sort_by_key(|(bridge, _)| bridge.position);
    bridges.dedup_by_key(|(bridge, _)| bridge.position);
    let findings = bridges.into_iter().map(|(bridge, target)| {
        let message = "this `#` jumps across the edge, where bef, cfunge and interpreters that fit the text skip different cells";
        Diagnostic::new(RULE.rule, bridge, message)
            .with_related(target, "funge continues here")
            .with_help("move the `#` inwards, so that it has a cell of the text to skip")
    });
    collect_limited(findings)
}
