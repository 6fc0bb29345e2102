use funge_core::analysis::program::TraversalKind;
use funge_core::{Language, Region, Vector};
use rustc_hash::FxHashSet;

use super::RuleDefinition;
use crate::context::Context;
use crate::diagnostic::collect_limited;
use crate::manual::Page;
use crate::{Diagnostic, Rule, prose};

pub(super) const RULE: RuleDefinition = RuleDefinition {
    rule: Rule::UnclosedJumpOver,
    check: check_program,
    page: Page {
        summary: "A `;` opens a comment that no `;` closes before the edge.",
        details: "\
In Funge-98, `;` skips to the next `;` on the IP's line, wrapping if necessary. A single `;`
matches itself after one wrap, so the comment text is executed. Otherwise execution resumes after
the first `;` of the row. Close the comment.

A `;` that the IP crosses vertically is not reported, nor is a jump across the edge that skips
only code.",
        language: Language::Befunge98,
        reported_example: "1. ;print one @",
        accepted_example: "1. ;print one; @",
    },
};

fn check_program(context: &Context<'_>) -> Vec<Diagnostic> {
    if !context.language.is_98() || !context.source.bytes().contains(&b';') {
        return Vec::new();
    }
    let (graph, program) = (context.graph, context.program());
    let horizontal_wraps = context.iter_edges().filter(|edge| {
        let to = &graph[edge.to];
        edge.wraps && to.is_witnessed && [Vector::EAST, Vector::WEST].contains(&to.delta)
    });
    let unclosed_on_edges = horizontal_wraps.filter_map(|edge| {
        find_unclosed_comment(context, program.traverse_edge(edge), graph[edge.to].delta)
    });
    let unclosed_comments =
        find_unclosed_comment(context, program.traverse_from_origin(), Vector::EAST)
            .into_iter()
            .chain(unclosed_on_edges);
    let mut seen = FxHashSet::default();
    let findings = unclosed_comments.filter(|&(comment_start, _)| seen.insert(comment_start)).map(
        |(comment_start, is_only_semicolon)| {
            let outcome = match is_only_semicolon {
                true => {
                    "the instruction pointer wraps to this same `;`, and then executes the comment"
                }
                false => "the instruction pointer wraps, and resumes after another `;`",
            };
            Diagnostic::new(
                RULE.rule,
                context.get_cell_span(comment_start),
                "no `;` closes this comment",
            )
            .with_label(outcome)
            .with_help("end the comment with a second `;`")
            .with_all_rules_explained()
        },
    );
    collect_limited(findings)
}

/// The position of the `;` that is still open when a horizontal path wraps, and whether it is the
/// only `;` in its row.
fn find_unclosed_comment(
    context: &Context<'_>,
    crossed: impl Iterator<Item = (Vector, TraversalKind)>,
    delta: Vector,
) -> Option<(Vector, bool)> {
    let (mut comment_start, mut last, mut is_rewritten) = (None, None, false);
    let mut crossed = crossed.filter(|&(_, passage)| passage != TraversalKind::Skipped);
    crossed.find(|&(cell, passage)| {
        let has_wrapped = last.replace(cell).is_some_and(|last| cell != last + delta);
        match passage {
            _ if has_wrapped => {}
            _ if context.analysis.may_be_written(cell) => is_rewritten = true,
            TraversalKind::CommentStart => comment_start = Some(cell),
            TraversalKind::CommentEnd => comment_start = None,
            _ => {}
        }
        has_wrapped
    })?;
    let comment_start = comment_start.filter(|_| !is_rewritten)?;
    let source = context.source;
    let line = Region {
        min: Vector { x: 0, ..comment_start },
        max: Vector { x: i64::MAX, ..comment_start },
    };
    let row = source.rows_in(line).find(|row| row.region().contains(comment_start))?;
    let (before, after) = row.bytes.split_at((comment_start.x - row.start.x) as usize);
    let is_only_semicolon =
        source.rows_in(line).flat_map(|row| row.bytes).filter(|&&it| it == b';').nth(1).is_none();
    (is_only_semicolon || prose::has_words(if delta == Vector::EAST { after } else { before }))
        .then_some((comment_start, is_only_semicolon))
}
