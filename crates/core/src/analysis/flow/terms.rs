//! Symbolic values that record their origin, so that a test refines a value's copies and operands.

use super::stored_returns::ConstantMergeSite;
use super::transfer;
use crate::analysis::ValueSet;
use crate::analysis::budgets::MAX_REFINEMENT_DEPTH;
use crate::syntax::dialect::WordType;
use crate::vm::step::Arithmetic;

/// A term plus a constant offset, with word-size wrapping. Copies share the term.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Value {
    /// 0 denotes the constant zero; any other is a 1-based index into [`Terms`].
    pub(super) term: u32,
    pub(super) offset: i64,
}

impl Value {
    pub(super) const ZERO: Self = Self::constant(0);

    pub(super) const fn constant(offset: i64) -> Self {
        Self { term: 0, offset }
    }
}

/// The abstract value of one term.
#[derive(Clone, Copy, Debug)]
pub(super) struct Fact {
    pub(super) values: ValueSet,
    /// Widening thresholds from the tests on the value. They estimate loop bounds, and soundness
    /// does not depend on them.
    pub(super) lower_threshold: i64,
    pub(super) upper_threshold: i64,
    /// Produced by arithmetic since the last join. Only such values can grow indefinitely.
    pub(super) is_computed: bool,
    /// The number of times that it has grown at this join point.
    pub(super) growth_count: u8,
    /// The first join of constants that the value derives from, if it is still one of those
    /// constants.
    pub(super) merge_site: Option<ConstantMergeSite>,
}

impl From<ValueSet> for Fact {
    #[inline]
    fn from(values: ValueSet) -> Self {
        Self {
            values,
            lower_threshold: values.min(),
            upper_threshold: values.max(),
            is_computed: false,
            growth_count: 0,
            merge_site: None,
        }
    }
}

impl Fact {
    fn get_threshold_range(&self) -> ValueSet {
        ValueSet::from_range(
            self.lower_threshold.min(self.values.min()),
            self.upper_threshold.max(self.values.max()),
        )
    }

    /// The join. Keeps the nearest thresholds that are outside the joined values.
    pub(super) fn join(&self, other: &Self) -> Self {
        let values = self.values.union(&other.values);
        let lower_thresholds = [self.lower_threshold, other.lower_threshold]
            .into_iter()
            .filter(|&lower_threshold| lower_threshold < values.min());
        let upper_thresholds = [self.upper_threshold, other.upper_threshold]
            .into_iter()
            .filter(|&upper_threshold| upper_threshold > values.max());
        Self {
            values,
            lower_threshold: lower_thresholds.max().unwrap_or(values.min()),
            upper_threshold: upper_thresholds.min().unwrap_or(values.max()),
            is_computed: self.is_computed || other.is_computed,
            growth_count: self.growth_count,
            merge_site: self.merge_site.or(other.merge_site),
        }
    }
}

type Origin = (Arithmetic, Value, Value);

/// A value set became empty, so the path is infeasible.
pub(super) struct Infeasible;

#[derive(Clone, Debug)]
pub(super) struct Terms {
    facts: Vec<Fact>,
    /// The origins of the last terms in `facts`. A join clears them, so most states have none to
    /// copy.
    origins: Vec<Option<Origin>>,
    word: WordType,
}

impl Terms {
    pub(super) fn new(word: WordType) -> Self {
        Self::with_capacity(word, 0)
    }

    pub(super) fn with_capacity(word: WordType, term_count: usize) -> Self {
        Self { facts: Vec::with_capacity(term_count), origins: Vec::new(), word }
    }

    pub(super) fn len(&self) -> usize {
        self.facts.len()
    }

    /// Creates a term for `fact`, with no relation to other values.
    #[inline]
    pub(super) fn create_fresh(&mut self, fact: impl Into<Fact>) -> Value {
        self.add_term(fact.into(), None)
    }

    /// Creates a fresh term for an arithmetic result.
    pub(super) fn create_computed(&mut self, values: ValueSet) -> Value {
        self.create_fresh(Fact { is_computed: true, ..values.into() })
    }

