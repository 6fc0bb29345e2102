//! The observer that records the exact run.

use rustc_hash::{FxHashMap, FxHashSet};

use super::cell_flags::{DATA, EXECUTED, IN_STRING, WRITTEN};
use super::events::EventLog;
use super::observations::Observations;
use super::{AccessKind, DepthRange, NodeId, StackTop, ValueSet};
use crate::syntax::instruction::Op;
use crate::vm::fingerprints::Fingerprint;
use crate::vm::step::{Arithmetic, Mode};
use crate::vm::{Observer, RuntimeWarning};
use crate::{BLANK, Region, Vector, Vm};

pub(super) struct Recorder<'a> {
    pub(super) observations: Observations,
    pub(super) events: EventLog,
    records_stacks: bool,
    /// The run stops before these positions, at which another interpreter may differ.
    divergences: Option<&'a FxHashSet<Vector>>,
    /// The node of the last step, which `thread_id` executed.
    pub(super) last_node: Option<NodeId>,
    pub(super) thread_id: u64,
    pub(super) last_nodes: FxHashMap<u64, NodeId>,
    thread_count: u64,
    /// For each node, a cell value whose re-execution adds no information except the stack.
    fast_path_cells: Vec<Option<i64>>,
    /// The step count at the start of the last step begun.
    pub(super) completed_steps: u64,
    /// The number of blanks flagged plus the number of comment cells scanned.
    pub(super) scanned_cell_count: u64,
}

impl<'a> Recorder<'a> {
    pub(super) fn new(
        observations: Observations,
        records_stacks: bool,
        divergences: Option<&'a FxHashSet<Vector>>,
    ) -> Self {
        Self {
            observations,
            events: EventLog::default(),
            records_stacks,
            divergences,
            last_node: None,
            thread_id: 0,
            last_nodes: FxHashMap::default(),
            thread_count: 1,
            fast_path_cells: Vec::new(),
            completed_steps: 0,
            scanned_cell_count: 0,
        }
    }

    /// Slow path: records a step that may add information; `None` if the run must stop before it.
    #[inline(never)]
    fn record_step(&mut self, vm: &Vm, cell: i64) -> Option<NodeId> {
        let cursor = &vm.thread.cursor;
        let op = (cursor.mode == Mode::Code).then(|| Op::decode(cell, vm.dialect().language));
        if vm.thread.id != self.thread_id {
            self.switch_thread(vm.thread.id);
        }
        // The results of these instructions depend on the input, the seed or the host.
        use Op::{Execute, InputCharacter, InputFile, InputNumber, OutputFile, Random};
        if matches!(
            op,
            Some(InputNumber | InputCharacter | Random | InputFile | OutputFile | Execute)
        ) || self.divergences.is_some_and(|cells| cells.contains(&cursor.position))
        {
            return None;
        }
        let Observations { graph, cell_flags, .. } = &mut self.observations;
        let id = graph.visit_node(self.last_node, cursor);
        graph.node_mut(id).is_witnessed = true;
        // The closing quote counts as an executed instruction, like the opening one.
        let quote_flags = if cell == i64::from(b'"') { EXECUTED } else { 0 };
        cell_flags
            .add(cursor.position, if op.is_some() { EXECUTED } else { IN_STRING | quote_flags });
        self.fast_path_cells.resize(graph.len(), None);
        let allows_fast_path = op.is_none_or(|op| !self.record_instruction(vm, id, op, cell));
        self.fast_path_cells[id.index()] = allows_fast_path.then_some(cell);
        Some(id)
    }

    /// Records the instruction, and returns whether it needed more than its character recorded.
    fn record_instruction(&mut self, vm: &Vm, node: NodeId, op: Op, cell: i64) -> bool {
        self.observations.graph.node_mut(node).add_instruction(cell);
        match op {
            Op::Stop | Op::Quit => self.observations.graph.node_mut(node).may_terminate = true,
            Op::FingerprintInstruction => {
                self.observations.graph.add_binding(node, vm.thread.bindings.get(cell as u8))
            }
            Op::SystemInfo => self.observations.observes_layout = true,
            Op::Split => {
                self.observations.is_concurrent = true;
                self.last_nodes.insert(self.thread_count, node);
                self.thread_count += 1;
            }
            _ => return false,
        }
        true
    }

    #[inline(never)]
    fn switch_thread(&mut self, thread_id: u64) {
        self.last_nodes.extend(self.last_node.map(|node| (self.thread_id, node)));
        self.last_node = self.last_nodes.remove(&thread_id);
        self.thread_id = thread_id;
    }

