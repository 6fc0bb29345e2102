//! The text, its cursor and its selection. Nothing here analyses or runs a program, so it can run
//! on the page's thread.

use funge_core::syntax::text;
use funge_core::{DialectChoice, Vector};
use funge_ide::grid::{self, Context, Grid, TypingState};
use serde::{Deserialize, Serialize};
use tsify::{Ts, Tsify};
use wasm_bindgen::prelude::wasm_bindgen;

use crate::page::{Point, Rectangle};
use crate::{Result, files};

/// The page's form of [`grid::Input`].
#[derive(Deserialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub enum EditorInput {
    Character(char),
    Pass,
    Backspace,
    Delete,
    OtherArm,
    Turn(Point),
    ToggleText,
    Move(Point),
    MoveTo(Point),
    Select(Point),
    SelectTo(Point),
    SelectAll,
    Paste(String),
}

/// Why the page replaces the whole text.
#[derive(Deserialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub enum ChangeReason {
    Edit,
    Undo,
    Redo,
}

/// The page's form of [`grid::Arrival`], which a worker computes.
#[derive(Clone, Copy, Serialize, Deserialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub struct Arrival {
    delta: Point,
    #[serde(with = "ContextDefinition")]
    #[tsify(type = "string")]
    context: Context,
    overwrite_limit: u32,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Context")]
enum ContextDefinition {
    Code,
    String,
    Comment,
    Skipped,
    Text,
}

#[derive(Serialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub struct Caret {
    point: Point,
    delta: Point,
    /// Such as `east, in a string`.
    description: String,
    other_arm: Option<Point>,
    /// Typing into the cursor's cell would be rejected.
    is_protected: bool,
    needs_arrival: bool,
    /// `None` if only the cursor's cell is selected.
    selection: Option<Rectangle>,
}

#[wasm_bindgen]
pub struct Editor {
    typing: TypingState,
    /// The lines of `typing`, each with its own line end.
    text: String,
    dialect_choice: DialectChoice,
}

#[wasm_bindgen]
impl Editor {
    #[wasm_bindgen(constructor)]
    pub fn new(text: String, dialect: &str) -> Result<Self> {
        let dialect_choice = files::parse_dialect_choice(dialect)?;
        let typing =
            TypingState::new(Grid::new(&text), files::resolve_dialect(&text, dialect_choice));
        Ok(Self { typing, text, dialect_choice })
    }

    #[wasm_bindgen(js_name = getText)]
    pub fn get_text(&self) -> String {
        self.text.clone()
    }

    /// An undo or a redo also restores the cursor and its direction.
    #[wasm_bindgen(js_name = setText)]
    pub fn set_text(&mut self, text: String, reason: Ts<ChangeReason>) -> Result<()> {
        let grid = Grid::new(&text);
        match reason.to_rust()? {
            ChangeReason::Edit => self.typing.replace_grid(grid),
            ChangeReason::Undo => self.typing.sync_undo(grid),
            ChangeReason::Redo => self.typing.sync_redo(grid),
        }
        self.store_text(text);
        Ok(())
    }

    #[wasm_bindgen(js_name = setDialect)]
    pub fn set_dialect(&mut self, dialect: &str) -> Result<()> {
        self.dialect_choice = files::parse_dialect_choice(dialect)?;
        self.typing.set_dialect(files::resolve_dialect(&self.text, self.dialect_choice));
        Ok(())
    }

    /// Has no effect unless the caret's `needsArrival` is set.
    #[wasm_bindgen(js_name = setArrival)]
    pub fn set_arrival(&mut self, arrival: Ts<Arrival>) -> Result<()> {
        let Arrival { delta, context, overwrite_limit } = arrival.to_rust()?;
        self.typing.set_arrival(grid::Arrival { delta: delta.into(), context, overwrite_limit });
        Ok(())
    }

    /// A rejected input changes nothing.
    #[wasm_bindgen(js_name = applyInput)]
    pub fn apply_input(&mut self, input: Ts<EditorInput>) -> Result<()> {
        let old_grid = self.typing.grid().clone();
        self.typing.apply_input(input.to_rust()?.into())?;
        if *self.typing.grid() != old_grid {
            self.store_text(join_lines(self.typing.grid(), &self.text));
        }
        Ok(())
    }

