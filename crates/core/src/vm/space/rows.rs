//! Operations on index ranges of the dense array.

use std::ops::Range;

use super::Space;
use crate::syntax::dialect::CellType;

impl Space {
    /// Stores successive `values` in the cells at `indices`.
    #[inline(always)]
    pub(crate) fn write_row(&mut self, indices: Range<usize>, values: impl Iterator<Item = i64>) {
        let is_i64 = self.cell_type == CellType::I64;
        match self.dense.get_uncached_cells(&indices).filter(|_| is_i64) {
            Some(cells) => {
                cells[indices].iter_mut().zip(values).for_each(|(cell, value)| *cell = value)
            }
            None => {
                indices.zip(values).for_each(|(index, value)| self.replace_in_array(index, value))
            }
        }
    }

    /// `from` and `to` must not overlap.
    #[inline]
    pub(crate) fn copy_row(&mut self, from: Range<usize>, to: Range<usize>) {
        match self.dense.get_uncached_cells(&to) {
            Some(cells) => cells.copy_within(from, to.start),
            None => from
                .zip(to)
                .for_each(|(from, to)| self.dense.replace_at(to, self.dense.cells()[from])),
        }
    }
}
