//! The worklist algorithm that computes the fixed point.
//!
//! A path is executed without joins, as precisely as a concrete run, until a step forks. Each
//! branch is then joined with the earlier states at a join point. A join point whose state has
//! grown is added to the worklist, and is visited again.
//!
//! Consider `0>1+:&-#v_@` with a back edge from the `v`. The first path reaches `_` with the stack
//! `[1]`, and creates a join point for each branch. The west branch loops back with `[2]`, so both
//! points grow to `[{1, 2}]`. After a few iterations widening yields `[1..]`; the next iteration
//! adds nothing, and the worklist is empty.
//!
//! | Module | Contents |
//! |---|---|
//! | `paths` | Executing a path from a join point to the next ones |
//! | `join_points` | Joining states into join points, and the worklist order |
//! | `transitions` | Changes of [`SolverPhase`] and [`MemoryModel`], restarts, deferred failures |

mod join_points;
mod paths;
mod transitions;

use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::choices::StepChoices;
use super::globals::Globals;
use super::join::TermPairs;
use super::solver_phase::{MemoryModel, SolverPhase};
use super::state::{AbstractState, PathStatus};
use crate::Vector;
use crate::analysis::budgets::{
    ABORT_CHECK_MIN_WORK, FAILURE_RELEASE_INTERVAL, MAX_TOTAL_STATE_SIZE,
    MAX_WORK_WHILE_INCOMPLETE, MAX_WORK_WITHOUT_DISCOVERY,
};
use crate::analysis::{LossCause, NodeId, Options};
use join_points::JoinPoints;

pub(super) struct Solver<'a, 'w> {
    globals: &'a mut Globals<'w>,
    options: &'a Options,
    should_abort: &'a dyn Fn() -> bool,
    points: JoinPoints,
    /// The current sweep, and the index of the join point being visited.
    current_visit: (u32, usize),
    /// For each node, whether it is in a loop that is too long to unroll.
    loop_heads: Vec<bool>,
    /// `(alias, representative, delta)`: two nodes of one cell whose states were joined, so that
    /// the successors along `delta` were recorded only for `representative`.
    node_aliases: BTreeSet<(NodeId, NodeId, Vector)>,
    /// The work done when a node, or a join point at a new location, was last discovered.
    work_at_last_discovery: u64,
    /// The work done when deferred failures were last released.
    work_at_last_release: u64,
    /// The work done after the last visit that left the analysis complete.
    work_while_complete: u64,
    choices: StepChoices,
    /// Spawned threads and suspended callers that have not been joined yet.
    spawned_states: Vec<AbstractState>,
    term_pairs: TermPairs,
}

impl<'a, 'w> Solver<'a, 'w> {
    pub(super) fn new(
        globals: &'a mut Globals<'w>,
        options: &'a Options,
        should_abort: &'a dyn Fn() -> bool,
    ) -> Self {
        Self {
            globals,
            options,
            should_abort,
            points: JoinPoints::default(),
            current_visit: (0, 0),
            loop_heads: Vec::new(),
            node_aliases: BTreeSet::new(),
            work_at_last_discovery: 0,
            work_at_last_release: 0,
            work_while_complete: 0,
            choices: StepChoices::default(),
            spawned_states: Vec::new(),
            term_pairs: TermPairs::default(),
        }
    }

    pub(super) fn solve(mut self, initial_states: &[AbstractState]) {
        if initial_states.len() > 1 {
            self.globals.memory_model = MemoryModel::Shared(Box::default());
        }
        initial_states.iter().for_each(|state| self.join_state(state));
        self.run_to_fixed_point(initial_states);
        self.speculate_on_unhandled_failures(initial_states);
        let (point_count, work) = (self.points.entries.len(), self.globals.work);
        log::debug!(target: "analysis", "solver: {point_count} join points, {work} steps of work");
        self.globals.observations.solver_work = work;
    }

