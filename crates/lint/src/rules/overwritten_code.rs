use funge_core::analysis::AccessKind;
use funge_core::syntax::instruction::{Instruction, Op};
use funge_core::{Language, Vector};
use rustc_hash::FxHashSet;

use super::RuleDefinition;
use crate::context::Context;
use crate::manual::Page;
use crate::trace::StepStatistics;
use crate::{Diagnostic, Rule};

pub(super) const RULE: RuleDefinition = RuleDefinition {
    rule: Rule::OverwrittenCode,
    check: check_program,
    page: Page {
        summary: "An array overflows into an instruction, and the stored data is then executed.",
        details: "\
One `p` fills consecutive cells of a row or column, exceeds the unused region, and overwrites
code. The rule fires if a short run does that and then executes the cell. A program that generates
a whole sequence of instructions and executes it is not reported.

The rule also fires if a failing test replaces an instruction with a value that is not one, and
then executes the cell.",
        language: Language::Befunge93,
        reported_example: "0>:9\\2p1+:9-#v_v\n ^           <\n    @.1        <",
        accepted_example: "0>:9\\2p1+:3-#v_v\n ^           <\n    @.1        <",
    },
};

/// The minimum number of data cells that must precede the overwritten instruction.
const MIN_ARRAY_LENGTH: i64 = 2;

fn check_program(context: &Context<'_>) -> Vec<Diagnostic> {
    let finding = report_array_overflow(context).or_else(|| report_overwrite_in_test(context));
    let explained_rules = [
        Rule::UnknownInstruction,
        Rule::UnloadedInstruction,
        Rule::SilentInfiniteLoop,
        Rule::UnreachableExit,
        Rule::SelfModifying,
        Rule::MissingValue,
    ];
    finding.map(|it| it.with_explained_rules(&explained_rules)).into_iter().collect()
}

fn report_overwrite_in_test(context: &Context<'_>) -> Option<Diagnostic> {
    let run = context.tests.find_failure()?;
    let overwritten = run.replay.overwritten_code?;
    let (cell, value) = (overwritten.cell, overwritten.value);
    let message =
        format!("this overwrites the code at {cell} with {value}, which is then executed");
    let finding = Diagnostic::new(RULE.rule, context.get_cell_span(overwritten.writer), message)
        .with_related(context.get_cell_span(cell), "this is overwritten, and then run")
        .with_note(format!("this happens in {}, which fails", run.describe_test()))
        .with_help("store the data in an unused region");
    Some(finding)
}

fn report_array_overflow(context: &Context<'_>) -> Option<Diagnostic> {
    let mut writes = context.analysis.accesses().iter().filter(|it| it.kind == AccessKind::Write);
    if writes.all(|write| matches!(write.targets[..], [one] if one.as_cell().is_some())) {
        return None;
    }
    let (source, trace) = (context.source, context.get_trace());
    let writes_by_writer: FxHashSet<(Vector, Vector)> = trace.writes.iter().copied().collect();
    let is_replaced = |delta: &&StepStatistics| {
        source
            .get_byte(delta.position)
            .is_some_and(|byte| byte != b' ' && byte != delta.instruction)
    };
    let replaced_cells: FxHashSet<Vector> =
        trace.steps.iter().filter(is_replaced).map(|it| it.position).collect();
    let overflow = trace.writes.iter().find(|&&(writer, cell)| {
        let is_data = |cell| {
            writes_by_writer.contains(&(writer, cell))
                && source.get_byte(cell).is_none_or(|it| it == b' ')
        };
        let ends_array =
            |delta: Vector| (1..=MIN_ARRAY_LENGTH).all(|distance| is_data(cell - delta * distance));
        // A fingerprint instruction that copies a region onto code does so intentionally.
        let get_instruction = || Instruction::lookup(source.get_byte(writer)?.into());
        get_instruction().is_some_and(|it| it.op == Op::Put)
            && replaced_cells.contains(&cell)
            && Vector::CARDINALS.into_iter().any(ends_array)
    });
    overflow.map(|&(writer, cell)| {
        Diagnostic::new(
            RULE.rule,
            context.get_cell_span(writer),
            format!("the array that this `p` fills overflows into the code at {cell}"),
        )
        .with_related(context.get_cell_span(cell), "this is overwritten, and then run")
        .with_help("move the array to a larger unused region, or reduce its length")
    })
}
