//! The commands that are typed in an editor's debug console, or after `:` in the terminal.

use funge_core::{Region, Vector};

use crate::describe;
use crate::engine::{Breakpoint, Edit, Engine, Location};
use crate::expression::Expression;
use crate::symbols::CellRegion;

pub const HELP: &str = "EXPRESSION, LVALUE = VALUE, push VALUE, pop, jump X, Y [DIRECTION], \
    face DIRECTION, [un]break LOCATION [if CONDITION], [un]watch CELLS, input TEXT, eof";

/// Limits the size of a watched array, because each cell needs its own watchpoint.
const MAX_WATCHED_CELLS: u64 = 100_000;

/// A parsed `break`, `unbreak`, `watch` or `unwatch`.
pub enum BreakpointCommand {
    Break(Breakpoint),
    Unbreak(Location),
    Watch(Region),
    Unwatch(Region),
}

/// Executes the command `line` for thread `thread_id`, and returns the response.
pub fn execute_command(engine: &mut Engine, thread_id: u64, line: &str) -> Result<String, String> {
    if let Some(command) = parse_breakpoint_command(engine, thread_id, line)? {
        return apply_breakpoint_command(engine, command).map(|()| String::new());
    }
    match split_command(line) {
        Some(("help", _)) => return Ok(HELP.to_owned()),
        Some(("input", arguments)) => engine.append_input(format!("{arguments}\n").as_bytes())?,
        Some(("eof", _)) => engine.close_input(),
        Some(("push", arguments)) => engine.apply_edit(Edit::Push {
            thread_id,
            value: evaluate_expression(engine, thread_id, arguments)?,
        })?,
        Some(("pop", _)) => engine.apply_edit(Edit::Pop { thread_id })?,
        Some(("jump", arguments)) => set_position(engine, thread_id, arguments)?,
        Some(("face", arguments)) => set_direction(engine, thread_id, arguments)?,
        _ => return assign_or_evaluate(engine, thread_id, line),
    }
    Ok(String::new())
}

/// Returns `None` if `line` is another kind of command.
pub fn parse_breakpoint_command(
    engine: &Engine,
    thread_id: u64,
    line: &str,
) -> Result<Option<BreakpointCommand>, String> {
    Ok(Some(match split_command(line) {
        Some(("break", arguments)) => {
            let (target, condition) = arguments.split_once(" if ").unzip();
            let location = parse_location(engine, target.unwrap_or(arguments))?;
            let condition = condition.map(|text| Expression::parse(text, engine)).transpose()?;
            BreakpointCommand::Break(Breakpoint { condition, ..location.into() })
        }
        Some(("unbreak", arguments)) => {
            BreakpointCommand::Unbreak(parse_location(engine, arguments)?)
        }
        Some(("watch", arguments)) => {
            BreakpointCommand::Watch(parse_watch_region(engine, thread_id, arguments)?)
        }
        Some(("unwatch", arguments)) => {
            BreakpointCommand::Unwatch(parse_watch_region(engine, thread_id, arguments)?)
        }
        _ => return Ok(None),
    }))
}

fn apply_breakpoint_command(engine: &mut Engine, command: BreakpointCommand) -> Result<(), String> {
    match command {
        BreakpointCommand::Break(it) => set_breakpoint(engine, it.location, Some(it)),
        BreakpointCommand::Unbreak(location) => {
            find_breakpoint(engine, location).ok_or("`break` has set no such breakpoint")?;
            set_breakpoint(engine, location, None);
        }
        BreakpointCommand::Watch(region) => engine.breakpoints_mut().watch_writes(region),
        BreakpointCommand::Unwatch(region) => {
            engine.breakpoints_mut().watchpoints.retain(|&cell, _| !region.contains(cell));
        }
    }
    Ok(())
}

