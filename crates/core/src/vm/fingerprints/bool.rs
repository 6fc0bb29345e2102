fingerprint! { "BOOL" "Bitwise logic":
    b'A' "And" (a b) -> ("a&b") => pure!(a b => a & b);
    b'N' "Not" (a) -> ("~a") => pure!(a => !a);
    b'O' "Or" (a b) -> ("a|b") => pure!(a b => a | b);
    b'X' "Exclusive or" (a b) -> ("a^b") => pure!(a b => a ^ b);
}
