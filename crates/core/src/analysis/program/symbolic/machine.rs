//! Symbolic execution of the core instructions.

use super::{MAX_FUEL, StackBase, SymbolicMachine, SymbolicStop};
use crate::analysis::Analysis;
use crate::analysis::program::expression::ExpressionArena;
use crate::analysis::program::{
    Condition, EdgeKind, Expression, Successor, ValueId, enumerate_successors, traversal,
};
use crate::syntax::instruction::{Instruction, Op};
use crate::vm::fingerprints::Fingerprint;
use crate::vm::step::{Arithmetic, Cursor, Machine, Mode, ResolvePurpose};
use crate::{BLANK, Dialect, Vector, vm};

/// A `k` with at least this count is treated as if its count were unknown.
const MAX_ITERATIONS: i64 = 64;
/// The fuel cost of one iteration, which limits nested `k` to a few times [`MAX_ITERATIONS`].
const FUEL_PER_ITERATION: u32 = 16;

impl Machine for SymbolicMachine<'_> {
    type Value = ValueId;
    type Stop = SymbolicStop;

    fn dialect(&self) -> &Dialect {
        &self.dialect
    }

    fn cursor(&mut self) -> &mut Cursor {
        &mut self.cursor
    }

    fn make_constant(&mut self, value: i64) -> ValueId {
        self.add_expression(Expression::Literal { node: self.context.node, value })
    }

    fn apply_arithmetic(
        &mut self,
        operation: Arithmetic,
        left: ValueId,
        right: ValueId,
    ) -> ValueId {
        self.add_expression(Expression::Arithmetic {
            node: self.context.node,
            operation,
            left,
            right,
        })
    }

    /// A test of a constant still has both arms; the graph determines which are taken.
    fn is_zero(&mut self, value: ValueId) -> Result<bool, SymbolicStop> {
        if self.is_in_fingerprint_instruction {
            return self.equals(value, 0);
        }
        self.effects.branches = true;
        let is_zero = !self.choices.choose_bool();
        let condition = if is_zero { Condition::Zero(value) } else { Condition::NotZero(value) };
        self.edge_kind = EdgeKind::Branch(condition);
        Ok(is_zero)
    }

    fn equals(&mut self, value: ValueId, expected: i64) -> Result<bool, SymbolicStop> {
        Ok(self
            .expressions
            .get_constant(value)
            .map_or_else(|| !self.choices.choose_bool(), |it| it == expected))
    }

    fn resolve(&mut self, value: ValueId, purpose: ResolvePurpose) -> Result<i64, SymbolicStop> {
        let constant = self.expressions.get_constant(value);
        match (purpose, constant) {
            (ResolvePurpose::Jump | ResolvePurpose::Target, _) => {
                self.record_jump();
                self.is_position_known &= constant.is_some();
            }
            (ResolvePurpose::Delta, _) => {
                self.record_jump();
                self.is_delta_known &= constant.is_some();
            }
            (ResolvePurpose::Repeat, None | Some(MAX_ITERATIONS..)) => {
                self.is_count_unknown = true;
                let counts = if constant.is_some() { &[1][..] } else { &[1, 0, -1] };
                let count = counts[self.choices.choose(counts.len())];
                if count < 0 {
                    self.record_failure();
                }
                return Ok(count);
            }
            (ResolvePurpose::Repeat, Some(..0)) => _ = self.record_failure(),
            (ResolvePurpose::Fingerprint, _) => {
                self.effects.makes_external_call = true;
                self.is_count_unknown |= constant.is_none();
            }
            (ResolvePurpose::Arguments, _) => self.is_count_unknown |= constant.is_none(),
            (ResolvePurpose::Instruction, None) => return Err(SymbolicStop::Unknown),
            _ => {}
        }
        Ok(constant.unwrap_or(0))
    }

    fn choose_random(&mut self, count: usize) -> Result<usize, SymbolicStop> {
        self.effects.branches = true;
        self.edge_kind = EdgeKind::Branch(Condition::Random);
        Ok(self.choices.choose(count))
    }

    fn push(&mut self, value: ValueId) {
        self.effects.uses_stack = true;
        self.outcome.pushed.push(value);
    }

    fn pop(&mut self) -> ValueId {
        self.effects.uses_stack = true;
        if let Some(value) = self.outcome.pushed.pop() {
            return value;
        }
        let (known_count, depth) = (self.stack.values.len(), self.outcome.popped.len());
        let value = match self.outcome.base.unwrap_or(self.stack.base) {
            _ if self.outcome.base.is_none() && depth < known_count => {
                self.stack.values[known_count - 1 - depth]
            }
            StackBase::Entry { entry, popped_count } => {
                let depth = popped_count + (depth - known_count) as u32;
                if self.stack.inputs.len() == depth as usize {
                    let input = self.add_expression(Expression::Input { entry, depth });
                    self.stack.inputs.push(input);
                }
                self.stack.inputs[depth as usize]
            }
            StackBase::Empty => ExpressionArena::EMPTY_STACK,
            StackBase::Unknown(node) => self.add_expression(Expression::Unknown { node }),
        };
        if self.outcome.base.is_none() {
            self.outcome.popped.push(value);
        }
        value
    }

    fn discard(&mut self, count: u64) {
        if count <= MAX_FUEL.into() {
            return (0..count).for_each(|_| _ = self.pop());
        }
        self.havoc_stack();
        if count == u64::MAX {
            self.outcome.base = Some(StackBase::Empty);
        }
    }

    fn has_under_stack(&mut self) -> Result<bool, SymbolicStop> {
        Ok(self.choose_success())
    }

    fn begin_block(&mut self, _count: i64, _offset: Vector) -> Result<(), SymbolicStop> {
        self.effects.sets_storage_offset = true;
        self.havoc_stack();
        Ok(())
    }

    fn end_block(&mut self, _count: i64) -> Result<(), SymbolicStop> {
        self.havoc_stack();
        Ok(())
    }

    fn transfer_under(&mut self, _count: i64) -> Result<(), SymbolicStop> {
        self.havoc_stack();
        Ok(())
    }

    fn get_current_cell(&mut self) -> Result<ValueId, SymbolicStop> {
        Ok(self.build_cell_expression(self.cursor.position))
    }

    fn skip_blanks(&mut self, _in_comment: bool) -> Result<ValueId, SymbolicStop> {
        let text_bounds = self.context.source.extent().ok_or(SymbolicStop::Unknown)?;
        loop {
            self.consume_fuel(1)?;
            let Cursor { position, delta, .. } = self.cursor;
            self.cursor.position = traversal::wrap_into_bounds(text_bounds, position, delta)
                .ok_or(SymbolicStop::Unknown)?;
            let cell = self.build_cell_expression(self.cursor.position);
            if self.expressions.get_constant(cell).ok_or(SymbolicStop::Unknown)? != BLANK {
                return Ok(cell);
            }
            self.cursor.advance();
        }
    }

    fn stop_without_instruction(&mut self) -> SymbolicStop {
        SymbolicStop::Unknown
    }

    fn get(&mut self, address: [ValueId; 3]) -> ValueId {
        self.effects.uses_cells = true;
        self.outcome.address = Some(address);
        self.add_expression(Expression::Load { node: self.context.node, address: Some(address) })
    }

    fn put(&mut self, address: [ValueId; 3], _value: ValueId) {
        self.effects.uses_cells = true;
        self.outcome.address = Some(address);
    }

    fn read_cell(&mut self, position: Vector) -> ValueId {
        self.effects.uses_cells = true;
        self.build_cell_expression(position)
    }

    fn write_cell(&mut self, _position: Vector, _value: ValueId) {
        self.effects.uses_cells = true;
    }

    fn output_number(&mut self, _value: ValueId) -> Result<(), SymbolicStop> {
        self.effects.writes_output = true;
        Ok(())
    }

    fn output_character(&mut self, value: ValueId) -> Result<(), SymbolicStop> {
        self.output_number(value)
    }

    fn input_number(&mut self) -> Result<Option<ValueId>, SymbolicStop> {
        Ok(self.build_input_value())
    }

    fn input_character(&mut self) -> Result<Option<ValueId>, SymbolicStop> {
        Ok(self.build_input_value())
    }

    fn prompt_quotient(&mut self, _dividend: ValueId) -> Result<ValueId, SymbolicStop> {
        Ok(self.add_expression(Expression::Read { node: self.context.node }))
    }

    fn begin_iteration(&mut self, _position: Vector, cell: i64) -> Result<(), SymbolicStop> {
        // If each iteration moves the IP, the total distance depends on the count.
        let is_skip_or_jump =
            |successor: &Successor| matches!(successor.kind, EdgeKind::Skip | EdgeKind::Jump);
        if Op::decode(cell, self.dialect.language) != Op::Iterate
            && enumerate_successors(self.context.source, self.context.cursor, cell)
                .iter()
                .any(is_skip_or_jump)
        {
            self.record_jump();
            self.is_position_known &= !self.is_count_unknown;
        }
        self.consume_fuel(FUEL_PER_ITERATION)
    }

    fn split(&mut self, child: Cursor) -> Result<(), SymbolicStop> {
        self.effects.changes_threads = true;
        self.outcome.child = Some(Successor {
            kind: EdgeKind::Spawn,
            departure: Some(child.position),
            delta: Some(child.delta),
            in_string: child.mode != Mode::Code,
        });
        Ok(())
    }

    fn quit(&mut self, _status: ValueId) -> SymbolicStop {
        SymbolicStop::Terminated
    }

    fn execute_system_instruction(&mut self, op: Op) -> Result<bool, SymbolicStop> {
        let instruction = Instruction::from_op(op);
        self.effects.makes_external_call |= instruction.permission.is_some();
        self.effects.observes_layout |= op != Op::Execute;
        self.effects.permission = instruction.permission;
        if let Op::InputFile | Op::OutputFile = op {
            return self.run_routine(if op == Op::InputFile {
                vm::input_file
            } else {
                vm::output_file
            });
        }
        let item_index = (op == Op::SystemInfo).then(|| self.pop());
        match item_index.and_then(|item_index| self.expressions.get_constant(item_index)) {
            Some(1..) => {
                let value = self.add_unknown_value();
                self.push(value);
            }
            _ => self.havoc_stack(),
        }
        Ok(!instruction.may_reflect || self.choose_success())
    }

    fn can_load_fingerprint(
        &mut self,
        _fingerprint: &'static Fingerprint,
    ) -> Result<bool, SymbolicStop> {
        Ok(self.choose_success())
    }

    /// Another interpreter may lack any fingerprint.
    fn load_fingerprint(&mut self, _fingerprint: &'static Fingerprint) -> Result<(), SymbolicStop> {
        self.effects.may_reflect = true;
        Ok(())
    }

    fn unload_fingerprint(
        &mut self,
        fingerprint: &'static Fingerprint,
    ) -> Result<(), SymbolicStop> {
        self.load_fingerprint(fingerprint)
    }

    fn call_fingerprint_instruction(&mut self, _character: u8) -> Result<bool, SymbolicStop> {
        self.effects.makes_external_call = true;
        let graph = self.context.analysis.map(Analysis::graph);
        let bindings = graph.map_or(&[][..], |graph| graph.bindings(self.context.node));
        if bindings.is_empty() {
            self.havoc_stack();
            return Ok(self.choose_success());
        }
        match bindings[self.choices.choose(bindings.len())] {
            Some(binding) => self.call_binding(binding),
            None => Ok(self.record_failure()),
        }
    }

    fn report_unknown_instruction(&mut self, _cell: i64) -> Result<(), SymbolicStop> {
        if self.dialect.language.is_98() {
            self.record_failure();
        }
        Ok(())
    }

    fn assumes_fingerprint(&mut self, _id: i64) -> Result<bool, SymbolicStop> {
        Ok(self.choices.choose_bool())
    }

    fn report_unknown_fingerprint(&mut self, _id: i64) -> Result<(), SymbolicStop> {
        self.record_failure();
        Ok(())
    }
}
