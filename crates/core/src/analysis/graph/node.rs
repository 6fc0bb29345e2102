//! One state of the IP, and the facts known on entry to it.

use crate::Vector;
use crate::vm::step::{Cursor, Mode};

/// The index of a [`Node`] in its graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct NodeId(pub(super) u32);

impl NodeId {
    /// The node of the program's first step, if it takes one.
    pub const FIRST: Self = Self(0);
    pub(super) const NONE: Self = Self(u32::MAX);

    /// Nodes are numbered from 0 in the order of discovery.
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// A position, delta and mode in which the IP takes a step. Outside string mode, blanks and `;`
/// comments take no step, so they are part of the edges.
#[derive(Clone, Debug)]
pub struct Node {
    /// The cell that is executed.
    pub position: Vector,
    /// The delta on entry, before the instruction changes it.
    pub delta: Vector,
    /// Whether the IP is in string mode on entry.
    pub in_string: bool,
    /// A concrete run reached this node. Other nodes may be unreachable.
    pub is_witnessed: bool,
    /// A thread may terminate here.
    pub may_terminate: bool,
    /// After this step, a thread may find no further instruction on its line.
    pub may_loop_on_blanks: bool,
    /// The analysis could not follow every successor.
    pub has_unknown_successors: bool,
    /// A `g` or `p` here may access the playfield, or a divisor here may be nonzero.
    pub(in crate::analysis) may_succeed: bool,
    /// A `k` here may repeat another `k`.
    pub(in crate::analysis) has_nested_iterate: bool,
    /// The stack depth on entry.
    pub depth: DepthRange,
    instructions: [u64; 2],
    pub(super) successors: [NodeId; 2],
}

impl Node {
    pub(super) fn new(cursor: &Cursor) -> Self {
        Self {
            position: cursor.position,
            delta: cursor.delta,
            in_string: cursor.mode != Mode::Code,
            is_witnessed: false,
            may_terminate: false,
            may_loop_on_blanks: false,
            has_unknown_successors: false,
            may_succeed: false,
            has_nested_iterate: false,
            depth: DepthRange::EMPTY,
            instructions: [0; 2],
            successors: [NodeId::NONE; 2],
        }
    }

    /// The ASCII characters that may execute here, including operands of `k`; 0 represents any
    /// other value. Empty in string mode.
    #[inline]
    pub fn instructions(&self) -> impl Iterator<Item = u8> + use<> {
        let mut bits = u128::from(self.instructions[1]) << 64 | u128::from(self.instructions[0]);
        std::iter::from_fn(move || {
            let next = (bits != 0).then(|| bits.trailing_zeros() as u8);
            bits &= bits.wrapping_sub(1);
            next
        })
    }

    /// The instruction, if exactly one may execute here.
    #[inline]
    pub fn get_unique_instruction(&self) -> Option<u8> {
        let mut instructions = self.instructions();
        instructions.next().filter(|_| instructions.next().is_none())
    }

    #[inline(always)]
    pub(in crate::analysis) fn add_instruction(&mut self, cell: i64) {
        let bit = if (0..128).contains(&cell) { cell as usize } else { 0 };
        self.instructions[bit / 64] |= 1 << (bit % 64);
    }

    #[inline(always)]
    pub(super) fn matches_cursor(&self, cursor: &Cursor) -> bool {
        self.position == cursor.position
            && self.delta == cursor.delta
            && self.in_string == (cursor.mode != Mode::Code)
    }
}

/// An inclusive range of stack depths.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DepthRange {
    /// The lower bound.
    pub min: u32,
    /// The upper bound; [`Self::UNBOUNDED`] if none is known.
    pub max: u32,
}

impl DepthRange {
    /// The value of `max` for a stack that may grow without limit.
    pub const UNBOUNDED: u32 = u32::MAX;
    const EMPTY: Self = Self { min: u32::MAX, max: 0 };

    /// The range that contains only `depth`, saturating at [`Self::UNBOUNDED`].
    #[inline(always)]
    pub fn from_depth(depth: usize) -> Self {
        let depth = u32::try_from(depth).unwrap_or(Self::UNBOUNDED);
        Self { min: depth, max: depth }
    }

    /// The smallest range that contains `self` and `other`.
    #[inline(always)]
    pub fn union(self, other: Self) -> Self {
        Self { min: self.min.min(other.min), max: self.max.max(other.max) }
    }
}
