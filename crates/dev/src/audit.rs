//! Checks a concrete run against the analysis's predictions.

use std::collections::HashMap;

use funge_core::analysis::{AccessKind, Analysis, CellClass, NodeId};
use funge_core::syntax::instruction::Op;
use funge_core::vm::host::{FileAction, Host, MemoryHost, Permission, Reply, Request};
use funge_core::vm::step::Mode;
use funge_core::vm::{Observer, Options, Stop};
use funge_core::{Vector, Vm};

#[derive(Debug)]
pub struct AuditReport {
    pub stop: Stop,
    /// The first cell that the run executed or read although its class is `Dead`.
    pub used_dead_cell: Option<Vector>,
    /// The first cell that the run executed although its class is `Data` or `Unproved`.
    pub missed_code_cell: Option<Vector>,
    /// The first prediction that the run contradicted.
    pub first_violation: Option<String>,
}

impl AuditReport {
    /// Describes the soundness violation, if there is one.
    pub fn find_violation(&self) -> Option<String> {
        let dead_cell_error =
            self.used_dead_cell.map(|cell| format!("{cell} is marked dead but is used"));
        dead_cell_error.or_else(|| self.first_violation.clone())
    }
}

/// Runs the analysed program. An odd `seed` grants access to mock files that all contain `input`.
pub fn audit_run(analysis: &Analysis, input: &[u8], seed: u64, max_steps: u64) -> AuditReport {
    let options = Options { seed, max_steps, max_memory: 256 << 20, ..Options::default() };
    let permissions = [Permission::Read, Permission::Write].into_iter().filter(|_| seed % 2 == 1);
    let options = Options { permissions: permissions.collect(), ..options };
    let mut auditor = Auditor {
        analysis,
        is_complete: analysis.is_graph_complete(),
        report: AuditReport {
            stop: Stop::Paused,
            used_dead_cell: None,
            missed_code_cell: None,
            first_violation: None,
        },
        current_node: None,
        last_node_by_thread: HashMap::new(),
    };
    let mut vm = Vm::new(analysis.source(), options);
    let stop =
        vm.run_for(u64::MAX, &mut MockFileHost(MemoryHost::with_input(input), input), &mut auditor);
    if let Some(predicted_stop) = analysis.stop_reason().filter(|_| stop != Stop::StepLimit) {
        auditor.require(predicted_stop == stop, || {
            format!("predicted {predicted_stop:?} but got {stop:?}")
        });
    }
    if let Some(node) = auditor.current_node.filter(|_| matches!(stop, Stop::Exited(_))) {
        auditor.require(analysis.graph()[node].may_terminate, || {
            "the exit was not predicted".to_owned()
        });
    }
    AuditReport { stop, ..auditor.report }
}

struct MockFileHost<'a>(MemoryHost, &'a [u8]);

impl Host for MockFileHost<'_> {
    fn write(&mut self, bytes: &[u8]) -> Result<(), Stop> {
        self.0.write(bytes)
    }

    fn read(&mut self, buffer: &mut Vec<u8>) -> Result<(), Stop> {
        self.0.read(buffer)
    }

    fn request(&mut self, request: Request<'_>) -> Result<Reply, Stop> {
        Ok(match request {
            Request::OpenFile { .. } => Reply::Number(1),
            Request::ReadFile { .. } => Reply::Bytes(self.1.to_vec()),
            Request::File {
                action: FileAction::Read { limit } | FileAction::ReadLine { limit },
                ..
            } => Reply::Bytes(self.1.iter().copied().take(limit as usize).collect()),
            Request::File { .. } | Request::WriteFile { .. } => Reply::Success,
            _ => Reply::Failed,
        })
    }
}

struct Auditor<'a> {
    analysis: &'a Analysis,
    is_complete: bool,
    report: AuditReport,
    current_node: Option<NodeId>,
    last_node_by_thread: HashMap<u64, NodeId>,
}

