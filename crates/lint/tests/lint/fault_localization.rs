//! Programs with one injected fault, and their correct versions.

use funge_core::Language::{self, Befunge93, Befunge98, Trefunge};
use funge_core::Vector;
use funge_lint::{Applicability, Rule, Selector};

use crate::{analyze, collect_findings, summarize_findings};

/// Asserts that `faulty` has only `finding`, that its unsafe fix gives `expected`, and that
/// `expected` has no findings.
#[track_caller]
fn assert_repair(language: Language, faulty: &str, finding: &str, expected: &str) {
    assert_eq!(summarize_findings(language, faulty), [finding]);
    let diagnostics = collect_findings(language, faulty, Selector::Default.to_rule_set());
    let source = analyze(language, faulty).source().clone();
    let compute_edits =
        |limit| funge_lint::compute_fix_edits(&source, &diagnostics[0], Default::default(), limit);
    assert_eq!(compute_edits(Applicability::Safe), None);
    let fixed = funge_lint::apply_edits(
        faulty.as_bytes(),
        compute_edits(Applicability::Unsafe).expect("a fix"),
    );
    assert_eq!(String::from_utf8_lossy(&fixed), expected);
    assert_eq!(summarize_findings(language, expected), [""; 0]);
}

fn collect_reported_rules(language: Language, text: &str, selector: Selector) -> Vec<Rule> {
    collect_findings(language, text, selector.to_rule_set()).iter().map(|it| it.rule).collect()
}

#[test]
fn localizes_missing_instruction() {
    let expected = "0\"olleh\">:#,_@";
    assert_repair(Befunge93, "0\"olleh\" :#,_@", "missing-instruction 8,0", expected);
    assert_repair(Befunge93, "0\"olleh\">: ,_@", "missing-instruction 10,0", expected);
    assert_repair(Befunge93, "0\"olleh\"> #,_@", "missing-value 9,0", expected);
    assert_eq!(
        summarize_findings(Befunge93, "0\"olleh\">#v_@\n        ^,<"),
        ["missing-value 11,0"]
    );
    assert_eq!(summarize_findings(Befunge93, "&.#v_@\n   >1.@"), ["missing-value 4,0"]);
}

#[test]
fn reports_infinite_loop_at_faulty_cell() {
    assert_repair(Befunge93, ">    v\n@.+21 <", "silent-infinite-loop 5,1", ">    v\n@.+21<");
    assert_repair(Befunge98, "12+ v\n@.*2", "silent-infinite-loop 4,1", "12+ v\n@.*2<");
    let diagnostics =
        collect_findings(Befunge93, ">    v\n@.+21 <", Selector::Default.to_rule_set());
    assert!(diagnostics[0].related[0].message.contains("never ends"), "{diagnostics:?}");
}

#[test]
fn localized_fault_keeps_unrelated_findings() {
    let diagnostics = collect_reported_rules(Befunge93, "Q   v\n0\"ih\"", Selector::Default);
    assert!(diagnostics.contains(&Rule::UnknownInstruction), "{diagnostics:?}");
    let diagnostics = collect_reported_rules(Befunge93, "0\"olleh\">: ,_10%.@", Selector::Default);
    assert_eq!(diagnostics, [Rule::MissingInstruction, Rule::DivisionByZero]);
}

#[test]
fn accepts_error_handler_with_shared_turn() {
    assert_eq!(summarize_findings(Befunge98, "v v  <\n>#[~,^\n  >1.@"), [""; 0]);
}

#[test]
fn rejects_repair_that_bypasses_fault() {
    assert_eq!(summarize_findings(Befunge98, "~,#@"), [""; 0]);
    assert_eq!(summarize_findings(Befunge98, "  \u{1b}[2J  @"), ["unknown-instruction 2,0"]);
}

#[test]
fn fixes_swapped_coordinates() {
    assert_repair(Befunge93, "&12p21g.@", "mismatched-address 6,0", "&12p12g.@");
    assert_repair(Befunge93, "&12p12g21g+.@", "mismatched-address 9,0", "&12p12g12g+.@");
    assert_repair(Befunge93, "&12p12g1+21p12g.@", "mismatched-address 11,0", "&12p12g1+12p12g.@");
}

