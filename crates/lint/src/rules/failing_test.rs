use funge_core::syntax::instruction::{Instruction, Kind};
use funge_core::{Language, Vector};

use super::RuleDefinition;
use crate::context::{Context, quote_bytes};
use crate::manual::Page;
use crate::test_runs::{Outcome, TestRun};
use crate::{Diagnostic, Rule};

pub(super) const RULE: RuleDefinition = RuleDefinition {
    rule: Rule::FailingTest,
    check: check_program,
    page: Page {
        summary: "On one of its tests, the program prints a wrong output or never terminates.",
        details: "\
The finding is located at a cell whose repair makes the tests pass, if a brief search finds one.
Otherwise it is at the instruction that prints the first wrong byte, or in the infinite loop. It
is omitted if another warning may be the cause.

A run that exceeds the step budget or needs a permission is not reported, nor is output that
depends on the seed or the arguments. A test without an expected output fails only if it enters an
infinite loop without input or output. Exit statuses are not compared.",
        language: Language::Befunge93,
        reported_example: "&:+.@",
        accepted_example: "&:*.@",
    },
};

/// The input and the expected output of the test that the rule's examples have.
pub(crate) const EXAMPLE_TEST: (&str, &str) = ("7", "49 ");

fn check_program(context: &Context<'_>) -> Vec<Diagnostic> {
    let finding = context.tests.find_failure().and_then(|run| match &run.outcome {
        Outcome::WrongOutput { offset, actual } => {
            report_wrong_output(context, run, *offset, actual)
        }
        Outcome::Hang { cycle } => Some(report_hang(context, run, cycle)),
        _ => None,
    });
    finding.into_iter().collect()
}

fn report_wrong_output(
    context: &Context<'_>,
    run: &TestRun<'_>,
    offset: usize,
    actual: &[u8],
) -> Option<Diagnostic> {
    let (matched, expected) = run.test.expected_output.as_ref()?.split_at(offset);
    let (actual_text, expected_text) = (quote_bytes(actual), quote_bytes(expected));
    let (difference, label) = match (actual, expected) {
        ([], _) => (format!("ends without printing {expected_text}"), "the program exits here"),
        (_, []) => (format!("prints {actual_text} after its expected output"), "this prints it"),
        _ => (
            format!("prints {actual_text} instead of {expected_text}"),
            "this prints the first wrong byte",
        ),
    };
    let line_number = 1 + matched.iter().filter(|&&byte| byte == b'\n').count();
    let column_number = 1 + matched.iter().rev().take_while(|&&byte| byte != b'\n').count();
    let span = context.get_cell_span(run.replay.last_position);
    let finding = Diagnostic::new(RULE.rule, span, format!("{} {difference}", run.describe_test()))
        .with_label(label)
        .with_note(format!("the output differs from line {line_number}, column {column_number}"))
        .with_help(
            "`funge test --repair` searches for a fix; if this output is intended, run `funge test --bless`",
        );
    Some(finding)
}

fn report_hang(context: &Context<'_>, run: &TestRun<'_>, cycle: &[Vector]) -> Diagnostic {
    let is_branch = |cell: &Vector| {
        let instruction =
            context.source.get_byte(*cell).and_then(|it| Instruction::lookup(it.into()));
        instruction.is_some_and(|it| it.kind == Kind::Branch)
    };
    let crossing = context
        .get_anomalies()
        .and_then(|anomalies| cycle.iter().copied().filter(|&it| anomalies.is_crossing(it)).min());
    let (position, label, help) = match (crossing, cycle.iter().copied().filter(is_branch).max()) {
        (Some(crossing), _) => (
            crossing,
            "the loop executes this instruction of a perpendicular path",
            "move one of the paths so that they cross at a blank, or skip this cell with `#`",
        ),
        (None, Some(branch)) => (
            branch,
            "this never takes the branch that leaves the loop",
            "check that the loop changes the value that is tested",
        ),
        (None, None) => (
            cycle.iter().copied().min().unwrap_or(run.replay.last_position),
            "the instruction pointer loops from here",
            "put an `@` or an arrow on its path",
        ),
    };
    let message = format!("{} never ends", run.describe_test());
    Diagnostic::new(RULE.rule, context.get_cell_span(position), message)
        .with_label(label)
        .with_help(help)
}
