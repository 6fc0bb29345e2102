//! Lowers a program to control-flow graphs, by running the step function on symbolic values.
//!
//! A *leader* is an IP state at which paths join. The code from one leader up to the next ones is a
//! tree of blocks. A query that has no constant answer ends its block with a selection, and each
//! arm replays the step with its own answer.
//!
//! Cells are first taken to be constant. `stores` then finds those that a store may change before
//! the IP reaches them, and the program is lowered again with a selection on each. The analysis
//! removes infeasible paths only if its graph is complete; otherwise it only suggests cases.

mod fetch;
mod fingerprints;
mod machine;
mod samples;
mod stores;

use std::collections::{BTreeSet, VecDeque};

use funge_core::analysis::{Analysis, NodeId};
use funge_core::syntax::dialect::DivZero;
use funge_core::vm::step::{self, Cursor, Flow, Mode};
use funge_core::{Dialect, Region, Vector};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::cfg::{Block, BlockId, Function, FunctionId, FunctionKind, Statement, StatementKind};
use crate::expression::{Expression, LocalId, Operator, SUBTRACT};
use samples::Samples;
use stores::BlockAccesses;

/// Work limit of one round, in cells traversed and values pushed.
const MAX_WORK_PER_ROUND: usize = 1_500_000;
const MAX_BLOCKS_PER_ROUND: usize = 30_000;
/// After this many rounds, or this much work, a store that may change code is an assumption.
const MAX_ROUND_COUNT: usize = 12;
const MAX_TOTAL_WORK: usize = 3 * MAX_WORK_PER_ROUND;

pub struct LoweredProgram {
    /// The first is the main function.
    pub functions: Vec<Function>,
    /// Includes the cells of strings, but not those of comments.
    pub executed_cells: FxHashSet<Vector>,
    pub volatile_cells: FxHashSet<Vector>,
    pub guards: Guards,
}

/// What the stores with an assumption must not change.
#[derive(Default)]
pub struct Guards {
    pub cells: BTreeSet<Vector>,
    /// The position and delta of each line along which the IP wraps, outside `bounds`.
    pub lines: BTreeSet<(Vector, Vector)>,
    pub bounds: Option<Region>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Value {
    Constant(i64),
    Local(LocalId),
}

impl From<Value> for Expression {
    fn from(value: Value) -> Self {
        match value {
            Value::Constant(number) => Self::Constant(number),
            Value::Local(local) => Self::Local(local),
        }
    }
}

/// A stack value, with the position of the instruction that pushed it.
type Slot = (Value, Vector);

/// The current path has ended, and its block is complete.
struct PathEnd;

/// The possible values of a cell or an operand.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
struct Cases {
    values: BTreeSet<i64>,
    /// Whether another value is possible.
    is_partial: bool,
}

/// What one round passes to the next. It only grows.
struct Discoveries {
    /// The cells that may have been changed when the IP reaches them with a delta.
    volatile_cells: FxHashMap<(Vector, Vector), Cases>,
    /// All cells outside are blank when the IP wraps.
    bounds: Region,
    uses_storage_offset: bool,
    /// The fingerprints that some path loads.
    loaded_fingerprints: u64,
    unloads_fingerprints: bool,
    /// The fingerprints that every path to a function's entry has loaded.
    entry_fingerprints: FxHashMap<(Cursor, FunctionKind), u64>,
    result_counts: FxHashMap<(Cursor, FunctionKind), usize>,
}

/// The state before a step.
struct Path {
    block: BlockId,
    cursor: Cursor,
    /// The values above the run-time stack, top last.
    stack: Vec<Slot>,
    previous_node: Option<NodeId>,
    /// The fingerprints that are certainly loaded.
    fingerprints: u64,
    /// The locals and query results of the step so far, if it is being replayed.
    answers: Vec<i64>,
}

/// The progress of the current step.
#[derive(Default)]
struct StepState {
    node: Option<NodeId>,
    position: Vector,
    answer_index: usize,
    /// The number of values of the initial stack that are still in place, and the others, top first.
    retained_count: usize,
    removed_values: Vec<Slot>,
    /// The values popped before the first push.
    operands: Vec<Value>,
    has_pushed: bool,
    is_executing: bool,
    resolved_operands: Vec<i64>,
    transfer_count: Option<Value>,
    iteration_count: Option<Value>,
    /// The header, counter and cursor of the loop of a `k`.
    iteration_loop: Option<(BlockId, LocalId, Cursor)>,
    instruction_name: String,
    loaded_fingerprints: u64,
    return_address: Vec<Value>,
}

struct Leader {
    cursor: Cursor,
    block: BlockId,
    fingerprints: u64,
    generation: usize,
    is_queued: bool,
}

struct Lowerer<'a> {
    analysis: &'a Analysis,
    samples: &'a Samples,
    discoveries: &'a mut Discoveries,
    has_discovered: bool,
    /// Whether to follow a failure of input for which the program has no handler.
    follows_failures: bool,
    is_proved: bool,
    /// Never prompts on division, which [`Operator::DivideOrPrompt`] does without a branch.
    dialect: Dialect,
    work: usize,
    block_count: usize,
    executed_cells: FxHashSet<Vector>,
    entries: Vec<(Cursor, FunctionKind)>,
    /// The fingerprints that earlier rounds found to be loaded, so that a replay is deterministic.
    known_fingerprints: u64,

