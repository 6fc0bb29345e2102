//! Fast paths for strings and rows of cells. Each has exactly the same effect as processing the
//! values one at a time.

use std::ops::Range;

use super::operands::iter_line;
use crate::Vector;
use crate::syntax::dialect::CellType;
use crate::vm::{Context, Stop};

impl Context<'_> {
    /// Returns the indices of `count` cells eastwards from `start`, if they are in the array, need
    /// no truncation, are not observed, and one step per cell is within the step limit.
    #[inline(always)]
    pub(super) fn get_fast_path_row(
        &self,
        start: Vector,
        count: usize,
        is_write: bool,
    ) -> Option<Range<usize>> {
        let row = self.vm.space.dense().get_row_suffix(start).filter(|row| count <= row.len())?;
        let row = row.start..row.start + count;
        let is_eligible = self.vm.dialect().cell == CellType::I64
            && self.vm.can_charge_steps(count as u64)
            && !self.observer.observes_cells(row.clone(), is_write);
        is_eligible.then_some(row)
    }

    /// Writes `count` of `values` eastwards from `start`, and charges one step per cell.
    #[inline(always)]
    pub(super) fn write_row(
        &mut self,
        start: Vector,
        count: usize,
        values: impl Iterator<Item = i64>,
    ) -> Result<(), Stop> {
        let Some(row) = self.get_fast_path_row(start, count, true) else {
            let mut cells = iter_line(start, Vector::EAST).zip(values).take(count);
            return cells.try_for_each(|(position, value)| self.write_charged(position, value));
        };
        self.vm.space.write_row(row, values);
        self.vm.charge_steps(count as u64)
    }

    /// Lets `edit` replace the top `N` strings by values that are no longer in total. It receives
    /// the values in stack order and the index of each terminator, the top string's first.
    #[inline]
    pub(super) fn edit_strings<const N: usize, R>(
        &mut self,
        edit: impl FnOnce(&mut Vec<i64>, [usize; N]) -> R,
    ) -> Result<R, Stop> {
        if let Some(values) = self.vm.thread.stack.as_vec_mut()
            && let Some(terminators) = find_terminators::<N>(values)
        {
            let length = values.len() - terminators[N - 1] - N;
            let result = edit(values, terminators);
            return self.charge_value_steps(length).map(|()| result);
        }
        // The stack is in queue form, or a string has no explicit terminator.
        let mut values = Vec::new();
        for _ in 0..N {
            values.append(&mut self.pop_string()?);
            values.push(0);
        }
        values.reverse();
        let terminators = find_terminators(&values).expect("each string has a zero terminator");
        let result = edit(&mut values, terminators);
        self.vm.reserve_stack(values.len() as u64)?;
        self.push_all(values);
        Ok(result)
    }
}

#[inline]
fn find_terminators<const N: usize>(values: &[i64]) -> Option<[usize; N]> {
    let (mut terminators, mut end) = ([0; N], values.len());
    for terminator in &mut terminators {
        end = values[..end].iter().rposition(|&value| value == 0)?;
        *terminator = end;
    }
    Some(terminators)
}
