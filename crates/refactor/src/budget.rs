//! The budget of the layout search, counted in work units rather than time for determinism.

use std::cell::Cell;

/// One unit is the cost of expanding one maze router state, about 0.1 microseconds.
pub(crate) struct Budget(Cell<usize>);

/// Work units per layout cell for planning a shift, and for verifying a layout.
pub(crate) const SHIFT_COST_PER_CELL: usize = 5;
pub(crate) const CHECK_COST_PER_CELL: usize = 8;

impl Budget {
    pub(crate) fn new(work_units: usize) -> Self {
        Self(Cell::new(work_units))
    }

    pub(crate) fn get_remaining(&self) -> usize {
        self.0.get()
    }

    /// Subtracts `work_units`. Returns `false` if the budget is exhausted.
    pub(crate) fn spend(&self, work_units: usize) -> bool {
        self.0.set(self.get_remaining().saturating_sub(work_units));
        self.get_remaining() > 0
    }
}