    entry: (Cursor, FunctionKind),
    function: Function,
    accesses: Vec<BlockAccesses>,
    /// The complete value set of each local that has a small one.
    value_sets: FxHashMap<LocalId, BTreeSet<i64>>,
    leaders: Vec<Leader>,
    leader_indices: FxHashMap<Cursor, usize>,
    leader_queue: VecDeque<usize>,
    /// The index and generation of the leader whose tree contains each IP state.
    owners: FxHashMap<Cursor, (usize, usize)>,
    pending_paths: Vec<Path>,
    path: Path,
    step_cursor: Cursor,
    step: StepState,
}

/// `inputs` are used for trial runs, if the graph of `analysis` is incomplete.
pub fn lower_program(
    analysis: &Analysis,
    inputs: &[&[u8]],
    follows_failures: bool,
) -> LoweredProgram {
    let source = analysis.source();
    let bounds = source.playfield().or(source.extent()).unwrap_or(Region::from_cell(Vector::ZERO));
    let samples = match analysis.is_graph_complete() {
        true => Samples::default(),
        false => samples::collect_samples(source, bounds, inputs),
    };
    let mut discoveries = Discoveries {
        volatile_cells: FxHashMap::default(),
        bounds,
        uses_storage_offset: false,
        loaded_fingerprints: 0,
        unloads_fingerprints: false,
        entry_fingerprints: FxHashMap::default(),
        result_counts: FxHashMap::default(),
    };
    let (mut total_work, mut round_count) = (0, 0);
    loop {
        let mut lowerer = Lowerer::new(analysis, &samples, &mut discoveries, follows_failures);
        let (mut functions, mut accesses) = (Vec::new(), Vec::new());
        while let Some(&entry) = lowerer.entries.get(functions.len()) {
            functions.push(lowerer.lower_function(entry));
            accesses.push(std::mem::take(&mut lowerer.accesses));
        }
        (total_work, round_count) = (total_work + lowerer.work, round_count + 1);
        let may_repeat = round_count < MAX_ROUND_COUNT && total_work < MAX_TOTAL_WORK;
        if lowerer.has_discovered && may_repeat {
            continue;
        }
        if lowerer.has_discovered {
            let kind = StatementKind::Unfollowed(BUDGET_EXHAUSTED.into());
            let statements = vec![Statement::new(Vector::ZERO, kind, Vec::new())];
            functions.truncate(1);
            functions[0].blocks = vec![Block { statements, targets: Vec::new() }];
        }
        let executed_cells = lowerer.executed_cells;
        let checker = stores::StoreChecker::new(analysis, &samples, &functions, &accesses);
        if let Some((guards, assumed_stores)) = checker.check_stores(&mut discoveries, may_repeat) {
            for (function, block, index) in assumed_stores {
                let statement = &mut functions[function].blocks[block].statements[index];
                statement.assumption = Some("it does not change code");
            }
            let volatile_cells = discoveries.volatile_cells.keys().map(|key| key.0).collect();
            return LoweredProgram { functions, executed_cells, volatile_cells, guards };
        }
    }
}

const BUDGET_EXHAUSTED: &str = "the decompiler exhausted its step budget";

fn create_function(kind: FunctionKind, position: Vector, dialect: Dialect) -> Function {
    let address_size = 2 * dialect.language.dimension_count();
    Function { kind, position, blocks: Vec::new(), local_count: 0, address_size }
}

