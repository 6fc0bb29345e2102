//! The text of a single-layer program as rows of cells.

use funge_core::syntax::text;
use funge_core::{Region, Source, Text, Vector};

use crate::{ErrorKind, RefactorError};

#[derive(Clone, Debug, Default)]
pub(crate) struct Grid {
    rows: Vec<Vec<u8>>,
}

impl Grid {
    pub(crate) fn from_source(source: &Source) -> Self {
        let code = &source.bytes()[source.code_start()..];
        let mut rows = Vec::from_iter(text::split_lines(code).map(|line| code[line].to_vec()));
        rows.pop_if(|last_row| last_row.is_empty());
        Self { rows }
    }

    #[inline]
    pub(crate) fn get(&self, cell: Vector) -> u8 {
        let row = self.rows.get(cell.y as usize).filter(|_| cell.z == 0);
        row.and_then(|row| row.get(cell.x as usize)).copied().unwrap_or(b' ')
    }

    /// The coordinates of `cell` must be non-negative, unless `byte` is a blank.
    pub(crate) fn set(&mut self, cell: Vector, byte: u8) {
        if self.get(cell) != byte {
            self.pad_to(cell);
            self.rows[cell.y as usize][cell.x as usize] = byte;
        }
    }

    /// Pads the grid with blanks until it contains `cell`.
    pub(crate) fn pad_to(&mut self, cell: Vector) {
        self.extend_to(cell.y as usize + 1);
        let row = &mut self.rows[cell.y as usize];
        row.resize(row.len().max(cell.x as usize + 1), b' ');
    }

    pub(crate) fn find_longest_row(&self) -> usize {
        (0..self.rows.len()).max_by_key(|&y| self.rows[y].len()).unwrap_or(0)
    }

    pub(crate) fn get_height(&self) -> usize {
        self.rows.len()
    }

    pub(crate) fn extend_to(&mut self, height: usize) {
        self.rows.resize(self.rows.len().max(height), Vec::new());
    }

    /// Iterates over the non-blank cells in row-major order.
    pub(crate) fn iter_non_blank(&self) -> impl Iterator<Item = (Vector, u8)> {
        let cells = (0..)
            .zip(&self.rows)
            .flat_map(|(y, row)| (0..).zip(row).map(move |(x, &it)| (Vector::xy(x, y), it)));
        cells.filter(|&(_, byte)| byte != b' ')
    }

    /// Serializes the grid with the shebang, line endings and dialect of `original`.
    pub(crate) fn to_source(&self, original: &Source) -> Result<Source, RefactorError> {
        let (old_bytes, line_end) =
            (original.bytes(), text::detect_line_terminator(original.bytes()));
        let mut bytes = old_bytes[..original.code_start()].to_vec();
        for row in &self.rows {
            bytes.extend(row);
            bytes.extend(line_end.as_bytes());
        }
        if !self.rows.is_empty() && !old_bytes.ends_with(b"\n") && !old_bytes.ends_with(b"\r") {
            bytes.truncate(bytes.len() - line_end.len());
        }
        replace_bytes(original, &bytes)
    }
}

pub(crate) fn replace_bytes(original: &Source, bytes: &[u8]) -> Result<Source, RefactorError> {
    let text = Text::decode(funge_fmt::encode_file(bytes)).map_err(|_| ErrorKind::TooLarge)?;
    Ok(original.with_text(text))
}

pub(crate) fn compute_hull(regions: impl IntoIterator<Item = Region>) -> Option<Region> {
    regions.into_iter().reduce(|hull, region| hull.union(&region))
}

pub(crate) fn compute_bounds(a: Vector, b: Vector) -> Region {
    Region::from_cell(a).union(&Region::from_cell(b))
}

/// The addition saturates, so an unbounded side remains unbounded.
pub(crate) fn shift_region(region: Region, shift: Vector) -> Region {
    let [min, max] = [region.min, region.max].map(|it| it.zip_with(shift, i64::saturating_add));
    Region { min, max }
}

pub(crate) fn expand_region(region: Region, margin: i64) -> Region {
    let margin = Vector::xy(margin, margin);
    shift_region(region, -margin).union(&shift_region(region, margin))
}
