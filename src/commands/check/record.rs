//! A finding with line and column positions. Its serialised form is the `json` output format.

use std::fmt::Display;
use std::ops::Range;
use std::path::Path;

use funge_core::{Source, Vector};
use funge_edit::Document;
use funge_lint::{Applicability, Rule, Severity};
use serde::{Serialize, Serializer};

use crate::input;

#[derive(Serialize)]
pub struct Record {
    pub file: String,
    #[serde(serialize_with = "as_text")]
    pub rule: Rule,
    #[serde(serialize_with = "as_text")]
    pub severity: Severity,
    pub message: String,
    #[serde(flatten)]
    pub span: Span,
    pub help: String,
    pub notes: Vec<String>,
    pub related: Vec<RelatedRecord>,
    pub unnecessary: bool,
    /// The applicability of the automatic fix, if there is one.
    pub fix: Option<FixKind>,
}

#[derive(Serialize)]
pub struct RelatedRecord {
    pub message: String,
    #[serde(flatten)]
    pub span: Span,
}

/// Lines and columns are 1-based, and `end_column` is exclusive.
#[derive(Serialize, Clone, Copy)]
pub struct Span {
    pub line: usize,
    pub column: usize,
    pub end_line: usize,
    pub end_column: usize,
    x: i64,
    y: i64,
    z: i64,
}

#[derive(Serialize, Clone, Copy, PartialEq, Eq)]
#[serde(rename_all = "lowercase")]
pub enum FixKind {
    Safe,
    Unsafe,
}

impl Record {
    pub fn from_document(path: &Path, document: &Document<'_>) -> Vec<Self> {
        let (source, findings) = (document.get_analysis().source(), document.get_findings());
        let file = format_file_name(path);
        let records = findings.iter().map(|finding| {
            let related = finding.related.iter().map(|related| RelatedRecord {
                message: related.message.clone(),
                span: Span::new(source, &related.range, related.position),
            });
            Self {
                file: file.clone(),
                rule: finding.rule,
                severity: finding.severity,
                message: finding.message.clone(),
                span: Span::new(source, &finding.range, finding.position),
                help: finding.help.clone(),
                notes: finding.notes.clone(),
                related: related.collect(),
                unnecessary: finding.is_unnecessary,
                fix: match funge_edit::get_automatic_fix(document, finding) {
                    Some(Applicability::Safe) => Some(FixKind::Safe),
                    Some(Applicability::Unsafe) => Some(FixKind::Unsafe),
                    _ => None,
                },
            }
        });
        records.collect()
    }

    /// The message, cell position, notes and help text, one per line.
    pub fn format_full_text(&self) -> String {
        let notes: String = self.notes.iter().map(|note| format!("note: {note}\n")).collect();
        format!("{}\ncell: {}\n{notes}help: {}", self.message, self.span.get_position(), self.help)
    }
}

impl Span {
    fn new(source: &Source, range: &Range<usize>, Vector { x, y, z }: Vector) -> Self {
        let start = source.get_line_column(range.start);
        let end_column = match range.is_empty() {
            true => start.column,
            false => source.get_line_column(range.end - 1).column + 1,
        };
        Self { line: start.line, column: start.column, end_line: start.line, end_column, x, y, z }
    }

    /// The span of the cell at `position`, or of the start of the text if the cell has no text.
    pub fn from_cell(source: &Source, position: Vector) -> Self {
        let range = source.get_offset(position).map_or(0..0, |offset| offset..offset + 1);
        Self::new(source, &range, position)
    }

    pub fn get_position(&self) -> Vector {
        Vector::new(self.x, self.y, self.z)
    }
}

pub fn format_file_name(path: &Path) -> String {
    if input::is_stdin(path) { "<stdin>".to_owned() } else { path.to_string_lossy().into_owned() }
}

fn as_text<S: Serializer>(value: &impl Display, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(value)
}
