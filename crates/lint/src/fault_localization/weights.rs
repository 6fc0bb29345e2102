//! All weights, thresholds and budgets of fault localization.

use super::Repair;
use crate::trace;

// Search budget.

/// Each candidate costs one analysis, and an editor has one frame for all of them.
pub(super) const MAX_CANDIDATES: usize = 8;
/// With `WORK_PER_BYTE`, a quarter of the main analysis's work budget.
pub(super) const BASE_WORK: u64 = 30_000;
pub(super) const WORK_PER_BYTE: u64 = 25;
/// The upper bound on the work budget, which takes about one frame.
pub(super) const MAX_WORK: u64 = 200_000;
/// The cost of a graph node in a candidate's analysis, in addition to the solver's work.
pub(super) const WORK_PER_NODE: u64 = 6;
/// The maximum cell count of the text's bounding box and of the playfield.
pub(super) const MAX_SEARCH_CELLS: u64 = 1 << 15;
/// The concrete step budget of a candidate's analysis. This low limit saves most of the time.
pub(super) const CANDIDATE_EXACT_STEPS: u64 = trace::MAX_STEPS;
/// The step budget of the tests that accompany a candidate's analysis.
pub(super) const CANDIDATE_TEST_STEPS: u64 = 100_000;
/// The maximum number of candidates that are run on the program's tests.
pub(super) const MAX_TRIALS: usize = 128;
/// The step limit of a test in each round of those runs.
pub(super) const TEST_TRIAL_STEPS: [u64; 3] = [4_000, 50_000, 500_000];
/// The step budget of the sample runs that rank the candidates of a program with a failure.
pub(super) const MAX_COVERAGE_STEPS: u64 = 200_000;
/// The number of candidates that those runs move to the front.
pub(super) const MAX_PROMOTED_CANDIDATES: usize = 3;

// Anomaly weights.

pub(super) const FAILURE: u32 = 8;
/// An unreachable exit in a program that cannot terminate.
pub(super) const UNREACHED_ONLY_EXIT: u32 = 6;
/// An unreachable exit in a program that can terminate at another one.
pub(super) const UNREACHED_EXTRA_EXIT: u32 = 2;
pub(super) const UNREACHED_TURN: u32 = 2;
pub(super) const UNREACHED_CODE: u32 = 1;
pub(super) const WRAP_INTO_CODE: u32 = 4;
pub(super) const WRAPPING_STRING: u32 = 4;
pub(super) const CROSSING: u32 = 3;
pub(super) const RETRACED_IO: u32 = 4;
pub(super) const RETRACED_STRING: u32 = 1;
pub(super) const RETRACED_CODE: u32 = 1;
pub(super) const VALUE_SKIPPING_LOOP: u32 = 6;
pub(super) const UNDERFLOW_AFTER_FIRST_ITERATION: u32 = 4;
pub(super) const UNCONDITIONAL_UNDERFLOW: u32 = 3;
pub(super) const OCCASIONAL_UNDERFLOW: u32 = 1;
pub(super) const CONSTANT_BRANCH: u32 = 2;
pub(super) const REDUNDANT_ARROW: u32 = 2;
pub(super) const WRAP: u32 = 2;
pub(super) const UNKNOWN_PATH: u32 = 3;
/// The maximum number of failed instructions that count as anomalies.
pub(super) const MAX_FAILURES: usize = 3;
/// The maximum number of infinite loops that count as anomalies.
pub(super) const MAX_INFINITE_LOOPS: usize = 1;

// Acceptance thresholds. An improvement is the reduction of the total anomaly weight.

/// The minimum improvement of any accepted repair.
pub(super) const MIN_IMPROVEMENT: u32 = 4;
/// The minimum improvement in severe anomalies at which `MIN_PERCENT_IF_SEVERE` applies.
pub(super) const MIN_SEVERE_IMPROVEMENT: u32 = 4;
/// The improvement in severe anomalies that accepts a repair regardless of the remaining weight,
/// as in a large program with unused code.
pub(super) const SUFFICIENT_SEVERE_IMPROVEMENT: u32 = 10;
/// The minimum relative improvement of a repair that adds anomalies.
pub(super) const MIN_PERCENT_IF_NEW_ANOMALIES: u32 = 60;
/// The minimum relative improvement of a repair that removes severe anomalies.
pub(super) const MIN_PERCENT_IF_SEVERE: u32 = 25;
/// The minimum relative improvement of any other repair.
pub(super) const MIN_PERCENT_IF_MINOR: u32 = 45;
/// A repair is offered as a fix only if it divides the total weight by at least this factor.
pub(super) const MIN_FIX_REDUCTION_FACTOR: u32 = 2;

// Candidate generation.

