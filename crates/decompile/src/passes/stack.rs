//! Replaces pushes and pops by locals. Until then, each pop is an assignment of its own.
//!
//! At each block boundary, some number of top slots are locals, and the others are on the run-time
//! stack. The counts are the greatest for which no value is moved between the two by a block that
//! does not use it, so a loop that changes the depth keeps only the slots that it works on.

use funge_core::Vector;

use super::locals::substitute_locals;
use crate::cfg::{Block, ENTRY, Function, FunctionKind, Statement, StatementKind};
use crate::expression::{Effects, Expression, LocalId, Operator};

const MAX_PROMOTED_SLOTS: usize = 24;
const UNLIMITED: usize = 1 << 30;

pub fn is_pop(statement: &Statement) -> bool {
    statement.kind == StatementKind::Assign
        && matches!(statement.operands[0], Expression::Apply(Operator::Pop, _))
}

pub fn changes_stack(statement: &Statement) -> bool {
    statement.get_effects().writes & Effects::STACK != 0
}

/// Whether `statement` needs every value to be on the run-time stack.
fn is_barrier(statement: &Statement) -> bool {
    statement.kind == StatementKind::Return
        || changes_stack(statement) && statement.kind != StatementKind::Push && !is_pop(statement)
}

/// A constant or a local, with the position of its push.
type Slot = (Expression, Vector);

struct StackEffect {
    /// The number of incoming slots that the block can use if it passes on none.
    input_count: usize,
    /// The number of slots that it can pass on if it receives none.
    output_count: usize,
    has_barrier: bool,
}

fn compute_stack_effect(block: &Block, starts_empty: bool) -> StackEffect {
    let output_count = if starts_empty { UNLIMITED } else { 0 };
    let mut effect = StackEffect { input_count: 0, output_count, has_barrier: false };
    for statement in &block.statements {
        if statement.kind == StatementKind::Push {
            effect.output_count += 1;
        } else if is_pop(statement) {
            effect.input_count += usize::from(effect.output_count == 0 && !effect.has_barrier);
            effect.output_count = effect.output_count.saturating_sub(1);
        } else if is_barrier(statement) {
            let is_clear = statement.kind == StatementKind::Clear;
            if is_clear && !effect.has_barrier {
                effect.input_count = UNLIMITED;
            }
            (effect.output_count, effect.has_barrier) =
                (if is_clear { UNLIMITED } else { 0 }, true);
        }
    }
    if block.targets.is_empty() && !effect.has_barrier {
        effect.input_count = UNLIMITED;
    }
    effect
}

/// The number of promoted slots on entry to each block, and on exit from it.
fn compute_slot_counts(function: &Function) -> Vec<[usize; 2]> {
    let is_main = function.kind == FunctionKind::Main;
    let blocks = function.blocks.iter().enumerate();
    let effects =
        Vec::from_iter(blocks.map(|(id, it)| compute_stack_effect(it, is_main && id == ENTRY)));
    let mut counts = vec![[MAX_PROMOTED_SLOTS; 2]; function.blocks.len()];
    counts[ENTRY][0] = 0;
    let predecessors = function.compute_predecessors();
    let mut worklist = Vec::from_iter((0..counts.len()).rev());
    while let Some(id) = worklist.pop() {
        let (StackEffect { input_count, output_count, has_barrier }, old) =
            (&effects[id], counts[id]);
        let targets = &function.blocks[id].targets;
        let passed_count = |count: usize, own_count| {
            if *has_barrier { 0 } else { count.saturating_sub(own_count) }
        };
        let input = predecessors[id].iter().map(|&it| counts[it][1]).fold(old[0], usize::min);
        let output = targets.iter().map(|&it| counts[it][0]).fold(old[1], usize::min);
        let output = output.min(output_count + passed_count(input, *input_count));
        counts[id] = [input.min(input_count + passed_count(output, *output_count)), output];
        if counts[id] != old {
            worklist.extend(predecessors[id].iter().chain(targets));
        }
    }
    counts
}

