//! Transfer functions for bulk operations on cells or stack values, based on their declared shapes.

use super::machine::{AbstractMachine, PathEnd};
use super::terms::{Fact, Value};
use super::transfer::{self, COUNTER_STRIDE};
use crate::analysis::budgets::{MAX_EXACT_COUNT, MAX_TRACKED_SLOTS};
use crate::analysis::{FileAccess, FileAction, LossCause, ValueSet};
use crate::vm::step::{
    AccessPattern, BulkOperation, Extent, FileOperation, Machine, ValueCount, ValueSource,
};
use crate::{BLANK, Vector};

/// An upper bound on the steps of any run, and therefore on the cells that it can process.
const UNBOUNDED_COUNT: u64 = 1 << 54;

/// A popped string.
pub(super) struct AbstractString {
    max_length: u64,
    /// The join of its values, including the zero terminator.
    content: Fact,
    bytes: Option<Vec<u8>>,
}

impl AbstractMachine<'_, '_> {
    pub(super) fn pop_abstract_string(&mut self) -> AbstractString {
        let mut string = AbstractString {
            max_length: 0,
            content: ValueSet::from_value(0).into(),
            bytes: Some(Vec::new()),
        };
        let (stack, terms) = (&mut self.state.stack, &mut self.state.terms);
        // Finds the first slot that is definitely zero. An earlier slot may also end the string.
        let is_terminator = |depth: usize| {
            let value = stack.peek(depth).unwrap_or(stack.get_tail());
            terms.as_constant(value) == Some(0)
                && stack.iter_segment_depths().all(|segment_depth| segment_depth != depth)
        };
        let end = (0..=stack.tracked_slots().len()).find(|&depth| is_terminator(depth));
        let has_segment = stack
            .iter_segment_depths()
            .next()
            .is_some_and(|segment_depth| end.is_none_or(|end| segment_depth < end));
        string.max_length = end.filter(|_| !has_segment).map_or(UNBOUNDED_COUNT, |end| end as u64);
        let slot_count = end.unwrap_or(stack.tracked_slots().len());
        let values = || {
            stack.tracked_slots().iter().rev().take(slot_count).map(|&value| terms.get_fact(value))
        };
        string.content = values().fold(string.content, |joined, fact| joined.join(&fact));
        if end.is_none() {
            string.content = string.content.join(&terms.get_fact(stack.get_tail()));
        }
        let has_definite_end = end.is_some() && values().all(|fact| !fact.values.contains(0));
        let bytes = values().map(|fact| Some(fact.values.as_constant()? as u8));
        string.bytes = bytes.collect::<Option<_>>().filter(|_| has_definite_end && !has_segment);
        self.globals.work += slot_count as u64 / 4;
        if has_definite_end {
            (0..=slot_count).for_each(|_| _ = stack.pop_slot(terms));
        } else {
            stack.discard_up_to(string.max_length + 1, terms);
        }
        string
    }

    /// Pushes a string of unknown length whose values are in `content`.
    pub(super) fn push_abstract_string(&mut self, content: Fact) {
        self.push(Value::ZERO);
        if let Some(values) = content.values.exclude_value(0) {
            self.push_segment(Fact { values, ..content });
        }
    }

