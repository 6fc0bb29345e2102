use super::Behaviour::Generic;
use super::routine::{Outcome, Routine};
use crate::Vector;
use crate::vm::step::extended::{
    is_less_than, make_constant_vector, push_vector, with_top_values_removed,
};
use crate::vm::step::{
    Address, ControlTransfer, ExtendedMachine, ResolvePurpose, ThreadFlag, pop_vector,
};

fingerprint! { "SUBR" "Subroutines, entered going east":
    b'A' "Make targets absolute" () -> () => Generic(Routine::SubrAbsolute);
    b'C' "Call with n arguments" (... [target] n) -> ([position] [delta] ...) => Generic(Routine::SubrCall);
    b'J' "Jump" ([target]) -> () => Generic(Routine::SubrJump);
    b'O' "Make targets relative to the storage offset" () -> ()
        => Generic(Routine::SubrRelative);
    b'R' "Return with n results" ([position] [delta] ... n) -> (...) => Generic(Routine::SubrReturn);
}

pub(super) fn set_relative<M: ExtendedMachine>(machine: &mut M, is_relative: bool) -> Outcome<M> {
    machine.set_flag(ThreadFlag::RelativeCalls, is_relative)?;
    Ok(true)
}

/// Pops a count; `None` if it is negative.
fn pop_count<M: ExtendedMachine>(machine: &mut M) -> Result<Option<u64>, M::Stop> {
    let count = machine.pop();
    if is_less_than(machine, count, 0)? {
        return Ok(None);
    }
    Ok(Some(machine.resolve(count, ResolvePurpose::Arguments)? as u64))
}

fn jump_to_target<M: ExtendedMachine>(machine: &mut M) -> Result<(), M::Stop> {
    let target = Address {
        is_relative: machine.get_flag(ThreadFlag::RelativeCalls)?,
        axes: pop_vector(machine),
    };
    // The step ends by advancing the cursor onto the target.
    let before_target = machine.resolve_target(target)? + Vector::WEST;
    let cursor = machine.cursor();
    (cursor.position, cursor.delta) = (before_target, Vector::EAST);
    Ok(())
}

pub(super) fn jump<M: ExtendedMachine>(machine: &mut M) -> Outcome<M> {
    let from = *machine.cursor();
    jump_to_target(machine)?;
    machine.on_control_transfer(ControlTransfer::Jump, from)?;
    Ok(true)
}

pub(super) fn call<M: ExtendedMachine>(machine: &mut M) -> Outcome<M> {
    let Some(count) = pop_count(machine)? else { return Ok(false) };
    let (caller, dialect) = (*machine.cursor(), *machine.dialect());
    jump_to_target(machine)?;
    with_top_values_removed(machine, count, |machine| {
        for vector in [caller.position, caller.delta] {
            let words = vector.to_array().map(|axis| dialect.word.wrap(axis));
            let axes = make_constant_vector(machine, words.into());
            push_vector(machine, axes);
        }
    })?;
    let frame_size = count + 2 * dialect.language.dimension_count() as u64;
    machine.on_control_transfer(ControlTransfer::Call { frame_size }, caller)?;
    Ok(true)
}

pub(super) fn return_to_caller<M: ExtendedMachine>(machine: &mut M) -> Outcome<M> {
    let Some(count) = pop_count(machine)? else { return Ok(false) };
    let from = *machine.cursor();
    let (delta, position) = with_top_values_removed(machine, count, |machine| {
        (pop_vector(machine), pop_vector(machine))
    })?;
    let return_address = machine.resolve_return(position, delta)?;
    let cursor = machine.cursor();
    (cursor.position, cursor.delta) = return_address;
    machine.on_control_transfer(ControlTransfer::Return, from)?;
    Ok(true)
}
