//! `funge test --repair`, and the brief search that follows a failing test without it.

use std::fmt::Write;
use std::io::IsTerminal;

use anstyle::AnsiColor;
use funge_core::Source;
use funge_core::syntax::text::format_count;
use funge_core::vm::Options;
use funge_edit::Request;
use funge_repair::Test;
use funge_repair::search::{self, BRIEF_BUDGET, Outcome, Repair};
use indicatif::{ProgressBar, ProgressStyle};
use miette::{IntoDiagnostic, WrapErr};

use super::discovery::Suite;
use super::expectation::Expectation;
use super::{Args, interrupt};
use crate::diff::{self, LineAlignment};
use crate::editing::{self, ProgramFile};
use crate::input::SourceLoader;
use crate::terminal::{format_path, write_and_flush};

const MAX_LISTED_ALTERNATIVES: usize = 3;
/// The progress bar advances in this many increments.
const PROGRESS_RESOLUTION: u64 = 1000;

pub struct RepairReport {
    /// Complete lines, with ANSI colours.
    pub text: String,
    pub is_applied: bool,
}

/// `None` if the brief search finds nothing.
pub fn suggest_repair(
    suite: &Suite,
    source: &Source,
    options: &Options,
    args: &Args,
) -> Option<RepairReport> {
    let tests = read_tests(suite, args).ok()?;
    let on_progress = &mut |_| !interrupt::is_interrupted();
    let result = search::find_repairs(source, &tests, options, BRIEF_BUDGET, on_progress);
    let Outcome::Found(repairs) = result.outcome else { return None };
    let (name, edit) = (format_path(&suite.program), repairs[0].edit.describe(source));
    let message =
        format!("{name} passes its tests if you {edit}; see `funge test --repair --diff`");
    Some(RepairReport { text: format_line("help", AnsiColor::Cyan, &message), is_applied: false })
}

/// Applies the best repair, or with `--diff` prints it as a patch.
pub fn repair_program(
    suite: &Suite,
    loader: &SourceLoader,
    options: &Options,
    args: &Args,
) -> miette::Result<RepairReport> {
    let (path, name) = (&suite.program, format_path(&suite.program));
    let (file, tests) = (ProgramFile::read(loader, path, path)?, read_tests(suite, args)?);
    let (source, budget) = (file.source.clone(), args.repair_steps);
    let progress = create_progress_bar(&name);
    let result = search::find_repairs(&source, &tests, options, budget, &mut |step_count| {
        let position = step_count / (budget / PROGRESS_RESOLUTION).max(1);
        if position > progress.position() {
            progress.set_position(position);
        }
        !interrupt::is_interrupted()
    });
    progress.finish_and_clear();
    let create_refusal = |reason: &str| {
        let message = format!("{name} was not repaired: {reason}");
        Ok(RepairReport {
            text: format_line("note", AnsiColor::Yellow, &message),
            is_applied: false,
        })
    };
    let repairs = match result.outcome {
        Outcome::Found(repairs) => repairs,
        Outcome::BudgetExhausted => {
            return create_refusal(&format!(
                "no edit passed in {budget} steps; raise --repair-steps"
            ));
        }
        outcome => return create_refusal(outcome.describe_failure()),
    };
    let repair = &repairs[0];
    let request = Request::Repair(&repair.text_edits);
    let change = funge_edit::compute_change(&file.create_default_document(), request)
        .into_diagnostic()
        .wrap_err_with(|| format!("cannot {} in {name}", repair.edit.describe(&source)))?;
    if !repair.is_valid_as(&change.source, &tests, options) {
        return create_refusal(search::DIALECT_CHANGE_MESSAGE);
    }
    let (label, colour) =
        if args.diff { ("repair", AnsiColor::Cyan) } else { ("repaired", AnsiColor::Green) };
    let mut text =
        format_line(label, colour, &format!("{name}: {}", repair.edit.describe(&source)));
    let (old, new) = (source.bytes(), change.source.bytes());
    if args.diff && !std::io::stdout().is_terminal() {
        let encoded = change.file_contents.as_deref().filter(|_| file.contents.ends_with(old));
        let (old, new) = encoded.map_or((old, new), |new| (&file.contents, new));
        let header = format!("--- {name}\t\n+++ {name}\t\n").into_bytes();
        let patch = diff::format_patch(old, new, LineAlignment::Myers);
        write_and_flush(std::io::stdout(), &[header, patch].concat())?;
    } else {
        let changes = diff::format_coloured(old, new, LineAlignment::Myers, usize::MAX);
        changes.lines().for_each(|line| _ = writeln!(text, "  {line}"));
    }
    text += &format_alternatives(&source, &repairs[1..]);
    if !args.diff {
        editing::commit_changes(&[&file.into_pending(path, change)])?;
    }
    Ok(RepairReport { text, is_applied: !args.diff })
}

fn read_tests(suite: &Suite, args: &Args) -> miette::Result<Vec<Test>> {
    let mut tests = Vec::new();
    for path in &suite.expectations {
        tests.extend(Expectation::read(path, &suite.searched_directory, args.exact)?.to_test());
    }
    Ok(tests)
}

/// The bar is hidden unless standard error is a terminal.
fn create_progress_bar(name: &str) -> ProgressBar {
    let style = ProgressStyle::with_template("repairing {msg} {wide_bar} {percent}% {elapsed}");
    let progress = ProgressBar::new(PROGRESS_RESOLUTION);
    progress.with_style(style.expect("the template is valid")).with_message(name.to_owned())
}

fn format_alternatives(source: &Source, alternatives: &[Repair]) -> String {
    if alternatives.is_empty() {
        return String::new();
    }
    let count = format_count(alternatives.len(), "other edit");
    let mut text = format!("  the tests also accept {count}, so review this one or add a test:\n");
    for repair in alternatives.iter().take(MAX_LISTED_ALTERNATIVES) {
        _ = writeln!(text, "    {}", repair.edit.describe(source));
    }
    text
}

fn format_line(label: &str, colour: AnsiColor, message: &str) -> String {
    let style = colour.on_default().bold();
    format!("{style}{label:7}{style:#} {message}\n")
}
