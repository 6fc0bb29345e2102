//! Text laid out as cells, and the mapping between positions, byte offsets, lines and columns.

mod index;

use std::ops::Range;
use std::sync::OnceLock;

use crate::syntax::Evidence;
use crate::syntax::dialect::{Dialect, Language, Playfield};
use crate::syntax::text::{self, Text};
use crate::{Region, Vector};
use index::SourceIndex;

const FORM_FEED: u8 = 0x0c;

/// A program's text and dialect. Text outside the playfield has positions but is not loaded.
#[derive(Clone, Debug)]
pub struct Source {
    text: Text,
    dialect: Dialect,
    is_dialect_guessed: bool,
    evidence: Option<Evidence>,
    code_start: usize,
    extent: Option<Region>,
    playfield: Option<Region>,
    /// Built lazily, since running a program rarely needs it.
    index: OnceLock<SourceIndex>,
}

/// Consecutive bytes that map to consecutive cells: a line, or its part between form feeds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Row<'a> {
    /// The position of the first byte.
    pub start: Vector,
    /// The offset of the first byte in the text.
    pub offset: usize,
    /// Never empty.
    pub bytes: &'a [u8],
}

/// A 1-based text location, as editors display it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct LineColumn {
    /// Lines end at LF, CRLF or CR.
    pub line: usize,
    /// Counts characters; each byte of invalid UTF-8 counts as one.
    pub column: usize,
}

impl Source {
    /// Computes the extent and the playfield of `text` in `dialect`.
    pub fn new(text: Text, dialect: impl Into<Dialect>) -> Self {
        let dialect = dialect.into();
        let bytes = text.bytes();
        let code_start = match bytes.starts_with(b"#!/") {
            true => text::split_lines(bytes).nth(1).map_or(bytes.len(), |line| line.start),
            false => 0,
        };
        let extent = split_rows(&bytes[code_start..], dialect.language)
            .map(|row| row.region().max)
            .reduce(|max, end| max.zip_with(end, i64::max))
            .map(|max| Region { min: Vector::ZERO, max });
        let playfield = (!dialect.language.is_98()).then(|| {
            let Playfield { width, height } = dialect.playfield.unwrap_or(Playfield::STANDARD);
            let max = Vector::xy(i64::from(width) - 1, i64::from(height) - 1);
            let torus = Region { min: Vector::ZERO, max };
            match (dialect.playfield, extent) {
                (None, Some(extent)) => torus.union(&extent),
                _ => torus,
            }
        });
        let index = OnceLock::new();
        Self {
            text,
            dialect,
            is_dialect_guessed: false,
            evidence: None,
            code_start,
            extent,
            playfield,
            index,
        }
    }

    /// Sets whether the language was derived only from the file extension.
    pub fn with_guessed_dialect(self, is_dialect_guessed: bool) -> Self {
        Self { is_dialect_guessed, ..self }
    }

    /// Records that the language was inferred from `evidence`.
    pub fn with_evidence(self, evidence: Evidence) -> Self {
        Self { is_dialect_guessed: true, evidence: Some(evidence), ..self }
    }

    /// The evidence from which the language was inferred, if it was.
    pub fn evidence(&self) -> Option<Evidence> {
        self.evidence
    }

    /// A source for `text` with this one's dialect and evidence.
    pub fn with_text(&self, text: Text) -> Self {
        let Self { is_dialect_guessed, evidence, .. } = *self;
        Self { is_dialect_guessed, evidence, ..Self::new(text, self.dialect) }
    }

    /// Whether the language is a guess: no flag, directive or configuration specifies it.
    pub fn is_dialect_guessed(&self) -> bool {
        self.is_dialect_guessed
    }

    /// The decoded contents of the file.
    pub fn text(&self) -> &Text {
        &self.text
    }

    /// The whole text, including any shebang line.
    pub fn bytes(&self) -> &[u8] {
        self.text.bytes()
    }

    /// The dialect in which the text is laid out.
    pub fn dialect(&self) -> Dialect {
        self.dialect
    }

    /// The offset of the first byte after the shebang line, if there is one.
    pub fn code_start(&self) -> usize {
        self.code_start
    }

    /// The bounding box of the origin and all text, including spaces; `None` for an empty text.
    pub fn extent(&self) -> Option<Region> {
        self.extent
    }

    /// The torus of Befunge-93; `None` in Funge-98.
    pub fn playfield(&self) -> Option<Region> {
        self.playfield
    }

    /// Whether `position` is inside the playfield; always `true` in Funge-98.
    pub fn is_loaded(&self, position: Vector) -> bool {
        self.playfield.is_none_or(|playfield| playfield.contains(position))
    }

