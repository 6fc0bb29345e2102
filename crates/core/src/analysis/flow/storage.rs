//! Transfer functions for `g` and `p` with abstract addresses.

use super::machine::AbstractMachine;
use super::memory::WeakUpdate;
use super::solver_phase::MemoryModel;
use super::terms::{Fact, Value};
use super::transfer;
use crate::analysis::budgets::{
    MAX_ENUMERATED_TARGETS, MIN_UNBOUNDED_AXIS_VALUES, MIN_WIDE_AXIS_VALUES,
};
use crate::analysis::events::EventCategory;
use crate::analysis::{AccessKind, ValueSet, ValueWidth};
use crate::syntax::dialect::WordType;
use crate::vm::step::{Address, Arithmetic};
use crate::{BLANK, Region, Vector};

/// The possible targets of an address.
struct Targets {
    /// The values of each coordinate, clamped to the playfield.
    axes: [ValueSet; 3],
    may_be_out_of_bounds: bool,
    bounded_axis_count: usize,
}

impl Targets {
    fn get_bounding_box(&self) -> Region {
        let [min, max] = [ValueSet::min, ValueSet::max]
            .map(|get_bound| self.axes.each_ref().map(get_bound).into());
        Region { min, max }
    }

    /// The target cells, if there are at most `MAX_ENUMERATED_TARGETS`.
    fn enumerate_cells(&self) -> Option<impl Iterator<Item = Vector> + use<>> {
        let [xs, ys, zs] = self.axes;
        let count = self.axes.iter().fold(1_u64, |count, axis| count.saturating_mul(axis.count()));
        let cells = zs.iter().flat_map(move |z| {
            ys.iter().flat_map(move |y| xs.iter().map(move |x| Vector::new(x, y, z)))
        });
        (count <= MAX_ENUMERATED_TARGETS).then_some(cells)
    }
}

impl AbstractMachine<'_, '_> {
    pub(super) fn read_address(&mut self, address: Address<Value>) -> Value {
        if let Some(position) = self.get_exact_target(address) {
            return self.read_exact_cell(position);
        }
        let result = self.read_axes(self.to_absolute_axes(address));
        result.map_or(Value::ZERO, |result| self.state.terms.create_fresh(result))
    }

    /// Reads the cells with coordinates in `axes`; `None` if all are outside the playfield.
    pub(super) fn read_axes(&mut self, axes: [ValueSet; 3]) -> Option<Fact> {
        let Some(targets) = self.compute_targets(axes, AccessKind::Read) else {
            self.raise_alarm(EventCategory::OutOfBoundsAccess);
            return None;
        };
        let result = match targets.enumerate_cells() {
            Some(cells) => cells
                .map(|cell| self.read_cell_fact(cell))
                .reduce(|joined, fact| joined.join(&fact)),
            None => Some(self.read_region(&targets)),
        };
        let out_of_bounds_value = Fact::from(ValueSet::from_value(0));
        result.map(|result| {
            if targets.may_be_out_of_bounds { result.join(&out_of_bounds_value) } else { result }
        })
    }

    pub(super) fn write_address(&mut self, address: Address<Value>, value: Value) {
        let Some(position) = self.get_exact_target(address) else {
            return self.write_axes(self.to_absolute_axes(address), value);
        };
        let stored = self.truncate_to_cell(value);
        self.write_exact_cell(position, stored);
    }

