//! Symbolic execution of the core instructions as events.

use funge_core::analysis::ValueSet;
use funge_core::analysis::program::{EdgeKind, enumerate_successors};
use funge_core::syntax::instruction::Op;
use funge_core::vm::fingerprints::Fingerprint;
use funge_core::vm::step::{Arithmetic, Cursor, Machine, Mode, ResolvePurpose};
use funge_core::{BLANK, Dialect, Vector};

use super::executor::{Event, ExecutorStop, MAX_EVENTS_PER_STEP, SymbolicExecutor, TermStack};
use super::terms::{Atom, Term};
use crate::ErrorKind;

impl Machine for SymbolicExecutor<'_, '_> {
    type Value = Term;
    type Stop = ExecutorStop;

    fn dialect(&self) -> &Dialect {
        &self.dialect
    }

    fn cursor(&mut self) -> &mut Cursor {
        &mut self.state.cursor
    }

    fn make_constant(&mut self, value: i64) -> Term {
        Term::from_constant(value)
    }

    fn apply_arithmetic(&mut self, operation: Arithmetic, a: Term, b: Term) -> Term {
        if matches!(operation, Arithmetic::Divide | Arithmetic::Remainder)
            && b.as_constant().unwrap_or(0) == 0
        {
            let instruction = if operation == Arithmetic::Divide { "/" } else { "%" };
            [a, b].into_iter().for_each(|operand| {
                self.record_event_deferred(Event::Operand(instruction, operand))
            });
            return self.get_event_result(0);
        }
        self.bisimulation.terms.apply_arithmetic(operation, a, b)
    }

    fn is_zero(&mut self, value: Term) -> Result<bool, ExecutorStop> {
        if let Some(constant) = value.as_constant() {
            return self.record_event(Event::Effect("test")).map(|()| constant == 0);
        }
        let (condition, same_polarity) = self.bisimulation.terms.normalize_condition(value);
        Ok((self.branch_on_event(Event::ZeroTest(condition), &[0, 1])? == 1) == same_polarity)
    }

    fn equals(&mut self, value: Term, number: i64) -> Result<bool, ExecutorStop> {
        if let Some(constant) = value.as_constant() {
            return Ok(constant == number);
        }
        let values =
            self.cell_values.filter(|(cell, _)| *cell == value).map_or(ValueSet::ANY, |it| it.1);
        let candidates: &[i64] = if values.contains(number) { &[0, 1] } else { &[0] };
        Ok(self.branch_on_event(
            Event::ZeroTest(value.add_offset(number.wrapping_neg())),
            candidates,
        )? == 1)
    }

    fn resolve(&mut self, value: Term, purpose: ResolvePurpose) -> Result<i64, ExecutorStop> {
        let operand = match (purpose, value.as_constant()) {
            (ResolvePurpose::Instruction, Some(cell)) => return Ok(cell),
            (ResolvePurpose::Instruction, None) => {
                let node = &self.bisimulation.original.program.graph()[self.get_current_node()?];
                return self.branch_on_event(
                    Event::Resolve(value, purpose),
                    &Vec::from_iter(node.instructions().map(i64::from)),
                );
            }
            (ResolvePurpose::Jump | ResolvePurpose::Delta | ResolvePurpose::Target, _) => {
                self.enumerate_values(value, purpose, true)
            }
            (ResolvePurpose::Repeat, _) => self.resolve_repeat_count(value),
            (ResolvePurpose::Transfer, _) => {
                self.branch_on_event(Event::Resolve(value, purpose), &[0])
            }
            _ => self.enumerate_values(value, purpose, false),
        }?;
        self.resolved_operands.push(operand);
        Ok(operand)
    }

    fn choose_random(&mut self, count: usize) -> Result<usize, ExecutorStop> {
        Ok(self.branch_on_event(Event::Effect("?"), &[0, 1, 2, 3, 4, 5][..count])? as usize)
    }

    fn push(&mut self, value: Term) {
        self.state.stack.values.push(value);
    }

