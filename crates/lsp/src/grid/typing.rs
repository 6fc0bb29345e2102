//! `funge/type`: grid typing for plug-ins that only report events and apply edits.
//!
//! The session's grid is authoritative. Each result has the edits that make the document equal to it.

use funge_core::Vector;
use funge_core::analysis::Analysis;
use funge_ide::grid::{Grid, Input, InputError, TypingState, find_arrival};
use serde::{Deserialize, Serialize};
use tower_lsp::lsp_types::{Position, Range, TextEdit};

use super::{DocumentVersion, compute_edits, to_cell, to_lsp_position};
use crate::revision::Revision;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct TypeParams {
    pub(crate) text_document: DocumentVersion,
    position: Position,
    /// A request with the `id` of the previous one is a retry, and its key is not applied again.
    id: Option<u64>,
    /// Why the document has changed since the previous result was applied.
    change: Option<ChangeReason>,
    #[serde(default)]
    extend: bool,
    #[serde(flatten)]
    key: Key,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "camelCase")]
enum ChangeReason {
    Undo,
    Redo,
    /// A change that is not an input, such as a reload from disk.
    Accept,
}

#[derive(Deserialize)]
#[serde(tag = "key", rename_all = "camelCase")]
enum Key {
    Start,
    End,
    /// No key: only handles the changes to the document.
    Sync,
    /// The user has put the cursor at `position`.
    Follow,
    Text {
        text: String,
    },
    Back,
    Delete,
    OtherArm,
    ToggleText,
    Turn {
        direction: Direction,
    },
    Move {
        direction: Direction,
    },
    RowStart,
    RowEnd,
    SelectAll,
    Copy,
    Cut,
    Paste {
        text: String,
    },
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Direction {
    East,
    West,
    North,
    South,
}

/// Positions refer to the text after `edits`.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct TypeResult {
    edits: Vec<TextEdit>,
    position: Position,
    /// One range for each row.
    selection: Vec<Range>,
    other_arm: Option<Position>,
    is_protected: bool,
    status: String,
    message: Option<String>,
    clipboard: Option<String>,
    /// `status` depends on an analysis of the edited text.
    needs_sync: bool,
}

pub(crate) struct TypingSession {
    typing: TypingState,
    last_id: Option<u64>,
    /// The outputs of the last request, which a retry returns again.
    error: Option<InputError>,
    clipboard: Option<String>,
}

impl From<Direction> for Vector {
    fn from(direction: Direction) -> Self {
        [Self::EAST, Self::WEST, Self::NORTH, Self::SOUTH][direction as usize]
    }
}

impl TypingSession {
    /// Starts or ends `session`, and handles the changes to `document`, the text of `revision`.
    /// Returns whether the key of `params` has yet to be applied.
    pub(crate) fn begin_request(
        session: &mut Option<Self>,
        document: &Grid,
        revision: &Revision,
        params: &TypeParams,
    ) -> bool {
        let source = &revision.positions.source;
        let dialect = source.dialect();
        session.take_if(|_| matches!(params.key, Key::Start | Key::End));
        if let Key::End = params.key {
            return false;
        }
        let session = session.get_or_insert_with(|| {
            let mut typing = TypingState::new(document.clone(), dialect);
            let error = typing.apply_input(Input::MoveTo(to_cell(document, params.position))).err();
            Self { typing, last_id: None, error, clipboard: None }
        });
        let is_new = std::mem::replace(&mut session.last_id, params.id)
            .is_none_or(|id| Some(id) != params.id);
        if is_new {
            (session.error, session.clipboard) = (None, None);
        }
        let typing = &mut session.typing;
        typing.set_dialect(dialect);
        match params.change {
            _ if typing.grid() == document => {}
            Some(ChangeReason::Undo) => typing.sync_undo(document.clone()),
            Some(ChangeReason::Redo) => typing.sync_redo(document.clone()),
            Some(ChangeReason::Accept) => typing.replace_grid(document.clone()),
            None if is_new && revision.offered_texts.take_offer(source) => {
                typing.replace_grid(document.clone())
            }
            None if is_new => session.error = typing.enforce_change(document.clone()).err(),
            None => {}
        }
        is_new
    }

    /// Whether [`Self::set_arrival`] needs an analysis of `document`.
    pub(crate) fn needs_analysis(&self, document: &Grid) -> bool {
        self.typing.needs_arrival() && self.typing.grid() == document
    }

    pub(crate) fn set_arrival(&mut self, analysis: &Analysis) {
        let first_row = i64::from(analysis.source().code_start() > 0);
        let status = self.typing.get_status();
        let cell = status.cell - Vector::xy(0, first_row);
        self.typing.set_arrival(find_arrival(analysis, cell, status.delta));
    }

    pub(crate) fn apply_key(&mut self, params: &TypeParams) {
        self.error = self.try_apply_key(params).err().or(self.error);
    }

    fn try_apply_key(&mut self, params: &TypeParams) -> Result<(), InputError> {
        let (grid, cursor) = (self.typing.grid(), self.typing.cursor());
        let move_to = if params.extend { Input::SelectTo } else { Input::MoveTo };
        if let Key::Copy | Key::Cut = params.key {
            self.clipboard = Some(self.typing.copy_selection().map_err(|_| InputError::TooLarge)?);
        }
        let input = match &params.key {
            Key::Start | Key::End | Key::Sync | Key::Copy => return Ok(()),
            Key::Text { text } => {
                let to_input = |it| if it == '\n' { Input::Pass } else { Input::Character(it) };
                return text.chars().try_for_each(|it| self.typing.apply_input(to_input(it)));
            }
            Key::Follow => move_to(to_cell(grid, params.position)),
            Key::Move { direction } => move_to(grid.get_neighbour(cursor, (*direction).into())),
            Key::RowStart => move_to(Vector { x: 0, ..cursor }),
            Key::RowEnd => {
                let width = grid.measure_width(grid.get_line(cursor.y).trim_end());
                move_to(Vector { x: (width - i64::from(params.extend)).max(0), ..cursor })
            }
            Key::Back => Input::Backspace,
            Key::Delete | Key::Cut => Input::Delete,
            Key::OtherArm => Input::OtherArm,
            Key::ToggleText => Input::ToggleText,
            Key::Turn { direction } => Input::Turn((*direction).into()),
            Key::SelectAll => Input::SelectAll,
            Key::Paste { text } => Input::Paste(text.clone()),
        };
        self.typing.apply_input(input)
    }

    pub(crate) fn build_result(&self, document: &Grid) -> TypeResult {
        let (grid, status) = (self.typing.grid(), self.typing.get_status());
        let selection = self.typing.selection().into_iter().flat_map(|region| {
            let columns = [region.min.x, region.max.x + 1];
            (region.min.y..=region.max.y).map(move |y| {
                let [start, end] = columns.map(|x| to_lsp_position(grid, Vector::xy(x, y)));
                Range::new(start, end)
            })
        });
        let arm_hint = if status.other_arm.is_some() { "; Tab: other arm" } else { "" };
        let protection_hint =
            if status.protected_character.is_some() { "; Delete: overwrite" } else { "" };
        TypeResult {
            edits: compute_edits(document, grid),
            position: to_lsp_position(grid, status.cell),
            selection: selection.collect(),
            other_arm: status.other_arm.map(|cell| to_lsp_position(grid, cell)),
            is_protected: status.protected_character.is_some(),
            status: format!("{status}{arm_hint}{protection_hint}"),
            message: self.error.map(|error| error.to_string()),
            clipboard: self.clipboard.clone(),
            needs_sync: self.typing.needs_arrival() && grid != document,
        }
    }
}
