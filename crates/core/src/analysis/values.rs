//! Integer sets: a bitmap if `max - min < 128`, otherwise an interval with one excluded value.

use std::fmt;

/// Sets with `max - min` below this are exact. It covers ASCII and the axes of a playfield.
const BITMAP_BITS: u64 = 128;
/// Maximum magnitude of a counter's initial value.
const MAX_COUNTER_START: i64 = 1 << 62;

/// A non-empty set that contains every integer that a value may be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ValueSet {
    min: i64,
    max: i64,
    /// For a narrow set, the low and high half of a bitmap whose bit 0 is `min`. For a wide set,
    /// the excluded value and the flags below.
    payload: [u64; 2],
}

const HAS_EXCLUDED_VALUE: u64 = 1;
/// The interval is unbounded only because of a counter with small increments, which cannot overflow
/// 64 bits in a run shorter than 2^54 steps.
const IS_COUNTER: u64 = 2;

impl ValueSet {
    /// The set of all 64-bit integers.
    pub const ANY: Self = Self { min: i64::MIN, max: i64::MAX, payload: [0, 0] };

    /// The set that contains only `value`.
    #[inline]
    pub const fn from_value(value: i64) -> Self {
        Self { min: value, max: value, payload: [1, 0] }
    }

    /// The set `min..=max`, which must not be empty.
    pub fn from_range(min: i64, max: i64) -> Self {
        debug_assert!(min <= max);
        match max.abs_diff(min) {
            span @ 0..BITMAP_BITS => Self::from_bitmap(min, u128::MAX >> (BITMAP_BITS - 1 - span)),
            _ => Self { min, max, payload: [0, 0] },
        }
    }

    /// The smallest member.
    #[inline]
    pub const fn min(&self) -> i64 {
        self.min
    }

    /// The largest member.
    #[inline]
    pub const fn max(&self) -> i64 {
        self.max
    }

    /// The only member, if there is exactly one.
    #[inline]
    pub fn as_constant(&self) -> Option<i64> {
        (self.min == self.max).then_some(self.min)
    }

    /// Whether `value` is a member.
    #[inline]
    pub fn contains(&self, value: i64) -> bool {
        (self.min..=self.max).contains(&value)
            && match self.bitmap() {
                Some(bitmap) => bitmap >> value.abs_diff(self.min) & 1 == 1,
                None => self.excluded_value() != Some(value),
            }
    }

    /// The number of members, saturating.
    pub fn count(&self) -> u64 {
        match self.bitmap() {
            Some(bitmap) => bitmap.count_ones().into(),
            None => self.span().saturating_add(u64::from(self.excluded_value().is_none())),
        }
    }

    /// The members in ascending order. Check [`Self::count`] first: there may be 2^64.
    pub fn iter(&self) -> impl Iterator<Item = i64> + use<> {
        let (set, mut next) = (*self, Some(self.min));
        std::iter::from_fn(move || {
            let value = next?;
            next = (value < set.max).then(|| match set.bitmap() {
                Some(bitmap) => {
                    value + 1 + i64::from((bitmap >> (value - set.min + 1)).trailing_zeros())
                }
                None => value + 1 + i64::from(set.excluded_value() == Some(value + 1)),
            });
            Some(value)
        })
    }

    /// A superset of both sets, which is exact if the result fits in a bitmap.
    #[inline]
    pub fn union(&self, other: &Self) -> Self {
        let mut union = *self;
        union.union_with(other);
        union
    }

    /// In-place union. Most unions add at most one member.
    #[inline(always)]
    pub(super) fn union_with(&mut self, other: &Self) {
        if other.min == other.max {
            self.insert(other.min);
        } else if !self.is_trivial_superset(other) {
            *self = self.union_slow(other);
        }
    }

