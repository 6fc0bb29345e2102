use funge_core::Language::Befunge93;
use funge_lint::{Rule, Selector};

use crate::{collect_findings, summarize_findings};

#[test]
fn suppression_covers_only_its_cells() {
    let check_with =
        |setting: &str| summarize_findings(Befunge93, format!("10/20/..@\nfunge: {setting}"));
    assert_eq!(check_with("allow-at(2,0,4,1 division-by-zero)"), [""; 0]);
    assert_eq!(check_with("allow-at(2,0 default) allow-at(5,0 all)"), [""; 0]);
    assert_eq!(check_with("allow-at(2,0,4,1 no-exit)"), ["division-by-zero 2,0"]);
    assert_eq!(check_with("allow-at(2,0 division-by-zero)"), ["division-by-zero 5,0"]);
}

#[test]
fn partly_suppressed_group_reports_unsuppressed_cell() {
    let text = "Q1.2.3.4.5.Z@\nfunge: allow-at(0,0 unknown-instruction)";
    let diagnostics = collect_findings(Befunge93, text, [Selector::Default].into_iter().collect());
    assert_eq!(diagnostics[0].message, "`Z` is executed, but is not an instruction");
    assert_eq!((diagnostics.len(), diagnostics[0].position.x), (1, 11));
}

#[test]
fn suppression_is_unused_only_if_its_rules_ran_without_match() {
    let count_unused = |setting: &str| {
        let rules = [Selector::Default, Selector::Hints].into_iter().collect();
        let diagnostics = collect_findings(Befunge93, format!("10/.@\nfunge: {setting}"), rules);
        diagnostics.iter().filter(|finding| finding.rule == Rule::UnusedAllow).count()
    };
    assert_eq!(count_unused("allow(division-by-zero) allow-at(2,0 default)"), 0);
    assert_eq!(count_unused("allow(no-exit) allow-at(1,0 division-by-zero)"), 2);
    assert_eq!(count_unused("allow(cell-width, portability, all)"), 0);
    assert_eq!(count_unused("allow(no-exit, unused-allow)"), 0);
}