#[test]
fn reports_off_by_one_and_storage_offset_mismatch() {
    assert_eq!(summarize_findings(Befunge93, "&12p13g.@"), ["mismatched-address 6,0"]);
    assert_eq!(summarize_findings(Befunge98, "&09p0{09g.@"), ["mismatched-address 8,0"]);
    for text in ["&12p12g21g+.@\n  A", "01g.@\nA", "&0{09p09g.@"] {
        assert_eq!(summarize_findings(Befunge98, text), [""; 0], "{text}");
    }
}

#[test]
fn reports_subroutine_that_changes_storage_offset() {
    let median = include_str!("../../../../tests/cases/median.b98");
    let faulty = include_str!("../../../../tests/cases/median-offset-bug.b98");
    assert_eq!(summarize_findings(Befunge98, median), [""; 0]);
    assert_eq!(
        collect_reported_rules(Befunge98, faulty, Selector::Default),
        [Rule::MismatchedAddress]
    );
}

#[test]
fn reports_loop_underflow() {
    assert_eq!(collect_reported_rules(Befunge93, "&>1+:.v\n ^    <", Selector::Default), []);
    assert_eq!(
        collect_reported_rules(Befunge93, "&>1+.v\n ^   <", Selector::Default),
        [Rule::MissingValue]
    );
    assert_eq!(collect_reported_rules(Befunge93, ">1+:.v\n^    <", Selector::Default), []);
}

#[test]
fn reports_unclosed_block_only_in_loop() {
    assert_eq!(summarize_findings(Befunge98, ">0{1.v\n^    <"), ["unbalanced-block 2,0"]);
    assert_eq!(summarize_findings(Befunge98, "0{>1.v\n  ^  <"), [""; 0]);
}

#[test]
fn reports_call_to_empty_row() {
    let diagnostics = collect_findings(
        Befunge98,
        "\"RBUS\"4(&021C.@\n\n\n>2*1R",
        Selector::Default.to_rule_set(),
    );
    assert!(
        matches!(&diagnostics[..], [finding] if finding.message.contains("targets an empty row")),
        "{diagnostics:?}"
    );
}

#[test]
fn reports_portability_rules_when_selected() {
    let random_program =
        "009p8>09g2*>#v?1>+09p1-:#v_09g.@\n             > 0^\n     ^                   <";
    for (language, text, rule) in [
        (Befunge93, random_program, Rule::CellWidth),
        (Befunge98, "332kj123456789....@", Rule::IterateCorner),
        (Trefunge, "l\n\x0c@", Rule::LayerDirection),
    ] {
        assert_eq!(collect_reported_rules(language, text, Selector::Portability), [rule], "{text}");
    }
    let diagnostics =
        collect_findings(Befunge98, "2:*:*:*:*:*:*.@", Selector::Portability.to_rule_set());
    assert!(
        matches!(&diagnostics[..], [finding] if finding.label == "more than 64 bits"),
        "{diagnostics:?}"
    );
}

#[test]
fn reports_arithmetic_on_cell_beside_variable() {
    assert_eq!(summarize_findings(Befunge93, "&17p17g18g*.@"), ["mismatched-address 9,0"]);
    assert_eq!(summarize_findings(Befunge93, "&17p17g.18g,@"), [""; 0]);
}

#[test]
fn reports_print_loop_that_never_prints() {
    let faulty = "                 v\n@,a$_,#!#:<\"hi\"0 <";
    assert_eq!(summarize_findings(Befunge98, faulty), ["unreachable-output 8,1"]);
    assert_eq!(summarize_findings(Befunge93, "0\"ih\"0>:#,_@"), ["unreachable-output 10,0"]);
}

#[test]
fn restores_arrows_of_commented_examples() {
    let hello = include_str!("../../../../examples/hello.bf");
    let isqrt = include_str!("../../../../examples/isqrt.bf");
    let life = include_str!("../../../../examples/life.bf");
    for (text, cells) in [
        (hello, &[(0, 0), (0, 2), (22, 2), (24, 4)][..]),
        (isqrt, &[(0, 0), (0, 4), (6, 9)]),
        (life, &[(45, 3), (45, 8)]),
    ] {
        for &(x, y) in cells {
            let offset = analyze(Befunge93, text).source().get_offset(Vector::xy(x, y)).unwrap();
            let mut faulty = text.to_owned();
            faulty.replace_range(offset..=offset, " ");
            let findings = summarize_findings(Befunge93, &faulty);
            assert!(findings[0].ends_with(&format!(" {x},{y}")), "({x}, {y}): {findings:?}");
            assert_repair(Befunge93, &faulty, &findings[0], text);
        }
    }
}
