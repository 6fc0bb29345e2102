//! The tracer's implementation of `Machine`.

use funge_core::syntax::instruction::Op;
use funge_core::vm::fingerprints::Fingerprint;
use funge_core::vm::step::{Arithmetic, Cursor, Machine, ResolvePurpose};
use funge_core::vm::{MAX_NUMBER_LENGTH, RuntimeWarning};
use funge_core::{BLANK, Dialect, Vector};

use super::{MAX_PUSH_COUNT, Target, TraceStop, Tracer};
use crate::graph::{Check, Effect, POP_ALL_COUNT};
use crate::values::{Bounds, Value};

/// A count operand with more sampled values than this is delegated: each case would duplicate the
/// step's later switches.
const MAX_COUNT_CASES: usize = 2;
/// The maximum iteration count of `k` that is unrolled.
const MAX_UNROLLED_ITERATIONS: u64 = 32;

impl Tracer<'_> {
    /// The sampled values of `value` at this cell that match the operands resolved so far.
    fn list_candidates(&mut self, value: Value, purpose: ResolvePurpose) -> Vec<i64> {
        let position = self.step_start.point.cursor.position;
        let Some(cell) = self.get_current_index() else { return Vec::new() };
        let mut numbers: Vec<i64> = if purpose == ResolvePurpose::Instruction {
            let sampled_cells = self.profile.instructions.get_samples(&cell).iter().copied();
            sampled_cells.chain(self.vm.space.get(position).filter(|&cell| cell != BLANK)).collect()
        } else {
            let samples =
                self.profile.operands.get_samples(&cell).iter().map(|sample| sample.as_slice());
            samples
                .filter_map(|it| it.strip_prefix(&self.resolved_operands[..])?.first().copied())
                .collect()
        };
        numbers.retain(|&number| self.graph.values.get_bounds(value).contains(number));
        numbers.sort_unstable();
        numbers.dedup();
        numbers
    }

    /// Delegates the step to the interpreter, and continues tracing with `predicted_result`.
    pub(super) fn delegate_step<T>(&mut self, predicted_result: T) -> Result<T, TraceStop> {
        self.is_delegated = true;
        Ok(predicted_result)
    }
}

