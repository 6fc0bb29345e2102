//! `cargo dev refactor --assume-tests`: how many rejected refactorings a test makes possible.

use std::collections::BTreeMap;
use std::path::Path;

use funge_core::analysis::Analysis;
use funge_core::vm::host::MemoryHost;
use funge_core::vm::{self, RuntimeWarning, Stop};
use funge_core::{Source, Vm};
use funge_refactor::{Action, ErrorKind, TestedProgram};

/// For a program without `NAME.in`. The first on which it exits with some output is its test.
const CANDIDATE_INPUTS: [&[u8]; 5] =
    [b"5\n3\n1\n2\n4\n6\n0\n", b"3 4 5\n", b"Hello, World!\n", b"12\n7\n", b""];
const MAX_STEPS: u64 = 2_000_000;
/// Upper bound on the factor by which a refactoring increases the step count.
const MAX_SLOWDOWN: u64 = 20;

#[derive(Clone, Copy, Default)]
struct Counts {
    rejected: usize,
    succeeded: usize,
    /// Rejected again because a precision loss remains.
    unsupported: usize,
    /// Validated, but then rejected by the run of the test.
    caught_by_test: usize,
    /// Accepted, although the test's output differs.
    changed_output: usize,
}

#[derive(Default)]
pub struct AssumedReport {
    counts_by_kind: BTreeMap<&'static str, Counts>,
    tested_program_count: usize,
    untested_program_count: usize,
}

impl AssumedReport {
    /// Retries `rejected`, the actions of each kind that lacked a proof, with a generated test.
    pub fn measure_program(
        &mut self,
        path: &Path,
        analysis: &Analysis,
        rejected: &[(&'static str, Action)],
        lists_errors: bool,
    ) {
        if rejected.is_empty() {
            return;
        }
        let own_input = std::fs::read(path.with_extension("in")).ok();
        let test = own_input.as_deref().into_iter().chain(CANDIDATE_INPUTS).find_map(|input| {
            let expected = run_test(analysis.source(), input, MAX_STEPS)?;
            (!expected.0.is_empty()).then_some(([input], expected))
        });
        let Some((inputs, expected)) = test else {
            return self.untested_program_count += 1;
        };
        self.tested_program_count += 1;
        let program = TestedProgram::new(analysis, &inputs, &[]);
        for (kind, action) in rejected {
            let counts = self.counts_by_kind.entry(kind).or_default();
            counts.rejected += 1;
            match program.as_ref().map_err(Clone::clone).and_then(|it| it.apply(action)) {
                Ok(result) => {
                    let actual = run_test(&result.source, inputs[0], MAX_STEPS * MAX_SLOWDOWN);
                    counts.succeeded += 1;
                    counts.changed_output += usize::from(actual.as_ref() != Some(&expected));
                }
                Err(error) => {
                    match error.kind {
                        ErrorKind::UnsupportedByTests(_) => counts.unsupported += 1,
                        ErrorKind::TestChanges { .. } => counts.caught_by_test += 1,
                        _ => {}
                    }
                    if lists_errors {
                        println!("{} assumed {kind}: {action:?}: {error}", path.display());
                    }
                }
            }
        }
    }

    pub fn has_failures(&self) -> bool {
        self.counts_by_kind.values().any(|counts| counts.changed_output > 0)
    }

    pub fn print(&self) {
        let Self { tested_program_count, untested_program_count, .. } = self;
        println!(
            "\nPrograms with a rejection for lack of a proof: {tested_program_count} with a test, {untested_program_count} without\n"
        );
        println!(
            "| Action | Rejected | Succeeded with --assume-tests | Precision loss remains | Caught by the test | Changed the output |"
        );
        println!("|---|--:|--:|--:|--:|--:|");
        for (kind, counts) in &self.counts_by_kind {
            let Counts { rejected, succeeded, unsupported, caught_by_test, changed_output } =
                counts;
            let percent = 100 * succeeded / rejected;
            println!(
                "| {kind} | {rejected} | {succeeded} ({percent}%) | {unsupported} | {caught_by_test} | {changed_output} |"
            );
        }
    }
}

/// The output and exit status; `None` if the run does not exit, or needs a permission.
fn run_test(source: &Source, input: &[u8], max_steps: u64) -> Option<(Vec<u8>, i32)> {
    let mut host = MemoryHost::with_input(input);
    let options = vm::Options { max_steps, max_memory: 64 << 20, ..Default::default() };
    let Stop::Exited(status) = Vm::new(source, options).run(&mut host) else { return None };
    let mut warnings = host.runtime_warnings.iter();
    let is_denied = warnings.any(|it| matches!(it.1, RuntimeWarning::PermissionDenied(_)));
    (!is_denied).then_some((host.output, status))
}
