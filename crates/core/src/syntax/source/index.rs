//! Lookup tables that find a line, a row or a column without scanning the preceding text.

use std::ops::Range;

use super::Row;
use crate::Vector;
use crate::syntax::text;

/// Finding a column decodes at most twice this many characters, whatever the line length.
const CHECKPOINT_INTERVAL: usize = 256;

#[derive(Clone, Debug)]
pub(super) struct SourceIndex {
    pub(super) lines: Vec<Range<u32>>,
    pub(super) rows: Vec<IndexedRow>,
    /// For each y of the first layer, the number of rows above it. Avoids most binary searches.
    first_row_indices: Vec<u32>,
    /// The offset after every [`CHECKPOINT_INTERVAL`] characters; `None` for an ASCII text.
    checkpoints: Option<Vec<u32>>,
}

#[derive(Clone, Debug)]
pub(super) struct IndexedRow {
    start: [u32; 3],
    pub(super) span: Range<u32>,
}

impl IndexedRow {
    #[inline]
    pub(super) fn start(&self) -> Vector {
        let [x, y, z] = self.start;
        Vector::new(x.into(), y.into(), z.into())
    }
}

impl SourceIndex {
    pub(super) fn new<'a>(bytes: &[u8], source_rows: impl Iterator<Item = Row<'a>>) -> Self {
        let (mut rows, mut first_row_indices) = (Vec::new(), Vec::new());
        for row in source_rows {
            let Vector { x, y, z } = row.start;
            if z == 0 {
                first_row_indices.resize(y as usize + 1, rows.len() as u32);
            }
            let span = row.offset as u32..(row.offset + row.bytes.len()) as u32;
            rows.push(IndexedRow { start: [x as u32, y as u32, z as u32], span });
        }
        Self {
            lines: text::split_lines(bytes)
                .map(|line| line.start as u32..line.end as u32)
                .collect(),
            rows,
            first_row_indices,
            checkpoints: (!bytes.is_ascii()).then(|| {
                let ends = std::iter::once(0).chain(find_character_ends(bytes));
                ends.step_by(CHECKPOINT_INTERVAL).map(|end| end as u32).collect()
            }),
        }
    }

    /// The number of rows that start at or before `position`, in row-major order.
    #[inline]
    pub(super) fn count_rows_up_to(&self, position: Vector) -> usize {
        let y = usize::try_from(position.y).ok().filter(|_| position.z == 0);
        let (start_index, end_index) = match y.and_then(|y| self.first_row_indices.get(y..)) {
            Some(&[start_index, end_index, ..]) => (start_index as usize, end_index as usize),
            _ => (0, self.rows.len()),
        };
        start_index
            + self.rows[start_index..end_index].partition_point(|row| row.start() <= position)
    }

    /// The number of characters that end at or before `offset`.
    pub(super) fn count_characters_before(&self, bytes: &[u8], offset: usize) -> usize {
        let Some(checkpoints) = &self.checkpoints else { return offset };
        let checkpoint_index =
            checkpoints.partition_point(|&checkpoint| checkpoint as usize <= offset) - 1;
        let start = checkpoints[checkpoint_index] as usize;
        let end = checkpoints.get(checkpoint_index + 1).map_or(bytes.len(), |&next| next as usize);
        let ends = find_character_ends(&bytes[start..end]);
        checkpoint_index * CHECKPOINT_INTERVAL
            + ends.take_while(|end| start + end <= offset).count()
    }
}

/// The end offset of each character, or of each byte of invalid UTF-8.
fn find_character_ends(bytes: &[u8]) -> impl Iterator<Item = usize> {
    let lengths = bytes.utf8_chunks().flat_map(|chunk| {
        chunk.valid().chars().map(char::len_utf8).chain(chunk.invalid().iter().map(|_| 1))
    });
    lengths.scan(0, |end, length| {
        *end += length;
        Some(*end)
    })
}
