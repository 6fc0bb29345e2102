//! Refactoring under the assumptions that tests support, and the edits that need none.

use funge_core::Language::{self, Befunge93, Befunge98};
use funge_core::analysis::{Analysis, Options, analyze_assuming};
use funge_core::{Region, Source, Text, Vector};
use funge_refactor::Action::{self, *};
use funge_refactor::{ErrorKind, RefactorError, RefactorResult, TestedProgram, analyze, apply};

/// Stores a value at an unchecked column of row 1, which also contains code, and prints a cell.
const UNCHECKED_INDEX: &str = "&&1p&1g.v\n        @\n";

fn analyze_text(language: Language, text: &str) -> Analysis {
    analyze(Source::new(Text::decode(text).unwrap(), language))
}

fn apply_assuming(
    analysis: &Analysis,
    inputs: &[&str],
    action: Action,
) -> Result<RefactorResult, RefactorError> {
    let inputs = Vec::from_iter(inputs.iter().map(|input| input.as_bytes()));
    TestedProgram::new(analysis, &inputs, &[])?.apply(&action)
}

fn get_text(result: Result<RefactorResult, RefactorError>) -> String {
    String::from_utf8_lossy(result.unwrap().source.bytes()).into_owned()
}

fn create_move(x: i64, y: i64, width: i64, destination: Vector) -> Action {
    Move { block: Region { min: Vector::xy(x, y), max: Vector::xy(x + width - 1, y) }, destination }
}

#[test]
fn assumed_array_moves_with_its_row() {
    for language in [Befunge93, Befunge98] {
        let analysis = analyze_text(language, UNCHECKED_INDEX);
        let error = apply(&analysis, &InsertRow(1), &[]).unwrap_err();
        assert!(matches!(error.kind, ErrorKind::Unproved(_)), "{error}");
        let result = apply_assuming(&analysis, &["7 0 0", "7 2 2"], InsertRow(1));
        let evidence = result.as_ref().unwrap().describe_evidence("\n");
        assert!(
            evidence.contains("the write at (3, 0) stays within (0, 1) to (7, 1)"),
            "{evidence}"
        );
        assert_eq!(get_text(result), "&&2p&2g.v\n\n        @\n");
    }
}

#[test]
fn code_cannot_move_into_the_growth_area_of_an_array() {
    let analysis = analyze_text(Befunge93, "&&1p    v\n        v\n        @\n");
    let move_exit = |x| apply_assuming(&analysis, &["7 0"], create_move(8, 2, 1, Vector::xy(x, 1)));
    assert_eq!(move_exit(5).unwrap_err().kind, ErrorKind::Collision);
    assert!(move_exit(12).is_ok());
}

#[test]
fn provable_change_has_no_assumptions() {
    let result = apply_assuming(&analyze_text(Befunge93, "&.@"), &["1"], InsertColumn(1)).unwrap();
    assert_eq!((result.assumptions.len(), result.test_count), (0, 1));
}

#[test]
fn assumed_jump_keeps_its_targets() {
    let analysis = analyze_text(Befunge98, "#@&j1.@2.@\n");
    let result = apply_assuming(&analysis, &["0", "3"], InsertColumn(3));
    assert_eq!(get_text(result), "#@& j1.@2.@\n");
}

#[test]
fn proof_ignores_an_assumed_analysis() {
    let proved = analyze_text(Befunge93, UNCHECKED_INDEX);
    let options = Options { stack_values: true, ..Options::default() };
    let assumed = analyze_assuming(&proved, &[b"7 0 0"], &[], 1000, &options).unwrap();
    assert!(apply(assumed.as_unproved(), &InsertRow(1), &[]).is_err());
}

