//! The errors of the edit service.

use funge_core::{Language, Vector};
use funge_lint::Rule;
use funge_refactor::RefactorError;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum EditError {
    #[error(transparent)]
    Unformattable(#[from] funge_fmt::FormatError),
    #[error("{0}; see `funge check`")]
    OtherDialect(String),
    #[error(transparent)]
    AmbiguousDialect(#[from] DialectError),
    #[error("the result would be larger than the file, once converted to UTF-8")]
    GrowsAsUtf8,
    #[error("{0}")]
    Refactoring(RefactorError),
    #[error(transparent)]
    LoadedByProgram(Loader),
    #[error(
        "dead cells may be disconnected code, and would be erased: {message}. Repair that first, \
         or allow `{rule}`"
    )]
    DisconnectedCode { rule: Rule, message: String, cell: Vector },
    #[error(
        "no cell is proved safe for a directive, and funge.toml needs a path: save the program as \
         a file"
    )]
    NoConfigFile,
    #[error("the edit cannot be applied to this text")]
    NotApplicable,
}

impl EditError {
    /// The cell that causes the error, in the unchanged program.
    pub fn get_cell(&self) -> Option<Vector> {
        match self {
            Self::Refactoring(error) => error.cell,
            Self::AmbiguousDialect(error) => error.cell,
            Self::DisconnectedCode { cell, .. } => Some(*cell),
            _ => None,
        }
    }

    /// The message with its cell, for a front end that shows no file position beside it.
    pub fn describe_with_cell(&self) -> String {
        match self.get_cell() {
            // The message of a refactoring error already names the cell.
            Some(cell) if !matches!(self, Self::Refactoring(_)) => {
                format!("the cell at {cell}: {self}")
            }
            _ => self.to_string(),
        }
    }
}

/// An error that is resolved by declaring the dialect.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{reason}; to declare the dialect, write {} in unreachable cells", self.format_directives())]
pub struct DialectError {
    pub reason: DialectErrorReason,
    pub cell: Option<Vector>,
    /// The candidate languages, most likely first.
    pub languages: Vec<Language>,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DialectErrorReason {
    #[error("{0}")]
    Finding(String),
    #[error(
        "this cell behaves differently in another dialect, and only the file extension selects \
         the dialect"
    )]
    Ambiguous,
    #[error("the file may be Brainfuck, whose commands the edit would change")]
    MayBeBrainfuck,
    #[error("after the edit, dialect {0} would be inferred instead")]
    InferenceChanges(Language),
}

impl DialectError {
    fn format_directives(&self) -> String {
        let directives =
            self.languages.iter().map(|language| format!("`funge: dialect={language}`"));
        Vec::from_iter(directives).join(" or ")
    }
}

/// A program that may load the file that was to be changed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{path} {evidence}, so a change could alter its behaviour")]
pub struct Loader {
    /// Relative to the project's root, with control characters escaped.
    pub path: String,
    pub evidence: LoaderEvidence,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum LoaderEvidence {
    #[error("loads it by name")]
    Name,
    #[error("may load any file with the `i` at {0}")]
    ComputedName(Vector),
}
