//! The direction and context of a cursor that the user has moved, according to the analysis.

use funge_core::Vector;
use funge_core::analysis::{Analysis, CellClass, Node, NodeId};
use funge_core::syntax::instruction::Op;

use super::pointer::Context;

/// Maximum number of consecutive cells that plain text may overwrite.
const MAX_TEXT_LENGTH: u32 = 1000;

/// How the instruction pointer arrives at a cell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Arrival {
    pub delta: Vector,
    pub context: Context,
    /// Number of cells along `delta` before the live cells that plain text must not overwrite.
    pub overwrite_limit: u32,
}

/// `cell` is in program coordinates. `preferred_delta` selects among several paths through it.
pub fn find_arrival(analysis: &Analysis, cell: Vector, preferred_delta: Vector) -> Arrival {
    let graph = analysis.graph();
    let nodes = graph.find_nodes_at(cell).into_iter().map(|id| &graph[id]);
    let mut paths = Vec::from_iter(nodes.map(|node| (node.delta, get_node_context(node))));
    let is_in_playfield = analysis.source().playfield().is_none_or(|it| it.contains(cell));
    if paths.is_empty() && is_in_playfield {
        let find_path = |&delta| Some((delta, find_edge_context(analysis, cell, delta)?));
        paths.extend(Vector::CARDINALS[..4].iter().filter_map(find_path));
    }
    let planar = paths.into_iter().filter(|(delta, _)| delta.z == 0 && *delta != Vector::ZERO);
    match planar
        .min_by_key(|&(delta, context)| (context == Context::Skipped, delta != preferred_delta))
    {
        Some((delta, context)) => Arrival { delta, context, overwrite_limit: u32::MAX },
        None => Arrival {
            delta: Vector::EAST,
            context: Context::Text,
            overwrite_limit: count_text_cells(analysis, cell),
        },
    }
}

fn get_node_context(node: &Node) -> Context {
    if node.in_string { Context::String } else { Context::Code }
}

/// The context of `cell` if an edge of the graph crosses it along the unit vector `delta`.
fn find_edge_context(analysis: &Analysis, cell: Vector, delta: Vector) -> Option<Context> {
    let (graph, source) = (analysis.graph(), analysis.source());
    // Negative for a position ahead of `cell`, from which the IP has to wrap.
    let get_distance = |position: Vector| {
        let offset = cell - position;
        let distance = offset.x.wrapping_mul(delta.x).wrapping_add(offset.y.wrapping_mul(delta.y));
        (delta * distance == offset).then_some(distance)
    };
    let distances = graph.nodes().filter_map(|(_, node)| get_distance(node.position));
    let nearest = distances.min_by_key(|&distance| distance as u64);
    let is_before_first_step = cell.y == 0 && delta == Vector::EAST;
    let Some(distance) = nearest.filter(|&it| it > 0 || !is_before_first_step) else {
        return is_before_first_step.then(|| get_gap_context(analysis, cell, delta, cell.x + 1));
    };
    let mut successors = (graph.find_nodes_at(cell - delta * distance).into_iter())
        .flat_map(|id: NodeId| graph.successors(id).map(move |successor| (id, successor)));
    let (id, successor) = successors.find(|&(_, successor)| graph[successor].delta == delta)?;
    let is_bridge = |byte: u8| Op::decode(byte.into(), source.dialect().language) == Op::Bridge;
    Some(match get_node_context(&graph[successor]) {
        Context::String => Context::String,
        _ if distance == 1 && graph[id].instructions().any(is_bridge) => Context::Skipped,
        _ => get_gap_context(analysis, cell, delta, distance),
    })
}

/// The context of `cell`, given that the last step was `distance` cells before it.
fn get_gap_context(analysis: &Analysis, cell: Vector, delta: Vector, distance: i64) -> Context {
    let source = analysis.source();
    let is_marker =
        |byte: &u8| Op::decode((*byte).into(), source.dialect().language) == Op::JumpOver;
    let steps = 1..distance.min(source.bytes().len() as i64 + 1);
    let marker_count =
        steps.filter_map(|it| source.get_byte(cell - delta * it)).filter(is_marker).count();
    match source.get_byte(cell) {
        _ if marker_count % 2 == 1 => Context::Comment,
        // Any other character that takes no step is jumped over.
        Some(byte) if byte != b' ' && !is_marker(&byte) => Context::Skipped,
        _ => Context::Code,
    }
}

/// The number of cells from `start` eastwards to the next live cell of another class.
fn count_text_cells(analysis: &Analysis, start: Vector) -> u32 {
    let start_class = analysis.classify_cell(start);
    let is_live = |&offset: &u32| {
        let class = analysis.classify_cell(start + Vector::EAST * offset.into());
        class != start_class
            && matches!(class, CellClass::Code | CellClass::String | CellClass::Data)
    };
    (1..MAX_TEXT_LENGTH).find(is_live).unwrap_or(MAX_TEXT_LENGTH)
}
