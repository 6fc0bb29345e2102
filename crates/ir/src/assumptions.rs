//! The assumptions on which the validity of compiled code depends.

use funge_core::Vector;
use funge_core::vm::Thread;
use funge_core::vm::fingerprints::Binding;
use funge_core::vm::space::Space;

#[derive(Default)]
pub struct Assumptions {
    /// The index and value of each cell, code or data, that is assumed to be constant.
    pub cells: Vec<(usize, i64)>,
    pub wrap_lines: Vec<WrapLine>,
    /// The assumed binding of each fingerprint opcode.
    pub bindings: Vec<(u8, Binding)>,
}

/// A line through `start` along `delta` that is assumed to be blank outside the dense grid.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct WrapLine {
    pub start: Vector,
    pub delta: Vector,
}

impl WrapLine {
    /// Whether `position` is on the line. It has rare false positives and no false negatives.
    pub fn may_contain(&self, position: Vector) -> bool {
        let offset = position - self.start;
        offset.x.wrapping_mul(self.delta.y) == offset.y.wrapping_mul(self.delta.x)
    }
}

impl Assumptions {
    pub fn union<'a>(parts: impl Iterator<Item = &'a Self>) -> Self {
        fn sort_and_dedup<T: Ord>(items: &mut Vec<T>) {
            items.sort_unstable();
            items.dedup();
        }
        let mut merged = Self::default();
        for part in parts {
            merged.cells.extend(&part.cells);
            merged.wrap_lines.extend(&part.wrap_lines);
            merged.bindings.extend(&part.bindings);
        }
        sort_and_dedup(&mut merged.cells);
        sort_and_dedup(&mut merged.wrap_lines);
        merged.bindings.sort_unstable_by_key(|&(opcode, _)| opcode);
        merged.bindings.dedup();
        merged
    }

    pub fn has_cell(&self, index: usize) -> bool {
        self.cells.binary_search_by_key(&index, |&(cell_index, _)| cell_index).is_ok()
    }

    /// The indices of the cells whose values in `space` differ from the assumed ones.
    pub fn iter_changed_cells(&self, space: &Space) -> impl Iterator<Item = usize> {
        let current_cells = space.dense().cells();
        self.cells
            .iter()
            .filter(|&&(index, cell)| current_cells[index] != cell)
            .map(|&(index, _)| index)
    }

    pub fn are_wrap_lines_valid(&self, space: &Space) -> bool {
        self.wrap_lines.iter().all(|wrap| space.find_reentry(wrap.start, wrap.delta).is_some())
    }

    #[inline]
    pub fn iter_rebound_opcodes(&self, thread: &Thread) -> impl Iterator<Item = u8> {
        let has_changed = |&&(opcode, binding): &&_| thread.bindings.get(opcode) != Some(binding);
        self.bindings.iter().filter(has_changed).map(|&(opcode, _)| opcode)
    }
}
