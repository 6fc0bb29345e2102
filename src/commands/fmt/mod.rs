//! `funge fmt`.

mod file;

use std::io::Write;
use std::path::PathBuf;

use anstyle::AnsiColor;
use funge_core::syntax::text::format_count;

use crate::input::{self, DialectFlags, SourceLoader};
use crate::parallel::map_parallel;
use crate::terminal::write_and_flush;
use crate::{status, terminal};
use file::FormatStatus;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  funge fmt
  funge fmt --check examples
  funge fmt --strip-dead --compact --diff life.bf
  funge fmt --strip-dead - < life.bf > bare.bf

By default no cell changes: only trailing blanks and the byte-order mark are removed.
With --check or --diff, the exit status is 1 if a file would change.")]
pub struct Args {
    /// Files and directories; `-` formats standard input to standard output [default: .]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Write nothing; list the files that would change
    #[arg(long)]
    check: bool,
    /// Write nothing; print a diff of the changes
    #[arg(long)]
    diff: bool,
    /// Blank every cell that is proved dead, comments too
    #[arg(long)]
    strip_dead: bool,
    /// Remove blank rows and columns where that is proved safe
    #[arg(long)]
    compact: bool,
    /// Take the dialect and settings of standard input from this path
    #[arg(long, value_name = "PATH")]
    stdin_filename: Option<PathBuf>,
    /// Skip the files that funge.toml excludes even when they are passed as arguments
    #[arg(long)]
    force_exclude: bool,
    #[command(flatten)]
    dialect: DialectFlags,
}

impl Args {
    fn is_write_mode(&self) -> bool {
        !self.check && !self.diff
    }
}

pub fn run(args: Args) -> miette::Result<u8> {
    let loader = SourceLoader::new(&args.dialect);
    let discovery = loader.find_programs(&args.paths);
    let outcomes = map_parallel(&discovery.files, |path| file::format_file(path, &loader, &args));
    let mut has_failed = discovery.has_failed;
    let mut statuses = Vec::new();
    for outcome in outcomes {
        match outcome {
            Ok(outcome) => {
                write_and_flush(std::io::stdout(), &outcome.output)?;
                write_and_flush(anstream::stdout(), outcome.coloured_output.as_bytes())?;
                let (level, colour) = match outcome.status {
                    FormatStatus::Skipped => ("warning", AnsiColor::Yellow),
                    _ => ("note", AnsiColor::Cyan),
                };
                outcome
                    .messages
                    .iter()
                    .for_each(|message| terminal::print_message(level, colour, message));
                statuses.push(outcome.status);
            }
            Err(report) => {
                terminal::report_error(&report);
                has_failed = true;
            }
        }
    }
    if discovery.files.is_empty() && !has_failed {
        terminal::print_message("warning", AnsiColor::Yellow, "found no programs to format");
    } else if !statuses.is_empty() && !discovery.files.iter().all(|path| input::is_stdin(path)) {
        _ = writeln!(std::io::stderr(), "{}", format_summary(&statuses, args.is_write_mode()));
    }
    Ok(if has_failed {
        status::ERROR
    } else if !args.is_write_mode() && statuses.contains(&FormatStatus::Changed) {
        status::FINDINGS
    } else {
        status::SUCCESS
    })
}

fn format_summary(statuses: &[FormatStatus], has_written: bool) -> String {
    let parts = [
        (FormatStatus::Changed, if has_written { "formatted" } else { "would change" }),
        (FormatStatus::Unchanged, "already formatted"),
        (FormatStatus::Skipped, "skipped"),
        (FormatStatus::Excluded, "excluded"),
    ];
    let parts = parts.into_iter().filter_map(|(expected, label)| {
        let file_count = statuses.iter().filter(|&&actual| actual == expected).count();
        (file_count > 0).then(|| format!("{} {label}", format_count(file_count, "file")))
    });
    parts.collect::<Vec<_>>().join(", ")
}
