//! Enumerates the outcomes of a nondeterministic step by re-executing it with different choices.

/// Enumerates every sequence of choices in lexicographic order.
#[derive(Clone, Debug, Default)]
pub struct ChoiceEnumerator {
    /// For each choice point, the selected alternative and the number of alternatives.
    choices: Vec<(usize, usize)>,
    choice_count: usize,
}

impl ChoiceEnumerator {
    /// Returns the alternative for the next choice point, in `0..count`.
    pub fn choose(&mut self, count: usize) -> usize {
        if self.choice_count == self.choices.len() {
            self.choices.push((0, count));
        }
        self.choice_count += 1;
        // What the caller learned from an earlier execution may have changed `count`.
        let (choice, recorded_count) = &mut self.choices[self.choice_count - 1];
        *recorded_count = count;
        (*choice).min(count - 1)
    }

    /// The number of choices made in the current execution.
    pub fn choice_count(&self) -> usize {
        self.choice_count
    }

    /// Whether no choice point has been recorded.
    pub fn is_empty(&self) -> bool {
        self.choices.is_empty()
    }

    /// Makes a binary choice; `true` is enumerated first.
    pub fn choose_bool(&mut self) -> bool {
        self.choose(2) == 0
    }

    /// Restarts the current sequence of choices.
    pub fn rewind(&mut self) {
        self.choice_count = 0;
    }

    /// Advances to the next sequence; returns `false` after the last.
    pub fn advance(&mut self) -> bool {
        self.choices.truncate(std::mem::take(&mut self.choice_count));
        while let Some((choice, count)) = self.choices.pop() {
            if choice + 1 < count {
                self.choices.push((choice + 1, count));
                return true;
            }
        }
        false
    }
}
