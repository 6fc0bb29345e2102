//! Formats debugger state as text for all front ends.

use funge_core::syntax::instruction::Instruction;
use funge_core::syntax::text::to_printable;
use funge_core::vm::step::Mode;
use funge_core::vm::{Stop, Thread, messages};
use funge_core::{BLANK, Vector, Vm};

use crate::engine::{Breakpoint, Engine, Frame, Location, StopCause};
use crate::symbols::CellRegion;

/// The maximum number of elements in the preview of an array.
const MAX_PREVIEW_LENGTH: u64 = 16;

pub fn find_thread(vm: &Vm, id: u64) -> Result<&Thread, String> {
    vm.threads().find(|thread| thread.id == id).ok_or_else(|| format!("there is no thread {id}"))
}

/// The number, and the character if there is one: `72 'H'`.
pub fn format_value(value: i64) -> String {
    match (value, to_printable(value)) {
        (_, Some(character)) => format!("{value} '{character}'"),
        (10, _) => r"10 '\n'".to_owned(),
        _ => value.to_string(),
    }
}

/// The printable character for a cell `value`. A placeholder prevents terminal escape injection.
pub fn get_glyph(value: i64) -> char {
    to_printable(value).unwrap_or('·')
}

/// Formats a variable's value, or an array's first elements: `[1, 2, 3, …]`.
pub fn format_cells(vm: &Vm, cells: CellRegion) -> String {
    let format_cell = |cell| vm.space.get(cell).unwrap_or(0).to_string();
    let Some(length) = cells.get_length() else { return format_cell(cells.0.min) };
    if let Some(row_length) = cells.get_element(0).and_then(CellRegion::get_length) {
        let format_count =
            |count: u64| if count < 1 << 30 { count.to_string() } else { "any number".to_owned() };
        return format!("rows: {}, columns: {}", format_count(length), format_count(row_length));
    }
    let elements = cells.0.cells().take(MAX_PREVIEW_LENGTH as usize).map(format_cell);
    let items: Vec<_> =
        elements.chain((length > MAX_PREVIEW_LENGTH).then(|| "…".to_owned())).collect();
    format!("[{}]", items.join(", "))
}

pub fn format_direction(delta: Vector) -> String {
    delta.get_direction_name().map_or_else(|| delta.to_string(), str::to_owned)
}

/// Formats the next instruction of `thread`, such as `+ Add ( a b -- a+b )`.
pub fn format_instruction(engine: &Engine, thread: &Thread) -> String {
    let language = engine.vm().dialect().language;
    let cell = engine.vm().space.get(engine.get_position(thread)).unwrap_or(BLANK);
    if thread.cursor.mode != Mode::Code {
        return format!("{} in string mode", format_value(cell));
    }
    let opcode = u8::try_from(cell).ok().filter(u8::is_ascii_uppercase);
    let instruction =
        Instruction::lookup(cell).filter(|instruction| instruction.is_available_in(language));
    match (instruction, opcode.and_then(|opcode| thread.bindings.get(opcode))) {
        (Some(instruction), _) => {
            format!("{} {} {}", instruction.character, instruction.name, instruction.effect)
        }
        (_, Some(binding)) => format!(
            "{} {}: {} {}",
            char::from(binding.semantic.opcode),
            binding.fingerprint.name,
            binding.semantic.name,
            binding.semantic.effect
        ),
        _ => format!("{} is not an instruction", format_value(cell)),
    }
}

/// The fingerprints that `thread` has loaded, each with the opcodes that are bound to it.
pub fn list_fingerprints(thread: &Thread) -> Vec<(&'static str, String)> {
    let mut loaded: Vec<(&str, String)> = Vec::new();
    for opcode in b'A'..=b'Z' {
        let bindings = thread.bindings.get_stack(opcode);
        for (index, binding) in bindings.iter().enumerate() {
            let name = binding.fingerprint.name;
            let existing = loaded.iter().position(|(existing, _)| *existing == name);
            let entry_index = existing.unwrap_or_else(|| {
                loaded.push((name, String::new()));
                loaded.len() - 1
            });
            loaded[entry_index]
                .1
                .extend((index + 1 == bindings.len()).then_some(char::from(opcode)));
        }
    }
    loaded
}

/// `main`, or the name of the frame's subroutine, or else its entry position.
pub fn format_subroutine(engine: &Engine, frame: Frame) -> String {
    let Some(entry) = frame.subroutine else { return "main".to_owned() };
    engine.symbols().names.get(entry).map_or_else(|| format!("subroutine {entry}"), str::to_owned)
}

/// Such as `(3, 0) if top == 5 hit % 2`, or `any p`.
pub fn format_breakpoint(Breakpoint { location, condition, hit_count, .. }: &Breakpoint) -> String {
    let location_text = match *location {
        Location::Cell(position) => position.to_string(),
        Location::RowEntry(row) => format!("row {}", row.min.y),
        Location::Instruction(value) => format!("any {}", get_glyph(value)),
    };
    let condition = condition.as_ref().map(|it| format!(" if {it}")).unwrap_or_default();
    let hit_count = hit_count.map(|it| format!(" hit {it}")).unwrap_or_default();
    format!("{location_text}{condition}{hit_count}")
}

pub fn format_stop_cause(engine: &Engine, cause: StopCause) -> String {
    let format_position = |cell| match engine.symbols().names.get(cell) {
        Some(name) => format!("{name} {cell}"),
        None => format!("{cell}"),
    };
    match cause {
        StopCause::Stepped | StopCause::Paused => "paused".to_owned(),
        StopCause::Breakpoint(_) => "breakpoint".to_owned(),
        StopCause::Watchpoint { cell, site, old_value: None, value: read_value } => {
            format!("{site} reads {} from {}", format_value(read_value), format_position(cell))
        }
        StopCause::Watchpoint { cell, site, old_value: Some(old_value), value: new_value } => {
            format!(
                "{site} writes {} over {} at {}",
                format_value(new_value),
                format_value(old_value),
                format_position(cell)
            )
        }
        StopCause::RuntimeWarning { site, warning } => {
            format!(
                "{site}: {}",
                messages::describe_runtime_warning(engine.source(), warning).unwrap_or_default()
            )
        }
        StopCause::LongRepeat(count) => {
            format!("this will repeat {count} times, and cannot be paused")
        }
        StopCause::StartOfHistory if engine.get_current_step() == 0 => {
            "start of the program".to_owned()
        }
        StopCause::StartOfHistory => "start of the retained history".to_owned(),
        StopCause::Ended(Stop::Exited(status)) => format!("ended with status {status}"),
        StopCause::Ended(stop) => {
            messages::describe_limit(engine.vm(), stop).unwrap_or("ended".to_owned())
        }
    }
}