    fn pop(&mut self) -> Term {
        let stack = &mut self.state.stack;
        let value = stack.values.pop().unwrap_or_else(|| {
            stack.popped_count += 1;
            self.bisimulation.terms.intern(Atom::StackValue {
                event_count: stack.event_count,
                depth: stack.popped_count - 1,
            })
        });
        stack.min_length = stack.min_length.min(stack.values.len());
        self.popped.push(value);
        value
    }

    fn discard(&mut self, count: u64) {
        if count <= MAX_EVENTS_PER_STEP as u64 {
            return (0..count).for_each(|_| _ = self.pop());
        }
        if count != u64::MAX {
            self.deferred_stop = Some(ExecutorStop::Rejected(ErrorKind::Unverifiable));
        }
        self.record_event_deferred(Event::Effect("n"));
        self.state.stack =
            TermStack { event_count: self.state.event_count, ..TermStack::default() };
    }

    fn has_under_stack(&mut self) -> Result<bool, ExecutorStop> {
        Ok(self.branch_on_event(
            Event::Effect("under"),
            if self.pair.offset_shifts.is_empty() { &[1, 0] } else { &[1] },
        )? == 1)
    }

    fn begin_block(&mut self, _count: i64, offset: Vector) -> Result<(), ExecutorStop> {
        self.record_stack_stack_change("{")?;
        self.state.new_offset = Some(offset);
        Ok(())
    }

    fn end_block(&mut self, _count: i64) -> Result<(), ExecutorStop> {
        self.record_stack_stack_change("}")?;
        self.state.ends_block = true;
        Ok(())
    }

    /// The second stack has the previous storage offset on top, so `u` can read it.
    fn transfer_under(&mut self, _count: i64) -> Result<(), ExecutorStop> {
        match self.pair.offset_shifts.iter().rev().nth(1) {
            Some(&shift) if shift != Vector::ZERO => {
                Err(ExecutorStop::Rejected(ErrorKind::ObservesLayout))
            }
            _ => self.record_stack_stack_change("u"),
        }
    }

    fn get_current_cell(&mut self) -> Result<Term, ExecutorStop> {
        self.state.cursor.position =
            self.get_playfield_model().wrap_position(self.state.cursor.position);
        Ok(self.read_symbolic_cell(self.state.cursor.position))
    }

    fn skip_blanks(&mut self, _in_comment: bool) -> Result<Term, ExecutorStop> {
        let (mut wrap_count, delta) = (0, self.state.cursor.delta);
        loop {
            let (playfield_model, position) =
                (self.get_playfield_model(), self.state.cursor.position);
            if !playfield_model.bounds.contains(position) {
                if playfield_model.may_cross_untracked_write(
                    self.bisimulation.original,
                    self.state.cursor,
                    self.get_last_writer(),
                ) {
                    return Err(ExecutorStop::Rejected(ErrorKind::Unverifiable));
                }
                wrap_count += 1;
                let entry_position = playfield_model
                    .bounds
                    .intersect_line(position, delta)
                    .map(|steps| position + delta * *steps.start() as i64);
                let wrapped = if playfield_model.source.playfield().is_some() {
                    Some(playfield_model.wrap_position(position))
                } else {
                    entry_position
                };
                self.state.cursor.position = wrapped
                    .filter(|_| wrap_count < 3)
                    .ok_or_else(|| self.stop_without_instruction())?;
            }
            let cell = self.read_symbolic_cell(self.state.cursor.position);
            if !self.equals(cell, BLANK)? {
                return Ok(cell);
            }
            if delta == Vector::ZERO {
                return Err(self.stop_without_instruction());
            }
            let was_in_text =
                self.get_playfield_model().text_bounds.contains(self.state.cursor.position);
            self.state.cursor.advance();
            if self.state.cursor.mode != Mode::Code
                && was_in_text
                && !self.get_playfield_model().text_bounds.contains(self.state.cursor.position)
            {
                self.record_string_wrap()?;
            }
        }
    }

    fn stop_without_instruction(&mut self) -> ExecutorStop {
        let graph = self.bisimulation.original.program.graph();
        let may_get_lost =
            !self.is_old() || self.state.node.is_none_or(|node| graph[node].may_loop_on_blanks);
        if may_get_lost { ExecutorStop::NoInstruction } else { ExecutorStop::Infeasible }
    }

