//! One module per refactoring, and the layout search that they share.

pub(crate) mod blocks;
pub(crate) mod lines;
pub(crate) mod make_room;
pub(crate) mod margin;
mod packing;
pub(crate) mod peephole;
pub(crate) mod rename;
pub(crate) mod shrink;
pub(crate) mod transform;

use std::collections::VecDeque;

use funge_core::syntax::text::escape_controls;

use crate::layout::{GrowthMode, Layout, PlacementPolicy, RelocationError};
use crate::original::OriginalProgram;
use crate::{ErrorKind, RefactorError, RefactorResult};

/// How alias groups are treated when cells shift.
#[derive(Clone, Copy, Debug, PartialEq)]
enum DataStrategy {
    /// Data moves with the code only if its addresses can be rewritten without shifting cells.
    MoveIfAddressFits,
    Move,
    KeepAddress,
    Pin,
}

/// Strategy order that preserves the position of data relative to the code, if possible.
const PREFER_MOVING_DATA: [DataStrategy; 4] = [
    DataStrategy::MoveIfAddressFits,
    DataStrategy::Move,
    DataStrategy::KeepAddress,
    DataStrategy::Pin,
];
/// Strategy order that preserves addresses, if possible.
const PREFER_PINNING_DATA: [DataStrategy; 4] = [
    DataStrategy::Pin,
    DataStrategy::KeepAddress,
    DataStrategy::MoveIfAddressFits,
    DataStrategy::Move,
];

/// Maximum number of alias groups that are fixed at their address before the next strategy is
/// tried.
const MAX_PIN_RETRIES: usize = 12;

/// Returns the first candidate that passes validation. `propose` returns layouts, best first.
fn search_layouts<'a>(
    original: &'a OriginalProgram<'a>,
    strategies: &[DataStrategy],
    propose: impl Fn(Layout<'a>) -> Result<Vec<Layout<'a>>, RefactorError>,
) -> Result<RefactorResult, RefactorError> {
    let (layout, mut error) = (Layout::new(original), None);
    let strategies =
        if original.alias_groups.is_empty() { &[DataStrategy::Move] } else { strategies };
    // Resized jumps and detours reduce readability, so they are tried last.
    let resizable_layout = layout.with_resizable_jumps();
    let initial_layouts = [Some(&layout), resizable_layout.as_ref()].into_iter().flatten();
    let attempts = initial_layouts
        .flat_map(|initial_layout| strategies.iter().map(move |&it| (initial_layout, it)));
    let mut attempts = VecDeque::from_iter(attempts.map(|it| (it, GrowthMode::ShiftCells)));
    let detour_budget = original.budget.get_remaining() / 2;
    while let Some(((initial_layout, strategy), growth_mode)) = attempts.pop_front() {
        let is_detour_pending = attempts.back().is_some_and(|it| it.1 == GrowthMode::Detour);
        let min_budget =
            if is_detour_pending && growth_mode != GrowthMode::Detour { detour_budget } else { 0 };
        if original.budget.get_remaining() <= min_budget {
            continue;
        }
        let mut lacks_space = false;
        match try_strategy(
            initial_layout.clone(),
            strategy,
            growth_mode,
            &propose,
            &mut lacks_space,
        ) {
            Ok(result) => return Ok(result),
            Err(new_error) => error = error.or(Some(new_error)),
        }
        if lacks_space
            && growth_mode == GrowthMode::ShiftCells
            && strategy != DataStrategy::MoveIfAddressFits
        {
            attempts.push_back(((initial_layout, strategy), GrowthMode::Detour));
        }
    }
    Err(error.unwrap_or(ErrorKind::BudgetExhausted.into()))
}

fn try_strategy<'a>(
    mut initial_layout: Layout<'a>,
    strategy: DataStrategy,
    growth_mode: GrowthMode,
    propose: impl Fn(Layout<'a>) -> Result<Vec<Layout<'a>>, RefactorError>,
    lacks_space: &mut bool,
) -> Result<RefactorResult, RefactorError> {
    for group in 0..initial_layout.placements.len() {
        match strategy {
            DataStrategy::KeepAddress => initial_layout.keep_address(group),
            DataStrategy::Pin => initial_layout.placements[group].policy = PlacementPolicy::Pinned,
            DataStrategy::MoveIfAddressFits | DataStrategy::Move => {}
        }
    }
    let growth_mode = match strategy {
        DataStrategy::MoveIfAddressFits => GrowthMode::BlanksOnly,
        DataStrategy::Move | DataStrategy::KeepAddress | DataStrategy::Pin => growth_mode,
    };
    let mut first_error = None;
    for _ in 0..MAX_PIN_RETRIES {
        let mut group_to_pin = None;
        for mut layout in
            propose(initial_layout.clone()).map_err(|it| first_error.clone().unwrap_or(it))?
        {
            layout.relocate_variables(false);
            let outcome = layout.rewrite_addresses(growth_mode).map_err(
                |RelocationError { group, error }| {
                    *lacks_space = true;
                    group_to_pin = group_to_pin.or(group.filter(|&group| {
                        initial_layout.placements[group].policy == PlacementPolicy::Movable
                    }));
                    error
                },
            );
            let outcome =
                outcome.and_then(|()| layout.check_data_overlap(&[], PlacementPolicy::Placed));
            match outcome.and_then(|()| RefactorResult::from_layout(&layout)) {
                Ok(result) => return Ok(result),
                Err(error) => {
                    log_rejection(&layout, strategy, &error);
                    first_error = first_error.or(Some(error));
                }
            }
        }
        let Some(group) = group_to_pin else { break };
        initial_layout.keep_address(group);
    }
    Err(first_error.unwrap_or(ErrorKind::ConstraintConflict.into()))
}

fn log_rejection(layout: &Layout<'_>, strategy: DataStrategy, error: &RefactorError) {
    if log::log_enabled!(target: "refactor", log::Level::Debug) {
        log::debug!(target: "refactor", "{strategy:?}: {error}");
        for row in layout.render().iter().flat_map(|source| source.rows()) {
            log::debug!(target: "refactor", "  {}", escape_controls(&String::from_utf8_lossy(row.bytes)));
        }
    }
}