impl Path {
    fn new(block: BlockId, cursor: Cursor, fingerprints: u64) -> Self {
        Self {
            block,
            cursor,
            fingerprints,
            stack: Vec::new(),
            previous_node: None,
            answers: Vec::new(),
        }
    }
}

impl<'a> Lowerer<'a> {
    fn new(
        analysis: &'a Analysis,
        samples: &'a Samples,
        discoveries: &'a mut Discoveries,
        follows_failures: bool,
    ) -> Self {
        let dialect = Dialect { div_zero: DivZero::Zero, ..analysis.source().dialect() };
        let entry = (Cursor::START, FunctionKind::Main);
        Self {
            analysis,
            samples,
            known_fingerprints: discoveries.loaded_fingerprints,
            discoveries,
            has_discovered: false,
            follows_failures,
            is_proved: analysis.is_graph_complete(),
            dialect,
            work: 0,
            block_count: 0,
            executed_cells: FxHashSet::default(),
            entries: vec![entry],
            entry,
            function: create_function(FunctionKind::Main, Vector::ZERO, dialect),
            accesses: Vec::new(),
            value_sets: FxHashMap::default(),
            leaders: Vec::new(),
            leader_indices: FxHashMap::default(),
            leader_queue: VecDeque::new(),
            owners: FxHashMap::default(),
            pending_paths: Vec::new(),
            path: Path::new(0, Cursor::START, 0),
            step_cursor: Cursor::START,
            step: StepState::default(),
        }
    }

    fn lower_function(&mut self, entry: (Cursor, FunctionKind)) -> Function {
        let (cursor, kind) = entry;
        (self.entry, self.function) = (entry, create_function(kind, cursor.position, self.dialect));
        self.value_sets.clear();
        self.leaders.clear();
        self.leader_indices.clear();
        self.owners.clear();
        let fingerprints = self.discoveries.entry_fingerprints.get(&entry).copied();
        let fingerprints =
            fingerprints.filter(|_| !self.discoveries.unloads_fingerprints).unwrap_or(0);
        self.path = Path::new(self.add_block(), cursor, fingerprints);
        self.begin_step();
        if let FunctionKind::Subroutine { frame_size } = kind {
            let parameters = self.emit_with_results(StatementKind::Parameters, &[], frame_size);
            self.path.stack = parameters.into_iter().map(|it| (it, cursor.position)).collect();
        }
        if self.skip_to_instruction().is_ok() {
            self.jump_to_leader();
        }
        while let Some(index) = self.leader_queue.pop_front() {
            let leader = &mut self.leaders[index];
            (leader.is_queued, leader.generation) = (false, leader.generation + 1);
            self.function.blocks[leader.block] = Block::default();
            self.accesses[leader.block] = BlockAccesses::default();
            self.path = Path::new(leader.block, leader.cursor, leader.fingerprints);
            self.begin_step();
            loop {
                while self.lower_step().and_then(|()| self.enter_next_step(index)).is_ok() {}
                let Some(path) = self.pending_paths.pop() else { break };
                self.path = path;
                self.begin_step();
            }
        }
        std::mem::replace(&mut self.function, create_function(kind, cursor.position, self.dialect))
    }

    fn begin_step(&mut self) {
        let (position, retained_count) = (self.path.cursor.position, self.path.stack.len());
        self.step = StepState { position, retained_count, ..StepState::default() };
        self.step_cursor = self.path.cursor;
    }

    fn lower_step(&mut self) -> Result<(), PathEnd> {
        let cell = step::fetch(self)?;
        self.step.position = self.path.cursor.position;
        self.step.node = self.check_arrival()?;
        self.step.is_executing = true;
        self.executed_cells.insert(self.step.position);
        self.check_string_cell(cell)?;
        if step::execute(self, cell)? == Flow::ThreadEnded {
            return Err(self.end_path(StatementKind::EndThread, &[]));
        }
        self.close_iteration_loop()?;
        self.path.previous_node = self.step.node;
        self.path.answers.clear();
        if !self.discoveries.unloads_fingerprints {
            self.path.fingerprints |= self.step.loaded_fingerprints;
        }
        Ok(())
    }

    /// Ends the path if the next step is a join, which it may have just become.
    fn enter_next_step(&mut self, leader_index: usize) -> Result<(), PathEnd> {
        self.begin_step();
        let node = self.skip_to_instruction()?;
        let owner = (leader_index, self.leaders[leader_index].generation);
        let graph = self.analysis.graph();
        let mut is_join = self.leader_indices.contains_key(&self.path.cursor)
            || node.is_some_and(|node| graph.predecessors(node).nth(1).is_some());
        if !is_join
            && let Some((index, generation)) = self.owners.insert(self.path.cursor, owner)
            && self.leaders[index].generation == generation
        {
            self.enqueue_leader(index);
            is_join = true;
        }
        if is_join {
            self.jump_to_leader();
            return Err(PathEnd);
        }
        self.begin_step();
        Ok(())
    }

