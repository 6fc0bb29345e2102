//! The linter's findings as LSP diagnostics.

use std::fmt::Display;
use std::ops::Range;

use funge_core::analysis::{Analysis, CellClass};
use funge_lint::{Diagnostic as Finding, Rule, Severity};
use tower_lsp::lsp_types::{
    Diagnostic, DiagnosticRelatedInformation, DiagnosticSeverity, DiagnosticTag, Location,
    NumberOrString,
};

use crate::config;
use crate::revision::Revision;

/// More diagnostics slow editors down. Dead cells past the limit are still coloured as comments.
const MAX_DIAGNOSTICS: usize = 5000;
const DIAGNOSTIC_SOURCE: &str = "funge";

/// Sorted by descending severity with dead code last, since VS Code renders only the first 500.
pub(crate) fn build_diagnostics(
    revision: &Revision,
    analysis: &Analysis,
    findings: &[Finding],
) -> Vec<Diagnostic> {
    if let Some(error) = &revision.config_error {
        let cause = config::get_error_location(&revision.uri, error).map(|location| {
            vec![DiagnosticRelatedInformation { location, message: error.reason.clone() }]
        });
        return vec![Diagnostic {
            severity: Some(DiagnosticSeverity::INFORMATION),
            related_information: cause,
            ..create_failure(format!("{} has an error", error.path.display()))
        }];
    }
    let mut problems: Vec<&Finding> =
        findings.iter().filter(|it| it.rule != Rule::DeadCells).collect();
    problems.sort_by_key(|finding| std::cmp::Reverse(finding.severity));
    let problems = problems.into_iter().map(|finding| convert_finding(revision, finding));

    let dead_code =
        find_dead_ranges(analysis, findings).into_iter().map(|(finding, offsets)| Diagnostic {
            range: revision.positions.to_range(offsets),
            severity: Some(DiagnosticSeverity::HINT),
            code: Some(NumberOrString::String(finding.rule.to_string())),
            source: Some(DIAGNOSTIC_SOURCE.to_owned()),
            message: finding.message.clone(),
            tags: Some(vec![DiagnosticTag::UNNECESSARY]),
            ..Default::default()
        });
    problems.chain(dead_code).take(MAX_DIAGNOSTICS).collect()
}

pub(crate) fn convert_finding(revision: &Revision, finding: &Finding) -> Diagnostic {
    let related = finding.related.iter().map(|related| DiagnosticRelatedInformation {
        location: Location::new(
            revision.uri.clone(),
            revision.positions.to_range(related.range.clone()),
        ),
        message: related.message.clone(),
    });
    let help = (!finding.help.is_empty()).then(|| format!("help: {}", finding.help));
    let lines = std::iter::once(&finding.message).chain(&finding.notes).chain(&help);
    Diagnostic {
        range: revision.positions.to_range(finding.range.clone()),
        severity: Some(match finding.severity {
            Severity::Error => DiagnosticSeverity::ERROR,
            Severity::Warning => DiagnosticSeverity::WARNING,
            Severity::Hint => DiagnosticSeverity::HINT,
        }),
        code: Some(NumberOrString::String(finding.rule.to_string())),
        source: Some(DIAGNOSTIC_SOURCE.to_owned()),
        message: lines.map(String::as_str).collect::<Vec<_>>().join("\n"),
        related_information: (!finding.related.is_empty()).then(|| related.collect()),
        ..Default::default()
    }
}

/// A diagnostic that replaces all findings, so that no stale dead-code range stays visible.
pub(crate) fn create_failure(reason: impl Display) -> Diagnostic {
    Diagnostic {
        severity: Some(DiagnosticSeverity::ERROR),
        source: Some(DIAGNOSTIC_SOURCE.to_owned()),
        message: format!("this file is not checked: {reason}"),
        ..Default::default()
    }
}

/// The dead ranges, merged where they have the same message and only unused blanks separate them.
fn find_dead_ranges<'a>(
    analysis: &Analysis,
    findings: &'a [Finding],
) -> Vec<(&'a Finding, Range<usize>)> {
    let source = analysis.source();
    let is_unused = |offset: usize| {
        source.get_position(offset).is_none_or(|cell| {
            source.bytes()[offset] == b' ' && analysis.classify_cell(cell) == CellClass::Blank
        })
    };
    let dead = findings.iter().filter(|finding| finding.is_unnecessary);
    // A finding's range may include a blank that a path crosses, which is not dead.
    let mut ranges = Vec::new();
    for (finding, range) in dead.flat_map(|it| it.ranges().map(move |range| (it, range))) {
        let mut start = range.start;
        for word in source.bytes()[range.clone()].split(|&byte| byte == b' ') {
            ranges.extend((!word.is_empty()).then_some((finding, start..start + word.len())));
            start += word.len() + 1;
        }
    }
    ranges.sort_by_key(|(_, range)| range.start);
    ranges.dedup_by(|(finding, next), (previous, range)| {
        let should_merge =
            finding.message == previous.message && (range.end..next.start).all(is_unused);
        if should_merge {
            range.end = range.end.max(next.end);
        }
        should_merge
    });
    ranges
}
