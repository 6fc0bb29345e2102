use funge_core::Language;
use funge_core::analysis::program::MemoryObjectKind;
use funge_core::analysis::{Event, EventKind, NodeId};
use funge_core::syntax::instruction::{Instruction, Op};
use funge_core::syntax::text::to_printable;
use funge_core::vm::RuntimeWarning;
use rustc_hash::FxHashMap;

use super::RuleDefinition;
use super::wrapping_string::attribute_to_unclosed_string;
use crate::characters::{Character, describe_cell};
use crate::context::{Context, describe_witness};
use crate::diagnostic::Span;
use crate::manual::Page;
use crate::stray_paths::attribute_to_stray_path;
use crate::{Applicability, Diagnostic, Rule, fix, prose};

pub(super) const RULE: RuleDefinition = RuleDefinition {
    rule: Rule::UnknownInstruction,
    check: check_program,
    page: Page {
        summary: "A character that is not an instruction is executed.",
        details: "\
Befunge-93 ignores it, though `bef` prints a warning to standard error each time, and Funge-98
reflects. The cause is usually a typing error, a missing quote, or a path through a comment or a
variable. A path into a comment is reported at the last instruction before the comment.

Remove it, or route the path around it. `--fix` replaces a tab or control character with a space
if that provably preserves behaviour. Three idioms of compact Befunge-93 are not reported: a
string without its opening quote, a path that crosses a string, and a path that crosses the
initial value of a variable.",
        language: Language::Befunge93,
        reported_example: "1 Q.@",
        accepted_example: "1 .@ Q",
    },
};

/// With more groups than this, all failures in the file are reported as one finding.
const MAX_FAILURE_GROUPS: usize = 3;

type Failure<'a> = (&'a Event, i64);

fn check_program(context: &Context<'_>) -> Vec<Diagnostic> {
    let failures = context.find_events_by_cell(|event| match event.kind {
        _ if is_in_unopened_string(context, event) || is_also_data(context, event) => None,
        // A value that was stored from unexpected input is not a fault of the program.
        EventKind::RuntimeWarning(RuntimeWarning::UnknownInstruction { cell })
            if event.witness.is_none() || context.is_source_value(event.node, cell) =>
        {
            Some(cell)
        }
        _ => None,
    });
    let mut groups = group_by_cause(context, &failures);
    if groups.len() > MAX_FAILURE_GROUPS {
        groups = vec![failures];
    }
    groups.iter().map(|group| create_finding(context, group)).collect()
}

/// Code-golf programs omit a string's opening quote, as in `kO",,@`: Befunge-93 ignores the text,
/// and the string then wraps to it. This is intentional if the output is no longer than the text.
fn is_in_unopened_string(context: &Context<'_>, event: &Event) -> bool {
    let node = &context.graph[event.node];
    if context.language.is_98()
        || node.position.y != 0
        || !context.analysis.may_be_in_string(node.position)
    {
        return false;
    }
    let trace = context.get_trace();
    let quote = trace
        .steps
        .iter()
        .find(|step| Op::decode(step.instruction.into(), context.language) == Op::Quote);
    quote.is_some_and(|quote| {
        let output_lengths = 1..=quote.position.x as usize;
        trace.has_terminated
            && quote.position.y == 0
            && node.position.x < quote.position.x
            && output_lengths.contains(&trace.output.len())
    })
}

/// Befunge-93 ignores an unknown instruction, so a compact program may route a path across a
/// string, or across a cell that holds a variable's initial value.
fn is_also_data(context: &Context<'_>, event: &Event) -> bool {
    let (graph, node) = (context.graph, &context.graph[event.node]);
    let is_perpendicular_string = |&other: &NodeId| {
        graph[other].in_string && (graph[other].delta.x == 0) != (node.delta.x == 0)
    };
    let is_initial_value = || {
        let memory_object = context.program().find_object_at(node.position);
        memory_object.is_some_and(|it| {
            it.kind == MemoryObjectKind::Variable && context.program().may_read_initial_value(it)
        })
    };
    let is_text = |cell| to_printable(cell).is_some() && context.is_source_value(event.node, cell);
    !context.language.is_98()
        && matches!(event.kind, EventKind::RuntimeWarning(RuntimeWarning::UnknownInstruction { cell }) if is_text(cell))
        && (graph.find_nodes_at(node.position).iter().any(is_perpendicular_string)
            || is_initial_value())
}

