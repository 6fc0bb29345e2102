//! Repeats tracing to a fixed point. Each pass uses the joins and stores that earlier ones found.

use funge_core::Vm;
use index_vec::index_vec;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Tracer;
use super::nodes::PointOwner;
use crate::graph::{Check, Graph, NodeId, NodeSet, ProgramPoint, ROOT};
use crate::profile::Profile;
use crate::verifier::verify;

const MAX_PASS_COUNT: usize = 5;

/// The limits and options of tracing.
#[derive(Clone, Copy)]
pub struct TraceBudget {
    pub step_count: u64,
    /// The part of `step_count` that may be spent on cells that the profile has not executed.
    pub cold_step_count: u64,
    /// The total work units of all passes, including skipped blanks and retraced nodes.
    pub max_work: u64,
    /// Register allocation time is superlinear in the number of joins.
    pub max_node_count: usize,
    /// If `false`, the root is the thread's current point, and nodes outside its loops are kept.
    pub requires_loop: bool,
    /// Whether each push needs a guard, because the stack is near its capacity.
    pub checks_pushes: bool,
    pub target: Target,
}

/// The back end that the graph is for, which decides the steps that the interpreter must take.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Target {
    /// Machine code for a program with one thread.
    Native,
    /// Machine code that waits for its time slice before it accesses a cell or a stream.
    NativeThreaded,
    /// An interpreter of the IR. It accesses only the top stack and Funge-space, and gains nothing
    /// from speculation on the ranges of operands.
    Bytecode,
}

impl Target {
    pub(super) fn supports(self, check: Check) -> bool {
        use Check::{InRange, NoOverflow, NoOverflowInRange, NonZero, Unwatched};
        self != Self::Bytecode
            || matches!(
                check,
                InRange(..) | NoOverflow { .. } | NoOverflowInRange(..) | Unwatched(_) | NonZero(_)
            )
    }
}

#[derive(Default)]
pub(super) struct PassFeedback {
    pub joins: Vec<ProgramPoint>,
    pub written_cells: FxHashSet<usize>,
    /// The point of minimum stack depth on a path from the root directly back to it.
    pub min_depth_point: Option<ProgramPoint>,
    pub total_work: u64,
    /// Whether `{` or `}` has been executed, so that a stack may have little spare capacity.
    pub switches_stacks: bool,
    /// The previous pass's table, reused for its allocation.
    pub reusable_owners: FxHashMap<ProgramPoint, PointOwner>,
}

pub struct TracedGraph {
    pub graph: Graph,
    /// For each node, whether it is compiled.
    pub is_selected: NodeSet,
    pub target: Target,
    pub checks_pushes: bool,
    /// The steps charged to the budget.
    pub step_count: u64,
}

impl TracedGraph {
    pub fn iter_selected_nodes(&self) -> impl Iterator<Item = NodeId> {
        self.is_selected.indices().filter(|&node| self.is_selected[node])
    }
}

/// Traces the code around the thread's program point. Also returns the work units used.
pub fn trace_graph(
    vm: &mut Vm,
    profile: &Profile,
    budget: TraceBudget,
) -> (Option<TracedGraph>, u64) {
    let mut feedback = PassFeedback::default();
    (trace_to_fixed_point(vm, profile, budget, &mut feedback), feedback.total_work)
}

fn trace_to_fixed_point(
    vm: &mut Vm,
    profile: &Profile,
    budget: TraceBudget,
    feedback: &mut PassFeedback,
) -> Option<TracedGraph> {
    let mut root = ProgramPoint::from_thread(&vm.thread);
    if budget.requires_loop {
        // Try only the executed cells first: that is cheapest, and nearly always contains the loop.
        let traced = [TraceBudget { cold_step_count: 0, ..budget }, budget]
            .into_iter()
            .find_map(|budget| run_pass(vm, profile, budget, feedback, root))?;
        // An arbitrary root could separate an address computation from its `g` or `p`.
        let points =
            traced.iter_selected_nodes().skip(1).map(|node| traced.graph.nodes[node].point);
        let hottest_point =
            points.max_by_key(|point| profile.get_site(point.cursor.position).execution_count);
        root = hottest_point.or(feedback.min_depth_point).unwrap_or(root);
    }
    for _ in 0..MAX_PASS_COUNT {
        let traced = run_pass(vm, profile, budget, feedback, root)?;
        let is_sound = traced
            .iter_selected_nodes()
            .flat_map(|node| &traced.graph.nodes[node].assumptions.cells)
            .all(|(cell, _)| !feedback.written_cells.contains(cell));
        if is_sound && (traced.checks_pushes || !feedback.switches_stacks) {
            debug_assert_eq!(verify(&traced.graph), Ok(()), "{}", traced.graph);
            return Some(traced);
        }
    }
    None
}

/// Returns `None` if the budget requires a loop and none contains `root`.
fn run_pass(
    vm: &mut Vm,
    profile: &Profile,
    budget: TraceBudget,
    feedback: &mut PassFeedback,
    root: ProgramPoint,
) -> Option<TracedGraph> {
    let checks_pushes = budget.checks_pushes || feedback.switches_stacks;
    let tracer = Tracer::new(vm, profile, TraceBudget { checks_pushes, ..budget }, feedback, root);
    let (graph, remaining_steps) = tracer.build_graph();
    let is_selected = match budget.requires_loop {
        true => graph.find_loop_nest(),
        false => index_vec![true; graph.nodes.len()],
    };
    is_selected[ROOT].then(|| {
        let step_count = budget.step_count.saturating_sub(remaining_steps);
        let traced =
            TracedGraph { graph, is_selected, target: budget.target, checks_pushes, step_count };
        feedback.written_cells.extend(
            traced.iter_selected_nodes().flat_map(|node| traced.graph.iter_stored_cells(node)),
        );
        traced
    })
}
