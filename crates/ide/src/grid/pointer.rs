//! The instruction pointer that grid typing follows, one cell at a time, through the step function.
//!
//! Unlike the VM's instruction pointer, it also visits skipped cells, because they have to be typed
//! too, and it takes every arm of a branch regardless of the stack.

use funge_core::analysis::program::ChoiceEnumerator;
use funge_core::syntax::instruction::Op;
use funge_core::vm::fingerprints::Fingerprint;
use funge_core::vm::step::{self, Arithmetic, Cursor, Machine, Mode, ResolvePurpose};
use funge_core::{Dialect, Vector};

/// Number of tracked stack values: enough for the operands of `x`, `j` and `(`.
const MAX_STACK_DEPTH: usize = 12;
/// A longer jump or delta is not followed, since the next key would pad its line that far.
const MAX_JUMP_DISTANCE: u64 = 200;

/// How the instruction pointer would interpret the cell under the cursor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Context {
    Code,
    String,
    /// Between two `;`.
    Comment,
    /// Skipped by the preceding instruction, such as `#` or `'`.
    Skipped,
    /// Unreachable, so no character changes the cursor's direction.
    Text,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Pointer {
    pub(super) cursor: Cursor,
    in_comment: bool,
    is_text: bool,
    /// Number of cells to skip, starting with the current one.
    skip_count: i64,
    /// The previous cell was skipped, so a reflection here executes a different path.
    is_after_skip: bool,
    /// The top of the stack. `None` is a value that is not a known constant.
    stack: Vec<Option<i64>>,
}

impl Pointer {
    pub(super) fn new(position: Vector, delta: Vector, context: Context) -> Self {
        let mode = if context == Context::String { Mode::String } else { Mode::Code };
        Self {
            cursor: Cursor { position, delta, mode },
            in_comment: context == Context::Comment,
            is_text: context == Context::Text,
            skip_count: i64::from(context == Context::Skipped),
            is_after_skip: false,
            stack: Vec::new(),
        }
    }

    pub(super) fn get_context(&self) -> Context {
        match self.cursor.mode {
            _ if self.is_text => Context::Text,
            _ if self.skip_count > 0 => Context::Skipped,
            _ if self.in_comment => Context::Comment,
            Mode::Code => Context::Code,
            Mode::String | Mode::StringAfterSpace => Context::String,
        }
    }

    /// Moves by one delta without executing the current cell.
    pub(super) fn advance(&self) -> Self {
        let mut next = self.clone();
        next.cursor.advance();
        (next.skip_count, next.is_after_skip) = ((self.skip_count - 1).max(0), self.skip_count > 0);
        next
    }

    /// A copy at `position` with `delta`, in the same string or comment.
    pub(super) fn redirect(&self, position: Vector, delta: Vector) -> Self {
        let context = match self.get_context() {
            Context::Skipped | Context::Text => Context::Code,
            context => context,
        };
        Self::new(position, delta, context)
    }

    /// The states after executing the value `cell`, unchanged delta first. Empty at thread exit.
    pub(super) fn get_successors(&self, cell: i64, dialect: &Dialect) -> Vec<Self> {
        let is_blank = cell == funge_core::BLANK && self.cursor.mode == Mode::Code;
        if self.is_text || self.skip_count > 0 || is_blank {
            return vec![self.advance()];
        }
        let (mut successors, mut choices) = (Vec::<Self>::new(), ChoiceEnumerator::default());
        loop {
            for successor in PointerMachine::new(self, cell, dialect, &mut choices).step() {
                if successors.iter().all(|known| known.cursor != successor.cursor) {
                    successors.push(successor);
                }
            }
            if !choices.advance() {
                break;
            }
        }
        successors.sort_by_key(|successor| successor.cursor.delta != self.cursor.delta);
        successors
    }
}

