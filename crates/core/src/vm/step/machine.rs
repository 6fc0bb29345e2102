//! The interface between the step function and a machine.

use crate::Vector;
use crate::syntax::dialect::{Dialect, WordType};
use crate::syntax::instruction::Op;
use crate::vm::fingerprints::Fingerprint;

/// A thread's position, delta and string mode.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Cursor {
    /// Between steps, the next cell to fetch: it may be blank or beyond an edge.
    pub position: Vector,
    /// Added to `position` after each step.
    pub delta: Vector,
    /// Whether cells are executed or pushed.
    pub mode: Mode,
}

impl Cursor {
    /// The initial cursor of a program: at the origin, moving east, in code mode.
    pub const START: Self = Self { position: Vector::ZERO, delta: Vector::EAST, mode: Mode::Code };

    /// Adds `delta` to `position`, without wrapping onto a torus.
    #[inline]
    pub fn advance(&mut self) {
        self.position = self.position + self.delta;
    }

    /// Negates `delta`.
    #[inline]
    pub fn reflect(&mut self) {
        self.delta = -self.delta;
    }
}

/// How the IP interprets the cells that it fetches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Mode {
    /// Cells are executed as instructions.
    Code,
    /// Cells are pushed, until the next `"`.
    String,
    /// In a Funge-98 string, just after a space: further spaces are skipped.
    StringAfterSpace,
}

/// The modes of MODE that change the control-flow instructions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct ControlModes {
    /// Arrows add to the delta instead of replacing it.
    pub hover: bool,
    /// An executed bracket is replaced by its matching bracket.
    pub switch: bool,
}

/// A binary operation on `a` and `b`, where `b` was on top of the stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Arithmetic {
    /// `a + b`, wrapping on overflow.
    Add,
    /// `a - b`, wrapping on overflow.
    Subtract,
    /// `a * b`, wrapping on overflow.
    Multiply,
    /// Rounds towards zero; 0 for a zero divisor.
    Divide,
    /// Has the dividend's sign; 0 for a zero divisor.
    Remainder,
    /// 1 if `a > b`, otherwise 0.
    Greater,
    /// 1 if `a == b`, otherwise 0.
    Equal,
}

impl Arithmetic {
    /// Computes the result for `a` and `b`, wrapped to the width of `word`.
    #[inline]
    pub fn apply(self, a: i64, b: i64, word: WordType) -> i64 {
        word.wrap(match self {
            Self::Add => a.wrapping_add(b),
            Self::Subtract => a.wrapping_sub(b),
            Self::Multiply => a.wrapping_mul(b),
            Self::Divide | Self::Remainder if b == 0 => 0,
            Self::Divide => a.wrapping_div(b),
            Self::Remainder => a.wrapping_rem(b),
            Self::Greater => i64::from(a > b),
            Self::Equal => i64::from(a == b),
        })
    }
}

/// Why a step needs the concrete number of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ResolvePurpose {
    /// The cell being executed, or the operand of `k`.
    Instruction,
    /// The distance of `j`.
    Jump,
    /// A component of the delta of `x`.
    Delta,
    /// The count of `k`.
    Repeat,
    /// The count of `{`, `}` or `u`.
    Transfer,
    /// The count or a name character of `(` or `)`, or an instruction that FING rebinds.
    Fingerprint,
    /// A component of the position to which a fingerprint moves the IP.
    Target,
    /// The number of arguments or results of a subroutine.
    Arguments,
}

/// A machine over a value domain: numbers when interpreting, sets of numbers when analysing, IR
/// values when compiling.
///
/// The step function inspects a value only through the query methods, which return a concrete
/// result in a `Result`. A machine that cannot decide a query may stop, or choose one result and
/// rerun the step for each alternative. Except under `k`, only pops and cursor moves precede a
/// query within a step.
pub trait Machine {
    /// The representation of a stack value or a cell.
    type Value: Copy;
    /// Why the machine cannot continue.
    type Stop;

    /// The dialect that determines decoding, the word width and the dimensions.
    fn dialect(&self) -> &Dialect;
    /// The current thread's cursor, which the step function updates in place.
    fn cursor(&mut self) -> &mut Cursor;
    /// MODE's hover and switch modes; both off by default.
    fn control_modes(&self) -> ControlModes {
        ControlModes::default()
    }

    /// Converts the number `value` to the machine's value type.
    fn make_constant(&mut self, value: i64) -> Self::Value;
    /// Returns the result of `operation` on `a` and `b`, wrapped to the word width.
    fn apply_arithmetic(
        &mut self,
        operation: Arithmetic,
        a: Self::Value,
        b: Self::Value,
    ) -> Self::Value;
    /// Queries whether `value` is 0.
    fn is_zero(&mut self, value: Self::Value) -> Result<bool, Self::Stop>;
    /// Queries the concrete number of `value`, which the step needs for `purpose`.
    fn resolve(&mut self, value: Self::Value, purpose: ResolvePurpose) -> Result<i64, Self::Stop>;
    /// Returns a random number in `0..count`.
    fn choose_random(&mut self, count: usize) -> Result<usize, Self::Stop>;

    /// Queries whether `value` equals `number`.
    #[inline(always)]
    fn equals(&mut self, value: Self::Value, number: i64) -> Result<bool, Self::Stop> {
        let number = self.make_constant(number);
        let is_equal = self.apply_arithmetic(Arithmetic::Equal, value, number);
        Ok(!self.is_zero(is_equal)?)
    }

