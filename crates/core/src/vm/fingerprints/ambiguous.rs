//! Fingerprint instructions on which interpreters differ in ways that can affect control flow. The
//! manual's table of ambiguous points has the details.

use super::Binding;

/// Pairs of a fingerprint name and its opcodes. An empty string matches every opcode.
const AMBIGUOUS_RESULTS: &[(&str, &str)] = &[
    ("DATE", ""),
    ("FIXP", ""),
    ("FRTH", "L"),
    ("MODU", "MU"),
    ("REXP", ""),
    ("STRN", "C"),
    ("SUBR", "J"),
    ("TOYS", "JO"),
    ("TURT", "U"),
];
const AMBIGUOUS_OFFSETS: &[(&str, &str)] = &[("FILE", "O"), ("SETS", "GW"), ("TOYS", "W")];

impl Binding {
    /// Whether interpreters differ on this instruction's result or on its addressing.
    pub fn is_ambiguous(self) -> bool {
        self.is_listed_in(AMBIGUOUS_RESULTS) || self.has_ambiguous_offset()
    }

    /// Whether interpreters differ on adding the storage offset to this instruction's address.
    pub fn has_ambiguous_offset(self) -> bool {
        self.is_listed_in(AMBIGUOUS_OFFSETS)
    }

    fn is_listed_in(self, table: &[(&str, &str)]) -> bool {
        table.iter().any(|&(name, opcodes)| {
            name == self.fingerprint.name
                && (opcodes.is_empty() || opcodes.as_bytes().contains(&self.semantic.opcode))
        })
    }
}
