//! The instructions common to FPSP and FPDP, generic over the precision.

use super::define::{fixed, formula, stack};
use super::operands::Outcome;
use super::stack_operation::pop_operands;
use super::{Operands, Semantic};
use crate::vm::Context;

/// The stack representation of a floating-point number.
pub(super) trait Precision {
    const WORD_COUNT: u8;
    /// Decodes the first `WORD_COUNT` of `values`, which are ordered top last.
    fn read(values: &[i64]) -> f64;
    fn write(values: &mut [i64], number: f64);
}

pub(super) const fn make_semantics<P: Precision>() -> [Semantic; 21] {
    let width = P::WORD_COUNT;
    let double_width = 2 * width;
    semantics! {
        b'A' "Add" ((a) (b)) -> (("a+b")) => formula(false, double_width, width, |it| apply_binary::<P>(it, |a, b| a + b));
        b'B' "Sine" ((radians)) -> ((x)) => formula(false, width, width, |it| apply_unary::<P>(it, f64::sin));
        b'C' "Cosine" ((radians)) -> ((x)) => formula(false, width, width, |it| apply_unary::<P>(it, f64::cos));
        b'D' "Divide" ((a) (b)) -> (("a/b")) => formula(false, double_width, width, |it| apply_binary::<P>(it, |a, b| a / b));
        b'E' "Arc sine" ((x)) -> ((radians)) => formula(false, width, width, |it| apply_unary::<P>(it, f64::asin));
        b'F' "From an integer" (n) -> ((x)) => formula(false, 1, width, from_integer::<P>);
        b'G' "Arc tangent" ((x)) -> ((radians)) => formula(false, width, width, |it| apply_unary::<P>(it, f64::atan));
        b'H' "Arc cosine" ((x)) -> ((radians)) => formula(false, width, width, |it| apply_unary::<P>(it, f64::acos));
        b'I' "To an integer, towards zero" ((x)) -> (n) => formula(false, width, 1, to_integer::<P>);
        b'K' "Natural logarithm" ((x)) -> ((log)) => formula(false, width, width, |it| apply_unary::<P>(it, f64::ln));
        b'L' "Logarithm to base 10" ((x)) -> ((log))
            => formula(false, width, width, |it| apply_unary::<P>(it, f64::log10));
        b'M' "Multiply" ((a) (b)) -> (("a*b")) => formula(false, double_width, width, |it| apply_binary::<P>(it, |a, b| a * b));
        b'N' "Negate" ((x)) -> (("-x")) => formula(false, width, width, |it| apply_unary::<P>(it, |x| -x));
        b'P' "Output" ((x)) -> () => fixed(width, 0, output_float::<P>);
        b'Q' "Square root" ((x)) -> ((root)) => formula(false, width, width, |it| apply_unary::<P>(it, f64::sqrt));
        b'R' "From a string" ({s}) -> ((x)) => stack(parse_float::<P>);
        b'S' "Subtract" ((a) (b)) -> (("a-b")) => formula(false, double_width, width, |it| apply_binary::<P>(it, |a, b| a - b));
        b'T' "Tangent" ((radians)) -> ((x)) => formula(false, width, width, |it| apply_unary::<P>(it, f64::tan));
        b'V' "Absolute value" ((x)) -> (("|x|")) => formula(false, width, width, |it| apply_unary::<P>(it, f64::abs));
        b'X' "Exponential" ((x)) -> (("e**x")) => formula(false, width, width, |it| apply_unary::<P>(it, f64::exp));
        b'Y' "Power" ((a) (b)) -> (("a**b")) => formula(false, double_width, width, |it| apply_binary::<P>(it, f64::powf));
    }
}

fn apply_unary<P: Precision>(operands: &mut Operands, function: fn(f64) -> f64) {
    let result = function(P::read(operands));
    P::write(operands, result);
}

fn apply_binary<P: Precision>(operands: &mut Operands, function: fn(f64, f64) -> f64) {
    let result = function(P::read(operands), P::read(&operands[P::WORD_COUNT.into()..]));
    P::write(operands, result);
}

fn from_integer<P: Precision>(operands: &mut Operands) {
    let number = operands[0] as f64;
    P::write(operands, number);
}

fn to_integer<P: Precision>(operands: &mut Operands) {
    operands[0] = P::read(operands) as i64;
}

fn parse_float<P: Precision>(cx: &mut Context<'_>) -> Outcome {
    let parsed = fast_float2::parse_partial(cx.pop_text()?.trim_ascii_start());
    let mut values = Operands::default();
    P::write(&mut values, parsed.map_or(0.0, |(number, _)| number));
    cx.push_all(values.into_iter().take(P::WORD_COUNT.into()));
    Ok(true)
}

fn output_float<P: Precision>(cx: &mut Context<'_>) -> Outcome {
    let number = P::read(&pop_operands(cx, P::WORD_COUNT.into()));
    cx.print(format!("{number:.6} ").to_ascii_lowercase())
}
