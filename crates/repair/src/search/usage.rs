//! Records which cells a run uses, and when it first uses them.

use funge_core::syntax::Slot;
use funge_core::syntax::instruction::Instruction;
use funge_core::vm::step::Mode;
use funge_core::vm::{Observer, RuntimeWarning};
use funge_core::{Region, Source, Vector, Vm};
use rustc_hash::{FxHashMap, FxHashSet};

/// The maximum number of blanks that are recorded for one skip.
const MAX_SKIP_LENGTH: usize = 1024;
/// No fixed signature has more operands.
const MAX_OPERAND_COUNT: usize = 4;

pub(super) struct CellUsage {
    /// For each used cell, the last step count at which the run does not depend on it yet.
    pub(super) fork_steps: FxHashMap<Vector, u64>,
    pub(super) unknown_instructions: FxHashSet<Vector>,
    pub(super) underflow_sites: FxHashSet<Vector>,
    /// The destination and delta of each skip that wraps around an edge.
    pub(super) wraps: FxHashSet<(Vector, Vector)>,
    pub(super) is_permission_denied: bool,
    skips: FxHashSet<(Vector, Vector, Vector)>,
    /// The text and a margin. Other cells cannot be edited, and are not recorded.
    region: Region,
    torus: Option<Region>,
    position: Vector,
    step_count: u64,
}

impl CellUsage {
    pub(super) fn new(source: &Source) -> Self {
        let extent = source.extent().unwrap_or(Region::from_cell(Vector::ZERO));
        Self {
            fork_steps: FxHashMap::default(),
            unknown_instructions: FxHashSet::default(),
            underflow_sites: FxHashSet::default(),
            wraps: FxHashSet::default(),
            is_permission_denied: false,
            skips: FxHashSet::default(),
            region: Region { max: extent.max + Vector::xy(2, 0), ..extent },
            torus: source.playfield(),
            position: Vector::ZERO,
            step_count: 0,
        }
    }

    fn record_use(&mut self, position: Vector) {
        if self.region.contains(position) {
            self.fork_steps.entry(position).or_insert(self.step_count);
        }
    }

    /// Records the blanks from `start` along `delta`. Returns whether they lead to `end`.
    fn record_blanks(&mut self, start: Vector, delta: Vector, end: Vector) -> bool {
        let mut position = start;
        for _ in 0..MAX_SKIP_LENGTH {
            if position == end || !self.torus.unwrap_or(self.region).contains(position) {
                break;
            }
            self.record_use(position);
            position = position + delta;
        }
        position == end
    }
}

impl Observer for CellUsage {
    fn before_step(&mut self, vm: &Vm, cell: i64) -> bool {
        let (cursor, depth) = (&vm.thread.cursor, vm.thread.stack.len());
        (self.position, self.step_count) = (cursor.position, vm.step_count);
        self.record_use(cursor.position);
        if depth < MAX_OPERAND_COUNT
            && cursor.mode == Mode::Code
            && depth < count_operands(cell, vm.dialect().language.dimension_count())
        {
            self.underflow_sites.insert(cursor.position);
        }
        true
    }

    fn before_repeat(&mut self, _vm: &Vm, position: Vector, _cell: i64) {
        self.record_use(position);
    }

    /// A paused VM has already skipped the blanks, so they count as used by the previous step.
    fn on_skip(&mut self, from: Vector, delta: Vector, to: Vector, _in_comment: bool) {
        if self.skips.insert((from, delta, to)) && !self.record_blanks(from, delta, to) {
            self.wraps.insert((to, delta));
            self.record_blanks(to - delta, -delta, from);
        }
    }

    fn on_unexecuted_cell(&mut self, position: Vector) {
        self.record_use(position);
    }

    fn on_read(&mut self, position: Vector, _value: i64) {
        self.record_use(position);
    }

    fn on_write(&mut self, position: Vector, _old_value: i64, _stored_value: i64, _value: i64) {
        self.record_use(position);
    }

    fn on_runtime_warning(&mut self, warning: RuntimeWarning) {
        match warning {
            RuntimeWarning::PermissionDenied(_) => self.is_permission_denied = true,
            _ => _ = self.unknown_instructions.insert(self.position),
        }
    }
}

fn count_operands(cell: i64, dimension_count: usize) -> usize {
    let slots = Instruction::lookup(cell).map_or(&[][..], |it| it.signature.pops);
    let count_values = |slot: &Slot| match slot {
        Slot::Value(_) => 1,
        Slot::Vector(_) => dimension_count,
        Slot::String(_) | Slot::Variadic(_) => 0,
    };
    slots.iter().map(count_values).sum()
}
