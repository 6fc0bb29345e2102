//! Refactorings, including the coordinate updates of names and suppressions in `funge.toml`.

use funge_core::analysis::Analysis;
use funge_core::syntax::directives::Annotation;
use funge_lint::ConfigEdit;
use funge_refactor::{Action, NumberRewrite, RefactorError, RefactorResult, TestedProgram};

use crate::dialect_guard::{check_brainfuck_preserved, check_dialect_is_certain};
use crate::{Document, EditError, SourceChange};

pub(crate) fn apply_proved(
    document: &Document<'_>,
    action: &Action,
) -> Result<SourceChange, EditError> {
    apply_refactoring(document, action, |analysis, annotations| {
        funge_refactor::apply(analysis, action, annotations)
    })
}

pub(crate) fn apply_assuming_tests(
    document: &Document<'_>,
    action: &Action,
) -> Result<SourceChange, EditError> {
    let tests = document.environment.load_all_tests();
    let inputs = Vec::from_iter(tests.iter().map(|test| &test.input[..]));
    apply_refactoring(document, action, |analysis, annotations| {
        TestedProgram::new(analysis, &inputs, annotations)?.apply(action)
    })
}

fn apply_refactoring(
    document: &Document<'_>,
    action: &Action,
    apply: impl FnOnce(&Analysis, &[Annotation]) -> Result<RefactorResult, RefactorError>,
) -> Result<SourceChange, EditError> {
    let (analysis, annotations) =
        (document.get_analysis_with(true), document.environment.get_annotations());
    let dialect_check = check_dialect_is_certain(document, *action == Action::Shrink);
    // Code may seem disconnected only because the file is read in the wrong dialect.
    if *action == Action::Shrink
        && !matches!(
            dialect_check,
            Err(EditError::AmbiguousDialect(_) | EditError::OtherDialect(_))
        )
        && let Some(finding) = document.find_disconnected_code()
    {
        let (rule, message, cell) = (finding.rule, finding.message.clone(), finding.position);
        return Err(EditError::DisconnectedCode { rule, message, cell });
    }
    dialect_check?;
    let result = apply(analysis, annotations).map_err(EditError::Refactoring)?;
    check_brainfuck_preserved(document.source, &result.source)?;
    let replacements = annotations.iter().map(|old| (old.clone(), result.map_annotation(old)));
    let config_edits = vec![
        ConfigEdit::ReplaceAnnotations(replacements.collect()),
        ConfigEdit::AddAnnotations(result.config_annotations.clone()),
    ];
    let change = document.create_change(result.source.clone())?;
    Ok(SourceChange { config_edits, refactor_result: Some(result), ..change })
}

pub(crate) fn shorten_number(
    document: &Document<'_>,
    rewrite: &NumberRewrite,
) -> Result<SourceChange, EditError> {
    let source = funge_refactor::apply_number_rewrite(document.get_analysis_with(true), rewrite);
    document.create_change(source.ok_or(EditError::NotApplicable)?)
}

pub(crate) fn edit_unchecked(
    document: &Document<'_>,
    action: &Action,
) -> Result<SourceChange, EditError> {
    let source = funge_refactor::apply_unchecked(document.source, action);
    document.create_change(source.ok_or(EditError::NotApplicable)?)
}
