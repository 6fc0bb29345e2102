use super::Behaviour::Generic;
use super::define::{make_fixed, shuffle};
use super::operands::{Outcome, VALUES_PER_STEP};
use super::routine::{self, Routine};
use super::{Behaviour, StackOperation};
use crate::vm::Context;
use crate::vm::step::ExtendedMachine;

fingerprint! { "FRTH" "Stack words from Forth":
    b'D' "Depth" () -> (n) => Generic(Routine::FrthDepth);
    b'L' "Roll the value n deep to the top; back down if n is negative" (... n) -> (...)
        => Behaviour::Stack { may_reflect: false, operation: StackOperation::IndexedShuffle { handler: roll, order: get_roll_order } };
    b'O' "Over" (a b) -> (a b a) => shuffle(2, &[0, 1, 0]);
    b'P' "Pick the value n deep" (n) -> (v)
        => make_fixed(1, 1, true, StackOperation::IndexedShuffle { handler: pick, order: get_pick_order });
    b'R' "Rotate" (a b c) -> (b c a) => shuffle(3, &[1, 2, 0]);
}

pub(super) fn push_depth<M: ExtendedMachine>(machine: &mut M) -> routine::Outcome<M> {
    let depth = machine.get_stack_depth();
    machine.push(depth);
    Ok(true)
}

fn pick(cx: &mut Context<'_>) -> Outcome {
    let Some(depth) = cx.pop_count() else { return Ok(false) };
    cx.push(cx.vm.thread.stack.peek(depth.try_into().unwrap_or(usize::MAX)));
    Ok(true)
}

fn get_pick_order(depth: i8) -> Option<Vec<usize>> {
    Some((0..=usize::try_from(depth).ok()?).chain([0]).collect())
}

fn roll(cx: &mut Context<'_>) -> Outcome {
    let count = cx.pop();
    let (depth, length) = (count.unsigned_abs(), cx.vm.thread.stack.len());
    if count >= 0 && depth >= length as u64 {
        cx.push(0);
        return Ok(true);
    }
    let padding_count = (depth + 1).saturating_sub(length as u64);
    cx.vm.reserve_stack(padding_count)?;
    // Under MODE, mutating the stack may move every value.
    let relocated_count = if cx.vm.thread.stack.as_vec_mut().is_some() { 0 } else { length };
    cx.charge_value_steps(depth as usize + relocated_count)?;
    cx.vm.thread.stack.mutate_values(|values| {
        if padding_count > 0 {
            values.splice(..0, (0..padding_count as usize).map(|_| 0));
        }
        let start = values.len() - 1 - depth as usize;
        rotate(&mut values[start..], count);
    });
    Ok(true)
}

/// Returns `None` if `count` is large enough to charge extra steps, which a shuffle does not.
fn get_roll_order(count: i8) -> Option<Vec<usize>> {
    let mut order: Vec<usize> = (0..=count.unsigned_abs().into()).collect();
    rotate(&mut order, count.into());
    (u64::from(count.unsigned_abs()) < VALUES_PER_STEP).then_some(order)
}

fn rotate<T>(values: &mut [T], count: i64) {
    if count < 0 { values.rotate_right(1) } else { values.rotate_left(1) }
}
