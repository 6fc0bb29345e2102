//! Guards that exit before the first arithmetic overflow, so that the interpreter reports it.

use funge_core::syntax::dialect::WordType;
use funge_core::vm::step::Arithmetic::{self, Add, Divide, Multiply, Subtract};
use funge_core::vm::{HEADROOM_RANGE, OverflowCheck};

use super::{Target, Tracer};
use crate::graph::{Check, Effect};
use crate::profile::NARROW_FACTOR;
use crate::values::{Bounds, Expression, Value};

const HEADROOM: Bounds = Bounds::new(HEADROOM_RANGE.0, HEADROOM_RANGE.1);
/// Addends that need no guard: from [`HEADROOM`], overflow is more than 2^50 such additions away.
const SMALL_ADDEND: Bounds = Bounds::new(-(1 << 12), 1 << 12);
/// A smaller constant factor is common in the arms of a branch, where a speculative guard would
/// prevent if-conversion.
const MIN_NARROWING_CONSTANT: i64 = 5;

impl Tracer<'_> {
    /// `result` is the value of `operation` on `a` and `b` in 64 bits.
    pub(super) fn guard_overflow(
        &mut self,
        operation: Arithmetic,
        [a, b]: [Value; 2],
        result: Value,
    ) {
        let (check, word) = (self.vm.checks().overflow, self.vm.dialect().word);
        if check == OverflowCheck::Off || !matches!(operation, Add | Subtract | Multiply | Divide) {
            return;
        }
        let [a, b] = [a, b].map(|operand| self.apply_guarded_bounds(operand));
        let values = &self.graph.values;
        let [a_bounds, b_bounds] = [a, b].map(|operand| values.get_bounds(operand));
        let exact_bounds = Bounds::compute_result(operation, a_bounds, b_bounds);
        if word == WordType::I32 {
            // On 32-bit operands, `result` is exact.
            if operation != Divide || b_bounds.contains(-1) {
                self.guard_overflow_range(result, Bounds::from_cell_type(word.to_cell_type()));
            }
            return;
        }
        let has_small_operand =
            SMALL_ADDEND.contains_bounds(a_bounds) || SMALL_ADDEND.contains_bounds(b_bounds);
        let constant_factor = [(a, b), (b, a)]
            .into_iter()
            .find_map(|(operand, factor)| Some((operand, values.as_constant(factor)?)));
        match (check, operation) {
            (OverflowCheck::Full, Divide) if b_bounds.contains(-1) => {
                self.guard_overflow_range(a, Bounds::new(i64::MIN + 1, i64::MAX));
            }
            (_, Divide) => {}
            (OverflowCheck::Full, _) if exact_bounds.is_some() => {}
            (OverflowCheck::Full, _) => {
                self.emit_guard(Check::NoOverflow { operation, a, b, result })
            }
            _ if exact_bounds.is_some_and(|bounds| HEADROOM.contains_bounds(bounds)) => {}
            (_, Add | Subtract) if has_small_operand => {}
            // Two operands from `HEADROOM` cannot wrap back into it.
            (_, Add | Subtract) => self.guard_overflow_range(result, HEADROOM),
            _ if let Some((operand, factor)) = constant_factor => {
                if factor.unsigned_abs() > 1 {
                    let max = (HEADROOM.max / factor).abs();
                    self.guard_overflow_range(operand, Bounds::new(-max, max));
                }
            }
            _ => {
                if exact_bounds.is_none() {
                    self.emit_guard(Check::NoOverflow { operation, a, b, result });
                }
                self.guard_overflow_range(result, HEADROOM);
            }
        }
    }

    /// Speculates that `factors` stay within [`NARROW_FACTOR`], which is cheaper to check than
    /// their product and the sums that use it.
    pub(super) fn narrow_factors(&mut self, factors: [Value; 2]) -> [Value; 2] {
        let factors = factors.map(|factor| self.apply_guarded_bounds(factor));
        let bounds = factors.map(|factor| self.graph.values.get_bounds(factor));
        let is_safe = Bounds::compute_result(Multiply, bounds[0], bounds[1])
            .is_some_and(|it| HEADROOM.contains_bounds(it));
        let is_speculative = !is_safe
            && self.budget.target != Target::Bytecode
            && self.vm.checks().overflow != OverflowCheck::Off
            && self
                .get_current_index()
                .is_some_and(|cell| !self.profile.wide_products.contains(&cell))
            && factors.iter().all(|&factor| {
                self.graph.values.as_constant(factor).is_none_or(|it| it >= MIN_NARROWING_CONSTANT)
            });
        factors.map(
            |factor| if is_speculative { self.guard_bounds(factor, NARROW_FACTOR) } else { factor },
        )
    }

    /// A sum of two values from [`HEADROOM`] cannot overflow: its guard only keeps later operands
    /// in range. So the guard is redundant if the current branch consumes the sum, as in `-!` or
    /// `-_`.
    pub(super) fn remove_guard_of_consumed_sum(&mut self) {
        let Some(&Effect::Guard(check @ Check::NoOverflowInRange(sum, HEADROOM), _)) =
            self.current_block_mut().effects.last()
        else {
            return;
        };
        let values = &self.graph.values;
        // A value that depends on the sum was created after it.
        let is_live =
            |&value: &Value| value.index() >= sum.index() && values.as_constant(value).is_none();
        if matches!(values.get_expression(sum), Expression::Arithmetic(Add | Subtract, ..))
            && !self.path.snapshot.pushed_values.iter().any(is_live)
        {
            self.current_block_mut().effects.pop();
            self.path.passed_checks.retain(|&passed_check| passed_check != check);
        }
    }

    /// Guards that `value`, which does not come from checked arithmetic, is within [`HEADROOM`].
    pub(super) fn guard_headroom(&mut self, value: Value) {
        if self.vm.checks().overflow == OverflowCheck::Headroom {
            self.guard_overflow_range(value, HEADROOM);
        }
    }

    /// Unlike [`Self::guard_bounds`], leaves `value` in the form that simplification recognises.
    fn guard_overflow_range(&mut self, value: Value, bounds: Bounds) {
        if !bounds.contains_bounds(self.graph.values.get_bounds(value)) {
            self.emit_guard(Check::NoOverflowInRange(value, bounds));
        }
    }
}
