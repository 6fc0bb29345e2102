//! Analysis state that is common to all paths.

use rustc_hash::{FxHashMap, FxHashSet};

use super::memory::WeakUpdate;
use super::solver_phase::{MemoryModel, SolverPhase};
use super::stored_returns::StoredReturns;
use crate::analysis::budgets::{
    BASE_WORK_BUDGET, MAX_CANDIDATE_CONSTANTS, MAX_CELLS_WITH_CANDIDATES, MAX_NODES,
    MAX_SCANNED_VOLUME, MAX_WORK, PATH_DISCOVERY_MIN_WORK, PRECISE_BUDGET_DIVISOR, WORK_PER_BYTE,
};
use crate::analysis::events::{EventCategory, MAX_EVENTS};
use crate::analysis::observations::Observations;
use crate::analysis::phases::AnalysisTask;
use crate::analysis::{
    AccessKind, Assumption, AssumptionKind, LossCause, NodeId, ValueSet, differences,
};
use crate::vm::space::Space;
use crate::{BLANK, Dialect, Region, Source, Vector};

pub(super) struct Globals<'a> {
    pub(super) source: &'a Source,
    pub(super) dialect: Dialect,
    pub(super) assumptions: &'a [Assumption],
    /// Whether the paths of other interpreters are analysed too.
    pub(super) includes_other_interpreters: bool,
    /// The bounds at which other interpreters wrap.
    pub(super) wrap_bounds: Option<Region>,
    pub(super) stored_returns: StoredReturns,
    /// Funge-space at the end of the exact run.
    pub(super) space: &'a mut Space,
    /// The playfield, or the bounding box of the source text.
    pub(super) source_bounds: Region,
    pub(super) observations: &'a mut Observations,
    pub(super) alarms: Alarms,
    pub(super) memory_model: MemoryModel,
    /// The cost so far, in units of about one step.
    pub(super) work: u64,
    /// The number of tests, jumps, writes and fingerprint instructions executed. Only these can
    /// make one loop iteration differ from the next.
    pub(super) decision_count: u64,
    budget: u64,
    /// Set by `begin_speculation`, and read only by `get_phase`.
    has_begun_speculation: bool,
    /// The constants written to each cell: candidates for a cell whose value has become unknown.
    written_constants: FxHashMap<Vector, Vec<i64>>,
    region_value_cache: FxHashMap<Region, ValueSet>,
    /// Converted to cell flags by `finish`, once the regions are stable.
    pub(super) accessed_regions: AccessedRegions,
    reported_cells: FxHashSet<Vector>,
}

/// The bounding box of the targets, keyed by node, access kind and `is_bounded`.
type AccessedRegions = FxHashMap<(NodeId, AccessKind, bool), Region>;

/// The results that a failed speculation rolls back.
pub(super) struct Snapshot(Observations, Alarms, AccessedRegions);

/// Possible faults, which the witness search tries to confirm.
#[derive(Clone, Default)]
pub(in crate::analysis) struct Alarms {
    pub(in crate::analysis) events: FxHashSet<(NodeId, EventCategory)>,
    /// Constants that unknown values compared equal to, which are candidate witness inputs.
    pub(in crate::analysis) candidate_inputs: Vec<i64>,
}

impl Alarms {
    pub(super) fn add_event(&mut self, node: NodeId, category: EventCategory) {
        if self.events.len() < MAX_EVENTS {
            self.events.insert((node, category));
        }
    }

    pub(super) fn add_candidate_input(&mut self, number: i64) {
        insert_candidate(&mut self.candidate_inputs, number);
    }
}

impl<'a> Globals<'a> {
    pub(super) fn new(
        task: &AnalysisTask<'a>,
        space: &'a mut Space,
        observations: &'a mut Observations,
    ) -> Self {
        let source = task.source;
        let source_bounds =
            source.playfield().or(source.extent()).unwrap_or(Region::from_cell(Vector::ZERO));
        let budget = (BASE_WORK_BUDGET + WORK_PER_BYTE * source.bytes().len() as u64).min(MAX_WORK);
        let budget = budget.min(task.max_work);
        Self {
            source,
            dialect: source.dialect(),
            assumptions: task.assumptions,
            includes_other_interpreters: task.divergence_cells.is_some(),
            wrap_bounds: task
                .divergence_cells
                .and_then(|_| differences::compute_text_bounds(source)),
            stored_returns: StoredReturns::default(),
            space,
            source_bounds,
            observations,
            alarms: Alarms::default(),
            memory_model: MemoryModel::PerPath,
            work: 0,
            decision_count: 0,
            budget,
            has_begun_speculation: false,
            written_constants: FxHashMap::default(),
            region_value_cache: FxHashMap::default(),
            accessed_regions: FxHashMap::default(),
            reported_cells: FxHashSet::default(),
        }
    }

    /// Computes the current phase. It is not cached, because `work` and the precision losses can
    /// trigger a transition in the middle of a step.
    #[inline]
    pub(super) fn get_phase(&self) -> SolverPhase {
        let is_low_precision = self.work > self.budget / PRECISE_BUDGET_DIVISOR;
        if self.has_begun_speculation {
            SolverPhase::Speculative { is_low_precision }
        } else if self.observations.has_unknown_paths() && self.work > PATH_DISCOVERY_MIN_WORK {
            SolverPhase::PathDiscovery
        } else if is_low_precision {
            SolverPhase::LowPrecision
        } else {
            SolverPhase::Precise
        }
    }

