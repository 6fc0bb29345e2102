//! The limits of the analysis, each with its rationale. Work is counted in steps, never in time, so
//! results are deterministic. Raising a limit trades time for precision; none affects soundness.

// The whole analysis.

/// The maximum number of non-blank cells to analyse. Loading more would take gigabytes.
pub const MAX_ANALYSED_CELLS: usize = 32_000_000;
/// Keeps the control-flow graph of a program that is all code under 200 MB.
pub(super) const MAX_NODES: usize = 1_400_000;
/// Stack values are recorded for this many nodes, which bounds their memory on large programs.
pub(super) const MAX_NODES_WITH_STACKS: usize = 100_000;
/// An access with more distinct targets than this reports their bounding box.
pub(super) const MAX_LISTED_TARGETS: usize = 16;
/// A region of up to this many cells is classified as data even if it contains code: so small a
/// bound is unlikely to be an over-approximation.
pub(super) const MAX_SMALL_DATA_VOLUME: u64 = 16;
/// Failure handlers are close to the failing instruction, so the backward search for one is limited
/// to this many steps.
pub(super) const MAX_HANDLER_DISTANCE: usize = 200;

// The exact run.

/// A program that terminates within this many steps, about 10 ms, is analysed exactly.
pub(super) const MAX_EXACT_STEPS: u64 = 1_000_000;
/// Recording `MAX_EXACT_STEPS` of every non-terminating program would dominate the cost of a check.
/// The first exact run has this limit, and is repeated in full only if that can improve the result.
pub(super) const INITIAL_EXACT_STEPS: u64 = 20_000;
/// Blanks and comments take no steps, so the run also stops after marking or reading this many
/// cells.
pub(super) const MAX_EXACT_SCANNED_CELLS: u64 = 64 * MAX_EXACT_STEPS;
/// The maximum number of steps between checks of that limit and of cancellation.
pub(super) const EXACT_POLL_INTERVAL: u64 = 1 << 14;
/// The bytes that the program may allocate in addition to its source text.
pub(super) const MAX_EXACT_MEMORY: usize = 32 << 20;

// The solver's work, in units of about one step.

/// Sufficient for nearly every 80×25 program, and takes less than one display frame.
pub(super) const BASE_WORK_BUDGET: u64 = 120_000;
/// Above this much work, testing whether a longer exact run terminates is cheaper than continuing.
pub(super) const ABORT_CHECK_MIN_WORK: u64 = 20_000;
/// The budget grows linearly with the source size.
pub(super) const WORK_PER_BYTE: u64 = 100;
/// Takes about one second.
pub(super) const MAX_WORK: u64 = 10_000_000;
/// The `LowPrecision` phase begins when the work exceeds the budget divided by this.
pub(super) const PRECISE_BUDGET_DIVISOR: u64 = 3;
/// Once the analysis is incomplete, the `PathDiscovery` phase begins above this much work. Most
/// programs need less in total.
pub(super) const PATH_DISCOVERY_MIN_WORK: u64 = 60_000;
/// An incomplete analysis stops after this much work without finding a new path.
pub(super) const MAX_WORK_WITHOUT_DISCOVERY: u64 = 100_000;
/// It always stops after this much: sufficient for 10,000 cells, and under two display frames.
pub(super) const MAX_WORK_WHILE_INCOMPLETE: u64 = 450_000;
/// The work between releases of handled failures in the `PathDiscovery` phase. Classifying the
/// failures takes a pass over the graph.
pub(super) const FAILURE_RELEASE_INTERVAL: u64 = 40_000;
/// Bounds the total size of the join points' states, which dominate memory use.
pub(super) const MAX_TOTAL_STATE_SIZE: u64 = 1_200_000;
/// Each thread of the exact run needs its own initial state.
pub(super) const MAX_TRACKED_THREADS: usize = 1024;
/// A path that does not fork is executed for this many steps before it is joined, which fully
/// unrolls a loop that prints a string.
pub(super) const MAX_UNROLLED_STEPS: u32 = 1500;
pub(super) const LOW_PRECISION_UNROLLED_STEPS: u32 = 100;

// The branching of one step.

/// `k` over a conditional instruction can have very many branches.
pub(super) const MAX_BRANCHES_PER_STEP: u32 = 2048;
/// An IP that wraps repeatedly over unknown cells would reach choice points indefinitely.
pub(super) const MAX_CHOICES_PER_STEP: usize = 256;
/// A jump table may have an entry for each ASCII character.
pub(super) const MAX_JUMP_TARGETS: u64 = 128;
/// Other operands are enumerated only up to this many values, because a vector's axes multiply.
pub(super) const MAX_OPERAND_VALUES: u64 = 8;
/// The largest count that is executed iteration by iteration, or value by value.
pub(super) const MAX_EXACT_COUNT: i64 = 256;
/// A cell with up to this many possible values is executed as each of them: sufficient for a switch
/// among digits and arrows.
pub(super) const MAX_EXECUTED_VALUES: u64 = 40;
/// The same limit in the `PathDiscovery` phase: a blank, or an arrow for each direction.
pub(super) const MAX_SWITCH_VALUES: u64 = 5;
/// The same limit for a cell under a weak update of a region, where every cell forks.
pub(super) const MAX_EXECUTED_UPDATE_VALUES: u64 = 12;
/// Two playfields. A larger write rarely targets code.
pub(super) const MAX_EXECUTED_UPDATE_VOLUME: u64 = 4096;
/// Operands with up to this many value pairs are evaluated pairwise, which preserves holes in the
/// result.
pub(super) const MAX_ENUMERATED_PAIRS: u64 = 160;
/// The number of operations through which a test refines its operands: `:'0-9`!` needs three.
pub(super) const MAX_REFINEMENT_DEPTH: u32 = 6;

