//! Finds the cells that a store may change before the IP reaches them.

use std::cell::{Cell, OnceCell};
use std::collections::BTreeMap;

use funge_core::analysis::{Access, AccessKind, Analysis, NodeId};
use funge_core::{Region, Vector};
use rustc_hash::FxHashMap;

use super::{Cases, Discoveries, Guards, Samples};
use crate::cfg::{BlockId, Function, FunctionId, Statement, StatementKind};

/// A store that may change more fetches than this is assumed to change only those observed.
const MAX_FETCHES_PER_STORE: usize = 100;
/// Work limit, in fetches and blocks visited. The remaining stores are assumed to change no code.
const MAX_WORK: usize = 2_000_000;
const MAX_STORED_VALUES: u64 = 16;
/// The maximum distance by which the bounds grow to include a store, on each axis.
const MAX_BOUNDS_GROWTH: u64 = 256;

/// A statement's function, block and index.
type Location = (FunctionId, BlockId, usize);

#[derive(Clone, Default)]
pub struct BlockAccesses {
    /// The position and delta of each cell traversed, with the index of the next statement.
    pub fetches: Vec<(Vector, Vector, usize)>,
    /// The position and delta with which the IP is outside the bounds.
    pub wraps: Vec<(Vector, Vector)>,
    /// The index and node of each statement that may write cells.
    pub stores: Vec<(usize, Option<NodeId>)>,
}

pub struct StoreChecker<'a> {
    analysis: &'a Analysis,
    samples: &'a Samples,
    functions: &'a [Function],
    /// The delta and location of each fetch, by cell.
    fetches: BTreeMap<Vector, Vec<(Vector, Location)>>,
    wraps: Vec<((Vector, Vector), Location)>,
    stores: Vec<(Location, Option<NodeId>)>,
    has_threads: bool,
}

impl<'a> StoreChecker<'a> {
    pub fn new(
        analysis: &'a Analysis,
        samples: &'a Samples,
        functions: &'a [Function],
        accesses: &[Vec<BlockAccesses>],
    ) -> Self {
        let mut statements = functions.iter().flat_map(Function::statements);
        let has_threads = statements.any(|it| matches!(it.kind, StatementKind::Spawn(_)));
        let (mut fetches, mut wraps, mut stores) = (BTreeMap::new(), Vec::new(), Vec::new());
        for (id, function) in functions.iter().enumerate() {
            for block in function.compute_order() {
                let accesses = &accesses[id][block];
                for &(position, delta, index) in &accesses.fetches {
                    fetches.entry(position).or_insert(Vec::new()).push((delta, (id, block, index)));
                }
                wraps.extend(accesses.wraps.iter().map(|&line| (line, (id, block, usize::MAX))));
                stores.extend(
                    accesses.stores.iter().map(|&(index, node)| ((id, block, index), node)),
                );
            }
        }
        Self { analysis, samples, functions, fetches, wraps, stores, has_threads }
    }

