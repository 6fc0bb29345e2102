use rustc_hash::FxHashSet;

use super::Behaviour::Generic;
use super::define::stack_or_reflect;
use super::operands::Outcome;
use super::routine::{self, Routine};
use crate::vm::step::extended::{add_constant, is_less_than};
use crate::vm::step::{
    Address, BulkOperation, ConcreteOperation, ExtendedMachine, Extent, ValueCount, is_greater,
    pop_vector,
};
use crate::vm::{Context, Stop};

fingerprint! { "SETS" "Sets, each on the stack as its members and then their number":
    b'A' "Add a member" ((set) v) -> ((set)) => stack_or_reflect(add_member);
    b'C' "Count the members" ((set)) -> ((set) n) => stack_or_reflect(count_members);
    b'D' "Duplicate" ((set)) -> ((set) (set)) => stack_or_reflect(duplicate_set);
    b'G' "Get from Funge-space" ([delta] [start]) -> ((set)) => Generic(Routine::SetsGet);
    b'I' "Intersection" ((a) (b)) -> ((a) (b) (set))
        => stack_or_reflect(|cx| combine_sets(cx, |a, b| vec![filter_members(&a, &b, true), b, a]));
    b'M' "Whether a value is a member" ((set) v) -> ((set) flag) => stack_or_reflect(test_membership);
    b'P' "Output" ((set)) -> ((set)) => stack_or_reflect(output_set);
    b'R' "Remove a member" ((set) v) -> ((set)) => stack_or_reflect(remove_member);
    b'S' "Difference" ((a) (b)) -> (("a-b"))
        => stack_or_reflect(|cx| combine_sets(cx, |a, b| vec![filter_members(&a, &b, false)]));
    b'U' "Union" ((a) (b)) -> ((a) (b) (set)) => stack_or_reflect(|cx| {
        combine_sets(cx, |a, b| vec![[&a[..], &filter_members(&b, &a, false)].concat(), b, a])
    });
    b'W' "Put in Funge-space" ((set) [delta] [start]) -> ((set)) => Generic(Routine::SetsPut);
    b'X' "Exchange" ((a) (b)) -> ((b) (a)) => stack_or_reflect(|cx| combine_sets(cx, |a, b| vec![a, b]));
    b'Z' "Discard" ((set)) -> () => stack_or_reflect(|cx| Ok(pop_set(cx)?.is_some()));
}

/// The members in stack order, top last.
type Set = Vec<i64>;

/// Returns `None`, without popping members, if the count is negative or exceeds the stack depth.
fn pop_set(cx: &mut Context<'_>) -> Result<Option<Set>, Stop> {
    let count = cx.pop_count().filter(|&count| count <= cx.vm.thread.stack.len() as u64);
    count.map(|count| cx.pop_values(count)).transpose()
}

fn push_set(cx: &mut Context<'_>, set: &[i64]) -> Outcome {
    cx.vm.reserve_stack(set.len() as u64 + 1)?;
    cx.push_all(set.iter().copied());
    cx.push(set.len() as i64);
    Ok(true)
}

/// Pops a set, applies `mutate`, pushes the set back, and returns the result of `mutate`.
fn update_set<R>(
    cx: &mut Context<'_>,
    mutate: impl FnOnce(&mut Set) -> R,
) -> Result<Option<R>, Stop> {
    let Some(mut set) = pop_set(cx)? else { return Ok(None) };
    let result = mutate(&mut set);
    push_set(cx, &set)?;
    Ok(Some(result))
}

/// Replaces the top two sets by those that `make_sets` returns, the first of them on top.
fn combine_sets(cx: &mut Context<'_>, make_sets: fn(Set, Set) -> Vec<Set>) -> Outcome {
    let Some(b) = pop_set(cx)? else { return Ok(false) };
    let Some(a) = pop_set(cx)? else { return Ok(false) };
    // Memory for the result and for the hash set that computes it.
    cx.charge_allocation((a.len() + b.len()) as u64, 3 * size_of::<i64>())?;
    for set in make_sets(a, b).iter().rev() {
        push_set(cx, set)?;
    }
    Ok(true)
}

