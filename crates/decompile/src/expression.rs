//! Expression trees, their effects, and algebraic simplification.

use funge_core::Vector;
use funge_core::syntax::dialect::WordType;
use funge_core::vm::step::Arithmetic;

pub type LocalId = usize;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Expression {
    Constant(i64),
    Local(LocalId),
    Apply(Operator, Vec<Expression>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Arithmetic(Arithmetic),
    /// A division that prompts for its result if the divisor is 0.
    DivideOrPrompt,
    NotEqual,
    LessOrEqual,
    /// Short-circuit operators; the result is 0 or 1.
    And,
    Or,
    /// Reads the cell at the absolute x, y and z.
    Load,
    Pop,
    ReadNumber,
    ReadCharacter,
    /// A number below the operand.
    Random,
    /// Whether the last input or intrinsic failed.
    Failed,
    HasUnderStack,
    StorageOffset(usize),
}

/// The parts of the machine state that code reads and writes, as bit masks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Effects {
    pub reads: u8,
    pub writes: u8,
}

impl Effects {
    pub const MEMORY: u8 = 1;
    /// Includes the stack stack and the storage offset.
    pub const STACK: u8 = 2;
    /// Input, output and the random number generator.
    pub const HOST: u8 = 4;
    pub const ALL: u8 = 7;

    pub fn union(self, other: Self) -> Self {
        Self { reads: self.reads | other.reads, writes: self.writes | other.writes }
    }

    /// Whether the order of execution matters.
    pub fn conflicts_with(self, other: Self) -> bool {
        self.writes & (other.reads | other.writes) != 0 || self.reads & other.writes != 0
    }
}

pub const ADD: Operator = Operator::Arithmetic(Arithmetic::Add);
pub const SUBTRACT: Operator = Operator::Arithmetic(Arithmetic::Subtract);
pub const MULTIPLY: Operator = Operator::Arithmetic(Arithmetic::Multiply);
pub const DIVIDE: Operator = Operator::Arithmetic(Arithmetic::Divide);
pub const REMAINDER: Operator = Operator::Arithmetic(Arithmetic::Remainder);
pub const GREATER: Operator = Operator::Arithmetic(Arithmetic::Greater);
pub const EQUAL: Operator = Operator::Arithmetic(Arithmetic::Equal);

impl Operator {
    pub fn apply<const N: usize>(self, operands: [Expression; N]) -> Expression {
        Expression::Apply(self, operands.into())
    }

    fn get_effects(self) -> Effects {
        let (reads, writes) = match self {
            Self::Load => (Effects::MEMORY, 0),
            Self::Pop => (0, Effects::STACK),
            Self::HasUnderStack | Self::StorageOffset(_) => (Effects::STACK, 0),
            Self::DivideOrPrompt | Self::ReadNumber | Self::ReadCharacter | Self::Random => {
                (0, Effects::HOST)
            }
            Self::Failed => (Effects::HOST, 0),
            _ => (0, 0),
        };
        Effects { reads, writes }
    }

    fn is_boolean(self) -> bool {
        matches!(self, EQUAL | GREATER | Self::NotEqual | Self::LessOrEqual | Self::And | Self::Or)
            || matches!(self, Self::Failed | Self::HasUnderStack)
    }
}

/// The position that the first three `operands` address, if they are constant.
pub fn get_constant_address(operands: &[Expression]) -> Option<Vector> {
    let [x, y, z] = [0, 1, 2].map(|axis| operands[axis].as_constant());
    Some(Vector::new(x?, y?, z?))
}

impl Expression {
    pub fn as_constant(&self) -> Option<i64> {
        if let Self::Constant(value) = *self { Some(value) } else { None }
    }

    pub fn is_boolean(&self) -> bool {
        matches!(self, Self::Apply(operator, _) if operator.is_boolean())
    }

    /// Calls `visitor` on each subexpression, operands first.
    pub fn visit(&self, visitor: &mut dyn FnMut(&Self)) {
        if let Self::Apply(_, operands) = self {
            operands.iter().for_each(|operand| operand.visit(visitor));
        }
        visitor(self);
    }

    pub fn rewrite(&mut self, visitor: &mut dyn FnMut(&mut Self)) {
        if let Self::Apply(_, operands) = self {
            operands.iter_mut().for_each(|operand| operand.rewrite(visitor));
        }
        visitor(self);
    }

    pub fn visit_locals(&self, visitor: &mut dyn FnMut(LocalId)) {
        self.visit(&mut |it| {
            if let Self::Local(local) = *it {
                visitor(local);
            }
        });
    }

    pub fn count_uses(&self, local: LocalId) -> usize {
        let mut use_count = 0;
        self.visit_locals(&mut |it| use_count += usize::from(it == local));
        use_count
    }