    #[inline(always)]
    fn record_stack(&mut self, vm: &Vm, node: NodeId) {
        let (stack, stacks) = (&vm.thread.stack, &mut self.observations.graph.stacks);
        let depth = DepthRange::from_depth(stack.len());
        match stacks.get_first_edge_mut(self.last_node, node) {
            Some(recorded) => {
                recorded.depth = recorded.depth.union(depth);
                for (depth, values) in recorded.values.iter_mut().enumerate() {
                    values.insert(stack.peek(depth));
                }
            }
            None => stacks.add(self.last_node, node, || StackTop {
                values: std::array::from_fn(|depth| ValueSet::from_value(stack.peek(depth))),
                depth,
            }),
        }
    }
}

impl Observer for Recorder<'_> {
    #[inline(always)]
    fn before_step(&mut self, vm: &Vm, cell: i64) -> bool {
        let graph = &self.observations.graph;
        let cached_node =
            graph.find_inline_successor(self.last_node, &vm.thread.cursor).filter(|id| {
                vm.thread.id == self.thread_id
                    && self.fast_path_cells.get(id.index()) == Some(&Some(cell))
            });
        let Some(id) = cached_node.or_else(|| self.record_step(vm, cell)) else { return false };
        self.completed_steps = vm.step_count;
        if self.records_stacks {
            self.record_stack(vm, id);
        }
        self.last_node = Some(id);
        let node = self.observations.graph.node_mut(id);
        node.depth = node.depth.union(DepthRange::from_depth(vm.thread.stack.len()));
        true
    }

    fn before_repeat(&mut self, vm: &Vm, position: Vector, cell: i64) {
        self.observations.cell_flags.add(position, EXECUTED);
        if let Some(node) = self.last_node {
            let op = Op::decode(cell, vm.dialect().language);
            self.observations.graph.node_mut(node).has_nested_iterate |= op == Op::Iterate;
            self.record_instruction(vm, node, op, cell);
        }
    }

    #[inline(always)]
    fn on_skip(&mut self, from: Vector, delta: Vector, to: Vector, in_comment: bool) {
        if !in_comment {
            self.scanned_cell_count +=
                self.observations.add_traversal(self.last_node, from, delta, to);
        }
    }

    fn on_return(&mut self, return_site: Vector) {
        self.last_node.inspect(|&node| self.observations.graph.add_return_site(node, return_site));
    }

    fn on_comment_cell(&mut self) {
        self.scanned_cell_count += 1;
    }

    fn on_unexecuted_cell(&mut self, position: Vector) {
        self.observations.cell_flags.add(position, EXECUTED);
    }

    #[inline]
    fn on_read(&mut self, position: Vector, value: i64) {
        let Some(node) = self.last_node else { return };
        self.observations.add_cell_access(
            node,
            AccessKind::Read,
            position,
            ValueSet::from_value(value),
        );
        self.events.record_read(node, position, value);
    }

    #[inline]
    fn on_write(&mut self, position: Vector, old_value: i64, stored_value: i64, value: i64) {
        let Some(node) = self.last_node else { return };
        // Text that a fingerprint instruction overwrites in bulk is not intended as a variable.
        let is_intentional =
            old_value == BLANK || self.observations.graph.bindings(node).is_empty();
        let observations = &mut self.observations;
        observations
            .cell_flags
            .add(position, if is_intentional { WRITTEN | DATA } else { WRITTEN });
        observations.add_access(
            node,
            AccessKind::Write,
            Region::from_cell(position),
            ValueSet::from_value(stored_value),
        );
        self.events.record_write(node, position, value);
    }

    #[inline(always)]
    fn on_arithmetic(&mut self, operation: Arithmetic, a: i64, b: i64) {
        let Some(node) = self.last_node else { return };
        if matches!(operation, Arithmetic::Divide | Arithmetic::Remainder) && b != 0 {
            self.observations.graph.node_mut(node).may_succeed = true;
        }
        self.events.record_arithmetic(node, operation, a, b);
    }

    fn on_runtime_warning(&mut self, warning: RuntimeWarning) {
        if let Some(node) = self.last_node {
            self.events.record_warning(node, warning);
            if matches!(warning, RuntimeWarning::UnknownFingerprint { id } if Fingerprint::may_exist(id))
            {
                self.observations.missing_fingerprints.insert(node);
            }
        }
    }
}
