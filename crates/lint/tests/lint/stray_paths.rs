//! Paths that lead into a comment or a string.

use funge_core::Language::{Befunge93, Befunge98};
use funge_lint::Selector;

use crate::{collect_findings, summarize_findings};

#[test]
fn reports_path_into_comment_before_the_comment() {
    let findings = collect_findings(Befunge93, "1.    then shown", Selector::Default.to_rule_set());
    let finding = findings.iter().find(|it| it.rule.name() == "unknown-instruction").unwrap();
    assert_eq!(finding.message, "from here the instruction pointer runs east into a comment");
    assert_eq!((finding.position.x, finding.related[0].position.x), (1, 6));
}

#[test]
fn names_origin_of_string_entered_from_side() {
    let findings = collect_findings(Befunge98, "  v\n  \"ab\"\n  @", Selector::Hints.to_rule_set());
    let mut messages =
        findings.iter().flat_map(|it| it.related.iter().map(|it| &it.message).chain([&it.message]));
    assert!(
        messages.any(|it| it.contains("entered from the north, after the turn at (2, 0)")),
        "{findings:?}"
    );
    let findings = collect_findings(Befunge98, "  v\n\"MMM\"", Selector::Default.to_rule_set());
    assert!(
        findings[0].message.ends_with("entered from the north, after the turn at (2, 0)"),
        "{findings:?}"
    );
}

#[test]
fn reports_call_into_string() {
    assert_eq!(
        summarize_findings(Befunge98, "\"RBUS\"4(210C@\n\"olleh\",,0R"),
        ["call-into-string 11,0"]
    );
    assert_eq!(summarize_findings(Befunge98, "\"RBUS\"4(310C@\n'\" 1.'\",0R"), [""; 0]);
}
