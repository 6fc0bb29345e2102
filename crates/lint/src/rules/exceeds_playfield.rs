use funge_core::Language;
use funge_core::syntax::text::format_count;

use super::RuleDefinition;
use crate::context::Context;
use crate::diagnostic::Span;
use crate::manual::Page;
use crate::{Diagnostic, Rule};

pub(super) const RULE: RuleDefinition = RuleDefinition {
    rule: Rule::ExceedsPlayfield,
    check: check_program,
    page: Page {
        summary: "Apparently unused text lies beyond column 80 or row 25.",
        details: "\
That text is not loaded. It is usually a comment, but an interpreter with a larger playfield loads
it, and an IP that should wrap then executes it. Other interpreters reject the file.

Move the text inside, or suppress the rule. Trailing blanks and `funge:` directives are ignored.",
        language: Language::Befunge93,
        reported_example: "1.@                                                                             note",
        accepted_example: "1.@  note",
    },
};

fn check_program(context: &Context<'_>) -> Vec<Diagnostic> {
    let mut spans = find_unloaded_text(context);
    let Some(first) = spans.next() else { return Vec::new() };
    let other_spans: Vec<Span> = spans.collect();
    let message =
        format!("text outside the {} playfield is not loaded", context.format_playfield_size());
    let has_multibyte_prefix = first.position.y
        < context.source.playfield().map_or(0, |it| it.max.y + 1)
        && context.source.get_line_column(first.range.start).column as i64 <= first.position.x;
    let finding = Diagnostic::new(RULE.rule, first, message)
        .with_label("not part of the program")
        .with_note(has_multibyte_prefix.then(|| {
            "each byte is a cell, and a character outside ASCII takes two to four".to_owned()
        }))
        .with_note(
            (!other_spans.is_empty()).then(|| {
                format!("the same holds on {}", format_count(other_spans.len(), "more row"))
            }),
        )
        .with_help(
            "move it inside; to keep a comment there, add `funge: allow(exceeds-playfield)` to it",
        );
    vec![finding.with_extra_spans(other_spans)]
}

/// The span of each row's text outside the playfield, ignoring blanks and directives.
pub(super) fn find_unloaded_text(context: &Context<'_>) -> impl Iterator<Item = Span> {
    context.source.unloaded_rows().filter_map(|row| {
        let bytes = context.source.bytes();
        let is_text = |&offset: &usize| bytes[offset] > b' ' && !context.is_in_directive(offset);
        let (first, last) = (row.span().find(is_text)?, row.span().rfind(is_text)?);
        // A directive may have comment delimiters: `# funge: ...`.
        let is_comment_delimiter = row.span().any(|offset| context.is_in_directive(offset))
            && row.span().filter(is_text).all(|offset| b"#;/()".contains(&bytes[offset]));
        let position = row.skip(first - row.offset)?.start;
        (!is_comment_delimiter).then_some(Span { range: first..last + 1, position })
    })
}