    pub fn count_nodes(&self) -> usize {
        let mut node_count = 0;
        self.visit(&mut |_| node_count += 1);
        node_count
    }

    pub fn get_effects(&self) -> Effects {
        let mut effects = Effects::default();
        self.visit(&mut |it| {
            if let Self::Apply(operator, _) = it {
                effects = effects.union(operator.get_effects());
            }
        });
        effects
    }

    /// An expression that is 1 if `self` is 0, and otherwise 0.
    pub fn negate(self) -> Self {
        match self {
            Self::Constant(value) => Self::Constant((value == 0).into()),
            Self::Apply(EQUAL, operands) => Self::Apply(Operator::NotEqual, operands),
            // The difference wraps, so it is 0 only for equal operands.
            Self::Apply(Operator::NotEqual | SUBTRACT, operands) => Self::Apply(EQUAL, operands),
            Self::Apply(GREATER, operands) => Self::Apply(Operator::LessOrEqual, operands),
            Self::Apply(Operator::LessOrEqual, operands) => Self::Apply(GREATER, operands),
            Self::Apply(operator @ (Operator::And | Operator::Or), operands) => Self::Apply(
                if operator == Operator::And { Operator::Or } else { Operator::And },
                operands.into_iter().map(|it| it.negate().into_condition()).collect(),
            ),
            other => EQUAL.apply([other, Self::Constant(0)]),
        }
    }

    /// An expression that is 0 if `self` is 0, and otherwise 1.
    pub fn into_condition(self) -> Self {
        match self {
            Self::Apply(Operator::NotEqual, mut operands)
                if operands[0].is_boolean() && operands[1] == Self::Constant(0) =>
            {
                operands.swap_remove(0)
            }
            other if other.is_boolean() => other,
            other => other.negate().negate(),
        }
    }

    /// Folds constants and applies the identities that hold in wrapping arithmetic.
    pub fn simplify(&mut self, word: WordType) {
        self.rewrite(&mut |it| {
            while let Some(simpler) = it.find_simpler_root(word) {
                *it = simpler;
            }
        });
    }

    fn find_simpler_root(&self, word: WordType) -> Option<Self> {
        use Expression::{Apply, Constant};
        let Apply(operator, operands) = self else { return None };
        let [left, right] = &operands[..] else { return None };
        let add = |a, b| Arithmetic::Add.apply(a, b, word);
        let subtract = |a, b| Arithmetic::Subtract.apply(a, b, word);
        // Excludes the minimum, which is its own negation.
        let is_negative = |value: i64| subtract(0, value) > 0;
        let left_offset = match left {
            Apply(ADD, inner) => inner[1].as_constant().map(|it| (&inner[0], it)),
            Apply(SUBTRACT, inner) => inner[1].as_constant().map(|it| (&inner[0], subtract(0, it))),
            _ => None,
        };
        Some(match (*operator, left, right, left_offset) {
            (Operator::Arithmetic(operation), &Constant(a), &Constant(b), _) => {
                Constant(operation.apply(a, b, word))
            }
            (Operator::NotEqual, Constant(a), Constant(b), _) => Constant((a != b).into()),
            (Operator::LessOrEqual, Constant(a), Constant(b), _) => Constant((a <= b).into()),
            (Operator::DivideOrPrompt, _, &Constant(divisor), _) if divisor != 0 => {
                Apply(DIVIDE, operands.clone())
            }
            (ADD | MULTIPLY | EQUAL | Operator::NotEqual, Constant(_), ..) => {
                operator.apply([right.clone(), left.clone()])
            }
            (ADD | SUBTRACT, _, Constant(0), _) | (MULTIPLY | DIVIDE, _, Constant(1), _) => {
                left.clone()
            }
            (ADD, _, &Constant(b), Some((base, a))) => {
                ADD.apply([base.clone(), Constant(add(a, b))])
            }
            (SUBTRACT, _, &Constant(b), Some((base, a))) => {
                ADD.apply([base.clone(), Constant(subtract(a, b))])
            }
            (ADD | SUBTRACT, _, &Constant(b), _) if is_negative(b) => {
                let inverse = if *operator == ADD { SUBTRACT } else { ADD };
                inverse.apply([left.clone(), Constant(subtract(0, b))])
            }
            (EQUAL | Operator::NotEqual, _, &Constant(b), Some((base, a))) => {
                operator.apply([base.clone(), Constant(subtract(b, a))])
            }
            (EQUAL | Operator::NotEqual, Apply(SUBTRACT, inner), Constant(0), _) => {
                Apply(*operator, inner.clone())
            }
            (Operator::NotEqual, _, Constant(0), _) if left.is_boolean() => left.clone(),
            (EQUAL, _, Constant(0), _) => Some(left.clone().negate()).filter(|it| it != self)?,
            _ => return None,
        })
    }
}
