//! The semantics of each instruction, generic over [`Machine`].
//!
//! One step is [`fetch`], then [`execute`]. The fetch skips blanks and `;` comments, so they cost
//! no step in any dialect. Funge-98 space is treated as unbounded: `#`, `'`, `s` and `j` count the
//! blank cells beyond the text, so only `y` depends on the bounds.

mod bailout;
mod bulk;
mod cycle_detector;
pub(crate) mod extended;
mod iterate;
mod machine;

pub use bailout::Bailout;
pub use bulk::{
    AccessPattern, Address, BulkOperation, ConcreteOperation, Extent, FileOperation, ValueCount,
    ValueSource,
};
pub(crate) use cycle_detector::CycleDetector;
pub use extended::{ControlTransfer, ExtendedMachine, ThreadFlag};
pub use machine::{Arithmetic, ControlModes, Cursor, Machine, Mode, ResolvePurpose};

use crate::syntax::dialect::DivZero;
use crate::syntax::instruction::Op;
use crate::vm::fingerprints::Fingerprint;
use crate::{BLANK, Vector};

const QUOTE: i64 = b'"' as i64;
const SEMICOLON: i64 = b';' as i64;

/// Whether the thread is still running after a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    /// The thread will execute another step.
    Continue,
    /// The thread executed `@`.
    ThreadEnded,
}

/// Moves the cursor to the cell that the next step executes, and returns its value. Idempotent.
#[inline(always)]
pub fn fetch<M: Machine>(machine: &mut M) -> Result<M::Value, M::Stop> {
    let mode = machine.cursor().mode;
    if mode == Mode::String {
        return machine.get_current_cell();
    }
    let cell = machine.skip_blanks(false)?;
    if machine.dialect().language.is_98()
        && mode == Mode::Code
        && machine.equals(cell, SEMICOLON)?
    {
        return skip_comments(machine);
    }
    Ok(cell)
}

/// Executes `cell`, as returned by [`fetch`], and advances the cursor by its delta.
#[inline(always)]
pub fn execute<M: Machine>(machine: &mut M, cell: M::Value) -> Result<Flow, M::Stop> {
    let flow = if machine.cursor().mode == Mode::Code {
        let cell = machine.resolve(cell, ResolvePurpose::Instruction)?;
        execute_instruction(machine, cell)?
    } else {
        read_string_cell(machine, cell)?;
        Flow::Continue
    };
    machine.cursor().advance();
    Ok(flow)
}

/// As [`execute`], for an `op` known to be `{`, `}` or `u`.
#[inline(always)]
pub(crate) fn execute_on_stack_stack<M: Machine>(machine: &mut M, op: Op) -> Result<(), M::Stop> {
    dispatch_stack_stack(machine, op)?;
    machine.cursor().advance();
    Ok(())
}

/// Completes [`execute`] after [`Machine::call_fingerprint_instruction`] has returned `succeeded`.
#[inline(always)]
pub(crate) fn finish_fingerprint_instruction<M: Machine>(machine: &mut M, succeeded: bool) {
    reflect_unless(machine, succeeded);
    machine.cursor().advance();
}

