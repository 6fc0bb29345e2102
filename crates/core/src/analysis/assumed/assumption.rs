//! A claim about one instruction that the tests support, but that is not proved.

use std::fmt;

use crate::analysis::{AccessKind, PrecisionLoss, ValueSet};
use crate::{Region, Vector};

/// A claim about every execution of one instruction, which no test run contradicts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Assumption {
    /// The position of the instruction.
    pub position: Vector,
    /// What is assumed.
    pub kind: AssumptionKind,
    /// The precision loss that the assumption is meant to remove.
    pub loss: PrecisionLoss,
    /// Whether a test executed the instruction.
    pub is_executed: bool,
}

/// The claim of an [`Assumption`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum AssumptionKind {
    /// Every access of this kind is inside `region`.
    AccessWithin {
        /// Whether the claim is about the instruction's reads or its writes.
        kind: AccessKind,
        /// A declared array; otherwise the cells that the tests accessed, and the free cells into
        /// which that array can grow.
        region: Region,
    },
    /// Every value that the instruction stores is in the set.
    StoredValues(ValueSet),
    /// The instruction does not fail and reflect.
    NoFailure,
    /// The distances, deltas, targets and counts of one execution form one of these sequences.
    Operands(Vec<Vec<i64>>),
    /// The instruction returns to the innermost call.
    ReturnToCaller,
    /// The program runs as under funge, although interpreters may differ at the instruction.
    NoOtherInterpreter,
}

impl Assumption {
    /// The assumed region of the accesses of `kind` by the instruction at `position`.
    pub fn find_region(assumptions: &[Self], position: Vector, kind: AccessKind) -> Option<Region> {
        Self::iter_kinds_at(assumptions, position).find_map(|it| match *it {
            AssumptionKind::AccessWithin { kind: assumed_kind, region } if assumed_kind == kind => {
                Some(region)
            }
            _ => None,
        })
    }

    /// The sorted values that the instruction at `position` is assumed to use as its next operand,
    /// after the operands `prefix`. Empty if nothing is assumed.
    pub fn list_next_operands(assumptions: &[Self], position: Vector, prefix: &[i64]) -> Vec<i64> {
        let sequences = Self::iter_kinds_at(assumptions, position).flat_map(|it| match it {
            AssumptionKind::Operands(sequences) => &sequences[..],
            _ => &[],
        });
        let mut operands =
            Vec::from_iter(sequences.filter_map(|it| it.strip_prefix(prefix)?.first().copied()));
        operands.sort_unstable();
        operands.dedup();
        operands
    }

    pub(in crate::analysis) fn iter_kinds_at(
        assumptions: &[Self],
        position: Vector,
    ) -> impl Iterator<Item = &AssumptionKind> {
        assumptions.iter().filter(move |it| it.position == position).map(|it| &it.kind)
    }
}

/// A clause that names the position: "the instruction at (4, 2) does not fail".
impl fmt::Display for Assumption {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let position = self.position;
        match &self.kind {
            AssumptionKind::AccessWithin { kind, region } => {
                let noun = if *kind == AccessKind::Read { "read" } else { "write" };
                write!(f, "the {noun} at {position} ")?;
                match region.as_cell() {
                    Some(cell) => write!(f, "accesses only {cell}"),
                    None => write!(f, "stays within {} to {}", region.min, region.max),
                }
            }
            AssumptionKind::StoredValues(values) => {
                let values = Vec::from_iter(values.iter().map(|it| it.to_string()));
                write!(f, "the write at {position} stores only {}", values.join(" or "))
            }
            AssumptionKind::NoFailure => write!(f, "the instruction at {position} does not fail"),
            AssumptionKind::Operands(sequences) => {
                let format_sequence = |sequence: &Vec<i64>| match &sequence[..] {
                    [operand] => operand.to_string(),
                    _ => format!("{sequence:?}"),
                };
                let sequences = Vec::from_iter(sequences.iter().map(format_sequence)).join(" or ");
                write!(f, "the instruction at {position} has only the operands {sequences}")
            }
            AssumptionKind::ReturnToCaller => {
                write!(f, "the return at {position} goes to the innermost call")
            }
            AssumptionKind::NoOtherInterpreter => {
                write!(f, "the program runs as under funge; interpreters may differ at {position}")
            }
        }?;
        if self.is_executed { Ok(()) } else { f.write_str(" (no test executes it)") }
    }
}
