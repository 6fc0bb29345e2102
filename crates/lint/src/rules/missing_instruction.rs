use funge_core::Language;

use super::RuleDefinition;
use crate::characters::describe_cell;
use crate::context::Context;
use crate::fault_localization::Repair;
use crate::manual::Page;
use crate::{Diagnostic, Rule};

pub(super) const RULE: RuleDefinition = RuleDefinition {
    rule: Rule::MissingInstruction,
    check: check_program,
    page: Page {
        summary: "An arrow, `#`, `:` or quote seems to be missing from a blank cell.",
        details: "\
The program has unreachable code, executes code backwards, wraps into unrelated code or underflows
the stack. Correct programs have such anomalies too, so the rule tries filling one blank cell, and
fires only if that removes them.

If one repair is clearly the best, `--fix --unsafe-fixes` applies it.",
        language: Language::Befunge93,
        reported_example: r#"0"olleh" :#,_@"#,
        accepted_example: r#"0"olleh">:#,_@"#,
    },
};

fn check_program(context: &Context<'_>) -> Vec<Diagnostic> {
    let finding = context.get_localized_fault().and_then(|fault| {
        let Repair::Fill(cell, byte) = fault.repair else { return None };
        let name = describe_cell(byte.into());
        let message = format!("{name} seems to be missing here");
        Some(fault.to_diagnostic(context, RULE.rule, &message, &format!("put {name} at {cell}")))
    });
    finding.into_iter().collect()
}