/// Splits `line` into its first word and the rest, unless it assigns to a variable of that name.
fn split_command(line: &str) -> Option<(&str, &str)> {
    let (word, arguments) = line.trim_start().split_once(' ').unwrap_or((line.trim(), ""));
    (word == "input" || !arguments.trim_start().starts_with("= ")).then_some((word, arguments))
}

pub fn evaluate_expression(engine: &Engine, thread_id: u64, text: &str) -> Result<i64, String> {
    let thread_state = describe::find_thread(engine.vm(), thread_id)?;
    Ok(Expression::parse(text, engine)?.evaluate(engine.vm(), thread_state))
}

/// The value of an expression as text, and its cells if it is an array.
pub fn format_expression(
    engine: &Engine,
    thread_id: u64,
    text: &str,
) -> Result<(String, Option<CellRegion>), String> {
    let (vm, expression) = (engine.vm(), Expression::parse(text, engine)?);
    let thread_state = describe::find_thread(vm, thread_id)?;
    Ok(match expression.resolve_cells(vm, thread_state).filter(|_| expression.is_variable()) {
        Some(cells) => (describe::format_cells(vm, cells), cells.get_length().map(|_| cells)),
        None => (describe::format_value(expression.evaluate(vm, thread_state)), None),
    })
}

/// Parses `text`, an edit of `old_value` that may contain both a number and a character. If only
/// one of the two was changed, as in `55 '8'`, returns that one.
pub fn parse_edited_value(
    engine: &Engine,
    thread_id: u64,
    text: &str,
    old_value: i64,
) -> Result<i64, String> {
    let parts = text.find(" '").map(|index| text.split_at(index));
    let Some((Ok(number), character)) = parts.map(|(a, b)| (a.trim().parse::<i64>(), b)) else {
        return evaluate_expression(engine, thread_id, text);
    };
    match evaluate_expression(engine, thread_id, character)? {
        code if code == number || code == old_value => Ok(number),
        code if number == old_value => Ok(code),
        code => Err(format!("{} is {code}, not {number}; give only one of them", character.trim())),
    }
}

/// Assigns the expression `value` to `target`, and returns the stored value.
pub fn assign_value(
    engine: &mut Engine,
    thread_id: u64,
    target: &str,
    value: &str,
) -> Result<i64, String> {
    let (vm, target) = (engine.vm(), Expression::parse(target, engine)?);
    let thread_state = describe::find_thread(vm, thread_id)?;
    let value = parse_edited_value(engine, thread_id, value, target.evaluate(vm, thread_state))?;
    let edit = target.make_assignment(vm, thread_state, value)?;
    let cell_type = match edit {
        Edit::Cell { .. } => vm.dialect().cell,
        _ => vm.dialect().word.to_cell_type(),
    };
    engine.apply_edit(edit)?;
    Ok(cell_type.wrap(value))
}

/// Moves a thread to the position in `text`: `3, 0` or a label, then an optional direction.
pub fn set_position(engine: &mut Engine, thread_id: u64, text: &str) -> Result<(), String> {
    let old_delta = describe::find_thread(engine.vm(), thread_id)?.cursor.delta;
    let last_word = text.trim().rsplit_once(' ');
    let target_and_delta =
        last_word.and_then(|(target, word)| Some((target, parse_direction(word)?)));
    let (target, delta) = target_and_delta.unwrap_or((text, old_delta));
    engine.apply_edit(Edit::InstructionPointer {
        thread_id,
        position: parse_position(engine, thread_id, target)?,
        delta,
    })
}

/// Sets a thread's delta from `text`: a direction such as `south`, or a vector such as `2, 0`.
pub fn set_direction(engine: &mut Engine, thread_id: u64, text: &str) -> Result<(), String> {
    let position = engine.get_position(describe::find_thread(engine.vm(), thread_id)?);
    let delta = parse_direction(text.trim()).or_else(|| parse_vector(engine, thread_id, text));
    let delta = delta.ok_or("expected east, west, north, south or a delta such as 2, 0")?;
    engine.apply_edit(Edit::InstructionPointer { thread_id, position, delta })
}

