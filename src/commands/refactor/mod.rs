//! `funge refactor`.

mod action;
mod assumptions;

use std::io::IsTerminal;
use std::path::PathBuf;

use anstyle::AnsiColor;
use funge_core::vm::messages;
use funge_edit::Request;
use funge_refactor::Action;

use crate::diff::{self, LineAlignment};
use crate::editing::{self, PendingChange, ProgramFile};
use crate::input::{self, DialectFlags, SourceLoader};
use crate::terminal::{format_path, write_and_flush};
use crate::{status, terminal};

#[derive(clap::Args)]
#[command(
    subcommand_value_name = "ACTION",
    subcommand_help_heading = "Actions",
    disable_help_subcommand = true
)]
#[command(after_help = "\
Examples:
  funge refactor life.bf make-room 12,3 5
  funge refactor life.bf insert-row 4 --diff
  funge refactor life.bf move 0,0,1,1 3,9
  funge refactor life.bf rename 2,0 total
  funge refactor game.b98 insert-row 4 --assume-tests

Columns and rows are counted from 0. Every result is verified to preserve behaviour.
If verification fails, nothing is written and the exit status is 1.")]
pub struct Args {
    /// The program; `-` reads standard input and writes standard output
    file: PathBuf,
    /// Write nothing; print a diff of the changes
    #[arg(long, global = true)]
    diff: bool,
    /// Where there is no proof, assume that the program always behaves as in its tests
    #[arg(long, global = true)]
    assume_tests: bool,
    #[command(flatten)]
    dialect: DialectFlags,
    #[command(subcommand)]
    action: action::Command,
}

pub fn run(args: Args) -> miette::Result<u8> {
    let (path, action) = (&args.file, Action::from(args.action));
    let (loader, name) = (SourceLoader::new(&args.dialect), format_path(path));
    let file = ProgramFile::read(&loader, path, path)?;
    let source = file.source.clone();
    let create_request =
        if args.assume_tests { Request::RefactorAssumingTests } else { Request::Refactor };
    let document = file.create_default_document();
    let change = funge_edit::compute_change(&document, create_request(&action));
    let pending = match change {
        Ok(change) => file.into_pending(path, change),
        Err(error) => {
            let location =
                error.get_cell().map(|cell| messages::format_location(&name, &source, cell));
            let message =
                format!("{}: {error}; nothing was changed", location.as_ref().unwrap_or(&name));
            terminal::print_message("error", AnsiColor::Red, message);
            assumptions::print_offer(&document, path, &action, &error, args.assume_tests);
            return Ok(status::FINDINGS);
        }
    };
    let PendingChange { original_contents, change, .. } = &pending;
    let (old, new) = (source.bytes(), change.source.bytes());
    let new_contents = change.file_contents.as_ref().unwrap_or(original_contents);
    let is_filter = input::is_stdin(path) && !args.diff;
    if args.diff {
        let is_utf16 = !original_contents.ends_with(old);
        match is_utf16 {
            true => show_diff(&name, old, new)?,
            false => show_diff(&name, original_contents, new_contents)?,
        }
        if let Some(config_path) = editing::find_config_path(&[&pending]) {
            let (old_text, new_text) = editing::edit_config(config_path, &[&pending])?;
            show_diff(
                &terminal::format_relative_path(config_path),
                old_text.as_bytes(),
                new_text.as_bytes(),
            )?;
        }
    } else if is_filter {
        write_and_flush(std::io::stdout(), new_contents)?;
    } else if !change.is_empty() {
        editing::commit_changes(&[&pending])?;
    }
    if let Some(result) = change.refactor_result.as_ref().filter(|_| args.assume_tests) {
        assumptions::print_assumptions(result);
    }
    let report = match (&action, change.refactor_result.as_ref().and_then(|it| it.first_freed_cell))
    {
        (Action::Shrink, _) => format!("{} -> {} bytes\n", old.len(), new.len()),
        (_, Some(cell)) => format!("{},{}\n", cell.x, cell.y),
        _ => String::new(),
    };
    match args.diff || is_filter {
        true => write_and_flush(terminal::stderr(), report.as_bytes())?,
        false => write_and_flush(terminal::stdout(), report.as_bytes())?,
    }
    Ok(status::SUCCESS)
}

fn show_diff(name: &str, old: &[u8], new: &[u8]) -> miette::Result<()> {
    if old == new {
        return Ok(());
    }
    write_and_flush(std::io::stdout(), format!("--- {name}\t\n+++ {name}\t\n").as_bytes())?;
    match std::io::stdout().is_terminal() {
        true => write_and_flush(
            anstream::stdout(),
            diff::format_coloured(old, new, LineAlignment::Myers, usize::MAX).as_bytes(),
        ),
        false => {
            write_and_flush(std::io::stdout(), &diff::format_patch(old, new, LineAlignment::Myers))
        }
    }
}
