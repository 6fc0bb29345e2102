//! The results of the analysis other than the control-flow graph and the cell classes.

use std::fmt;

use super::budgets::MAX_LISTED_TARGETS;
use super::{NodeId, ValueSet};
use crate::vm::RuntimeWarning;
use crate::vm::fingerprints::Fingerprint;
use crate::vm::step::Arithmetic;
use crate::{Region, Vector};

/// The direction of a data access to Funge-space.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum AccessKind {
    /// A load, as by `g` or `'`.
    Read,
    /// A store, as by `p` or `s`.
    Write,
}

/// The cells that the instruction at one node may read or write as data.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Access {
    /// The node of the accessing instruction.
    pub node: NodeId,
    /// A node has at most one access of each kind.
    pub kind: AccessKind,
    /// Regions within the playfield that cover every target. Most are single cells.
    pub targets: Vec<Region>,
    /// `false` if neither coordinate could be bounded, so that `targets` is imprecise.
    pub is_bounded: bool,
    /// The values that may be read or stored.
    pub values: ValueSet,
}

impl Access {
    /// Whether one of `targets` contains `position`.
    pub fn may_access(&self, position: Vector) -> bool {
        self.targets.iter().any(|target| target.contains(position))
    }

    #[inline]
    pub(super) fn add_target(&mut self, target: Region) {
        if self.targets.iter().any(|existing| existing.contains_region(&target)) {
            return;
        }
        self.targets.retain(|existing| !target.contains_region(existing));
        self.targets.push(target);
        if self.targets.len() > MAX_LISTED_TARGETS {
            let bounds =
                self.targets.drain(..).fold(target, |bounds, existing| bounds.union(&existing));
            self.targets.push(bounds);
        }
    }
}

/// A file that the instruction at one node may use.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileAccess {
    /// The node of the instruction that names the file.
    pub node: NodeId,
    /// The operation on the file.
    pub action: FileAction,
    /// The path as the program specifies it; `None` unless it is constant.
    pub name: Option<Vec<u8>>,
    /// Whether the storage offset may be nonzero at `node`.
    pub has_storage_offset: bool,
}

/// The operation of a [`FileAccess`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileAction {
    /// `i` loads the file into Funge-space.
    Load,
    /// `o` saves a region of Funge-space to the file.
    Save,
    /// FILE's `O` opens the file.
    Open,
}

/// An observation from a concrete run. Only the first per node and category is recorded.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Event {
    /// The node at which the event occurred.
    pub node: NodeId,
    /// The observed operation and its values.
    pub kind: EventKind,
    /// The run that produced it; `None` if every run does, before any input or random choice.
    pub witness: Option<Witness>,
    /// Whether it occurs on every execution of `node`, in every run that the analysis followed.
    /// Computed only for accesses outside the playfield and zero divisors; otherwise `false`.
    pub is_unconditional: bool,
}

/// The input and seed that reproduce a run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Witness {
    /// The bytes supplied on standard input.
    pub input: Vec<u8>,
    /// The seed of the random number generator.
    pub seed: u64,
}

/// The operation that an [`Event`] records.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EventKind {
    /// A warning that the VM reported.
    RuntimeWarning(RuntimeWarning),
    /// A `/` or `%` by zero.
    ZeroDivisor {
        /// Division or remainder.
        operation: Arithmetic,
        /// The left operand.
        dividend: i64,
    },
    /// A `/` or `%` with a negative operand and a remainder, where rounding matters.
    NegativeDivision {
        /// Division or remainder.
        operation: Arithmetic,
        /// The dividend.
        a: i64,
        /// The divisor.
        b: i64,
    },
    /// A result that does not fit in 32 bits.
    WideResult {
        /// Addition, subtraction or multiplication.
        operation: Arithmetic,
        /// The left operand.
        a: i64,
        /// The right operand.
        b: i64,
    },
    /// The event's node wrote a value outside 0..=127, and it was read back. Recorded once per
    /// [`ValueWidth`] of the value.
    ReadBack {
        /// The position written.
        cell: Vector,
        /// The value before truncation to the cell type.
        value: i64,
        /// The value after truncation.
        stored_value: i64,
        /// The node that read `stored`.
        reader: NodeId,
    },
}

/// The narrowest cell type that can represent a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum ValueWidth {
    /// 0 to 127.
    Ascii,
    /// -128 to -1.
    SignedByte,
    /// 128 to 255.
    UnsignedByte,
    /// Any other value that fits in `i32`.
    Bits32,
    /// A value that does not fit in `i32`.
    Bits64,
}

