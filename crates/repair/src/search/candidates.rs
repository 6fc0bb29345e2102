//! Enumerates the edits that can affect a failing run.

use std::cmp::Reverse;

use funge_core::syntax::instruction::{INSTRUCTIONS, Instruction, Kind, Op};
use funge_core::{Source, Vector};
use rustc_hash::FxHashMap;

use super::edit::{CellEdit, EditKind, get_byte, get_row_suffix};
use super::usage::CellUsage;

/// Candidates are grouped into tiers, from the most common and least numerous edits to the rest.
pub(super) const TIER_COUNT: usize = 4;
/// In a larger program, only the rows that the run reached last are edited.
const MAX_SITE_COUNT: usize = 8_000;
const MAX_COLUMN_COUNT: usize = 1024;
const MAX_ROW_SHIFT: i64 = 3;
const MAX_BLANK_DISTANCE: i64 = 80;
const PRINTABLE: CharacterSet = (1 << 127) - (1 << 33);

/// One bit for each ASCII character.
pub(super) type CharacterSet = u128;

/// Edits that differ only in their new cell, and so share a run up to the first use of that cell.
pub(super) struct Family {
    pub(super) edit: CellEdit,
    /// The values to try at `edit.position`; empty if `edit` is the only member.
    pub(super) values: CharacterSet,
    /// The values that are worth trying if the cell is first used as an instruction.
    pub(super) instructions: CharacterSet,
    /// The failing run does not depend on the changed cells before this step count.
    pub(super) fork_step: u64,
}

struct Generator<'a> {
    source: &'a Source,
    usages: &'a [&'a CellUsage],
    instructions: CharacterSet,
    /// The instructions whose effect depends on their exact position in a run of blanks.
    control_instructions: CharacterSet,
    stack_instructions: CharacterSet,
    tiers: [Vec<Family>; TIER_COUNT],
}

/// A repair must change a cell in each of `usages`. Each tier is sorted by fork step in the first.
pub(super) fn list_families(source: &Source, usages: &[&CellUsage]) -> [Vec<Family>; TIER_COUNT] {
    let language = source.dialect().language;
    let select = |predicate: fn(&Instruction) -> bool| {
        let available = INSTRUCTIONS.iter().filter(|it| it.is_available_in(language));
        let selected = available.filter(|it| it.permission.is_none() && predicate(it));
        selected.fold(0, |set, it| set | 1 << it.character as u32) & PRINTABLE
    };
    let loads_fingerprint = (source.bytes().iter().take(1 << 20))
        .any(|&byte| Op::decode(byte.into(), language) == Op::Load);
    let fingerprint_instructions = (0..128)
        .filter(|&cell| Op::decode(cell, language) == Op::FingerprintInstruction)
        .fold(0, |set, cell| set | CharacterSet::from(loads_fingerprint) << cell);
    let mut generator = Generator {
        source,
        usages,
        instructions: select(|_| true) | fingerprint_instructions,
        control_instructions: select(|it| {
            matches!(it.kind, Kind::Direction | Kind::Branch | Kind::Flow | Kind::String)
        }),
        stack_instructions: select(|it| it.kind == Kind::Stack),
        tiers: Default::default(),
    };
    let mut site_count = 0;
    for (start, used_length) in list_rows(usages[0]) {
        let length = get_row_suffix(source, start).trim_ascii_end().len();
        let column_count = length.max(used_length).min(MAX_COLUMN_COUNT);
        generator.add_row(start, column_count, length);
        site_count += column_count;
        if site_count > MAX_SITE_COUNT {
            break;
        }
    }
    generator.tiers.iter_mut().for_each(|tier| tier.sort_by_key(|it| it.fork_step));
    generator.tiers
}