    pub(super) fn create_top(&mut self) -> Value {
        self.create_fresh(transfer::get_top(self.word.to_cell_type()))
    }

    /// Creates a value with the same set as `value`, but not necessarily equal to it.
    #[inline]
    pub(super) fn copy_independent(&mut self, value: Value) -> Value {
        if value.term == 0 { value } else { self.create_fresh(self.get_fact(value)) }
    }

    #[inline]
    pub(super) fn get_values(&self, value: Value) -> ValueSet {
        match self.get_term(value) {
            None => ValueSet::from_value(value.offset),
            Some(term) => transfer::shift(&term.values, value.offset, self.word),
        }
    }

    #[inline]
    pub(super) fn as_constant(&self, value: Value) -> Option<i64> {
        match self.get_term(value) {
            None => Some(value.offset),
            Some(term) => {
                Some(Arithmetic::Add.apply(term.values.as_constant()?, value.offset, self.word))
            }
        }
    }

    #[inline]
    pub(super) fn get_fact(&self, value: Value) -> Fact {
        match self.get_term(value) {
            None => ValueSet::from_value(value.offset).into(),
            Some(term) if value.offset == 0 => *term,
            Some(fact) => Fact {
                values: self.get_values(value),
                lower_threshold: fact.lower_threshold.saturating_add(value.offset),
                upper_threshold: fact.upper_threshold.saturating_add(value.offset),
                is_computed: true,
                growth_count: fact.growth_count,
                merge_site: fact.merge_site,
            },
        }
    }

    #[inline]
    pub(super) fn evaluate(&mut self, operation: Arithmetic, a: Value, b: Value) -> Value {
        match (self.as_constant(a), self.as_constant(b)) {
            (Some(a), Some(b)) => Value::constant(operation.apply(a, b, self.word)),
            (a_constant, b_constant) => {
                let fold_constant =
                    |value, constant: Option<i64>| constant.map_or(value, Value::constant);
                self.evaluate_symbolic(
                    operation,
                    fold_constant(a, a_constant),
                    fold_constant(b, b_constant),
                )
            }
        }
    }

    /// Narrows `value`, and the operands that it was computed from, to `allowed`.
    pub(super) fn assume(&mut self, value: Value, allowed: &ValueSet) -> Result<(), Infeasible> {
        self.narrow(value, allowed, MAX_REFINEMENT_DEPTH)
    }

    pub(super) fn assume_not(&mut self, value: Value, excluded: i64) -> Result<(), Infeasible> {
        self.exclude(value, excluded, MAX_REFINEMENT_DEPTH)
    }

    /// Sets thresholds after `value` tested unequal to `target`, which may be its loop bound.
    pub(super) fn add_thresholds_near(&mut self, value: Value, target: &ValueSet) {
        self.add_upper_threshold(value, target.max().saturating_sub(1));
        self.add_lower_threshold(value, target.min().saturating_add(1));
        if let (Some(0), Some((Arithmetic::Subtract, a, b))) =
            (target.as_constant(), self.get_origin(value).filter(|_| value.offset == 0))
        {
            self.add_upper_threshold(a, self.get_values(b).max().saturating_sub(1));
            self.add_lower_threshold(a, self.get_values(b).min().saturating_add(1));
            self.add_upper_threshold(b, self.get_values(a).max().saturating_sub(1));
            self.add_lower_threshold(b, self.get_values(a).min().saturating_add(1));
        }
    }

    /// The constant to which the input that `value` derives from has been narrowed, if any.
    pub(super) fn get_narrowed_input(&self, value: Value) -> Option<i64> {
        let first_operand = |value: &Value| {
            self.get_origin(*value).map(|(_, a, b)| if a.term == 0 { b } else { a })
        };
        let input = std::iter::successors(Some(value), first_operand)
            .take(MAX_REFINEMENT_DEPTH as usize)
            .last();
        self.get_term(input?)?.values.as_constant()
    }