    /// Pushes `value` onto the current thread's top stack.
    fn push(&mut self, value: Self::Value);
    /// Pops a value; 0 if the stack is empty.
    fn pop(&mut self) -> Self::Value;
    /// Pops and drops `count` values; `u64::MAX` clears the stack.
    fn discard(&mut self, count: u64);
    /// Queries whether the stack stack has more than one stack.
    fn has_under_stack(&mut self) -> Result<bool, Self::Stop>;
    /// Executes `{`, with `offset` as the new storage offset.
    fn begin_block(&mut self, count: i64, offset: Vector) -> Result<(), Self::Stop>;
    /// Executes `}`. Requires an under stack.
    fn end_block(&mut self, count: i64) -> Result<(), Self::Stop>;
    /// Executes `u`. Requires an under stack.
    fn transfer_under(&mut self, count: i64) -> Result<(), Self::Stop>;

    /// Wraps the cursor onto the torus, if there is one, and returns the cell under it.
    fn get_current_cell(&mut self) -> Result<Self::Value, Self::Stop>;
    /// Moves the cursor along its line, wrapping, to the first non-blank cell, starting with the
    /// current one. Returns that cell's value.
    fn skip_blanks(&mut self, in_comment: bool) -> Result<Self::Value, Self::Stop>;
    /// Called when the cursor is on a `;` that opens or closes a comment.
    fn on_comment_marker(&mut self) {}
    /// Called for the cell that `0k` skips. If it were blank, the next cell would be skipped.
    fn on_skipped_operand(&mut self, _position: Vector) {}
    /// Returns the stop for a cursor that can never reach an instruction.
    fn stop_without_instruction(&mut self) -> Self::Stop;
    /// Executes `g`; `address` is relative to the storage offset.
    fn get(&mut self, address: [Self::Value; 3]) -> Self::Value;
    /// Executes `p`; `address` is relative to the storage offset.
    fn put(&mut self, address: [Self::Value; 3], value: Self::Value);
    /// Reads the cell at the absolute `position` as data, as `'` does.
    fn read_cell(&mut self, position: Vector) -> Self::Value;
    /// Stores `value` at the absolute `position`, as `s` does.
    fn write_cell(&mut self, position: Vector, value: Self::Value);

    /// Executes `.`: writes `value` in decimal, followed by a space.
    fn output_number(&mut self, value: Self::Value) -> Result<(), Self::Stop>;
    /// Executes `,`: writes the low byte of `value`.
    fn output_character(&mut self, value: Self::Value) -> Result<(), Self::Stop>;
    /// Executes `&`. At the end of input, returns `None` in Funge-98 and -1 in Befunge-93.
    fn input_number(&mut self) -> Result<Option<Self::Value>, Self::Stop>;
    /// Executes `~`. At the end of input, returns `None` in Funge-98 and -1 in Befunge-93.
    fn input_character(&mut self) -> Result<Option<Self::Value>, Self::Stop>;
    /// Prompts the user for the result of `dividend / 0`.
    fn prompt_quotient(&mut self, dividend: Self::Value) -> Result<Self::Value, Self::Stop>;

    /// Called before each iteration of `k`, whose operand is `cell` at `position`.
    fn begin_iteration(&mut self, position: Vector, cell: i64) -> Result<(), Self::Stop>;
    /// Starts a copy of the current thread with the cursor `child`.
    fn split(&mut self, child: Cursor) -> Result<(), Self::Stop>;
    /// Returns the stop for `q`, which terminates all threads with the exit `status`.
    fn quit(&mut self, status: Self::Value) -> Self::Stop;
    /// Executes `i`, `o`, `=` or `y`; `false` reflects.
    fn execute_system_instruction(&mut self, op: Op) -> Result<bool, Self::Stop>;
    /// Whether `(` may load `fingerprint`, which may require a permission; `false` reflects.
    fn can_load_fingerprint(
        &mut self,
        _fingerprint: &'static Fingerprint,
    ) -> Result<bool, Self::Stop> {
        Ok(true)
    }
    /// Pushes a binding for each instruction that `fingerprint` defines.
    fn load_fingerprint(&mut self, fingerprint: &'static Fingerprint) -> Result<(), Self::Stop>;
    /// Pops the current binding of each instruction that `fingerprint` defines.
    fn unload_fingerprint(&mut self, fingerprint: &'static Fingerprint) -> Result<(), Self::Stop>;
    /// Executes the semantic bound to `opcode`; `false` reflects.
    fn call_fingerprint_instruction(&mut self, opcode: u8) -> Result<bool, Self::Stop>;
    /// Called when the executed `cell` is not an instruction of the dialect.
    fn report_unknown_instruction(&mut self, cell: i64) -> Result<(), Self::Stop>;
    /// Called when `(` or `)` names the unimplemented fingerprint `id`, before it reflects.
    fn report_unknown_fingerprint(&mut self, id: i64) -> Result<(), Self::Stop>;
    /// Whether to model another interpreter that implements fingerprint `id`, which funge lacks.
    fn assumes_fingerprint(&mut self, _id: i64) -> Result<bool, Self::Stop> {
        Ok(false)
    }
}
