//! Chooses among `93`, `93-wide` and `98` by comparing trial runs.

use std::cell::LazyCell;
use std::collections::BTreeSet;

use funge_core::syntax::{Evidence, EvidenceKind, prose};
use funge_core::vm::Stop;
use funge_core::{DialectChoice, Language, Source, Text, Vector};

use crate::brainfuck::{BrainfuckMatch, match_brainfuck};
use crate::trial::{
    FeatureUsage, ReadBack, Scenario, Trial, find_anomaly_step, is_funge_98_only, run_trial,
};

/// Every program is observed for this many steps as `93`.
const QUICK_SCREENING_STEPS: u64 = 5_000;
/// [`Screening::Full`] searches for an anomaly within this many steps.
pub const FULL_SCREENING_STEPS: u64 = 2_000_000;
/// The step budget of a comparison trial, in addition to the steps up to the first anomaly.
const COMPARISON_STEPS: u64 = 200_000;
/// The inputs for a program that reads input. Each has its own seed for `?`.
const SYNTHETIC_INPUTS: [&[u8]; 3] = [b"7\n3\n12\n", b"1\n0\n2\n", b"Word 42\n"];
/// A Funge-98 program may reflect on an invalid cell intentionally, once per this many valid uses.
const MIN_USES_PER_FAILURE: usize = 4;

/// How long a program runs as `93` in search of an anomaly that indicates another dialect.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Screening {
    /// Takes microseconds. For a caller that runs the program next and infers again on an anomaly.
    Quick,
    /// Takes up to a few milliseconds, if the program runs that long.
    Full,
}

/// One of the program's own tests.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TestCase {
    pub input: Vec<u8>,
    pub expected_output: Option<Vec<u8>>,
}

/// Loads `text` in the dialect that the trial runs show it to require. The result has
/// [`Source::evidence`] if that is not Befunge-93.
///
/// `choice` holds the applicable settings, with a language derived only from the extension. Nothing
/// is inferred if that language is not Befunge-93, or if `choice` sets the cell type or the
/// playfield. `load_tests` is called only if the program reads input or has an anomaly.
pub fn infer_dialect(
    text: Text,
    choice: DialectChoice,
    screening: Screening,
    load_tests: impl FnOnce() -> Vec<TestCase>,
) -> Source {
    let strict_source = Source::new(text, choice.to_dialect()).with_guessed_dialect(true);
    let is_inferable =
        is_dialect_inferable(&strict_source) && choice.cell.is_none() && choice.playfield.is_none();
    is_inferable
        .then(|| find_better_dialect(&strict_source, choice, screening, load_tests))
        .flatten()
        .unwrap_or(strict_source)
}

/// Whether `source` is Befunge-93 only for lack of evidence.
pub fn is_dialect_inferable(source: &Source) -> bool {
    source.is_dialect_guessed() && source.dialect().language == Language::Befunge93
}

/// Whether `a` and `b`, one text in two dialects, have the same path and output in each trial.
pub fn has_same_behaviour(a: &Source, b: &Source) -> bool {
    get_synthetic_scenarios().all(|scenario| {
        let [a, b] = [a, b].map(|source| run_trial(source, scenario, COMPARISON_STEPS));
        (a.usage.path_hash, a.output) == (b.usage.path_hash, b.output)
    })
}

