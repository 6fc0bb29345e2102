//! The interpreter's fast path: the common instructions, in two dimensions.
//!
//! No function here passes a pointer into the VM to non-inlined code, so the compiler keeps the hot
//! state in registers. A step that would need such a call bails out, and the slow path restarts it.
//! A step may therefore bail out only while its sole effects are cursor moves, pops, and pushes
//! that restore the popped values.

use std::convert::Infallible;

use super::{Observer, Thread, Vm};
use crate::syntax::instruction::Op;
use crate::vm::fingerprints::Fingerprint;
use crate::vm::step::{self, Arithmetic, Bailout, Cursor, Flow, Machine, Mode, ResolvePurpose};
use crate::{BLANK, Dialect, Vector, bail_out};

pub(super) const SEMICOLON: i64 = b';' as i64;

/// Where the slow path resumes after a bailout.
pub(super) enum SlowPathEntry {
    /// At the start of a step.
    Fetch,
    /// After the fetch: the cursor is on this cell, and `before_step` has returned `true`.
    Execute(i64),
    /// Not at all: `before_step` returned `false`.
    ObserverStopped,
}

/// The VM state that is held in registers. It contains no [`Cursor`], which the compiler copies
/// through memory, including its padding.
#[derive(Clone, Copy)]
pub(super) struct RegisterState {
    position: (i64, i64),
    delta: (i64, i64),
    mode: Mode,
    /// The logical stack depth. Values above it have been popped, but are still stored.
    depth: usize,
    pub(super) step_count: u64,
}

impl RegisterState {
    #[inline(always)]
    pub(super) fn from_thread(thread: &Thread, step_count: u64) -> Self {
        Self::from_cursor(&thread.cursor, thread.stack.as_lifo_slice().len(), step_count)
    }

    #[inline(always)]
    pub(super) fn write_back(self, thread: &mut Thread) {
        store_cursor(&mut thread.cursor, self.position, self.delta, self.mode);
        thread.stack.truncate_lifo(self.depth);
    }

    /// As [`Self::write_back`], for single steps. `thread` must satisfy [`supports_thread`].
    #[inline(always)]
    pub(super) fn write_back_in_place(self, thread: &mut Thread) {
        let Cursor { position, delta, mode } = &mut thread.cursor;
        ((position.x, position.y), (delta.x, delta.y), *mode) =
            (self.position, self.delta, self.mode);
        thread.stack.truncate_lifo(self.depth);
    }

    #[inline(always)]
    fn from_cursor(cursor: &Cursor, depth: usize, step_count: u64) -> Self {
        let (position, delta) = (&cursor.position, &cursor.delta);
        let (position, delta) = ((position.x, position.y), (delta.x, delta.y));
        Self { position, delta, mode: cursor.mode, depth, step_count }
    }
}

/// The [`Machine`] for one step on the fast path.
struct FastPathMachine<'a, O: ?Sized> {
    vm: &'a mut Vm,
    /// The executing thread; `None` for the VM's current thread.
    other_thread: Option<&'a mut Thread>,
    observer: &'a mut O,
    cursor: Cursor,
    depth: usize,
    /// Set by operations that cannot return an error.
    has_bailed_out: bool,
}

#[inline(always)]
pub(super) fn supports_vm(vm: &Vm) -> bool {
    vm.waiting_threads.is_empty()
        && supports_space(vm)
        && supports_thread(&vm.thread)
        && vm.thread.stack.get_lifo_capacity() >= 2
}

#[inline(always)]
pub(super) fn supports_space(vm: &Vm) -> bool {
    vm.dialect.language.dimension_count() < 3 && vm.space.dense().is_2d()
}

#[inline(always)]
pub(super) fn supports_thread(thread: &Thread) -> bool {
    let Cursor { position, delta, .. } = thread.cursor;
    thread.has_default_modes() && position.z | delta.z | thread.storage_offset.z == 0
}

