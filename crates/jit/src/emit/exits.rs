//! Lowers side exits and calls to the interpreter.

use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self, InstBuilder};
use cranelift_frontend::FunctionBuilder;

use super::{Emitter, ExitStub, FUEL_OFFSET, TOP_OFFSET, WORD_SIZE};
use crate::native::{ExitReason, Frame, MAX_EXIT_VALUES, SideExit};
use funge_ir::graph::{Exit, NodeId, ProgramPoint, Snapshot, Successor};

/// An exit with more links returns instead, and re-enters through the function's jump table.
const MAX_INLINE_LINKS: usize = 2;

impl<'a> Emitter<'a, '_> {
    /// Calls `emit_branch` with the stub block for `exit`. It must terminate the current block.
    pub(super) fn with_stub(
        &mut self,
        exit: &'a Exit,
        reason: ExitReason,
        emit_branch: impl FnOnce(&mut FunctionBuilder<'_>, ir::Block),
    ) {
        let is_reusable =
            |stub: &ExitStub<'_>| (stub.reason, stub.fuel, stub.exit) == (reason, self.fuel, exit);
        if let Some(stub) = self.last_stub.filter(is_reusable) {
            return emit_branch(self.builder, stub.block);
        }
        let block = self.create_cold_block();
        emit_branch(self.builder, block);
        self.emit_stub(block, &exit.snapshot, &exit.successors, reason);
        self.last_stub = Some(ExitStub { block, exit, reason, fuel: self.fuel });
    }

    pub(super) fn emit_check(&mut self, condition: ir::Value, stub: &mut Option<ir::Block>) {
        let stub = *stub.get_or_insert_with(|| self.create_cold_block());
        let next_block = self.builder.create_block();
        self.builder.ins().brif(condition, next_block, &[], stub, &[]);
        self.builder.switch_to_block(next_block);
    }

    pub(super) fn emit_stub(
        &mut self,
        stub: ir::Block,
        snapshot: &Snapshot,
        successors: &[Successor],
        reason: ExitReason,
    ) {
        self.builder.switch_to_block(stub);
        self.with_scope(|this| this.emit_side_exit(snapshot, successors, reason));
    }

    /// Stores only non-constant values in the frame. The rest of the state is in the `SideExit`.
    pub(super) fn emit_side_exit(
        &mut self,
        snapshot: &Snapshot,
        successors: &[Successor],
        reason: ExitReason,
    ) {
        let mut pushed_values = Vec::new();
        let remaining_slot_count = self.cached_slots.len().saturating_sub(snapshot.pop_count);
        assert!(
            remaining_slot_count + snapshot.pushed_values.len() <= MAX_EXIT_VALUES,
            "side exit exceeds MAX_EXIT_VALUES"
        );
        for slot in 0..remaining_slot_count + snapshot.pushed_values.len() {
            let value =
                slot.checked_sub(remaining_slot_count).map(|slot| snapshot.pushed_values[slot]);
            let constant = value.and_then(|value| self.job.graph.values.as_constant(value));
            if constant.is_none() {
                let value = match value {
                    Some(value) => self.emit_value(value),
                    None => self.cached_slots[slot],
                };
                self.store_field(offset_of!(Frame, exit_values) + slot * WORD_SIZE as usize, value);
            }
            pushed_values.push(constant);
        }
        let pop_count = snapshot.pop_count.saturating_sub(self.cached_slots.len());
        let exit_index = self.register_exit(
            snapshot,
            pop_count,
            pushed_values,
            self.resolve_links(successors),
            reason,
        );
        let exit_index = self.emit_constant(exit_index);
        self.jump_to_block(self.epilogue, [exit_index, self.fuel, self.top]);
    }

    /// Terminates a block before an unsupported instruction. With 1 to `MAX_INLINE_LINKS` links,
    /// the code spills the stack, calls the interpreter and resumes; otherwise it exits.
    pub(super) fn emit_interpreter_call(
        &mut self,
        Exit { snapshot, successors, binding: assumed_binding }: &Exit,
    ) {
        let links = self.resolve_links(successors);
        if !self.job.calls_interpreter || !(1..=MAX_INLINE_LINKS).contains(&links.len()) {
            return self.emit_side_exit(snapshot, successors, ExitReason::Unsupported);
        }
        let transfer = self.begin_transfer(snapshot, 0);
        let (top, _) = self.finish_transfer(transfer);
        self.store_field(TOP_OFFSET, top);
        self.store_field(FUEL_OFFSET, self.fuel);
        let exit_index =
            self.register_exit(snapshot, 0, Vec::new(), links.clone(), ExitReason::Unsupported);
        self.tables.side_exits[exit_index as usize].semantic =
            assumed_binding.map(|binding| binding.semantic);
        let (helper, index_value) =
            (self.load_field(offset_of!(Frame, follow_link)), self.emit_constant(exit_index));
        let next_entry = self.call_address(helper, index_value);
        for (index, &(_, entry)) in links.iter().enumerate() {
            let is_last = index + 1 == links.len();
            let mismatch_block =
                if is_last { self.create_cold_block() } else { self.builder.create_block() };
            let is_mismatch =
                self.builder.ins().icmp_imm_s(IntCC::NotEqual, next_entry, entry as i64);
            self.builder.ins().brif(
                is_mismatch,
                mismatch_block,
                &[],
                self.entry_blocks[entry],
                &[],
            );
            self.builder.switch_to_block(mismatch_block);
        }
        let index_value = self.emit_constant(exit_index);
        self.builder.ins().return_(&[index_value]);
    }

    fn resolve_links(&self, successors: &[Successor]) -> Vec<(ProgramPoint, usize)> {
        let get_entry = |node: NodeId| self.job.register_assignment.nodes[node].entry_index;
        successors.iter().filter_map(|it| it.link.zip(get_entry(it.node))).collect()
    }

    /// Appends a `SideExit` to the table, and returns its index.
    fn register_exit(
        &mut self,
        &Snapshot { point, step_count: steps, .. }: &Snapshot,
        pop_count: usize,
        pushed_values: Vec<Option<i64>>,
        links: Vec<(ProgramPoint, usize)>,
        reason: ExitReason,
    ) -> i64 {
        let cell_index = self.job.cell_flags.get_index(point.cursor.position).unwrap_or(0);
        self.tables.side_exits.push(SideExit {
            point,
            step_count: steps,
            pop_count,
            pushed_values,
            reason,
            cell_index,
            semantic: None,
            links,
        });
        self.tables.side_exits.len() as i64 - 1
    }

    pub(super) fn emit_epilogue(&mut self) {
        self.builder.set_cold_block(self.epilogue);
        self.builder.switch_to_block(self.epilogue);
        let &[exit_index, fuel, top] = self.builder.block_params(self.epilogue) else {
            unreachable!("expected 3 parameters")
        };
        self.store_field(FUEL_OFFSET, fuel);
        self.store_field(TOP_OFFSET, top);
        self.builder.ins().return_(&[exit_index]);
    }
}