    /// A weak update: each cell with coordinates in `axes` is assigned `value` or is unchanged.
    pub(super) fn write_axes(&mut self, axes: [ValueSet; 3], value: Value) {
        let stored = self.truncate_to_cell(value);
        let Some(targets) = self.compute_targets(axes, AccessKind::Write) else {
            return self.raise_alarm(EventCategory::OutOfBoundsAccess);
        };
        let fact = self.state.terms.get_fact(stored);
        let Some(cells) = targets.enumerate_cells() else {
            let (region, is_bounded) = (targets.get_bounding_box(), targets.bounded_axis_count > 0);
            self.globals.record_region_access(
                self.current_node(),
                AccessKind::Write,
                region,
                is_bounded,
                fact.values,
            );
            let is_unbounded =
                targets.bounded_axis_count < self.globals.dialect.language.dimension_count();
            return self.apply_weak_update(region, fact, is_unbounded);
        };
        for cell in cells {
            self.record_cell_write(cell, stored);
            let old = self.get_cell_value(cell);
            let joined = self.state.terms.create_fresh(self.state.terms.get_fact(old).join(&fact));
            self.set_cell_value(cell, joined);
        }
    }

    pub(super) fn read_exact_cell(&mut self, position: Vector) -> Value {
        let value = self.record_cell_read(position);
        // Track the cell, so that a test on the value also refines the cell.
        if value.term != 0 && self.can_track_cell(position) {
            self.state.memory.set(position, value);
        }
        value
    }

    pub(super) fn write_exact_cell(&mut self, position: Vector, stored: Value) {
        self.record_cell_write(position, stored);
        self.set_cell_value(position, stored);
    }

    /// Truncates `value` to the cell width.
    pub(super) fn truncate_to_cell(&mut self, value: Value) -> Value {
        let (values, cell) = (self.get_values(value), self.globals.dialect.cell);
        if transfer::fits_in_cell(&values, cell) {
            return self.restrict_stored_value(value);
        }
        if values.intersection(&transfer::get_top(cell)).is_none() {
            for value in [values.min(), values.max()] {
                self.raise_alarm(EventCategory::ReadBack(ValueWidth::from_value(value)));
            }
        }
        let stored = self.state.terms.create_computed(transfer::truncate(&values, cell));
        self.restrict_stored_value(stored)
    }

    /// The abstract value of the cell at `position`, which is inside the playfield.
    fn get_cell_value(&mut self, position: Vector) -> Value {
        self.state.memory.get_cell(position).unwrap_or_else(|| {
            let original = self.globals.space.get(position).unwrap_or(BLANK);
            let path_local = self.state.memory.get_untracked_fact(position, original);
            let shared = self.globals.iter_shared_updates(Region::from_cell(position));
            let fact = shared.fold(path_local, |fact, update| fact.join(&update.fact));
            self.state.terms.create_fresh(fact)
        })
    }

    /// Returns the value at `position`, and records the read for the current node.
    fn record_cell_read(&mut self, position: Vector) -> Value {
        let value = self.get_cell_value(position);
        let values = self.get_values(value);
        self.globals.observations.add_cell_access(
            self.current_node(),
            AccessKind::Read,
            position,
            values,
        );
        value
    }

    fn read_cell_fact(&mut self, position: Vector) -> Fact {
        let value = self.record_cell_read(position);
        self.state.terms.get_fact(value)
    }

    fn read_region(&mut self, targets: &Targets) -> Fact {
        let region = targets.get_bounding_box();
        let mut result = Fact::from(self.globals.get_initial_values(region));
        let memory = &self.state.memory;
        for (_, value) in memory.iter_cells_in(region) {
            result = result.join(&self.state.terms.get_fact(value));
        }
        let path_local =
            memory.updates.iter().filter(|it| it.region.intersection(&region).is_some());
        for update in path_local.chain(self.globals.iter_shared_updates(region)) {
            result = result.join(&update.fact);
        }
        self.globals.work += self.state.estimate_size() / 4;
        self.globals.record_region_access(
            self.current_node(),
            AccessKind::Read,
            region,
            targets.bounded_axis_count > 0,
            result.values,
        );
        result
    }

    fn record_cell_write(&mut self, position: Vector, stored: Value) {
        self.globals.decision_count += 1;
        let values = self.get_values(stored);
        self.globals.observations.add_cell_access(
            self.current_node(),
            AccessKind::Write,
            position,
            values,
        );
        if values.count() <= 4 {
            values.iter().for_each(|value| self.globals.record_written_constant(position, value));
        }
    }