impl ValueWidth {
    /// The narrowest width whose range contains `value`.
    #[inline]
    pub fn from_value(value: i64) -> Self {
        match value {
            0..=127 => Self::Ascii,
            -128..0 => Self::SignedByte,
            128..=255 => Self::UnsignedByte,
            _ if i32::try_from(value).is_ok() => Self::Bits32,
            _ => Self::Bits64,
        }
    }
}

/// An approximation that leaves some cells unproved rather than dead.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PrecisionLoss {
    /// The position of the instruction responsible.
    pub position: Vector,
    /// What the analysis could not determine.
    pub cause: LossCause,
    /// The cells that it leaves unproved.
    pub scope: Region,
    /// Whether it applies only to other interpreters; the runs under funge were followed.
    pub is_other_interpreter_only: bool,
}

/// The reason for a [`PrecisionLoss`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LossCause {
    /// The address of a read has no bound.
    UnboundedRead,
    /// The address of a write has no bound.
    UnboundedWrite,
    /// A write with an imprecise address or value may modify code.
    UnknownCode {
        /// The cell on an execution path that may be overwritten.
        cell: Vector,
    },
    /// The operand of `j` is unknown.
    UnknownJump,
    /// The new delta, such as the operand of `x`, is unknown.
    UnknownDelta,
    /// The count of `k` is unknown.
    UnknownIterationCount,
    /// The set of loaded fingerprints is unknown.
    UnknownFingerprint,
    /// The target of a call or a jump, or the number of its arguments, is unknown.
    UnknownTarget,
    /// The return address of a subroutine is unknown.
    UnknownReturn,
    /// The instruction may fail and reflect, and the program has no handler for that.
    UnhandledFailure,
    /// The instruction requests a fingerprint that funge does not implement.
    MissingFingerprint {
        /// The fingerprint's name, encoded in base 256.
        id: i64,
    },
    /// An edge case of `k`, such as `k#` or `kk`, on which interpreters differ.
    IterateEdgeCase,
    /// A `#`, `'` or `s` skips across the edge of the text, where interpreters differ.
    SkipAcrossEdge,
    /// Interpreters differ in the cells that a fingerprint instruction accesses.
    AmbiguousFingerprintInstruction,
    /// The stack stack is used while MODE's queue mode or invert mode is on.
    StackMode,
    /// An `i` may load unknown code.
    FileLoad,
    /// A budget of the analysis was exhausted, or the analysis was cancelled.
    BudgetExhausted,
    /// The program was not analysed at all.
    TooLarge,
}

impl LossCause {
    /// Whether the IP may take a path that the graph does not contain.
    pub fn hides_paths(self) -> bool {
        !matches!(self, Self::UnboundedRead | Self::UnboundedWrite)
    }
}

/// A clause in which "it" is the instruction responsible: "it may load code from a file".
impl fmt::Display for LossCause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::UnboundedRead => f.write_str("the cell that it reads could not be bounded"),
            Self::UnboundedWrite => f.write_str("the cell that it writes could not be bounded"),
            Self::UnknownCode { cell } => write!(f, "it may overwrite the code at {cell}"),
            Self::UnknownJump => f.write_str("the distance of its jump is not known"),
            Self::UnknownDelta => f.write_str("the delta that it sets is not known"),
            Self::UnknownIterationCount => f.write_str("its iteration count is not known"),
            Self::UnknownFingerprint => {
                f.write_str("the fingerprints that it leaves loaded are not known")
            }
            Self::UnknownTarget => f.write_str("its target address is not known"),
            Self::UnknownReturn => f.write_str("its return address is not known"),
            Self::UnhandledFailure => {
                f.write_str("it may fail and reflect, and what runs after that is not known")
            }
            Self::MissingFingerprint { id } => {
                write!(
                    f,
                    "another interpreter may have the fingerprint {}",
                    Fingerprint::format_id(*id)
                )
            }
            Self::IterateEdgeCase => f.write_str("interpreters differ on this use of `k`"),
            Self::SkipAcrossEdge => {
                f.write_str("it may skip across the edge of the text, where interpreters differ")
            }
            Self::AmbiguousFingerprintInstruction => {
                f.write_str("interpreters disagree on the cells that it uses")
            }
            Self::StackMode => f.write_str("it runs under a mode of the MODE fingerprint"),
            Self::FileLoad => f.write_str("it may load code from a file"),
            Self::BudgetExhausted => f.write_str("the analysis exhausted its step budget there"),
            Self::TooLarge => f.write_str("it starts a program that is too large to analyse"),
        }
    }
}
