//! The segment of the instruction pointer's path that passes through one cell.

use funge_core::Vector;
use funge_core::analysis::NodeId;
use funge_core::analysis::program::{Block, Edge};

use crate::{Program, get_single_item};

/// Maximum number of instructions on each side of the cell, and of blanks in total.
const MAX_PATH_CELLS: usize = 2000;
const MAX_PATH_BLOCKS: usize = 64;

/// Extends from the previous join or branch to the next branch.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ExecutionPath {
    /// The executed cells, in row-major order.
    pub steps: Vec<Vector>,
    pub blanks: Vec<Crossing>,
}

/// A blank cell that the instruction pointer crosses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Crossing {
    pub position: Vector,
    pub delta: Vector,
}

impl Program {
    pub fn find_path_through(&self, position: Vector) -> ExecutionPath {
        let (model, graph) = (self.model(), self.analysis.graph());
        let mut nodes = graph.find_nodes_at(position);
        if nodes.is_empty() && self.get_initial_byte(position) == b' ' {
            nodes.extend(model.find_edges_over(position).map(|edge| edge.to).take(MAX_PATH_BLOCKS));
        }
        // Collect the cell's basic blocks, its outgoing arms, and their unconditional successors.
        let mut starts = nodes.clone();
        let outgoing =
            graph.find_nodes_at(position).into_iter().flat_map(|id| model.edges_from(id));
        starts.extend(outgoing.map(|edge| edge.to));
        let mut blocks: Vec<(&Block, NodeId)> = Vec::new();
        for start in starts {
            let get_next = |&id: &NodeId| {
                Some(get_single_item(model.edges_from(model.get_containing_block(id).last()))?.to)
            };
            for id in std::iter::successors(Some(start), get_next) {
                let block = model.get_containing_block(id);
                if blocks.len() == MAX_PATH_BLOCKS || blocks.iter().any(|it| it.0.id == block.id) {
                    break;
                }
                blocks.push((block, id));
            }
        }

        let mut edges: Vec<&Edge> = nodes
            .iter()
            .flat_map(|&id| model.edges_to(model.get_containing_block(id).first()))
            .collect();
        let mut steps = Vec::new();
        for (block, entry) in blocks {
            let entry_index = block.nodes.iter().position(|&id| id == entry).unwrap_or(0);
            let window = block
                .nodes
                .iter()
                .take(entry_index + MAX_PATH_CELLS)
                .skip(entry_index.saturating_sub(MAX_PATH_CELLS));
            for &id in window {
                steps.push(id);
                let successors = model.edges_from(id);
                edges.extend(
                    successors
                        .iter()
                        .filter(|_| successors.len() == 1 || graph[id].position == position),
                );
            }
        }
        steps.extend(edges.iter().map(|edge| edge.from));
        let crossings = edges.iter().flat_map(|edge| {
            let delta = graph[edge.to].delta;
            model.traverse_edge(edge).map(move |(position, _)| Crossing { position, delta })
        });
        ExecutionPath {
            steps: collect_sorted_unique(steps.into_iter().map(|id| graph[id].position)),
            blanks: collect_sorted_unique(
                crossings
                    .take(MAX_PATH_CELLS)
                    .filter(|it| self.get_initial_byte(it.position) == b' '),
            ),
        }
    }
}

fn collect_sorted_unique<T: Ord>(items: impl Iterator<Item = T>) -> Vec<T> {
    let mut items: Vec<T> = items.collect();
    items.sort_unstable();
    items.dedup();
    items
}

#[cfg(test)]
mod tests {
    use funge_core::Language::{Befunge93, Befunge98};

    use super::*;

    fn get_blank_positions(path: &ExecutionPath) -> Vec<(i64, i64)> {
        path.blanks.iter().map(|blank| (blank.position.x, blank.position.y)).collect()
    }

    #[test]
    fn crossed_blank_has_same_path_as_adjacent_instructions() {
        let program = crate::analyze_text(Befunge93, "1  v\n\n@ .<");
        let path = program.find_path_through(Vector::xy(3, 1));
        assert_eq!(path, program.find_path_through(Vector::ZERO));
        assert_eq!(get_blank_positions(&path), [(1, 0), (2, 0), (3, 1), (1, 2)]);
        assert_eq!(program.find_path_through(Vector::xy(0, 1)), ExecutionPath::default());
    }

    #[test]
    fn path_wraps_at_edge() {
        assert_eq!(
            get_blank_positions(
                &crate::analyze_text(Befunge98, "< x @ ").find_path_through(Vector::ZERO)
            ),
            [(5, 0)]
        );
    }
}
