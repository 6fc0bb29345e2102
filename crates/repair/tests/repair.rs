//! The repair search and the diagnoses, on small programs with one known mistake.

use funge_core::vm::Options;
use funge_core::vm::host::{MemoryHost, Permission};
use funge_core::{Language, Source, Text, Vm};
use funge_repair::Test;
use funge_repair::diagnosis::{self, Note, RecordedInput};
use funge_repair::search::{self, BRIEF_BUDGET, Outcome};

const COUNTDOWN_CASES: &[(&str, &str)] = &[("3", "3 2 1 "), ("1", "1 ")];

fn load_source(text: &str, language: Language) -> Source {
    Source::new(Text::decode(text).unwrap(), language)
}

fn create_test(&(input, output): &(&str, &str)) -> Test {
    Test { input: input.into(), expected_output: output.into(), ..Test::default() }
}

fn run_search(source: &Source, cases: &[(&str, &str)], options: &Options) -> Outcome {
    let tests = Vec::from_iter(cases.iter().map(create_test));
    search::find_repairs(source, &tests, options, BRIEF_BUDGET, &mut |_| true).outcome
}

fn repair_text(text: &str, language: Language, cases: &[(&str, &str)]) -> String {
    match run_search(&load_source(text, language), cases, &Options::default()) {
        Outcome::Found(repairs) => String::from_utf8(repairs[0].source.bytes().to_vec()).unwrap(),
        outcome => panic!("{text:?}: {outcome:?}"),
    }
}

fn format_notes(notes: &[Note]) -> Vec<String> {
    notes.iter().map(|note| format!("{} {}", note.position, note.message)).collect()
}

fn diagnose_hang(text: &str, language: Language, input: &str) -> Vec<String> {
    let source = load_source(text, language);
    let mut vm = Vm::new(&source, Options { max_steps: 1000, ..Options::default() });
    let mut host = MemoryHost::with_input(input);
    vm.run(&mut host);
    let (bytes, unread_length) = (input.as_bytes(), host.input.len());
    let input = RecordedInput { bytes, unread_length, is_truncated: false, has_ended: true };
    format_notes(&diagnosis::diagnose_nontermination(&source, &mut vm, input).notes)
}

fn diagnose_output(text: &str, case: (&str, &str)) -> (u64, String) {
    let source = load_source(text, Language::Befunge93);
    let diagnosis = diagnosis::diagnose_output(&source, &create_test(&case), &Options::default());
    diagnosis.map(|it| (it.step, format_notes(&it.notes).join("\n"))).unwrap()
}

#[test]
fn tie_prefers_instruction_of_same_kind() {
    // `&` in place of `1` also passes, because it pushes -1 at the end of input.
    let repaired = repair_text("&>:.1+:v\n ^     _@\n", Language::Befunge93, COUNTDOWN_CASES);
    assert_eq!(repaired, "&>:.1-:v\n ^     _@\n");
}

#[test]
fn each_kind_of_edit_restores_the_program() {
    for broken in [
        "&>:.1-:\n ^     _@\n",
        "&>:.1-:V\n ^     _@\n",
        "&>.1-:v\n ^     _@\n",
        "&>:.$1-:v\n ^     _@\n",
        "&>:.-1:v\n ^     _@\n",
    ] {
        let repaired = repair_text(broken, Language::Befunge93, COUNTDOWN_CASES);
        assert_eq!(repaired, "&>:.1-:v\n ^     _@\n", "{broken:?}");
    }
}

#[test]
fn misaligned_row_is_shifted() {
    let repaired = repair_text("v\n  >1.v\n@.2<\n", Language::Befunge93, &[("", "1 2 ")]);
    assert_eq!(repaired, "v\n>1.v\n@.2<\n");
}

#[test]
fn insertion_can_keep_the_columns_of_later_cells() {
    let repaired =
        repair_text("&*.  v\n@,*25<\n", Language::Befunge93, &[("3", "9 \n"), ("5", "25 \n")]);
    assert_eq!(repaired, "&:*. v\n@,*25<\n");
}

#[test]
fn strings_and_fetched_characters_are_repaired() {
    assert_eq!(repair_text("\"iJ\",,@", Language::Befunge93, &[("", "Hi")]), "\"iH\",,@");
    assert_eq!(repair_text("'J,@", Language::Befunge98, &[("", "H")]), "'H,@");
}