    #[inline(always)]
    pub(super) fn insert(&mut self, value: i64) {
        let index = value.wrapping_sub(self.min) as u64;
        if self.span() < BITMAP_BITS && index <= self.span() {
            self.payload[(index / 64 % 2) as usize] |= 1 << (index % 64);
        } else if index > self.span() || self.payload[1] != 0 {
            self.insert_slow(value);
        }
    }

    /// The members within `min..=max`; `None` if there are none.
    pub fn clamp(&self, min: i64, max: i64) -> Option<Self> {
        let (min, max) = (min.max(self.min), max.min(self.max));
        if min > max {
            return None;
        }
        if let Some(bitmap) = self.bitmap() {
            let masked = bitmap >> min.abs_diff(self.min) & Self::from_range(min, max).bitmap()?;
            return (masked != 0).then(|| Self::from_bitmap(min, masked));
        }
        let clamped = Self::from_range(min, max).with_counter_flag(self.is_counter());
        self.excluded_value().map_or(Some(clamped), |excluded| clamped.exclude_value(excluded))
    }

    pub(super) fn intersection(&self, other: &Self) -> Option<Self> {
        let left = self.clamp(other.min, other.max)?;
        let right = other.clamp(left.min, left.max)?;
        match (left.bitmap(), right.bitmap()) {
            (Some(left_bitmap), Some(bitmap)) => {
                let common = left_bitmap >> right.min.abs_diff(left.min) & bitmap;
                (common != 0).then(|| Self::from_bitmap(right.min, common))
            }
            _ => {
                let right = right.with_counter_flag(left.is_counter());
                left.excluded_value().map_or(Some(right), |excluded| right.exclude_value(excluded))
            }
        }
    }

    /// A set that contains `numbers`, which must all be members of `self`.
    pub(super) fn build_subset(&self, numbers: impl Iterator<Item = i64>) -> Option<Self> {
        if self.bitmap().is_none() {
            return numbers
                .map(Self::from_value)
                .reduce(|accumulated, singleton| accumulated.union(&singleton));
        }
        let bitmap = numbers.fold(0, |bitmap, number| bitmap | 1_u128 << (number - self.min));
        (bitmap != 0).then(|| Self::from_bitmap(self.min, bitmap))
    }

    /// Removes `value`. A wide set can exclude only one interior value, and prefers to exclude 0.
    pub(super) fn exclude_value(&self, value: i64) -> Option<Self> {
        if !self.contains(value) {
            return Some(*self);
        }
        if let Some(bitmap) = self.bitmap() {
            let remaining = bitmap & !(1 << value.abs_diff(self.min));
            return (remaining != 0).then(|| Self::from_bitmap(self.min, remaining));
        }
        if value == self.min {
            self.clamp(value + 1, self.max)
        } else if value == self.max {
            self.clamp(self.min, value - 1)
        } else if self.excluded_value() == Some(0) {
            Some(*self)
        } else {
            Some(Self { payload: [value as u64, self.payload[1] | HAS_EXCLUDED_VALUE], ..*self })
        }
    }

    /// Adds `amount` to each member; `None` on overflow.
    #[inline]
    pub(super) fn checked_add(&self, amount: i64) -> Option<Self> {
        let (min, max) = (self.min.checked_add(amount)?, self.max.checked_add(amount)?);
        let payload = match self.bitmap() {
            Some(_) => self.payload,
            None => self
                .excluded_value()
                .map_or([0, 0], |excluded| [(excluded + amount) as u64, HAS_EXCLUDED_VALUE]),
        };
        Some(Self { min, max, payload })
    }

    /// Whether a small increment cannot overflow 64 bits.
    pub(super) fn is_counter(&self) -> bool {
        self.is_in_counter_range() || self.bitmap().is_none() && self.payload[1] & IS_COUNTER != 0
    }

    pub(super) fn with_counter_flag(mut self, is_counter: bool) -> Self {
        if is_counter && self.bitmap().is_none() && !self.is_in_counter_range() {
            self.payload[1] |= IS_COUNTER;
        }
        self
    }

