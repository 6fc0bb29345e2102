//! Formatting, behind the dialect guard.

use funge_fmt::{FormatError, Options};
use funge_lint::ConfigEdit;

use crate::dialect_guard::check_findings;
use crate::{Document, EditError, SourceChange};

pub(crate) fn format_document(
    document: &Document<'_>,
    options: Options,
) -> Result<SourceChange, EditError> {
    let (source, annotations) = (document.source, document.environment.get_annotations());
    let original =
        document.file_contents.map_or_else(|| funge_fmt::encode_file(source.bytes()), Into::into);
    funge_fmt::check_decoding(&original)?;
    let formatted = funge_fmt::format_with_annotations(source, options, annotations);
    if let Err(FormatError::RunsNonInstruction(_) | FormatError::NoObservableEffect) = formatted {
        check_findings(document)?;
    }
    let formatted = formatted?;
    // Unlike other edits, formatting converts to UTF-8 without a byte-order mark.
    let contents = funge_fmt::encode_file(formatted.source.bytes()).into_owned();
    if options.is_shrinking() && contents.len() > original.len() {
        return Err(EditError::GrowsAsUtf8);
    }
    let is_changed = contents != *original;
    if (is_changed || !formatted.skipped_edits.is_empty()) && !source.dialect().language.is_98() {
        check_findings(document)?;
    }
    // Compacting moves every cell that has no annotation, so a new annotation invalidates it.
    let unchanged = annotations.iter().map(|it| (it.clone(), Some(it.clone())));
    let precondition = options.compact.then(|| ConfigEdit::ReplaceAnnotations(unchanged.collect()));
    Ok(SourceChange {
        source: formatted.source,
        file_contents: is_changed.then_some(contents),
        text_edits: (!options.is_shrinking())
            .then(|| funge_fmt::compute_edits(source))
            .transpose()?,
        config_edits: precondition.into_iter().collect(),
        item_count: 0,
        skipped_edits: formatted.skipped_edits,
        refactor_result: None,
    })
}
