//! The stack stack: `{`, `}` and `u`. On every stack of a thread, pushes and pops use the ends
//! selected by MODE.

use std::mem::replace;

use super::thread::STACK_OVERHEAD;
use super::{Stack, StackEnds, Stop, Thread, Vm};
use crate::Vector;
use crate::vm::fingerprints::operands::VALUES_PER_STEP;

/// The minimum capacity, in values, of a stack created by `{`.
pub const MIN_BLOCK_CAPACITY: usize = 16;
/// Many programs stay within one or two blocks, and compiled code is fastest with spare capacity.
const OUTER_BLOCK_COUNT: usize = 3;
const OUTER_BLOCK_CAPACITY: usize = 128;

impl Vm {
    pub(super) fn begin_block(&mut self, count: i64, offset: Vector) -> Result<(), Stop> {
        let dimension_count = self.dialect.language.dimension_count();
        let (moved_count, zero_count) = split_count(count);
        self.reserve_stack(zero_count + dimension_count as u64)?;
        if !self.thread.has_spare_stack(moved_count) {
            self.allocate_spare_stack(moved_count)?;
        }
        self.charge_transfer_steps(moved_count + zero_count)?;
        self.thread.begin_block(count, offset, dimension_count);
        Ok(())
    }

    pub(super) fn end_block(&mut self, count: i64) -> Result<(), Stop> {
        let dimension_count = self.dialect.language.dimension_count();
        let (moved_count, _) = split_count(count);
        let popped_count =
            self.thread.under_stacks.last().map_or(0, Stack::len).min(dimension_count);
        self.reserve_under_stack(moved_count.saturating_sub(popped_count as u64))?;
        self.charge_transfer_steps(moved_count)?;
        self.thread.end_block(count, dimension_count);
        Ok(())
    }

    pub(super) fn transfer_under(&mut self, count: i64) -> Result<(), Stop> {
        let (to_top_count, to_under_count) = split_count(count);
        self.reserve_stack(to_top_count)?;
        self.reserve_under_stack(to_under_count)?;
        self.charge_transfer_steps(to_top_count + to_under_count)?;
        let Thread { stack: top_stack, under_stacks, .. } = &mut self.thread;
        let Some(under_stack) = under_stacks.last_mut() else { return Ok(()) };
        under_stack.set_ends(top_stack.get_ends());
        (0..to_top_count).for_each(|_| top_stack.push(under_stack.pop()));
        (0..to_under_count).for_each(|_| under_stack.push(top_stack.pop()));
        under_stack.set_ends(StackEnds::default());
        Ok(())
    }

    /// Pushes an empty stack, as `{` does. For compiled code, which transfers the values itself.
    #[inline]
    #[doc(hidden)]
    pub fn push_stack(&mut self) -> Result<(), Stop> {
        if !self.thread.has_spare_stack(0) {
            self.allocate_spare_stack(0)?;
        }
        self.thread.push_spare_stack();
        Ok(())
    }

    /// Ensures that the next spare stack has capacity for `count` values.
    #[inline(never)]
    fn allocate_spare_stack(&mut self, count: u64) -> Result<(), Stop> {
        let mut stack = match self.thread.spare_stacks.pop() {
            Some(spare) => spare,
            None => {
                let is_outer =
                    self.thread.under_stacks.len() < OUTER_BLOCK_COUNT && self.thread.id == 0;
                let capacity = if is_outer { OUTER_BLOCK_CAPACITY } else { MIN_BLOCK_CAPACITY };
                self.charge_memory(STACK_OVERHEAD + capacity * size_of::<i64>())?;
                Stack::with_capacity(capacity)
            }
        };
        if let Some(capacity) = self.charge_growth(0, stack.capacity(), count)? {
            stack.grow(capacity).then_some(()).ok_or(Stop::MemoryLimit)?;
        }
        self.thread.spare_stacks.push(stack);
        Ok(())
    }

    /// Charges steps for `count` values. Under MODE, switching stacks may also move every value.
    #[inline]
    fn charge_transfer_steps(&mut self, count: u64) -> Result<(), Stop> {
        let thread = &self.thread;
        let relocated_count = match thread.stack.get_ends() == StackEnds::default() {
            true => 0,
            false => thread.stack.len() + thread.under_stacks.last().map_or(0, Stack::len),
        };
        self.charge_steps((count + relocated_count as u64) / VALUES_PER_STEP)
    }

    #[inline]
    fn reserve_under_stack(&mut self, additional: u64) -> Result<(), Stop> {
        let Some(under_stack) = self.thread.under_stacks.last() else { return Ok(()) };
        let capacity = self.charge_growth(under_stack.len(), under_stack.capacity(), additional)?;
        let growth = capacity.zip(self.thread.under_stacks.last_mut());
        growth
            .is_none_or(|(capacity, under_stack)| under_stack.grow(capacity))
            .then_some(())
            .ok_or(Stop::MemoryLimit)
    }
}