/// Executes steps until one bails out. `vm` should satisfy [`supports_vm`].
#[inline(never)]
pub(super) fn run<O: Observer + ?Sized>(vm: &mut Vm, observer: &mut O) -> SlowPathEntry {
    // Repeating the check lets the optimizer assume its result.
    if !supports_vm(vm) {
        return SlowPathEntry::Fetch;
    }
    let mut state = RegisterState::from_thread(&vm.thread, vm.step_count);
    let Err(entry) = run_steps(vm, observer, &mut state);
    state.write_back(&mut vm.thread);
    vm.step_count = state.step_count;
    entry
}

/// Has separate loops for code mode and string mode, so that each is specialized for its mode.
#[inline(always)]
fn run_steps<O: Observer + ?Sized>(
    vm: &mut Vm,
    observer: &mut O,
    state: &mut RegisterState,
) -> Result<Infallible, SlowPathEntry> {
    loop {
        while state.mode != Mode::Code {
            run_step(vm, None, observer, state)?;
        }
        while state.mode == Mode::Code {
            state.mode = Mode::Code;
            run_step(vm, None, observer, state)?;
        }
    }
}

/// `other_thread` must be `None` if `observer` observes steps.
#[inline(always)]
pub(super) fn run_step<O: Observer + ?Sized>(
    vm: &mut Vm,
    other_thread: Option<&mut Thread>,
    observer: &mut O,
    state: &mut RegisterState,
) -> Result<(), SlowPathEntry> {
    if state.step_count >= vm.step_deadline {
        return Err(SlowPathEntry::Fetch);
    }
    let RegisterState { position, delta, mode, depth, step_count } = *state;
    let cursor = make_2d_cursor(position, delta, mode);
    let mut machine =
        FastPathMachine { vm, other_thread, observer, cursor, depth, has_bailed_out: false };
    let cell = step::fetch(&mut machine).map_err(|_| SlowPathEntry::Fetch)?;
    *state = RegisterState::from_cursor(&machine.cursor, depth, step_count);
    if machine.observer.observes_steps() {
        state.write_back(&mut machine.vm.thread);
        machine.vm.step_count = step_count;
        if !machine.observer.before_step(machine.vm, cell) {
            return Err(SlowPathEntry::ObserverStopped);
        }
    }
    if !matches!(step::execute(&mut machine, cell), Ok(Flow::Continue)) || machine.has_bailed_out {
        return Err(SlowPathEntry::Execute(cell));
    }
    *state = RegisterState::from_cursor(&machine.cursor, machine.depth, step_count + 1);
    Ok(())
}

/// Executes a `{` or `}` at which [`run_step`] bailed out, which avoids making `other_thread`
/// current. Returns whether it executed `cell`. `observer` must not observe steps.
#[inline(never)]
pub(super) fn execute_block_instruction<O: Observer + ?Sized>(
    vm: &mut Vm,
    other_thread: Option<&mut Thread>,
    observer: &mut O,
    cell: i64,
) -> bool {
    let RegisterState { position, delta, mode, depth, step_count } =
        RegisterState::from_thread(other_thread.as_deref().unwrap_or(&vm.thread), vm.step_count);
    let op = Op::decode(cell, vm.dialect.language);
    if mode != Mode::Code || !matches!(op, Op::BeginBlock | Op::EndBlock) {
        return false;
    }
    let cursor = make_2d_cursor(position, delta, mode);
    let mut machine =
        FastPathMachine { vm, other_thread, observer, cursor, depth, has_bailed_out: false };
    if step::execute_on_stack_stack(&mut machine, op).is_err() {
        return false;
    }
    RegisterState::from_cursor(&machine.cursor, machine.depth, step_count)
        .write_back_in_place(machine.thread_mut());
    vm.step_count += 1;
    true
}

/// Not inlined: these stores would make the compiler hold the components in vector registers.
#[inline(never)]
fn store_cursor(cursor: &mut Cursor, position: (i64, i64), delta: (i64, i64), mode: Mode) {
    *cursor = make_2d_cursor(position, delta, mode);
}

#[inline(always)]
fn make_2d_cursor((x, y): (i64, i64), (dx, dy): (i64, i64), mode: Mode) -> Cursor {
    Cursor { position: Vector::xy(x, y), delta: Vector::xy(dx, dy), mode }
}