fn find_better_dialect(
    strict_source: &Source,
    choice: DialectChoice,
    screening: Screening,
    load_tests: impl FnOnce() -> Vec<TestCase>,
) -> Option<Source> {
    let tests = LazyCell::new(load_tests);
    let max_steps = screen_program(strict_source, screening, &tests)? + COMPARISON_STEPS;
    let is_nondeterministic = strict_source.bytes().iter().any(|byte| b"&~?".contains(byte));
    let synthetic_scenarios =
        get_synthetic_scenarios().take(if is_nondeterministic { usize::MAX } else { 1 });
    // The tests come first, so that their indices are those of their trials.
    let scenarios =
        Vec::from_iter(tests.iter().map(create_test_scenario).chain(synthetic_scenarios));
    let run_as = |language| {
        let dialect = DialectChoice { language: Some(language), ..choice }.to_dialect();
        let source = Source::new(strict_source.text().clone(), dialect);
        let trials = scenarios.iter().map(|&it| run_trial(&source, it, max_steps)).collect();
        DialectCandidate { source, trials }
    };
    let as_93 = run_as(Language::Befunge93);
    if as_93.passes_tests(&tests) {
        return None;
    }
    let as_wide = run_as(Language::Befunge93Wide);
    let wide_evidence = find_wide_evidence(&as_93, &as_wide, &tests);
    let best_93 = if wide_evidence.is_some() { &as_wide } else { &as_93 };
    // A path that leaves 80x25 may execute its first Funge-98 instruction outside it.
    let may_be_98 =
        |it: &FeatureUsage| !it.funge_98_cells.is_empty() || it.has_out_of_bounds_access;
    let may_be_98 = as_wide.get_usages().chain(best_93.get_usages()).any(may_be_98);
    // Brainfuck's brackets are Funge-98 instructions, and its long rows leave the playfield.
    if !as_wide.find_invalid_cells().is_empty()
        && match_brainfuck(strict_source) == BrainfuckMatch::Probable
    {
        return None;
    }
    if may_be_98 {
        let as_98 = run_as(Language::Befunge98);
        let evidence = find_instruction_evidence(best_93, &as_98)
            .or_else(|| find_storage_evidence(best_93, &as_98));
        if let Some(evidence) = evidence {
            return Some(as_98.source.with_evidence(evidence));
        }
    }
    Some(as_wide.source.with_evidence(wide_evidence?))
}

/// Runs the program as `93`, and returns the step count needed to reproduce an anomaly, if any.
fn screen_program(
    strict_source: &Source,
    screening: Screening,
    tests: &LazyCell<Vec<TestCase>, impl FnOnce() -> Vec<TestCase>>,
) -> Option<u64> {
    // A wrap raises no runtime warning, so a path that leaves the playfield needs an observer.
    let max_steps = match strict_source
        .unloaded_rows()
        .any(|row| prose::is_code(strict_source.bytes(), row.span()))
    {
        true => COMPARISON_STEPS,
        false => QUICK_SCREENING_STEPS,
    };
    let mut scenarios = Vec::from_iter(get_synthetic_scenarios().take(1));
    let mut unfinished_scenarios = Vec::new();
    let mut index = 0;
    while let Some(&scenario) = scenarios.get(index) {
        let trial = run_trial(strict_source, scenario, max_steps);
        if has_anomaly(strict_source, &trial) {
            return Some(0);
        }
        if index == 0 && (trial.usage.has_read_input || trial.usage.has_random_choice) {
            scenarios.extend(get_synthetic_scenarios().skip(1));
            scenarios.extend(tests.iter().map(create_test_scenario));
        }
        // One synthetic scenario suffices to find an anomaly that all of them must have.
        if trial.stop == Stop::StepLimit && (index == 0 || !scenario.is_synthetic) {
            unfinished_scenarios.push(scenario);
        }
        index += 1;
    }
    let may_cause_anomaly = |&byte: &u8| b"gp".contains(&byte) || is_funge_98_only(byte.into());
    let may_continue =
        screening == Screening::Full && strict_source.bytes().iter().any(may_cause_anomaly);
    let mut unfinished_scenarios = unfinished_scenarios.into_iter().filter(|_| may_continue);
    unfinished_scenarios
        .find_map(|scenario| find_anomaly_step(strict_source, scenario, FULL_SCREENING_STEPS))
}

fn get_synthetic_scenarios<'a>() -> impl Iterator<Item = Scenario<'a>> {
    (0..).zip(SYNTHETIC_INPUTS).map(|(seed, input)| Scenario { input, seed, is_synthetic: true })
}

fn create_test_scenario(test: &TestCase) -> Scenario<'_> {
    Scenario { input: &test.input, seed: 0, is_synthetic: false }
}