// The size of one abstract state, which is copied at each fork.

/// The stack slots that are tracked individually: more than two rows of string.
pub(super) const MAX_TRACKED_SLOTS: usize = 192;
/// The same limit for a stack of variable depth, whose deeper slots are not aligned.
pub(super) const MAX_UNALIGNED_SLOTS: usize = 8;
/// The stacks tracked below the top one. Deeper nesting of `{` is rare without recursion.
pub(super) const MAX_TRACKED_STACKS: usize = 4;
/// The cells with strong updates, sufficient for a program's variables. Others get weak updates.
pub(super) const MAX_STRONG_UPDATE_CELLS: usize = 96;
/// Every fetch scans all weak updates.
pub(super) const MAX_WEAK_UPDATES: usize = 48;
/// Calls up to this depth are analysed per call string; deeper calls share a summary.
pub(super) const MAX_INLINE_DEPTH: usize = 4;
pub(super) const LOW_PRECISION_INLINE_DEPTH: usize = 1;
/// Each stored return address that is discovered restarts the solver.
pub(super) const MAX_STORED_ADDRESSES: usize = 8;
/// The callers distinguished per stored return address. A value with more is probably a counter.
pub(super) const MAX_TRACKED_CALLERS: usize = 16;
/// A fingerprint instruction with this many bindings, or with `MAX_RELOADS` identical ones, is
/// assumed to be loaded in a loop.
pub(super) const MAX_BINDING_DEPTH: usize = 12;
pub(super) const MAX_RELOADS: usize = 2;

// Addresses.

/// An address with up to this many targets is analysed cell by cell.
pub(super) const MAX_ENUMERATED_TARGETS: u64 = 8;
/// A coordinate with this many values is unbounded if it also extends past the source text, as an
/// arbitrary byte does.
pub(super) const MIN_WIDE_AXIS_VALUES: u64 = 64;
/// A coordinate with this many values is always unbounded.
pub(super) const MIN_UNBOUNDED_AXIS_VALUES: u64 = 1 << 24;
/// A read of a larger region is not scanned: it yields the value range of the whole Funge-space.
pub(super) const MAX_SCANNED_VOLUME: u64 = 4096;
/// In the shared memory, each writer has up to this many cell updates, and as many region updates.
pub(super) const MAX_UPDATES_PER_WRITER: usize = 8;
/// The cell updates of all writers together, which a path over blanks may have to scan.
pub(super) const MAX_SHARED_CELLS: usize = 256;
/// The candidate constants recorded per cell or from comparisons, and the number of such cells.
pub(super) const MAX_CANDIDATE_CONSTANTS: usize = 12;
pub(super) const MAX_CELLS_WITH_CANDIDATES: usize = 1 << 16;

// Widening.

/// A computed value with no threshold may grow this many times before it is widened, so that a flag
/// or a short cycle keeps its exact values.
pub(super) const WIDENING_DELAY: u8 = 3;
/// After this many growths, widening ignores thresholds.
pub(super) const MAX_THRESHOLD_GROWTHS: u8 = 8;
/// A growing set of more constants than this is widened like a computed value.
pub(super) const MAX_CONSTANT_SET_SIZE: u64 = 12;
/// Each of a join point's first `EARLY_JOIN_COUNT` joins may add `EARLY_SLOT_GROWTH` tracked slots.
pub(super) const EARLY_JOIN_COUNT: u32 = 2;
pub(super) const EARLY_SLOT_GROWTH: usize = 4;

// Witnesses.

/// The steps that each witness runs beyond the exact run: a few iterations of an input loop.
pub(super) const MAX_WITNESS_STEPS: u64 = 4_000;
/// Each witness loads the source and repeats the exact run; this bounds the total cost of that.
pub(super) const MAX_WITNESS_SETUP_WORK: u64 = 2_000_000;

// Assumptions.

/// Each round analyses the program again, and may reach code that needs further assumptions.
pub(super) const MAX_ASSUMPTION_ROUNDS: usize = 8;
/// A longer list could not be reviewed, and each imprecise step searches it.
pub(super) const MAX_ASSUMPTIONS: usize = 512;
/// The distinct operand sequences of one instruction: as many as a jump table may have.
pub(super) const MAX_ASSUMED_SEQUENCES: usize = MAX_JUMP_TARGETS as usize;
/// The length of one sequence: sufficient for a count, a target and a storage offset.
pub(super) const MAX_ASSUMED_OPERANDS: usize = 9;
/// An array with no obstacle is assumed to grow by at most this many cells along an axis. It is
/// below `MIN_UNBOUNDED_AXIS_VALUES`, so that the array can be moved.
pub(super) const MAX_ARRAY_GROWTH: i64 = 1_000_000;
/// The cells examined in one search for an obstacle. A path that the search misses is found by the
/// next round.
pub(super) const MAX_ARRAY_SCAN_VOLUME: usize = 1 << 18;
/// The bytes that a run on a test input may allocate.
pub(super) const MAX_TEST_RUN_MEMORY: usize = 256 << 20;
