//! Widening with thresholds: extrapolates a growing value set, so that a loop reaches its fixed
//! point in a few iterations.
//!
//! A test records its bound as a threshold of the tested value. In `0>1+:88*-#v_`, the counter is
//! 1, then {1, 2}, then {1, 2, 3}, and has tested unequal to 64. So it is widened to 1..63, which
//! the next iteration confirms. With no threshold, or one that is exceeded, it is widened to the
//! limits of a cell, and then to those of a word.
//!
//! Thresholds do not affect soundness: a wrong one costs only one iteration.

use super::terms::Fact;
use crate::Dialect;
use crate::analysis::ValueSet;
use crate::analysis::budgets::{MAX_CONSTANT_SET_SIZE, MAX_THRESHOLD_GROWTHS, WIDENING_DELAY};

#[inline]
pub(super) fn widen(old: &Fact, new: &Fact, dialect: &Dialect, is_low_precision: bool) -> Fact {
    if (old.values, old.lower_threshold, old.upper_threshold)
        == (new.values, new.lower_threshold, new.upper_threshold)
    {
        return Fact { is_computed: false, merge_site: old.merge_site.or(new.merge_site), ..*old };
    }
    let joined = Fact { is_computed: false, ..old.join(new) };
    let has_grown = joined.values != old.values && old.values.as_constant().is_none();
    // A program has finitely many constants, so a set of them converges without widening.
    let may_diverge = new.is_computed || joined.values.count() > MAX_CONSTANT_SET_SIZE;
    if !has_grown || !(may_diverge || is_low_precision) {
        return joined;
    }
    let growth_count = old.growth_count.saturating_add(1);
    let values =
        Widening { dialect, growth_count, is_low_precision }.extrapolate(&old.values, &joined);
    Fact { values, growth_count, ..joined }
}

struct Widening<'a> {
    dialect: &'a Dialect,
    growth_count: u8,
    is_low_precision: bool,
}

impl Widening<'_> {
    /// Extrapolates each bound at which `joined` exceeds `old`.
    fn extrapolate(&self, old: &ValueSet, joined: &Fact) -> ValueSet {
        let values = joined.values;
        let (cell_limits, word_limits) = (
            self.dialect.cell.get_value_range(),
            self.dialect.word.to_cell_type().get_value_range(),
        );
        let (mut min, mut max) = (values.min(), values.max());
        if min < old.min() {
            min = self.widen_bound(
                min,
                joined.lower_threshold,
                [cell_limits.0.max(word_limits.0), word_limits.0],
                i64::le,
            );
        }
        if max > old.max() {
            let limits = [cell_limits.1.min(word_limits.1), word_limits.1];
            max = self.widen_bound(max, joined.upper_threshold, limits, i64::ge);
        }
        if (min, max) == (values.min(), values.max()) && self.growth_count <= WIDENING_DELAY {
            return values;
        }
        let widened = ValueSet::from_range(min, max).with_counter_flag(values.is_counter());
        // Keep zero excluded if possible, because every branch tests for it.
        let has_hole_at_zero = !values.contains(0) && (values.min()..=values.max()).contains(&0);
        if has_hole_at_zero { widened.exclude_value(0).unwrap_or(widened) } else { widened }
    }

    /// `limits` are those of a cell and of a word, in the direction that `is_beyond` compares.
    fn widen_bound(
        &self,
        bound: i64,
        threshold: i64,
        limits: [i64; 2],
        is_beyond: fn(&i64, &i64) -> bool,
    ) -> i64 {
        let has_threshold = threshold != bound && is_beyond(&limits[1], &threshold);
        match self.growth_count {
            ..=MAX_THRESHOLD_GROWTHS if has_threshold && !self.is_low_precision => threshold,
            ..=WIDENING_DELAY if !self.is_low_precision => bound,
            _ => limits.into_iter().find(|limit| is_beyond(limit, &bound)).unwrap_or(bound),
        }
    }
}