    #[inline]
    pub(super) fn excluded_value(&self) -> Option<i64> {
        (self.span() >= BITMAP_BITS && self.payload[1] & HAS_EXCLUDED_VALUE != 0)
            .then_some(self.payload[0] as i64)
    }

    fn is_in_counter_range(&self) -> bool {
        -MAX_COUNTER_START <= self.min && self.max <= MAX_COUNTER_START
    }

    #[inline(always)]
    fn is_trivial_superset(&self, other: &Self) -> bool {
        let is_whole_range = self.span() >= BITMAP_BITS && self.payload[1] == 0;
        self.min <= other.min && other.max <= self.max && (is_whole_range || self == other)
    }

    /// Handles a `value` outside the interval, or a wide set that has a flag.
    #[inline(never)]
    fn insert_slow(&mut self, value: i64) {
        let singleton = Self::from_value(value);
        // A very large constant is not a counter, even if it is within a counter's interval.
        if !self.contains(value) || !singleton.is_in_counter_range() {
            *self = self.union_slow(&singleton);
        }
    }

    fn union_slow(&self, other: &Self) -> Self {
        let (min, max) = (self.min.min(other.min), self.max.max(other.max));
        if max.abs_diff(min) < BITMAP_BITS {
            let align_bitmap = |set: &Self| set.bitmap().unwrap_or(0) << set.min.abs_diff(min);
            return Self::from_bitmap(min, align_bitmap(self) | align_bitmap(other));
        }
        let interval =
            Self::from_range(min, max).with_counter_flag(self.is_counter() && other.is_counter());
        let is_missing = |&value: &i64| {
            interval.contains(value) && !self.contains(value) && !other.contains(value)
        };
        let excluded = (Some(0).filter(is_missing))
            .or_else(|| self.excluded_value().filter(is_missing))
            .or_else(|| other.excluded_value().filter(is_missing));
        // Both bounds belong to one of the sets, so the excluded value is strictly between them.
        excluded.map_or(interval, |excluded| Self {
            payload: [excluded as u64, interval.payload[1] | HAS_EXCLUDED_VALUE],
            ..interval
        })
    }

    #[inline]
    fn span(&self) -> u64 {
        self.max.abs_diff(self.min)
    }

    #[inline]
    fn bitmap(&self) -> Option<u128> {
        (self.span() < BITMAP_BITS)
            .then(|| u128::from(self.payload[1]) << 64 | u128::from(self.payload[0]))
    }

    /// Bit 0 of `bitmap` represents `base`. `bitmap` must not be 0.
    #[inline]
    fn from_bitmap(base: i64, bitmap: u128) -> Self {
        let shift = bitmap.trailing_zeros();
        let bitmap = bitmap >> shift;
        let min = base + i64::from(shift);
        Self {
            min,
            max: min + i64::from(bitmap.ilog2()),
            payload: [bitmap as u64, (bitmap >> 64) as u64],
        }
    }
}

/// `42`, `{1, 5}`, `0..9`, `0..`, `..-1`, `any` or `any but 0`.
impl fmt::Display for ValueSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const MAX_LISTED_VALUES: u64 = 6;
        if let Some(value) = self.as_constant() {
            return value.fmt(f);
        }
        if self.count() <= MAX_LISTED_VALUES && (self.count() == 2 || self.count() <= self.span()) {
            let members: Vec<String> = self.iter().map(|value| value.to_string()).collect();
            return write!(f, "{{{}}}", members.join(", "));
        }
        match (self.min >= -MAX_COUNTER_START, self.max <= MAX_COUNTER_START) {
            (true, true) => write!(f, "{}..{}", self.min, self.max),
            (true, false) => write!(f, "{}..", self.min),
            (false, true) => write!(f, "..{}", self.max),
            (false, false) => f.write_str("any"),
        }?;
        self.excluded_value().map_or(Ok(()), |excluded| write!(f, " but {excluded}"))
    }
}
