//! The core operations of the step function, as statements.

use std::collections::BTreeSet;

use funge_core::analysis::ValueSet;
use funge_core::syntax::dialect::DivZero;
use funge_core::syntax::instruction::Op;
use funge_core::vm::fingerprints::Fingerprint;
use funge_core::vm::step::{Arithmetic, Cursor, Machine, ResolvePurpose};
use funge_core::{Dialect, Vector};

use super::fingerprints::get_mask;
use super::{Cases, Lowerer, PathEnd, Value};
use crate::cfg::{FunctionKind, Statement, StatementKind};
use crate::expression::Operator;

/// The maximum number of cases for one operand.
const MAX_CASE_COUNT: u64 = 64;
/// A `k` with a greater count becomes a loop.
const MAX_UNROLLED_COUNT: i64 = 256;

impl Lowerer<'_> {
    fn get_value_set(&self, value: Value) -> Option<BTreeSet<i64>> {
        match value {
            Value::Constant(number) => Some([number].into()),
            Value::Local(local) => self.value_sets.get(&local).cloned(),
        }
    }

    /// What the analysis found for `value`, if it is an operand of the current step.
    fn get_analysed_values(&self, value: Value) -> Option<ValueSet> {
        let index = self.step.operands.iter().position(|&it| it == value)?;
        self.analysis.graph().stack_before(self.step.node?)?.values.get(index).copied()
    }

    fn list_operand_cases(&self, value: Value, purpose: ResolvePurpose) -> Cases {
        if let Some(values) = self.get_value_set(value) {
            return Cases { values, is_partial: false };
        }
        let (graph, prefix) = (self.analysis.graph(), &self.step.resolved_operands[..]);
        let mut cases = Cases { values: BTreeSet::new(), is_partial: true };
        let sequences = self.samples.resolved_operands.get(&self.step.position);
        let mut sequences = Vec::from_iter(sequences.into_iter().flatten().cloned());
        let analysed = self.get_analysed_values(value).filter(|it| it.count() <= MAX_CASE_COUNT);
        match self.step.node {
            Some(node)
                if purpose == ResolvePurpose::Delta
                    && graph[node].get_unique_instruction().is_some()
                    && !graph[node].may_loop_on_blanks
                    && self.step.instruction_name.is_empty() =>
            {
                sequences
                    .extend(graph.successors(node).map(|it| graph[it].delta.to_array().into()));
                cases.is_partial = !self.is_proved;
            }
            _ if let Some(values) = analysed => {
                cases = Cases { values: values.iter().collect(), is_partial: !self.is_proved };
            }
            _ => {}
        }
        cases.values.extend(sequences.iter().filter_map(|it| it.strip_prefix(prefix)?.first()));
        cases
    }

    /// Whether the instruction fails, which is when `has_failed` is nonzero. A failure that the
    /// analysis did not follow usually reflects into unrelated code.
    pub(super) fn check_failure(
        &mut self,
        has_failed: Value,
        event: &str,
    ) -> Result<bool, PathEnd> {
        let (graph, delta) = (self.analysis.graph(), self.path.cursor.delta);
        let is_handled = self.step.node.is_some_and(|node| {
            graph[node].may_loop_on_blanks
                || graph[node].instructions().nth(1).is_some() && self.is_proved
                || graph.successors(node).any(|it| graph[it].delta == -delta)
        });
        if self.is_proved && !is_handled || self.is_zero(has_failed)? {
            return Ok(false);
        }
        if is_handled || self.follows_failures {
            return Ok(true);
        }
        Err(self.abandon_path(&format!("{event}, and the IP reflects")))
    }

    fn read_input(&mut self, operator: Operator) -> Result<Option<Value>, PathEnd> {
        let value = self.emit_operation(operator, &[]);
        if !self.dialect.language.is_98() {
            return Ok(Some(value));
        }
        let has_failed = self.emit_operation(Operator::Failed, &[]);
        Ok((!self.check_failure(has_failed, "the input has ended")?).then_some(value))
    }

    fn add_storage_offset(&mut self, mut address: [Value; 3]) -> [Value; 3] {
        if self.discoveries.uses_storage_offset {
            for (axis, value) in
                address[..self.dialect.language.dimension_count()].iter_mut().enumerate()
            {
                let offset = self.emit_operation(Operator::StorageOffset(axis), &[]);
                *value = self.apply_arithmetic(Arithmetic::Add, offset, *value);
            }
        }
        address
    }

    /// Records that the next statement may write cells.
    pub(super) fn record_store(&mut self) {
        if !self.is_replaying() {
            let index = self.function.blocks[self.path.block].statements.len();
            self.accesses[self.path.block].stores.push((index, self.step.node));
        }
    }

    pub(super) fn emit_store(&mut self, [x, y, z]: [Value; 3], value: Value) {
        self.record_store();
        self.emit(StatementKind::Store, &[x, y, z, value]);
    }

    fn emit_transfer(&mut self, kind: StatementKind, offset: &[Value]) -> Result<(), PathEnd> {
        let count = self.step.transfer_count.take().expect("`resolve` has saved the count");
        self.flush_stack();
        self.emit(kind, &[&[count], offset].concat());
        Ok(())
    }

    /// A count that is not a small constant executes the operand once, inside a loop.
    fn resolve_iteration_count(&mut self, count: Value) -> Result<i64, PathEnd> {
        if self.step.iteration_loop.is_some() {
            return Err(self.abandon_path("`k` repeats `k` a variable number of times"));
        }
        let mut is_positive = false;
        match count {
            Value::Constant(number @ ..=MAX_UNROLLED_COUNT) => return Ok(number),
            Value::Constant(_) => is_positive = true,
            Value::Local(_) => {
                let is_negative =
                    self.apply_arithmetic(Arithmetic::Greater, Value::Constant(0), count);
                if self.check_failure(is_negative, "the count of `k` is negative")? {
                    return Ok(-1);
                }
            }
        }
        if !is_positive && self.is_zero(count)? {
            return Ok(0);
        }
        self.step.iteration_count = Some(count);
        Ok(1)
    }
}

