//! Completions at an offset: instructions, fingerprints, the address of a named cell, and code that
//! pushes the number before the cursor.

use std::ops::Range;

use funge_core::syntax::instruction::INSTRUCTIONS;
use funge_core::vm::fingerprints::{FINGERPRINTS, Fingerprint};
use funge_core::{Source, Vector};

use crate::Program;

/// A single letter before the cursor is more likely an instruction than the start of a name.
const MIN_TYPED_LETTERS: usize = 2;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Completion {
    pub label: String,
    pub detail: String,
    pub description: String,
    pub kind: CompletionKind,
    /// The text that the editor matches against the typed prefix.
    pub filter_text: String,
    pub offsets: Range<usize>,
    pub replacement: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CompletionKind {
    Number,
    /// The address of a named cell.
    Name,
    Instruction,
    Fingerprint,
}

/// In order of rank. `program` is the analysis of `source`, if that is ready.
pub fn list_completions(
    source: &Source,
    program: Option<&Program>,
    offset: usize,
) -> Vec<Completion> {
    let language = source.dialect().language;
    let line = source.get_line_span(source.get_line_index(offset)).unwrap_or_default();
    let offset = offset.min(line.end);
    let find_typed_span = |predicate: fn(&u8) -> bool| {
        let prefix = source.bytes()[line.start..offset].iter().rev();
        offset - prefix.take_while(|byte| predicate(byte)).count()..offset
    };
    // A replacement whose length differs from `offsets` must not shift the rest of the row.
    let create_item =
        |kind, code: String, offsets: Range<usize>, filter_text: String, detail, description| {
            let is_westward = program.is_some_and(|it| it.is_entered_westwards(offsets.clone()));
            let code: String = if is_westward { code.chars().rev().collect() } else { code };
            let suffix = &source.bytes()[offset..line.end];
            let blanks = suffix.iter().take(code.len().saturating_sub(offsets.len()));
            let end = offsets.end + blanks.take_while(|&&byte| byte == b' ').count();
            let width = if suffix.is_empty() { 0 } else { offsets.len() };
            let replacement = format!("{code:width$}");
            Completion {
                label: code,
                detail,
                description,
                kind,
                filter_text,
                offsets: offsets.start..end,
                replacement,
            }
        };

    let mut items = Vec::new();
    let digit_span = find_typed_span(u8::is_ascii_digit);
    let text = String::from_utf8_lossy(&source.bytes()[digit_span.clone()]).into_owned();
    let is_multi_digit_literal =
        |&number: &i64| number > 9 && source.dialect().word.wrap(number) == number;
    if let Some(number) = text.parse().ok().filter(is_multi_digit_literal) {
        let code = funge_refactor::encode_number(number, language);
        let detail = format!("Push {number}");
        items.push(create_item(
            CompletionKind::Number,
            code,
            digit_span,
            text,
            detail,
            String::new(),
        ));
    }
    for (cell, name) in program.map(Program::list_named_cells).unwrap_or_default() {
        let axes = cell.to_array().into_iter().take(language.dimension_count());
        let code = axes.map(|axis| funge_refactor::encode_number(axis, language)).collect();
        // Code may directly precede the name, so replace the longest typed prefix of `name`.
        let prefix = &source.bytes()[line.start..offset];
        let length = (0..=name.len()).rfind(|&it| prefix.ends_with(&name.as_bytes()[..it]));
        let (offsets, detail) =
            (offset - length.unwrap_or(0)..offset, format!("The address {cell}"));
        let item =
            create_item(CompletionKind::Name, code, offsets, name.clone(), detail, String::new());
        items.push(Completion {
            detail: format!("{}: {}", item.detail, item.label),
            label: name,
            ..item
        });
    }
    let instructions =
        INSTRUCTIONS.iter().filter(|it| it.is_available_in(language) && it.character != ' ');
    let letters = &source.bytes()[find_typed_span(u8::is_ascii_alphabetic)];
    let matches =
        Vec::from_iter(instructions.map(|it| (it, count_typed_letters(letters, it.name))));
    let longest_match = matches.iter().map(|&(_, length)| length).max().unwrap_or(0);
    for (instruction, length) in matches.into_iter().filter(|&(_, length)| length == longest_match)
    {
        items.push(create_item(
            CompletionKind::Instruction,
            instruction.character.to_string(),
            offset - length..offset,
            format!("{} {}", instruction.character, instruction.name),
            format!("{} {}", instruction.name, instruction.effect),
            instruction.description.to_owned(),
        ));
    }
    let uppercase_span = find_typed_span(u8::is_ascii_uppercase);
    for fingerprint in FINGERPRINTS.iter().filter(|_| language.is_98()) {
        let Fingerprint { name, summary, semantics, .. } = fingerprint;
        let code = format!("\"{}\"{}(", name.chars().rev().collect::<String>(), name.len());
        let letters = semantics
            .iter()
            .map(|it| format!("{} {} {}", char::from(it.opcode), it.name, it.effect));
        let is_typed = name.as_bytes().starts_with(&source.bytes()[uppercase_span.clone()]);
        items.push(create_item(
            CompletionKind::Fingerprint,
            code,
            if is_typed { uppercase_span.clone() } else { offset..offset },
            (*name).to_owned(),
            format!("Load {name}: {summary}"),
            letters.collect::<Vec<_>>().join("\n"),
        ));
    }
    // An editor filters an item by the text that it replaces, so an empty range always matches.
    items.retain(|item| longest_match == 0 || item.offsets.start < offset);
    items
}

/// The length of the longest suffix of `letters` that is a case-insensitive prefix of a word of
/// `name`; 0 if that is below `MIN_TYPED_LETTERS`.
fn count_typed_letters(letters: &[u8], name: &str) -> usize {
    let lengths = name.split([' ', '-']).flat_map(|word| {
        (MIN_TYPED_LETTERS..=word.len().min(letters.len())).filter(|&length| {
            letters[letters.len() - length..].eq_ignore_ascii_case(&word.as_bytes()[..length])
        })
    });
    lengths.max().unwrap_or(0)
}

impl Program {
    /// Uses only the first node, since incomplete text may reflect the instruction pointer.
    fn is_entered_westwards(&self, offsets: Range<usize>) -> bool {
        let graph = self.analysis.graph();
        let cells = offsets.filter_map(|offset| self.source().get_position(offset));
        let first_node = cells.flat_map(|cell| graph.find_nodes_at(cell)).min();
        first_node.is_some_and(|id| graph[id].delta == Vector::WEST)
    }
}
