//! Chooses the assumptions for the precision losses of one analysis.

use super::arrays::{ArrayInference, intersects_any};
use super::profile::{InstructionProfile, Profile};
use super::{Assumption, AssumptionKind};
use crate::analysis::budgets::{MAX_ASSUMPTIONS, MAX_EXECUTED_VALUES};
use crate::analysis::{Access, AccessKind, Analysis, LossCause, PrecisionLoss};
use crate::{Region, Vector};

pub(super) struct AssumptionSelector<'a> {
    profile: &'a Profile,
    declared_arrays: &'a [Region],
    /// See [`ArrayInference::path_cells`].
    path_cells: Vec<Vector>,
    pub(super) assumptions: Vec<Assumption>,
}

impl<'a> AssumptionSelector<'a> {
    pub(super) fn new(profile: &'a Profile, declared_arrays: &'a [Region]) -> Self {
        Self { profile, declared_arrays, path_cells: Vec::new(), assumptions: Vec::new() }
    }

    /// Adds assumptions for the losses of `analysis`. Returns whether the assumptions changed.
    pub(super) fn refine(&mut self, analysis: &Analysis) -> bool {
        let previous = self.assumptions.clone();
        for analysis in std::iter::once(analysis).chain(analysis.other_interpreters.as_deref()) {
            self.retract_overgrown_arrays(analysis);
            analysis.losses.iter().for_each(|loss| self.assume_at_loss(loss));
            for access in iter_computed_accesses(analysis) {
                if let Some(loss) = self.find_access_loss(analysis, access) {
                    self.assume_region(analysis, access, &loss);
                }
            }
        }
        let is_funge_loss =
            |it: &&PrecisionLoss| it.cause.hides_paths() && !it.is_other_interpreter_only;
        if self.assumptions == previous
            && let Some(loss) = analysis.losses.iter().find(is_funge_loss)
        {
            self.assume_indirect_causes(analysis, loss);
        }
        self.assumptions != previous
    }

    /// Assumes that the instruction of `loss` behaves as observed, unless a test contradicts that.
    fn assume_at_loss(&mut self, loss: &PrecisionLoss) {
        let instruction = self.profile.get_instruction(loss.position);
        let kind = match loss.cause {
            LossCause::UnhandledFailure => {
                instruction.is_none_or(|it| !it.has_reflected).then_some(AssumptionKind::NoFailure)
            }
            LossCause::UnknownReturn => instruction
                .is_none_or(|it| !it.has_irregular_return)
                .then_some(AssumptionKind::ReturnToCaller),
            LossCause::UnknownJump
            | LossCause::UnknownDelta
            | LossCause::UnknownIterationCount
            | LossCause::UnknownFingerprint
            | LossCause::UnknownTarget => instruction.and_then(get_observed_operands),
            _ => None,
        };
        kind.into_iter().for_each(|kind| self.add_assumption(loss.position, kind, loss));
    }

    /// The loss that `access` causes. A loss names only one of the accesses that share its cause.
    fn find_access_loss(&self, analysis: &Analysis, access: &Access) -> Option<PrecisionLoss> {
        let position = analysis.graph()[access.node].position;
        let bounds = access.targets.iter().fold(access.targets[0], |bounds, it| bounds.union(it));
        let cause = match access.kind {
            AccessKind::Read => LossCause::UnboundedRead,
            AccessKind::Write => LossCause::UnboundedWrite,
        };
        let mut losses = analysis.losses.iter().copied();
        let own_loss = losses.clone().find(|loss| {
            loss.cause == cause
                && (loss.position == position
                    || loss.scope == bounds
                    || access.targets.contains(&loss.scope))
        });
        let find_code_loss = || {
            losses.find(|loss| matches!(loss.cause, LossCause::UnknownCode { .. })).filter(|_| {
                access.kind == AccessKind::Write && self.may_access_code(analysis, access)
            })
        };
        let exceeds_declared_array = self
            .declared_arrays
            .iter()
            .any(|array| intersects_any(&access.targets, array) && !array.contains_region(&bounds));
        let array_loss =
            PrecisionLoss { position, cause, scope: bounds, is_other_interpreter_only: false };
        own_loss.or_else(find_code_loss).or(exceeds_declared_array.then_some(array_loss))
    }

