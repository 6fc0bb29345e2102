//! The third phase: searches for concrete runs that confirm the alarms of the second phase.
//!
//! Abstract interpretation includes infeasible paths, so an alarm alone does not justify a warning.
//! A witness never reaches the end of its input, since few programs are written to handle that.

use super::budgets::{MAX_WITNESS_SETUP_WORK, MAX_WITNESS_STEPS};
use super::events::EventLog;
use super::exact::{ExactRun, build_vm_options, compute_slice_steps};
use super::flow::Alarms;
use super::{Event, Graph, NodeId, Options, Witness};
use crate::syntax::instruction::{Instruction, Op};
use crate::vm::host::{Host, Reply, Request};
use crate::vm::step::Arithmetic;
use crate::vm::{self, Observer, RuntimeWarning, Stop};
use crate::{Source, Vector, Vm};

const DEFAULT_INPUTS: [&[u8]; 4] = [b"7\n3\n12\n", b"0\n", b"1\n", b"Word 42\n"];

pub(super) fn confirm_alarms(
    run: &mut ExactRun,
    mut alarms: Alarms,
    source: &Source,
    options: &Options,
) {
    let graph = &mut run.observations.graph;
    alarms.events.retain(|&(node, category)| {
        let is_conditional = category.is_fault_only_if_unconditional() && graph[node].may_succeed;
        !is_conditional && !run.events.has_logged(node, category)
    });
    let mut unconfirmed_nodes = find_unobservable_nodes(graph);
    let number_inputs =
        alarms.candidate_inputs.iter().map(|number| format!("{number}\n").into_bytes());
    let character_inputs =
        alarms.candidate_inputs.iter().filter_map(|&number| Some(vec![u8::try_from(number).ok()?]));
    let inputs =
        DEFAULT_INPUTS.map(<[u8]>::to_vec).into_iter().chain(character_inputs).chain(number_inputs);
    let setup_cost = 1 + run.vm.step_count + run.scanned_cell_count + source.bytes().len() as u64;
    for (seed, pattern) in (0..MAX_WITNESS_SETUP_WORK / setup_cost).zip(inputs) {
        unconfirmed_nodes.retain(|&node| !graph[node].is_witnessed);
        if alarms.events.is_empty() && unconfirmed_nodes.is_empty() || options.is_cancelled() {
            return;
        }
        let options = vm::Options {
            seed,
            is_invocation_independent: false,
            permissions: Default::default(),
            ..build_vm_options(source, run.vm.step_count)
        };
        let mut vm = Vm::new(source, options);
        let mut host = RepeatingInputHost { pattern, supplied_input: Vec::new() };
        let mut observer = WitnessObserver { graph, node: None, events: EventLog::default() };
        vm.run_unobserved(run.vm.step_count, &mut host);
        vm.run_short(MAX_WITNESS_STEPS.min(compute_slice_steps(&vm)), &mut host, &mut observer);
        for event in observer.events.events {
            if alarms.events.remove(&(event.node, event.kind.category()))
                || event.kind.is_overflow()
            {
                let witness = Some(Witness { input: host.supplied_input.clone(), seed });
                run.events.add_event(Event { witness, ..event });
            }
        }
        // Without input or random choices, every witness is the same run.
        let is_random = |cell: u8| Op::decode(cell.into(), source.dialect().language) == Op::Random;
        if host.supplied_input.is_empty()
            && !graph.nodes().any(|(_, node)| node.instructions().any(is_random))
        {
            return;
        }
    }
}

/// The nodes from which a thread can reach neither termination nor an observable effect.
fn find_unobservable_nodes(graph: &Graph) -> Vec<NodeId> {
    let is_observable = |cell: u8| {
        let instruction = Instruction::lookup(cell.into());
        cell.is_ascii_uppercase()
            || instruction.is_some_and(|it| it.is_input_or_output() || it.permission.is_some())
    };
    let observable_nodes = graph.find_nodes_reaching(|node| {
        node.may_terminate || node.has_unknown_successors || node.instructions().any(is_observable)
    });
    graph.nodes().map(|(id, _)| id).filter(|&id| !observable_nodes.contains(id)).collect()
}

/// A host that supplies `pattern` as input repeatedly.
struct RepeatingInputHost {
    pattern: Vec<u8>,
    supplied_input: Vec<u8>,
}

impl Host for RepeatingInputHost {
    fn write(&mut self, _bytes: &[u8]) -> Result<(), Stop> {
        Ok(())
    }

    fn read(&mut self, buffer: &mut Vec<u8>) -> Result<(), Stop> {
        // `&` would consume a pattern without digits forever.
        if self.supplied_input.len() as u64 > MAX_WITNESS_STEPS {
            return Err(Stop::NeedsHost);
        }
        buffer.extend(&self.pattern);
        self.supplied_input.extend(&self.pattern);
        Ok(())
    }

    fn request(&mut self, _request: Request<'_>) -> Result<Reply, Stop> {
        Err(Stop::NeedsHost)
    }
}

struct WitnessObserver<'a> {
    graph: &'a mut Graph,
    node: Option<NodeId>,
    events: EventLog,
}

impl Observer for WitnessObserver<'_> {
    fn before_step(&mut self, vm: &Vm, _cell: i64) -> bool {
        self.node = self.graph.find_with_hint(self.node, &vm.thread.cursor);
        if let Some(node) = self.node {
            self.graph.node_mut(node).is_witnessed = true;
        }
        self.node.is_some()
    }

    fn on_read(&mut self, position: Vector, value: i64) {
        if let Some(node) = self.node {
            self.events.record_read(node, position, value);
        }
    }

    fn on_write(&mut self, position: Vector, _old_value: i64, _stored_value: i64, value: i64) {
        if let Some(node) = self.node {
            self.events.record_write(node, position, value);
        }
    }

    fn on_arithmetic(&mut self, operation: Arithmetic, a: i64, b: i64) {
        if let Some(node) = self.node {
            self.events.record_arithmetic(node, operation, a, b);
        }
    }

    fn on_runtime_warning(&mut self, warning: RuntimeWarning) {
        if let Some(node) = self.node {
            self.events.record_warning(node, warning);
        }
    }
}