/// Groups the `failures` that lie on one row or column of movement, or that have the same value.
fn group_by_cause<'a>(context: &Context<'_>, failures: &[Failure<'a>]) -> Vec<Vec<Failure<'a>>> {
    let mut groups: Vec<Vec<Failure<'a>>> = Vec::new();
    let (mut groups_by_line, mut groups_by_value) = (FxHashMap::default(), FxHashMap::default());
    for &(event, cell) in failures {
        let node = &context.graph[event.node];
        let line =
            (node.delta.y == 0, if node.delta.y == 0 { node.position.y } else { node.position.x });
        let index = groups_by_line
            .get(&line)
            .or(groups_by_value.get(&cell))
            .copied()
            .unwrap_or(groups.len());
        groups_by_line.insert(line, index);
        groups_by_value.insert(cell, index);
        groups.resize_with(groups.len().max(index + 1), Vec::new);
        groups[index].push((event, cell));
    }
    groups
}

fn create_finding(context: &Context<'_>, group: &[Failure<'_>]) -> Diagnostic {
    let (event, cell) = group[0];
    let bytes = context.source.bytes();
    let mut spans =
        merge_nearby_spans(bytes, group.iter().map(|(event, _)| context.get_node_span(event.node)))
            .into_iter();
    let span = spans.next().expect("`group` is not empty");
    let position = context.graph[event.node].position;
    let offset =
        context.source.get_offset(position).filter(|_| context.is_source_value(event.node, cell));
    let name = offset.map_or_else(
        || describe_cell(cell),
        |offset| Character::decode_at(bytes, offset).format_name(),
    );
    let is_98 = context.language.is_98();
    let help = match Instruction::lookup(cell) {
        _ if offset.is_none() => "store the variable in a cell that is never executed",
        _ if cell == 0 => "if the file is UTF-16 without a byte-order mark, save it as UTF-8",
        _ if offset.is_some_and(|byte_offset| prose::is_in_word(bytes, byte_offset)) => {
            "if this is a comment, route the path around it; if it is a string, quote it"
        }
        Some(it) if is_98 && it.availability.min_dimensions == 3 => {
            "only Trefunge has it: rename the file to `.t98`"
        }
        Some(_) if is_98 => "it needs two dimensions: rename the file to `.b98`",
        None if cell == i64::from(b'V') => "the arrow that points south is a lowercase `v`",
        Some(_) => "remove it; if the file is Funge-98, rename it to `.b98`",
        None if is_98 => "replace it with a space, or with `r` to reflect",
        None => "replace it with a space, or route the path around it",
    };
    let control_offset = offset.filter(|&byte_offset| bytes[byte_offset].is_ascii_control());
    let writer = offset.is_none().then(|| context.find_writer(position)).flatten();
    let finding =
        Diagnostic::new(RULE.rule, span, format!("{name} is executed, but is not an instruction"))
            .with_label(if is_98 { "this reflects" } else { "this does nothing" })
            .with_related(writer.map(|id| context.get_node_span(id)), "this writes the cell")
            .with_related(
                context.find_last_turn(event.node),
                "the instruction pointer comes from here",
            )
            .with_duplicates(spans)
            .with_note(describe_witness(event))
            .with_help(help)
            .with_fix(control_offset.and_then(|byte_offset| {
                fix::create_control_character_fix(
                    context.analysis,
                    byte_offset,
                    Applicability::Safe,
                )
            }));
    let finding = attribute_to_stray_path(context, event.node, finding);
    let finding = attribute_to_unclosed_string(context, event.node, finding);
    // In Befunge-93 the cell is a no-op, so it affects the path only if an arrow was intended.
    let is_mistyped_arrow = cell == i64::from(b'V');
    let localization_rules = [Rule::MissingInstruction, Rule::MisalignedRow];
    let finding =
        finding.with_explained_rules(if is_mistyped_arrow { &localization_rules } else { &[] });
    let changes_path = is_98 || is_mistyped_arrow;
    finding.with_explained_rules(if changes_path {
        &[
            Rule::SilentInfiniteLoop,
            Rule::UnreachableCode,
            Rule::UnreachableExit,
            Rule::StrayWrap,
            Rule::MissingValue,
        ]
    } else {
        &[]
    })
}

/// Merges nearby `spans`, so that a sentence with blanks and valid instructions is one location.
fn merge_nearby_spans(bytes: &[u8], spans: impl Iterator<Item = Span>) -> Vec<Span> {
    const MAX_GAP_BYTES: usize = 6;
    let is_near = |end: usize, start: usize| {
        let gap = bytes.get(end..start);
        gap.is_some_and(|gap| {
            gap.len() <= MAX_GAP_BYTES && !gap.iter().any(|byte| b"\r\n".contains(byte))
        })
    };
    let mut merged: Vec<Span> = Vec::new();
    for span in spans {
        match merged.last_mut() {
            Some(last) if is_near(last.range.end, span.range.start) => {
                last.range.end = span.range.end
            }
            Some(last) if is_near(span.range.end, last.range.start) => {
                *last = Span { range: span.range.start..last.range.end, ..span };
            }
            _ => merged.push(span),
        }
    }
    merged
}
