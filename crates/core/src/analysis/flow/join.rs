//! The join: an upper bound of two abstract states, and whether it exceeds the old state.
//!
//! The states are traversed in parallel, slot by slot and cell by cell, and each pair of values is
//! joined and widened. Two locations keep sharing a term if they differ by the same constant in
//! both states. So `[3, 4]` and `[7, 8]` join to `[t, t + 1]` with `t` in {3, 7}: copies remain
//! equal, and a test on one of two correlated counters bounds both.
//!
//! The solver keeps the old state unless `has_grown` is set, so every loss of information must set
//! it.

use rustc_hash::FxHashMap;

use super::memory::{AbstractMemory, WeakUpdate};
use super::stack::{AbstractStack, StackBase, StackHeader};
use super::state::AbstractState;
use super::stored_returns::{ConstantMergeSite, ValueLocation};
use super::terms::{Fact, Terms, Value};
use super::transfer::COUNTER_STRIDE;
use super::widening::widen;
use crate::analysis::budgets::{
    EARLY_JOIN_COUNT, EARLY_SLOT_GROWTH, MAX_TRACKED_SLOTS, MAX_UNALIGNED_SLOTS,
};
use crate::analysis::{DepthRange, NodeId};
use crate::vm::space::Space;
use crate::{BLANK, Dialect, Vector};

pub(super) struct Join<'a> {
    space: &'a Space,
    dialect: Dialect,
    /// Maps (old term, new term, offset difference) to the joined value and its old offset.
    term_pairs: &'a mut TermPairs,
    terms: Terms,
    /// For each term of the old state, whether a joined term already represents it.
    is_term_mapped: Vec<bool>,
    join_count: u32,
    is_low_precision: bool,
    has_grown: bool,
    /// The states' node and the location being joined, which form a `ConstantMergeSite`.
    node: Option<NodeId>,
    location: Option<ValueLocation>,
}

pub(super) type TermPairs = FxHashMap<(u32, u32, i64), (Value, i64)>;

type StateAndStack<'a> = (&'a AbstractState, &'a AbstractStack);

/// One state's value at a location: a value whose term may be shared, or an independent fact.
#[derive(Clone, Copy)]
enum JoinOperand<'a> {
    Shared(&'a Terms, Value),
    Independent(Fact),
}

impl<'a> JoinOperand<'a> {
    #[inline]
    fn from_value(terms: &'a Terms, value: Value) -> Self {
        Self::Shared(terms, terms.as_constant(value).map_or(value, Value::constant))
    }

    #[inline(always)]
    fn from_slot((state, stack): StateAndStack<'a>, depth: usize, is_segment: bool) -> Self {
        match stack.peek(depth) {
            Some(value) if is_segment => Self::Independent(state.terms.get_fact(value)),
            Some(value) => Self::from_value(&state.terms, value),
            None if stack.get_tail().term == 0 => Self::from_value(&state.terms, stack.get_tail()),
            None => Self::Independent(state.terms.get_fact(stack.get_tail())),
        }
    }

    #[inline]
    fn get_fact(&self) -> Fact {
        match *self {
            Self::Shared(terms, value) => terms.get_fact(value),
            Self::Independent(fact) => fact,
        }
    }
}

impl<'a> Join<'a> {
    /// `join_count` is the number of times that the join point has grown. If `is_low_precision`,
    /// values are widened on their first growth.
    pub(super) fn new(
        space: &'a Space,
        dialect: Dialect,
        term_pairs: &'a mut TermPairs,
        join_count: u32,
        is_low_precision: bool,
    ) -> Self {
        term_pairs.clear();
        Self {
            space,
            dialect,
            term_pairs,
            terms: Terms::new(dialect.word),
            is_term_mapped: Vec::new(),
            join_count,
            is_low_precision,
            has_grown: false,
            node: None,
            location: None,
        }
    }

