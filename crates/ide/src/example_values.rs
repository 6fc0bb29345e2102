//! The stack values at one node in runs of the program's tests.

use funge_core::Vm;
use funge_core::analysis::{Node, NodeId};
use funge_core::vm::host::MemoryHost;
use funge_core::vm::step::Mode;
use funge_core::vm::{self, Observer};

use crate::Program;

/// The step budget of all tests together, for each hovered node.
const MAX_STEPS: u64 = 100_000;
const MAX_MEMORY_BYTES: usize = 16 << 20;
/// The number of stack entries that are sampled, from the top.
const SAMPLED_DEPTH: usize = 4;
const MAX_VALUES_PER_ENTRY: usize = 5;

/// For each depth, the first distinct values in order of occurrence.
pub(crate) type StackSamples = [Vec<i64>; SAMPLED_DEPTH];

#[derive(Default)]
pub(crate) struct ExampleValues {
    pub(crate) before: StackSamples,
    pub(crate) after: StackSamples,
}

impl Program {
    /// Runs the tests with seed 0 and no permissions.
    pub(crate) fn collect_example_values(&self, id: NodeId) -> ExampleValues {
        let mut examples = ExampleValues::default();
        for test in &self.tests {
            let max_steps = MAX_STEPS / self.tests.len() as u64;
            let options =
                vm::Options { max_steps, max_memory: MAX_MEMORY_BYTES, ..Default::default() };
            let node = &self.analysis.graph()[id];
            let mut sampler = Sampler { node, examples: &mut examples, pending_thread: None };
            let mut host = MemoryHost::with_input(&test.input[..]);
            Vm::new(self.source(), options).run_short(u64::MAX, &mut host, &mut sampler);
        }
        examples
    }
}

struct Sampler<'a> {
    node: &'a Node,
    examples: &'a mut ExampleValues,
    /// The thread whose previous step was `node`.
    pending_thread: Option<u64>,
}

impl Observer for Sampler<'_> {
    fn before_step(&mut self, vm: &Vm, _cell: i64) -> bool {
        let (thread, cursor) = (&vm.thread, vm.thread.cursor);
        // After a reflection, the instruction has pushed no results.
        if self.pending_thread.take_if(|id| *id == thread.id).is_some()
            && cursor.delta != -self.node.delta
        {
            record_stack(&mut self.examples.after, vm);
        }
        if (cursor.position, cursor.delta) == (self.node.position, self.node.delta)
            && (cursor.mode != Mode::Code) == self.node.in_string
        {
            record_stack(&mut self.examples.before, vm);
            self.pending_thread = Some(thread.id);
        }
        true
    }
}

fn record_stack(samples: &mut StackSamples, vm: &Vm) {
    for (depth, values) in samples.iter_mut().enumerate() {
        let value = vm.thread.stack.peek(depth);
        if values.len() < MAX_VALUES_PER_ENTRY && !values.contains(&value) {
            values.push(value);
        }
    }
}

#[cfg(test)]
mod tests {
    use funge_core::{Language, Vector};
    use funge_lint::TestCase;

    #[test]
    fn hover_shows_example_values_for_unknown_operands() {
        let program = crate::analyze_text(Language::Befunge98, "&2*.@");
        assert!(!program.describe_cell(Vector::xy(2, 0)).unwrap().contains("in tests"));
        let tests = ["7", "3"].map(|input| TestCase { input: input.into(), expected_output: None });
        let hover = program.with_tests(tests.into()).describe_cell(Vector::xy(2, 0)).unwrap();
        assert!(hover.contains("`0..`; in tests `7, 3`"), "{hover}");
        assert!(hover.contains("; in tests `14, 6`"), "{hover}");
        assert!(!hover.contains("`2`; in tests"), "{hover}");
    }
}
