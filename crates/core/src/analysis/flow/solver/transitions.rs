//! Performs the transitions of [`SolverPhase`] and [`MemoryModel`] that change the worklist.
//!
//! The reflection of a failing instruction is deferred until all other paths have converged.
//! Failures that the program handles are then analysed like any path. Unhandled ones execute code
//! backwards, and usually end in a precision loss after marking comments as code. So they are
//! analysed speculatively: on a precision loss their results are rolled back, and the loss is
//! attributed to the failing instruction.

use super::Solver;
use super::join_points::JoinPoints;
use crate::analysis::flow::shared_memory::SharedMemory;
use crate::analysis::flow::solver_phase::{MemoryModel, SolverPhase};
use crate::analysis::flow::state::{AbstractState, PathStatus};
use crate::analysis::handlers::handles_reflection;
use crate::analysis::{AssumptionKind, LossCause, NodeId};

impl Solver<'_, '_> {
    /// Enqueues the deferred failures that are handled and, when speculating, the unhandled ones.
    pub(super) fn release_failures(&mut self) {
        self.work_at_last_release = self.globals.work;
        let is_speculative = self.globals.get_phase().is_speculative();
        for index in std::mem::take(&mut self.points.deferred_failures) {
            let AbstractState { node, partition, .. } = &self.points.entries[index].state;
            let (graph, source) = (&self.globals.observations.graph, self.globals.source);
            let is_excluded = node.is_some_and(|node| self.is_assumed_to_succeed(node));
            if is_speculative && partition.status == PathStatus::Failed && !is_excluded
                || node.is_some_and(|node| handles_reflection(graph, source, node))
            {
                self.points.entries[index].is_pending = false;
                self.enqueue_point(index);
            } else {
                self.points.deferred_failures.push(index);
            }
        }
    }

    fn is_assumed_to_succeed(&self, node: NodeId) -> bool {
        let position = self.globals.observations.graph[node].position;
        self.globals.is_assumed(position, &AssumptionKind::NoFailure)
    }

    /// Runs [`SolverPhase::Speculative`] if the analysis is complete. Unless it remains complete,
    /// records a precision loss for each unhandled failure.
    pub(super) fn speculate_on_unhandled_failures(&mut self, initial_states: &[AbstractState]) {
        let JoinPoints { entries, deferred_failures, .. } = &self.points;
        let deferred_states = deferred_failures.iter().map(|&index| &entries[index].state);
        let failed_states =
            deferred_states.filter(|state| state.partition.status == PathStatus::Failed);
        let failed_nodes = failed_states.filter_map(|state| state.node);
        let failed_nodes =
            Vec::from_iter(failed_nodes.filter(|&it| !self.is_assumed_to_succeed(it)));
        if !failed_nodes.is_empty() && !self.globals.observations.has_unknown_paths() {
            let snapshot = self.globals.begin_speculation();
            self.run_to_fixed_point(initial_states);
            if !self.globals.observations.has_unknown_paths() {
                return;
            }
            log::debug!(target: "analysis", "rolling back the paths of unhandled failures");
            self.globals.restore(snapshot);
        }
        for node in failed_nodes {
            let position = self.globals.observations.graph[node].position;
            self.globals.record_precision_loss(Some(node), position, LossCause::UnhandledFailure);
        }
    }

    /// Performs any due transition of [`MemoryModel`] after a visit. With a shared memory that has
    /// grown, enqueues every join point once the worklist is empty.
    pub(super) fn update_memory_model(&mut self, initial_states: &[AbstractState]) {
        let phase = self.globals.get_phase();
        match &mut self.globals.memory_model {
            MemoryModel::Shared(shared) => {
                if self.points.worklist.is_empty() && std::mem::take(&mut shared.has_grown) {
                    (0..self.points.entries.len()).for_each(|index| self.enqueue_point(index));
                }
            }
            MemoryModel::SharingRequested => {
                // The existing states assume that no other thread writes to their cells.
                self.globals.memory_model = MemoryModel::Shared(Box::default());
                self.restart_from(initial_states);
            }
            MemoryModel::PerPath if phase == SolverPhase::PathDiscovery => {
                self.restart_for_path_discovery();
            }
            MemoryModel::PerPath => {}
        }
    }

    /// Moves the memories of the pending and suspended states into a shared memory, and restarts
    /// from those states. Converged points are dropped: some are in code that variables overwrite.
    fn restart_for_path_discovery(&mut self) {
        let points = std::mem::take(&mut self.points).entries.into_iter();
        let is_suspended =
            |state: &AbstractState| matches!(state.partition.status, PathStatus::Suspended(_));
        let live_points = points.filter(|point| point.is_pending || is_suspended(&point.state));
        let mut states = Vec::from_iter(live_points.map(|point| point.state));
        let mut shared = SharedMemory::new_low_precision();
        states.iter_mut().for_each(|state| shared.absorb_memory(state, &self.globals.dialect));
        self.globals.memory_model = MemoryModel::Shared(Box::new(shared));
        self.restart_from(&states);
    }

    /// Discards all join points, and initialises the worklist with `states`.
    pub(super) fn restart_from(&mut self, states: &[AbstractState]) {
        log::debug!(target: "analysis", "restarting after {} steps of work", self.globals.work);
        self.points = JoinPoints::default();
        states.iter().for_each(|state| self.join_state(state));
        self.join_spawned_states();
    }
}
