//! The input prompt on the bottom line.

use funge_core::Vector;

use crate::app::App;
use funge_debug::console;
use funge_debug::engine::{Location, StopCause};
use funge_debug::expression::Expression;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum PromptKind {
    Input,
    Command,
    Direction,
    Condition(Vector),
    HitCount(Vector),
    Cell(Vector),
}

pub(crate) struct Prompt {
    pub(crate) kind: PromptKind,
    pub(crate) text: String,
}

impl Prompt {
    pub(crate) fn new(kind: PromptKind, text: String) -> Self {
        Self { kind, text }
    }

    pub(crate) fn format_label(&self) -> String {
        match self.kind {
            PromptKind::Input => "input> ".to_owned(),
            PromptKind::Command => ":".to_owned(),
            PromptKind::Direction => "face ".to_owned(),
            PromptKind::Condition(cell) => format!("break at {cell} if "),
            PromptKind::HitCount(cell) => format!("break at {cell} on hit "),
            PromptKind::Cell(cell) => format!("cell{cell} = "),
        }
    }

    pub(crate) fn get_hint(&self) -> &'static str {
        match self.kind {
            PromptKind::Input => "Enter sends the line, Ctrl-D ends the input, Esc pauses",
            PromptKind::Command => console::HELP,
            PromptKind::Direction => {
                "east, west, north, south, or a delta such as 2, 0; Esc cancels"
            }
            PromptKind::Condition(_) => "such as top == 5 && cell(0, 1) != ' '; Esc cancels",
            PromptKind::HitCount(_) => "5, >= 5 or % 5; Esc cancels",
            PromptKind::Cell(_) => {
                "a character, or an expression such as 65 or top + 1; Esc cancels"
            }
        }
    }

    /// Executes the entered text, and returns the response to display, which may be empty.
    pub(crate) fn submit(&self, app: &mut App) -> Result<String, String> {
        let (text, thread) = (self.text.as_str(), app.engine.vm().thread.id);
        let non_blank_text = Some(text).filter(|text| !text.trim().is_empty());
        let mut response = String::new();
        match self.kind {
            PromptKind::Input => app.engine.append_input(format!("{text}\n").as_bytes())?,
            PromptKind::Command | PromptKind::Direction | PromptKind::Cell(_)
                if text.is_empty() => {}
            PromptKind::Command => {
                response = console::execute_command(&mut app.engine, thread, text)?
            }
            PromptKind::Direction => console::set_direction(&mut app.engine, thread, text)?,
            PromptKind::Cell(cell) => {
                let value = if text.len() == 1 { &format!("'{text}'") } else { text };
                console::assign_value(&mut app.engine, thread, &format!("cell{cell}"), value)?;
            }
            PromptKind::Condition(cell) | PromptKind::HitCount(cell) => {
                let location = Location::Cell(cell);
                let existing = console::find_breakpoint(&app.engine, location);
                let mut breakpoint = existing.cloned().unwrap_or(location.into());
                match self.kind {
                    PromptKind::Condition(_) => {
                        let parse = |text| Expression::parse(text, &app.engine);
                        breakpoint.condition = non_blank_text.map(parse).transpose()?;
                    }
                    _ => breakpoint.hit_count = non_blank_text.map(str::parse).transpose()?,
                }
                console::set_breakpoint(&mut app.engine, location, Some(breakpoint));
            }
        }
        // An edit can end the run, by leaving no instruction on the instruction pointer's path.
        app.stop_reason = app.engine.vm().end_reason().map_or(app.stop_reason, StopCause::Ended);
        Ok(response)
    }
}
