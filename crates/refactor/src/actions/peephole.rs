//! Peephole optimizations: shorter encodings of numbers, and removal of redundant instructions.

use funge_core::analysis::program::TraversalKind;
use funge_core::analysis::{Analysis, NodeId};
use funge_core::{Source, Vector};

use crate::layout::{CellId, Layout, PushSequence};
use crate::numbers::encode_number_with;
use crate::original::OriginalProgram;

/// Hints are computed after every edit, so the budget covers only a few validations of a large
/// program.
const HINT_WORK_BUDGET: usize = 200_000;
const MAX_HINT_NODE_COUNT: usize = 10_000;
const MAX_HINT_SOURCE_BYTES: usize = 250_000;
/// The maximum value of a 32-bit interpreter.
const MAX_PORTABLE_NUMBER: u64 = i32::MAX as u64;

/// A shorter encoding of a number.
#[derive(Clone, Debug)]
pub struct NumberRewrite {
    pub value: i64,
    /// The cells that currently push `value`, in execution order.
    pub cells: Vec<Vector>,
    /// The replacement code, in execution order.
    pub code: String,
}

/// Cells, and the code to write into the last of them; the other cells are blanked.
pub(super) type Rewrite = (Vec<CellId>, String);

/// `analysis` must have recorded stack values, as [`crate::analyze`] does.
pub fn find_number_rewrites(analysis: &Analysis) -> Vec<NumberRewrite> {
    let Some(original) = prepare_for_hints(analysis) else { return Vec::new() };
    let mut layout = Layout::new(&original);
    let (values, rewrites): (Vec<_>, Vec<_>) = find_shorter_numbers(&layout).into_iter().unzip();
    apply_rewrites(&mut layout, &rewrites);
    let accepted = values
        .into_iter()
        .zip(rewrites)
        .filter(|(_, (slots, _))| layout.cells[slots[0]].byte == b' ');
    accepted
        .map(|(value, (slots, code))| NumberRewrite {
            value,
            cells: slots.iter().map(|&slot| layout.cells[slot].origin).collect(),
            code,
        })
        .collect()
}

/// Returns the program with `rewrite` applied; `None` if validation fails.
pub fn apply_number_rewrite(analysis: &Analysis, rewrite: &NumberRewrite) -> Option<Source> {
    let original = prepare_for_hints(analysis)?;
    let mut layout = Layout::new(&original);
    let slots =
        rewrite.cells.iter().map(|&cell| layout.find_cell(cell)).collect::<Option<Vec<_>>>()?;
    layout.write_code(&slots, rewrite.code.as_bytes());
    layout.render_verified().ok()
}

fn prepare_for_hints(analysis: &Analysis) -> Option<OriginalProgram<'_>> {
    let is_small = analysis.graph().len() <= MAX_HINT_NODE_COUNT
        && analysis.source().bytes().len() <= MAX_HINT_SOURCE_BYTES;
    (is_small && !analysis.is_assumed())
        .then(|| OriginalProgram::new(analysis, HINT_WORK_BUDGET).ok())?
}

/// Applies all `rewrites` if the result passes validation; otherwise bisects the list.
pub(super) fn apply_rewrites(layout: &mut Layout<'_>, rewrites: &[Rewrite]) {
    if rewrites.is_empty() || layout.original.budget.get_remaining() == 0 {
        return;
    }
    let mut candidate = layout.clone();
    rewrites.iter().for_each(|(slots, code)| candidate.write_code(slots, code.as_bytes()));
    if candidate.render_verified().is_ok() {
        *layout = candidate;
    } else if rewrites.len() > 1 {
        let (first_half, second_half) = rewrites.split_at(rewrites.len() / 2);
        apply_rewrites(layout, first_half);
        apply_rewrites(layout, second_half);
    }
}

