use funge_core::analysis::CellClass;
use funge_core::syntax::instruction::{Instruction, Kind};
use funge_core::{Language, Vector};

use super::RuleDefinition;
use crate::context::Context;
use crate::diagnostic::Span;
use crate::manual::Page;
use crate::{Diagnostic, Rule, prose};

pub(super) const RULE: RuleDefinition = RuleDefinition {
    rule: Rule::UnreachableCode,
    check: check_program,
    page: Page {
        summary: "Dead text appears to be code, and is unreachable regardless of branch conditions.",
        details: "\
The text is proved never to be executed or read, and remains unreachable even if every branch
could take either successor. An arrow that should lead there is probably missing or misplaced.

Prose, ASCII art and rows of data are not reported. Nor is code that is quoted in a sentence, or
in a separate comment block below the program.",
        language: Language::Befunge93,
        reported_example: "1.@\n>:#,_25*,@",
        accepted_example: "1.@\nPrints one.",
    },
};

/// Shorter text cannot be classified reliably as code.
const MIN_CODE_LENGTH: usize = 5;

fn check_program(context: &Context<'_>) -> Vec<Diagnostic> {
    if !context.analysis.is_graph_complete() {
        return Vec::new();
    }
    let bytes = context.source.bytes();
    let mut candidates: Vec<Span> = Vec::new();
    let trailer_offset = context.find_trailer_offset(|_| false);
    for row in context.source.loaded_rows().take_while(|row| row.offset < trailer_offset) {
        let dead_spans = context.find_spans(row, &[CellClass::Dead]);
        if !dead_spans.iter().any(|span| prose::has_words(&bytes[span.range.clone()])) {
            let is_code = |it: &Span| is_likely_code(&bytes[it.range.clone()], context.language);
            candidates.extend(dead_spans.into_iter().filter(is_code));
        }
    }
    // The program may write an arrow that leads here, or a `;` that makes the text a comment.
    candidates.retain(|span| !context.analysis.may_be_written(span.position + Vector::WEST));
    let reachable_cells = (!candidates.is_empty())
        .then(|| context.program().find_structurally_reachable_cells())
        .flatten();
    let Some(reachable) = reachable_cells else { return Vec::new() };
    candidates.retain(|span| {
        let offsets = span.range.clone().filter(|&offset| bytes[offset] != b' ');
        !offsets
            .filter_map(|offset| context.source.get_position(offset))
            .any(|cell| reachable.contains(&cell))
    });
    let Some((first, other_spans)) = candidates.split_first() else { return Vec::new() };
    let finding = Diagnostic::new(RULE.rule, first.clone(), "no path leads to this code")
        .with_label("never run or read")
        .with_extra_spans(other_spans.iter().cloned())
        .with_help("check the arrow that should lead here, or remove the code");
    vec![
        finding
            .with_unnecessary_tag()
            .with_explained_rules(&[Rule::UnreachableExit, Rule::StrayWrap]),
    ]
}

/// Whether `text` has only instructions and strings, with at least two kinds of data operation.
fn is_likely_code(text: &[u8], language: Language) -> bool {
    let mut kinds = Vec::new();
    let mut length = 0;
    for &byte in prose::split_unquoted(text).flatten().filter(|&&byte| byte != b' ') {
        match Instruction::lookup(byte.into())
            .filter(|it| it.is_available_in(language) && byte != b';')
        {
            Some(instruction) if !kinds.contains(&instruction.kind) => kinds.push(instruction.kind),
            Some(_) => {}
            None => return false,
        }
        length += 1;
    }
    if text.contains(&b'"') {
        kinds.push(Kind::String);
        length += 2;
    }
    let data_kinds = [
        Kind::Number,
        Kind::String,
        Kind::Arithmetic,
        Kind::Stack,
        Kind::Storage,
        Kind::InputOutput,
    ];
    length >= MIN_CODE_LENGTH
        && has_code_delimiters(text)
        && data_kinds.iter().filter(|kind| kinds.contains(kind)).count() >= 2
}

/// Whether `text` starts or ends with an arrow, or contains `@`. Excludes `<- 3*n` and `v1.0.2`.
fn has_code_delimiters(text: &[u8]) -> bool {
    let is_arrow = |byte: &u8| b"<>^v".contains(byte);
    match text {
        [b'<' | b'^', b'-', ..] | [.., b'-', b'>'] | [b'v', b'0'..=b'9', b'.', b'0'..=b'9', ..] => {
            false
        }
        [first, .., last] if is_arrow(first) || is_arrow(last) => true,
        _ => prose::split_unquoted(text).flatten().any(|&byte| byte == b'@'),
    }
}
