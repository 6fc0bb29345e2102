//! Generates single-cell candidate repairs from the anomalies, in descending order of score.

use std::cmp::Reverse;

use funge_core::Vector;
use funge_core::syntax::instruction::{Instruction, Kind, Op};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Repair;
use super::anomalies::{Anomaly, AnomalySet, UNREACHED_ANOMALIES};
use super::cell_usage::{CellUsage, CellUsageMap, DIRECTIONS};
use super::weights::{self, Features, Generator};
use crate::context::Context;

struct CandidateSet<'a, 'b> {
    context: &'a Context<'b>,
    usage_map: &'a CellUsageMap,
    unreached_cells: FxHashSet<Vector>,
    /// The positions at which the IP may have left its intended path.
    suspect_cells: FxHashSet<Vector>,
    scores: FxHashMap<Repair, u32>,
}

pub(super) fn generate_candidates(context: &Context<'_>, anomalies: &AnomalySet) -> Vec<Repair> {
    let path_anomalies =
        [Anomaly::Failure, Anomaly::WrapIntoCode, Anomaly::Crossing, Anomaly::Retraced];
    let mut candidates = CandidateSet {
        context,
        usage_map: &anomalies.usage_map,
        unreached_cells: anomalies.find_cells_with(&UNREACHED_ANOMALIES).collect(),
        suspect_cells: anomalies.find_cells_with(&path_anomalies).collect(),
        scores: FxHashMap::default(),
    };
    for &(anomaly, cell, weight) in &anomalies.entries {
        match anomaly {
            _ if UNREACHED_ANOMALIES.contains(&anomaly) => candidates.add_routes_to(cell, weight),
            Anomaly::RedundantArrow => candidates.add_routes_to(cell, weight),
            Anomaly::ValueSkippingLoop | Anomaly::Underflow | Anomaly::ConstantBranch => {
                candidates.add_duplicates_before(cell, weight)
            }
            Anomaly::WrappingString => candidates.add_quotes(cell),
            Anomaly::Crossing | Anomaly::Failure => candidates.add_collision_shifts(cell),
            _ => {}
        }
    }
    for (cell, usage) in
        anomalies.usage_map.iter_cells().filter(|(_, usage)| !usage.blank_directions.is_empty())
    {
        candidates.add_repairs_at_blank(cell, usage);
    }
    for (cell, _) in
        anomalies.usage_map.iter_cells().filter(|(_, usage)| usage.is_skipped && usage.byte == b' ')
    {
        candidates.add_skipped_blank_removal(cell);
    }
    let mut ranked = Vec::from_iter(candidates.scores);
    ranked.sort_by_key(|&(repair, score)| (Reverse(score), repair));
    ranked.into_iter().map(|(repair, _)| repair).collect()
}

impl CandidateSet<'_, '_> {
    /// Adds the score from `generator` to `repair`. Every candidate is added through this method.
    fn add_candidate(&mut self, generator: Generator, repair: Repair, features: Features) {
        *self.scores.entry(repair).or_default() += generator.compute_score(repair, features);
    }

    /// Whether an IP that crosses the blank `cell` in `direction` wraps or hits a suspect cell.
    fn is_suspect_path(&self, cell: Vector, direction: Vector) -> bool {
        let mut cells_ahead =
            self.usage_map.cast_ray(cell, direction).filter(|(_, usage)| usage.byte != b' ');
        self.usage_map.get_usage(cell).wrap_directions.contains(direction)
            || cells_ahead.next().is_some_and(|(next, _)| self.suspect_cells.contains(&next))
    }

    fn is_turn_instruction(&self, usage: CellUsage) -> bool {
        let instruction = Instruction::lookup(usage.byte.into())
            .filter(|it| it.is_available_in(self.context.language));
        instruction.is_some_and(|it| matches!(it.kind, Kind::Direction | Kind::Branch))
    }