    /// Drains the worklist, including the deferred failures that the program handles.
    fn run_to_fixed_point(&mut self, initial_states: &[AbstractState]) {
        loop {
            while let Some(Reverse((sweep, index))) = self.points.worklist.pop() {
                self.current_visit = (sweep, index);
                if self.must_stop() {
                    self.abandon_worklist(index);
                    return self.link_node_aliases();
                }
                self.visit_point(index);
                if !self.globals.observations.has_unknown_paths() {
                    self.work_while_complete = self.globals.work;
                }
                if std::mem::take(&mut self.globals.stored_returns.needs_restart) {
                    self.restart_from(initial_states);
                }
                self.update_memory_model(initial_states);
                // In this phase the solver may stop before the worklist is ever empty.
                if self.globals.get_phase() == SolverPhase::PathDiscovery
                    && self.globals.work - self.work_at_last_release > FAILURE_RELEASE_INTERVAL
                {
                    self.release_failures();
                }
            }
            self.link_node_aliases();
            self.release_failures();
            if self.points.worklist.is_empty() {
                return;
            }
        }
    }

    fn visit_point(&mut self, index: usize) {
        let point = &mut self.points.entries[index];
        point.is_pending = false;
        let mut state = point.state.clone();
        self.globals.work += state.estimate_size() / 4;
        let old_node_count = self.globals.observations.graph.len();
        match state.partition.status {
            PathStatus::Suspended(site) => {
                self.apply_summary(PathStatus::Returned(site), |it| it.resume_caller(&state))
            }
            PathStatus::Returned(site) => {
                self.apply_summary(PathStatus::Suspended(site), |it| state.resume_caller(it))
            }
            _ => {
                state.partition.status = PathStatus::Running;
                self.execute_path(state);
            }
        }
        if self.globals.observations.graph.len() > old_node_count {
            self.work_at_last_discovery = self.globals.work;
        }
        self.join_spawned_states();
    }

    /// Joins the result of `combine` for the state of each join point that has `status`.
    fn apply_summary(
        &mut self,
        status: PathStatus,
        combine: impl Fn(&AbstractState) -> AbstractState,
    ) {
        for index in self.points.indices_by_status.get(&status).cloned().unwrap_or_default() {
            self.join_state(&combine(&self.points.entries[index].state));
        }
    }

    fn link_node_aliases(&mut self) {
        for &(alias, representative, delta) in &self.node_aliases {
            self.globals.observations.graph.copy_successors(representative, alias, delta);
        }
    }

    fn must_stop(&self) -> bool {
        let stops_if_incomplete = self.globals.get_phase().is_speculative()
            || self.globals.work - self.work_at_last_discovery > MAX_WORK_WITHOUT_DISCOVERY
            || self.globals.work - self.work_while_complete > MAX_WORK_WHILE_INCOMPLETE;
        self.globals.is_budget_exhausted()
            || self.points.total_state_size > MAX_TOTAL_STATE_SIZE
            || self.globals.observations.has_unknown_paths() && stops_if_incomplete
            || self.options.is_cancelled()
            || self.globals.work > ABORT_CHECK_MIN_WORK && (self.should_abort)()
    }

    /// Records a precision loss at join point `index`, and marks every queued node as open.
    fn abandon_worklist(&mut self, index: usize) {
        let state = &self.points.entries[index].state;
        self.record_budget_loss(state.node, state.cursor.position);
        let JoinPoints { entries, worklist, .. } = &mut self.points;
        for node in worklist.drain().filter_map(|Reverse((_, index))| entries[index].state.node) {
            self.globals.observations.graph.node_mut(node).has_unknown_successors = true;
        }
    }

    fn record_budget_loss(&mut self, node: Option<NodeId>, fallback: Vector) {
        let position = node.map_or(fallback, |node| self.globals.observations.graph[node].position);
        self.globals.record_precision_loss(node, position, LossCause::BudgetExhausted);
    }
}
