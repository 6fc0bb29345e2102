//! The run-time checks that are still enabled. Fast paths test the same conditions, and defer a
//! step that fails one to the slow path, which issues the [`super::ValueWarning`].

use crate::Dialect;
use crate::syntax::dialect::{CellType, WordType};
use crate::vm::step::Arithmetic;

/// The inclusive range that values stay in under [`OverflowCheck::Headroom`].
pub const HEADROOM_RANGE: (i64, i64) = (-(1 << 61), (1 << 61) - 1);
/// The values that have the same representation as signed and as unsigned bytes.
const ASCII_RANGE: (i64, i64) = (0, 127);
/// The values that a signed or an unsigned byte represents.
pub(super) const ANY_BYTE_RANGE: (i64, i64) = (-128, 255);

/// The enabled checks. Code compiled under one value of this type must not run under another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RuntimeChecks {
    /// How arithmetic results are checked for overflow.
    pub overflow: OverflowCheck,
    /// Whether `%` with a zero divisor would issue a warning.
    pub remainder_by_zero: bool,
    pub(super) truncation: TruncationCheck,
    cell: CellType,
    word: WordType,
}

/// The state of the arithmetic overflow check.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OverflowCheck {
    /// All values so far are within [`HEADROOM_RANGE`], so adding a small number cannot overflow.
    Headroom,
    /// Any operation may overflow.
    Full,
    /// The warning has been issued.
    Off,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum TruncationCheck {
    /// No store has been truncated.
    Stores,
    /// A store has changed the sign of a byte, so reading that cell would issue the warning.
    StoresAndLoads,
    /// The tracking budget is exhausted: only a value outside `ANY_BYTE_RANGE` is reported.
    WideStores,
    Off,
}

impl RuntimeChecks {
    /// The checks at the start of a run.
    pub fn new(dialect: Dialect) -> Self {
        Self {
            overflow: match dialect.word {
                WordType::I64 => OverflowCheck::Headroom,
                WordType::I32 => OverflowCheck::Full,
            },
            remainder_by_zero: !dialect.language.is_98(),
            truncation: match dialect.cell {
                CellType::I64 => TruncationCheck::Off,
                _ => TruncationCheck::Stores,
            },
            cell: dialect.cell,
            word: dialect.word,
        }
    }

    /// The inclusive range of values that a fast path may store; `None` allows all.
    #[inline(always)]
    pub fn get_store_range(&self) -> Option<(i64, i64)> {
        match self.truncation {
            TruncationCheck::Off => None,
            TruncationCheck::Stores => Some(self.cell.get_value_range()),
            TruncationCheck::StoresAndLoads => Some(ASCII_RANGE),
            TruncationCheck::WideStores => Some(ANY_BYTE_RANGE),
        }
    }

    /// The inclusive range of values that a fast path may load; `None` allows all.
    #[inline(always)]
    pub fn get_load_range(&self) -> Option<(i64, i64)> {
        (self.truncation == TruncationCheck::StoresAndLoads).then_some(ASCII_RANGE)
    }

    /// Whether a fast path may store `value` without the truncation check.
    #[inline(always)]
    pub fn allows_store(&self, value: i64) -> bool {
        is_in_range(value, ASCII_RANGE)
            || self.get_store_range().is_none_or(|it| is_in_range(value, it))
    }

    /// Whether a fast path may load `value` without the sign-change check.
    #[inline(always)]
    pub fn allows_load(&self, value: i64) -> bool {
        self.get_load_range().is_none_or(|range| is_in_range(value, range))
    }

    /// Whether a fast path may apply `operation` to `a` and `b` without updating these checks.
    #[inline(always)]
    pub fn allows_arithmetic(&self, operation: Arithmetic, a: i64, b: i64) -> bool {
        let result = match operation {
            Arithmetic::Add => a.checked_add(b),
            Arithmetic::Subtract => a.checked_sub(b),
            Arithmetic::Multiply => a.checked_mul(b),
            Arithmetic::Divide if b == -1 => a.checked_neg(),
            Arithmetic::Remainder => return b != 0 || !self.remainder_by_zero,
            Arithmetic::Divide | Arithmetic::Greater | Arithmetic::Equal => return true,
        };
        // Most results fit in 32 bits, which avoids loading `self.overflow`.
        result.is_some_and(|result| i32::try_from(result).is_ok())
            || match self.overflow {
                OverflowCheck::Headroom => result.is_some_and(|it| is_in_range(it, HEADROOM_RANGE)),
                OverflowCheck::Full => result.is_some_and(|it| self.word.wrap(it) == it),
                OverflowCheck::Off => true,
            }
    }

    /// Must be called for each `value` that is not the result of checked arithmetic.
    #[inline(always)]
    pub(super) fn record_value(&mut self, value: i64) {
        if !is_in_range(value, HEADROOM_RANGE) && self.overflow == OverflowCheck::Headroom {
            self.overflow = OverflowCheck::Full;
        }
    }
}

#[inline(always)]
pub(super) fn is_in_range(value: i64, (min, max): (i64, i64)) -> bool {
    (min..=max).contains(&value)
}
