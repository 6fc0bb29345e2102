use funge_core::Language;

use super::RuleDefinition;
use crate::context::Context;
use crate::fault_localization::Repair;
use crate::manual::Page;
use crate::{Diagnostic, Rule};

pub(super) const RULE: RuleDefinition = RuleDefinition {
    rule: Rule::MisalignedRow,
    check: check_program,
    page: Page {
        summary: "An arrow or branch is misaligned by one column with its target in another row.",
        details: "\
Inserting or deleting a character shifts the rest of its row, including every arrow that other
rows target. The rule tries shifting part of a row by one cell, and fires if that makes
unreachable code reachable, or stops the IP from crossing unrelated code.

If one repair is clearly the best, `--fix --unsafe-fixes` applies it. If a character was deleted
by mistake, restore it instead.",
        language: Language::Befunge93,
        reported_example: "&#v_1.@\n   >2.@\n  @",
        accepted_example: "&#v_1.@\n  >2.@",
    },
};

fn check_program(context: &Context<'_>) -> Vec<Diagnostic> {
    let finding = context.get_localized_fault().and_then(|fault| {
        let (side, action) = match fault.repair {
            Repair::RemoveBlank(cell) => ("right", format!("remove the blank at {cell}")),
            Repair::InsertBlank(cell) => ("left", format!("insert a cell at {cell}")),
            Repair::Fill(..) => return None,
        };
        let message = format!("from here on, this row seems to be one cell too far {side}");
        Some(fault.to_diagnostic(context, RULE.rule, &message, &action))
    });
    finding.into_iter().collect()
}