/// Executes the pushes and pops of `block` on `slots`, and leaves `output_count` slots.
fn rewrite_block(function: &mut Function, id: usize, slots: &mut Vec<Slot>, output_count: usize) {
    let mut is_empty = id == ENTRY && function.kind == FunctionKind::Main;
    let mut statements = Vec::new();
    let build_push = |(value, position)| Statement::new(position, StatementKind::Push, vec![value]);
    for mut statement in std::mem::take(&mut function.blocks[id].statements) {
        let position = statement.position;
        if statement.kind == StatementKind::Push {
            let mut value = statement.operands.remove(0);
            if let Expression::Apply(..) = value {
                let local = function.create_local();
                statements.push(Statement::assign(position, local, value));
                value = Expression::Local(local);
            }
            slots.push((value, position));
            continue;
        }
        if is_pop(&statement) {
            if let Some(value) =
                slots.pop().map(|it| it.0).or(is_empty.then_some(Expression::Constant(0)))
            {
                statement.operands[0] = value;
            }
        } else if is_barrier(&statement) {
            is_empty = statement.kind == StatementKind::Clear;
            statements.extend(slots.drain(..).filter(|_| !is_empty).map(build_push));
        }
        statements.push(statement);
    }
    if !function.blocks[id].targets.is_empty() {
        let selection = statements.pop_if(|it| matches!(it.kind, StatementKind::Select(_)));
        statements.extend(slots.drain(..slots.len().saturating_sub(output_count)).map(build_push));
        statements.extend(selection);
        let position = statements.last().map_or(function.position, |it| it.position);
        slots.splice(..0, vec![(Expression::Constant(0), position); output_count - slots.len()]);
    }
    function.blocks[id].statements = statements;
}

/// Cancels the pushes and pops within each block.
pub fn forward_pushes(function: &mut Function) {
    (0..function.blocks.len()).for_each(|id| rewrite_block(function, id, &mut Vec::new(), 0));
}

pub fn promote_stack_slots(function: &mut Function) {
    split_critical_edges(function);
    let (counts, predecessors) = (compute_slot_counts(function), function.compute_predecessors());
    let (mut inputs, mut outputs): (Vec<Vec<LocalId>>, Vec<Vec<Slot>>) = (Vec::new(), Vec::new());
    for (id, &[input_count, output_count]) in counts.iter().enumerate() {
        inputs.push((0..input_count).map(|_| function.create_local()).collect());
        let previous =
            predecessors[id].first().and_then(|&it| function.blocks[it].statements.last());
        let position = function.blocks[id]
            .statements
            .first()
            .or(previous)
            .map_or(function.position, |it| it.position);
        outputs.push(inputs[id].iter().map(|&it| (Expression::Local(it), position)).collect());
        rewrite_block(function, id, &mut outputs[id], output_count);
    }
    // Each input is a phi function. Those with only one source besides themselves are copies.
    let (definition_counts, _) = function.count_references();
    let mut substitutes = vec![None; function.local_count];
    for (local, value) in function.statements().filter_map(Statement::as_assignment) {
        if definition_counts[local] == 1 && !matches!(value, Expression::Apply(..)) {
            substitutes[local] = Some(value.clone());
        }
    }
    let mut has_changed = true;
    while std::mem::take(&mut has_changed) {
        for (id, phis) in inputs.iter().enumerate() {
            for (index, &phi) in phis.iter().enumerate() {
                let mut sources =
                    Vec::from_iter(predecessors[id].iter().map(|&it| outputs[it][index].0.clone()));
                sources.iter_mut().for_each(|source| substitute_locals(source, &substitutes));
                sources.retain(|source| *source != Expression::Local(phi));
                sources.dedup();
                if sources.len() == 1 && substitutes[phi].is_none() {
                    (substitutes[phi], has_changed) = (sources.pop(), true);
                }
            }
        }
    }
    for operand in function.statements_mut().flat_map(|it| &mut it.operands) {
        substitute_locals(operand, &substitutes);
    }
    for (id, phis) in inputs.iter().enumerate() {
        for &source in &predecessors[id] {
            // The copies are parallel, so each value is first saved in a temporary.
            let mut copies = Vec::new();
            for (&phi, (mut value, position)) in phis.iter().zip(outputs[source].clone()) {
                substitute_locals(&mut value, &substitutes);
                if substitutes[phi].is_none() && value != Expression::Local(phi) {
                    let temporary = function.create_local();
                    function.blocks[source]
                        .statements
                        .push(Statement::assign(position, temporary, value));
                    copies.push(Statement::assign(position, phi, Expression::Local(temporary)));
                }
            }
            function.blocks[source].statements.extend(copies);
        }
    }
}

