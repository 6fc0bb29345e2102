//! Rule documentation, for `funge explain`, the manual and SARIF.

use std::fmt::Write;

use crate::Level;
use crate::{Rule, TestCase};
use funge_core::Language;

/// The documentation of one rule. The tests check both examples.
pub struct Page {
    /// One sentence that states the condition that the rule reports.
    pub summary: &'static str,
    /// Markdown paragraphs: the rationale, the exceptions and the remedy.
    pub details: &'static str,
    pub language: Language,
    pub reported_example: &'static str,
    pub accepted_example: &'static str,
}

pub fn get_page(rule: Rule) -> &'static Page {
    rule.page()
}

/// The test beside both examples of `rule`, if it needs one.
pub fn get_example_test(rule: Rule) -> Option<TestCase> {
    let (input, output) = crate::rules::EXAMPLE_TEST;
    (rule == Rule::FailingTest)
        .then(|| TestCase { input: input.into(), expected_output: Some(output.into()) })
}

/// The name of the level of `rule` in the manual's table.
pub fn get_level_name(rule: Rule) -> &'static str {
    match rule.level() {
        Level::Portability => "portability",
        _ => crate::Severity::from_rule(rule).name(),
    }
}

/// A rule's page in Markdown, without a heading.
pub fn render_markdown(rule: Rule) -> String {
    let Page { summary, details, language, reported_example, accepted_example } = get_page(rule);
    let test_clause = get_example_test(rule).map_or(String::new(), |test| {
        let (input, output) = (test.input, test.expected_output.unwrap_or_default());
        format!(
            ", input \"{}\", expected output \"{}\"",
            input.escape_ascii(),
            output.escape_ascii()
        )
    });
    format!(
        "{summary}\n\n{details}\n\nReported (dialect {language}{test_clause}):\n\n```befunge\n{reported_example}\n```\n\n\
         Not reported:\n\n```befunge\n{accepted_example}\n```\n"
    )
}

/// The contents of docs/rules.md.
pub fn render_rules_page() -> String {
    let mut text = include_str!("rules/introduction.md").to_owned();
    text.push_str("\n| Rule | Level | Fires when |\n|---|---|---|\n");
    let mut rules = Rule::ALL.to_vec();
    rules.sort_by_key(|rule| (rule.level(), rule.name()));
    for &rule in &rules {
        let summary = get_page(rule).summary.replace('|', "\\|");
        _ = writeln!(text, "| [`{rule}`](#{rule}) | {} | {summary} |", get_level_name(rule));
    }
    for &rule in &rules {
        _ = write!(text, "\n## {rule}\n\n{}", render_markdown(rule));
    }
    text
}
