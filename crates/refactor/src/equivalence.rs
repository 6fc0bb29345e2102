//! Proves two independently written programs equivalent, with the validator of the refactorings.

use funge_core::analysis::{Analysis, NodeId};
use funge_core::{Dialect, Source, Vector};

use crate::original::OriginalProgram;
use crate::{ErrorKind, RefactorError, check, compute_work_budget};

/// Succeeds only if the programs behave identically for every input. An error means that no proof
/// was found. Both analyses must come from [`crate::analyze`].
pub fn prove_equivalence(old: &Analysis, new: &Analysis) -> Result<(), RefactorError> {
    // The validator checks the size of the playfield wherever it is observable.
    let get_settings = |source: &Source| Dialect { playfield: None, ..source.dialect() };
    if get_settings(old.source()) != get_settings(new.source()) {
        return Err(ErrorKind::BehaviourMismatch.into());
    }
    // The validator needs a proof about only its first program.
    prove_from(old, new).or_else(|error| prove_from(new, old).map_err(|_| error))
}

fn prove_from(old: &Analysis, new: &Analysis) -> Result<(), RefactorError> {
    let original = OriginalProgram::new(old, compute_work_budget(old.source()))?;
    let zero_shifts = vec![Vector::ZERO; original.alias_groups.len()];
    check::check_equivalence(&original, new.source(), &zero_shifts).or_else(|error| {
        match guess_shifts(&original, new.for_all_interpreters()) {
            Some(shifts) if shifts != zero_shifts => {
                check::check_equivalence(&original, new.source(), &shifts)
            }
            _ => Err(error),
        }
    })
}

/// Pairs the accesses of both programs in the order of discovery. The validator checks the guess.
fn guess_shifts(original: &OriginalProgram<'_>, new: &Analysis) -> Option<Vec<Vector>> {
    let mut shifts = vec![None; original.alias_groups.len()];
    let old_targets = list_first_targets(original.program.analysis());
    for ((node, old_target), (_, new_target)) in
        old_targets.into_iter().zip(list_first_targets(new))
    {
        if let Some(group) = original.get_alias_group(node) {
            shifts[group].get_or_insert(new_target - old_target);
        }
    }
    shifts.into_iter().collect()
}

/// The first cell that each access to a memory object may reach, by node.
fn list_first_targets(analysis: &Analysis) -> Vec<(NodeId, Vector)> {
    let objects = analysis.program().memory_objects().iter();
    let mut accessors = Vec::from_iter(objects.flat_map(|it| it.readers.iter().chain(&it.writers)));
    accessors.sort_unstable();
    let accesses =
        analysis.accesses().iter().filter(|it| accessors.binary_search(&&it.node).is_ok());
    let targets =
        accesses.filter_map(|it| Some((it.node, it.targets.iter().map(|it| it.min).min()?)));
    let mut targets = Vec::from_iter(targets);
    targets.sort_unstable();
    targets
}