#[test]
fn unusable_tests_are_rejected() {
    let get_error = |text, inputs| {
        apply_assuming(&analyze_text(Befunge98, text), inputs, InsertColumn(1)).unwrap_err().kind
    };
    assert_eq!(get_error("&.@", &[]), ErrorKind::NoTests);
    assert_eq!(
        get_error("&#v_@\n  >ff*:*:*:*:*kz", &["0", "1"]),
        ErrorKind::TestDoesNotExit { index: 1 }
    );
    assert_eq!(get_error("0\"a\"#@=@", &[""]), ErrorKind::TestNeedsPermission { index: 0 });
    // The test itself overwrites the `@`.
    let error = get_error("&&&p&&g.@", &["46 8 0 0 0 64 8 0 0 0"]);
    assert!(matches!(error, ErrorKind::UnsupportedByTests(_)), "{error:?}");
}

#[test]
fn declared_array_moves_apart_from_its_neighbour() {
    let text = "191p5#@&1p91g.@\n\n\nfunge: name(0,1,4,1 scores)\n";
    let analysis = analyze_text(Befunge98, text);
    let move_variable = create_move(9, 1, 1, Vector::xy(9, 2));
    let moved = get_text(apply_assuming(&analysis, &["2"], move_variable));
    assert!(moved.starts_with("192p5#@&1p92g.@"), "{moved}");
    let inserted = get_text(apply_assuming(&analysis, &["2"], InsertRow(1)));
    assert!(inserted.contains("&2p") && inserted.contains("name(0,2,4,1 scores)"), "{inserted}");
}

#[test]
fn rename_keeps_the_box_of_an_array() {
    let analysis = analyze_text(Befunge93, "5&4%:*1p@\n\nfunge: name(0,1,10,1 scores)\n");
    let action = Rename { cell: Vector::xy(0, 1), name: "totals".to_owned() };
    assert!(get_text(apply(&analysis, &action, &[])).ends_with("name(0,1,10,1 totals)\n"));
}

#[test]
fn edit_beyond_every_loaded_cell_needs_no_analysis() {
    let analysis = analyze_text(Befunge98, "&&&p&&x\n\n");
    assert_eq!(get_text(apply(&analysis, &InsertRow(1), &[])), "&&&p&&x\n\n\n");
    assert_eq!(get_text(apply(&analysis, &DeleteRow(1), &[])), "&&&p&&x\n");
    assert!(apply(&analysis, &InsertRow(0), &[]).is_err());
    assert!(apply(&analysis, &DeleteRow(0), &[]).is_err());

    let text = format!("&&&p@{}a comment\n", "\n".repeat(25));
    let analysis = analyze_text(Befunge93, &text);
    assert_eq!(get_text(apply(&analysis, &InsertRow(25), &[])), text.replace('a', "\na"));
    assert!(apply(&analysis, &DeleteRow(24), &[]).is_err());
    assert!(apply(&analysis, &DeleteRow(25), &[]).is_err());
}

#[test]
fn edit_outside_an_unbounded_read_needs_no_bound() {
    // The column is any number, and the row is at most 0.
    let analysis = analyze_text(Befunge98, "#@&#@&0\\-gv\n          >.@\n");
    assert!(analysis.accesses().iter().any(|access| !access.is_bounded));
    assert_eq!(get_text(apply(&analysis, &InsertRow(1), &[])), "#@&#@&0\\-gv\n\n          >.@\n");
    let error = apply(&analysis, &InsertColumn(3), &[]).unwrap_err();
    assert!(matches!(error.kind, ErrorKind::Unproved(_)), "{error}");
}

#[test]
fn route_does_not_wrap_through_data_outside_the_text() {
    // Row -1 is an array, and the block's shortest route would wrap vertically.
    let text = include_str!("stats.b98");
    let analysis = analyze_text(Befunge98, text);
    let moved = get_text(apply(&analysis, &create_move(6, 14, 18, Vector::xy(6, 24)), &[]));
    assert_eq!(moved.lines().nth(24), Some("      >0\"ytpme\">:#,_a,1q"));
}