impl Auditor<'_> {
    fn require(&mut self, condition: bool, format_violation: impl FnOnce() -> String) {
        if self.is_complete && !condition && self.report.first_violation.is_none() {
            self.report.first_violation = Some(format_violation());
        }
    }

    fn check_executed_cell(&mut self, position: Vector) {
        match self.analysis.classify_cell(position) {
            CellClass::Code | CellClass::String => return,
            CellClass::Dead => _ = self.report.used_dead_cell.get_or_insert(position),
            CellClass::Data | CellClass::Unproved => {
                _ = self.report.missed_code_cell.get_or_insert(position)
            }
            CellClass::Blank => return,
        }
        self.require(false, || format!("{position} is executed but is not marked as code"));
    }

    fn check_access(&mut self, kind: AccessKind, position: Vector, value: i64) {
        let Some(node) = self.current_node.filter(|_| self.is_complete) else { return };
        let mut accesses = self.analysis.accesses().iter();
        let access = accesses.find(|access| access.node == node && access.kind == kind);
        let is_predicted = access
            .is_some_and(|access| access.may_access(position) && access.values.contains(value));
        self.require(is_predicted, || {
            format!("{kind:?} of {value} at {position} is not in {access:?}")
        });
    }

    fn check_node(&mut self, vm: &Vm, cell: i64) {
        let (graph, cursor, stack) = (self.analysis.graph(), vm.thread.cursor, &vm.thread.stack);
        let in_string = cursor.mode != Mode::Code;
        let mut candidates = graph.find_nodes_at(cursor.position).into_iter();
        self.current_node = candidates
            .find(|&id| graph[id].delta == cursor.delta && graph[id].in_string == in_string);
        let Some(id) = self.current_node else {
            return self.require(false, || format!("no node for {cursor:?}"));
        };
        if let Some(previous_node) = self.last_node_by_thread.insert(vm.thread.id, id) {
            self.require(graph.successors(previous_node).any(|successor| successor == id), || {
                format!("no edge to {cursor:?}")
            });
        }
        let (node, depth) = (&graph[id], stack.len() as u32);
        let depth_range = node.depth.min..=node.depth.max;
        self.require(depth_range.contains(&depth), || {
            format!("depth {depth} at {cursor:?} is not in {depth_range:?}")
        });
        let is_unknown = Op::decode(cell, vm.dialect().language) == Op::Unknown;
        let is_listed = node
            .instructions()
            .any(|opcode| i64::from(opcode) == cell || is_unknown && opcode == 0);
        self.require(in_string || is_listed, || {
            format!("instruction {cell} at {cursor:?} is not in the node's instructions")
        });
        for (index, values) in
            graph.stack_before(id).iter().flat_map(|stack_top| stack_top.values.iter().enumerate())
        {
            let value = stack.peek(index);
            self.require(values.contains(value), || {
                format!("stack value {index} at {cursor:?} is {value}, not {values}")
            });
        }
    }
}

impl Observer for Auditor<'_> {
    fn before_step(&mut self, vm: &Vm, cell: i64) -> bool {
        self.check_executed_cell(vm.thread.cursor.position);
        if self.is_complete {
            self.check_node(vm, cell);
        }
        true
    }

    fn before_repeat(&mut self, _vm: &Vm, position: Vector, _cell: i64) {
        self.check_executed_cell(position);
    }

    fn on_unexecuted_cell(&mut self, position: Vector) {
        self.check_executed_cell(position);
    }

    fn on_read(&mut self, position: Vector, value: i64) {
        if self.analysis.classify_cell(position) == CellClass::Dead {
            self.report.used_dead_cell.get_or_insert(position);
        }
        self.check_access(AccessKind::Read, position, value);
    }

    fn on_write(&mut self, position: Vector, _old: i64, stored: i64, _value: i64) {
        self.check_access(AccessKind::Write, position, stored);
    }
}