fn split_critical_edges(function: &mut Function) {
    let predecessors = function.compute_predecessors();
    for id in 0..function.blocks.len() {
        let targets = function.blocks[id].targets.clone();
        for (index, &target) in targets.iter().enumerate() {
            if targets.len() > 1 && predecessors[target].len() > 1 {
                let block = Block { statements: Vec::new(), targets: vec![target] };
                function.blocks[id].targets[index] = function.add_block(block);
            }
        }
    }
    function.sort_blocks();
}

/// Where the run-time stack can have only zeros, a pop is 0 and a push of 0 does nothing.
pub fn remove_empty_stack_operations(function: &mut Function) {
    let is_inert = |statement: &Statement| match statement.kind {
        StatementKind::Push => statement.operands[0] == Expression::Constant(0),
        StatementKind::Clear | StatementKind::PrintStack => true,
        _ => is_pop(statement) || !changes_stack(statement),
    };
    let stays_empty = |is_empty: bool, statement: &Statement| {
        statement.kind == StatementKind::Clear || is_empty && is_inert(statement)
    };
    let mut is_empty = vec![true; function.blocks.len()];
    is_empty[ENTRY] = function.kind == FunctionKind::Main;
    let mut worklist = Vec::from_iter(0..is_empty.len());
    while let Some(id) = worklist.pop() {
        let block = &function.blocks[id];
        if !block.statements.iter().fold(is_empty[id], stays_empty) {
            worklist.extend(block.targets.iter().filter(|&&it| std::mem::take(&mut is_empty[it])));
        }
    }
    for (block, mut is_empty) in function.blocks.iter_mut().zip(is_empty) {
        block.statements.retain_mut(|statement| {
            let is_redundant = is_empty && is_inert(statement) && changes_stack(statement);
            is_empty = stays_empty(is_empty, statement);
            if is_redundant && is_pop(statement) {
                statement.operands[0] = Expression::Constant(0);
                return true;
            }
            !is_redundant
        });
    }
}

/// Replaces each test for an under stack by 1 where every path has an unmatched `{`.
pub fn fold_under_stack_tests(function: &mut Function) {
    let update_count = |count: usize, statement: &Statement| match statement.kind {
        StatementKind::BeginBlock => count + 1,
        StatementKind::EndBlock => count.saturating_sub(1),
        StatementKind::Call { uses_stack: true, .. } => 0,
        _ => count,
    };
    let (mut min_counts, mut worklist) =
        (vec![usize::MAX; function.blocks.len()], vec![(ENTRY, 0)]);
    while let Some((id, count)) = worklist.pop() {
        if count < min_counts[id] {
            min_counts[id] = count;
            let count = function.blocks[id].statements.iter().fold(count, update_count);
            worklist.extend(function.blocks[id].targets.iter().map(|&target| (target, count)));
        }
    }
    for (block, mut count) in function.blocks.iter_mut().zip(min_counts) {
        for statement in &mut block.statements {
            if let ([test @ Expression::Apply(Operator::HasUnderStack, _)], 1..) =
                (&mut statement.operands[..], count)
            {
                *test = Expression::Constant(1);
            }
            count = update_count(count, statement);
        }
    }
}
