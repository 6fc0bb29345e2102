//! Formatting one file, or standard input.

use std::io::IsTerminal;
use std::path::Path;

use funge_core::Source;
use funge_core::vm::messages;
use funge_edit::{FormatOptions, Request};

use super::Args;
use crate::diff::{self, LineAlignment};
use crate::editing::{self, ProgramFile};
use crate::input::{self, SourceLoader};
use crate::terminal::format_path;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FormatStatus {
    Changed,
    Unchanged,
    Skipped,
    Excluded,
}

pub struct FormatOutcome {
    pub status: FormatStatus,
    /// Written to standard output unmodified.
    pub output: Vec<u8>,
    pub coloured_output: String,
    /// Written to standard error.
    pub messages: Vec<String>,
}

pub fn format_file(
    path: &Path,
    loader: &SourceLoader,
    args: &Args,
) -> miette::Result<FormatOutcome> {
    let is_stdin = input::is_stdin(path);
    let settings_path = args.stdin_filename.as_deref().filter(|_| is_stdin).unwrap_or(path);
    let name = format_path(settings_path);
    let file = ProgramFile::read(loader, path, settings_path)?;
    let mut outcome = FormatOutcome {
        status: FormatStatus::Skipped,
        output: Vec::new(),
        coloured_output: String::new(),
        messages: Vec::new(),
    };
    let is_filter = is_stdin && args.is_write_mode();
    if is_filter {
        outcome.output = file.contents.clone();
    }
    if args.force_exclude && file.environment.settings.is_excluded {
        return Ok(FormatOutcome { status: FormatStatus::Excluded, ..outcome });
    }
    let options = FormatOptions { strip_dead: args.strip_dead, compact: args.compact };
    let change =
        funge_edit::compute_change(&file.create_default_document(), Request::Format(options));
    let change = match change {
        Ok(change) => change,
        Err(error) => {
            outcome.messages.push(format!("{name}: skipped: {error}"));
            return Ok(outcome);
        }
    };
    outcome.messages.extend(change.skipped_edits.iter().map(|skipped| {
        let location = skipped
            .position
            .map(|position| messages::format_location(&name, &change.source, position));
        format!("{}: {skipped}", location.as_ref().unwrap_or(&name))
    }));
    let Some(formatted) = &change.file_contents else {
        return Ok(FormatOutcome { status: FormatStatus::Unchanged, ..outcome });
    };
    if is_filter {
        outcome.output = formatted.clone();
    } else if args.diff {
        outcome.add_diff(&name, &file.contents, &file.source, formatted, args);
    } else if args.check {
        outcome.output = format!("would format {name}\n").into();
    } else {
        editing::commit_changes(&[&file.into_pending(path, change)])?;
    }
    Ok(FormatOutcome { status: FormatStatus::Changed, ..outcome })
}

impl FormatOutcome {
    fn add_diff(
        &mut self,
        name: &str,
        file: &[u8],
        source: &Source,
        formatted: &[u8],
        args: &Args,
    ) {
        let is_utf16 = !file.ends_with(source.bytes());
        if is_utf16 {
            self.output.extend(format!("would convert {name} from UTF-16 to UTF-8\n").bytes());
        }
        let old = if is_utf16 { source.bytes() } else { file };
        if old == formatted {
            return;
        }
        self.output.extend(format!("--- {name}\t\n+++ {name}\t\n").bytes());
        let pairing = if args.compact { LineAlignment::Myers } else { LineAlignment::ByLineNumber };
        match std::io::stdout().is_terminal() {
            true => {
                self.coloured_output = diff::format_coloured(old, formatted, pairing, usize::MAX)
            }
            false => self.output.extend(diff::format_patch(old, formatted, pairing)),
        }
    }
}