#[inline(always)]
pub(crate) fn execute_instruction<M: Machine>(machine: &mut M, cell: i64) -> Result<Flow, M::Stop> {
    match Op::decode(cell, machine.dialect().language) {
        Op::Digit => push_constant(machine, cell - i64::from(b'0')),
        Op::HexDigit => push_constant(machine, cell - i64::from(b'a') + 10),
        Op::Add => apply_binary_operation(machine, Arithmetic::Add),
        Op::Subtract => apply_binary_operation(machine, Arithmetic::Subtract),
        Op::Multiply => apply_binary_operation(machine, Arithmetic::Multiply),
        Op::Remainder => apply_binary_operation(machine, Arithmetic::Remainder),
        Op::Greater => apply_binary_operation(machine, Arithmetic::Greater),
        Op::Divide => {
            let (b, a) = (machine.pop(), machine.pop());
            let quotient = match machine.dialect().div_zero == DivZero::Ask && machine.is_zero(b)? {
                true => machine.prompt_quotient(a)?,
                false => machine.apply_arithmetic(Arithmetic::Divide, a, b),
            };
            machine.push(quotient);
        }
        Op::Not => {
            let (value, zero) = (machine.pop(), machine.make_constant(0));
            let is_zero = machine.apply_arithmetic(Arithmetic::Equal, value, zero);
            machine.push(is_zero);
        }

        Op::East => apply_direction(machine, Vector::EAST),
        Op::West => apply_direction(machine, Vector::WEST),
        Op::North => apply_direction(machine, Vector::NORTH),
        Op::South => apply_direction(machine, Vector::SOUTH),
        Op::High => apply_direction(machine, Vector::HIGH),
        Op::Low => apply_direction(machine, Vector::LOW),
        Op::EastWestIf => branch(machine, Vector::EAST)?,
        Op::NorthSouthIf => branch(machine, Vector::SOUTH)?,
        Op::HighLowIf => branch(machine, Vector::LOW)?,
        Op::Random => {
            let choice = machine.choose_random(2 * machine.dialect().language.dimension_count())?;
            machine.cursor().delta = Vector::CARDINALS[choice];
        }
        Op::TurnLeft => {
            update_delta(machine, Vector::rotate_left);
            apply_switch_mode(machine, b']');
        }
        Op::TurnRight => {
            update_delta(machine, Vector::rotate_right);
            apply_switch_mode(machine, b'[');
        }
        Op::Compare => {
            let (b, a) = (machine.pop(), machine.pop());
            if is_greater(machine, a, b)? {
                update_delta(machine, Vector::rotate_right);
            } else if is_greater(machine, b, a)? {
                update_delta(machine, Vector::rotate_left);
            }
        }
        Op::Reflect => machine.cursor().reflect(),
        Op::SetDelta => {
            let delta = pop_vector(machine);
            machine.cursor().delta =
                extended::resolve_vector(machine, delta, ResolvePurpose::Delta)?;
        }

        Op::Bridge => machine.cursor().advance(),
        Op::Jump => {
            let distance = pop_resolved(machine, ResolvePurpose::Jump)?;
            let cursor = machine.cursor();
            cursor.position = cursor.position + cursor.delta * distance;
        }
        Op::Iterate => return iterate::iterate(machine),
        Op::NoOp | Op::JumpOver => {}
        Op::Stop => return Ok(Flow::ThreadEnded),
        Op::Quit => {
            let status = machine.pop();
            return Err(machine.quit(status));
        }
        Op::Split => {
            let mut child = *machine.cursor();
            child.reflect();
            child.advance();
            machine.split(child)?;
        }

        Op::Quote => {
            // `k` executes a quote as an instruction even in string mode.
            let mode = &mut machine.cursor().mode;
            *mode = if *mode == Mode::Code { Mode::String } else { Mode::Code };
        }
        Op::FetchCharacter => {
            machine.cursor().advance();
            let position = machine.cursor().position;
            let value = machine.read_cell(position);
            machine.push(value);
        }
        Op::StoreCharacter => {
            machine.cursor().advance();
            let (position, value) = (machine.cursor().position, machine.pop());
            machine.write_cell(position, value);
        }
        Op::Get => {
            let address = pop_vector(machine);
            let value = machine.get(address);
            machine.push(value);
        }
        Op::Put => {
            let (address, value) = (pop_vector(machine), machine.pop());
            machine.put(address, value);
        }

        Op::Duplicate => {
            let value = machine.pop();
            machine.push(value);
            machine.push(value);
        }
        Op::Swap => {
            let (b, a) = (machine.pop(), machine.pop());
            machine.push(b);
            machine.push(a);
        }
        Op::Discard => {
            machine.pop();
        }
        Op::Clear => machine.discard(u64::MAX),
        op @ (Op::BeginBlock | Op::EndBlock | Op::UnderStack) => {
            dispatch_stack_stack_outlined(machine, op)?
        }

        Op::OutputNumber => {
            let value = machine.pop();
            machine.output_number(value)?;
        }
        Op::OutputCharacter => {
            let value = machine.pop();
            machine.output_character(value)?;
        }
        Op::InputNumber => {
            let input = machine.input_number()?;
            push_or_reflect(machine, input);
        }
        Op::InputCharacter => {
            let input = machine.input_character()?;
            push_or_reflect(machine, input);
        }

        op @ (Op::InputFile | Op::OutputFile | Op::Execute | Op::SystemInfo) => {
            let succeeded = machine.execute_system_instruction(op)?;
            reflect_unless(machine, succeeded);
        }
        op @ (Op::Load | Op::Unload) => load_or_unload_fingerprint(machine, op)?,
        Op::FingerprintInstruction => {
            let succeeded = machine.call_fingerprint_instruction(cell as u8)?;
            reflect_unless(machine, succeeded);
        }
        Op::Unknown => {
            machine.report_unknown_instruction(cell)?;
            if machine.dialect().language.is_98() {
                machine.cursor().reflect();
            }
        }
    }
    Ok(Flow::Continue)
}

