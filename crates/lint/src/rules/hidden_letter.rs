use funge_core::vm::fingerprints::Fingerprint;
use funge_core::{Language, Vector};

use super::RuleDefinition;
use crate::context::Context;
use crate::fault_localization::Anomaly;
use crate::manual::Page;
use crate::{Diagnostic, Rule, prose};

pub(super) const RULE: RuleDefinition = RuleDefinition {
    rule: Rule::HiddenLetter,
    check: check_program,
    page: Page {
        summary: "A later fingerprint shadows an instruction of an earlier one, which is then never used.",
        details: "\
If two fingerprints define the same instruction, the one loaded last takes precedence: after STRN
is loaded, `C` compares strings instead of calling a SUBR subroutine. The rule fires if none of
the earlier fingerprint's instructions is ever executed, and code that uses them is unreachable.

Load the fingerprints in the opposite order, or unload the later one with `)` first.",
        language: Language::Befunge98,
        reported_example: "\"RBUS\"4(\"NRTS\"4(&021C.@\n\n>2*1R",
        accepted_example: "\"NRTS\"4(\"RBUS\"4(&021C.@\n\n>2*1R",
    },
};

fn check_program(context: &Context<'_>) -> Vec<Diagnostic> {
    let graph = context.graph;
    let bindings = || graph.nodes().flat_map(|(id, _)| graph.bindings(id)).flatten();
    if bindings().next().is_none() || !context.has_all_normal_paths() {
        return Vec::new();
    }
    let mut shadowed = context
        .get_trace()
        .steps
        .iter()
        .flat_map(|step| step.shadowed_bindings.iter().map(move |it| (step, it)));
    let finding = shadowed.find_map(|(step, shadowed_binding)| {
        let fingerprint = shadowed_binding.fingerprint;
        let is_used = bindings().any(|it| std::ptr::eq(it.fingerprint, fingerprint));
        let unreached = (!is_used).then(|| find_unreached_instruction(context, fingerprint))??;
        let active_binding = graph
            .find_nodes_at(step.position)
            .into_iter()
            .find_map(|id| *graph.bindings(id).first()?)?;
        let (instruction, name) = (char::from(step.instruction), fingerprint.name);
        let message = format!(
            "this runs {}'s `{instruction}`, which shadows {name}'s",
            active_binding.fingerprint.name
        );
        let finding = Diagnostic::new(RULE.rule, context.get_cell_span(step.position), message)
            .with_label(format!(
                "this is \"{}\", not \"{}\"",
                active_binding.semantic.name, shadowed_binding.semantic.name
            ))
            .with_related(context.get_cell_span(unreached), "no path leads here")
            .with_help(format!("load {name} after {}", active_binding.fingerprint.name));
        Some(finding.with_explained_rules(&[
            Rule::UnreachableCode,
            Rule::UnreachableExit,
            Rule::SilentInfiniteLoop,
            Rule::MissingValue,
        ]))
    });
    finding.into_iter().collect()
}

/// The position of an instruction of `fingerprint` that is adjacent to unreachable code.
fn find_unreached_instruction(context: &Context<'_>, fingerprint: &Fingerprint) -> Option<Vector> {
    let source = context.source;
    let unreached = context.get_anomalies()?.find_cells_with(&[Anomaly::UnreachedCode]);
    let mut adjacent_cells = unreached.flat_map(|cell| Vector::CARDINALS.map(|delta| cell + delta));
    adjacent_cells.find(|&cell| {
        source.get_offset(cell).is_some_and(|offset| {
            fingerprint.semantics.iter().any(|it| it.opcode == source.bytes()[offset])
                && !prose::is_in_word(source.bytes(), offset)
                && !context.may_be_executed(cell)
        })
    })
}