impl<O: ?Sized> FastPathMachine<'_, O> {
    #[inline(always)]
    fn thread(&self) -> &Thread {
        self.other_thread.as_deref().unwrap_or(&self.vm.thread)
    }

    #[inline(always)]
    fn thread_mut(&mut self) -> &mut Thread {
        self.other_thread.as_deref_mut().unwrap_or(&mut self.vm.thread)
    }

    /// Truncates the stack to `depth` and applies `mutate`. The step cannot bail out afterwards.
    #[inline(always)]
    fn mutate_stacks(&mut self, mutate: impl FnOnce(&mut Thread)) {
        let (depth, thread) = (self.depth, self.thread_mut());
        thread.stack.truncate_lifo(depth);
        mutate(thread);
        self.depth = thread.stack.as_lifo_slice().len();
    }

    #[inline(always)]
    fn get_cell(&self, position: Vector) -> Option<i64> {
        self.vm.space.dense().get_2d_cell(position)
    }

    /// Must be checked before an irreversible effect that is followed by a push.
    #[inline(always)]
    fn has_capacity(&self) -> bool {
        self.depth < self.thread().stack.get_lifo_capacity()
    }
}

impl<O: Observer + ?Sized> Machine for FastPathMachine<'_, O> {
    type Value = i64;
    type Stop = Bailout;

    #[inline(always)]
    fn dialect(&self) -> &Dialect {
        &self.vm.dialect
    }

    #[inline(always)]
    fn cursor(&mut self) -> &mut Cursor {
        &mut self.cursor
    }

    #[inline(always)]
    fn make_constant(&mut self, value: i64) -> i64 {
        value
    }

    #[inline(always)]
    fn apply_arithmetic(&mut self, operation: Arithmetic, a: i64, b: i64) -> i64 {
        if !self.vm.checks.allows_arithmetic(operation, a, b) {
            self.has_bailed_out = true;
            return 0;
        }
        self.observer.on_arithmetic(operation, a, b);
        operation.apply(a, b, self.vm.dialect.word)
    }

    #[inline(always)]
    fn is_zero(&mut self, value: i64) -> Result<bool, Bailout> {
        self.observer.on_zero_test(value == 0);
        Ok(value == 0)
    }

    #[inline(always)]
    fn equals(&mut self, value: i64, number: i64) -> Result<bool, Bailout> {
        Ok(value == number)
    }

    #[inline(always)]
    fn resolve(&mut self, value: i64, purpose: ResolvePurpose) -> Result<i64, Bailout> {
        if purpose != ResolvePurpose::Instruction {
            self.observer.on_resolve(value);
            return Ok(value);
        }
        // The step function does not inline these. `execute_block_instruction` bypasses this check.
        match Op::decode(value, self.vm.dialect.language) {
            Op::Iterate
            | Op::BeginBlock
            | Op::EndBlock
            | Op::UnderStack
            | Op::Load
            | Op::Unload => Err(Bailout),
            _ => Ok(value),
        }
    }

    #[inline(always)]
    fn choose_random(&mut self, count: usize) -> Result<usize, Bailout> {
        self.vm.choose_random(count).map_err(|_| Bailout)
    }

    #[inline(always)]
    fn push(&mut self, value: i64) {
        let depth = self.depth;
        self.has_bailed_out =
            self.has_bailed_out || !self.thread_mut().stack.try_store(depth, value);
        self.depth += 1;
    }

    #[inline(always)]
    fn pop(&mut self) -> i64 {
        let Some(&value) = self.thread().stack.as_lifo_slice().get(self.depth.wrapping_sub(1))
        else {
            return 0;
        };
        self.depth -= 1;
        value
    }

    #[inline(always)]
    fn discard(&mut self, count: u64) {
        self.depth = (self.depth as u64).saturating_sub(count) as usize;
    }

    #[inline(always)]
    fn has_under_stack(&mut self) -> Result<bool, Bailout> {
        Ok(!self.thread().under_stacks.is_empty())
    }

    #[inline(always)]
    fn begin_block(&mut self, count: i64, offset: Vector) -> Result<(), Bailout> {
        let dimension_count = self.vm.dialect.language.dimension_count();
        self.thread()
            .can_begin_block(count, self.depth, dimension_count)
            .then_some(())
            .ok_or(Bailout)?;
        self.mutate_stacks(|thread| thread.begin_block(count, offset, dimension_count));
        Ok(())
    }

    #[inline(always)]
    fn end_block(&mut self, count: i64) -> Result<(), Bailout> {
        let dimension_count = self.vm.dialect.language.dimension_count();
        self.thread().can_end_block(count, dimension_count).then_some(()).ok_or(Bailout)?;
        self.mutate_stacks(|thread| thread.end_block(count, dimension_count));
        Ok(())
    }

    #[inline(always)]
    fn get_current_cell(&mut self) -> Result<i64, Bailout> {
        self.get_cell(self.cursor.position).ok_or(Bailout)
    }

    #[inline(always)]
    fn skip_blanks(&mut self, in_comment: bool) -> Result<i64, Bailout> {
        let cell = self.get_current_cell()?;
        if cell != BLANK && cell != SEMICOLON {
            return Ok(cell);
        }
        let Cursor { position: from, delta, .. } = self.cursor;
        self.cursor.position = self.vm.space.dense().get_cached_skip(from, delta).ok_or(Bailout)?;
        let cell = self.get_current_cell()?;
        // The observer must not be notified of blanks that the slow path will skip again.
        if cell == BLANK || cell == SEMICOLON {
            return Err(Bailout);
        }
        self.observer.on_skip(from, delta, self.cursor.position, in_comment);
        Ok(cell)
    }

    #[inline(always)]
    fn get(&mut self, address: [i64; 3]) -> i64 {
        self.read_cell(Vector::from(address) + self.thread().storage_offset)
    }

    #[inline(always)]
    fn put(&mut self, address: [i64; 3], value: i64) {
        self.write_cell(Vector::from(address) + self.thread().storage_offset, value);
    }

    #[inline(always)]
    fn read_cell(&mut self, position: Vector) -> i64 {
        let cell = self
            .get_cell(position)
            .filter(|&value| self.has_capacity() && self.vm.checks.allows_load(value));
        match cell {
            Some(value) => self.observer.on_read(position, value),
            None => self.has_bailed_out = true,
        }
        cell.unwrap_or(0)
    }

    #[inline(always)]
    fn write_cell(&mut self, position: Vector, value: i64) {
        let stored_value = self.vm.dialect.cell.wrap(value);
        if !self.vm.checks.allows_store(value) {
            self.has_bailed_out = true;
            return;
        }
        match self.vm.space.try_replace(position, value) {
            Some(old_value) => self.observer.on_write(position, old_value, stored_value, value),
            None => self.has_bailed_out = true,
        }
    }

    #[inline(always)]
    fn output_character(&mut self, value: i64) -> Result<(), Bailout> {
        self.vm.console.try_write(value as u8).then_some(()).ok_or(Bailout)
    }

    #[inline(always)]
    fn input_character(&mut self) -> Result<Option<i64>, Bailout> {
        let byte =
            self.has_capacity().then(|| self.vm.console.try_read()).flatten().ok_or(Bailout)?;
        Ok(Some(self.vm.dialect.cell.wrap(byte.into())))
    }

    #[inline(always)]
    fn stop_without_instruction(&mut self) -> Bailout {
        Bailout
    }

    #[inline(always)]
    fn quit(&mut self, _status: i64) -> Bailout {
        Bailout
    }

    bail_out! {
        transfer_under(i64) -> ();
        output_number(i64) -> ();
        input_number() -> Option<i64>;
        prompt_quotient(i64) -> i64;
        begin_iteration(Vector, i64) -> ();
        split(Cursor) -> ();
        execute_system_instruction(Op) -> bool;
        load_fingerprint(&'static Fingerprint) -> ();
        unload_fingerprint(&'static Fingerprint) -> ();
        call_fingerprint_instruction(u8) -> bool;
        report_unknown_instruction(i64) -> ();
        report_unknown_fingerprint(i64) -> ();
    }
}
