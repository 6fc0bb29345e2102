//! An abstract stack whose top slots are tracked individually.
//!
//! A slot may also be a segment: any number of values, summarised by one value set. An input line
//! above a return address is `[address, 0, segment of 1..255]`, so popping the string exposes the
//! address again.

use super::terms::{Fact, Terms, Value};
use crate::analysis::budgets::MAX_TRACKED_SLOTS;
use crate::analysis::{DepthRange, STACK_TOP_SIZE, StackTop, ValueSet};

const UNKNOWN_DEPTH: DepthRange = DepthRange { min: 0, max: DepthRange::UNBOUNDED };

/// Conceptually infinite, because popping an empty stack yields 0.
#[derive(Clone, Debug)]
pub(super) struct AbstractStack {
    /// Popped values remain here until the next push, so that pops can be rolled back.
    slots: Vec<Value>,
    /// The indices of the slots that are segments, in ascending order.
    segments: Vec<usize>,
    header: StackHeader,
}

/// The part of a stack that a pop modifies.
#[derive(Clone, Copy, Debug)]
pub(super) struct StackHeader {
    pub(super) tracked_count: usize,
    /// Summarises every value below the tracked slots. Its term is never shared.
    pub(super) tail: Value,
    /// Measured from `base`, excluding the values in segments.
    pub(super) depth: DepthRange,
    pub(super) base: StackBase,
}

/// What is below the bottom of a stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum StackBase {
    Empty,
    /// The caller's stack at the time of the summarised call.
    Caller,
    Unknown,
}

impl AbstractStack {
    pub(super) fn new(slots: Vec<Value>, segments: Vec<usize>, header: StackHeader) -> Self {
        Self { slots, segments, header }
    }

    fn without_slots(tail: Value, depth: DepthRange, base: StackBase) -> Self {
        Self::new(Vec::new(), Vec::new(), StackHeader { tracked_count: 0, tail, depth, base })
    }

    pub(super) fn empty() -> Self {
        Self::without_slots(Value::ZERO, DepthRange::from_depth(0), StackBase::Empty)
    }

    pub(super) fn unknown(terms: &mut Terms) -> Self {
        Self::without_slots(terms.create_top(), UNKNOWN_DEPTH, StackBase::Empty)
    }

    pub(super) fn with_caller_base(terms: &mut Terms) -> Self {
        Self::without_slots(terms.create_top(), DepthRange::from_depth(0), StackBase::Caller)
    }

    /// Builds a stack from `numbers`, which yields `depth` values, bottom first.
    pub(super) fn from_numbers(
        mut numbers: impl Iterator<Item = i64>,
        depth: usize,
        terms: &mut Terms,
    ) -> Self {
        let untracked = numbers.by_ref().take(depth.saturating_sub(MAX_TRACKED_SLOTS));
        let tail = untracked.fold(ValueSet::from_value(0), |tail, number| {
            tail.union(&ValueSet::from_value(number))
        });
        let slots: Vec<Value> = numbers.map(Value::constant).collect();
        let (tail, depth) = (terms.create_fresh(tail), DepthRange::from_depth(depth));
        let header =
            StackHeader { tracked_count: slots.len(), tail, depth, base: StackBase::Empty };
        Self::new(slots, Vec::new(), header)
    }

    /// The tracked slots, including segments, bottom first.
    pub(super) fn tracked_slots(&self) -> &[Value] {
        &self.slots[..self.header.tracked_count]
    }

    /// The depth of each segment below the top, in ascending order.
    #[inline]
    pub(super) fn iter_segment_depths(&self) -> impl Iterator<Item = usize> {
        self.segments
            .iter()
            .rev()
            .filter_map(|index| self.header.tracked_count.checked_sub(index + 1))
    }

    /// A bit mask of the depths of the top two segments, if they are within the top 16 slots.
    pub(super) fn get_segment_mask(&self) -> u16 {
        let top_depths =
            self.iter_segment_depths().take(2).filter(|&depth| depth < u16::BITS as usize);
        top_depths.fold(0, |bits, depth| bits | 1 << depth)
    }

