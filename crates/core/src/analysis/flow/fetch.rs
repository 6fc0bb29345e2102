//! Fetches the next cell on a path, which may have modified Funge-space.

use super::machine::{AbstractMachine, PathEnd};
use super::memory::WeakUpdate;
use super::solver_phase::SolverPhase;
use super::terms::Value;
use crate::analysis::budgets::{
    MAX_EXECUTED_UPDATE_VALUES, MAX_EXECUTED_UPDATE_VOLUME, MAX_EXECUTED_VALUES, MAX_SWITCH_VALUES,
};
use crate::analysis::{AccessKind, LossCause, ValueSet};
use crate::syntax::instruction::{Instruction, Kind, Op};
use crate::vm::step::{CycleDetector, Machine, Mode};
use crate::{BLANK, Region, Vector};

/// The candidate values for a cell with an unknown value, besides the constants written to it.
const CANDIDATE_INSTRUCTIONS: &[u8] = b"><^v";

impl AbstractMachine<'_, '_> {
    /// Fetches the cell at the cursor. If `may_execute` and it has over `MAX_EXECUTED_VALUES`
    /// values, records a precision loss and forks on candidate constants instead.
    #[inline]
    pub(super) fn fetch_at_cursor(&mut self, may_execute: bool) -> Result<Value, PathEnd> {
        let position = self.state.cursor.position;
        let value = match self.state.memory.get_cell(position) {
            Some(value) => value,
            None if self.iter_updates_at(position).next().is_some() => {
                self.fetch_with_weak_updates(position)
            }
            None => return Ok(Value::constant(self.get_initial_value(position))),
        };
        if value.term != 0 && self.globals.get_phase() == SolverPhase::PathDiscovery {
            Ok(self.restrict_to_switch(position, value))
        } else if may_execute && self.get_values(value).count() > MAX_EXECUTED_VALUES {
            self.fork_on_candidates(position, value)
        } else {
            Ok(value)
        }
    }

    #[inline]
    pub(super) fn fetch_next_non_blank(&mut self, in_comment: bool) -> Result<Value, PathEnd> {
        let may_execute = !in_comment && self.state.cursor.mode == Mode::Code;
        self.globals.work += u64::from(in_comment);
        // A comment whose opening `;` is only one possible value of a cell may never close.
        if in_comment && self.globals.is_budget_exhausted() {
            return Err(PathEnd::NeedsExploration);
        }
        self.state.cursor.position = self.globals.space.wrap(self.state.cursor.position);
        let mut cycle_detector = CycleDetector::default();
        loop {
            let cell = self.fetch_at_cursor(may_execute)?;
            // Inside a comment it is irrelevant whether an unknown cell is blank.
            if in_comment && cell.term != 0 || !self.equals(cell, BLANK)? {
                return Ok(cell);
            }
            let (blank, delta) = (self.state.cursor.position, self.state.cursor.delta);
            let next = self.find_next_candidate(self.globals.space.wrap(blank + delta), delta);
            let next = next
                .filter(|&next| !cycle_detector.detect_cycle(next))
                .ok_or(PathEnd::NoInstruction)?;
            if !in_comment {
                self.globals.work +=
                    self.globals.observations.add_traversal(self.state.node, blank, delta, next)
                        / 16;
            }
            self.state.cursor.position = next;
        }
    }

    /// Reads the operand cell at `position`. If the analysis is incomplete, the cell is treated
    /// like code: weak updates of a region are assumed not to modify it.
    pub(super) fn read_operand_value(&mut self, position: Vector) -> Value {
        let is_exact_target = self.state.memory.get_cell(position).is_some()
            || self.iter_updates_at(position).any(|update| update.region.as_cell().is_some());
        if is_exact_target || !self.globals.observations.has_unknown_paths() {
            return self.read_exact_cell(position);
        }
        let (node, cell) = (self.current_node(), self.get_initial_value(position));
        let is_covered = self.iter_updates_at(position).next().is_some();
        let observations = &mut *self.globals.observations;
        observations.graph.node_mut(node).has_unknown_successors |= is_covered;
        observations.add_cell_access(node, AccessKind::Read, position, ValueSet::from_value(cell));
        Value::constant(cell)
    }

