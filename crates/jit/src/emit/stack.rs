//! The stack: its top slots are cached in registers, and the rest is in the interpreter's vector.
//!
//! Compiled code never grows that vector. It maintains `top <= stack_limit`, which reserves
//! capacity for any node's maximum growth, so it needs a check only where `top` increases.

use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self, InstBuilder};

use super::{Emitter, WORD_SIZE};
use crate::native::Frame;
use funge_ir::graph::Snapshot;

/// The stack update on an edge between two nodes.
pub(super) struct StackTransfer {
    /// Top last. The first `spill_count` are stored in memory, ending at `top`.
    values: Vec<ir::Value>,
    spill_count: usize,
    top: ir::Value,
    may_grow: bool,
}

impl Emitter<'_, '_> {
    pub(super) fn read_stack_slot(&mut self, depth: usize) -> ir::Value {
        let Some(memory_depth) = depth.checked_sub(self.cached_slots.len()) else {
            return self.cached_slots[self.cached_slots.len() - 1 - depth];
        };
        let offset = -WORD_SIZE * (memory_depth as i64 + 1);
        if depth < self.min_depth {
            return self.emit_load(self.top, offset);
        }
        let address = self.add_immediate(self.top, offset);
        let bottom = self.load_field(offset_of!(Frame, bottom));
        let zero = self.add_immediate(self.frame, offset_of!(Frame, zero) as i64);
        let is_underflow = self.builder.ins().icmp(IntCC::SignedLessThan, address, bottom);
        let address = self.builder.ins().select(is_underflow, zero, address);
        self.emit_load(address, 0)
    }

    /// The stack depth at the start of the node.
    pub(super) fn emit_stack_depth(&mut self) -> ir::Value {
        let bottom = self.load_field(offset_of!(Frame, bottom));
        let byte_count = self.builder.ins().isub(self.top, bottom);
        let memory_depth = self.builder.ins().ushr_imm_u(byte_count, i64::from(WORD_SIZE.ilog2()));
        self.add_immediate(memory_depth, self.cached_slots.len() as i64)
    }

    /// Returns the condition that the depth at `snapshot` is at least `required_depth`, or `None`
    /// if that is statically known. Code emitted afterwards assumes the condition.
    pub(super) fn require_min_depth(
        &mut self,
        snapshot: &Snapshot,
        required_depth: usize,
    ) -> Option<ir::Value> {
        (self.min_depth.saturating_sub(snapshot.pop_count) + snapshot.pushed_values.len()
            < required_depth)
            .then(|| {
                self.min_depth = snapshot.pop_count + required_depth - snapshot.pushed_values.len();
                self.emit_depth_test(self.min_depth)
            })
    }

    /// Tests that the node began with at least `depth` values. `depth` exceeds the cached slots.
    pub(super) fn emit_depth_test(&mut self, depth: usize) -> ir::Value {
        let lowest_address =
            self.add_immediate(self.top, -WORD_SIZE * (depth - self.cached_slots.len()) as i64);
        let bottom = self.load_field(offset_of!(Frame, bottom));
        self.builder.ins().icmp(IntCC::SignedGreaterThanOrEqual, lowest_address, bottom)
    }

    /// Loads the values to transfer, without modifying the stack.
    pub(super) fn begin_transfer(
        &mut self,
        snapshot: &Snapshot,
        cached_slot_count: usize,
    ) -> StackTransfer {
        // The successor's `min_depth` guarantees that the values for its cached slots exist.
        let pop_count =
            snapshot.pop_count + cached_slot_count.saturating_sub(snapshot.pushed_values.len());
        let pop_count = pop_count.max(self.cached_slots.len());
        let mut values: Vec<_> = (snapshot.pop_count..pop_count)
            .rev()
            .map(|depth| self.read_stack_slot(depth))
            .collect();
        values.extend(snapshot.pushed_values.iter().map(|&value| self.emit_value(value)));
        let spill_count = values.len() - cached_slot_count;
        let drop_count = pop_count - self.cached_slots.len();
        let cannot_underflow = pop_count <= self.min_depth;
        let top = if cannot_underflow {
            self.subtract_immediate(self.top, WORD_SIZE * (drop_count as i64 - spill_count as i64))
        } else {
            let base = self.emit_top_after_pops(pop_count);
            self.add_immediate(base, WORD_SIZE * spill_count as i64)
        };
        let min_drop_count = pop_count.min(self.min_depth) - self.cached_slots.len();
        StackTransfer { values, spill_count, top, may_grow: spill_count > min_drop_count }
    }

    /// Returns the condition that the successor has enough capacity, unless no check is needed.
    pub(super) fn require_capacity(&mut self, transfer: &StackTransfer) -> Option<ir::Value> {
        (transfer.may_grow && !self.job.checks_pushes).then(|| self.emit_limit_test(transfer.top))
    }

    /// Stores the spilled values. Returns the new in-memory top and the cached slots.
    pub(super) fn finish_transfer(
        &mut self,
        transfer: StackTransfer,
    ) -> (ir::Value, Vec<ir::Value>) {
        let StackTransfer { mut values, spill_count, top, .. } = transfer;
        for (value, memory_depth) in values.drain(..spill_count).zip((1..=spill_count as i64).rev())
        {
            self.emit_store(value, top, -WORD_SIZE * memory_depth);
        }
        (top, values)
    }

    /// Tests that the stack has capacity for `push_count` pushes after `pop_count` pops.
    pub(super) fn emit_capacity_test(&mut self, pop_count: usize, push_count: usize) -> ir::Value {
        let base = self.emit_top_after_pops(pop_count);
        let register_count = self.cached_slots.len().saturating_sub(pop_count) + push_count;
        let top = self.add_immediate(base, WORD_SIZE * register_count as i64);
        self.emit_limit_test(top)
    }

    fn emit_limit_test(&mut self, top: ir::Value) -> ir::Value {
        let stack_limit = self.load_field(offset_of!(Frame, stack_limit));
        self.builder.ins().icmp(IntCC::SignedLessThanOrEqual, top, stack_limit)
    }

    /// The in-memory top after `pop_count` pops, clamped to the bottom.
    fn emit_top_after_pops(&mut self, pop_count: usize) -> ir::Value {
        let top = self.subtract_immediate(
            self.top,
            WORD_SIZE * pop_count.saturating_sub(self.cached_slots.len()) as i64,
        );
        if pop_count <= self.min_depth {
            return top;
        }
        let bottom = self.load_field(offset_of!(Frame, bottom));
        self.builder.ins().smax(top, bottom)
    }
}
