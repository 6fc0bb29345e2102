//! Attributes a failure in a comment or a string to the path that leads there.

use funge_core::analysis::NodeId;
use funge_core::{Source, Vector};

use crate::context::Context;
use crate::diagnostic::RootCause;
use crate::{Diagnostic, prose};

/// The number of blanks that separates a comment from the code in its row.
const MIN_COMMENT_GAP: i64 = 2;
/// The maximum number of steps that the search for the start of a comment goes back.
const MAX_COMMENT_STEPS: usize = 200;
/// Longer rows are not searched for quotes.
const MAX_ROW_BYTES: usize = 4096;

/// The quotes of the horizontal string that contains `position`, if its row has balanced quotes.
/// The closing quote is part of the string, but the opening quote is not.
pub(crate) fn find_enclosing_quotes(source: &Source, position: Vector) -> Option<(Vector, Vector)> {
    let offset = source.get_offset(position)?;
    let line = source.get_line_span(source.get_line_index(offset))?;
    let bytes = source.bytes();
    // In Funge-98, `'"` is a character literal.
    let is_literal = |index: usize| {
        source.dialect().language.is_98() && index > line.start && bytes[index - 1] == b'\''
    };
    let indices = Some(line.clone()).filter(|it| it.len() <= MAX_ROW_BYTES)?;
    let quotes =
        Vec::from_iter(indices.filter(|&index| bytes[index] == b'"' && !is_literal(index)));
    let (pairs, []) = quotes.as_chunks::<2>() else { return None };
    let &[start, end] = pairs.iter().find(|&&[start, end]| start < offset && offset <= end)?;
    source.get_position(start).zip(source.get_position(end))
}

/// Whether node `id` moves vertically onto a horizontal string, or onto one of its quotes.
pub(crate) fn enters_string_from_side(context: &Context<'_>, id: NodeId) -> bool {
    let (source, node) = (context.source, &context.graph[id]);
    let is_opening_quote = || {
        find_enclosing_quotes(source, node.position + Vector::EAST)
            .is_some_and(|it| it.0 == node.position)
    };
    node.delta.x == 0
        && (find_enclosing_quotes(source, node.position).is_some() || is_opening_quote())
}

/// "from the north, after (3, 0)", for the first path to node `id`.
pub(crate) fn describe_origin(context: &Context<'_>, id: NodeId) -> String {
    let side = (-context.graph[id].delta).get_direction_name().unwrap_or("side");
    match context.find_last_turn(id) {
        Some(turn) => format!("from the {side}, after the turn at {}", turn.position),
        None => format!("from the {side}"),
    }
}

/// Adds the root cause to `finding` if its failing node `id` is in a comment or a string.
pub(crate) fn attribute_to_stray_path(
    context: &Context<'_>,
    id: NodeId,
    finding: Diagnostic,
) -> Diagnostic {
    if enters_string_from_side(context, id) {
        let origin = describe_origin(context, id);
        let message = format!("{}; its string is entered {origin}", finding.message);
        return Diagnostic { message, ..finding }.with_help(
            "turn the instruction pointer before the string, or move the string off its path",
        );
    }
    let root_cause = find_comment_entry(context, id).map(|position| {
        let direction = context.graph[id].delta.get_direction_name().unwrap_or("on");
        RootCause {
            span: context.get_cell_span(position),
            message: format!("from here the instruction pointer runs {direction} into a comment"),
            help: "an arrow seems to be missing or misaligned: turn the instruction pointer before the comment",
        }
    });
    Diagnostic { root_cause, ..finding }
}

/// The last cell before the comment that contains node `id`, on the first path to it.
fn find_comment_entry(context: &Context<'_>, id: NodeId) -> Option<Vector> {
    let (source, graph) = (context.source, context.graph);
    let is_in_comment = |id: NodeId| {
        let position = graph[id].position;
        source.get_offset(position).is_some_and(|it| prose::is_in_sentence(source.bytes(), it))
            && !context.analysis.may_be_in_string(position)
            && !context.analysis.may_be_written(position)
            && find_enclosing_quotes(source, position).is_none()
    };
    let path = std::iter::successors(Some(id), |&id| context.find_first_predecessor(id));
    let first = path.take(MAX_COMMENT_STEPS).take_while(|&id| is_in_comment(id)).last()?;
    let (position, delta) = (graph[first].position, graph[first].delta);
    // Without a gap, the word is more likely a string that lacks its quotes.
    let is_separate = delta.x == 0
        || (1..=MIN_COMMENT_GAP)
            .all(|distance| source.get_byte(position - delta * distance) == Some(b' '));
    let entry = context.find_first_predecessor(first).map_or(Vector::ZERO, |it| graph[it].position);
    is_separate.then_some(entry)
}
