//! Executes a path from one join point to the next ones.

use super::Solver;
use crate::analysis::budgets::{
    LOW_PRECISION_UNROLLED_STEPS, MAX_BRANCHES_PER_STEP, MAX_UNROLLED_STEPS,
};
use crate::analysis::flow::choices::StepChoices;
use crate::analysis::flow::machine::{AbstractMachine, PathEnd};
use crate::analysis::flow::state::{AbstractState, PathStatus};

impl Solver<'_, '_> {
    /// Executes steps until the path ends, forks, or reaches a node at which it must be joined.
    pub(super) fn execute_path(&mut self, mut state: AbstractState) {
        let is_low_precision = self.globals.get_phase().is_low_precision();
        let base_limit =
            if is_low_precision { LOW_PRECISION_UNROLLED_STEPS } else { MAX_UNROLLED_STEPS };
        let (mut decision_count, mut last_decision_step) = (self.globals.decision_count, 0);
        for step_count in 1.. {
            let (node, cursor, header) = (state.node, state.cursor, state.stack.header());
            match self.execute_step(&mut state) {
                Ok(()) => {}
                Err(PathEnd::NeedsExploration) => {
                    (state.node, state.cursor) = (node, cursor);
                    state.stack.restore(header);
                    let Some(successor) = self.explore_branches(&state) else { return };
                    state = successor;
                }
                Err(_) => return,
            }
            let Some(node) = state.node else { continue };
            // Prefer joining at a turn to joining inside an expression. A loop that only wraps has
            // no turn, so straight code has a limit too.
            let step_limit =
                if state.cursor.delta == cursor.delta { 2 * base_limit } else { base_limit };
            if std::mem::replace(&mut decision_count, self.globals.decision_count) != decision_count
            {
                last_decision_step = step_count;
            }
            // A path that revisits a node with no decision in between is an infinite loop.
            let is_infinite_loop =
                (step_count - last_decision_step) as usize > self.globals.observations.graph.len();
            if step_count > step_limit || is_infinite_loop || self.globals.is_budget_exhausted() {
                self.loop_heads.resize(self.globals.observations.graph.len(), false);
                self.loop_heads[node.index()] = true;
            }
            let is_loop_head = self.loop_heads.get(node.index()) == Some(&true);
            let is_entry = self.globals.stored_returns.is_entry(node);
            if is_loop_head || is_entry || state.partition.status != PathStatus::Running {
                return self.join_state(&state);
            }
        }
    }

    /// Executes every branch of the step after `start_state`, and joins each successor. If the step
    /// does not fork, returns its successor instead.
    fn explore_branches(&mut self, start_state: &AbstractState) -> Option<AbstractState> {
        self.choices.begin_exploration();
        for _ in 0..MAX_BRANCHES_PER_STEP {
            let mut state = start_state.clone();
            self.globals.work += state.estimate_size() / 4;
            let has_successor = match self.execute_step(&mut state) {
                Err(PathEnd::NeedsExploration) => break,
                result => result.is_ok(),
            };
            if !self.choices.has_forked() {
                self.choices.advance();
                return has_successor.then_some(state);
            }
            if has_successor {
                self.join_state(&state);
            }
            if !self.choices.advance() {
                return None;
            }
            if self.globals.is_budget_exhausted() {
                break;
            }
        }
        self.choices = StepChoices::default();
        self.record_budget_loss(start_state.node, start_state.cursor.position);
        None
    }

    #[inline]
    fn execute_step(&mut self, state: &mut AbstractState) -> Result<(), PathEnd> {
        let mut machine =
            AbstractMachine::new(self.globals, state, &mut self.choices, &mut self.spawned_states);
        machine.step(self.options.stack_values)
    }
}