    /// Returns the guards and the stores that need them, or `None` after extending `discoveries`.
    pub fn check_stores(
        &self,
        discoveries: &mut Discoveries,
        may_extend: bool,
    ) -> Option<(Guards, Vec<Location>)> {
        let writes = self.analysis.accesses().iter().filter(|it| it.kind == AccessKind::Write);
        let writes = FxHashMap::from_iter(writes.map(|access| (access.node, access)));
        let (bounds, mut has_extended) = (discoveries.bounds, false);
        let (mut guards, mut assumed_stores) =
            (Guards { bounds: Some(bounds), ..Guards::default() }, Vec::new());
        let (work, mut has_skipped_stores) = (Cell::new(0), false);
        let block_count: usize = self.functions.iter().map(|it| it.blocks.len()).sum();
        for &(store, node) in &self.stores {
            if work.get() > MAX_WORK {
                assumed_stores.push(store);
                has_skipped_stores = true;
                continue;
            }
            let statement = &self.functions[store.0].blocks[store.1].statements[store.2];
            let access = node.and_then(|node| writes.get(&node)).copied();
            let targets = self.find_targets(statement, access);
            let reachable_blocks = OnceCell::new();
            let may_follow = |(function, block, index): Location| {
                work.set(work.get() + 1);
                self.has_threads
                    || (function, block) == (store.0, store.1) && index > store.2
                    || reachable_blocks.get_or_init(|| self.find_later_blocks(store))[function]
                        [block]
            };
            let mut fetches = Vec::new();
            for target in &targets {
                let cells = self.fetches.range(target.min..=target.max);
                for (&cell, sites) in cells.filter(|(cell, _)| target.contains(**cell)) {
                    fetches
                        .extend(sites.iter().filter(|it| may_follow(it.1)).map(|it| (cell, it.0)));
                }
            }
            fetches.sort_unstable();
            fetches.dedup();
            let is_small = |target: &Region| target.as_cell().is_some();
            let is_precise = fetches.len() <= MAX_FETCHES_PER_STORE
                && (self.analysis.is_graph_complete() || targets.iter().all(is_small));
            let observed_targets = self.samples.write_targets.get(&statement.position);
            let is_suggested = |cell| {
                observed_targets.is_some_and(|cells| cells.contains(&cell))
                    || access.is_some_and(|it| it.targets.contains(&Region::from_cell(cell)))
            };
            let (stored, mut is_assumed) = (self.list_stored_values(statement, access), false);
            for key @ (cell, _) in fetches {
                let old_cases = discoveries.volatile_cells.get(&key);
                let mut cases = old_cases.cloned().unwrap_or_default();
                cases.values.extend(&stored.values);
                cases.is_partial |= stored.is_partial;
                if old_cases == Some(&cases) {
                    continue;
                }
                if may_extend && (is_precise || is_suggested(cell) || old_cases.is_some()) {
                    discoveries.volatile_cells.insert(key, cases);
                    has_extended = true;
                } else {
                    guards.cells.insert(cell);
                    is_assumed = true;
                }
            }
            // In Befunge-93 nothing wraps outside the bounds, so there are no such lines.
            for target in targets.iter().filter(|target| !bounds.contains_region(target)) {
                let is_crossed = |&&((position, delta), site): &&((Vector, Vector), Location)| {
                    let outer_steps = target.intersect_line(position, delta);
                    outer_steps.is_some() && may_follow(site)
                };
                let lines = Vec::from_iter(self.wraps.iter().filter(is_crossed).map(|it| it.0));
                let grown_bounds = discoveries.bounds.union(target);
                let is_near = (0..3).all(|axis| {
                    grown_bounds.size()[axis]
                        <= bounds.size()[axis].saturating_add(MAX_BOUNDS_GROWTH)
                });
                if !lines.is_empty() && may_extend && is_precise && is_near {
                    (discoveries.bounds, has_extended) = (grown_bounds, true);
                } else {
                    is_assumed |= !lines.is_empty();
                    guards.lines.extend(lines);
                }
            }
            assumed_stores.extend(is_assumed.then_some(store));
            work.set(work.get() + reachable_blocks.get().map_or(0, |_| block_count));
        }
        if has_skipped_stores {
            guards.cells.extend(self.fetches.keys());
            guards.lines.extend(self.wraps.iter().map(|wrap| wrap.0));
        }
        (!has_extended).then_some((guards, assumed_stores))
    }

    /// Regions that provably cover every cell that `statement` writes.
    fn find_targets(&self, statement: &Statement, access: Option<&Access>) -> Vec<Region> {
        let address =
            &statement.operands[..if statement.kind == StatementKind::Store { 3 } else { 0 }];
        let build_corner = |default: Vector| {
            let mut axes = default.to_array();
            for (axis, operand) in axes.iter_mut().zip(address) {
                *axis = operand.as_constant().unwrap_or(*axis);
            }
            Vector::from(axes)
        };
        let region = Region {
            min: build_corner(Region::UNBOUNDED.min),
            max: build_corner(Region::UNBOUNDED.max),
        };
        match access {
            Some(access) if self.analysis.is_graph_complete() && access.is_bounded => {
                access.targets.iter().filter_map(|target| target.intersection(&region)).collect()
            }
            _ => vec![region],
        }
    }

    fn list_stored_values(&self, statement: &Statement, access: Option<&Access>) -> Cases {
        let cell_type = self.analysis.source().dialect().cell;
        let operand = statement.operands.last().filter(|_| statement.kind == StatementKind::Store);
        if let Some(value) = operand.and_then(|operand| operand.as_constant()) {
            return Cases { values: [cell_type.wrap(value)].into(), is_partial: false };
        }
        let values = access.map(|it| it.values).filter(|it| it.count() <= MAX_STORED_VALUES);
        Cases {
            values: values.iter().flat_map(|it| it.iter()).map(|it| cell_type.wrap(it)).collect(),
            is_partial: values.is_none() || !self.analysis.is_graph_complete(),
        }
    }

    /// For each function and block, whether it may start after the statement at `location`.
    fn find_later_blocks(&self, (function, block, _): Location) -> Vec<Vec<bool>> {
        let has_call = |id: BlockId| {
            let statements = &self.functions[0].blocks[id].statements;
            statements.iter().any(|it| matches!(it.kind, StatementKind::Call { .. }))
        };
        let blocks = &self.functions[0].blocks;
        let mut worklist = match function {
            0 => blocks[block].targets.clone(),
            _ => (0..blocks.len()).filter(|&id| has_call(id)).collect(),
        };
        // Every subroutine is taken to be callable at any later time.
        let mut is_later =
            Vec::from_iter(self.functions.iter().map(|it| vec![true; it.blocks.len()]));
        is_later[0].fill(false);
        while let Some(id) = worklist.pop() {
            if !std::mem::replace(&mut is_later[0][id], true) {
                worklist.extend(&blocks[id].targets);
            }
        }
        is_later
    }
}
