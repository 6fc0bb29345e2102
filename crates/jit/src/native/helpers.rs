//! The runtime functions that compiled code calls.
//!
//! # Safety
//! Each requires a frame whose pointers to the VM, the thread, the stacks and the streams are valid
//! and not aliased, as they are while [`super::Code`] runs.

use std::mem::MaybeUninit;

use funge_core::vm::Context;
use funge_core::vm::fingerprints::Formula;
use funge_core::vm::format_number;
use funge_core::vm::step::Machine;

use super::frame::{Frame, get_stack_pointers};
use crate::isolation::IsolatedHost;

/// A longer number may be outside [`funge_core::vm::HEADROOM_RANGE`], which the VM must record.
const MAX_DIGIT_COUNT: usize = 18;

/// The signature of a helper, which is also that of a compiled function.
pub type Helper = unsafe extern "C" fn(&mut Frame, i64) -> i64;

/// Implements `?`. It is compiled only if the VM makes a random choice.
pub unsafe extern "C" fn choose_random(frame: &mut Frame, count: i64) -> i64 {
    // SAFETY: the frame borrows the VM, and a random choice reallocates none of its buffers.
    unsafe { &mut *frame.vm }.choose_random(count as usize).unwrap_or(0) as i64
}

/// Whether the buffered input has a complete number with no preceding minus sign, followed by
/// enough bytes to detect a line ending.
pub unsafe extern "C" fn has_number(frame: &mut Frame, _unused: i64) -> i64 {
    let length = frame.input_end.addr() - frame.input.addr();
    // SAFETY: the range is the unread input of the console, which the frame borrows.
    let mut bytes = unsafe { std::slice::from_raw_parts(frame.input, length) }.iter();
    let first_byte = bytes.find(|&&byte| byte.is_ascii_digit() || byte == b'-');
    let is_terminated = first_byte != Some(&b'-')
        && bytes.by_ref().take(MAX_DIGIT_COUNT).any(|byte| !byte.is_ascii_digit());
    i64::from(is_terminated && bytes.len() > 0)
}

/// Implements `&`. Requires that [`has_number`] returned 1.
pub unsafe extern "C" fn input_number(frame: &mut Frame, _unused: i64) -> i64 {
    // SAFETY: the frame borrows the VM, and reading buffered input reallocates no buffer.
    let vm = unsafe { &mut *frame.vm };
    vm.console.input_offset = frame.input.addr() - vm.console.input.as_ptr().addr();
    let number = Context { vm, host: &mut IsolatedHost, observer: &mut () }.input_number();
    frame.input = vm.console.input.as_ptr().wrapping_add(vm.console.input_offset);
    number.ok().flatten().expect("`has_number` found a complete number")
}

/// Implements `{`: pushes an empty stack and returns its bottom. The caller then sets `under_top`.
/// Returns 0 at the memory limit, or if a thread other than the VM's current one must allocate.
pub unsafe extern "C" fn push_stack(frame: &mut Frame, _unused: i64) -> i64 {
    let (vm, thread) = (frame.vm, frame.thread);
    // SAFETY: the frame borrows the thread and the VM, and their references do not overlap.
    // Moving a stack does not move its heap buffer.
    unsafe {
        frame.release_under_stack(&mut *thread);
        let is_current = thread == &raw mut (*vm).thread;
        if !((*thread).push_spare_stack() || is_current && (*vm).push_stack().is_ok()) {
            return 0;
        }
    }
    (frame.under_bottom, frame.under_limit) = (frame.bottom, frame.stack_limit);
    // SAFETY: as above.
    let stack = unsafe { &mut (*thread).stack };
    [frame.bottom, _, frame.stack_limit] =
        get_stack_pointers(stack).expect("a new stack is in LIFO mode");
    frame.bottom.expose_provenance() as i64
}

/// Implements `}`: drops the top stack, and returns the top pointer of the second stack.
pub unsafe extern "C" fn pop_stack(frame: &mut Frame, _unused: i64) -> i64 {
    // SAFETY: as in `push_stack`.
    let thread = unsafe { &mut *frame.thread };
    let top = frame.under_top;
    (frame.bottom, frame.stack_limit) = (frame.under_bottom, frame.under_limit);
    thread.pop_stack();
    frame.borrow_under_stack(thread);
    top.expose_provenance() as i64
}

/// Stores `frame.operands[0]` in the cell at `index`, and updates Funge-space's caches.
pub unsafe extern "C" fn replace_cell(frame: &mut Frame, index: i64) -> i64 {
    // SAFETY: the frame borrows the VM, and a store inside the array does not reallocate it.
    unsafe { &mut *frame.vm }.space.replace_in_array(index as usize, frame.operands[0]);
    0
}

/// Implements `.`.
///
/// # Safety
/// `frame.output` must have capacity for the longest number.
pub unsafe extern "C" fn output_number(frame: &mut Frame, value: i64) -> i64 {
    // SAFETY: the caller has checked the capacity, and the buffer is not aliased.
    let buffer = unsafe { &mut *frame.output.cast::<MaybeUninit<_>>() };
    frame.output = frame.output.wrapping_add(format_number(value, buffer.write([0; _])));
    0
}

/// Applies `formula` to `frame.operands` in place.
///
/// # Safety
/// `formula` must be the exposed address of a static [`Formula`].
pub unsafe extern "C" fn apply_formula(frame: &mut Frame, formula: i64) -> i64 {
    // SAFETY: guaranteed by the caller.
    let formula = unsafe { &*std::ptr::with_exposed_provenance::<Formula>(formula as usize) };
    (formula.apply)(&mut frame.operands);
    0
}
