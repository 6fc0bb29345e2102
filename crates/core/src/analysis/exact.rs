//! The first phase: runs the program on the VM for as long as execution is deterministic.

use rustc_hash::FxHashMap;

use super::budgets::{
    EXACT_POLL_INTERVAL, MAX_EXACT_MEMORY, MAX_EXACT_SCANNED_CELLS, MAX_EXACT_STEPS, MAX_NODES,
};
use super::events::EventLog;
use super::observations::Observations;
use super::phases::AnalysisTask;
use super::recorder::Recorder;
use super::{NodeId, Options};
use crate::vm::host::{Host, Permission, Reply, Request};
use crate::vm::{self, Observer, Stop};
use crate::{Region, Source, Vm};

pub(super) struct ExactRun {
    pub(super) observations: Observations,
    pub(super) events: EventLog,
    /// At a step boundary, unless the run has ended.
    pub(super) vm: Vm,
    /// Set if the program exited or loops on blanks, so that the later phases are unnecessary.
    pub(super) stop_reason: Option<Stop>,
    /// Whether the run stopped only because it used up its step budget.
    pub(super) reached_step_limit: bool,
    /// The number of blanks flagged plus the number of comment cells scanned.
    pub(super) scanned_cell_count: u64,
    /// The node of each thread's last step.
    pub(super) last_nodes: FxHashMap<u64, NodeId>,
}

pub(super) fn run_exact(task: &AnalysisTask<'_>, max_steps: u64) -> ExactRun {
    let (run, completed_steps) = record_run(task, max_steps);
    match run.vm.end_reason() {
        // The next phase cannot resume inside a step, so run again and stop before that step.
        Some(_) if run.stop_reason.is_none() => {
            ExactRun { reached_step_limit: false, ..record_run(task, completed_steps).0 }
        }
        _ => run,
    }
}

/// The step count at which the run ends or needs the host, if that is within `max_steps`. This is
/// several times faster than recording the run.
pub(super) fn find_stop_step(source: &Source, options: &Options, max_steps: u64) -> Option<u64> {
    let mut vm = Vm::new(source, build_vm_options(source, max_steps));
    let is_within_budget = |counter: &CommentCellCounter, scan_budget| counter.0 < scan_budget;
    let stop = run_in_slices(
        &mut vm,
        Vm::run_short,
        max_steps,
        &mut CommentCellCounter(0),
        is_within_budget,
        options,
    );
    (!matches!(stop, Stop::Paused | Stop::MemoryLimit | Stop::StepLimit)).then_some(vm.step_count)
}

/// The number of steps to run between checks, so that the scan budget is not exceeded by much.
pub(super) fn compute_slice_steps(vm: &Vm) -> u64 {
    let max_line_length = vm.space.dense().region().size().into_iter().max().unwrap_or(1);
    (MAX_EXACT_SCANNED_CELLS / 4 / max_line_length).clamp(1, EXACT_POLL_INTERVAL)
}

/// `is_within_budget` receives the observer and the maximum number of cells to scan.
fn run_in_slices<O: Observer>(
    vm: &mut Vm,
    run_slice: impl Fn(&mut Vm, u64, &mut dyn Host, &mut O) -> Stop,
    max_steps: u64,
    observer: &mut O,
    is_within_budget: impl Fn(&O, u64) -> bool,
    options: &Options,
) -> Stop {
    let mut stop = Stop::Paused;
    while stop == Stop::Paused
        && vm.step_count < max_steps
        && is_within_budget(observer, MAX_EXACT_SCANNED_CELLS.max(max_steps))
        && !options.is_cancelled()
    {
        let step_count = compute_slice_steps(vm).min(max_steps - vm.step_count);
        stop = run_slice(vm, step_count, &mut NullHost, observer);
    }
    stop
}

struct CommentCellCounter(u64);

impl Observer for CommentCellCounter {
    #[inline(always)]
    fn observes_steps(&self) -> bool {
        false
    }

    fn on_comment_cell(&mut self) {
        self.0 += 1;
    }
}

/// Also returns the step count at the start of the last step begun.
fn record_run(task: &AnalysisTask<'_>, max_steps: u64) -> (ExactRun, u64) {
    let AnalysisTask { source, options, divergence_cells: differences, .. } = *task;
    let mut vm = Vm::new(source, build_vm_options(source, max_steps));
    let dense_region = vm.space.dense().region();
    let observations = Observations::new(
        dense_region,
        source.playfield().or(source.extent()).unwrap_or(dense_region),
    );
    let mut recorder = Recorder::new(observations, options.stack_values, differences);
    let is_within_budget = |it: &Recorder<'_>, scan_budget| {
        it.scanned_cell_count < scan_budget && it.observations.graph.len() < MAX_NODES
    };
    let stop =
        run_in_slices(&mut vm, Vm::run_for, max_steps, &mut recorder, is_within_budget, options);
    let Recorder {
        mut observations,
        events,
        last_node: node,
        thread_id,
        mut last_nodes,
        completed_steps,
        scanned_cell_count: travel,
        ..
    } = recorder;
    last_nodes.extend(node.map(|node| (thread_id, node)));
    let reached_step_limit = stop == Stop::Paused && vm.step_count >= max_steps;
    let stop_reason = matches!(stop, Stop::Exited(_) | Stop::NoInstruction).then_some(stop);
    if let Some(&node) = last_nodes.get(&vm.thread.id) {
        let node = observations.graph.node_mut(node);
        node.may_loop_on_blanks |= stop == Stop::NoInstruction;
    }
    (
        ExactRun {
            observations,
            events,
            vm,
            stop_reason,
            reached_step_limit,
            scanned_cell_count: travel,
            last_nodes,
        },
        completed_steps,
    )
}

/// Grants all permissions, so that an instruction that needs one reaches the host and stops there.
/// The step limit exceeds `max_steps`, because a `k` may overshoot it.
pub(super) fn build_vm_options(source: &Source, max_steps: u64) -> vm::Options {
    vm::Options {
        seed: 0,
        is_invocation_independent: true,
        max_steps: max_steps.max(MAX_EXACT_STEPS) + MAX_EXACT_STEPS,
        max_memory: MAX_EXACT_MEMORY
            + source.bytes().len() * 160
            + estimate_playfield_bytes(source),
        permissions: Permission::ALL.into_iter().collect(),
        arguments: Vec::new(),
    }
}

fn estimate_playfield_bytes(source: &Source) -> usize {
    source.playfield().as_ref().map_or(0, Region::volume).min(1 << 22) as usize * size_of::<i64>()
}

/// Discards output, and stops the run at any other host call.
struct NullHost;

impl Host for NullHost {
    fn write(&mut self, _bytes: &[u8]) -> Result<(), Stop> {
        Ok(())
    }

    fn read(&mut self, _buffer: &mut Vec<u8>) -> Result<(), Stop> {
        Err(Stop::NeedsHost)
    }

    fn request(&mut self, _request: Request<'_>) -> Result<Reply, Stop> {
        Err(Stop::NeedsHost)
    }
}
