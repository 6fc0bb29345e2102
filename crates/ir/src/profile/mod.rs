//! Profiles the interpreter, to guide speculation and to detect writes that invalidate code.

pub mod cell_flags;
mod samples;
mod site;

use std::ops::Range;

use funge_core::syntax::instruction::Op;
use funge_core::vm::space::DenseLayout;
use funge_core::vm::step::{Arithmetic, Mode};
use funge_core::vm::{Observer, RuntimeChecks};
use funge_core::{Vector, Vm};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::assumptions::WrapLine;
use crate::graph::ProgramPoint;
use crate::values::Bounds;
use cell_flags::{ASSUMED, CellFlagTable, ENTRY, EXECUTED, INDEXED, VOLATILE};
pub use samples::MAX_SAMPLES_PER_KEY;
use samples::SampleTable;
use site::SiteProfile;

/// A prime, so that the cells of a column rarely collide, whatever the width of the dense grid.
const SITE_COUNT: usize = 1021;

/// Operand ranges for division, narrowest first: exact in `f32`, 32-bit integer division, exact in
/// `f64`, and unsigned division.
pub const DIVISION_BOUNDS: [Bounds; 4] =
    [EXACT_IN_F32, NARROW_DIVISION, EXACT_IN_F64, NON_NEGATIVE];
pub const EXACT_IN_F32: Bounds = Bounds::new(0, (1 << 23) - 1);
pub const NARROW_DIVISION: Bounds = Bounds::new(0, i32::MAX as i64 - 1);
pub const EXACT_IN_F64: Bounds = Bounds::new(0, (1 << 52) - 1);
pub const NON_NEGATIVE: Bounds = Bounds::new(0, i64::MAX);

/// Factors that one comparison checks, and whose products can be summed without a guard.
pub const NARROW_FACTOR: Bounds = Bounds::new(0, (1 << 30) - 1);

/// Cells are identified by their indices in the dense grid.
pub struct Profile {
    pub cell_flags: CellFlagTable,
    /// A hash table without collision handling: a collision only degrades speculation.
    sites: Vec<SiteProfile>,
    /// The values with which volatile cells were executed.
    pub instructions: SampleTable<usize, i64>,
    /// The operands that each step has resolved to concrete numbers, in order of resolution.
    pub operands: SampleTable<usize, OperandSample>,
    /// The successors of the steps that compiled code may delegate to the interpreter.
    pub successors: SampleTable<ProgramPoint, ProgramPoint>,
    /// For each division, the number of [`DIVISION_BOUNDS`] that its operands have exceeded.
    pub wide_divisions: FxHashMap<usize, usize>,
    /// The multiplications that have had a factor outside [`NARROW_FACTOR`].
    pub wide_products: FxHashSet<usize>,
    /// The fingerprint opcodes whose rebinding has invalidated compiled code.
    pub unstable_opcodes: FxHashSet<u8>,
    /// Whether any cell has been executed twice. If not, there is no loop to trace.
    pub has_reexecuted_cell: bool,
    /// Whether a cell has been modified after it was executed.
    pub has_modified_code: bool,
    /// Whether a write may have invalidated compiled code.
    pub needs_revalidation: bool,
    /// The VM's run-time checks at the last revalidation.
    pub checks: Option<RuntimeChecks>,
    /// One past the highest index of an assumed cell. Most programs store their data above it.
    pub assumed_end: usize,
    /// The lines that compiled code assumes to be blank outside the dense grid.
    pub wrap_lines: Vec<WrapLine>,
    /// Whether to stop the interpreter at an entry of compiled code.
    pub stops_at_entry: bool,
    /// The program point whose successor has yet to be sampled.
    pub pending_point: Option<ProgramPoint>,
    /// The step count at the start of this run, which must execute at least one step.
    pub start_step: u64,
    /// The index of the cell that is being executed.
    current_index: usize,
    /// The operands that the current step has resolved so far.
    resolved_operands: OperandSample,
    has_recorded_branch: bool,
}

/// The first operands that one step resolves. A return in three dimensions needs seven.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct OperandSample {
    numbers: [i64; 7],
    count: usize,
}

impl OperandSample {
    pub fn as_slice(&self) -> &[i64] {
        &self.numbers[..self.count]
    }
}

impl Profile {
    pub fn new(layout: DenseLayout) -> Self {
        Self {
            cell_flags: CellFlagTable::new(layout),
            sites: vec![SiteProfile::default(); SITE_COUNT],
            instructions: SampleTable::new(),
            operands: SampleTable::new(),
            successors: SampleTable::new(),
            wide_divisions: FxHashMap::default(),
            wide_products: FxHashSet::default(),
            unstable_opcodes: FxHashSet::default(),
            has_reexecuted_cell: false,
            has_modified_code: false,
            needs_revalidation: false,
            assumed_end: 0,
            checks: None,
            wrap_lines: Vec::new(),
            stops_at_entry: false,
            pending_point: None,
            start_step: 0,
            current_index: 0,
            resolved_operands: OperandSample::default(),
            has_recorded_branch: false,
        }
    }

    pub fn get_site(&self, position: Vector) -> SiteProfile {
        self.cell_flags
            .get_index(position)
            .map_or(SiteProfile::default(), |index| self.sites[index % SITE_COUNT])
    }

    /// Returns the number of samples added since the last call.
    pub fn take_sample_count(&mut self) -> u64 {
        let Self { instructions, operands, successors, .. } = self;
        [&mut instructions.add_count, &mut operands.add_count, &mut successors.add_count]
            .map(std::mem::take)
            .iter()
            .sum()
    }

    /// Whether compiled code must be revalidated before it runs again.
    #[inline]
    pub fn is_stale(&self, vm: &Vm) -> bool {
        self.needs_revalidation
            || !self.cell_flags.matches_space(&vm.space)
            || self.checks != Some(vm.checks())
    }

