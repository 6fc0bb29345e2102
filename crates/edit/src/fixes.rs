//! The fixes of one finding, and the loop that applies all automatic fixes.

use funge_core::syntax::directives;
use funge_core::{DialectChoice, Language, Source};
use funge_lint::{Applicability, Change, ConfigEdit, Diagnostic, Edit, Fix};

use crate::dialect_guard::list_candidate_languages;
use crate::document::create_text;
use crate::{Document, EditError, SourceChange};

/// Limits the cost: a fix is proved against one text, so each fix needs a new analysis.
const MAX_FIX_COUNT: usize = 20;

pub struct OfferedFix {
    pub title: String,
    pub applicability: Applicability,
    pub change: SourceChange,
}

/// The fixes of `finding` that pass the guards, the best first. This may take several analyses.
pub fn list_fixes(document: &Document<'_>, finding: &Diagnostic) -> Vec<OfferedFix> {
    let configured_dialect = document.environment.get_configured_dialect();
    let compute_fixes =
        |finding| funge_lint::compute_fixes(document.get_analysis(), finding, configured_dialect);
    let mut fixes = compute_fixes(finding);
    if finding.is_unnecessary
        && let Some(disconnected_code) = document.find_disconnected_code()
    {
        fixes.retain(|fix| fix.applicability != Applicability::Destructive);
        let mut repairs = compute_fixes(disconnected_code);
        repairs.retain(|fix| fix.applicability <= Applicability::Unsafe && !fixes.contains(fix));
        fixes.splice(..0, repairs);
    }
    let edits_text = |fix: &Fix| matches!(fix.change, Change::Text(_));
    if fixes.iter().any(edits_text) && document.check_is_not_loaded().is_err() {
        fixes = funge_lint::list_config_fixes(document.source, finding);
    }
    create_offers(document, fixes)
}

/// The fixes that declare the dialect, if an undeclared dialect may make a refactoring fail.
pub fn list_dialect_fixes(document: &Document<'_>) -> Vec<OfferedFix> {
    let configured_dialect = document.environment.get_configured_dialect();
    let languages = list_candidate_languages(document).into_iter();
    let fixes = languages
        .flat_map(|it| funge_lint::list_language_fixes(document.source, it, configured_dialect));
    let is_allowed = |fix: &Fix| {
        matches!(fix.change, Change::Config(_)) || document.check_is_not_loaded().is_ok()
    };
    create_offers(document, fixes.filter(is_allowed).collect())
}

fn create_offers(document: &Document<'_>, fixes: Vec<Fix>) -> Vec<OfferedFix> {
    let offered = fixes.into_iter().filter_map(|Fix { title, applicability, change }| {
        let change = match change {
            Change::Text(edits) => {
                let source = apply_edits(document, &edits, None).ok()?;
                SourceChange { text_edits: Some(edits), ..document.create_change(source).ok()? }
            }
            Change::Config(edit) => {
                let unchanged = document.create_change(document.source.clone()).ok()?;
                SourceChange { config_edits: vec![edit], ..unchanged }
            }
        };
        Some(OfferedFix { title, applicability, change })
    });
    offered.collect()
}

/// The lowest limit at which [`crate::Request::FixAll`] has a fix for `finding`. For an unsafe fix
/// the project is not searched for loaders, so that a check without fixes stays fast.
pub fn get_automatic_fix(document: &Document<'_>, finding: &Diagnostic) -> Option<Applicability> {
    let applicability =
        finding.get_min_applicability().filter(|&it| it <= Applicability::Unsafe)?;
    let is_available = match finding.get_suggested_language() {
        Some(_) => {
            can_configure_language(document)
                || find_repair(document, finding, Applicability::Unsafe).is_some()
        }
        None => applicability == Applicability::Unsafe || document.check_is_not_loaded().is_ok(),
    };
    is_available.then_some(applicability)
}

pub(crate) fn fix_all(
    original: &Document<'_>,
    max_applicability: Applicability,
) -> Result<SourceChange, EditError> {
    let (mut fixed_source, mut language, mut fix_count) = (None, None, 0);
    while fix_count < MAX_FIX_COUNT {
        let fixed = (fixed_source.as_ref())
            .map(|source| Document::new(source, original.rules, original.environment));
        let document = fixed.as_ref().unwrap_or(original);
        let findings = document.get_findings();
        let mut repairs =
            findings.iter().filter_map(|it| find_repair(document, it, max_applicability));
        let repair = repairs.next().filter(|_| original.check_is_not_loaded().is_ok());
        // A repair of the text comes first, because it may remove the need for another dialect.
        if repair.is_none() {
            let may_configure = max_applicability == Applicability::Unsafe
                && language.is_none()
                && can_configure_language(document);
            let advised_language = findings.iter().find_map(Diagnostic::get_suggested_language);
            let Some(advised_language) = advised_language.filter(|_| may_configure) else { break };
            language = Some(advised_language);
        }
        fixed_source = Some(apply_edits(document, &repair.unwrap_or_default(), language)?);
        fix_count += 1;
    }
    Ok(SourceChange {
        config_edits: language.map(ConfigEdit::SetLanguage).into_iter().collect(),
        item_count: fix_count,
        ..original.create_change(fixed_source.unwrap_or_else(|| original.source.clone()))?
    })
}

/// The edits of a fix that changes the text.
fn find_repair(
    document: &Document<'_>,
    finding: &Diagnostic,
    max_applicability: Applicability,
) -> Option<Vec<Edit>> {
    let (source, environment) = (document.source, document.environment);
    if finding.get_suggested_language().is_some() && environment.is_language_forced() {
        return None;
    }
    let edits = funge_lint::compute_fix_edits(
        source,
        finding,
        environment.get_configured_dialect(),
        max_applicability,
    )?;
    (funge_lint::apply_edits(source.bytes(), &edits) != source.bytes()).then_some(edits)
}

/// A flag or a directive would override `funge.toml`.
fn can_configure_language(document: &Document<'_>) -> bool {
    document.environment.has_config_file()
        && !document.environment.is_language_forced()
        && directives::parse_dialect(document.source.bytes()).language.is_none()
}

fn apply_edits(
    document: &Document<'_>,
    edits: &[Edit],
    language: Option<Language>,
) -> Result<Source, EditError> {
    let text = create_text(&funge_lint::apply_edits(document.source.bytes(), edits))?;
    Ok(document.environment.load_source(text, DialectChoice { language, ..Default::default() }))
}
