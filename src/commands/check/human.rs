//! The `human` format: renders each finding with an annotated source excerpt.

use std::collections::BTreeMap;

use codespan_reporting::diagnostic::{self, Label};
use codespan_reporting::files::Error;
use codespan_reporting::term::{self, termcolor};
use funge_core::Source;
use funge_core::syntax::text::{escape_controls, format_count};
use funge_lint::{Diagnostic, Rule, Severity};

use super::excerpt::Excerpt;
use super::record::Record;

/// The line limit per finding, which may span a million rows.
const MAX_RENDERED_LINES: usize = 6;
/// The limit per rule and file. Further findings are only counted.
const MAX_RENDERED_FINDINGS: usize = 20;

/// Renders one file's `findings` with ANSI colours, which the output stream may strip.
pub fn render_findings(
    source: &Source,
    findings: &[Diagnostic],
    records: &[Record],
) -> Result<Vec<u8>, Error> {
    let mut out = Vec::new();
    let mut counts_by_rule: BTreeMap<Rule, usize> = BTreeMap::new();
    for (finding, record) in findings.iter().zip(records) {
        let finding_count = counts_by_rule.entry(finding.rule).or_default();
        *finding_count += 1;
        if *finding_count <= MAX_RENDERED_FINDINGS {
            render_finding(&mut out, source, finding, record)?;
        }
    }
    for (rule, finding_count) in counts_by_rule
        .into_iter()
        .filter(|&(_, finding_count)| finding_count > MAX_RENDERED_FINDINGS)
    {
        let (name, omitted) =
            (escape_controls(&records[0].file), finding_count - MAX_RENDERED_FINDINGS);
        let omitted = format_count(omitted, &format!("more {rule} finding"));
        out.extend(format!("{name} has {omitted}, which `--format concise` lists.\n\n").bytes());
    }
    Ok(out)
}

fn render_finding(
    out: &mut Vec<u8>,
    source: &Source,
    finding: &Diagnostic,
    record: &Record,
) -> Result<(), Error> {
    let lines = finding
        .extra_ranges
        .chunk_by(|a, b| source.get_line_index(a.start) == source.get_line_index(b.start));
    let extra_ranges: Vec<_> = lines.take(MAX_RENDERED_LINES - 1).flatten().collect();
    let related = finding.related.iter().map(|related| &related.range);
    let ranges = std::iter::once(&finding.range).chain(extra_ranges.iter().copied()).chain(related);
    let name = escape_controls(&record.file);
    let excerpt = Excerpt::new(source, &name, &ranges.map(|it| it.start).collect::<Vec<_>>());

    let label = match finding.label.as_str() {
        "" => format!("at {}", finding.position),
        label => format!("at {}: {label}", finding.position),
    };
    let primary =
        excerpt.map_range(&finding.range).map(|it| Label::primary((), it).with_message(label));
    let create_secondary = |range| Some(Label::secondary((), excerpt.map_range(range)?));
    let mut labels: Vec<_> =
        primary.into_iter().chain(extra_ranges.into_iter().filter_map(create_secondary)).collect();
    let mut notes = Vec::new();
    for (related, related_record) in finding.related.iter().zip(&record.related) {
        let (message, span) = (&related.message, related_record.span);
        match create_secondary(&related.range).filter(|_| !related.range.is_empty()) {
            Some(label) => labels.push(label.with_message(message)),
            None => notes.push(format!(
                "note: {}:{} {}: {message}",
                span.line,
                span.column,
                span.get_position()
            )),
        }
    }
    notes.extend(finding.notes.iter().map(|note| format!("note: {note}")));
    notes.push(format!("help: {}", finding.help));

    let severity = match finding.severity {
        Severity::Error => diagnostic::Severity::Error,
        Severity::Warning => diagnostic::Severity::Warning,
        Severity::Hint => diagnostic::Severity::Help,
    };
    let report = diagnostic::Diagnostic::new(severity)
        .with_code(finding.rule)
        .with_message(&finding.message)
        .with_labels(labels)
        .with_notes(notes);
    let mut writer = termcolor::Ansi::new(Vec::new());
    term::emit_to_write_style(&mut writer, &term::Config::default(), &excerpt, &report)?;
    let mut text = String::from_utf8_lossy(writer.get_ref()).into_owned();
    if finding.severity == Severity::Hint {
        // codespan-reporting has no "hint" severity.
        text = text.replacen("help", "hint", 1);
    }
    out.extend(text.bytes());
    Ok(())
}
