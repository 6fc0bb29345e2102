//! The source excerpt of a finding, for codespan-reporting: one printable character per cell, with
//! every row truncated to the same column range to preserve alignment.

use std::collections::BTreeSet;
use std::ops::Range;

use codespan_reporting::files::{Error, Files};
use funge_core::Source;

use crate::ci_log::escape_ci_commands;

/// The maximum number of cells displayed per row.
const MAX_WIDTH: usize = 100;
const ELLIPSIS: char = '…';

pub struct Excerpt<'a> {
    source: &'a Source,
    name: &'a str,
    /// The column reported in the heading, relative to the source line rather than the excerpt.
    column: usize,
    /// The range of byte offsets displayed from each line.
    window: Range<usize>,
    text: String,
    /// The index of each displayed line, and its byte range in `text`.
    lines: Vec<(usize, Range<usize>)>,
}

impl<'a> Excerpt<'a> {
    /// Includes the lines of `offsets` and adjacent lines, truncated around `offsets[0]`.
    pub fn new(source: &'a Source, name: &'a str, offsets: &[usize]) -> Self {
        let focus_column = offsets[0] - get_line_range(source, offsets[0]).start;
        let start =
            if focus_column < MAX_WIDTH * 9 / 10 { 0 } else { focus_column - MAX_WIDTH / 2 };
        let window = start..start + MAX_WIDTH;
        let indices = offsets.iter().map(|&offset| source.get_line_index(offset));
        let indices: BTreeSet<usize> =
            indices.flat_map(|it| it.saturating_sub(1)..it + 2).collect();
        let (mut text, mut lines) = (String::new(), Vec::new());
        for index in indices {
            let Some(line) = source.get_line_span(index) else { continue };
            let (cells, start) = (&source.bytes()[line], text.len());
            text.extend((window.start > 0 && !cells.is_empty()).then_some(ELLIPSIS));
            let visible_range = window.start..window.end.min(cells.len());
            // Escaped here: a label's ANSI codes can split a command, and are stripped only later.
            text += &escape_ci_commands(
                visible_range.map(|offset| get_glyph(&cells[offset..])).collect(),
            );
            text.extend((cells.len() > window.end).then_some(ELLIPSIS));
            text.push('\n');
            lines.push((index, start..text.len()));
        }
        Self {
            source,
            name,
            column: source.get_line_column(offsets[0]).column,
            window,
            text,
            lines,
        }
    }

    /// Maps the source `range` to the excerpt. `None` if its start is not displayed.
    pub fn map_range(&self, range: &Range<usize>) -> Option<Range<usize>> {
        let line = self.find_line(self.source.get_line_index(range.start))?;
        let start_column = range.start - get_line_range(self.source, range.start).start;
        let to_offset = |column: usize| {
            let char_index = column - self.window.start + usize::from(self.window.start > 0);
            let character = self.text[line.clone()].char_indices().nth(char_index);
            character.map_or(line.end - 1, |(offset, _)| line.start + offset)
        };
        let end = (start_column + range.len()).min(self.window.end);
        self.window.contains(&start_column).then(|| to_offset(start_column)..to_offset(end))
    }

    fn find_line(&self, index: usize) -> Option<Range<usize>> {
        self.lines
            .iter()
            .find(|(line_index, _)| *line_index == index)
            .map(|(_, range)| range.clone())
    }
}

impl<'a> Files<'a> for Excerpt<'_> {
    type FileId = ();
    type Name = &'a str;
    type Source = &'a str;

    fn name(&'a self, (): ()) -> Result<&'a str, Error> {
        Ok(self.name)
    }

    fn source(&'a self, (): ()) -> Result<&'a str, Error> {
        Ok(&self.text)
    }

    fn line_index(&'a self, (): (), offset: usize) -> Result<usize, Error> {
        let line = self.lines.iter().find(|(_, range)| range.contains(&offset));
        line.map(|&(index, _)| index)
            .ok_or(Error::IndexTooLarge { given: offset, max: self.text.len() })
    }

    fn column_number(&'a self, (): (), _line: usize, _offset: usize) -> Result<usize, Error> {
        Ok(self.column)
    }

    fn line_range(&'a self, (): (), index: usize) -> Result<Range<usize>, Error> {
        self.find_line(index)
            .ok_or(Error::LineTooLarge { given: index, max: self.source.line_count() })
    }
}

fn get_line_range(source: &Source, offset: usize) -> Range<usize> {
    source.get_line_span(source.get_line_index(offset)).unwrap_or_default()
}

/// The display character for `cells[0]`. A single-width European letter or punctuation mark is
/// displayed in the cell of its first byte, and its continuation bytes as dots.
fn get_glyph(cells: &[u8]) -> char {
    let first_char =
        cells[..cells.len().min(4)].utf8_chunks().next().and_then(|it| it.valid().chars().next());
    match first_char {
        Some('\t') => '→',
        Some(
            it @ ('\u{a1}'..='\u{ac}'
            | '\u{ae}'..='\u{2ff}'
            | '\u{391}'..='\u{481}'
            | '\u{2010}'..='\u{2027}'),
        ) => it,
        _ => funge_picture::get_glyph(cells[0].into()),
    }
}