    /// The total number of values, including segments and the base.
    #[inline]
    pub(super) fn get_depth(&self) -> DepthRange {
        match self.header.base == StackBase::Empty && self.iter_segment_depths().next().is_none() {
            true => self.header.depth,
            false => DepthRange { max: DepthRange::UNBOUNDED, ..self.header.depth },
        }
    }

    /// The slot at `depth` below the top, if it is tracked.
    #[inline]
    pub(super) fn peek(&self, depth: usize) -> Option<Value> {
        self.tracked_slots().iter().rev().nth(depth).copied()
    }

    /// The summary of the values below the tracked slots.
    #[inline]
    pub(super) fn get_tail(&self) -> Value {
        let StackHeader { tracked_count, tail, depth, base } = self.header;
        let single_slot_count = tracked_count - self.iter_segment_depths().count();
        if depth.max as usize > single_slot_count || base != StackBase::Empty {
            tail
        } else {
            Value::ZERO
        }
    }

    /// The join of all values at `depth` or more slots below the top.
    pub(super) fn join_from_depth(&self, depth: usize, terms: &Terms) -> Fact {
        let deep_slots = self.tracked_slots().iter().rev().skip(depth);
        deep_slots
            .fold(terms.get_fact(self.get_tail()), |fact, &value| fact.join(&terms.get_fact(value)))
    }

    pub(super) fn summarise_top(&self, terms: &Terms) -> StackTop {
        let segment_depth = self.iter_segment_depths().next();
        let deep_fact = segment_depth
            .filter(|&segment_depth| segment_depth < STACK_TOP_SIZE)
            .map(|it| self.join_from_depth(it, terms));
        let values = std::array::from_fn(|depth| match segment_depth.zip(deep_fact.as_ref()) {
            Some((segment_depth, deep_fact)) if segment_depth <= depth => deep_fact.values,
            _ => terms.get_values(self.peek(depth).unwrap_or(self.get_tail())),
        });
        StackTop { values, depth: self.get_depth() }
    }

    /// Joins [`Self::summarise_top`] into `recorded`, with a fast path for constants.
    #[inline]
    pub(super) fn join_top_into(&self, recorded: &mut StackTop, terms: &Terms) {
        if self
            .iter_segment_depths()
            .next()
            .is_some_and(|segment_depth| segment_depth < STACK_TOP_SIZE)
        {
            return recorded.union_with(&self.summarise_top(terms));
        }
        recorded.depth = recorded.depth.union(self.get_depth());
        for (depth, values) in recorded.values.iter_mut().enumerate() {
            match self.peek(depth).unwrap_or_else(|| self.get_tail()) {
                Value { term: 0, offset } => values.insert(offset),
                value => values.union_with(&terms.get_values(value)),
            }
        }
    }

    #[inline]
    pub(super) fn header(&self) -> StackHeader {
        self.header
    }

    /// Rolls back the pops since `header` was read. There must have been no push since.
    pub(super) fn restore(&mut self, header: StackHeader) {
        self.header = header;
    }

    #[inline]
    pub(super) fn push(&mut self, value: Value) {
        self.push_slot(value);
        let DepthRange { min, max } = self.header.depth;
        self.header.depth = DepthRange { min: min.saturating_add(1), max: max.saturating_add(1) };
    }

    /// Pushes a segment: any number of values from the set of `value`.
    pub(super) fn push_segment(&mut self, value: Value) {
        self.push_slot(value);
        self.segments.push(self.header.tracked_count - 1);
    }

    #[inline]
    pub(super) fn peek_segment(&self) -> Option<Value> {
        self.iter_segment_depths().next().filter(|&depth| depth == 0).and_then(|_| self.peek(0))
    }

    /// The top slot must be a segment.
    pub(super) fn drop_segment(&mut self) {
        self.header.tracked_count -= 1;
    }

