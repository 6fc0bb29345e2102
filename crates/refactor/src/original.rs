//! The original program, and the derived facts that the actions and the validator share.

use std::cell::OnceCell;

use funge_core::analysis::program::{
    DecodedInstruction, DisjointSets, EdgeKind, Effects, MemoryObject, Program, ValueId,
};
use funge_core::analysis::{
    Access, AccessKind, Analysis, Assumption, NodeId, NodeSet, PrecisionLoss, ValueSet,
};
use funge_core::syntax::instruction::Op;
use funge_core::{Language, Region, Source, Vector};
use rustc_hash::FxHashMap;

use crate::budget::Budget;
use crate::error::MAX_CELL_COUNT;
use crate::grid::{self, Grid};
use crate::{ErrorKind, RefactorError};

/// A coordinate of greater magnitude is treated as unbounded.
const UNBOUNDED_THRESHOLD: u64 = 1 << 30;

pub(crate) struct OriginalProgram<'a> {
    pub(crate) program: Program<'a>,
    pub(crate) source: &'a Source,
    pub(crate) grid: Grid,
    pub(crate) budget: Budget,
    pub(crate) alias_groups: Vec<AliasGroup<'a>>,
    pub(crate) writes: Vec<WriteAccess<'a>>,
    /// Per axis: whether an address may exceed the playfield, which makes its size observable.
    pub(crate) observes_size: [bool; 2],
    /// The nodes after which a second thread may be running.
    concurrent_nodes: NodeSet,
    /// Whether an instruction can distinguish an empty stack from a stack of zeros.
    pub(crate) observes_depth: bool,
    /// Whether the storage offset may be non-zero.
    pub(crate) sets_offset: bool,
    group_by_node: FxHashMap<NodeId, usize>,
    /// The number of times that each value may be used as an operand.
    use_counts: OnceCell<FxHashMap<ValueId, usize>>,
}

/// Memory objects that must move together, because one instruction may access several of them.
pub(crate) struct AliasGroup<'a> {
    pub(crate) objects: Vec<&'a MemoryObject>,
    pub(crate) regions: Vec<Region>,
    pub(crate) region: Region,
    /// The regions whose initial contents are read.
    pub(crate) initialised_regions: Vec<Region>,
    pub(crate) accessors: Vec<NodeId>,
    /// Per axis: whether an address may be unbounded or outside the playfield.
    pub(crate) is_anchored: [bool; 2],
}

pub(crate) struct WriteAccess<'a> {
    pub(crate) access: &'a Access,
    pub(crate) group: usize,
    /// The nodes that are reachable from the write.
    reachable_nodes: OnceCell<NodeSet>,
}

impl<'a> OriginalProgram<'a> {
    /// `analysis` must have recorded stack values. `work_budget` limits the layout search.
    pub(crate) fn new(analysis: &'a Analysis, work_budget: usize) -> Result<Self, RefactorError> {
        check_shape(analysis.source())?;
        check_accesses_are_bounded(analysis)?;
        Self::with_unbounded_accesses(analysis, work_budget)
    }

    /// Like [`Self::new`], but accepts an unbounded access that may reach a part of the text. Its
    /// alias group is anchored, so only an edit that leaves that part unchanged passes validation.
    pub(crate) fn with_unbounded_accesses(
        analysis: &'a Analysis,
        work_budget: usize,
    ) -> Result<Self, RefactorError> {
        let analysis = analysis.for_all_interpreters();
        let (source, program) = (analysis.source(), analysis.program());
        check_shape(source)?;
        let covers_text = |loss: &PrecisionLoss| {
            source.extent().is_none_or(|extent| loss.scope.contains_region(&extent))
        };
        check_losses(analysis, |loss| covers_text(loss) && is_fatal(analysis, loss))?;
        let iter_nodes = || program.graph().nodes();
        if let Some((_, node)) =
            iter_nodes().find(|(_, node)| node.position.z != 0 || node.delta.z != 0)
        {
            return Err(ErrorKind::UnsupportedShape.with_cell(node.position));
        }
        // Self-written code and jump targets may be at any distance from the text.
        let departures = program.edges().iter().filter_map(|edge| edge.departure);
        let mut bounds = source.extent().unwrap_or(Region::from_cell(Vector::ZERO));
        for cell in iter_nodes().map(|(_, node)| node.position).chain(departures) {
            if !bounds.contains(cell) {
                bounds = bounds.union(&Region::from_cell(cell));
                if bounds.volume() > MAX_CELL_COUNT {
                    return Err(ErrorKind::TooLarge.with_cell(cell));
                }
            }
        }
        let observes_depth = iter_nodes().any(|(id, _)| {
            let step = program.step(id);
            step.effects.observes_layout
                || step.effects.makes_external_call && !step.is_stack_known
                || matches!(step.instruction, DecodedInstruction::Fingerprint(_))
        });
        let mut groups = build_alias_groups(program);
        let mut group_by_node = FxHashMap::default();
        for (index, group) in groups.iter().enumerate() {
            group_by_node.extend(group.accessors.iter().map(|&accessor| (accessor, index)));
        }
        let mut observes_size = [false; 2];
        for (node, _) in iter_nodes().filter(|&(node, _)| program.step(node).effects.uses_cells) {
            for (axis, observes_size) in observes_size.iter_mut().enumerate() {
                let [may_underflow, may_overflow] = may_exceed_playfield(program, node, axis);
                *observes_size |= may_overflow;
                if let Some(&group) = group_by_node.get(&node) {
                    groups[group].is_anchored[axis] |= may_underflow || may_overflow;
                }
            }
        }
        let mut writes = Vec::new();
        for access in analysis.accesses().iter().filter(|access| access.kind == AccessKind::Write) {
            let group = group_by_node.get(&access.node);
            let group = *group.ok_or(
                ErrorKind::AddressNotRewritable.with_cell(program.graph()[access.node].position),
            )?;
            writes.push(WriteAccess { access, group, reachable_nodes: OnceCell::new() });
        }
        let (grid, mut concurrent_nodes) =
            (Grid::from_source(source), NodeSet::new(program.graph()));
        let spawns = program.edges().iter().filter(|edge| edge.kind == EdgeKind::Spawn);
        concurrent_nodes
            .add_reachable(spawns.map(|edge| edge.from), |node| program.graph().successors(node));
        Ok(Self {
            program,
            source,
            grid,
            budget: Budget::new(work_budget),
            alias_groups: groups,
            writes,
            observes_size,
            observes_depth,
            sets_offset: iter_nodes().any(|(id, _)| program.step(id).effects.sets_storage_offset),
            concurrent_nodes,
            group_by_node,
            use_counts: OnceCell::new(),
        })
    }

