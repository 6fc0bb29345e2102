//! Proves that a concrete run never terminates, with Brent's cycle detection.
//!
//! If the IP returns to a checkpoint, no cell or input offset has changed, and the stack entries
//! that the cycle popped are on top again, then the cycle repeats forever. The stack may grow.

use funge_core::syntax::instruction::{Instruction, Kind, Op};
use funge_core::vm::Observer;
use funge_core::vm::step::{Cursor, Mode};
use funge_core::{Vector, Vm};

/// The number of stack entries in a checkpoint. A cycle that pops more is not detected.
const MAX_COMPARED_ENTRIES: usize = 128;
const MIN_CHECKPOINT_INTERVAL: usize = 16;

/// Stops the run when it has detected a cycle.
#[derive(Default)]
pub(super) struct CycleDetector {
    checkpoint: Option<Checkpoint>,
    /// The positions executed since the checkpoint.
    path: Vec<Vector>,
    /// The length of `path` at which the checkpoint is replaced.
    interval: usize,
}

struct Checkpoint {
    cursor: Cursor,
    depth: usize,
    /// Top first.
    top_entries: Vec<i64>,
    input_state: (usize, usize),
    /// The lowest depth since the checkpoint, after an instruction popped its operands.
    min_depth: usize,
    /// The number of pops from an empty stack since the checkpoint.
    underflow_count: usize,
    has_input_or_output: bool,
    /// Other state than the cursor and the stack may have changed.
    is_invalidated: bool,
}

impl CycleDetector {
    pub(super) fn has_input_or_output(&self) -> bool {
        self.checkpoint.as_ref().is_some_and(|it| it.has_input_or_output)
    }

    pub(super) fn into_cycle(self) -> Vec<Vector> {
        self.path
    }
}

impl Observer for CycleDetector {
    fn before_step(&mut self, vm: &Vm, cell: i64) -> bool {
        if self.checkpoint.as_ref().is_some_and(|it| it.is_repeated_by(vm)) {
            return false;
        }
        if self.path.len() >= self.interval {
            self.interval = MIN_CHECKPOINT_INTERVAL.max(2 * self.interval);
            self.path.clear();
            self.checkpoint = None;
        }
        self.path.push(vm.thread.cursor.position);
        self.checkpoint.get_or_insert_with(|| Checkpoint::new(vm)).record_step(vm, cell);
        true
    }

    fn on_write(&mut self, _position: Vector, old_value: i64, stored_value: i64, _value: i64) {
        if let Some(checkpoint) = &mut self.checkpoint {
            checkpoint.is_invalidated |= old_value != stored_value;
        }
    }
}

impl Checkpoint {
    fn new(vm: &Vm) -> Self {
        let stack = &vm.thread.stack;
        Self {
            cursor: vm.thread.cursor,
            depth: stack.len(),
            top_entries: (0..MAX_COMPARED_ENTRIES).map(|depth| stack.peek(depth)).collect(),
            input_state: get_input_state(vm),
            min_depth: stack.len(),
            underflow_count: 0,
            has_input_or_output: false,
            is_invalidated: false,
        }
    }

    fn record_step(&mut self, vm: &Vm, cell: i64) {
        if self.is_invalidated {
            return;
        }
        let Some(pop_count) = count_pops(vm, cell).filter(|_| self.has_same_environment(vm)) else {
            self.is_invalidated = true;
            return;
        };
        let depth = vm.thread.stack.len();
        self.min_depth = self.min_depth.min(depth.saturating_sub(pop_count));
        self.underflow_count += pop_count.saturating_sub(depth);
        self.has_input_or_output |= vm.thread.cursor.mode == Mode::Code
            && Instruction::lookup(cell).is_some_and(|it| it.is_input_or_output());
    }

    fn has_same_environment(&self, vm: &Vm) -> bool {
        get_input_state(vm) == self.input_state
            && vm.waiting_threads.is_empty()
            && vm.thread.under_stacks.is_empty()
            && vm.thread.has_default_modes()
    }

    fn is_repeated_by(&self, vm: &Vm) -> bool {
        let stack = &vm.thread.stack;
        let popped_count = self.depth - self.min_depth + self.underflow_count;
        !self.is_invalidated
            && vm.thread.cursor == self.cursor
            && self.has_same_environment(vm)
            && stack.len() >= self.depth
            && popped_count <= MAX_COMPARED_ENTRIES
            && (0..popped_count).all(|depth| stack.peek(depth) == self.top_entries[depth])
    }
}

fn get_input_state(vm: &Vm) -> (usize, usize) {
    (vm.console.input.len(), vm.console.input_offset)
}

/// The number of operands of `cell`, or `None` if its effect depends on more than those, Funge-space
/// and the input.
fn count_pops(vm: &Vm, cell: i64) -> Option<usize> {
    let language = vm.dialect().language;
    match Op::decode(cell, language) {
        _ if vm.thread.cursor.mode != Mode::Code => Some(0),
        Op::Unknown => Some(0),
        Op::FingerprintInstruction => {
            vm.thread.bindings.get_stack(cell as u8).is_empty().then_some(0)
        }
        Op::Random | Op::Iterate => None,
        _ => {
            let instruction = Instruction::lookup(cell).filter(|it| it.kind != Kind::System)?;
            Some(instruction.signature.count_values(language.dimension_count())?.0)
        }
    }
}
