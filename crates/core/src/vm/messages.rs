//! User-facing messages about a run, shared by all front ends.

use crate::syntax::dialect::WordType;
use crate::syntax::instruction::Instruction;
use crate::syntax::text::to_printable;
use crate::syntax::{Evidence, prose};
use crate::vm::fingerprints::Fingerprint;
use crate::vm::step::Arithmetic;
use crate::vm::{RuntimeWarning, Stop, ValueWarning};
use crate::{Language, Source, Vector, Vm};

/// Formats `name:line:column (x, y)`, or `name (x, y)` if `position` is outside the text.
pub fn format_location(name: &str, source: &Source, position: Vector) -> String {
    match source.get_offset(position).map(|offset| source.get_line_column(offset)) {
        Some(location) => format!("{name}:{}:{} {position}", location.line, location.column),
        None => format!("{name} {position}"),
    }
}

/// Describes the inferred dialect and its evidence in one line.
pub fn describe_inference(source: &Source) -> Option<(Vector, String)> {
    let (Evidence { position, kind }, language) = (source.evidence()?, source.dialect().language);
    Some((position, format!("inferred dialect {language}: {kind}")))
}

/// Describes the first row of code outside the playfield. Prose and directives are ignored.
pub fn describe_unloaded_text(source: &Source) -> Option<(Vector, String)> {
    let [width, height, _] = source.playfield()?.size();
    let row = source.unloaded_rows().find(|row| prose::is_code(source.bytes(), row.span()))?;
    let (position, _) = row.cells().find(|(_, byte)| !byte.is_ascii_whitespace())?;
    let remedy = match source.dialect().language {
        Language::Befunge93 => "try --dialect 93-wide or --dialect 98",
        _ => "give a larger --playfield",
    };
    let message = format!(
        "text outside the {width}x{height} playfield is not loaded; if it is code, {remedy}"
    );
    Some((position, message))
}

/// Returns `None` for idioms of Funge-98, such as reflecting at an unloaded instruction.
pub fn describe_runtime_warning(source: &Source, warning: RuntimeWarning) -> Option<String> {
    let describe_out_of_bounds = |instruction: char, target: Vector, outcome: &str| {
        let [width, height, _] = source.playfield()?.size();
        let remedy = match target.x < 0 || target.y < 0 {
            true => "negative coordinates need --dialect 98",
            false => "try a larger --playfield, or --dialect 98",
        };
        Some(format!(
            "`{instruction}` at {target} is outside the {width}x{height} playfield and {outcome}; {remedy}"
        ))
    };
    let is_in_text = |byte: u8| source.bytes().contains(&byte);
    match warning {
        RuntimeWarning::UnknownInstruction { cell: cell @ (-128..0 | 128..256) }
            if is_in_text(cell as u8) =>
        {
            let outcome =
                if source.dialect().language.is_98() { "reflects" } else { "does nothing" };
            let byte = cell as u8;
            Some(format!(
                "the non-ASCII byte {byte:#04x} is not an instruction and {outcome}; if it is part of a pasted no-break space or curly quote, `funge check` can fix it"
            ))
        }
        RuntimeWarning::UnknownInstruction { cell } if !source.dialect().language.is_98() => {
            let cell_text = to_printable(cell)
                .map_or_else(|| format!("the value {cell}"), |text| format!("`{text}`"));
            let remedy = match Instruction::lookup(cell)
                .is_some_and(|instruction| instruction.is_available_in(Language::Befunge98))
            {
                true => "if this is Funge-98, use --dialect 98",
                false if u8::try_from(cell).is_ok_and(is_in_text) => {
                    "replace it with a space, or route the path around it"
                }
                false => "it was written at run time; store variables outside the execution path",
            };
            Some(format!("{cell_text} is not a Befunge-93 instruction and does nothing; {remedy}"))
        }
        RuntimeWarning::UnknownInstruction { .. } | RuntimeWarning::UnloadedInstruction { .. } => {
            None
        }
        RuntimeWarning::OutOfBoundsRead { target } => {
            describe_out_of_bounds('g', target, "gives 0")
        }
        RuntimeWarning::OutOfBoundsWrite { target } => {
            describe_out_of_bounds('p', target, "is dropped")
        }
        RuntimeWarning::UnknownFingerprint { id } => {
            let name = Fingerprint::format_id(id);
            Some(format!("fingerprint {name} is not implemented, so the instruction reflects"))
        }
        RuntimeWarning::PermissionDenied(permission) => {
            Some(format!("the instruction fails because it needs {permission}"))
        }
    }
}