    /// Adds the repairs that would route the IP to `target` from a new direction.
    fn add_routes_to(&mut self, target: Vector, weight: u32) {
        let usage_map = self.usage_map;
        let is_turn = self.is_turn_instruction(usage_map.get_usage(target));
        let target_features = Features { anomaly_weight: weight, is_turn, ..Features::default() };
        for direction in DIRECTIONS {
            let unreached_run = usage_map
                .cast_ray(target, direction)
                .take(weights::MAX_LOOKAHEAD_CELLS)
                .take_while(|(cell, _)| self.unreached_cells.contains(cell));
            let cell_count = if is_turn { 0 } else { unreached_run.count() as u32 };
            let features = Features { cell_count, ..target_features };
            if usage_map.get_usage(target).entry_directions.contains(direction) {
                continue;
            }
            let opposite_edge =
                usage_map.cast_ray(target, direction).last().map_or(target, |(cell, _)| cell)
                    + direction;
            let cells_behind = usage_map
                .cast_ray(target, -direction)
                .chain(usage_map.cast_ray(opposite_edge, -direction));
            for (cell, usage) in cells_behind.take_while(|(_, usage)| usage.byte == b' ') {
                if let Some(is_suspect) = usage
                    .blank_directions
                    .iter()
                    .filter(|&it| it != direction)
                    .map(|it| self.is_suspect_path(cell, it))
                    .max()
                {
                    let repair = create_arrow_repair(cell, direction);
                    self.add_candidate(
                        Generator::ArrowToTarget,
                        repair,
                        Features { is_suspect, ..features },
                    );
                }
            }
            // A `#` would skip the instruction that currently turns or stops the IP.
            let bridge = target - direction * 2;
            if usage_map.get_usage(bridge).blank_directions.contains(direction)
                && usage_map.get_usage(target - direction).byte != b' '
            {
                let repair = Repair::Fill(bridge, encode_op(Op::Bridge));
                self.add_candidate(Generator::BridgeToTarget, repair, features);
            }
        }
        for side in [Vector::EAST, Vector::WEST] {
            self.add_shifts(Generator::ShiftToTarget, target, side, target_features);
        }
    }

    /// Adds the row shifts that align `target` with a vertical path in the column on its `side`.
    fn add_shifts(
        &mut self,
        generator: Generator,
        target: Vector,
        side: Vector,
        features: Features,
    ) {
        let adjacent = target + side;
        for direction in self
            .usage_map
            .get_usage(adjacent)
            .get_directions()
            .iter()
            .filter(|direction| direction.x == 0)
        {
            let is_suspect =
                self.suspect_cells.contains(&adjacent) || self.is_suspect_path(adjacent, direction);
            let features = Features { is_suspect, ..features };
            self.add_shift(generator, target, side, Features { moves_target: true, ..features });
            let mut cells_behind = self.usage_map.cast_ray(adjacent, -direction);
            if let Some((turn, _)) = cells_behind.find(|&(_, usage)| {
                self.is_turn_instruction(usage) && usage.exit_directions.contains(direction)
            }) {
                self.add_shift(generator, turn, -side, features);
            }
        }
    }

    /// Adds the row shifts that move a blank or a turn adjacent to `cell` onto the vertical path.
    fn add_collision_shifts(&mut self, cell: Vector) {
        for side in [Vector::EAST, Vector::WEST] {
            let usage = self.usage_map.get_usage(cell - side);
            if usage.byte == b' ' || self.is_turn_instruction(usage) {
                let generator = Generator::ShiftAtCollision;
                self.add_shifts(generator, cell - side, side, Features::default());
            }
        }
    }

    /// Adds the repairs that shift `cell` and the rest of its row towards `side`, by inserting or
    /// removing a blank either near `cell` or at the start of the row.
    fn add_shift(&mut self, generator: Generator, cell: Vector, side: Vector, features: Features) {
        let fallback_features = Features { is_fallback: true, ..features };
        let row_start = Vector { x: 0, ..cell };
        let cells_before = || self.usage_map.cast_ray(cell, Vector::WEST);
        let is_anchored = cells_before().any(|(_, usage)| {
            usage.byte != b' '
                && (usage.entry_directions.has_vertical() || usage.exit_directions.has_vertical())
        });
        if side == Vector::EAST {
            let (preferred, fallback) =
                if is_anchored { (cell, row_start) } else { (row_start, cell) };
            self.add_candidate(generator, Repair::InsertBlank(preferred), features);
            self.add_candidate(generator, Repair::InsertBlank(fallback), fallback_features);
        } else if let Some((blank, _)) = cells_before().find(|(_, usage)| usage.byte == b' ') {
            self.add_candidate(generator, Repair::RemoveBlank(blank), features);
            if cells_before()
                .skip_while(|&(position, _)| position != blank)
                .any(|(_, usage)| usage.byte != b' ')
                && self.usage_map.get_usage(row_start).byte == b' '
            {
                self.add_candidate(generator, Repair::RemoveBlank(row_start), fallback_features);
            }
        }
    }

