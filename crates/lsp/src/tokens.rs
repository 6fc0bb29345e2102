//! Semantic tokens, in standard types so that every theme colours them.

use funge_core::syntax::instruction::Kind;
use funge_ide::{Colour, Program};
use tower_lsp::lsp_types::{
    Position, Range, SemanticToken, SemanticTokenModifier, SemanticTokenType, SemanticTokens,
    SemanticTokensLegend,
};

use crate::positions::PositionMap;

/// Maximum number of source bytes per response, since more tokens would stall the editor.
pub(crate) const MAX_TOKENIZED_BYTES: usize = 512 << 10;

/// In the order of [`create_legend`].
enum TokenType {
    Number,
    Operator,
    Macro,
    Keyword,
    String,
    Type,
    Function,
    Variable,
    Comment,
}

const REWRITTEN_MODIFIER: u32 = 1;
const UNPROVED_MODIFIER: u32 = 2;

pub(crate) fn create_legend() -> SemanticTokensLegend {
    let types = [
        "number", "operator", "macro", "keyword", "string", "type", "function", "variable",
        "comment",
    ];
    SemanticTokensLegend {
        token_types: types.map(SemanticTokenType::new).into(),
        token_modifiers: ["modification", "unproved"].map(SemanticTokenModifier::new).into(),
    }
}

pub(crate) fn compute_tokens(
    positions: &PositionMap,
    program: &Program,
    range: Option<Range>,
) -> SemanticTokens {
    let offsets = range.map_or(0..usize::MAX, |range| positions.to_offsets(range));
    let offsets = offsets.start..offsets.end.min(offsets.start + MAX_TOKENIZED_BYTES);
    let mut previous = Range::new(Position::default(), Position::default());
    let spans =
        funge_ide::compute_colours(program.analysis(), offsets).into_iter().filter_map(|span| {
            let Range { start, end } = positions.to_range(span.offsets);
            // The bytes of one character may differ in class; the first byte's class is used.
            let start = start.max(previous.end);
            let length = end.character.checked_sub(start.character).filter(|&length| length > 0)?;
            let previous_start = std::mem::replace(&mut previous, Range::new(start, end)).start;
            Some(SemanticToken {
                delta_line: start.line - previous_start.line,
                delta_start: start.character
                    - if start.line == previous_start.line { previous_start.character } else { 0 },
                length,
                token_type: get_token_type(span.colour) as u32,
                token_modifiers_bitset: (u32::from(span.is_rewritten) * REWRITTEN_MODIFIER)
                    | (u32::from(span.colour == Colour::Unproved) * UNPROVED_MODIFIER),
            })
        });
    SemanticTokens { result_id: None, data: spans.collect() }
}

fn get_token_type(colour: Colour) -> TokenType {
    match colour {
        Colour::Instruction(Kind::Number) => TokenType::Number,
        Colour::Instruction(Kind::Arithmetic | Kind::Stack) => TokenType::Operator,
        Colour::Instruction(Kind::Direction) => TokenType::Macro,
        Colour::Instruction(Kind::Branch | Kind::Flow) => TokenType::Keyword,
        Colour::Instruction(Kind::String) => TokenType::String,
        Colour::Instruction(Kind::Storage) => TokenType::Type,
        Colour::Instruction(Kind::InputOutput | Kind::System) => TokenType::Function,
        Colour::Data => TokenType::Variable,
        Colour::Comment | Colour::Unproved => TokenType::Comment,
    }
}
