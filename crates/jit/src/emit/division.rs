//! Lowers division to the cheapest instructions that the operands' bounds allow.

use std::cell::Cell;
use std::rc::Rc;

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::types::{F32, F64, I32, I64};
use cranelift_codegen::ir::{self, InstBuilder};
use funge_core::vm::step::Arithmetic;

use super::{Emitter, WORD_SIZE, create_block_with_parameters};
use funge_ir::profile::{EXACT_IN_F32, NARROW_DIVISION};
use funge_ir::values::{Expression, Value};

impl Emitter<'_, '_> {
    pub(super) fn emit_quotient(&mut self, a: Value, b: Value) -> ir::Value {
        let Some(divisor) = self.job.graph.values.as_constant(b) else {
            return self.emit_division(Arithmetic::Divide, a, b);
        };
        let quotient = self.divide_by_constant(a, divisor.unsigned_abs());
        if divisor < 0 { self.builder.ins().ineg(quotient) } else { quotient }
    }

    pub(super) fn emit_remainder(&mut self, a: Value, b: Value) -> ir::Value {
        let values = &self.job.graph.values;
        let (dividend, divisor) = (self.emit_value(a), values.as_constant(b));
        if let Some(divisor @ 1..) = divisor
            && divisor.count_ones() == 1
            && values.get_bounds(a).min >= 0
        {
            return self.builder.ins().band_imm_s(dividend, divisor - 1);
        }
        // Reuse the quotient if the program also computes it.
        let existing_quotient = values.find(Expression::Arithmetic(Arithmetic::Divide, a, b));
        let quotient = match existing_quotient {
            Some(quotient) if divisor.is_some() || values.get_bounds(b).min > 0 => {
                self.emit_value(quotient)
            }
            _ if divisor.is_some() => self.emit_quotient(a, b),
            _ => return self.emit_division(Arithmetic::Remainder, a, b),
        };
        let product = match divisor {
            Some(divisor) => self.multiply_by_constant(quotient, divisor),
            None => {
                let divisor = self.emit_value(b);
                self.builder.ins().imul(quotient, divisor)
            }
        };
        self.builder.ins().isub(dividend, product)
    }

    /// Tests `a % b != 0` in floating point. Within the operands' bounds, rounding cannot make a
    /// fractional quotient an integer.
    pub(super) fn emit_remainder_test(
        &mut self,
        a: Value,
        b: Value,
        is_negated: bool,
    ) -> ir::Value {
        let fits_f32 = [a, b]
            .iter()
            .all(|&it| EXACT_IN_F32.contains_bounds(self.job.graph.values.get_bounds(it)));
        let float_type = if fits_f32 { F32 } else { F64 };
        let [a, b] = [a, b].map(|it| self.emit_value(it));
        let [a, b] = [a, b].map(|it| self.builder.ins().fcvt_from_sint(float_type, it));
        let quotient = self.builder.ins().fdiv(a, b);
        // Floats of this magnitude have no fraction bits, so adding it rounds to an integer.
        let rounding_constant = match fits_f32 {
            true => self.builder.ins().f32const((1 << 23) as f32),
            false => self.builder.ins().f64const((1u64 << 52) as f64),
        };
        let biased = self.builder.ins().fadd(quotient, rounding_constant);
        let rounded = self.builder.ins().fsub(biased, rounding_constant);
        let condition_code =
            if is_negated { FloatCC::UnorderedOrEqual } else { FloatCC::OrderedNotEqual };
        self.builder.ins().fcmp(condition_code, rounded, quotient)
    }

    fn emit_division(&mut self, operation: Arithmetic, a: Value, b: Value) -> ir::Value {
        let [a_bounds, b_bounds] = [a, b].map(|value| self.job.graph.values.get_bounds(value));
        if let Expression::StableDivisor(_) = self.job.graph.values.get_expression(b) {
            return self.divide_by_cached_reciprocal(operation, a, b);
        }
        let (a, b) = (self.emit_value(a), self.emit_value(b));
        let is_quotient = operation == Arithmetic::Divide;
        if a_bounds.min >= 0 && b_bounds.min > 0 {
            let fits_i32 =
                [a_bounds, b_bounds].iter().all(|&it| NARROW_DIVISION.contains_bounds(it));
            let [a, b] =
                [a, b].map(|it| if fits_i32 { self.builder.ins().ireduce(I32, it) } else { it });
            let inserter = self.builder.ins();
            let result = if is_quotient { inserter.udiv(a, b) } else { inserter.urem(a, b) };
            return if fits_i32 { self.builder.ins().uextend(I64, result) } else { result };
        }
        self.emit_general_division(operation, a, b)
    }

    fn emit_general_division(
        &mut self,
        operation: Arithmetic,
        a: ir::Value,
        b: ir::Value,
    ) -> ir::Value {
        // The processor may trap on divisors 0 and -1. For those the quotient equals `a * b`, and
        // the remainder equals `a % 1`.
        let (incremented, one) = (self.add_immediate(b, 1), self.emit_constant(1));
        let may_trap = self.builder.ins().icmp_imm_u(IntCC::UnsignedLessThan, incremented, 2);
        let divisor = self.builder.ins().select(may_trap, one, b);
        if operation == Arithmetic::Remainder {
            return self.builder.ins().srem(a, divisor);
        }
        let quotient = self.builder.ins().sdiv(a, divisor);
        let product = self.builder.ins().imul(a, b);
        self.builder.ins().select(may_trap, product, quotient)
    }

