//! The stack stack. Compiled code accesses the second stack through three pointers in the frame,
//! and calls a helper to push or pop a stack.

use std::mem::offset_of;

use cranelift_codegen::ir::InstBuilder;
use cranelift_codegen::ir::condcodes::IntCC;

use super::{Emitter, WORD_SIZE};
use crate::native::{ExitReason, Frame, helpers};
use funge_ir::graph::Snapshot;
use funge_ir::values::Value;

const UNDER_TOP_OFFSET: usize = offset_of!(Frame, under_top);

impl Emitter<'_, '_> {
    pub(super) fn emit_pop_under(&mut self, value: Value) {
        let (top, bottom) =
            (self.load_field(UNDER_TOP_OFFSET), self.load_field(offset_of!(Frame, under_bottom)));
        let is_empty = self.builder.ins().icmp(IntCC::Equal, top, bottom);
        let (decremented_top, zero) = (
            self.add_immediate(top, -WORD_SIZE),
            self.add_immediate(self.frame, offset_of!(Frame, zero) as i64),
        );
        let [address, top] =
            [zero, top].map(|it| self.builder.ins().select(is_empty, it, decremented_top));
        self.store_field(UNDER_TOP_OFFSET, top);
        let popped_value = self.emit_load(address, 0);
        self.cache_value(value, popped_value);
    }

    pub(super) fn emit_push_under(&mut self, value: Value) {
        let (value, top) = (self.emit_value(value), self.load_field(UNDER_TOP_OFFSET));
        self.emit_store(value, top, 0);
        let incremented_top = self.add_immediate(top, WORD_SIZE);
        self.store_field(UNDER_TOP_OFFSET, incremented_top);
    }

    pub(super) fn emit_peek_under(&mut self, value: Value, depth: usize) {
        let top = self.load_field(UNDER_TOP_OFFSET);
        let peeked_value = self.emit_load(top, -WORD_SIZE * (depth as i64 + 1));
        self.cache_value(value, peeked_value);
    }

    /// Stores nothing until the helper succeeds, so that a failure can still take a side exit.
    pub(super) fn emit_push_stack(
        &mut self,
        outer_snapshot: &Snapshot,
        moved_values: &[Value],
        failure_snapshot: &Snapshot,
    ) {
        moved_values
            .iter()
            .chain(&failure_snapshot.pushed_values)
            .for_each(|&value| self.materialize_value(value));
        let transfer = self.begin_transfer(outer_snapshot, 0);
        let unused = self.emit_constant(0);
        let bottom = self.call_helper(helpers::push_stack, unused);
        let (stub, next_block) = (self.create_cold_block(), self.builder.create_block());
        self.builder.ins().brif(bottom, next_block, &[], stub, &[]);
        self.emit_stub(stub, failure_snapshot, &[], ExitReason::BufferFull);
        self.builder.switch_to_block(next_block);
        let (under_top, _) = self.finish_transfer(transfer);
        self.store_field(UNDER_TOP_OFFSET, under_top);
        (self.top, self.min_depth, self.cached_slots) = (bottom, 0, Vec::new());
    }

    pub(super) fn emit_pop_stack(&mut self, moved_values: &[Value], min_depth: usize) {
        moved_values.iter().for_each(|&value| self.materialize_value(value));
        let unused = self.emit_constant(0);
        let top = self.call_helper(helpers::pop_stack, unused);
        (self.top, self.min_depth, self.cached_slots) = (top, min_depth, Vec::new());
    }
}
