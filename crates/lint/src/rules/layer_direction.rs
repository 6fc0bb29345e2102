use funge_core::Language;
use funge_core::syntax::instruction::Op;

use super::RuleDefinition;
use crate::context::Context;
use crate::manual::Page;
use crate::{Diagnostic, Rule};

pub(super) const RULE: RuleDefinition = RuleDefinition {
    rule: Rule::LayerDirection,
    check: check_program,
    page: Page {
        summary: "A Trefunge program moves between layers with `h`, `l` or `m`.",
        details: "\
Interpreters disagree on the direction of the z axis. In funge, `h` moves to the next layer of the
file; in other interpreters it may move to the previous one. `x` sets the delta numerically, which
is unambiguous.",
        language: Language::Trefunge,
        reported_example: "h\n\x0c@",
        accepted_example: "001x\n\x0c   @",
    },
};

fn check_program(context: &Context<'_>) -> Vec<Diagnostic> {
    let layer_moves = context.find_nodes_by_cell(|id| {
        context.language.dimension_count() == 3
            && matches!(
                context.program().step(id).instruction.op(),
                Some(Op::High | Op::Low | Op::HighLowIf)
            )
            && context.is_normally_reachable(id)
    });
    let mut spans = layer_moves.map(|id| context.get_node_span(id));
    let finding = spans.next().map(|first| {
        Diagnostic::new(
            RULE.rule,
            first,
            "interpreters disagree on which layer is high and which is low",
        )
        .with_duplicates(spans)
        .with_help("write `001x` to go to the next layer, and `0001-x` to go to the previous one")
    });
    finding.into_iter().collect()
}