/// Executes one step, with one sequence of choices for the conditions that are not constant.
struct PointerMachine<'a> {
    start: &'a Pointer,
    pointer: Pointer,
    dialect: &'a Dialect,
    /// Consumed by the fetch. Other cells are unknown, since they may not be typed yet.
    cell: Option<i64>,
    choices: &'a mut ChoiceEnumerator,
    child: Option<Cursor>,
}

enum Stop {
    Ended,
    Unknown,
}

impl<'a> PointerMachine<'a> {
    fn new(
        start: &'a Pointer,
        cell: i64,
        dialect: &'a Dialect,
        choices: &'a mut ChoiceEnumerator,
    ) -> Self {
        let (pointer, cell) = (Pointer { is_after_skip: false, ..start.clone() }, Some(cell));
        Self { start, pointer, dialect, cell, choices, child: None }
    }

    fn step(&mut self) -> Vec<Pointer> {
        let flow = step::fetch(self).and_then(|cell| match self.pointer.in_comment {
            true => Err(Stop::Unknown),
            false => step::execute(self, cell),
        });
        let fallthrough = Pointer {
            in_comment: self.pointer.in_comment,
            stack: Vec::new(),
            ..self.start.advance()
        };
        match flow {
            Ok(step::Flow::ThreadEnded) | Err(Stop::Ended) => Vec::new(),
            Err(Stop::Unknown) => vec![fallthrough],
            Ok(step::Flow::Continue) => {
                let next = self.get_next_pointer().unwrap_or(fallthrough);
                let child = self.child.map(|it| Pointer::new(it.position, it.delta, Context::Code));
                [Some(next), child].into_iter().flatten().collect()
            }
        }
    }

    /// The instruction pointer after the step, moved back to the first skipped cell.
    /// `None` if it leaves the plane or moves further than `MAX_JUMP_DISTANCE`.
    fn get_next_pointer(&self) -> Option<Pointer> {
        let (from, Cursor { position, delta, .. }) =
            (self.start.cursor.position, self.pointer.cursor);
        let is_in_range = |it: Vector| {
            it.z == 0 && it.x.unsigned_abs().max(it.y.unsigned_abs()) <= MAX_JUMP_DISTANCE
        };
        if delta == Vector::ZERO || !is_in_range(delta) || !is_in_range(position - from) {
            return None;
        }
        let mut pointer = self.pointer.clone();
        if let Some(step_count) =
            (1..=MAX_JUMP_DISTANCE as i64).find(|&n| from + delta * n == position)
        {
            (pointer.cursor.position, pointer.skip_count) = (from + delta, step_count - 1);
        }
        Some(pointer)
    }

    /// A fallible instruction counts as a branch only after a skipped cell, as in `#v~`.
    fn choose_success(&mut self) -> Result<bool, Stop> {
        self.pointer.stack.clear();
        Ok(!self.start.is_after_skip || self.choose_random(2)? == 0)
    }

    fn clear_stack(&mut self) -> Result<(), Stop> {
        self.pointer.stack.clear();
        Ok(())
    }
}

