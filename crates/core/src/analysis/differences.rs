//! Finds the instructions at which another interpreter may take a path that funge does not.

use std::cell::LazyCell;

use rustc_hash::FxHashSet;

use super::handlers::handles_reflection;
use super::observations::Observations;
use super::{Graph, LossCause, NodeId};
use crate::syntax::instruction::Op;
use crate::{Region, Source, Vector};

/// The positions of divergences whose alternative path the analysis can follow.
pub(super) fn find_supported_divergences(
    observations: &Observations,
    source: &Source,
) -> FxHashSet<Vector> {
    let graph = &observations.graph;
    let may_diverge = |&id: &NodeId| {
        decode_ops(graph, source, id).any(|op| match op {
            Op::SystemInfo => true,
            Op::Load => handles_reflection(graph, source, id),
            Op::Jump => graph.successors(id).any(|next| graph.is_wrapping_edge(id, next)),
            Op::FingerprintInstruction => {
                graph.bindings(id).iter().flatten().any(|it| it.is_ambiguous())
            }
            _ => false,
        })
    };
    let nodes = graph.nodes().map(|(id, _)| id).filter(may_diverge);
    let nodes = nodes.chain(observations.missing_fingerprints.iter().copied());
    nodes.map(|id| graph[id].position).collect()
}

/// The position and cause of the first divergence that the analysis cannot follow.
pub(super) fn find_unsupported_divergence(
    graph: &Graph,
    source: &Source,
) -> Option<(Vector, LossCause)> {
    let text_bounds = LazyCell::new(|| compute_text_bounds(source));
    graph.nodes().find_map(|(id, node)| {
        let executes_any = |expected_ops: &[Op]| {
            decode_ops(graph, source, id).any(|op| expected_ops.contains(&op))
        };
        let skips_cell = executes_any(&[Op::Bridge, Op::FetchCharacter, Op::StoreCharacter]);
        let always_reflects = || {
            let mut successors = graph.successors(id).peekable();
            successors.peek().is_some() && successors.all(|next| graph[next].delta == -node.delta)
        };
        let is_edge_case = executes_any(&[Op::Iterate])
            && (skips_cell
                || executes_any(&[Op::Jump, Op::Quote])
                || node.get_unique_instruction().is_some() && always_reflects()
                || node.has_nested_iterate);
        let cause = if is_edge_case {
            LossCause::IterateEdgeCase
        } else if skips_cell
            && text_bounds
                .is_none_or(|text_bounds| !text_bounds.contains(node.position + node.delta))
        {
            LossCause::SkipAcrossEdge
        } else {
            return None;
        };
        Some((node.position, cause))
    })
}

/// The bounding box of the non-blank cells, at which most interpreters wrap.
pub(super) fn compute_text_bounds(source: &Source) -> Option<Region> {
    let mut bounds = None;
    for row in source.loaded_rows() {
        let is_non_blank = |&byte: &u8| byte != b' ';
        let ends =
            [row.bytes.iter().position(is_non_blank), row.bytes.iter().rposition(is_non_blank)];
        for end in ends.into_iter().flatten() {
            Region::from_cell(row.start + Vector::EAST * end as i64).extend_bounds(&mut bounds);
        }
    }
    bounds
}

fn decode_ops(graph: &Graph, source: &Source, id: NodeId) -> impl Iterator<Item = Op> + use<> {
    let language = source.dialect().language;
    graph[id].instructions().map(move |cell| Op::decode(cell.into(), language))
}
