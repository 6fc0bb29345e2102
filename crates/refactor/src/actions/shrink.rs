//! Minimizes the file size in passes, until a fixed point is reached.
//!
//! Even passes remove comments and redundant instructions and shorten numbers; odd passes move
//! cells (`packing`). A change is accepted only if it passes validation.

use funge_core::Source;
use funge_core::analysis::Analysis;
use funge_core::analysis::program::TraversalKind;
use funge_core::syntax::directives::Annotation;

use super::packing::{measure_source, pack_layout};
use super::peephole;
use crate::layout::{CellRole, Layout};
use crate::original::OriginalProgram;
use crate::{RefactorError, RefactorResult};

const MAX_SHRINK_PASSES: usize = 12;
/// About one second of work. Each pass may spend at most 3/4 of the remaining budget.
const SHRINK_WORK_BUDGET: usize = 12_000_000;

pub(crate) fn shrink_program(
    analysis: &Analysis,
    config_annotations: &[Annotation],
) -> Result<RefactorResult, RefactorError> {
    let shrunk = run_passes(analysis);
    // The formatter removes less, but also works if cells cannot move or validation is impossible.
    let max_length = shrunk.as_ref().map_or(analysis.source(), |it| &it.source).bytes().len();
    let formatted = format_compactly(analysis.source(), config_annotations)
        .filter(|it| it.bytes().len() < max_length);
    formatted.map(RefactorResult::from_source).map_or(shrunk, Ok)
}

fn run_passes(analysis: &Analysis) -> Result<RefactorResult, RefactorError> {
    let mut result = RefactorResult::from_source(analysis.source().clone());
    let (mut remaining_work, mut latest_analysis, mut idle_pass_count) =
        (SHRINK_WORK_BUDGET, None, 0);
    for pass_index in 0..MAX_SHRINK_PASSES {
        let work_budget = remaining_work - remaining_work / 4;
        let (candidate, unspent_work) =
            match run_pass(latest_analysis.as_ref().unwrap_or(analysis), pass_index, work_budget) {
                Err(error) if pass_index == 0 => return Err(error),
                Err(_) => break,
                Ok(outcome) => outcome,
            };
        remaining_work -= work_budget - unspent_work;
        let candidate = candidate
            .filter(|candidate| measure_source(&candidate.source) < measure_source(&result.source));
        idle_pass_count = if candidate.is_some() { 0 } else { idle_pass_count + 1 };
        if let Some(smaller) = candidate {
            result = result.compose(smaller);
            latest_analysis = Some(crate::analyze(result.source.clone()));
        }
        if idle_pass_count == 2 {
            break;
        }
    }
    Ok(result)
}

/// Simplifies the code if `pass_index` is even, otherwise packs it. Also returns the unspent
/// budget.
fn run_pass(
    analysis: &Analysis,
    pass_index: usize,
    work_budget: usize,
) -> Result<(Option<RefactorResult>, usize), RefactorError> {
    let original = OriginalProgram::new(analysis, work_budget)?;
    let mut layout = Layout::new(&original);
    layout.keeps_comments = false;
    layout.render_verified()?;
    let layout =
        if pass_index.is_multiple_of(2) { simplify_layout(layout) } else { pack_layout(layout) };
    Ok((RefactorResult::from_layout(&layout).ok(), original.budget.get_remaining()))
}

/// Runs the formatter, which never moves a cell that has a name or a suppression.
fn format_compactly(source: &Source, config_annotations: &[Annotation]) -> Option<Source> {
    let options = funge_fmt::Options { strip_dead: true, compact: true };
    Some(funge_fmt::format_with_annotations(source, options, config_annotations).ok()?.source)
}

fn simplify_layout(mut layout: Layout<'_>) -> Layout<'_> {
    let changes: [fn(&mut Layout<'_>); 4] = [
        |layout| layout.remove_cells(|cell| cell.role == CellRole::Comment),
        |layout| layout.keeps_labels = false,
        |layout| layout.min_height = 0,
        blank_skipped_text,
    ];
    for change in changes {
        let mut candidate = layout.clone();
        change(&mut candidate);
        layout = if candidate.render_verified().is_ok() { candidate } else { layout };
    }
    let numbers = peephole::find_shorter_numbers(&layout).into_iter().map(|(_, rewrite)| rewrite);
    peephole::apply_rewrites(&mut layout, &Vec::from_iter(numbers));
    for redundant in peephole::find_redundant_steps(&layout) {
        let is_unmodified = |&slot: &usize| {
            layout.cells[slot].byte == layout.original.grid.get(layout.cells[slot].origin)
        };
        if redundant.0.iter().all(is_unmodified) {
            peephole::apply_rewrites(&mut layout, &[redundant]);
        }
    }
    layout
}

/// Blanks the cells that are only ever skipped, since their values are irrelevant.
fn blank_skipped_text(layout: &mut Layout<'_>) {
    let program = layout.original.program;
    let skipped = program.edges().iter().filter(|edge| program.step(edge.from).is_routing_only());
    let skipped = skipped
        .filter_map(|edge| program.traverse_edge(edge).next())
        .filter(|it| it.1 == TraversalKind::Skipped);
    for cell in Vec::from_iter(skipped.filter_map(|(cell, _)| layout.find_cell(cell))) {
        let cell = &mut layout.cells[cell];
        if cell.role == CellRole::Reserved
            && cell.byte != b';'
            && !program.analysis().may_be_read(cell.origin)
        {
            cell.byte = b' ';
        }
    }
}
