//! The stack stack: `{`, `}` and `u` with small counts. A stack switch ends its node.

use funge_core::Vector;
use funge_core::vm::MIN_BLOCK_CAPACITY;
use funge_core::vm::step::{Machine, ResolvePurpose};

use super::{Target, TraceStop, Tracer};
use crate::graph::{Check, Effect, Snapshot};
use crate::profile::cell_flags::EXECUTED;
use crate::values::{Bounds, Value};

impl Tracer<'_> {
    pub(super) fn trace_begin_block(&mut self, count: i64) {
        let Some((moved_count, zero_count)) = self.prepare_stack_switch(count) else { return };
        let dimension_count = self.dialect().language.dimension_count();
        // The interpreter reserves capacity for the pushed values before it pops the moved ones.
        let snapshot = &self.path.snapshot;
        self.guard_stack_capacity(
            snapshot.pop_count,
            snapshot.pushed_values.len() + zero_count + dimension_count,
        );
        let values = self.pop_many(moved_count);
        let offset = self.path.snapshot.point.storage_offset.to_array();
        for &number in std::iter::repeat_n(&0, zero_count).chain(&offset[..dimension_count]) {
            let value = self.make_constant(number);
            self.push(value);
        }
        let (under_snapshot, failure_snapshot) =
            (self.path.snapshot.clone(), self.step_start.clone());
        self.charge_exit_cost();
        self.commit_effect(Effect::PushStack {
            under_snapshot,
            moved_values: values.clone(),
            failure_snapshot,
        });
        self.switch_stack(0, values);
    }

    pub(super) fn trace_end_block(&mut self, count: i64) -> Result<(), TraceStop> {
        let (moved_count, discard_count) =
            self.prepare_stack_switch(count).ok_or(TraceStop::Unsupported)?;
        let dimension_count = self.dialect().language.dimension_count();
        let saved_offset = self.peek_saved_offset(dimension_count);
        let mut offset = [0; 3];
        for axis in 0..dimension_count {
            offset[axis] = self.resolve(saved_offset[axis], ResolvePurpose::Delta)?;
        }
        if moved_count > dimension_count {
            self.emit_linked_guard(Check::UnderHasCapacity(moved_count - dimension_count));
        }
        let values = self.pop_many(moved_count);
        let pop_count = self.path.snapshot.pop_count;
        self.commit_effect(Effect::PopStack {
            moved_values: values.clone(),
            min_depth: dimension_count,
            pop_count,
        });
        self.switch_stack(dimension_count + discard_count, values);
        self.path.snapshot.point.storage_offset = Vector::from(offset);
        Ok(())
    }

    pub(super) fn trace_transfer(&mut self, count: i64) {
        let Some((to_top_count, to_under_count)) = self.split_count(count) else { return };
        if to_under_count > 0 {
            self.emit_linked_guard(Check::UnderHasCapacity(to_under_count));
        }
        for _ in 0..to_top_count {
            let value = self.graph.values.make_effect_result(Bounds::UNBOUNDED);
            self.commit_effect(Effect::PopUnder(value));
            self.push(value);
        }
        for _ in 0..to_under_count {
            let value = self.pop();
            self.commit_effect(Effect::PushUnder(value));
        }
    }

    /// The positive and negative parts of `count`, as magnitudes; `None` if the step is delegated.
    fn split_count(&mut self, count: i64) -> Option<(usize, usize)> {
        self.is_delegated |= count.unsigned_abs() > MIN_BLOCK_CAPACITY as u64
            || self.path.snapshot.is_on_other_stack;
        (!self.is_delegated).then(|| (count.max(0) as usize, count.min(0).unsigned_abs() as usize))
    }

    fn prepare_stack_switch(&mut self, count: i64) -> Option<(usize, usize)> {
        if self.budget.target == Target::Bytecode {
            self.is_delegated = true;
            return None;
        }
        let was_executed = self
            .get_current_index()
            .is_some_and(|cell| self.profile.cell_flags.has_any(cell, EXECUTED));
        self.feedback.switches_stacks |= was_executed || !self.budget.requires_loop;
        // Under `k` the next iteration would use the other stack within this node.
        let is_repeated = self.path.snapshot.step_count > self.step_start.step_count + 1;
        self.is_delegated |= !self.budget.checks_pushes || is_repeated;
        self.split_count(count)
    }

    /// Returns the same values when the step is repeated after a fork, so that its constraints
    /// apply.
    fn peek_saved_offset(&mut self, dimension_count: usize) -> [Value; 3] {
        if let Some(saved_offset) = self.path.saved_offset {
            return saved_offset;
        }
        self.emit_linked_guard(Check::MinUnderDepth(dimension_count));
        let mut saved_offset = [self.make_constant(0); 3];
        for (depth, value) in saved_offset[..dimension_count].iter_mut().rev().enumerate() {
            *value = self.graph.values.make_effect_result(Bounds::UNBOUNDED);
            self.current_block_mut().effects.push(Effect::PeekUnder { value: *value, depth });
        }
        *self.path.saved_offset.insert(saved_offset)
    }

    fn switch_stack(&mut self, pop_count: usize, pushed_values: Vec<Value>) {
        let Snapshot { point, step_count: steps, .. } = self.path.snapshot;
        self.path.snapshot = Snapshot {
            point,
            step_count: steps,
            pop_count,
            pushed_values,
            is_on_other_stack: true,
        };
    }
}