#[inline(always)]
fn reflect_unless<M: Machine>(machine: &mut M, succeeded: bool) {
    if !succeeded {
        machine.cursor().reflect();
    }
}

#[inline(always)]
fn read_string_cell<M: Machine>(machine: &mut M, cell: M::Value) -> Result<(), M::Stop> {
    if machine.equals(cell, QUOTE)? {
        machine.cursor().mode = Mode::Code;
        return Ok(());
    }
    let collapses_spaces = machine.dialect().language.is_98() && machine.equals(cell, BLANK)?;
    machine.cursor().mode = if collapses_spaces { Mode::StringAfterSpace } else { Mode::String };
    machine.push(cell);
    Ok(())
}

/// The cursor must be on a `;`. An unpaired `;` closes its own comment after wrapping.
#[inline(never)]
fn skip_comments<M: Machine>(machine: &mut M) -> Result<M::Value, M::Stop> {
    let mut cycle_detector = CycleDetector::default();
    let (mut in_comment, mut is_marker) = (false, true);
    loop {
        if is_marker {
            machine.on_comment_marker();
            in_comment = !in_comment;
        }
        if cycle_detector.detect_cycle((machine.cursor().position, in_comment)) {
            return Err(machine.stop_without_instruction());
        }
        machine.cursor().advance();
        let cell = machine.skip_blanks(in_comment)?;
        is_marker = machine.equals(cell, SEMICOLON)?;
        if !is_marker && !in_comment {
            return Ok(cell);
        }
    }
}

#[inline(never)]
fn dispatch_stack_stack_outlined<M: Machine>(machine: &mut M, op: Op) -> Result<(), M::Stop> {
    dispatch_stack_stack(machine, op)
}

#[inline(always)]
fn dispatch_stack_stack<M: Machine>(machine: &mut M, op: Op) -> Result<(), M::Stop> {
    if op != Op::BeginBlock && !machine.has_under_stack()? {
        machine.cursor().reflect();
    } else {
        let count = pop_resolved(machine, ResolvePurpose::Transfer)?;
        let Cursor { position, delta, .. } = *machine.cursor();
        match op {
            Op::BeginBlock => machine.begin_block(count, position + delta)?,
            Op::EndBlock => machine.end_block(count)?,
            _ => machine.transfer_under(count)?,
        }
    }
    match op {
        Op::BeginBlock => apply_switch_mode(machine, b'}'),
        Op::EndBlock => apply_switch_mode(machine, b'{'),
        _ => {}
    }
    Ok(())
}

