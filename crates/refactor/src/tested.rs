//! Refactoring under the assumptions that a program's tests support.
//!
//! The validator accepts an edit for every run that satisfies the assumptions. Each test is then
//! run on the result as well, which does not depend on the analysis or on the validator.

use std::cell::OnceCell;
use std::hash::{DefaultHasher, Hasher};

use funge_core::analysis::{self, Analysis, AssumedAnalysis};
use funge_core::syntax::directives::{self, Annotation};
use funge_core::vm::host::{Host, Reply, Request};
use funge_core::vm::{self, RuntimeWarning, Stop};
use funge_core::{Source, Vector, Vm};

use crate::{Action, ErrorKind, RefactorError, RefactorResult};

/// The step limit of one test of the original program. Profiling that many takes a few seconds.
pub const MAX_TEST_STEPS: u64 = 50_000_000;
/// A refactored program may take this many times the original's steps, plus `BASE_STEP_LIMIT`.
const MAX_SLOWDOWN: u64 = 20;
const BASE_STEP_LIMIT: u64 = 10_000;
/// Half the memory limit of the profiling run, which therefore completes if a test run does.
const MAX_TEST_MEMORY: usize = 128 << 20;

/// A program with the results of its tests.
pub struct TestedProgram<'a> {
    proved: &'a Analysis,
    inputs: &'a [&'a [u8]],
    config_annotations: &'a [Annotation],
    runs: Vec<TestRun>,
    assumed: OnceCell<Option<AssumedAnalysis>>,
}

struct TestRun {
    stop: Stop,
    step_count: u64,
    output_hash: u64,
    is_permission_denied: bool,
}

impl<'a> TestedProgram<'a> {
    /// Runs the program of `proved` on each of `inputs`, with seed 0 and no permissions. Fails unless
    /// every run exits, since the rest of a run might contradict an assumption.
    pub fn new(
        proved: &'a Analysis,
        inputs: &'a [&'a [u8]],
        config_annotations: &'a [Annotation],
    ) -> Result<Self, RefactorError> {
        if inputs.is_empty() {
            return Err(ErrorKind::NoTests.into());
        }
        let runs = inputs.iter().enumerate().map(|(index, input)| {
            let run = TestRun::new(proved.source(), input, MAX_TEST_STEPS);
            match run.stop {
                _ if run.is_permission_denied => Err(ErrorKind::TestNeedsPermission { index }),
                Stop::Exited(_) => Ok(run),
                _ => Err(ErrorKind::TestDoesNotExit { index }),
            }
        });
        let runs = runs.collect::<Result<_, _>>()?;
        Ok(Self { proved, inputs, config_annotations, runs, assumed: OnceCell::new() })
    }

    /// Like [`crate::apply`], but makes assumptions if no proof is found. The result lists them.
    pub fn apply(&self, action: &Action) -> Result<RefactorResult, RefactorError> {
        let proved_result = crate::apply(self.proved, action, self.config_annotations);
        let result = match (proved_result, action) {
            (result, Action::Rename { .. }) => result,
            // Without a proof, `shrink` falls back to the formatter, which removes less.
            (Ok(proved), Action::Shrink) => {
                let get_size = |it: &RefactorResult| it.source.bytes().len();
                let assumed = self.apply_assuming(action).and_then(Result::ok);
                Ok(assumed.filter(|it| get_size(it) < get_size(&proved)).unwrap_or(proved))
            }
            // A proof ignores declared arrays, so it moves an array's neighbours together with it.
            (Ok(proved), Action::Move { .. })
                if declares_array(self.proved.source(), self.config_annotations) =>
            {
                Ok(self.apply_assuming(action).and_then(Result::ok).unwrap_or(proved))
            }
            (Ok(proved), _) => Ok(proved),
            (Err(error), _) => self.apply_assuming(action).unwrap_or(Err(error)),
        };
        let result = result.map_err(RefactorError::into_unsupported_by_tests)?;
        self.check_tests(&result.source)?;
        Ok(RefactorResult { test_count: self.runs.len(), ..result })
    }

    /// `None` if the tests support no assumption.
    fn apply_assuming(&self, action: &Action) -> Option<Result<RefactorResult, RefactorError>> {
        let Self { proved, inputs, config_annotations, .. } = *self;
        let assumed = self.assumed.get_or_init(|| {
            let options = analysis::Options { stack_values: true, ..proved.derive_options() };
            analysis::analyze_assuming(proved, inputs, config_annotations, MAX_TEST_STEPS, &options)
        });
        let assumed = assumed.as_ref()?;
        let result = crate::apply_action(assumed.as_unproved(), action, config_annotations);
        Some(match result {
            Ok(it) => Ok(RefactorResult { assumptions: assumed.assumptions().to_vec(), ..it }),
            Err(error) => Err(error.with_context(proved.source())),
        })
    }

    /// Checks that `changed` has the original's output and exit status on each input.
    fn check_tests(&self, changed: &Source) -> Result<(), RefactorError> {
        let index = self.runs.iter().zip(self.inputs).position(|(expected, input)| {
            let max_steps = BASE_STEP_LIMIT + MAX_SLOWDOWN * expected.step_count;
            let actual = TestRun::new(changed, input, max_steps);
            (actual.stop, actual.output_hash) != (expected.stop, expected.output_hash)
        });
        index.map_or(Ok(()), |index| Err(ErrorKind::TestChanges { index }.into()))
    }
}

/// Whether a directive of `source` or one of `config_annotations` declares an array.
pub fn declares_array(source: &Source, config_annotations: &[Annotation]) -> bool {
    let annotations = directives::parse_annotations(source.bytes());
    annotations.iter().chain(config_annotations).any(|it| matches!(it, Annotation::Array { .. }))
}

impl TestRun {
    fn new(source: &Source, input: &[u8], max_steps: u64) -> Self {
        let options = vm::Options { max_steps, max_memory: MAX_TEST_MEMORY, ..Default::default() };
        let mut vm = Vm::new(source, options);
        let mut host =
            TestHost { input, hasher: DefaultHasher::new(), is_permission_denied: false };
        let stop = vm.run(&mut host);
        Self {
            stop,
            step_count: vm.step_count,
            output_hash: host.hasher.finish(),
            is_permission_denied: host.is_permission_denied,
        }
    }
}

/// Hashes the output, which may be gigabytes long.
struct TestHost<'a> {
    input: &'a [u8],
    hasher: DefaultHasher,
    is_permission_denied: bool,
}

impl Host for TestHost<'_> {
    fn write(&mut self, bytes: &[u8]) -> Result<(), Stop> {
        // Byte by byte, so that the hash does not depend on when the VM flushes.
        bytes.iter().for_each(|&byte| self.hasher.write_u8(byte));
        Ok(())
    }

    fn read(&mut self, buffer: &mut Vec<u8>) -> Result<(), Stop> {
        buffer.extend_from_slice(std::mem::take(&mut self.input));
        Ok(())
    }

    fn request(&mut self, _request: Request<'_>) -> Result<Reply, Stop> {
        Ok(Reply::Failed)
    }

    fn report_runtime_warning(&mut self, _position: Vector, warning: RuntimeWarning) {
        self.is_permission_denied |= matches!(warning, RuntimeWarning::PermissionDenied(_));
    }
}
