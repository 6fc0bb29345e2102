use funge_core::Language;
use funge_core::analysis::program::{Condition, EdgeKind};

use super::RuleDefinition;
use crate::characters::describe_cell;
use crate::context::Context;
use crate::diagnostic::collect_limited;
use crate::manual::Page;
use crate::{Diagnostic, Rule};

pub(super) const RULE: RuleDefinition = RuleDefinition {
    rule: Rule::ConstantBranch,
    check: check_program,
    page: Page {
        summary: "A branch condition is constant.",
        details: "\
The value that `_`, `|`, `w` or `m` tests always selects the same direction. That is a common
idiom for turning and popping in one instruction; if it is not intended, the condition is wrong.",
        language: Language::Befunge93,
        reported_example: "0_1.@",
        accepted_example: "&_1.@",
    },
};

fn check_program(context: &Context<'_>) -> Vec<Diagnostic> {
    if !context.analysis.is_graph_complete() {
        return Vec::new();
    }
    let (graph, program) = (context.graph, context.program());
    let is_branch = |id| {
        let mut kinds = program.edges_from(id).iter().map(|edge| edge.kind);
        kinds.any(|kind| {
            matches!(kind, EdgeKind::Branch(Condition::Zero(_) | Condition::NotZero(_)))
        })
    };
    let branches =
        context.find_nodes_by_cell(|id| is_branch(id) && context.is_normally_reachable(id));
    let findings =
        branches.filter_map(|id| {
            let cell_nodes =
                graph.find_nodes_at(graph[id].position).into_iter().filter(|&it| is_branch(it));
            let mut deltas = cell_nodes.flat_map(|from| {
                let delta = move |to| (!graph[from].may_loop_on_blanks).then_some(graph[to].delta);
                graph.successors(from).map(delta)
            });
            let first_delta = deltas.next()??;
            let direction = first_delta
                .get_direction_name()
                .filter(|_| deltas.all(|delta| delta == Some(first_delta)))?;
            let message = format!(
                "{} always goes {direction}",
                describe_cell(graph[id].get_unique_instruction()?.into())
            );
            let finding = Diagnostic::new(RULE.rule, context.get_node_span(id), message);
            Some(finding.with_help(
                "if the condition should not be constant, check the value that it tests",
            ))
        });
    collect_limited(findings)
}
