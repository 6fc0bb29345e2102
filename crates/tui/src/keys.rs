//! Key bindings.

use funge_core::{BLANK, Vector};
use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use crate::app::{App, Popup};
use crate::prompt::{Prompt, PromptKind};
use funge_debug::console;
use funge_debug::engine::{ExecutionCommand, Location, Watchpoint};

/// The bindings that the bottom line always displays.
pub(crate) const FOOTER_BINDINGS: [(&str, &str); 8] = [
    ("space", "run"),
    ("s", "step"),
    ("a", "back"),
    ("c", "continue"),
    ("r", "reverse"),
    ("b", "break"),
    ("?", "help"),
    ("q", "quit"),
];

pub(crate) const HELP_BINDINGS: [(&str, &str); 19] = [
    ("space", "run at the chosen speed, or pause"),
    ("+ -", "faster, slower"),
    ("s a", "step, step back"),
    ("o u", "step over a call, step out of one"),
    ("n", "run to the next branch"),
    ("c r", "continue at full speed, forwards or in reverse"),
    ("arrows hjkl", "move the cursor; also PgUp, PgDn"),
    ("< >", "change the layer in Trefunge"),
    ("f", "follow the pointer again"),
    ("b I", "toggle a breakpoint at the cursor, on its instruction"),
    ("B H", "set its condition, its hit count"),
    ("w", "toggle a watchpoint at the cursor"),
    ("e", "edit the cell at the cursor"),
    ("g d", "move the pointer to the cursor, set its direction"),
    ("v", "show all variables, calls and threads"),
    ("i", "type input"),
    (":", "type a command, such as top = 5 or push 'a'"),
    ("Ctrl-C", "pause, or quit if paused"),
    ("q", "quit"),
];

pub(crate) fn handle_key(app: &mut App, key: KeyEvent) {
    app.message = None;
    // Windows reports AltGr as Control+Alt, which must count as typing a character.
    let is_control =
        key.modifiers & (KeyModifiers::CONTROL | KeyModifiers::ALT) == KeyModifiers::CONTROL;
    match (app.prompt.take(), key.code) {
        (Some(prompt), code) => handle_prompt_key(app, prompt, code, is_control),
        (None, code) if app.popup.is_some() => app.popup = scroll_popup(app, code),
        (None, KeyCode::Char('c')) if is_control => {
            app.has_quit = !app.engine.is_running();
            app.pause();
        }
        (None, _) if is_control => {}
        (None, code) => handle_command_key(app, code),
    }
}

/// Any key that does not scroll the popup closes it.
fn scroll_popup(app: &App, code: KeyCode) -> Option<Popup> {
    let Popup::Details { first_line } = app.popup? else { return None };
    let line_delta = match code {
        KeyCode::Char('j') | KeyCode::Down => 1,
        KeyCode::Char('k') | KeyCode::Up => -1,
        KeyCode::PageDown => app.page_height,
        KeyCode::PageUp => -app.page_height,
        _ => return None,
    };
    Some(Popup::Details { first_line: first_line.saturating_add_signed(line_delta as isize) })
}

fn toggle_breakpoint(app: &mut App, location: Location) {
    let is_new = console::find_breakpoint(&app.engine, location).is_none();
    console::set_breakpoint(&mut app.engine, location, is_new.then(|| location.into()));
}

