use super::Behaviour::Generic;
use super::routine::{Outcome, Routine};
use crate::vm::step::extended::{add_constant, push_vector};
use crate::vm::step::{ExtendedMachine, pop_vector};

fingerprint! { "INDV" "Pointers: vectors stored eastwards, last axis first":
    b'G' "Get through a pointer" ([pointer]) -> (v) => Generic(Routine::IndvGet);
    b'P' "Put through a pointer" (v [pointer]) -> () => Generic(Routine::IndvPut);
    b'V' "Get a vector through a pointer" ([pointer]) -> ([vector]) => Generic(Routine::IndvGetVector);
    b'W' "Put a vector through a pointer" ([vector] [pointer]) -> ()
        => Generic(Routine::IndvPutVector);
}

fn offset_east<M: ExtendedMachine>(
    machine: &mut M,
    [x, y, z]: [M::Value; 3],
    x_offset: usize,
) -> [M::Value; 3] {
    [add_constant(machine, x, x_offset as i64), y, z]
}

fn read_vector<M: ExtendedMachine>(machine: &mut M, start: [M::Value; 3]) -> [M::Value; 3] {
    let mut axes = [machine.make_constant(0); 3];
    for (x_offset, axis) in (0..machine.dialect().language.dimension_count()).rev().enumerate() {
        let address = offset_east(machine, start, x_offset);
        axes[axis] = machine.get(address);
    }
    axes
}

fn dereference_pointer<M: ExtendedMachine>(machine: &mut M) -> [M::Value; 3] {
    let pointer = pop_vector(machine);
    read_vector(machine, pointer)
}

pub(super) fn get_value<M: ExtendedMachine>(machine: &mut M) -> Outcome<M> {
    let target = dereference_pointer(machine);
    let value = machine.get(target);
    machine.push(value);
    Ok(true)
}

pub(super) fn get_vector<M: ExtendedMachine>(machine: &mut M) -> Outcome<M> {
    let target = dereference_pointer(machine);
    let vector = read_vector(machine, target);
    push_vector(machine, vector);
    Ok(true)
}

pub(super) fn put_value<M: ExtendedMachine>(machine: &mut M) -> Outcome<M> {
    pop_and_store(machine, 1)
}

pub(super) fn put_vector<M: ExtendedMachine>(machine: &mut M) -> Outcome<M> {
    pop_and_store(machine, machine.dialect().language.dimension_count())
}

fn pop_and_store<M: ExtendedMachine>(machine: &mut M, count: usize) -> Outcome<M> {
    let target = dereference_pointer(machine);
    for x_offset in 0..count {
        let (address, value) = (offset_east(machine, target, x_offset), machine.pop());
        machine.put(address, value);
    }
    Ok(true)
}
