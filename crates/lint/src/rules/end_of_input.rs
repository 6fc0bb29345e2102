use funge_core::Language;
use funge_core::syntax::instruction::Op;

use super::RuleDefinition;
use crate::context::Context;
use crate::manual::Page;
use crate::{Diagnostic, Rule};

pub(super) const RULE: RuleDefinition = RuleDefinition {
    rule: Rule::EndOfInput,
    check: check_program,
    page: Page {
        summary: "A Befunge-93 program may read at the end of input.",
        details: "\
Befunge-93 does not specify the result. `bef` and befunjit-86 push -1; cfunge reflects, even with
`-s 93`; barfs pushes 0 for `&` and 4294967295 for `~`. Funge-98 specifies that both instructions
reflect.

The rule reports `~`, and an `&` in a loop.",
        language: Language::Befunge93,
        reported_example: "~:1+!#@_,",
        accepted_example: "&.@",
    },
};

fn check_program(context: &Context<'_>) -> Vec<Diagnostic> {
    if context.language.is_98() {
        return Vec::new();
    }
    let program = context.program();
    let readers = context.find_nodes_by_cell(|id| match program.step(id).instruction.op() {
        Some(Op::InputCharacter) => true,
        Some(Op::InputNumber) => program.find_loop_index(id).is_some(),
        _ => false,
    });
    let mut spans = readers.map(|id| context.get_node_span(id));
    let finding = spans.next().map(|first| {
        Diagnostic::new(
            RULE.rule,
            first,
            "at the end of input this gives -1 in bef, but reflects in cfunge",
        )
        .with_duplicates(spans)
        .with_help("stop at a sentinel value in the input, such as a line end or 0")
    });
    finding.into_iter().collect()
}