    fn get(&mut self, address: [Term; 3]) -> Term {
        self.record_load(address, true)
    }

    fn put(&mut self, address: [Term; 3], value: Term) {
        self.record_store(address, true, value);
    }

    /// The operand of `'` may be a variable, which the other program may read with `g`.
    fn read_cell(&mut self, position: Vector) -> Term {
        match self.reads_variable(position) {
            true => self.record_load(position.to_array().map(Term::from_constant), false),
            false => self.read_symbolic_cell(position),
        }
    }

    fn write_cell(&mut self, position: Vector, value: Term) {
        self.record_store(position.to_array().map(Term::from_constant), false, value);
    }

    fn output_number(&mut self, value: Term) -> Result<(), ExecutorStop> {
        self.record_event(Event::Operand(".", value))
    }

    fn output_character(&mut self, value: Term) -> Result<(), ExecutorStop> {
        self.record_event(Event::Operand(",", value))
    }

    fn input_number(&mut self) -> Result<Option<Term>, ExecutorStop> {
        self.record_input("&")
    }

    fn input_character(&mut self) -> Result<Option<Term>, ExecutorStop> {
        self.record_input("~")
    }

    fn prompt_quotient(&mut self, _dividend: Term) -> Result<Term, ExecutorStop> {
        Err(ExecutorStop::Rejected(ErrorKind::Unverifiable))
    }

    fn begin_iteration(&mut self, position: Vector, cell: i64) -> Result<(), ExecutorStop> {
        let cursor = self.state.cursor;
        self.is_repeating = true;
        let successors = enumerate_successors(self.get_playfield_model().source, cursor, cell);
        let moves_ip = successors.iter().any(|successor| {
            matches!(successor.kind, EdgeKind::Skip | EdgeKind::Jump | EdgeKind::Spawn)
                || successor.in_string
        });
        if self.is_count_unknown && moves_ip
            || successors.iter().any(|successor| successor.kind == EdgeKind::Spawn)
                && self.state.children.len() > 1
        {
            return Err(ExecutorStop::Rejected(ErrorKind::Unverifiable));
        }
        // Interpreters disagree if the operand of `k` is not in the adjacent cell.
        let instruction =
            if position == cursor.position + cursor.delta { "k" } else { "k, with a gap" };
        self.record_event(Event::Operand(instruction, Term::from_constant(cell)))
    }

    fn split(&mut self, child: Cursor) -> Result<(), ExecutorStop> {
        self.state.children.push(child);
        self.record_event(Event::Effect("t"))
    }

    fn quit(&mut self, status: Term) -> ExecutorStop {
        self.record_event(Event::Operand("q", status)).err().unwrap_or(ExecutorStop::Ended)
    }

    fn execute_system_instruction(&mut self, op: Op) -> Result<bool, ExecutorStop> {
        self.record_system_call(op)
    }

    fn can_load_fingerprint(
        &mut self,
        _fingerprint: &'static Fingerprint,
    ) -> Result<bool, ExecutorStop> {
        self.branch_on_success("(")
    }

    fn load_fingerprint(&mut self, _fingerprint: &'static Fingerprint) -> Result<(), ExecutorStop> {
        Ok(())
    }

    fn unload_fingerprint(
        &mut self,
        _fingerprint: &'static Fingerprint,
    ) -> Result<(), ExecutorStop> {
        self.record_event(Event::Effect(")"))
    }

    fn call_fingerprint_instruction(&mut self, instruction: u8) -> Result<bool, ExecutorStop> {
        self.record_fingerprint_call(instruction)
    }

    /// An event, since another interpreter or dialect may implement the instruction.
    fn report_unknown_instruction(&mut self, cell: i64) -> Result<(), ExecutorStop> {
        self.record_event(Event::Operand("unknown", Term::from_constant(cell)))
    }

    fn report_unknown_fingerprint(&mut self, _id: i64) -> Result<(), ExecutorStop> {
        self.record_event(Event::Effect("unknown fingerprint"))
    }
}