    pub(super) fn is_assumed(&self, position: Vector, kind: &AssumptionKind) -> bool {
        Assumption::iter_kinds_at(self.assumptions, position).any(|it| it == kind)
    }

    pub(super) fn is_budget_exhausted(&self) -> bool {
        // An access uses as much memory as two nodes.
        self.work > self.budget
            || self.observations.graph.len() + 2 * self.observations.accesses.len() > MAX_NODES
    }

    /// Enters [`SolverPhase::Speculative`], and returns the results to restore if it fails.
    pub(super) fn begin_speculation(&mut self) -> Snapshot {
        self.has_begun_speculation = true;
        Snapshot(self.observations.clone(), self.alarms.clone(), self.accessed_regions.clone())
    }

    pub(super) fn restore(&mut self, snapshot: Snapshot) {
        Snapshot(*self.observations, self.alarms, self.accessed_regions) = snapshot;
    }

    pub(super) fn finish(mut self) -> Alarms {
        self.mark_regions();
        self.alarms
    }

    #[inline]
    pub(super) fn get_shared_region_updates(&self) -> &[WeakUpdate] {
        self.memory_model.as_shared().map_or(&[], |shared| &shared.region_updates)
    }

    /// The shared weak updates that may intersect `region`.
    pub(super) fn iter_shared_updates(&self, region: Region) -> impl Iterator<Item = &WeakUpdate> {
        let cells = self.memory_model.iter_shared_cells(region);
        let region_updates = self.get_shared_region_updates().iter();
        cells.chain(
            region_updates.filter(move |update| update.region.intersection(&region).is_some()),
        )
    }

    pub(super) fn record_region_access(
        &mut self,
        node: NodeId,
        kind: AccessKind,
        region: Region,
        is_bounded: bool,
        values: ValueSet,
    ) {
        self.observations.add_access(node, kind, region, values).is_bounded &= is_bounded;
        let bounding_box = self.accessed_regions.entry((node, kind, is_bounded)).or_insert(region);
        *bounding_box = bounding_box.union(&region);
    }

    /// The values that the cells of `region` had at the end of the exact run.
    pub(super) fn get_initial_values(&mut self, region: Region) -> ValueSet {
        let key = if region.volume() <= MAX_SCANNED_VOLUME { region } else { Region::UNBOUNDED };
        *self.region_value_cache.entry(key).or_insert_with(|| {
            let extend_range = |(min, max): (i64, i64), cell: i64| (min.min(cell), max.max(cell));
            if key == Region::UNBOUNDED {
                let cells = self.space.iter_occupied().map(|(_, cell)| cell);
                let (min, max) = cells.fold((BLANK, BLANK), extend_range);
                return ValueSet::from_range(min, max);
            }
            self.work += region.volume() / 8;
            let cells = || region.cells().map(|position| self.space.get(position).unwrap_or(BLANK));
            let (min, max) = cells().fold((i64::MAX, i64::MIN), extend_range);
            let range = ValueSet::from_range(min, max);
            if range.count() <= 128 { range.build_subset(cells()).unwrap_or(range) } else { range }
        })
    }

    pub(super) fn record_written_constant(&mut self, cell: Vector, value: i64) {
        if self.written_constants.len() < MAX_CELLS_WITH_CANDIDATES {
            insert_candidate(self.written_constants.entry(cell).or_default(), value);
        }
    }

    pub(super) fn get_written_constants(&self, cell: Vector) -> &[i64] {
        self.written_constants.get(&cell).map_or(&[], Vec::as_slice)
    }

    /// Records a precision loss at `position`, and marks `node` as having unknown successors.
    pub(super) fn record_precision_loss(
        &mut self,
        node: Option<NodeId>,
        position: Vector,
        cause: LossCause,
    ) {
        self.observations.add_loss(position, cause, Region::UNBOUNDED);
        if let Some(node) = node {
            self.observations.graph.node_mut(node).has_unknown_successors = true;
        }
    }

    /// Records that `cell`, on the path after `node`, has an unknown value. The precision loss is
    /// attributed to the least precise write that may target `cell`.
    pub(super) fn report_unknown_cell(&mut self, node: Option<NodeId>, cell: Vector) {
        if let Some(node) = node {
            self.observations.graph.node_mut(node).has_unknown_successors = true;
        }
        if self.reported_cells.insert(cell) {
            self.work += self.observations.accesses.len() as u64 / 4;
            let writes =
                self.observations.accesses.iter().filter(|access| access.kind == AccessKind::Write);
            let writer = writes
                .filter(|access| access.may_access(cell))
                .max_by_key(|access| access.values.count());
            let position =
                writer.map_or(cell, |access| self.observations.graph[access.node].position);
            self.record_precision_loss(None, position, LossCause::UnknownCode { cell });
        }
    }
}

fn insert_candidate(candidates: &mut Vec<i64>, value: i64) {
    if candidates.len() < MAX_CANDIDATE_CONSTANTS && !candidates.contains(&value) {
        candidates.push(value);
    }
}