impl Machine for PointerMachine<'_> {
    type Value = Option<i64>;
    type Stop = Stop;

    fn dialect(&self) -> &Dialect {
        self.dialect
    }

    fn cursor(&mut self) -> &mut Cursor {
        &mut self.pointer.cursor
    }

    fn make_constant(&mut self, value: i64) -> Option<i64> {
        Some(value)
    }

    fn apply_arithmetic(
        &mut self,
        operation: Arithmetic,
        a: Option<i64>,
        b: Option<i64>,
    ) -> Option<i64> {
        Some(operation.apply(a?, b?, self.dialect.word))
    }

    fn is_zero(&mut self, _: Option<i64>) -> Result<bool, Stop> {
        Ok(self.choose_random(2)? == 0)
    }

    fn equals(&mut self, value: Option<i64>, number: i64) -> Result<bool, Stop> {
        Ok(value.ok_or(Stop::Unknown)? == number)
    }

    fn resolve(&mut self, value: Option<i64>, _: ResolvePurpose) -> Result<i64, Stop> {
        value.ok_or(Stop::Unknown)
    }

    fn choose_random(&mut self, count: usize) -> Result<usize, Stop> {
        Ok(self.choices.choose(count))
    }

    fn push(&mut self, value: Option<i64>) {
        if self.pointer.stack.len() == MAX_STACK_DEPTH {
            self.pointer.stack.remove(0);
        }
        self.pointer.stack.push(value);
    }

    fn pop(&mut self) -> Option<i64> {
        self.pointer.stack.pop().flatten()
    }

    fn discard(&mut self, _: u64) {
        self.pointer.stack.clear();
    }

    fn has_under_stack(&mut self) -> Result<bool, Stop> {
        Ok(true)
    }

    fn begin_block(&mut self, _: i64, _: Vector) -> Result<(), Stop> {
        self.clear_stack()
    }

    fn end_block(&mut self, _: i64) -> Result<(), Stop> {
        self.clear_stack()
    }

    fn transfer_under(&mut self, _: i64) -> Result<(), Stop> {
        self.clear_stack()
    }

    fn get_current_cell(&mut self) -> Result<Option<i64>, Stop> {
        self.cell.take().map(Some).ok_or(Stop::Unknown)
    }

    fn skip_blanks(&mut self, _: bool) -> Result<Option<i64>, Stop> {
        self.get_current_cell()
    }

    fn on_comment_marker(&mut self) {
        self.pointer.in_comment = !self.pointer.in_comment;
    }

    fn stop_without_instruction(&mut self) -> Stop {
        Stop::Unknown
    }

    fn get(&mut self, _: [Option<i64>; 3]) -> Option<i64> {
        None
    }

    fn put(&mut self, _: [Option<i64>; 3], _: Option<i64>) {}

    fn read_cell(&mut self, _: Vector) -> Option<i64> {
        None
    }

    fn write_cell(&mut self, _: Vector, _: Option<i64>) {}

    fn output_number(&mut self, _: Option<i64>) -> Result<(), Stop> {
        Ok(())
    }

    fn output_character(&mut self, _: Option<i64>) -> Result<(), Stop> {
        Ok(())
    }

    fn input_number(&mut self) -> Result<Option<Option<i64>>, Stop> {
        Ok((!self.dialect.language.is_98() || self.choose_success()?).then_some(None))
    }

    fn input_character(&mut self) -> Result<Option<Option<i64>>, Stop> {
        self.input_number()
    }

    fn prompt_quotient(&mut self, _: Option<i64>) -> Result<Option<i64>, Stop> {
        Ok(None)
    }

    fn begin_iteration(&mut self, _: Vector, _: i64) -> Result<(), Stop> {
        Err(Stop::Unknown)
    }

    fn split(&mut self, child: Cursor) -> Result<(), Stop> {
        self.child = Some(child);
        Ok(())
    }

    fn quit(&mut self, _: Option<i64>) -> Stop {
        Stop::Ended
    }

    fn execute_system_instruction(&mut self, _: Op) -> Result<bool, Stop> {
        self.choose_success()
    }

    fn load_fingerprint(&mut self, _: &'static Fingerprint) -> Result<(), Stop> {
        Ok(())
    }

    fn unload_fingerprint(&mut self, _: &'static Fingerprint) -> Result<(), Stop> {
        Ok(())
    }

    fn call_fingerprint_instruction(&mut self, _: u8) -> Result<bool, Stop> {
        self.choose_success()
    }

    /// A typo must not reflect the cursor onto the cells that were just typed.
    fn report_unknown_instruction(&mut self, _: i64) -> Result<(), Stop> {
        Err(Stop::Unknown)
    }

    fn report_unknown_fingerprint(&mut self, _: i64) -> Result<(), Stop> {
        Err(Stop::Unknown)
    }
}
