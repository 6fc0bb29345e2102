//! Line diffs of arbitrary bytes, in `patch` format or human-readable format.

use std::fmt::Write;
use std::time::{Duration, Instant};

use anstyle::{AnsiColor, Style};
use funge_core::syntax::text::escape_controls;
use similar::udiff::UnifiedHunkHeader;
use similar::{Algorithm, ChangeTag, DiffOp};

use crate::ci_log::{escape_ci_command_bytes, escape_ci_commands, is_workflow_command};

const CONTEXT_LINES: usize = 3;
/// After this timeout the diff is still correct, but may not be minimal.
const DIFF_TIMEOUT: Duration = Duration::from_millis(500);
/// The number of bytes displayed per line in the human-readable format.
const MAX_LINE_BYTES: usize = 200;

/// How the lines of the old and new texts are aligned.
#[derive(Clone, Copy)]
pub enum LineAlignment {
    /// Assumes that no line has moved. Runs in linear time regardless of the number of changes.
    ByLineNumber,
    Myers,
}

enum DiffLine<'a> {
    Header(String),
    /// Includes the line terminator, if any.
    Text(ChangeTag, &'a [u8]),
}

/// Formats unified diff hunks. Bytes are unchanged, except that terminal control characters and CI
/// commands are escaped.
pub fn format_patch(old: &[u8], new: &[u8], alignment: LineAlignment) -> Vec<u8> {
    let mut patch = Vec::new();
    for line in compute_diff_lines(old, new, alignment) {
        match line {
            DiffLine::Header(header) => patch.extend(format!("{header}\n").bytes()),
            DiffLine::Text(tag, text) => {
                patch.extend(tag.to_string().bytes());
                // A CI runner ignores the leading space of a context line.
                if tag == ChangeTag::Equal && is_workflow_command(text) {
                    patch.push(b'\\');
                }
                for chunk in text.utf8_chunks() {
                    for part in chunk.valid().split_inclusive(['\t', '\r', '\n']) {
                        let content = part.trim_end_matches(['\t', '\r', '\n']);
                        patch.extend(escape_controls(content).bytes());
                        patch.extend(part[content.len()..].bytes());
                    }
                    patch.extend(chunk.invalid());
                }
                if !text.ends_with(b"\n") {
                    patch.extend(b"\n\\ No newline at end of file\n");
                }
            }
        }
    }
    escape_ci_command_bytes(&patch)
}

/// Formats at most `max_lines` of coloured hunks, with non-printing differences made visible.
pub fn format_coloured(
    old: &[u8],
    new: &[u8],
    alignment: LineAlignment,
    max_lines: usize,
) -> String {
    let lines = compute_diff_lines(old, new, alignment);
    // Long lines are truncated to start shortly before the first difference.
    let common_prefix_len = old.iter().zip(new).take_while(|(old, new)| old == new).count();
    let column = old[..common_prefix_len].iter().rev().take_while(|&&byte| byte != b'\n').count();
    let start_column =
        if column < MAX_LINE_BYTES * 3 / 4 { 0 } else { column - MAX_LINE_BYTES / 4 };
    let mut output = String::new();
    for line in lines.iter().take(max_lines) {
        let (style, text) = match *line {
            DiffLine::Header(ref header) => (AnsiColor::Cyan.on_default(), header.clone()),
            DiffLine::Text(tag, text) => {
                (get_style(tag), format!("{tag}│{}", escape_line(tag, text, start_column)))
            }
        };
        _ = writeln!(output, "{style}{text}{style:#}");
    }
    if lines.len() > max_lines {
        _ = writeln!(output, "… and {} more lines", lines.len() - max_lines);
    }
    escape_ci_commands(output)
}

fn compute_diff_lines<'a>(
    old: &'a [u8],
    new: &'a [u8],
    alignment: LineAlignment,
) -> Vec<DiffLine<'a>> {
    let split = |text: &'a [u8]| text.split_inclusive(|&byte| byte == b'\n').collect::<Vec<_>>();
    let (old, new) = (split(old), split(new));
    let deadline = Some(Instant::now() + DIFF_TIMEOUT);
    let operations = match alignment {
        LineAlignment::ByLineNumber => align_by_line_number(&old, &new),
        LineAlignment::Myers => {
            similar::capture_diff_slices_deadline(Algorithm::Myers, &old, &new, deadline)
        }
    };
    let mut lines = Vec::new();
    for hunk in similar::group_diff_ops(operations, CONTEXT_LINES) {
        lines.push(DiffLine::Header(UnifiedHunkHeader::new(&hunk).to_string()));
        let changes = hunk.iter().flat_map(|operation| operation.iter_changes(&old, &new));
        lines.extend(changes.map(|change| DiffLine::Text(change.tag(), change.value())));
    }
    lines
}

fn align_by_line_number(old: &[&[u8]], new: &[&[u8]]) -> Vec<DiffOp> {
    let are_equal =
        Vec::from_iter((0..old.len().max(new.len())).map(|index| old.get(index) == new.get(index)));
    let mut end = 0;
    let operations = are_equal.chunk_by(PartialEq::eq).map(|run| {
        let start = end;
        end += run.len();
        let (old_index, new_index) = (start.min(old.len()), start.min(new.len()));
        let (old_len, new_len) = (end.min(old.len()) - old_index, end.min(new.len()) - new_index);
        match run[0] {
            true => DiffOp::Equal { old_index, new_index, len: run.len() },
            false => DiffOp::Replace { old_index, old_len, new_index, new_len },
        }
    });
    operations.collect()
}

fn get_style(tag: ChangeTag) -> Style {
    match tag {
        ChangeTag::Delete => AnsiColor::Red.on_default(),
        ChangeTag::Insert => AnsiColor::Green.on_default(),
        ChangeTag::Equal => Style::new(),
    }
}

fn escape_line(tag: ChangeTag, line: &[u8], start_column: usize) -> String {
    let text = line.strip_suffix(b"\n").unwrap_or(line);
    let (start, end) =
        (start_column.min(text.len()), (start_column + MAX_LINE_BYTES).min(text.len()));
    let mut output = String::from(if start > 0 { "…" } else { "" });
    for chunk in text[start..end].utf8_chunks() {
        let valid = escape_controls(chunk.valid()).replace('\u{feff}', "\\u{feff}");
        _ = write!(output, "{valid}{}", chunk.invalid().escape_ascii());
    }
    if end < text.len() {
        return output + "…";
    }
    if tag == ChangeTag::Equal {
        return output;
    }
    let content = output.trim_end_matches(' ');
    let suffix = if line.ends_with(b"\n") { "" } else { " (no newline)" };
    format!("{content}{}{suffix}", "·".repeat(output.len() - content.len()))
}
