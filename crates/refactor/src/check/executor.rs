//! Symbolic execution of one of the two programs up to its next event. The old program records its
//! events and chooses their outcomes; the new one must replay them with the same outcomes.

use funge_core::analysis::program::ChoiceEnumerator;
use funge_core::analysis::{Assumption, NodeId, ValueSet};
use funge_core::syntax::dialect::DivZero;
use funge_core::vm::step::{self, Cursor, Flow, Mode, ResolvePurpose};
use funge_core::{Dialect, Vector};

use super::playfield::PlayfieldModel;
use super::terms::{Atom, Term};
use super::{Bisimulation, SlotPair, StatePair, align_stacks};
use crate::ErrorKind;

/// Maximum number of possible values of an operand that are enumerated.
const MAX_ENUMERATED_VALUES: u64 = 256;
/// A `k` that exceeds either limit is executed only with a few representative counts.
const MAX_EXACT_ITERATIONS: i64 = 64;
const MAX_ENUMERATED_COUNTS: u64 = 8;
/// Maximum number of events in one step, and of values that it may discard individually.
pub(super) const MAX_EVENTS_PER_STEP: usize = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Event {
    /// A test of whether the value is zero.
    ZeroTest(Term),
    Resolve(Term, ResolvePurpose),
    /// A use of a value by the labelled instruction.
    Operand(&'static str, Term),
    /// An effect of the labelled instruction that has no operand.
    Effect(&'static str),
    /// The IP reaches a cell that may have been overwritten: its position and initial value.
    MutableCell(Vector, i64),
    /// The IP leaves the text bounds where interpreters disagree; the values that they may read.
    EdgeCrossing([i64; 2]),
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum ExecutorStop {
    Ended,
    NoInstruction,
    /// An infinite loop without events.
    SilentLoop,
    /// The analysis has proved that no execution takes this path.
    Infeasible,
    Rejected(ErrorKind),
}

/// The events of the old program, which the new program must replay.
#[derive(Default)]
pub(super) struct EventTrace {
    events: Vec<(Event, i64)>,
    /// A stack snapshot for each instruction that may access the whole stack.
    stacks: Vec<TermStack>,
    /// The node being executed; after an event, the node that caused it.
    pub(super) node: Option<NodeId>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct TermStack {
    pub(super) values: Vec<Term>,
    /// The number of unknown values that have been popped from below `values`.
    pub(super) popped_count: usize,
    /// The minimum length that `values` has had.
    pub(super) min_length: usize,
    /// The event count at which the unknown values were introduced.
    pub(super) event_count: usize,
}

/// The symbolic state of one program between two events.
pub(super) struct SymbolicState {
    pub(super) node: Option<NodeId>,
    pub(super) cursor: Cursor,
    pub(super) stack: TermStack,
    pub(super) step_count: u64,
    pub(super) event_count: usize,
    pub(super) children: Vec<Cursor>,
    pub(super) new_offset: Option<Vector>,
    pub(super) ends_block: bool,
    pub(super) has_relative_calls: bool,
    pub(super) stop: Option<ExecutorStop>,
}

pub(super) struct SymbolicExecutor<'a, 's> {
    pub(super) bisimulation: &'a mut Bisimulation<'s>,
    pub(super) pair: &'a StatePair,
    /// `Some` only for the old program.
    choices: Option<&'a mut ChoiceEnumerator>,
    pub(super) dialect: Dialect,
    pub(super) state: SymbolicState,
    compared_stack_count: usize,
    /// The values popped in the current step, top first.
    pub(super) popped: Vec<Term>,
    /// The distances, deltas, targets and counts resolved in the current step.
    pub(super) resolved_operands: Vec<i64>,
    pub(super) address_count: usize,
    /// The possible values of the most recently read mutable cell.
    pub(super) cell_values: Option<(Term, ValueSet)>,
    pub(super) is_repeating: bool,
    pub(super) is_count_unknown: bool,
    pub(super) has_transferred: bool,
    /// A mismatch that was detected where the step function cannot return an error.
    pub(super) deferred_stop: Option<ExecutorStop>,
}

impl EventTrace {
    pub(super) fn clear(&mut self) {
        self.events.clear();
        self.stacks.clear();
    }
}

impl<'a, 's> SymbolicExecutor<'a, 's> {
    pub(super) fn new(
        bisimulation: &'a mut Bisimulation<'s>,
        pair: &'a StatePair,
        choices: Option<&'a mut ChoiceEnumerator>,
    ) -> Self {
        let (program_index, known_count) = (usize::from(choices.is_none()), pair.stack.len());
        let values = pair.stack.iter().enumerate().map(|(index, slot)| match *slot {
            SlotPair::Constants(constants) => constants[program_index],
            SlotPair::Unknown(difference) => {
                let unknown = bisimulation
                    .terms
                    .intern(Atom::StackValue { event_count: 0, depth: known_count - 1 - index });
                unknown.add_offset(difference * program_index as i64)
            }
        });
        let state = SymbolicState {
            node: pair.node,
            cursor: pair.cursors[program_index],
            stack: TermStack {
                values: values.collect(),
                popped_count: known_count,
                min_length: known_count,
                event_count: 0,
            },
            step_count: 0,
            event_count: 0,
            children: Vec::new(),
            new_offset: None,
            ends_block: false,
            has_relative_calls: pair.has_relative_calls,
            stop: None,
        };
        // A possible division by zero is an event, so the step function need not branch on it.
        let dialect = Dialect { div_zero: DivZero::Zero, ..bisimulation.original.source.dialect() };
        let (popped, cell_values, deferred_stop) = Default::default();
        Self {
            bisimulation,
            pair,
            choices,
            dialect,
            state,
            compared_stack_count: 0,
            popped,
            resolved_operands: Vec::new(),
            address_count: 0,
            cell_values,
            is_repeating: false,
            is_count_unknown: false,
            has_transferred: false,
            deferred_stop,
        }
    }

    pub(super) fn run_to_event(mut self) -> SymbolicState {
        // Between events the cursor determines the path, so Brent's algorithm detects cycles.
        let mut checkpoint = None;
        while self.state.event_count == 0 && self.state.stop.is_none() {
            let outcome = if checkpoint == Some(self.state.cursor) {
                Err(ExecutorStop::SilentLoop)
            } else {
                Ok(())
            };
            self.state.step_count += 1;
            if self.state.step_count.is_power_of_two() {
                checkpoint = Some(self.state.cursor);
            }
            let outcome = outcome.and_then(|()| self.execute_step());
            self.state.stop = self.deferred_stop.take().or(outcome.err());
        }
        self.state
    }

    fn execute_step(&mut self) -> Result<(), ExecutorStop> {
        self.popped.clear();
        self.resolved_operands.clear();
        let cell = step::fetch(self)?;
        if self.is_old() {
            self.follow_graph_edge()?;
        }
        let position = self.state.cursor.position;
        if step::execute(self, cell)? == Flow::ThreadEnded {
            return Err(ExecutorStop::Ended);
        }
        if self.is_count_unknown {
            self.record_whole_stack()?;
        }
        self.check_edge(position)
    }

    fn follow_graph_edge(&mut self) -> Result<(), ExecutorStop> {
        let (graph, cursor) = (self.bisimulation.original.program.graph(), self.state.cursor);
        let matches_cursor = |&node: &NodeId| {
            let node = &graph[node];
            (node.position, node.delta, node.in_string)
                == (cursor.position, cursor.delta, cursor.mode != Mode::Code)
        };
        let next_node = match self.state.node {
            Some(previous) => {
                graph.successors(previous).find(matches_cursor).ok_or(ExecutorStop::Infeasible)?
            }
            None => graph
                .nodes()
                .next()
                .map(|it| it.0)
                .filter(matches_cursor)
                .ok_or(ExecutorStop::Rejected(ErrorKind::Unverifiable))?,
        };
        self.bisimulation.taken_edges.extend(self.state.node.map(|previous| (previous, next_node)));
        (self.state.node, self.bisimulation.trace.node) = (Some(next_node), Some(next_node));
        Ok(())
    }

    /// Some interpreters wrap at the text bounds before skipping, and so skip a cell at the other
    /// end.
    fn check_edge(&mut self, position: Vector) -> Result<(), ExecutorStop> {
        let Cursor { position: next, delta, mode } = self.state.cursor;
        let (playfield_model, previous) = (self.get_playfield_model(), next - delta);
        if mode != Mode::Code
            && playfield_model.text_bounds.contains(previous)
            && !playfield_model.text_bounds.contains(next)
        {
            return self.record_string_wrap();
        }
        if previous == position
            || playfield_model.text_bounds.contains(previous)
            || self.has_transferred
        {
            return Ok(());
        }
        let [opposite_byte, _] = playfield_model.get_line_ends(position, delta);
        let overshoot = playfield_model
            .text_bounds
            .intersect_line(previous, delta)
            .map_or(0, |steps| *steps.end() as i64);
        match (opposite_byte, previous == position + delta) {
            (b' ', true) => Ok(()),
            _ => self.record_event(Event::EdgeCrossing([opposite_byte.into(), overshoot])),
        }
    }

    /// An interpreter that wraps at the text bounds pushes a space only if an end of the line is
    /// blank.
    pub(super) fn record_string_wrap(&mut self) -> Result<(), ExecutorStop> {
        let line_ends = self
            .get_playfield_model()
            .get_line_ends(self.state.cursor.position, self.state.cursor.delta);
        self.record_event(Event::EdgeCrossing([line_ends.contains(&b' ').into(), 0]))
    }

    pub(super) fn is_old(&self) -> bool {
        self.choices.is_some()
    }

    pub(super) fn get_playfield_model(&self) -> &PlayfieldModel<'s> {
        &self.bisimulation.playfields[usize::from(!self.is_old())]
    }

    /// The node that the old program is executing.
    pub(super) fn get_current_node(&self) -> Result<NodeId, ExecutorStop> {
        self.bisimulation.trace.node.ok_or(ExecutorStop::Rejected(ErrorKind::BehaviourMismatch))
    }

    /// The old program enumerates `candidates` as outcomes of `event`; the new one replays its
    /// choice.
    pub(super) fn branch_on_event(
        &mut self,
        event: Event,
        candidates: &[i64],
    ) -> Result<i64, ExecutorStop> {
        let events = &mut self.bisimulation.trace.events;
        if let Some(choices) = &mut self.choices {
            let choice = match candidates {
                _ if events.len() == MAX_EVENTS_PER_STEP => {
                    return Err(ExecutorStop::Rejected(ErrorKind::Unverifiable));
                }
                [] => return Err(ExecutorStop::Infeasible),
                [only] => *only,
                _ => candidates[choices.choose(candidates.len())],
            };
            events.push((event, choice));
        }
        let recorded =
            events.get(self.state.event_count).filter(|(recorded, _)| *recorded == event);
        self.state.event_count += 1;
        recorded
            .map(|&(_, choice)| choice)
            .ok_or(ExecutorStop::Rejected(ErrorKind::BehaviourMismatch))
    }

    pub(super) fn branch_on_success(&mut self, label: &'static str) -> Result<bool, ExecutorStop> {
        Ok(self.branch_on_event(Event::Effect(label), &[1, 0])? == 1)
    }

    pub(super) fn record_event(&mut self, event: Event) -> Result<(), ExecutorStop> {
        self.branch_on_event(event, &[0]).map(drop)
    }

    pub(super) fn record_event_deferred(&mut self, event: Event) {
        let outcome = self.record_event(event);
        self.deferred_stop = self.deferred_stop.take().or(outcome.err());
    }

    /// Result number `index` of the most recent event.
    pub(super) fn get_event_result(&mut self, index: usize) -> Term {
        self.bisimulation.terms.intern(Atom::EventResult { event: self.state.event_count, index })
    }

    /// Requires equal stacks, for an instruction that may access any stack slot.
    pub(super) fn record_whole_stack(&mut self) -> Result<(), ExecutorStop> {
        self.record_event(Event::Effect("stack"))?;
        let stack = std::mem::replace(
            &mut self.state.stack,
            TermStack { event_count: self.state.event_count, ..TermStack::default() },
        );
        if self.is_old() {
            self.bisimulation.trace.stacks.push(stack);
            return Ok(());
        }
        let Bisimulation { terms, trace, original, .. } = &mut *self.bisimulation;
        let aligned_values = align_stacks(
            terms,
            &trace.stacks[self.compared_stack_count],
            &stack,
            original.observes_depth,
        );
        self.compared_stack_count += 1;
        let is_equal = aligned_values.is_some_and(|aligned_values| {
            aligned_values.iter().all(|[old, new]| {
                (old.without_offset(), old.offset) == (new.without_offset(), new.offset)
            })
        });
        if is_equal { Ok(()) } else { Err(ExecutorStop::Rejected(ErrorKind::BehaviourMismatch)) }
    }

    /// The old program records the shifted address, which the new program must use.
    pub(super) fn record_address(
        &mut self,
        label: &'static str,
        address: [Term; 3],
        is_relative: bool,
    ) {
        self.address_count += 1;
        if !is_relative && self.bisimulation.original.sets_offset {
            self.record_event_deferred(Event::Effect("absolute"));
        }
        let group =
            self.state.node.and_then(|node| self.bisimulation.original.get_alias_group(node));
        let offset =
            self.pair.offset_shifts.last().filter(|_| is_relative).copied().unwrap_or_default();
        let shift = group.map_or(Vector::ZERO, |group| self.bisimulation.shifts[group]) - offset;
        for (coordinate, amount) in address.into_iter().zip(shift.to_array()) {
            self.record_event_deferred(Event::Operand(
                label,
                if self.is_old() { coordinate.add_offset(amount) } else { coordinate },
            ));
        }
    }

    /// Whether `cell`, the operand of the current instruction, is read as a variable. For the new
    /// program this holds if the old program's next event reads that address.
    pub(super) fn reads_variable(&self, cell: Vector) -> bool {
        let Bisimulation { original, trace, .. } = &*self.bisimulation;
        if self.is_old() {
            return self.state.node.is_some_and(|node| original.get_alias_group(node).is_some());
        }
        let remaining_events =
            trace.events.iter().skip(self.state.event_count + usize::from(original.sets_offset));
        let address = cell
            .to_array()
            .map(|coordinate| Event::Operand("get", Term::from_constant(coordinate)));
        remaining_events.map(|&(event, _)| event).take(address.len()).eq(address)
    }

    pub(super) fn record_load(&mut self, address: [Term; 3], is_relative: bool) -> Term {
        self.record_address("get", address, is_relative);
        self.get_event_result(0)
    }

    pub(super) fn record_store(&mut self, address: [Term; 3], is_relative: bool, value: Term) {
        self.record_address("put", address, is_relative);
        self.record_event_deferred(Event::Operand("put", value));
    }

    pub(super) fn read_symbolic_cell(&mut self, cell: Vector) -> Term {
        let (node, initial_value) =
            (self.get_last_writer(), self.get_playfield_model().get_initial_value(cell));
        let Some((values, group)) =
            self.get_playfield_model().get_written_values(self.bisimulation.original, cell, node)
        else {
            return Term::from_constant(initial_value);
        };
        let shift = if self.is_old() { self.bisimulation.shifts[group] } else { Vector::ZERO };
        self.record_event_deferred(Event::MutableCell(cell + shift, initial_value));
        let value = self.get_event_result(0);
        self.cell_values = Some((value, values));
        value
    }

    /// The current node if it has written, as `k` may; otherwise the node of the state pair. Writes
    /// are events, so no node between the two has written.
    pub(super) fn get_last_writer(&self) -> Option<NodeId> {
        let trace = &self.bisimulation.trace;
        let has_written = trace
            .events
            .iter()
            .take(self.state.event_count)
            .any(|it| matches!(it.0, Event::Operand("put" | "cells", _)));
        if has_written { trace.node } else { self.pair.node }
    }

    /// The analysed value set of `value`, which the old program has popped in the current step.
    fn get_operand_values(&self, value: Term) -> Option<ValueSet> {
        let depth = self.popped.iter().position(|&popped| popped == value)?;
        let stack = self.bisimulation.original.program.graph().stack_before(self.state.node?)?;
        // Under `k`, an earlier iteration may have computed the value.
        stack.values.get(depth).copied().filter(|_| !self.is_repeating)
    }

    /// The assumed values of the next operand of the old program; empty if nothing is assumed.
    fn list_assumed_operands(&self) -> Vec<i64> {
        let program = self.bisimulation.original.program;
        // After a representative count, `resolved_operands` is not that of a real run.
        let node = self.state.node.filter(|_| self.is_old() && !self.is_count_unknown);
        node.map_or(Vec::new(), |node| {
            let (assumptions, position) =
                (program.analysis().assumptions(), program.graph()[node].position);
            Assumption::list_next_operands(assumptions, position, &self.resolved_operands)
        })
    }

    /// Enumerates the possible values of `value`. With `may_differ`, the new program's value may
    /// differ by a constant.
    pub(super) fn enumerate_values(
        &mut self,
        value: Term,
        purpose: ResolvePurpose,
        may_differ: bool,
    ) -> Result<i64, ExecutorStop> {
        let assumed_values = self.list_assumed_operands();
        let candidates = match (value.as_constant(), self.get_operand_values(value)) {
            _ if !self.is_old() => Vec::new(),
            (Some(_), _) => vec![0],
            _ if !assumed_values.is_empty() => {
                assumed_values.iter().map(|it| it.wrapping_sub(value.offset)).collect()
            }
            (None, Some(values)) if values.count() <= MAX_ENUMERATED_VALUES => {
                values.iter().map(|it| it.wrapping_sub(value.offset)).collect()
            }
            (None, _) => return Err(ExecutorStop::Rejected(ErrorKind::Unverifiable)),
        };
        let base = self.branch_on_event(
            Event::Resolve(if may_differ { value.without_offset() } else { value }, purpose),
            &candidates,
        )?;
        Ok(base.wrapping_add(value.offset))
    }

    pub(super) fn resolve_repeat_count(&mut self, count: Term) -> Result<i64, ExecutorStop> {
        let assumed_counts = self.list_assumed_operands().into_iter().map(ValueSet::from_value);
        let values = count
            .as_constant()
            .map(ValueSet::from_value)
            .or(assumed_counts.reduce(|union, count| union.union(&count)))
            .or(self.get_operand_values(count))
            .unwrap_or(ValueSet::ANY);
        let is_unknown =
            values.count() > MAX_ENUMERATED_COUNTS || values.max() > MAX_EXACT_ITERATIONS;
        if self.branch_on_event(Event::Effect("k"), &[is_unknown.into()])? == 0 {
            return self.enumerate_values(count, ResolvePurpose::Repeat, false);
        }
        self.record_whole_stack()?;
        self.is_count_unknown = true;
        // Four iterations of a turn cover every direction.
        let counts = Vec::from_iter(
            (values.min().clamp(-1, 1)..=4).filter(|&it| it != 0 || values.contains(0)),
        );
        self.branch_on_event(Event::Resolve(count, ResolvePurpose::Repeat), &counts)
    }

    pub(super) fn record_input(
        &mut self,
        label: &'static str,
    ) -> Result<Option<Term>, ExecutorStop> {
        // Under `k` only the failure count is observable, so failures are ordered last.
        let has_failed = self.bisimulation.trace.events.contains(&(Event::Effect(label), 0));
        let candidates: &[i64] = match self.dialect.language.is_98() {
            true if has_failed => &[0],
            true => &[1, 0],
            false => &[1],
        };
        let has_input = self.branch_on_event(Event::Effect(label), candidates)?;
        Ok((has_input == 1).then(|| self.get_event_result(0)))
    }

    pub(super) fn record_stack_stack_change(
        &mut self,
        label: &'static str,
    ) -> Result<(), ExecutorStop> {
        if self.state.new_offset.is_some() || self.state.ends_block || self.is_count_unknown {
            return Err(ExecutorStop::Rejected(ErrorKind::Unverifiable));
        }
        self.record_event(Event::Effect(label))?;
        self.record_whole_stack()
    }
}
