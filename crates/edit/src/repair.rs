//! Repairs, which change a program's behaviour on purpose and are validated by its tests.

use funge_core::DialectChoice;
use funge_fmt::Edit;

use crate::document::create_text;
use crate::{Document, EditError, SourceChange};

/// The result is loaded again, so its dialect is the one that a later run uses.
pub(crate) fn apply_repair(
    document: &Document<'_>,
    edits: &[Edit],
) -> Result<SourceChange, EditError> {
    funge_fmt::check_is_text(document.source.bytes())?;
    let text = create_text(&funge_fmt::apply_edits(document.source.bytes(), edits))?;
    let source = document.environment.load_source(text, DialectChoice::default());
    let change = document.create_change(source)?;
    Ok(SourceChange { text_edits: Some(edits.to_vec()), item_count: 1, ..change })
}
