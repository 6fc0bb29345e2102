//! Whitespace edits that change neither a cell's value nor the playfield size.

use funge_core::syntax::dialect::Playfield;
use funge_core::syntax::source::Row;
use funge_core::syntax::text;
use funge_core::{Language, Source};

use crate::Edit;

/// Returns sorted edits. Line endings are preserved, because `bef` loads a CR as a cell.
pub(crate) fn compute_edits(source: &Source) -> impl Iterator<Item = Edit> {
    let bytes = source.bytes();
    let padding = find_guessed_padding(source).unwrap_or_else(|| find_padding_ends(source));
    let shebang = text::split_lines(bytes).next().filter(|_| source.code_start() > 0);
    let preserved_ends = [padding[0], padding[1], shebang.map(|line| line.end)];
    let last_non_blank = bytes.iter().rposition(|byte| !b" \r\n".contains(byte));
    let end = preserved_ends
        .into_iter()
        .flatten()
        .fold(last_non_blank.map_or(0, |it| it + 1), usize::max);
    let joins_lines = source.dialect().language == Language::Unefunge;

    let inner_lines = text::split_lines(bytes).take_while(move |line| line.end < end);
    let line_edits = inner_lines.filter_map(move |line| {
        let text_end = line.start + get_trimmed_length(&bytes[line.clone()]);
        let preserved =
            preserved_ends.into_iter().flatten().filter(|&preserved| preserved <= line.end);
        let trim_from = if joins_lines { line.end } else { preserved.fold(text_end, usize::max) };
        // A CR and an LF that become adjacent would merge into one line ending.
        let merges_line_ends = trim_from == line.start
            && bytes[..line.start].ends_with(b"\r")
            && bytes[line.end] == b'\n';
        let replacement = if merges_line_ends { "\r" } else { "" };
        (trim_from < line.end).then(|| Edit::new(trim_from..line.end, replacement))
    });
    let trailing_bytes = &bytes[end..];
    let ending = match end {
        0 => "",
        _ if trailing_bytes.iter().all(|&byte| byte == b' ') => text::detect_line_terminator(bytes),
        _ => text::detect_line_terminator(trailing_bytes),
    };
    let last_edit =
        (trailing_bytes != ending.as_bytes()).then(|| Edit::new(end..bytes.len(), ending));
    line_edits.chain(last_edit)
}

/// The padding that `93-wide` would preserve, if that is a candidate dialect and may depend on it.
fn find_guessed_padding(source: &Source) -> Option<[Option<usize>; 2]> {
    if !source.is_dialect_guessed() || source.dialect().language.dimension_count() != 2 {
        return None;
    }
    let wide_source = Source::new(source.text().clone(), Language::Befunge93Wide);
    let ends = find_padding_ends(&wide_source);
    let is_padded = ends.iter().flatten().any(|&end| source.bytes()[end - 1] == b' ');
    (is_padded && funge_dialect::may_need_padding(&wide_source)).then_some(ends)
}

/// The size of a fitted playfield includes trailing spaces. Returns the offsets up to which spaces
/// must be preserved in one row to maintain the width, and in one row to maintain the height.
fn find_padding_ends(source: &Source) -> [Option<usize>; 2] {
    let Some(playfield) = source.playfield().filter(|_| source.dialect().playfield.is_none())
    else {
        return [None; 2];
    };
    let [width, height, _] = playfield.size();
    let find_widest_row_end = || {
        let rows = source.rows().filter(|row| row.bytes.len() as u64 == width);
        rows.min_by_key(|row: &Row<'_>| row.bytes.ends_with(b" ")).map(|row| row.span().end)
    };
    let find_last_row_end = || source.rows().last().map(|row| row.offset + 1);
    [
        (width > Playfield::STANDARD.width.into()).then(find_widest_row_end).flatten(),
        (height > Playfield::STANDARD.height.into()).then(find_last_row_end).flatten(),
    ]
}

fn get_trimmed_length(line: &[u8]) -> usize {
    line.iter().rposition(|&byte| byte != b' ').map_or(0, |last| last + 1)
}
