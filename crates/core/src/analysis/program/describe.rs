//! Formats expressions and stack effects for display.

use super::blocks::StepRunner;
use super::expression::ExpressionArena;
use super::symbolic::{StackBase, SymbolicStack};
use super::{Expression, Program, ValueId};
use crate::Vector;
use crate::analysis::{AccessKind, NodeId};
use crate::vm::step::Arithmetic;

/// A longer formula is unreadable, and is omitted.
const MAX_FORMULA_LENGTH: usize = 40;
/// The maximum nesting depth of a formula within that length.
const MAX_FORMULA_DEPTH: u32 = 8;
const MAX_LISTED_VALUES: usize = 8;

/// Returns the name of the variable at a position, if it has one.
pub type NameLookup<'a> = &'a dyn Fn(Vector) -> Option<String>;

/// The stack effect of a sequence of steps. Each list has the top last.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StackEffect {
    /// The values popped, named `a`, `b` and so on.
    pub popped: Vec<String>,
    /// The formulas of the values pushed, such as `(a+b)*2`.
    pub pushed: Vec<String>,
}

struct ExpressionFormatter<'a> {
    program: Program<'a>,
    expressions: &'a ExpressionArena,
    name_lookup: NameLookup<'a>,
    /// The number of values popped, if they are to be named `a`, `b` and so on.
    input_count: Option<u32>,
}

impl Program<'_> {
    /// Formats `value`, for example as `total+1` or `cell(2,0)*3`. A block input with a single
    /// origin is shown as that origin. `None` if it is too long or has an unknown subexpression.
    pub fn describe_value(self, value: ValueId, name_lookup: NameLookup<'_>) -> Option<String> {
        let formatter = ExpressionFormatter {
            program: self,
            expressions: &self.model.expressions,
            name_lookup,
            input_count: None,
        };
        formatter.format_value(value, MAX_FORMULA_DEPTH)
    }

    /// The stack effect of the consecutive steps `nodes`; `None` unless a few short formulas
    /// describe it completely.
    pub fn describe_effect(
        self,
        nodes: &[NodeId],
        name_lookup: NameLookup<'_>,
    ) -> Option<StackEffect> {
        let (mut runner, mut expressions) =
            (StepRunner::new(self.analysis), ExpressionArena::default());
        let mut stack = SymbolicStack::from_entry(*nodes.first()?);
        for (index, &node) in nodes.iter().enumerate() {
            runner.run_step(node, &mut expressions, &mut stack);
            let is_next = |&to: &NodeId| nodes.get(index + 1).is_none_or(|&next| next == to);
            let successors = self.graph().successors(node).filter(is_next);
            stack.apply(runner.classify_edges(node, successors, &mut expressions, |_| {}));
        }
        let StackBase::Entry { popped_count, .. } = stack.base else { return None };
        let formatter = ExpressionFormatter {
            program: self,
            expressions: &expressions,
            name_lookup,
            input_count: Some(popped_count),
        };
        let inputs = Vec::from_iter(stack.inputs[..popped_count as usize].iter().rev().copied());
        Some(StackEffect {
            popped: formatter.format_list(&inputs)?,
            pushed: formatter.format_list(&stack.values)?,
        })
    }
}

impl ExpressionFormatter<'_> {
    fn format_list(&self, values: &[ValueId]) -> Option<Vec<String>> {
        let values = Some(values).filter(|it| it.len() <= MAX_LISTED_VALUES)?;
        values.iter().map(|&it| self.format_value(it, MAX_FORMULA_DEPTH)).collect()
    }

    fn format_value(&self, value: ValueId, max_depth: u32) -> Option<String> {
        Some(self.format_formula(value, max_depth)?.0)
    }

    /// Returns the text of `value`, and whether it needs parentheses as an operand.
    fn format_formula(&self, value: ValueId, max_depth: u32) -> Option<(String, bool)> {
        if let Some(constant) = self.expressions.get_constant(value) {
            return Some((constant.to_string(), constant < 0));
        }
        let max_depth = max_depth.checked_sub(1)?;
        let format_operand = |value| match self.format_formula(value, max_depth)? {
            (text, true) => Some(format!("({text})")),
            (text, false) => Some(text),
        };
        let (text, is_compound) = match (self.expressions.get(value), self.input_count) {
            (Expression::Input { depth, .. }, Some(input_count)) => {
                (('a'..='z').nth((input_count - 1 - depth) as usize)?.to_string(), false)
            }
            (Expression::Input { .. }, None) => match self.program.find_origins(value)?[..] {
                [origin] => self.format_formula(origin, max_depth)?,
                _ => return None,
            },
            (Expression::Arithmetic { operation: Arithmetic::Equal, left, right, .. }, _)
                if self.expressions.get_constant(right) == Some(0) =>
            {
                (format!("!{}", format_operand(left)?), false)
            }
            (Expression::Arithmetic { operation, left, right, .. }, _) => (
                format!(
                    "{}{}{}",
                    format_operand(left)?,
                    get_operator_symbol(operation),
                    format_operand(right)?
                ),
                true,
            ),
            (Expression::Load { node, address }, _) => {
                (self.format_load(node, address, max_depth)?, false)
            }
            (Expression::Read { .. }, _) => ("input".to_owned(), false),
            _ => return None,
        };
        (text.len() <= MAX_FORMULA_LENGTH).then_some((text, is_compound))
    }

    fn format_load(
        &self,
        node: NodeId,
        address: Option<[ValueId; 3]>,
        max_depth: u32,
    ) -> Option<String> {
        let access = self.program.find_access(node, AccessKind::Read);
        let target = access.and_then(|access| match access.targets[..] {
            [target] => target.as_cell(),
            _ => None,
        });
        target.and_then(self.name_lookup).or_else(|| {
            let dimension_count =
                self.program.analysis.source().dialect().language.dimension_count();
            let axes = address?
                .into_iter()
                .take(dimension_count)
                .map(|axis| self.format_value(axis, max_depth));
            Some(format!("cell({})", axes.collect::<Option<Vec<_>>>()?.join(",")))
        })
    }
}

fn get_operator_symbol(operation: Arithmetic) -> char {
    match operation {
        Arithmetic::Add => '+',
        Arithmetic::Subtract => '-',
        Arithmetic::Multiply => '*',
        Arithmetic::Divide => '/',
        Arithmetic::Remainder => '%',
        Arithmetic::Greater => '>',
        Arithmetic::Equal => '=',
    }
}
