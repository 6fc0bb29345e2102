use funge_core::Language;
use funge_core::analysis::EventKind;
use funge_core::syntax::dialect::WordType;

use super::RuleDefinition;
use crate::context::{Context, describe_witness};
use crate::manual::Page;
use crate::{Diagnostic, Rule};

pub(super) const RULE: RuleDefinition = RuleDefinition {
    rule: Rule::WordOverflow,
    check: check_program,
    page: Page {
        summary: "A result overflows 32 or 64 bits.",
        details: "\
The specifications require 32-bit values. `bef` uses a C `long`, which has 64 bits on Linux and
macOS and 32 on Windows; cfunge can be built with either width; bejit has 32. PyFunge has
arbitrary-precision integers, so a result beyond 64 bits overflows in funge but not in PyFunge.",
        language: Language::Befunge93,
        reported_example: r#""d":*:*:*.@"#,
        accepted_example: r#""d":*:*.@"#,
    },
};

fn check_program(context: &Context<'_>) -> Vec<Diagnostic> {
    report_64_bit_overflow(context)
        .or_else(|| report_32_bit_overflow(context))
        .into_iter()
        .collect()
}

fn report_64_bit_overflow(context: &Context<'_>) -> Option<Diagnostic> {
    let results = context.find_events_by_cell(|event| match event.kind {
        EventKind::WideResult { operation, a, b } if event.kind.is_overflow() => {
            Some(operation.apply(a, b, WordType::I64))
        }
        _ => None,
    });
    let (&(event, wrapped), duplicates) = results.split_first()?;
    let message = format!(
        "this overflows to {wrapped} in 64 bits, but not in PyFunge, whose integers are unbounded"
    );
    let finding = Diagnostic::new(RULE.rule, context.get_node_span(event.node), message)
        .with_label("more than 64 bits")
        .with_duplicates(duplicates.iter().map(|(event, _)| context.get_node_span(event.node)))
        .with_note(describe_witness(event));
    Some(finding.with_help("reduce the value earlier, or split it into several words"))
}

fn report_32_bit_overflow(context: &Context<'_>) -> Option<Diagnostic> {
    let results = context.find_events_by_cell(|event| match event.kind {
        EventKind::WideResult { operation, a, b } => {
            Some([WordType::I64, WordType::I32].map(|word| operation.apply(a, b, word)))
        }
        _ => None,
    });
    let (&(event, [result_64, result_32]), duplicates) = results.split_first()?;
    let message = format!(
        "this gives {result_64} in 64-bit bef and cfunge, but {result_32} in bejit and in bef on Windows"
    );
    let finding = Diagnostic::new(RULE.rule, context.get_node_span(event.node), message)
        .with_label("more than 32 bits")
        .with_duplicates(duplicates.iter().map(|(event, _)| context.get_node_span(event.node)))
        .with_note(describe_witness(event));
    Some(
        finding
            .with_help("reduce the value earlier, or document that the program requires 64 bits"),
    )
}
