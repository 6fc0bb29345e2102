//! Scores the edits that pass every test. The intended program tends to use all of its code, and to
//! have few anomalies.

use funge_core::syntax::instruction::Instruction;
use funge_core::syntax::prose;
use funge_core::{Source, Vector};

use super::edit::{CellEdit, EditKind, get_byte};
use super::usage::CellUsage;

const UNUSED_CELL_PENALTY: u64 = 4;
/// A run-time warning. It exceeds `UNUSED_CELL_PENALTY`, so executing a comment never pays.
const WARNING_PENALTY: u64 = 10;
const WRAP_PENALTY: u64 = 3;
const UNDERFLOW_PENALTY: u64 = 2;

/// Lower is better. `usage` covers the runs of all tests on `repaired`.
pub(super) fn compute_penalty(
    original: &Source,
    edit: &CellEdit,
    repaired: &Source,
    usage: &CellUsage,
) -> u64 {
    let cells = repaired.loaded_rows().flat_map(|row| row.cells().zip(row.span()));
    let unused_cells = cells.filter(|&((position, byte), offset)| {
        byte != b' '
            && !usage.fork_steps.contains_key(&position)
            && !prose::is_in_sentence(repaired.bytes(), offset)
    });
    UNUSED_CELL_PENALTY * unused_cells.count() as u64
        + WARNING_PENALTY * usage.unknown_instructions.len() as u64
        + WRAP_PENALTY * usage.wraps.len() as u64
        + UNDERFLOW_PENALTY * usage.underflow_sites.len() as u64
        + get_edit_penalty(original, edit)
}

/// Breaks ties: `+` is more often a mistake for `-` than `1` is for `&`.
pub(super) fn keeps_instruction_kind(source: &Source, edit: &CellEdit) -> bool {
    let get_kind = |byte: u8| Instruction::lookup(byte.into()).map(|it| it.kind);
    edit.kind == EditKind::Replace
        && get_kind(get_byte(source, edit.position)) == get_kind(edit.value)
}

/// Removing a cell costs more than leaving it unused.
fn get_edit_penalty(source: &Source, edit: &CellEdit) -> u64 {
    let is_blank = |delta| get_byte(source, edit.position + delta) == b' ';
    match edit.kind {
        EditKind::ShiftRow(offset) => offset.unsigned_abs(),
        EditKind::Insert if edit.value == b' ' => 1,
        EditKind::Delete if is_blank(Vector::ZERO) => 1,
        EditKind::Fill => 2,
        EditKind::Swap(delta) if delta == Vector::EAST => 3,
        EditKind::Insert => 3,
        EditKind::Swap(_) | EditKind::InsertUsingBlank(_) => 4,
        EditKind::Replace | EditKind::Delete => UNUSED_CELL_PENALTY + 1,
    }
}
