//! Converts a function's graph to nested `if`, `switch` and loop statements.

use std::collections::BTreeSet;

use funge_core::Vector;
use funge_ir::structuring::{NodeIndex, Structure, structure_graph};

use crate::cfg::{BlockId, ENTRY, Function, Statement, StatementKind};
use crate::expression::{ADD, Expression, SUBTRACT};

/// A block of at most this many statements is duplicated if that saves a `goto`.
const MAX_DUPLICATED_STATEMENTS: usize = 5;
/// The work limit for trying duplications, in statements and blocks structured.
const MAX_DUPLICATION_WORK: usize = 20_000;

#[derive(Clone, Debug)]
pub enum Node {
    Simple(Statement),
    If {
        position: Vector,
        condition: Expression,
        arms: [Vec<Node>; 2],
    },
    /// An arm without cases is the default. No arm falls through.
    Switch {
        position: Vector,
        value: Expression,
        cases: Vec<Vec<i64>>,
        arms: Vec<Vec<Node>>,
    },
    Loop {
        position: Vector,
        header: BlockId,
        form: LoopForm,
        body: [Vec<Node>; 1],
    },
    Label(BlockId),
    Jump {
        target: BlockId,
        kind: JumpKind,
    },
}

#[derive(Clone, Debug)]
pub enum LoopForm {
    Infinite,
    While(Expression),
    DoWhile(Expression),
    /// The initialiser, the condition and the step.
    For(Box<(Statement, Expression, Statement)>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JumpKind {
    Goto,
    /// With the loop's header, unless the loop is the innermost scope.
    Break(Option<BlockId>),
    Continue(Option<BlockId>),
}

impl Node {
    pub fn children(&self) -> &[Vec<Node>] {
        match self {
            Self::If { arms, .. } => arms,
            Self::Switch { arms, .. } => arms,
            Self::Loop { body, .. } => body,
            _ => &[],
        }
    }

    fn children_mut(&mut self) -> &mut [Vec<Node>] {
        match self {
            Self::If { arms, .. } => arms,
            Self::Switch { arms, .. } => arms,
            Self::Loop { body, .. } => body,
            _ => &mut [],
        }
    }
}

/// Calls `visitor` on each node, parents first.
pub fn visit_nodes<'a>(nodes: &'a [Node], visitor: &mut dyn FnMut(&'a Node)) {
    for node in nodes {
        visitor(node);
        node.children().iter().for_each(|child| visit_nodes(child, visitor));
    }
}

fn list_jumps(nodes: &[Node]) -> Vec<(BlockId, JumpKind)> {
    let mut jumps = Vec::new();
    visit_nodes(nodes, &mut |node| {
        if let Node::Jump { target, kind } = *node {
            jumps.push((target, kind));
        }
    });
    jumps
}

pub fn list_goto_targets(nodes: &[Node]) -> Vec<BlockId> {
    list_jumps(nodes).into_iter().filter(|it| it.1 == JumpKind::Goto).map(|it| it.0).collect()
}

pub fn build_tree(function: &Function) -> Vec<Node> {
    let mut nodes = reduce_gotos(function.clone());
    label_switch_breaks(&mut nodes, None, false);
    let mut labels = BTreeSet::new();
    for (target, kind) in list_jumps(&nodes) {
        match kind {
            JumpKind::Goto => labels.extend([target]),
            JumpKind::Break(Some(header)) | JumpKind::Continue(Some(header)) => {
                labels.extend([target, header])
            }
            _ => {}
        }
    }
    simplify_nodes(&mut nodes, &labels);
    nodes
}

/// Duplicates short targets of `goto`, as long as that reduces the number of `goto` statements.
fn reduce_gotos(mut function: Function) -> Vec<Node> {
    let (mut nodes, mut work) = (structure_function(&function), 0);
    let mut rejected = BTreeSet::new();
    loop {
        let targets = list_goto_targets(&nodes);
        let is_short =
            |id: BlockId| function.blocks[id].statements.len() <= MAX_DUPLICATED_STATEMENTS;
        let candidate = targets.iter().copied().find(|&id| is_short(id) && rejected.insert(id));
        work += function.blocks.len() + function.statements().count();
        let Some(id) = candidate.filter(|_| work <= MAX_DUPLICATION_WORK) else { return nodes };
        let mut variant = function.clone();
        let sources = BTreeSet::from_iter(function.compute_predecessors().swap_remove(id));
        for source in sources.into_iter().filter(|&source| source != id) {
            let copy = variant.add_block(function.blocks[id].clone());
            let edges = variant.blocks[source].targets.iter_mut();
            edges.filter(|target| **target == id).for_each(|target| *target = copy);
        }
        if !function.blocks[id].targets.contains(&id) {
            variant.blocks[id] = Default::default();
        }
        let variant_nodes = structure_function(&variant);
        if list_goto_targets(&variant_nodes).len() < targets.len() {
            (function, nodes) = (variant, variant_nodes);
        }
    }
}

fn list_distinct_targets(function: &Function, id: BlockId) -> Vec<BlockId> {
    let mut targets = function.blocks[id].targets.clone();
    let mut seen = BTreeSet::new();
    targets.retain(|&target| seen.insert(target));
    targets
}

fn structure_function(function: &Function) -> Vec<Node> {
    let list_targets =
        |id: NodeIndex| list_distinct_targets(function, id.index()).into_iter().map(NodeIndex::new);
    let mut nodes = Vec::new();
    convert_structure(
        function,
        structure_graph(NodeIndex::new(ENTRY), function.blocks.len(), list_targets),
        None,
        &mut nodes,
    );
    classify_jumps(&mut nodes, Vec::new(), &mut Vec::new());
    nodes
}

/// Makes every transfer a `goto`. The header of the current loop is labelled outside it.
fn convert_structure(
    function: &Function,
    sequence: Vec<Structure<NodeIndex>>,
    header: Option<BlockId>,
    nodes: &mut Vec<Node>,
) {
    let convert_nested = |sequence, header| {
        let mut nodes = Vec::new();
        convert_structure(function, sequence, header, &mut nodes);
        nodes
    };
    for item in sequence {
        match item {
            Structure::Break(target) | Structure::Continue(target) | Structure::Goto(target) => {
                nodes.push(Node::Jump { target: target.index(), kind: JumpKind::Goto });
            }
            Structure::Block { body, .. } => convert_structure(function, body, header, nodes),
            Structure::Loop { header, body } => {
                let header = header.index();
                let first = function.blocks[header].statements.first();
                let position = first.map_or(function.position, |it| it.position);
                let body = [convert_nested(body, Some(header))];
                nodes.extend([
                    Node::Label(header),
                    Node::Loop { position, header, form: LoopForm::Infinite, body },
                ]);
            }
            Structure::Code { node, mut arms } => {
                let (id, block) = (node.index(), &function.blocks[node.index()]);
                nodes.extend((header != Some(id)).then_some(Node::Label(id)));
                for statement in &block.statements {
                    let StatementKind::Select(values) = &statement.kind else {
                        nodes.push(Node::Simple(statement.clone()));
                        continue;
                    };
                    let (position, value) = (statement.position, statement.operands[0].clone());
                    let arms = std::mem::take(&mut arms).into_iter();
                    let mut arms = Vec::from_iter(arms.map(|arm| convert_nested(arm, None)));
                    if statement.as_condition().is_some() && arms.len() == 2 {
                        let arms = [arms.remove(1), arms.remove(0)];
                        nodes.push(Node::If { position, condition: value.into_condition(), arms });
                        continue;
                    }
                    let default = block.targets[values.len()];
                    let list_cases = |target| {
                        let cases = values.iter().zip(&block.targets);
                        cases
                            .filter(|it| *it.1 == target && target != default)
                            .map(|it| *it.0)
                            .collect()
                    };
                    let cases = list_distinct_targets(function, id).into_iter().map(list_cases);
                    let mut pairs: Vec<(Vec<i64>, _)> = cases.zip(arms).collect();
                    pairs.sort_by_key(|pair| pair.0.is_empty());
                    let (cases, arms) = pairs.into_iter().unzip();
                    nodes.push(Node::Switch { position, value, cases, arms });
                }
                arms.into_iter().for_each(|arm| convert_structure(function, arm, None, nodes));
            }
        }
    }
}

/// Removes each `goto` to a label in `next`, which falling through reaches, and turns others into
/// `break` and `continue`. `loops` has the header and the exit labels of each enclosing loop.
fn classify_jumps(
    nodes: &mut Vec<Node>,
    mut next: Vec<BlockId>,
    loops: &mut Vec<(BlockId, Vec<BlockId>)>,
) {
    for mut node in std::mem::take(nodes).into_iter().rev() {
        match &mut node {
            Node::Label(label) => next.push(*label),
            Node::Jump { target, .. } if next.contains(target) => continue,
            Node::Jump { target, kind } => {
                let mut scopes = loops.iter().rev().enumerate();
                let scope_kind = scopes.find_map(|(depth, (header, exits))| {
                    let label = (depth > 0).then_some(*header);
                    let exit = exits.contains(target).then_some(JumpKind::Break(label));
                    (header == target).then_some(JumpKind::Continue(label)).or(exit)
                });
                (*kind, next) = (scope_kind.unwrap_or(JumpKind::Goto), vec![*target]);
            }
            Node::Loop { header, body: [body], .. } => {
                loops.push((*header, std::mem::take(&mut next)));
                classify_jumps(body, vec![*header], loops);
                loops.pop();
            }
            other => {
                other
                    .children_mut()
                    .iter_mut()
                    .for_each(|arm| classify_jumps(arm, next.clone(), loops));
                next.clear();
            }
        }
        nodes.push(node);
    }
    nodes.reverse();
}

/// Gives a label to each `break` that a `switch` inside the loop with `header` would capture.
fn label_switch_breaks(nodes: &mut [Node], header: Option<BlockId>, is_in_switch: bool) {
    for node in nodes {
        let (header, is_in_switch) = match node {
            Node::Jump { kind: JumpKind::Break(label @ None), .. } if is_in_switch => {
                *label = header;
                continue;
            }
            Node::Loop { header, .. } => (Some(*header), false),
            Node::Switch { .. } => (header, true),
            _ => (header, is_in_switch),
        };
        node.children_mut().iter_mut().for_each(|it| label_switch_breaks(it, header, is_in_switch));
    }
}

pub fn may_fall_through(nodes: &[Node]) -> bool {
    match nodes.last() {
        Some(Node::Simple(statement)) => !statement.is_terminal(),
        Some(Node::Jump { .. }) => false,
        Some(node @ (Node::If { .. } | Node::Switch { .. })) => {
            node.children().iter().any(|it| may_fall_through(it))
        }
        _ => true,
    }
}

fn count_nodes(nodes: &[Node]) -> usize {
    let mut node_count = 0;
    visit_nodes(nodes, &mut |_| node_count += 1);
    node_count
}

/// Removes unused labels, unnests the `else` after an early exit, and gives loops their conditions.
fn simplify_nodes(nodes: &mut Vec<Node>, labels: &BTreeSet<BlockId>) {
    for mut node in std::mem::take(nodes) {
        node.children_mut().iter_mut().for_each(|child| simplify_nodes(child, labels));
        match node {
            Node::Label(label) if !labels.contains(&label) => {}
            Node::If { position, mut condition, mut arms } => {
                let rank_arm =
                    |arm: &[Node]| (arm.is_empty(), may_fall_through(arm), count_nodes(arm));
                if rank_arm(&arms[1]) < rank_arm(&arms[0]) {
                    arms.reverse();
                    condition = condition.negate().into_condition();
                }
                let remainder = if may_fall_through(&arms[0]) {
                    Vec::new()
                } else {
                    std::mem::take(&mut arms[1])
                };
                nodes.push(Node::If { position, condition, arms });
                nodes.extend(remainder);
            }
            Node::Loop { mut position, header, body: [mut body], .. } => {
                let form = extract_loop_form(header, &mut body, nodes, &mut position);
                nodes.push(Node::Loop { position, header, form, body: [body] });
            }
            other => nodes.push(other),
        }
    }
}

/// The position and the negated condition of `if (condition) break;`.
fn match_loop_exit(node: Option<&Node>) -> Option<(Vector, Expression)> {
    let Node::If { position, condition, arms } = node? else { return None };
    matches!([&arms[0][..], &arms[1][..]], [[Node::Jump { kind: JumpKind::Break(None), .. }], []])
        .then(|| (*position, condition.clone().negate().into_condition()))
}

/// Moves the loop's condition out of `body`, and its initialiser out of `preceding`.
fn extract_loop_form(
    header: BlockId,
    body: &mut Vec<Node>,
    preceding: &mut Vec<Node>,
    position: &mut Vector,
) -> LoopForm {
    let has_continue = list_jumps(body).iter().any(|jump| jump.0 == header);
    if let Some((test_position, condition)) = match_loop_exit(body.first()) {
        *position = test_position;
        body.remove(0);
        let (Some(Node::Simple(initialiser)), [_, .., Node::Simple(step)], false) =
            (preceding.last(), &body[..], has_continue)
        else {
            return LoopForm::While(condition);
        };
        let counter = get_assigned_target(step).filter(|(target, value)| {
            let mut is_tested = false;
            condition.visit(&mut |it| is_tested |= it == target);
            is_tested
                && matches!(value, Expression::Apply(ADD | SUBTRACT, pair) if pair[0] == *target)
        });
        if counter.zip(get_assigned_target(initialiser)).is_none_or(|(a, b)| a.0 != b.0) {
            return LoopForm::While(condition);
        }
        let form = LoopForm::For(Box::new((initialiser.clone(), condition, step.clone())));
        preceding.pop();
        body.pop();
        return form;
    }
    let Some((test_position, condition)) = match_loop_exit(body.last()).filter(|_| !has_continue)
    else {
        return LoopForm::Infinite;
    };
    *position = test_position;
    body.pop();
    LoopForm::DoWhile(condition)
}

/// The local or the cell that `statement` assigns without an assumption, and the value.
pub fn get_assigned_target(statement: &Statement) -> Option<(Expression, &Expression)> {
    let target = match statement.kind {
        _ if statement.assumption.is_some() => return None,
        StatementKind::Store => {
            Expression::Apply(crate::expression::Operator::Load, statement.operands[..3].into())
        }
        _ => Expression::Local(statement.as_assignment()?.0),
    };
    Some((target, statement.operands.last()?))
}
