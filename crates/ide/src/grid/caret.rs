//! The cursor of grid typing: its instruction pointer, pending branch arms and key history.

use std::fmt;
use std::sync::Arc;

use funge_core::syntax::dialect::Playfield;
use funge_core::vm::step::Cursor;
use funge_core::{Dialect, Region, Vector};

use super::history::Patch;
use super::pointer::{Context, Pointer};
use super::{Arrival, Grid};

/// The key history is cleared at this length.
const MAX_KEY_COUNT: usize = 1000;
const MAX_ARM_COUNT: usize = 32;
/// Maximum number of cells searched for the first blank of an arm.
const MAX_ARM_LENGTH: usize = 400;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CaretStatus {
    pub cell: Vector,
    pub delta: Vector,
    pub context: Context,
    /// The target of [`Input::OtherArm`](super::Input::OtherArm).
    pub other_arm: Option<Vector>,
    /// The character in `cell`, if typing may not overwrite it.
    pub protected_character: Option<char>,
}

#[derive(Clone)]
pub(super) struct Caret {
    pointer: Pointer,
    /// The arms that were not taken, oldest first.
    arms: Arc<Vec<Pointer>>,
    /// The instruction pointer on the cell that the last key left.
    predecessor: Option<Pointer>,
    /// Number of cells ahead that may be overwritten: the remainder of a straight segment that the
    /// user started on a non-blank cell.
    overwrite_limit: u32,
    /// The user has moved the cursor, and no [`Arrival`] has been set since.
    pub(super) needs_arrival: bool,
    last_key: Option<Arc<KeyRecord>>,
    key_count: usize,
}

/// The state before a key.
struct KeyRecord {
    caret: Caret,
    /// Reverts the key. `None` for a move by the user, which Backspace does not cross.
    patch: Option<Patch>,
}

impl Caret {
    pub(super) fn new() -> Self {
        Self {
            pointer: Pointer::new(Vector::ZERO, Vector::EAST, Context::Code),
            arms: Arc::default(),
            predecessor: None,
            overwrite_limit: 0,
            needs_arrival: false,
            last_key: None,
            key_count: 0,
        }
    }

    pub(super) fn position(&self) -> Vector {
        self.pointer.cursor.position
    }

    pub(super) fn delta(&self) -> Vector {
        self.pointer.cursor.delta
    }

    pub(super) fn get_status(&self, grid: &Grid, dialect: &Dialect) -> CaretStatus {
        CaretStatus {
            cell: self.position(),
            delta: self.delta(),
            context: self.pointer.get_context(),
            other_arm: self.find_open_arm(grid, dialect).map(|(_, end)| end.cursor.position),
            protected_character: self
                .find_protected_cell(grid, 1)
                .map(|cell| grid.get_character(cell)),
        }
    }

    /// The cells that a character of `width` cells would occupy, starting at the cursor.
    fn get_target_cells(&self, width: i64) -> impl Iterator<Item = Vector> {
        let is_westward = self.delta() == Vector::WEST && self.position().x >= width - 1;
        let step = if is_westward { Vector::WEST } else { Vector::EAST };
        (0..width.max(1)).map(move |offset| self.position() + step * offset)
    }

    /// The first non-blank cell past `overwrite_limit` that a character of `width` cells covers.
    pub(super) fn find_protected_cell(&self, grid: &Grid, width: i64) -> Option<Vector> {
        let mut cells = self.get_target_cells(width).skip(self.overwrite_limit as usize);
        cells.find(|&cell| grid.get_character(cell) != ' ')
    }

    /// Writes `text`, which is one character, at the cursor.
    pub(super) fn write_character(&mut self, grid: &mut Grid, text: &str) {
        let start = self.get_target_cells(grid.measure_width(text)).min_by_key(|cell| cell.x);
        self.pointer.cursor.position = start.unwrap_or(self.position());
        grid.write_cells(self.position(), text);
    }

    /// Moves the cursor to `cell` on the user's request.
    pub(super) fn move_to(&mut self, grid: &Grid, cell: Vector) {
        self.record_key(self.clone(), None);
        self.pointer = Pointer::new(cell, self.delta(), Context::Code);
        (self.predecessor, self.needs_arrival) = (None, true);
        self.reset_overwrite_limit(grid);
    }

