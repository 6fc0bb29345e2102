//! Rebuilds expressions from single assignments. A local with one definition is in SSA form.

use funge_core::syntax::dialect::{CellType, WordType};

use super::MemoryModel;
use crate::cfg::{BlockId, Function, StatementKind};
use crate::expression::{Effects, Expression, LocalId, Operator, get_constant_address};

const MAX_EXPRESSION_SIZE: usize = 64;
/// The maximum number of statements searched for the uses of one local.
const MAX_SEARCH_LENGTH: usize = 120;

/// Replaces each local in `expression` that has a substitute.
pub fn substitute_locals(expression: &mut Expression, substitutes: &[Option<Expression>]) {
    expression.rewrite(&mut |it| {
        while let Expression::Local(local) = *it
            && let Some(substitute) = &substitutes[local]
        {
            *it = substitute.clone();
        }
    });
}

/// Propagates and folds constants and copies. The blocks must be in reverse postorder.
pub fn propagate_copies(function: &mut Function, word: WordType) {
    let (definition_counts, _) = function.count_references();
    let mut substitutes = vec![None; function.local_count];
    for statement in function.statements_mut() {
        for operand in &mut statement.operands {
            substitute_locals(operand, &substitutes);
            operand.simplify(word);
        }
        if let Some((local, value)) = statement.as_assignment()
            && definition_counts[local] == 1
            && match *value {
                Expression::Local(source) => definition_counts[source] == 1 && source != local,
                _ => value.as_constant().is_some(),
            }
        {
            substitutes[local] = Some(value.clone());
        }
    }
}

pub fn remove_dead_assignments(function: &mut Function) {
    let (mut sources, mut worklist) = (vec![Vec::new(); function.local_count], Vec::new());
    for statement in function.statements() {
        match statement.as_assignment() {
            Some((local, value)) if value.get_effects().writes == 0 => {
                value.visit_locals(&mut |source| sources[local].push(source));
            }
            None if statement.kind == StatementKind::Assign
                && statement.get_effects().writes == 0 => {}
            _ => statement.visit_locals(&mut |local| worklist.push(local)),
        }
    }
    let mut is_live = vec![false; function.local_count];
    while let Some(local) = worklist.pop() {
        if !std::mem::replace(&mut is_live[local], true) {
            worklist.extend(&sources[local]);
        }
    }
    for block in &mut function.blocks {
        block.statements.retain_mut(|statement| {
            if statement.kind != StatementKind::Assign {
                return true;
            }
            statement.results.retain(|&local| is_live[local]);
            !statement.results.is_empty() || statement.get_effects().writes != 0
        });
    }
}

/// Moves each value with one use to that use, and reads a variable instead of a copy of it.
pub fn inline_expressions(function: &mut Function, memory: MemoryModel<'_>, moves_pops: bool) {
    let (definition_counts, mut use_counts) = function.count_references();
    let predecessors = function.compute_predecessors();
    let dialect = memory.source.dialect();
    let is_lossless = dialect.cell == CellType::I64 || dialect.cell == dialect.word.to_cell_type();
    for id in 0..function.blocks.len() {
        for index in 0..function.blocks[id].statements.len() {
            let statement = &function.blocks[id].statements[index];
            let is_assignment = statement.kind == StatementKind::Assign;
            let (local, value, use_count) =
                match (statement.as_assignment(), &statement.operands[..]) {
                    (Some((local, value)), _) => {
                        let is_variable = matches!(value, Expression::Apply(Operator::Load, address)
                        if get_constant_address(address).is_some() && !memory.has_threads);
                        if use_counts[local] != 1 && !is_variable
                            || value.count_nodes() > MAX_EXPRESSION_SIZE
                            || value.get_effects().writes & Effects::STACK != 0 && !moves_pops
                        {
                            continue;
                        }
                        (local, value.clone(), use_counts[local])
                    }
                    (_, [address @ .., Expression::Local(local)])
                        if statement.kind == StatementKind::Store
                            && moves_pops
                            && is_lossless
                            && !memory.has_threads
                            && get_constant_address(address)
                                .is_some_and(|it| memory.source.is_loaded(it)) =>
                    {
                        (
                            *local,
                            Expression::Apply(Operator::Load, address.into()),
                            use_counts[*local] - 1,
                        )
                    }
                    _ => continue,
                };
            if definition_counts[local] != 1 || use_count == 0 {
                continue;
            }
            let Some(sites) =
                find_uses(function, &predecessors, (id, index + 1), local, &value, use_count)
            else {
                continue;
            };
            for (block, index) in sites {
                for operand in &mut function.blocks[block].statements[index].operands {
                    operand.rewrite(&mut |it| {
                        if *it == Expression::Local(local) {
                            *it = value.clone();
                        }
                    });
                    operand.simplify(dialect.word);
                }
            }
            use_counts[local] -= use_count;
            if is_assignment {
                let statement = &mut function.blocks[id].statements[index];
                (statement.operands, statement.results) = (Vec::new(), Vec::new());
            }
        }
        let statements = &mut function.blocks[id].statements;
        statements.retain(|it| it.kind != StatementKind::Assign || !it.operands.is_empty());
    }
}

/// The statements with all `use_count` uses of `local`, if `value` can move from `start` to each.
fn find_uses(
    function: &Function,
    predecessors: &[Vec<BlockId>],
    start: (BlockId, usize),
    local: LocalId,
    value: &Expression,
    mut use_count: usize,
) -> Option<Vec<(BlockId, usize)>> {
    let (effects, mut sites, mut search_length) = (value.get_effects(), Vec::new(), 0);
    let mut worklist = std::collections::VecDeque::from([start]);
    'blocks: while let Some((id, first_index)) = worklist.pop_front() {
        let block = &function.blocks[id];
        for (index, statement) in block.statements.iter().enumerate().skip(first_index) {
            search_length += 1;
            let count: usize = statement.operands.iter().map(|it| it.count_uses(local)).sum();
            if search_length > MAX_SEARCH_LENGTH
                || count > 0 && effects.conflicts_with(statement.get_operand_effects())
            {
                return None;
            }
            sites.extend((count > 0).then_some((id, index)));
            use_count = use_count.checked_sub(count)?;
            if use_count == 0 {
                return Some(sites);
            }
            if effects.conflicts_with(statement.get_effects())
                || statement.results.iter().any(|&result| value.count_uses(result) > 0)
            {
                continue 'blocks;
            }
        }
        // A side effect must not become conditional.
        let targets = block.targets.iter().filter(|&&it| predecessors[it].len() == 1);
        worklist.extend(targets.filter(|_| effects.writes == 0).map(|&target| (target, 0)));
    }
    None
}
