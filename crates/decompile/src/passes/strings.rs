//! Turns print loops, and the characters pushed for them, into string literals.

use funge_core::vm::{MAX_NUMBER_LENGTH, format_number};

use super::stack::{changes_stack, is_pop};
use crate::cfg::{Block, BlockId, Function, Statement, StatementKind};
use crate::expression::{Effects, Expression};

pub const MAX_DUPLICATION_ROUNDS: usize = 6;
const MAX_DUPLICATED_STATEMENTS: usize = 200;
/// The maximum number of blocks in the body of a print loop.
const MAX_LOOP_BLOCKS: usize = 3;

/// Replaces `while ((t = pop()) != 0) print_char(t)`, wherever the loop is entered.
pub fn replace_print_loops(function: &mut Function) {
    let (_, use_counts) = function.count_references();
    for id in 0..function.blocks.len() {
        if let Some([assignment, print]) = match_print_loop(function, id, &use_counts) {
            let block = &mut function.blocks[id];
            block.statements.truncate(block.statements.len() - 2);
            block.statements.extend([print, assignment]);
            block.targets.truncate(1);
        }
    }
}

fn match_print_loop(
    function: &Function,
    id: BlockId,
    use_counts: &[usize],
) -> Option<[Statement; 2]> {
    let block = &function.blocks[id];
    let [prefix @ .., pop, test] = &block.statements[..] else { return None };
    let (local, _) = pop.as_assignment().filter(|_| is_pop(pop))?;
    let tested = test.as_condition().filter(|it| **it == Expression::Local(local))?;
    let (mut body, mut next) = (Vec::new(), block.targets[1]);
    for _ in 0..MAX_LOOP_BLOCKS {
        if next != id {
            let [target] = function.blocks[next].targets[..] else { return None };
            body.extend(&function.blocks[next].statements);
            next = target;
        }
    }
    body.extend(prefix);
    let (print, printed) = match body[..] {
        [print] => (print, tested.clone()),
        [push, pop, print]
            if push.kind == StatementKind::Push && push.operands[0] == *tested && is_pop(pop) =>
        {
            (print, Expression::Local(*pop.results.first().filter(|&&it| use_counts[it] == 1)?))
        }
        _ => return None,
    };
    (next == id && print.kind == StatementKind::PrintCharacter && print.operands[0] == printed)
        .then(|| {
            [
                Statement::assign(pop.position, local, Expression::Constant(0)),
                Statement::new(print.position, StatementKind::PrintStack, Vec::new()),
            ]
        })
}

/// Prints the constants that a block pushes for its own print loop directly.
pub fn fold_printed_strings(function: &mut Function) {
    for block in &mut function.blocks {
        let mut statements: Vec<Statement> = Vec::new();
        for statement in std::mem::take(&mut block.statements) {
            let (mut text, mut position, mut is_terminated) =
                (Vec::new(), statement.position, false);
            while statement.kind == StatementKind::PrintStack
                && !is_terminated
                && let Some(index) = statements.iter().rposition(changes_stack)
                && statements[index].kind == StatementKind::Push
                && let Some(value) = statements[index].operands[0].as_constant()
            {
                (position, is_terminated) = (statements.remove(index).position, value == 0);
                text.extend((value != 0).then_some(value as u8));
            }
            if !text.is_empty() {
                statements.push(Statement::new(position, StatementKind::Print(text), Vec::new()));
            }
            statements.extend((!is_terminated).then_some(statement));
        }
        block.statements = statements;
    }
}

/// Copies a print loop that several strings share into each predecessor that pushes one.
pub fn duplicate_shared_prints(function: &mut Function) -> bool {
    let (predecessors, (_, use_counts)) =
        (function.compute_predecessors(), function.count_references());
    let mut has_changed = false;
    for (id, sources) in predecessors.iter().enumerate() {
        let statements = &function.blocks[id].statements;
        let Some(index) = statements.iter().position(|it| it.kind == StatementKind::PrintStack)
        else {
            continue;
        };
        let prefix = statements[..=index].to_vec();
        // A local that the copy defines must not be used after it.
        let is_private = |&local: &usize| {
            let operands = prefix.iter().flat_map(|it| &it.operands);
            operands.map(|it| it.count_uses(local)).sum::<usize>() == use_counts[local]
        };
        let is_copyable = |it: &Statement| {
            it.results
                .iter()
                .all(|local| *local < use_counts.len() && is_pop(it) && is_private(local))
        };
        let ends_with_push = |&source: &BlockId| {
            let block = &function.blocks[source];
            let last = block.statements.iter().rfind(|it| changes_stack(it));
            source != id
                && block.targets == [id]
                && last.is_some_and(|it| it.kind == StatementKind::Push)
        };
        let sources = Vec::from_iter(sources.iter().copied().filter(ends_with_push));
        if sources.is_empty()
            || index > MAX_DUPLICATED_STATEMENTS
            || !prefix.iter().all(is_copyable)
        {
            continue;
        }
        let block = &mut function.blocks[id];
        let remainder = Block {
            statements: block.statements.split_off(index + 1),
            targets: block.targets.clone(),
        };
        let remainder = function.add_block(remainder);
        function.blocks[id].targets = vec![remainder];
        for source in sources {
            let mut copy = prefix.clone();
            for old in prefix.iter().flat_map(|it| &it.results) {
                let new = function.create_local();
                for statement in &mut copy {
                    statement.results.iter_mut().filter(|it| *it == old).for_each(|it| *it = new);
                    for operand in &mut statement.operands {
                        operand.rewrite(&mut |it| {
                            if *it == Expression::Local(*old) {
                                *it = Expression::Local(new);
                            }
                        });
                    }
                }
            }
            function.blocks[source].statements.extend(copy);
            function.blocks[source].targets = vec![remainder];
        }
        has_changed = true;
    }
    has_changed
}

/// Joins the constant output of each block, across statements that do no I/O.
pub fn join_prints(function: &mut Function) {
    for block in &mut function.blocks {
        let (mut statements, mut open_print): (Vec<Statement>, Option<usize>) = (Vec::new(), None);
        for statement in std::mem::take(&mut block.statements) {
            let constant = statement.operands.first().and_then(Expression::as_constant);
            let text = match (&statement.kind, constant) {
                (StatementKind::Print(text), _) => text.clone(),
                (StatementKind::PrintCharacter, Some(value)) => vec![value as u8],
                (StatementKind::PrintNumber, Some(value)) => {
                    let mut buffer = [0; MAX_NUMBER_LENGTH];
                    let length = format_number(value, &mut buffer);
                    buffer[..length].to_vec()
                }
                _ => {
                    let is_visible =
                        statement.get_effects().writes & (Effects::HOST | Effects::MEMORY) != 0;
                    open_print =
                        open_print.filter(|_| !is_visible && statement.assumption.is_none());
                    statements.push(statement);
                    continue;
                }
            };
            if let Some(StatementKind::Print(previous)) =
                open_print.map(|it| &mut statements[it].kind)
            {
                previous.extend(text);
            } else {
                open_print = Some(statements.len());
                statements.push(Statement::new(
                    statement.position,
                    StatementKind::Print(text),
                    Vec::new(),
                ));
            }
        }
        block.statements = statements;
    }
}
