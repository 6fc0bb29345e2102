//! The search for one small edit that makes a program pass all of its tests.
//!
//! Candidates run on the shortest failing test, each from a clone of the failing run just before
//! the first use of a changed cell, until their first wrong byte. One that neither fails nor prints
//! for a number of steps is retried later with more. Survivors are loaded from their edited text,
//! run on every test, and ranked.

mod candidates;
mod cycle;
mod edit;
mod ranking;
mod stage;
mod usage;

use funge_core::Source;
use funge_core::vm::host::Permissions;
use funge_core::vm::{Options, Stop};
use funge_fmt::Edit;

use crate::test_run::{Test, TestRun, Verdict};
pub use edit::{CellEdit, EditKind};
use stage::{Search, Tier};
use usage::CellUsage;

/// The budget of a search that the user requested.
pub const DEFAULT_BUDGET: u64 = 1_000_000_000;
/// The budget of a search that only makes a suggestion.
pub const BRIEF_BUDGET: u64 = 20_000_000;
/// Why a repair for which [`Repair::is_valid_as`] fails is rejected.
pub const DIALECT_CHANGE_MESSAGE: &str =
    "the best edit passes only in a dialect that would no longer be inferred; declare the dialect";
/// The unedited program runs each test for at most the budget divided by this.
const BASELINE_BUDGET_DIVISOR: u64 = 100;
const MIN_BASELINE_STEPS: u64 = 200_000;
const BASELINE_SLICE_STEPS: u64 = 1 << 16;
const MAX_CYCLE_STEPS: u64 = 4096;
/// A candidate may use this much memory, plus a multiple of what the unedited program uses.
const MIN_MEMORY_BYTES: usize = 32 << 20;

#[derive(Clone, Debug)]
pub struct Repair {
    pub edit: CellEdit,
    pub text_edits: Vec<Edit>,
    pub source: Source,
    penalty: u64,
    step_count: u64,
}

#[derive(Clone, Debug)]
pub enum Outcome {
    /// Every edit that was found to pass all tests, best first. Never empty.
    Found(Vec<Repair>),
    NoFailingTest,
    /// A test uses a permission that `options` grant, but that candidates never have.
    NeedsPermission,
    /// Every candidate fails a test.
    NotFound,
    BudgetExhausted,
    Cancelled,
}

pub struct SearchResult {
    pub outcome: Outcome,
    /// The steps that were executed, plus a charge for cloning and loading.
    pub step_count: u64,
}

impl Repair {
    /// Whether the repair also passes `tests` as `reloaded`, whose dialect was inferred again.
    pub fn is_valid_as(&self, reloaded: &Source, tests: &[Test], options: &Options) -> bool {
        reloaded.dialect() == self.source.dialect()
            || passes_tests(reloaded, tests, options, 2 * self.step_count + MIN_BASELINE_STEPS)
    }
}

impl Outcome {
    /// Why there is no repair; empty for [`Self::Found`].
    pub fn describe_failure(&self) -> &'static str {
        match self {
            Self::Found(_) => "",
            Self::NoFailingTest => "its tests pass in a run without permissions",
            Self::NeedsPermission => "a test needs a permission, which the search never has",
            Self::NotFound => "no single edit passes every test",
            Self::BudgetExhausted => "no edit passed every test within the step budget",
            Self::Cancelled => "the search was interrupted",
        }
    }
}

/// The run of one test on the unedited program.
struct Baseline<'a> {
    test: &'a Test,
    verdict: Verdict,
    step_count: u64,
    memory_bytes: usize,
    usage: CellUsage,
}

