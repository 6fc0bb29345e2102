//! Detects a run that repeats its state, so that it need not be retried with more steps.

use funge_core::syntax::instruction::{Instruction, Kind, Op};
use funge_core::vm::Observer;
use funge_core::vm::step::{Cursor, Mode};
use funge_core::{Vector, Vm};

use crate::test_run::{TestRun, Verdict};

/// The number of values at the top of the stack that are compared.
const WINDOW_SIZE: usize = 12;
/// The maximum number of values below the current depth that one step can inspect.
const MAX_OPERAND_COUNT: usize = 4;

#[derive(PartialEq)]
struct Snapshot {
    values: [i64; WINDOW_SIZE],
    input_offset: usize,
}

#[derive(Default)]
struct CycleDetector {
    start: Option<(Cursor, usize, Snapshot)>,
    /// The path since `start` depends on a value.
    is_conditional: bool,
    /// The path since `start` depends on state outside the snapshot.
    is_opaque: bool,
    is_cyclic: bool,
}

/// Whether the next `max_steps` steps show that the unfinished `run` never terminates.
pub(super) fn is_cyclic(run: &mut TestRun<'_>, max_steps: u64) -> bool {
    let mut detector = CycleDetector::default();
    run.run_for(max_steps, Some(&mut detector)) == Verdict::ObserverStopped && detector.is_cyclic
}

impl Observer for CycleDetector {
    fn before_step(&mut self, vm: &Vm, cell: i64) -> bool {
        let (cursor, stack) = (vm.thread.cursor, &vm.thread.stack);
        let take_snapshot = || Snapshot {
            values: std::array::from_fn(|depth| stack.peek(depth)),
            input_offset: vm.console.input_offset,
        };
        match &self.start {
            None => self.start = Some((cursor, stack.len(), take_snapshot())),
            Some((start_cursor, start_depth, snapshot)) => {
                self.is_opaque |= stack.len() + WINDOW_SIZE < start_depth + MAX_OPERAND_COUNT;
                self.is_cyclic = cursor == *start_cursor
                    && !self.is_opaque
                    && (!self.is_conditional
                        || stack.len() >= *start_depth && *snapshot == take_snapshot());
            }
        }
        if cursor.mode == Mode::Code {
            let op = Op::decode(cell, vm.dialect().language);
            let instruction = Instruction::lookup(cell).filter(|_| op != Op::Unknown);
            self.is_conditional |= instruction.is_some_and(|it| it.may_reflect);
            self.is_opaque |= matches!(op, Op::Random | Op::FingerprintInstruction)
                || instruction.is_some_and(|it| {
                    it.kind == Kind::System || it.kind == Kind::Stack && it.may_reflect
                });
        }
        self.is_opaque |= !vm.waiting_threads.is_empty();
        !(self.is_cyclic || self.is_opaque)
    }

    fn on_write(&mut self, _position: Vector, old_value: i64, stored_value: i64, _value: i64) {
        self.is_conditional = true;
        self.is_opaque |= old_value != stored_value;
    }

    fn on_zero_test(&mut self, _is_zero: bool) {
        self.is_conditional = true;
    }

    fn on_resolve(&mut self, _number: i64) {
        self.is_conditional = true;
    }
}