    pub(super) fn apply_bulk_effects(
        &mut self,
        operation: BulkOperation<'_, Value, AbstractString>,
    ) -> Result<bool, PathEnd> {
        let succeeds = !operation.may_reflect || self.fork_on_success()?;
        self.record_file_access(&operation);
        let max_length =
            operation.text.as_ref().map_or(UNBOUNDED_COUNT, |string| string.max_length);
        let mut read_values: Option<Fact> = None;
        for shape in operation.reads {
            if let Some(read) = self
                .compute_shape_axes(shape, UNBOUNDED_COUNT)
                .and_then(|axes| self.read_axes(axes))
            {
                read_values = Some(read_values.map_or(read, |read_values| read_values.join(&read)));
            }
        }
        let shape = operation.writes.first().or(operation.reads.first());
        let pops = if succeeds {
            self.evaluate_amount(operation.pop_count, shape)
        } else {
            ValueSet::from_value(0)
        };
        let popped = self.pop_and_join(pops);
        let top = Fact::from(transfer::get_top(self.globals.dialect.word.to_cell_type()));
        let blank = Fact::from(ValueSet::from_value(BLANK));
        let [stored, pushed] = match operation.value_source {
            ValueSource::Cells => read_values
                .map_or([blank; 2], |read_values| [read_values.join(&blank), read_values]),
            ValueSource::Stack => {
                [operation.text.as_ref().map_or(popped, |string| string.content); 2]
            }
            ValueSource::Value(value) => [self.state.terms.get_fact(value); 2],
            ValueSource::Bytes => [ValueSet::from_range(0, u8::MAX.into()).into(), top],
            ValueSource::Unknown => [top; 2],
        };
        // A failed file load writes nothing, but a short read does write.
        let should_write = succeeds || !matches!(operation.file, Some(FileOperation::Load));
        for shape in operation.writes.iter().filter(|_| should_write) {
            if let Some(axes) = self.compute_shape_axes(shape, max_length) {
                let value = self.state.terms.create_fresh(stored);
                self.write_axes(axes, value);
            }
        }
        match operation.push_count {
            _ if !succeeds => {}
            ValueCount::String => self.push_abstract_string(pushed),
            amount => self.push_counted(self.evaluate_amount(amount, shape), pushed),
        }
        Ok(succeeds)
    }

    fn record_file_access(&mut self, operation: &BulkOperation<'_, Value, AbstractString>) {
        let action = match operation.file {
            None => return,
            Some(FileOperation::Load) => FileAction::Load,
            Some(FileOperation::Save) => FileAction::Save,
            Some(FileOperation::Open { buffer }) => {
                self.add_file_buffer(buffer);
                FileAction::Open
            }
        };
        let offset = self.state.storage_offset;
        let has_offset = offset.iter().any(|&axis| self.state.terms.as_constant(axis) != Some(0));
        let name = operation.text.as_ref().and_then(|string| string.bytes.clone());
        let access =
            FileAccess { node: self.current_node(), action, name, has_storage_offset: has_offset };
        self.globals.observations.add_file_access(access);
    }

    fn add_file_buffer(&mut self, buffer: [Value; 3]) {
        let (joined_buffer, terms) = (&mut self.state.file_buffer, &mut self.state.terms);
        let had_opened_file = std::mem::replace(&mut self.state.partition.has_opened_file, true);
        for (joined_axis, axis) in joined_buffer.iter_mut().zip(buffer) {
            let joined = terms.get_fact(*joined_axis).join(&terms.get_fact(axis));
            *joined_axis = if had_opened_file { terms.create_fresh(joined) } else { axis };
        }
    }

    fn evaluate_amount(
        &self,
        amount: ValueCount<Value>,
        shape: Option<&AccessPattern<Value>>,
    ) -> ValueSet {
        let any_count = ValueSet::from_range(0, i64::MAX);
        let count =
            |value| self.get_values(value).clamp(0, i64::MAX).unwrap_or(ValueSet::from_value(0));
        match (amount, shape.map(|shape| shape.extent)) {
            (ValueCount::Fixed(count), _) => ValueSet::from_value(count as i64),
            (ValueCount::Dynamic(value), _) => count(value),
            (ValueCount::PerCell, Some(Extent::Line { count: Some(value), .. })) => count(value),
            (ValueCount::PerCell, Some(Extent::Block(size))) => {
                let mut extents = size.iter().map(|&extent| self.get_values(extent).as_constant());
                let cell_count = extents
                    .try_fold(1_i64, |cell_count, extent| cell_count.checked_mul(extent?.max(0)));
                cell_count.map_or(any_count, ValueSet::from_value)
            }
            _ => any_count,
        }
    }

