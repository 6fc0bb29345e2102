//! Repeats the run of a test under an observer, to find the instructions behind its result.

use funge_core::syntax::instruction::Op;
use funge_core::vm::step::Cursor;
use funge_core::vm::{Observer, RuntimeWarning, Stop};
use funge_core::{Source, Vector, Vm};
use funge_dialect::TestCase;
use rustc_hash::FxHashMap;

use super::run::TestHost;
use crate::sample;

/// The maximum number of runtime warnings that are recorded for one run.
const MAX_WARNINGS: usize = 16;

#[derive(Default)]
pub(crate) struct Replay {
    /// The first runtime warning of each step. In Funge-98 only the first of the run is recorded,
    /// because the IP then reflects onto unintended paths.
    pub(crate) warnings: Vec<(Cursor, RuntimeWarning)>,
    /// The last instruction that was executed: the one that printed the first wrong byte, if any.
    pub(crate) last_position: Vector,
    /// The first instruction of the source that was executed after data replaced it.
    pub(crate) overwritten_code: Option<OverwrittenCode>,
}

#[derive(Clone, Copy)]
pub(crate) struct OverwrittenCode {
    pub(crate) writer: Vector,
    pub(crate) cell: Vector,
    pub(crate) value: i64,
}

impl Replay {
    pub(super) fn record(source: &Source, test: &TestCase, step_count: u64) -> Self {
        let mut vm = Vm::new(source, sample::create_options(0, step_count));
        let mut host = TestHost::new(test);
        let mut recorder = Recorder {
            source,
            replay: Self::default(),
            cursor: vm.thread.cursor,
            writers: FxHashMap::default(),
        };
        // The recorder pauses after each output, so that the host compares it at once.
        while vm.run_short(u64::MAX, &mut host, &mut recorder) == Stop::ObserverStopped
            && vm.console.flush(&mut host).is_ok()
        {}
        Self { last_position: recorder.cursor.position, ..recorder.replay }
    }
}

struct Recorder<'a> {
    source: &'a Source,
    replay: Replay,
    cursor: Cursor,
    /// For each overwritten instruction of the source, the position of its last writer.
    writers: FxHashMap<Vector, Vector>,
}

impl Observer for Recorder<'_> {
    fn before_step(&mut self, vm: &Vm, _cell: i64) -> bool {
        let is_flushed = vm.console.output.is_empty();
        if is_flushed {
            self.cursor = vm.thread.cursor;
        }
        is_flushed
    }

    fn on_write(&mut self, position: Vector, old_value: i64, stored_value: i64, _value: i64) {
        let is_instruction = |byte: u8| {
            byte != b' ' && Op::decode(byte.into(), self.source.dialect().language) != Op::Unknown
        };
        if old_value != stored_value && self.source.get_byte(position).is_some_and(is_instruction) {
            self.writers.insert(position, self.cursor.position);
        }
    }

    fn on_runtime_warning(&mut self, warning: RuntimeWarning) {
        let (replay, cell) = (&mut self.replay, self.cursor.position);
        let max_count = if self.source.dialect().language.is_98() { 1 } else { MAX_WARNINGS };
        if replay.warnings.len() == max_count
            || replay.warnings.iter().any(|it| it.0 == self.cursor)
        {
            return;
        }
        replay.warnings.push((self.cursor, warning));
        let value = match warning {
            RuntimeWarning::UnknownInstruction { cell: value } => value,
            RuntimeWarning::UnloadedInstruction { opcode } => opcode.into(),
            _ => return,
        };
        let overwritten =
            self.writers.get(&cell).map(|&writer| OverwrittenCode { writer, cell, value });
        replay.overwritten_code = replay.overwritten_code.or(overwritten);
    }
}

/// Whether the run of `test` executes `position` within `step_count` steps.
pub(super) fn reaches_cell(
    source: &Source,
    test: &TestCase,
    step_count: u64,
    position: Vector,
) -> bool {
    struct Breakpoint(Vector);

    impl Observer for Breakpoint {
        fn before_step(&mut self, vm: &Vm, _cell: i64) -> bool {
            vm.thread.cursor.position != self.0
        }
    }

    let mut vm = Vm::new(source, sample::create_options(0, step_count));
    vm.run_short(u64::MAX, &mut TestHost::new(test), &mut Breakpoint(position))
        == Stop::ObserverStopped
}
