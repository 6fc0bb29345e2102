use funge_core::Language;
use funge_core::analysis::FileAction;

use super::RuleDefinition;
use crate::context::Context;
use crate::diagnostic::collect_limited;
use crate::manual::Page;
use crate::{Diagnostic, Rule};

pub(super) const RULE: RuleDefinition = RuleDefinition {
    rule: Rule::FileOffset,
    check: check_program,
    page: Page {
        summary: "`i` or `o` is used while `{` has moved the storage offset.",
        details: "\
Interpreters disagree on whether the address of the region is relative to the storage offset, so
the file is loaded to, or saved from, different cells.",
        language: Language::Befunge98,
        reported_example: "0{0900\"a\"#@i@",
        accepted_example: "0900\"a\"#@i@",
    },
};

fn check_program(context: &Context<'_>) -> Vec<Diagnostic> {
    let files = context.analysis.file_accesses().iter();
    let offset_accesses = files.filter(|it| {
        it.has_storage_offset
            && it.action != FileAction::Open
            && context.is_normally_reachable(it.node)
    });
    collect_limited(offset_accesses.map(|file| {
        let message = "interpreters disagree on whether the storage offset applies to this address";
        Diagnostic::new(RULE.rule, context.get_node_span(file.node), message)
            .with_help("load and save files outside any `{` block")
    }))
}
