use funge_core::syntax::dialect::WordType;
use funge_core::{Dialect, Language, Vector};

use super::RuleDefinition;
use crate::characters::describe_cell;
use crate::context::Context;
use crate::fault_localization::Anomaly;
use crate::manual::Page;
use crate::{Diagnostic, Rule};

pub(super) const RULE: RuleDefinition = RuleDefinition {
    rule: Rule::UnreachableExit,
    check: check_program,
    page: Page {
        summary: "The program has an `@` or a `q`, but no run can reach one.",
        details: "\
The program was written to terminate, but runs forever. Either the path to the exit is broken, or
the loop's exit condition is constant, as when a counter is never decremented.

A non-terminating program without any exit produces only the hint `no-exit`. A program that prints
a counter and terminates only when the counter overflows is not reported.",
        language: Language::Befunge93,
        reported_example: "3>:.:#v_@\n ^    <",
        accepted_example: "3>:.1-:#v_@\n ^      <",
    },
};

fn check_program(context: &Context<'_>) -> Vec<Diagnostic> {
    let mut losses = context.analysis.precision_losses().iter();
    let can_terminate =
        context.analysis.for_all_interpreters().graph().nodes().any(|(_, it)| it.may_terminate)
            || losses.any(|loss| loss.is_other_interpreter_only && loss.cause.hides_paths());
    let anomalies = (!can_terminate && context.has_all_normal_paths())
        .then(|| context.get_anomalies())
        .flatten();
    let finding = anomalies.and_then(|anomalies| {
        let exit = anomalies.find_cells_with(&[Anomaly::UnreachedExit]).next()?;
        let name = describe_cell(context.source.get_byte(exit)?.into());
        let get_distance = |cell: &Vector| (cell.x - exit.x).abs() + (cell.y - exit.y).abs();
        let branch = anomalies.find_cells_with(&[Anomaly::ConstantBranch]).min_by_key(get_distance);
        if branch.is_some() && terminates_by_overflow(context) {
            return None;
        }
        let finding = match branch {
            Some(branch) => {
                let message = format!("this condition is constant, so the program never reaches its {name}");
                Diagnostic::new(RULE.rule, context.get_cell_span(branch), message)
                    .with_label("this always takes the same branch")
                    .with_related(context.get_cell_span(exit), "this is never reached")
                    .with_help("check that the loop changes the value that is tested, and keeps a copy of it")
            }
            None => Diagnostic::new(RULE.rule, context.get_cell_span(exit), format!("no run reaches this {name}, so the program never ends"))
                .with_help("add a path to this exit, or remove it if the infinite loop is intended"),
        };
        Some(finding.with_explained_rules(&[Rule::NoExit, Rule::ConstantBranch, Rule::StackGrows]))
    });
    finding.into_iter().collect()
}

/// Whether the program prints output and would terminate by overflow with 32-bit words.
fn terminates_by_overflow(context: &Context<'_>) -> bool {
    let dialect = Dialect { word: WordType::I32, ..context.source.dialect() };
    let trace = context.get_trace();
    let has_no_repeated_underflow = trace.steps.iter().all(|step| step.underflow_count <= 1);
    has_no_repeated_underflow
        && !trace.output.is_empty()
        && Context::new(&context.reanalyze(dialect)).can_terminate()
}
