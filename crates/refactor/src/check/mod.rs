//! Translation validation: proves that a changed program is equivalent to the original.
//!
//! Both programs are executed symbolically on the step function, along every edge of the old
//! program's graph. An *event* is an observable action: input, output, a test, a read or a write.
//! Arrows, blanks and arithmetic are silent. From a pair of related states, the old program runs to
//! its next event, once per possible outcome. The new program must reach the same event with equal
//! operands and a matching stack, which yields a new pair of states. At the fixed point, the pairs
//! form a bisimulation.
//!
//! ```text
//! old  25*:*30p@      store 100 at (3,0), then end
//! new  "d"  41p@      store 100 at (4,1), then end: equivalent if the variable moved by (1,1)
//! ```
//!
//! Three things may differ, each by a known constant: data addresses, intermediate values of
//! address computations, and the storage offset. With threads, the step counts between events must
//! be equal. Reaching a cell that may have been overwritten is an event, as is leaving the text
//! bounds where interpreters disagree.

mod executor;
mod fingerprints;
mod machine;
mod playfield;
mod terms;

use std::collections::VecDeque;

use funge_core::analysis::NodeId;
use funge_core::analysis::program::{ChoiceEnumerator, EdgeKind};
use funge_core::vm::step::Cursor;
use funge_core::{Region, Source, Vector};
use rustc_hash::FxHashSet;

use crate::grid::{self, Grid};
use crate::original::{OriginalProgram, check_shape};
use crate::{ErrorKind, RefactorError};
use executor::{EventTrace, ExecutorStop, SymbolicExecutor, SymbolicState, TermStack};
use playfield::PlayfieldModel;
use terms::{Atom, Term, TermInterner};

/// Maximum depth to which differences are tracked in the stack and in the stack stack.
const MAX_TRACKED_DEPTH: usize = 96;
/// State pair limit: a term per graph node plus a base. Each call chain has separate pairs.
const MAX_PAIRS_PER_NODE: usize = 24;
const BASE_PAIR_LIMIT: usize = 4096;
/// Maximum number of paths of the old program from one state pair.
const MAX_PATHS_PER_PAIR: usize = 20_000;

/// Related symbolic states of the two programs, immediately after an event.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct StatePair {
    /// The node that the old program executed last.
    node: Option<NodeId>,
    cursors: [Cursor; 2],
    /// The topmost stack slots, top last. All deeper slots are equal in both programs.
    stack: Vec<SlotPair>,
    /// The differences between the new and the old storage offsets, the current one last.
    offset_shifts: Vec<Vector>,
    has_relative_calls: bool,
}

/// The values of one stack slot in the two programs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum SlotPair {
    /// An unknown value; the payload is the new value minus the old one.
    Unknown(i64),
    Constants([Term; 2]),
}

struct Bisimulation<'a> {
    original: &'a OriginalProgram<'a>,
    shifts: &'a [Vector],
    playfields: [PlayfieldModel<'a>; 2],
    /// Whether return addresses are tracked even if equal; with recursion this does not converge.
    tracks_returns: bool,
    terms: TermInterner,
    trace: EventTrace,
    taken_edges: FxHashSet<(NodeId, NodeId)>,
}

/// `shifts` has the displacement of each alias group of `original`.
pub(crate) fn check_equivalence(
    original: &OriginalProgram<'_>,
    new_source: &Source,
    shifts: &[Vector],
) -> Result<(), RefactorError> {
    // Text rows are assumed to be playfield rows, which is false for multi-line Unefunge.
    check_shape(new_source)?;
    check_data(original, new_source, shifts)?;
    let mut bisimulation = Bisimulation {
        original,
        shifts,
        playfields: [
            PlayfieldModel::new(original, original.source, |_| Vector::ZERO),
            PlayfieldModel::new(original, new_source, |it| shifts[it]),
        ],
        tracks_returns: true,
        terms: TermInterner::default(),
        trace: EventTrace::default(),
        taken_edges: FxHashSet::default(),
    };
    match bisimulation.explore_pairs() {
        Err(RefactorError { kind: ErrorKind::Unverifiable, .. })
            if !original.program.subroutines().is_empty() =>
        {
            bisimulation.tracks_returns = false;
            bisimulation.explore_pairs()
        }
        outcome => outcome,
    }
}

