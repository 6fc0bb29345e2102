use funge_core::analysis::EventKind;
use funge_core::vm::RuntimeWarning;
use funge_core::{Language, Vector};

use super::RuleDefinition;
use crate::context::Context;
use crate::diagnostic::collect_limited;
use crate::manual::Page;
use crate::{Diagnostic, Rule, prose};

pub(super) const RULE: RuleDefinition = RuleDefinition {
    rule: Rule::OutOfBoundsAccess,
    check: check_program,
    page: Page {
        summary: "A `g` or `p` accesses a cell outside the playfield.",
        details: "\
`g` then pushes 0 and `p` stores nothing. `bef` also prints a warning to standard error, and other
interpreters wrap the address, grow the playfield or crash. Both instructions pop y first and then
x; the two are easily swapped.

The rule fires if the access occurs in every run, or if every possible address is out of bounds.
An address that is out of bounds only for some input is not reported.",
        language: Language::Befunge93,
        reported_example: "7055*p055*g.@",
        accepted_example: "7064*p064*g.@",
    },
};

fn check_program(context: &Context<'_>) -> Vec<Diagnostic> {
    let Some(playfield) = context.source.playfield() else { return Vec::new() };
    // `unknown-instruction` reports a `g` or `p` in an executed comment.
    let is_in_word = |id| {
        let offset = context.source.get_offset(context.graph[id].position);
        offset.is_some_and(|offset| prose::is_in_word(context.source.bytes(), offset))
    };
    let accesses = context.find_events_by_cell(|event| match event.kind {
        _ if event.witness.is_some() && !event.is_unconditional || is_in_word(event.node) => None,
        EventKind::RuntimeWarning(RuntimeWarning::OutOfBoundsRead { target }) => {
            Some((target, "`g` reads", "gives 0"))
        }
        EventKind::RuntimeWarning(RuntimeWarning::OutOfBoundsWrite { target }) => {
            Some((target, "`p` writes", "stores nothing"))
        }
        _ => None,
    });
    // Negative coordinates and coordinates above the maximum have different causes.
    let (negative, too_large): (Vec<_>, Vec<_>) =
        accesses.into_iter().partition(|(_, (target, ..))| target.x < 0 || target.y < 0);
    let findings = [negative, too_large].into_iter().filter_map(|group| {
        let (&(event, (target, action, outcome)), duplicates) = group.split_first()?;
        let message =
            format!("{action} {target}, outside the {} playfield", context.format_playfield_size());
        let Vector { x, y, .. } = playfield.max;
        let is_swapped = playfield.contains(Vector::xy(target.y, target.x));
        let swap_note = "y is the top value and x the one under it; swapped, they would lie inside";
        let help = format!(
            "keep x within 0 to {x} and y within 0 to {y}, or use dialect 98, which has no edge"
        );
        let finding = Diagnostic::new(RULE.rule, context.get_node_span(event.node), message)
            .with_label(format!("this {outcome}"))
            .with_duplicates(duplicates.iter().map(|(event, _)| context.get_node_span(event.node)))
            .with_note(is_swapped.then(|| swap_note.to_owned()));
        Some(finding.with_help(help))
    });
    collect_limited(findings)
}
