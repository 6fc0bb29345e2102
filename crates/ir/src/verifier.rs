//! Checks the invariants that back ends rely on. Debug builds run it after each pass.

use crate::dominators::DominatorTree;
use crate::graph::{BlockId, Effect, Exit, Graph, NodeId, ROOT, Snapshot, Terminator};
use crate::values::{Expression, Value};

#[derive(Debug, PartialEq, Eq)]
pub enum VerifyError {
    /// The block has no terminator.
    Unterminated(BlockId),
    /// The block is not listed in its node, or has two predecessors.
    NotTree(BlockId),
    /// The block jumps to a node whose program point differs from its snapshot's.
    WrongTarget(BlockId),
    /// The block uses the result of an effect that does not precede the use.
    UndefinedValue(BlockId, Value),
}

/// Checks every node that is reachable from the root.
pub fn verify(graph: &Graph) -> Result<(), VerifyError> {
    graph.compute_dominators().reverse_postorder().iter().try_for_each(|&node| {
        let unvisited = graph.nodes[node].blocks.clone();
        let root = unvisited[0];
        Verifier { graph, unvisited, defined: Vec::new() }.verify_tree(root)
    })
}

impl Graph {
    pub fn compute_dominators(&self) -> DominatorTree<NodeId> {
        DominatorTree::new(ROOT, self.nodes.len(), |node| self.iter_edges(node).map(|edge| edge.0))
    }
}

struct Verifier<'a> {
    graph: &'a Graph,
    unvisited: Vec<BlockId>,
    /// The values that are known to be available on the path from the node's root.
    defined: Vec<Value>,
}

impl Verifier<'_> {
    fn verify_tree(&mut self, id: BlockId) -> Result<(), VerifyError> {
        let index = self.unvisited.iter().position(|&it| it == id);
        self.unvisited.swap_remove(index.ok_or(VerifyError::NotTree(id))?);
        let (block, defined_count) = (&self.graph.blocks[id], self.defined.len());
        for effect in &block.effects {
            self.verify_uses(id, &effect.get_operands())?;
            if let Effect::Guard(_, Exit { snapshot, .. })
            | Effect::PushStack { under_snapshot: snapshot, .. } = effect
            {
                self.verify_uses(id, &snapshot.pushed_values)?;
            }
            self.defined.extend(effect.get_results());
        }
        match &block.terminator {
            Terminator::Unterminated => return Err(VerifyError::Unterminated(id)),
            Terminator::Jump(target, Snapshot { point, .. })
                if self.graph.nodes[*target].point != *point =>
            {
                return Err(VerifyError::WrongTarget(id));
            }
            Terminator::Jump(_, snapshot) | Terminator::Exit(Exit { snapshot, .. }) => {
                self.verify_uses(id, &snapshot.pushed_values)?;
            }
            Terminator::Branch { condition, arms, .. } => {
                self.verify_uses(id, &[*condition])?;
                arms.iter().try_for_each(|&arm| self.verify_tree(arm))?;
            }
            Terminator::Switch { value, cases, default_exit } => {
                self.verify_uses(id, &[*value])?;
                self.verify_uses(id, &default_exit.snapshot.pushed_values)?;
                cases.iter().try_for_each(|&(_, arm)| self.verify_tree(arm))?;
            }
        }
        self.defined.truncate(defined_count);
        Ok(())
    }

    fn verify_uses(&mut self, block: BlockId, uses: &[Value]) -> Result<(), VerifyError> {
        let values = &self.graph.values;
        for &value in uses {
            if values.as_constant(value).is_none() && !self.defined.contains(&value) {
                if values.get_expression(value) == Expression::EffectResult {
                    return Err(VerifyError::UndefinedValue(block, value));
                }
                self.verify_uses(block, &values.get_expression(value).get_operands())?;
                self.defined.push(value);
            }
        }
        Ok(())
    }
}
