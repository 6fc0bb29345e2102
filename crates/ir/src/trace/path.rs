//! The symbolic state of one path through a node, and the guards that refine it.

use funge_core::Vector;
use funge_core::vm::step::Arithmetic;

use super::{Target, Tracer};
use crate::graph::{BlockId, Check, Effect, Exit, NodeId, ProgramPoint, Snapshot};
use crate::values::{Bounds, Expression, Value};

#[derive(Clone)]
pub(super) struct Path {
    pub node: NodeId,
    pub block: BlockId,
    pub snapshot: Snapshot,
    /// The point of the current step, once it is known not to end the node.
    pub claimed_point: Option<ProgramPoint>,
    /// The random result of `?` in the current step.
    pub random_choice: Option<Value>,
    /// The storage offset that `}` has read from the second stack in the current step.
    pub saved_offset: Option<[Value; 3]>,
    /// Whether the current step has a time slice guard.
    pub owns_time_slice: bool,
    /// The result and position of the latest division.
    pub last_division: Option<(Value, Vector)>,
    /// The minimum stack height so far, relative to node entry, and its program point.
    pub min_depth_point: (isize, ProgramPoint),
    /// The net stack growth and the push count that capacity guards have covered.
    pub guarded_capacity: (isize, usize),
    pub constraints: Vec<(Value, Constraint)>,
    pub passed_checks: Vec<Check>,
    /// The known cell contents, as pairs of index and value.
    pub cell_values: Vec<(Value, Value)>,
}

#[derive(Clone, Copy)]
pub(super) enum Constraint {
    Equals(i64),
    NonZero,
}

impl Path {
    pub fn new(node: NodeId, block: BlockId, point: ProgramPoint) -> Self {
        Self {
            node,
            block,
            snapshot: Snapshot::from_point(point),
            claimed_point: Some(point),
            random_choice: None,
            saved_offset: None,
            owns_time_slice: false,
            last_division: None,
            guarded_capacity: (0, 0),
            min_depth_point: (0, point),
            constraints: Vec::new(),
            passed_checks: Vec::new(),
            cell_values: Vec::new(),
        }
    }

    pub fn find_constraint(&self, value: Value) -> Option<Constraint> {
        self.constraints
            .iter()
            .rev()
            .find(|(operand, _)| *operand == value)
            .map(|&(_, constraint)| constraint)
    }
}

impl Tracer<'_> {
    pub(super) fn get_known_constant(&self, value: Value) -> Option<i64> {
        self.graph.values.as_constant(value).or_else(|| match self.path.find_constraint(value)? {
            Constraint::Equals(number) => Some(number),
            Constraint::NonZero => None,
        })
    }

    /// Strips the negations from `condition`, and returns whether their number was odd.
    pub(super) fn strip_negations(&self, mut condition: Value) -> (Value, bool) {
        let values = &self.graph.values;
        let mut is_negated = false;
        while let Expression::Arithmetic(Arithmetic::Equal, inner, zero) =
            values.get_expression(condition)
            && values.as_constant(zero) == Some(0)
        {
            (condition, is_negated) = (inner, !is_negated);
        }
        (condition, is_negated)
    }

    /// Emits a guard that takes a side exit before the current step unless `check` holds.
    pub(super) fn emit_guard(&mut self, check: Check) {
        if self.path.passed_checks.iter().any(|passed_check| passed_check.implies(check)) {
            return;
        }
        self.is_delegated |= self.is_committed || !self.budget.target.supports(check);
        if matches!(
            check,
            Check::InRange(..)
                | Check::NoOverflow { .. }
                | Check::NoOverflowInRange(..)
                | Check::NonZero(_)
                | Check::Unwatched(_)
                | Check::MinStackDepth(_)
                | Check::HasUnderStack
        ) {
            self.path.passed_checks.push(check);
        }
        self.charge_exit_cost();
        let exit =
            if self.links_guards { self.make_linked_exit(None) } else { self.make_unlinked_exit() };
        self.current_block_mut().effects.push(Effect::Guard(check, exit));
    }

    /// Like [`Self::emit_guard`], for a `check` that may fail repeatedly in normal execution.
    pub(super) fn emit_linked_guard(&mut self, check: Check) {
        self.links_guards = true;
        self.emit_guard(check);
        self.links_guards = false;
    }

    /// Must precede any access to state that is shared with other threads.
    pub(super) fn guard_time_slice(&mut self) {
        if self.budget.target != Target::NativeThreaded || self.path.owns_time_slice {
            return;
        }
        self.path.owns_time_slice = true;
        self.is_delegated |= self.is_committed;
        let exit = Exit::without_successors(Snapshot::from_point(self.current_node_mut().point));
        let check = Check::OwnsTimeSlice(self.step_start.step_count);
        self.current_block_mut().effects.push(Effect::Guard(check, exit));
    }

    /// Guards that the stack has capacity for `push_count` pushes after `pop_count` pops. A block
    /// has one such guard, for its maximum depth: if it fails, the interpreter will soon grow the
    /// stack.
    pub(super) fn guard_stack_capacity(&mut self, pop_count: usize, push_count: usize) {
        let (max_growth, max_push_count) = self.path.guarded_capacity;
        let capacity = (
            max_growth.max(push_count as isize - pop_count as isize),
            max_push_count.max(push_count),
        );
        if capacity == std::mem::replace(&mut self.path.guarded_capacity, capacity) {
            return;
        }
        let check = Check::StackHasCapacity {
            pop_count: (capacity.1 as isize - capacity.0) as usize,
            push_count: capacity.1,
        };
        let existing_check =
            self.current_block_mut().effects.iter_mut().find_map(|effect| match effect {
                Effect::Guard(check @ Check::StackHasCapacity { .. }, _) => Some(check),
                _ => None,
            });
        if let Some(existing_check) = existing_check {
            *existing_check = check;
        } else {
            let (effect_index, exit) = (self.prior_effect_count, self.make_unlinked_exit());
            self.current_block_mut().effects.insert(effect_index, Effect::Guard(check, exit));
        }
    }

    /// Guards that `value` is within `bounds`, and returns it with refined bounds.
    pub(super) fn guard_bounds(&mut self, value: Value, bounds: Bounds) -> Value {
        let known_bounds = self.graph.values.get_bounds(value);
        if bounds.contains_bounds(known_bounds) {
            return value;
        }
        if known_bounds.max < bounds.min || bounds.max < known_bounds.min {
            self.is_delegated = true;
            return value;
        }
        let check =
            self.graph.values.derive_dividend_bounds(value, bounds).unwrap_or((value, bounds));
        self.emit_guard(Check::InRange(check.0, check.1));
        self.graph.values.refine_bounds(value, bounds)
    }

    /// Returns `value` with the bounds of the latest range guard on this path.
    pub(super) fn apply_guarded_bounds(&mut self, value: Value) -> Value {
        let guarded_bounds = self.path.passed_checks.iter().rev().find_map(|check| match *check {
            Check::InRange(operand, bounds) if operand == value => Some(bounds),
            _ => None,
        });
        guarded_bounds.map_or(value, |bounds| self.graph.values.refine_bounds(value, bounds))
    }

    pub(super) fn commit_effect(&mut self, effect: Effect) {
        self.is_committed = true;
        self.current_block_mut().effects.push(effect);
    }
}
