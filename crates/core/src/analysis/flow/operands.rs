//! Concretises abstract operands, forking once for each number that a step may need.

use super::machine::{AbstractMachine, PathEnd};
use super::state::PathStatus;
use super::stored_returns::{ConstantMergeSite, ValueLocation};
use super::terms::Value;
use crate::Vector;
use crate::analysis::budgets::{MAX_EXACT_COUNT, MAX_JUMP_TARGETS, MAX_OPERAND_VALUES};
use crate::analysis::cell_flags::EXECUTED;
use crate::analysis::{LossCause, ValueSet};
use crate::syntax::instruction::Op;
use crate::vm::fingerprints::Behaviour;
use crate::vm::step::{self, Machine, ResolvePurpose, ThreadFlag};

impl AbstractMachine<'_, '_> {
    /// Whether `value` equals `number`. Forks if both outcomes are possible.
    pub(super) fn fork_on_equality(&mut self, value: Value, number: i64) -> Result<bool, PathEnd> {
        if !self.get_values(value).contains(number) {
            self.state.terms.add_thresholds_near(value, &ValueSet::from_value(number));
            return Ok(false);
        }
        let is_equal = self.fork_branch()?;
        if is_equal {
            self.state.terms.assume(value, &ValueSet::from_value(number))?;
            if let Some(input) = self.state.terms.get_narrowed_input(value) {
                self.globals.alarms.add_candidate_input(input);
            }
        } else {
            self.state.terms.assume_not(value, number)?;
        }
        Ok(is_equal)
    }

    /// Forks once for each of `candidates`, a small set, and narrows `value` to that candidate.
    pub(super) fn fork_on_values(
        &mut self,
        value: Value,
        candidates: ValueSet,
    ) -> Result<i64, PathEnd> {
        let choice = self.choices.choose(candidates.count() as usize)?;
        let number = candidates.iter().nth(choice).ok_or(PathEnd::Infeasible)?;
        self.state.terms.assume(value, &ValueSet::from_value(number))?;
        Ok(number)
    }

    pub(super) fn resolve_operand(
        &mut self,
        value: Value,
        purpose: ResolvePurpose,
    ) -> Result<i64, PathEnd> {
        if matches!(purpose, ResolvePurpose::Jump | ResolvePurpose::Delta) {
            self.detect_stored_return(value, purpose);
        }
        let value = self.fork_on_assumed_operands(value)?;
        let values = match purpose {
            // The instruction has already rejected a negative count.
            ResolvePurpose::Arguments => {
                self.get_values(value).clamp(0, i64::MAX).ok_or(PathEnd::Infeasible)?
            }
            _ => self.get_values(value),
        };
        let is_name = purpose == ResolvePurpose::Fingerprint
            && std::mem::replace(&mut self.has_name_length, true);
        let is_count = matches!(
            purpose,
            ResolvePurpose::Repeat | ResolvePurpose::Transfer | ResolvePurpose::Arguments
        );
        let is_within_limit =
            !is_count || (-MAX_EXACT_COUNT <= values.min() && values.max() <= MAX_EXACT_COUNT);
        let max_values =
            if purpose == ResolvePurpose::Jump { MAX_JUMP_TARGETS } else { MAX_OPERAND_VALUES };
        if values.count() <= max_values && is_within_limit {
            let number = self.fork_on_values(value, values)?;
            self.check_resolved_operand(number, purpose);
            return Ok(number);
        }
        let (cause, likely_values) = match purpose {
            ResolvePurpose::Repeat => return self.fork_on_sign(values),
            ResolvePurpose::Transfer => {
                self.is_count_unknown = true;
                return Ok(0);
            }
            ResolvePurpose::Jump => (LossCause::UnknownJump, values.clamp(0, 9)),
            ResolvePurpose::Delta => (LossCause::UnknownDelta, values.clamp(-1, 1)),
            ResolvePurpose::Arguments => {
                self.record_precision_loss(LossCause::UnknownTarget);
                return Ok(values.min().min(MAX_EXACT_COUNT));
            }
            ResolvePurpose::Target => {
                self.record_precision_loss(LossCause::UnknownTarget);
                return Err(PathEnd::Infeasible);
            }
            // The most likely operands are those that `(` pushed: the fingerprint ID and a count of
            // 1.
            ResolvePurpose::Fingerprint | ResolvePurpose::Instruction => {
                let likely_value = if is_name { self.state.last_fingerprint_id } else { 1 };
                (LossCause::UnknownFingerprint, values.clamp(likely_value, likely_value))
            }
        };
        self.record_precision_loss(cause);
        self.fork_on_values(value, likely_values.unwrap_or(ValueSet::from_value(values.min())))
    }

    fn detect_stored_return(&mut self, address: Value, purpose: ResolvePurpose) {
        let axis = self.jump_operand_count;
        self.jump_operand_count = axis.saturating_add(1);
        // Correlated axes share a term, which became a constant when the first axis was resolved.
        let was_unknown = axis > 0 || self.get_values(address).as_constant().is_none();
        let merge_site = self.state.terms.get_fact(address).merge_site;
        let can_restart = self.globals.get_phase().can_repartition();
        if let Some(merge_site) = merge_site.filter(|_| was_unknown && can_restart) {
            let node = self.current_node();
            self.globals.stored_returns.add_address(merge_site, node);
            // The first axis of a delta is the deepest slot, and is part of the callee's frame too.
            if let (ValueLocation::Slot(depth), ResolvePurpose::Delta) =
                (merge_site.location, purpose)
            {
                let location = ValueLocation::Slot(depth.saturating_add(axis));
                self.globals
                    .stored_returns
                    .add_address(ConstantMergeSite { location, ..merge_site }, node);
            }
        }
    }