/// Searches within about `budget` steps. `options` are those of a test, and their permissions are
/// never used. `on_progress` receives the steps used so far, and returns `false` to cancel.
pub fn find_repairs(
    source: &Source,
    tests: &[Test],
    options: &Options,
    budget: u64,
    on_progress: &mut dyn FnMut(u64) -> bool,
) -> SearchResult {
    let has_permissions = options.permissions != Permissions::default();
    let mut options = remove_permissions(options);
    let max_steps = (budget / BASELINE_BUDGET_DIVISOR).max(MIN_BASELINE_STEPS);
    let (mut baselines, mut step_count) = (Vec::new(), 0);
    for test in tests {
        let baseline = Baseline::record(source, test, &options, max_steps);
        step_count += baseline.step_count;
        let outcome = match () {
            () if has_permissions && baseline.usage.is_permission_denied => {
                Outcome::NeedsPermission
            }
            () if !on_progress(step_count) => Outcome::Cancelled,
            () if step_count > budget.max(max_steps) => Outcome::BudgetExhausted,
            () => {
                baselines.push(baseline);
                continue;
            }
        };
        return SearchResult { outcome, step_count };
    }
    baselines.sort_by_key(|it| (it.verdict == Verdict::Passed, it.step_count));
    let Some(primary) = baselines.first().filter(|it| it.verdict != Verdict::Passed) else {
        return SearchResult { outcome: Outcome::NoFailingTest, step_count };
    };
    let other_failures = baselines[1..].iter().filter(|it| it.verdict == Verdict::Failed);
    let usages = Vec::from_iter([primary].into_iter().chain(other_failures).map(|it| &it.usage));
    let tiers = candidates::list_families(source, &usages).map(Tier::new);
    let memory_bytes = baselines.iter().map(|it| it.memory_bytes).max().unwrap_or(0);
    options.max_memory = options.max_memory.min(MIN_MEMORY_BYTES + 4 * memory_bytes);
    Search::new(source, &baselines, options, step_count, budget, on_progress).run(tiers)
}

/// Whether a test is seen to fail within `max_steps` steps each, without permissions.
pub fn has_failing_test(
    source: &Source,
    tests: &[Test],
    options: &Options,
    max_steps: u64,
) -> bool {
    tests.iter().any(|test| {
        let mut run = TestRun::new(source, remove_permissions(options), test);
        run_bounded(&mut run, max_steps, None) == Verdict::Failed
    })
}

/// Whether every test passes without permissions, within `max_steps` steps each.
pub fn passes_tests(source: &Source, tests: &[Test], options: &Options, max_steps: u64) -> bool {
    tests.iter().all(|test| {
        let mut run = TestRun::new(source, remove_permissions(options), test);
        run_bounded(&mut run, max_steps, None) == Verdict::Passed
    })
}

impl<'a> Baseline<'a> {
    fn record(source: &Source, test: &'a Test, options: &Options, max_steps: u64) -> Self {
        // The VM's own limit also bounds a long `k`.
        let options =
            Options { max_steps: options.max_steps.min(2 * max_steps), ..options.clone() };
        let (mut run, mut usage) = (TestRun::new(source, options, test), CellUsage::new(source));
        let verdict = match run_bounded(&mut run, max_steps, Some(&mut usage)) {
            Verdict::Failed if run.vm.step_count >= 2 * max_steps => Verdict::Unfinished,
            verdict => verdict,
        };
        let (step_count, memory_bytes) = (run.vm.step_count, run.vm.get_memory_usage());
        Self { test, verdict, step_count, memory_bytes, usage }
    }
}

/// A run that reaches its own step limit, or repeats its state, has failed.
fn run_bounded(
    run: &mut TestRun<'_>,
    max_steps: u64,
    mut usage: Option<&mut CellUsage>,
) -> Verdict {
    let mut slice_steps = 64;
    while run.vm.step_count < max_steps {
        match run.run_for(slice_steps, usage.as_deref_mut().map(|it| it as _)) {
            _ if run.vm.end_reason() == Some(Stop::StepLimit) => return Verdict::Failed,
            Verdict::Unfinished => {}
            verdict => return verdict,
        }
        let is_probe_due = slice_steps == BASELINE_SLICE_STEPS
            && (run.vm.step_count / BASELINE_SLICE_STEPS).is_power_of_two();
        if is_probe_due && cycle::is_cyclic(&mut run.clone(), MAX_CYCLE_STEPS) {
            return Verdict::Failed;
        }
        slice_steps = (2 * slice_steps).min(BASELINE_SLICE_STEPS);
    }
    Verdict::Unfinished
}

fn remove_permissions(options: &Options) -> Options {
    Options { permissions: Permissions::default(), ..options.clone() }
}
