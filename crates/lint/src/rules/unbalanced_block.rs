use funge_core::Language;
use funge_core::analysis::program::EdgeKind;
use funge_core::analysis::{NodeId, NodeSet};
use funge_core::syntax::instruction::Op;

use super::RuleDefinition;
use crate::context::Context;
use crate::manual::Page;
use crate::{Diagnostic, Rule};

pub(super) const RULE: RuleDefinition = RuleDefinition {
    rule: Rule::UnbalancedBlock,
    check: check_program,
    page: Page {
        summary: "A `}` or `u` has no `{` before it, or a `{` in a loop or subroutine has no `}`.",
        details: "\
Without a second stack, `}` and `u` reflect. A `{` that is never closed leaks one stack per
execution, and in a subroutine it makes the return address inaccessible.

A `{` that is executed once, to create a second stack for the rest of the program, is not
reported.",
        language: Language::Befunge98,
        reported_example: "1.0}@",
        accepted_example: "0{1.0}@",
    },
};

fn check_program(context: &Context<'_>) -> Vec<Diagnostic> {
    let finding = context
        .language
        .is_98()
        .then(|| report_unopened_block(context).or_else(|| report_unclosed_block(context)));
    let explained_rules = [
        Rule::UnknownInstruction,
        Rule::SilentInfiniteLoop,
        Rule::UnreachableCode,
        Rule::UnreachableExit,
    ];
    finding.flatten().map(|it| it.with_explained_rules(&explained_rules)).into_iter().collect()
}

fn executes_op(context: &Context<'_>, id: NodeId, op: Op) -> bool {
    context.program().step(id).instruction.op() == Some(op) && context.is_normally_reachable(id)
}

fn report_unopened_block(context: &Context<'_>) -> Option<Diagnostic> {
    let program = context.program();
    let (id, _) = context.graph.nodes().find(|&(id, _)| {
        let edges = program.edges_from(id);
        (executes_op(context, id, Op::EndBlock) || executes_op(context, id, Op::UnderStack))
            && context.is_definitely_reached(id)
            && !edges.is_empty()
            && edges
                .iter()
                .all(|edge| edge.kind == EdgeKind::Reflect && program.is_unhandled_reflection(edge))
    })?;
    let finding = Diagnostic::new(
        RULE.rule,
        context.get_node_span(id),
        "there is no second stack here, as no `{` is open",
    );
    Some(finding.with_label("this reflects").with_help("begin the block with `{`"))
}

fn report_unclosed_block(context: &Context<'_>) -> Option<Diagnostic> {
    let (graph, program) = (context.graph, context.program());
    let mut begin_nodes = context
        .find_nodes_by_cell(|id| {
            executes_op(context, id, Op::BeginBlock) && context.is_definitely_reached(id)
        })
        .peekable();
    begin_nodes.peek().filter(|_| context.has_all_normal_paths())?;
    let end_nodes =
        graph.nodes().map(|(id, _)| id).filter(|&id| executes_op(context, id, Op::EndBlock));
    let mut reaches_end = NodeSet::new(graph);
    reaches_end.add_reachable(end_nodes, |id| graph.predecessors(id));
    begin_nodes.filter(|&id| !reaches_end.contains(id)).find_map(|id| {
        let block = program.step(id).block;
        let mut subroutines = program.subroutines().iter().filter(|it| !it.returns.is_empty());
        let message = match subroutines.any(|it| it.blocks.contains(&block)) {
            true => "no `}` closes this block before the subroutine returns",
            false if is_on_normal_cycle(context, id) => {
                "no `}` closes this block, so each iteration of the loop leaks a stack"
            }
            false => return None,
        };
        Some(
            Diagnostic::new(RULE.rule, context.get_node_span(id), message)
                .with_help("end the block with `}`"),
        )
    })
}

fn is_on_normal_cycle(context: &Context<'_>, id: NodeId) -> bool {
    let get_successors = |id| context.iter_edges_from(id).map(|edge| edge.to);
    context.program().find_loop_index(id).is_some()
        && NodeSet::new(context.graph)
            .add_reachable(get_successors(id), get_successors)
            .contains(&id)
}
