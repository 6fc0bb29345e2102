//! Heuristic for whether a program handles the reflection of an instruction.
//!
//! In `#v~`, the IP skips the `v` before the `~` and executes it after reflecting, so the end of
//! input is handled. In `"NRTS"4(`, a reflection would only run the same code backwards, which is
//! unintended. The result decides how far a path is followed; no proof about funge depends on it.

use super::budgets::MAX_HANDLER_DISTANCE;
use super::{Graph, Node, NodeId};
use crate::Source;
use crate::syntax::instruction::{Instruction, Kind, Op};

pub(super) fn handles_reflection(graph: &Graph, source: &Source, id: NodeId) -> bool {
    let delta = graph[id].delta;
    let mut queue = vec![id];
    let mut queue_index = 0;
    while let Some(&current) = queue.get(queue_index).filter(|_| queue_index < MAX_HANDLER_DISTANCE)
    {
        for previous in graph.predecessors(current) {
            let node = &graph[previous];
            if diverts_reflected_ip(node, source) {
                return true;
            }
            let is_branch = lookup_instructions(node).any(|it| it.kind == Kind::Branch);
            if node.delta == delta && !is_branch && !queue.contains(&previous) {
                queue.push(previous);
            }
        }
        queue_index += 1;
    }
    false
}

/// Whether an IP that returns to `node` with the opposite delta leaves the line there.
fn diverts_reflected_ip(node: &Node, source: &Source) -> bool {
    let is_control_flow =
        |it: &Instruction| matches!(it.kind, Kind::Direction | Kind::Branch | Kind::Flow);
    lookup_instructions(node).any(|instruction| match instruction.op {
        Op::TurnLeft | Op::TurnRight | Op::Compare | Op::Jump => true,
        Op::Bridge => {
            let skipped_byte = source.get_byte(node.position + node.delta).filter(|&it| it != b' ');
            skipped_byte.and_then(|it| Instruction::lookup(it.into())).is_some_and(is_control_flow)
        }
        _ => false,
    })
}

fn lookup_instructions(node: &Node) -> impl Iterator<Item = &'static Instruction> {
    node.instructions().filter_map(|cell| Instruction::lookup(cell.into()))
}
