//! Records a program's behaviour on fixed inputs, to detect non-equivalent mutants.

use funge_core::vm::host::MemoryHost;
use funge_core::vm::{self, Observer, Stop};
use funge_core::{Source, Vm};
use funge_lint::TestCase;

use super::operator::{Visits, record_visit};

const MAX_STEPS: u64 = 100_000;
const MAX_MEMORY: usize = 64 << 20;
const INPUTS: [&[u8]; 3] = [b"5\n3\n8\n1\n0\n", b"12 7\n4 9\n", b"Hello, World!\nq\n"];

/// The productive runs of a program: those that exit with output, or still print at the step limit.
pub struct Behaviour {
    runs: Vec<(usize, RunResult)>,
    pub visits: Visits,
}

#[derive(PartialEq)]
struct RunResult {
    output: Vec<u8>,
    stop: Stop,
}

impl Behaviour {
    /// Returns `None` if no input gives a productive run.
    pub fn record(source: &Source) -> Option<Self> {
        let mut behaviour = Self { runs: Vec::new(), visits: Visits::new() };
        for input_index in 0..INPUTS.len() {
            let mut recorder = VisitRecorder(Visits::new());
            let run = RunResult::new(source, input_index, MAX_STEPS, &mut recorder);
            let is_productive = match run.stop {
                Stop::Exited(_) => !run.output.is_empty(),
                Stop::StepLimit => {
                    run.output.len()
                        > RunResult::new(source, input_index, MAX_STEPS / 2, &mut ()).output.len()
                }
                _ => false,
            };
            if is_productive {
                behaviour.runs.push((input_index, run));
                behaviour.visits.append(&mut recorder.0);
            }
        }
        (!behaviour.runs.is_empty()).then_some(behaviour)
    }

    /// A test for each run that exits.
    pub fn to_tests(&self) -> Vec<TestCase> {
        let exited_runs = self.runs.iter().filter(|(_, run)| matches!(run.stop, Stop::Exited(_)));
        let tests = exited_runs.map(|(input_index, run)| TestCase {
            input: INPUTS[*input_index].to_vec(),
            expected_output: Some(run.output.clone()),
        });
        tests.collect()
    }

    /// `other` gets twice the step budget, so that a longer path to the same result still matches.
    pub fn is_preserved_by(&self, other: &Source) -> bool {
        self.runs.iter().all(|(input_index, run)| {
            let actual = RunResult::new(other, *input_index, 2 * MAX_STEPS, &mut ());
            match run.stop {
                Stop::StepLimit => actual.output.starts_with(&run.output),
                _ => actual == *run,
            }
        })
    }
}

impl RunResult {
    fn new(
        source: &Source,
        input_index: usize,
        max_steps: u64,
        observer: &mut impl Observer,
    ) -> Self {
        let options = vm::Options { max_steps, max_memory: MAX_MEMORY, ..vm::Options::default() };
        let mut host = MemoryHost::with_input(INPUTS[input_index]);
        let stop = Vm::new(source, options).run_for(u64::MAX, &mut host, observer);
        Self { output: host.output, stop }
    }
}

struct VisitRecorder(Visits);

impl Observer for VisitRecorder {
    fn before_step(&mut self, vm: &Vm, cell: i64) -> bool {
        record_visit(&mut self.0, &vm.thread.cursor, cell);
        true
    }
}
