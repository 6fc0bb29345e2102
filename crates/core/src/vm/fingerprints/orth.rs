use super::Behaviour::Generic;
use super::define::stack;
use super::routine::{Outcome, Routine};
use super::strn::output_string;
use crate::Vector;
use crate::vm::step::{Cursor, ExtendedMachine, ResolvePurpose, pop_resolved, pop_vector};

fingerprint! { "ORTH" "Instructions from the Orthogonal language":
    b'A' "And" (a b) -> ("a&b") => pure!(a b => a & b);
    b'E' "Exclusive or" (a b) -> ("a^b") => pure!(a b => a ^ b);
    b'G' "Get, x on top" (y x) -> (v) => Generic(Routine::OrthGet);
    b'O' "Or" (a b) -> ("a|b") => pure!(a b => a | b);
    b'P' "Put, x on top" (v y x) -> () => Generic(Routine::OrthPut);
    b'S' "Output string" ({s}) -> () => stack(output_string);
    b'V' "Set the delta's x" (dx) -> () => Generic(Routine::OrthSetDeltaX);
    b'W' "Set the delta's y" (dy) -> () => Generic(Routine::OrthSetDeltaY);
    b'X' "Set x" (x) -> () => Generic(Routine::OrthSetX);
    b'Y' "Set y" (y) -> () => Generic(Routine::OrthSetY);
    b'Z' "Skip if zero" (a) -> () => Generic(Routine::OrthSkipIfZero);
}

fn pop_reversed_vector<M: ExtendedMachine>(machine: &mut M) -> [M::Value; 3] {
    let mut axes = pop_vector(machine);
    axes[..machine.dialect().language.dimension_count()].reverse();
    axes
}

pub(super) fn get_cell<M: ExtendedMachine>(machine: &mut M) -> Outcome<M> {
    let position = pop_reversed_vector(machine);
    let value = machine.get_absolute(position);
    machine.push(value);
    Ok(true)
}

pub(super) fn put_cell<M: ExtendedMachine>(machine: &mut M) -> Outcome<M> {
    let (position, value) = (pop_reversed_vector(machine), machine.pop());
    machine.put_absolute(position, value);
    Ok(true)
}

pub(super) fn set_delta<M: ExtendedMachine>(machine: &mut M, axis: usize) -> Outcome<M> {
    set_axis(machine, axis, ResolvePurpose::Delta, |cursor| &mut cursor.delta)
}

pub(super) fn set_position<M: ExtendedMachine>(machine: &mut M, axis: usize) -> Outcome<M> {
    set_axis(machine, axis, ResolvePurpose::Target, |cursor| &mut cursor.position)
}

fn set_axis<M: ExtendedMachine>(
    machine: &mut M,
    axis: usize,
    purpose: ResolvePurpose,
    select_vector: fn(&mut Cursor) -> &mut Vector,
) -> Outcome<M> {
    if axis >= machine.dialect().language.dimension_count() {
        return Ok(false);
    }
    let mut axes = select_vector(machine.cursor()).to_array();
    axes[axis] = pop_resolved(machine, purpose)?;
    *select_vector(machine.cursor()) = axes.into();
    Ok(true)
}

pub(super) fn skip_if_zero<M: ExtendedMachine>(machine: &mut M) -> Outcome<M> {
    let condition = machine.pop();
    if machine.is_zero(condition)? {
        machine.cursor().advance();
    }
    Ok(true)
}
