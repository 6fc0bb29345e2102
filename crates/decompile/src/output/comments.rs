//! Finds the author's comments, and places each beside a statement of its row.

use std::collections::BTreeMap;

use funge_core::analysis::CellClass;
use funge_core::syntax::text::escape_controls;
use funge_core::syntax::{directives, prose};

use super::Line;
use crate::Decompilation;

const MAX_COMMENT_LENGTH: usize = 200;

/// The prose in each row that is neither code nor data, by layer and row.
pub fn find_comments(decompilation: &Decompilation<'_>) -> BTreeMap<(i64, i64), String> {
    let analysis = decompilation.analysis;
    let mut comments = BTreeMap::new();
    for row in analysis.source().rows() {
        let cells = row.cells().zip(analysis.classify_row(row)).map(|((position, byte), class)| {
            let is_unused = match class {
                CellClass::Dead | CellClass::Blank => true,
                CellClass::Unproved => !decompilation.executed_cells.contains(&position),
                _ => false,
            };
            (is_unused && byte != b';').then_some(byte)
        });
        let cells = Vec::from_iter(cells);
        let runs =
            cells.split(Option::is_none).map(|run| Vec::from_iter(run.iter().flatten().copied()));
        let runs = runs.filter(|run| prose::has_words(run) && !prose::is_code(run, 0..run.len()));
        let runs = Vec::from_iter(runs.map(|run| String::from_utf8_lossy(&run).into_owned()));
        let runs = runs.iter().map(|run| run.split(directives::MARKER).next().unwrap_or_default());
        let text = Vec::from_iter(runs.flat_map(str::split_whitespace)).join(" ");
        if !text.is_empty() {
            let text = String::from_iter(text.chars().take(MAX_COMMENT_LENGTH));
            comments.insert((row.start.z, row.start.y), escape_controls(&text));
        }
    }
    comments
}

/// A comment on a row without statements precedes the next row that has one. Returns the others.
pub fn attach_comments(
    lines: &mut Vec<Line>,
    mut comments: BTreeMap<(i64, i64), String>,
) -> Vec<String> {
    let get_row = |line: &Line| line.position.map(|it| (it.z, it.y));
    let rows = std::collections::BTreeSet::from_iter(lines.iter().filter_map(get_row));
    for mut line in std::mem::take(lines) {
        if let Some(row) = get_row(&line) {
            let previous_row =
                rows.range(..row).next_back().copied().unwrap_or((i64::MIN, i64::MIN));
            let earlier = comments.extract_if(previous_row..row, |key, _| *key != previous_row);
            lines
                .extend(earlier.map(|(_, text)| Line::new(line.depth, format!("// {text}"), None)));
            line.comment = comments.remove(&row);
        }
        lines.push(line);
    }
    comments.into_values().collect()
}