    pub(super) fn set_arrival(&mut self, arrival: Arrival) {
        self.pointer = Pointer::new(self.position(), arrival.delta, arrival.context);
        self.overwrite_limit = match arrival.context {
            Context::Text => arrival.overwrite_limit,
            Context::Comment => u32::MAX,
            _ => self.overwrite_limit,
        };
        self.needs_arrival = false;
    }

    /// Permits overwriting straight ahead if the cursor is on a non-blank cell.
    fn reset_overwrite_limit(&mut self, grid: &Grid) {
        self.overwrite_limit =
            if grid.get_character(self.position()) == ' ' { 0 } else { u32::MAX };
    }

    /// Permits overwriting the cell under the cursor and the cells straight ahead.
    pub(super) fn confirm_overwrite(&mut self, grid: &Grid) {
        if self.overwrite_limit == 0 {
            self.reset_overwrite_limit(grid);
        }
    }

    pub(super) fn toggle_text(&mut self) {
        self.pointer = match self.pointer.get_context() {
            Context::Text => Pointer::new(self.position(), self.delta(), Context::Code),
            _ => Pointer::new(self.position(), Vector::EAST, Context::Text),
        };
        self.overwrite_limit = self.overwrite_limit.min(1);
    }

    /// Executes the cell under the cursor. After the end of a thread, the context is plain text.
    pub(super) fn execute_cell(&mut self, grid: &Grid, dialect: &Dialect) {
        let mut successors = get_successors(grid, dialect, &self.pointer).into_iter();
        let (position, delta) = (self.position(), self.delta());
        let next = successors.next();
        let next = next.unwrap_or_else(|| Pointer::new(position + delta, delta, Context::Text));
        let leaves_comment = self.pointer.get_context() == Context::Comment
            && next.get_context() != Context::Comment;
        self.push_arms(successors.rev());
        self.predecessor = Some(std::mem::replace(&mut self.pointer, next));
        self.wrap_position(grid, dialect);
        let is_straight = self.delta() == delta
            && self.position() == grid.get_neighbour(position, delta)
            && !leaves_comment;
        let distance = (self.position().x - position.x).unsigned_abs().max(1) as u32;
        self.overwrite_limit =
            if is_straight { self.overwrite_limit.saturating_sub(distance) } else { 0 };
    }

    /// Leaves the previous cell along `delta`, or only sets `delta` if the user moved the cursor.
    pub(super) fn turn_to(&mut self, grid: &Grid, dialect: &Dialect, delta: Vector) {
        let Some(previous) = self.predecessor.clone() else {
            self.pointer = self.pointer.redirect(self.position(), delta);
            return self.reset_overwrite_limit(grid);
        };
        if get_successors(grid, dialect, &previous).len() > 1 {
            self.push_arms([self.pointer.clone()]);
        }
        let position = grid.get_neighbour(previous.cursor.position, delta);
        self.pointer = self.pointer.redirect(position, delta);
        self.wrap_position(grid, dialect);
        self.overwrite_limit = 0;
    }

    /// Moves to the first blank of the latest pending arm. Returns whether one exists.
    pub(super) fn enter_other_arm(&mut self, grid: &Grid, dialect: &Dialect) -> bool {
        let Some((index, end)) = self.find_open_arm(grid, dialect) else { return false };
        Arc::make_mut(&mut self.arms).truncate(index);
        (self.pointer, self.predecessor, self.overwrite_limit) = (end, None, 0);
        true
    }

    /// `before` is the caret before the key, and `patch` reverts the key's change to the grid.
    pub(super) fn record_key(&mut self, before: Self, patch: Option<Patch>) {
        self.key_count = (before.key_count + 1) % MAX_KEY_COUNT;
        self.last_key = (self.key_count > 0).then(|| Arc::new(KeyRecord { caret: before, patch }));
    }

