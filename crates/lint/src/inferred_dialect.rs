//! Connects dialect inference to the rules.

use funge_core::syntax::directives::Annotation;
use funge_core::syntax::{Evidence, EvidenceKind};
use funge_core::{DialectChoice, Source, Text};
use funge_dialect::{Screening, TestCase, infer_dialect};

use crate::context::Context;
use crate::diagnostic::PendingFix;
use crate::{Diagnostic, Rule, RuleSelection, is_suppressed};

/// Like [`infer_dialect`], but ignores a truncation that is suppressed in a directive, in `rules`
/// or in `annotations`. Such a program relies on 8-bit cells.
pub fn infer_source(
    text: Text,
    choice: DialectChoice,
    screening: Screening,
    rules: RuleSelection,
    annotations: &[Annotation],
    load_tests: impl FnOnce() -> Vec<TestCase>,
) -> Source {
    let source = infer_dialect(text, choice, screening, load_tests);
    let is_intended = source.evidence().is_some_and(|Evidence { position, kind }| {
        let rule = get_rule(kind);
        rule == Rule::ValueTruncated
            && (rules.is_ignored(rule) || is_suppressed(&source, annotations, rule, position))
    });
    match is_intended {
        true => Source::new(source.text().clone(), choice.to_dialect()).with_guessed_dialect(true),
        false => source,
    }
}

/// The rule that reports evidence of this `kind` when the dialect is explicitly `93`.
fn get_rule(kind: EvidenceKind) -> Rule {
    match kind {
        EvidenceKind::CodeOutsidePlayfield | EvidenceKind::DataOutsidePlayfield => {
            Rule::CodeOutsidePlayfield
        }
        EvidenceKind::WideValue { .. } => Rule::ValueTruncated,
        EvidenceKind::StoreOutsidePlayfield { .. } => Rule::OutOfBoundsAccess,
        EvidenceKind::Funge98Instruction { .. } => Rule::WrongDialect,
    }
}

/// The finding that reports the evidence for an inferred dialect, if it belongs to `rule`. All
/// other findings apply to the inferred dialect, so this one explains none of them.
pub(crate) fn report_inference(context: &Context<'_>, rule: Rule) -> Option<Diagnostic> {
    let evidence = context.source.evidence().filter(|it| get_rule(it.kind) == rule)?;
    let (Evidence { position, kind }, language) = (evidence, context.language);
    let reader = match kind {
        EvidenceKind::WideValue { reader, .. } => Some(context.get_cell_span(reader)),
        _ => None,
    };
    let finding = Diagnostic::new(rule, context.get_cell_span(position), format!("{kind}, so it will not run on `bef`"))
        .with_label(format!("dialect {language} is inferred from this"))
        .with_related(reader, "it is read back here")
        .with_help(format!(
            "to pin the dialect, write `funge: dialect={language}` in unreachable cells, or `dialect = \"{language}\"` in funge.toml"
        ));
    Some(finding.with_fix(PendingFix::SetDialect(language)))
}

impl Diagnostic {
    /// Whether this finding reports the evidence from which the dialect of `source` was inferred.
    pub fn reports_inference(&self, source: &Source) -> bool {
        source
            .evidence()
            .is_some_and(|it| (get_rule(it.kind), it.position) == (self.rule, self.position))
    }
}