/// The start and the used length of each used row, with the most recently reached row first.
fn list_rows(usage: &CellUsage) -> Vec<(Vector, usize)> {
    let mut rows: FxHashMap<Vector, (u64, usize)> = FxHashMap::default();
    for (&position, &step) in &usage.fork_steps {
        let row = rows.entry(Vector { x: 0, ..position }).or_default();
        *row = (row.0.max(step), row.1.max(position.x as usize + 1));
    }
    let mut rows = Vec::from_iter(rows);
    rows.sort_by_key(|&(start, (step, _))| (Reverse(step), start));
    rows.into_iter().map(|(start, (_, length))| (start, length)).collect()
}

impl Generator<'_> {
    fn add_row(&mut self, start: Vector, column_count: usize, length: usize) {
        let row = get_row_suffix(self.source, start);
        let can_shift = (1..=MAX_COLUMN_COUNT).contains(&length);
        let indentation = row.iter().take_while(|&&byte| byte == b' ').count() as i64;
        for offset in (-indentation.min(MAX_ROW_SHIFT)..=MAX_ROW_SHIFT).filter(|_| can_shift) {
            self.add_family(0, EditKind::ShiftRow(offset), start, 0);
        }
        for index in 0..column_count {
            let position = start + Vector::EAST * index as i64;
            self.add_cell_edits(position);
            if can_shift && index < length {
                self.add_shifting_edits(position);
            }
        }
    }

    fn add_cell_edits(&mut self, position: Vector) {
        let byte = get_byte(self.source, position);
        if byte == b' ' {
            let common_values = self.control_instructions | self.stack_instructions;
            self.add_family(0, EditKind::Fill, position, common_values);
            self.add_family(1, EditKind::Fill, position, PRINTABLE & !common_values);
        } else if byte.is_ascii() {
            self.add_family(0, EditKind::Replace, position, 0);
            self.add_family(1, EditKind::Replace, position, PRINTABLE & !(1 << byte));
        }
        self.add_family(0, EditKind::Swap(Vector::EAST), position, 0);
        if self.source.dialect().language.dimension_count() > 1 {
            self.add_family(0, EditKind::Swap(Vector::SOUTH), position, 0);
        }
    }

    fn add_shifting_edits(&mut self, position: Vector) {
        let source = self.source;
        let get_neighbour = |offset| get_byte(source, position + Vector::EAST * offset);
        let (previous, byte) = (get_neighbour(-1), get_neighbour(0));
        // In a run of equal cells, and in the indentation, these duplicate other edits.
        if previous != byte {
            self.add_family(0, EditKind::Delete, position, 0);
        }
        if previous != b' ' {
            self.add_family(0, EditKind::Insert, position, 0);
        }
        self.add_family(2, EditKind::Insert, position, PRINTABLE);
        for sign in [1, -1].into_iter().filter(|_| byte != b' ') {
            let mut offsets = (1..=MAX_BLANK_DISTANCE).map(|distance| sign * distance);
            let offset = offsets.find(|&offset| get_neighbour(offset) == b' ');
            let is_inside_row = |offset: &i64| source.get_byte(position + Vector::EAST * *offset);
            if let Some(offset) = offset.filter(|it| is_inside_row(it).is_some()) {
                self.add_family(3, EditKind::InsertUsingBlank(offset), position, PRINTABLE);
            }
        }
    }

    fn add_family(&mut self, tier: usize, kind: EditKind, position: Vector, values: CharacterSet) {
        let edit = CellEdit { kind, position, value: b' ' };
        let changes = edit.list_changes(self.source);
        let find_fork_step = |usage: &CellUsage| {
            let cells = changes.iter().map(|it| it.0).chain((values != 0).then_some(position));
            cells.filter_map(|cell| usage.fork_steps.get(&cell).copied()).min()
        };
        let Some(fork_step) = find_fork_step(self.usages[0]) else { return };
        if self.usages[1..].iter().any(|usage| find_fork_step(usage).is_none()) {
            return;
        }
        let is_blank = |delta| get_byte(self.source, position + delta) == b' ';
        let is_isolated =
            is_blank(Vector::ZERO) && Vector::CARDINALS[..4].iter().copied().all(is_blank);
        let instructions = if is_isolated { self.control_instructions } else { self.instructions };
        self.tiers[tier].push(Family { edit, values, instructions, fork_step });
    }
}
