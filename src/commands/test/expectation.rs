//! The input, expected output and expected status of one test, and their comparison with a run.

use std::borrow::Cow;
use std::fmt::Write;
use std::io::ErrorKind;
use std::path::Path;

use funge_core::Text;
use miette::{IntoDiagnostic, WrapErr};

use crate::terminal::format_path;
use crate::{diff, writer};

/// The maximum size of a test's input or output.
pub const MAX_DATA_BYTES: usize = 64 << 20;
/// A program is stopped once its output exceeds the longest passing output by this many bytes.
const EXCESS_OUTPUT_BYTES: usize = 64 << 10;
const MAX_DIFF_LINES: usize = 40;

pub struct Expectation<'a> {
    /// `NAME.out` or `NAME.expected`, which need not exist.
    pub path: &'a Path,
    pub input: Vec<u8>,
    output: Option<Vec<u8>>,
    status: u8,
    is_exact: bool,
}

impl<'a> Expectation<'a> {
    /// Fails if a test file is a symbolic link to a target outside `searched_directory`.
    pub fn read(path: &'a Path, searched_directory: &Path, is_exact: bool) -> miette::Result<Self> {
        for path in [path, &path.with_extension("in"), &path.with_extension("status")] {
            (funge_project::check_link_target(path, searched_directory).into_diagnostic())
                .wrap_err_with(|| format!("cannot use {}", format_path(path)))?;
        }
        let input = read_optional_file(&path.with_extension("in"))?.unwrap_or_default();
        let input = normalize_text(&input, is_exact).into_owned();
        let output =
            read_optional_file(path)?.map(|output| normalize_text(&output, is_exact).into_owned());
        let status = read_status(&path.with_extension("status"))?;
        Ok(Self { path, input, output, status, is_exact })
    }

    /// The output size above which a run cannot pass. It allows for a CRLF at each line end.
    pub fn get_max_output_bytes(&self) -> usize {
        self.output.as_ref().map_or(MAX_DATA_BYTES, |it| 2 * it.len() + EXCESS_OUTPUT_BYTES)
    }

    pub fn is_satisfied_by(&self, output: &[u8], status: u8) -> bool {
        self.has_output(output) && self.status == status
    }

    /// Whether a run that has printed `output` so far can still pass.
    pub fn starts_with(&self, output: &[u8]) -> bool {
        self.get_output().starts_with(&normalize_text(output, self.is_exact))
    }

    pub fn get_output(&self) -> &[u8] {
        self.output.as_deref().unwrap_or_default()
    }

    /// `None` if no output has been recorded yet.
    pub fn to_test(&self) -> Option<funge_repair::Test> {
        Some(funge_repair::Test {
            input: self.input.clone(),
            expected_output: self.output.clone()?,
            expected_status: self.status,
            accepts_crlf: !self.is_exact,
        })
    }

    /// Writes `output` and `status` if they differ from the expected ones. Status 0 needs no file.
    pub fn bless(&mut self, output: &[u8], status: u8) -> miette::Result<()> {
        let (status_path, status_text) =
            (self.path.with_extension("status"), format!("{status}\n"));
        let output_file = (!self.has_output(output)).then_some((self.path, Some(output)));
        let status_file = (self.status != status)
            .then(|| (&*status_path, (status != 0).then_some(status_text.as_bytes())));
        writer::write_files(&Vec::from_iter(output_file.into_iter().chain(status_file)))?;
        (self.output, self.status) =
            (Some(normalize_text(output, self.is_exact).into_owned()), status);
        Ok(())
    }

    /// An indented diff of expected and actual results. `status` is `None` for a stopped run.
    pub fn format_differences(&self, output: &[u8], status: Option<u8>) -> String {
        let mut report = String::new();
        if let Some(status) = status.filter(|&it| it != self.status) {
            let (expected, file) = (self.status, format_path(&self.path.with_extension("status")));
            _ = write!(report, "  exit status {status}, expected {expected}");
            _ = match expected {
                0 => writeln!(report, "; if intended, write {status} to {file}"),
                _ => writeln!(report, " from {file}"),
            };
        }
        let expected = self.get_output();
        let actual = normalize_text(output, self.is_exact);
        let changes =
            diff::format_coloured(expected, &actual, diff::LineAlignment::Myers, MAX_DIFF_LINES);
        if !changes.is_empty() {
            _ = writeln!(report, "  - {}\n  + actual output", format_path(self.path));
            changes.lines().for_each(|line| _ = writeln!(report, "  {line}"));
        }
        report
    }

    fn has_output(&self, output: &[u8]) -> bool {
        self.output.as_deref() == Some(&normalize_text(output, self.is_exact))
    }
}

/// `None` if there is no such file.
fn read_optional_file(path: &Path) -> miette::Result<Option<Vec<u8>>> {
    let result = match funge_project::read_file(path, MAX_DATA_BYTES as u64) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    };
    result.into_diagnostic().wrap_err_with(|| format!("cannot read {}", format_path(path)))
}

/// An exit status is truncated to its low byte, so -1 and 255 are equal.
fn read_status(path: &Path) -> miette::Result<u8> {
    let Some(bytes) = read_optional_file(path)? else { return Ok(0) };
    let text = Text::decode(bytes).ok();
    let number = text.and_then(|it| str::from_utf8(it.bytes()).ok()?.trim().parse::<i64>().ok());
    number.map(|status| status as u8).ok_or_else(|| {
        miette::miette!("cannot use {}: expected one integer, the exit status", format_path(path))
    })
}

fn normalize_text(bytes: &[u8], is_exact: bool) -> Cow<'_, [u8]> {
    if is_exact { bytes.into() } else { funge_repair::normalize_text(bytes) }
}