    fn evaluate_symbolic(&mut self, operation: Arithmetic, a: Value, b: Value) -> Value {
        let simplified = match operation {
            Arithmetic::Add if a.term == 0 => self.add_offset(b, Some(a.offset)),
            Arithmetic::Add if b.term == 0 => self.add_offset(a, Some(b.offset)),
            Arithmetic::Subtract if b.term == 0 => self.add_offset(a, b.offset.checked_neg()),
            Arithmetic::Subtract | Arithmetic::Equal if a.term == b.term => {
                let [a, b] = [a.offset, b.offset].map(|offset| self.word.wrap(offset));
                Some(Value::constant(operation.apply(a, b, self.word)))
            }
            _ => None,
        };
        if let Some(simplified) = simplified {
            return simplified;
        }
        match operation {
            Arithmetic::Greater => self.add_order_thresholds(a, b),
            Arithmetic::Equal => self.add_thresholds_near(a, &self.get_values(b)),
            _ => {}
        }
        let (a_fact, b_fact) = (self.get_fact(a), self.get_fact(b));
        let values = transfer::apply(operation, &a_fact.values, &b_fact.values, self.word);
        let dividend = match operation {
            Arithmetic::Remainder => ValueSet::from_range(a_fact.values.min().min(0), i64::MAX),
            _ => a_fact.get_threshold_range(),
        };
        let threshold_range = transfer::compute_interval(
            operation,
            &dividend,
            &b_fact.get_threshold_range(),
            self.word,
        );
        let (lower_threshold, upper_threshold) = (threshold_range.min(), threshold_range.max());
        self.add_term(
            Fact {
                values,
                lower_threshold,
                upper_threshold,
                is_computed: true,
                growth_count: 0,
                merge_site: None,
            },
            Some((operation, a, b)),
        )
    }

    /// Adds `amount` to the offset of `value`; `None` if that may overflow and lose precision.
    fn add_offset(&self, value: Value, amount: Option<i64>) -> Option<Value> {
        let offset = value.offset.checked_add(amount?)?;
        transfer::checked_shift(&self.get_term(value)?.values, offset, self.word)?;
        Some(Value { offset, ..value })
    }

    fn narrow(&mut self, value: Value, allowed: &ValueSet, depth: u32) -> Result<(), Infeasible> {
        let word = self.word;
        let Some(term) = self.get_term_mut(value) else {
            return if allowed.contains(value.offset) { Ok(()) } else { Err(Infeasible) };
        };
        let allowed = transfer::shift(&term.values, value.offset, word)
            .intersection(allowed)
            .ok_or(Infeasible)?;
        let allowed = transfer::shift(&allowed, value.offset.wrapping_neg(), word);
        let narrowed = term.values.intersection(&allowed).ok_or(Infeasible)?;
        let has_changed = std::mem::replace(&mut term.values, narrowed) != narrowed;
        match self.get_origin(value) {
            Some((operation, a, b)) if has_changed && depth > 0 => {
                self.narrow_operands(operation, a, b, &narrowed, depth - 1)
            }
            _ => Ok(()),
        }
    }

    fn exclude(&mut self, value: Value, excluded: i64, depth: u32) -> Result<(), Infeasible> {
        self.narrow(
            value,
            &self.get_values(value).exclude_value(excluded).ok_or(Infeasible)?,
            depth,
        )?;
        self.add_thresholds_near(value, &ValueSet::from_value(excluded));
        Ok(())
    }