    fn check_resolved_operand(&mut self, number: i64, purpose: ResolvePurpose) {
        match purpose {
            ResolvePurpose::Repeat if number < 0 && self.choices.has_forked() => {
                self.state.partition.status = PathStatus::Failed;
            }
            ResolvePurpose::Jump if self.globals.includes_other_interpreters => {
                let target = self.state.cursor.position + self.state.cursor.delta * number;
                if self.globals.wrap_bounds.is_none_or(|bounds| !bounds.contains(target)) {
                    self.record_precision_loss(LossCause::SkipAcrossEdge);
                }
            }
            _ => {}
        }
    }

    /// The `count` of a `{`, `}` or `u`; `None` if it is a placeholder for an unknown count.
    pub(super) fn get_exact_count(&self, count: i64) -> Option<i64> {
        (!self.is_count_unknown).then_some(count)
    }

    /// Begins an iteration of `k`. With an unknown count, one iteration over-approximates them all.
    pub(super) fn begin_abstract_iteration(
        &mut self,
        position: Vector,
        cell: i64,
    ) -> Result<(), PathEnd> {
        self.choices.ensure_exploring()?;
        self.globals.work += 1;
        self.iteration_count += 1;
        self.globals.observations.cell_flags.add(position, EXECUTED);
        let op = Op::decode(cell, self.globals.dialect.language);
        if op == Op::Iterate {
            // Nested counts multiply, and are unbounded on an unknown stack.
            self.record_precision_loss(LossCause::UnknownIterationCount);
            return Err(PathEnd::Infeasible);
        }
        self.has_cumulative_iterations = self.is_cumulative(op, cell);
        if let Some(counts) = self.unknown_counts.take() {
            return self.summarise_iterations(op, cell, counts);
        }
        if self.havocs_iterations {
            self.havoc_iterations();
        }
        Ok(())
    }

    /// Over-approximates the effect of all iterations except the last.
    fn summarise_iterations(&mut self, op: Op, cell: i64, counts: ValueSet) -> Result<(), PathEnd> {
        match op {
            Op::TurnLeft | Op::TurnRight | Op::Reflect => {
                for _ in 0..self.choices.choose(4)? {
                    step::execute_instruction(self, cell)?;
                }
            }
            Op::Discard | Op::OutputNumber | Op::OutputCharacter => {
                self.pop_and_join(ValueSet::from_range(0, counts.max() - 1));
            }
            Op::Digit | Op::HexDigit | Op::Duplicate => {
                // Each iteration pushes the resulting top value. The last iteration pushes this one
                // again.
                step::execute_instruction(self, cell)?;
                let top = self.pop();
                self.push_segment(self.state.terms.get_fact(top));
            }
            Op::NoOp | Op::Stop | Op::Clear | Op::Random => {}
            Op::East | Op::West | Op::North | Op::South if !self.has_cumulative_iterations => {}
            _ => self.havoc_iterations(),
        }
        Ok(())
    }

    /// Havocs the stack, so that one iteration covers any number unless their effects are
    /// cumulative.
    pub(super) fn havoc_iterations(&mut self) {
        self.havocs_iterations = true;
        self.state.havoc_stack();
        if self.has_cumulative_iterations {
            self.record_precision_loss(LossCause::UnknownIterationCount);
        }
    }

    /// Whether iterations of `op` have a cumulative effect on state other than the stack.
    fn is_cumulative(&self, op: Op, cell: i64) -> bool {
        match op {
            Op::FingerprintInstruction => {
                self.state.partition.bindings.get(cell as u8).is_none_or(|binding| {
                    matches!(binding.semantic.behaviour, Behaviour::Reflect | Behaviour::Generic(_))
                })
            }
            Op::TurnLeft | Op::TurnRight | Op::Reflect | Op::Compare | Op::Unknown => true,
            Op::Bridge | Op::Jump | Op::Quote | Op::FetchCharacter | Op::StoreCharacter => true,
            Op::BeginBlock | Op::EndBlock | Op::UnderStack | Op::Load | Op::Unload => true,
            Op::InputFile | Op::OutputFile => true,
            _ => self.state.has_flag(ThreadFlag::Hover),
        }
    }

    fn fork_on_sign(&mut self, values: ValueSet) -> Result<i64, PathEnd> {
        let signs = [(-1, values.min() < 0), (0, values.contains(0)), (1, values.max() > 0)];
        let mut signs =
            signs.into_iter().filter_map(|(sign, is_possible)| is_possible.then_some(sign));
        let choice = self.choices.choose(signs.clone().count())?;
        let sign = signs.nth(choice).ok_or(PathEnd::Infeasible)?;
        self.unknown_counts = (sign > 0).then_some(values);
        self.check_resolved_operand(sign, ResolvePurpose::Repeat);
        Ok(sign)
    }
}
