use funge_lint::Selector;
use funge_lint::{Rule, manual};

use crate::analyze;

#[test]
fn rule_examples_produce_documented_findings() {
    for &rule in Rule::ALL {
        let page = manual::get_page(rule);
        let rules = [Selector::Default, Selector::Rule(rule)].into_iter().collect();
        let tests = Vec::from_iter(manual::get_example_test(rule));
        let check_example =
            |text| funge_lint::check_with_tests(&analyze(page.language, text), rules, &[], &tests);
        let diagnostics = check_example(page.reported_example);
        assert_eq!(
            diagnostics.iter().map(|it| it.rule).collect::<Vec<_>>(),
            [rule],
            "{}",
            page.reported_example
        );
        assert!(!diagnostics[0].help.is_empty(), "{rule} has no help text");
        assert_eq!(check_example(page.accepted_example), [], "{}", page.accepted_example);
    }
}

#[test]
fn rules_page_is_up_to_date() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/rules.md");
    if std::env::var_os("FUNGE_BLESS").is_some() {
        std::fs::write(path, manual::render_rules_page()).unwrap();
    }
    let page = std::fs::read_to_string(path).unwrap().replace("\r\n", "\n");
    assert!(page == manual::render_rules_page(), "run `FUNGE_BLESS=1 cargo test -p funge-lint`");
}
