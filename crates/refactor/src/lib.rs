//! Structural edits of a Befunge program, each verified to preserve its behaviour.
//!
//! `actions` proposes an untrusted edit on a `layout`, and `check` accepts it only if the old and
//! the new program produce the same sequence of events. The crate maps text to text: the caller
//! reads and writes the files.

mod actions;
mod budget;
mod check;
mod equivalence;
mod error;
mod grid;
mod layout;
mod numbers;
mod original;
mod outcome;
mod tested;
mod unchecked;

use funge_core::analysis::{self, Access, Analysis, NodeId};
use funge_core::syntax::dialect::Playfield;
use funge_core::syntax::directives::Annotation;
use funge_core::{Region, Source, Vector};

pub use actions::peephole::{NumberRewrite, apply_number_rewrite, find_number_rewrites};
pub use actions::rename::find_name_cell;
pub use equivalence::prove_equivalence;
pub use error::{ErrorKind, RefactorError};
pub use numbers::encode_number;
pub use outcome::RefactorResult;
pub use tested::{MAX_TEST_STEPS, TestedProgram, declares_array};
pub use unchecked::apply_unchecked;

use actions::margin::edit_margin;
use layout::Axis;
use original::OriginalProgram;

/// Search budget for a program within the standard playfield, sized for a latency of 0.1 s.
/// `MAX_WORK_BUDGET` caps the budget of larger programs.
const BASE_WORK_BUDGET: usize = 1_000_000;
const MAX_WORK_BUDGET: usize = 40 * BASE_WORK_BUDGET;
/// Number of recorded interpreter steps that take as long as one work unit.
const STEPS_PER_WORK_UNIT: u64 = 4;

/// Cell, row and column indices are zero-based.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Action {
    /// Frees `count` cells on the path immediately before `cell`.
    MakeRoom {
        cell: Vector,
        count: usize,
    },
    InsertRow(i64),
    InsertColumn(i64),
    DeleteRow(i64),
    DeleteColumn(i64),
    /// Moves code, a variable or an array so that the block's top left cell is at `destination`.
    Move {
        block: Region,
        destination: Vector,
    },
    /// Mirrors the block horizontally.
    Mirror(Region),
    /// Rotates the block 90 degrees clockwise. Its top left corner is fixed.
    Rotate(Region),
    Rename {
        cell: Vector,
        name: String,
    },
    Shrink,
}

/// Analyses `source` with stack values recorded, so that [`apply`] need not repeat the analysis.
pub fn analyze(source: Source) -> Analysis {
    analysis::analyze(source, &analysis::Options { stack_values: true, ..Default::default() })
}

/// `config_annotations` are the program's annotations in `funge.toml`. The result is verified in
/// the source's dialect only; the caller must check that it is the intended dialect.
pub fn apply(
    analysis: &Analysis,
    action: &Action,
    config_annotations: &[Annotation],
) -> Result<RefactorResult, RefactorError> {
    let has_stack_values =
        analysis.graph().is_empty() || analysis.graph().stack_before(NodeId::FIRST).is_some();
    let reanalysis =
        (!has_stack_values || analysis.is_assumed()).then(|| analyze(analysis.source().clone()));
    let analysis = reanalysis.as_ref().unwrap_or(analysis);
    funge_fmt::check_is_text(analysis.source().bytes()).map_err(ErrorKind::Format)?;
    let result = apply_action(analysis, action, config_annotations).or_else(|error| {
        if let Some(result) = edit_margin(analysis.source(), action, config_annotations) {
            return Ok(result);
        }
        let exact_analysis =
            may_be_false_alarm(analysis, &error).then(|| analyze_long_run(analysis)).flatten();
        exact_analysis.map_or(Err(error), |exact_analysis| {
            apply_action(&exact_analysis, action, config_annotations)
        })
    });
    result.map_err(|error| error.with_context(analysis.source()))
}

/// Whether `error` may be caused by over-approximated value sets.
fn may_be_false_alarm(analysis: &Analysis, error: &RefactorError) -> bool {
    let is_array = |access: &Access| access.targets.iter().any(|it| it.as_cell().is_none());
    error.kind.depends_on_addresses()
        && !analysis.is_exact()
        && (!analysis.is_graph_complete() || analysis.accesses().iter().any(is_array))
}

fn analyze_long_run(analysis: &Analysis) -> Option<Analysis> {
    let options = analysis::Options { stack_values: true, ..analysis.derive_options() };
    let step_budget = STEPS_PER_WORK_UNIT * compute_work_budget(analysis.source()) as u64;
    analysis::analyze_long_run(analysis.source(), &options, step_budget)
}

fn apply_action(
    analysis: &Analysis,
    action: &Action,
    config_annotations: &[Annotation],
) -> Result<RefactorResult, RefactorError> {
    let (row_axis, column_axis) = (Axis(Vector::SOUTH), Axis(Vector::EAST));
    let work_budget = compute_work_budget(analysis.source());
    let create_original = || OriginalProgram::with_unbounded_accesses(analysis, work_budget);
    let result = match *action {
        Action::MakeRoom { cell, count } => {
            actions::make_room::make_room(&create_original()?, cell, count)
        }
        Action::InsertRow(y) => actions::lines::insert_line(&create_original()?, row_axis, y),
        Action::InsertColumn(x) => actions::lines::insert_line(&create_original()?, column_axis, x),
        Action::DeleteRow(y) => actions::lines::delete_line(&create_original()?, row_axis, y),
        Action::DeleteColumn(x) => actions::lines::delete_line(&create_original()?, column_axis, x),
        Action::Move { block, destination } => {
            actions::blocks::move_block(&create_original()?, block, destination)
        }
        Action::Mirror(block) => actions::transform::transform_block(
            &create_original()?,
            block,
            actions::transform::Transform::Mirror,
        ),
        Action::Rotate(block) => actions::transform::transform_block(
            &create_original()?,
            block,
            actions::transform::Transform::Rotate,
        ),
        Action::Rename { cell, ref name } => {
            return actions::rename::rename_symbol(analysis, cell, name, config_annotations);
        }
        Action::Shrink => actions::shrink::shrink_program(analysis, config_annotations),
    };
    // The code that an unbounded access may reach cannot move, which is the likely cause.
    result.map_err(|error| match original::check_accesses_are_bounded(analysis) {
        Err(unproved) if error.kind.may_depend_on_precision() => unproved,
        _ => error,
    })
}

/// Quadratic in the area: both the number of candidates and the cost of each grow with it.
fn compute_work_budget(source: &Source) -> usize {
    let Playfield { width, height } = Playfield::STANDARD;
    let area = source.extent().map_or(0, |extent| extent.volume());
    let playfield_count = area.div_ceil((width * height).into()).clamp(1, u16::MAX.into()) as usize;
    BASE_WORK_BUDGET.saturating_mul(playfield_count * playfield_count).min(MAX_WORK_BUDGET)
}
