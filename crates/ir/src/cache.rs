//! The code that a back end has generated during one run, and its invalidation.

use std::rc::Rc;

use funge_core::Vm;
use funge_core::vm::RuntimeChecks;
use rustc_hash::FxHashMap;

use crate::assumptions::Assumptions;
use crate::graph::{NodeId, ProgramPoint};
use crate::profile::Profile;
use crate::profile::cell_flags::{ASSUMED, ENTRY, INDEXED, PROMOTED, VOLATILE};
use crate::trace::{Target, TracedGraph};

/// Past this count the oldest unit is evicted, which bounds the memory of generated code.
const MAX_UNIT_COUNT: usize = 128;

/// One loop nest, lowered to the back end's code `C`.
pub struct Unit<C> {
    pub code: C,
    /// Counted in the back end's instructions.
    instruction_count: usize,
    pub assumptions: Assumptions,
    /// The run-time checks that it has guards for.
    checks: RuntimeChecks,
    target: Target,
    /// The program point of each entry, by entry index.
    pub entries: Vec<ProgramPoint>,
    /// The indices of the cells that it writes at constant addresses, sorted.
    stored_cells: Vec<usize>,
    /// The indices of the cells that it keeps in registers.
    pub promoted_cells: Vec<usize>,
}

impl<C> Unit<C> {
    /// `vm` must be in the state in which `traced` was built.
    pub fn new(
        code: C,
        instruction_count: usize,
        traced: &TracedGraph,
        entries: impl Iterator<Item = NodeId>,
        vm: &Vm,
    ) -> Self {
        let graph = &traced.graph;
        let mut stored_cells = Vec::from_iter(
            traced.iter_selected_nodes().flat_map(|node| graph.iter_stored_cells(node)),
        );
        stored_cells.sort_unstable();
        stored_cells.dedup();
        // This includes the nodes that jump threading bypasses.
        let assumptions = traced.iter_selected_nodes().map(|node| &graph.nodes[node].assumptions);
        Self {
            code,
            instruction_count,
            assumptions: Assumptions::union(assumptions),
            checks: vm.checks(),
            target: traced.target,
            entries: entries.map(|node| graph.nodes[node].point).collect(),
            stored_cells,
            promoted_cells: Vec::new(),
        }
    }

    /// The cells that `self` assumes to be constant and `other` writes.
    fn iter_conflicts(&self, other: &Self) -> impl Iterator<Item = usize> {
        other.stored_cells.iter().copied().filter(|&store| self.assumptions.has_cell(store))
    }

    fn iter_cell_flags(&self, profile: &Profile) -> impl Iterator<Item = (usize, u8)> + use<'_, C> {
        let layout = profile.cell_flags.layout();
        let entries =
            self.entries.iter().filter_map(move |it| layout.get_index(it.cursor.position));
        (self.assumptions.cells.iter().map(|&(index, _)| (index, ASSUMED)))
            .chain(self.promoted_cells.iter().map(|&index| (index, PROMOTED)))
            .chain(entries.map(|index| (index, ENTRY)))
    }
}

/// A unit, and the index of one of its entries.
type EntryPoint<C> = (Rc<Unit<C>>, usize);

pub struct CodeCache<C> {
    /// Oldest first.
    units: Vec<Rc<Unit<C>>>,
    entries: FxHashMap<(Target, ProgramPoint), EntryPoint<C>>,
    /// The number of times that a changed cell has invalidated code.
    pub invalidation_count: u32,
}

/// The work that [`CodeCache::revalidate`] did.
#[derive(Default)]
pub struct Revalidation {
    pub checked_cell_count: usize,
    /// The total size of the discarded units.
    pub discarded_size: usize,
}

impl<C> Default for CodeCache<C> {
    fn default() -> Self {
        Self { units: Vec::new(), entries: FxHashMap::default(), invalidation_count: 0 }
    }
}

impl<C> CodeCache<C> {
    pub fn is_empty(&self) -> bool {
        self.units.is_empty()
    }

    /// The unit that can be entered at `point`, and the index of that entry.
    #[inline]
    pub fn find_entry(&self, target: Target, point: ProgramPoint) -> Option<(&Unit<C>, usize)> {
        self.entries.get(&(target, point)).map(|(unit, entry)| (&**unit, *entry))
    }

    pub fn has_unit_for(&self, target: Target) -> bool {
        self.units.iter().any(|unit| unit.target == target)
    }

    pub fn get_newest_unit(&self) -> Option<&Unit<C>> {
        self.units.last().map(Rc::as_ref)
    }