pub(super) fn find_shorter_numbers(layout: &Layout<'_>) -> Vec<(i64, Rewrite)> {
    let (original, program) = (layout.original, layout.original.program);
    let numbers = program.blocks().iter().flat_map(|block| {
        let computed = program
            .find_constant_expressions(block)
            .into_iter()
            .filter_map(|number| Some((number.value, *number.nodes.last()?)));
        // A one-character string may be replaceable by a digit or by `'`.
        let quoted = block.nodes.iter().filter(|&&node| program.graph()[node].in_string);
        let quoted = quoted.filter_map(|&node| {
            Some((program.fold_constant(*program.results(node).first()?)?, node))
        });
        computed.chain(quoted)
    });
    let mut is_claimed = vec![false; layout.cells.len()];
    let rewrites = numbers
        .filter(|(value, _)| value.unsigned_abs() <= MAX_PORTABLE_NUMBER)
        .filter_map(|(value, last_node)| {
            let cells = PushSequence::find_ending_at(original, last_node, 1)?.list_cells(original);
            let slots =
                cells.iter().map(|&cell| layout.find_cell(cell)).collect::<Option<Vec<_>>>()?;
            let code = encode_number_with(
                value,
                original.source.dialect().language,
                layout.choose_quoting(&slots),
            );
            // Interpreters disagree on the sign of a byte that is not ASCII.
            let is_portable = cells.iter().all(|&cell| original.grid.get(cell).is_ascii());
            if code.len() >= slots.len()
                || !is_portable
                || slots.iter().any(|&slot| is_claimed[slot])
            {
                return None;
            }
            slots.iter().for_each(|&slot| is_claimed[slot] = true);
            Some((value, (slots, code)))
        });
    rewrites.collect()
}

/// Lists unverified candidates for removal: short no-op sequences, and empty comments.
pub(super) fn find_redundant_steps(layout: &Layout<'_>) -> Vec<Rewrite> {
    let (original, program, graph) =
        (layout.original, layout.original.program, layout.original.program.graph());
    let create_blanking = |cells: &[Vector]| {
        Some((
            cells.iter().map(|&cell| layout.find_cell(cell)).collect::<Option<_>>()?,
            String::new(),
        ))
    };
    let get_stack_effect =
        |&node: &NodeId| program.results(node).len() as i64 - program.operands(node).len() as i64;
    let mut rewrites = Vec::new();
    for block in program.blocks() {
        let steps = Vec::from_iter(
            block.nodes.iter().copied().filter(|&node| !program.step(node).is_routing_only()),
        );
        for window in (1..=2).flat_map(|length| steps.windows(length)) {
            let is_stack_neutral = window.iter().all(|&node| original.is_pure(node))
                && window.iter().map(get_stack_effect).sum::<i64>() == 0;
            let quotes = window.iter().filter(|&&node| {
                program
                    .edges_from(node)
                    .iter()
                    .any(|it| graph[it.to].in_string != graph[node].in_string)
            });
            if is_stack_neutral && quotes.count() % 2 == 0 && may_cancel(original, window) {
                rewrites.extend(create_blanking(&Vec::from_iter(
                    window.iter().map(|&node| graph[node].position),
                )));
            }
        }
    }
    let keeps_delta = |node: NodeId| {
        program.edges_from(node).iter().all(|edge| graph[edge.to].delta == graph[node].delta)
    };
    for (id, node) in graph.nodes().filter(|&(id, _)| program.step(id).is_routing_only()) {
        let nodes = graph.find_nodes_at(node.position);
        let skips_text = program.step(id).effects.uses_next_cell
            && !graph.find_nodes_at(node.position + node.delta).is_empty();
        if nodes[0] == id && !skips_text && nodes.into_iter().all(keeps_delta) {
            rewrites.extend(create_blanking(&[node.position]));
        }
    }
    if original.source.dialect().language.is_98() && original.source.bytes().contains(&b';') {
        let crossed_cells = program
            .edges()
            .iter()
            .flat_map(|edge| program.traverse_edge(edge))
            .chain(program.traverse_from_origin());
        let comment_delimiters = Vec::from_iter(
            crossed_cells
                .filter(|it| {
                    matches!(it.1, TraversalKind::CommentStart | TraversalKind::CommentEnd)
                })
                .map(|it| it.0),
        );
        rewrites.extend(comment_delimiters.chunks(2).filter_map(create_blanking));
    }
    rewrites
}

/// Filters out common pairs that are not no-ops, such as `1+` and `2*`, to save validations.
fn may_cancel(original: &OriginalProgram<'_>, window: &[NodeId]) -> bool {
    let program = original.program;
    let literal =
        program.results(window[0]).first().filter(|_| program.operands(window[0]).is_empty());
    let is_dropped = window.len() == 2 && program.results(window[1]).is_empty();
    literal
        .and_then(|&it| program.fold_constant(it))
        .is_none_or(|value| is_dropped || value == 0 || value == 1)
}
