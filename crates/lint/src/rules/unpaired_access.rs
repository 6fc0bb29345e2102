use funge_core::Language;
use funge_core::analysis::AccessKind;
use rustc_hash::FxHashSet;

use super::RuleDefinition;
use crate::context::Context;
use crate::diagnostic::collect_limited;
use crate::manual::Page;
use crate::{Diagnostic, Rule};

pub(super) const RULE: RuleDefinition = RuleDefinition {
    rule: Rule::UnpairedAccess,
    check: check_program,
    page: Page {
        summary: "A cell is written but never used, or a blank one is read but never written.",
        details: "\
The write has no effect, and the read always yields 32. That may be leftover debugging code, or an
idiom for pushing a space; otherwise the address is wrong.",
        language: Language::Befunge93,
        reported_example: "&:09p.@",
        accepted_example: "&09p09g.@",
    },
};

fn check_program(context: &Context<'_>) -> Vec<Diagnostic> {
    let variables = context.get_variables();
    let mut seen = FxHashSet::default();
    let unpaired = variables.accesses.iter().filter(|&&access| {
        let is_blank = context.source.get_byte(access.cell).is_none_or(|byte| byte == b' ');
        (access.kind == AccessKind::Write || is_blank)
            && variables.is_unpaired(context, access)
            && !variables.may_be_paired(context, access)
            && seen.insert(access.cell)
    });
    collect_limited(unpaired.map(|access| {
        Diagnostic::new(RULE.rule, context.get_node_span(access.node), access.describe_unpaired())
            .with_help("if this is intended as a variable, check its address")
    }))
}
