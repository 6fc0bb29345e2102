//! SARIF 2.1.0, for code scanning.

use std::ffi::OsStr;
use std::path::Path;

use funge_lint::{Rule, Severity, manual};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use serde_json::{Value, json};
use url::Url;

use super::file::FileReport;
use super::record::{Record, Span};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

pub fn create_log(reports: &[FileReport], has_failed: bool) -> Value {
    let working_directory = std::env::current_dir().unwrap_or_default();
    let results = reports.iter().flat_map(|report| {
        let uri = create_uri(&report.path, &working_directory);
        report.records.iter().map(move |record| create_result(&uri, record))
    });
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": {
                "name": "funge",
                "semanticVersion": env!("CARGO_PKG_VERSION"),
                "rules": Rule::ALL.iter().map(|&rule| create_descriptor(rule)).collect::<Value>(),
            } },
            "invocations": [{ "executionSuccessful": !has_failed }],
            "columnKind": "unicodeCodePoints",
            "newlineSequences": ["\r\n", "\n", "\r"],
            "results": results.collect::<Value>(),
        }],
    })
}

fn create_descriptor(rule: Rule) -> Value {
    let page = manual::get_page(rule);
    let first_paragraph = page.details.split("\n\n").next().unwrap_or_default().replace('\n', " ");
    json!({
        "id": rule.name(),
        "shortDescription": { "text": escape_braces(page.summary) },
        "fullDescription": { "text": escape_braces(&format!("{} {first_paragraph}", page.summary)) },
        "help": { "text": escape_braces(page.details), "markdown": escape_braces(&manual::render_markdown(rule)) },
        "defaultConfiguration": { "level": get_level(Severity::from_rule(rule)) },
    })
}

fn create_result(uri: &str, record: &Record) -> Value {
    let related = record.related.iter().enumerate().map(|(id, related)| {
        json!({
            "id": id,
            "message": create_message(&related.message),
            "physicalLocation": create_location(uri, related.span),
        })
    });
    json!({
        "ruleId": record.rule.name(),
        "ruleIndex": record.rule as usize,
        "level": get_level(record.severity),
        "message": create_message(&record.format_full_text()),
        "locations": [{ "physicalLocation": create_location(uri, record.span) }],
        "relatedLocations": related.collect::<Value>(),
    })
}

fn create_location(uri: &str, span: Span) -> Value {
    json!({
        "artifactLocation": { "uri": uri },
        "region": {
            "startLine": span.line,
            "startColumn": span.column,
            "endLine": span.end_line,
            "endColumn": span.end_column,
        },
    })
}

fn get_level(severity: Severity) -> &'static str {
    match severity {
        Severity::Hint => "note",
        _ => severity.name(),
    }
}

/// In a SARIF message, single braces delimit a placeholder.
fn escape_braces(text: &str) -> String {
    text.replace('{', "{{").replace('}', "}}")
}

/// Also escapes link syntax, because `text` may quote source code that contains `[a](b)`.
fn create_message(text: &str) -> Value {
    json!({ "text": escape_braces(text).replace("](", "\\](") })
}

/// Relative if `path` is under `working_directory`, so that it resolves in another checkout.
fn create_uri(path: &Path, working_directory: &Path) -> String {
    let path = path.strip_prefix(working_directory).unwrap_or(path);
    if path.has_root() {
        // A file URI must have no `..`.
        let canonical = path.canonicalize().unwrap_or_else(|_| working_directory.join(path));
        if let Ok(uri) = Url::from_file_path(canonical) {
            return uri.into();
        }
    }
    let encode =
        |component: &OsStr| percent_encode(component.as_encoded_bytes(), RESERVED).to_string();
    path.iter().map(encode).collect::<Vec<_>>().join("/")
}