/// Checks that the initial data is equal, and that distinct cells remain distinct.
fn check_data(
    original: &OriginalProgram<'_>,
    new_source: &Source,
    shifts: &[Vector],
) -> Result<(), RefactorError> {
    let get_size =
        |source: &Source, axis: usize| source.playfield().map(|playfield| playfield.size()[axis]);
    if (0..2).any(|axis| {
        original.observes_size[axis]
            && get_size(new_source, axis) != get_size(original.source, axis)
    }) {
        return Err(ErrorKind::OutOfBounds.into());
    }
    let grid = Grid::from_source(new_source);
    for (index, (group, &shift)) in original.alias_groups.iter().zip(shifts).enumerate() {
        let (start, region) = (group.region.min, grid::shift_region(group.region, shift));
        let moves_anchored_axis =
            (0..2).any(|axis| group.is_anchored[axis] && shift.to_array()[axis] != 0);
        if moves_anchored_axis
            || new_source.playfield().is_some_and(|playfield| !playfield.contains_region(&region))
        {
            return Err(ErrorKind::OutOfBounds.with_cell(start));
        }
        for &data_region in &group.initialised_regions {
            let old_cells = original
                .source
                .rows_in(data_region)
                .flat_map(|row| row.cells())
                .map(|(cell, _)| cell);
            let new_cells = new_source
                .rows_in(grid::shift_region(data_region, shift))
                .flat_map(|row| row.cells());
            let mut cells = old_cells.chain(new_cells.map(|(cell, _)| cell - shift));
            if let Some(cell) =
                cells.find(|&cell| original.grid.get(cell) != grid.get(cell + shift))
            {
                return Err(ErrorKind::DataMismatch.with_cell(cell));
            }
        }
        for (other, &other_shift) in
            original.alias_groups[..index].iter().zip(shifts).filter(|(_, it)| **it != shift)
        {
            let overlaps_at = |relative: Vector| {
                let overlap = |own_region: &Region, other: &Region| {
                    grid::shift_region(*own_region, relative).intersection(other).is_some()
                };
                overlap(&group.region, &other.region)
                    && group
                        .regions
                        .iter()
                        .any(|own_region| other.regions.iter().any(|it| overlap(own_region, it)))
            };
            if overlaps_at(Vector::ZERO) || overlaps_at(shift - other_shift) {
                return Err(ErrorKind::DataMismatch.with_cell(other.region.min));
            }
        }
    }
    Ok(())
}

