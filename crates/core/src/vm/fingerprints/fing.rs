use super::Behaviour::Generic;
use super::Binding;
use super::null::get_default_binding;
use super::routine::{Outcome, Routine};
use crate::vm::step::{ExtendedMachine, ResolvePurpose, pop_resolved};

fingerprint! { "FING" "Rebinds individual instructions, given as A to Z or 0 to 25":
    b'X' "Swap two bindings" (letter letter) -> () => Generic(Routine::FingSwap);
    b'Y' "Drop a binding" (letter) -> () => Generic(Routine::FingDrop);
    b'Z' "Copy a binding" (from to) -> () => Generic(Routine::FingCopy);
}

fn pop_opcode<M: ExtendedMachine>(machine: &mut M) -> Result<Option<u8>, M::Stop> {
    Ok(match u8::try_from(pop_resolved(machine, ResolvePurpose::Fingerprint)?) {
        Ok(index @ 0..26) => Some(b'A' + index),
        opcode => opcode.ok().filter(u8::is_ascii_uppercase),
    })
}

fn take_binding<M: ExtendedMachine>(machine: &mut M, opcode: u8) -> Result<Binding, M::Stop> {
    Ok(machine.pop_binding(opcode)?.unwrap_or(get_default_binding(opcode)))
}

pub(super) fn swap_bindings<M: ExtendedMachine>(machine: &mut M) -> Outcome<M> {
    let (Some(first), Some(second)) = (pop_opcode(machine)?, pop_opcode(machine)?) else {
        return Ok(false);
    };
    let (first_binding, second_binding) =
        (take_binding(machine, first)?, take_binding(machine, second)?);
    machine.push_binding(second, first_binding)?;
    machine.push_binding(first, second_binding)?;
    Ok(true)
}

pub(super) fn drop_binding<M: ExtendedMachine>(machine: &mut M) -> Outcome<M> {
    let Some(opcode) = pop_opcode(machine)? else { return Ok(false) };
    machine.pop_binding(opcode)?;
    Ok(true)
}

pub(super) fn copy_binding<M: ExtendedMachine>(machine: &mut M) -> Outcome<M> {
    let (Some(to), Some(from)) = (pop_opcode(machine)?, pop_opcode(machine)?) else {
        return Ok(false);
    };
    let binding = machine.get_binding(from)?.unwrap_or(get_default_binding(from));
    machine.push_binding(to, binding)?;
    Ok(true)
}
