//! Transformations that make the lowered functions readable. Each preserves behaviour, given that
//! an empty stack is indistinguishable from a stack of zeros.

mod coalescing;
mod control;
mod locals;
mod stack;
mod strings;

use funge_core::Source;

use crate::cfg::{Function, Statement, StatementKind};
use crate::expression::{Effects, Expression};

/// How a cell with a constant address may be accessed.
#[derive(Clone, Copy)]
struct MemoryModel<'a> {
    source: &'a Source,
    /// Whether another thread may write between two accesses.
    has_threads: bool,
}

pub fn simplify_functions(functions: &[Function], source: &Source) -> Vec<Function> {
    let mut statements = functions.iter().flat_map(Function::statements);
    let has_threads = statements.any(|it| matches!(it.kind, StatementKind::Spawn(_)));
    // Each callee is taken not to use the run-time stack until its simplified code does.
    let mut stack_users = vec![false; functions.len()];
    loop {
        let mut results = functions.to_vec();
        let mut has_changed = false;
        for (id, function) in results.iter_mut().enumerate() {
            for statement in function.statements_mut() {
                if let StatementKind::Call { function, uses_stack } = &mut statement.kind {
                    *uses_stack = stack_users[*function];
                }
            }
            simplify_function(function, MemoryModel { source, has_threads });
            let uses_stack =
                |statement: &Statement| statement.get_effects().writes & Effects::STACK != 0;
            if function.statements().any(uses_stack) && !stack_users[id] {
                stack_users[id] = true;
                has_changed |= function.statements().any(|it| it.kind == StatementKind::Parameters);
            }
        }
        if !has_changed {
            return results;
        }
    }
}

fn simplify_function(function: &mut Function, memory: MemoryModel<'_>) {
    let clean_up = |function: &mut Function, moves_pops| {
        for _ in 0..2 {
            control::simplify_control_flow(function);
            locals::propagate_copies(function, memory.source.dialect().word);
            locals::remove_dead_assignments(function);
            locals::inline_expressions(function, memory, moves_pops);
        }
        control::simplify_control_flow(function);
    };
    function.sort_blocks();
    stack::fold_under_stack_tests(function);
    clean_up(function, false);
    strings::replace_print_loops(function);
    for _ in 0..strings::MAX_DUPLICATION_ROUNDS {
        control::simplify_control_flow(function);
        stack::forward_pushes(function);
        locals::propagate_copies(function, memory.source.dialect().word);
        strings::fold_printed_strings(function);
        if !strings::duplicate_shared_prints(function) {
            break;
        }
    }
    control::simplify_control_flow(function);
    stack::promote_stack_slots(function);
    stack::remove_empty_stack_operations(function);
    locals::propagate_copies(function, memory.source.dialect().word);
    verify_return_addresses(function);
    clean_up(function, true);
    coalescing::coalesce_locals(function);
    control::simplify_control_flow(function);
    control::merge_conditions(function);
    strings::join_prints(function);
}

/// Removes the address from each return that provably uses the one that its caller passed.
fn verify_return_addresses(function: &mut Function) {
    let address_size = function.address_size;
    let Some(parameters) = function.statements().find(|it| it.kind == StatementKind::Parameters)
    else {
        return;
    };
    let address =
        Vec::from_iter(parameters.results[..address_size].iter().map(|&it| Expression::Local(it)));
    for statement in function.statements_mut().filter(|it| it.kind == StatementKind::Return) {
        if statement.operands.starts_with(&address) {
            statement.operands.drain(..address_size);
        } else {
            statement.assumption = Some("it returns to its caller");
        }
    }
}
