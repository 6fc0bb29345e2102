//! Splits the graph into basic blocks, and executes each symbolically to classify steps and edges.

use std::ops::Range;

use super::expression::ExpressionArena;
use super::symbolic::{Outcome, StackBase, StepContext, SymbolicMachine, SymbolicStack};
use super::{
    ChoiceEnumerator, DecodedInstruction, Edge, EdgeKind, Effects, Expression, Model, Step,
    Successor, ValueId,
};
use crate::analysis::{Analysis, Node, NodeId};
use crate::syntax::instruction::{Instruction, Op};
use crate::vm::step::{Cursor, Mode};
use crate::{BLANK, Region};

/// Limit per instruction. `9k?` has 4^9 outcomes, of which the first few reach every successor.
pub(super) const MAX_OUTCOMES: usize = 64;

/// The index of a [`Block`] in its program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct BlockId(pub(super) u32);

/// A basic block: steps that always execute in sequence, including changes of direction.
#[derive(Clone, Debug)]
pub struct Block {
    /// The block's index in [`super::Program::blocks`].
    pub id: BlockId,
    /// In execution order; never empty.
    pub nodes: Vec<NodeId>,
    /// The values that the block pops from its entry stack, top first.
    pub inputs: Vec<ValueId>,
    /// The values that replace `inputs` if the last step succeeds, top last.
    pub outputs: Vec<ValueId>,
    pub(super) base: StackBase,
}

impl BlockId {
    const NONE: Self = Self(u32::MAX);

    /// Blocks are numbered from 0 in the order of their first nodes.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl Block {
    /// The entry node.
    pub fn first(&self) -> NodeId {
        self.nodes[0]
    }

    /// The node whose edges leave the block.
    pub fn last(&self) -> NodeId {
        self.nodes[self.nodes.len() - 1]
    }

    /// Whether the stack below [`Self::inputs`] is unchanged.
    pub fn preserves_stack_base(&self) -> bool {
        matches!(self.base, StackBase::Entry { .. })
    }

    /// The number of outputs minus the number of inputs; `None` if the rest of the stack changes.
    pub fn stack_change(&self) -> Option<i64> {
        self.preserves_stack_base().then(|| self.outputs.len() as i64 - self.inputs.len() as i64)
    }
}

pub(super) fn build_model(analysis: &Analysis) -> Model {
    let graph = analysis.graph();
    let unvisited = Step {
        block: BlockId::NONE,
        instruction: DecodedInstruction::Dynamic,
        effects: Effects::default(),
        is_stack_known: false,
        operands: 0..0,
        results: 0..0,
        edges: 0..0,
        address: None,
    };
    let mut model = Model { steps: vec![unvisited; graph.len()], ..Model::default() };
    model.edges.reserve(graph.len());
    let mut in_degrees = vec![0_u8; graph.len()];
    graph
        .edges()
        .for_each(|(_, to)| in_degrees[to.index()] = in_degrees[to.index()].saturating_add(1));
    let mut runner = StepRunner::new(analysis);
    // A node is discovered after its only predecessor, so each unassigned node starts a block.
    for (first, _) in graph.nodes() {
        if model.steps[first.index()].block == BlockId::NONE {
            let block = model.add_block(&mut runner, first, &in_degrees);
            model.blocks.push(block);
        }
    }
    super::subroutines::match_return_edges(analysis, &mut model.edges);
    model
}

impl Model {
    fn add_block(
        &mut self,
        runner: &mut StepRunner<'_>,
        first: NodeId,
        in_degrees: &[u8],
    ) -> Block {
        let id = BlockId(self.blocks.len() as u32);
        let (mut nodes, mut stack, mut next) =
            (Vec::new(), SymbolicStack::from_entry(first), Some(first));
        let mut popped_count = 0;
        while let Some(node) = next {
            nodes.push(node);
            let step = self.add_step(runner, node, id, &mut stack);
            let Node { has_unknown_successors, may_terminate, .. } = runner.analysis.graph()[node];
            next = match self.edges[step.edges.start as usize..] {
                [Edge { kind: EdgeKind::Call | EdgeKind::Return, .. }] => None,
                [Edge { to, .. }]
                    if !has_unknown_successors && !may_terminate && in_degrees[to.index()] == 1 =>
                {
                    Some(to)
                }
                _ => None,
            };
            self.steps[node.index()] = step;
            next = next.filter(|next| self.steps[next.index()].block == BlockId::NONE);
            popped_count = match stack.base {
                StackBase::Entry { popped_count, .. } => popped_count as usize,
                _ => stack.inputs.len(),
            };
        }
        stack.inputs.truncate(popped_count);
        Block { id, nodes, inputs: stack.inputs, outputs: stack.values, base: stack.base }
    }

