//! Finds the instruction at which a test's output first differs from the expected output.

use funge_core::Source;
use funge_core::vm::{Options, Stop};

use super::overwrites::OverwriteTracker;
use super::provenance::{ProvenanceTracker, Step};
use super::{Diagnosis, Note, format_cell};
use crate::test_run::{Test, TestRun, Verdict};

const MAX_REPLAY_STEPS: u64 = 200_000_000;
/// Values are traced through at least this many steps before the failure.
const TRACED_STEPS: u64 = 100_000;
const SLICE_STEPS: u64 = 4096;

/// Replays `test` to its first wrong byte, or to an early or wrong exit. `None` if there is none
/// within `options.max_steps`, or the replay is too long. Every host request fails in the replay.
pub fn diagnose_output(source: &Source, test: &Test, options: &Options) -> Option<Diagnosis> {
    let options = Options { max_steps: options.max_steps.min(MAX_REPLAY_STEPS), ..options.clone() };
    let mut run = TestRun::new(source, options.clone(), test);
    let mut correct_steps = 0;
    while run.run_for(SLICE_STEPS, None) == Verdict::Unfinished && run.vm.end_reason().is_none() {
        correct_steps = run.vm.step_count;
    }
    if run.host.wrong_byte.is_none() && !matches!(run.vm.end_reason(), Some(Stop::Exited(_))) {
        return None;
    }

    let (mut run, mut tracker) =
        (TestRun::new(source, options.clone(), test), ProvenanceTracker::default());
    run.run_for(correct_steps.saturating_sub(TRACED_STEPS), None);
    let step = loop {
        let step = run.vm.step_count;
        match run.run_for(1, Some(&mut tracker)) {
            Verdict::Failed => break step,
            Verdict::Unfinished if run.vm.end_reason().is_none() => {}
            _ => return None,
        }
    };
    let last_step = tracker.last_step?;
    let mut message = describe_failure(&run, test, &last_step);
    let language = source.dialect().language;
    let has_operand = last_step
        .get_instruction(language)
        .is_some_and(|it| it.signature.pops.len() == 1 && !it.may_reflect);
    if let Some(origin) = tracker.get_operand_origin().describe(language).filter(|_| has_operand) {
        message += &format!("; its operand {} {origin}", last_step.operands[0]);
    }
    let mut overwrites = OverwriteTracker::new(source);
    TestRun::new(source, options, test)
        .run_for(step.min(10 * TRACED_STEPS) + 1, Some(&mut overwrites));
    let note = Note { position: last_step.cursor.position, message };
    Some(Diagnosis { step, notes: [note].into_iter().chain(overwrites.notes).collect() })
}

fn describe_failure(run: &TestRun<'_>, test: &Test, step: &Step) -> String {
    let (matched, rest) = test.expected_output.split_at(run.host.matched_length);
    let line = 1 + matched.iter().filter(|&&byte| byte == b'\n').count();
    let format_byte = |byte: u8| format!("'{}'", byte.escape_ascii());
    let instruction = format_cell(step.cell);
    match (run.host.wrong_byte.map(format_byte), rest.first().copied().map(format_byte)) {
        (Some(actual), expected) => {
            let expected = expected.unwrap_or("the end of the output".to_owned());
            format!(
                "{instruction} printed the first wrong byte, on line {line}: {actual} instead of {expected}"
            )
        }
        (None, Some(expected)) => {
            format!("{instruction} ended the program before it printed {expected} on line {line}")
        }
        (None, None) => format!("{instruction} ended the program with the wrong exit status"),
    }
}
