use funge_core::analysis::NodeId;
use funge_core::analysis::program::{DecodedInstruction, enumerate_successors};
use funge_core::syntax::instruction::{Kind, Op};
use funge_core::vm::step::{Cursor, Mode};
use funge_core::{Language, Vector};

use super::RuleDefinition;
use crate::characters::describe_cell;
use crate::context::Context;
use crate::manual::Page;
use crate::{Diagnostic, Rule, fault_localization};

pub(super) const RULE: RuleDefinition = RuleDefinition {
    rule: Rule::MissingValue,
    check: check_program,
    page: Page {
        summary: "The stack underflows where the implicit 0 is unlikely to be intended.",
        details: "\
Usually a `:` is missing, so that a branch or an output instruction pops the only copy of a value.
The rule fires for

- a loop that loses a value in each iteration: an instruction has its operands in the first
  iteration only;
- a loop that tests one value and prints the next, as `>#,_` does;
- a branch whose operand has already been popped, so that the stack is always empty and the other
  successor is unreachable;
- a `*`, `/` or `%` that never has both operands, so that its result is always 0.

Other pops from an empty stack are idioms, and produce at most the hint `stack-underflow`.",
        language: Language::Befunge93,
        reported_example: "&*.@",
        accepted_example: "&:*.@",
    },
};

fn check_program(context: &Context<'_>) -> Vec<Diagnostic> {
    let finding = report_definite_underflow(context)
        .or_else(|| report_value_skipping_loop(context))
        .or_else(|| report_loop_underflow(context));
    let help = "duplicate the value with `:` before an instruction pops it";
    let explained_rules =
        [Rule::StackUnderflow, Rule::ConstantBranch, Rule::UnreachableExit, Rule::NoExit];
    finding
        .map(|it| it.with_help(help).with_explained_rules(&explained_rules))
        .into_iter()
        .collect()
}

fn report_definite_underflow(context: &Context<'_>) -> Option<Diagnostic> {
    let (graph, program) = (context.graph, context.program());
    let underflows = |id: NodeId| (graph[id].depth.max as usize) < program.operands(id).len();
    let mut nodes = graph.nodes().filter(|&(id, _)| {
        underflows(id) && context.is_normally_reachable(id) && context.is_definitely_reached(id)
    });
    nodes.find_map(|(id, node)| {
        let DecodedInstruction::Core(instruction) = program.step(id).instruction else {
            return None;
        };
        let name = describe_cell(instruction.character as i64);
        let message = match instruction.op {
            Op::Multiply | Op::Divide | Op::Remainder if node.depth.min == 1 => {
                format!("{name} has only one operand on the stack, so its result is always 0")
            }
            _ if instruction.kind == Kind::Branch
                && expects_operand(context, id)
                && has_unreached_successor(context, id) =>
            {
                format!("{name} always pops an empty stack, so its other branch is never taken")
            }
            _ => return None,
        };
        let mut cell_nodes = graph
            .find_nodes_at(node.position)
            .into_iter()
            .filter(|&it| context.is_normally_reachable(it));
        (context.has_all_normal_paths() && cell_nodes.all(underflows)).then(|| {
            Diagnostic::new(RULE.rule, context.get_node_span(id), message)
                .with_label("a missing operand is 0")
        })
    })
}

/// Whether an untaken successor of branch `id` leads to unreachable code.
fn has_unreached_successor(context: &Context<'_>, id: NodeId) -> bool {
    let node = &context.graph[id];
    let cursor = Cursor { position: node.position, delta: node.delta, mode: Mode::Code };
    let successors = node
        .get_unique_instruction()
        .map(|cell| enumerate_successors(context.source, cursor, cell.into()));
    let leads_to_code = |direction: Vector| {
        context
            .get_anomalies()
            .is_some_and(|it| it.has_unreached_code_after(node.position, direction))
    };
    successors.into_iter().flatten().filter_map(|direction| direction.delta).any(leads_to_code)
}

/// Whether branch `id` is in a loop, or its basic block consumes a non-constant value. Otherwise it
/// tests the empty stack intentionally.
fn expects_operand(context: &Context<'_>, id: NodeId) -> bool {
    let program = context.program();
    let mut operands = program
        .get_containing_block(id)
        .nodes
        .iter()
        .filter(|&&it| it != id)
        .flat_map(|&it| program.operands(it));
    program.find_loop_index(id).is_some()
        || operands.any(|&value| program.fold_constant(value).is_none())
}

fn report_value_skipping_loop(context: &Context<'_>) -> Option<Diagnostic> {
    let branch = fault_localization::find_value_skipping_branches(context).next()?;
    let finding = Diagnostic::new(
        RULE.rule,
        context.get_node_span(branch),
        "this loop prints only every other value",
    );
    Some(finding.with_label("this pops the value that it tests"))
}

fn report_loop_underflow(context: &Context<'_>) -> Option<Diagnostic> {
    let steps = context.get_underflow_candidates();
    let step =
        steps.iter().find(|step| step.underflows_after_first_iteration() && step.uses_operands)?;
    let name = describe_cell(step.instruction.into());
    let message = format!(
        "this loop loses a value: after the first iteration, {name} always underflows the stack"
    );
    Some(
        Diagnostic::new(RULE.rule, context.get_cell_span(step.position), message)
            .with_label("a missing operand is 0"),
    )
}
