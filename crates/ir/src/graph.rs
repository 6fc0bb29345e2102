//! The control-flow graph of the IR.
//!
//! A [`Node`] starts at a control-flow join and is a tree of [`Block`]s, so each definition
//! dominates its uses. Stack updates are deferred to the leaves, where a [`Snapshot`] records them.

use std::hash::{Hash, Hasher};

use funge_core::Vector;
use funge_core::vm::Thread;
use funge_core::vm::fingerprints::{Binding, Formula};
use funge_core::vm::step::{Arithmetic, Cursor};
use index_vec::{IndexVec, define_index_type, index_vec};

use crate::assumptions::Assumptions;
use crate::values::{Bounds, Value, ValueTable};

/// The thread state, excluding the stack and Funge-space, that determines the next step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ProgramPoint {
    pub cursor: Cursor,
    pub storage_offset: Vector,
    /// Whether SUBR's targets are relative to the storage offset.
    pub calls_are_relative: bool,
}

/// Hashes three words instead of ten, because the tracer looks up a point at every step.
impl Hash for ProgramPoint {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        let Cursor { position, delta, .. } = self.cursor;
        let hash_vector = |Vector { x, y, z }| x ^ y.rotate_left(21) ^ z.rotate_left(42);
        (hash_vector(position), hash_vector(delta), hash_vector(self.storage_offset)).hash(state);
    }
}

impl ProgramPoint {
    #[inline]
    pub fn from_thread(thread: &Thread) -> Self {
        Self {
            cursor: thread.cursor,
            storage_offset: thread.storage_offset,
            calls_are_relative: thread.fingerprint_state.calls_are_relative,
        }
    }

    #[inline]
    pub fn matches_thread(&self, thread: &Thread) -> bool {
        self.cursor == thread.cursor
            && self.storage_offset == thread.storage_offset
            && self.calls_are_relative == thread.fingerprint_state.calls_are_relative
    }

    #[inline]
    pub fn apply_to(&self, thread: &mut Thread) {
        thread.cursor = self.cursor;
        thread.storage_offset = self.storage_offset;
        thread.fingerprint_state.calls_are_relative = self.calls_are_relative;
    }
}

define_index_type! {
    pub struct NodeId = u32;
    DISPLAY_FORMAT = "node{}";
}
define_index_type! {
    pub struct BlockId = u32;
    DISPLAY_FORMAT = "block{}";
}

/// The node at which tracing began.
pub const ROOT: NodeId = NodeId::from_raw_unchecked(0);

/// A set of nodes, as one flag for each node of the graph.
pub type NodeSet = IndexVec<NodeId, bool>;

#[derive(Default)]
pub struct Graph {
    pub values: ValueTable,
    pub nodes: IndexVec<NodeId, Node>,
    pub blocks: IndexVec<BlockId, Block>,
}

pub struct Node {
    pub point: ProgramPoint,
    /// The blocks of the node's tree, root first.
    pub blocks: Vec<BlockId>,
    /// The maximum number of pushed values on any path through the node.
    pub max_growth: usize,
    pub assumptions: Assumptions,
}

impl Node {
    pub fn new(point: ProgramPoint) -> Self {
        Self { point, blocks: Vec::new(), max_growth: 0, assumptions: Assumptions::default() }
    }

    /// Whether `block`, which was created for this node, belongs to the node's latest trace.
    pub fn contains_block(&self, block: BlockId) -> bool {
        block >= self.blocks[0]
    }
}

#[derive(Default)]
pub struct Block {
    pub effects: Vec<Effect>,
    pub terminator: Terminator,
    /// An upper bound on the number of profiled executions.
    pub execution_count: u32,
}