    pub(crate) fn get_alias_group(&self, node: NodeId) -> Option<usize> {
        self.group_by_node.get(&node).copied()
    }

    /// Whether `node` has no side effects and reads only the stack or a literal operand.
    pub(crate) fn is_pure(&self, node: NodeId) -> bool {
        let step = self.program.step(node);
        let is_literal = step.instruction.op() == Some(Op::FetchCharacter);
        let allowed_effects = Effects {
            uses_stack: step.effects.uses_stack,
            uses_cells: is_literal,
            uses_next_cell: is_literal,
            ..Effects::default()
        };
        step.is_stack_known
            && step.effects == allowed_effects
            && matches!(
                step.instruction,
                DecodedInstruction::Core(_) | DecodedInstruction::StringCharacter
            )
    }

    /// Whether no other normally reachable node shares the cell of `node`, and it is not read as
    /// data.
    pub(crate) fn has_exclusive_cell(&self, node: NodeId) -> bool {
        let (program, cell) = (self.program, self.program.graph()[node].position);
        let is_read = || {
            program
                .find_object_at(cell)
                .is_some_and(|object| program.may_read_initial_value(object))
        };
        program
            .graph()
            .find_nodes_at(cell)
            .into_iter()
            .all(|other| other == node || !program.is_normally_reachable(other))
            && !is_read()
    }

    pub(crate) fn count_uses(&self, value: ValueId) -> usize {
        let program = self.program;
        let count_all_uses = || {
            let mut use_counts = FxHashMap::default();
            for (node, _) in program
                .graph()
                .nodes()
                .filter(|&(node, _)| program.step(node).instruction.op() != Some(Op::Discard))
            {
                let used_operands = program
                    .operands(node)
                    .iter()
                    .filter(|operand| !program.results(node).contains(operand));
                used_operands
                    .flat_map(|&operand| program.find_origins(operand))
                    .flatten()
                    .for_each(|origin| *use_counts.entry(origin).or_default() += 1);
            }
            use_counts
        };
        self.use_counts.get_or_init(count_all_uses).get(&value).copied().unwrap_or(0)
    }

    /// Whether other threads may be running after `node` has executed.
    pub(crate) fn is_concurrent(&self, node: Option<NodeId>) -> bool {
        node.is_some_and(|node| self.concurrent_nodes.contains(node))
    }

    /// Whether `write` may have executed by the end of `node`.
    pub(crate) fn may_have_run(&self, write: &WriteAccess<'_>, node: Option<NodeId>) -> bool {
        let graph = self.program.graph();
        let reachable_nodes = || {
            let mut reachable_nodes = NodeSet::new(graph);
            reachable_nodes.add_reachable([write.access.node], |node| graph.successors(node));
            reachable_nodes
        };
        self.is_concurrent(node)
            || node.is_some_and(|node| {
                write.reachable_nodes.get_or_init(reachable_nodes).contains(node)
            })
    }
}

pub(crate) fn check_shape(source: &Source) -> Result<(), RefactorError> {
    let language = source.dialect().language;
    let has_form_feed = language.is_98() && source.bytes().contains(&0x0c);
    if has_form_feed || language == Language::Unefunge && source.rows().nth(1).is_some() {
        return Err(ErrorKind::UnsupportedShape.into());
    }
    let is_too_large = |region: Region| region.volume() > MAX_CELL_COUNT;
    match [source.extent(), source.playfield()].into_iter().flatten().any(is_too_large) {
        true => Err(ErrorKind::TooLarge.into()),
        false => Ok(()),
    }
}