    fn add_step(
        &mut self,
        runner: &mut StepRunner<'_>,
        node: NodeId,
        block: BlockId,
        stack: &mut SymbolicStack,
    ) -> Step {
        let first_edge = self.edges.len() as u32;
        let (instruction, effects) = runner.run_step(node, &mut self.expressions, stack);
        let successors = runner.analysis.graph().successors(node);
        let outcome = runner
            .classify_edges(node, successors, &mut self.expressions, |edge| self.edges.push(edge));
        stack.apply(outcome);
        Step {
            block,
            instruction,
            effects,
            is_stack_known: outcome.base.is_none(),
            operands: append_values(&mut self.values, outcome.popped.iter().rev()),
            results: append_values(&mut self.values, outcome.pushed.iter()),
            edges: first_edge..self.edges.len() as u32,
            address: outcome.address,
        }
    }
}

fn append_values<'a>(
    pool: &mut Vec<ValueId>,
    values: impl Iterator<Item = &'a ValueId>,
) -> Range<u32> {
    let start = pool.len() as u32;
    pool.extend(values);
    start..pool.len() as u32
}

/// Executes the step at a node symbolically, once for each sequence of choices.
pub(super) struct StepRunner<'a> {
    analysis: &'a Analysis,
    has_comments: bool,
    choices: ChoiceEnumerator,
    /// The first `outcome_count` belong to the last step; the rest are kept to reuse allocations.
    outcomes: Vec<Outcome>,
    outcome_count: usize,
    is_dynamic: bool,
}

impl<'a> StepRunner<'a> {
    pub(super) fn new(analysis: &'a Analysis) -> Self {
        let source = analysis.source();
        let has_comments = source.dialect().language.is_98() && source.bytes().contains(&b';');
        let (choices, outcomes) = Default::default();
        Self { analysis, has_comments, choices, outcomes, outcome_count: 0, is_dynamic: false }
    }

    pub(super) fn run_step(
        &mut self,
        id: NodeId,
        expressions: &mut ExpressionArena,
        stack: &mut SymbolicStack,
    ) -> (DecodedInstruction, Effects) {
        let (analysis, source) = (self.analysis, self.analysis.source());
        let node = &analysis.graph()[id];
        let mode = if node.in_string { Mode::String } else { Mode::Code };
        let cursor = Cursor { position: node.position, delta: node.delta, mode };
        let context = StepContext { source, analysis: Some(analysis), node: id, cursor };
        // The instructions of a node include the operand of a `k`.
        let unique_cell = node.get_unique_instruction().map(i64::from).or_else(|| {
            let is_constant = node.in_string || !analysis.may_be_written(node.position);
            is_constant.then(|| source.get_byte(node.position).map_or(BLANK, i64::from))
        });
        let candidate_cells = node.instructions().map(i64::from).filter(|_| unique_cell.is_none());
        let mut effects = Effects::default();
        self.outcome_count = 0;
        for cell in unique_cell.into_iter().chain(candidate_cells) {
            for outcome_number in 1.. {
                if self.outcome_count == self.outcomes.len() {
                    self.outcomes.push(Outcome::default());
                }
                let outcome = &mut self.outcomes[self.outcome_count];
                SymbolicMachine::new(
                    context,
                    expressions,
                    stack,
                    &mut self.choices,
                    &mut effects,
                    outcome,
                )
                .run_step(cell);
                self.outcome_count += 1;
                if outcome_number == MAX_OUTCOMES || !self.choices.advance() {
                    self.choices = ChoiceEnumerator::default();
                    break;
                }
            }
        }
        let instruction = unique_cell
            .map_or(DecodedInstruction::Dynamic, |cell| self.decode_instruction(id, cell));
        self.is_dynamic = instruction == DecodedInstruction::Dynamic;
        (instruction, effects)
    }

