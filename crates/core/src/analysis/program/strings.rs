//! The string literals that the IP traverses.

use rustc_hash::FxHashSet;

use super::{DecodedInstruction, Program};
use crate::analysis::NodeId;

/// A string literal, as traversed in one direction.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StringLiteral {
    /// The node of the opening quote.
    pub opening_quote: NodeId,
    /// The steps that each push a cell, in order.
    pub nodes: Vec<NodeId>,
    /// The node of the closing quote; `None` if self-modification allows several.
    pub closing_quote: Option<NodeId>,
}

impl Program<'_> {
    /// The string literals, in the order of discovery.
    pub fn find_string_literals(self) -> impl Iterator<Item = StringLiteral> {
        let graph = self.graph();
        let mut visited = FxHashSet::default();
        let opening_edges = self.edges().iter().filter(move |edge| {
            !graph[edge.from].in_string && graph[edge.to].in_string && visited.insert(edge.to)
        });
        opening_edges.map(move |edge| {
            let (mut nodes, mut node) = (Vec::new(), edge.to);
            while self.step(node).instruction == DecodedInstruction::StringCharacter
                && nodes.len() < graph.len()
            {
                nodes.push(node);
                node = self.edges_from(node)[0].to;
            }
            let closing_quote =
                matches!(self.step(node).instruction, DecodedInstruction::Core(_)).then_some(node);
            StringLiteral { opening_quote: edge.from, nodes, closing_quote }
        })
    }
}
