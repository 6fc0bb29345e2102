use super::define::{fixed, fixed_or_reflect, stack_or_reflect};
use super::operands::{Outcome, shift_bits};
use crate::vm::Context;

fingerprint! { "IMTH" "Integer mathematics":
    b'A' "Average" (... n) -> (average) => stack_or_reflect(|cx| reduce_values(cx, compute_average));
    b'B' "Absolute value" (a) -> ("|a|") => pure!(a => a.wrapping_abs());
    b'C' "Multiply by 100" (a) -> ("a*100") => linear!(a => a.wrapping_mul(100));
    b'D' "Step towards zero" (a) -> (b) => pure!(a => a - a.signum());
    b'E' "Multiply by 10000" (a) -> ("a*10000") => linear!(a => a.wrapping_mul(10_000));
    b'F' "Factorial, but 0 for 0" (n) -> ("n!") => fixed_or_reflect(1, 1, compute_factorial);
    b'G' "Sign" (a) -> (sign) => pure!(a => a.signum());
    b'H' "Multiply by 1000" (a) -> ("a*1000") => linear!(a => a.wrapping_mul(1000));
    b'I' "Step away from zero" (a) -> (b) => pure!(a => a.wrapping_add(a.signum()));
    b'L' "Shift left" (a n) -> ("a<<n") => pure!(a n => shift_bits(a, n));
    b'N' "Minimum" (... n) -> (min)
        => stack_or_reflect(|cx| reduce_values(cx, |values, _| values.iter().copied().min()));
    b'R' "Shift right" (a n) -> ("a>>n") => pure!(a n => shift_bits(a, n.saturating_neg()));
    b'S' "Sum" (... n) -> (sum)
        => stack_or_reflect(|cx| reduce_values(cx, |values, _| Some(sum_values(values) as i64)));
    b'T' "Multiply by 10" (a) -> ("a*10") => linear!(a => a.wrapping_mul(10));
    b'U' "Output without a sign" (a) -> () => fixed(1, 0, output_unsigned);
    b'X' "Maximum" (... n) -> (max)
        => stack_or_reflect(|cx| reduce_values(cx, |values, _| values.iter().copied().max()));
    b'Z' "Negate" (a) -> ("-a") => linear!(a => a.wrapping_neg());
}

/// The factorial of this or any larger number has 64 factors of two, and wraps to 0.
const MIN_ZERO_FACTORIAL_INPUT: u64 = 66;

/// Pops a count and that many values. One zero represents all values below the stack's bottom.
fn reduce_values(cx: &mut Context<'_>, combine: fn(&[i64], u64) -> Option<i64>) -> Outcome {
    let Some(count) = cx.pop_count() else { return Ok(false) };
    let values = cx.pop_values(count.min(cx.vm.thread.stack.len() as u64 + 1))?;
    cx.push_or_reflect(combine(&values, count).map(|result| [result]))
}

fn sum_values(values: &[i64]) -> i128 {
    values.iter().copied().map(i128::from).sum()
}

fn compute_average(values: &[i64], count: u64) -> Option<i64> {
    Some((sum_values(values) / i128::from(count.max(1))) as i64)
}

fn compute_factorial(cx: &mut Context<'_>) -> Outcome {
    let Some(count) = cx.pop_count() else { return Ok(false) };
    cx.push(
        (1..=count.min(MIN_ZERO_FACTORIAL_INPUT) as i64).reduce(i64::wrapping_mul).unwrap_or(0),
    );
    Ok(true)
}

fn output_unsigned(cx: &mut Context<'_>) -> Outcome {
    let value = cx.pop();
    cx.print(format!("{} ", cx.to_unsigned(value)))
}
