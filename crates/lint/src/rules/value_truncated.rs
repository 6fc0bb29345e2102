use funge_core::analysis::{AccessKind, Event, EventKind};
use funge_core::syntax::dialect::CellType;
use funge_core::vm::Stop;
use funge_core::{Dialect, Language};
use rustc_hash::FxHashSet;

use super::RuleDefinition;
use crate::context::{Context, format_dialect_help};
use crate::diagnostic::PendingFix;
use crate::manual::Page;
use crate::sample;
use crate::{Diagnostic, Rule};

pub(super) const RULE: RuleDefinition = RuleDefinition {
    rule: Rule::ValueTruncated,
    check: check_program,
    page: Page {
        summary: "A value outside the cell's range is stored and read back.",
        details: "\
A Befunge-93 cell is one signed byte, so `p` preserves only -128 to 127: 200 is read back as -56,
and 10000 as 16. Most later interpreters have wider cells, and many programs rely on that.

Set the dialect to `93-wide`, keep the value on the stack, or split it across several cells. The
rule does not fire if a trial run has the same output with wide cells, or if the value is out of
range only for some input.",
        language: Language::Befunge93,
        reported_example: r#""d":*01p01g.@"#,
        accepted_example: r#""d"01p01g:*.@"#,
    },
};

fn check_program(context: &Context<'_>) -> Vec<Diagnostic> {
    let writes = context.analysis.accesses().iter().filter(|it| it.kind == AccessKind::Write);
    let constant_writers: FxHashSet<_> =
        writes.filter(|it| it.values.as_constant().is_some()).map(|it| it.node).collect();
    let truncations = context.find_events_by_cell(|event| match event.kind {
        EventKind::ReadBack { value, stored_value: stored, reader, .. }
            if value != stored
                && (event.witness.is_none() || constant_writers.contains(&event.node)) =>
        {
            Some((value, stored, reader))
        }
        _ => None,
    });
    let Some((&(event, (value, stored, reader)), duplicates)) = truncations.split_first() else {
        return Vec::new();
    };
    let only_loses_sign = truncations.iter().all(|(_, (value, ..))| (-128..256).contains(value));
    if is_output_unaffected(context, event, only_loses_sign) {
        return Vec::new();
    }
    let (min, max) = context.source.dialect().cell.get_value_range();
    let message = format!("{value} is stored in a cell, and is read back as {stored}");
    let finding = Diagnostic::new(RULE.rule, context.get_node_span(event.node), message)
        .with_label(format!("a cell holds {min} to {max}"))
        .with_related(context.get_node_span(reader), &format!("this reads {stored}"))
        .with_duplicates(duplicates.iter().map(|(event, _)| context.get_node_span(event.node)));
    vec![
        match context.language {
            Language::Befunge93 => finding
                .with_help(format!(
                    "for 64-bit cells, {}",
                    format_dialect_help(Language::Befunge93Wide)
                ))
                .with_fix(PendingFix::SetDialect(Language::Befunge93Wide))
                .with_explained_rules(&[Rule::ExceedsPlayfield]),
            _ => finding.with_help("keep the value on the stack, or set `cell` to i64"),
        }
        .with_explained_rules(&[
            Rule::MissingInstruction,
            Rule::MisalignedRow,
            Rule::CellWidth,
        ]),
    ]
}

/// Whether the output is the same with 64-bit cells. Some programs store bytes only to print them,
/// or truncate intentionally to split a number.
fn is_output_unaffected(context: &Context<'_>, event: &Event, only_loses_sign: bool) -> bool {
    let dialect = context.source.dialect();
    let run_with_cell_type = |cell| {
        sample::run_in_dialect(context.source, Dialect { cell, ..dialect }, event.witness.as_ref())
    };
    let narrow_outcome = run_with_cell_type(dialect.cell);
    let is_conclusive = matches!(narrow_outcome.stop, Stop::Exited(_)) || only_loses_sign;
    is_conclusive
        && !narrow_outcome.output.is_empty()
        && narrow_outcome == run_with_cell_type(CellType::I64)
}