    /// All rows, in row-major order.
    pub fn rows(&self) -> impl Iterator<Item = Row<'_>> {
        split_rows(&self.bytes()[self.code_start..], self.dialect.language)
            .map(|row| Row { offset: row.offset + self.code_start, ..row })
    }

    /// The parts of rows that are inside the playfield, in row-major order.
    pub fn loaded_rows(&self) -> impl Iterator<Item = Row<'_>> {
        self.rows()
            .take_while(|row| self.is_loaded(row.start))
            .map(|row| Row { bytes: &row.bytes[..self.get_loaded_length(&row)], ..row })
    }

    /// The parts of rows that are outside the playfield, in row-major order.
    pub fn unloaded_rows(&self) -> impl Iterator<Item = Row<'_>> {
        self.rows().filter_map(|row| row.skip(self.get_loaded_length(&row)))
    }

    /// The parts of rows that are inside `region`, in row-major order.
    pub fn rows_in(&self, region: Region) -> impl Iterator<Item = Row<'_>> {
        let rows = &self.index().rows;
        let first_index = self.index().count_rows_up_to(region.min).saturating_sub(1);
        let candidates =
            rows[first_index..].iter().take_while(move |row| row.start() <= region.max);
        candidates.filter_map(move |row| {
            let span = row.span.start as usize..row.span.end as usize;
            let row = Row { start: row.start(), offset: span.start, bytes: &self.bytes()[span] };
            let overlap = row.region().intersection(&region)?;
            let row = row.skip((overlap.min.x - row.start.x) as usize)?;
            Some(Row { bytes: &row.bytes[..overlap.size()[0] as usize], ..row })
        })
    }

    /// The offset of the byte at `position`, if the text has one there.
    pub fn get_offset(&self, position: Vector) -> Option<usize> {
        let index = self.index();
        let row = &index.rows[index.count_rows_up_to(position).checked_sub(1)?];
        let Vector { x, y: 0, z: 0 } = position - row.start() else { return None };
        (x < row.span.len() as i64).then(|| row.span.start as usize + x as usize)
    }

    /// The byte at `position`, if the text has one there.
    pub fn get_byte(&self, position: Vector) -> Option<u8> {
        self.get_offset(position).map(|offset| self.bytes()[offset])
    }

    /// The position of the byte at `offset`; `None` if it is not a cell, such as a line terminator.
    pub fn get_position(&self, offset: usize) -> Option<Vector> {
        let rows = &self.index().rows;
        let row_count = rows.partition_point(|row| row.span.start as usize <= offset);
        let row = &rows[row_count.checked_sub(1)?];
        let x_offset = (offset - row.span.start as usize) as i64;
        (offset < row.span.end as usize).then(|| row.start() + Vector::EAST * x_offset)
    }

    /// The number of lines, including an empty one after a final line terminator.
    pub fn line_count(&self) -> usize {
        self.index().lines.len()
    }

    /// The span of the line with the 0-based `index`, without its terminator.
    pub fn get_line_span(&self, index: usize) -> Option<Range<usize>> {
        self.index().lines.get(index).map(|line| line.start as usize..line.end as usize)
    }

    /// The 0-based index of the line that contains `offset`.
    pub fn get_line_index(&self, offset: usize) -> usize {
        self.index().lines.partition_point(|line| line.start as usize <= offset) - 1
    }

    /// The location of `offset`. An offset inside a character maps to that character's column.
    pub fn get_line_column(&self, offset: usize) -> LineColumn {
        let index = self.get_line_index(offset);
        let line = &self.index().lines[index];
        let (start, end) = (line.start as usize, line.end as usize);
        let count_characters = |offset| self.index().count_characters_before(self.bytes(), offset);
        let column_index = count_characters(offset.min(end)) - count_characters(start);
        LineColumn { line: index + 1, column: column_index + 1 }
    }

    fn get_loaded_length(&self, row: &Row<'_>) -> usize {
        match self.playfield {
            None => row.bytes.len(),
            Some(playfield) if row.start.y > playfield.max.y => 0,
            Some(playfield) => row.bytes.len().min(playfield.size()[0] as usize),
        }
    }

    fn index(&self) -> &SourceIndex {
        self.index.get_or_init(|| SourceIndex::new(self.bytes(), self.rows()))
    }
}

impl<'a> Row<'a> {
    /// The cells that the row occupies.
    pub fn region(&self) -> Region {
        let max = self.start + Vector::EAST * (self.bytes.len() as i64 - 1);
        Region { min: self.start, max }
    }

    /// The span of the row in the text.
    pub fn span(&self) -> Range<usize> {
        self.offset..self.offset + self.bytes.len()
    }

    /// Each byte with its position, from left to right.
    pub fn cells(self) -> impl Iterator<Item = (Vector, u8)> + 'a {
        (0..)
            .zip(self.bytes)
            .map(move |(x_offset, &byte)| (self.start + Vector::EAST * x_offset, byte))
    }

    /// The row without its first `count` cells; `None` if none remain.
    pub fn skip(&self, count: usize) -> Option<Self> {
        (count < self.bytes.len()).then(|| Self {
            start: self.start + Vector::EAST * count as i64,
            offset: self.offset + count,
            bytes: &self.bytes[count..],
        })
    }
}

/// Lays out `bytes` from the origin. Unefunge concatenates lines. A form feed starts a layer in
/// Trefunge, is dropped in the rest of Funge-98, and is an ordinary cell in Befunge-93.
pub fn split_rows(bytes: &[u8], language: Language) -> impl Iterator<Item = Row<'_>> {
    let separator = if language.is_98() { FORM_FEED } else { b'\n' };
    let (mut offset, mut next_position) = (0, Vector::ZERO);
    std::iter::from_fn(move || {
        while offset < bytes.len() {
            let rest = &bytes[offset..];
            let length = match rest[0] {
                b'\n' | b'\r' => 0,
                _ => memchr::memchr3(b'\n', b'\r', separator, rest).unwrap_or(rest.len()),
            };
            let row = Row { start: next_position, offset, bytes: &rest[..length] };
            offset += length + text::get_terminator_length(&rest[length..]);
            next_position = match (rest.get(length), language.dimension_count()) {
                (Some(&FORM_FEED), 3) => Vector::new(0, 0, next_position.z + 1),
                (Some(&FORM_FEED), _) | (_, 1) => next_position + Vector::EAST * length as i64,
                _ => Vector::new(0, next_position.y + 1, next_position.z),
            };
            if length > 0 {
                return Some(row);
            }
        }
        None
    })
}