fn has_anomaly(strict_source: &Source, trial: &Trial) -> bool {
    let usage = &trial.usage;
    let has_unloaded_text =
        || strict_source.unloaded_rows().any(|row| !row.bytes.trim_ascii().is_empty());
    usage.has_out_of_bounds_access
        || usage.unsigned_byte.is_some()
        || !usage.wide_values.is_empty()
        || usage.funge_98_cells.iter().any(|cell| !usage.data_cells.contains(cell))
        || (usage.has_wrapped || trial.stop == Stop::NoInstruction) && has_unloaded_text()
}

/// The text in one dialect, with one trial for each scenario.
struct DialectCandidate {
    source: Source,
    trials: Vec<Trial>,
}

impl DialectCandidate {
    fn get_usages(&self) -> impl Iterator<Item = &FeatureUsage> + Clone {
        self.trials.iter().map(|trial| &trial.usage)
    }

    /// Whether some test has an expected output, and the trial of each such test printed it.
    fn passes_tests(&self, tests: &[TestCase]) -> bool {
        let normalize = |bytes: &[u8]| {
            Vec::from_iter(bytes.trim_ascii_end().iter().copied().filter(|&byte| byte != b'\r'))
        };
        let results = tests.iter().zip(&self.trials).filter_map(|(test, trial)| {
            let expected = test.expected_output.as_ref()?;
            Some(trial.has_exited() && normalize(&trial.output) == normalize(expected))
        });
        results.reduce(|all_passed, is_passed| all_passed && is_passed).unwrap_or(false)
    }

    /// Whether each trial exited or exhausted its input, with the same output as in `other`.
    fn is_equivalent_to(&self, other: &Self) -> bool {
        self.trials.iter().zip(&other.trials).all(|(a, b)| {
            (a.has_exited() || a.stop == Stop::NeedsHost)
                && a.stop == b.stop
                && a.output == b.output
        })
    }

    /// The executed cells that are not instructions. Befunge-93 programs intentionally execute
    /// their own tabs, strings and variables, so those are excluded.
    fn find_invalid_cells(&self) -> BTreeSet<Vector> {
        let is_idiom = |cell: &Vector| {
            !self.source.dialect().language.is_98()
                && (self.source.get_byte(*cell).is_some_and(|byte| byte.is_ascii_control())
                    || self.get_usages().any(|usage| usage.data_cells.contains(cell)))
        };
        let cells = self.get_usages().flat_map(|usage| &usage.invalid_cells);
        cells.copied().filter(|cell| !is_idiom(cell)).collect()
    }

    /// The read-backs that do not depend on synthetic input or on `?`: each precedes both, or
    /// occurs in every trial.
    fn find_deterministic_evidence(
        &self,
        select: fn(&FeatureUsage) -> &[ReadBack],
    ) -> impl Iterator<Item = Evidence> {
        let is_certain = move |read_back: &&ReadBack| {
            read_back.is_deterministic
                || self
                    .get_usages()
                    .all(|usage| select(usage).iter().any(|it| it.evidence == read_back.evidence))
        };
        self.get_usages().flat_map(select).filter(is_certain).map(|it| it.evidence)
    }

    fn is_prose(&self, cell: Vector) -> bool {
        let bytes = self.source.bytes();
        self.source.get_offset(cell).is_some_and(|offset| prose::is_in_sentence(bytes, offset))
    }
}

fn find_wide_evidence(
    as_93: &DialectCandidate,
    as_wide: &DialectCandidate,
    tests: &[TestCase],
) -> Option<Evidence> {
    if as_93.is_equivalent_to(as_wide) {
        return None;
    }
    if let Some(evidence) = as_wide.get_usages().find_map(|usage| usage.text_outside) {
        return Some(evidence);
    }
    // A loop that terminates only when its counter overflows relies on 8-bit cells.
    let relies_on_overflow = |evidence: &Evidence| {
        matches!(evidence.kind, EvidenceKind::WideValue { value: -129 | 128 | 256, .. })
            && as_93.trials.iter().all(Trial::has_exited)
            && !as_wide.trials.iter().any(Trial::has_exited)
    };
    let wide_value = as_wide
        .find_deterministic_evidence(|usage| &usage.wide_values)
        .find(|it| !relies_on_overflow(it));
    wide_value.or_else(|| {
        // Programs use both signed and unsigned bytes. Signedness is evidence only if it changes
        // both the path and the result, or makes a test fail.
        let diverges = |(strict_trial, wide_trial): (&Trial, &Trial)| {
            strict_trial.usage.path_hash != wide_trial.usage.path_hash
                && (strict_trial.output != wide_trial.output || wide_trial.output.is_empty())
        };
        let is_better =
            as_wide.passes_tests(tests) || as_93.trials.iter().zip(&as_wide.trials).any(diverges);
        as_wide
            .find_deterministic_evidence(|usage| usage.unsigned_byte.as_slice())
            .find(|it| is_better && !relies_on_overflow(it))
    })
}

