//! Loads, stores, input, output and guards.

use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I8, I64};
use cranelift_codegen::ir::{self, InstBuilder};
use funge_core::BLANK;
use funge_core::vm::fingerprints::Formula;
use funge_core::vm::step::Arithmetic;

use super::{CellValue, Emitter, TRUSTED_ACCESS, WORD_SIZE};
use crate::native::helpers::{self, Helper};
use crate::native::{ExitReason, Frame};
use funge_ir::graph::{Check, Effect, Exit};
use funge_ir::profile::cell_flags::WATCHED;
use funge_ir::values::{Expression, Value};

impl<'a> Emitter<'a, '_> {
    pub(super) fn emit_effect(&mut self, effect: &'a Effect) {
        let values = &self.job.graph.values;
        match *effect {
            Effect::Load { cell, .. }
                if values.get_expression(cell) != Expression::EffectResult => {}
            Effect::Load { cell, index } => {
                let loaded_value = match values.as_constant(index).map(|index| index as usize) {
                    Some(index) if self.job.register_assignment.promoted_cells.contains(&index) => {
                        self.get_cell_value(index)
                    }
                    Some(index) => return self.deferred_loads.push((cell, index)),
                    None => {
                        let (address, offset) = self.emit_cell_address(index);
                        self.emit_load(address, offset)
                    }
                };
                self.cache_value(cell, loaded_value);
            }
            Effect::Store { index, value } => {
                let stored_value = self.emit_value(value);
                self.flush_aliasing_loads(index);
                let (address, offset) = self.emit_cell_address(index);
                if self.job.updates_caches {
                    let old_value = self.emit_load(address, offset);
                    self.emit_space_cache_update(index, old_value, stored_value);
                }
                self.emit_store(stored_value, address, offset);
                if let Some(index) = values.as_constant(index) {
                    self.cell_values.push((index as usize, CellValue::Value(value)));
                }
            }
            Effect::Output(value) => {
                let (value, pointer) =
                    (self.emit_value(value), self.increment_pointer(offset_of!(Frame, output)));
                self.builder.ins().istore8(TRUSTED_ACCESS, value, pointer, 0);
            }
            Effect::OutputNumber(value) => {
                let value = self.emit_value(value);
                self.call_helper(helpers::output_number, value);
            }
            Effect::Apply { formula, ref operands, ref results } => {
                self.emit_formula(formula, operands, results);
            }
            Effect::Input(byte) => {
                let pointer = self.increment_pointer(offset_of!(Frame, input));
                let loaded_value = self.builder.ins().uload8(I64, TRUSTED_ACCESS, pointer, 0);
                self.cache_value(byte, loaded_value);
            }
            Effect::InputNumber(number) => {
                let unused = self.emit_constant(0);
                let input_value = self.call_helper(helpers::input_number, unused);
                self.cache_value(number, input_value);
            }
            Effect::Random { choice, choice_count: count } => {
                let count = self.emit_constant(count as i64);
                let random_value = self.call_helper(helpers::choose_random, count);
                self.cache_value(choice, random_value);
            }
            Effect::PopUnder(value) => self.emit_pop_under(value),
            Effect::PushUnder(value) => self.emit_push_under(value),
            Effect::PeekUnder { value, depth } => self.emit_peek_under(value, depth),
            Effect::PushStack {
                under_snapshot: ref outer_snapshot,
                ref moved_values,
                ref failure_snapshot,
            } => {
                self.emit_push_stack(outer_snapshot, moved_values, failure_snapshot);
            }
            Effect::PopStack { ref moved_values, min_depth, .. } => {
                self.emit_pop_stack(moved_values, min_depth)
            }
            Effect::AdjustSteps(step_count) => {
                let step_count = self.emit_value(step_count);
                self.fuel = self.builder.ins().isub(self.fuel, step_count);
            }
            Effect::Guard(check, ref exit) => self.emit_guard(check, exit),
        }
    }

    /// Emits a load at its first use, which shortens its live range and lets Cranelift fold it into
    /// the instruction that uses it.
    pub(super) fn load_deferred(&mut self, result: Value) -> ir::Value {
        let deferred_load = self.deferred_loads.iter().rfind(|&&(cell, _)| cell == result);
        let &(_, index) = deferred_load.expect("a load precedes the uses of its result");
        self.emit_load(self.cells, index as i64 * WORD_SIZE)
    }

    /// Emits the deferred loads that may alias a store to `index`.
    fn flush_aliasing_loads(&mut self, index: Value) {
        let target = self.job.graph.values.as_constant(index);
        for load_index in 0..self.deferred_loads.len() {
            let (cell, cell_index) = self.deferred_loads[load_index];
            if target.is_none_or(|target| target as usize == cell_index) {
                self.emit_value(cell);
            }
        }
    }

    fn emit_space_cache_update(
        &mut self,
        index: Value,
        old_value: ir::Value,
        new_value: ir::Value,
    ) {
        let [was_blank, is_blank] = [old_value, new_value]
            .map(|cell| self.builder.ins().icmp_imm_s(IntCC::Equal, cell, BLANK));
        let has_changed = self.builder.ins().bxor(was_blank, is_blank);
        let (update_block, next_block) = (self.create_cold_block(), self.builder.create_block());
        self.builder.ins().brif(has_changed, update_block, &[], next_block, &[]);
        self.builder.switch_to_block(update_block);
        self.with_scope(|this| {
            this.store_field(offset_of!(Frame, operands), new_value);
            let index = this.emit_value(index);
            this.call_helper(helpers::replace_cell, index);
        });
        self.jump_to_block(next_block, []);
        self.builder.switch_to_block(next_block);
    }

    pub(super) fn call_helper(&mut self, helper: Helper, argument: ir::Value) -> ir::Value {
        let address = self.emit_constant(helper as usize as i64);
        self.call_address(address, argument)
    }

    pub(super) fn call_address(&mut self, helper: ir::Value, argument: ir::Value) -> ir::Value {
        let signature = self.builder.func.dfg.signatures.keys().next().unwrap_or_else(|| {
            let own_signature = self.builder.func.signature.clone();
            self.builder.import_signature(own_signature)
        });
        let frame = self.builder.ins().stack_load(I64, I64, self.frame_slot, 0);
        let call = self.builder.ins().call_indirect(signature, helper, &[frame, argument]);
        self.builder.inst_results(call)[0]
    }

    fn emit_formula(&mut self, formula: &'static Formula, operands: &[Value], results: &[Value]) {
        let get_offsets = || (offset_of!(Frame, operands)..).step_by(WORD_SIZE as usize);
        for (&operand, offset) in operands.iter().zip(get_offsets()) {
            let operand = self.emit_value(operand);
            self.store_field(offset, operand);
        }
        let formula = self.emit_constant(std::ptr::from_ref(formula).expose_provenance() as i64);
        self.call_helper(helpers::apply_formula, formula);
        for (&result, offset) in results.iter().zip(get_offsets()) {
            let loaded_value = self.load_field(offset);
            self.cache_value(result, loaded_value);
        }
    }

    /// The value of the promoted cell at `index`. A computed `p` cannot invalidate it.
    pub(super) fn get_cell_value(&mut self, index: usize) -> ir::Value {
        match self.cell_values.iter().rfind(|&&(cell_index, _)| cell_index == index) {
            Some(&(_, CellValue::Register(register))) => register,
            Some(&(_, CellValue::Value(value))) => self.emit_value(value),
            None => {
                let loaded_value = self.emit_load(self.cells, index as i64 * WORD_SIZE);
                self.cell_values.push((index, CellValue::Register(loaded_value)));
                loaded_value
            }
        }
    }

    /// Returns a base pointer and a byte offset for the cell at `index`.
    fn emit_cell_address(&mut self, index: Value) -> (ir::Value, i64) {
        let values = &self.job.graph.values;
        if let Some(index) = values.as_constant(index) {
            let cell_count = self.job.cell_flags.layout().region().volume();
            assert!((index as u64) < cell_count, "cell index {index} is outside the dense array");
            return (self.cells, index * WORD_SIZE);
        }
        let (variable_part, constant_part) = values.as_sum(index);
        let variable_part = self.emit_value(variable_part);
        let scaled = self.builder.ins().ishl_imm_u(variable_part, i64::from(WORD_SIZE.ilog2()));
        (self.builder.ins().iadd(self.cells, scaled), constant_part.wrapping_mul(WORD_SIZE))
    }

    /// Increments the pointer at offset `field` of the frame by one byte. Returns its old value.
    fn increment_pointer(&mut self, field: usize) -> ir::Value {
        let pointer = self.load_field(field);
        let next_pointer = self.add_immediate(pointer, 1);
        self.store_field(field, next_pointer);
        pointer
    }

    fn emit_guard(&mut self, check: Check, exit: &'a Exit) {
        // Values below the step's two operands are nearly always used later, so compute them here
        // instead of again in the stub. The components of an address often are not.
        exit.snapshot
            .pushed_values
            .iter()
            .rev()
            .skip(2)
            .for_each(|&value| self.materialize_value(value));
        let (condition, reason) = match check {
            Check::NoOverflow { operation, a, b, result } => {
                let overflow_flag = self.emit_overflow_test(operation, [a, b], result);
                let condition = self.builder.ins().icmp_imm_u(IntCC::Equal, overflow_flag, 0);
                (condition, ExitReason::GuardFailed)
            }
            Check::InRange(value, bounds) | Check::NoOverflowInRange(value, bounds) => {
                let (condition_code, a, b) = self.lower_range_check(value, bounds);
                (self.builder.ins().icmp(condition_code, a, b), ExitReason::GuardFailed)
            }
            Check::Unwatched(index) => {
                (self.emit_unwatched_test(index), ExitReason::WatchedCellWrite)
            }
            Check::NonZero(value) => (self.emit_condition(value), ExitReason::GuardFailed),
            Check::OutputHasCapacity(byte_count) => {
                let field_offsets = [offset_of!(Frame, output), offset_of!(Frame, output_end)];
                (self.emit_distance_test(field_offsets, byte_count), ExitReason::BufferFull)
            }
            Check::InputIsReady => {
                let field_offsets = [offset_of!(Frame, input), offset_of!(Frame, input_end)];
                (self.emit_distance_test(field_offsets, 1), ExitReason::BufferFull)
            }
            Check::NumberIsReady => {
                let unused = self.emit_constant(0);
                (self.call_helper(helpers::has_number, unused), ExitReason::GuardFailed)
            }
            Check::OwnsTimeSlice(step_count) => {
                let entry = self.job.register_assignment.nodes[self.node]
                    .entry_index
                    .expect("a blocking node is an entry");
                let fuel = self.subtract_immediate(self.fuel, step_count as i64);
                let yield_threshold = self.load_field(offset_of!(Frame, yield_threshold));
                let is_earliest =
                    self.builder.ins().icmp(IntCC::SignedGreaterThanOrEqual, fuel, yield_threshold);
                (
                    is_earliest,
                    ExitReason::Blocked { entry: entry as u32, step_count: step_count as u32 },
                )
            }
            Check::HasUnderStack => {
                (self.load_field(offset_of!(Frame, under_bottom)), ExitReason::GuardFailed)
            }
            Check::MinUnderDepth(depth) => {
                let field_offsets = [offset_of!(Frame, under_bottom), offset_of!(Frame, under_top)];
                (
                    self.emit_distance_test(field_offsets, depth * WORD_SIZE as usize),
                    ExitReason::GuardFailed,
                )
            }
            Check::UnderHasCapacity(count) => {
                let field_offsets = [offset_of!(Frame, under_top), offset_of!(Frame, under_limit)];
                (
                    self.emit_distance_test(field_offsets, count * WORD_SIZE as usize),
                    ExitReason::BufferFull,
                )
            }
            Check::MinStackDepth(depth) if depth <= self.min_depth => return,
            Check::MinStackDepth(depth) => (self.emit_depth_test(depth), ExitReason::GuardFailed),
            Check::StackHasCapacity { pop_count, push_count } => {
                (self.emit_capacity_test(pop_count, push_count), ExitReason::BufferFull)
            }
        };
        let next_block = self.builder.create_block();
        self.with_stub(exit, reason, |builder, stub| {
            _ = builder.ins().brif(condition, next_block, &[], stub, &[])
        });
        self.builder.switch_to_block(next_block);
    }

    /// Returns the overflow flag, and computes `result` with the same instruction.
    fn emit_overflow_test(
        &mut self,
        operation: Arithmetic,
        operands: [Value; 2],
        result: Value,
    ) -> ir::Value {
        let [a, b] = operands.map(|operand| self.emit_value(operand));
        let (wrapped, overflow_flag) = match operation {
            Arithmetic::Add => self.builder.ins().sadd_overflow(a, b),
            Arithmetic::Subtract => self.builder.ins().ssub_overflow(a, b),
            _ => self.builder.ins().smul_overflow(a, b),
        };
        if self.value_cache[result.index()].is_none() {
            self.cache_value(result, wrapped);
        }
        overflow_flag
    }

    fn emit_unwatched_test(&mut self, index: Value) -> ir::Value {
        let (variable_part, constant_part) = self.job.graph.values.as_sum(index);
        let variable_part = self.emit_value(variable_part);
        let flags_address =
            self.emit_constant((self.job.cell_flags.as_ptr() as i64).wrapping_add(constant_part));
        let address = self.builder.ins().iadd(flags_address, variable_part);
        let flags = self.builder.ins().load(I8, TRUSTED_ACCESS, address, 0);
        let watched = self.builder.ins().band_imm_u(flags, i64::from(WATCHED));
        self.builder.ins().icmp_imm_u(IntCC::Equal, watched, 0)
    }

    /// Tests that the frame's two pointers at `fields` differ by at least `byte_count`.
    fn emit_distance_test(&mut self, fields: [usize; 2], byte_count: usize) -> ir::Value {
        let [start, end] = fields.map(|field| self.load_field(field));
        let last_byte = self.add_immediate(start, byte_count as i64 - 1);
        self.builder.ins().icmp(IntCC::UnsignedLessThan, last_byte, end)
    }
}