/// The maximum number of unreachable cells after a target that add to a candidate's score.
pub(super) const MAX_LOOKAHEAD_CELLS: usize = 6;
/// The maximum number of nodes that the backward search for a missing `:` visits.
pub(super) const MAX_LOOKBEHIND_NODES: usize = 40;
/// The maximum horizontal distance from a skipped blank to an anomaly.
pub(super) const MAX_SKIPPED_BLANK_DISTANCE: i64 = 2;
/// Divides the score of a blank insertion at the fallback position.
const FALLBACK_INSERTION_DIVISOR: u32 = 2;
/// Is subtracted from the score of a blank removal at the fallback position.
const FALLBACK_REMOVAL_PENALTY: u32 = 1;

/// A heuristic that proposes candidate repairs. A target is an unreachable cell or a redundant
/// arrow. A suspect path is one that wraps or reaches a cell with a path anomaly.
///
/// The table shows the contribution of each to the 330 correct repairs of 1,015 mutants, from
/// `cargo dev mutations DIRECTORY --mutants 1` on the tuning half of 28 public repositories, without
/// tests. A generator that is never the only proposer is removed.
///
/// | Generator | Proposed | Only proposer |
/// |---|--:|--:|
/// | `ShiftToTarget` | 131 | 68 |
/// | `ShiftAtCollision` | 65 | 1 |
/// | `ArrowToTarget` | 60 | 58 |
/// | `MissingDuplicate` | 55 | 55 |
/// | `MissingQuote` | 30 | 30 |
/// | `BridgeToTarget` | 24 | 24 |
/// | `BridgeOverSuspect` | 15 | 15 |
/// | `ArrowReversingPath` | 7 | 7 |
/// | `ArrowJoiningPath` | 3 | 3 |
/// | `SkippedBlankRemoval` | 3 | 2 |
/// | `ArrowToTurn` | 3 | 1 |
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Generator {
    /// An arrow that turns an existing path towards a target.
    ArrowToTarget,
    /// A `#` that skips the instruction before a target.
    BridgeToTarget,
    /// A row shift that aligns a target with a vertical path.
    ShiftToTarget,
    /// A row shift that moves a crossing or a failure off a vertical path.
    ShiftAtCollision,
    /// A `#` that skips a suspect cell that is entered from several directions.
    BridgeOverSuspect,
    /// An arrow that reverses a suspect path.
    ArrowReversingPath,
    /// An arrow that turns a suspect path onto a perpendicular path.
    ArrowJoiningPath,
    /// An arrow that turns a suspect path towards a reachable turn.
    ArrowToTurn,
    /// The removal of a blank that a `#` skips.
    SkippedBlankRemoval,
    /// A `:` before an instruction that lacks a value.
    MissingDuplicate,
    /// A `"` on the line of a string that wraps.
    MissingQuote,
}

/// The properties of one candidate that determine its score.
#[derive(Clone, Copy, Default)]
pub(super) struct Features {
    /// The weight of the anomaly that the candidate addresses. Added to the score.
    pub(super) anomaly_weight: u32,
    /// The number of unreachable cells after the target, or of non-blank cells adjacent to a
    /// quote. Added to the score.
    pub(super) cell_count: u32,
    /// The target is an arrow or a branch.
    pub(super) is_turn: bool,
    /// The candidate redirects a suspect path.
    pub(super) is_suspect: bool,
    /// The shift moves the target's row, rather than the row in which the path starts.
    pub(super) moves_target: bool,
    /// The shift edits the less likely of its two possible positions.
    pub(super) is_fallback: bool,
}

impl Generator {
    /// The score that this generator contributes to `repair`. Higher scores are validated first.
    pub(super) fn compute_score(self, repair: Repair, features: Features) -> u32 {
        let (base_score, turn_bonus, suspect_bonus, target_bonus) = match self {
            Self::ArrowToTarget => (0, 2, 4, 0),
            Self::BridgeToTarget => (4, 2, 0, 0),
            Self::ShiftToTarget => (0, 2, 3, 1),
            Self::ShiftAtCollision => (1, 0, 3, 1),
            Self::BridgeOverSuspect => (3, 0, 0, 0),
            Self::ArrowReversingPath => (1, 0, 0, 0),
            Self::ArrowJoiningPath => (4, 0, 0, 0),
            Self::ArrowToTurn => (3, 0, 0, 0),
            Self::SkippedBlankRemoval => (6, 0, 0, 0),
            Self::MissingDuplicate => (0, 0, 0, 0),
            Self::MissingQuote => (2, 0, 0, 0),
        };
        let score: u32 = features.anomaly_weight
            + features.cell_count
            + base_score
            + turn_bonus * u32::from(features.is_turn)
            + suspect_bonus * u32::from(features.is_suspect)
            + target_bonus * u32::from(features.moves_target);
        match repair {
            Repair::InsertBlank(_) if features.is_fallback => score / FALLBACK_INSERTION_DIVISOR,
            Repair::RemoveBlank(_) if features.is_fallback => {
                score.saturating_sub(FALLBACK_REMOVAL_PENALTY)
            }
            _ => score,
        }
    }
}
