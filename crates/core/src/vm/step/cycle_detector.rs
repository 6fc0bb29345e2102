//! Detects when an IP cycles without executing an instruction.

/// Brent's algorithm. Saving only the initial state is insufficient: a delta large enough to
/// overflow the position moves the IP to another line, and it never returns to its start.
#[derive(Default)]
pub(crate) struct CycleDetector<T> {
    saved_state: Option<T>,
    visit_count: u64,
}

impl<T: PartialEq> CycleDetector<T> {
    /// Returns `true` only for a repeated `state`, and within three periods of the first repeat.
    #[inline]
    pub(crate) fn detect_cycle(&mut self, state: T) -> bool {
        let is_repeat = self.saved_state.as_ref() == Some(&state);
        self.visit_count += 1;
        if self.visit_count.is_power_of_two() {
            self.saved_state = Some(state);
        }
        is_repeat
    }
}
