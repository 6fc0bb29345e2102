//! Analysis under assumptions that the runs on a program's test inputs support.
//!
//! `profile` records the runs. `selection` chooses assumptions for the precision losses, and the
//! program is analysed again under them. That may find new code with new losses, so it is repeated.
//!
//! An assumption only restricts the targets, values or successors of its own instruction. It never
//! narrows the operand's term, which would also remove branches elsewhere that test that term.

mod arrays;
mod assumption;
mod profile;
mod selection;

pub use assumption::{Assumption, AssumptionKind};

use super::budgets::MAX_ASSUMPTION_ROUNDS;
use super::{Analysis, CellClass, LossCause, Options, PrecisionLoss, analyze_under};
use crate::syntax::directives::{self, Annotation};
use crate::{Region, Vector};
use profile::Profile;
use selection::AssumptionSelector;

/// The result of [`analyze_assuming`]. It holds only for runs that satisfy its assumptions, and is
/// not a proof.
#[derive(Clone, Debug)]
pub struct AssumedAnalysis(Analysis);

impl AssumedAnalysis {
    /// At least one assumption, in row-major order.
    pub fn assumptions(&self) -> &[Assumption] {
        self.0.assumptions()
    }

    /// The graph, the accesses and the remaining precision losses under the assumptions. It proves
    /// nothing: no cell is [`CellClass::Dead`], and a precision loss covers every cell.
    pub fn as_unproved(&self) -> &Analysis {
        &self.0
    }

    /// The class of the cell at `position`, provided that the assumptions hold.
    pub fn classify_cell(&self, position: Vector) -> CellClass {
        let is_covered = self.0.losses.iter().any(|loss| loss.scope.contains(position));
        match self.0.classify_cell(position) {
            CellClass::Unproved if !is_covered => CellClass::Dead,
            class => class,
        }
    }
}

/// Analyses the program of `proved` again, assuming that what it could not bound behaves as in the
/// runs on `inputs`. Each run has seed 0, no permissions and at most `max_steps` steps.
/// `annotations` are the program's entries in `funge.toml`, which may declare arrays.
///
/// Returns `None` if no assumption applies, or if the analysis is cancelled.
pub fn analyze_assuming(
    proved: &Analysis,
    inputs: &[&[u8]],
    annotations: &[Annotation],
    max_steps: u64,
    options: &Options,
) -> Option<AssumedAnalysis> {
    let source = proved.source();
    let declared_arrays = list_declared_arrays(source.bytes(), annotations);
    if inputs.is_empty()
        || proved.is_assumed()
        || proved.losses.is_empty() && declared_arrays.is_empty()
        || proved.losses.iter().any(|loss| loss.cause == LossCause::TooLarge)
    {
        return None;
    }
    let profile = Profile::record(source, inputs, max_steps, options);
    let (mut selector, mut latest) = (AssumptionSelector::new(&profile, &declared_arrays), None);
    for _ in 0..MAX_ASSUMPTION_ROUNDS {
        if options.is_cancelled() || !selector.refine(latest.as_ref().unwrap_or(proved)) {
            break;
        }
        latest = Some(analyze_under(source.clone(), options, &selector.assumptions));
    }
    let mut analysis = latest.unwrap_or_else(|| proved.clone());
    let other_loss = find_other_interpreter_loss(&analysis);
    if other_loss.is_some() {
        analysis.other_interpreters = None;
        analysis.losses.retain(|loss| !loss.is_other_interpreter_only);
    }
    // An earlier round may have reached an instruction only on a spurious path.
    let graph = analysis.for_all_interpreters().graph();
    let has_node = |position| !graph.find_nodes_at(position).is_empty();
    let is_complete = analysis.for_all_interpreters().is_graph_complete();
    selector.assumptions.retain(|it| has_node(it.position) || !is_complete);
    if let Some(loss) = other_loss {
        let is_executed = profile.get_instruction(loss.position).is_some();
        let (position, kind) = (loss.position, AssumptionKind::NoOtherInterpreter);
        selector.assumptions.push(Assumption { position, kind, loss, is_executed });
    }
    let mut assumptions = selector.assumptions;
    assumptions.sort_by_key(|it| it.position);
    if assumptions.is_empty() || options.is_cancelled() {
        return None;
    }
    analysis.set_assumptions(&assumptions);
    Some(AssumedAnalysis(analysis))
}

fn list_declared_arrays(bytes: &[u8], configured: &[Annotation]) -> Vec<Region> {
    let annotations = directives::parse_annotations(bytes);
    let arrays = annotations.iter().chain(configured);
    arrays.filter(|it| matches!(it, Annotation::Array { .. })).map(Annotation::region).collect()
}

/// A loss that hides paths of other interpreters, if all of funge's own paths are known.
fn find_other_interpreter_loss(analysis: &Analysis) -> Option<PrecisionLoss> {
    let other = analysis.other_interpreters.as_ref().filter(|_| analysis.is_graph_complete())?;
    let loss = other.losses.iter().find(|loss| loss.cause.hides_paths())?;
    Some(PrecisionLoss { is_other_interpreter_only: true, ..*loss })
}

impl Analysis {
    /// The assumptions on which the result depends; empty unless it is an [`AssumedAnalysis`].
    pub fn assumptions(&self) -> &[Assumption] {
        &self.assumptions
    }

    /// Whether this is the inside of an [`AssumedAnalysis`], and so not a proof.
    pub fn is_assumed(&self) -> bool {
        !self.assumptions.is_empty()
    }

    fn set_assumptions(&mut self, assumptions: &[Assumption]) {
        self.assumptions = assumptions.to_vec();
        self.assumed_loss =
            assumptions.first().map(|it| PrecisionLoss { scope: Region::UNBOUNDED, ..it.loss });
        self.other_interpreters.iter_mut().for_each(|it| it.set_assumptions(assumptions));
    }
}
