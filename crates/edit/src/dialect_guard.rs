//! Rejects an edit if the dialect of its proof is uncertain, or would change with the edit.

use funge_core::{DialectChoice, Language, Source};
use funge_dialect::{Ambiguity, BrainfuckMatch, get_brainfuck_commands, match_brainfuck};

use crate::error::{DialectError, DialectErrorReason};
use crate::{Document, EditError};

/// Fails if a lint rule finds the file to be in another dialect or language.
pub(crate) fn check_findings(document: &Document<'_>) -> Result<(), EditError> {
    let Some(finding) = funge_lint::find_other_dialect(document.get_analysis()) else {
        return Ok(());
    };
    Err(match finding.get_suggested_language() {
        Some(language) => {
            let reason = DialectErrorReason::Finding(finding.message);
            DialectError { reason, cell: None, languages: vec![language] }.into()
        }
        None => EditError::OtherDialect(finding.message),
    })
}

/// Guards an edit that is proved in the source's dialect only. With `removes_text`, a source with a
/// guessed dialect must also be recognizable as a Befunge program.
pub(crate) fn check_dialect_is_certain(
    document: &Document<'_>,
    removes_text: bool,
) -> Result<(), EditError> {
    let (source, analysis) = (document.source, document.get_analysis());
    funge_fmt::check_is_text(source.bytes())?;
    check_findings(document)?;
    // Text that is not a program rarely has a reachable exit.
    let has_end = analysis.graph().nodes().any(|(_, node)| node.may_terminate);
    if source.is_dialect_guessed() && (removes_text || !has_end) {
        funge_dialect::check_is_program(analysis).map_err(funge_fmt::FormatError::from)?;
    }
    let Some(Ambiguity { position, alternative }) = funge_dialect::find_ambiguity(analysis) else {
        return Ok(());
    };
    let languages = [source.dialect().language].into_iter().chain(alternative).collect();
    Err(DialectError { reason: DialectErrorReason::Ambiguous, cell: Some(position), languages }
        .into())
}

/// Fails if `old` may be Brainfuck, and `new` has a different sequence of Brainfuck commands.
pub(crate) fn check_brainfuck_preserved(old: &Source, new: &Source) -> Result<(), EditError> {
    match may_be_brainfuck(old) && get_brainfuck_commands(old).ne(get_brainfuck_commands(new)) {
        true => Err(create_dialect_error(old, DialectErrorReason::MayBeBrainfuck)),
        false => Ok(()),
    }
}

/// An edit may remove the evidence of an inferred dialect, or create some.
pub(crate) fn check_inference_preserved(
    document: &Document<'_>,
    new: &Source,
) -> Result<(), EditError> {
    let old = document.source;
    if !old.is_dialect_guessed() {
        return Ok(());
    }
    let reloaded = document.environment.load_source(new.text().clone(), DialectChoice::default());
    match reloaded.dialect().language {
        language if language == old.dialect().language => Ok(()),
        language => Err(create_dialect_error(old, DialectErrorReason::InferenceChanges(language))),
    }
}

/// The candidate languages, one of which must be declared to enable every refactoring.
pub(crate) fn list_candidate_languages(document: &Document<'_>) -> Vec<Language> {
    let source = document.source;
    if !source.is_dialect_guessed() {
        return Vec::new();
    }
    match check_dialect_is_certain(document, true) {
        Err(EditError::AmbiguousDialect(error)) => error.languages,
        Err(EditError::OtherDialect(_)) => Vec::new(),
        Ok(()) if source.evidence().is_none() && !may_be_brainfuck(source) => Vec::new(),
        _ => vec![source.dialect().language],
    }
}

fn may_be_brainfuck(source: &Source) -> bool {
    funge_dialect::is_dialect_inferable(source) && match_brainfuck(source) != BrainfuckMatch::None
}

fn create_dialect_error(source: &Source, reason: DialectErrorReason) -> EditError {
    DialectError { reason, cell: None, languages: vec![source.dialect().language] }.into()
}
