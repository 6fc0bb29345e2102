//! `k`: executes the next instruction at the position of the `k`, and does not skip it afterwards.

use super::{Flow, Machine, Mode, ResolvePurpose, execute_instruction, fetch, pop_resolved};
use crate::Vector;
use crate::syntax::instruction::Op;

struct Repetition {
    position: Vector,
    cell: i64,
    remaining_count: i64,
}

#[inline(never)]
pub(super) fn iterate<M: Machine>(machine: &mut M) -> Result<Flow, M::Stop> {
    let Some(mut current) = begin_repetition(machine)? else { return Ok(Flow::Continue) };
    // The nesting depth of `kk` is bounded only by the stack depth, so this must not recurse.
    let mut suspended = Vec::new();
    loop {
        while current.remaining_count > 0 {
            current.remaining_count -= 1;
            machine.begin_iteration(current.position, current.cell)?;
            if Op::decode(current.cell, machine.dialect().language) == Op::Iterate {
                suspended.extend(
                    begin_repetition(machine)?.map(|inner| std::mem::replace(&mut current, inner)),
                );
            } else if execute_instruction(machine, current.cell)? == Flow::ThreadEnded {
                return Ok(Flow::ThreadEnded);
            }
        }
        match suspended.pop() {
            Some(outer) => current = outer,
            None => return Ok(Flow::Continue),
        }
    }
}

/// Pops the count and fetches the operand. A count of 0 skips it, and a negative count reflects.
fn begin_repetition<M: Machine>(machine: &mut M) -> Result<Option<Repetition>, M::Stop> {
    let remaining_count = pop_resolved(machine, ResolvePurpose::Repeat)?;
    if remaining_count < 0 {
        machine.cursor().reflect();
        return Ok(None);
    }
    let saved_cursor = *machine.cursor();
    machine.cursor().mode = Mode::Code;
    machine.cursor().advance();
    let operand = fetch(machine)?;
    let position = machine.cursor().position;
    *machine.cursor() = saved_cursor;
    if remaining_count == 0 {
        machine.on_skipped_operand(position);
        machine.cursor().position = position;
        return Ok(None);
    }
    Ok(Some(Repetition {
        position,
        cell: machine.resolve(operand, ResolvePurpose::Instruction)?,
        remaining_count,
    }))
}
