//! One byte of flags for each cell of the dense grid, which compiled code can test.

use funge_core::Vector;
use funge_core::vm::space::{DenseLayout, Space};

/// Compiled code assumes that the cell is constant.
pub const ASSUMED: u8 = 1 << 0;
/// Compiled code keeps a copy of the cell in a register.
pub const PROMOTED: u8 = 1 << 1;
/// Compiled code has an entry at the cell.
pub const ENTRY: u8 = 1 << 2;
/// The interpreter has executed the cell while profiling.
pub const EXECUTED: u8 = 1 << 3;
pub const CHANGED: u8 = 1 << 4;
/// The cell changes too often to be assumed constant.
pub const VOLATILE: u8 = 1 << 5;
/// A `p` with a computed address writes the cell, so it cannot be promoted to a register.
pub const INDEXED: u8 = 1 << 6;

/// A `p` with a computed address must take a side exit before it writes such a cell.
pub const WATCHED: u8 = ASSUMED | PROMOTED;

pub struct CellFlagTable {
    layout: DenseLayout,
    /// Allocated as zeroed pages, so only the pages in use are resident.
    flags: Vec<u8>,
}

impl CellFlagTable {
    pub fn new(layout: DenseLayout) -> Self {
        Self { layout, flags: vec![0; layout.region().volume() as usize] }
    }

    pub fn layout(&self) -> DenseLayout {
        self.layout
    }

    /// Whether the table has the layout of `space`. The dense grid only grows, so comparing sizes
    /// is sufficient.
    #[inline]
    pub fn matches_space(&self, space: &Space) -> bool {
        self.flags.len() == space.dense().cells().len()
    }

    pub fn as_ptr(&self) -> *const u8 {
        self.flags.as_ptr()
    }

    #[inline]
    pub fn get_index(&self, position: Vector) -> Option<usize> {
        self.layout.get_index(position)
    }

    /// Whether the cell has any of `flags`.
    #[inline]
    pub fn has_any(&self, index: usize, flags: u8) -> bool {
        self.flags[index] & flags != 0
    }

    /// Whether any cell in `indices` has any of `flags`; `None` if the range is out of bounds.
    #[inline]
    pub fn has_any_in_range(&self, indices: std::ops::Range<usize>, flags: u8) -> Option<bool> {
        Some(self.flags.get(indices)?.iter().fold(0, |combined, cell| combined | cell) & flags != 0)
    }

    #[inline]
    pub fn set(&mut self, index: usize, flags: u8) {
        self.flags[index] |= flags;
    }

    pub fn clear(&mut self, index: usize, flags: u8) {
        self.flags[index] &= !flags;
    }

    /// Sets `VOLATILE` only on the second change, because most constants are stored once.
    #[inline]
    pub fn record_change(&mut self, index: usize) {
        self.set(index, if self.has_any(index, CHANGED) { VOLATILE } else { CHANGED });
    }
}