    /// Records that compiled code has exited before the step at `cell_index`.
    #[inline]
    pub fn record_side_exit(&mut self, cell_index: usize, writes_watched_cell: bool) {
        self.current_index = cell_index;
        if writes_watched_cell {
            // No index equals this, so the next write is classified as having a computed address.
            self.sites[self.current_index % SITE_COUNT].last_store = usize::MAX;
        }
    }

    /// Records the samples of the last step. The cursor must be on the next instruction.
    #[inline(always)]
    pub fn finish_step(&mut self, vm: &Vm) {
        if self.pending_point.is_some() || self.resolved_operands.count > 0 {
            self.record_samples(vm);
        }
    }

    #[inline(never)]
    fn record_samples(&mut self, vm: &Vm) {
        if let Some(previous_point) = self.pending_point.take() {
            self.successors.add(previous_point, ProgramPoint::from_thread(&vm.thread));
        }
        if self.resolved_operands.count > 0 {
            self.operands.add(self.current_index, std::mem::take(&mut self.resolved_operands));
        }
    }
}

impl Observer for Profile {
    #[inline(always)]
    fn before_step(&mut self, vm: &Vm, cell: i64) -> bool {
        self.finish_step(vm);
        self.has_recorded_branch = false;
        let Some(index) = self.cell_flags.get_index(vm.thread.cursor.position) else { return true };
        self.current_index = index;
        if self.stops_at_entry
            && self.cell_flags.has_any(index, ENTRY)
            && vm.step_count != self.start_step
        {
            return false;
        }
        match self.cell_flags.has_any(index, EXECUTED) {
            true => self.has_reexecuted_cell = true,
            false => self.cell_flags.set(index, EXECUTED),
        }
        self.sites[index % SITE_COUNT].record_step(vm.thread.stack.len());
        if vm.thread.cursor.mode == Mode::Code {
            if self.cell_flags.has_any(index, VOLATILE) {
                self.instructions.add(index, cell);
            }
            if may_be_delegated(Op::decode(cell, vm.dialect().language)) {
                self.pending_point = Some(ProgramPoint::from_thread(&vm.thread));
            }
        }
        true
    }

    #[inline]
    fn on_write(&mut self, position: Vector, old_value: i64, stored_value: i64, _value: i64) {
        let Some(index) = self.cell_flags.get_index(position) else {
            self.needs_revalidation |=
                self.wrap_lines.iter().any(|wrap| wrap.may_contain(position));
            return;
        };
        let previous_store = std::mem::replace(
            &mut self.sites[self.current_index % SITE_COUNT].last_store,
            index + 1,
        );
        if previous_store != 0 && previous_store != index + 1 {
            self.cell_flags.set(index, INDEXED);
            if self.cell_flags.has_any(index, ASSUMED) {
                self.cell_flags.set(index, VOLATILE);
            }
        }
        if old_value != stored_value {
            self.needs_revalidation |= self.cell_flags.has_any(index, ASSUMED);
            self.has_modified_code |= self.cell_flags.has_any(index, EXECUTED);
            self.cell_flags.record_change(index);
        }
    }

    #[inline(always)]
    fn on_zero_test(&mut self, is_zero: bool) {
        if !std::mem::replace(&mut self.has_recorded_branch, true) {
            self.sites[self.current_index % SITE_COUNT].record_branch(is_zero);
        }
    }

    #[inline(always)]
    fn on_resolve(&mut self, number: i64) {
        if let Some(slot) = self.resolved_operands.numbers.get_mut(self.resolved_operands.count) {
            *slot = number;
            self.resolved_operands.count += 1;
        }
    }

    #[inline]
    fn on_arithmetic(&mut self, operation: Arithmetic, a: i64, b: i64) {
        if operation == Arithmetic::Multiply
            && !(NARROW_FACTOR.contains(a) && NARROW_FACTOR.contains(b))
        {
            self.wide_products.insert(self.current_index);
        }
        if matches!(operation, Arithmetic::Divide | Arithmetic::Remainder) {
            self.sites[self.current_index % SITE_COUNT].record_division(a, b);
            let contains_operands =
                |bounds: &&Bounds| b != 0 && bounds.contains(a) && bounds.contains(b);
            let exceeded_count =
                DIVISION_BOUNDS.iter().take_while(|bounds| !contains_operands(bounds)).count();
            if exceeded_count > 0 {
                let recorded_count = self.wide_divisions.entry(self.current_index).or_default();
                *recorded_count = exceeded_count.max(*recorded_count);
            }
        }
    }
}

/// Observes only writes, so that the interpreter can use its fast path.
pub struct InvalidationObserver<'a>(pub &'a mut Profile);

impl Observer for InvalidationObserver<'_> {
    #[inline]
    fn observes_cells(&self, indices: Range<usize>, is_write: bool) -> bool {
        // If the dense grid has grown during this step, every unit is discarded regardless.
        is_write
            && indices.start < self.0.assumed_end
            && self.0.cell_flags.has_any_in_range(indices, ASSUMED).unwrap_or(false)
    }

    #[inline]
    fn observes_steps(&self) -> bool {
        false
    }

    #[inline]
    fn on_write(&mut self, position: Vector, old_value: i64, stored_value: i64, value: i64) {
        self.0.on_write(position, old_value, stored_value, value);
    }
}

/// Whether compiled code may delegate `op` to the interpreter, so that its successor is unknown.
#[inline(always)]
fn may_be_delegated(op: Op) -> bool {
    use Op::*;
    matches!(
        op,
        Iterate | FingerprintInstruction | BeginBlock | EndBlock | UnderStack | Load | Unload
    ) || matches!(op, InputFile | OutputFile | Execute)
}
