//! Records how each instruction behaved in the runs on the test inputs.

use rustc_hash::FxHashMap;

use crate::analysis::budgets::{
    MAX_ASSUMED_OPERANDS, MAX_ASSUMED_SEQUENCES, MAX_NODES, MAX_TEST_RUN_MEMORY,
};
use crate::analysis::exact::compute_slice_steps;
use crate::analysis::{AccessKind, Options, ValueSet};
use crate::vm::host::{Host, Reply, Request};
use crate::vm::{self, Observer, RuntimeWarning, Stop};
use crate::{CellMap, Region, Source, Vector, Vm};

/// The observations of all test runs, by instruction position.
pub(super) struct Profile {
    instructions: Vec<InstructionProfile>,
    /// The 1-based index in `instructions`; 0 for a cell that no test executed.
    indices: CellMap<u32>,
}

#[derive(Default)]
pub(super) struct InstructionProfile {
    /// Indexed by [`AccessKind`].
    pub(super) accesses: [Option<AccessProfile>; 2],
    pub(super) stored_values: Option<ValueSet>,
    pub(super) has_reflected: bool,
    /// It returned somewhere other than to the innermost call.
    pub(super) has_irregular_return: bool,
    /// The distinct operand sequences, unless `has_excess_operands`.
    pub(super) operands: Vec<Vec<i64>>,
    pub(super) has_excess_operands: bool,
}

#[derive(Clone, Copy)]
pub(super) struct AccessProfile {
    pub(super) bounds: Region,
    pub(super) first_target: Vector,
}

impl Profile {
    /// Runs `source` on each of `inputs`, for at most `max_steps` each and without permissions.
    pub(super) fn record(
        source: &Source,
        inputs: &[&[u8]],
        max_steps: u64,
        options: &Options,
    ) -> Self {
        let dense_region = source.extent().filter(|it| it.volume() <= MAX_NODES as u64);
        let indices = CellMap::new(dense_region.unwrap_or(Region::from_cell(Vector::ZERO)));
        let mut profile = Self { instructions: Vec::new(), indices };
        for &input in inputs {
            let vm_options =
                vm::Options { max_steps, max_memory: MAX_TEST_RUN_MEMORY, ..Default::default() };
            let (mut vm, mut host) = (Vm::new(source, vm_options), InputHost(input));
            let mut profiler = Profiler {
                profile: &mut profile,
                step: None,
                operands: Vec::new(),
                call_sites: FxHashMap::default(),
            };
            while !options.is_cancelled() {
                // Dynamic dispatch avoids another instantiation of the interpreter.
                let observer: &mut dyn Observer = &mut profiler;
                if vm.run_for(compute_slice_steps(&vm), &mut host, observer) != Stop::Paused {
                    break;
                }
            }
            profiler.finish_step(&vm);
        }
        profile
    }

    /// `None` if no test executed the cell at `position`.
    pub(super) fn get_instruction(&self, position: Vector) -> Option<&InstructionProfile> {
        self.instructions.get((self.indices.get(position) as usize).checked_sub(1)?)
    }

    pub(super) fn iter_accesses(&self) -> impl Iterator<Item = &AccessProfile> {
        self.instructions.iter().flat_map(|it| it.accesses.iter().flatten())
    }
}

struct Profiler<'a> {
    profile: &'a mut Profile,
    step: Option<PendingStep>,
    /// The operands that the pending step has resolved.
    operands: Vec<i64>,
    /// The call stack of each thread.
    call_sites: FxHashMap<u64, Vec<Vector>>,
}

#[derive(Clone, Copy)]
struct PendingStep {
    instruction_index: usize,
    thread_id: u64,
    delta: Vector,
    /// A call or a return sets the delta, so a reversed delta is not a reflection.
    has_transferred: bool,
}

