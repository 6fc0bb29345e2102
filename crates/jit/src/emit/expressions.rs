//! Lowers pure expressions.

use cranelift_codegen::ir::condcodes::{CondCode, IntCC};
use cranelift_codegen::ir::types::{I8, I32, I64};
use cranelift_codegen::ir::{self, InstBuilder};
use funge_core::syntax::dialect::CellType;
use funge_core::vm::step::Arithmetic;

use super::Emitter;
use funge_ir::values::{Bounds, Expression, Value};

type Comparison = (IntCC, ir::Value, ir::Value);

impl Emitter<'_, '_> {
    pub(super) fn emit_value(&mut self, value: Value) -> ir::Value {
        let values = &self.job.graph.values;
        if let Some(number) = values.as_constant(value) {
            return self.emit_constant(number);
        }
        if let Some(cached_value) = self.value_cache[value.index()] {
            return cached_value;
        }
        let result = match values.get_expression(value) {
            Expression::Constant(_) => unreachable!("constants are handled above"),
            Expression::EffectResult => self.load_deferred(value),
            Expression::StackSlot(depth) => self.read_stack_slot(depth),
            Expression::StackDepth => self.emit_stack_depth(),
            Expression::Refined(value, _) | Expression::StableDivisor(value) => {
                self.emit_value(value)
            }
            Expression::Wrapped(cell_type, value) => self.emit_truncation(cell_type, value),
            Expression::Lookup(index, table) => self.emit_table_lookup(index, table),
            Expression::Select(condition, choices) => {
                let [if_true, if_false] = choices.map(|choice| self.emit_value(choice));
                let condition = self.emit_condition(condition);
                self.builder.ins().select(condition, if_true, if_false)
            }
            Expression::InRange(..)
            | Expression::HasRemainder(..)
            | Expression::Arithmetic(Arithmetic::Greater | Arithmetic::Equal, ..) => {
                let flag = self.emit_condition(value);
                self.builder.ins().uextend(I64, flag)
            }
            Expression::Arithmetic(Arithmetic::Divide, a, b) => self.emit_quotient(a, b),
            Expression::Arithmetic(Arithmetic::Remainder, a, b) => self.emit_remainder(a, b),
            Expression::Arithmetic(Arithmetic::Multiply, a, b) => self.emit_product(a, b),
            Expression::Arithmetic(operation, a, b) => {
                let (a, b) = (self.emit_value(a), self.emit_value(b));
                let inserter = self.builder.ins();
                if operation == Arithmetic::Add { inserter.iadd(a, b) } else { inserter.isub(a, b) }
            }
        };
        self.cache_value(value, result);
        result
    }

    /// Emits `value` in the current block, unless it is a constant.
    pub(super) fn materialize_value(&mut self, value: Value) {
        if self.job.graph.values.as_constant(value).is_none() {
            self.emit_value(value);
        }
    }

    pub(super) fn cache_value(&mut self, value: Value, result: ir::Value) {
        self.value_cache[value.index()] = Some(result);
        self.emission_order.push(value);
    }

    /// Emits `value != 0` without caching it, so that Cranelift can fuse it with its use.
    pub(super) fn emit_condition(&mut self, value: Value) -> ir::Value {
        self.emit_test(value, false)
    }

    /// Like `emit_condition`, but emits `value == 0` if `is_negated`.
    pub(super) fn emit_test(&mut self, value: Value, is_negated: bool) -> ir::Value {
        if let Expression::HasRemainder(a, b) = self.job.graph.values.get_expression(value) {
            return self.emit_remainder_test(a, b, is_negated);
        }
        let (condition_code, a, b) = self.lower_comparison(value);
        self.builder.ins().icmp(
            if is_negated { condition_code.complement() } else { condition_code },
            a,
            b,
        )
    }

