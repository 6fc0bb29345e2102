//! Warnings about unexpected values, each reported to the host once.

use rustc_hash::FxHashMap;

use super::checks::{ANY_BYTE_RANGE, OverflowCheck, TruncationCheck, is_in_range};
use super::step::Arithmetic;
use super::{Context, Observer};
use crate::Vector;
use crate::syntax::instruction::Op;

/// Failed reads after which an infinite loop is assumed. Filling a whole playfield takes 2,000.
const MAX_EOF_READS: u32 = 10_000;
/// Bounds the cost of tracking, under which each non-ASCII access takes the slow path.
const MAX_TRACKED_ACCESSES: u32 = 1 << 16;

/// Unlike a [`super::RuntimeWarning`], each depends on a value and does not affect control flow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ValueWarning {
    /// A stored value fits in a cell neither as signed nor as unsigned.
    TruncatedValue {
        /// The value that the program wrote.
        value: i64,
        /// `value` wrapped to the cell type.
        stored: i64,
    },
    /// A stored byte was read back with the opposite sign.
    SignChanged {
        /// The value that the program wrote.
        value: i64,
        /// The value that it read back.
        loaded: i64,
        /// The position of the instruction that wrote `value`.
        writer: Vector,
    },
    /// The exact result does not fit in a word.
    Overflow {
        /// An addition, subtraction, multiplication or division.
        operation: Arithmetic,
        /// The left operand.
        a: i64,
        /// The right operand, from the top of the stack.
        b: i64,
    },
    /// `%` had a zero divisor in Befunge-93, which crashes `bef`.
    RemainderByZero,
    /// Funge-98's `&` skipped the minus sign of a negative number.
    IgnoredMinusSign {
        /// The positive number that was pushed.
        number: i64,
    },
    /// The program has repeatedly read at the end of its input.
    RepeatedEofRead {
        /// The number of failed reads.
        read_count: u32,
        /// Whether `&` consumed a line end, which the program may be waiting for.
        has_consumed_line_end: bool,
    },
}

/// The state that determines future warnings, in addition to [`super::RuntimeChecks`].
#[derive(Clone, Debug, Default)]
pub(super) struct WarningState {
    has_ignored_minus_sign: bool,
    eof_read_count: u32,
    tracked_access_count: u32,
    /// For each cell whose store changed a byte's sign: the value, and the writer's position.
    sign_changes: FxHashMap<Vector, (i64, Vector)>,
}

impl WarningState {
    /// Returns a value that changes whenever the state changes.
    pub(super) fn get_revision(&self) -> (bool, u32, u32) {
        (self.has_ignored_minus_sign, self.eof_read_count, self.tracked_access_count)
    }
}

impl<O: Observer + ?Sized> Context<'_, O> {
    /// Handles an operation that [`super::RuntimeChecks::allows_arithmetic`] rejected.
    #[cold]
    pub(super) fn check_arithmetic(&mut self, operation: Arithmetic, a: i64, b: i64) {
        let checks = &mut self.vm.checks;
        if operation == Arithmetic::Remainder {
            checks.remainder_by_zero = false;
            return self.issue_warning(ValueWarning::RemainderByZero);
        }
        checks.overflow = OverflowCheck::Full;
        if !checks.allows_arithmetic(operation, a, b) {
            checks.overflow = OverflowCheck::Off;
            self.issue_warning(ValueWarning::Overflow { operation, a, b });
        }
    }

    /// Handles a store that [`super::RuntimeChecks::allows_store`] rejected.
    #[cold]
    pub(super) fn check_store(&mut self, position: Vector, value: i64, stored: i64) {
        if !is_in_range(value, ANY_BYTE_RANGE) {
            self.stop_tracking(TruncationCheck::Off);
            return self.issue_warning(ValueWarning::TruncatedValue { value, stored });
        }
        // Programs use both signed and unsigned bytes, so only reading one back is reported.
        let sign_changes = &mut self.vm.warning_state.sign_changes;
        match value == stored {
            true => sign_changes.remove(&position),
            false => sign_changes.insert(position, (value, self.vm.thread.cursor.position)),
        };
        self.vm.checks.truncation = TruncationCheck::StoresAndLoads;
        self.count_tracked_access();
    }

    /// Handles a load that [`super::RuntimeChecks::allows_load`] rejected. A cell overwritten with
    /// ASCII passes that check, so its stale entry in `sign_changes` is harmless.
    #[cold]
    pub(super) fn check_load(&mut self, position: Vector, loaded: i64) {
        match self.vm.warning_state.sign_changes.get(&position) {
            Some(&(value, writer)) if !self.is_before_character_output() => {
                self.stop_tracking(TruncationCheck::Off);
                self.issue_warning(ValueWarning::SignChanged { value, loaded, writer });
            }
            _ => self.count_tracked_access(),
        }
    }

    #[cold]
    pub(super) fn report_ignored_minus_sign(&mut self, number: i64) {
        if !std::mem::replace(&mut self.vm.warning_state.has_ignored_minus_sign, true) {
            self.issue_warning(ValueWarning::IgnoredMinusSign { number });
        }
    }

    /// Must be called after each input instruction that read nothing.
    #[cold]
    pub(super) fn record_failed_read(&mut self) {
        let read_count = &mut self.vm.warning_state.eof_read_count;
        // Befunge-93's `&` also fails on text that is not a number.
        if !self.vm.console.input.is_empty() || *read_count == MAX_EOF_READS {
            return;
        }
        *read_count += 1;
        if let read_count @ MAX_EOF_READS = *read_count {
            let has_consumed_line_end = self.vm.console.has_consumed_line_end;
            self.issue_warning(ValueWarning::RepeatedEofRead { read_count, has_consumed_line_end });
        }
    }

    /// `,` prints the same byte regardless of its sign.
    fn is_before_character_output(&self) -> bool {
        let (cursor, space) = (self.vm.thread.cursor, &self.vm.space);
        let next_cell = space.get(space.wrap(cursor.position + cursor.delta));
        next_cell
            .is_some_and(|cell| Op::decode(cell, self.vm.dialect.language) == Op::OutputCharacter)
    }

    fn count_tracked_access(&mut self) {
        self.vm.warning_state.tracked_access_count += 1;
        if self.vm.warning_state.tracked_access_count == MAX_TRACKED_ACCESSES {
            self.stop_tracking(TruncationCheck::WideStores);
        }
    }

    fn stop_tracking(&mut self, remaining_check: TruncationCheck) {
        self.vm.checks.truncation = remaining_check;
        self.vm.warning_state.sign_changes = FxHashMap::default();
    }

    fn issue_warning(&mut self, warning: ValueWarning) {
        self.host.report_value_warning(self.vm.thread.cursor.position, warning);
    }
}
