//! The undo and redo stacks of grid typing.

use std::collections::VecDeque;

use super::Grid;
use super::caret::Caret;

const MAX_UNDO_DEPTH: usize = 2000;
/// The oldest entries are dropped when the stack holds more text than this.
const MAX_UNDO_BYTES: usize = 64 << 20;

/// The lines that turn one version of a grid into another.
#[derive(Clone)]
pub(super) struct Patch {
    lines: Vec<(usize, String)>,
    line_count: usize,
}

impl Patch {
    pub(super) fn new(source: &Grid, target: &Grid) -> Self {
        let lines = target.lines.iter().enumerate();
        let changed = lines.filter(|&(y, line)| line != source.get_line(y as i64));
        let lines = changed.map(|(y, line)| (y, line.clone())).collect();
        Self { lines, line_count: target.lines.len() }
    }

    pub(super) fn apply_to(&self, grid: &mut Grid) {
        grid.lines.resize(self.line_count, String::new());
        for (y, line) in &self.lines {
            grid.lines[*y].clone_from(line);
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum HistoryDirection {
    Undo,
    Redo,
}

/// One edit. Both arrays are indexed by [`HistoryDirection`].
struct HistoryEntry {
    patches: [Patch; 2],
    carets: [Caret; 2],
    byte_count: usize,
}

#[derive(Default)]
pub(super) struct History {
    /// Oldest first. The first `applied_count` can be undone, and the others redone.
    entries: VecDeque<HistoryEntry>,
    applied_count: usize,
}

impl History {
    /// `grids` and `carets` hold the states before and after the edit.
    pub(super) fn record_edit(&mut self, grids: [&Grid; 2], carets: [Caret; 2]) {
        let patches = [Patch::new(grids[1], grids[0]), Patch::new(grids[0], grids[1])];
        let byte_count = patches.iter().flat_map(|it| &it.lines).map(|(_, line)| line.len()).sum();
        self.entries.truncate(self.applied_count);
        let mut total_bytes = 0;
        let retained = self.entries.iter().rev().take(MAX_UNDO_DEPTH - 1).take_while(|entry| {
            total_bytes += entry.byte_count;
            total_bytes <= MAX_UNDO_BYTES
        });
        let dropped_count = self.entries.len() - retained.count();
        self.entries.drain(..dropped_count);
        self.entries.push_back(HistoryEntry { patches, carets, byte_count });
        self.applied_count = self.entries.len();
    }

    pub(super) fn can_step(&self, direction: HistoryDirection) -> bool {
        self.applied_count
            != if direction == HistoryDirection::Undo { 0 } else { self.entries.len() }
    }

    /// Undoes or redoes one edit of `grid`, and returns the caret of the resulting state.
    pub(super) fn step_once(
        &mut self,
        direction: HistoryDirection,
        grid: &mut Grid,
    ) -> Option<Caret> {
        let index = match direction {
            HistoryDirection::Undo => self.applied_count.checked_sub(1)?,
            HistoryDirection::Redo => self.applied_count,
        };
        let entry = self.entries.get(index)?;
        self.applied_count = index + usize::from(direction == HistoryDirection::Redo);
        entry.patches[direction as usize].apply_to(grid);
        Some(entry.carets[direction as usize].clone())
    }
}