    fn lower_comparison(&mut self, value: Value) -> Comparison {
        let values = &self.job.graph.values;
        if let Expression::InRange(value, bounds) = values.get_expression(value) {
            return self.lower_range_check(value, bounds);
        }
        let Expression::Arithmetic(operation, a, b) = values.get_expression(value) else {
            return (IntCC::NotEqual, self.emit_value(value), self.emit_constant(0));
        };
        match (operation, values.as_constant(b)) {
            (Arithmetic::Equal, Some(0)) => {
                let (condition_code, a, b) = self.lower_comparison(a);
                (condition_code.complement(), a, b)
            }
            (Arithmetic::Equal, _) => (IntCC::Equal, self.emit_value(a), self.emit_value(b)),
            (Arithmetic::Greater, _) => {
                (IntCC::SignedGreaterThan, self.emit_value(a), self.emit_value(b))
            }
            (Arithmetic::Subtract, _) => (IntCC::NotEqual, self.emit_value(a), self.emit_value(b)),
            (Arithmetic::Add, Some(addend)) if self.value_cache[value.index()].is_none() => {
                (IntCC::NotEqual, self.emit_value(a), self.emit_constant(addend.wrapping_neg()))
            }
            _ => (IntCC::NotEqual, self.emit_value(value), self.emit_constant(0)),
        }
    }

    pub(super) fn lower_range_check(&mut self, value: Value, bounds: Bounds) -> Comparison {
        let (value, Bounds { min, max }) = (self.emit_value(value), bounds);
        if max == i64::MAX {
            return (IntCC::SignedGreaterThanOrEqual, value, self.emit_constant(min));
        }
        (
            IntCC::UnsignedLessThan,
            self.subtract_immediate(value, min),
            self.emit_constant(max - min + 1),
        )
    }

    pub(super) fn emit_constant(&mut self, number: i64) -> ir::Value {
        self.builder.ins().iconst(I64, number)
    }

    pub(super) fn add_immediate(&mut self, value: ir::Value, number: i64) -> ir::Value {
        if number == 0 { value } else { self.builder.ins().iadd_imm_s(value, number) }
    }

    /// For a `value` that may itself be a sum: Cranelift fuses two additions into slower code.
    pub(super) fn subtract_immediate(&mut self, value: ir::Value, number: i64) -> ir::Value {
        if number == 0 {
            return value;
        }
        let number = self.emit_constant(number);
        self.builder.ins().isub(value, number)
    }

    fn emit_product(&mut self, a: Value, b: Value) -> ir::Value {
        let a = self.emit_value(a);
        match self.job.graph.values.as_constant(b) {
            Some(factor) => self.multiply_by_constant(a, factor),
            None => {
                let b = self.emit_value(b);
                self.builder.ins().imul(a, b)
            }
        }
    }

    /// Uses shifts and an addition where possible, which are faster than a multiplication.
    pub(super) fn multiply_by_constant(&mut self, value: ir::Value, factor: i64) -> ir::Value {
        let shift = factor.trailing_zeros() % i64::BITS;
        let odd_part = match factor >> shift {
            1 => value,
            odd_part @ (3 | 5 | 9) => {
                let shifted = self.builder.ins().ishl_imm_u(value, i64::from(odd_part.ilog2()));
                self.builder.ins().iadd(value, shifted)
            }
            _ => return self.builder.ins().imul_imm_s(value, factor),
        };
        if shift == 0 {
            odd_part
        } else {
            self.builder.ins().ishl_imm_u(odd_part, i64::from(shift))
        }
    }

    /// `table` fits in one register, so the lookup is a shift.
    fn emit_table_lookup(&mut self, index: Value, table: [i8; 8]) -> ir::Value {
        let (index, table) =
            (self.emit_value(index), i64::from_le_bytes(table.map(i8::cast_unsigned)));
        let (bit_offset, table) =
            (self.multiply_by_constant(index, i8::BITS.into()), self.emit_constant(table));
        let shifted = self.builder.ins().ushr(table, bit_offset);
        let byte = self.builder.ins().ireduce(I8, shifted);
        self.builder.ins().sextend(I64, byte)
    }

    fn emit_truncation(&mut self, cell_type: CellType, value: Value) -> ir::Value {
        let value = self.emit_value(value);
        let truncated =
            self.builder.ins().ireduce(if cell_type == CellType::I32 { I32 } else { I8 }, value);
        let inserter = self.builder.ins();
        if cell_type == CellType::U8 {
            inserter.uextend(I64, truncated)
        } else {
            inserter.sextend(I64, truncated)
        }
    }
}
