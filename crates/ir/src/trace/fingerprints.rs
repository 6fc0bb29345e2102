//! Traces the fingerprint instructions that need no delegation.

use funge_core::syntax::dialect::WordType;
use funge_core::vm::fingerprints::{Behaviour, Formula, Operands, StackOperation};
use funge_core::vm::step::Machine;

use super::{Target, TraceStop, Tracer};
use crate::graph::{Check, Effect, POP_ALL_COUNT};
use crate::values::{Bounds, Value};

/// The maximum depth operand of an indexed shuffle that is compiled.
const MAX_SHUFFLE_DEPTH: u8 = 15;

impl Tracer<'_> {
    /// Returns `Some(false)` if the instruction reflects, and `None` if it must be delegated.
    pub(super) fn trace_fingerprint_instruction(
        &mut self,
        opcode: u8,
    ) -> Result<Option<bool>, TraceStop> {
        let binding = self.vm.thread.bindings.get(opcode);
        let is_compilable = self.budget.target != Target::Bytecode
            && !self.profile.unstable_opcodes.contains(&opcode);
        let Some(binding) = binding.filter(|_| is_compilable) else { return Ok(None) };
        self.current_binding = Some((opcode, binding));
        let result = match &binding.semantic.behaviour {
            Behaviour::Reflect => Ok(Some(false)),
            Behaviour::Generic(routine) => routine.perform(self).map(Some),
            behaviour => Ok(self.trace_stack_operation(behaviour).map(|()| true)),
        };
        // A fork also depends on the binding. A delegated step records its own assumption.
        if !self.is_delegated && !matches!(result, Ok(None) | Err(TraceStop::Unsupported)) {
            self.current_node_mut().assumptions.bindings.push((opcode, binding));
        }
        result
    }

    fn trace_stack_operation(&mut self, behaviour: &'static Behaviour) -> Option<()> {
        let results = match (behaviour, behaviour.as_stack_operation()) {
            (&Behaviour::Constant(number), _) => vec![self.make_constant(number)],
            (_, Some(&StackOperation::Shuffle { pop_count, order })) => {
                self.trace_shuffle(pop_count, order)
            }
            (_, Some(StackOperation::Formula(formula))) => self.trace_formula(formula),
            (_, Some(&StackOperation::IndexedShuffle { order, .. })) => {
                self.trace_indexed_shuffle(order)?
            }
            _ => return None,
        };
        let is_computed =
            matches!(behaviour.as_stack_operation(), None | Some(StackOperation::Formula(_)));
        for result in results {
            if is_computed {
                self.guard_headroom(result);
            }
            let word =
                self.graph.values.wrap_to_type(self.vm.dialect().word.to_cell_type(), result);
            self.push(word);
        }
        Some(())
    }

    /// Pops `count` values, and returns them with the top of the stack last.
    pub(super) fn pop_many(&mut self, count: usize) -> Vec<Value> {
        let mut values: Vec<_> = (0..count).map(|_| self.pop()).collect();
        values.reverse();
        values
    }

    fn trace_shuffle(&mut self, pop_count: usize, order: &[usize]) -> Vec<Value> {
        let values = self.pop_many(pop_count);
        order.iter().map(|&index| values[index]).collect()
    }

    fn trace_formula(&mut self, formula: &'static Formula) -> Vec<Value> {
        let operands = self.pop_many(formula.pop_count);
        let constants: Option<Vec<i64>> =
            operands.iter().map(|&it| self.get_known_constant(it)).collect();
        if let Some(constants) = constants {
            let mut slots = Operands::default();
            slots[..constants.len()].copy_from_slice(&constants);
            (formula.apply)(&mut slots);
            return slots[..formula.push_count]
                .iter()
                .map(|&result| self.make_constant(result))
                .collect();
        }
        let results: Vec<_> = (0..formula.push_count)
            .map(|_| self.graph.values.make_effect_result(Bounds::UNBOUNDED))
            .collect();
        self.current_block_mut().effects.push(Effect::Apply {
            formula,
            operands,
            results: results.clone(),
        });
        results
    }

    /// Speculates that the stack has at least its profiled depth. Requires 64-bit words, because
    /// values that are only moved must not be truncated.
    fn trace_indexed_shuffle(&mut self, order: fn(i8) -> Option<Vec<usize>>) -> Option<Vec<Value>> {
        let count = self.pop();
        let count = i8::try_from(self.get_known_constant(count)?).ok()?;
        let pop_count = usize::from(count.unsigned_abs()) + 1;
        let profiled_depth = self.profile.get_site(self.step_start.point.cursor.position).min_depth;
        let is_64_bit = self.vm.dialect().word == WordType::I64;
        if count.unsigned_abs() > MAX_SHUFFLE_DEPTH || profiled_depth <= pop_count || !is_64_bit {
            return None;
        }
        let has_symbolic_operands = self.path.snapshot.pushed_values.len() >= pop_count;
        if !has_symbolic_operands && self.path.snapshot.pop_count == POP_ALL_COUNT {
            return None;
        }
        let results = self.trace_shuffle(pop_count, &order(count)?);
        if !has_symbolic_operands {
            self.emit_guard(Check::MinStackDepth(self.path.snapshot.pop_count));
        }
        Some(results)
    }
}
