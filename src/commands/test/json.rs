//! The records of `funge test --format json`, one per line.

use std::path::Path;

use funge_core::Source;
use funge_repair::diagnosis::Note;
use serde_json::{Value, json};

use super::case::{TestOutcome, Verdict};
use crate::terminal::write_and_flush;

/// Outputs are truncated to this many bytes.
const MAX_OUTPUT_BYTES: usize = 1 << 20;

pub fn write_record(record: &Value) -> miette::Result<()> {
    // `#` occurs only in strings, where the escape keeps a CI log from reading `##[` as a command.
    let line = record.to_string().replace("##[", "#\\u0023[") + "\n";
    write_and_flush(std::io::stdout(), line.as_bytes())
}

/// The fields that identify a test.
pub fn describe_test(program: &Path, expected_path: &Path) -> Value {
    let input = Some(expected_path.with_extension("in")).filter(|path| path.exists());
    json!({
        "type": "test",
        "program": program.to_string_lossy(),
        "expected_file": expected_path.to_string_lossy(),
        "input_file": input.as_deref().map(Path::to_string_lossy),
    })
}

pub fn describe_failure(source: &Source, notes: &[Note], step: u64, outputs: [&[u8]; 2]) -> Value {
    let notes = notes.iter().map(|Note { position, message }| {
        let location = source.get_offset(*position).map(|it| source.get_line_column(it));
        json!({
            "line": location.map(|it| it.line),
            "column": location.map(|it| it.column),
            "message": message,
        })
    });
    let [expected, actual] =
        outputs.map(|bytes| String::from_utf8_lossy(&bytes[..bytes.len().min(MAX_OUTPUT_BYTES)]));
    json!({
        "step": step,
        "notes": Vec::from_iter(notes),
        "expected_output": expected,
        "actual_output": actual,
    })
}

pub fn describe_outcome(program: &Path, outcome: &TestOutcome) -> Value {
    let mut record = describe_test(program, &outcome.expected_path);
    record["verdict"] = json!(match outcome.verdict {
        Verdict::Passed => "passed",
        Verdict::Failed | Verdict::Repaired => "failed",
        Verdict::Blessed => "blessed",
        Verdict::Skipped => "skipped",
    });
    record["report"] = json!(strip_colours(&outcome.report));
    record["failure"] = json!(outcome.failure);
    record
}

pub fn describe_repair(program: &Path, report: &str, is_applied: bool) -> Value {
    json!({
        "type": "repair",
        "program": program.to_string_lossy(),
        "is_applied": is_applied,
        "report": strip_colours(report),
    })
}

fn strip_colours(text: &str) -> String {
    anstream::adapter::strip_str(text).to_string()
}
