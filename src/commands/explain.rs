//! `funge explain`.

use std::fmt::Write;

use anstyle::Style;
use funge_lint::Selector;
use funge_lint::{Rule, manual};

use crate::status;
use crate::terminal::write_and_flush;

const BOLD: Style = Style::new().bold();

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  funge explain value-truncated
  funge explain portability
  funge explain")]
pub struct Args {
    /// A rule, or a group to list: default, hints, portability or all
    #[arg(default_value = "all")]
    rule: Selector,
}

pub fn run(args: Args) -> miette::Result<u8> {
    let text = match args.rule {
        Selector::Rule(rule) => format_rule_page(rule),
        group => format_rule_list(group),
    };
    write_and_flush(anstream::stdout(), text.as_bytes())?;
    Ok(status::SUCCESS)
}

fn format_rule_page(rule: Rule) -> String {
    let mut text = format!("{BOLD}{rule}{BOLD:#} ({})\n\n", manual::get_level_name(rule));
    let mut is_example = false;
    for line in manual::render_markdown(rule).lines() {
        match line.starts_with("```") {
            true => is_example = !is_example,
            // Indent by a full tab stop, so that tabs in the example keep their width.
            false => _ = writeln!(text, "{}{line}", if is_example { "        " } else { "" }),
        }
    }
    text
}

fn format_rule_list(group: Selector) -> String {
    let width = Rule::ALL.iter().map(|rule| rule.name().len()).max().unwrap_or(0);
    let lines = group.to_rule_set().iter().map(|rule| {
        let (name, level, summary) =
            (rule.name(), manual::get_level_name(rule), manual::get_page(rule).summary);
        format!("{BOLD}{name:width$}{BOLD:#}  {level:11}  {summary}\n")
    });
    lines.collect()
}