/// An instruction as `p` or `'p'`, a cell as `3, 0`, or a label.
pub fn parse_location(engine: &Engine, text: &str) -> Result<Location, String> {
    match *text.trim().as_bytes() {
        [byte] | [b'\'', byte, b'\''] => Ok(Location::Instruction(byte.into())),
        _ => {
            parse_position(engine, engine.vm().thread.id, text).map(Location::Cell).map_err(|_| {
                "expected an instruction such as p, a cell such as 3, 0, or a name".to_owned()
            })
        }
    }
}

/// The region that `text` refers to: a `cell(X, Y)`, a variable or an array.
pub fn parse_watch_region(engine: &Engine, thread_id: u64, text: &str) -> Result<Region, String> {
    let thread_state = describe::find_thread(engine.vm(), thread_id)?;
    let cells = Expression::parse(text, engine)?.resolve_cells(engine.vm(), thread_state);
    let CellRegion(region) =
        cells.ok_or("only a cell(X, Y), a variable or an array can be watched")?;
    check_watchable(region)
}

pub fn check_watchable(region: Region) -> Result<Region, String> {
    match region.volume() <= MAX_WATCHED_CELLS {
        true => Ok(region),
        false => Err(format!("an array of over {MAX_WATCHED_CELLS} cells cannot be watched")),
    }
}

/// The breakpoint at `location` that was set by a command or a key, not through a protocol.
pub fn find_breakpoint(engine: &Engine, location: Location) -> Option<&Breakpoint> {
    engine.breakpoints().iter().find(|it| it.id.is_none() && it.location == location)
}

/// Replaces or removes the breakpoint that [`find_breakpoint`] returns for `location`.
pub fn set_breakpoint(engine: &mut Engine, location: Location, breakpoint: Option<Breakpoint>) {
    let other_breakpoints =
        engine.breakpoints().iter().filter(|it| it.id.is_some() || it.location != location);
    engine.set_breakpoints(other_breakpoints.cloned().chain(breakpoint).collect());
}

fn assign_or_evaluate(engine: &mut Engine, thread_id: u64, line: &str) -> Result<String, String> {
    let is_assignment = |(target, value): &(&str, &str)| {
        !target.ends_with(['!', '<', '>', '\'']) && !value.starts_with('=')
    };
    let Some((target, value)) = line.split_once('=').filter(is_assignment) else {
        return Ok(format_expression(engine, thread_id, line)?.0);
    };
    let is_variable = Expression::parse(target, engine)?.is_variable();
    let stored_value = assign_value(engine, thread_id, target, value)?;
    Ok(if is_variable { stored_value.to_string() } else { describe::format_value(stored_value) })
}

fn parse_position(engine: &Engine, thread_id: u64, text: &str) -> Result<Vector, String> {
    let find_label = || engine.symbols().names.find_position(text.trim());
    let position = parse_vector(engine, thread_id, text).or_else(find_label);
    position.ok_or_else(|| "expected a cell such as 3, 0, or a name".to_owned())
}

/// `3, 0`, `(3, 0)` or `cell(3, 0)`; each coordinate is an expression.
fn parse_vector(engine: &Engine, thread_id: u64, text: &str) -> Option<Vector> {
    let (thread_state, text) = (describe::find_thread(engine.vm(), thread_id).ok()?, text.trim());
    let candidates = [text.to_owned(), format!("cell{text}"), format!("cell({text})")];
    let mut expressions = candidates.iter().filter_map(|text| Expression::parse(text, engine).ok());
    expressions
        .find_map(|expression| expression.resolve_cells(engine.vm(), thread_state)?.as_cell())
}

fn parse_direction(name: &str) -> Option<Vector> {
    Vector::CARDINALS.into_iter().find(|delta| delta.get_direction_name() == Some(name))
}
