//! Implementations of stack-only instructions, in forms that a compiler can translate.

use crate::vm::{Context, Stop};

/// Executes an instruction; `false` reflects.
pub type InstructionHandler = fn(&mut Context<'_>) -> Result<bool, Stop>;

/// A [`Formula`]'s popped operands, top last, which it overwrites with the results to push.
pub type Operands = [i64; 4];

/// The implementation of an instruction that does not access Funge-space or the cursor.
#[derive(Debug)]
pub enum StackOperation {
    /// An arbitrary function, which can be called but not inspected.
    Opaque(InstructionHandler),
    /// Reorders, duplicates or drops the top values.
    Shuffle {
        /// The number of values popped.
        pop_count: usize,
        /// The indices of the popped values to push, in order; the deepest value has index 0.
        order: &'static [usize],
    },
    /// A pure function of the popped values.
    Formula(Formula),
    /// Pops a count `n`. If more than `|n|` values remain and `order(n)` is `Some`, `handler` is
    /// equivalent to that shuffle of the top `|n| + 1` values.
    IndexedShuffle {
        /// The implementation for every count.
        handler: InstructionHandler,
        /// Returns the equivalent shuffle order for a count, if there is one.
        order: fn(i8) -> Option<Vec<usize>>,
    },
}

/// A pure function of its operands.
#[derive(Debug)]
pub struct Formula {
    /// The number of operands; at most the length of [`Operands`].
    pub pop_count: usize,
    /// The number of results; at most the length of [`Operands`].
    pub push_count: usize,
    /// Each result is a constant plus a multiple of each operand.
    pub is_linear: bool,
    /// Replaces the operands by the results, in place.
    pub apply: fn(&mut Operands),
}

impl StackOperation {
    /// Executes the operation; `false` reflects.
    #[inline(always)]
    pub(super) fn execute(&self, cx: &mut Context<'_>) -> Result<bool, Stop> {
        match self {
            Self::Opaque(handler) | Self::IndexedShuffle { handler, .. } => return handler(cx),
            Self::Shuffle { pop_count, order } => apply_shuffle(cx, *pop_count, order),
            Self::Formula(formula) => apply_formula(cx, formula),
        }
        Ok(true)
    }
}

#[inline(never)]
fn apply_shuffle(cx: &mut Context<'_>, pop_count: usize, order: &[usize]) {
    let operands = pop_operands(cx, pop_count);
    cx.push_all(order.iter().map(|&index| operands[index]));
}

#[inline(never)]
fn apply_formula(cx: &mut Context<'_>, formula: &Formula) {
    let mut operands = pop_operands(cx, formula.pop_count);
    (formula.apply)(&mut operands);
    cx.push_all(operands[..formula.push_count].iter().copied());
}

#[inline]
pub(super) fn pop_operands(cx: &mut Context<'_>, count: usize) -> Operands {
    let mut operands = Operands::default();
    operands[..count].iter_mut().rev().for_each(|operand| *operand = cx.pop());
    operands
}