    /// Pops `count` values and returns their join.
    pub(super) fn pop_and_join(&mut self, count: ValueSet) -> Fact {
        if let Some(count @ ..=MAX_EXACT_COUNT) = count.as_constant() {
            let mut popped: Option<Fact> = None;
            for _ in 0..count {
                let value = self.pop();
                let fact = self.state.terms.get_fact(value);
                popped = Some(popped.map_or(fact, |popped| popped.join(&fact)));
            }
            return popped.unwrap_or(ValueSet::from_value(0).into());
        }
        let (stack, terms) = (&mut self.state.stack, &mut self.state.terms);
        let popped = stack.join_from_depth(0, terms);
        stack.discard_up_to(count.max() as u64, terms);
        popped
    }

    pub(super) fn push_counted(&mut self, count: ValueSet, content: Fact) {
        let definite_count = count.min().min(MAX_TRACKED_SLOTS as i64);
        if count.as_constant() != Some(definite_count) {
            self.push_segment(content);
        }
        for _ in 0..definite_count {
            let value = self.state.terms.create_fresh(content);
            self.push(value);
        }
    }

    pub(super) fn push_segment(&mut self, content: Fact) {
        if !self.state.uses_stack_bottom() {
            let value = self.state.terms.create_fresh(content);
            self.state.stack.push_segment(value);
        }
    }

    /// The coordinates of the cells of `shape`; `None` if it is empty. `max_length` bounds a
    /// string.
    fn compute_shape_axes(
        &mut self,
        shape: &AccessPattern<Value>,
        max_length: u64,
    ) -> Option<[ValueSet; 3]> {
        let start = self.to_absolute_axes(shape.start);
        let get_max_count = |count: Value| u64::try_from(self.get_values(count).max()).unwrap_or(0);
        let make_strides = |delta: Vector, count: u64| {
            delta.to_array().map(|step| (ValueSet::from_value(step), count))
        };
        let dimensions = self.globals.dialect.language.dimension_count();
        let strides = match shape.extent {
            Extent::Block(size) => {
                size.map(|extent| (ValueSet::from_value(1), get_max_count(extent)))
            }
            Extent::Row(count) => make_strides(Vector::EAST, get_max_count(count)),
            Extent::Line { delta, count } => delta
                .map(|step| (self.get_values(step), count.map_or(UNBOUNDED_COUNT, get_max_count))),
            Extent::String => make_strides(Vector::EAST, max_length + 1),
            Extent::Quadrant => make_strides(
                [0, 1, 2].map(|axis| i64::from(axis < dimensions)).into(),
                UNBOUNDED_COUNT,
            ),
            Extent::Axis(axis) => {
                if self.globals.includes_other_interpreters {
                    self.record_precision_loss(LossCause::AmbiguousFingerprintInstruction);
                }
                let mut axes = start;
                axes[axis] = ValueSet::ANY;
                return Some(axes);
            }
        };
        let has_cells = strides.iter().all(|&(_, count)| count > 0);
        has_cells.then(|| {
            std::array::from_fn(|axis| {
                compute_stride_range(start[axis], strides[axis].0, strides[axis].1)
            })
        })
    }
}

/// The range of `start + step * n` for `n` in `0..count`.
fn compute_stride_range(start: ValueSet, step: ValueSet, count: u64) -> ValueSet {
    let last_index = count.min(UNBOUNDED_COUNT) - 1;
    if last_index == 0 || step.as_constant() == Some(0) {
        return start;
    }
    let is_counter_stride = -COUNTER_STRIDE <= step.min() && step.max() <= COUNTER_STRIDE;
    let cannot_wrap = is_counter_stride && start.is_counter();
    let compute_bound = |origin: i64, step: i64, infinity: i64| {
        let bound =
            i64::try_from(i128::from(origin) + i128::from(step) * i128::from(last_index)).ok();
        match cannot_wrap && step != 0 && (count >= UNBOUNDED_COUNT || bound.is_none()) {
            true => Some(infinity),
            false => bound,
        }
    };
    let min = compute_bound(start.min(), step.min().min(0), i64::MIN);
    let max = compute_bound(start.max(), step.max().max(0), i64::MAX);
    min.zip(max).map_or(ValueSet::ANY, |(min, max)| ValueSet::from_range(min, max))
}
