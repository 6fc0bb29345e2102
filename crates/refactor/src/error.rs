//! The errors of a rejected refactoring, and their messages.

use std::fmt;

use funge_core::analysis::LossCause;
use funge_core::syntax::dialect::Playfield;
use funge_core::syntax::directives::AnnotationError;
use funge_core::{Source, Vector};

/// Maximum number of cells in the bounding box of a program that can be refactored.
pub(crate) const MAX_CELL_COUNT: u64 = 4_000_000;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub struct RefactorError {
    /// The cell that prevents the change, in the coordinates of the original program.
    pub cell: Option<Vector>,
    pub kind: ErrorKind,
    /// The character in `cell`, if it is printable and not blank.
    character: Option<char>,
    playfield: Option<Playfield>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ErrorKind {
    Unproved(LossCause),
    /// The precision loss remains under the assumptions that the tests support.
    UnsupportedByTests(LossCause),
    NoTests,
    /// `index` is zero-based, in the order of the inputs.
    TestDoesNotExit {
        index: usize,
    },
    TestNeedsPermission {
        index: usize,
    },
    TestChanges {
        index: usize,
    },
    ObservesLayout,
    Unverifiable,
    BehaviourMismatch,
    DataMismatch,
    OutOfBounds,
    ConstraintConflict,
    LineInUse,
    Collision,
    NoRoute,
    BudgetExhausted,
    OutsideText {
        is_row: bool,
        line_count: i64,
    },
    Unreachable,
    EmptySelection,
    AddressNotRewritable,
    NoRenameTarget,
    DuplicateName(String),
    NameCellIsData,
    DamagesComment,
    DeletesComment,
    DeletesCode,
    InvalidName(AnnotationError),
    DirectiveInUse,
    CorruptsText,
    UnsupportedShape,
    TooLarge,
    Format(funge_fmt::FormatError),
}

impl ErrorKind {
    /// Whether a more precise analysis might avoid the error.
    pub fn may_depend_on_precision(&self) -> bool {
        self.depends_on_addresses()
            || matches!(self, Self::Unverifiable | Self::NoRoute | Self::BudgetExhausted)
    }

    pub(crate) fn depends_on_addresses(&self) -> bool {
        use ErrorKind::{
            AddressNotRewritable, BehaviourMismatch, Collision, ConstraintConflict, DataMismatch,
            LineInUse, OutOfBounds, Unproved,
        };
        matches!(
            self,
            Unproved(_)
                | AddressNotRewritable
                | DataMismatch
                | BehaviourMismatch
                | LineInUse
                | Collision
                | OutOfBounds
                | ConstraintConflict
        )
    }

    pub(crate) fn with_cell(self, cell: Vector) -> RefactorError {
        RefactorError { cell: Some(cell), ..RefactorError::from(self) }
    }
}

impl From<ErrorKind> for RefactorError {
    fn from(kind: ErrorKind) -> Self {
        Self { cell: None, kind, character: None, playfield: None }
    }
}

impl RefactorError {
    pub(crate) fn into_unsupported_by_tests(self) -> Self {
        match self.kind {
            ErrorKind::Unproved(cause) => {
                Self { kind: ErrorKind::UnsupportedByTests(cause), ..self }
            }
            _ => self,
        }
    }

    /// Adds the instruction and the playfield size from `source`, for use in the message.
    pub(crate) fn with_context(self, source: &Source) -> Self {
        let byte = self.cell.and_then(|cell| source.get_byte(cell));
        let playfield = source.playfield().map(|region| {
            let [width, height, _] = region.size();
            Playfield { width: width as u32, height: height as u32 }
        });
        Self { character: byte.filter(u8::is_ascii_graphic).map(char::from), playfield, ..self }
    }
}

impl fmt::Display for RefactorError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let position = self.cell.unwrap_or(Vector::ZERO);
        let cell = match (self.cell, self.character) {
            (None, _) => "the program".to_owned(),
            (_, None) => format!("the cell at {position}"),
            (_, Some(character)) => format!("`{character}` at {position}"),
        };
        match &self.kind {
            ErrorKind::Unproved(cause) => {
                let remedy = get_remedy(*cause);
                write!(f, "no change can be proved safe because of {cell}: {cause}; {remedy}")
            }
            ErrorKind::UnsupportedByTests(cause) => write!(
                f,
                "the tests support no sufficient assumption about {cell}: {cause}; {}",
                get_remedy(*cause)
            ),
            ErrorKind::NoTests => {
                f.write_str("the program has no tests from which to derive assumptions")
            }
            ErrorKind::TestDoesNotExit { index } => write!(
                f,
                "test {}, in order of name, does not exit within {} million steps and the memory \
                 limit, so it cannot support assumptions; use a smaller input",
                index + 1,
                crate::MAX_TEST_STEPS / 1_000_000
            ),
            ErrorKind::TestNeedsPermission { index } => write!(
                f,
                "test {}, in order of name, needs a permission, so it cannot support assumptions; \
                 refactoring runs tests without permissions",
                index + 1
            ),
            ErrorKind::TestChanges { index } => write!(
                f,
                "test {}, in order of name, has a different output or exit status after the change; \
                 choose another change, or make the test deterministic",
                index + 1
            ),
            ErrorKind::ObservesLayout if self.character == Some('u') => write!(
                f,
                "cannot move cells: {cell} may read a storage offset that would change; \
                 choose a change that does not move the matching `{{`"
            ),
            ErrorKind::ObservesLayout => write!(
                f,
                "cannot move cells: {cell} may read a position or the program's bounds; \
                 give `y` a constant operand that selects another item"
            ),
            ErrorKind::Unverifiable => write!(
                f,
                "cannot verify the change: {cell} has too many possible states or an unsupported \
                 effect; use constant operands, or edit the program manually"
            ),
            ErrorKind::BehaviourMismatch => write!(
                f,
                "the change would alter the behaviour of {cell}; choose another position or block"
            ),
            ErrorKind::DataMismatch => write!(
                f,
                "{cell} is data whose initial value would change, or that would overlap other \
                 data; move the variable or array first"
            ),
            ErrorKind::OutOfBounds => match (self.cell, self.playfield) {
                (None, Some(size)) => write!(
                    f,
                    "the change would resize the {size} playfield, whose size a `g` or `p` may \
                     depend on; bound its address"
                ),
                (_, Some(size)) => write!(
                    f,
                    "{cell} would move outside the {size} playfield; free cells in its row or \
                     column, or use a larger playfield"
                ),
                (_, None) => write!(
                    f,
                    "{cell} would move to a negative coordinate, or is part of an unbounded \
                     array; choose another position"
                ),
            },
            ErrorKind::ConstraintConflict => write!(
                f,
                "{cell} has a fixed distance to other cells, because of a string, a jump, an \
                 array or a path junction; choose a position outside it"
            ),
            ErrorKind::LineInUse => write!(
                f,
                "cannot delete the line: {cell} is in use, and the adjacent cells cannot be \
                 shifted; move it first"
            ),
            ErrorKind::Collision => write!(
                f,
                "{cell} occupies the destination; move it first, or choose another destination"
            ),
            ErrorKind::NoRoute => write!(
                f,
                "cannot route the path from {cell}: too few cells are free; insert a row or a \
                 column next to the block first"
            ),
            ErrorKind::BudgetExhausted => f.write_str(
                "the layout search exhausted its budget; make room first, or choose a smaller \
                 block",
            ),
            ErrorKind::OutsideText { is_row, line_count } => {
                let (noun, index) =
                    if *is_row { ("row", position.y) } else { ("column", position.x) };
                write!(
                    f,
                    "{noun} {index} is outside the text, whose {noun} count is {line_count}; \
                     indices start at 0"
                )
            }
            ErrorKind::Unreachable => write!(
                f,
                "{cell} is not on a horizontal or vertical path; choose a cell that is executed"
            ),
            ErrorKind::EmptySelection if self.cell.is_none() => {
                f.write_str("the cell count must be at least 1")
            }
            ErrorKind::EmptySelection => write!(
                f,
                "the block at {position} contains no code or data; choose a non-empty block"
            ),
            ErrorKind::AddressNotRewritable => write!(
                f,
                "cannot rewrite the address computation of {cell}; use constant coordinates, or \
                 make room before it"
            ),
            ErrorKind::NoRenameTarget => write!(
                f,
                "{cell} belongs to no variable, array, loop or subroutine; choose a cell of one, \
                 or an instruction that uses one"
            ),
            ErrorKind::DuplicateName(name) => {
                write!(f, "{cell} already has the name `{name}`; choose another name")
            }
            ErrorKind::NameCellIsData => write!(
                f,
                "the name of this loop or subroutine would be stored at {position}, which is a \
                 variable; move the variable first"
            ),
            ErrorKind::DamagesComment => write!(
                f,
                "the change would split or overwrite the comment at {position}; move or delete \
                 the comment first"
            ),
            ErrorKind::DeletesComment => write!(
                f,
                "the comment at {position} is on the deleted line; move or delete the comment first"
            ),
            ErrorKind::DeletesCode => write!(f, "{cell} is on the deleted line; move it first"),
            ErrorKind::InvalidName(error) => write!(f, "{error}"),
            ErrorKind::DirectiveInUse => write!(
                f,
                "the program may execute, read or measure the directive at {position}; edit the \
                 name there manually"
            ),
            ErrorKind::CorruptsText => f.write_str(
                "the change would corrupt a directive, a shebang or a multi-byte character; \
                 move that text first",
            ),
            ErrorKind::UnsupportedShape if self.cell.is_some() => write!(
                f,
                "{cell} is executed with a non-zero z coordinate or delta; only a single layer \
                 can be refactored"
            ),
            ErrorKind::UnsupportedShape => f.write_str(
                "the program has, or would have, form feeds or several Unefunge lines; only one \
                 layer, or one line of Unefunge, can be refactored",
            ),
            ErrorKind::TooLarge => write!(
                f,
                "{cell} would need a bounding box above the limit of {} million cells; keep code \
                 and data closer to the origin",
                MAX_CELL_COUNT / 1_000_000
            ),
            ErrorKind::Format(error) => write!(f, "{error}"),
        }
    }
}

fn get_remedy(cause: LossCause) -> &'static str {
    match cause {
        LossCause::UnboundedRead | LossCause::UnboundedWrite | LossCause::UnknownCode { .. } => {
            "bound the address"
        }
        LossCause::UnknownJump
        | LossCause::UnknownDelta
        | LossCause::UnknownIterationCount
        | LossCause::UnknownTarget => "use constant operands",
        LossCause::UnhandledFailure => "add a handler for the failure",
        _ => "edit the program manually",
    }
}
