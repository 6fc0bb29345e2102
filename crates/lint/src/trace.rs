//! Per-cell statistics from short concrete runs on sample input.
//!
//! The analysis over-approximates all runs and merges loop iterations. A trace records actual
//! behaviour per iteration, even after a precision loss.

use funge_core::syntax::instruction::{Instruction, Kind, Op};
use funge_core::vm::step::Mode;
use funge_core::vm::{self, Observer, Stop};
use funge_core::{Language, Source, Vector, Vm};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::sample::{self, RunOutcome};

/// The step budget of a run: several iterations of most loops, and faster than the analysis.
pub(crate) const MAX_STEPS: u64 = 2_000;
/// In bytes. A longer text is not traced, because the load time outweighs the benefit.
const MAX_TEXT_BYTES: usize = 256 << 10;
/// The second input is used only if the program reads input.
pub(crate) const SAMPLE_INPUTS: [&[u8]; 2] = [b"5\n3\n8\n1\n0\n", b"12 words 7\n4 9\n"];

#[derive(Default)]
pub(crate) struct Trace {
    /// The executed instructions, in order of first execution.
    pub(crate) steps: Vec<StepStatistics>,
    /// The positions of `steps`.
    pub(crate) executed_cells: FxHashSet<Vector>,
    /// The first run stopped within `MAX_STEPS`.
    pub(crate) has_terminated: bool,
    /// The positions and deltas of an executed cycle that has no branch or side effect.
    pub(crate) silent_cycle: Vec<(Vector, Vector)>,
    /// The output of the first run.
    pub(crate) output: Vec<u8>,
    /// Each write that changed a cell, as the writer's position and the target position.
    pub(crate) writes: Vec<(Vector, Vector)>,
}

/// The statistics of one instruction in one run.
pub(crate) struct StepStatistics {
    pub(crate) position: Vector,
    pub(crate) instruction: u8,
    /// 0 if the count depends on the operand values.
    pub(crate) pop_count: usize,
    /// The instruction does more than duplicate, swap or drop its operands.
    pub(crate) uses_operands: bool,
    pub(crate) execution_count: u32,
    /// The number of executions that popped more values than the stack held.
    pub(crate) underflow_count: u32,
    pub(crate) has_initial_underflow: bool,
    /// The fingerprint bindings that were shadowed at the first execution.
    pub(crate) shadowed_bindings: Vec<vm::fingerprints::Binding>,
}

impl Trace {
    pub(crate) fn from_source(source: &Source) -> Self {
        let mut trace = Self::default();
        for (run_index, input) in
            SAMPLE_INPUTS.into_iter().enumerate().filter(|_| source.bytes().len() <= MAX_TEXT_BYTES)
        {
            let mut tracer = Tracer {
                language: source.dialect().language,
                trace: &mut trace,
                step_indices: FxHashMap::default(),
                position: Vector::ZERO,
                has_failed: false,
                pure_steps: FxHashMap::default(),
            };
            let (RunOutcome { output, stop }, has_read_input) =
                sample::run_with_observer(source, input, 0, MAX_STEPS, &mut tracer);
            if run_index == 0 {
                trace.output = output;
                trace.has_terminated = stop != Stop::StepLimit;
            }
            if !has_read_input {
                break;
            }
        }
        trace.executed_cells = trace.steps.iter().map(|step| step.position).collect();
        trace
    }
}

struct Tracer<'a> {
    language: Language,
    trace: &'a mut Trace,
    /// Maps a position and instruction to its index in `Trace::steps`.
    step_indices: FxHashMap<(Vector, u8), usize>,
    position: Vector,
    has_failed: bool,
    /// The steps since the last branch or side effect, each with its sequence index.
    pure_steps: FxHashMap<(Vector, Vector), usize>,
}

impl Observer for Tracer<'_> {
    fn before_step(&mut self, vm: &Vm, cell: i64) -> bool {
        if self.has_failed {
            return false;
        }
        let thread = &vm.thread;
        let position = thread.cursor.position;
        self.position = position;
        self.detect_silent_cycle(vm, cell);
        let Some(instruction) =
            u8::try_from(cell).ok().filter(|_| thread.cursor.mode == Mode::Code)
        else {
            return true;
        };
        let steps = &mut self.trace.steps;
        let index = *self.step_indices.entry((position, instruction)).or_insert_with(|| {
            let bindings =
                instruction.is_ascii_uppercase().then(|| thread.bindings.get_stack(instruction));
            let signature = match bindings {
                Some(bindings) => bindings.last().map(|it| &it.semantic.signature),
                None => Instruction::lookup(cell)
                    .filter(|it| it.is_available_in(self.language))
                    .map(|it| &it.signature),
            };
            let operand_counts =
                signature.and_then(|it| it.count_values(self.language.dimension_count()));
            steps.push(StepStatistics {
                pop_count: operand_counts.map_or(0, |(pop_count, _)| pop_count),
                position,
                instruction,
                uses_operands: Instruction::lookup(cell).is_none_or(|it| it.kind != Kind::Stack),
                execution_count: 0,
                underflow_count: 0,
                has_initial_underflow: false,
                shadowed_bindings: bindings
                    .and_then(<[_]>::split_last)
                    .map_or(Vec::new(), |it| it.1.to_vec()),
            });
            steps.len() - 1
        });
        let step = &mut steps[index];
        if thread.stack.len() < step.pop_count {
            step.underflow_count += 1;
            step.has_initial_underflow |= step.execution_count == 0;
        }
        step.execution_count += 1;
        true
    }

    fn on_write(&mut self, position: Vector, old: i64, stored: i64, _value: i64) {
        if old != stored && self.trace.writes.len() < MAX_STEPS as usize {
            self.trace.writes.push((self.position, position));
        }
    }

    /// In Funge-98 a failed instruction reflects, so later steps are unintended and are not traced.
    fn on_runtime_warning(&mut self, _warning: vm::RuntimeWarning) {
        self.has_failed = self.language.is_98();
    }
}

impl Tracer<'_> {
    fn detect_silent_cycle(&mut self, vm: &Vm, cell: i64) {
        let cursor = vm.thread.cursor;
        let is_pure = Instruction::lookup(cell).is_some_and(|it| match it.kind {
            Kind::Number | Kind::Direction => it.op != Op::SetDelta,
            _ => matches!(it.op, Op::Bridge | Op::Duplicate | Op::Swap | Op::Discard),
        });
        if !is_pure || cursor.mode != Mode::Code || vm.threads().count() > 1 {
            return self.pure_steps.clear();
        }
        let next_index = self.pure_steps.len();
        let start_index =
            *self.pure_steps.entry((cursor.position, cursor.delta)).or_insert(next_index);
        if start_index < next_index && self.trace.silent_cycle.is_empty() {
            let cycle = self.pure_steps.iter().filter(|&(_, &index)| index >= start_index);
            self.trace.silent_cycle = cycle.map(|(&step, _)| step).collect();
        }
    }
}

impl StepStatistics {
    /// Whether every execution but the first underflowed.
    pub(crate) fn underflows_after_first_iteration(&self) -> bool {
        !self.has_initial_underflow
            && self.underflow_count >= 2
            && self.underflow_count + 1 == self.execution_count
    }

    pub(crate) fn always_underflows(&self) -> bool {
        self.underflow_count == self.execution_count
    }
}