    #[wasm_bindgen(js_name = copySelection)]
    pub fn copy_selection(&self) -> Result<String> {
        Ok(self.typing.copy_selection()?)
    }

    #[wasm_bindgen(js_name = getCaret)]
    pub fn get_caret(&self) -> Result<Ts<Caret>> {
        let status = self.typing.get_status();
        let caret = Caret {
            point: status.cell.into(),
            delta: status.delta.into(),
            description: status.to_string(),
            other_arm: status.other_arm.map(Point::from),
            is_protected: status.protected_character.is_some(),
            needs_arrival: self.typing.needs_arrival(),
            selection: self.typing.selection().map(Rectangle::from),
        };
        Ok(caret.into_ts()?)
    }

    /// The bounding rectangle of the text, which has at least one cell.
    #[wasm_bindgen(js_name = getExtent)]
    pub fn get_extent(&self) -> Result<Ts<Rectangle>> {
        Ok(Rectangle::from(self.typing.grid().get_bounds()).into_ts()?)
    }

    /// The code point to draw in each cell of `rectangle`, in row-major order. A multi-byte
    /// character is followed by a dot for each further cell that it occupies.
    #[wasm_bindgen(js_name = getGlyphs)]
    pub fn get_glyphs(&self, rectangle: Ts<Rectangle>) -> Result<Vec<u32>> {
        let get_glyph = |Vector { x, y, .. }| {
            let (line, x) = (self.typing.grid().get_line(y), x as usize);
            match line.get(x..).and_then(|suffix| suffix.chars().next()) {
                _ if x >= line.len() => ' ',
                Some(character) if !character.is_control() => character,
                _ => '·',
            }
        };
        Ok(rectangle.to_rust()?.region().cells().map(get_glyph).map(u32::from).collect())
    }
}

impl Editor {
    /// A directive in `text` may change the dialect.
    fn store_text(&mut self, text: String) {
        self.typing.set_dialect(files::resolve_dialect(&text, self.dialect_choice));
        self.text = text;
    }
}

/// Ends each line of `grid` as the same line of `old_text` ends, and any further line as the last.
fn join_lines(grid: &Grid, old_text: &str) -> String {
    let bytes = old_text.as_bytes();
    let terminated_lines = text::split_lines(bytes).filter(|line| line.end < bytes.len());
    let mut old_ends = terminated_lines
        .map(|line| &old_text[line.end..][..text::get_terminator_length(&bytes[line.end..])]);
    let (mut joined, mut line_end) = (grid.get_line(0).to_owned(), "\n");
    for y in 1..grid.line_count() as i64 {
        line_end = old_ends.next().unwrap_or(line_end);
        // CR, an empty line and LF would be read as one CRLF.
        joined += if joined.ends_with('\r') && line_end == "\n" { "\r" } else { line_end };
        joined += grid.get_line(y);
    }
    joined
}

impl From<EditorInput> for grid::Input {
    fn from(input: EditorInput) -> Self {
        match input {
            EditorInput::Character(character) => Self::Character(character),
            EditorInput::Pass => Self::Pass,
            EditorInput::Backspace => Self::Backspace,
            EditorInput::Delete => Self::Delete,
            EditorInput::OtherArm => Self::OtherArm,
            EditorInput::Turn(delta) => Self::Turn(delta.into()),
            EditorInput::ToggleText => Self::ToggleText,
            EditorInput::Move(delta) => Self::Move(delta.into()),
            EditorInput::MoveTo(point) => Self::MoveTo(point.into()),
            EditorInput::Select(delta) => Self::Select(delta.into()),
            EditorInput::SelectTo(point) => Self::SelectTo(point.into()),
            EditorInput::SelectAll => Self::SelectAll,
            EditorInput::Paste(text) => Self::Paste(text),
        }
    }
}

impl From<grid::Arrival> for Arrival {
    fn from(grid::Arrival { delta, context, overwrite_limit }: grid::Arrival) -> Self {
        Self { delta: delta.into(), context, overwrite_limit }
    }
}
