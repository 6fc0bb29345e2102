use funge_core::Language;
use funge_core::analysis::NodeId;
use funge_core::vm::host::Permission;

use super::RuleDefinition;
use crate::context::Context;
use crate::diagnostic::collect_limited;
use crate::manual::Page;
use crate::{Diagnostic, Rule};

pub(super) const RULE: RuleDefinition = RuleDefinition {
    rule: Rule::NeedsPermission,
    check: check_program,
    page: Page {
        summary: "An instruction uses files, processes, the network or the environment.",
        details: "\
`funge run` denies the access unless the matching flag is passed, and the instruction then
reflects. No file can grant a permission.",
        language: Language::Befunge98,
        reported_example: r#"0"sl"=@"#,
        accepted_example: r#"0"sl",,@"#,
    },
};

fn check_program(context: &Context<'_>) -> Vec<Diagnostic> {
    let needs_any_permission =
        |id| context.language.is_98() && get_required_permission(context, id).is_some();
    let nodes = Vec::from_iter(context.find_nodes_by_cell(needs_any_permission));
    let findings = Permission::ALL.into_iter().filter_map(|permission| {
        let nodes =
            nodes.iter().filter(|&&id| get_required_permission(context, id) == Some(permission));
        let mut spans = nodes.map(|&id| context.get_node_span(id));
        let finding =
            Diagnostic::new(RULE.rule, spans.next()?, format!("this needs `{permission}`"));
        Some(
            finding.with_label("without it, this reflects").with_duplicates(spans).with_help(
                format!("if you trust the program, run it with `funge run {permission}`"),
            ),
        )
    });
    collect_limited(findings)
}

fn get_required_permission(context: &Context<'_>, id: NodeId) -> Option<Permission> {
    context.program().step(id).effects.permission.filter(|_| context.is_normally_reachable(id))
}