    /// Reverts the last key. Returns false if the cursor or the grid has changed by other means.
    pub(super) fn revert_key(&mut self, grid: &mut Grid) -> bool {
        let Some(record) = self.last_key.clone() else { return false };
        let Some(patch) = &record.patch else { return false };
        patch.apply_to(grid);
        *self = record.caret.clone();
        true
    }

    fn push_arms(&mut self, arms: impl IntoIterator<Item = Pointer>) {
        for arm in arms {
            let stack = Arc::make_mut(&mut self.arms);
            stack.drain(..stack.len().saturating_sub(MAX_ARM_COUNT - 1));
            stack.push(arm);
        }
    }

    /// The index of the latest arm that leads to a blank cell, and the IP on that cell.
    fn find_open_arm(&self, grid: &Grid, dialect: &Dialect) -> Option<(usize, Pointer)> {
        self.arms.iter().enumerate().rev().find_map(|(index, arm)| {
            let get_next =
                |pointer: &Pointer| crate::get_single_item(get_successors(grid, dialect, pointer));
            let path = std::iter::successors(Some(arm.clone()), get_next).take(MAX_ARM_LENGTH);
            let mut path = path.take_while(|pointer| {
                pointer.cursor.position.x >= 0 && pointer.cursor.position.y >= grid.get_first_row()
            });
            let end = path.find(|pointer| {
                pointer.get_context() == Context::Code
                    && grid.get_character(pointer.cursor.position) == ' '
            })?;
            // An arm that has joined the typed path continues over that path's blanks.
            let is_open = end.cursor.position != self.position() && !self.has_visited(end.cursor);
            is_open.then_some((index, end))
        })
    }

    fn has_visited(&self, cursor: Cursor) -> bool {
        let carets = std::iter::successors(Some(self), |it| Some(&it.last_key.as_ref()?.caret));
        carets.filter_map(|caret| caret.predecessor.as_ref()).any(|it| it.cursor == cursor)
    }

    /// Wraps a position outside the playfield. Funge-98 has no right or bottom edge, so a negative
    /// coordinate wraps to a cell past the text.
    fn wrap_position(&mut self, grid: &Grid, dialect: &Dialect) {
        let get_size = |it: Playfield| Vector::xy(it.width.into(), it.height.into());
        let origin = Vector::xy(0, grid.get_first_row());
        let is_inside = |size: &Vector| {
            let playfield = Region { min: origin, max: origin + *size - Vector::xy(1, 1) };
            size.x.max(size.y) <= i64::from(u16::MAX)
                && self.pointer.get_context() != Context::Text
                && self
                    .predecessor
                    .as_ref()
                    .is_some_and(|it| playfield.contains(it.cursor.position))
        };
        let torus = dialect.playfield.filter(|_| !dialect.language.is_98());
        let offset = self.position() - origin;
        let wrapped = match torus.map(get_size).filter(is_inside) {
            Some(size) => Vector::xy(offset.x.rem_euclid(size.x), offset.y.rem_euclid(size.y)),
            None if offset.x >= 0 && offset.y >= 0 => offset,
            None => {
                let text_size = grid.get_bounds().max + Vector::xy(2, 2);
                let size = text_size.zip_with(get_size(Playfield::STANDARD), i64::max);
                offset.zip_with(size, |it, size| if it < 0 { it.rem_euclid(size) } else { it })
            }
        };
        self.pointer.cursor.position = origin + wrapped;
    }
}

fn get_successors(grid: &Grid, dialect: &Dialect, pointer: &Pointer) -> Vec<Pointer> {
    let Cursor { position, delta, .. } = pointer.cursor;
    let character = grid.get_character(position);
    if character.is_ascii() {
        return pointer.get_successors(character as i64, dialect);
    }
    let mut next = pointer.advance();
    next.cursor.position = grid.get_neighbour(position, delta);
    vec![next]
}

/// The direction and the context, as in `east, in a string`.
impl fmt::Display for CaretStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let context = match self.context {
            Context::Code => "",
            Context::String => ", in a string",
            Context::Comment => ", in a comment",
            Context::Skipped => ", skipped",
            Context::Text => ", plain text",
        };
        write!(f, "{}{context}", crate::format_direction(self.delta))
    }
}