#[inline(never)]
fn load_or_unload_fingerprint<M: Machine>(machine: &mut M, op: Op) -> Result<(), M::Stop> {
    let count = pop_resolved(machine, ResolvePurpose::Fingerprint)?.max(0) as u64;
    // Only the last eight values affect the 64-bit id.
    machine.discard(count.saturating_sub(8));
    let mut id: i64 = 0;
    for _ in 0..count.min(8) {
        id = id.wrapping_mul(256).wrapping_add(pop_resolved(machine, ResolvePurpose::Fingerprint)?);
    }
    match Fingerprint::with_id(machine.dialect().word.wrap(id)) {
        Some(fingerprint) if op == Op::Load => {
            if machine.can_load_fingerprint(fingerprint)? {
                machine.load_fingerprint(fingerprint)?;
                push_constant(machine, fingerprint.id());
                push_constant(machine, 1);
            } else {
                machine.cursor().reflect();
            }
        }
        Some(fingerprint) => machine.unload_fingerprint(fingerprint)?,
        None if machine.assumes_fingerprint(id)? => {
            if op == Op::Load {
                push_constant(machine, machine.dialect().word.wrap(id));
                push_constant(machine, 1);
            }
        }
        None => {
            machine.report_unknown_fingerprint(id)?;
            machine.cursor().reflect();
        }
    }
    apply_switch_mode(machine, if op == Op::Load { b')' } else { b'(' });
    Ok(())
}

#[inline(always)]
fn push_constant<M: Machine>(machine: &mut M, value: i64) {
    let value = machine.make_constant(value);
    machine.push(value);
}

#[inline(always)]
fn push_or_reflect<M: Machine>(machine: &mut M, value: Option<M::Value>) {
    match value {
        Some(value) => machine.push(value),
        None => machine.cursor().reflect(),
    }
}

#[inline(always)]
pub(crate) fn pop_resolved<M: Machine>(
    machine: &mut M,
    purpose: ResolvePurpose,
) -> Result<i64, M::Stop> {
    let value = machine.pop();
    machine.resolve(value, purpose)
}

#[inline(always)]
pub(crate) fn pop_vector<M: Machine>(machine: &mut M) -> [M::Value; 3] {
    let dimension_count = machine.dialect().language.dimension_count();
    let z = if dimension_count > 2 { machine.pop() } else { machine.make_constant(0) };
    let y = if dimension_count > 1 { machine.pop() } else { machine.make_constant(0) };
    [machine.pop(), y, z]
}

#[inline(always)]
fn apply_binary_operation<M: Machine>(machine: &mut M, operation: Arithmetic) {
    let (b, a) = (machine.pop(), machine.pop());
    let result = machine.apply_arithmetic(operation, a, b);
    machine.push(result);
}

#[inline(always)]
pub(crate) fn is_greater<M: Machine>(
    machine: &mut M,
    a: M::Value,
    b: M::Value,
) -> Result<bool, M::Stop> {
    let comparison = machine.apply_arithmetic(Arithmetic::Greater, a, b);
    Ok(!machine.is_zero(comparison)?)
}

#[inline(always)]
fn branch<M: Machine>(machine: &mut M, if_zero: Vector) -> Result<(), M::Stop> {
    let condition = machine.pop();
    if machine.is_zero(condition)? {
        apply_direction(machine, if_zero);
    } else {
        apply_direction(machine, -if_zero);
    }
    Ok(())
}

#[inline(always)]
fn apply_direction<M: Machine>(machine: &mut M, direction: Vector) {
    let is_hover_mode = machine.control_modes().hover;
    update_delta(machine, |delta| if is_hover_mode { delta + direction } else { direction });
}

#[inline(always)]
fn update_delta<M: Machine>(machine: &mut M, transform: impl FnOnce(Vector) -> Vector) {
    let cursor = machine.cursor();
    cursor.delta = transform(cursor.delta);
}

#[inline(always)]
fn apply_switch_mode<M: Machine>(machine: &mut M, matching_bracket: u8) {
    if machine.control_modes().switch {
        let (position, matching_bracket) =
            (machine.cursor().position, machine.make_constant(matching_bracket.into()));
        machine.write_cell(position, matching_bracket);
    }
}
