//! The requests that are answered with edits: quick fixes and formatting.

use funge_edit::{OfferedFix, Request};
use funge_lint::{Applicability, ConfigEdit, Severity};
use tower_lsp::lsp_types::*;

use crate::config::{CONFIG_EDITED_COMMAND, LanguageChoice, SET_LANGUAGE_COMMAND, create_command};
use crate::diagnostics;
use crate::revision::{CheckResult, Revision};
use crate::workspace_edit::{self, ClientEdit};

/// Proving a fix takes analyses, so a selection gets fixes for at most this many findings.
const MAX_FIXED_FINDINGS: usize = 4;

/// Kinds form a hierarchy of dotted names, whose root is the empty string.
pub(crate) fn is_kind_requested(context: &CodeActionContext, kind: &CodeActionKind) -> bool {
    let includes_kind = |requested: &CodeActionKind| {
        let suffix = kind.as_str().strip_prefix(requested.as_str());
        requested.as_str().is_empty()
            || suffix.is_some_and(|it| it.is_empty() || it.starts_with('.'))
    };
    context.only.as_ref().is_none_or(|only| only.iter().any(includes_kind))
}

pub(crate) fn list_quick_fixes(
    revision: &Revision,
    checked: &CheckResult,
    range: Range,
    context: &CodeActionContext,
) -> CodeActionResponse {
    // Clients request actions on every cursor move, and would mark every comment as fixable.
    let is_automatic = context.trigger_kind == Some(CodeActionTriggerKind::AUTOMATIC);
    let selection = revision.positions.to_offsets(range);
    let mut findings: Vec<_> = (checked.findings.iter())
        .filter(|finding| !(is_automatic && finding.severity == Severity::Hint))
        .filter(|finding| {
            finding.ranges().any(|it| it.start <= selection.end && selection.start <= it.end)
        })
        .collect();
    if findings.is_empty() || !is_kind_requested(context, &CodeActionKind::QUICKFIX) {
        return Vec::new();
    }
    findings.sort_by_key(|finding| std::cmp::Reverse(finding.severity));

    let mut actions: Vec<CodeAction> = Vec::new();
    _ = workspace_edit::with_document(revision, checked, |document| {
        for finding in findings.into_iter().take(MAX_FIXED_FINDINGS) {
            for fix in funge_edit::list_fixes(document, finding) {
                let Some(action) = convert_fix(revision, fix) else { continue };
                let is_duplicate = |other: &CodeAction| {
                    other.edit == action.edit
                        && (other.edit.is_some() || other.command == action.command)
                };
                if !actions.iter().any(is_duplicate) {
                    let diagnostics = Some(vec![diagnostics::convert_finding(revision, finding)]);
                    actions.push(CodeAction { diagnostics, ..action });
                }
            }
        }
    });
    actions.into_iter().map(Into::into).collect()
}

/// The actions that declare an ambiguous dialect, which a refactoring may require.
pub(crate) fn list_dialect_actions(revision: &Revision, checked: &CheckResult) -> Vec<CodeAction> {
    let fixes = workspace_edit::with_document(revision, checked, funge_edit::list_dialect_fixes);
    fixes.into_iter().flatten().filter_map(|fix| convert_fix(revision, fix)).collect()
}

fn convert_fix(revision: &Revision, fix: OfferedFix) -> Option<CodeAction> {
    let action = CodeAction {
        title: fix.title,
        kind: Some(CodeActionKind::QUICKFIX),
        is_preferred: Some(fix.applicability == Applicability::Safe),
        ..Default::default()
    };
    if fix.change.edits_config() && revision.settings.get_config_entry().is_none() {
        let [ConfigEdit::SetLanguage(language)] = fix.change.config_edits[..] else { return None };
        let title = format!("Read this as {language} until it is saved");
        let choice = LanguageChoice { uri: revision.uri.clone(), language: language.to_string() };
        let command = Some(create_command(&title, SET_LANGUAGE_COMMAND, choice));
        return Some(CodeAction { title, command, ..action });
    }
    let ClientEdit { edit, config } = workspace_edit::convert_change(revision, &fix.change).ok()?;
    let command = config.map(|it| create_command(&action.title, CONFIG_EDITED_COMMAND, it));
    Some(CodeAction { edit: Some(edit), command, ..action })
}

/// The formatting edits, or an error message.
pub(crate) fn format_document(
    revision: &Revision,
    checked: &CheckResult,
) -> Result<Vec<TextEdit>, String> {
    let change =
        workspace_edit::compute_change(revision, checked, Request::Format(Default::default()))?;
    workspace_edit::convert_text_edits(revision, &change)
}
