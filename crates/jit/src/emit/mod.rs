//! Lowers a graph to one Cranelift function, `fn(frame, entry) -> side exit index`.
//!
//! Cranelift's optimiser is disabled. Expressions are emitted at their first use, and constants are
//! rematerialised at each use so that they occupy no register.

mod division;
mod effects;
mod exits;
mod expressions;
mod stack;
mod stack_stack;

use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{
    self, BlockArg, InstBuilder, JumpTableData, MemFlagsData, SourceLoc, StackSlotData,
    StackSlotKind,
};
use cranelift_frontend::{FunctionBuilder, Switch};

use crate::native::{ExitReason, Frame, SideTables};
use funge_ir::graph::{Block, BlockId, Exit, Graph, NodeId, ROOT, Snapshot, Terminator};
use funge_ir::profile::cell_flags::CellFlagTable;
use funge_ir::register_assignment::RegisterAssignment;
use funge_ir::values::Value;
use index_vec::IndexVec;

/// The source location that tags the header of the hottest loop.
pub const HOTTEST_LOOP_SRCLOC: u32 = 1;

const WORD_SIZE: i64 = size_of::<i64>() as i64;
const FUEL_OFFSET: usize = offset_of!(Frame, fuel);
const TOP_OFFSET: usize = offset_of!(Frame, top);
const TRUSTED_ACCESS: MemFlagsData = MemFlagsData::trusted();

pub struct CompilationJob<'a> {
    pub graph: &'a Graph,
    pub register_assignment: &'a RegisterAssignment,
    pub cell_flags: &'a CellFlagTable,
    /// Whether pushes have their own guards.
    pub checks_pushes: bool,
    /// Whether a store that changes a cell from or to blank updates Funge-space's caches.
    pub updates_caches: bool,
    /// Whether unsupported instructions call the interpreter. Requires a single thread.
    pub calls_interpreter: bool,
}

/// Returns the data that the function references, which must outlive it.
pub fn emit_function(job: &CompilationJob<'_>, builder: &mut FunctionBuilder<'_>) -> SideTables {
    let start_block = builder.create_block();
    builder.append_block_params_for_function_params(start_block);
    builder.switch_to_block(start_block);
    let &[frame, entry] = builder.block_params(start_block) else {
        unreachable!("expected 2 parameters")
    };
    let slot_data =
        StackSlotData::new(StackSlotKind::ExplicitSlot, WORD_SIZE as u32, WORD_SIZE.ilog2() as u8);
    let frame_slot = builder.create_sized_stack_slot(slot_data);
    builder.ins().stack_store(I64, frame, frame_slot, 0);
    let frame = builder.ins().stack_load(I64, I64, frame_slot, 0);
    let cells = builder.ins().load(I64, TRUSTED_ACCESS, frame, offset_of!(Frame, cells) as i32);
    let entry_blocks =
        job.register_assignment.iter_entries().map(|_| builder.create_block()).collect();
    let epilogue = create_block_with_parameters(builder, 3);
    let header_blocks = (job.register_assignment.nodes.iter())
        .map(|node| {
            node.rank.map(|_| {
                create_block_with_parameters(
                    builder,
                    2 + node.cached_slot_count + node.promoted_cells.len(),
                )
            })
        })
        .collect();
    let mut emitter = Emitter {
        job,
        builder,
        frame,
        frame_slot,
        cells,
        entry_blocks,
        header_blocks,
        hottest_loop: job.register_assignment.find_hottest_loop(job.graph),
        epilogue,
        tables: SideTables::default(),
        node: ROOT,
        // Placeholders: each entry and each node sets `fuel` and `top`.
        fuel: frame,
        top: frame,
        min_depth: 0,
        cached_slots: Vec::new(),
        value_cache: vec![None; job.graph.values.get_count()],
        emission_order: Vec::new(),
        cell_values: Vec::new(),
        deferred_loads: Vec::new(),
        last_stub: None,
    };
    emitter.emit_entry_dispatch(entry);
    for &node in &job.register_assignment.order {
        let location = if Some(node) == emitter.hottest_loop { HOTTEST_LOOP_SRCLOC } else { 0 };
        emitter.builder.set_srcloc(SourceLoc::new(location));
        emitter.emit_node(node);
    }
    emitter.emit_epilogue();
    emitter.builder.seal_all_blocks();
    emitter.tables
}