    /// Adds the repairs for a blank `cell` from which the IP reaches an anomaly.
    fn add_repairs_at_blank(&mut self, cell: Vector, usage: CellUsage) {
        for direction in usage.blank_directions.iter() {
            let next_usage = self.usage_map.get_usage(cell + direction);
            if next_usage.entry_directions.contains(direction)
                && next_usage.entry_directions.len() > 1
                && self.suspect_cells.contains(&(cell + direction))
            {
                let repair = Repair::Fill(cell, encode_op(Op::Bridge));
                self.add_candidate(Generator::BridgeOverSuspect, repair, Features::default());
            }
            if !self.is_suspect_path(cell, direction) {
                continue;
            }
            for turn in DIRECTIONS.into_iter().filter(|&turn| turn != direction) {
                let first_instruction =
                    self.usage_map.cast_ray(cell, turn).find(|(_, usage)| usage.byte != b' ');
                let Some((_, target_usage)) = first_instruction else { continue };
                if usage.blank_directions.contains(turn) {
                    let generator = match turn == -direction {
                        true => Generator::ArrowReversingPath,
                        false => Generator::ArrowJoiningPath,
                    };
                    self.add_candidate(
                        generator,
                        create_arrow_repair(cell, turn),
                        Features::default(),
                    );
                } else if self.is_turn_instruction(target_usage)
                    && !target_usage.entry_directions.is_empty()
                    && !target_usage.exit_directions.contains(-turn)
                {
                    let repair = create_arrow_repair(cell, turn);
                    self.add_candidate(Generator::ArrowToTurn, repair, Features::default());
                }
            }
        }
    }

    /// Adds the removal of a blank that may separate a `#` from the instruction it should skip.
    fn add_skipped_blank_removal(&mut self, cell: Vector) {
        let is_between_instructions = [Vector::EAST, Vector::WEST]
            .iter()
            .all(|&side| self.usage_map.get_usage(cell + side).byte != b' ');
        let max_distance = weights::MAX_SKIPPED_BLANK_DISTANCE;
        let is_near_anomaly = (-max_distance..=max_distance)
            .map(|x| cell + Vector::EAST * x)
            .any(|it| self.suspect_cells.contains(&it) || self.unreached_cells.contains(&it));
        if is_between_instructions && is_near_anomaly {
            let repair = Repair::RemoveBlank(cell);
            self.add_candidate(Generator::SkippedBlankRemoval, repair, Features::default());
        }
    }

    /// Adds a `:` in each blank between two instructions on the paths that lead to `cell`.
    fn add_duplicates_before(&mut self, cell: Vector, weight: u32) {
        let graph = self.context.graph;
        let mut nodes = graph.find_nodes_at(cell);
        let features = Features { anomaly_weight: weight, ..Features::default() };
        let mut visited_count = 0;
        while let Some(&id) =
            nodes.get(visited_count).filter(|_| visited_count < weights::MAX_LOOKBEHIND_NODES)
        {
            visited_count += 1;
            let (blank, direction) = (graph[id].position - graph[id].delta, graph[id].delta);
            if self.usage_map.get_usage(blank).blank_directions.contains(direction)
                && self.usage_map.get_usage(blank - direction).byte != b' '
            {
                let repair = Repair::Fill(blank, encode_op(Op::Duplicate));
                self.add_candidate(Generator::MissingDuplicate, repair, features);
            }
            let predecessors =
                Vec::from_iter(graph.predecessors(id).filter(|it| !nodes.contains(it)));
            nodes.extend(predecessors);
        }
    }

    /// Adds a `"` in each blank adjacent to text on the line of a string that wraps.
    fn add_quotes(&mut self, wrap_target: Vector) {
        let usage_map = self.usage_map;
        for direction in usage_map.get_usage(wrap_target).string_directions.iter() {
            for (cell, usage) in usage_map
                .cast_ray(wrap_target, -direction)
                .chain(usage_map.cast_ray(wrap_target - direction, direction))
            {
                let neighbours = [direction, -direction]
                    .map(|side| u32::from(usage_map.get_usage(cell + side).byte != b' '));
                if usage.byte == b' ' && neighbours != [0, 0] {
                    let cell_count = neighbours[0] + neighbours[1];
                    let features = Features { cell_count, ..Features::default() };
                    let repair = Repair::Fill(cell, encode_op(Op::Quote));
                    self.add_candidate(Generator::MissingQuote, repair, features);
                }
            }
        }
    }
}

fn create_arrow_repair(cell: Vector, direction: Vector) -> Repair {
    let index = DIRECTIONS.iter().position(|&it| it == direction).expect("`direction` is cardinal");
    Repair::Fill(cell, encode_op([Op::East, Op::West, Op::North, Op::South][index]))
}

fn encode_op(op: Op) -> u8 {
    Instruction::from_op(op).character as u8
}
