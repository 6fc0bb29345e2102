//! The console's commands, and stepping through calls.

use funge_core::Language::{self, Befunge93, Befunge98};
use funge_core::{Source, Text, Vector};
use funge_debug::engine::{Engine, ExecutionCommand, Progress};
use funge_debug::{console, describe};

use crate::recorder::RecordingHost;

fn create_engine(language: Language, program: &str) -> Engine {
    let source = Source::new(Text::decode(program).unwrap(), language);
    let host = Box::new(RecordingHost::default());
    let mut engine = Engine::new(source, Default::default(), Default::default(), host);
    engine.pause();
    engine
}

fn execute_line(engine: &mut Engine, line: &str) -> String {
    console::execute_command(engine, 0, line).unwrap_or_else(|error| format!("error: {error}"))
}

/// Runs `command`, and returns the instruction pointer's final position.
fn run_command(engine: &mut Engine, command: ExecutionCommand) -> (i64, i64) {
    engine.start_command(command);
    engine.run_until_stopped();
    let Vector { x, y, .. } = engine.get_position(&engine.vm().thread);
    (x, y)
}

#[test]
fn assignment_uses_edited_number_or_character() {
    let mut engine = create_engine(Befunge93, "@");
    execute_line(&mut engine, "push 55");
    assert_eq!(execute_line(&mut engine, "top = 55 '8'"), "56 '8'");
    assert_eq!(execute_line(&mut engine, "top = 10 '8'"), r"10 '\n'");
    assert_eq!(execute_line(&mut engine, r"top = 32 '\n'"), "32 ' '");
    assert_eq!(execute_line(&mut engine, "top = 65 'A'"), "65 'A'");
    let expected_error = "error: 'C' is 67, not 66; give only one of them";
    assert_eq!(execute_line(&mut engine, "top = 66 'C'"), expected_error);
}

#[test]
fn validates_position_and_delta_edits() {
    let mut engine = create_engine(Befunge93, "1.@\n\n2 \n.\n@");
    assert!(execute_line(&mut engine, "jump 0, 1").contains("no instruction is reachable"));
    assert!(execute_line(&mut engine, "jump 80, 0").contains("outside the playfield"));
    assert!(execute_line(&mut engine, "face 1, 1").contains("cannot move by (1, 1)"));
    assert!(execute_line(&mut engine, "face up").contains("expected east"));
    execute_line(&mut engine, "jump (0, 1) south");
    assert_eq!(execute_line(&mut engine, "y"), "2");
    run_command(&mut engine, ExecutionCommand::Continue);
    assert_eq!(engine.get_output(), b"2 ");

    let mut engine = create_engine(Befunge98, "1a.b@");
    execute_line(&mut engine, "dx = 2");
    run_command(&mut engine, ExecutionCommand::Continue);
    assert_eq!(engine.get_output(), b"1 ");
}

#[test]
fn instruction_breakpoint_ignores_string_mode() {
    let mut engine = create_engine(Befunge93, "\".\"80p1. .@");
    execute_line(&mut engine, "break .");
    assert_eq!(run_command(&mut engine, ExecutionCommand::Continue), (7, 0));
    assert_eq!(run_command(&mut engine, ExecutionCommand::Continue), (8, 0));
    assert_eq!(run_command(&mut engine, ExecutionCommand::ReverseContinue), (7, 0));
    execute_line(&mut engine, "break '.' if x == 9");
    assert_eq!(run_command(&mut engine, ExecutionCommand::Continue), (9, 0));
    assert_eq!(execute_line(&mut engine, "unbreak ."), "");
    assert!(execute_line(&mut engine, "unbreak .").starts_with("error"));
}

#[test]
fn steps_over_out_of_and_back_into_calls() {
    let mut engine = create_engine(Befunge98, "\"RBUS\"4(010C010C@\n020C0R\n1.0R");
    let format_frames = |engine: &Engine| {
        let format_frame =
            |frame| format!("{} {}", describe::format_subroutine(engine, frame), frame.position);
        Vec::from_iter(engine.iter_frames(&engine.vm().thread).map(format_frame))
    };
    execute_line(&mut engine, "break 11, 0");
    run_command(&mut engine, ExecutionCommand::Continue);
    assert_eq!(describe::list_fingerprints(&engine.vm().thread), [("SUBR", "ACJOR".to_owned())]);
    assert_eq!(run_command(&mut engine, ExecutionCommand::StepOver(0)), (12, 0));
    assert_eq!(run_command(&mut engine, ExecutionCommand::StepBack(None)), (5, 1));
    assert_eq!(format_frames(&engine), ["subroutine (0, 1) (5, 1)", "main (11, 0)"]);
    execute_line(&mut engine, "break .");
    run_command(&mut engine, ExecutionCommand::Continue);
    assert_eq!(
        format_frames(&engine),
        ["subroutine (0, 2) (1, 2)", "subroutine (0, 1) (3, 1)", "main (15, 0)"]
    );
    assert_eq!(run_command(&mut engine, ExecutionCommand::StepOut(0)), (4, 1));
    assert_eq!(run_command(&mut engine, ExecutionCommand::StepOut(0)), (16, 0));
}

