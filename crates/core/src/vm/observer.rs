//! Callbacks for the events of a run.

use std::ops::Range;

use super::Vm;
use crate::Vector;
use crate::vm::host::Permission;
use crate::vm::step::Arithmetic;

/// An operation that is legal but usually unintended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum RuntimeWarning {
    /// The IP executed a cell that is not an instruction of the dialect.
    UnknownInstruction {
        /// The value of the executed cell.
        cell: i64,
    },
    /// A read outside the playfield, which returns 0.
    OutOfBoundsRead {
        /// The absolute position that was read.
        target: Vector,
    },
    /// A write outside the playfield, which is discarded.
    OutOfBoundsWrite {
        /// The absolute position that was written.
        target: Vector,
    },
    /// A fingerprint instruction with no binding.
    UnloadedInstruction {
        /// The instruction's character, from `A` to `Z`.
        opcode: u8,
    },
    /// `(` or `)` named a fingerprint that funge does not implement.
    UnknownFingerprint {
        /// The id built from the popped name.
        id: i64,
    },
    /// An instruction required this permission, which the run lacks.
    PermissionDenied(Permission),
}

impl RuntimeWarning {
    /// Returns a single-bit mask that identifies the kind. Each permission is a separate kind.
    pub fn get_kind_mask(self) -> u32 {
        1 << match self {
            Self::UnknownInstruction { .. } => 0,
            Self::OutOfBoundsRead { .. } | Self::OutOfBoundsWrite { .. } => 1,
            Self::UnloadedInstruction { .. } => 2,
            Self::UnknownFingerprint { .. } => 3,
            Self::PermissionDenied(permission) => 4 + permission as u32,
        }
    }
}

/// Receives the events of a run. Methods left at their defaults have no cost, and `()` observes
/// nothing.
#[allow(unused_variables)]
pub trait Observer: AsObserver {
    /// `false` guarantees that [`Self::before_step`] is a no-op, so that calls may be omitted.
    #[inline(always)]
    fn observes_steps(&self) -> bool {
        true
    }

    /// Called before the current thread executes `cell`. `false` stops the run with
    /// [`super::Stop::ObserverStopped`]; on resumption, it is called again for the same step.
    #[inline(always)]
    fn before_step(&mut self, vm: &Vm, cell: i64) -> bool {
        true
    }

    /// Called before each iteration of `k`, whose operand is `cell` at `position`.
    #[inline(always)]
    fn before_repeat(&mut self, vm: &Vm, position: Vector, cell: i64) {}

    /// Called before `k` repeats an instruction `count` times. `false` ends the run with
    /// [`super::Stop::NeedsHost`] before the first iteration.
    #[inline(always)]
    fn allows_repeat(&mut self, count: u64) -> bool {
        true
    }

    /// The instruction at `call_site` called the subroutine that starts at `entry`.
    #[inline(always)]
    fn on_call(&mut self, call_site: Vector, entry: Vector) {}

    /// A subroutine returned to `call_site`.
    #[inline(always)]
    fn on_return(&mut self, call_site: Vector) {}

    /// The cursor skipped the blanks from `from` up to `to`, wrapping if `to` is behind `from`.
    #[inline(always)]
    fn on_skip(&mut self, from: Vector, delta: Vector, to: Vector, in_comment: bool) {}

    /// The cursor skipped one cell, or one run of blanks, in a comment.
    #[inline(always)]
    fn on_comment_cell(&mut self) {}

    /// The cell at `position` affected control flow without executing: `;` or the operand of `0k`.
    #[inline(always)]
    fn on_unexecuted_cell(&mut self, position: Vector) {}

    /// `false` guarantees that [`Self::on_read`] (or [`Self::on_write`], if `is_write`) ignores
    /// these `indices` of the dense array, so that row operations may omit the calls.
    #[inline(always)]
    fn observes_cells(&self, indices: Range<usize>, is_write: bool) -> bool {
        true
    }

    /// The cell at `position` was read as data.
    #[inline(always)]
    fn on_read(&mut self, position: Vector, value: i64) {}

    /// A cell changed from `old_value` to `stored_value`: `value` wrapped to the cell type.
    #[inline(always)]
    fn on_write(&mut self, position: Vector, old_value: i64, stored_value: i64, value: i64) {}

    /// The step applied `operation` to `a` and `b`, where `b` was on top of the stack.
    #[inline(always)]
    fn on_arithmetic(&mut self, operation: Arithmetic, a: i64, b: i64) {}

    /// The step compared a value with zero.
    #[inline(always)]
    fn on_zero_test(&mut self, is_zero: bool) {}

    /// The step used `number` as a concrete operand, such as a distance, a count or a target.
    #[inline(always)]
    fn on_resolve(&mut self, number: i64) {}

    /// Called for every `warning`, whereas the host receives only the first of each kind.
    #[inline(always)]
    fn on_runtime_warning(&mut self, warning: RuntimeWarning) {}
}

/// Converts to `dyn Observer`, so that non-generic code can serve every observer.
pub trait AsObserver {
    fn as_observer(&mut self) -> &mut dyn Observer;
}

impl<O: Observer> AsObserver for O {
    fn as_observer(&mut self) -> &mut dyn Observer {
        self
    }
}

impl Observer for () {
    #[inline(always)]
    fn observes_cells(&self, _indices: Range<usize>, _is_write: bool) -> bool {
        false
    }

    #[inline(always)]
    fn observes_steps(&self) -> bool {
        false
    }
}
