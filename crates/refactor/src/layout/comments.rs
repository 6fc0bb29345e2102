//! Finds a program's comments, and verifies that a new layout keeps them readable.

use funge_core::{Source, Vector};

use super::Layout;
use crate::grid::Grid;
use crate::{ErrorKind, RefactorError};

/// Characters at most this many columns apart belong to one comment.
const MAX_WORD_DISTANCE: i64 = 3;
/// The smallest second byte of a character in Shift-JIS, GBK and Big5.
const MIN_TRAIL_BYTE: u8 = 0x40;

/// The non-blank cells of each comment, from left to right.
///
/// A data cell inside a word, or between two words, is part of the comment: in `Square a number`
/// any letter may be a variable, and the text stays when the variable moves.
pub(super) fn find_comments(
    grid: &Grid,
    is_code: impl Fn(Vector) -> bool,
    is_data: impl Fn(Vector) -> bool,
) -> Vec<Vec<Vector>> {
    let cells = Vec::from_iter(grid.iter_non_blank().map(|(position, _)| position));
    let is_near = |a: &Vector, b: &Vector| a.y == b.y && b.x - a.x <= MAX_WORD_DISTANCE;
    let phrases = cells.split(|&cell| is_code(cell)).flat_map(|cells| cells.chunk_by(is_near));
    let comments = phrases.filter_map(|phrase| {
        let words = Vec::from_iter(phrase.chunk_by(|a, b| b.x - a.x == 1));
        let is_prose = |word: &&[Vector]| word.iter().any(|&cell| !is_data(cell));
        let (first, last) = (words.iter().position(is_prose)?, words.iter().rposition(is_prose)?);
        Some(words[first..=last].concat())
    });
    comments.collect()
}

impl Layout<'_> {
    /// Fails unless `rendered` has every comment, label and multi-byte character of the original.
    pub(crate) fn check_comments(&self, rendered: &Source) -> Result<(), RefactorError> {
        let grid = Grid::from_source(rendered);
        let original = &self.original.grid;
        // Each cell must have the same shift as the first cell of its comment.
        let comments = self.comments.iter().flat_map(|cells| {
            let shift = self.cells[cells[0]].position - self.cells[cells[0]].origin;
            let origins = cells.iter().map(|&id| self.cells[id].origin);
            origins.map(move |origin| (origin, origin + shift, original.get(origin)))
        });
        let labels = self.placements.iter().enumerate().flat_map(|(index, placement)| {
            let labels =
                self.iter_group_text(index).filter(|&(cell, _)| self.find_cell(cell).is_none());
            labels.map(|(cell, byte)| (cell, cell + placement.shift, byte))
        });
        let damaged =
            comments.chain(labels).find(|&(_, position, byte)| grid.get(position) != byte);
        if let Some((cell, ..)) = damaged {
            return Err(ErrorKind::DamagesComment.with_cell(cell));
        }
        let original = self.original.source.bytes();
        let is_intact = str::from_utf8(original).is_ok()
            || list_legacy_characters(original) == list_legacy_characters(rendered.bytes());
        if is_intact { Ok(()) } else { Err(ErrorKind::CorruptsText.into()) }
    }
}

/// The sorted byte sequences that must not be split in any encoding that extends ASCII.
fn list_legacy_characters(bytes: &[u8]) -> Vec<&[u8]> {
    let runs = bytes.chunk_by(|&lead, &trail| !lead.is_ascii() && trail >= MIN_TRAIL_BYTE);
    let mut runs = Vec::from_iter(runs.filter(|run| !run.is_ascii()));
    runs.sort_unstable();
    runs
}
