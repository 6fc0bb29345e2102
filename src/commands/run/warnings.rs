//! Run-time warnings, filtered by the program's suppressions.

use funge_core::syntax::directives::Annotation;
use funge_core::vm::{ValueWarning, messages};
use funge_core::{Source, Vector};
use funge_lint::Rule;

/// `None` if the corresponding lint rule is suppressed at the responsible instruction.
pub fn describe_warning(
    source: &Source,
    annotations: &[Annotation],
    position: Vector,
    warning: ValueWarning,
) -> Option<String> {
    let message = messages::describe_value_warning(source, warning);
    let (rule, cell) = match warning {
        ValueWarning::TruncatedValue { .. } => (Rule::ValueTruncated, position),
        ValueWarning::SignChanged { writer, .. } => (Rule::ValueTruncated, writer),
        ValueWarning::Overflow { .. } => (Rule::WordOverflow, position),
        ValueWarning::RemainderByZero => (Rule::DivisionByZero, position),
        ValueWarning::RepeatedEofRead { .. } => (Rule::EndOfInput, position),
        ValueWarning::IgnoredMinusSign { .. } => return Some(message),
    };
    (!funge_lint::is_suppressed(source, annotations, rule, cell)).then(|| match warning {
        // Hashes, random-number generators and byte counters wrap intentionally.
        ValueWarning::Overflow { .. } | ValueWarning::SignChanged { .. } => {
            format!("{message} (if intended, add the directive `funge: allow({rule})`)")
        }
        _ => message,
    })
}
