use super::define::fixed;
use super::operands::Outcome;
use crate::vm::Context;

fingerprint! { "CPLI" "Complex integers, the real part under the imaginary":
    b'A' "Add" (a b c d) -> ("a+c" "b+d") => pure!(a b c d => a.wrapping_add(c), b.wrapping_add(d));
    b'D' "Divide" (a b c d) -> (re im) => fixed(4, 2, divide_complex);
    b'M' "Multiply" (a b c d) -> (re im) => pure!(a b c d =>
        a.wrapping_mul(c).wrapping_sub(b.wrapping_mul(d)),
        a.wrapping_mul(d).wrapping_add(b.wrapping_mul(c)));
    b'O' "Output" (re im) -> () => fixed(2, 0, output_complex);
    b'S' "Subtract" (a b c d) -> ("a-c" "b-d")
        => pure!(a b c d => a.wrapping_sub(c), b.wrapping_sub(d));
    b'V' "Absolute value" (re im) -> (n)
        => pure!(re im => (square(re) + square(im)).isqrt() as i64);
}

fn square(value: i64) -> u128 {
    u128::from(value.unsigned_abs()).pow(2)
}

fn divide_complex(cx: &mut Context<'_>) -> Outcome {
    let [a, b, c, d] = cx.pop_array().map(i128::from);
    let norm = (c * c).wrapping_add(d * d);
    let numerators = [(a * c).wrapping_add(b * d), (b * c).wrapping_sub(a * d)];
    cx.push_all(numerators.map(|numerator| numerator.checked_div(norm).unwrap_or(0) as i64));
    Ok(true)
}

fn output_complex(cx: &mut Context<'_>) -> Outcome {
    let [real, imaginary] = cx.pop_array();
    cx.print(format!("{real}{imaginary:+}i "))
}
