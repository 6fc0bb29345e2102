use funge_core::analysis::NodeId;
use funge_core::analysis::program::DecodedInstruction;
use funge_core::{Language, Vector};

use super::RuleDefinition;
use crate::context::Context;
use crate::diagnostic::{Span, collect_limited};
use crate::manual::Page;
use crate::{Diagnostic, Rule};

pub(super) const RULE: RuleDefinition = RuleDefinition {
    rule: Rule::SilentInfiniteLoop,
    check: check_program,
    page: Page {
        summary: "A run enters a loop that has no exit and no input or output.",
        details: "\
The program hangs. Often an `@` is missing, or an arrow is misaligned by one column, so that the
IP wraps forever.

Infinite loops that perform I/O are not reported, nor is a thread that busy-waits while another
makes progress.",
        language: Language::Befunge93,
        reported_example: ">v\n^<",
        accepted_example: ">v\n@<",
    },
};

/// The maximum number of loop cells that a finding highlights.
const MAX_HIGHLIGHTED_CELLS: usize = 200;

fn check_program(context: &Context<'_>) -> Vec<Diagnostic> {
    let analysis = context.analysis;
    if context.graph.is_empty() && analysis.is_graph_complete() {
        return report_blank_first_row(context).into_iter().collect();
    }
    collect_limited(context.find_silent_loops().iter().map(|nodes| report_loop(context, nodes)))
}

fn report_blank_first_row(context: &Context<'_>) -> Option<Diagnostic> {
    let mut cells = context.source.loaded_rows().flat_map(|row| row.cells().zip(row.span()));
    let ((position, _), _) =
        cells.find(|&((_, byte), offset)| byte > b' ' && !context.is_in_directive(offset))?;
    let message = "the first row has no instruction, so the instruction pointer wraps forever";
    let finding = Diagnostic::new(RULE.rule, context.get_cell_span(position), message)
        .with_label("this is never reached")
        .with_help(format!(
            "the program starts at {} going east: remove the rows above the code",
            Vector::ZERO
        ));
    Some(finding.with_explained_rules(&[
        Rule::UnreachableCode,
        Rule::UnreachableExit,
        Rule::StrayWrap,
        Rule::MissingValue,
        Rule::DeadCells,
    ]))
}

fn report_loop(context: &Context<'_>, nodes: &[NodeId]) -> Diagnostic {
    let graph = context.graph;
    // The IP enters the loop's first cell with a different delta than in later iterations.
    let predecessor = context.find_first_predecessor(nodes[0]);
    let is_in_loop =
        |&id: &NodeId| nodes.iter().any(|&it| graph[it].position == graph[id].position);
    let header = predecessor.filter(is_in_loop).unwrap_or(nodes[0]);
    let entry = context.get_node_span(header);
    let has_no_successor = context.has_no_next_instruction(header);
    // Only fingerprint instructions with an address operand can move the IP to another row.
    let is_call = |id| {
        let step = context.program().step(id);
        matches!(step.instruction, DecodedInstruction::Fingerprint(_))
            && step.effects.observes_layout
            && !step.effects.uses_cells
    };
    let finding = if has_no_successor && is_call(header) {
        Diagnostic::new(RULE.rule, entry, "this call or jump targets an empty row, so no further instruction is executed")
            .with_help("push the address of the subroutine's first cell, x before y; execution continues east from there")
    } else if has_no_successor {
        Diagnostic::new(
            RULE.rule,
            entry,
            "after this the instruction pointer reaches no instruction, and wraps forever",
        )
        .with_help("put an `@` or an arrow on its path")
    } else {
        let wrapping_edge =
            nodes.iter().flat_map(|&id| context.iter_edges_from(id)).find(|edge| edge.wraps);
        let entry_source =
            context.find_first_predecessor(header).filter(|_| wrapping_edge.is_none());
        let entry_source = entry_source.map(|id| context.get_node_span(id));
        let mut cells: Vec<Span> =
            nodes.iter().take(MAX_HIGHLIGHTED_CELLS).map(|&id| context.get_node_span(id)).collect();
        cells.retain(|cell| *cell != entry && !cell.range.is_empty());
        cells.sort_by_key(|cell| cell.range.start);
        cells.dedup();
        Diagnostic::new(RULE.rule, entry.clone(), "this loop never ends, and neither reads nor prints")
            .with_label("the loop starts here")
            .with_related(entry_source.filter(|span| *span != entry && !cells.contains(span)), "it is entered from here")
.with_extra_spans(cells)
            .with_help(match wrapping_edge.is_some() {
                true => "the instruction pointer wraps around the edge: add an `@`, or align the arrow that should turn it",
                false => "add an exit condition with `_` or `|`, or end the program with `@`",
            })
    };
    let path = nodes.iter().map(|&id| graph[id].position).collect();
    Diagnostic { path, ..finding }.with_explained_rules(&[
        Rule::UnreachableCode,
        Rule::UnreachableExit,
        Rule::StrayWrap,
        Rule::MissingValue,
        Rule::NoExit,
        Rule::StackGrows,
    ])
}