    #[inline]
    pub(super) fn pop(&mut self, terms: &mut Terms) -> Value {
        if self.peek_segment().is_some() {
            self.collapse_slots(terms);
        }
        let value = self.peek(0).unwrap_or_else(|| terms.copy_independent(self.get_tail()));
        self.drop_slots(1);
        value
    }

    pub(super) fn discard(&mut self, count: u64, terms: &mut Terms) {
        if count == u64::MAX {
            let depth = DepthRange::from_depth(0);
            self.header =
                StackHeader { tracked_count: 0, tail: Value::ZERO, depth, base: StackBase::Empty };
            return;
        }
        if self.iter_segment_depths().next().is_some_and(|depth| (depth as u64) < count) {
            self.collapse_slots(terms);
        }
        self.drop_slots(count);
    }

    /// Pops an unknown number of values, up to `max_count`.
    pub(super) fn discard_up_to(&mut self, max_count: u64, terms: &mut Terms) {
        self.collapse_slots(terms);
        let max = self.header.depth.max;
        self.drop_slots(max_count);
        self.header.depth.max = max;
    }

    /// Pops the top slot, even if it is a segment.
    pub(super) fn pop_slot(&mut self, terms: &mut Terms) -> Value {
        let Some(segment) = self.peek_segment() else { return self.pop(terms) };
        self.drop_segment();
        segment
    }

    /// Decreases the lower bound of the depth by `count`.
    pub(super) fn decrease_min_depth(&mut self, count: u32) {
        self.header.depth.min = self.header.depth.min.saturating_sub(count);
    }

    /// Invalidates a `Caller` base, so that the stack is not appended to the caller's on return.
    pub(super) fn detach_from_caller(&mut self) {
        if self.header.base == StackBase::Caller {
            self.header.base = StackBase::Unknown;
        }
    }

    /// Whether the tracked slots are exactly the values above the caller's stack.
    pub(super) fn is_exact_above_caller(&self) -> bool {
        let single_slot_count = self.header.tracked_count - self.iter_segment_depths().count();
        self.header.base == StackBase::Caller
            && self.header.depth == DepthRange::from_depth(single_slot_count)
    }

    /// Returns a copy with `transform` applied to each value.
    pub(super) fn map(&self, mut transform: impl FnMut(Value) -> Value) -> Self {
        let slots = self.tracked_slots().iter().map(|&value| transform(value)).collect();
        Self::new(
            slots,
            self.segments.clone(),
            StackHeader { tail: transform(self.header.tail), ..self.header },
        )
    }

    pub(super) fn push_slots_of(&mut self, other: &Self) {
        for (index, &value) in other.tracked_slots().iter().enumerate() {
            if other.segments.contains(&index) {
                self.push_segment(value)
            } else {
                self.push(value)
            }
        }
    }

    /// Joins all tracked slots into `tail`, which loses their order.
    #[cold]
    fn collapse_slots(&mut self, terms: &mut Terms) {
        let tail = terms.create_fresh(self.join_from_depth(0, terms));
        if self.iter_segment_depths().next().is_some() {
            self.header.depth.max = DepthRange::UNBOUNDED;
        }
        self.header = StackHeader { tracked_count: 0, tail, ..self.header };
    }

    #[inline]
    fn push_slot(&mut self, value: Value) {
        let tracked_count = self.header.tracked_count;
        while self.segments.pop_if(|index| *index >= tracked_count).is_some() {}
        self.slots.truncate(tracked_count);
        self.slots.push(value);
        self.header.tracked_count += 1;
    }

    /// Pops `count` slots, none of which may be a segment.
    #[inline]
    fn drop_slots(&mut self, count: u64) {
        let subtract_count = |depth: u32| u64::from(depth).saturating_sub(count) as u32;
        let DepthRange { min, max } = self.header.depth;
        if count > min.into() {
            self.detach_from_caller();
        }
        let max = if max == DepthRange::UNBOUNDED { max } else { subtract_count(max) };
        self.header.depth = DepthRange { min: subtract_count(min), max };
        self.header.tracked_count =
            (self.header.tracked_count as u64).saturating_sub(count) as usize;
    }
}