pub enum Effect {
    Load {
        cell: Value,
        index: Value,
    },
    Store {
        index: Value,
        value: Value,
    },
    Output(Value),
    OutputNumber(Value),
    Apply {
        formula: &'static Formula,
        operands: Vec<Value>,
        results: Vec<Value>,
    },
    Input(Value),
    InputNumber(Value),
    Random {
        choice: Value,
        choice_count: usize,
    },
    /// Pops the second stack of the stack stack; the result is 0 if that stack is empty.
    PopUnder(Value),
    PushUnder(Value),
    /// Reads the value at `depth` in the second stack. A guard has checked that it exists.
    PeekUnder {
        value: Value,
        depth: usize,
    },
    /// `{`: applies `under_snapshot` to the stack and pushes an empty stack. Only `moved_values`
    /// stay live from the old stack. If that fails, exits with `failure_snapshot`.
    PushStack {
        under_snapshot: Snapshot,
        moved_values: Vec<Value>,
        failure_snapshot: Snapshot,
    },
    /// `}`: discards the top stack. The second stack holds at least `min_depth` values.
    PopStack {
        moved_values: Vec<Value>,
        min_depth: usize,
        /// The number of values popped from the discarded stack.
        pop_count: usize,
    },
    /// Adds this value, which is at most 0, to the step count of later snapshots.
    AdjustSteps(Value),
    Guard(Check, Exit),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Check {
    InRange(Value, Bounds),
    /// `result`, which is `operation` on `a` and `b`, has not wrapped.
    NoOverflow {
        operation: Arithmetic,
        a: Value,
        b: Value,
        result: Value,
    },
    /// Like `InRange`, but only for the overflow warning: no code relies on the bounds.
    NoOverflowInRange(Value, Bounds),
    /// No compiled code depends on the cell with this index.
    Unwatched(Value),
    NonZero(Value),
    /// The output buffer has capacity for this many bytes.
    OutputHasCapacity(usize),
    InputIsReady,
    /// `&` would need neither more input nor a warning.
    NumberIsReady,
    /// No other thread is scheduled before the step at this offset from the node's start. The side
    /// exit resumes at the start of the node, which has had no side effect yet.
    OwnsTimeSlice(u64),
    /// The stack held at least this many values at the start of the node.
    MinStackDepth(usize),
    HasUnderStack,
    /// The second stack holds at least this many values.
    MinUnderDepth(usize),
    /// The second stack has capacity for this many more values.
    UnderHasCapacity(usize),
    /// The stack has capacity for `push_count` pushes after `pop_count` pops.
    StackHasCapacity {
        pop_count: usize,
        push_count: usize,
    },
}

impl Check {
    pub fn implies(self, other: Self) -> bool {
        match (self, other) {
            (Self::InRange(a, known_bounds), Self::InRange(b, required_bounds))
            | (
                Self::InRange(a, known_bounds) | Self::NoOverflowInRange(a, known_bounds),
                Self::NoOverflowInRange(b, required_bounds),
            ) => a == b && required_bounds.contains_bounds(known_bounds),
            _ => self == other,
        }
    }
}

impl Effect {
    /// The values that it reads, other than those in its snapshots.
    pub fn get_operands(&self) -> Vec<Value> {
        match *self {
            Self::Store { index, value } => vec![index, value],
            Self::Load { index: value, .. }
            | Self::Output(value)
            | Self::OutputNumber(value)
            | Self::PushUnder(value)
            | Self::AdjustSteps(value) => vec![value],
            Self::Apply { operands: ref values, .. }
            | Self::PushStack { moved_values: ref values, .. }
            | Self::PopStack { moved_values: ref values, .. } => values.clone(),
            Self::Guard(Check::NoOverflow { a, b, .. }, _) => vec![a, b],
            Self::Guard(
                Check::InRange(value, _)
                | Check::NoOverflowInRange(value, _)
                | Check::Unwatched(value)
                | Check::NonZero(value),
                _,
            ) => vec![value],
            _ => Vec::new(),
        }
    }

    /// The values that it defines.
    pub fn get_results(&self) -> &[Value] {
        match self {
            Self::Load { cell: value, .. }
            | Self::Input(value)
            | Self::InputNumber(value)
            | Self::Random { choice: value, .. }
            | Self::PopUnder(value)
            | Self::PeekUnder { value, .. } => std::slice::from_ref(value),
            Self::Apply { results, .. } => results,
            _ => &[],
        }
    }
}

#[derive(Default)]
pub enum Terminator {
    /// Occurs only during tracing, and in a block that has been merged into another.
    #[default]
    Unterminated,
    /// Branches to `arms[0]` if `condition` is nonzero, otherwise to `arms[1]`.
    Branch {
        condition: Value,
        arms: [BlockId; 2],
        /// Set if the branch is unpredictable: the state before it, to which if-conversion
        /// redirects the guards of its arms.
        fallback: Option<Snapshot>,
    },
    Switch {
        value: Value,
        cases: Vec<(i64, BlockId)>,
        default_exit: Exit,
    },
    Jump(NodeId, Snapshot),
    Exit(Exit),
}

/// A side exit: the interpreter executes the next step.
#[derive(PartialEq)]
pub struct Exit {
    pub snapshot: Snapshot,
    /// The predicted successors of that step.
    pub successors: Vec<Successor>,
    /// The assumed binding, if that step is a fingerprint instruction.
    pub binding: Option<Binding>,
}

impl Exit {
    /// A side exit that is not expected to re-enter compiled code.
    pub fn without_successors(snapshot: Snapshot) -> Self {
        Self { snapshot, successors: Vec::new(), binding: None }
    }
}

#[derive(PartialEq)]
pub struct Successor {
    pub node: NodeId,
    /// The predicted program point after the step. Only constant blanks separate it from `node`.
    pub link: Option<ProgramPoint>,
}

/// A pop count above any stack depth, which therefore clears the stack.
pub const POP_ALL_COUNT: usize = usize::MAX >> 24;

/// The thread state between two steps, relative to the start of the node.
#[derive(Clone, Debug, PartialEq)]
pub struct Snapshot {
    pub point: ProgramPoint,
    pub step_count: u64,
    pub pop_count: usize,
    /// The top of the stack is last.
    pub pushed_values: Vec<Value>,
    /// Whether `{` or `}` has switched stacks. If so, `pop_count` and `pushed_values` are relative
    /// to the new stack.
    pub is_on_other_stack: bool,
}

impl Snapshot {
    /// The snapshot at the start of a node.
    pub fn from_point(point: ProgramPoint) -> Self {
        Self {
            point,
            step_count: 0,
            pop_count: 0,
            pushed_values: Vec::new(),
            is_on_other_stack: false,
        }
    }

