//! The step function's machine for abstract states.

use super::choices::{NeedsExploration, StepChoices};
use super::globals::Globals;
use super::state::{AbstractState, PathStatus};
use super::terms::{Infeasible, Value};
use super::transfer;
use crate::analysis::cell_flags::{EXECUTED, IN_STRING};
use crate::analysis::events::EventCategory;
use crate::analysis::{LossCause, NodeId, ValueSet};
use crate::syntax::instruction::Op;
use crate::vm::fingerprints::{Binding, Fingerprint};
use crate::vm::step::{
    self, Address, Arithmetic, ControlModes, Cursor, Flow, Machine, Mode, ResolvePurpose,
    ThreadFlag,
};
use crate::{Dialect, Vector};

/// Executes one step of one thread on one path.
pub(super) struct AbstractMachine<'a, 'w> {
    pub(super) globals: &'a mut Globals<'w>,
    pub(super) state: &'a mut AbstractState,
    pub(super) choices: &'a mut StepChoices,
    /// Receives the threads that this step spawns, and the caller that it suspends.
    pub(super) spawned_states: &'a mut Vec<AbstractState>,
    /// This step's count has too many values to enumerate, and was resolved to a placeholder.
    pub(super) is_count_unknown: bool,
    /// The possible counts of this step's `k`, if they are too many to enumerate.
    pub(super) unknown_counts: Option<ValueSet>,
    /// The iterations of this step's `k` run on a havocked stack.
    pub(super) havocs_iterations: bool,
    /// The number of `k` iterations begun in this step.
    pub(super) iteration_count: u32,
    pub(super) has_cumulative_iterations: bool,
    /// This step has resolved the length of a fingerprint name.
    pub(super) has_name_length: bool,
    /// The number of jump distances and delta axes that this step has resolved.
    pub(super) jump_operand_count: u8,
    /// The operands that this step has resolved. Recorded only under assumptions.
    pub(super) operands: Vec<i64>,
}

/// The reason that a path ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum PathEnd {
    Terminated,
    NoInstruction,
    Infeasible,
    NeedsExploration,
}

impl From<Infeasible> for PathEnd {
    fn from(_: Infeasible) -> Self {
        Self::Infeasible
    }
}

impl From<NeedsExploration> for PathEnd {
    fn from(_: NeedsExploration) -> Self {
        Self::NeedsExploration
    }
}

/// The maximum number of values that a core instruction pops, excluding counted pops.
const MAX_POPS: usize = 4;

impl<'a, 'w> AbstractMachine<'a, 'w> {
    /// Creates a machine that is valid for one step.
    #[inline]
    pub(super) fn new(
        globals: &'a mut Globals<'w>,
        state: &'a mut AbstractState,
        choices: &'a mut StepChoices,
        spawned_states: &'a mut Vec<AbstractState>,
    ) -> Self {
        Self {
            globals,
            state,
            choices,
            spawned_states,
            is_count_unknown: false,
            unknown_counts: None,
            havocs_iterations: false,
            iteration_count: 0,
            has_cumulative_iterations: false,
            has_name_length: false,
            jump_operand_count: 0,
            operands: Vec::new(),
        }
    }

    /// Executes one step and records it in the observations.
    #[inline]
    pub(super) fn step(&mut self, records_stacks: bool) -> Result<(), PathEnd> {
        self.globals.work += 1;
        // Popping a segment forks, and `pop` cannot return `NeedsExploration`.
        if self.state.stack.iter_segment_depths().next().is_some_and(|depth| depth < MAX_POPS) {
            self.choices.ensure_exploring()?;
        }
        let result = step::fetch(self).and_then(|cell| {
            self.record_visit(records_stacks);
            let Cursor { position, mode, .. } = self.state.cursor;
            let flow = step::execute(self, cell)?;
            if mode != Mode::Code && self.state.cursor.mode == Mode::Code {
                // The closing quote counts as executed, like the opening one.
                self.globals.observations.cell_flags.add(position, EXECUTED);
            }
            Ok(flow)
        });
        if self.jump_operand_count > 0 && result.is_ok() {
            self.globals.stored_returns.leave_calls(self.state);
        }
        let path_end = match result {
            Ok(Flow::Continue) if self.havocs_iterations => {
                self.state.havoc_stack();
                return Ok(());
            }
            Ok(Flow::Continue) => return Ok(()),
            Ok(Flow::ThreadEnded) => PathEnd::Terminated,
            Err(path_end) => path_end,
        };
        if let Some(node) = self.state.node {
            let node = self.globals.observations.graph.node_mut(node);
            node.may_terminate |= path_end == PathEnd::Terminated;
            node.may_loop_on_blanks |= path_end == PathEnd::NoInstruction;
        }
        Err(path_end)
    }

