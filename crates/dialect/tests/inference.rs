use funge_core::Language::{self, Befunge93, Befunge93Wide, Befunge98};
use funge_core::syntax::dialect::CellType;
use funge_core::syntax::{Evidence, EvidenceKind};
use funge_core::{DialectChoice, Source, Text, Vector};
use funge_dialect::{Screening, TestCase, infer_dialect};

const ISQRT: &str = include_str!("../../../examples/isqrt.bf");
/// Counts down from 10,000 on the stack, and then stores and prints 10,000.
const LATE_TRUNCATION: &str = "\"d\":*>1-:#v_\"d\":*02p02g.@\n     ^    <";

fn infer_source(text: &str, screening: Screening, tests: &[TestCase]) -> Source {
    infer_dialect(Text::decode(text).unwrap(), DialectChoice::default(), screening, || {
        tests.to_vec()
    })
}

#[track_caller]
fn assert_language(text: &str, tests: &[TestCase], expected: Language) {
    let source = infer_source(text, Screening::Full, tests);
    assert_eq!(source.dialect().language, expected, "{:?} in\n{text}", source.evidence());
    assert_eq!(source.evidence().is_some(), expected != Befunge93);
}

fn create_test(input: &str, expected_output: Option<&str>) -> [TestCase; 1] {
    [TestCase { input: input.into(), expected_output: expected_output.map(Into::into) }]
}

fn move_below_playfield(code: &str) -> String {
    format!("v{}>{code}", "\n".repeat(27))
}

#[test]
fn used_text_outside_playfield_implies_93_wide() {
    assert_language(&move_below_playfield("1.@"), &[], Befunge93Wide);
    assert_language(&format!("{:80}@", "1."), &[], Befunge93Wide);
    assert_language(&format!("{:81}7", "99*0g.@"), &[], Befunge93Wide);
    assert_language(&format!("{:80}prints one.", "<@.1"), &[], Befunge93);
    assert_language(&format!("5.@{}>1.@", "\n".repeat(27)), &[], Befunge93);
}

#[test]
fn funge_98_outside_the_playfield_is_not_93_wide() {
    let source = infer_source(&move_below_playfield("'A,c.@"), Screening::Quick, &[]);
    let kind = EvidenceKind::Funge98Instruction { instruction: b'\'' };
    assert_eq!(source.evidence(), Some(Evidence { position: Vector::xy(1, 27), kind }));
    assert_eq!(source.dialect().language, Befunge98);
}

#[test]
fn executed_funge_98_instruction_implies_98() {
    for text in [
        "a.@",
        "a.&&xa,@",
        ";prints one; 1.@",
        "\"AMOR\"4(MM+.@",
        "a\"olleh\"5k,@",
        "&a*.@  times ten",
    ] {
        assert_language(text, &[], Befunge98);
    }
}

#[test]
fn typo_comment_or_variable_is_not_funge_98() {
    for text in
        ["1 x.@", "1z.@", "1. done here @", "12+ adds", "c00g.@", "1.  if so go on", ",[.,]"]
    {
        assert_language(text, &[], Befunge93);
    }
}

#[test]
fn deleted_arrow_or_exit_keeps_dialect() {
    for (offset, _) in ISQRT.match_indices(['<', '>', '^', 'v', '@']) {
        let mut text = ISQRT.to_owned();
        text.replace_range(offset..=offset, " ");
        assert_language(&text, &[], Befunge93);
    }
}

#[test]
fn observable_truncation_implies_93_wide() {
    assert_language("\"d\":*01p01g.@", &[], Befunge93Wide);
    assert_language("&.\"d\":*01p01g.@", &[], Befunge93Wide);
    assert_language("\"d\":*01p@", &[], Befunge93);
    assert_language("\"d\"3*01p01g,@", &[], Befunge93);
}

#[test]
fn unsigned_byte_implies_93_wide_only_if_path_changes() {
    assert_language("\"A\"2*00p00g.@", &[], Befunge93);
    assert_language("\"d\"2*02p02g0`#v_@\n           @.1<", &[], Befunge93Wide);
}

#[test]
fn loop_terminated_by_overflow_is_befunge_93() {
    assert_language(">02g1+:02p0`02g0`*#v_02g.@\n^                  <", &[], Befunge93);
}

#[test]
fn input_dependent_truncation_requires_test_case() {
    let text = "&\"d\"*01p01g.@";
    assert_language(text, &[], Befunge93);
    assert_language(text, &create_test("9\n", None), Befunge93Wide);
    assert_language(text, &create_test("9\n", Some("900 ")), Befunge93Wide);
    assert_language(text, &create_test("9\n", Some("-124 ")), Befunge93);
}

#[test]
fn storage_outside_the_playfield_needs_funge_98() {
    assert_language("701-0p01-0g.@", &[], Befunge98);
    assert_language("701-0p1.@", &[], Befunge93);
    assert_language("701-0p01-0g.\"  \",,@", &[], Befunge93);
}

#[test]
fn late_anomaly_requires_full_screening() {
    assert_eq!(infer_source(LATE_TRUNCATION, Screening::Quick, &[]).evidence(), None);
    assert_language(LATE_TRUNCATION, &[], Befunge93Wide);
}

#[test]
fn explicit_cell_type_prevents_inference() {
    let choice = DialectChoice { cell: Some(CellType::U8), ..DialectChoice::default() };
    let source = infer_dialect(Text::decode("a.@").unwrap(), choice, Screening::Full, Vec::new);
    assert_eq!(source.dialect(), choice.to_dialect());
}

#[test]
fn skips_loading_tests_without_input_or_anomaly() {
    let text = Text::decode("\"ih\",,@").unwrap();
    let source =
        infer_dialect(text, DialectChoice::default(), Screening::Full, || panic!("loaded"));
    assert_eq!(source.evidence(), None);
}
