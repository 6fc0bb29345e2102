//! Traces values to their definitions across basic blocks.

use rustc_hash::FxHashSet;

use super::expression::ExpressionArena;
use super::symbolic::StackBase;
use super::{Block, EdgeKind, Expression, Program, ValueId};
use crate::analysis::NodeId;
use crate::vm::step::Arithmetic;

/// Maximum number of (block, depth) pairs in a search for origins. Without it, the search would not
/// terminate on a loop that pops more than it pushes.
const MAX_VISITS: usize = 256;
/// Maximum recursion depth of constant folding across blocks.
const MAX_FOLD_DEPTH: u32 = 4;

/// A constant that consecutive steps of one block compute from literals only.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ConstantExpression {
    /// The result of constant folding.
    pub value: i64,
    /// The root of the expression.
    pub id: ValueId,
    /// The steps from its first literal to its last operation, inclusive.
    pub nodes: Vec<NodeId>,
}

impl Program<'_> {
    /// The reaching definitions of `value`: for an [`Expression::Input`], values that earlier
    /// blocks produced; otherwise `value` itself. `None` if they cannot all be determined.
    pub fn find_origins(self, value: ValueId) -> Option<Vec<ValueId>> {
        let Expression::Input { entry, depth } = self.expression(value) else {
            return Some(vec![value]);
        };
        let (mut origins, mut visited) = (Vec::new(), FxHashSet::default());
        let mut pending = vec![(entry, depth as usize)];
        while let Some((entry, depth)) = pending.pop() {
            if !visited.insert((entry, depth)) {
                continue;
            }
            if visited.len() > MAX_VISITS {
                return None;
            }
            let is_below_stack = self.graph()[entry].depth.max as usize <= depth;
            if entry == NodeId::FIRST || is_below_stack {
                origins.push(ExpressionArena::EMPTY_STACK);
            }
            for edge in self.edges_to(entry).filter(|_| !is_below_stack) {
                let (block, from) = (self.get_containing_block(edge.from), edge.from);
                let normal_stack_change =
                    self.results(from).len() as i32 - self.operands(from).len() as i32;
                let mut depth = depth;
                // A failing instruction leaves a different stack from the block's `outputs`.
                if edge.kind == EdgeKind::Reflect && edge.stack_change != Some(normal_stack_change)
                {
                    let is_stack_unchanged =
                        edge.stack_change == Some(0) && self.operands(from).is_empty();
                    depth += is_stack_unchanged.then(|| self.results(from).len())?;
                }
                match (block.outputs.iter().rev().nth(depth), block.base) {
                    (Some(&output), _) => match self.expression(output) {
                        Expression::Input { entry, depth } => pending.push((entry, depth as usize)),
                        _ => origins.push(output),
                    },
                    (None, StackBase::Entry { entry, popped_count }) => {
                        pending.push((entry, depth - block.outputs.len() + popped_count as usize));
                    }
                    (None, StackBase::Empty) => origins.push(ExpressionArena::EMPTY_STACK),
                    (None, StackBase::Unknown(_)) => return None,
                }
            }
        }
        origins.sort_unstable();
        origins.dedup();
        Some(origins)
    }

    /// The constant to which `value` folds on every path, using only literals.
    pub fn fold_constant(self, value: ValueId) -> Option<i64> {
        self.fold_constant_bounded(value, MAX_FOLD_DEPTH)
    }

    /// The steps whose literals and arithmetic contribute to `value`, sorted by ID. The search
    /// stops at values read from a cell or from input.
    pub fn find_contributing_nodes(self, value: ValueId) -> Vec<NodeId> {
        let (mut nodes, mut visited, mut pending) = (Vec::new(), FxHashSet::default(), vec![value]);
        while let Some(value) = pending.pop().filter(|_| visited.len() < MAX_VISITS) {
            match self.expression(value) {
                _ if !visited.insert(value) => {}
                Expression::Input { .. } => {
                    pending.extend(self.find_origins(value).unwrap_or_default())
                }
                Expression::Literal { node, .. } => nodes.push(node),
                Expression::Arithmetic { node, left, right, .. } => {
                    nodes.push(node);
                    pending.extend([left, right]);
                }
                _ => {}
            }
        }
        nodes.sort_unstable();
        nodes.dedup();
        nodes
    }

    /// The maximal constant arithmetic expressions of `block`, in execution order.
    pub fn find_constant_expressions(self, block: &Block) -> Vec<ConstantExpression> {
        let expressions = &self.model.expressions;
        // Each value with the indices of its first and last step.
        let mut constants: Vec<(ValueId, usize, usize)> = Vec::new();
        let mut starts = rustc_hash::FxHashMap::default();
        for (index, &node) in block.nodes.iter().enumerate() {
            for &result in
                self.results(node).iter().filter(|&&it| expressions.get_constant(it).is_some())
            {
                match self.expression(result) {
                    _ if starts.contains_key(&result) => {}
                    Expression::Arithmetic { left, right, .. } => {
                        let operand_starts =
                            [left, right].map(|operand| starts.get(&operand).copied());
                        let start = operand_starts.into_iter().flatten().min().unwrap_or(index);
                        while constants.last().is_some_and(|last| [left, right].contains(&last.0)) {
                            constants.pop();
                        }
                        starts.insert(result, start);
                        constants.push((result, start, index));
                    }
                    _ => _ = starts.insert(result, index),
                }
            }
        }
        let build_constant = |(id, first, last): (ValueId, usize, usize)| {
            Some(ConstantExpression {
                value: expressions.get_constant(id)?,
                id,
                nodes: block.nodes[first..=last].to_vec(),
            })
        };
        constants.into_iter().filter_map(build_constant).collect()
    }

    fn fold_constant_bounded(self, value: ValueId, max_depth: u32) -> Option<i64> {
        if let Some(constant) = self.model.expressions.get_constant(value) {
            return Some(constant);
        }
        let fold_operand = |value| self.fold_constant_bounded(value, max_depth.checked_sub(1)?);
        match self.expression(value) {
            Expression::Input { .. } => {
                let mut constants = self.find_origins(value)?.into_iter().map(fold_operand);
                constants.next()?.filter(|&first| constants.all(|other| other == Some(first)))
            }
            Expression::Arithmetic { operation, left, right, .. } => {
                let (left, right) = (fold_operand(left)?, fold_operand(right)?);
                let word_type = self.analysis.source().dialect().word;
                (right != 0 || operation != Arithmetic::Divide)
                    .then(|| operation.apply(left, right, word_type))
            }
            _ => None,
        }
    }
}