    /// The stack depth at this snapshot, given the `depth` at the start of the node.
    pub fn compute_depth(&self, depth: usize) -> usize {
        let depth = if self.is_on_other_stack { 0 } else { depth };
        depth.saturating_sub(self.pop_count) + self.pushed_values.len()
    }
}

impl Graph {
    pub fn iter_blocks(&self, node: NodeId) -> impl Iterator<Item = &Block> {
        self.nodes[node].blocks.iter().map(|&block| &self.blocks[block])
    }

    /// The successors of `node`. A jump has a snapshot; an edge through the interpreter has none.
    pub fn iter_edges(&self, node: NodeId) -> impl Iterator<Item = (NodeId, Option<&Snapshot>)> {
        self.iter_blocks(node).flat_map(|block| {
            let (jump, exit) = match &block.terminator {
                Terminator::Jump(target, snapshot) => (Some((*target, Some(snapshot))), None),
                Terminator::Exit(exit) | Terminator::Switch { default_exit: exit, .. } => {
                    (None, Some(exit))
                }
                Terminator::Unterminated | Terminator::Branch { .. } => (None, None),
            };
            let guards = block.effects.iter().filter_map(|effect| match effect {
                Effect::Guard(_, exit) => Some(exit),
                _ => None,
            });
            let successors = guards.chain(exit).flat_map(|exit| &exit.successors);
            jump.into_iter().chain(successors.map(|successor| (successor.node, None)))
        })
    }

    pub fn iter_stack_switch_pops(&self, node: NodeId) -> impl Iterator<Item = usize> {
        self.iter_blocks(node).flat_map(|block| &block.effects).filter_map(|effect| match effect {
            Effect::PushStack { under_snapshot, .. } => Some(under_snapshot.pop_count),
            Effect::PopStack { pop_count, .. } => Some(*pop_count),
            _ => None,
        })
    }

    /// Whether `node` may have to wait for another thread.
    pub fn has_time_slice_guard(&self, node: NodeId) -> bool {
        let mut effects = self.iter_blocks(node).flat_map(|block| &block.effects);
        effects.any(|effect| matches!(effect, Effect::Guard(Check::OwnsTimeSlice(_), _)))
    }

    pub fn uses_streams(&self, node: NodeId) -> bool {
        use Check::{InputIsReady, NumberIsReady, OutputHasCapacity};
        let mut effects = self.iter_blocks(node).flat_map(|block| &block.effects);
        // One of these guards precedes every stream access.
        effects.any(|it| {
            matches!(it, Effect::Guard(OutputHasCapacity(_) | InputIsReady | NumberIsReady, _))
        })
    }

    /// The maximum step count of a path through `node`.
    pub fn count_max_steps(&self, node: NodeId) -> u64 {
        let step_counts = self.iter_blocks(node).map(|block| match &block.terminator {
            Terminator::Jump(_, snapshot) => snapshot.step_count,
            Terminator::Exit(exit) | Terminator::Switch { default_exit: exit, .. } => {
                exit.snapshot.step_count
            }
            Terminator::Branch { .. } | Terminator::Unterminated => 0,
        });
        step_counts.max().unwrap_or(0)
    }

    pub fn has_store(&self, node: NodeId) -> bool {
        let mut effects = self.iter_blocks(node).flat_map(|block| &block.effects);
        effects.any(|effect| matches!(effect, Effect::Store { .. }))
    }

    /// The cells that `node` writes at constant addresses.
    pub fn iter_stored_cells(&self, node: NodeId) -> impl Iterator<Item = usize> {
        self.iter_blocks(node).flat_map(|block| &block.effects).filter_map(|effect| match effect {
            Effect::Store { index, .. } => Some(self.values.as_constant(*index)? as usize),
            _ => None,
        })
    }

    /// The nodes from which the root is reachable.
    pub fn find_loop_nest(&self) -> NodeSet {
        let mut predecessors: IndexVec<NodeId, _> = index_vec![Vec::new(); self.nodes.len()];
        for node in self.nodes.indices() {
            self.iter_edges(node).for_each(|(target, _)| predecessors[target].push(node));
        }
        let mut is_in_loop: NodeSet = index_vec![false; self.nodes.len()];
        let mut worklist = vec![ROOT];
        while let Some(node) = worklist.pop() {
            for &predecessor in &predecessors[node] {
                if !std::mem::replace(&mut is_in_loop[predecessor], true) {
                    worklist.push(predecessor);
                }
            }
        }
        is_in_loop
    }
}