#[test]
fn deep_call_stack_keeps_depth_and_limits_frames() {
    let mut engine = create_engine(Befunge98, "\"RBUS\"4(v\n010C    >");
    engine.start_command(ExecutionCommand::Continue);
    engine.advance(100_000);
    assert!(engine.get_call_depth(0) > 20_000);
    assert!(engine.iter_frames(&engine.vm().thread).count() < 5_000);
}

#[test]
fn evaluates_and_assigns_named_variables_and_arrays() {
    let program = "0>::3p1+:3-v\n ^         _42p@\n    n\n\nfunge: name(0,3 list)";
    let mut engine = create_engine(Befunge93, program);
    execute_line(&mut engine, "watch list[2]");
    run_command(&mut engine, ExecutionCommand::Continue);
    assert_eq!(execute_line(&mut engine, "list"), "[0, 1, 2]");
    assert_eq!(execute_line(&mut engine, "list[1] = 65"), "65");
    assert_eq!(execute_line(&mut engine, "list[depth] + list[3]"), "65 'A'");
    assert!(execute_line(&mut engine, "list[3] = 1").contains("outside the array"));
    assert!(execute_line(&mut engine, "list = 1").contains("one element at a time"));
    run_command(&mut engine, ExecutionCommand::Continue);
    assert_eq!([execute_line(&mut engine, "n"), execute_line(&mut engine, "$n")], ["3", "3"]);
}

#[test]
fn watchpoint_message_includes_variable_name() {
    let mut engine = create_engine(Befunge93, "701p@\n\nfunge: name(0,1 total)");
    execute_line(&mut engine, "watch total");
    engine.start_command(ExecutionCommand::Continue);
    let Progress::Stopped(cause) = engine.run_until_stopped() else { panic!("expected a stop") };
    assert_eq!(
        describe::format_stop_cause(&engine, cause),
        "(3, 0) writes 7 over 32 ' ' at total (0, 1)"
    );
}

#[test]
fn breakpoint_on_skipped_cell_stops_at_next_instruction() {
    for (language, program, cell, expected) in [
        (Befunge93, "1   .@", "2, 0", Some((4, 0))),
        (Befunge93, "v\n\n\n@", "0, 1", Some((0, 3))),
        (Befunge93, "< @1", "40, 0", Some((3, 0))),
        (Befunge93, "< @1", "1, 0", None),
        (Befunge93, "1# 2@", "2, 0", None),
        (Befunge93, "1#  2@", "3, 0", Some((4, 0))),
        (Befunge93, "1 2@", "1, 1", None),
        (Befunge98, "1;abc;2@", "3, 0", Some((6, 0))),
        (Befunge98, "11x\n\n\n     @", "3, 1", Some((5, 3))),
    ] {
        let mut engine = create_engine(language, program);
        execute_line(&mut engine, &format!("break {cell}"));
        let position = run_command(&mut engine, ExecutionCommand::Continue);
        let stop_position = engine.vm().end_reason().is_none().then_some(position);
        assert_eq!(stop_position, expected, "{program:?} with a breakpoint at {cell}");
        run_command(&mut engine, ExecutionCommand::Continue);
        assert!(engine.vm().end_reason().is_some(), "{program:?}");
        assert_eq!(
            run_command(&mut engine, ExecutionCommand::ReverseContinue),
            expected.unwrap_or((0, 0))
        );
    }
}

#[test]
fn echoes_input_after_prompt_and_rewinds_it() {
    let mut engine = create_engine(Befunge93, "\">\",&.\">\",&.@").with_input_echo();
    engine.append_input(b"1\n2\n").unwrap();
    run_command(&mut engine, ExecutionCommand::Continue);
    assert_eq!(engine.get_output(), b">1\n1 >2\n2 ");
    execute_line(&mut engine, "break &");
    run_command(&mut engine, ExecutionCommand::ReverseContinue);
    assert_eq!(engine.get_output(), b">1\n1 >");
}
