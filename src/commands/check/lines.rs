//! The output formats with one line per finding.

use std::io::{self, Write};
use std::path::{Component, MAIN_SEPARATOR, Path, PathBuf};
use std::sync::LazyLock;

use anstyle::{AnsiColor, Style};
use funge_core::syntax::text::escape_controls;
use funge_lint::Severity;

use super::file::UncheckedReport;
use super::record::{Record, Span};

/// Writes `file:line:column: severity[rule]: message`, the format that editors parse.
pub fn write_concise(out: &mut impl Write, record: &Record) -> io::Result<()> {
    let Record { rule, severity, message, span, .. } = record;
    let colour = match severity {
        Severity::Error => AnsiColor::Red,
        Severity::Warning => AnsiColor::Yellow,
        Severity::Hint => AnsiColor::Cyan,
    };
    let (bold, level) = (Style::new().bold(), colour.on_default().bold());
    let file = escape_controls(&record.file);
    // In a CI log, a line that starts with `::` is a command.
    let prefix = if file.trim_start().starts_with("::") { "./" } else { "" };
    write!(out, "{bold}{prefix}{file}:{}:{}:{bold:#} ", span.line, span.column)?;
    writeln!(out, "{level}{severity}[{rule}]:{level:#} {message}")
}

/// Writes a workflow command, which GitHub Actions displays as an annotation on the line.
pub fn write_github(out: &mut impl Write, record: &Record) -> io::Result<()> {
    let level = match record.severity {
        Severity::Hint => "notice",
        severity => severity.name(),
    };
    write_annotation(
        out,
        level,
        record.rule.name(),
        &record.file,
        record.span,
        &record.format_full_text(),
    )
}

/// Writes a notice at the instruction where the analysis stops.
pub fn write_github_unchecked(out: &mut impl Write, report: &UncheckedReport) -> io::Result<()> {
    let UncheckedReport { file, span, code } = report;
    write_annotation(out, "notice", "unchecked code", file, *span, &code.to_string())
}

fn write_annotation(
    out: &mut impl Write,
    level: &str,
    title: &str,
    path: &str,
    Span { line, column, end_line, end_column, .. }: Span,
    message: &str,
) -> io::Result<()> {
    let file = escape_data(&to_repository_path(path));
    let file = escape_controls(&file).replace(':', "%3A").replace(',', "%2C");
    // The log displays only the message, so the message repeats the location.
    let text = format!("{}:{line}:{column}: {message}", escape_controls(path));
    writeln!(
        out,
        "::{level} file={file},line={line},col={column},endLine={end_line},endColumn={end_column},\
         title=funge ({title})::{}",
        escape_data(&text),
    )
}

/// GitHub resolves `file` against the repository root, not the step's working directory.
fn to_repository_path(file: &str) -> String {
    static RELATIVE_WORKING_DIRECTORY: LazyLock<PathBuf> = LazyLock::new(|| {
        let working_directory = std::env::current_dir().unwrap_or_default();
        let root = working_directory.ancestors().find(|directory| directory.join(".git").exists());
        root.and_then(|root| working_directory.strip_prefix(root).ok())
            .map(Path::to_owned)
            .unwrap_or_default()
    });
    let mut path = PathBuf::new();
    for component in RELATIVE_WORKING_DIRECTORY.join(file).components() {
        match component {
            Component::ParentDir if path.file_name().is_some() => _ = path.pop(),
            _ => path.push(component),
        }
    }
    path.to_string_lossy().replace(MAIN_SEPARATOR, "/")
}

fn escape_data(text: &str) -> String {
    text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")
}
