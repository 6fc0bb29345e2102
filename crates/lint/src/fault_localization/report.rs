//! Builds the diagnostic for a localized fault.

use super::{Anomaly, LocalizedFault, RepairEvidence};
use crate::context::Context;
use crate::diagnostic::PendingFix;
use crate::{Applicability, Diagnostic, Fix, Rule};

/// The rules that report an [`Anomaly::Failure`].
const FAILURE_RULES: [Rule; 7] = [
    Rule::OutOfBoundsAccess,
    Rule::UnknownFingerprint,
    Rule::UnloadedInstruction,
    Rule::UnbalancedBlock,
    Rule::UnknownInstruction,
    Rule::DivisionByZero,
    Rule::SilentInfiniteLoop,
];
/// The rules that report the other anomalies, or the consequences of unreachable code.
const CONSEQUENCE_RULES: [Rule; 12] = [
    Rule::FailingTest,
    Rule::UnreachableCode,
    Rule::MismatchedAddress,
    Rule::MissingValue,
    Rule::UnreachableExit,
    Rule::StrayWrap,
    Rule::StackUnderflow,
    Rule::StackGrows,
    Rule::ConstantBranch,
    Rule::WrappingString,
    Rule::UnpairedAccess,
    Rule::NoExit,
];

impl LocalizedFault {
    /// `action` describes the repair in the imperative: "put `>` here".
    pub(crate) fn to_diagnostic(
        &self,
        context: &Context<'_>,
        rule: Rule,
        message: &str,
        action: &str,
    ) -> Diagnostic {
        let title = action[..1].to_uppercase() + &action[1..];
        let fix = Fix::from_edits(title, Applicability::Unsafe, vec![self.edit.clone()]);
        let span = context.get_cell_span(self.repair.position());
        let finding = match self.evidence {
            RepairEvidence::PassesTests => {
                Diagnostic::new(rule, span, format!("{message}, so a test does not pass"))
                    .with_help(format!("{action}; all tests then pass"))
            }
            RepairEvidence::RemovesAnomaly(anomaly, cell) => {
                let (consequence, label) = anomaly.describe_consequence();
                let anomaly_span = Some(context.get_cell_span(cell)).filter(|it| *it != span);
                Diagnostic::new(rule, span, format!("{message}, so {consequence}"))
                    .with_related(anomaly_span, label)
                    .with_help(format!("if the program's behaviour is incorrect, {action}"))
            }
        };
        let finding = finding.with_fix(self.is_high_confidence.then_some(PendingFix::Ready(fix)));
        let failure_rules = if self.removes_failures { &FAILURE_RULES[..] } else { &[] };
        Diagnostic { is_localized_fault: true, ..finding }
            .with_explained_rules(failure_rules)
            .with_explained_rules(&CONSEQUENCE_RULES)
    }
}

impl Anomaly {
    /// Returns the consequence clause of the message, and the label of the anomaly's cell.
    fn describe_consequence(self) -> (&'static str, &'static str) {
        match self {
            Self::Failure => {
                ("the instruction pointer leaves its intended path", "the failure occurs here")
            }
            Self::UnreachedExit => ("an exit is never reached", "no path leads here"),
            Self::UnreachedTurn | Self::UnreachedCode => {
                ("some code is never reached", "no path leads here")
            }
            Self::WrapIntoCode => {
                ("the instruction pointer wraps into unrelated code", "execution continues here")
            }
            Self::Wrap => {
                ("the instruction pointer wraps around the edge", "execution continues here")
            }
            Self::WrappingString => ("a string wraps around the edge", "the string continues here"),
            Self::Crossing => (
                "the instruction pointer crosses unrelated code",
                "this is executed both horizontally and vertically",
            ),
            Self::Retraced => (
                "the instruction pointer retraces the same code",
                "this is executed in two directions or modes",
            ),
            Self::ValueSkippingLoop => {
                ("a loop prints only every other value", "this pops the value that it tests")
            }
            Self::Underflow => ("the stack underflows", "this pops an empty stack"),
            Self::ConstantBranch => ("a branch condition is constant", "this branch"),
            Self::UnknownPath => ("the control flow cannot be determined", "it starts here"),
            Self::RedundantArrow => ("an arrow is redundant", "this arrow"),
        }
    }
}