    fn enqueue_leader(&mut self, index: usize) {
        if !std::mem::replace(&mut self.leaders[index].is_queued, true) {
            self.leader_queue.push_back(index);
        }
    }

    fn jump_to_leader(&mut self) {
        let (Path { cursor, fingerprints, .. }, new_index) = (&self.path, self.leaders.len());
        let (cursor, fingerprints) = (*cursor, *fingerprints);
        let index = *self.leader_indices.entry(cursor).or_insert(new_index);
        if index == new_index {
            let block = self.add_block();
            self.leaders.push(Leader {
                cursor,
                block,
                fingerprints,
                generation: 0,
                is_queued: false,
            });
            self.enqueue_leader(index);
        } else if self.leaders[index].fingerprints & !fingerprints != 0 {
            self.leaders[index].fingerprints &= fingerprints;
            self.enqueue_leader(index);
        }
        self.flush_stack();
        self.function.blocks[self.path.block].targets = vec![self.leaders[index].block];
    }

    fn find_node(&self, cursor: Cursor) -> Option<NodeId> {
        let graph = self.analysis.graph();
        graph.find_nodes_at(cursor.position).into_iter().find(|&id| {
            graph[id].delta == cursor.delta && graph[id].in_string == (cursor.mode != Mode::Code)
        })
    }

    /// The node of the instruction under the cursor. Ends the path if no run can arrive there.
    fn check_arrival(&mut self) -> Result<Option<NodeId>, PathEnd> {
        let (graph, node) = (self.analysis.graph(), self.find_node(self.path.cursor));
        let has_edge = |node| {
            self.path.previous_node.is_none_or(|from| graph.successors(from).any(|it| it == node))
        };
        if self.is_proved && !node.is_some_and(has_edge) {
            return Err(self.end_path(StatementKind::Unreachable, &[]));
        }
        Ok(node)
    }

    fn add_block(&mut self) -> BlockId {
        self.block_count += 1;
        self.accesses.push(BlockAccesses::default());
        self.function.add_block(Block::default())
    }

    fn add_function(&mut self, entry: (Cursor, FunctionKind)) -> FunctionId {
        let loaded = if self.discoveries.unloads_fingerprints { 0 } else { self.path.fingerprints };
        let common = self.discoveries.entry_fingerprints.entry(entry).or_insert(loaded);
        self.has_discovered |= *common & !loaded != 0;
        *common &= loaded;
        self.entries.iter().position(|&it| it == entry).unwrap_or_else(|| {
            self.entries.push(entry);
            self.entries.len() - 1
        })
    }

    fn charge_work(&mut self, amount: usize) -> Result<(), PathEnd> {
        self.work += amount;
        if self.work > MAX_WORK_PER_ROUND || self.block_count > MAX_BLOCKS_PER_ROUND {
            return Err(self.abandon_path(BUDGET_EXHAUSTED));
        }
        Ok(())
    }

    /// The statements of the replayed part of a step are already in an earlier block.
    fn is_replaying(&self) -> bool {
        self.step.answer_index < self.path.answers.len()
    }

    fn take_answer(&mut self) -> Option<i64> {
        let answer = *self.path.answers.get(self.step.answer_index)?;
        self.step.answer_index += 1;
        Some(answer)
    }

    fn create_local(&mut self) -> LocalId {
        if !self.is_replaying() {
            self.path.answers.push(self.function.create_local() as i64);
        }
        self.take_answer().expect("an answer was just added") as LocalId
    }

    fn append_statement(&mut self, statement: Statement) {
        self.function.blocks[self.path.block].statements.push(statement);
    }

    fn emit_with_results(
        &mut self,
        kind: StatementKind,
        operands: &[Value],
        result_count: usize,
    ) -> Vec<Value> {
        let is_replaying = self.is_replaying();
        let results = Vec::from_iter((0..result_count).map(|_| self.create_local()));
        let values = results.iter().copied().map(Value::Local).collect();
        if !is_replaying {
            let operands = operands.iter().map(|&it| it.into()).collect();
            let statement = Statement::new(self.step.position, kind, operands);
            self.append_statement(Statement { results, ..statement });
        }
        values
    }

