//! Runs a program's own tests, without permissions and within a step budget.
//!
//! A run that exhausts the budget, or needs the host, is no evidence either way.

mod cycle;
mod replay;
mod run;

use funge_core::analysis::{self, Analysis, Event, EventKind, Witness};
use funge_core::{Source, Vector};
use funge_dialect::TestCase;

use replay::Replay;
pub(crate) use run::{Outcome, run_test};

/// The step budget of all tests of a program together, which takes a few milliseconds.
pub(crate) const MAX_STEPS: u64 = 2_000_000;
/// The maximum number of steps that are replayed under an observer, unless the test fails.
const MAX_REPLAY_STEPS: u64 = 50_000;

pub(crate) static NO_TESTS: TestResults<'static> = TestResults { tests: &[], runs: Vec::new() };

pub(crate) struct TestResults<'a> {
    pub(crate) tests: &'a [TestCase],
    /// One for each of `tests`, unless the analysis was cancelled.
    runs: Vec<TestRun<'a>>,
}

pub(crate) struct TestRun<'a> {
    pub(crate) test: &'a TestCase,
    pub(crate) outcome: Outcome,
    pub(crate) replay: Replay,
    step_count: u64,
}

impl<'a> TestResults<'a> {
    /// Divides `max_steps` equally among `tests`.
    pub(crate) fn new(
        source: &Source,
        tests: &'a [TestCase],
        max_steps: u64,
        options: &analysis::Options,
    ) -> Self {
        let runs = tests.iter().take_while(|_| !options.is_cancelled()).map(|test| {
            let (mut outcome, step_count) = run_test(source, test, max_steps / tests.len() as u64);
            if matches!(outcome, Outcome::WrongOutput { .. })
                && run::depends_on_invocation(source, test, step_count)
            {
                // The test may pass with another `--seed`, or with arguments.
                outcome = Outcome::Inconclusive;
            }
            let replay = match outcome {
                Outcome::Passed => Replay::default(),
                Outcome::WrongOutput { .. } | Outcome::Hang { .. } => {
                    Replay::record(source, test, step_count)
                }
                _ => Replay::record(source, test, step_count.min(MAX_REPLAY_STEPS)),
            };
            TestRun { test, outcome, replay, step_count }
        });
        Self { tests, runs: runs.collect() }
    }

    /// The first run that prints a wrong output or never terminates.
    pub(crate) fn find_failure(&self) -> Option<&TestRun<'a>> {
        self.runs.iter().find(|run| run.outcome.is_failure())
    }

    /// Whether some test has an expected output, every such test passes, and no other test hangs.
    pub(crate) fn have_all_passed(&self) -> bool {
        let mut checked_runs =
            self.runs.iter().filter(|run| run.test.expected_output.is_some()).peekable();
        checked_runs.peek().is_some()
            && checked_runs.all(|run| run.outcome == Outcome::Passed)
            && self.find_failure().is_none()
    }

    /// Whether a test with an expected output fails or exhausts its step budget.
    pub(crate) fn has_unmet_expectation(&self) -> bool {
        self.runs.iter().any(|run| {
            run.test.expected_output.is_some()
                && (run.outcome.is_failure() || run.outcome == Outcome::StepLimit)
        })
    }

    pub(crate) fn has_runtime_warnings(&self) -> bool {
        self.runs.iter().any(|run| !run.replay.warnings.is_empty())
    }

    /// Whether a test executes the cell at `position` within `MAX_REPLAY_STEPS`.
    pub(crate) fn executes_cell(&self, source: &Source, position: Vector) -> bool {
        self.runs.iter().any(|run| {
            replay::reaches_cell(source, run.test, run.step_count.min(MAX_REPLAY_STEPS), position)
        })
    }

    /// The runtime warnings of the runs, at the nodes of `analysis` that have no such event yet.
    pub(crate) fn create_events(&self, analysis: &Analysis) -> Vec<Event> {
        let graph = analysis.graph();
        let mut events: Vec<Event> = Vec::new();
        for run in &self.runs {
            for &(cursor, warning) in &run.replay.warnings {
                let mut nodes = graph.find_nodes_at(cursor.position).into_iter();
                let node =
                    nodes.find(|&id| graph[id].delta == cursor.delta && !graph[id].in_string);
                let is_new = |node: &_| {
                    !analysis.events().iter().chain(&events).any(|event| {
                        event.node == *node && matches!(event.kind, EventKind::RuntimeWarning(_))
                    })
                };
                if let Some(node) = node.filter(is_new) {
                    let witness = Some(Witness { input: run.test.input.clone(), seed: 0 });
                    let kind = EventKind::RuntimeWarning(warning);
                    events.push(Event { node, kind, witness, is_unconditional: false });
                }
            }
        }
        events
    }
}

impl TestRun<'_> {
    /// "the test", or "the test with the input "5 3"".
    pub(crate) fn describe_test(&self) -> String {
        match self.test.input.is_empty() {
            true => "the test".to_owned(),
            false => {
                format!("the test with the input {}", crate::context::quote_bytes(&self.test.input))
            }
        }
    }
}