    /// Multiplies `a` by the cached reciprocal, rounded up. If `b` is unchanged and `a >= 0`, the
    /// result is the quotient or, rarely, one more, which gives a negative remainder. All other
    /// cases take a slow path that divides, so no side exit is needed.
    fn divide_by_cached_reciprocal(
        &mut self,
        operation: Arithmetic,
        a: Value,
        b: Value,
    ) -> ir::Value {
        let cache = self.tables.reciprocals.entry(b).or_insert_with(|| Rc::new(Cell::new([1, 0])));
        let cache_address = cache.as_ptr().expose_provenance() as i64;
        let (a, b) = (self.emit_value(a), self.emit_value(b));
        let (slow_path, merge_block) =
            (self.create_cold_block(), create_block_with_parameters(self.builder, 1));

        let cache = self.emit_constant(cache_address);
        let last_divisor = self.emit_load(cache, 0);
        let is_cache_hit = self.builder.ins().icmp(IntCC::Equal, b, last_divisor);
        self.emit_check(is_cache_hit, &mut Some(slow_path));
        let is_non_negative = self.builder.ins().icmp_imm_s(IntCC::SignedGreaterThanOrEqual, a, 0);
        self.emit_check(is_non_negative, &mut Some(slow_path));
        let reciprocal = self.emit_load(cache, WORD_SIZE);
        let quotient = self.builder.ins().umulhi(a, reciprocal);
        let product = self.builder.ins().imul(quotient, b);
        let remainder = self.builder.ins().isub(a, product);
        let is_exact = self.builder.ins().icmp(IntCC::UnsignedLessThan, remainder, b);
        self.emit_check(is_exact, &mut Some(slow_path));
        self.jump_to_block(
            merge_block,
            [if operation == Arithmetic::Divide { quotient } else { remainder }],
        );

        self.builder.switch_to_block(slow_path);
        let result = self.emit_general_division(operation, a, b);
        // The reciprocal of 1 wraps to 0, which passes `is_exact` only if the quotient is 0.
        let (one, all_ones) = (self.emit_constant(1), self.emit_constant(-1));
        let b = self.builder.ins().smax(b, one);
        let rounded_down = self.builder.ins().udiv(all_ones, b);
        let (reciprocal, cache) =
            (self.add_immediate(rounded_down, 1), self.emit_constant(cache_address));
        self.emit_store(b, cache, 0);
        self.emit_store(reciprocal, cache, WORD_SIZE);
        self.jump_to_block(merge_block, [result]);
        self.builder.switch_to_block(merge_block);
        self.builder.block_params(merge_block)[0]
    }

    /// Multiplies by the reciprocal, after Granlund and Montgomery. `divisor` is at least 2.
    fn divide_by_constant(&mut self, dividend: Value, divisor: u64) -> ir::Value {
        let bounds = self.job.graph.values.get_bounds(dividend);
        let (dividend, is_signed) = (self.emit_value(dividend), bounds.min < 0);
        if divisor.is_power_of_two() {
            let shift = i64::from(divisor.ilog2());
            let mut rounded = dividend;
            if is_signed {
                let sign = self.builder.ins().sshr_imm_u(dividend, 63);
                let bias = self.builder.ins().ushr_imm_u(sign, 64 - shift);
                rounded = self.builder.ins().iadd(dividend, bias);
            }
            return self.builder.ins().sshr_imm_u(rounded, shift);
        }
        if NARROW_DIVISION.contains_bounds(bounds) && NARROW_DIVISION.contains(divisor as i64) {
            let (factor, shift) = compute_magic_multiplier(divisor, 31, 31);
            let product = self.builder.ins().imul_imm_s(dividend, factor);
            return self.builder.ins().ushr_imm_u(product, shift);
        }
        let (factor, shift) = compute_magic_multiplier(divisor, 63, 64);
        let multiplier = self.emit_constant(factor);
        if !is_signed {
            let high = self.builder.ins().umulhi(dividend, multiplier);
            return self.builder.ins().ushr_imm_u(high, shift - 64);
        }
        let mut high = self.builder.ins().smulhi(dividend, multiplier);
        if factor < 0 {
            high = self.builder.ins().iadd(high, dividend);
        }
        let rounded_down = self.builder.ins().sshr_imm_u(high, shift - 64);
        let is_negative = self.builder.ins().ushr_imm_u(dividend, 63);
        self.builder.ins().iadd(rounded_down, is_negative)
    }
}

/// Returns a multiplier and a shift of at least `min_shift` that divide a number of `bit_count`
/// bits by `divisor`. The multiplier has at most `bit_count + 1` bits.
fn compute_magic_multiplier(divisor: u64, bit_count: u32, min_shift: u32) -> (i64, i64) {
    let divisor = u128::from(divisor);
    let mut shift = min_shift;
    loop {
        let factor = (1u128 << shift).div_ceil(divisor);
        if factor * divisor - (1 << shift) < 1 << (shift - bit_count) {
            return (factor as i64, shift.into());
        }
        shift += 1;
    }
}