fn handle_command_key(app: &mut App, code: KeyCode) {
    let (cell, thread) = (app.get_selected_cell(), app.engine.vm().thread.id);
    let breakpoint = console::find_breakpoint(&app.engine, Location::Cell(cell)).cloned();
    let mut open_prompt = |kind, text: Option<String>| {
        app.prompt = Some(Prompt::new(kind, text.unwrap_or_default()));
    };
    match code {
        KeyCode::Char('i') => open_prompt(PromptKind::Input, None),
        KeyCode::Char(':') => open_prompt(PromptKind::Command, None),
        KeyCode::Char('e') => open_prompt(PromptKind::Cell(cell), None),
        KeyCode::Char('B') => open_prompt(
            PromptKind::Condition(cell),
            breakpoint.and_then(|it| Some(it.condition?.to_string())),
        ),
        KeyCode::Char('H') => open_prompt(
            PromptKind::HitCount(cell),
            breakpoint.and_then(|it| Some(it.hit_count?.to_string())),
        ),
        KeyCode::Char('d') => open_prompt(PromptKind::Direction, None),
        KeyCode::Char('g') => {
            app.message = console::set_position(&mut app.engine, thread, &cell.to_string()).err();
            app.cursor = app.cursor.filter(|_| app.message.is_some());
        }
        KeyCode::Char('b') => toggle_breakpoint(app, Location::Cell(cell)),
        KeyCode::Char('I') => {
            let value = app.engine.vm().space.get(cell).unwrap_or(BLANK);
            toggle_breakpoint(app, Location::Instruction(value));
        }
        KeyCode::Char('w') => {
            let watches = &mut app.engine.breakpoints_mut().watchpoints;
            if watches.remove(&cell).is_none() {
                watches.insert(cell, Watchpoint::WRITE_ONLY);
            }
        }
        KeyCode::Char(' ') if !app.engine.is_running() => app.animate(),
        KeyCode::Char(' ') | KeyCode::Esc => app.pause(),
        KeyCode::Char('s') => app.start_command(ExecutionCommand::Step(None)),
        KeyCode::Char('a') => app.start_command(ExecutionCommand::StepBack(None)),
        KeyCode::Char('o') => app.start_command(ExecutionCommand::StepOver(thread)),
        KeyCode::Char('u') => app.start_command(ExecutionCommand::StepOut(thread)),
        KeyCode::Char('n') => app.start_command(ExecutionCommand::ToBranch(None)),
        KeyCode::Char('c') => app.start_command(ExecutionCommand::Continue),
        KeyCode::Char('r') => app.start_command(ExecutionCommand::ReverseContinue),
        KeyCode::Char('+' | '=') => app.change_speed(1),
        KeyCode::Char('-') => app.change_speed(-1),
        KeyCode::Char('h') | KeyCode::Left => app.move_cursor(Vector::WEST),
        KeyCode::Char('j') | KeyCode::Down => app.move_cursor(Vector::SOUTH),
        KeyCode::Char('k') | KeyCode::Up => app.move_cursor(Vector::NORTH),
        KeyCode::Char('l') | KeyCode::Right => app.move_cursor(Vector::EAST),
        KeyCode::Char('<') => app.move_cursor(Vector::LOW),
        KeyCode::Char('>') => app.move_cursor(Vector::HIGH),
        KeyCode::PageUp => app.move_cursor(Vector::NORTH * app.page_height),
        KeyCode::PageDown => app.move_cursor(Vector::SOUTH * app.page_height),
        KeyCode::Char('f') => app.cursor = None,
        KeyCode::Char('?') => app.popup = Some(Popup::Help),
        KeyCode::Char('v') => app.popup = Some(Popup::Details { first_line: 0 }),
        KeyCode::Char('q') => app.has_quit = true,
        _ => {}
    }
}

fn handle_prompt_key(app: &mut App, mut prompt: Prompt, code: KeyCode, is_control: bool) {
    match (code, is_control) {
        (KeyCode::Esc, _) | (KeyCode::Char('c'), true) => {
            if app.engine.needs_input() {
                app.pause();
            }
            return;
        }
        (KeyCode::Char('d'), true) if prompt.kind == PromptKind::Input => {
            app.message = app.engine.append_input(prompt.text.as_bytes()).err();
            return app.engine.close_input();
        }
        (KeyCode::Enter, _) => match prompt.submit(app) {
            Ok(response) => {
                return app.message = Some(response).filter(|response| !response.is_empty());
            }
            Err(reason) => app.message = Some(reason),
        },
        (KeyCode::Char('u'), true) => prompt.text.clear(),
        (KeyCode::Backspace, _) | (KeyCode::Char('h'), true) => _ = prompt.text.pop(),
        (KeyCode::Char(character), false) => prompt.text.push(character),
        _ => {}
    }
    app.prompt = Some(prompt);
}
