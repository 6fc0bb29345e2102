//! The profile of one code cell.

/// The number of divisions that amortize the computation of one reciprocal.
const DIVISIONS_PER_RECIPROCAL: u8 = 4;

#[derive(Clone, Copy, Default)]
pub struct SiteProfile {
    pub execution_count: u32,
    /// One bit for each recent branch condition, or for whether each recent quotient was 0.
    branch_history: u64,
    /// Whether a quotient has been other than 0 or 1.
    has_large_quotient: bool,
    /// The low bits of the last divisor.
    last_divisor: u16,
    /// A saturating estimate of the recent benefit of a cached reciprocal, in divisions.
    divisor_stability: u8,
    /// The minimum stack depth at this cell.
    pub min_depth: usize,
    /// One more than the index that this cell's `p` last wrote; 0 if there is none.
    pub(super) last_store: usize,
}

impl SiteProfile {
    #[inline(always)]
    pub(super) fn record_step(&mut self, depth: usize) {
        self.min_depth = if self.execution_count == 0 { depth } else { depth.min(self.min_depth) };
        self.execution_count = self.execution_count.saturating_add(1);
    }

    #[inline]
    pub(super) fn record_branch(&mut self, outcome: bool) {
        self.branch_history = self.branch_history << 1 | u64::from(outcome);
    }

    #[inline]
    pub(super) fn record_division(&mut self, a: i64, b: i64) {
        self.record_branch(a < b);
        self.has_large_quotient |= a < 0 || a / 2 >= b;
        self.divisor_stability =
            match std::mem::replace(&mut self.last_divisor, b as u16) == b as u16 {
                true => self.divisor_stability.saturating_add(1),
                false => self.divisor_stability.saturating_sub(DIVISIONS_PER_RECIPROCAL),
            };
    }

    pub fn has_stable_divisor(self) -> bool {
        self.divisor_stability >= 2 * DIVISIONS_PER_RECIPROCAL
    }

    /// Whether the branch follows no short pattern, so that a processor would often mispredict it.
    pub fn is_unpredictable(self) -> bool {
        let count_mispredictions =
            |period| ((self.branch_history ^ self.branch_history >> period) as u32).count_ones();
        self.execution_count >= u64::BITS
            && (1..=16).all(|period| count_mispredictions(period) >= 4)
    }

    /// Whether the quotient is always 0 or 1 and changes often, as in modular addition.
    pub fn has_binary_quotient(self) -> bool {
        !self.has_large_quotient
            && (self.branch_history ^ self.branch_history << 1).count_ones() >= 6
    }
}
