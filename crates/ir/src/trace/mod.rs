//! Tracing: builds a [`Graph`] by running the core's step function on symbolic values.
//!
//! The tracer is a `Machine` whose values are expressions. Constants are folded, the stack is a
//! list of values, and code cells are assumed to be constant, so arrows, blanks and stack shuffles
//! generate no code. Unlike a classic tracer it follows both arms of a branch: an undecidable
//! condition rolls back the step and forks the path, and each fork repeats the step with the
//! outcome as a path constraint. A node ends at a control-flow join.
//!
//! ```text
//! >1-:#v_@
//! ^    <
//! ```
//!
//! Let `s` be the top of the stack at the `>`. `1-:` leaves `s-1, s-1`, and `_` tests `s-1`, so the
//! path forks. One fork reaches `@`, which cannot be compiled, and ends in a side exit before that
//! step. The other returns to the `>` and jumps to its own node, with a snapshot of one pop, a push
//! of `s-1` and ten steps.
//!
//! A step that only the interpreter can execute is *delegated*. The tracer still completes it to
//! predict its successor, then rolls it back and links the side exit to that successor.

mod division;
mod extended;
mod fingerprints;
mod machine;
mod nodes;
mod overflow;
mod passes;
mod path;
mod space;
mod stack_stack;

use std::collections::VecDeque;

use funge_core::Vm;
use funge_core::vm::fingerprints::Binding;
use funge_core::vm::step::{self, Flow};
use index_vec::IndexVec;
use rustc_hash::FxHashMap;

use crate::graph::{
    BlockId, Exit, Graph, NodeId, ProgramPoint, ROOT, Snapshot, Successor, Terminator,
};
use crate::profile::cell_flags::EXECUTED;
use crate::profile::{MAX_SAMPLES_PER_KEY, Profile};
use crate::values::Value;
use nodes::PointOwner;
use passes::PassFeedback;
pub use passes::{Target, TraceBudget, TracedGraph, trace_graph};
use path::{Constraint, Path};

/// Size limits of a node, which bound the compiler's recursion depth and the size of side exits.
const MAX_NODE_STEPS: u64 = 256;
const MAX_PATH_CONSTRAINTS: usize = 32;
pub const MAX_PUSH_COUNT: usize = 64;
/// The work units that a pass may use for each step of its budget.
const WORK_PER_STEP: u64 = 16;
/// The cost of cloning a path, in work units.
const FORK_WORK: u64 = 8;

/// The reason why a step could not be completed.
enum TraceStop {
    NeedsBranch(Value),
    NeedsSwitch(Value, Vec<i64>),
    Unsupported,
}

struct Tracer<'a> {
    vm: &'a mut Vm,
    profile: &'a Profile,
    budget: TraceBudget,
    /// The work units left in this pass.
    remaining_work: u64,
    feedback: &'a mut PassFeedback,
    graph: Graph,
    owners: FxHashMap<ProgramPoint, PointOwner>,
    /// The nodes that contain a newly found join.
    nodes_to_retrace: Vec<NodeId>,
    /// The steps and cold steps that each node has charged to the budget.
    node_costs: IndexVec<NodeId, (u64, u64)>,
    pending_paths: VecDeque<Path>,
    path: Path,
    /// The path's snapshot before the current step.
    step_start: Snapshot,
    /// The number of effects in the block before the current step.
    prior_effect_count: usize,
    /// The operands that the current step has resolved so far.
    resolved_operands: Vec<i64>,
    has_fetched: bool,
    /// The opcode and binding of the fingerprint instruction that the current step executes.
    current_binding: Option<(u8, Binding)>,
    /// Whether new guards may fail repeatedly, so that their side exits need successor links.
    links_guards: bool,
    /// A branch condition found where the step function cannot return an error.
    deferred_branch: Option<Value>,
    /// The step has an unrepeatable side effect, so it can neither fork nor take a side exit.
    is_committed: bool,
    /// The interpreter will execute the step; tracing continues only to predict its successor.
    is_delegated: bool,
}

impl<'a> Tracer<'a> {
    fn new(
        vm: &'a mut Vm,
        profile: &'a Profile,
        budget: TraceBudget,
        feedback: &'a mut PassFeedback,
        root: ProgramPoint,
    ) -> Self {
        let path = Path::new(ROOT, BlockId::new(0), root);
        let mut owners = std::mem::take(&mut feedback.reusable_owners);
        owners.clear();
        owners.extend(feedback.joins.iter().map(|&point| (point, PointOwner::Join)));
        // Reserve half of the remaining work for later passes.
        let work_limit = budget.max_work.saturating_sub(feedback.total_work) / 2;
        Self {
            vm,
            profile,
            budget,
            feedback,
            remaining_work: work_limit.min(budget.step_count * WORK_PER_STEP),
            graph: Graph::default(),
            owners,
            nodes_to_retrace: Vec::new(),
            node_costs: IndexVec::new(),
            pending_paths: VecDeque::new(),
            step_start: path.snapshot.clone(),
            path,
            prior_effect_count: 0,
            resolved_operands: Vec::new(),
            has_fetched: false,
            current_binding: None,
            deferred_branch: None,
            links_guards: false,
            is_committed: false,
            is_delegated: false,
        }
    }

