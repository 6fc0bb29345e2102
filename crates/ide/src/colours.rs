//! Semantic highlighting: a cell's colour depends on its class as well as its character.

use std::ops::Range;

use funge_core::Language;
use funge_core::analysis::{Analysis, CellClass};
use funge_core::syntax::instruction::{Instruction, Kind, Op};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Colour {
    Instruction(Kind),
    Data,
    /// Dead, not loaded, or a no-op.
    Comment,
    Unproved,
}

/// Adjacent bytes of one line with the same `colour` and `is_rewritten`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ColourSpan {
    pub offsets: Range<usize>,
    pub colour: Colour,
    /// Whether the span is code or a string that the program may overwrite.
    pub is_rewritten: bool,
}

/// The spans within `offsets`, in order.
pub fn compute_colours(analysis: &Analysis, offsets: Range<usize>) -> Vec<ColourSpan> {
    let source = analysis.source();
    let code_colours: Vec<Colour> =
        (0..=u8::MAX).map(|byte| get_code_colour(byte, source.dialect().language)).collect();
    let mut spans: Vec<ColourSpan> = Vec::new();
    if let Some(shebang) = source.get_line_span(0).filter(|_| offsets.start < source.code_start()) {
        spans.push(ColourSpan { offsets: shebang, colour: Colour::Comment, is_rewritten: false });
    }
    let rows = source.rows().take_while(|row| row.offset < offsets.end);
    for row in rows.filter_map(|row| row.skip(offsets.start.saturating_sub(row.offset))) {
        for (offset, (position, byte)) in (row.offset..offsets.end).zip(row.cells()) {
            if byte == b' ' {
                continue;
            }
            let class = analysis.classify_cell(position);
            let colour = match class {
                CellClass::Code => code_colours[usize::from(byte)],
                CellClass::String => Colour::Instruction(Kind::String),
                CellClass::Data => Colour::Data,
                CellClass::Unproved => Colour::Unproved,
                CellClass::Dead | CellClass::Blank => Colour::Comment,
            };
            let is_rewritten = matches!(class, CellClass::Code | CellClass::String)
                && analysis.may_be_written(position);
            let is_inside_character = byte & 0xc0 == 0x80;
            match spans.last_mut().filter(|last| last.offsets.end == offset) {
                Some(last)
                    if is_inside_character
                        || (last.colour, last.is_rewritten) == (colour, is_rewritten) =>
                {
                    last.offsets.end += 1;
                }
                _ => spans.push(ColourSpan { offsets: offset..offset + 1, colour, is_rewritten }),
            }
        }
    }
    spans
}

fn get_code_colour(byte: u8, language: Language) -> Colour {
    match Op::decode(byte.into(), language) {
        Op::Unknown | Op::JumpOver => Colour::Comment,
        _ => {
            Colour::Instruction(Instruction::lookup(byte.into()).map_or(Kind::System, |it| it.kind))
        }
    }
}

#[cfg(test)]
mod tests {
    use funge_core::Language::{Befunge93, Befunge98};

    use super::*;

    #[test]
    fn unbounded_access_does_not_colour_comments_as_data() {
        for (language, code) in [
            (Befunge93, "&&g.@"),
            (Befunge93, "&&&p@"),
            (Befunge93, "0>:&g.1+:9`#@_"),
            (Befunge98, "~~~p@"),
            (Befunge98, "&4%&g.@"),
        ] {
            let text = format!("{code}\n\nshows what is typed");
            let program = crate::analyze_text(language, &text);
            let spans = compute_colours(program.analysis(), code.len()..text.len());
            let is_gray =
                |span: &ColourSpan| matches!(span.colour, Colour::Comment | Colour::Unproved);
            assert!(spans.len() >= 4 && spans.iter().all(is_gray), "{code}: {spans:?}");
        }
    }
}