struct Emitter<'a, 'f> {
    job: &'a CompilationJob<'a>,
    builder: &'a mut FunctionBuilder<'f>,
    frame: ir::Value,
    /// Calls reload the frame pointer from this slot. A value that is fixed to an argument register
    /// and is live across a call would need register moves in every loop.
    frame_slot: ir::StackSlot,
    cells: ir::Value,
    /// These have no parameters, and load their state from the frame.
    entry_blocks: Vec<ir::Block>,
    /// Their parameters are the fuel, the in-memory top, the cached slots and the promoted cells.
    header_blocks: IndexVec<NodeId, Option<ir::Block>>,
    hottest_loop: Option<NodeId>,
    epilogue: ir::Block,
    tables: SideTables,

    node: NodeId,
    fuel: ir::Value,
    top: ir::Value,
    /// The minimum stack depth at the start of the node.
    min_depth: usize,
    /// The top values of the stack, which are in registers; top last.
    cached_slots: Vec<ir::Value>,
    /// The values emitted on the path to the current block, indexed by IR value.
    value_cache: Vec<Option<ir::Value>>,
    emission_order: Vec<Value>,
    /// The known values of cells, by cell index; newest last.
    cell_values: Vec<(usize, CellValue)>,
    /// The result and the cell index of each load that is deferred until its first use.
    deferred_loads: Vec<(Value, usize)>,
    last_stub: Option<ExitStub<'a>>,
}

/// The code of a side exit, which the guards of one step share.
#[derive(Clone, Copy)]
struct ExitStub<'a> {
    block: ir::Block,
    exit: &'a Exit,
    reason: ExitReason,
    fuel: ir::Value,
}

#[derive(Clone, Copy)]
enum CellValue {
    Register(ir::Value),
    Value(Value),
}