    /// Discards the units that `new` conflicts with or supersedes, and returns their total size.
    pub fn insert(&mut self, new_unit: Unit<C>, profile: &mut Profile) -> usize {
        let new_unit = Rc::new(new_unit);
        for (entry, &point) in new_unit.entries.iter().enumerate() {
            self.entries.insert((new_unit.target, point), (Rc::clone(&new_unit), entry));
        }
        let mut excess_count = (self.units.len() + 1).saturating_sub(MAX_UNIT_COUNT);
        self.units.push(Rc::clone(&new_unit));
        let discarded_size = self.retain(profile, |old_unit, profile| {
            let conflicts =
                old_unit.iter_conflicts(&new_unit).chain(new_unit.iter_conflicts(old_unit));
            let conflict_count =
                conflicts.map(|index| profile.cell_flags.record_change(index)).count();
            let is_oldest = std::mem::take(&mut excess_count) > 0;
            let has_aliased_cell = !Rc::ptr_eq(old_unit, &new_unit)
                && old_unit
                    .promoted_cells
                    .iter()
                    .any(|&index| profile.cell_flags.has_any(index, INDEXED));
            conflict_count == 0 && !has_aliased_cell && !is_oldest && Rc::strong_count(old_unit) > 1
        });
        self.set_cell_flags(profile);
        discarded_size
    }

    /// Discards the units whose assumptions no longer hold in `vm`.
    pub fn revalidate(&mut self, vm: &Vm, profile: &mut Profile) -> Revalidation {
        let mut result = Revalidation::default();
        if profile.cell_flags.layout() != vm.space.get_layout() {
            log::debug!(target: "jit", "step {}: the dense grid is now {}", vm.step_count, vm.space.get_layout().region());
            result.discarded_size += self.retain(profile, |_, _| false);
            *profile = Profile::new(vm.space.get_layout());
        }
        (profile.needs_revalidation, profile.checks) = (false, Some(vm.checks()));
        if let discarded_size @ 1.. = self.retain(profile, |unit, _| unit.checks == vm.checks()) {
            log::debug!(target: "jit", "step {}: the run-time checks have changed", vm.step_count);
            result.discarded_size += discarded_size;
            self.set_cell_flags(profile);
        }
        let discarded_size = self.retain(profile, |unit, profile| {
            result.checked_cell_count += unit.assumptions.cells.len();
            let rebound_opcodes = unit.assumptions.iter_rebound_opcodes(&vm.thread);
            let rebound_count =
                rebound_opcodes.map(|opcode| profile.unstable_opcodes.insert(opcode)).count();
            let changed_cells = unit.assumptions.iter_changed_cells(&vm.space);
            changed_cells.map(|index| profile.cell_flags.set(index, VOLATILE)).count() == 0
                && unit.assumptions.are_wrap_lines_valid(&vm.space)
                && rebound_count == 0
        });
        if discarded_size > 0 {
            log::debug!(target: "jit", "step {}: a change has invalidated {discarded_size} instructions", vm.step_count);
            result.discarded_size += discarded_size;
            self.invalidation_count = self.invalidation_count.saturating_add(1);
            self.set_cell_flags(profile);
        }
        result
    }

    pub fn discard_if(&mut self, profile: &mut Profile, predicate: impl Fn(&C) -> bool) {
        self.retain(profile, |unit, _| !predicate(&unit.code));
        self.set_cell_flags(profile);
    }

    /// Returns the total size of the discarded units. It may clear cell flags that the remaining
    /// units share, so the caller must call `set_cell_flags`.
    fn retain(
        &mut self,
        profile: &mut Profile,
        mut should_retain: impl FnMut(&Rc<Unit<C>>, &mut Profile) -> bool,
    ) -> usize {
        let discarded_units: Vec<_> =
            self.units.extract_if(.., |unit| !should_retain(unit, profile)).collect();
        for unit in &discarded_units {
            self.entries.retain(|_, (owner, _)| !Rc::ptr_eq(owner, unit));
            unit.iter_cell_flags(profile)
                .for_each(|(index, flag)| profile.cell_flags.clear(index, flag));
        }
        discarded_units.iter().map(|unit| unit.instruction_count).sum()
    }

    fn set_cell_flags(&self, profile: &mut Profile) {
        profile.wrap_lines.clear();
        let last_cells = self.units.iter().filter_map(|unit| unit.assumptions.cells.last());
        profile.assumed_end = last_cells.map(|&(index, _)| index + 1).max().unwrap_or(0);
        for unit in &self.units {
            unit.iter_cell_flags(profile)
                .for_each(|(index, flag)| profile.cell_flags.set(index, flag));
            profile.wrap_lines.extend(&unit.assumptions.wrap_lines);
        }
    }
}
