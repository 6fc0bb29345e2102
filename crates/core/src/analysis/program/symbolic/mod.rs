//! The symbolic machine for the step function. It executes one step for one sequence of choices.

mod fingerprints;
mod machine;

use super::expression::ExpressionArena;
use super::{ChoiceEnumerator, EdgeKind, Effects, Expression, Successor, ValueId};
use crate::analysis::{Analysis, NodeId};
use crate::syntax::dialect::DivZero;
use crate::vm::step::{self, Cursor, Flow, Machine, Mode};
use crate::{BLANK, Dialect, Source, Vector};

/// Maximum number of cells that one step may scan, and of values that it may discard.
const MAX_FUEL: u32 = 4096;

/// The symbolic stack between two steps of a block.
#[derive(Clone, Debug)]
pub(super) struct SymbolicStack {
    pub(super) values: Vec<ValueId>,
    pub(super) base: StackBase,
    /// The values of the entry stack that have been accessed, top first.
    pub(super) inputs: Vec<ValueId>,
}

/// The part of the stack below the known values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum StackBase {
    /// The entry stack of the block at `entry`, without its top `popped_count` values.
    Entry {
        entry: NodeId,
        popped_count: u32,
    },
    Empty,
    /// Unknown contents that the step at this node left.
    Unknown(NodeId),
}

/// The result of a step for one sequence of choices.
#[derive(Clone, Debug, Default)]
pub(super) struct Outcome {
    /// `None` if the thread terminates.
    pub(super) successor: Option<Successor>,
    pub(super) child: Option<Successor>,
    /// Top first.
    pub(super) popped: Vec<ValueId>,
    pub(super) pushed: Vec<ValueId>,
    /// The new base, if the step replaced the whole stack.
    pub(super) base: Option<StackBase>,
    pub(super) address: Option<[ValueId; 3]>,
}

/// The program and IP state in which a step executes.
#[derive(Clone, Copy)]
pub(super) struct StepContext<'a> {
    pub(super) source: &'a Source,
    /// If `None`, cells are assumed never to be written and fingerprint bindings are unknown.
    pub(super) analysis: Option<&'a Analysis>,
    pub(super) node: NodeId,
    pub(super) cursor: Cursor,
}

pub(super) enum SymbolicStop {
    Terminated,
    /// The IP's next position is unknown.
    Unknown,
}

pub(super) struct SymbolicMachine<'a> {
    context: StepContext<'a>,
    dialect: Dialect,
    cursor: Cursor,
    expressions: &'a mut ExpressionArena,
    stack: &'a mut SymbolicStack,
    choices: &'a mut ChoiceEnumerator,
    effects: &'a mut Effects,
    outcome: &'a mut Outcome,
    edge_kind: EdgeKind,
    is_position_known: bool,
    is_delta_known: bool,
    /// A count operand is unknown or too large, so one value represents many.
    is_count_unknown: bool,
    /// A fingerprint instruction is executing, so tests of values are not branches of the program.
    is_in_fingerprint_instruction: bool,
    fuel: u32,
}

impl SymbolicStack {
    pub(super) fn from_entry(entry: NodeId) -> Self {
        Self {
            values: Vec::new(),
            base: StackBase::Entry { entry, popped_count: 0 },
            inputs: Vec::new(),
        }
    }

    pub(super) fn apply(&mut self, outcome: &Outcome) {
        let underflow_count = outcome.popped.len().saturating_sub(self.values.len());
        self.values.truncate(self.values.len().saturating_sub(outcome.popped.len()));
        if let StackBase::Entry { popped_count, .. } = &mut self.base {
            *popped_count += underflow_count as u32;
        }
        if let Some(base) = outcome.base {
            self.values.clear();
            self.base = base;
        }
        self.values.extend(&outcome.pushed);
    }
}

impl Outcome {
    pub(super) fn stack_change(&self) -> Option<i32> {
        self.base.is_none().then(|| self.pushed.len() as i32 - self.popped.len() as i32)
    }

    fn clear(&mut self) {
        self.popped.clear();
        self.pushed.clear();
        (self.successor, self.child, self.base, self.address) = (None, None, None, None);
    }
}