    /// Returns an upper bound of `old` and `new`, and whether it is strictly greater than `old`.
    /// Joining a state with itself removes its unused terms.
    pub(super) fn join_states(
        mut self,
        old: &AbstractState,
        new: &AbstractState,
    ) -> (AbstractState, bool) {
        self.node = new.node;
        self.terms = Terms::with_capacity(self.dialect.word, old.terms.len() + 4);
        self.is_term_mapped = vec![false; old.terms.len() + 1];
        let stack = self.join_stacks((old, &old.stack), (new, &new.stack));
        let stack_pairs = old.under_stacks.iter().zip(&new.under_stacks);
        let under_stacks = stack_pairs
            .map(|(old_part, new_part)| self.join_stacks((old, old_part), (new, new_part)))
            .collect();
        let mut join_vector = |field: fn(&AbstractState) -> [Value; 3]| {
            std::array::from_fn(|axis| match (field(old)[axis], field(new)[axis]) {
                (old_part, new_part) if old_part.term == 0 && old_part == new_part => old_part,
                (old_part, new_part) => self.join_values(
                    JoinOperand::from_value(&old.terms, old_part),
                    JoinOperand::from_value(&new.terms, new_part),
                ),
            })
        };
        let storage_offset = join_vector(|state| state.storage_offset);
        let file_buffer = join_vector(|state| state.file_buffer);
        let memory = self.join_memories(old, new);
        let (terms, partition) = (self.terms, old.partition.clone());
        let joined = AbstractState {
            terms,
            stack,
            under_stacks,
            storage_offset,
            file_buffer,
            memory,
            partition,
            ..*old
        };
        (joined, self.has_grown)
    }

    fn join_stacks(&mut self, old: StateAndStack<'_>, new: StateAndStack<'_>) -> AbstractStack {
        let (old_stack, new_stack) = (old.1, new.1);
        let is_top = std::ptr::eq(old_stack, &old.0.stack);
        let length = self.count_tracked_slots(old_stack, new_stack);
        self.has_grown |= length < old_stack.tracked_slots().len();
        let segments: Vec<usize> =
            old_stack.iter_segment_depths().take_while(|&depth| depth < length).collect();
        let mut slots: Vec<Value> = (0..length)
            .map(|depth| match old_stack.peek(depth) {
                Some(constant @ Value { term: 0, .. })
                    if new_stack.peek(depth) == Some(constant) =>
                {
                    constant
                }
                _ => {
                    let is_segment = segments.contains(&depth);
                    self.location = is_top.then_some(ValueLocation::Slot(depth as u8));
                    self.join_values(
                        JoinOperand::from_slot(old, depth, is_segment),
                        JoinOperand::from_slot(new, depth, is_segment),
                    )
                }
            })
            .collect();
        slots.reverse();
        self.location = None;
        let get_tail = |(state, stack): StateAndStack<'_>| {
            JoinOperand::Independent(stack.join_from_depth(length, &state.terms))
        };
        let tail = self.join_values(get_tail(old), get_tail(new));

