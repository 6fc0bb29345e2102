//! Finds a location for a directive that preserves the program's behaviour.

use std::ops::Range;

use funge_core::analysis::{self, CellClass};
use funge_core::syntax::directives::{self, MARKER, SettingKind};
use funge_core::syntax::text;
use funge_core::{Dialect, Language, Source, Text};
use funge_fmt::{Edit, apply_edits};

const MAX_CANDIDATE_LINES: usize = 3;
/// Some Befunge-93 interpreters continue a longer line on the next row.
const MAX_DIRECTIVE_BYTES: usize = 80;

/// An edit that inserts a directive with `setting` and provably preserves behaviour in `dialect`:
/// on a new last line, or else at the end of one of the shortest lines.
pub fn add_directive(source: &Source, dialect: Dialect, setting: &str) -> Option<Edit> {
    find_directive_edit(source, dialect, setting, &analysis::Options::default())
}

pub(crate) fn find_directive_edit(
    source: &Source,
    dialect: Dialect,
    setting: &str,
    options: &analysis::Options,
) -> Option<Edit> {
    if MARKER.len() + 1 + setting.len() > MAX_DIRECTIVE_BYTES {
        return None;
    }
    let bytes = source.bytes();
    let line_end = text::detect_line_terminator(bytes);
    let mut lines: Vec<Range<usize>> = text::split_lines(bytes).collect();
    let prefix = if lines.pop_if(|last| last.start == last.end).is_some() { "" } else { line_end };
    let new_line_edit =
        Edit::new(bytes.len()..bytes.len(), format!("{prefix}{MARKER} {setting}{line_end}"));
    lines.retain(|line| line.start >= source.code_start());
    lines.sort_by_key(Range::len);
    let ends = lines.iter().take(MAX_CANDIDATE_LINES).map(|line| line.end..line.end);
    let line_end_edits = ends.map(|end| Edit::new(end, format!("  {MARKER} {setting}")));
    let mut edits = std::iter::once(new_line_edit).chain(line_end_edits);
    edits.find(|edit| {
        is_directive_effective(bytes, edit) && preserves_behaviour(source, dialect, edit, options)
    })
}

/// Whether the directive in `edit` is valid and keeps the others valid, within the per-file limit.
fn is_directive_effective(bytes: &[u8], edit: &Edit) -> bool {
    let count_valid_settings = |bytes: &[u8]| {
        let settings =
            directives::parse_all(bytes).into_iter().flat_map(|directive| directive.settings);
        settings.filter(|setting| !matches!(setting.kind, SettingKind::Invalid(_))).count()
    };
    let expected = count_valid_settings(bytes) + count_valid_settings(edit.replacement.as_bytes());
    count_valid_settings(&apply_edits(bytes, [edit])) == expected
}

/// Whether the cells that `edit` changes or moves are dead both before and after it, and the
/// program cannot observe the change of its bounds.
pub(crate) fn preserves_behaviour(
    source: &Source,
    dialect: Dialect,
    edit: &Edit,
    options: &analysis::Options,
) -> bool {
    let Ok(edited_text) = Text::decode(apply_edits(source.bytes(), [edit])) else {
        return false;
    };
    let before = Source::new(source.text().clone(), dialect);
    let after = before.with_text(edited_text);
    let is_dead = |source: &Source, end: usize| {
        let end = match dialect.language {
            Language::Unefunge => source.bytes().len(),
            _ => source
                .get_line_span(source.get_line_index(end))
                .map_or(end, |line| line.end.max(end)),
        };
        let offsets = (edit.range.start..end).filter(|&offset| source.bytes()[offset] != b' ');
        let cells = offsets.filter_map(|offset| source.get_position(offset));
        let mut loaded_cells = cells.filter(|&cell| source.is_loaded(cell)).peekable();
        loaded_cells.peek().is_none() || {
            let analysis = analysis::analyze(source.clone(), options);
            !analysis.observes_layout()
                && loaded_cells.all(|cell| analysis.classify_cell(cell) == CellClass::Dead)
        }
    };
    let edited_end = edit.range.start + edit.replacement.trim_end().len();
    before.playfield() == after.playfield()
        && is_dead(&before, edit.range.end)
        && is_dead(&after, edited_end)
}