    /// The node of the current step.
    #[inline]
    pub(super) fn current_node(&self) -> NodeId {
        self.state.node.expect("`state.node` is set once the step has fetched its cell")
    }

    #[inline]
    pub(super) fn get_values(&self, value: Value) -> ValueSet {
        self.state.terms.get_values(value)
    }

    pub(super) fn record_precision_loss(&mut self, cause: LossCause) {
        let node = self.current_node();
        self.globals.record_precision_loss(
            Some(node),
            self.globals.observations.graph[node].position,
            cause,
        );
    }

    pub(super) fn raise_alarm(&mut self, category: EventCategory) {
        self.globals.alarms.add_event(self.current_node(), category);
    }

    /// Forks into two branches, returning `true` in the first.
    pub(super) fn fork_branch(&mut self) -> Result<bool, PathEnd> {
        Ok(self.choices.choose(2)? == 0)
    }

    /// Forks on whether an instruction that may reflect succeeds. Under `k` the first two
    /// iterations already cover both directions, so later ones havoc the stack instead of forking.
    pub(super) fn fork_on_success(&mut self) -> Result<bool, PathEnd> {
        if self.iteration_count > 2 {
            self.havoc_iterations();
            return Ok(true);
        }
        let succeeds = self.fork_branch()?;
        if !succeeds {
            self.state.partition.status = PathStatus::Failed;
        }
        Ok(succeeds)
    }

    /// Forks while a segment is on top: either it is empty, or it yields one value.
    #[cold]
    fn materialise_segments(&mut self) {
        while let Some(segment) = self.state.stack.peek_segment() {
            match self.choices.choose(2) {
                Ok(0) => self.state.stack.drop_segment(),
                Ok(_) => self.state.stack.push(self.state.terms.copy_independent(segment)),
                Err(NeedsExploration) => return,
            }
        }
    }

    /// MODE's invert and queue modes affect every stack of the thread, but only the top one is
    /// havocked.
    fn check_stack_modes(&mut self) {
        if self.state.uses_stack_bottom() {
            self.record_precision_loss(LossCause::StackMode);
        }
    }

    /// Classifies a reflection that depends on the operands as a failure too.
    fn record_outcome(&mut self, succeeded: bool) -> bool {
        if !succeeded
            && self.choices.has_forked()
            && self.state.partition.status == PathStatus::Running
        {
            self.state.partition.status = PathStatus::Failed;
        }
        succeeded
    }

    #[inline]
    fn record_visit(&mut self, records_stacks: bool) {
        let AbstractState { node, cursor, stack, terms, .. } = &mut *self.state;
        let observations = &mut *self.globals.observations;
        let id = observations.graph.visit_node(*node, cursor);
        if records_stacks {
            let stacks = &mut observations.graph.stacks;
            match stacks.get_first_edge_mut(*node, id) {
                Some(recorded) => stack.join_top_into(recorded, terms),
                None => stacks.add(*node, id, || stack.summarise_top(terms)),
            }
        }
        *node = Some(id);
        let visited_node = observations.graph.node_mut(id);
        visited_node.depth = visited_node.depth.union(stack.get_depth());
        observations
            .cell_flags
            .add(cursor.position, if cursor.mode == Mode::Code { EXECUTED } else { IN_STRING });
    }

    fn check_division(&mut self, a: Value, b: Value) {
        if self.state.terms.as_constant(b) == Some(0) {
            return self.raise_alarm(EventCategory::ZeroDivisor);
        }
        self.globals.observations.graph.node_mut(self.current_node()).may_succeed = true;
        if self.get_values(a).max() < 0 || self.get_values(b).max() < 0 {
            self.raise_alarm(EventCategory::NegativeDivision);
        }
    }