/// Returns the message for `warning`, with a remedy that applies to the dialect of `source`.
pub fn describe_value_warning(source: &Source, warning: ValueWarning) -> String {
    let wide_cell_flag = match source.dialect().language {
        Language::Befunge93 => "--dialect 93-wide",
        _ => "--cell i64",
    };
    match warning {
        ValueWarning::TruncatedValue { value, stored } => format!(
            "{value} does not fit in a cell and is stored as {stored}; to keep it, use {wide_cell_flag}"
        ),
        ValueWarning::SignChanged { value, loaded, writer } => format!(
            "the {value} that {writer} stored is read back as {loaded}, since a cell is an {}; to keep it, use {wide_cell_flag}",
            source.dialect().cell
        ),
        ValueWarning::Overflow { operation, a, b } => {
            let word = source.dialect().word;
            let result = operation.apply(a, b, word);
            let operator = match operation {
                Arithmetic::Add => '+',
                Arithmetic::Subtract => '-',
                Arithmetic::Multiply => '*',
                _ => '/',
            };
            let (bit_count, remedy) = match word {
                WordType::I32 => (32, "use --word i64"),
                WordType::I64 => (64, "split the number over several values"),
            };
            format!("{a} {operator} {b} overflows {bit_count} bits and wraps to {result}; {remedy}")
        }
        ValueWarning::RepeatedEofRead { read_count, has_consumed_line_end } => {
            let remedy = match (has_consumed_line_end, source.dialect().language.is_98()) {
                (true, _) => {
                    "`&` has consumed a line end after a number; if the program waits for that, use --number-line-end keep"
                }
                (false, true) => "`~` and `&` reflect there, so handle that or supply more input",
                (false, false) => {
                    "`~` and `&` give -1 there, so test for that or supply more input"
                }
            };
            format!("the program has read {read_count} times past the end of its input; {remedy}")
        }
        ValueWarning::RemainderByZero => {
            "`%` by zero gives 0 here, but crashes `bef` and many other interpreters".to_owned()
        }
        ValueWarning::IgnoredMinusSign { number } => format!(
            "the input -{number} is read as {number}, since Funge-98's `&` skips all but digits; read the sign with `~`"
        ),
    }
}

/// The exit status of a run that reached a limit.
pub const LIMIT_EXIT_STATUS: u8 = 124;

/// Describes the limit or non-termination that ended the run; `None` for any other `stop`.
pub fn describe_limit(vm: &Vm, stop: Stop) -> Option<String> {
    match stop {
        Stop::StepLimit => {
            Some(format!("stopped after {} steps; raise --max-steps to go further", vm.step_count))
        }
        Stop::MemoryLimit => Some(format!(
            "stopped at the memory limit of {}; raise --max-memory to go further",
            format_size(vm.options().max_memory)
        )),
        Stop::NoInstruction if vm.step_count == 0 && vm.space.iter_occupied().next().is_none() => {
            Some("the program is empty, so it would never end".to_owned())
        }
        Stop::NoInstruction => Some(format!(
            "thread {} cannot reach an instruction: its line along delta {} contains only blanks or comments",
            vm.thread.id, vm.thread.cursor.delta
        )),
        _ => None,
    }
}

/// Describes a stop at a memory limit that the system capped below the requested one.
pub fn describe_system_memory_limit(vm: &Vm) -> String {
    let size = format_size(vm.options().max_memory);
    format!("stopped at {size} of memory, which is all that `ulimit` or the container allows")
}

fn format_size(byte_count: usize) -> String {
    let units = [(30, "GiB"), (20, "MiB"), (10, "KiB")];
    let exact_unit = units
        .into_iter()
        .find(|&(shift, _)| byte_count > 0 && byte_count.trailing_zeros() >= shift);
    let (shift, unit) = exact_unit.unwrap_or((0, "bytes"));
    format!("{} {unit}", byte_count >> shift)
}