impl Profiler<'_> {
    fn get_current_instruction(&mut self) -> Option<&mut InstructionProfile> {
        self.profile.instructions.get_mut(self.step?.instruction_index)
    }

    fn detect_reflection(&mut self, vm: &Vm) {
        let Some(step) = self.step.filter(|step| !step.has_transferred) else { return };
        let mut threads = std::iter::once(&vm.thread).chain(vm.waiting_threads.iter().rev());
        let thread = threads.find(|thread| thread.id == step.thread_id);
        self.profile.instructions[step.instruction_index].has_reflected |=
            thread.is_some_and(|thread| thread.cursor.delta == -step.delta);
    }

    fn finish_step(&mut self, vm: &Vm) {
        self.detect_reflection(vm);
        let Some(step) = self.step.take().filter(|_| !self.operands.is_empty()) else { return };
        let instruction = &mut self.profile.instructions[step.instruction_index];
        if !instruction.has_excess_operands && !instruction.operands.contains(&self.operands) {
            instruction.operands.push(self.operands.clone());
            instruction.has_excess_operands = instruction.operands.len() > MAX_ASSUMED_SEQUENCES
                || self.operands.len() > MAX_ASSUMED_OPERANDS;
        }
        self.operands.clear();
    }

    fn record_access(&mut self, kind: AccessKind, target: Vector) {
        let Some(instruction) = self.get_current_instruction() else { return };
        let bounds = Region::from_cell(target);
        let access = instruction.accesses[kind as usize]
            .get_or_insert(AccessProfile { bounds, first_target: target });
        access.bounds = access.bounds.union(&bounds);
    }

    /// Marks the pending step as a call or a return, and returns its thread's call stack.
    fn begin_transfer(&mut self) -> Option<&mut Vec<Vector>> {
        let step = self.step.as_mut()?;
        step.has_transferred = true;
        Some(self.call_sites.entry(step.thread_id).or_default())
    }
}

impl Observer for Profiler<'_> {
    fn before_step(&mut self, vm: &Vm, _cell: i64) -> bool {
        self.finish_step(vm);
        let Profile { instructions, indices } = &mut *self.profile;
        let index = indices.get_mut(vm.thread.cursor.position);
        if *index == 0 {
            instructions.push(InstructionProfile::default());
            *index = instructions.len() as u32;
        }
        self.step = Some(PendingStep {
            instruction_index: *index as usize - 1,
            thread_id: vm.thread.id,
            delta: vm.thread.cursor.delta,
            has_transferred: false,
        });
        instructions.len() < MAX_NODES
    }

    /// Two reflections under `k` would restore the delta.
    fn before_repeat(&mut self, vm: &Vm, _position: Vector, _cell: i64) {
        self.detect_reflection(vm);
    }

    fn on_call(&mut self, call_site: Vector, _entry: Vector) {
        // Dropping the outer calls can only make a return look irregular.
        if let Some(call_sites) = self.begin_transfer() {
            if call_sites.len() == MAX_NODES {
                call_sites.clear();
            }
            call_sites.push(call_site);
        }
    }

    fn on_return(&mut self, call_site: Vector) {
        let is_regular = self.begin_transfer().and_then(Vec::pop) == Some(call_site);
        if let Some(instruction) = self.get_current_instruction() {
            instruction.has_irregular_return |= !is_regular;
        }
    }

    fn on_read(&mut self, position: Vector, _value: i64) {
        self.record_access(AccessKind::Read, position);
    }

    fn on_write(&mut self, position: Vector, _old_value: i64, stored_value: i64, _value: i64) {
        self.record_access(AccessKind::Write, position);
        if let Some(instruction) = self.get_current_instruction() {
            let values =
                instruction.stored_values.get_or_insert(ValueSet::from_value(stored_value));
            values.insert(stored_value);
        }
    }

    fn on_resolve(&mut self, number: i64) {
        if self.operands.len() <= MAX_ASSUMED_OPERANDS {
            self.operands.push(number);
        }
    }

    fn on_runtime_warning(&mut self, warning: RuntimeWarning) {
        match warning {
            RuntimeWarning::OutOfBoundsRead { target } => {
                self.record_access(AccessKind::Read, target)
            }
            RuntimeWarning::OutOfBoundsWrite { target } => {
                self.record_access(AccessKind::Write, target)
            }
            _ => {}
        }
    }
}

/// Supplies a fixed input, discards the output and fails every request.
struct InputHost<'a>(&'a [u8]);

impl Host for InputHost<'_> {
    fn write(&mut self, _bytes: &[u8]) -> Result<(), Stop> {
        Ok(())
    }

    fn read(&mut self, buffer: &mut Vec<u8>) -> Result<(), Stop> {
        buffer.extend_from_slice(std::mem::take(&mut self.0));
        Ok(())
    }

    fn request(&mut self, _request: Request<'_>) -> Result<Reply, Stop> {
        Ok(Reply::Failed)
    }
}