    fn narrow_operands(
        &mut self,
        operation: Arithmetic,
        a: Value,
        b: Value,
        result: &ValueSet,
        depth: u32,
    ) -> Result<(), Infeasible> {
        let (a_values, b_values, word) = (self.get_values(a), self.get_values(b), self.word);
        let apply = |operation, a: &ValueSet, b: &ValueSet| transfer::apply(operation, a, b, word);
        let at_least = |min: i64| ValueSet::from_range(min, i64::MAX);
        let at_most = |max: i64| ValueSet::from_range(i64::MIN, max);
        let (a_allowed, b_allowed) = match (operation, result.as_constant()) {
            (Arithmetic::Add, _) => (
                apply(Arithmetic::Subtract, result, &b_values),
                apply(Arithmetic::Subtract, result, &a_values),
            ),
            (Arithmetic::Subtract, _) => (
                apply(Arithmetic::Add, result, &b_values),
                apply(Arithmetic::Subtract, &a_values, result),
            ),
            (Arithmetic::Equal, Some(1)) => (b_values, a_values),
            (Arithmetic::Equal, Some(0)) => {
                return b_values
                    .as_constant()
                    .map_or(Ok(()), |excluded| self.exclude(a, excluded, depth));
            }
            (Arithmetic::Greater, Some(1)) => (
                at_least(b_values.min().saturating_add(1)),
                at_most(a_values.max().saturating_sub(1)),
            ),
            (Arithmetic::Greater, Some(0)) => (at_most(b_values.max()), at_least(a_values.min())),
            (Arithmetic::Multiply, _) if !result.contains(0) => {
                return self.exclude(a, 0, depth).and_then(|()| self.exclude(b, 0, depth));
            }
            (Arithmetic::Divide, _) if b_values.min() > 0 => {
                (compute_dividend_range(result, &b_values), ValueSet::ANY)
            }
            _ => return Ok(()),
        };
        self.narrow(a, &a_allowed, depth)?;
        self.narrow(b, &b_allowed, depth)?;
        if operation == Arithmetic::Greater {
            self.add_order_thresholds(a, b);
        }
        Ok(())
    }

    /// Sets thresholds after the test `a > b`: either operand may be the other's loop bound.
    fn add_order_thresholds(&mut self, a: Value, b: Value) {
        let (a_values, b_values) = (self.get_values(a), self.get_values(b));
        self.add_upper_threshold(a, b_values.max());
        self.add_lower_threshold(a, b_values.min().saturating_add(1));
        self.add_upper_threshold(b, a_values.max().saturating_sub(1));
        self.add_lower_threshold(b, a_values.min());
    }

    fn add_upper_threshold(&mut self, value: Value, limit: i64) {
        let limit = limit.saturating_sub(value.offset);
        if let Some(fact) = self.get_term_mut(value)
            && limit >= fact.values.max()
            && (limit < fact.upper_threshold || fact.upper_threshold <= fact.values.max())
        {
            fact.upper_threshold = limit;
        }
    }

    fn add_lower_threshold(&mut self, value: Value, limit: i64) {
        let limit = limit.saturating_sub(value.offset);
        if let Some(fact) = self.get_term_mut(value)
            && limit <= fact.values.min()
            && (limit > fact.lower_threshold || fact.lower_threshold >= fact.values.min())
        {
            fact.lower_threshold = limit;
        }
    }

    #[inline]
    fn add_term(&mut self, fact: Fact, origin: Option<Origin>) -> Value {
        if let Some(constant) = fact.values.as_constant() {
            return Value::constant(constant);
        }
        self.facts.push(fact);
        if origin.is_some() || !self.origins.is_empty() {
            self.origins.push(origin);
        }
        Value { term: self.facts.len() as u32, offset: 0 }
    }

    /// The operation and operands that produced the term of `value`.
    fn get_origin(&self, value: Value) -> Option<Origin> {
        let first_index = self.facts.len() - self.origins.len();
        *self.origins.get((value.term as usize).checked_sub(first_index + 1)?)?
    }

    #[inline]
    fn get_term(&self, value: Value) -> Option<&Fact> {
        self.facts.get((value.term as usize).wrapping_sub(1))
    }

    #[inline]
    fn get_term_mut(&mut self, value: Value) -> Option<&mut Fact> {
        self.facts.get_mut((value.term as usize).wrapping_sub(1))
    }
}

/// The range of numbers that yield one of `quotients` when divided by one of the positive
/// `divisors`.
fn compute_dividend_range(quotients: &ValueSet, divisors: &ValueSet) -> ValueSet {
    let (min_divisor, max_divisor) = (divisors.min(), divisors.max());
    let min = match quotients.min() {
        quotient @ 1.. => quotient.saturating_mul(min_divisor),
        quotient => quotient.saturating_mul(max_divisor).saturating_sub(max_divisor - 1),
    };
    let max = match quotients.max() {
        quotient @ ..0 => quotient.saturating_mul(min_divisor),
        quotient => quotient.saturating_mul(max_divisor).saturating_add(max_divisor - 1),
    };
    ValueSet::from_range(min, max)
}
