//! The VM state that compiled code accesses: borrowed before it runs, and written back afterwards.

use std::mem::MaybeUninit;
use std::ptr::{null, null_mut};

use funge_core::Vm;
use funge_core::vm::fingerprints::Operands;
use funge_core::vm::{Console, OUTPUT_FLUSH_THRESHOLD, Stack, Thread};

use super::helpers::Helper;
use super::{Code, Entry, MAX_EXIT_VALUES, SideExit, links};

/// Small enough that decrementing the fuel cannot overflow.
const MAX_FUEL: u64 = i64::MAX as u64 / 2;

/// The inputs and outputs of compiled code.
#[repr(C)]
pub struct Frame {
    pub cells: *mut i64,
    /// Decremented by each step. A back edge exits once it is negative.
    pub fuel: i64,
    /// Below this fuel, the thread must yield before it accesses a cell or a stream.
    pub yield_threshold: i64,
    pub bottom: *mut i64,
    /// One past the last in-memory value. On entry, the cached slots start here.
    pub top: *mut i64,
    pub stack_limit: *mut i64,
    /// The bottom, top and limit of the second stack; null if there is none.
    pub under_bottom: *mut i64,
    pub under_top: *mut i64,
    pub under_limit: *mut i64,
    /// Always 0. A stack underflow loads from this field.
    pub zero: i64,
    pub output: *mut u8,
    pub output_end: *mut u8,
    pub input: *const u8,
    pub input_end: *const u8,
    /// Takes a side exit's index, executes the next step, and returns the entry at which to resume.
    pub follow_link: Helper,
    /// The type-erased context of `follow_link`.
    pub(super) link_context: *mut (),
    pub(super) vm: *mut Vm,
    /// The VM's current thread, or a thread that the scheduler owns.
    pub(super) thread: *mut Thread,
    /// The fuel on entry.
    initial_fuel: i64,
    pub operands: Operands,
    pub exit_values: [MaybeUninit<i64>; MAX_EXIT_VALUES],
}

impl Frame {
    /// The stream and stack pointers are null until they are borrowed.
    #[inline(always)]
    pub(super) fn new(vm: &mut Vm) -> Self {
        Self {
            cells: vm.space.as_mut_ptr(),
            fuel: 0,
            yield_threshold: 0,
            bottom: null_mut(),
            top: null_mut(),
            stack_limit: null_mut(),
            under_bottom: null_mut(),
            under_top: null_mut(),
            under_limit: null_mut(),
            zero: 0,
            output: null_mut(),
            output_end: null_mut(),
            input: null(),
            input_end: null(),
            follow_link: links::reject_link,
            link_context: null_mut(),
            vm,
            thread: null_mut(),
            initial_fuel: 0,
            operands: Operands::default(),
            exit_values: [MaybeUninit::uninit(); _],
        }
    }

    #[inline(always)]
    pub(super) fn borrow_streams(&mut self, console: &mut Console) {
        // The interpreter writes the byte that fills the buffer, and flushes it.
        let capacity = (OUTPUT_FLUSH_THRESHOLD - 1).saturating_sub(console.output.len());
        console.output.reserve(capacity);
        let output = console.output.spare_capacity_mut()[..capacity].as_mut_ptr_range();
        let input = console.input[console.input_offset..].as_ptr_range();
        (self.output, self.output_end) = (output.start.cast(), output.end.cast());
        (self.input, self.input_end) = (input.start, input.end);
    }

    /// # Safety
    /// The frame must have borrowed from `console`, and only compiled code may have used it since.
    #[inline(always)]
    pub(super) unsafe fn release_streams(&self, console: &mut Console) {
        // SAFETY: the code has initialised each new byte, within the capacity.
        unsafe { console.output.set_len(self.output.addr() - console.output.as_ptr().addr()) };
        console.input_offset = self.input.addr() - console.input.as_ptr().addr();
    }

    /// Prepares the frame for `entry`; see [`super::Session::run`] for `fuel` and
    /// `safe_step_count`. Returns `None` if the stack's depth, capacity or mode is unsupported.
    #[inline(always)]
    pub(super) fn borrow_stacks(
        &mut self,
        thread: &mut Thread,
        code: &Code,
        entry: usize,
        [fuel, safe_step_count]: [u64; 2],
    ) -> Option<()> {
        let Entry { min_depth, cached_slot_count } = code.entries[entry];
        let (stack, capacity) = thread.stack.as_allocated_vec_mut()?;
        let (depth, stack_limit) = (stack.len(), capacity.checked_sub(code.headroom)?);
        if depth < min_depth || depth - cached_slot_count > stack_limit {
            return None;
        }
        let (fuel, safe_step_count) =
            (fuel.min(MAX_FUEL) as i64, safe_step_count.min(MAX_FUEL) as i64);
        (self.initial_fuel, self.fuel, self.yield_threshold) = (fuel, fuel, fuel - safe_step_count);
        self.bottom = stack.as_mut_ptr();
        self.top = self.bottom.wrapping_add(depth - cached_slot_count);
        self.stack_limit = self.bottom.wrapping_add(stack_limit);
        self.borrow_under_stack(thread);
        Some(())
    }

    /// Returns the number of steps that the code executed.
    ///
    /// # Safety
    /// The frame must have borrowed from `thread`, and the code must have just reached `exit`.
    #[inline(always)]
    pub(super) unsafe fn release_stacks(&self, thread: &mut Thread, exit: &SideExit) -> u64 {
        self.release_under_stack(thread);
        let stack = thread.stack.as_vec_mut().expect("compiled code runs only on a LIFO stack");
        set_top(stack, self.top, exit.pop_count);
        if !exit.pushed_values.is_empty() {
            // SAFETY: the side exit stores each non-constant value in the frame.
            stack.extend(exit.pushed_values.iter().zip(&self.exit_values).map(
                |(constant, stored)| constant.unwrap_or_else(|| unsafe { stored.assume_init() }),
            ));
        }
        (self.initial_fuel - self.fuel) as u64 + exit.step_count
    }

    #[inline(always)]
    pub(super) fn borrow_under_stack(&mut self, thread: &mut Thread) {
        [self.under_bottom, self.under_top, self.under_limit] =
            thread.under_stacks.last_mut().and_then(get_stack_pointers).unwrap_or([null_mut(); 3]);
    }

    /// Sets the length of the second stack from `under_top`.
    #[inline(always)]
    pub(super) fn release_under_stack(&self, thread: &mut Thread) {
        if let Some(values) = thread.under_stacks.last_mut().and_then(Stack::as_vec_mut) {
            set_top(values, self.under_top, 0);
        }
    }
}

/// The bottom, the top and the end of the capacity of `stack`.
#[inline(always)]
pub(super) fn get_stack_pointers(stack: &mut Stack) -> Option<[*mut i64; 3]> {
    let (values, capacity) = stack.as_allocated_vec_mut()?;
    let bottom = values.as_mut_ptr();
    Some([bottom, bottom.wrapping_add(values.len()), bottom.wrapping_add(capacity)])
}

/// Sets the length of `values` so that it ends `pop_count` values below `top`.
#[inline(always)]
fn set_top(values: &mut Vec<i64>, top: *mut i64, pop_count: usize) {
    let length = top.addr().wrapping_sub(values.as_ptr().addr()) / size_of::<i64>();
    assert!(length <= values.capacity(), "`top` is outside the stack's allocation");
    // SAFETY: all values below `top` are initialised, and `top` is within the capacity.
    unsafe { values.set_len(length.saturating_sub(pop_count)) };
}