    /// The first possibly non-blank cell from `start` along `delta`, with wrapping.
    fn find_next_candidate(&mut self, start: Vector, delta: Vector) -> Option<Vector> {
        // Cells ahead of the IP sort first, then those that it reaches after wrapping.
        let get_sort_key = |region: &Region| {
            let (first, last) = region.intersect_line(start, delta)?.into_inner();
            Some(if last < 0 { (true, first) } else { (false, first.max(0)) })
        };
        let original = self.globals.space.seek(start, delta).map(|(position, _)| position);
        if original == Some(start) {
            self.globals.work += 1;
            return original;
        }
        let scan_region = compute_scan_region(start, delta, original);
        let written =
            self.state.memory.iter_cells_in(scan_region).map(|(cell, _)| Region::from_cell(cell));
        let nearest = original.map(Region::from_cell).into_iter().chain(written);
        let mut nearest = nearest.filter_map(|region| get_sort_key(&region)).min();
        let (mut first_ignored, mut scan_count): (Option<(_, &WeakUpdate)>, u64) = (None, 0);
        for update in self.iter_updates_in(scan_region) {
            scan_count += 1;
            let Some(sort_key) = get_sort_key(&update.region) else { continue };
            if self.should_execute_update(update) {
                nearest = Some(nearest.map_or(sort_key, |nearest| nearest.min(sort_key)));
            } else if first_ignored.is_none_or(|(first, _)| sort_key < first) {
                first_ignored = Some((sort_key, update));
            }
        }
        let first_ignored =
            first_ignored.filter(|&(sort_key, _)| nearest.is_none_or(|nearest| sort_key < nearest));
        if let Some(((_, step_count), &update)) = first_ignored {
            self.report_ignored_update(&update, start + delta * step_count as i64);
        }
        // A non-cardinal delta requires divisions.
        let cost = if Vector::CARDINALS.contains(&delta) { scan_count / 4 } else { scan_count + 8 };
        self.globals.work += 1 + self.state.memory.cells().len() as u64 / 32 + cost;
        nearest.map(|(_, step_count)| start + delta * step_count as i64)
    }

    fn fetch_with_weak_updates(&mut self, position: Vector) -> Value {
        let original = self.get_initial_value(position);
        let (mut values, mut ignored) = (ValueSet::from_value(original), None);
        for update in self.iter_updates_at(position) {
            match self.should_execute_update(update)
                && (update.region.as_cell().is_some() || !self.affects_control_flow(original))
            {
                true => values = values.union(&update.fact.values),
                false => ignored = Some(*update),
            }
        }
        if let Some(update) = ignored {
            self.report_ignored_update(&update, position);
        }
        let value = self.state.terms.create_fresh(values);
        // Track the cell, so that narrowing it by execution persists until the next write.
        if ignored.is_none() && value.term != 0 && self.can_track_cell(position) {
            self.state.memory.set(position, value);
        }
        value
    }

    /// The shared memory joins code with the variables that later overwrite it, and executing those
    /// values would create spurious paths. So only a switch among a few instructions is executed.
    fn restrict_to_switch(&mut self, position: Vector, value: Value) -> Value {
        let (possible_values, language) = (self.get_values(value), self.globals.dialect.language);
        let is_instruction = |cell| cell == BLANK || Op::decode(cell, language) != Op::Unknown;
        let original = self.get_initial_value(position);
        if possible_values.count() <= MAX_SWITCH_VALUES
            && possible_values.iter().all(|cell| cell == original || is_instruction(cell))
        {
            return value;
        }
        self.globals.report_unknown_cell(self.state.node, position);
        Value::constant(original)
    }

    fn fork_on_candidates(&mut self, position: Vector, value: Value) -> Result<Value, PathEnd> {
        self.globals.report_unknown_cell(self.state.node, position);
        let possible_values = self.get_values(value);
        let is_exact_target =
            self.iter_updates_at(position).all(|update| update.region.as_cell().is_some());
        let default_candidates = CANDIDATE_INSTRUCTIONS
            .iter()
            .filter(|_| is_exact_target && !self.globals.get_phase().is_low_precision())
            .map(|&byte| i64::from(byte));
        let written_constants = self.globals.get_written_constants(position).iter().copied();
        let mut candidates: Vec<i64> = written_constants
            .chain(default_candidates)
            .filter(|&candidate| possible_values.contains(candidate))
            .collect();
        candidates.push(self.get_initial_value(position));
        candidates.sort_unstable();
        candidates.dedup();
        Ok(Value::constant(candidates[self.choices.choose(candidates.len())?]))
    }

