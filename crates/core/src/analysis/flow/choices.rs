//! Enumerates the branches of one step. Most steps have one, so a step first runs in place, and is
//! re-executed on copies of the state only if it reaches a choice point.

use crate::analysis::budgets::MAX_CHOICES_PER_STEP;
use crate::analysis::choice_enumerator::ChoiceEnumerator;

/// The step reached a choice point outside exploration, or exceeded `MAX_CHOICES_PER_STEP`.
pub(super) struct NeedsExploration;

#[derive(Default)]
pub(super) struct StepChoices {
    is_exploring: bool,
    enumerator: ChoiceEnumerator,
    /// The current branch is one of the directions of a `?`.
    pub(super) is_random: bool,
}

impl StepChoices {
    pub(super) fn begin_exploration(&mut self) {
        self.is_exploring = true;
    }

    /// Must be called before a step mutates anything but the cursor and pops ahead of a choice
    /// point.
    pub(super) fn ensure_exploring(&self) -> Result<(), NeedsExploration> {
        if self.is_exploring { Ok(()) } else { Err(NeedsExploration) }
    }

    /// Whether the step has reached a choice point.
    pub(super) fn has_forked(&self) -> bool {
        !self.enumerator.is_empty()
    }

    /// Returns the current branch's choice in `0..count`.
    #[inline]
    pub(super) fn choose(&mut self, count: usize) -> Result<usize, NeedsExploration> {
        if count <= 1 {
            return Ok(0);
        }
        self.ensure_exploring()?;
        if self.enumerator.choice_count() == MAX_CHOICES_PER_STEP {
            return Err(NeedsExploration);
        }
        Ok(self.enumerator.choose(count))
    }

    /// Selects the next branch. Returns `false`, and ends the exploration, if none remains.
    pub(super) fn advance(&mut self) -> bool {
        self.is_random = false;
        self.is_exploring = self.enumerator.advance();
        self.is_exploring
    }
}
