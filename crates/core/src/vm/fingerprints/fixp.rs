use std::f64::consts::PI;

use super::define::fixed;
use super::operands::Outcome;
use crate::vm::Context;

fingerprint! { "FIXP" "Mathematics; degrees and ratios are in ten-thousandths":
    b'A' "And" (a b) -> ("a&b") => pure!(a b => a & b);
    b'B' "Arc cosine" (ratio) -> (angle) => pure!(n => compute_angle(n, f64::acos));
    b'C' "Cosine" (angle) -> (ratio) => pure!(n => compute_ratio(n, f64::cos));
    b'D' "Random number from 0 up to, but not, n" (n) -> (r) => fixed(1, 1, push_random);
    b'I' "Sine" (angle) -> (ratio) => pure!(n => compute_ratio(n, f64::sin));
    b'J' "Arc sine" (ratio) -> (angle) => pure!(n => compute_angle(n, f64::asin));
    b'N' "Negate" (a) -> ("-a") => pure!(a => a.wrapping_neg());
    b'O' "Or" (a b) -> ("a|b") => pure!(a b => a | b);
    b'P' "Multiply by pi" (a) -> ("a*pi") => pure!(a => (a as f64 * PI) as i64);
    b'Q' "Square root, rounded" (a) -> (root) => pure!(a => round_sqrt(a));
    b'R' "Power" (a b) -> ("a**b") => pure!(a b => compute_power(a, b));
    b'S' "Sign" (a) -> (sign) => pure!(a => a.signum());
    b'T' "Tangent" (angle) -> (ratio) => pure!(n => compute_ratio(n, f64::tan));
    b'U' "Arc tangent" (ratio) -> (angle) => pure!(n => compute_angle(n, f64::atan));
    b'V' "Absolute value" (a) -> ("|a|") => pure!(a => a.wrapping_abs());
    b'X' "Exclusive or" (a b) -> ("a^b") => pure!(a b => a ^ b);
}

const SCALE: f64 = 10_000.0;

fn compute_angle(ratio: i64, function: fn(f64) -> f64) -> i64 {
    (function(ratio as f64 / SCALE).to_degrees() * SCALE).round() as i64
}

fn compute_ratio(angle: i64, function: fn(f64) -> f64) -> i64 {
    (function((angle as f64 / SCALE).to_radians()) * SCALE).round() as i64
}

fn round_sqrt(value: i64) -> i64 {
    value.checked_isqrt().map_or(0, |root| root + i64::from(value - root * root > root))
}

fn compute_power(base: i64, exponent: i64) -> i64 {
    if exponent < 0 && base.unsigned_abs() != 1 {
        return 0;
    }
    // `wrapping_pow` takes an exponent of 32 bits, and a^(h*2^32 + l) = (a^(2^32))^h * a^l.
    let exponent = exponent.unsigned_abs();
    let high_power =
        base.wrapping_pow(1 << 16).wrapping_pow(1 << 16).wrapping_pow((exponent >> 32) as u32);
    high_power.wrapping_mul(base.wrapping_pow(exponent as u32))
}

fn push_random(cx: &mut Context<'_>) -> Outcome {
    let limit = cx.pop();
    let magnitude = cx.vm.get_rng()?.u64(..limit.unsigned_abs().max(1));
    cx.push(magnitude as i64 * limit.signum());
    Ok(true)
}
