//! Trial runs, which suggest values where the analysis has none. They never prove anything.

use std::collections::BTreeSet;

use funge_core::vm::host::MemoryHost;
use funge_core::vm::{self, Observer};
use funge_core::{Region, Source, Vector, Vm};
use rustc_hash::{FxHashMap, FxHashSet};

const MAX_STEPS_PER_RUN: u64 = 50_000;
const MAX_MEMORY: usize = 64 << 20;
const MAX_RUN_COUNT: usize = 8;
/// The maximum number of samples of one kind per cell.
const MAX_SAMPLE_COUNT: usize = 64;
/// Used after the inputs of the program's tests.
const DEFAULT_INPUTS: [&[u8]; 2] = [b"7\n3\n12\n5\n1\n0\n", b"Hello, world\nab\n"];

#[derive(Default)]
pub struct Samples {
    /// The cells within the text that the instruction at each position wrote.
    pub write_targets: FxHashMap<Vector, FxHashSet<Vector>>,
    /// The values that each written cell had when the IP was on it.
    pub executed_values: FxHashMap<Vector, BTreeSet<i64>>,
    /// The sequences of operands that the step at each position resolved.
    pub resolved_operands: FxHashMap<Vector, BTreeSet<Vec<i64>>>,
}

struct Sampler {
    samples: Samples,
    bounds: Region,
    written_cells: FxHashSet<Vector>,
    position: Vector,
    operands: Vec<i64>,
}

pub fn collect_samples(source: &Source, bounds: Region, inputs: &[&[u8]]) -> Samples {
    let mut sampler = Sampler {
        samples: Samples::default(),
        bounds,
        written_cells: FxHashSet::default(),
        position: Vector::ZERO,
        operands: Vec::new(),
    };
    for input in inputs.iter().copied().chain(DEFAULT_INPUTS).take(MAX_RUN_COUNT) {
        let options = vm::Options {
            max_steps: MAX_STEPS_PER_RUN,
            max_memory: MAX_MEMORY,
            ..Default::default()
        };
        let observer: &mut dyn Observer = &mut sampler;
        Vm::new(source, options).run_for(u64::MAX, &mut MemoryHost::with_input(input), observer);
    }
    sampler.samples
}

impl Observer for Sampler {
    fn before_step(&mut self, vm: &Vm, cell: i64) -> bool {
        if !self.operands.is_empty() {
            let sequences = self.samples.resolved_operands.entry(self.position).or_default();
            let operands = std::mem::take(&mut self.operands);
            sequences.extend((sequences.len() < MAX_SAMPLE_COUNT).then_some(operands));
        }
        self.position = vm.thread.cursor.position;
        if self.written_cells.contains(&self.position) {
            let values = self.samples.executed_values.entry(self.position).or_default();
            values.extend((values.len() < MAX_SAMPLE_COUNT).then_some(cell));
        }
        true
    }

    fn on_write(&mut self, position: Vector, old_value: i64, stored_value: i64, _value: i64) {
        if old_value != stored_value && self.bounds.contains(position) {
            self.written_cells.insert(position);
            self.samples.write_targets.entry(self.position).or_default().insert(position);
        }
    }

    fn on_resolve(&mut self, number: i64) {
        self.operands.push(number);
    }
}
