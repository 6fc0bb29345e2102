//! Transfer functions for arithmetic on value sets.

use crate::analysis::ValueSet;
use crate::analysis::budgets::MAX_ENUMERATED_PAIRS;
use crate::syntax::dialect::{CellType, WordType};
use crate::vm::fingerprints::{Formula, Operands};
use crate::vm::step::Arithmetic;

/// The maximum change of a counter in one step.
pub(super) const COUNTER_STRIDE: i64 = 256;

/// Over-approximates the results of `operation` on every pair from `a` and `b`.
pub(super) fn apply(operation: Arithmetic, a: &ValueSet, b: &ValueSet, word: WordType) -> ValueSet {
    if let (Some(a), Some(b)) = (a.as_constant(), b.as_constant()) {
        return ValueSet::from_value(operation.apply(a, b, word));
    }
    match (operation, a.as_constant(), b.as_constant()) {
        (Arithmetic::Greater, ..) => {
            return make_boolean_set(a.max() > b.min(), a.min() <= b.max());
        }
        (Arithmetic::Equal, ..) => return make_boolean_set(a.intersection(b).is_some(), true),
        (Arithmetic::Add, Some(amount), _) => return shift(b, amount, word),
        (Arithmetic::Add, _, Some(amount)) => return shift(a, amount, word),
        (Arithmetic::Subtract, _, Some(amount)) if amount != i64::MIN => {
            return shift(a, -amount, word);
        }
        _ => {}
    }
    let interval = compute_interval(operation, a, b, word);
    let is_narrow = interval.count() <= 128;
    if a.count().saturating_mul(b.count()) <= if is_narrow { MAX_ENUMERATED_PAIRS } else { 4 } {
        let results = a.iter().flat_map(|a| b.iter().map(move |b| operation.apply(a, b, word)));
        return interval.build_subset(results).unwrap_or(interval);
    }
    match (operation, a.as_constant(), b.excluded_value()) {
        (Arithmetic::Subtract, Some(a), Some(hole)) => {
            remove_value(interval, operation.apply(a, hole, word))
        }
        _ => interval,
    }
}

/// A value set per result of `formula`; top if `operands` have over `MAX_ENUMERATED_PAIRS` cases.
pub(super) fn apply_formula(
    formula: &Formula,
    operands: &[ValueSet],
    word: WordType,
) -> Vec<ValueSet> {
    let case_count =
        operands.iter().fold(1_u64, |case_count, values| case_count.saturating_mul(values.count()));
    let mut results: Vec<Option<ValueSet>> = vec![None; formula.push_count];
    for case_index in (0..case_count).take_while(|_| case_count <= MAX_ENUMERATED_PAIRS) {
        let (mut numbers, mut remaining_index) = (Operands::default(), case_index);
        for (number, values) in numbers.iter_mut().zip(operands) {
            *number =
                values.iter().nth((remaining_index % values.count()) as usize).unwrap_or_default();
            remaining_index /= values.count();
        }
        (formula.apply)(&mut numbers);
        for (joined, number) in results.iter_mut().zip(numbers) {
            let singleton = ValueSet::from_value(word.wrap(number));
            *joined = Some(joined.map_or(singleton, |joined| joined.union(&singleton)));
        }
    }
    results.into_iter().map(|joined| joined.unwrap_or(get_top(word.to_cell_type()))).collect()
}

/// Adds `amount` to each value, with wrapping.
#[inline]
pub(super) fn shift(values: &ValueSet, amount: i64, word: WordType) -> ValueSet {
    if amount == 0 {
        return *values;
    }
    checked_shift(values, amount, word).unwrap_or_else(|| {
        let wrapped = |value| Arithmetic::Add.apply(value, amount, word);
        match (values.as_constant(), values.excluded_value()) {
            (Some(value), _) => ValueSet::from_value(wrapped(value)),
            (_, Some(hole)) => remove_value(get_top(word.to_cell_type()), wrapped(hole)),
            _ => get_top(word.to_cell_type()),
        }
    })
}

/// Adds `amount` to each value; `None` if that may overflow.
#[inline]
pub(super) fn checked_shift(values: &ValueSet, amount: i64, word: WordType) -> Option<ValueSet> {
    let is_counter = is_stride(&ValueSet::from_value(amount)) && values.is_counter();
    if is_counter && (values.min() == i64::MIN || values.max() == i64::MAX) {
        let shifted = advance_counter(values, &ValueSet::from_value(amount));
        return Some(
            values
                .excluded_value()
                .map_or(shifted, |hole| remove_value(shifted, hole.wrapping_add(amount))),
        );
    }
    values
        .checked_add(amount)
        .filter(|shifted| fits_in_cell(shifted, word.to_cell_type()))
        .map(|shifted| shifted.with_counter_flag(is_counter))
}