    fn report_ignored_update(&mut self, update: &WeakUpdate, cell: Vector) {
        let graph = &self.globals.observations.graph;
        // One precision loss per node is sufficient.
        if self.state.node.is_some_and(|node| graph[node].has_unknown_successors) {
            return;
        }
        let writer = graph[update.writer].position;
        let is_file_load =
            self.globals.observations.file_accesses.iter().any(|it| it.node == update.writer);
        let cause =
            if is_file_load { LossCause::FileLoad } else { LossCause::UnknownCode { cell } };
        self.globals.record_precision_loss(self.state.node, writer, cause);
    }

    #[inline]
    fn get_initial_value(&self, position: Vector) -> i64 {
        self.globals.space.get(position).unwrap_or(BLANK)
    }

    /// The weak updates that may cover several cells. An incomplete analysis executes none of them,
    /// so it skips the numerous shared ones once the current node is open.
    #[inline]
    fn iter_region_updates(&self) -> impl Iterator<Item = &WeakUpdate> {
        let observations = &self.globals.observations;
        let is_loss_recorded = observations.has_unknown_paths()
            && self.state.node.is_some_and(|node| observations.graph[node].has_unknown_successors);
        let shared = if is_loss_recorded { &[] } else { self.globals.get_shared_region_updates() };
        self.state.memory.updates.iter().chain(shared)
    }

    #[inline]
    fn iter_updates_at(&self, position: Vector) -> impl Iterator<Item = &WeakUpdate> {
        let cell =
            self.globals.memory_model.as_shared().and_then(|shared| shared.get_cell(position));
        self.iter_region_updates()
            .filter(move |update| update.region.contains(position))
            .chain(cell)
    }

    fn iter_updates_in(&self, region: Region) -> impl Iterator<Item = &WeakUpdate> {
        let cells = self.globals.memory_model.iter_shared_cells(region);
        self.iter_region_updates()
            .filter(move |it| it.region.intersection(&region).is_some())
            .chain(cells)
    }

    /// Whether paths execute the values of `update`, instead of assuming that it modifies no code.
    /// A proof requires this, so it is skipped once a precision loss has made the analysis
    /// incomplete.
    fn should_execute_update(&self, update: &WeakUpdate) -> bool {
        let values = update.fact.values;
        update.region.as_cell().is_some()
            || !update.is_unbounded
                && !self.globals.observations.has_unknown_paths()
                && update.region.volume() <= MAX_EXECUTED_UPDATE_VOLUME
                && match self.state.cursor.mode {
                    Mode::Code => {
                        values.count() <= MAX_EXECUTED_UPDATE_VALUES
                            && !values.iter().any(|cell| self.affects_control_flow(cell))
                    }
                    _ => !values.contains(b'"'.into()),
                }
    }

    /// Whether `cell` may affect control flow. A weak update over-approximates its targets, so
    /// letting it add or remove such cells would create spurious paths across the playfield.
    fn affects_control_flow(&self, cell: i64) -> bool {
        let language = self.globals.dialect.language;
        match (self.state.cursor.mode, Op::decode(cell, language)) {
            (Mode::Code, Op::Unknown) => language.is_98(),
            (Mode::Code, Op::Digit | Op::HexDigit | Op::NoOp) => false,
            (Mode::Code, _) => Instruction::lookup(cell)
                .is_none_or(|instruction| instruction.kind != Kind::Arithmetic),
            (_, op) => op == Op::Quote,
        }
    }
}

/// The bounding box of the cells that an IP passes from `start` along `delta` until `end`.
fn compute_scan_region(start: Vector, delta: Vector, end: Option<Vector>) -> Region {
    let is_ahead = |&end: &Vector| {
        Region::from_cell(end)
            .intersect_line(start, delta)
            .is_some_and(|step_range| *step_range.start() >= 0)
    };
    if let Some(end) = end.filter(is_ahead) {
        return Region::from_cell(start).union(&Region::from_cell(end));
    }
    let get_corner =
        |limit: i64| start.zip_with(delta, |axis, step| if step == 0 { axis } else { limit });
    Region { min: get_corner(i64::MIN), max: get_corner(i64::MAX) }
}