impl<'a> SymbolicMachine<'a> {
    pub(super) fn new(
        context: StepContext<'a>,
        expressions: &'a mut ExpressionArena,
        stack: &'a mut SymbolicStack,
        choices: &'a mut ChoiceEnumerator,
        effects: &'a mut Effects,
        outcome: &'a mut Outcome,
    ) -> Self {
        outcome.clear();
        Self {
            context,
            // The prompt for a zero divisor is not a branch of the program.
            dialect: Dialect { div_zero: DivZero::Zero, ..context.source.dialect() },
            cursor: context.cursor,
            expressions,
            stack,
            choices,
            effects,
            outcome,
            edge_kind: EdgeKind::Step,
            is_position_known: true,
            is_delta_known: true,
            is_count_unknown: false,
            is_in_fingerprint_instruction: false,
            fuel: MAX_FUEL,
        }
    }

    /// Executes `cell`, or in string mode the cell at the cursor. Does not apply the outcome.
    pub(super) fn run_step(mut self, cell: i64) {
        let Cursor { position, mode, .. } = self.cursor;
        let cell = if mode == Mode::Code {
            self.make_constant(cell)
        } else {
            self.build_cell_expression(position)
        };
        match step::execute(&mut self, cell) {
            Ok(Flow::Continue) => {}
            Ok(Flow::ThreadEnded) | Err(SymbolicStop::Terminated) => {
                self.effects.changes_threads = true;
                return;
            }
            Err(SymbolicStop::Unknown) => {
                self.havoc_stack();
                (self.is_position_known, self.is_delta_known) = (false, false);
            }
        }
        if self.is_count_unknown {
            self.havoc_stack();
        }
        let Cursor { position: departure, delta, mode } = self.cursor;
        if self.edge_kind == EdgeKind::Step
            && self.is_position_known
            && departure != position + delta
        {
            self.edge_kind = EdgeKind::Skip;
            self.effects.uses_next_cell |= self.fuel == MAX_FUEL;
        }
        self.outcome.successor = Some(Successor {
            kind: self.edge_kind,
            departure: (self.is_position_known && self.is_delta_known).then_some(departure),
            delta: self.is_delta_known.then_some(delta),
            in_string: mode != Mode::Code,
        });
    }

    fn add_expression(&mut self, expression: Expression) -> ValueId {
        self.expressions.add(expression, self.dialect.word)
    }

    fn add_unknown_value(&mut self) -> ValueId {
        self.add_expression(Expression::Unknown { node: self.context.node })
    }

    fn get_source_value(&self, position: Vector) -> i64 {
        self.context.source.get_byte(position).map_or(BLANK, |it| self.dialect.cell.wrap(it.into()))
    }

    fn build_cell_expression(&mut self, position: Vector) -> ValueId {
        match self.context.analysis.is_some_and(|analysis| analysis.may_be_written(position)) {
            true => {
                self.add_expression(Expression::Load { node: self.context.node, address: None })
            }
            false => self.make_constant(self.get_source_value(position)),
        }
    }

    fn havoc_stack(&mut self) {
        self.effects.uses_stack = true;
        self.outcome.pushed.clear();
        self.outcome.base = Some(StackBase::Unknown(self.context.node));
    }

    /// Records a reflection, and returns `false` as the instruction's result.
    fn record_failure(&mut self) -> bool {
        self.effects.may_reflect = true;
        self.edge_kind = EdgeKind::Reflect;
        false
    }

    fn choose_success(&mut self) -> bool {
        self.choices.choose_bool() || self.record_failure()
    }

    fn consume_fuel(&mut self, fuel: u32) -> Result<(), SymbolicStop> {
        self.fuel = self.fuel.checked_sub(fuel).ok_or(SymbolicStop::Unknown)?;
        Ok(())
    }

    fn build_input_value(&mut self) -> Option<ValueId> {
        self.effects.reads_input = true;
        let has_input = !self.dialect.language.is_98() || self.choose_success();
        has_input.then(|| self.add_expression(Expression::Read { node: self.context.node }))
    }

    fn record_jump(&mut self) {
        self.effects.jumps = true;
        self.edge_kind = EdgeKind::Jump;
    }
}
