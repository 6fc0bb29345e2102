//! The program model: classified edges, basic blocks, memory objects, loops and subroutines.
//!
//! The control-flow graph has only the IP's transitions. To classify them, `symbolic` executes the
//! step function again at each node, on expressions instead of numbers. This module never derives
//! an instruction's semantics from its character.
//!
//! ```text
//! &:00p>00g1-:00p v      block 0  ( -- input )
//!      ^         _@      block 1  ( -- ), in a loop, ends in a branch on cell(0,0)-1
//!                        object   the variable (0, 0), with one reader and two writers
//! ```
//!
//! Edges and blocks are built together, lazily and in one pass over the graph. Memory objects,
//! loops and subroutines are each built on first use.

mod blocks;
mod describe;
mod disjoint_sets;
mod edge;
mod expression;
mod loops;
mod memory_objects;
mod normal_paths;
mod provenance;
mod reachability;
mod step;
mod strings;
mod subroutines;
mod symbolic;
mod traversal;

use std::sync::OnceLock;

pub use super::choice_enumerator::ChoiceEnumerator;
pub use blocks::{Block, BlockId};
pub use describe::{NameLookup, StackEffect};
pub use disjoint_sets::DisjointSets;
pub use edge::{Condition, Edge, EdgeKind, Successor};
pub use expression::{Expression, ValueId};
pub use loops::Loop;
pub use memory_objects::{MemoryObject, MemoryObjectKind};
pub use provenance::ConstantExpression;
pub use reachability::enumerate_successors;
pub use step::{DecodedInstruction, Effects, Operand, Step};
pub use strings::StringLiteral;
pub use subroutines::Subroutine;
pub use traversal::TraversalKind;

use super::{Analysis, Graph, NodeId};

/// A view of an [`Analysis`] as a program. Cheap to copy.
#[derive(Clone, Copy)]
pub struct Program<'a> {
    analysis: &'a Analysis,
    model: &'a Model,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Model {
    /// Indexed by node.
    steps: Vec<Step>,
    edges: Vec<Edge>,
    blocks: Vec<Block>,
    expressions: expression::ExpressionArena,
    /// The operands and results of every step, concatenated.
    values: Vec<ValueId>,
    memory_objects: OnceLock<memory_objects::MemoryObjectIndex>,
    /// For each node, whether it is reachable without an unhandled reflection.
    normally_reachable: OnceLock<Vec<bool>>,
    loops: OnceLock<loops::LoopForest>,
    subroutines: OnceLock<Vec<Subroutine>>,
}

impl Analysis {
    /// The program model, which the first call builds.
    pub fn program(&self) -> Program<'_> {
        Program { analysis: self, model: self.model.get_or_init(|| blocks::build_model(self)) }
    }
}

impl<'a> Program<'a> {
    /// The analysis from which the model was built.
    pub fn analysis(self) -> &'a Analysis {
        self.analysis
    }

    /// The control-flow graph of the analysis.
    pub fn graph(self) -> &'a Graph {
        self.analysis.graph()
    }

    /// The decoded instruction and effects of `node`.
    pub fn step(self, node: NodeId) -> &'a Step {
        &self.model.steps[node.index()]
    }

    /// One classified edge for each edge of the graph.
    pub fn edges(self) -> &'a [Edge] {
        &self.model.edges
    }

    /// The outgoing edges of `node`.
    pub fn edges_from(self, node: NodeId) -> &'a [Edge] {
        let edges = &self.step(node).edges;
        &self.model.edges[edges.start as usize..edges.end as usize]
    }

    /// The incoming edges of `node`.
    pub fn edges_to(self, node: NodeId) -> impl Iterator<Item = &'a Edge> {
        self.graph().predecessors(node).filter_map(move |from| self.find_edge(from, node))
    }

    /// The edge from `from` to `to`, if the graph has one.
    pub fn find_edge(self, from: NodeId, to: NodeId) -> Option<&'a Edge> {
        self.edges_from(from).iter().find(|edge| edge.to == to)
    }

    /// The basic blocks; the first is the program's entry.
    pub fn blocks(self) -> &'a [Block] {
        &self.model.blocks
    }

    /// Panics if `id` is out of range for this program.
    pub fn block(self, id: BlockId) -> &'a Block {
        &self.model.blocks[id.index()]
    }

    /// The basic block that contains `node`.
    pub fn get_containing_block(self, node: NodeId) -> &'a Block {
        self.block(self.step(node).block)
    }

    /// The expression that defines `value`.
    pub fn expression(self, value: ValueId) -> Expression {
        self.model.expressions.get(value)
    }
}
