use funge_core::Language;
use funge_core::syntax::directives::{Annotation, Setting, SettingKind};

use super::RuleDefinition;
use crate::context::Context;
use crate::diagnostic::collect_limited;
use crate::manual::Page;
use crate::{Diagnostic, Rule, Selector};

pub(super) const RULE: RuleDefinition = RuleDefinition {
    rule: Rule::InvalidNote,
    check: check_program,
    page: Page {
        summary: "A `funge:` directive names a dialect, a rule or a value that does not exist.",
        details: "\
The setting is ignored, so the file is checked and run with other settings than its author
specified.",
        language: Language::Befunge93,
        reported_example: "1.@  funge: dialect=89",
        accepted_example: "1.@  funge: dialect=98",
    },
};

/// The reason why `setting` is ignored, or `None` if it is valid.
pub fn get_ignore_reason(setting: &Setting) -> Option<String> {
    match &setting.kind {
        SettingKind::Invalid(reason) => Some(reason.clone()),
        SettingKind::Suppression(rule)
        | SettingKind::Annotation(Annotation::Suppression { rule, .. }) => {
            rule.parse::<Selector>().err().map(|error| error.to_string())
        }
        SettingKind::Dialect(_)
        | SettingKind::Annotation(Annotation::Name { .. } | Annotation::Array { .. }) => None,
    }
}

fn check_program(context: &Context<'_>) -> Vec<Diagnostic> {
    let settings = context.directives.iter().flat_map(|directive| &directive.settings);
    let findings = settings.filter_map(|setting| {
        let reason = get_ignore_reason(setting)?;
        let span = context.get_text_span(setting.range.clone());
        let finding =
            Diagnostic::new(RULE.rule, span, format!("this setting is ignored: {reason}"));
        Some(finding.with_help("after `funge:`, write `dialect=NAME`, `allow(RULE, ...)`, `allow-at(X,Y RULE)` or `name(X,Y NAME)`"))
    });
    collect_limited(findings)
}
