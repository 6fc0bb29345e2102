use funge_core::Language;
use funge_core::analysis::{Event, EventKind};
use funge_core::vm::RuntimeWarning;
use funge_core::vm::fingerprints::{FINGERPRINTS, Fingerprint};

use super::RuleDefinition;
use crate::context::{Context, describe_witness};
use crate::diagnostic::collect_limited;
use crate::manual::Page;
use crate::{Diagnostic, Rule};

pub(super) const RULE: RuleDefinition = RuleDefinition {
    rule: Rule::UnknownFingerprint,
    check: check_program,
    page: Page {
        summary: "`(` or `)` names a fingerprint that funge does not have.",
        details: "\
The instruction reflects. A name is pushed backwards and followed by its length, so `ROMA` is
`\"AMOR\"4(`.",
        language: Language::Befunge98,
        reported_example: r#""ROMA"4(M.@"#,
        accepted_example: r#""AMOR"4(M.@"#,
    },
};

fn check_program(context: &Context<'_>) -> Vec<Diagnostic> {
    let failures = context.find_events_by_cell(|event| match event.kind {
        EventKind::RuntimeWarning(RuntimeWarning::UnknownFingerprint { id }) => Some(id),
        _ => None,
    });
    collect_limited(failures.iter().map(|&(event, id)| create_finding(context, event, id)))
}

fn create_finding(context: &Context<'_>, event: &Event, id: i64) -> Diagnostic {
    let name = Fingerprint::format_id(id);
    let help = match find_similar_fingerprint(&name) {
        Some(suggestion) => {
            format!("for {}, write `{}`", suggestion.name, format_load_code(suggestion))
        }
        None => "check the name and its length, or use an interpreter that has it".to_owned(),
    };
    let message = format!("funge has no fingerprint {name}");
    Diagnostic::new(RULE.rule, context.get_node_span(event.node), message)
        .with_label("this reflects")
        .with_note(describe_witness(event))
        .with_help(help)
        .with_explained_rules(&[
            Rule::UnloadedInstruction,
            Rule::SilentInfiniteLoop,
            Rule::UnreachableCode,
            Rule::UnreachableExit,
            Rule::StrayWrap,
            Rule::MissingValue,
        ])
}

/// The Funge-98 code that loads `fingerprint`.
fn format_load_code(fingerprint: &Fingerprint) -> String {
    format!("\"{}\"{}(", fingerprint.name.chars().rev().collect::<String>(), fingerprint.name.len())
}

fn find_similar_fingerprint(name: &str) -> Option<&'static Fingerprint> {
    let name = name.to_ascii_uppercase();
    FINGERPRINTS
        .iter()
        .copied()
        .find(|it| it.name == name || it.name.chars().rev().eq(name.chars()))
}
