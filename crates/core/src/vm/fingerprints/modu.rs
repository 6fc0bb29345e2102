fingerprint! { "MODU" "Three kinds of remainder, each 0 for a zero divisor":
    b'M' "Remainder with the divisor's sign" (a b) -> (r) => pure!(a b => rem_floored(a, b));
    b'R' "Remainder with the dividend's sign" (a b) -> (r) => pure!(a b => rem_truncated(a, b));
    b'U' "Remainder without a sign" (a b) -> (r) => pure!(a b => rem_truncated(a, b).abs());
}

fn rem_truncated(a: i64, b: i64) -> i64 {
    a.checked_rem(b).unwrap_or(0)
}

fn rem_floored(a: i64, b: i64) -> i64 {
    let remainder = rem_truncated(a, b);
    if remainder != 0 && (remainder < 0) != (b < 0) { remainder + b } else { remainder }
}