impl Machine for Lowerer<'_> {
    type Value = Value;
    type Stop = PathEnd;

    fn dialect(&self) -> &Dialect {
        &self.dialect
    }

    fn cursor(&mut self) -> &mut Cursor {
        &mut self.path.cursor
    }

    fn make_constant(&mut self, value: i64) -> Value {
        Value::Constant(value)
    }

    fn apply_arithmetic(&mut self, operation: Arithmetic, a: Value, b: Value) -> Value {
        let word = self.dialect.word;
        if operation == Arithmetic::Divide
            && self.analysis.source().dialect().div_zero == DivZero::Ask
            && self.get_value_set(b).is_none_or(|divisors| divisors.contains(&0))
            && !(self.is_proved && self.get_analysed_values(b).is_some_and(|it| !it.contains(0)))
        {
            return self.emit_operation(Operator::DivideOrPrompt, &[a, b]);
        }
        if let (Value::Constant(a), Value::Constant(b)) = (a, b) {
            return Value::Constant(operation.apply(a, b, word));
        }
        let results = match (self.get_value_set(a), self.get_value_set(b)) {
            (Some(left), Some(right)) if (left.len() * right.len()) as u64 <= MAX_CASE_COUNT => {
                let apply_to = |&a| right.iter().map(move |&b| operation.apply(a, b, word));
                Some(BTreeSet::from_iter(left.iter().flat_map(apply_to)))
            }
            _ => {
                matches!(operation, Arithmetic::Greater | Arithmetic::Equal).then(|| [0, 1].into())
            }
        };
        let result = self.emit_operation(Operator::Arithmetic(operation), &[a, b]);
        if let (Value::Local(local), Some(results)) = (result, results) {
            self.value_sets.insert(local, results);
        }
        result
    }

    fn is_zero(&mut self, value: Value) -> Result<bool, PathEnd> {
        match self.get_value_set(value) {
            Some(values) if values.len() == 1 || !values.contains(&0) => Ok(values.contains(&0)),
            _ => Ok(self.select_case(value, &[0])? == 0),
        }
    }

    fn resolve(&mut self, value: Value, purpose: ResolvePurpose) -> Result<i64, PathEnd> {
        let subject = match purpose {
            ResolvePurpose::Repeat => return self.resolve_iteration_count(value),
            // The step function only passes the count back, so it can stay symbolic.
            ResolvePurpose::Transfer => {
                self.step.transfer_count = Some(value);
                return Ok(0);
            }
            ResolvePurpose::Instruction => "the instruction",
            ResolvePurpose::Jump => "the distance of the jump",
            ResolvePurpose::Delta => "the new delta",
            ResolvePurpose::Fingerprint => "the fingerprint's name",
            ResolvePurpose::Target => "the target address",
            ResolvePurpose::Arguments => "the number of arguments",
        };
        let number = match value {
            Value::Constant(number) => number,
            _ => self.select_value(value, &self.list_operand_cases(value, purpose), subject)?,
        };
        if purpose != ResolvePurpose::Instruction {
            self.step.resolved_operands.push(number);
        }
        Ok(number)
    }

    fn choose_random(&mut self, count: usize) -> Result<usize, PathEnd> {
        let choice = self.emit_operation(Operator::Random, &[Value::Constant(count as i64)]);
        let cases = Cases { values: (0..count as i64).collect(), is_partial: false };
        Ok(self.select_value(choice, &cases, "the direction")? as usize)
    }

    fn push(&mut self, value: Value) {
        self.step.has_pushed = true;
        self.path.stack.push((value, self.step.position));
    }

    fn pop(&mut self) -> Value {
        let value = match self.take_value() {
            Some((value, _)) => value,
            None => self.emit_operation(Operator::Pop, &[]),
        };
        if !self.step.has_pushed {
            self.step.operands.push(value);
        }
        value
    }

    fn discard(&mut self, count: u64) {
        if count == u64::MAX {
            while self.take_value().is_some() {}
            self.step.has_pushed = true;
            self.emit(StatementKind::Clear, &[]);
        } else if count <= MAX_UNROLLED_COUNT as u64 {
            (0..count).for_each(|_| _ = self.pop());
        } else {
            self.step.has_pushed = true;
            self.emit_intrinsic("discard".into(), &[Value::Constant(count as i64)], None);
        }
    }

    fn has_under_stack(&mut self) -> Result<bool, PathEnd> {
        let exists = self.emit_operation(Operator::HasUnderStack, &[]);
        let is_missing = self.apply_arithmetic(Arithmetic::Equal, exists, Value::Constant(0));
        Ok(!self.check_failure(is_missing, "there is no under stack")?)
    }

    fn begin_block(&mut self, _count: i64, offset: Vector) -> Result<(), PathEnd> {
        self.has_discovered |= !std::mem::replace(&mut self.discoveries.uses_storage_offset, true);
        let offset = offset.to_array().map(Value::Constant);
        self.emit_transfer(
            StatementKind::BeginBlock,
            &offset[..self.dialect.language.dimension_count()],
        )
    }

    fn end_block(&mut self, _count: i64) -> Result<(), PathEnd> {
        self.emit_transfer(StatementKind::EndBlock, &[])
    }

    fn transfer_under(&mut self, _count: i64) -> Result<(), PathEnd> {
        self.emit_transfer(StatementKind::TransferUnder, &[])
    }

    fn get_current_cell(&mut self) -> Result<Value, PathEnd> {
        self.charge_work(1)?;
        self.path.cursor.position = self.wrap_on_torus(self.path.cursor.position);
        Ok(self.read_code_cell(self.path.cursor.position))
    }

    fn skip_blanks(&mut self, in_comment: bool) -> Result<Value, PathEnd> {
        self.fetch_non_blank(in_comment)
    }

    fn stop_without_instruction(&mut self) -> PathEnd {
        self.end_path(StatementKind::Hang, &[])
    }

    fn get(&mut self, address: [Value; 3]) -> Value {
        let address = self.add_storage_offset(address);
        self.emit_operation(Operator::Load, &address)
    }

    fn put(&mut self, address: [Value; 3], value: Value) {
        let address = self.add_storage_offset(address);
        self.emit_store(address, value);
    }

    fn read_cell(&mut self, position: Vector) -> Value {
        self.read_code_cell(position)
    }

    fn write_cell(&mut self, position: Vector, value: Value) {
        self.emit_store(position.to_array().map(Value::Constant), value);
    }

    fn output_number(&mut self, value: Value) -> Result<(), PathEnd> {
        self.emit(StatementKind::PrintNumber, &[value]);
        Ok(())
    }

    fn output_character(&mut self, value: Value) -> Result<(), PathEnd> {
        self.emit(StatementKind::PrintCharacter, &[value]);
        Ok(())
    }

    fn input_number(&mut self) -> Result<Option<Value>, PathEnd> {
        self.read_input(Operator::ReadNumber)
    }

    fn input_character(&mut self) -> Result<Option<Value>, PathEnd> {
        self.read_input(Operator::ReadCharacter)
    }

    fn prompt_quotient(&mut self, dividend: Value) -> Result<Value, PathEnd> {
        Ok(self.emit_operation(Operator::DivideOrPrompt, &[dividend, Value::Constant(0)]))
    }

    fn begin_iteration(&mut self, _position: Vector, _cell: i64) -> Result<(), PathEnd> {
        self.charge_work(1)?;
        // An iteration can change the delta, after which the node describes only the whole step.
        self.step.has_pushed = true;
        self.step.operands.clear();
        let Some(count) = self.step.iteration_count.take() else { return Ok(()) };
        self.flush_stack();
        let (counter, header) = (self.function.create_local(), self.add_block());
        self.append_statement(Statement::assign(self.step.position, counter, count.into()));
        self.function.blocks[self.path.block].targets = vec![header];
        self.path.block = header;
        self.step.iteration_loop = Some((header, counter, self.path.cursor));
        Ok(())
    }

    fn split(&mut self, child: Cursor) -> Result<(), PathEnd> {
        let function = self.add_function((child, FunctionKind::Thread));
        self.flush_stack();
        self.emit(StatementKind::Spawn(function), &[]);
        Ok(())
    }

    fn quit(&mut self, status: Value) -> PathEnd {
        self.end_path(StatementKind::Quit, &[status])
    }

    fn execute_system_instruction(&mut self, op: Op) -> Result<bool, PathEnd> {
        self.lower_system_instruction(op)
    }

    fn can_load_fingerprint(&mut self, fingerprint: &'static Fingerprint) -> Result<bool, PathEnd> {
        if fingerprint.load_permissions.is_empty() {
            return Ok(true);
        }
        self.emit_intrinsic(format!("{}.load", fingerprint.name), &[], Some(0));
        self.check_intrinsic()
    }

    fn load_fingerprint(&mut self, fingerprint: &'static Fingerprint) -> Result<(), PathEnd> {
        let mask = get_mask(fingerprint);
        self.has_discovered |= self.known_fingerprints & mask == 0;
        self.discoveries.loaded_fingerprints |= mask;
        self.step.loaded_fingerprints |= mask;
        Ok(())
    }

    fn unload_fingerprint(&mut self, _fingerprint: &'static Fingerprint) -> Result<(), PathEnd> {
        self.has_discovered |= !std::mem::replace(&mut self.discoveries.unloads_fingerprints, true);
        Ok(())
    }

    fn call_fingerprint_instruction(&mut self, opcode: u8) -> Result<bool, PathEnd> {
        self.lower_fingerprint_instruction(opcode)
    }

    fn report_unknown_instruction(&mut self, _cell: i64) -> Result<(), PathEnd> {
        Ok(())
    }

    fn report_unknown_fingerprint(&mut self, id: i64) -> Result<(), PathEnd> {
        let name = format!("missing_fingerprint_{}", Fingerprint::format_id(id));
        let name = name.replace(|it: char| !it.is_ascii_alphanumeric(), "_");
        self.emit_intrinsic(name, &[], Some(0));
        Ok(())
    }
}