/// The values that a cell of type `cell` may have after one of `values` is stored in it.
pub(super) fn truncate(values: &ValueSet, cell: CellType) -> ValueSet {
    if fits_in_cell(values, cell) {
        return *values;
    }
    let (min, max) = (cell.wrap(values.min()), cell.wrap(values.max()));
    let preserves_order = min <= max && max.abs_diff(min) == values.max().abs_diff(values.min());
    let shifted = preserves_order.then(|| values.checked_add(min.checked_sub(values.min())?));
    shifted.flatten().unwrap_or(get_top(cell))
}

#[inline]
pub(super) fn fits_in_cell(values: &ValueSet, cell: CellType) -> bool {
    let (min, max) = cell.get_value_range();
    min <= values.min() && values.max() <= max
}

pub(super) fn get_top(cell: CellType) -> ValueSet {
    let (min, max) = cell.get_value_range();
    ValueSet::from_range(min, max)
}

/// The interval that contains the results of `operation` on `a` and `b`.
pub(super) fn compute_interval(
    operation: Arithmetic,
    a: &ValueSet,
    b: &ValueSet,
    word: WordType,
) -> ValueSet {
    let get_bounds = |values: &ValueSet| (i128::from(values.min()), i128::from(values.max()));
    let ((a_min, a_max), (b_min, b_max)) = (get_bounds(a), get_bounds(b));
    let find_min_max = |candidates: &mut dyn Iterator<Item = i128>| {
        candidates
            .fold((i128::MAX, i128::MIN), |(min, max), value| (min.min(value), max.max(value)))
    };
    let is_counter = word == WordType::I64 && a.is_counter() && b.is_counter();
    let (min, max) = match operation {
        Arithmetic::Add if is_counter && is_stride(b) => return advance_counter(a, b),
        Arithmetic::Add if is_counter && is_stride(a) => return advance_counter(b, a),
        Arithmetic::Subtract if is_counter && is_stride(b) => {
            return advance_counter(a, &ValueSet::from_range(-b.max(), -b.min()));
        }
        Arithmetic::Add => (a_min + b_min, a_max + b_max),
        Arithmetic::Subtract => (a_min - b_max, a_max - b_min),
        Arithmetic::Multiply => {
            find_min_max(&mut [a_min, a_max].into_iter().flat_map(|a| [a * b_min, a * b_max]))
        }
        Arithmetic::Divide => {
            let divisors = [b.min(), -1, 0, 1, b.max()].into_iter();
            let divisors = divisors.filter(|divisor| (b.min()..=b.max()).contains(divisor));
            let quotients = |b: i64| [a_min, a_max].map(|a| a.checked_div(b.into()).unwrap_or(0));
            find_min_max(&mut divisors.flat_map(quotients))
        }
        Arithmetic::Remainder => {
            let max_magnitude = (b_min.abs().max(b_max.abs()) - 1).max(0);
            (a_min.clamp(-max_magnitude, 0), a_max.clamp(0, max_magnitude))
        }
        Arithmetic::Greater | Arithmetic::Equal => (0, 1),
    };
    let range = i64::try_from(min).ok().zip(i64::try_from(max).ok());
    let range = range.map(|(min, max)| ValueSet::from_range(min, max));
    // A quotient's magnitude does not exceed its dividend's.
    let range = range
        .map(|range| range.with_counter_flag(operation == Arithmetic::Divide && a.is_counter()));
    range
        .filter(|range| fits_in_cell(range, word.to_cell_type()))
        .unwrap_or(get_top(word.to_cell_type()))
}

fn is_stride(values: &ValueSet) -> bool {
    -COUNTER_STRIDE <= values.min() && values.max() <= COUNTER_STRIDE
}

/// Adds `stride` to `counter`. An unbounded end remains unbounded.
fn advance_counter(counter: &ValueSet, stride: &ValueSet) -> ValueSet {
    let shift_bound = |bound: i64, infinity: i64, amount: i64| {
        if bound == infinity { bound } else { bound.saturating_add(amount) }
    };
    let min = shift_bound(counter.min(), i64::MIN, stride.min());
    ValueSet::from_range(min, shift_bound(counter.max(), i64::MAX, stride.max()))
        .with_counter_flag(true)
}

fn make_boolean_set(may_be_true: bool, may_be_false: bool) -> ValueSet {
    ValueSet::from_range(i64::from(!may_be_false), i64::from(may_be_true))
}

fn remove_value(values: ValueSet, value: i64) -> ValueSet {
    values.exclude_value(value).unwrap_or(values)
}
