//! Checking one file.

use std::path::{Path, PathBuf};

use funge_edit::{Document, Request};
use funge_lint::{Applicability, RuleSet, UncheckedCode};
use funge_project::Settings;
use miette::{IntoDiagnostic, WrapErr};

use super::record::{Record, Span, format_file_name};
use super::{Args, Format, human};
use crate::editing::{PendingChange, ProgramFile};
use crate::input::{self, SourceLoader};
use crate::terminal::format_path;

pub struct FileReport {
    pub path: PathBuf,
    pub records: Vec<Record>,
    /// The findings rendered as text. Empty unless the format is `human`.
    pub rendered_findings: Vec<u8>,
    pub unchecked: Option<UncheckedReport>,
}

pub struct UncheckedReport {
    pub file: String,
    /// The instruction at which the analysis stops.
    pub span: Span,
    pub code: UncheckedCode,
}

pub enum CheckOutcome {
    Excluded,
    Checked(Box<FileReport>),
    /// The file must be checked again after this change is written.
    Edited(Box<PendingChange>),
}

/// Checks a file, unless `edit_request` changes it.
pub fn check_file(
    path: &Path,
    loader: &SourceLoader,
    args: &Args,
    edit_request: Option<Request<'_>>,
) -> miette::Result<CheckOutcome> {
    let name = args.stdin_filename.as_deref().filter(|_| input::is_stdin(path)).unwrap_or(path);
    let settings = loader.get_settings(name)?;
    if args.force_exclude && settings.is_excluded {
        return Ok(CheckOutcome::Excluded);
    }
    let file = ProgramFile::read(loader, path, name)?;
    let document = file.create_document(select_rules(&settings, args));
    let change = edit_request.map(|request| funge_edit::compute_change(&document, request));
    let change = (change.transpose().into_diagnostic())
        .wrap_err_with(|| format!("cannot edit {}", format_path(path)))?;
    if let Some(change) = change.filter(|change| !change.is_empty()) {
        // A new `funge.toml` is created in the working directory, shared by all files under it.
        let config_entry =
            settings.get_config_entry_under(&Path::new(".").canonicalize().into_diagnostic()?);
        drop(document);
        let pending = PendingChange { config_entry, ..file.into_pending(path, change) };
        return Ok(CheckOutcome::Edited(Box::new(pending)));
    }
    create_report(name, &document, args).map(|report| CheckOutcome::Checked(Box::new(report)))
}

impl Args {
    pub(super) fn get_edit_request(&self) -> Option<Request<'static>> {
        let max_applicability =
            if self.unsafe_fixes { Applicability::Unsafe } else { Applicability::Safe };
        let fix_all = self.fix.then_some(Request::FixAll(max_applicability));
        fix_all.or(self.add_allows.then_some(Request::SuppressAll))
    }
}

fn select_rules(settings: &Settings, args: &Args) -> RuleSet {
    let (mut choice, flags) = (settings.rules, &args.rules);
    choice.apply_layer(flags.select.as_deref(), &flags.extend_select, &flags.ignore);
    choice.to_rule_set(flags.hints)
}

fn create_report(path: &Path, document: &Document<'_>, args: &Args) -> miette::Result<FileReport> {
    let (analysis, findings) = (document.get_analysis(), document.get_findings());
    let records = Record::from_document(path, document);
    let rendered_findings = match args.format {
        Format::Human if !args.statistics => {
            human::render_findings(analysis.source(), findings, &records)
        }
        _ => Ok(Vec::new()),
    };
    let rendered_findings = rendered_findings.into_diagnostic()?;
    let unchecked = funge_lint::find_unchecked_code(analysis).map(|code| UncheckedReport {
        file: format_file_name(path),
        span: Span::from_cell(analysis.source(), code.position),
        code,
    });
    Ok(FileReport { path: path.to_owned(), records, rendered_findings, unchecked })
}