    /// Returns the graph and the number of steps left in the budget.
    fn build_graph(mut self) -> (Graph, u64) {
        self.get_or_create_node(self.path.snapshot.point);
        while let Some(path) = self.pending_paths.pop_front() {
            if !self.graph.nodes[path.node].contains_block(path.block) {
                continue;
            }
            self.path = path;
            let terminator = loop {
                if let Some(terminator) = self.trace_step() {
                    break terminator;
                }
            };
            self.current_block_mut().terminator = terminator;
            while let Some(node) = self.nodes_to_retrace.pop() {
                self.schedule_node(node);
            }
        }
        self.feedback.reusable_owners = self.owners;
        (self.graph, self.budget.step_count)
    }

    /// Charges one work unit. Repeated and discarded work counts too, which bounds the tracing
    /// time.
    fn charge_work(&mut self) -> Result<(), TraceStop> {
        self.remaining_work = self.remaining_work.checked_sub(1).ok_or(TraceStop::Unsupported)?;
        self.feedback.total_work += 1;
        Ok(())
    }

    fn trace_step(&mut self) -> Option<Terminator> {
        self.begin_step();
        // After `?` has generated its random number the step must complete, regardless of the
        // budget: the interpreter would generate another.
        if self.path.random_choice.is_some() {
            self.remaining_work += 2;
            self.budget.step_count += 1;
            self.budget.cold_step_count += 1;
        }
        if self.charge_work().is_err() {
            return Some(Terminator::Exit(self.make_unlinked_exit()));
        }
        let cell = match step::fetch(self) {
            Ok(cell) if !self.is_delegated => cell,
            Ok(_) => return Some(self.handle_stop(TraceStop::Unsupported)),
            Err(stop) => return Some(self.handle_stop(stop)),
        };
        let point = self.path.snapshot.point;
        (self.step_start.point, self.has_fetched) = (point, true);
        self.current_block_mut().execution_count = self
            .current_block_mut()
            .execution_count
            .min(self.profile.get_site(point.cursor.position).execution_count);
        if self.path.claimed_point.replace(point) != Some(point) && self.should_end_node(point) {
            return Some(Terminator::Jump(
                self.get_or_create_node(point),
                self.path.snapshot.clone(),
            ));
        }
        if !self.charge_step() {
            return Some(Terminator::Exit(self.make_unlinked_exit()));
        }
        self.path.snapshot.step_count += 1;
        match step::execute(self, cell) {
            Ok(_) if let Some(condition) = self.deferred_branch.take() => {
                Some(self.handle_stop(TraceStop::NeedsBranch(condition)))
            }
            Ok(Flow::Continue) if self.is_delegated => {
                let predicted_point = step::fetch(self).ok().map(|_| self.path.snapshot.point);
                Some(self.exit_before_step(predicted_point))
            }
            // A time slice guard restarts the node, so no side effect may precede it.
            Ok(Flow::Continue)
                if self.budget.target == Target::NativeThreaded
                    && (self.path.owns_time_slice || self.is_committed) =>
            {
                Some(Terminator::Jump(
                    self.get_or_create_node(self.path.snapshot.point),
                    self.path.snapshot.clone(),
                ))
            }
            Ok(Flow::Continue) => {
                (self.path.claimed_point, self.path.random_choice, self.path.saved_offset) =
                    (None, None, None);
                None
            }
            Ok(Flow::ThreadEnded) => Some(self.exit_before_step(None)),
            Err(stop) => Some(self.handle_stop(stop)),
        }
    }

    /// The index of the cell that the current step executes.
    fn get_current_index(&self) -> Option<usize> {
        self.profile.cell_flags.get_index(self.step_start.point.cursor.position)
    }

    fn begin_step(&mut self) {
        let snapshot = &self.path.snapshot;
        self.step_start.pushed_values.clone_from(&snapshot.pushed_values);
        (self.step_start.point, self.step_start.step_count, self.step_start.pop_count) =
            (snapshot.point, snapshot.step_count, snapshot.pop_count);
        self.step_start.is_on_other_stack = snapshot.is_on_other_stack;
        self.prior_effect_count = self.current_block_mut().effects.len();
        self.resolved_operands.clear();
        (self.deferred_branch, self.current_binding) = (None, None);
        self.links_guards = false;
        (self.has_fetched, self.is_committed, self.is_delegated) = (false, false, false);
    }

