use funge_core::{Language, Region};

use super::RuleDefinition;
use crate::context::Context;
use crate::manual::Page;
use crate::suppressions::Suppression;
use crate::{Diagnostic, Rule};

pub(super) const RULE: RuleDefinition = RuleDefinition {
    rule: Rule::UnusedAllow,
    // Unused suppressions are known only after filtering the other rules' findings.
    check: |_| Vec::new(),
    page: Page {
        summary: "A suppression in a directive or in `funge.toml` matches no finding.",
        details: "\
The finding has been fixed, or its code has moved. A stale suppression would hide a new finding. A
suppression is checked only if every rule that it names is enabled.",
        language: Language::Befunge93,
        reported_example: "12/.@  funge: allow-at(2,0 division-by-zero)",
        accepted_example: "10/.@  funge: allow-at(2,0 division-by-zero)",
    },
};

pub(crate) fn report_unused_suppression(
    context: &Context<'_>,
    suppression: &Suppression,
) -> Diagnostic {
    let cells = match suppression.cells {
        Region::UNBOUNDED => "in this file".to_owned(),
        cells => format!("at {cells}"),
    };
    let (span, origin) = match &suppression.source_range {
        Some(range) => (context.get_text_span(range.clone()), "the directive"),
        None => (context.get_cell_span(suppression.cells.min), "funge.toml"),
    };
    let message =
        format!("`{}` is allowed {cells}, but finds nothing there", suppression.selector.name());
    Diagnostic::new(RULE.rule, span, message).with_help(format!(
        "remove the suppression from {origin}, or correct it if the code has moved"
    ))
}
