//! Simplifies the shape of a control-flow graph.

use rustc_hash::FxHashMap;

use crate::cfg::{Block, BlockId, ENTRY, Function, Statement, StatementKind};
use crate::expression::{EQUAL, Expression, Operator};

const MAX_CONDITION_SIZE: usize = 40;

pub fn simplify_control_flow(function: &mut Function) {
    function.sort_blocks();
    let mut has_changed = true;
    while std::mem::take(&mut has_changed) {
        for id in (0..function.blocks.len()).rev() {
            let mut block = function.blocks[id].clone();
            for target in &mut block.targets {
                *target = skip_empty_blocks(function, *target);
            }
            simplify_selection(function, &mut block);
            has_changed |= block.targets.len() != function.blocks[id].targets.len();
            function.blocks[id] = block;
        }
        function.sort_blocks();
        has_changed |= merge_identical_blocks(function);
        let predecessors = function.compute_predecessors();
        for id in 0..function.blocks.len() {
            while let [target] = function.blocks[id].targets[..]
                && predecessors[target].len() == 1
            {
                let Block { statements, targets } = std::mem::take(&mut function.blocks[target]);
                function.blocks[id].statements.extend(statements);
                function.blocks[id].targets = targets;
                has_changed = true;
            }
        }
        function.sort_blocks();
    }
}

/// An instruction that the IP enters from several directions is lowered once for each.
fn merge_identical_blocks(function: &mut Function) -> bool {
    let (mut originals, mut replacements) =
        (FxHashMap::default(), Vec::from_iter(0..function.blocks.len()));
    for (id, block) in function.blocks.iter().enumerate().skip(1) {
        let [statement] = &block.statements[..] else { continue };
        let mut uses_locals = false;
        statement.visit_locals(&mut |_| uses_locals = true);
        if block.targets.len() > 1 && !uses_locals {
            let original = *originals.entry((statement.position, &block.targets)).or_insert(id);
            if function.blocks[original].statements == block.statements {
                replacements[id] = original;
            }
        }
    }
    let block_count = function.blocks.len();
    let targets = function.blocks.iter_mut().flat_map(|block| &mut block.targets);
    targets.for_each(|target| *target = replacements[*target]);
    function.sort_blocks();
    function.blocks.len() < block_count
}

/// Follows only forward edges, so that an empty loop remains.
fn skip_empty_blocks(function: &Function, mut id: BlockId) -> BlockId {
    while let [target] = function.blocks[id].targets[..]
        && function.blocks[id].statements.is_empty()
        && (target > id || !function.blocks[target].statements.is_empty())
    {
        id = target;
    }
    id
}

/// Whether `block` runs straight into a proved contradiction, so that it never starts.
fn is_unreachable(block: &Block) -> bool {
    let may_not_return = |it: &Statement| {
        matches!(it.kind, StatementKind::Call { .. } | StatementKind::Intrinsic { .. })
    };
    block.statements.last().is_some_and(|it| it.kind == StatementKind::Unreachable)
        && !block.statements.iter().any(may_not_return)
}

fn simplify_selection(function: &Function, block: &mut Block) {
    let Some(Statement { kind, operands, .. }) = block.statements.last_mut() else { return };
    let StatementKind::Select(cases) = kind else { return };
    let mut arms = Vec::from_iter(cases.iter().copied().zip(block.targets.iter().copied()));
    let mut default = block.targets[cases.len()];
    let is_live = |target: BlockId| !is_unreachable(&function.blocks[target]);
    if let Some(value) = operands[0].as_constant() {
        default = arms.iter().find(|arm| arm.0 == value).map_or(default, |arm| arm.1);
        arms.clear();
    }
    arms.retain(|arm| is_live(arm.1));
    // A complete list of cases is more informative than a default, unless an `if` can replace it.
    if !is_live(default) && !arms.is_empty() {
        let has_one_other = |target| arms.iter().filter(|arm| arm.1 != target).count() <= 1;
        let candidates = arms.iter().rev().map(|arm| arm.1).filter(|&it| has_one_other(it));
        let count_cases = |target: &BlockId| arms.iter().filter(|arm| arm.1 == *target).count();
        default = candidates.max_by_key(count_cases).unwrap_or(default);
    }
    arms.retain(|arm| arm.1 != default);
    *cases = arms.iter().map(|arm| arm.0).collect();
    block.targets = arms.iter().map(|arm| arm.1).chain([default]).collect();
    match cases[..] {
        [] => *kind = StatementKind::Assign,
        [0] => {
            while let Expression::Apply(operator @ (EQUAL | Operator::NotEqual), pair) =
                &operands[0]
                && pair[1] == Expression::Constant(0)
            {
                if *operator == EQUAL {
                    block.targets.reverse();
                }
                operands[0] = pair[0].clone();
            }
        }
        [value] => {
            operands[0] =
                Operator::NotEqual.apply([operands[0].clone(), Expression::Constant(value)]);
            cases[0] = 0;
        }
        _ => {}
    }
    let is_inert =
        |it: &mut Statement| it.kind == StatementKind::Assign && it.get_effects().writes == 0;
    block.statements.pop_if(is_inert);
}

/// Joins two tests that share a target with `&&`; printing a negation turns that into `||`.
pub fn merge_conditions(function: &mut Function) {
    let mut predecessor_counts =
        Vec::from_iter(function.compute_predecessors().iter().map(Vec::len));
    // The condition under which the block takes the target with `index`.
    let get_condition = |block: &Block, index| {
        let condition = block.statements.last()?.as_condition()?.clone();
        Some(if index == 0 { condition.negate() } else { condition }.into_condition())
    };
    for id in (ENTRY..function.blocks.len()).rev() {
        while let Some((inner_id, condition, targets)) =
            [(0, 0), (0, 1), (1, 0), (1, 1)].into_iter().find_map(|(outer_index, inner_index)| {
                let outer = &function.blocks[id];
                let first = get_condition(outer, outer_index)?;
                let (inner_id, shared) =
                    (outer.targets[outer_index], outer.targets[1 - outer_index]);
                let inner = &function.blocks[inner_id];
                let condition = Operator::And.apply([first, get_condition(inner, inner_index)?]);
                let is_mergeable = predecessor_counts[inner_id] == 1
                    && inner.statements.len() == 1
                    && inner.targets[1 - inner_index] == shared
                    && condition.count_nodes() <= MAX_CONDITION_SIZE;
                is_mergeable
                    .then(|| (inner_id, condition, vec![shared, inner.targets[inner_index]]))
            })
        {
            predecessor_counts[targets[0]] -= 1;
            function.blocks[inner_id] = Block::default();
            let block = &mut function.blocks[id];
            block.statements.last_mut().expect("the block has a condition").operands[0] = condition;
            block.targets = targets;
        }
    }
    function.sort_blocks();
}
