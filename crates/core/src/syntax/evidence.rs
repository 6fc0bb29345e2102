//! The observation from which a file's dialect was inferred.

use std::fmt;

use crate::Vector;

/// An operation of a trial run that strict Befunge-93 cannot perform.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Evidence {
    /// The cell to which `kind` refers.
    pub position: Vector,
    /// The operation that was observed.
    pub kind: EvidenceKind,
}

/// The limit of Befunge-93 that a trial run exceeded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EvidenceKind {
    /// The cell is outside the 80x25 playfield, and is executed.
    CodeOutsidePlayfield,
    /// The cell is text outside the 80x25 playfield, and `g` or `p` accesses it.
    DataOutsidePlayfield,
    /// The `p` in the cell stores a value that exceeds a signed byte, and it is read back.
    WideValue {
        /// The operand of the `p`.
        value: i64,
        /// The position of the instruction that reads it.
        reader: Vector,
    },
    /// The `p` in the cell stores a value that a `g` reads back.
    StoreOutsidePlayfield {
        /// The address, which is outside the text and the 80x25 playfield.
        target: Vector,
    },
    /// The cell is executed, and contains an instruction that only Funge-98 has.
    Funge98Instruction {
        /// The instruction's character.
        instruction: u8,
    },
}

impl fmt::Display for EvidenceKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::CodeOutsidePlayfield => {
                write!(f, "the program executes code outside the 80x25 playfield")
            }
            Self::DataOutsidePlayfield => {
                write!(f, "the program has data outside the 80x25 playfield")
            }
            Self::WideValue { value, .. } => {
                write!(f, "the program reads back {value}, which does not fit in an 8-bit cell")
            }
            Self::StoreOutsidePlayfield { target } => {
                write!(f, "the program stores a value at {target}, outside the 80x25 playfield")
            }
            Self::Funge98Instruction { instruction } => {
                write!(f, "the program executes `{}`, which only Funge-98 has", instruction as char)
            }
        }
    }
}