fn build_alias_groups(program: Program<'_>) -> Vec<AliasGroup<'_>> {
    // An aliased variable is part of an array, and moves only with it.
    let objects =
        Vec::from_iter(program.memory_objects().iter().filter(|object| !object.is_aliased));
    let accessors =
        |index: usize| objects[index].readers.iter().chain(&objects[index].writers).copied();
    let (mut sets, mut first_object_by_node) =
        (DisjointSets::new(objects.len()), FxHashMap::default());
    for index in 0..objects.len() {
        accessors(index).for_each(|accessor| {
            sets.union(index, *first_object_by_node.entry(accessor).or_insert(index))
        });
    }
    let groups = sets.collect_groups().into_iter().map(|members| {
        let mut accessors = Vec::from_iter(members.iter().flat_map(|&index| accessors(index)));
        accessors.sort_unstable();
        accessors.dedup();
        let objects = Vec::from_iter(members.iter().map(|&index| objects[index]));
        let regions = Vec::from_iter(objects.iter().flat_map(|object| &object.parts).copied());
        let initialised_objects =
            objects.iter().filter(|object| program.may_read_initial_value(object));
        let initialised_regions =
            initialised_objects.flat_map(|object| &object.parts).copied().collect();
        let region =
            grid::compute_hull(regions.iter().copied()).expect("a memory object has a cell");
        let is_unbounded = |axis: usize| {
            [region.min, region.max]
                .iter()
                .any(|it| it.to_array()[axis].unsigned_abs() > UNBOUNDED_THRESHOLD)
        };
        AliasGroup {
            objects,
            regions,
            region,
            initialised_regions,
            accessors,
            is_anchored: [0, 1].map(is_unbounded),
        }
    });
    let mut groups = Vec::from_iter(groups);
    // An unbounded access has no memory object. Its targets are anchored, as is every other group
    // that it accesses.
    for access in program.analysis().accesses().iter().filter(|access| !access.is_bounded) {
        let region =
            grid::compute_hull(access.targets.iter().copied()).expect("an access has a target");
        let regions = access.targets.clone();
        let initialised_regions =
            if access.kind == AccessKind::Read { regions.clone() } else { Vec::new() };
        let (objects, accessors) = (Vec::new(), vec![access.node]);
        let overlapping_groups =
            groups.iter_mut().filter(|group| group.accessors.contains(&access.node));
        overlapping_groups.for_each(|group| group.is_anchored = [true; 2]);
        groups.push(AliasGroup {
            objects,
            regions,
            region,
            initialised_regions,
            accessors,
            is_anchored: [true; 2],
        });
    }
    groups
}

/// Fails if a precision loss hides paths, or is an unbounded access that may reach code.
pub(crate) fn check_accesses_are_bounded(analysis: &Analysis) -> Result<(), RefactorError> {
    let analysis = analysis.for_all_interpreters();
    check_losses(analysis, |loss| is_fatal(analysis, loss))
}

/// Fails at the first precision loss that hides paths or satisfies `is_rejected`.
fn check_losses(
    analysis: &Analysis,
    is_rejected: impl Fn(&PrecisionLoss) -> bool,
) -> Result<(), RefactorError> {
    let loss =
        analysis.precision_losses().iter().find(|it| it.cause.hides_paths() || is_rejected(it));
    loss.map_or(Ok(()), |loss| Err(ErrorKind::Unproved(loss.cause).with_cell(loss.position)))
}

/// Whether `loss` prevents verification. An imprecise access only enlarges an alias group, unless
/// it is unbounded and may reach code.
fn is_fatal(analysis: &Analysis, loss: &PrecisionLoss) -> bool {
    let graph = analysis.graph();
    let is_unbounded = |it: &Access| !it.is_bounded && graph[it.node].position == loss.position;
    loss.cause.hides_paths()
        || analysis.accesses().iter().any(is_unbounded)
            && graph.nodes().any(|(_, node)| loss.scope.contains(node.position))
}

/// Whether the `axis` coordinate of the address of `node` may be [below, above] the playfield
/// range.
fn may_exceed_playfield(program: Program<'_>, node: NodeId, axis: usize) -> [bool; 2] {
    let Some(playfield) = program.analysis().source().playfield() else { return [false; 2] };
    let get_values = || -> Option<ValueSet> {
        let is_get_or_put = matches!(program.step(node).instruction.op(), Some(Op::Get | Op::Put));
        let stack = program.graph().stack_before(node).filter(|_| is_get_or_put)?;
        let (values, position) = (stack.values[1 - axis], program.graph()[node].position);
        let is_read = program.step(node).instruction.op() == Some(Op::Get);
        let kind = if is_read { AccessKind::Read } else { AccessKind::Write };
        let region = Assumption::find_region(program.analysis().assumptions(), position, kind);
        let assumed_values =
            region.and_then(|it| values.clamp(it.min.to_array()[axis], it.max.to_array()[axis]));
        Some(assumed_values.unwrap_or(values))
    };
    get_values().map_or([true; 2], |it| [it.min() < 0, it.max() > playfield.max.to_array()[axis]])
}
