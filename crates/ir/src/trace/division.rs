//! Speculation that makes division cheaper.

use funge_core::Vector;
use funge_core::vm::step::Arithmetic::{self, Greater, Multiply, Remainder, Subtract};
use funge_core::vm::step::Machine;

use super::{Target, Tracer};
use crate::graph::{Check, Effect};
use crate::profile::{DIVISION_BOUNDS, EXACT_IN_F32, EXACT_IN_F64, NARROW_DIVISION, NON_NEGATIVE};
use crate::values::{Bounds, Expression, Value};

impl Tracer<'_> {
    pub(super) fn trace_division(&mut self, operation: Arithmetic, a: Value, b: Value) -> Value {
        let is_speculative = self.budget.target != Target::Bytecode;
        let (a, b) = if is_speculative { self.narrow_division(a, b) } else { (a, b) };
        let may_be_zero = self.graph.values.get_bounds(b).contains(0);
        if operation == Remainder && may_be_zero && self.vm.checks().remainder_by_zero {
            self.emit_guard(Check::NonZero(b));
        }
        let position = self.step_start.point.cursor.position;
        let site = self.profile.get_site(position);
        let values = &self.graph.values;
        let is_power_of_two =
            values.as_constant(b).is_some_and(|divisor| divisor.count_ones() == 1);
        let (dividend, divisor) = (values.get_bounds(a), values.get_bounds(b));
        let may_be_less = (0..divisor.max).contains(&dividend.min) && divisor.min > 0;
        if is_speculative
            && operation == Remainder
            && site.has_binary_quotient()
            && may_be_less
            && !is_power_of_two
        {
            return self.reduce_by_subtraction(a, b);
        }
        let result = self.graph.values.make_arithmetic(operation, a, b);
        self.path.last_division = Some((result, position));
        result
    }

    /// The cheapest equivalent of `condition` for a branch. Floating-point division has higher
    /// throughput and latency, so it is used where a remainder is only tested, as in trial
    /// division.
    pub(super) fn simplify_condition(&mut self, condition: Value) -> Value {
        let values = &self.graph.values;
        let Expression::Arithmetic(Remainder, a, b) = values.get_expression(condition) else {
            return condition;
        };
        let is_exact = [a, b].iter().all(|&it| EXACT_IN_F64.contains_bounds(values.get_bounds(it)));
        let is_live = self.step_start.pushed_values.iter().rev().skip(1).any(|&it| it == condition)
            || self.path.cell_values.iter().any(|&(_, it)| it == condition);
        if !is_exact || is_live || values.get_bounds(b).min <= 0 || values.as_constant(b).is_some()
        {
            return condition;
        }
        let (a, b) = match self.path.last_division {
            Some((result, position))
                if result == condition && self.count_exceeded_bounds(position) == 0 =>
            {
                (self.tighten_guard(a, position), self.tighten_guard(b, position))
            }
            _ => (a, b),
        };
        self.graph.values.make_remainder_test(a, b)
    }

    /// Narrows `operand` to the exact range of `f32`, if its guard at `division_position` can still
    /// be changed. The guard must fail there, so that the profile records the cause.
    fn tighten_guard(&mut self, operand: Value, division_position: Vector) -> Value {
        let Expression::Refined(value, known_bounds) = self.graph.values.get_expression(operand)
        else {
            return operand;
        };
        let tight_bounds = Bounds { max: known_bounds.max.min(EXACT_IN_F32.max), ..known_bounds };
        let required_check = Check::InRange(value, tight_bounds);
        if !self.path.passed_checks.iter().any(|passed_check| passed_check.implies(required_check))
        {
            let guard =
                self.current_block_mut().effects.iter_mut().rev().find_map(|effect| match effect {
                    Effect::Guard(check, exit)
                        if exit.snapshot.point.cursor.position == division_position =>
                    {
                        required_check.implies(*check).then_some(check)
                    }
                    _ => None,
                });
            let Some(guard) = guard.filter(|_| tight_bounds.min < tight_bounds.max) else {
                return operand;
            };
            *guard = required_check;
            self.path.passed_checks.push(required_check);
        }
        self.graph.values.refine_bounds(value, tight_bounds)
    }

    /// The number of [`DIVISION_BOUNDS`] that the division at `position` has exceeded.
    fn count_exceeded_bounds(&self, position: Vector) -> usize {
        let cell = self.profile.cell_flags.get_index(position);
        cell.and_then(|cell| self.profile.wide_divisions.get(&cell)).copied().unwrap_or(0)
    }

    /// Computes `a % b`, speculating that the quotient is 0 or 1.
    fn reduce_by_subtraction(&mut self, a: Value, b: Value) -> Value {
        let values = &mut self.graph.values;
        let (is_less, difference) =
            (values.make_arithmetic(Greater, b, a), values.make_arithmetic(Subtract, a, b));
        let is_reduced = values.make_arithmetic(Greater, b, difference);
        let remainder = values.make_select(is_less, [a, difference]);
        let bounds = Bounds::new(0, values.get_bounds(b).max - 1);
        self.emit_guard(Check::NonZero(is_reduced));
        self.graph.values.refine_bounds(remainder, bounds)
    }

    /// Speculates that the operands of a division stay within their profiled bounds.
    fn narrow_division(&mut self, a: Value, b: Value) -> (Value, Value) {
        let b = self.speculate_constant(b, 2).map_or(b, |divisor| self.make_constant(divisor));
        let (values, position) = (&self.graph.values, self.step_start.point.cursor.position);
        // The narrowest bounds benefit only a remainder test; `simplify_condition` applies them.
        let Some(&bounds) = DIVISION_BOUNDS.get(self.count_exceeded_bounds(position).max(1)) else {
            return (a, b);
        };
        let is_stable =
            self.profile.get_site(position).has_stable_divisor() || values.is_stable_divisor(b);
        let is_product = matches!(values.get_expression(a), Expression::Arithmetic(Multiply, ..));
        match values.as_constant(b) {
            Some(..=1) => (a, b),
            Some(_) if values.as_constant(a).is_some() => (a, b),
            // The cost of a shift does not depend on the magnitude of the dividend.
            Some(divisor) if divisor.count_ones() == 1 => (self.guard_bounds(a, NON_NEGATIVE), b),
            Some(_) if bounds != NARROW_DIVISION => (self.guard_bounds(a, NON_NEGATIVE), b),
            Some(_) => (self.guard_bounds(a, bounds), b),
            // A product is likely to exceed any bounds, and unlikely to be only tested.
            None if is_product && is_stable => (a, self.graph.values.make_stable_divisor(b)),
            None if is_product => {
                (self.guard_bounds(a, NON_NEGATIVE), self.guard_bounds(b, Bounds::new(1, i64::MAX)))
            }
            None => {
                (self.guard_bounds(a, bounds), self.guard_bounds(b, Bounds { min: 1, ..bounds }))
            }
        }
    }
}
