use funge_core::analysis::{Analysis, CellClass, EventKind};
use funge_core::vm::RuntimeWarning;
use funge_core::{Language, Vector};

use super::RuleDefinition;
use super::exceeds_playfield;
use crate::context::{Context, format_dialect_help};
use crate::diagnostic::PendingFix;
use crate::manual::Page;
use crate::prose;
use crate::{Diagnostic, Rule};

pub(super) const RULE: RuleDefinition = RuleDefinition {
    rule: Rule::CodeOutsidePlayfield,
    check: check_program,
    page: Page {
        summary: "The program requires text beyond column 80 or row 25.",
        details: "\
Befunge-93 loads 80 columns and 25 rows, and silently discards the rest. Many programs were
written for interpreters that size the playfield to the text. The rule fires if, on such a
playfield, the program executes or accesses the discarded text, and that text is not prose. Unless
the dialect is explicit, funge then runs and checks the program as `93-wide`. Otherwise this is
the only finding, because any others would describe the truncated program.

Set the dialect to `93-wide`, or fit the program into 80x25.",
        language: Language::Befunge93,
        reported_example: "1.                                                                              @",
        accepted_example: "1.@",
    },
};

fn check_program(context: &Context<'_>) -> Vec<Diagnostic> {
    if exceeds_playfield::find_unloaded_text(context).next().is_none()
        || !may_depend_on_bounds(context)
    {
        return Vec::new();
    }
    let required_cell = find_unloaded_access(context)
        .or_else(|| find_unloaded_code_in_prefix(context))
        .or_else(|| find_required_cell(context, &context.reanalyze(Language::Befunge93Wide)));
    let Some((position, label)) = required_cell else { return Vec::new() };
    let [width, height, _] = context.source.extent().map_or([0; 3], |extent| extent.size());
    let size = context.format_playfield_size();
    let message = format!("the program needs text that lies outside the {size} playfield");
    let finding = Diagnostic::new(RULE.rule, context.get_cell_span(position), message)
        .with_label(format!("{label}, but it is not loaded"))
        .with_note(format!("the text is {width}x{height}"));
    let finding = match context.language {
        Language::Befunge93 => finding
            .with_help(format!("to load it all, {}", format_dialect_help(Language::Befunge93Wide)))
            .with_fix(PendingFix::SetDialect(Language::Befunge93Wide)),
        _ => finding.with_help("set a larger playfield, or none so that it fits the text"),
    };
    vec![finding.with_all_rules_explained()]
}

/// The target of a `g` or `p` that accesses unloaded text in every run.
fn find_unloaded_access(context: &Context<'_>) -> Option<(Vector, &'static str)> {
    context
        .iter_events()
        .filter(|event| event.witness.is_none() || event.is_unconditional)
        .find_map(|event| match event.kind {
            EventKind::RuntimeWarning(RuntimeWarning::OutOfBoundsRead { target })
                if has_code(context, target) =>
            {
                Some((target, "`g` reads this cell"))
            }
            EventKind::RuntimeWarning(RuntimeWarning::OutOfBoundsWrite { target })
                if has_code(context, target) =>
            {
                Some((target, "`p` writes this cell"))
            }
            _ => None,
        })
}

/// Most such programs reach unloaded code in their first steps, which avoids a full analysis.
fn find_unloaded_code_in_prefix(context: &Context<'_>) -> Option<(Vector, &'static str)> {
    let wide_analysis = context.analyze_prefix(Language::Befunge93Wide);
    find_executed_unloaded_cell(context, &wide_analysis)
        .filter(|&(cell, _)| has_code(context, cell))
}

/// The first unloaded cell that the IP executes as code. An IP that is intended to wrap enters the
/// comments outside the playfield instead, which is no evidence.
fn find_executed_unloaded_cell(
    context: &Context<'_>,
    wide_analysis: &Analysis,
) -> Option<(Vector, &'static str)> {
    let source = context.source;
    let is_outside = |position| {
        !source.is_loaded(position) && source.get_byte(position).is_some_and(|it| it != b' ')
    };
    let (_, first_node) =
        wide_analysis.graph().nodes().find(|(_, node)| is_outside(node.position))?;
    let label =
        if first_node.in_string { "a string continues here" } else { "the path leads here" };
    (has_code(context, first_node.position) || first_node.in_string && !has_failure(wide_analysis))
        .then_some((first_node.position, label))
}

/// The first unloaded cell that the program executes or accesses.
fn find_required_cell(
    context: &Context<'_>,
    wide_analysis: &Analysis,
) -> Option<(Vector, &'static str)> {
    find_executed_unloaded_cell(context, wide_analysis)
        .or_else(|| find_unloaded_data_cell(context, wide_analysis))
}

fn find_unloaded_data_cell(
    context: &Context<'_>,
    wide_analysis: &Analysis,
) -> Option<(Vector, &'static str)> {
    // An imprecise address also covers comments, so data counts only if the program is already
    // known to exceed the limits of Befunge-93.
    let exceeds_limits = exceeds_befunge_93_limits(context);
    let mut cells =
        context.source.unloaded_rows().filter(|_| exceeds_limits).flat_map(|row| row.cells());
    let (position, _) = cells.find(|&(cell, byte)| {
        byte != b' '
            && wide_analysis.classify_cell(cell) == CellClass::Data
            && has_code(context, cell)
    })?;
    Some((position, "the program stores data here"))
}

/// A program that never reaches an edge behaves the same on any playfield.
fn may_depend_on_bounds(context: &Context<'_>) -> bool {
    let graph = context.graph;
    let is_incomplete =
        graph.nodes().any(|(_, node)| node.may_loop_on_blanks || node.has_unknown_successors);
    graph.is_empty()
        || is_incomplete
        || exceeds_befunge_93_limits(context)
        || context.iter_edges().any(|edge| edge.wraps)
}

fn exceeds_befunge_93_limits(context: &Context<'_>) -> bool {
    context.iter_events().any(|event| match event.kind {
        EventKind::RuntimeWarning(
            RuntimeWarning::OutOfBoundsRead { .. } | RuntimeWarning::OutOfBoundsWrite { .. },
        ) => true,
        EventKind::ReadBack { value, stored_value: stored, .. } => value != stored,
        _ => false,
    })
}

fn has_code(context: &Context<'_>, position: Vector) -> bool {
    let bytes = context.source.bytes();
    context.source.get_offset(position).is_some_and(|offset| {
        bytes[offset].is_ascii_graphic()
            && !context.is_in_directive(offset)
            && !prose::is_in_prose(bytes, offset)
    })
}

fn has_failure(analysis: &Analysis) -> bool {
    analysis.events().iter().any(crate::context::is_failure)
}