    fn should_end_node(&mut self, point: ProgramPoint) -> bool {
        let stack_height =
            self.path.snapshot.pushed_values.len() as isize - self.path.snapshot.pop_count as isize;
        if stack_height < self.path.min_depth_point.0 {
            self.path.min_depth_point = (stack_height, point);
        }
        if self.path.node == ROOT && point == self.graph.nodes[ROOT].point {
            self.feedback.min_depth_point = Some(self.path.min_depth_point.1);
        }
        self.path.snapshot.step_count >= MAX_NODE_STEPS
            || self.path.snapshot.is_on_other_stack
            || self.path.snapshot.pushed_values.len() >= MAX_PUSH_COUNT / 2
            || self.path.constraints.len() >= MAX_PATH_CONSTRAINTS / 2
            || !self.claim_point(point)
    }

    fn charge_step(&mut self) -> bool {
        let cold_count = u64::from(
            !self
                .get_current_index()
                .is_some_and(|it| self.profile.cell_flags.has_any(it, EXECUTED)),
        );
        let is_within_budget = self.budget.step_count > 0
            && self.budget.cold_step_count >= cold_count
            && self.path.node.index() < self.budget.max_node_count;
        if is_within_budget {
            self.budget.step_count -= 1;
            self.budget.cold_step_count -= cold_count;
            let node_cost = &mut self.node_costs[self.path.node];
            *node_cost = (node_cost.0 + 1, node_cost.1 + cold_count);
        }
        is_within_budget
    }

    /// Charges for an exit, whose code size is proportional to its number of live values.
    fn charge_exit_cost(&mut self) {
        let live_values = self
            .step_start
            .pushed_values
            .iter()
            .filter(|&&value| self.graph.values.as_constant(value).is_none());
        let cost = self.budget.step_count.min(1 + live_values.count() as u64);
        self.budget.step_count -= cost;
        self.node_costs[self.path.node].0 += cost;
    }

    fn handle_stop(&mut self, stop: TraceStop) -> Terminator {
        let can_fork = !self.is_committed
            && !self.is_delegated
            && self.path.constraints.len() < MAX_PATH_CONSTRAINTS
            && self.budget.step_count > 0;
        match stop {
            TraceStop::NeedsBranch(condition) if can_fork => {
                self.remove_guard_of_consumed_sum();
                let constraints = [Constraint::NonZero, Constraint::Equals(0)];
                let is_unpredictable =
                    self.profile.get_site(self.step_start.point.cursor.position).is_unpredictable();
                Terminator::Branch {
                    condition: self.simplify_condition(condition),
                    arms: constraints.map(|constraint| self.fork_path(condition, constraint)),
                    fallback: is_unpredictable.then(|| self.step_start.clone()),
                }
            }
            TraceStop::NeedsSwitch(value, case_values) if can_fork => {
                let is_full = case_values.len() >= MAX_SAMPLES_PER_KEY;
                let make_case =
                    |number| (number, self.fork_path(value, Constraint::Equals(number)));
                let cases = case_values.into_iter().map(make_case).collect();
                // The sample set is full, so the interpreter permanently handles other values.
                let default_exit =
                    if is_full { self.make_linked_exit(None) } else { self.make_unlinked_exit() };
                Terminator::Switch { value, cases, default_exit }
            }
            _ => self.exit_before_step(None),
        }
    }

    fn fork_path(&mut self, value: Value, constraint: Constraint) -> BlockId {
        self.charge_exit_cost();
        self.remaining_work = self.remaining_work.saturating_sub(FORK_WORK);
        self.feedback.total_work += FORK_WORK;
        let block = self.create_block(self.path.node);
        let mut path = Path { block, snapshot: self.step_start.clone(), ..self.path.clone() };
        path.constraints.push((value, constraint));
        self.pending_paths.push_back(path);
        block
    }

    fn exit_before_step(&mut self, predicted_point: Option<ProgramPoint>) -> Terminator {
        let effect_count = self.prior_effect_count;
        self.current_block_mut().effects.truncate(effect_count);
        // Under `k` the step is more than one fingerprint instruction.
        let current_binding = self
            .current_binding
            .filter(|_| self.path.snapshot.step_count == self.step_start.step_count + 1);
        self.current_node_mut().assumptions.bindings.extend(current_binding);
        Terminator::Exit(Exit {
            binding: current_binding.map(|(_, binding)| binding),
            ..self.make_linked_exit(predicted_point)
        })
    }

    /// Creates a side exit before the current step, linked to the step's predicted successors.
    fn make_linked_exit(&mut self, predicted_point: Option<ProgramPoint>) -> Exit {
        let mut exit = self.make_unlinked_exit();
        let sampled_points = self.profile.successors.get_samples(&self.step_start.point);
        for &point in sampled_points.iter().chain(
            predicted_point
                .iter()
                .filter(|predicted_point| !sampled_points.contains(predicted_point)),
        ) {
            // A call or a return usually resumes exactly at its target.
            let link = self.has_fetched.then(|| self.find_link(point).unwrap_or(point));
            exit.successors.push(Successor { node: self.get_or_create_node(point), link });
        }
        exit
    }

    fn make_unlinked_exit(&self) -> Exit {
        Exit::without_successors(self.step_start.clone())
    }
}