    /// Reads one of `values`. End of input is -1 in Befunge-93 and `None` in Funge-98.
    fn read_abstract_input(&mut self, values: ValueSet) -> Result<Option<Value>, PathEnd> {
        if !self.globals.dialect.language.is_98() {
            return Ok(Some(
                self.state.terms.create_fresh(values.union(&ValueSet::from_value(-1))),
            ));
        }
        Ok(self.fork_on_success()?.then(|| self.state.terms.create_fresh(values)))
    }
}

impl Machine for AbstractMachine<'_, '_> {
    type Value = Value;
    type Stop = PathEnd;

    #[inline]
    fn dialect(&self) -> &Dialect {
        &self.globals.dialect
    }

    #[inline]
    fn cursor(&mut self) -> &mut Cursor {
        &mut self.state.cursor
    }

    #[inline]
    fn control_modes(&self) -> ControlModes {
        ControlModes {
            hover: self.state.has_flag(ThreadFlag::Hover),
            switch: self.state.has_flag(ThreadFlag::Switch),
        }
    }

    #[inline]
    fn make_constant(&mut self, value: i64) -> Value {
        Value::constant(value)
    }

    #[inline]
    fn apply_arithmetic(&mut self, operation: Arithmetic, a: Value, b: Value) -> Value {
        if matches!(operation, Arithmetic::Divide | Arithmetic::Remainder) {
            self.check_division(a, b);
        }
        let result = self.state.terms.evaluate(operation, a, b);
        if result.term == 0 && i32::try_from(result.offset).is_err() {
            self.raise_alarm(EventCategory::WideResult);
        }
        result
    }

    #[inline]
    fn is_zero(&mut self, value: Value) -> Result<bool, PathEnd> {
        self.globals.decision_count += 1;
        self.equals(value, 0)
    }

    #[inline]
    fn equals(&mut self, value: Value, number: i64) -> Result<bool, PathEnd> {
        match self.state.terms.as_constant(value) {
            Some(constant) => Ok(constant == number),
            None => self.fork_on_equality(value, number),
        }
    }

    #[inline]
    fn resolve(&mut self, value: Value, purpose: ResolvePurpose) -> Result<i64, PathEnd> {
        if purpose != ResolvePurpose::Instruction {
            self.globals.decision_count += 1;
            let operand = self.resolve_operand(value, purpose)?;
            if !self.globals.assumptions.is_empty() {
                self.operands.push(operand);
            }
            return Ok(operand);
        }
        let cell = match self.state.terms.as_constant(value) {
            Some(cell) => cell,
            None => self.fork_on_values(value, self.get_values(value))?,
        };
        self.globals.observations.graph.node_mut(self.current_node()).add_instruction(cell);
        Ok(cell)
    }

    fn choose_random(&mut self, count: usize) -> Result<usize, PathEnd> {
        let choice = self.choices.choose(count)?;
        self.choices.is_random = true;
        Ok(choice)
    }

    #[inline]
    fn push(&mut self, value: Value) {
        self.state.push(value);
    }

    #[inline]
    fn pop(&mut self) -> Value {
        if self.state.stack.peek_segment().is_some() {
            self.materialise_segments();
        }
        self.state.stack.pop(&mut self.state.terms)
    }

    fn discard(&mut self, count: u64) {
        if !self.state.uses_stack_bottom() {
            self.state.stack.discard(count, &mut self.state.terms);
        }
    }

    fn has_under_stack(&mut self) -> Result<bool, PathEnd> {
        self.ensure_under_stack()
    }

    fn begin_block(&mut self, count: i64, offset: Vector) -> Result<(), PathEnd> {
        self.check_stack_modes();
        self.state.begin_block(
            self.get_exact_count(count),
            offset,
            self.globals.dialect.language.dimension_count(),
        );
        Ok(())
    }

    fn end_block(&mut self, count: i64) -> Result<(), PathEnd> {
        self.check_stack_modes();
        self.state.end_block(
            self.get_exact_count(count),
            self.globals.dialect.language.dimension_count(),
        );
        Ok(())
    }

    fn transfer_under(&mut self, count: i64) -> Result<(), PathEnd> {
        self.check_stack_modes();
        self.state.transfer_under_stack(self.get_exact_count(count));
        Ok(())
    }

    fn get_current_cell(&mut self) -> Result<Value, PathEnd> {
        self.state.cursor.position = self.globals.space.wrap(self.state.cursor.position);
        self.fetch_at_cursor(false)
    }

