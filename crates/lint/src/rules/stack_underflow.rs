use funge_core::Language;
use funge_core::syntax::text::format_count;

use super::RuleDefinition;
use crate::characters::describe_cell;
use crate::context::Context;
use crate::diagnostic::collect_limited;
use crate::manual::Page;
use crate::{Diagnostic, Rule};

pub(super) const RULE: RuleDefinition = RuleDefinition {
    rule: Rule::StackUnderflow,
    check: check_program,
    page: Page {
        summary: "An instruction always pops more than the stack holds.",
        details: "\
Popping an empty stack yields 0, and programs use that to save a cell. If it is not intended, a
push is missing. An instruction that underflows only in some executions, as in the print loop
`>:#,_`, is not reported.",
        language: Language::Befunge93,
        reported_example: "1+.@",
        accepted_example: "12+.@",
    },
};

fn check_program(context: &Context<'_>) -> Vec<Diagnostic> {
    if !context.analysis.is_graph_complete() {
        return Vec::new();
    }
    let graph = context.graph;
    let program = context.program();
    let count_pops = |id| {
        if program.step(id).is_stack_known && graph[id].get_unique_instruction().is_some() {
            program.operands(id).len() as u32
        } else {
            0
        }
    };
    let underflowing_nodes = context.find_nodes_by_cell(|id| {
        graph[id].depth.max < count_pops(id) && context.is_normally_reachable(id)
    });
    let findings = underflowing_nodes.filter_map(|id| {
        let cell_nodes =
            graph.find_nodes_at(graph[id].position).into_iter().filter(|&it| count_pops(it) > 0);
        let max_depth = cell_nodes.map(|it| graph[it].depth.max).max();
        let name = describe_cell(graph[id].get_unique_instruction()?.into());
        let depth_clause = match max_depth.filter(|&depth| depth < count_pops(id))? {
            0 => "is empty".to_owned(),
            depth => format!("holds at most {depth}"),
        };
        let message = format!(
            "{name} pops {}, but the stack {depth_clause}",
            format_count(count_pops(id) as usize, "value")
        );
        let finding = Diagnostic::new(RULE.rule, context.get_node_span(id), message);
        Some(
            finding
                .with_label("a missing operand is 0")
                .with_help("if 0 is not intended, push the value first"),
        )
    });
    collect_limited(findings)
}