/// Compares the number of cells that are valid only in Funge-98 with the number that fail in it.
fn find_instruction_evidence(
    as_93: &DialectCandidate,
    as_98: &DialectCandidate,
) -> Option<Evidence> {
    let skipped_cells = as_93.find_invalid_cells();
    let failures = as_98.find_invalid_cells();
    let comment_markers =
        BTreeSet::from_iter(as_98.get_usages().flat_map(|it| &it.comment_markers).copied());
    let executed = as_98.get_usages().flat_map(|usage| &usage.funge_98_cells).copied();
    let executed = executed.filter(|cell| !failures.contains(cell));
    let (prose_cells, code_cells): (BTreeSet<_>, BTreeSet<_>) =
        executed.partition(|&cell| as_98.is_prose(cell));
    // A single `;` is a typing error, and a pair is a comment.
    let use_count = code_cells.len() + comment_markers.len() / 2 * (MIN_USES_PER_FAILURE + 1);
    if use_count <= MIN_USES_PER_FAILURE * (failures.len() + prose_cells.len()) {
        return None;
    }
    if use_count <= MIN_USES_PER_FAILURE {
        // With so few uses, Funge-98 must define the cells that Befunge-93 skips, and not regress.
        let unexplained_count = skipped_cells
            .iter()
            .filter(|it| !code_cells.contains(it) && !as_93.is_prose(**it))
            .count();
        let is_regression = |(trial_93, trial_98): (&Trial, &Trial)| {
            trial_98.output.is_empty() && !trial_93.output.is_empty()
                // Synthetic input may prevent a correct program from terminating.
                || !trial_98.usage.has_read_input
                    && (trial_98.stop == Stop::NoInstruction || trial_93.has_exited() && trial_98.stop == Stop::StepLimit)
                || trial_98.output.is_empty() && trial_98.stop == Stop::StepLimit && use_count == 1
        };
        if unexplained_count > MIN_USES_PER_FAILURE * use_count
            || as_93.is_equivalent_to(as_98)
            || as_93.trials.iter().zip(&as_98.trials).any(is_regression)
        {
            return None;
        }
    }
    let mut candidates = as_93.get_usages().flat_map(|usage| &usage.funge_98_cells);
    let &position = candidates.find(|it| {
        skipped_cells.contains(it) && (code_cells.contains(it) || comment_markers.contains(it))
    })?;
    let instruction = as_98.source.get_byte(position).filter(|&it| is_funge_98_only(it.into()))?;
    Some(Evidence { position, kind: EvidenceKind::Funge98Instruction { instruction } })
}

/// Evidence for Befunge-93 code that needs unbounded space and is otherwise unchanged in Funge-98.
fn find_storage_evidence(as_93: &DialectCandidate, as_98: &DialectCandidate) -> Option<Evidence> {
    let is_unchanged =
        |usage: &FeatureUsage| usage.invalid_cells.is_empty() && usage.funge_98_cells.is_empty();
    let is_better = as_93.get_usages().any(|usage| usage.has_out_of_bounds_access)
        && !as_93.get_usages().any(|usage| usage.has_repeated_spaces)
        && as_98.get_usages().all(is_unchanged)
        && as_93
            .trials
            .iter()
            .zip(&as_98.trials)
            .any(|(a, b)| a.output != b.output || a.stop != b.stop);
    as_98.find_deterministic_evidence(|usage| &usage.outside_values).find(|_| is_better)
}