    /// Passes a classified edge for each of `successors` to `add_edge`. Returns the representative
    /// outcome of the step: one that is taken, and preferably does not reflect.
    pub(super) fn classify_edges(
        &mut self,
        from: NodeId,
        successors: impl Iterator<Item = NodeId>,
        expressions: &mut ExpressionArena,
        mut add_edge: impl FnMut(Edge),
    ) -> &Outcome {
        let mut best_rank: Option<(bool, usize)> = None;
        let mut is_matched = true;
        for to in successors {
            let matched = self.match_successor(&self.analysis.graph()[to]);
            let edge = self.build_edge(from, to, matched);
            is_matched &= matched.is_some() || edge.kind == EdgeKind::Reflect;
            let rank =
                matched.map(|(index, successor)| (successor.kind == EdgeKind::Reflect, index));
            best_rank = best_rank.into_iter().chain(rank).min();
            add_edge(edge);
        }
        if self.outcome_count == 0 {
            self.outcomes = vec![Outcome::default()];
        }
        let index = best_rank.map_or(0, |(_, index)| index);
        let get_stack_shape = |it: &Outcome| (it.popped.len(), it.pushed.len(), it.base);
        let differs =
            |other: &Outcome| get_stack_shape(other) != get_stack_shape(&self.outcomes[index]);
        let is_unknown = !is_matched
            || self.is_dynamic && self.outcomes[..self.outcome_count].iter().any(differs);
        let outcome = &mut self.outcomes[index];
        if is_unknown {
            outcome.pushed.clear();
            outcome.base = Some(StackBase::Unknown(from));
        } else if self.is_dynamic {
            let word = self.analysis.source().dialect().word;
            outcome.pushed.fill_with(|| expressions.add(Expression::Unknown { node: from }, word));
        }
        outcome
    }

    fn match_successor(&self, to: &Node) -> Option<(usize, Successor)> {
        let outcomes = self.outcomes[..self.outcome_count].iter().enumerate();
        let candidates = outcomes.flat_map(|(index, outcome)| {
            [outcome.successor, outcome.child]
                .into_iter()
                .flatten()
                .map(move |successor| (index, successor))
        });
        let ranked = candidates
            .filter_map(|(index, successor)| Some((successor.rank_match(to)?, index, successor)));
        ranked
            .min_by_key(|&(distance, index, _)| (distance, index))
            .map(|(_, index, successor)| (index, successor))
    }

    fn build_edge(&self, from: NodeId, to: NodeId, matched: Option<(usize, Successor)>) -> Edge {
        let graph = self.analysis.graph();
        let (start, end) = (&graph[from], &graph[to]);
        let next_cell = Some(start.position + end.delta);
        let (kind, departure) = match matched {
            Some((_, Successor { kind: EdgeKind::Jump, delta: None, .. })) => {
                (EdgeKind::Jump, next_cell)
            }
            Some((_, Successor { kind, departure, .. })) => (kind, departure),
            // No outcome matches, for example because the operand of `(` is not a constant.
            None if end.delta == -start.delta => (EdgeKind::Reflect, next_cell),
            None if end.delta == start.delta => (EdgeKind::Step, next_cell),
            None => (EdgeKind::Jump, None),
        };
        let stack_change = matched.and_then(|(index, _)| self.outcomes[index].stack_change());
        let wraps = match departure {
            None if matches!(kind, EdgeKind::Call | EdgeKind::Return) => false,
            None => graph.is_wrapping_edge(from, to),
            Some(departure) if departure == end.position => false,
            Some(departure) => {
                let steps = Region::from_cell(end.position).intersect_line(departure, end.delta);
                steps.is_none_or(|steps| *steps.start() < 0)
                    || self.has_comments
                        && super::traversal::wraps_in_comment(
                            self.analysis.source(),
                            departure,
                            end,
                        )
            }
        };
        Edge { from, to, kind, departure, wraps, stack_change }
    }

    fn decode_instruction(&self, id: NodeId, cell: i64) -> DecodedInstruction {
        let graph = self.analysis.graph();
        if graph[id].in_string {
            let mut string_modes = graph.successors(id).map(|next| graph[next].in_string);
            let first = string_modes.next().unwrap_or(false);
            return match first {
                _ if string_modes.any(|other| other != first) => DecodedInstruction::Dynamic,
                true => DecodedInstruction::StringCharacter,
                false => DecodedInstruction::Core(Instruction::from_op(Op::Quote)),
            };
        }
        match (Op::decode(cell, self.analysis.source().dialect().language), graph.bindings(id)) {
            (Op::Unknown, _) => DecodedInstruction::Unknown,
            (Op::FingerprintInstruction, [Some(binding)]) => {
                DecodedInstruction::Fingerprint(*binding)
            }
            (Op::FingerprintInstruction, [None]) => DecodedInstruction::Unbound,
            _ => Instruction::lookup(cell)
                .map_or(DecodedInstruction::Dynamic, DecodedInstruction::Core),
        }
    }
}
