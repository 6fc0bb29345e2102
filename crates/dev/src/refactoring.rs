//! Random refactorings, for the property test and the benchmark.

use fastrand::Rng;
use funge_core::analysis::program::{EdgeKind, MemoryObject, MemoryObjectKind};
use funge_core::analysis::{Analysis, CellClass, NodeSet};
use funge_core::{Region, Vector};
use funge_refactor::Action;

pub const ACTION_KINDS: [&str; 11] = [
    "insert-row",
    "make-room",
    "insert-column",
    "move variable",
    "move variable nearby",
    "delete-row",
    "delete-column",
    "move block",
    "mirror",
    "rotate",
    "shrink",
];

/// Generates an action of `kind` at a random live cell; `None` if there is no valid target.
pub fn generate_action(kind: &str, analysis: &Analysis, rng: &mut Rng) -> Option<Action> {
    let program = analysis.program();
    let nodes = analysis.graph().nodes().filter(|&(id, _)| program.is_normally_reachable(id));
    let mut cells = Vec::from_iter(nodes.map(|(_, node)| node.position));
    cells.retain(|&cell| analysis.source().get_byte(cell).is_some_and(|byte| byte != b' '));
    cells.sort_unstable();
    cells.dedup();
    let cell = rng.choice(cells)?;
    let block = Region { min: cell, max: cell + Vector::xy(rng.i64(0..8), rng.i64(0..3)) };
    Some(match kind {
        "insert-row" => Action::InsertRow(cell.y),
        "make-room" => Action::MakeRoom { cell, count: 3 },
        "insert-column" => Action::InsertColumn(cell.x),
        "move variable" | "move variable nearby" => {
            let variables =
                program.memory_objects().iter().filter(|it| !it.is_aliased).filter(|it| {
                    it.kind == MemoryObjectKind::Variable
                        && !it.writers.is_empty()
                        && !is_code(analysis, it)
                });
            let block = rng.choice(Vec::from_iter(variables))?.region;
            Action::Move {
                block,
                destination: find_free_cell(analysis, kind != "move variable", rng)?,
            }
        }
        "delete-row" => Action::DeleteRow(cell.y + 1),
        "delete-column" => Action::DeleteColumn(cell.x + 1),
        "move block" => {
            Action::Move { block, destination: cell + Vector::xy(rng.i64(-1..=1), rng.i64(0..6)) }
        }
        "mirror" => Action::Mirror(block),
        "rotate" => Action::Rotate(block),
        _ => Action::Shrink,
    })
}

/// Whether the IP can reach `object` after a write to it, which makes it self-modifying code.
fn is_code(analysis: &Analysis, object: &MemoryObject) -> bool {
    let (graph, cell) = (analysis.graph(), object.region.min);
    let mut reachable_nodes = NodeSet::new(graph);
    reachable_nodes.add_reachable(object.writers.iter().copied(), |node| graph.successors(node));
    let crossing_edges =
        analysis.program().find_edges_over(cell).filter(|edge| edge.kind != EdgeKind::Skip);
    crossing_edges
        .map(|edge| edge.from)
        .chain(graph.find_nodes_at(cell))
        .any(|node| reachable_nodes.contains(node))
}

/// Finds an unused blank cell in the text's extent or the row below it. `is_single_digit` limits
/// both coordinates to 0..=9.
fn find_free_cell(analysis: &Analysis, is_single_digit: bool, rng: &mut Rng) -> Option<Vector> {
    let (source, mut extent) = (analysis.source(), analysis.source().extent()?);
    if is_single_digit {
        extent.max = extent.max.zip_with(Vector::xy(9, 8), i64::min);
    }
    let candidates =
        (0..100).map(|_| Vector::xy(rng.i64(0..=extent.max.x), rng.i64(0..=extent.max.y + 1)));
    candidates.into_iter().find(|&cell| {
        source.is_loaded(cell)
            && analysis.classify_cell(cell) == CellClass::Blank
            && analysis.program().find_object_at(cell).is_none()
    })
}
