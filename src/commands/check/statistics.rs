//! `funge check --statistics`: the findings counted by rule.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io::{self, Write};

use funge_core::syntax::text::format_count;
use funge_lint::{Rule, Severity};
use serde::Serialize;

use super::file::FileReport;

#[derive(Serialize)]
pub struct RuleStatistics {
    rule: &'static str,
    severity: &'static str,
    count: usize,
    files: usize,
}

/// Sorted by descending finding count, then by rule name.
pub fn count_findings(reports: &[FileReport]) -> Vec<RuleStatistics> {
    let mut files_by_rule: BTreeMap<Rule, Vec<usize>> = BTreeMap::new();
    for (file_index, report) in reports.iter().enumerate() {
        report
            .records
            .iter()
            .for_each(|record| files_by_rule.entry(record.rule).or_default().push(file_index));
    }
    let statistics = files_by_rule.into_iter().map(|(rule, files)| RuleStatistics {
        rule: rule.name(),
        severity: Severity::from_rule(rule).name(),
        count: files.len(),
        files: files.chunk_by(PartialEq::eq).count(),
    });
    let mut statistics: Vec<_> = statistics.collect();
    statistics.sort_by_key(|entry| (Reverse(entry.count), entry.rule));
    statistics
}

pub fn write_table(out: &mut impl Write, statistics: &[RuleStatistics]) -> io::Result<()> {
    let digit_count = statistics.first().map_or(0, |entry| entry.count.to_string().len());
    let width = statistics.iter().map(|entry| entry.rule.len()).max().unwrap_or(0);
    statistics.iter().try_for_each(
        |RuleStatistics { rule, severity, count: finding_count, files }| {
            writeln!(
                out,
                "{finding_count:digit_count$}  {rule:width$}  {severity:7}  in {}",
                format_count(*files, "file")
            )
        },
    )
}