    /// For a `loss` that remains: the values that are written to code, and the accesses and jumps
    /// whose over-approximation may have created the spurious path that leads to it.
    fn assume_indirect_causes(&mut self, analysis: &Analysis, loss: &PrecisionLoss) {
        let (graph, old_count) = (analysis.graph(), self.assumptions.len());
        for loss in &analysis.losses {
            let LossCause::UnknownCode { cell } = loss.cause else { continue };
            let writes = analysis.accesses.iter().filter(|it| it.kind == AccessKind::Write);
            for write in writes.filter(|it| it.may_access(cell)) {
                let position = graph[write.node].position;
                let values = self.profile.get_instruction(position).and_then(|it| it.stored_values);
                let max_count = MAX_EXECUTED_VALUES.min(write.values.count() - 1);
                if let Some(values) = values.filter(|it| it.count() <= max_count) {
                    self.add_assumption(position, AssumptionKind::StoredValues(values), loss);
                }
            }
        }
        if self.assumptions.len() > old_count {
            return;
        }
        for access in iter_computed_accesses(analysis) {
            if self.may_access_code(analysis, access) {
                self.assume_region(analysis, access, loss);
            }
        }
        for (id, node) in graph.nodes() {
            let instruction = self.profile.get_instruction(node.position);
            let instruction =
                instruction.filter(|it| graph.successors(id).count() > it.operands.len().max(2));
            if let Some(kind) = instruction.and_then(get_observed_operands) {
                self.add_assumption(node.position, kind, loss);
            }
        }
    }

    /// Removes the assumed regions that contain a path in cells that no test wrote, so that they are
    /// inferred again with that path as an obstacle.
    fn retract_overgrown_arrays(&mut self, analysis: &Analysis) {
        for loss in &analysis.losses {
            let LossCause::UnknownCode { cell } = loss.cause else { continue };
            let is_overgrown = |it: &Assumption| matches!(it.kind, AssumptionKind::AccessWithin { region, .. } if region.contains(cell));
            if !self.path_cells.contains(&cell) {
                self.path_cells.push(cell);
                self.assumptions.retain(|it| !is_overgrown(it) || it.position != loss.position);
            }
        }
    }

    fn assume_region(&mut self, analysis: &Analysis, access: &Access, loss: &PrecisionLoss) {
        let (position, kind) = (analysis.graph()[access.node].position, access.kind);
        if self.assumptions.len() < MAX_ASSUMPTIONS
            && Assumption::find_region(&self.assumptions, position, kind).is_none()
            && let Some(region) = self.create_array_inference(analysis).infer_region(access)
        {
            self.add_assumption(position, AssumptionKind::AccessWithin { kind, region }, loss);
        }
    }

    fn may_access_code(&self, analysis: &Analysis, access: &Access) -> bool {
        let inference = self.create_array_inference(analysis);
        access.targets.iter().any(|&target| inference.contains_code(target))
            || self.path_cells.iter().any(|&cell| access.may_access(cell))
    }

    fn create_array_inference<'b>(&'b self, analysis: &'b Analysis) -> ArrayInference<'b> {
        let Self { profile, declared_arrays, path_cells, .. } = self;
        ArrayInference { analysis, profile, declared_arrays, path_cells }
    }

    fn add_assumption(&mut self, position: Vector, kind: AssumptionKind, loss: &PrecisionLoss) {
        if self.assumptions.len() < MAX_ASSUMPTIONS
            && Assumption::iter_kinds_at(&self.assumptions, position).all(|it| *it != kind)
        {
            let is_executed = self.profile.get_instruction(position).is_some();
            self.assumptions.push(Assumption { position, kind, loss: *loss, is_executed });
        }
    }
}

/// The accesses that have more than one possible target.
fn iter_computed_accesses(analysis: &Analysis) -> impl Iterator<Item = &Access> {
    analysis.accesses.iter().filter(|it| it.targets.len() > 1 || it.targets[0].as_cell().is_none())
}

fn get_observed_operands(instruction: &InstructionProfile) -> Option<AssumptionKind> {
    let mut sequences = instruction.operands.clone();
    sequences.sort_unstable();
    (!instruction.has_excess_operands && !sequences.is_empty())
        .then_some(AssumptionKind::Operands(sequences))
}
