//! Joins states into join points, and orders the worklist.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rustc_hash::FxHashMap;

use super::Solver;
use crate::analysis::flow::join::Join;
use crate::analysis::flow::state::{AbstractState, JoinKey, PathStatus, ProgramPoint};

/// The join of all states that have one key.
pub(super) struct JoinPoint {
    pub(super) state: AbstractState,
    /// The number of joins that have grown `state`.
    join_count: u32,
    /// The number of earlier join points that differ from this one only in their partition.
    sibling_count: u32,
    /// The point is on the worklist, or is a deferred failure.
    pub(super) is_pending: bool,
}

#[derive(Default)]
pub(super) struct JoinPoints {
    pub(super) entries: Vec<JoinPoint>,
    index_by_key: FxHashMap<JoinKey, usize>,
    count_by_location: FxHashMap<ProgramPoint, u32>,
    /// The suspended and the returned points of each summarised call.
    pub(super) indices_by_status: FxHashMap<PathStatus, Vec<usize>>,
    /// `(sweep, index)` pairs. Each sweep visits points in creation order, so that one visit
    /// processes all changes since the previous sweep.
    pub(super) worklist: BinaryHeap<Reverse<(u32, usize)>>,
    /// The indices of the points whose reflection has not been analysed yet.
    pub(super) deferred_failures: Vec<usize>,
    pub(super) total_state_size: u64,
}

impl Solver<'_, '_> {
    /// Joins `state` into the join point for its key, and enqueues that point if it is new or grew.
    pub(super) fn join_state(&mut self, state: &AbstractState) {
        let (globals, points) = (&mut *self.globals, &mut self.points);
        let is_low_precision = globals.get_phase().is_low_precision();
        let callee =
            globals.stored_returns.enter_calls(state, is_low_precision, &mut self.spawned_states);
        let state = callee.as_ref().unwrap_or(state);
        globals.work += state.estimate_size();
        let key = state.get_join_key(self.choices.is_random);
        let index = *points.index_by_key.entry(key).or_insert(points.entries.len());
        let (old, join_count) =
            points.entries.get(index).map_or((state, 0), |point| (&point.state, point.join_count));
        let term_pairs = &mut self.term_pairs;
        let join =
            Join::new(globals.space, globals.dialect, term_pairs, join_count, is_low_precision);
        let (joined, has_grown) = join.join_states(old, state);
        if let Some((representative, alias)) = old.node.zip(state.node).filter(|(a, b)| a != b) {
            self.node_aliases.insert((alias, representative, state.cursor.delta));
        }
        match points.entries.get_mut(index) {
            Some(point) if has_grown => {
                points.total_state_size +=
                    joined.estimate_size().saturating_sub(point.state.estimate_size());
                point.state = joined;
                point.join_count += 1;
                self.enqueue_point(index);
            }
            Some(_) => {}
            None => self.add_point(joined),
        }
    }

    pub(super) fn join_spawned_states(&mut self) {
        while let Some(state) = self.spawned_states.pop() {
            self.join_state(&state);
        }
    }

    fn add_point(&mut self, state: AbstractState) {
        let points = &mut self.points;
        let (index, status) = (points.entries.len(), state.partition.status);
        let is_failure =
            matches!(status, PathStatus::Failed | PathStatus::FailedOnOtherInterpreter);
        points.total_state_size += state.estimate_size();
        let count = points.count_by_location.entry(state.get_program_point()).or_default();
        let sibling_count = std::mem::replace(count, *count + 1);
        if sibling_count == 0 {
            self.work_at_last_discovery = self.globals.work;
        }
        let point = JoinPoint { state, join_count: 0, sibling_count, is_pending: is_failure };
        points.entries.push(point);
        if is_failure {
            points.deferred_failures.push(index);
        } else if status != PathStatus::Running {
            points.indices_by_status.entry(status).or_default().push(index);
        }
        self.enqueue_point(index);
    }

    pub(super) fn enqueue_point(&mut self, index: usize) {
        if !std::mem::replace(&mut self.points.entries[index].is_pending, true) {
            let (current_sweep, current_index) = self.current_visit;
            // An incomplete analysis needs only new paths, which a sibling rarely discovers.
            let is_incomplete = self.globals.observations.has_unknown_paths();
            let delay = if is_incomplete { self.points.entries[index].sibling_count } else { 0 };
            let sweep = current_sweep + u32::from(index <= current_index) + delay;
            self.points.worklist.push(Reverse((sweep, index)));
        }
    }
}
