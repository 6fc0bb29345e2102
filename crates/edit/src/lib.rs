//! The edit service: the only path from a user's request to a change of a program.
//!
//! [`compute_change`] takes a [`Request`] and returns the new text together with the edits of
//! `funge.toml`, or an [`EditError`]. [`list_fixes`] does the same for each fix of one finding.
//! They alone apply the guards, so the command line, the language server and the playground
//! refuse the same edits. Nothing here reads or writes a file.

mod dialect_guard;
mod document;
mod error;
mod fixes;
mod formatting;
mod refactoring;
mod repair;
mod suppression;
mod test_offer;

use funge_core::Source;
use funge_fmt::{Edit, SkippedEdit};
use funge_lint::{Applicability, ConfigEdit};
use funge_refactor::{Action, NumberRewrite, RefactorResult};

pub use document::{Document, Environment};
pub use error::{DialectError, DialectErrorReason, EditError, Loader, LoaderEvidence};
pub use fixes::{OfferedFix, get_automatic_fix, list_dialect_fixes, list_fixes};
pub use funge_fmt::Options as FormatOptions;
pub use test_offer::{TestOffer, find_test_offer};

#[derive(Clone, Copy, Debug)]
pub enum Request<'a> {
    Format(FormatOptions),
    /// Applies fixes up to this applicability until none is left.
    FixAll(Applicability),
    /// Adds a suppression to `funge.toml` for every finding.
    SuppressAll,
    Refactor(&'a Action),
    /// Where no proof is found, validates under the assumptions that the program's tests support.
    RefactorAssumingTests(&'a Action),
    /// Moves the text as a text editor would, without guards, after a refactoring was rejected.
    EditUnchecked(&'a Action),
    ShortenNumber(&'a NumberRewrite),
    /// Applies sorted, disjoint edits that make the program pass its tests.
    Repair(&'a [Edit]),
}

/// A program's new text and the matching edits of `funge.toml`. Apply both or neither.
#[derive(Clone, Debug)]
pub struct SourceChange {
    pub source: Source,
    /// The new contents of the file, encoded; `None` if it is unchanged.
    pub file_contents: Option<Vec<u8>>,
    /// The edits that turn the old text into `source`, if the request produces local edits.
    pub text_edits: Option<Vec<Edit>>,
    pub config_edits: Vec<ConfigEdit>,
    /// The number of fixes that were applied, or of suppressions that were added.
    pub item_count: usize,
    /// The formatting that was requested but could not be proved safe.
    pub skipped_edits: Vec<SkippedEdit>,
    /// The cell relocations of a refactoring.
    pub refactor_result: Option<RefactorResult>,
}

impl SourceChange {
    pub fn is_empty(&self) -> bool {
        self.file_contents.is_none() && !self.edits_config()
    }

    pub fn edits_config(&self) -> bool {
        !self.config_edits.iter().all(ConfigEdit::is_noop)
    }
}

pub fn compute_change(
    document: &Document<'_>,
    request: Request<'_>,
) -> Result<SourceChange, EditError> {
    let change = match request {
        Request::Format(options) => formatting::format_document(document, options)?,
        Request::FixAll(max_applicability) => fixes::fix_all(document, max_applicability)?,
        Request::SuppressAll => suppression::suppress_all(document)?,
        Request::Refactor(action) => refactoring::apply_proved(document, action)?,
        Request::RefactorAssumingTests(action) => {
            refactoring::apply_assuming_tests(document, action)?
        }
        Request::ShortenNumber(rewrite) => refactoring::shorten_number(document, rewrite)?,
        Request::Repair(edits) => repair::apply_repair(document, edits)?,
        Request::EditUnchecked(action) => return refactoring::edit_unchecked(document, action),
    };
    if change.file_contents.is_some() {
        document.check_is_not_loaded()?;
        // A fix intentionally changes behaviour, and reloads its own result.
        if !matches!(request, Request::FixAll(_) | Request::Repair(_)) {
            dialect_guard::check_inference_preserved(document, &change.source)?;
        }
    }
    if change.edits_config() && !document.environment.has_config_file() {
        return Err(EditError::NoConfigFile);
    }
    Ok(change)
}