impl<'a> Emitter<'a, '_> {
    fn emit_entry_dispatch(&mut self, entry: ir::Value) {
        let assignment = self.job.register_assignment;
        let dfg = &mut self.builder.func.dfg;
        let calls: Vec<_> =
            self.entry_blocks.iter().map(|&entry| dfg.block_call(entry, &[])).collect();
        if let [only_block] = self.entry_blocks[..] {
            self.jump_to_block(only_block, []);
        } else {
            let table = self.builder.create_jump_table(JumpTableData::new(calls[0], &calls));
            let entry = self.builder.ins().ireduce(I32, entry);
            self.builder.ins().br_table(entry, table);
        }
        for (entry, node) in assignment.iter_entries().enumerate() {
            self.builder.switch_to_block(self.entry_blocks[entry]);
            let [fuel, top] = [FUEL_OFFSET, TOP_OFFSET].map(|offset| self.load_field(offset));
            let slots = 0..assignment.nodes[node].cached_slot_count as i64;
            let cached_slots = slots.map(|slot| self.emit_load(top, slot * WORD_SIZE)).collect();
            self.with_scope(|this| this.jump_to_node(node, fuel, top, cached_slots));
        }
    }

    fn emit_node(&mut self, node: NodeId) {
        let header_block = self.header_blocks[node].expect("a compiled node has a header block");
        let assignment = &self.job.register_assignment.nodes[node];
        self.builder.switch_to_block(header_block);
        let parameters = self.builder.block_params(header_block);
        let (cached_slots, promoted_cells) = parameters[2..].split_at(assignment.cached_slot_count);
        (self.node, self.fuel, self.top) = (node, parameters[0], parameters[1]);
        (self.min_depth, self.cached_slots) = (assignment.min_depth, cached_slots.to_vec());
        self.cell_values = assignment
            .promoted_cells
            .iter()
            .copied()
            .zip(promoted_cells.iter().copied().map(CellValue::Register))
            .collect();
        self.emit_tree(self.job.graph.nodes[node].blocks[0]);
    }

    fn emit_tree(&mut self, block: BlockId) {
        let block = &self.job.graph.blocks[block];
        self.with_scope(|this| {
            block.effects.iter().for_each(|effect| this.emit_effect(effect));
            this.emit_terminator(block);
        });
    }

    /// Runs `emit_body` and restores the emitter's state, so that later code reuses no value of it.
    fn with_scope(&mut self, emit_body: impl FnOnce(&mut Self)) {
        let (emitted_count, cell_value_count, deferred_count) =
            (self.emission_order.len(), self.cell_values.len(), self.deferred_loads.len());
        let outer_state =
            (self.fuel, self.min_depth, self.top, self.cached_slots.clone(), self.last_stub);
        emit_body(self);
        self.emission_order
            .drain(emitted_count..)
            .for_each(|value| self.value_cache[value.index()] = None);
        self.cell_values.truncate(cell_value_count);
        self.deferred_loads.truncate(deferred_count);
        (self.fuel, self.min_depth, self.top, self.cached_slots, self.last_stub) = outer_state;
    }

    fn emit_terminator(&mut self, block: &'a Block) {
        match &block.terminator {
            Terminator::Branch { condition, arms, .. } => self.emit_branch(*condition, *arms),
            Terminator::Switch { value, cases, default_exit } => {
                self.emit_switch(*value, cases, default_exit)
            }
            Terminator::Jump(target, snapshot) => {
                self.emit_jump(*target, snapshot, block.execution_count)
            }
            Terminator::Exit(exit) => self.emit_interpreter_call(exit),
            Terminator::Unterminated => unreachable!("every reachable block has a terminator"),
        }
    }

    /// Cranelift makes a branch's second target the fall-through, so the hotter arm goes there.
    fn emit_branch(&mut self, condition: Value, mut arms: [BlockId; 2]) {
        let execution_counts = arms.map(|arm| self.job.graph.blocks[arm].execution_count);
        let is_reversed = execution_counts[0] > execution_counts[1];
        if is_reversed {
            arms.reverse();
        }
        let condition = self.emit_test(condition, is_reversed);
        let arm_blocks = arms.map(|_| self.builder.create_block());
        self.builder.ins().brif(condition, arm_blocks[0], &[], arm_blocks[1], &[]);
        for (arm_block, arm) in arm_blocks.into_iter().zip(arms) {
            self.builder.switch_to_block(arm_block);
            self.emit_tree(arm);
        }
    }

    fn emit_switch(&mut self, value: Value, cases: &[(i64, BlockId)], default_exit: &'a Exit) {
        let value = self.emit_value(value);
        let mut switch = Switch::new();
        let arm_blocks: Vec<_> = cases.iter().map(|_| self.builder.create_block()).collect();
        for (&(number, _), &arm_block) in cases.iter().zip(&arm_blocks) {
            switch.set_entry((number as u64).into(), arm_block);
        }
        self.with_stub(default_exit, ExitReason::GuardFailed, |builder, stub| {
            switch.emit(builder, value, stub);
        });
        for (&(_, arm), arm_block) in cases.iter().zip(arm_blocks) {
            self.builder.switch_to_block(arm_block);
            self.emit_tree(arm);
        }
    }

    fn emit_jump(&mut self, target: NodeId, snapshot: &Snapshot, execution_count: u32) {
        if self.header_blocks[target].is_none() {
            return self.emit_side_exit(snapshot, &[], ExitReason::Finished);
        }
        let successor = &self.job.register_assignment.nodes[target];
        snapshot.pushed_values.iter().for_each(|&value| self.materialize_value(value));
        let fuel = self.subtract_immediate(self.fuel, snapshot.step_count as i64);
        let mut stub = None;
        self.with_scope(|this| {
            if let Some(has_min_depth) = this.require_min_depth(snapshot, successor.min_depth) {
                this.emit_check(has_min_depth, &mut stub);
            }
            let transfer = this.begin_transfer(snapshot, successor.cached_slot_count);
            if let Some(has_capacity) = this.require_capacity(&transfer) {
                this.emit_check(has_capacity, &mut stub);
            }
            if this.job.register_assignment.is_back_edge(this.node, target) {
                let has_fuel =
                    this.builder.ins().icmp_imm_s(IntCC::SignedGreaterThanOrEqual, fuel, 0);
                if stub.is_none() && this.is_tight_loop(target, execution_count) {
                    // With a stub that is not cold, the conditional branch can be the back edge.
                    stub = Some(this.builder.create_block());
                }
                this.emit_check(has_fuel, &mut stub);
            }
            let (top, cached_slots) = this.finish_transfer(transfer);
            this.jump_to_node(target, fuel, top, cached_slots);
        });
        if let Some(stub) = stub {
            // The stub uses the new fuel, which ends the live range of the old value.
            self.fuel = fuel;
            self.emit_stub(
                stub,
                &Snapshot { step_count: 0, ..snapshot.clone() },
                &[],
                ExitReason::Finished,
            );
        }
    }

    /// Whether a self-loop with `execution_count` covers 7/8 of the hottest loop's iterations.
    fn is_tight_loop(&self, target: NodeId, execution_count: u32) -> bool {
        let iteration_count =
            self.job.graph.iter_blocks(target).next().map_or(0, |block| block.execution_count);
        self.node == target
            && self.hottest_loop == Some(target)
            && execution_count >= iteration_count - iteration_count / 8
    }

    fn jump_to_node(
        &mut self,
        node: NodeId,
        fuel: ir::Value,
        top: ir::Value,
        cached_slots: Vec<ir::Value>,
    ) {
        let mut arguments = vec![fuel, top];
        arguments.extend(cached_slots);
        arguments.extend(
            self.job.register_assignment.nodes[node]
                .promoted_cells
                .iter()
                .map(|&cell| self.get_cell_value(cell)),
        );
        self.jump_to_block(
            self.header_blocks[node].expect("a compiled node has a header block"),
            arguments,
        );
    }

    fn jump_to_block(&mut self, block: ir::Block, arguments: impl IntoIterator<Item = ir::Value>) {
        let arguments: Vec<_> = arguments.into_iter().map(BlockArg::Value).collect();
        self.builder.ins().jump(block, &arguments);
    }

    fn create_cold_block(&mut self) -> ir::Block {
        let block = self.builder.create_block();
        self.builder.set_cold_block(block);
        block
    }

    fn emit_load(&mut self, address: ir::Value, offset: i64) -> ir::Value {
        let (address, offset) = self.legalize_offset(address, offset);
        self.builder.ins().load(I64, TRUSTED_ACCESS, address, offset)
    }

    fn emit_store(&mut self, value: ir::Value, address: ir::Value, offset: i64) {
        let (address, offset) = self.legalize_offset(address, offset);
        self.builder.ins().store(TRUSTED_ACCESS, value, address, offset);
    }

    /// Adds `offset` to `address` if it does not fit in a 32-bit displacement.
    fn legalize_offset(&mut self, address: ir::Value, offset: i64) -> (ir::Value, i32) {
        match i32::try_from(offset) {
            Ok(offset) => (address, offset),
            Err(_) => (self.add_immediate(address, offset), 0),
        }
    }

    fn load_field(&mut self, offset: usize) -> ir::Value {
        self.emit_load(self.frame, offset as i64)
    }

    fn store_field(&mut self, offset: usize, value: ir::Value) {
        assert!(
            offset + size_of::<i64>() <= size_of::<Frame>(),
            "offset {offset} is outside the frame"
        );
        self.emit_store(value, self.frame, offset as i64);
    }
}

fn create_block_with_parameters(builder: &mut FunctionBuilder<'_>, count: usize) -> ir::Block {
    let block = builder.create_block();
    (0..count).for_each(|_| _ = builder.append_block_param(block, I64));
    block
}
