//! Transfer functions for system instructions and fingerprints.

use super::machine::{AbstractMachine, PathEnd};
use super::state::PathStatus;
use super::terms::Value;
use super::transfer;
use crate::Vector;
use crate::analysis::budgets::{MAX_BINDING_DEPTH, MAX_OPERAND_VALUES, MAX_RELOADS};
use crate::analysis::events::EventCategory;
use crate::analysis::{LossCause, ValueSet};
use crate::syntax::instruction::Op;
use crate::vm::fingerprints::{Behaviour, Binding, Fingerprint, Formula, Operands, StackOperation};
use crate::vm::step::Arithmetic::{Add, Multiply, Subtract};
use crate::vm::step::{ExtendedMachine, Machine};
use crate::vm::{input_file, output_file};

impl AbstractMachine<'_, '_> {
    /// Executes the system instruction `op`. Returns `false` if it reflects.
    pub(super) fn apply_system_instruction(&mut self, op: Op) -> Result<bool, PathEnd> {
        self.choices.ensure_exploring()?;
        if op == Op::SystemInfo {
            return self.apply_system_info();
        }
        // Without the permission, the instruction reflects before it pops.
        if !self.fork_on_success()? {
            return Ok(false);
        }
        match op {
            Op::InputFile => input_file(self),
            Op::OutputFile => output_file(self),
            _ => {
                self.pop_abstract_string();
                let succeeds = self.fork_on_success()?;
                self.push_unknown_values(succeeds.into());
                Ok(succeeds)
            }
        }
    }

    fn apply_system_info(&mut self) -> Result<bool, PathEnd> {
        self.globals.observations.observes_layout = true;
        let item_index = self.pop();
        if self.get_values(item_index).min() <= 0 {
            self.push_unknown_segment();
        }
        self.push_unknown_values(1);
        Ok(true)
    }

    pub(super) fn fork_on_load(&mut self, fingerprint: &Fingerprint) -> Result<bool, PathEnd> {
        if !fingerprint.load_permissions.is_empty() {
            return self.fork_on_success();
        }
        Ok(!self.fork_on_foreign_failure()?)
    }

    /// Whether, on this branch, another interpreter loads the fingerprint `id` that funge lacks.
    pub(super) fn fork_on_missing_fingerprint(&mut self, id: i64) -> Result<bool, PathEnd> {
        if !Fingerprint::may_exist(id) {
            return Ok(false);
        }
        let node = self.current_node();
        self.globals.observations.missing_fingerprints.insert(node);
        if !self.globals.includes_other_interpreters || self.fork_branch()? {
            return Ok(false);
        }
        self.record_precision_loss(LossCause::MissingFingerprint { id });
        self.state.partition.has_missing_fingerprint = true;
        Ok(true)
    }

    /// Pushes `binding`. An instruction that is loaded in a loop keeps only its newest binding, so
    /// that the number of partitions is finite.
    pub(super) fn bind_instruction(&mut self, instruction: u8, binding: Binding) {
        self.globals.work += 1;
        let partition = &mut self.state.partition;
        let bindings = partition.bindings.get_stack_mut(instruction);
        let reload_count = bindings.iter().filter(|&&existing| existing == binding).count();
        if bindings.len() >= MAX_BINDING_DEPTH || reload_count >= MAX_RELOADS {
            bindings.clear();
            partition.untracked_bindings |= 1 << (instruction - b'A');
        }
        bindings.push(binding);
    }

    pub(super) fn unbind_instruction(&mut self, instruction: u8) -> Option<Binding> {
        let partition = &mut self.state.partition;
        let bindings = partition.bindings.get_stack_mut(instruction);
        if bindings.len() > 1 || partition.untracked_bindings & 1 << (instruction - b'A') == 0 {
            return bindings.pop();
        }
        let newest = bindings.last().copied();
        self.record_precision_loss(LossCause::UnknownFingerprint);
        newest
    }