        let drops_segment = old_stack
            .iter_segment_depths()
            .chain(new_stack.iter_segment_depths())
            .any(|depth| depth >= length);
        let (old_header, new_header) = (old_stack.header(), new_stack.header());
        let depth = self.join_depths(old_header.depth, new_header.depth, drops_segment);
        let base =
            if old_header.base == new_header.base { old_header.base } else { StackBase::Unknown };
        self.has_grown |= (depth, base) != (old_header.depth, old_header.base);
        let segments = segments.iter().rev().map(|depth| length - 1 - depth).collect();
        AbstractStack::new(
            slots,
            segments,
            StackHeader { tracked_count: length, tail, depth, base },
        )
    }

    /// The number of slots that remain tracked after the join.
    fn count_tracked_slots(&self, old_stack: &AbstractStack, new_stack: &AbstractStack) -> usize {
        let is_early = self.join_count < EARLY_JOIN_COUNT;
        let DepthRange { min, max } = old_stack.header().depth;
        // If the depth varies, the deeper slots are not aligned and would grow one per iteration.
        let max_slots =
            if min != max && !is_early { MAX_UNALIGNED_SLOTS } else { MAX_TRACKED_SLOTS };
        let (tracked_count, extra_slots) =
            (old_stack.tracked_slots().len(), if is_early { EARLY_SLOT_GROWTH } else { 0 });
        let find_unmatched_segment = |stack: &AbstractStack, other: &AbstractStack| {
            stack
                .iter_segment_depths()
                .find(|&depth| other.iter_segment_depths().all(|it| it != depth))
                .unwrap_or(usize::MAX)
        };
        let aligned_count = find_unmatched_segment(old_stack, new_stack)
            .min(find_unmatched_segment(new_stack, old_stack));
        new_stack
            .tracked_slots()
            .len()
            .clamp(tracked_count, tracked_count + extra_slots)
            .min(max_slots)
            .min(aligned_count)
    }

    fn join_depths(&self, old: DepthRange, new: DepthRange, drops_segment: bool) -> DepthRange {
        let should_widen = self.join_count >= EARLY_JOIN_COUNT;
        let DepthRange { min, max } = old.union(new);
        let is_unbounded = drops_segment || should_widen && max > old.max;
        DepthRange {
            min: if should_widen && min < old.min { 0 } else { min },
            max: if is_unbounded { DepthRange::UNBOUNDED } else { max },
        }
    }

    fn join_memories(&mut self, old: &AbstractState, new: &AbstractState) -> AbstractMemory {
        let mut joined = AbstractMemory::with_capacity(old.memory.cells().len() + 1);
        let (mut old_cells, mut new_cells) = (old.memory.cells(), new.memory.cells());
        while let Some(position) =
            [old_cells.first(), new_cells.first()].into_iter().flatten().map(|cell| cell.0).min()
        {
            if let (
                [old_cell @ (_, Value { term: 0, .. }), old_remaining @ ..],
                [new_cell, new_remaining @ ..],
            ) = (old_cells, new_cells)
                && old_cell == new_cell
            {
                joined.append(position, old_cell.1);
                (old_cells, new_cells) = (old_remaining, new_remaining);
                continue;
            }
            let old_operand = self.take_cell(old, &mut old_cells, position);
            let new_operand = self.take_cell(new, &mut new_cells, position);
            // The cell need not be tracked if the weak updates already cover its new values.
            if let JoinOperand::Independent(fact) = old_operand
                && fact.values.union(&new_operand.get_fact().values) == fact.values
            {
                continue;
            }
            self.location = Some(ValueLocation::from_position(position));
            let value = self.join_values(old_operand, new_operand);
            joined.append(position, value);
        }

        joined.updates.clone_from(&old.memory.updates);
        let mut last_index = 0;
        for written in &new.memory.updates {
            let Some(index) = written.find_join_target(&joined.updates, last_index) else {
                joined.updates.push(*written);
                self.has_grown = true;
                continue;
            };
            last_index = index;
            let update = &mut joined.updates[index];
            if written.is_equivalent_to(update) {
                continue;
            }
            let widened = WeakUpdate {
                fact: self.widen(&update.fact, &written.fact),
                ..update.join(written)
            };
            self.has_grown |= !widened.is_equivalent_to(update);
            *update = widened;
        }
        joined
    }

    fn take_cell<'s>(
        &self,
        state: &'s AbstractState,
        cells: &mut &[(Vector, Value)],
        position: Vector,
    ) -> JoinOperand<'s> {
        if let Some((&(_, value), remaining)) =
            cells.split_first().filter(|(first, _)| first.0 == position)
        {
            *cells = remaining;
            return JoinOperand::from_value(&state.terms, value);
        }
        let fact =
            state.memory.get_untracked_fact(position, self.space.get(position).unwrap_or(BLANK));
        fact.values.as_constant().map_or(JoinOperand::Independent(fact), |value| {
            JoinOperand::from_value(&state.terms, Value::constant(value))
        })
    }

    #[inline]
    fn join_values(&mut self, old: JoinOperand<'_>, new: JoinOperand<'_>) -> Value {
        let (JoinOperand::Shared(_, old_value), JoinOperand::Shared(_, new_value)) = (old, new)
        else {
            return self.join_into_fresh_term(old, new);
        };
        if old_value.term == 0 && old_value == new_value {
            return old_value;
        }
        let key = (old_value.term, new_value.term, new_value.offset.wrapping_sub(old_value.offset));
        match self.term_pairs.get(&key) {
            Some(&(value, base_offset))
                if old_value.offset.abs_diff(base_offset) <= COUNTER_STRIDE as u64
                    && value.term != 0 =>
            {
                let value = Value { offset: old_value.offset - base_offset, ..value };
                self.has_grown |= self.terms.get_values(value) != old.get_fact().values;
                value
            }
            Some(_) => self.join_into_fresh_term(old, new),
            None => {
                let value = self.join_into_fresh_term(old, new);
                self.term_pairs.insert(key, (value, old_value.offset));
                value
            }
        }
    }

    fn join_into_fresh_term(&mut self, old: JoinOperand<'_>, new: JoinOperand<'_>) -> Value {
        if let JoinOperand::Shared(_, Value { term: term @ 1.., .. }) = old {
            // Two locations that shared this term no longer do.
            self.has_grown |= std::mem::replace(&mut self.is_term_mapped[term as usize], true);
        }
        let old = old.get_fact();
        let new = new.get_fact();
        let mut fact = self.widen(&old, &new);
        if old.values.as_constant().is_some() && new.values.as_constant().is_some() {
            fact.merge_site = self
                .node
                .zip(self.location)
                .map(|(node, location)| ConstantMergeSite { node, location });
        }
        self.has_grown |= fact.values != old.values;
        self.terms.create_fresh(fact)
    }

    fn widen(&self, old: &Fact, new: &Fact) -> Fact {
        widen(old, new, &self.dialect, self.is_low_precision)
    }
}
