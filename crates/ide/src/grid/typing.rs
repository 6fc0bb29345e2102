//! Grid typing: each key overwrites a cell, and the cursor follows the instruction pointer.
//!
//! Invariant: an input changes only the cell under the cursor or the selected rectangle. Backspace,
//! undo and redo restore an earlier state, and a paste writes the rectangle at the cursor.
//! [`TypingState`] owns the text; an editor's document is a copy of it. The cursor may lie past the end
//! of a line or of the text, so moving it changes nothing.

use std::fmt;

use funge_core::{Dialect, Region, Vector};

use super::caret::{Caret, CaretStatus};
use super::history::{History, HistoryDirection, Patch};
use super::{Arrival, Grid, RectangleTooLarge};

/// Maximum distance of the cursor past the end of its line, and past the last line.
const MAX_VIRTUAL_DISTANCE: i64 = 1 << 16;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Input {
    /// Overwrites the cell, then acts as [`Input::Pass`]. Control characters are ignored.
    Character(char),
    /// Moves as the instruction in the cell would.
    Pass,
    /// Clears the selection, or else reverts the last key if the cursor has not been moved since.
    Backspace,
    /// Clears the selection, or else the cell.
    Delete,
    /// Moves to the first blank of the latest branch's other arm.
    OtherArm,
    /// Leaves the previous cell along this delta.
    Turn(Vector),
    /// Switches between code and plain text.
    ToggleText,
    /// Moves by one character along this delta.
    Move(Vector),
    MoveTo(Vector),
    /// As [`Input::Move`], extending the selection.
    Select(Vector),
    /// As [`Input::MoveTo`], extending the selection.
    SelectTo(Vector),
    SelectAll,
    /// Clears the selection, and writes these lines at its top left or at the cursor.
    Paste(String),
    Undo,
    Redo,
}

/// Why an input was rejected. It has changed nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InputError {
    TooLarge,
    /// The cursor has reached existing text. `cell` is in program coordinates.
    Protected {
        cell: Vector,
        character: char,
    },
    /// An external change that is not equivalent to typing at the cursor.
    OutsideCursor,
}

/// One grid typing session.
pub struct TypingState {
    pub(super) grid: Grid,
    pub(super) caret: Caret,
    /// The corner of the selection that is opposite the cursor.
    anchor: Option<Vector>,
    history: History,
    dialect: Dialect,
}

impl TypingState {
    /// The cursor starts on the program's first cell.
    pub fn new(grid: Grid, dialect: Dialect) -> Self {
        let (caret, history) = (Caret::new(), History::default());
        let mut typing = Self { grid, caret, anchor: None, history, dialect };
        typing.move_cursor(Vector::ZERO);
        typing
    }

    pub fn grid(&self) -> &Grid {
        &self.grid
    }

    pub fn cursor(&self) -> Vector {
        self.caret.position()
    }

    /// Includes both corners. `None` if only the cursor's cell is selected.
    pub fn selection(&self) -> Option<Region> {
        let anchor = self.anchor.filter(|&anchor| anchor != self.cursor())?;
        Some(Region::from_cell(anchor).union(&Region::from_cell(self.cursor())))
    }

    pub fn get_status(&self) -> CaretStatus {
        self.caret.get_status(&self.grid, &self.dialect)
    }

    pub fn set_dialect(&mut self, dialect: Dialect) {
        self.dialect = dialect;
    }

    /// Whether the user has moved the cursor to a cell whose direction only an analysis can give.
    pub fn needs_arrival(&self) -> bool {
        self.caret.needs_arrival
    }

    /// Has no effect unless [`Self::needs_arrival`].
    pub fn set_arrival(&mut self, arrival: Arrival) {
        if self.needs_arrival() {
            self.caret.set_arrival(arrival);
        }
    }

    pub fn can_undo(&self) -> bool {
        self.history.can_step(HistoryDirection::Undo)
    }

    pub fn can_redo(&self) -> bool {
        self.history.can_step(HistoryDirection::Redo)
    }

    /// The text of the selection, or else of the character under the cursor.
    pub fn copy_selection(&self) -> Result<String, RectangleTooLarge> {
        match self.selection() {
            Some(selection) => self.grid.copy_rectangle(selection),
            None => Ok(self.grid.get_character(self.cursor()).to_string()),
        }
    }

    pub fn apply_input(&mut self, input: Input) -> Result<(), InputError> {
        match input {
            Input::Undo => self.step_history(HistoryDirection::Undo),
            Input::Redo => self.step_history(HistoryDirection::Redo),
            Input::Move(delta) => self.move_cursor(self.grid.get_neighbour(self.cursor(), delta)),
            Input::MoveTo(cell) => self.move_cursor(cell),
            Input::Select(delta) => self.select_to(self.grid.get_neighbour(self.cursor(), delta)),
            Input::SelectTo(cell) => self.select_to(cell),
            Input::SelectAll => {
                self.caret.move_to(&self.grid, Vector::ZERO);
                self.anchor = Some(self.grid.get_bounds().max);
            }
            key => return self.run_edit(|typing| typing.press_key(key)),
        }
        Ok(())
    }

    /// Accepts the result of a fix, a refactoring or a reload as one undo step. The cursor stays.
    pub fn replace_grid(&mut self, grid: Grid) {
        let (old_grid, old_caret) = (std::mem::replace(&mut self.grid, grid), self.caret.clone());
        if old_grid.find_first_difference(&self.grid).is_some() {
            self.caret.move_to(&self.grid, self.cursor());
        } else if old_grid != self.grid {
            self.caret.record_key(old_caret.clone(), None);
        }
        self.record_edit(&old_grid, old_caret);
    }

