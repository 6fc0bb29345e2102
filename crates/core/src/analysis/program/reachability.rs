//! Structural reachability: where the IP could go if every branch arm were feasible.

use rustc_hash::FxHashSet;

use super::blocks::MAX_OUTCOMES;
use super::expression::ExpressionArena;
use super::symbolic::{Outcome, StepContext, SymbolicMachine, SymbolicStack};
use super::traversal::{wrap_into_bounds, wrap_position};
use super::{ChoiceEnumerator, EdgeKind, Effects, Program, Successor};
use crate::analysis::NodeId;
use crate::syntax::instruction::Op;
use crate::vm::step::{Cursor, Mode};
use crate::{BLANK, Source, Vector};

/// The step budget of the traversal, to which 4 steps per byte of text are added.
const BASE_STEP_BUDGET: usize = 100_000;

/// The successors of executing `cell` at `cursor` with an unknown stack and unknown bindings. The
/// normal successor is first. In string mode, the cell's value is read from `source`.
pub fn enumerate_successors(source: &Source, cursor: Cursor, cell: i64) -> Vec<Successor> {
    let context = StepContext { source, analysis: None, node: NodeId::FIRST, cursor };
    let (mut expressions, mut stack) =
        (ExpressionArena::default(), SymbolicStack::from_entry(context.node));
    let (mut choices, mut effects, mut outcome) =
        (ChoiceEnumerator::default(), Effects::default(), Outcome::default());
    let mut successors: Vec<Successor> = Vec::new();
    for _ in 0..MAX_OUTCOMES {
        SymbolicMachine::new(
            context,
            &mut expressions,
            &mut stack,
            &mut choices,
            &mut effects,
            &mut outcome,
        )
        .run_step(cell);
        successors.extend([outcome.successor, outcome.child].into_iter().flatten());
        if !choices.advance() {
            break;
        }
    }
    // Loading may succeed, although symbolic execution on an unknown stack finds no fingerprint.
    if matches!(Op::decode(cell, source.dialect().language), Op::Load | Op::Unload)
        && cursor.mode == Mode::Code
    {
        let departure = Some(cursor.position + cursor.delta);
        successors.insert(
            0,
            Successor {
                kind: EdgeKind::Step,
                departure,
                delta: Some(cursor.delta),
                in_string: false,
            },
        );
    }
    successors
}

impl Program<'_> {
    /// The cells that the IP could traverse from any node if every branch arm were feasible. `None`
    /// if a delta may be non-cardinal, or if the step budget is exhausted.
    pub fn find_structurally_reachable_cells(self) -> Option<FxHashSet<Vector>> {
        let source = self.analysis.source();
        let (language, text_bounds) =
            (source.dialect().language, source.playfield().or(source.extent())?);
        let nodes = self.graph().nodes().map(|(_, node)| node);
        let starts = nodes.filter(|node| !node.in_string && text_bounds.contains(node.position));
        // The flag is whether the IP is inside a comment.
        let mut pending = Vec::from_iter(starts.map(|node| {
            (Cursor { position: node.position, delta: node.delta, mode: Mode::Code }, false)
        }));
        let (mut visited, mut traversed) = (FxHashSet::default(), FxHashSet::default());
        let mut remaining_steps = BASE_STEP_BUDGET + 4 * source.bytes().len();
        while let Some((mut cursor, in_comment)) = pending.pop() {
            remaining_steps = remaining_steps
                .checked_sub(1)
                .filter(|_| cursor.delta.get_direction_name().is_some())?;
            cursor.position = wrap_into_bounds(
                text_bounds,
                wrap_position(source, cursor.position),
                cursor.delta,
            )?;
            if !visited.insert((cursor, in_comment)) {
                continue;
            }
            traversed.insert(cursor.position);
            let cell = source.get_byte(cursor.position).map_or(BLANK, i64::from);
            let is_delimiter =
                cursor.mode == Mode::Code && Op::decode(cell, language) == Op::JumpOver;
            if in_comment || is_delimiter || cell == BLANK {
                cursor.advance();
                pending.push((cursor, in_comment != is_delimiter));
                continue;
            }
            for successor in enumerate_successors(source, cursor, cell) {
                let (delta, mode) =
                    (successor.delta?, if successor.in_string { Mode::String } else { Mode::Code });
                if successor.kind == EdgeKind::Skip {
                    traversed.insert(wrap_position(source, cursor.position + delta));
                }
                let line_range = successor
                    .departure
                    .is_none()
                    .then(|| text_bounds.intersect_line(cursor.position, delta));
                let jump_targets = line_range
                    .flatten()
                    .into_iter()
                    .flatten()
                    .map(|t| cursor.position + delta * t as i64);
                for position in successor.departure.into_iter().chain(jump_targets) {
                    remaining_steps = remaining_steps.checked_sub(1)?;
                    pending.push((Cursor { position, delta, mode }, false));
                }
            }
        }
        Some(traversed)
    }
}
