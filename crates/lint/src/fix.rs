//! Edits that resolve a finding.

use funge_core::DialectChoice;
use funge_core::analysis::Analysis;
use funge_core::syntax::directives::{self, Annotation, SettingKind};
use funge_core::{Language, Source};
use funge_fmt::Edit;

use crate::diagnostic::PendingFix;
use crate::directive_placement::{add_directive, find_directive_edit, preserves_behaviour};
use crate::{ConfigEdit, Diagnostic, Rule, create_minimal_suppressions};

/// Editors request fixes on each cursor move, and each candidate location for a directive costs an
/// analysis. Above this node count, suppressions go into `funge.toml` instead.
const MAX_NODES_FOR_DIRECTIVE: usize = 50_000;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fix {
    pub title: String,
    pub applicability: Applicability,
    pub change: Change,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Applicability {
    /// Proved to preserve behaviour, and deletes no text that the author wrote.
    Safe,
    /// Changes behaviour to what was most likely intended.
    Unsafe,
    /// Preserves behaviour, but requires the author's decision.
    Manual,
    /// Preserves behaviour, but deletes text that the author wrote.
    Destructive,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Change {
    /// Edits of the program's text, sorted and non-overlapping.
    Text(Vec<Edit>),
    Config(ConfigEdit),
}

/// All fixes for `diagnostic`, best first. Verifying an edit may take several analyses, so call
/// this on demand. `configured_dialect` comes from `funge.toml` and the file name.
pub fn compute_fixes(
    analysis: &Analysis,
    diagnostic: &Diagnostic,
    configured_dialect: DialectChoice,
) -> Vec<Fix> {
    let source = analysis.source();
    let mut fixes = Vec::new();
    for pending in &diagnostic.pending_fixes {
        match pending {
            PendingFix::Ready(fix) => fixes.push(fix.clone()),
            PendingFix::Blank => fixes.extend(create_blanking_fix(analysis, diagnostic)),
            &PendingFix::SetDialect(language) => {
                fixes.extend(create_dialect_directive_fix(source, language, configured_dialect));
            }
        }
    }
    fixes.extend(
        diagnostic.get_suggested_language().and_then(|it| create_language_config_fix(source, it)),
    );
    // A proof in the wrong dialect may not hold in the correct one.
    let may_add_directive =
        analysis.graph().len() <= MAX_NODES_FOR_DIRECTIVE && diagnostic.rule != Rule::WrongDialect;
    let options = analysis.derive_options();
    for (title, directive, config_edit) in list_suppressions(source, diagnostic) {
        let edit = may_add_directive
            .then(|| find_directive_edit(source, source.dialect(), &directive, &options));
        fixes.push(match edit.flatten() {
            Some(edit) => Fix::from_edits(title, Applicability::Manual, vec![edit]),
            None => create_config_fix(&title, config_edit),
        });
    }
    fixes
}

/// The fixes for `diagnostic` that edit only `funge.toml`, for a program whose text is read-only.
pub fn list_config_fixes(source: &Source, diagnostic: &Diagnostic) -> Vec<Fix> {
    let suppressions = list_suppressions(source, diagnostic)
        .map(|(title, _, edit)| create_config_fix(&title, edit));
    diagnostic
        .get_suggested_language()
        .and_then(|it| create_language_config_fix(source, it))
        .into_iter()
        .chain(suppressions)
        .collect()
}

/// The fixes that set `language`: first by directive, then in the configuration.
pub fn list_language_fixes(
    source: &Source,
    language: Language,
    configured_dialect: DialectChoice,
) -> Vec<Fix> {
    create_dialect_directive_fix(source, language, configured_dialect)
        .into_iter()
        .chain(create_language_config_fix(source, language))
        .collect()
}

/// `None` if a directive sets the language, because it would override the configuration.
fn create_language_config_fix(source: &Source, language: Language) -> Option<Fix> {
    let fix = create_config_fix(
        &format!("Set the dialect to {language}"),
        ConfigEdit::SetLanguage(language),
    );
    directives::parse_dialect(source.bytes()).language.is_none().then_some(fix)
}

/// The per-cell and the file-wide suppression, each as a title, a directive and a config edit.
fn list_suppressions(
    source: &Source,
    diagnostic: &Diagnostic,
) -> impl Iterator<Item = (String, String, ConfigEdit)> {
    let (rule, annotations) = (diagnostic.rule, create_minimal_suppressions(source, diagnostic));
    let cell_directive = Vec::from_iter(annotations.iter().map(Annotation::to_string)).join(" ");
    let suppressions = [
        (format!("Allow `{rule}` here"), cell_directive, ConfigEdit::AddAnnotations(annotations)),
        (
            format!("Allow `{rule}` in this file"),
            format!("allow({rule})"),
            ConfigEdit::IgnoreRule(rule),
        ),
    ];
    // Suppressing the truncation that determined the dialect would change the program's output.
    let is_suppressible = rule != Rule::UnusedAllow && !diagnostic.reports_inference(source);
    suppressions.into_iter().filter(move |_| is_suppressible)
}

/// The edits that `--fix` applies for `diagnostic`, from a fix with applicability up to `limit`.
pub fn compute_fix_edits(
    source: &Source,
    diagnostic: &Diagnostic,
    configured_dialect: DialectChoice,
    limit: Applicability,
) -> Option<Vec<Edit>> {
    let fix = diagnostic.pending_fixes.iter().find_map(|pending| match pending {
        PendingFix::Ready(fix) if fix.applicability <= limit => Some(fix.clone()),
        &PendingFix::SetDialect(language) if Applicability::Unsafe <= limit => {
            create_dialect_directive_fix(source, language, configured_dialect)
        }
        _ => None,
    });
    match fix?.change {
        Change::Text(edits) => Some(edits),
        Change::Config(_) => None,
    }
}

impl Fix {
    pub(crate) fn from_edits(
        title: impl Into<String>,
        applicability: Applicability,
        edits: Vec<Edit>,
    ) -> Self {
        Self { title: title.into(), applicability, change: Change::Text(edits) }
    }
}

fn create_blanking_fix(analysis: &Analysis, diagnostic: &Diagnostic) -> Option<Fix> {
    let ranges: Vec<_> = diagnostic.ranges().collect();
    let end = ranges.last()?.end;
    let edits = funge_fmt::blank_dead(analysis).take_while(|edit| edit.range.start < end);
    let contained_edits = edits.filter(|edit| {
        let index = ranges.partition_point(|range| range.end <= edit.range.start);
        ranges[index].start <= edit.range.start
    });
    let edits: Vec<Edit> = contained_edits.collect();
    (!edits.is_empty())
        .then(|| Fix::from_edits("Blank these dead cells", Applicability::Destructive, edits))
}

/// Replaces with spaces all tabs and control characters that provably behave as one. `None` unless
/// the character at `offset` is among them.
pub(crate) fn create_control_character_fix(
    analysis: &Analysis,
    offset: usize,
    applicability: Applicability,
) -> Option<PendingFix> {
    let edits: Vec<Edit> = funge_fmt::blank_controls(analysis).collect();
    let title = "Replace each tab or control character with one equivalent space";
    let covers_offset = edits.iter().any(|edit| edit.range.contains(&offset));
    covers_offset.then(|| PendingFix::Ready(Fix::from_edits(title, applicability, edits)))
}

fn create_config_fix(title: &str, config_edit: ConfigEdit) -> Fix {
    Fix {
        title: format!("{title}, in funge.toml"),
        applicability: Applicability::Manual,
        change: Change::Config(config_edit),
    }
}

fn create_dialect_directive_fix(
    source: &Source,
    language: Language,
    configured_dialect: DialectChoice,
) -> Option<Fix> {
    let choice = DialectChoice { language: Some(language), ..DialectChoice::default() };
    let dialect =
        choice.or(directives::parse_dialect(source.bytes())).or(configured_dialect).to_dialect();
    let mut settings =
        directives::parse_all(source.bytes()).into_iter().flat_map(|directive| directive.settings);
    let existing_setting = settings.find(
        |setting| matches!(setting.kind, SettingKind::Dialect(setting_choice) if setting_choice.language.is_some()),
    );
    let edit = match existing_setting {
        Some(setting) => Some(Edit::new(setting.range, language.name()))
            .filter(|edit| preserves_behaviour(source, dialect, edit, &Default::default())),
        None => add_directive(source, dialect, &format!("dialect={language}")),
    };
    let title = format!("Set the dialect to {language}");
    Some(Fix::from_edits(title, Applicability::Unsafe, vec![edit?]))
}
