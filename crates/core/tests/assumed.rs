//! Analysis under the assumptions that test inputs support.

use funge_core::analysis::{
    Analysis, AssumedAnalysis, CellClass, Options, analyze, analyze_assuming,
};
use funge_core::syntax::directives::{Annotation, CellNames};
use funge_core::{Language, Source, Text, Vector};

const MAX_STEPS: u64 = 10_000;
/// Stores a value at an unchecked column of row 1, which also contains code.
const UNCHECKED_INDEX: &str = "&&1p&1g.v note\n        @";

fn analyze_text(text: &str) -> Analysis {
    analyze(Source::new(Text::decode(text).unwrap(), Language::Befunge98), &Options::default())
}

fn assume(proved: &Analysis, inputs: &[&str]) -> Option<AssumedAnalysis> {
    let inputs = Vec::from_iter(inputs.iter().map(|input| input.as_bytes()));
    analyze_assuming(proved, &inputs, &[], MAX_STEPS, &Options::default())
}

/// The messages of the assumptions that contain `needle`.
fn list_messages(assumed: &AssumedAnalysis, needle: &str) -> Vec<String> {
    let messages = assumed.assumptions().iter().map(ToString::to_string);
    messages.filter(|message| message.contains(needle)).collect()
}

#[test]
fn array_extends_to_the_next_code_cell() {
    let proved = analyze_text(UNCHECKED_INDEX);
    assert!(!proved.is_graph_complete());
    let assumed = assume(&proved, &["7 0 0", "7 2 2"]).unwrap();
    assert_eq!(
        list_messages(&assumed, "write"),
        ["the write at (3, 0) stays within (0, 1) to (7, 1)"]
    );
    assert!(assumed.as_unproved().is_graph_complete());
}

#[test]
fn assumed_analysis_proves_no_cell_dead() {
    let assumed = assume(&analyze_text(UNCHECKED_INDEX), &["7 0 0"]).unwrap();
    let (analysis, comment) = (assumed.as_unproved(), Vector::xy(10, 0));
    assert_eq!(assumed.classify_cell(comment), CellClass::Dead);
    for analysis in [analysis, analysis.for_all_interpreters()] {
        assert!(analysis.is_assumed());
        assert_eq!(analysis.classify_cell(comment), CellClass::Unproved);
        assert!(analysis.find_precision_loss(Vector::xy(40, 40)).is_some());
    }
}

#[test]
fn nothing_is_assumed_without_tests_or_losses() {
    assert!(assume(&analyze_text(UNCHECKED_INDEX), &[]).is_none());
    assert!(assume(&analyze_text("#@&.@"), &["1"]).is_none());
}

#[test]
fn failing_test_removes_the_assumption_of_success() {
    let proved = analyze_text(UNCHECKED_INDEX);
    let count_failures = |inputs| list_messages(&assume(&proved, inputs).unwrap(), "(4, 0)").len();
    assert_eq!(count_failures(&["7 0 0"]), 1);
    assert_eq!(count_failures(&["7 0 0", "7 0"]), 0);
}

#[test]
fn write_to_code_in_a_test_is_not_assumed_away() {
    let assumed = assume(&analyze_text(UNCHECKED_INDEX), &["7 0 0", "64 8 0"]).unwrap();
    assert!(assumed.as_unproved().may_be_written(Vector::xy(8, 1)));
}

#[test]
fn jump_has_the_observed_targets() {
    let assumed = assume(&analyze_text("#@&j@z@z@"), &["1", "3"]).unwrap();
    assert_eq!(
        list_messages(&assumed, "operands"),
        ["the instruction at (3, 0) has only the operands 1 or 3"]
    );
    let classes = [4, 5, 7].map(|x| assumed.classify_cell(Vector::xy(x, 0)));
    assert_eq!(classes, [CellClass::Dead, CellClass::Code, CellClass::Code]);
}

#[test]
fn rewritten_cell_has_the_observed_values() {
    let assumed = assume(&analyze_text("#@~60p @\n      @"), &["v", ">"]).unwrap();
    assert_eq!(list_messages(&assumed, "write"), ["the write at (5, 0) stores only 62 or 118"]);
    assert!(assumed.as_unproved().is_graph_complete());
}

#[test]
fn declared_array_separates_its_neighbours() {
    let count_objects = |analysis: &Analysis| {
        analysis.program().memory_objects().iter().filter(|it| !it.is_aliased).count()
    };
    let proved = analyze_text("191p5#@&1p91g.@ funge: name(0,1,4,1 scores)");
    let assumed = assume(&proved, &["2"]).unwrap();
    assert_eq!(
        list_messages(&assumed, "write"),
        ["the write at (9, 0) stays within (0, 1) to (3, 1)"]
    );
    assert_eq!((count_objects(&proved), count_objects(assumed.as_unproved())), (1, 2));
    let contradicted = assume(&proved, &["2", "5"]).unwrap();
    assert_eq!(
        list_messages(&contradicted, "write"),
        ["the write at (9, 0) stays within (2, 1) to (8, 1)"]
    );
}

#[test]
fn array_annotation_round_trips_and_names_its_first_cell() {
    let array = Annotation::parse_name("2,9,40,1 scores").unwrap();
    assert_eq!(array.to_string(), "name(2,9,40,1 scores)");
    let moved = array.relocate(|cell| Some(cell + Vector::SOUTH)).unwrap();
    assert_eq!(moved.format_value(), "2,10,40,1 scores");
    assert_eq!(CellNames::new(b"", &[array]).get(Vector::xy(2, 9)), Some("scores"));
    assert!(Annotation::parse_name("2,9,0,1 scores").is_err());
}
