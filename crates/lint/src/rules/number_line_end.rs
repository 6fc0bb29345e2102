use funge_core::Language;
use funge_core::analysis::{NodeId, NodeSet};
use funge_core::syntax::dialect::NumberLineEnd;
use funge_core::syntax::instruction::Op;

use super::RuleDefinition;
use crate::context::Context;
use crate::manual::Page;
use crate::{Diagnostic, Rule};

pub(super) const RULE: RuleDefinition = RuleDefinition {
    rule: Rule::NumberLineEnd,
    check: check_program,
    page: Page {
        summary: "A Funge-98 program reads text directly after a number.",
        details: "\
When a line end follows the number that `&` reads, cfunge consumes it and the specification leaves
it in the input. The next `~` therefore gets a different character. funge follows cfunge, unless
`number-line-end` is set to `keep`.",
        language: Language::Befunge98,
        reported_example: "&.~,@",
        accepted_example: "~,&.@",
    },
};

fn check_program(context: &Context<'_>) -> Vec<Diagnostic> {
    if !context.language.is_98() {
        return Vec::new();
    }
    let program = context.program();
    let reads_input = |id: NodeId| program.step(id).effects.reads_input;
    let reads_number = |id: NodeId| program.step(id).instruction.op() == Some(Op::InputNumber);
    // The nodes whose next input instruction reads a character.
    let mut before_character_input = NodeSet::new(context.graph);
    let character_readers = context.find_nodes_by_cell(|id| reads_input(id) && !reads_number(id));
    before_character_input.add_reachable(character_readers, |id| {
        context.graph.predecessors(id).filter(|&previous| !reads_input(previous))
    });
    // An `&` that reflects has read no number.
    let precedes_character_input = |id: NodeId| {
        let keeps_delta = |next: &NodeId| context.graph[*next].delta == context.graph[id].delta;
        context
            .graph
            .successors(id)
            .filter(keeps_delta)
            .any(|next| before_character_input.contains(next))
    };
    let readers = context.find_nodes_by_cell(|id| reads_number(id) && precedes_character_input(id));
    let mut spans = readers.map(|id| context.get_node_span(id));
    let help = match context.source.dialect().number_line_end {
        NumberLineEnd::Consume => {
            "read the digits with `~`, or set `number-line-end=keep` if the program expects the line end"
        }
        NumberLineEnd::Keep => "read the digits with `~`",
    };
    let message = "cfunge consumes a line end after this number, but the specification leaves it for the next read";
    let finding = spans.next().map(|first| Diagnostic::new(RULE.rule, first, message));
    finding.map(|finding| finding.with_duplicates(spans).with_help(help)).into_iter().collect()
}
