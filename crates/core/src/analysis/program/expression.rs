//! Stack values as symbolic expressions over the inputs of a basic block.

use crate::analysis::NodeId;
use crate::syntax::dialect::WordType;
use crate::vm::step::Arithmetic;

/// Identifies a value that one step produced. `:` and `\` preserve the IDs of their operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ValueId(u32);

/// The definition of a [`ValueId`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Expression {
    /// A value on the stack at the entry of a block.
    Input {
        /// The first node of the block.
        entry: NodeId,
        /// The index from the top of the stack, which is 0.
        depth: u32,
    },
    /// A constant in the text: a digit, or a character of a string or after `'`. An instruction may
    /// also have an implicit one, such as the 0 with which `!` compares.
    Literal {
        /// The step that produced the constant.
        node: NodeId,
        /// The constant.
        value: i64,
    },
    /// The 0 that popping an empty stack returns.
    EmptyStack,
    /// A binary operation.
    Arithmetic {
        /// The step that computed the value.
        node: NodeId,
        /// The operator.
        operation: Arithmetic,
        /// The operand that was lower on the stack.
        left: ValueId,
        /// The operand that was on top of the stack.
        right: ValueId,
    },
    /// The value of a cell.
    Load {
        /// The step that read the cell.
        node: NodeId,
        /// The x, y and z operands; `None` for string mode and `'`.
        address: Option<[ValueId; 3]>,
    },
    /// A value read from standard input.
    Read {
        /// The step that read the input.
        node: NodeId,
    },
    /// A result that symbolic execution does not model.
    Unknown {
        /// The step that produced the result.
        node: NodeId,
    },
}

impl Expression {
    /// The step that produced the value.
    pub fn node(self) -> Option<NodeId> {
        match self {
            Self::Input { .. } | Self::EmptyStack => None,
            Self::Literal { node, .. }
            | Self::Arithmetic { node, .. }
            | Self::Load { node, .. }
            | Self::Read { node }
            | Self::Unknown { node } => Some(node),
        }
    }
}

/// Each expression, with its value if that is constant.
#[derive(Clone, Debug)]
pub(super) struct ExpressionArena(Vec<(Expression, Option<i64>)>);

impl Default for ExpressionArena {
    fn default() -> Self {
        Self(vec![(Expression::EmptyStack, Some(0))])
    }
}

impl ExpressionArena {
    pub(super) const EMPTY_STACK: ValueId = ValueId(0);

    pub(super) fn get(&self, value: ValueId) -> Expression {
        self.0[value.0 as usize].0
    }

    pub(super) fn get_constant(&self, value: ValueId) -> Option<i64> {
        self.0[value.0 as usize].1
    }

    pub(super) fn add(&mut self, expression: Expression, word_type: WordType) -> ValueId {
        let constant = match expression {
            Expression::Literal { value, .. } => Some(value),
            Expression::Arithmetic { operation, left, right, .. } => {
                let operands = self.get_constant(left).zip(self.get_constant(right));
                // The result of division by zero depends on the dialect or on user input.
                let operands =
                    operands.filter(|&(_, right)| right != 0 || operation != Arithmetic::Divide);
                operands.map(|(left, right)| operation.apply(left, right, word_type))
            }
            _ => None,
        };
        self.0.push((expression, constant));
        ValueId(self.0.len() as u32 - 1)
    }
}