    fn emit(&mut self, kind: StatementKind, operands: &[Value]) {
        self.emit_with_results(kind, operands, 0);
    }

    fn emit_operation(&mut self, operator: Operator, operands: &[Value]) -> Value {
        let (is_replaying, local) = (self.is_replaying(), self.create_local());
        if !is_replaying {
            let value = Expression::Apply(operator, operands.iter().map(|&it| it.into()).collect());
            self.append_statement(Statement::assign(self.step.position, local, value));
        }
        Value::Local(local)
    }

    fn end_path(&mut self, kind: StatementKind, operands: &[Value]) -> PathEnd {
        self.path.answers.truncate(self.step.answer_index);
        self.emit(kind, operands);
        PathEnd
    }

    fn abandon_path(&mut self, reason: &str) -> PathEnd {
        self.end_path(StatementKind::Unfollowed(reason.into()), &[])
    }

    /// Removes the top symbolic value, and saves it for a replay of the step.
    fn take_value(&mut self) -> Option<Slot> {
        let value = self.path.stack.pop()?;
        if self.path.stack.len() < self.step.retained_count {
            self.step.retained_count -= 1;
            self.step.removed_values.push(value);
        }
        Some(value)
    }

    /// Moves the symbolic values to the run-time stack.
    fn flush_stack(&mut self) {
        let values = Vec::from_iter(std::iter::from_fn(|| self.take_value()));
        self.work += values.len();
        let step_position = self.step.position;
        for (value, position) in values.into_iter().rev() {
            self.step.position = position;
            self.emit(StatementKind::Push, &[value]);
        }
        self.step.position = step_position;
    }

    /// Returns the index of `value` in `cases`, or `cases.len()` if it is none of them.
    fn select_case(&mut self, value: Value, cases: &[i64]) -> Result<usize, PathEnd> {
        if let Value::Constant(number) = value {
            return Ok(cases.iter().position(|&it| it == number).unwrap_or(cases.len()));
        }
        if cases.is_empty() {
            return Ok(0);
        }
        if let Some(index) = self.take_answer() {
            return Ok(index as usize);
        }
        if self.step.iteration_loop.is_some() {
            return Err(self.abandon_path("`k` repeats a branch a variable number of times"));
        }
        let mut stack = self.path.stack[..self.step.retained_count].to_vec();
        stack.extend(self.step.removed_values.iter().rev());
        self.charge_work((cases.len() + 1) * (stack.len() + self.path.answers.len()))?;
        self.emit(StatementKind::Select(cases.to_vec()), &[value]);
        for index in 0..=cases.len() {
            let block = self.add_block();
            self.function.blocks[self.path.block].targets.push(block);
            self.pending_paths.push(Path {
                stack: stack.clone(),
                previous_node: self.path.previous_node,
                answers: [&self.path.answers[..], &[index as i64]].concat(),
                ..Path::new(block, self.step_cursor, self.path.fingerprints)
            });
        }
        Err(PathEnd)
    }

    /// Returns the number that `value` has. `subject` describes it if `cases` is partial.
    fn select_value(&mut self, value: Value, cases: &Cases, subject: &str) -> Result<i64, PathEnd> {
        let values = Vec::from_iter(cases.values.iter().copied());
        match values.get(self.select_case(value, &values)?) {
            Some(&number) => Ok(number),
            None if !cases.is_partial => Err(self.end_path(StatementKind::Unreachable, &[])),
            None if values.is_empty() => Err(self.abandon_path(&format!("{subject} is not known"))),
            None => Err(self.abandon_path(&format!("{subject} may have another value"))),
        }
    }

    fn close_iteration_loop(&mut self) -> Result<(), PathEnd> {
        let Some((header, counter, mut cursor)) = self.step.iteration_loop else { return Ok(()) };
        cursor.advance();
        if cursor != self.path.cursor {
            return Err(self.abandon_path("`k` moves the IP a variable number of times"));
        }
        self.flush_stack();
        let decrement = SUBTRACT.apply([Expression::Local(counter), Expression::Constant(1)]);
        self.append_statement(Statement::assign(self.step.position, counter, decrement));
        self.emit(StatementKind::Select(vec![0]), &[Value::Local(counter)]);
        let exit = self.add_block();
        self.function.blocks[self.path.block].targets = vec![exit, header];
        self.path.block = exit;
        Ok(())
    }
}