    /// Accepts the result of an undo by an editor that has its own undo stack.
    pub fn sync_undo(&mut self, grid: Grid) {
        self.sync_history(HistoryDirection::Undo, grid);
    }

    /// Accepts the result of a redo by an editor that has its own undo stack.
    pub fn sync_redo(&mut self, grid: Grid) {
        self.sync_history(HistoryDirection::Redo, grid);
    }

    /// Runs `edit` as one undo step, and rolls it back if it fails.
    pub(super) fn run_edit(
        &mut self,
        edit: impl FnOnce(&mut Self) -> Result<(), InputError>,
    ) -> Result<(), InputError> {
        let (grid, caret, anchor) = (self.grid.clone(), self.caret.clone(), self.anchor);
        let result = edit(self);
        match result {
            Ok(()) => self.record_edit(&grid, caret),
            Err(_) => (self.grid, self.caret, self.anchor) = (grid, caret, anchor),
        }
        result
    }

    pub(super) fn press_key(&mut self, key: Input) -> Result<(), InputError> {
        let (old_grid, old_caret, selection) =
            (self.grid.clone(), self.caret.clone(), self.selection());
        self.anchor = None;
        match (key, selection) {
            (Input::Paste(text), _) => return self.replace_rectangle(selection, &text),
            (Input::Backspace | Input::Delete, Some(_)) => {
                return self.replace_rectangle(selection, "");
            }
            (Input::Backspace, None) => {
                self.caret.revert_key(&mut self.grid);
                return Ok(());
            }
            (Input::Delete, None) => {
                self.caret.confirm_overwrite(&self.grid);
                self.grid.write_cells(self.cursor(), " ");
            }
            (Input::Character(character), _) if !character.is_control() => {
                self.write_character(character)?;
                self.caret.execute_cell(&self.grid, &self.dialect);
            }
            (Input::Pass, _) => self.caret.execute_cell(&self.grid, &self.dialect),
            (Input::Turn(delta), _) => self.caret.turn_to(&self.grid, &self.dialect, delta),
            (Input::ToggleText, _) => self.caret.toggle_text(),
            (Input::OtherArm, _) if self.caret.enter_other_arm(&self.grid, &self.dialect) => {}
            _ => return Ok(()),
        }
        self.caret.needs_arrival = false;
        self.caret.record_key(old_caret, Some(Patch::new(&self.grid, &old_grid)));
        Ok(())
    }

    fn write_character(&mut self, character: char) -> Result<(), InputError> {
        let text = character.to_string();
        let protected = self.caret.find_protected_cell(&self.grid, self.grid.measure_width(&text));
        if let Some(cell) =
            protected.filter(|_| self.grid.get_character(self.cursor()) != character)
        {
            let character = self.grid.get_character(cell);
            let cell = cell - Vector::xy(0, self.grid.get_first_row());
            return Err(InputError::Protected { cell, character });
        }
        self.caret.write_character(&mut self.grid, &text);
        Ok(())
    }

    fn replace_rectangle(
        &mut self,
        selection: Option<Region>,
        text: &str,
    ) -> Result<(), InputError> {
        let corner = selection.map_or(self.cursor(), |selection| selection.min);
        if let Some(selection) = selection {
            self.grid.clear_rectangle(selection);
        }
        self.grid.paste_text(corner, text).map_err(|RectangleTooLarge| InputError::TooLarge)?;
        self.caret.move_to(&self.grid, corner);
        Ok(())
    }

    fn move_cursor(&mut self, cell: Vector) {
        let max_y = self.grid.line_count() as i64 + MAX_VIRTUAL_DISTANCE;
        let y = cell.y.clamp(self.grid.get_first_row(), max_y);
        let max_x = self.grid.get_line(y).len() as i64 + MAX_VIRTUAL_DISTANCE;
        self.caret.move_to(&self.grid, Vector::xy(cell.x.clamp(0, max_x), y));
        self.anchor = None;
    }

    fn select_to(&mut self, cell: Vector) {
        let anchor = self.anchor.unwrap_or(self.cursor());
        self.move_cursor(cell);
        self.anchor = Some(anchor);
    }

    fn record_edit(&mut self, old_grid: &Grid, old_caret: Caret) {
        if *old_grid != self.grid {
            self.history.record_edit([old_grid, &self.grid], [old_caret, self.caret.clone()]);
        }
    }

    fn step_history(&mut self, direction: HistoryDirection) {
        if let Some(caret) = self.history.step_once(direction, &mut self.grid) {
            (self.caret, self.anchor) = (caret, None);
        }
    }

    /// One undo step of an editor may span several of this session's, or precede the session.
    fn sync_history(&mut self, direction: HistoryDirection, grid: Grid) {
        let first_difference = self.grid.find_first_difference(&grid).unwrap_or(self.cursor());
        while self.grid != grid && self.history.can_step(direction) {
            self.step_history(direction);
        }
        if self.grid != grid {
            (self.grid, self.history, self.caret) = (grid, History::default(), Caret::new());
            self.move_cursor(first_difference);
        }
    }
}

impl fmt::Display for InputError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::TooLarge => RectangleTooLarge.fmt(f),
            Self::Protected { cell, character } => write!(
                f,
                "did not overwrite `{}` at {cell}: press Delete to overwrite it, or Enter to pass it",
                funge_core::syntax::text::escape_controls(&character.to_string())
            ),
            Self::OutsideCursor => f.write_str(
                "reverted an edit outside the cursor: press Escape to end grid typing, then repeat it",
            ),
        }
    }
}

impl std::error::Error for InputError {}