impl Bisimulation<'_> {
    fn explore_pairs(&mut self) -> Result<(), RefactorError> {
        let start = StatePair {
            node: None,
            cursors: [Cursor::START; 2],
            stack: Vec::new(),
            offset_shifts: Vec::new(),
            has_relative_calls: false,
        };
        let max_pair_count =
            BASE_PAIR_LIMIT + MAX_PAIRS_PER_NODE * self.original.program.graph().len();
        let (mut visited, mut worklist) =
            (FxHashSet::from_iter([start.clone()]), VecDeque::from([start]));
        while let Some(pair) = worklist.pop_front() {
            let mut choices = ChoiceEnumerator::default();
            for path_count in 1.. {
                for next_pair in self.step_pair(&pair, &mut choices)? {
                    if !visited.contains(&next_pair) {
                        visited.insert(next_pair.clone());
                        worklist.push_back(next_pair);
                    }
                }
                if path_count == MAX_PATHS_PER_PAIR {
                    // The path count depends only on the old program, so abort the whole search.
                    self.original.budget.spend(usize::MAX);
                }
                if path_count == MAX_PATHS_PER_PAIR || visited.len() > max_pair_count {
                    return Err(self.create_error(ErrorKind::Unverifiable, pair.node));
                }
                if !choices.advance() {
                    break;
                }
            }
        }
        self.check_coverage()
    }

    /// Paths that are not in the graph are pruned as infeasible. If that were caused by the graph
    /// and the executor disagreeing on an instruction, some edge would remain uncovered.
    fn check_coverage(&self) -> Result<(), RefactorError> {
        let program = self.original.program;
        let first_node = program.graph().nodes().next().map(|(node, _)| node);
        let reached_nodes = self.taken_edges.iter().map(|&(_, to)| to).chain(first_node);
        let missed_edges = reached_nodes.flat_map(|node| program.edges_from(node)).filter(|edge| {
            // The calling context can make these edges infeasible.
            !matches!(edge.kind, EdgeKind::Branch(_) | EdgeKind::Return)
                && !self.taken_edges.contains(&(edge.from, edge.to))
        });
        missed_edges
            .map(|edge| edge.from)
            .min()
            .map_or(Ok(()), |node| Err(self.create_error(ErrorKind::Unverifiable, Some(node))))
    }

    /// Runs both programs to their next event, and returns the successor pairs.
    fn step_pair(
        &mut self,
        pair: &StatePair,
        choices: &mut ChoiceEnumerator,
    ) -> Result<Vec<StatePair>, RefactorError> {
        self.terms.clear();
        self.trace.clear();
        let old = SymbolicExecutor::new(self, pair, Some(choices)).run_to_event();
        match old.stop {
            Some(ExecutorStop::Infeasible) => return Ok(Vec::new()),
            Some(ExecutorStop::Rejected(kind)) => return Err(self.create_error(kind, old.node)),
            _ => {}
        }
        let new = SymbolicExecutor::new(self, pair, None).run_to_event();
        let step_counts_differ = self.original.is_concurrent(pair.node)
            && old.step_count != new.step_count
            && old.stop != Some(ExecutorStop::SilentLoop);
        if old.stop != new.stop
            || old.event_count != new.event_count
            || old.children.len() != new.children.len()
            || step_counts_differ
        {
            return Err(self.create_error(ErrorKind::BehaviourMismatch, old.node));
        }
        if old.stop.is_some() {
            return Ok(Vec::new());
        }
        let next_pair = self
            .build_next_pair(pair, &old, &new)
            .map_err(|kind| self.create_error(kind, old.node))?;
        let children = old.children.iter().zip(&new.children);
        let mut successors = Vec::from_iter(
            children.map(|(&old, &new)| StatePair { cursors: [old, new], ..next_pair.clone() }),
        );
        successors.push(next_pair);
        Ok(successors)
    }

    fn build_next_pair(
        &mut self,
        pair: &StatePair,
        old: &SymbolicState,
        new: &SymbolicState,
    ) -> Result<StatePair, ErrorKind> {
        let aligned_values =
            align_stacks(&mut self.terms, &old.stack, &new.stack, self.original.observes_depth)
                .ok_or(ErrorKind::BehaviourMismatch)?;
        let mut stack = Vec::new();
        for [old, new] in aligned_values {
            let difference = new.offset.wrapping_sub(old.offset);
            let is_return = old.atom == Term::RETURN_ADDRESS && self.tracks_returns;
            match old.as_constant() {
                _ if old.without_offset() != new.without_offset() => {
                    return Err(ErrorKind::BehaviourMismatch);
                }
                _ if stack.is_empty() && difference == 0 && !is_return => {}
                // A tracked zero terminates a string, so a loop over it cannot reach deeper slots.
                Some(value)
                    if is_return
                        || difference != 0 && old.atom == Term::RETURN_ADDRESS
                        || value == 0 =>
                {
                    stack.push(SlotPair::Constants([old, new]))
                }
                _ => stack.push(SlotPair::Unknown(difference)),
            }
        }
        let mut offset_shifts = pair.offset_shifts.clone();
        match old.new_offset.zip(new.new_offset) {
            Some((old, new)) if old != new || !offset_shifts.is_empty() => {
                offset_shifts.push(new - old)
            }
            _ if old.ends_block => _ = offset_shifts.pop(),
            _ => {}
        }
        if stack.len().max(offset_shifts.len()) > MAX_TRACKED_DEPTH {
            return Err(ErrorKind::Unverifiable);
        }
        Ok(StatePair {
            node: old.node,
            cursors: [old.cursor, new.cursor],
            stack,
            offset_shifts,
            has_relative_calls: old.has_relative_calls,
        })
    }

    fn create_error(&self, kind: ErrorKind, node: Option<NodeId>) -> RefactorError {
        kind.with_cell(
            node.map_or(Vector::ZERO, |node| self.original.program.graph()[node].position),
        )
    }
}

/// Pairs the values of two stacks, top last, down to the deepest slot that either accessed. Returns
/// `None` if the depths differ, or if `observes_depth` and underflow could make them differ.
fn align_stacks(
    terms: &mut TermInterner,
    old: &TermStack,
    new: &TermStack,
    observes_depth: bool,
) -> Option<Vec<[Term; 2]>> {
    let popped_count = old.popped_count.max(new.popped_count);
    let has_equal_depth =
        old.values.len() + new.popped_count == new.values.len() + old.popped_count;
    if !has_equal_depth
        || observes_depth
            && (old.popped_count, old.min_length) != (new.popped_count, new.min_length)
    {
        return None;
    }
    let [old, new] = [old, new].map(|stack| {
        let unknown_values = (stack.popped_count..popped_count)
            .rev()
            .map(|depth| terms.intern(Atom::StackValue { event_count: stack.event_count, depth }));
        Vec::from_iter(unknown_values.chain(stack.values.iter().copied()))
    });
    Some(old.into_iter().zip(new).map(<[Term; 2]>::from).collect())
}