    /// Executes the current binding of `instruction`. Returns `false` if it reflects.
    pub(super) fn apply_binding(&mut self, instruction: u8) -> Result<bool, PathEnd> {
        self.choices.ensure_exploring()?;
        let binding = self.state.partition.bindings.get(instruction);
        self.globals.observations.graph.add_binding(self.current_node(), binding);
        let Some(binding) = binding else {
            self.raise_alarm(EventCategory::UnloadedInstruction);
            let may_be_bound = self.state.partition.has_missing_fingerprint;
            if may_be_bound {
                self.state.havoc_stack();
            }
            return Ok(may_be_bound);
        };
        let is_ambiguous = self.globals.includes_other_interpreters && binding.is_ambiguous();
        let offset = self.to_constant_vector(self.state.storage_offset);
        if is_ambiguous && binding.has_ambiguous_offset() && offset != Some(Vector::ZERO) {
            self.record_precision_loss(LossCause::AmbiguousFingerprintInstruction);
        }
        match &binding.semantic.behaviour {
            &Behaviour::Constant(value) => {
                self.push(Value::constant(self.globals.dialect.word.wrap(value)));
                Ok(true)
            }
            Behaviour::Reflect => Ok(false),
            Behaviour::Generic(routine) => routine.perform(self),
            Behaviour::Fixed { operation: work, .. } | Behaviour::Stack { operation: work, .. } => {
                match *work {
                    StackOperation::Shuffle { pop_count, order } => {
                        self.apply_shuffle(pop_count, order)
                    }
                    StackOperation::Formula(ref formula) if !is_ambiguous => {
                        self.apply_formula(formula)
                    }
                    StackOperation::IndexedShuffle { order, .. } => {
                        self.apply_pick_or_roll(binding, order)
                    }
                    _ => self.apply_signature(binding.semantic),
                }
            }
        }
    }

    fn apply_shuffle(&mut self, pop_count: usize, order: &[usize]) -> Result<bool, PathEnd> {
        let values = self.pop_values(pop_count as u64)?;
        order.iter().for_each(|&index| self.push(values[index]));
        Ok(true)
    }

    /// FRTH's `P` and `L`.
    fn apply_pick_or_roll(
        &mut self,
        binding: Binding,
        order: fn(i8) -> Option<Vec<usize>>,
    ) -> Result<bool, PathEnd> {
        let count = self.pop();
        let counts = self.get_values(count);
        if counts.min() < 0 && binding.is_ambiguous() && self.fork_on_foreign_failure()? {
            return Ok(false);
        }
        let count = match counts.count() <= MAX_OPERAND_VALUES {
            true => Value::constant(self.fork_on_values(count, counts)?),
            false => count,
        };
        let constant_count =
            self.state.terms.as_constant(count).and_then(|count| i8::try_from(count).ok());
        let Some((count, order)) = constant_count.and_then(|count| Some((count, order(count)?)))
        else {
            self.push(count);
            return self.apply_signature(binding.semantic);
        };
        // Below the bottom the instruction reads zeros, like a pop, but leaves fewer on the stack.
        let pop_count = u32::from(count.unsigned_abs()) + 1;
        let underflow_count = pop_count.saturating_sub(self.state.stack.get_depth().min);
        self.apply_shuffle(pop_count as usize, &order)?;
        self.state.stack.decrease_min_depth(underflow_count);
        Ok(true)
    }

    fn apply_formula(&mut self, formula: &Formula) -> Result<bool, PathEnd> {
        let operands = self.pop_values(formula.pop_count as u64)?;
        let word = self.globals.dialect.word;
        if let Some(results) = self.apply_linear(formula, &operands) {
            results.into_iter().for_each(|result| self.push(result));
            return Ok(true);
        }
        let value_sets: Vec<ValueSet> =
            operands.iter().map(|&operand| self.get_values(operand)).collect();
        for result in transfer::apply_formula(formula, &value_sets, word) {
            let value = self.state.terms.create_computed(result);
            self.push(value);
        }
        Ok(true)
    }

    /// Evaluates a linear `formula` on terms, so that a later test can refine `operands`.
    fn apply_linear(&mut self, formula: &Formula, operands: &[Value]) -> Option<Vec<Value>> {
        let evaluate_at = |operands: Operands| {
            let mut results = operands;
            (formula.apply)(&mut results);
            results
        };
        let constant_terms = formula.is_linear.then(|| evaluate_at(Operands::default()))?;
        let terms = &mut self.state.terms;
        let results = (0..formula.push_count).map(|result| {
            let mut sum = Value::constant(constant_terms[result]);
            for (operand_index, &operand) in operands.iter().enumerate() {
                let unit_vector = std::array::from_fn(|index| i64::from(index == operand_index));
                sum = match evaluate_at(unit_vector)[result] - constant_terms[result] {
                    1 => terms.evaluate(Add, sum, operand),
                    -1 => terms.evaluate(Subtract, sum, operand),
                    factor => {
                        let product = terms.evaluate(Multiply, operand, Value::constant(factor));
                        terms.evaluate(Add, sum, product)
                    }
                };
            }
            sum
        });
        Some(results.collect())
    }

    /// Forks if other interpreters are analysed. Returns `true` on the branch that reflects.
    fn fork_on_foreign_failure(&mut self) -> Result<bool, PathEnd> {
        let fails = self.globals.includes_other_interpreters
            && self.iteration_count == 0
            && !self.fork_branch()?;
        if fails {
            self.state.partition.status = PathStatus::FailedOnOtherInterpreter;
        }
        Ok(fails)
    }
}