impl Machine for Tracer<'_> {
    type Value = Value;
    type Stop = TraceStop;

    fn dialect(&self) -> &Dialect {
        self.vm.dialect()
    }

    fn cursor(&mut self) -> &mut Cursor {
        &mut self.path.snapshot.point.cursor
    }

    fn make_constant(&mut self, value: i64) -> Value {
        self.graph.values.make_constant(value)
    }

    fn apply_arithmetic(&mut self, operation: Arithmetic, a: Value, b: Value) -> Value {
        let [a, b] =
            if operation == Arithmetic::Multiply { self.narrow_factors([a, b]) } else { [a, b] };
        let result = match operation {
            Arithmetic::Divide | Arithmetic::Remainder => self.trace_division(operation, a, b),
            Arithmetic::Add | Arithmetic::Subtract => {
                let (a, b) = (self.apply_guarded_bounds(a), self.apply_guarded_bounds(b));
                self.graph.values.make_arithmetic(operation, a, b)
            }
            _ => self.graph.values.make_arithmetic(operation, a, b),
        };
        self.guard_overflow(operation, [a, b], result);
        self.graph.values.wrap_to_type(self.vm.dialect().word.to_cell_type(), result)
    }

    fn is_zero(&mut self, value: Value) -> Result<bool, TraceStop> {
        let (condition, is_negated) = self.strip_negations(value);
        let is_zero = match self.get_known_constant(condition) {
            Some(number) => number == 0,
            None if self.path.find_constraint(condition).is_some() => false,
            None if !self.graph.values.get_bounds(condition).contains(0) => false,
            None => return Err(TraceStop::NeedsBranch(condition)),
        };
        Ok(is_zero != is_negated)
    }

    fn equals(&mut self, value: Value, number: i64) -> Result<bool, TraceStop> {
        if let Some(known_number) = self.get_known_constant(value) {
            return Ok(known_number == number);
        }
        let is_equal = self.graph.values.apply_constant(Arithmetic::Equal, value, number);
        Ok(!self.is_zero(is_equal)?)
    }

    fn resolve(&mut self, value: Value, purpose: ResolvePurpose) -> Result<i64, TraceStop> {
        let Some(number) = self.get_known_constant(value) else {
            let candidates = self.list_candidates(value, purpose);
            return match purpose {
                ResolvePurpose::Fingerprint => Err(TraceStop::Unsupported),
                ResolvePurpose::Transfer | ResolvePurpose::Arguments
                    if !(1..=MAX_COUNT_CASES).contains(&candidates.len()) =>
                {
                    self.delegate_step(0)
                }
                _ => Err(TraceStop::NeedsSwitch(value, candidates)),
            };
        };
        if purpose != ResolvePurpose::Instruction {
            self.resolved_operands.push(number);
        }
        Ok(number)
    }

    fn choose_random(&mut self, count: usize) -> Result<usize, TraceStop> {
        if self.budget.target == Target::Bytecode {
            return self.delegate_step(0);
        }
        // Under `k` successive choices would be indistinguishable, and a fingerprint instruction
        // could take a side exit after the choice.
        if self.is_committed
            || self.current_binding.is_some()
            || self.path.snapshot.step_count > self.step_start.step_count + 1
            || self.vm.require_invocation_options().is_err()
        {
            return Err(TraceStop::Unsupported);
        }
        if let Some(choice) =
            self.path.random_choice.and_then(|choice| self.get_known_constant(choice))
        {
            return Ok(choice as usize);
        }
        self.guard_time_slice();
        let choice = self.graph.values.make_effect_result(Bounds::new(0, count as i64 - 1));
        self.path.random_choice = Some(choice);
        self.current_block_mut().effects.push(Effect::Random { choice, choice_count: count });
        Err(TraceStop::NeedsSwitch(choice, (0..count as i64).collect()))
    }

    fn push(&mut self, value: Value) {
        self.links_guards = false;
        self.path.snapshot.pushed_values.push(value);
        let (pop_count, push_count) =
            (self.path.snapshot.pop_count, self.path.snapshot.pushed_values.len());
        self.current_node_mut().max_growth = self.current_node_mut().max_growth.max(push_count);
        self.is_delegated |= push_count > MAX_PUSH_COUNT;
        if self.budget.checks_pushes && !self.is_delegated {
            self.guard_stack_capacity(pop_count, push_count);
        }
    }

    fn pop(&mut self) -> Value {
        let snapshot = &mut self.path.snapshot;
        snapshot.pushed_values.pop().unwrap_or_else(|| {
            if snapshot.pop_count == POP_ALL_COUNT {
                return self.graph.values.make_constant(0);
            }
            snapshot.pop_count += 1;
            self.graph.values.make_stack_slot(snapshot.pop_count - 1)
        })
    }

    fn discard(&mut self, count: u64) {
        let (snapshot, count) =
            (&mut self.path.snapshot, usize::try_from(count).unwrap_or(usize::MAX));
        let extra_pop_count = count.saturating_sub(snapshot.pushed_values.len());
        snapshot.pushed_values.truncate(snapshot.pushed_values.len().saturating_sub(count));
        snapshot.pop_count = snapshot.pop_count.saturating_add(extra_pop_count).min(POP_ALL_COUNT);
    }

    fn has_under_stack(&mut self) -> Result<bool, TraceStop> {
        self.emit_linked_guard(Check::HasUnderStack);
        Ok(true)
    }

    fn begin_block(&mut self, count: i64, offset: Vector) -> Result<(), TraceStop> {
        self.trace_begin_block(count);
        self.path.snapshot.point.storage_offset = offset;
        Ok(())
    }

    fn end_block(&mut self, count: i64) -> Result<(), TraceStop> {
        self.trace_end_block(count)
    }

    fn transfer_under(&mut self, count: i64) -> Result<(), TraceStop> {
        self.trace_transfer(count);
        Ok(())
    }

    fn get_current_cell(&mut self) -> Result<Value, TraceStop> {
        let position = self.vm.space.wrap(self.path.snapshot.point.cursor.position);
        self.cursor().position = position;
        self.fetch_code_cell(position)
    }

    fn skip_blanks(&mut self, _in_comment: bool) -> Result<Value, TraceStop> {
        loop {
            self.charge_work()?;
            let cell = self.skip_constant_blanks()?;
            if !self.equals(cell, BLANK)? {
                return Ok(cell);
            }
            self.cursor().advance();
        }
    }

    fn stop_without_instruction(&mut self) -> TraceStop {
        TraceStop::Unsupported
    }

    fn get(&mut self, address: [Value; 3]) -> Value {
        self.trace_read(address, self.path.snapshot.point.storage_offset)
    }

    fn put(&mut self, address: [Value; 3], value: Value) {
        self.trace_write(address, self.path.snapshot.point.storage_offset, value);
    }

    fn read_cell(&mut self, position: Vector) -> Value {
        let zero = self.make_constant(0);
        self.trace_read([zero; 3], position)
    }

    fn write_cell(&mut self, position: Vector, value: Value) {
        let zero = self.make_constant(0);
        self.trace_write([zero; 3], position, value);
    }

    fn output_number(&mut self, value: Value) -> Result<(), TraceStop> {
        self.guard_time_slice();
        self.emit_guard(Check::OutputHasCapacity(MAX_NUMBER_LENGTH));
        self.commit_effect(Effect::OutputNumber(value));
        Ok(())
    }

    fn output_character(&mut self, value: Value) -> Result<(), TraceStop> {
        self.guard_time_slice();
        self.emit_guard(Check::OutputHasCapacity(1));
        self.commit_effect(Effect::Output(value));
        Ok(())
    }

    fn input_number(&mut self) -> Result<Option<Value>, TraceStop> {
        self.guard_time_slice();
        self.emit_linked_guard(Check::NumberIsReady);
        let number = self
            .graph
            .values
            .make_effect_result(Bounds::from_cell_type(self.vm.dialect().word.to_cell_type()));
        self.commit_effect(Effect::InputNumber(number));
        Ok(Some(number))
    }

    fn input_character(&mut self) -> Result<Option<Value>, TraceStop> {
        self.guard_time_slice();
        self.emit_guard(Check::InputIsReady);
        let byte = self.graph.values.make_effect_result(Bounds::new(0, u8::MAX.into()));
        self.commit_effect(Effect::Input(byte));
        Ok(Some(self.graph.values.wrap_to_type(self.vm.dialect().cell, byte)))
    }

    fn prompt_quotient(&mut self, _dividend: Value) -> Result<Value, TraceStop> {
        Err(TraceStop::Unsupported)
    }

    fn begin_iteration(&mut self, _position: Vector, _cell: i64) -> Result<(), TraceStop> {
        // With several threads, each time slice must be one step.
        self.is_delegated |= self.budget.target == Target::NativeThreaded;
        self.path.snapshot.step_count += 1;
        let iteration_count = self.path.snapshot.step_count - self.step_start.step_count;
        if iteration_count > MAX_UNROLLED_ITERATIONS { Err(TraceStop::Unsupported) } else { Ok(()) }
    }

    fn split(&mut self, _child: Cursor) -> Result<(), TraceStop> {
        Err(TraceStop::Unsupported)
    }

    fn quit(&mut self, _status: Value) -> TraceStop {
        TraceStop::Unsupported
    }

    fn execute_system_instruction(&mut self, _op: Op) -> Result<bool, TraceStop> {
        self.delegate_step(true)
    }

    fn can_load_fingerprint(
        &mut self,
        _fingerprint: &'static Fingerprint,
    ) -> Result<bool, TraceStop> {
        self.delegate_step(true)
    }

    fn load_fingerprint(&mut self, _fingerprint: &'static Fingerprint) -> Result<(), TraceStop> {
        self.delegate_step(())
    }

    fn unload_fingerprint(&mut self, _fingerprint: &'static Fingerprint) -> Result<(), TraceStop> {
        self.delegate_step(())
    }

    fn call_fingerprint_instruction(&mut self, opcode: u8) -> Result<bool, TraceStop> {
        match self.trace_fingerprint_instruction(opcode)? {
            Some(succeeded) => Ok(succeeded),
            None => self.delegate_step(self.vm.thread.bindings.get(opcode).is_some()),
        }
    }

    fn report_unknown_instruction(&mut self, cell: i64) -> Result<(), TraceStop> {
        self.is_delegated |= !self.vm.has_reported(RuntimeWarning::UnknownInstruction { cell });
        Ok(())
    }

    fn report_unknown_fingerprint(&mut self, _id: i64) -> Result<(), TraceStop> {
        self.delegate_step(())
    }
}
