use funge_core::analysis::program::EdgeKind;
use funge_core::analysis::{CellClass, NodeId};
use funge_core::syntax::instruction::{Instruction, Op};
use funge_core::{Language, Vector};

use super::RuleDefinition;
use crate::characters::describe_cell;
use crate::context::Context;
use crate::diagnostic::collect_limited;
use crate::manual::Page;
use crate::{Diagnostic, Rule};

pub(super) const RULE: RuleDefinition = RuleDefinition {
    rule: Rule::UnreachableOutput,
    check: check_program,
    page: Page {
        summary: "A print loop always exits before it prints.",
        details: "\
In `>:#,_`, the `#` skips the `,` on the way to the branch, and the branch returns over it. The
rule fires if the branch never returns, although there are values to print. Usually the test is
inverted: a westward loop is `_,#! #:<`, and without its blank a `#` skips the `!`.",
        language: Language::Befunge93,
        reported_example: r#"<@_,#!#:<"hi"0"#,
        accepted_example: r#"<@_,#! #:<"hi"0"#,
    },
};

/// The maximum distance from the branch to a `#` that skips a part of its condition.
const MAX_LOOP_LENGTH: i64 = 8;

fn check_program(context: &Context<'_>) -> Vec<Diagnostic> {
    if !context.has_all_normal_paths() {
        return Vec::new();
    }
    let branches = context.find_nodes_by_cell(|id| is_exit_of_unused_loop(context, id));
    collect_limited(branches.map(|id| create_finding(context, id)))
}

fn is_exit_of_unused_loop(context: &Context<'_>, id: NodeId) -> bool {
    let node = &context.graph[id];
    let output_cell = node.position - node.delta;
    // Besides the condition, the stack holds a value to print and a terminator.
    node.depth.min > 2
        && decode_cell(context, output_cell)
            .is_some_and(|op| matches!(op, Op::OutputCharacter | Op::OutputNumber))
        && is_always_skipped(context, output_cell, node.delta)
        && matches!(context.program().edges_from(id), [edge] if matches!(edge.kind, EdgeKind::Branch(_)))
        && context.is_normally_reachable(id)
}

/// Whether `cell` is dead, and follows a `#` in `direction`.
fn is_always_skipped(context: &Context<'_>, cell: Vector, direction: Vector) -> bool {
    decode_cell(context, cell - direction) == Some(Op::Bridge)
        && context.analysis.classify_cell(cell) == CellClass::Dead
}

fn decode_cell(context: &Context<'_>, cell: Vector) -> Option<Op> {
    Some(Instruction::lookup(context.source.get_byte(cell)?.into())?.op)
}

fn create_finding(context: &Context<'_>, branch: NodeId) -> Diagnostic {
    let (position, delta) = (context.graph[branch].position, context.graph[branch].delta);
    let mut condition_cells = (3..MAX_LOOP_LENGTH).map(|distance| position - delta * distance);
    let skipped = condition_cells.find(|&cell| is_always_skipped(context, cell, delta));
    let finding = match skipped.and_then(|cell| Some((cell, context.source.get_byte(cell)?))) {
        Some((cell, byte)) => {
            let name = describe_cell(byte.into());
            let message = format!("this `#` skips the {name}, so the loop exits before it prints");
            Diagnostic::new(RULE.rule, context.get_cell_span(cell - delta), message)
                .with_related(context.get_node_span(branch), "this always leaves the loop")
                .with_help(format!("insert a blank between the `#` and the {name}"))
        }
        None => {
            let message = "this branch always leaves the loop before it prints";
            Diagnostic::new(RULE.rule, context.get_node_span(branch), message)
                .with_help("check the value that is tested: a `!` may be missing, or the terminator may be on top")
        }
    };
    finding
        .with_related(context.get_cell_span(position - delta), "this is never executed")
        .with_explained_rules(&[
            Rule::ConstantBranch,
            Rule::MissingInstruction,
            Rule::MisalignedRow,
        ])
}