#[test]
fn line_terminators_and_non_ascii_comments_are_preserved() {
    let broken = "&>:.1-:\r\n ^     _@ zählt\r\n";
    let repaired = repair_text(broken, Language::Befunge93, COUNTDOWN_CASES);
    assert_eq!(repaired, broken.replacen(":\r", ":v\r", 1));
}

#[test]
fn repair_must_pass_every_test() {
    let source = load_source("&:+.@", Language::Befunge93);
    let search = |cases| run_search(&source, cases, &Options::default());
    assert!(matches!(search(&[("2", "4 ")]), Outcome::NoFailingTest));
    assert!(matches!(
        search(&[("2", "4 "), ("2", "5 ")]),
        Outcome::NotFound | Outcome::BudgetExhausted
    ));
    assert_eq!(repair_text("&:+.@", Language::Befunge93, &[("2", "4 "), ("5", "25 ")]), "&:*.@");
}

#[test]
fn search_never_uses_permissions() {
    let options =
        Options { permissions: Permission::ALL.into_iter().collect(), ..Options::default() };
    let outcome =
        run_search(&load_source("0\"eurt\"#@=1.@", Language::Befunge98), &[("", "2 ")], &options);
    assert!(matches!(outcome, Outcome::NeedsPermission), "{outcome:?}");
}

#[test]
fn search_stops_at_its_budget_and_when_cancelled() {
    let source = load_source("1>1+:kz:#v_@\n ^       <", Language::Befunge98);
    let (tests, options) = ([create_test(&("", "unreachable output"))], Options::default());
    let result = search::find_repairs(&source, &tests, &options, 1_000_000, &mut |_| true);
    assert!(matches!(result.outcome, Outcome::BudgetExhausted), "{:?}", result.outcome);
    assert!(result.step_count < 2_000_000, "{}", result.step_count);
    let result = search::find_repairs(&source, &tests, &options, 1_000_000, &mut |_| false);
    assert!(matches!(result.outcome, Outcome::Cancelled));
}

#[test]
fn loop_diagnosis_names_the_exit_and_the_stack_growth() {
    let notes = diagnose_hang("&>:1-:v\n ^    _@", Language::Befunge93, "0");
    assert_eq!(
        notes[0],
        "(1, 0) the program is in a loop within (1, 0) to (6, 1); each iteration takes 8 steps, \
         and the stack grows by 1 value"
    );
    assert!(notes[1].starts_with("(6, 1) `_` keeps going west: it tests -12"), "{notes:?}");
    assert!(notes[1].contains("moves away from 0; the value came from `-` at (4, 0)"), "{notes:?}");
}

#[test]
fn loop_diagnosis_reports_overwritten_code_and_the_end_of_input() {
    let notes = diagnose_hang("\"<\"70p>@", Language::Befunge93, "");
    assert!(notes[0].ends_with("it has no branch instruction"), "{notes:?}");
    assert_eq!(
        notes[1],
        "(7, 0) `p` at (5, 0) overwrote `@` here with `<`, and the cell was then executed"
    );
    let notes = diagnose_hang("84*80p> @v\n      ^  <", Language::Befunge93, "");
    assert!(notes[1].contains("overwrote `@` here with a blank"), "{notes:?}");
    let notes = diagnose_hang(">~v\n^ _@", Language::Befunge93, "ab");
    assert_eq!(notes[2], "(1, 0) `~` finds no more input, and pushes -1");
}

#[test]
fn run_that_is_about_to_end_is_not_called_a_loop() {
    let notes = diagnose_hang("&>1-:v\n ^   _@", Language::Befunge93, "200");
    assert!(notes.len() == 1 && notes[0].ends_with("would end after 401 more steps"), "{notes:?}");
}

#[test]
fn wrong_output_is_traced_to_its_origin() {
    let (step, message) = diagnose_output("&:+1\\.@", ("5", "25 "));
    assert_eq!(step, 5);
    assert_eq!(
        message,
        "(5, 0) `.` printed the first wrong byte, on line 1: '1' instead of '2'; its operand 10 \
         came from `+` at (2, 0), applied to 5 and 5"
    );
    for (text, expected) in [
        ("701p01g.@", "was read by `g` at (6, 0) from (0, 1), where `p` at (3, 0) had stored it"),
        (".@", "came from popping an empty stack"),
        ("\"x\",@", "came from the string at (1, 0)"),
        ("@", "`@` ended the program before it printed '1' on line 1"),
    ] {
        let (_, message) = diagnose_output(text, ("", "1 "));
        assert!(message.ends_with(expected), "{message}");
    }
}
