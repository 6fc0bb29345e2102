use funge_core::Language;
use funge_core::analysis::EventKind;
use funge_core::vm::RuntimeWarning;

use super::RuleDefinition;
use super::wrapping_string::attribute_to_unclosed_string;
use crate::context::{Context, describe_witness};
use crate::manual::Page;
use crate::stray_paths::attribute_to_stray_path;
use crate::{Diagnostic, Rule};

pub(super) const RULE: RuleDefinition = RuleDefinition {
    rule: Rule::UnloadedInstruction,
    check: check_program,
    page: Page {
        summary: "An instruction from `A` to `Z` is executed that no loaded fingerprint defines.",
        details: "\
In Funge-98, `A` to `Z` reflect until a fingerprint binds them. Either the fingerprint was not
loaded on this path, or the IP has entered a comment or string. To reflect intentionally, use `r`.",
        language: Language::Befunge98,
        reported_example: "#@M.@",
        accepted_example: r#""AMOR"4(M.@"#,
    },
};

fn check_program(context: &Context<'_>) -> Vec<Diagnostic> {
    // A witness has no permissions, so some fingerprints fail to load for it.
    let is_never_loaded = |id| context.graph.bindings(id).iter().all(Option::is_none);
    let failures = context.find_events_by_cell(|event| match event.kind {
        EventKind::RuntimeWarning(RuntimeWarning::UnloadedInstruction { opcode: instruction })
            if event.witness.is_none()
                || context.is_source_value(event.node, instruction.into())
                    && is_never_loaded(event.node) =>
        {
            Some(char::from(instruction))
        }
        _ => None,
    });
    let Some((&(event, instruction), duplicates)) = failures.split_first() else {
        return Vec::new();
    };
    let message = format!("`{instruction}` is executed, but no loaded fingerprint defines it");
    let finding = Diagnostic::new(RULE.rule, context.get_node_span(event.node), message)
        .with_label("this reflects")
        .with_related(context.find_last_turn(event.node), "the instruction pointer comes from here")
        .with_duplicates(duplicates.iter().map(|(event, _)| context.get_node_span(event.node)))
        .with_note(describe_witness(event))
        .with_help("load its fingerprint first, as `\"AMOR\"4(` loads ROMA; to reflect, use `r`");
    let finding = attribute_to_stray_path(context, event.node, finding);
    let finding = attribute_to_unclosed_string(context, event.node, finding);
    vec![finding.with_explained_rules(&[
        Rule::SilentInfiniteLoop,
        Rule::UnreachableCode,
        Rule::UnreachableExit,
        Rule::StrayWrap,
        Rule::MissingValue,
    ])]
}
