//! Classified control-flow edges.

use super::ValueId;
use crate::analysis::{Node, NodeId};
use crate::{Region, Vector};

/// The kind of control transfer on an [`Edge`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EdgeKind {
    /// To the next instruction, possibly after a change of direction.
    Step,
    /// Over the adjacent cell, whatever its value: `#`, `'`, `s`, and `k` with a count of 0.
    Skip,
    /// By a distance or delta from the stack, or to an address: `j`, `x`, SUBR's `J`.
    Jump,
    /// One arm of a conditional or of `?`.
    Branch(Condition),
    /// A reflection because the instruction failed. `r` is a [`Self::Step`].
    Reflect,
    /// To the entry of a subroutine, as by SUBR's `C`.
    Call,
    /// From a subroutine to its caller, as by SUBR's `R`.
    Return,
    /// To the first step of a new thread.
    Spawn,
}

/// The condition under which a branch arm is taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Condition {
    /// The value is 0.
    Zero(ValueId),
    /// The value is not 0.
    NotZero(ValueId),
    /// `?` selects the arm.
    Random,
}

/// An edge of the control-flow graph, with its geometry and stack effect.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Edge {
    /// The source node.
    pub from: NodeId,
    /// The target node.
    pub to: NodeId,
    /// How the instruction at `from` transfers control.
    pub kind: EdgeKind,
    /// The IP's position after the step, which may be blank or out of bounds. From there the IP
    /// moves along the delta of `to`. `None` if it depends on unknown values.
    pub departure: Option<Vector>,
    /// Whether the IP wraps between `from` and `to`.
    pub wraps: bool,
    /// The number of values pushed minus the number popped, ignoring stack underflow.
    pub stack_change: Option<i32>,
}

/// A possible state of the IP after a step, whether or not any run reaches it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Successor {
    /// How the instruction transfers control.
    pub kind: EdgeKind,
    /// See [`Edge::departure`].
    pub departure: Option<Vector>,
    /// The delta after the step; `None` if it depends on unknown values.
    pub delta: Option<Vector>,
    /// Whether the IP is in string mode after the step.
    pub in_string: bool,
}

impl Successor {
    /// Ranks this successor as a match for the node `to`: lower is better, and `None` is no match.
    pub(super) fn rank_match(&self, to: &Node) -> Option<(u8, i128)> {
        if self.in_string != to.in_string || self.delta.is_some_and(|delta| delta != to.delta) {
            return None;
        }
        let Some(departure) = self.departure else { return Some((2, 0)) };
        if departure == to.position {
            return Some((0, 0));
        }
        let step_count =
            *Region::from_cell(to.position).intersect_line(departure, to.delta)?.start();
        Some((u8::from(step_count < 0), step_count))
    }
}