/// Returns the members of `set` whose membership in `other` equals `is_in_other`.
fn filter_members(set: &[i64], other: &[i64], is_in_other: bool) -> Set {
    let other: FxHashSet<i64> = other.iter().copied().collect();
    set.iter().copied().filter(|member| other.contains(member) == is_in_other).collect()
}

fn add_member(cx: &mut Context<'_>) -> Outcome {
    let value = cx.pop();
    Ok(update_set(cx, |set| set.extend((!set.contains(&value)).then_some(value)))?.is_some())
}

fn remove_member(cx: &mut Context<'_>) -> Outcome {
    let value = cx.pop();
    Ok(update_set(cx, |set| set.retain(|&member| member != value))?.is_some())
}

fn test_membership(cx: &mut Context<'_>) -> Outcome {
    let value = cx.pop();
    let is_member = update_set(cx, |set| [set.contains(&value).into()])?;
    cx.push_or_reflect(is_member)
}

fn count_members(cx: &mut Context<'_>) -> Outcome {
    let count = update_set(cx, |set| [set.len() as i64])?;
    cx.push_or_reflect(count)
}

fn duplicate_set(cx: &mut Context<'_>) -> Outcome {
    update_set(cx, |set| set.clone())?.map_or(Ok(false), |set| push_set(cx, &set))
}

fn output_set(cx: &mut Context<'_>) -> Outcome {
    let Some(set) = update_set(cx, |set| set.clone())? else { return Ok(false) };
    cx.print("(")?;
    for (index, member) in set.iter().rev().enumerate() {
        cx.print(format!("{}{member}", if index > 0 { " " } else { "" }))?;
    }
    cx.print(")")
}

/// The member count is stored at `start`, followed by the members.
pub(super) fn load_set<M: ExtendedMachine>(machine: &mut M) -> routine::Outcome<M> {
    let (start, delta) = (pop_vector(machine), pop_vector(machine));
    let count = machine.get_absolute(start);
    if is_less_than(machine, count, 0)? {
        return Ok(false);
    }
    let extent = Extent::Line { delta, count: Some(add_constant(machine, count, 1)) };
    machine.execute_bulk(BulkOperation {
        reads: &[Address::absolute(start).with_extent(extent)],
        push_count: ValueCount::Dynamic(count),
        operands: &[count],
        ..BulkOperation::new(push_members)
    })?;
    machine.push(count);
    Ok(true)
}

fn push_members(cx: &mut Context<'_>, operation: &ConcreteOperation<'_>) -> Outcome {
    cx.charge_allocation(operation.operands[0] as u64, size_of::<i64>())?;
    let cells = cx.iter_line_cells(&operation.reads[0]).skip(1);
    let set = cells.map(|position| cx.read_charged(position)).collect::<Result<Set, _>>()?;
    cx.vm.reserve_stack(set.len() as u64 + 1)?;
    cx.push_all(set.into_iter().rev());
    Ok(true)
}

pub(super) fn store_set<M: ExtendedMachine>(machine: &mut M) -> routine::Outcome<M> {
    let (start, delta, count) = (pop_vector(machine), pop_vector(machine), machine.pop());
    let depth = machine.get_stack_depth();
    if is_less_than(machine, count, 0)? || is_greater(machine, count, depth)? {
        return Ok(false);
    }
    let extent = Extent::Line { delta, count: Some(add_constant(machine, count, 1)) };
    machine.execute_bulk(BulkOperation {
        writes: &[Address::absolute(start).with_extent(extent)],
        operands: &[count],
        ..BulkOperation::new(store_members)
    })?;
    machine.push(count);
    Ok(true)
}

/// Writes the count and the members to Funge-space. The members remain on the stack.
fn store_members(cx: &mut Context<'_>, operation: &ConcreteOperation<'_>) -> Outcome {
    let set = cx.pop_values(operation.operands[0] as u64)?;
    cx.push_all(set.iter().copied());
    let values = std::iter::once(set.len() as i64).chain(set.into_iter().rev());
    let mut cells = cx.iter_line_cells(&operation.writes[0]).zip(values);
    cells.try_for_each(|(cell, value)| cx.write_charged(cell, value))?;
    Ok(true)
}
