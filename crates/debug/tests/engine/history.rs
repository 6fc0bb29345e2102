//! History limits, output retention, step counting and expression evaluation.

use funge_core::vm::Options;
use funge_core::{Language, Source, Text, Vector};
use funge_debug::console;
use funge_debug::engine::{Engine, ExecutionCommand, HistoryLimits, Progress, StopCause};
use funge_debug::expression::Expression;

use crate::recorder::RecordingHost;

const LIMITS: HistoryLimits = HistoryLimits {
    checkpoint_interval: 100,
    max_checkpoint_bytes: 500_000,
    max_log_bytes: 10_000,
};

fn run_program(program: &str, input: &[u8], max_steps: u64) -> Engine {
    let source = Source::new(Text::decode(program).unwrap(), Language::Befunge98);
    let mut engine = Engine::new(
        source,
        Options { max_steps, ..Options::default() },
        LIMITS,
        Box::new(RecordingHost::default()),
    );
    engine.append_input(input).unwrap();
    engine.run_until_stopped();
    engine
}

fn evaluate_expression(engine: &Engine, text: &str) -> Result<i64, String> {
    Ok(Expression::parse(text, engine)?.evaluate(engine.vm(), &engine.vm().thread))
}

#[test]
fn long_run_reverses_to_start_within_checkpoint_limit() {
    let mut engine = run_program("1+", b"", 100_000);
    assert!(engine.get_history_memory_usage() <= LIMITS.max_checkpoint_bytes);
    engine.start_command(ExecutionCommand::StepBack(None));
    engine.run_until_stopped();
    assert_eq!(
        (engine.get_current_step(), evaluate_expression(&engine, "stack[1]")),
        (99_999, Ok(49_999))
    );
    engine.start_command(ExecutionCommand::ReverseContinue);
    assert_eq!(
        (engine.run_until_stopped(), engine.get_current_step()),
        (Progress::Stopped(StopCause::StartOfHistory), 0)
    );
}

#[test]
fn log_limit_truncates_history_and_remainder_replays() {
    let input = b"abcdefg\n".repeat(5000);
    let mut engine = run_program("~,", &input, u64::MAX);
    assert!(engine.needs_input());
    engine.start_command(ExecutionCommand::ReverseContinue);
    engine.run_until_stopped();
    assert!((60_000..80_000).contains(&engine.get_current_step()), "{}", engine.get_current_step());
    assert_eq!([engine.get_output(), engine.get_unread_input()].concat(), input);
    engine.start_command(ExecutionCommand::Continue);
    assert_eq!(
        (engine.run_until_stopped(), engine.get_output()),
        (Progress::NeedsInput, &input[..])
    );
}

#[test]
fn evaluates_expressions_against_vm_state() {
    let engine = run_program("57'Av", b"", 4);
    for (text, expected) in [
        ("top == 'A' && stack[depth - 1] == 5", 1),
        ("1 + 2 * 3 - -4 % 3", 8),
        ("10 - 3 - 2", 5),
        ("!0 + (2 <= 1 || 0x10 != 16)", 1),
        ("cell(x - 3, y) + dy * 100 + steps", i64::from(b'7') + 104),
        ("stack[-1] + stack[9] + 7 / 0", 0),
        ("'''", 39),
    ] {
        assert_eq!(evaluate_expression(&engine, text), Ok(expected), "{text}");
    }
    for text in ["", "tops", "1 2", "cell(1", "stack 1", "'é'", "99999999999999999999"] {
        assert!(
            evaluate_expression(&engine, text).is_err_and(|error| error.starts_with("expected")),
            "{text}"
        );
    }
}

#[test]
fn reverse_execution_restores_dropped_output() {
    let program = "1+:.:.:.:.:.:.:.:.";
    let source = Source::new(Text::decode(program).unwrap(), Language::Befunge98);
    let options = Options { max_steps: 1_500_000, ..Options::default() };
    let host = RecordingHost::default();
    let mut engine = Engine::new(source, options, HistoryLimits::default(), Box::new(host.clone()));
    engine.run_until_stopped();
    let expected = host.output.take();
    assert!(engine.get_output_offset() > 1 << 20);

    for (count, min_length) in [(20_000, 64 << 10), (5, 64)] {
        console::execute_command(&mut engine, 0, &format!("break + if stack[1] == {count}"))
            .unwrap();
        engine.start_command(ExecutionCommand::ReverseContinue);
        engine.run_until_stopped();
        let (offset, output) = (engine.get_output_offset() as usize, engine.get_output());
        assert!(output.len() >= min_length && output.ends_with(format!(" {count} ").as_bytes()));
        assert!(expected[offset..].starts_with(output));
    }
    engine.start_command(ExecutionCommand::Continue);
    engine.run_until_stopped();
    assert!(engine.get_output() == &expected[engine.get_output_offset() as usize..]);
    assert!(host.output.take().is_empty());
}

#[test]
fn recount_preserves_current_state_and_is_cancellable() {
    let mut engine = run_program("1.", b"", 1000);
    let output = engine.get_output().to_vec();
    engine.set_step_counting(true);
    engine.advance(1);
    engine.pause();
    assert_eq!((engine.get_recounted_step(), engine.get_current_step()), (Some(100), 1000));
    assert_eq!(engine.get_output(), output);
    engine.set_step_counting(false);
    assert_eq!((engine.get_recounted_step(), engine.get_current_step()), (None, 1000));

    engine.set_step_counting(true);
    engine.start_command(ExecutionCommand::StepBack(None));
    engine.run_until_stopped();
    assert_eq!(
        (engine.get_current_step(), engine.get_step_count_at(Vector::xy(1, 0))),
        (999, Some(499))
    );
    engine.set_step_counting(false);
    engine.start_command(ExecutionCommand::StepBack(None));
    engine.run_until_stopped();
    assert_eq!(engine.get_step_count_at(Vector::ZERO), None);
}