    #[inline]
    fn skip_blanks(&mut self, in_comment: bool) -> Result<Value, PathEnd> {
        self.fetch_next_non_blank(in_comment)
    }

    fn on_comment_marker(&mut self) {
        self.globals.observations.cell_flags.add(self.state.cursor.position, EXECUTED);
    }

    fn on_skipped_operand(&mut self, position: Vector) {
        self.globals.observations.cell_flags.add(position, EXECUTED);
    }

    fn stop_without_instruction(&mut self) -> PathEnd {
        PathEnd::NoInstruction
    }

    fn get(&mut self, address: [Value; 3]) -> Value {
        self.read_address(Address::relative(address))
    }

    fn put(&mut self, address: [Value; 3], value: Value) {
        self.write_address(Address::relative(address), value);
    }

    fn read_cell(&mut self, position: Vector) -> Value {
        self.read_operand_value(position)
    }

    fn write_cell(&mut self, position: Vector, value: Value) {
        let stored = self.truncate_to_cell(value);
        self.write_exact_cell(position, stored);
    }

    fn output_number(&mut self, _value: Value) -> Result<(), PathEnd> {
        Ok(())
    }

    fn output_character(&mut self, _value: Value) -> Result<(), PathEnd> {
        Ok(())
    }

    fn input_number(&mut self) -> Result<Option<Value>, PathEnd> {
        let (min, max) = self.globals.dialect.word.to_cell_type().get_value_range();
        self.read_abstract_input(ValueSet::from_range(
            if self.globals.dialect.language.is_98() { 0 } else { min },
            max,
        ))
    }

    fn input_character(&mut self) -> Result<Option<Value>, PathEnd> {
        self.read_abstract_input(transfer::truncate(
            &ValueSet::from_range(0, u8::MAX.into()),
            self.globals.dialect.cell,
        ))
    }

    fn prompt_quotient(&mut self, _dividend: Value) -> Result<Value, PathEnd> {
        self.raise_alarm(EventCategory::ZeroDivisor);
        Ok(self.state.terms.create_top())
    }

    fn begin_iteration(&mut self, position: Vector, cell: i64) -> Result<(), PathEnd> {
        self.begin_abstract_iteration(position, cell)
    }

    fn split(&mut self, child: Cursor) -> Result<(), PathEnd> {
        self.globals.observations.is_concurrent = true;
        self.globals.work += self.state.estimate_size();
        self.globals.memory_model.request_sharing();
        self.spawned_states.push(AbstractState { cursor: child, ..self.state.clone() });
        Ok(())
    }

    fn quit(&mut self, _status: Value) -> PathEnd {
        PathEnd::Terminated
    }

    fn execute_system_instruction(&mut self, op: Op) -> Result<bool, PathEnd> {
        self.apply_system_instruction(op).map(|succeeded| self.record_outcome(succeeded))
    }

    fn can_load_fingerprint(&mut self, fingerprint: &'static Fingerprint) -> Result<bool, PathEnd> {
        self.fork_on_load(fingerprint)
    }

    fn load_fingerprint(&mut self, fingerprint: &'static Fingerprint) -> Result<(), PathEnd> {
        self.state.last_fingerprint_id = fingerprint.id();
        for semantic in fingerprint.semantics {
            self.bind_instruction(semantic.opcode, Binding { fingerprint, semantic });
        }
        Ok(())
    }

    fn unload_fingerprint(&mut self, fingerprint: &'static Fingerprint) -> Result<(), PathEnd> {
        fingerprint
            .semantics
            .iter()
            .for_each(|semantic| _ = self.unbind_instruction(semantic.opcode));
        Ok(())
    }

    fn call_fingerprint_instruction(&mut self, instruction: u8) -> Result<bool, PathEnd> {
        self.globals.decision_count += 1;
        self.apply_binding(instruction).map(|succeeded| self.record_outcome(succeeded))
    }

    fn report_unknown_instruction(&mut self, _cell: i64) -> Result<(), PathEnd> {
        self.raise_alarm(EventCategory::UnknownInstruction);
        Ok(())
    }

    fn assumes_fingerprint(&mut self, id: i64) -> Result<bool, PathEnd> {
        self.fork_on_missing_fingerprint(id)
    }

    fn report_unknown_fingerprint(&mut self, _id: i64) -> Result<(), PathEnd> {
        self.raise_alarm(EventCategory::UnknownFingerprint);
        Ok(())
    }
}
