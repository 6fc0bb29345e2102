//! Traces Funge-space accesses: stable cells become constants, and others loads and stores.

use funge_core::syntax::dialect::WordType;
use funge_core::vm::RuntimeWarning;
use funge_core::vm::step::Arithmetic::{Add, Divide, Multiply, Remainder};
use funge_core::vm::step::{Cursor, Machine, Mode};
use funge_core::{BLANK, Vector};

use super::{TraceStop, Tracer};
use crate::assumptions::WrapLine;
use crate::graph::{Check, Effect, ProgramPoint};
use crate::profile::cell_flags::VOLATILE;
use crate::values::{Bounds, Expression, Value};

/// Skipping this many blanks costs one work unit, like a step.
const BLANKS_PER_STEP: u64 = 4;

impl Tracer<'_> {
    /// The value of the cell at `position`, for execution.
    pub(super) fn fetch_code_cell(&mut self, position: Vector) -> Result<Value, TraceStop> {
        let index = self.profile.cell_flags.get_index(position).ok_or(TraceStop::Unsupported)?;
        Ok(self.get_cell_value(index))
    }

    /// Moves the cursor to the next cell that is non-blank or volatile.
    pub(super) fn skip_constant_blanks(&mut self) -> Result<Value, TraceStop> {
        let Cursor { position, delta, .. } = self.path.snapshot.point.cursor;
        let position = self.find_end_of_blanks(position, delta)?;
        self.path.snapshot.point.cursor.position = position;
        self.fetch_code_cell(position)
    }

    fn find_end_of_blanks(&mut self, start: Vector, delta: Vector) -> Result<Vector, TraceStop> {
        let mut position = self.vm.space.wrap(start);
        let mut has_wrapped = false;
        for blank_count in 1.. {
            let Some(index) = self.profile.cell_flags.get_index(position) else {
                if std::mem::replace(&mut has_wrapped, true) {
                    break;
                }
                position = self.assume_reentry(position, delta).ok_or(TraceStop::Unsupported)?;
                continue;
            };
            if !self.try_assume_blank(index) {
                return Ok(position);
            }
            if blank_count % BLANKS_PER_STEP == 0 {
                self.charge_work()?;
            }
            position = position + delta;
        }
        Err(TraceStop::Unsupported)
    }

    /// If the cell at `index` is blank and not volatile, assumes that it is constant.
    fn try_assume_blank(&mut self, index: usize) -> bool {
        self.vm.space.dense().cells()[index] == BLANK
            && !self.is_volatile(index)
            && self.assume_constant(index) == BLANK
    }

    /// The program point directly after the current step, if only constant blanks separate it from
    /// `point`.
    pub(super) fn find_link(&mut self, point: ProgramPoint) -> Option<ProgramPoint> {
        let Cursor { position: target, delta, mode } = point.cursor;
        let start = self.step_start.point.cursor.position + delta;
        let is_straight_line = start == target
            || mode == Mode::Code
                && delta != Vector::ZERO
                && self.find_end_of_blanks(start, delta).is_ok_and(|end| end == target);
        is_straight_line
            .then_some(ProgramPoint { cursor: Cursor { position: start, ..point.cursor }, ..point })
    }

    /// The position at which a cursor at `start` re-enters the dense grid, if its path is blank.
    fn assume_reentry(&mut self, start: Vector, delta: Vector) -> Option<Vector> {
        let entry_position = self.vm.space.find_reentry(start, delta)?;
        if self.vm.space.torus().is_none() {
            self.current_node_mut().assumptions.wrap_lines.push(WrapLine { start, delta });
        }
        Some(entry_position)
    }

    pub(super) fn trace_read(&mut self, address: [Value; 3], offset: Vector) -> Value {
        if self.is_off_torus(address) {
            return self.graph.values.make_constant(0);
        }
        let index = self.compute_index(address, offset);
        if self.is_delegated {
            return index;
        }
        let value = self.emit_load(index);
        // The interpreter warns about a byte that is read back with the opposite sign.
        if let Some((min, max)) = self.vm.checks().get_load_range() {
            self.guard_bounds(value, Bounds::new(min, max));
        }
        value
    }

    pub(super) fn trace_write(&mut self, address: [Value; 3], offset: Vector, value: Value) {
        if self.is_off_torus(address) {
            return;
        }
        self.guard_time_slice();
        let index = self.compute_index(address, offset);
        // The interpreter warns about the first truncated value. While it tracks cells for the load
        // check, this guard fails repeatedly.
        self.links_guards = self.vm.checks().get_load_range().is_some();
        let value = match self.vm.checks().get_store_range() {
            Some((min, max)) => self.guard_bounds(value, Bounds::new(min, max)),
            None => value,
        };
        self.links_guards = true;
        let value = self.graph.values.wrap_to_type(self.vm.dialect().cell, value);
        let values = &self.graph.values;
        if values.as_constant(index).is_some() {
            self.path.cell_values.retain(|&(cell_index, _)| {
                cell_index != index && values.as_constant(cell_index).is_some()
            });
        } else {
            self.path.cell_values.clear();
            self.emit_guard(Check::Unwatched(index));
        }
        self.path.cell_values.push((index, value));
        self.commit_effect(Effect::Store { index, value });
    }

    /// Whether the address is outside the torus and the warning has been reported, so that the
    /// access has no effect. If the profile has both outcomes, the step forks.
    fn is_off_torus(&mut self, [x, y, _]: [Value; 3]) -> bool {
        let Some(torus) = self.vm.space.torus() else { return false };
        if !self.vm.has_reported(RuntimeWarning::OutOfBoundsRead { target: Vector::ZERO }) {
            return false;
        }
        let has_left_torus =
            !self.profile.successors.get_samples(&self.step_start.point).is_empty();
        for (coordinate, max) in [(x, torus.max.x), (y, torus.max.y)] {
            let bounds = Bounds::new(0, max);
            let is_inside = self.graph.values.make_range_test(coordinate, bounds);
            match self.is_zero(is_inside) {
                Ok(true) => return true,
                Ok(false) => self.path.passed_checks.push(Check::InRange(coordinate, bounds)),
                Err(_) if has_left_torus => {
                    self.deferred_branch = Some(is_inside);
                    return true;
                }
                Err(_) => {}
            }
        }
        false
    }

    /// Guards that `address` plus `offset` is in the dense grid, and returns its index.
    fn compute_index(&mut self, address: [Value; 3], offset: Vector) -> Value {
        let region = self.profile.cell_flags.layout().region();
        let shift = (offset - region.min).to_array();
        let [width, height, depth] = region.size().map(|length| length as i64);
        self.links_guards = true;
        let [(x, dx), (y, dy), (z, dz)] =
            [(0, width), (1, height), (2, depth)].map(|(axis, length)| {
                let coordinate = self.graph.values.apply_constant(Add, address[axis], shift[axis]);
                self.guard_bounds(coordinate, Bounds::new(0, length - 1));
                match self.graph.values.as_constant(coordinate) {
                    Some(number) => (self.graph.values.make_constant(0), number),
                    None => self.graph.values.as_sum(coordinate),
                }
            });
        let values = &mut self.graph.values;
        // Programs address a long array as `(i % n, i / n)`; recover the linear index `i`.
        let remainder_operands = values.as_division(Remainder, x);
        let (mut index, stride) =
            match remainder_operands.filter(|&it| Some(it) == values.as_division(Divide, y)) {
                Some((linear_index, length)) => (linear_index, width - length),
                None => (x, width),
            };
        for (coordinate, stride) in [(y, stride), (z, width * height)] {
            let term = values.apply_constant(Multiply, coordinate, stride);
            index = values.make_arithmetic(Add, index, term);
        }
        let row_offset = dz.wrapping_mul(height).wrapping_add(dy);
        values.apply_constant(Add, index, row_offset.wrapping_mul(width).wrapping_add(dx))
    }

    /// Folds `value` to a constant if it is at most `depth` operations on non-volatile cells. Only
    /// divisors justify this assumption, which an array that overlaps the cell would invalidate.
    pub(super) fn speculate_constant(&mut self, value: Value, depth: usize) -> Option<i64> {
        let values = &self.graph.values;
        match values.get_expression(value) {
            Expression::Constant(number) => Some(number),
            Expression::Refined(aliased_value, Bounds::UNBOUNDED) => {
                self.speculate_constant(aliased_value, depth)
            }
            Expression::Arithmetic(operation, a, b) if depth > 0 => {
                let (a, b) = (
                    self.speculate_constant(a, depth - 1)?,
                    self.speculate_constant(b, depth - 1)?,
                );
                Some(operation.apply(a, b, WordType::I64))
            }
            Expression::EffectResult => {
                let &(index, _) = self.path.cell_values.iter().find(|&&(_, cell)| cell == value)?;
                let index = values.as_constant(index)? as usize;
                let number = (!self.is_volatile(index)).then(|| self.assume_constant(index))?;
                let constant = self.make_constant(number);
                self.graph.values.set_alias(value, constant);
                Some(number)
            }
            _ => None,
        }
    }

    fn get_cell_value(&mut self, index: usize) -> Value {
        if !self.is_volatile(index) {
            let cell = self.assume_constant(index);
            return self.graph.values.make_constant(cell);
        }
        let index = self.graph.values.make_constant(index as i64);
        self.emit_load(index)
    }

    fn emit_load(&mut self, index: Value) -> Value {
        self.guard_time_slice();
        if let Some(&(_, cell)) =
            self.path.cell_values.iter().find(|&&(cell_index, _)| cell_index == index)
        {
            return cell;
        }
        let cell =
            self.graph.values.make_effect_result(Bounds::from_cell_type(self.vm.dialect().cell));
        self.current_block_mut().effects.push(Effect::Load { cell, index });
        self.path.cell_values.push((index, cell));
        cell
    }

    fn is_volatile(&self, index: usize) -> bool {
        self.profile.cell_flags.has_any(index, VOLATILE)
            || self.feedback.written_cells.contains(&index)
    }

    fn assume_constant(&mut self, index: usize) -> i64 {
        let cell = self.vm.space.dense().cells()[index];
        self.current_node_mut().assumptions.cells.push((index, cell));
        cell
    }
}
