//! Finds the cells that a run overwrote and then executed.

use funge_core::vm::step::Mode;
use funge_core::vm::{Observer, Options};
use funge_core::{BLANK, Source, Vector, Vm};
use rustc_hash::FxHashMap;

use super::{Note, RecordedInput, ReplayHost, format_cell};

const MAX_REPLAY_STEPS: u64 = 1_000_000;
pub(super) const MAX_NOTE_COUNT: usize = 3;

pub(super) struct OverwriteTracker<'a> {
    source: &'a Source,
    /// The position and the cell of the last instruction that changed each cell.
    writers: FxHashMap<Vector, (Vector, i64)>,
    /// The instructions that were erased. Executing one means skipping it.
    erased_cells: Vec<Vector>,
    current_instruction: (Vector, i64),
    first_steps: FxHashMap<Vector, u64>,
    pub(super) notes: Vec<Note>,
}

pub(super) struct Replay {
    pub(super) notes: Vec<Note>,
    pub(super) vm: Vm,
    /// The length of the input that `vm` has not received.
    pub(super) unread_length: usize,
    /// The step count before the first execution of each cell.
    pub(super) first_steps: FxHashMap<Vector, u64>,
}

/// Replays the start of a run of `step_count` steps.
pub(super) fn replay_run(
    source: &Source,
    options: &Options,
    step_count: u64,
    input: RecordedInput<'_>,
) -> Replay {
    let max_steps = step_count.min(MAX_REPLAY_STEPS);
    let mut vm = Vm::new(source, Options { max_steps, ..options.clone() });
    let (mut tracker, mut host) = (OverwriteTracker::new(source), ReplayHost(input));
    vm.run_for(u64::MAX, &mut host, &mut tracker as &mut dyn Observer);
    let OverwriteTracker { notes, first_steps, .. } = tracker;
    Replay { notes, vm, unread_length: host.0.bytes.len(), first_steps }
}

/// `None` if `cell` is what `source` has at `position`.
pub(super) fn describe_overwrite(
    source: &Source,
    position: Vector,
    cell: i64,
    writer: Option<(Vector, i64)>,
) -> Option<Note> {
    let original =
        source.get_byte(position).map_or(BLANK, |it| source.dialect().cell.wrap(it.into()));
    let writer = writer.map_or("the program".to_owned(), |(position, cell)| {
        format!("{} at {position}", format_cell(cell))
    });
    let (old, new) = (format_cell(original), format_cell(cell));
    let message =
        format!("{writer} overwrote {old} here with {new}, and the cell was then executed");
    (cell != original).then_some(Note { position, message })
}

impl<'a> OverwriteTracker<'a> {
    pub(super) fn new(source: &'a Source) -> Self {
        let (writers, erased_cells, current_instruction, first_steps, notes) = Default::default();
        Self { source, writers, erased_cells, current_instruction, first_steps, notes }
    }

    fn record_execution(&mut self, position: Vector, cell: i64) {
        if let Some(writer) = self.writers.remove(&position)
            && self.notes.len() < MAX_NOTE_COUNT
            && self.notes.iter().all(|note| note.position != position)
        {
            self.notes.extend(describe_overwrite(self.source, position, cell, Some(writer)));
        }
    }
}

impl Observer for OverwriteTracker<'_> {
    fn before_step(&mut self, vm: &Vm, cell: i64) -> bool {
        let cursor = &vm.thread.cursor;
        self.current_instruction = (cursor.position, cell);
        self.first_steps.entry(cursor.position).or_insert(vm.step_count);
        if cursor.mode == Mode::Code {
            self.record_execution(cursor.position, cell);
        }
        true
    }

    fn on_skip(&mut self, from: Vector, delta: Vector, to: Vector, in_comment: bool) {
        for index in (0..self.erased_cells.len()).rev().filter(|_| !in_comment) {
            let get_distance = |position| {
                let range = funge_core::Region::from_cell(position).intersect_line(from, delta)?;
                Some(*range.start())
            };
            let is_skipped = match (get_distance(self.erased_cells[index]), get_distance(to)) {
                (Some(distance), Some(end @ 0..)) => (0..end).contains(&distance),
                (Some(distance), Some(end)) => !(end..0).contains(&distance),
                _ => false,
            };
            if is_skipped {
                let position = self.erased_cells.swap_remove(index);
                self.record_execution(position, BLANK);
            }
        }
    }

    fn on_write(&mut self, position: Vector, old_value: i64, stored_value: i64, _value: i64) {
        if old_value == stored_value {
            return;
        }
        self.writers.insert(position, self.current_instruction);
        self.erased_cells.retain(|&it| it != position);
        if stored_value == BLANK
            && self.erased_cells.len() < MAX_NOTE_COUNT
            && self.source.get_byte(position).is_some_and(|byte| byte != b' ')
        {
            self.erased_cells.push(position);
        }
    }
}
