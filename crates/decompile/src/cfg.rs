//! Functions as control-flow graphs of statements.

use funge_core::Vector;
use funge_ir::dominators::compute_reverse_postorder;

use funge_ir::structuring::NodeIndex;

use crate::expression::{Effects, Expression, LocalId};

pub type BlockId = usize;
pub type FunctionId = usize;

/// The first block of a function. It has no predecessors.
pub const ENTRY: BlockId = 0;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Statement {
    /// The instruction that the statement comes from.
    pub position: Vector,
    pub kind: StatementKind,
    /// No two operands have conflicting effects, so they may be evaluated in any order.
    pub operands: Vec<Expression>,
    pub results: Vec<LocalId>,
    /// What is assumed without proof, as a clause.
    pub assumption: Option<&'static str>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum StatementKind {
    /// Evaluates the operand, and assigns it to the result if there is one.
    Assign,
    /// Only states an assumption.
    Note,
    /// Defines a subroutine's return address and arguments.
    Parameters,
    /// The operands are the absolute x, y and z, and the value.
    Store,
    Push,
    Clear,
    Print(Vec<u8>),
    PrintNumber,
    PrintCharacter,
    /// Pops and prints characters, and pops the 0 that terminates them.
    PrintStack,
    /// The operands are the count and the new storage offset.
    BeginBlock,
    EndBlock,
    TransferUnder,
    /// A fingerprint or system instruction.
    Intrinsic {
        name: String,
        uses_stack: bool,
    },
    /// The operands are the return address, then the arguments.
    Call {
        function: FunctionId,
        uses_stack: bool,
    },
    Spawn(FunctionId),
    /// Ends a block. Takes the target of the case that equals the operand, or else the last target.
    Select(Vec<i64>),
    /// The operands are the return address unless it is proved, then the results.
    Return,
    EndThread,
    Quit,
    /// The IP never reaches another instruction.
    Hang,
    /// Proved never to execute.
    Unreachable,
    /// A path that was not followed, with the reason.
    Unfollowed(String),
}

/// A block with one target jumps to it, and one with more ends in [`StatementKind::Select`].
#[derive(Clone, Debug, Default)]
pub struct Block {
    pub statements: Vec<Statement>,
    pub targets: Vec<BlockId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FunctionKind {
    Main,
    Thread,
    /// `frame_size` counts the return address and the arguments.
    Subroutine {
        frame_size: usize,
    },
}

#[derive(Clone, Debug)]
pub struct Function {
    pub kind: FunctionKind,
    pub position: Vector,
    pub blocks: Vec<Block>,
    pub local_count: usize,
    /// The number of values in a return address.
    pub address_size: usize,
}

impl Statement {
    pub fn new(position: Vector, kind: StatementKind, operands: Vec<Expression>) -> Self {
        Self { position, kind, operands, results: Vec::new(), assumption: None }
    }

    pub fn assign(position: Vector, result: LocalId, value: Expression) -> Self {
        Self { results: vec![result], ..Self::new(position, StatementKind::Assign, vec![value]) }
    }

    /// The local and the value of an assignment.
    pub fn as_assignment(&self) -> Option<(LocalId, &Expression)> {
        let result = self.results.first().filter(|_| self.kind == StatementKind::Assign)?;
        Some((*result, &self.operands[0]))
    }

    /// The operand of a selection between zero and nonzero.
    pub fn as_condition(&self) -> Option<&Expression> {
        matches!(&self.kind, StatementKind::Select(cases) if cases == &[0])
            .then(|| &self.operands[0])
    }

    pub fn is_terminal(&self) -> bool {
        use StatementKind::{EndThread, Hang, Quit, Return, Unfollowed, Unreachable};
        matches!(self.kind, Return | EndThread | Quit | Hang | Unreachable | Unfollowed(_))
    }

    pub fn visit_locals(&self, visitor: &mut dyn FnMut(LocalId)) {
        self.operands.iter().for_each(|operand| operand.visit_locals(visitor));
    }

    pub fn get_operand_effects(&self) -> Effects {
        self.operands.iter().map(Expression::get_effects).fold(Effects::default(), Effects::union)
    }

    pub fn get_effects(&self) -> Effects {
        use StatementKind::*;
        let writes = match self.kind {
            Store => Effects::MEMORY,
            Push | Clear | BeginBlock | EndBlock | TransferUnder => Effects::STACK,
            Print(_) | PrintNumber | PrintCharacter => Effects::HOST,
            PrintStack => Effects::HOST | Effects::STACK,
            Intrinsic { uses_stack: false, .. } | Call { uses_stack: false, .. } => {
                Effects::HOST | Effects::MEMORY
            }
            Intrinsic { .. } | Call { .. } | Spawn(_) => Effects::ALL,
            _ => 0,
        };
        self.get_operand_effects().union(Effects { reads: 0, writes })
    }
}

impl Function {
    pub fn create_local(&mut self) -> LocalId {
        self.local_count += 1;
        self.local_count - 1
    }

    pub fn add_block(&mut self, block: Block) -> BlockId {
        self.blocks.push(block);
        self.blocks.len() - 1
    }

    pub fn statements(&self) -> impl Iterator<Item = &Statement> {
        self.blocks.iter().flat_map(|block| &block.statements)
    }

    pub fn statements_mut(&mut self) -> impl Iterator<Item = &mut Statement> {
        self.blocks.iter_mut().flat_map(|block| &mut block.statements)
    }

    /// The reachable blocks in reverse postorder.
    pub fn compute_order(&self) -> Vec<BlockId> {
        let list_targets =
            |id: NodeIndex| self.blocks[id.index()].targets.iter().copied().map(NodeIndex::new);
        let order =
            compute_reverse_postorder(NodeIndex::new(ENTRY), self.blocks.len(), list_targets);
        order.into_iter().map(NodeIndex::index).collect()
    }

    /// One entry per incoming edge of each block.
    pub fn compute_predecessors(&self) -> Vec<Vec<BlockId>> {
        let mut predecessors = vec![Vec::new(); self.blocks.len()];
        for (id, block) in self.blocks.iter().enumerate() {
            block.targets.iter().for_each(|&target| predecessors[target].push(id));
        }
        predecessors
    }

    /// Removes the unreachable blocks, and renumbers the others in reverse postorder.
    pub fn sort_blocks(&mut self) {
        let (order, mut ranks) = (self.compute_order(), vec![0; self.blocks.len()]);
        order.iter().enumerate().for_each(|(rank, &id)| ranks[id] = rank);
        self.blocks = order.iter().map(|&id| std::mem::take(&mut self.blocks[id])).collect();
        let targets = self.blocks.iter_mut().flat_map(|block| &mut block.targets);
        targets.for_each(|target| *target = ranks[*target]);
    }

    /// The number of definitions and the number of uses of each local.
    pub fn count_references(&self) -> (Vec<usize>, Vec<usize>) {
        let (mut definitions, mut uses) = (vec![0; self.local_count], vec![0; self.local_count]);
        for statement in self.statements() {
            statement.results.iter().for_each(|&result| definitions[result] += 1);
            statement.visit_locals(&mut |local| uses[local] += 1);
        }
        (definitions, uses)
    }
}
