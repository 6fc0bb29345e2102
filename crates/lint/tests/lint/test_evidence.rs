//! Findings that depend on runs of the program's own tests.

use funge_core::Language::{self, Befunge93, Befunge98};
use funge_lint::{Applicability, Diagnostic, Selector, TestCase};

use crate::{analyze, summarize_findings};

const NO_FINDINGS: [&str; 0] = [];
const STATS: &str = include_str!("../../../../tests/cases/stats.b98");
const STATS_TEST: (&str, Option<&str>) =
    ("5 3 -2 3 10 8\n", Some("sorted: -2 3 3 5 8 10 \nmedian: 4 \nmode: 3 \n"));

/// `test` is the input and the expected output.
fn check_with_test(language: Language, text: &str, test: (&str, Option<&str>)) -> Vec<Diagnostic> {
    let tests = [TestCase { input: test.0.into(), expected_output: test.1.map(Into::into) }];
    funge_lint::check_with_tests(
        &analyze(language, text),
        Selector::Default.to_rule_set(),
        &[],
        &tests,
    )
}

fn summarize_with_test(language: Language, text: &str, test: (&str, Option<&str>)) -> Vec<String> {
    let findings = check_with_test(language, text, test);
    findings.iter().map(|it| format!("{} {},{}", it.rule, it.position.x, it.position.y)).collect()
}

#[test]
fn reports_write_over_code_in_test() {
    let text = "0>:#v&\\2p1+v\n ^         <\nv   <\n>\"ko\",,@";
    assert_eq!(summarize_with_test(Befunge98, text, ("7\n", None)), ["overwritten-code 8,0"]);
    let moved_array = text.replace("2p", "5p");
    assert_eq!(summarize_with_test(Befunge98, &moved_array, ("7\n", None)), NO_FINDINGS);
}

#[test]
fn reports_hang_with_growing_stack_at_crossing() {
    let text = "&>:2%#v_v\n      >:5*.v\n ^_@#:-1<  <";
    assert_eq!(summarize_with_test(Befunge98, text, ("4\n", None)), ["failing-test 8,1"]);
}

#[test]
fn repairs_shifted_row_that_only_test_reaches() {
    assert_eq!(summarize_with_test(Befunge98, STATS, STATS_TEST), NO_FINDINGS);
    let faulty = STATS.replace(">  70g60p", ">   70g60p");
    let findings = check_with_test(Befunge98, &faulty, STATS_TEST);
    let [finding] = &findings[..] else { panic!("expected one finding: {findings:?}") };
    let source = analyze(Befunge98, &faulty).source().clone();
    let edits =
        funge_lint::compute_fix_edits(&source, finding, Default::default(), Applicability::Unsafe);
    let fixed = funge_lint::apply_edits(faulty.as_bytes(), edits.unwrap());
    assert_eq!(String::from_utf8_lossy(&fixed), STATS);
}

#[test]
fn reports_instruction_that_prints_first_wrong_byte() {
    for (expected_output, position, message) in [
        ("1 3 3 ", 3, r#"the test prints "2 3 " instead of "3 3 ""#),
        ("1 2 ", 5, r#"the test prints "3 " after its expected output"#),
        ("1 2 3 \n", 6, r#"the test ends without printing "\n""#),
    ] {
        let findings = check_with_test(Befunge93, "1.2.3.@", ("", Some(expected_output)));
        let summary = Vec::from_iter(findings.iter().map(|it| (it.position.x, &*it.message)));
        assert_eq!(summary, [(position, message)]);
    }
}

#[test]
fn accepts_inconclusive_runs() {
    for (language, text, test) in [
        // Exceeds the step budget.
        (Befunge93, "\"d\"::**>1-:#v_1.@\n       ^    <", ("", Some("1 "))),
        // Depends on the seed.
        (Befunge93, "v\n?1.@\n2\n.\n@", ("", Some("3 "))),
        // Needs a permission.
        (Befunge98, "0\"a\"#@=1.@", ("", Some("1 "))),
        // Generates output, or polls its input, without end.
        (Befunge93, "1.", ("x", None)),
        (Befunge93, "~$", ("x", None)),
        // Prints CRLF.
        (Befunge98, "d,a,@", ("", Some("\n"))),
    ] {
        assert_eq!(summarize_with_test(language, text, test), NO_FINDINGS, "{text}");
    }
}

#[test]
fn accepts_loop_that_consumes_equal_values() {
    let input = "1".repeat(3000);
    for text in [">~1+#v_1.@\n^    <", ">~:1+#v_$>#v_1.@\n^     <  ^ <"] {
        assert_eq!(
            summarize_with_test(Befunge93, text, (&input, Some("1 "))),
            NO_FINDINGS,
            "{text}"
        );
    }
}

#[test]
fn passing_tests_refute_speculative_findings() {
    assert_eq!(summarize_findings(Befunge93, "&*.@"), ["missing-value 1,0"]);
    assert_eq!(summarize_with_test(Befunge93, "&*.@", ("7", Some("0 "))), NO_FINDINGS);
    assert_eq!(summarize_with_test(Befunge93, "&*.@", ("7", None)), ["missing-value 1,0"]);
    assert_eq!(
        summarize_with_test(Befunge93, "Q1.@", ("", Some("1 "))),
        ["unknown-instruction 0,0"]
    );
    let untested_branch = "&#v_1.@\n  >12p21g.@";
    assert_eq!(
        summarize_with_test(Befunge93, untested_branch, ("0", Some("1 "))),
        ["mismatched-address 8,1"]
    );
}

#[test]
fn lints_unchecked_code_under_assumptions() {
    let text = "&jzzzzzzzzzzzz19p91g.@";
    assert_eq!(summarize_findings(Befunge98, text), NO_FINDINGS);
    let findings = check_with_test(Befunge98, text, ("2", None));
    let [finding] = &findings[..] else { panic!("expected one finding: {findings:?}") };
    assert_eq!(finding.rule.name(), "mismatched-address");
    assert!(finding.notes[0].starts_with("assumed from the tests: "), "{:?}", finding.notes);
    assert!(finding.notes[0].contains("(1, 0)"), "{:?}", finding.notes);
}