// The stacks are swapped before any value is moved: copying a stack just after its length has
// changed stalls the processor. Between steps, only the top stack can be in queue representation.
impl Thread {
    /// Whether `{` needs no allocation and no extra steps, on a LIFO stack of `depth` values.
    #[inline(always)]
    pub(super) fn can_begin_block(&self, count: i64, depth: usize, dimension_count: usize) -> bool {
        let (moved_count, zero_count) = split_count(count);
        moved_count + zero_count < VALUES_PER_STEP
            && depth + zero_count as usize + dimension_count <= self.stack.capacity()
            && self.has_spare_stack(moved_count)
    }

    /// Whether `}` needs no allocation and no extra steps.
    #[inline(always)]
    pub(super) fn can_end_block(&self, count: i64, dimension_count: usize) -> bool {
        let (moved_count, _) = split_count(count);
        let has_capacity = |under_stack: &Stack| {
            under_stack.len().saturating_sub(dimension_count) + moved_count as usize
                <= under_stack.capacity()
        };
        moved_count < VALUES_PER_STEP && self.under_stacks.last().is_some_and(has_capacity)
    }

    /// Requires a spare stack, and enough capacity in both stacks.
    #[inline(always)]
    pub(super) fn begin_block(&mut self, count: i64, offset: Vector, dimension_count: usize) {
        let (moved_count, zero_count) = split_count(count);
        self.push_spare_stack();
        let Self { stack: top_stack, under_stacks, storage_offset, .. } = self;
        let under_stack = under_stacks.last_mut().expect("`push_spare_stack` added an under stack");
        top_stack.set_ends(under_stack.get_ends());
        move_block(under_stack, top_stack, moved_count as usize);
        (0..zero_count).for_each(|_| under_stack.push(0));
        let Vector { x, y, z } = replace(storage_offset, offset);
        under_stack.push(x);
        if dimension_count > 1 {
            under_stack.push(y);
        }
        if dimension_count > 2 {
            under_stack.push(z);
        }
        under_stack.set_ends(StackEnds::default());
    }

    /// Requires an under stack with enough capacity.
    #[inline(always)]
    pub(super) fn end_block(&mut self, count: i64, dimension_count: usize) {
        let (moved_count, discard_count) = split_count(count);
        self.move_top_to_spares();
        let Self { stack: under_stack, spare_stacks, storage_offset, .. } = self;
        let top_stack = spare_stacks.last_mut().expect("the top stack was moved to `spare_stacks`");
        under_stack.set_ends(top_stack.get_ends());
        storage_offset.z = if dimension_count > 2 { under_stack.pop() } else { 0 };
        storage_offset.y = if dimension_count > 1 { under_stack.pop() } else { 0 };
        storage_offset.x = under_stack.pop();
        under_stack.discard(discard_count);
        move_block(top_stack, under_stack, moved_count as usize);
        self.recycle_last_spare();
    }

    /// As [`Vm::push_stack`], without allocating a stack. Returns `false` if there is no spare one.
    #[inline(always)]
    #[doc(hidden)]
    pub fn push_spare_stack(&mut self) -> bool {
        shift_stacks(&mut self.spare_stacks, &mut self.stack, &mut self.under_stacks)
    }

    /// Drops the top stack, as `}` does. For compiled code, which transfers the values itself.
    #[inline]
    #[doc(hidden)]
    pub fn pop_stack(&mut self) {
        self.move_top_to_spares();
        self.recycle_last_spare();
    }

    #[inline(always)]
    fn has_spare_stack(&self, capacity: u64) -> bool {
        self.spare_stacks.last().is_some_and(|spare| capacity <= spare.capacity() as u64)
    }

    /// Moves the top stack to `spare_stacks` without clearing it.
    #[inline(always)]
    fn move_top_to_spares(&mut self) {
        shift_stacks(&mut self.under_stacks, &mut self.stack, &mut self.spare_stacks);
    }
}

/// Pops `from` into `top`, and pushes the previous `top` to `to`. `false` if `from` is empty.
#[inline(always)]
fn shift_stacks(from: &mut Vec<Stack>, top_stack: &mut Stack, to: &mut Vec<Stack>) -> bool {
    to.reserve(1);
    from.pop().map(|next| to.push(replace(top_stack, next))).is_some()
}

/// Returns `(count, 0)` for a positive `count`, and `(0, -count)` for a negative one.
fn split_count(count: i64) -> (u64, u64) {
    (count.max(0).unsigned_abs(), count.min(0).unsigned_abs())
}

/// Moves `count` values from `from` to `to` in the same order, with zeros on underflow.
#[inline(always)]
fn move_block(from: &mut Stack, to: &mut Stack, count: usize) {
    if count <= 1 {
        (0..count).for_each(|_| to.push(from.pop()));
    } else {
        move_long_block(from, to, count);
    }
}

fn move_long_block(from: &mut Stack, to: &mut Stack, count: usize) {
    if let (Some(from), Some(to)) = (from.as_vec_mut(), to.as_vec_mut()) {
        let available_count = count.min(from.len());
        to.resize(to.len() + count - available_count, 0);
        let remaining_length = from.len() - available_count;
        to.extend(from[remaining_length..].iter().copied());
        from.truncate(remaining_length);
    } else {
        let values: Vec<i64> = (0..count).map(|_| from.pop()).collect();
        values.into_iter().rev().for_each(|value| to.push(value));
    }
}
