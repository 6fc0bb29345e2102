//! Adjacency lists: the wires and distance constraints of each cell of a layout.

use super::{CellId, Layout};

pub(super) struct Adjacency {
    /// The indices of the incoming and outgoing wires of each cell.
    pub(super) incoming: Vec<Vec<usize>>,
    pub(super) outgoing: Vec<Vec<usize>>,
    pub(super) constraints: Vec<Vec<[CellId; 2]>>,
}

impl Adjacency {
    pub(super) fn new(layout: &Layout<'_>) -> Self {
        let cell_count = layout.cells.len();
        let mut adjacency = Self {
            incoming: vec![Vec::new(); cell_count],
            outgoing: vec![Vec::new(); cell_count],
            constraints: vec![Vec::new(); cell_count],
        };
        for (index, wire) in layout.wires.iter().enumerate() {
            adjacency.incoming[wire.to].push(index);
            adjacency.outgoing[wire.from].push(index);
        }
        for &constraint in &layout.constraints {
            constraint.into_iter().for_each(|cell| adjacency.constraints[cell].push(constraint));
        }
        adjacency
    }
}
