//! Hash-consed pure expressions: equal expressions share one [`Value`], which has integer bounds.

use funge_core::syntax::dialect::{CellType, WordType};
use funge_core::vm::step::Arithmetic;
use index_vec::{IndexVec, define_index_type};
use rustc_hash::FxHashMap;

define_index_type! {
    pub struct Value = u32;
    DEBUG_FORMAT = "v{}";
    DISPLAY_FORMAT = "v{}";
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Expression {
    Constant(i64),
    /// The value at this stack depth on node entry; 0 if the stack is shallower.
    StackSlot(usize),
    /// The stack depth on node entry.
    StackDepth,
    /// The result of an effect.
    EffectResult,
    /// Wrapping 64-bit arithmetic.
    Arithmetic(Arithmetic, Value, Value),
    Wrapped(CellType, Value),
    /// 1 if the value lies within the bounds, otherwise 0.
    InRange(Value, Bounds),
    /// 1 if the first operand modulo the second is nonzero, otherwise 0. Both are exact in floating
    /// point, and the second is positive.
    HasRemainder(Value, Value),
    /// The operand, with narrower bounds that a guard has established.
    Refined(Value, Bounds),
    /// A divisor that changes rarely, so that caching its reciprocal is profitable.
    StableDivisor(Value),
    /// The table element at the operand's index, which is known to be in range.
    Lookup(Value, [i8; 8]),
    /// The first choice if the condition is nonzero, otherwise the second.
    Select(Value, [Value; 2]),
}

impl Expression {
    pub fn get_operands(self) -> Vec<Value> {
        match self {
            Self::Constant(_) | Self::StackSlot(_) | Self::StackDepth | Self::EffectResult => {
                Vec::new()
            }
            Self::Wrapped(_, a)
            | Self::InRange(a, _)
            | Self::Refined(a, _)
            | Self::StableDivisor(a)
            | Self::Lookup(a, _) => vec![a],
            Self::Arithmetic(_, a, b) | Self::HasRemainder(a, b) => vec![a, b],
            Self::Select(condition, [a, b]) => vec![condition, a, b],
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Bounds {
    pub min: i64,
    pub max: i64,
}

impl Bounds {
    pub const UNBOUNDED: Self = Self::new(i64::MIN, i64::MAX);
    pub const BOOLEAN: Self = Self::new(0, 1);

    pub const fn new(min: i64, max: i64) -> Self {
        Self { min, max }
    }

    pub fn from_cell_type(cell_type: CellType) -> Self {
        let (min, max) = cell_type.get_value_range();
        Self { min, max }
    }

    pub fn contains(self, number: i64) -> bool {
        (self.min..=self.max).contains(&number)
    }

    pub fn contains_bounds(self, other: Self) -> bool {
        self.contains(other.min) && self.contains(other.max)
    }

    /// The bounds of `operation` on operands in `a` and `b`; `None` if the result may wrap.
    pub fn compute_result(operation: Arithmetic, a: Self, b: Self) -> Option<Self> {
        let evaluate_corners = |apply: fn(i64, i64) -> Option<i64>| {
            let [p, q] = [apply(a.min, b.min)?, apply(a.min, b.max)?];
            let [r, s] = [apply(a.max, b.min)?, apply(a.max, b.max)?];
            Some(Self::new(p.min(q).min(r).min(s), p.max(q).max(r).max(s)))
        };
        match operation {
            Arithmetic::Add => evaluate_corners(i64::checked_add),
            Arithmetic::Subtract => evaluate_corners(i64::checked_sub),
            Arithmetic::Multiply => evaluate_corners(i64::checked_mul),
            Arithmetic::Divide if b.min > 0 => evaluate_corners(i64::checked_div),
            Arithmetic::Remainder if b.min > 0 => {
                let max_magnitude = b.max - 1;
                Some(Self::new(a.min.clamp(-max_magnitude, 0), a.max.clamp(0, max_magnitude)))
            }
            Arithmetic::Divide | Arithmetic::Remainder => None,
            Arithmetic::Greater | Arithmetic::Equal => Some(Self::BOOLEAN),
        }
    }
}

/// Constants below this are preallocated at their own index, because every step needs the constant
/// of its cell.
const SMALL_CONSTANT_COUNT: i64 = 128;

/// Allows a select and an addition for each of the six directions of `?`.
const MAX_EVALUATION_DEPTH: usize = 12;

pub struct ValueTable {
    table: IndexVec<Value, (Expression, Bounds)>,
    interned: FxHashMap<Expression, Value>,
}

impl Default for ValueTable {
    fn default() -> Self {
        let make_entry = |number| (Expression::Constant(number), Bounds::new(number, number));
        Self {
            table: (0..SMALL_CONSTANT_COUNT).map(make_entry).collect(),
            interned: FxHashMap::default(),
        }
    }
}

impl ValueTable {
    pub fn get_count(&self) -> usize {
        self.table.len()
    }

    pub fn get_expression(&self, value: Value) -> Expression {
        self.table[value].0
    }

    pub fn get_bounds(&self, value: Value) -> Bounds {
        self.table[value].1
    }

    pub fn find(&self, expression: Expression) -> Option<Value> {
        self.interned.get(&expression).copied()
    }

    pub fn as_constant(&self, value: Value) -> Option<i64> {
        let Bounds { min, max } = self.get_bounds(value);
        (min == max).then_some(min)
    }

    /// Splits `value` into a base and a constant addend.
    pub fn as_sum(&self, value: Value) -> (Value, i64) {
        if let Expression::Arithmetic(Arithmetic::Add, base, addend) = self.get_expression(value)
            && let Some(addend) = self.as_constant(addend)
        {
            return (base, addend);
        }
        (value, 0)
    }

    /// The dividend and divisor, if `value` divides a non-negative value by a positive constant.
    pub fn as_division(&self, operation: Arithmetic, value: Value) -> Option<(Value, i64)> {
        let Expression::Arithmetic(actual_operation, a, b) = self.get_expression(value) else {
            return None;
        };
        let divisor = self.as_constant(b).filter(|&divisor| divisor > 0)?;
        (actual_operation == operation && self.get_bounds(a).min >= 0).then_some((a, divisor))
    }

    /// Converts `bounds` on a quotient plus a constant into bounds on the dividend, which is
    /// computed earlier.
    pub fn derive_dividend_bounds(&self, value: Value, bounds: Bounds) -> Option<(Value, Bounds)> {
        let (quotient, addend) = self.as_sum(value);
        let (dividend, divisor) = self.as_division(Arithmetic::Divide, quotient)?;
        let min = bounds.min.checked_sub(addend)?.max(0).checked_mul(divisor)?;
        let end = bounds.max.checked_sub(addend)?.checked_add(1)?.checked_mul(divisor)?;
        (min < end).then(|| (dividend, Bounds::new(min, end - 1)))
    }

    #[inline]
    pub fn make_constant(&mut self, number: i64) -> Value {
        match number {
            0..SMALL_CONSTANT_COUNT => Value::from_raw(number as u32),
            _ => self.intern(Expression::Constant(number), Bounds::new(number, number)),
        }
    }

    pub fn make_stack_slot(&mut self, depth: usize) -> Value {
        self.intern(Expression::StackSlot(depth), Bounds::UNBOUNDED)
    }

    pub fn make_stack_depth(&mut self) -> Value {
        self.intern(Expression::StackDepth, Bounds::new(0, i64::MAX / size_of::<i64>() as i64))
    }

    /// Creates a value that is not hash-consed.
    pub fn make_effect_result(&mut self, bounds: Bounds) -> Value {
        self.table.push((Expression::EffectResult, bounds))
    }

    /// Makes the effect result `result` an alias of `value`.
    pub fn set_alias(&mut self, result: Value, value: Value) {
        self.table[result].0 = Expression::Refined(value, Bounds::UNBOUNDED);
    }

    pub fn make_range_test(&mut self, value: Value, bounds: Bounds) -> Value {
        match self.as_constant(value) {
            _ if bounds.contains_bounds(self.get_bounds(value)) => self.make_constant(1),
            Some(_) => self.make_constant(0),
            None => self.intern(Expression::InRange(value, bounds), Bounds::BOOLEAN),
        }
    }

    pub fn make_remainder_test(&mut self, a: Value, b: Value) -> Value {
        self.intern(Expression::HasRemainder(a, b), Bounds::BOOLEAN)
    }

    pub fn make_stable_divisor(&mut self, divisor: Value) -> Value {
        self.intern(Expression::StableDivisor(divisor), self.get_bounds(divisor))
    }

    /// Whether any division has marked `divisor` as stable.
    pub fn is_stable_divisor(&self, divisor: Value) -> bool {
        self.find(Expression::StableDivisor(divisor)).is_some()
    }

    pub fn refine_bounds(&mut self, value: Value, bounds: Bounds) -> Value {
        let old_bounds = self.get_bounds(value);
        let bounds = Bounds::new(bounds.min.max(old_bounds.min), bounds.max.min(old_bounds.max));
        self.intern(Expression::Refined(value, bounds), bounds)
    }

    pub fn wrap_to_type(&mut self, cell_type: CellType, value: Value) -> Value {
        match self.as_constant(value) {
            Some(number) => self.make_constant(cell_type.wrap(number)),
            None if Bounds::from_cell_type(cell_type).contains_bounds(self.get_bounds(value)) => {
                value
            }
            None => self
                .intern(Expression::Wrapped(cell_type, value), Bounds::from_cell_type(cell_type)),
        }
    }

    pub fn make_select(&mut self, condition: Value, choices: [Value; 2]) -> Value {
        if choices[0] == choices[1] {
            return choices[0];
        }
        let [a, b] = choices.map(|choice| self.get_bounds(choice));
        let bounds = Bounds::new(a.min.min(b.min), a.max.max(b.max));
        self.intern(Expression::Select(condition, choices), bounds)
    }

    /// Rewrites `value` as a table lookup, if it fits in `i8` and depends only on an `index` in
    /// `0..8`.
    pub fn make_lookup(&mut self, value: Value, index: Value) -> Option<Value> {
        let (Bounds { min: 0, max: max_index @ ..8 }, None) =
            (self.get_bounds(index), self.as_constant(value))
        else {
            return None;
        };
        let mut table = [0; 8];
        for table_index in 0..=max_index {
            table[table_index as usize] =
                self.evaluate(value, index, table_index, MAX_EVALUATION_DEPTH)?.try_into().ok()?;
        }
        Some(self.intern(Expression::Lookup(index, table), self.get_bounds(value)))
    }

    /// Evaluates `value` with `number` substituted for `variable`, recursing at most `depth`
    /// levels.
    fn evaluate(&self, value: Value, variable: Value, number: i64, depth: usize) -> Option<i64> {
        let evaluate_operand =
            |operand| self.evaluate(operand, variable, number, depth.checked_sub(1)?);
        match self.get_expression(value) {
            _ if value == variable => Some(number),
            Expression::Arithmetic(operation, a, b) => {
                Some(operation.apply(evaluate_operand(a)?, evaluate_operand(b)?, WordType::I64))
            }
            Expression::Select(condition, [if_true, if_false]) => {
                evaluate_operand(if evaluate_operand(condition)? == 0 { if_false } else { if_true })
            }
            _ => self.as_constant(value),
        }
    }

    pub fn apply_constant(&mut self, operation: Arithmetic, a: Value, b: i64) -> Value {
        let b = self.make_constant(b);
        self.make_arithmetic(operation, a, b)
    }

    pub fn make_arithmetic(&mut self, operation: Arithmetic, a: Value, b: Value) -> Value {
        self.simplify(operation, a, b).unwrap_or_else(|| {
            let bounds = Bounds::compute_result(operation, self.get_bounds(a), self.get_bounds(b));
            self.intern(
                Expression::Arithmetic(operation, a, b),
                bounds.unwrap_or(Bounds::UNBOUNDED),
            )
        })
    }

    /// Folds constants. A constant operand moves to the right, where reassociation can combine it.
    fn simplify(&mut self, operation: Arithmetic, a: Value, b: Value) -> Option<Value> {
        use Arithmetic::{Add, Divide, Equal, Multiply, Remainder, Subtract};
        Some(match (operation, self.as_constant(a), self.as_constant(b)) {
            (_, Some(a), Some(b)) => self.make_constant(operation.apply(a, b, WordType::I64)),
            (Add | Multiply | Equal, Some(_), None) => self.make_arithmetic(operation, b, a),
            (Add, _, Some(0)) | (Multiply | Divide, _, Some(1)) => a,
            (Multiply | Divide, _, Some(0)) | (Remainder, _, Some(-1..=1)) => self.make_constant(0),
            (Divide, _, Some(-1)) => self.apply_constant(Multiply, a, -1),
            (Subtract, _, Some(b)) => self.apply_constant(Add, a, b.wrapping_neg()),
            (Equal, _, Some(b)) if !self.get_bounds(a).contains(b) => self.make_constant(0),
            (Add | Multiply | Equal, _, Some(b)) => {
                let Expression::Arithmetic(inner_operation, p, q) = self.get_expression(a) else {
                    return None;
                };
                match (operation, inner_operation, self.as_constant(q)) {
                    (Add, Add, Some(q)) => self.apply_constant(Add, p, q.wrapping_add(b)),
                    (Multiply, Multiply, Some(q)) => {
                        self.apply_constant(Multiply, p, q.wrapping_mul(b))
                    }
                    (Equal, Add, Some(q)) => self.apply_constant(Equal, p, b.wrapping_sub(q)),
                    (Equal, Subtract, _) if b == 0 => self.make_arithmetic(Equal, p, q),
                    _ => return None,
                }
            }
            _ => return None,
        })
    }

    fn intern(&mut self, expression: Expression, bounds: Bounds) -> Value {
        *self.interned.entry(expression).or_insert_with(|| self.table.push((expression, bounds)))
    }
}
