//! Measures the code that no rule checked because the analysis did not reach it.

use std::fmt;

use funge_core::analysis::{Analysis, CellClass};
use funge_core::syntax::instruction::Op;
use funge_core::{Language, Vector};

use crate::prose;

/// The amount of unchecked code and its cause. Comments and filler are not counted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UncheckedCode {
    /// The number of cells that may be code but that the analysis does not reach. Never 0.
    pub cell_count: usize,
    /// `cell_count` plus the number of checked cells.
    pub code_cell_count: usize,
    /// The first instruction whose successors the analysis could not determine.
    pub position: Vector,
    /// The cause of the precision loss, as a clause about that instruction.
    pub reason: String,
}

/// `None` if the analysis covers all reachable code.
pub fn find_unchecked_code(analysis: &Analysis) -> Option<UncheckedCode> {
    let loss = analysis
        .precision_losses()
        .iter()
        .find(|loss| loss.cause.hides_paths() && !loss.is_other_interpreter_only)?;
    let source = analysis.source();
    let (mut cell_count, mut checked_count) = (0, 0);
    for row in source.loaded_rows() {
        let comment_mask = mark_comments(row.bytes, source.dialect().language);
        for (x, class) in
            analysis.classify_row(row).enumerate().filter(|&(x, _)| row.bytes[x] != b' ')
        {
            match class {
                CellClass::Code | CellClass::String => checked_count += 1,
                CellClass::Unproved if !comment_mask[x] => cell_count += 1,
                _ => {}
            }
        }
    }
    (cell_count > 0).then(|| UncheckedCode {
        cell_count,
        code_cell_count: cell_count + checked_count,
        position: loss.position,
        reason: loss.cause.to_string(),
    })
}

/// For each byte of `row`, whether it is a comment, filler or data rather than code.
fn mark_comments(row: &[u8], language: Language) -> Vec<bool> {
    let mut mask = Vec::with_capacity(row.len());
    // Two blanks end a phrase, and quotes and semicolons delimit regions of it.
    let mut delimiter = None;
    while mask.len() < row.len() {
        let rest = &row[mask.len()..];
        let phrase =
            &rest[..rest.windows(2).position(|it| it == b"  ").map_or(rest.len(), |it| it + 2)];
        let has_words = prose::has_words(phrase);
        let is_comment = has_words && !prose::is_code(phrase, 0..phrase.len());
        for (index, &byte) in phrase.iter().enumerate() {
            let op = Op::decode(byte.into(), language);
            let is_delimiter =
                matches!(op, Op::Quote | Op::JumpOver) && delimiter.is_none_or(|it| it == op);
            let region = delimiter.or(is_delimiter.then_some(op));
            if is_delimiter {
                delimiter = delimiter.xor(Some(op));
            }
            mask.push(match region {
                Some(Op::JumpOver) => true,
                Some(_) => is_comment,
                None => {
                    is_comment
                        || op == Op::Unknown
                        || prose::is_filler(phrase, index)
                        || has_words && prose::is_in_prose(phrase, index)
                }
            });
        }
    }
    mask
}

impl UncheckedCode {
    /// The percentage of unchecked code, from 1 to 100.
    pub fn compute_percent(&self) -> usize {
        (100 * self.cell_count).div_ceil(self.code_cell_count)
    }
}

/// "31% of the code was not checked: the analysis stops at (3, 4), as ...".
impl fmt::Display for UncheckedCode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (percent, Self { position, reason, .. }) = (self.compute_percent(), self);
        write!(
            f,
            "{percent}% of the code was not checked: the analysis stops at {position}, as {reason}"
        )
    }
}
