//! The summary printed at the end of `funge check`.

use std::cmp::Reverse;
use std::fmt;

use funge_core::syntax::text::format_count;
use funge_lint::{Rule, Severity, UncheckedCode};

use super::file::FileReport;
use super::record::FixKind;
use crate::input;
use crate::terminal::format_path;

/// The maximum number of files with unchecked code that the summary lists.
const MAX_LISTED_FILES: usize = 5;

#[derive(Default)]
pub struct Summary {
    /// Whether finding, reading or writing any file failed.
    pub has_failed: bool,
    file_count: usize,
    /// Indexed by `Severity`.
    finding_counts: [usize; 3],
    pub fix_count: usize,
    safe_fix_count: usize,
    unsafe_fix_count: usize,
    /// The rule of the first finding with the highest severity.
    most_severe_rule: Option<Rule>,
    /// The files in which the analysis may have missed paths.
    unchecked_files: Vec<(String, UncheckedCode)>,
}

impl Summary {
    pub fn new(has_failed: bool) -> Self {
        Self { has_failed, ..Self::default() }
    }

    pub fn add_report(&mut self, report: &FileReport) {
        self.file_count += 1;
        let get_name = || match input::is_stdin(&report.path) {
            true => "<stdin>".to_owned(),
            false => format_path(&report.path),
        };
        self.unchecked_files
            .extend(report.unchecked.as_ref().map(|it| (get_name(), it.code.clone())));
        for record in &report.records {
            if self.get_max_severity() < Some(record.severity) {
                self.most_severe_rule = Some(record.rule);
            }
            self.finding_counts[record.severity as usize] += 1;
            self.safe_fix_count += usize::from(record.fix == Some(FixKind::Safe));
            self.unsafe_fix_count += usize::from(record.fix == Some(FixKind::Unsafe));
        }
    }

    pub fn get_max_severity(&self) -> Option<Severity> {
        self.most_severe_rule.map(Severity::from_rule)
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write_findings(f)?;
        let mut unchecked: Vec<_> = self.unchecked_files.iter().collect();
        unchecked.sort_by_key(|(_, unchecked)| Reverse(unchecked.cell_count));
        for (file, unchecked) in unchecked.iter().take(MAX_LISTED_FILES) {
            writeln!(f, "In {file}, {unchecked}.")?;
        }
        match unchecked.len().saturating_sub(MAX_LISTED_FILES) {
            0 => Ok(()),
            omitted_count => {
                let files = format_count(omitted_count, "more file");
                writeln!(f, "Some code is unchecked in {files}; check one file to see the cause.")
            }
        }
    }
}

impl Summary {
    fn write_findings(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.file_count, self.has_failed) {
            (0, true) => return Ok(()),
            (0, false) => return writeln!(f, "Found no programs to check."),
            _ => write!(f, "Checked {}: ", format_count(self.file_count, "file"))?,
        }
        if self.fix_count > 0 {
            write!(f, "{} fixed, ", self.fix_count)?;
        }
        let Some(most_severe_rule) = self.most_severe_rule else {
            return writeln!(f, "no findings.");
        };
        let severities = [Severity::Error, Severity::Warning, Severity::Hint].into_iter();
        let counts = severities.filter(|&it| self.finding_counts[it as usize] > 0);
        let counts: Vec<_> =
            counts.map(|it| format_count(self.finding_counts[it as usize], it.name())).collect();
        writeln!(f, "{}. For more, try `funge explain {most_severe_rule}`.", counts.join(", "))?;
        if self.safe_fix_count > 0 {
            writeln!(f, "`--fix` can resolve {}.", self.safe_fix_count)?;
        }
        if self.unsafe_fix_count > 0 {
            let total = self.safe_fix_count + self.unsafe_fix_count;
            writeln!(f, "`--fix --unsafe-fixes` may resolve {total}, and changes behaviour.")?;
        }
        Ok(())
    }
}