    pub(super) fn can_track_cell(&self, position: Vector) -> bool {
        let memory = &self.state.memory;
        !self.globals.memory_model.is_shared()
            && (!memory.is_full() || memory.get_cell(position).is_some())
    }

    fn set_cell_value(&mut self, position: Vector, value: Value) {
        match self.can_track_cell(position) {
            true => self.state.memory.set(position, value),
            false => self.apply_weak_update(
                Region::from_cell(position),
                self.state.terms.get_fact(value),
                false,
            ),
        }
    }

    fn apply_weak_update(&mut self, region: Region, fact: Fact, is_unbounded: bool) {
        let update = WeakUpdate { writer: self.current_node(), region, fact, is_unbounded };
        self.globals.work += (self.state.estimate_size()
            + self.globals.get_shared_region_updates().len() as u64)
            / 4;
        match &mut self.globals.memory_model {
            MemoryModel::Shared(shared) => shared.add_update(update, &self.globals.dialect),
            _ => self.state.memory.apply_weak_update(update, &mut self.state.terms),
        }
    }

    /// The target of `address`, if it is a single cell inside the playfield.
    #[inline]
    fn get_exact_target(&self, address: Address<Value>) -> Option<Vector> {
        let offset = self.to_constant_vector(self.get_address_offset(address))?;
        let position = self.to_constant_vector(address.axes)? + offset;
        self.globals.space.torus().is_none_or(|torus| torus.contains(position)).then_some(position)
    }

    #[inline]
    pub(super) fn to_constant_vector(&self, [x, y, z]: [Value; 3]) -> Option<Vector> {
        let terms = &self.state.terms;
        Some(Vector::new(terms.as_constant(x)?, terms.as_constant(y)?, terms.as_constant(z)?))
    }

    #[inline]
    fn get_address_offset(&self, address: Address<Value>) -> [Value; 3] {
        if address.is_relative { self.state.storage_offset } else { [Value::ZERO; 3] }
    }

    /// The absolute coordinates of `address`. Positions are 64-bit regardless of the word size.
    pub(super) fn to_absolute_axes(&self, address: Address<Value>) -> [ValueSet; 3] {
        let [axes, offset] = [address.axes, self.get_address_offset(address)]
            .map(|vector| vector.map(|it| self.get_values(it)));
        [0, 1, 2]
            .map(|axis| transfer::apply(Arithmetic::Add, &axes[axis], &offset[axis], WordType::I64))
    }

    /// Returns `None` if every target is outside the playfield.
    fn compute_targets(&self, axes: [ValueSet; 3], kind: AccessKind) -> Option<Targets> {
        let assumed_axes = self.restrict_axes(axes, kind);
        let axes = assumed_axes.unwrap_or(axes);
        let torus = self.globals.space.torus();
        let mut targets = Targets { axes, may_be_out_of_bounds: false, bounded_axis_count: 0 };
        for (axis, values) in axes.into_iter().enumerate() {
            let (first, last) = (
                self.globals.source_bounds.min.to_array()[axis],
                self.globals.source_bounds.max.to_array()[axis],
            );
            let exceeds_source = values.max() > last && (torus.is_some() || values.min() <= first);
            let is_wide_unbounded = exceeds_source && assumed_axes.is_none();
            let is_bounded = values.count()
                < if is_wide_unbounded { MIN_WIDE_AXIS_VALUES } else { MIN_UNBOUNDED_AXIS_VALUES };
            targets.bounded_axis_count +=
                usize::from(is_bounded && axis < self.globals.dialect.language.dimension_count());
            targets.axes[axis] = if torus.is_some() { values.clamp(first, last)? } else { values };
            targets.may_be_out_of_bounds |= targets.axes[axis] != values;
        }
        Some(targets)
    }
}
