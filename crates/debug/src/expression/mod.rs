//! The expressions of conditions, watches and the console: `top > 3 && cell(0, 1) == 'v'`.

mod parse;

use std::fmt;

use funge_core::syntax::dialect::WordType;
use funge_core::vm::Thread;
use funge_core::vm::step::Arithmetic;
use funge_core::{Region, Vector, Vm};

use crate::engine::{Edit, Engine};
use crate::symbols::CellRegion;

/// Evaluation cannot fail: as in Befunge, missing and undefined values are 0.
#[derive(Clone, Debug, PartialEq)]
pub struct Expression {
    text: String,
    root: Term,
}

#[derive(Clone, Debug, PartialEq)]
enum Term {
    Number(i64),
    Register(Register),
    /// The stack value at this depth.
    Stack(Box<Term>),
    Cell(Vec<Term>),
    /// A variable or an array, and the indices that follow it.
    Variable(CellRegion, Vec<Term>),
    Binary(Operator, Box<[Term; 2]>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Register {
    Position(usize),
    Delta(usize),
    Depth,
    StepCount,
    Thread,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Operator {
    Arithmetic(Arithmetic),
    Less,
    LessOrEqual,
    GreaterOrEqual,
    NotEqual,
    And,
    Or,
}

impl Expression {
    /// Resolves the variable names in `text` with the symbol table of `engine`.
    pub fn parse(text: &str, engine: &Engine) -> Result<Self, String> {
        Ok(Self { root: parse::parse_term(text, engine)?, text: text.trim().to_owned() })
    }

    /// An array has the value of its first cell.
    pub fn evaluate(&self, vm: &Vm, thread: &Thread) -> i64 {
        self.root.evaluate(vm, thread)
    }

    /// The cells that the expression refers to, if it is a `cell(...)`, a variable or a subarray.
    pub fn resolve_cells(&self, vm: &Vm, thread: &Thread) -> Option<CellRegion> {
        self.root.resolve_cells(vm, thread)
    }

    pub fn is_variable(&self) -> bool {
        matches!(self.root, Term::Variable(..))
    }

    /// The edit that assigns `value` to this expression.
    pub fn make_assignment(&self, vm: &Vm, thread: &Thread, value: i64) -> Result<Edit, String> {
        let (mut position, mut delta) =
            (thread.cursor.position.to_array(), thread.cursor.delta.to_array());
        match &self.root {
            Term::Cell(_) | Term::Variable(..) => {
                let cells =
                    self.resolve_cells(vm, thread).ok_or("the index is outside the array")?;
                let position = cells.as_cell().ok_or("an array is set one element at a time")?;
                return Ok(Edit::Cell { position, value });
            }
            Term::Stack(depth) => {
                let depth = to_index(depth.evaluate(vm, thread));
                return Ok(Edit::Stack { thread_id: thread.id, level: 0, depth, value });
            }
            Term::Register(Register::Position(axis)) => position[*axis] = value,
            Term::Register(Register::Delta(axis)) => delta[*axis] = value,
            _ => {
                let targets = "top, stack[N], cell(X, Y), a variable, x, y, dx and dy";
                return Err(format!("only {targets} can be set"));
            }
        }
        Ok(Edit::InstructionPointer {
            thread_id: thread.id,
            position: position.into(),
            delta: delta.into(),
        })
    }
}

impl fmt::Display for Expression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl Term {
    fn resolve_cells(&self, vm: &Vm, thread: &Thread) -> Option<CellRegion> {
        match self {
            Self::Cell(coordinates) => {
                Some(CellRegion(Region::from_cell(evaluate_position(coordinates, vm, thread))))
            }
            Self::Variable(array, indices) => indices.iter().try_fold(*array, |cells, index| {
                cells.get_element(index.evaluate(vm, thread).try_into().ok()?)
            }),
            _ => None,
        }
    }

    fn evaluate(&self, vm: &Vm, thread: &Thread) -> i64 {
        match self {
            Self::Number(value) => *value,
            Self::Register(Register::Position(axis)) => thread.cursor.position.to_array()[*axis],
            Self::Register(Register::Delta(axis)) => thread.cursor.delta.to_array()[*axis],
            Self::Register(Register::Depth) => thread.stack.len() as i64,
            Self::Register(Register::StepCount) => vm.step_count as i64,
            Self::Register(Register::Thread) => thread.id as i64,
            Self::Stack(depth) => thread.stack.peek(to_index(depth.evaluate(vm, thread))),
            Self::Cell(_) | Self::Variable(..) => self
                .resolve_cells(vm, thread)
                .and_then(|cells| vm.space.get(cells.0.min))
                .unwrap_or(0),
            Self::Binary(operator, operands) => {
                let (a, b) = (operands[0].evaluate(vm, thread), operands[1].evaluate(vm, thread));
                match operator {
                    Operator::Arithmetic(operation) => operation.apply(a, b, WordType::I64),
                    Operator::Less => (a < b).into(),
                    Operator::LessOrEqual => (a <= b).into(),
                    Operator::GreaterOrEqual => (a >= b).into(),
                    Operator::NotEqual => (a != b).into(),
                    Operator::And => (a != 0 && b != 0).into(),
                    Operator::Or => (a != 0 || b != 0).into(),
                }
            }
        }
    }
}

fn evaluate_position(coordinates: &[Term], vm: &Vm, thread: &Thread) -> Vector {
    [0, 1, 2].map(|axis| coordinates.get(axis).map_or(0, |term| term.evaluate(vm, thread))).into()
}

fn to_index(value: i64) -> usize {
    usize::try_from(value).unwrap_or(usize::MAX)
}
