//! Converts locations to and from the client's format: paths or URIs, lines, and UTF-16 columns.

use std::path::{Path, PathBuf};

use funge_core::{Region, Source, Vector};
use funge_debug::engine::Location;
use url::Url;

use crate::protocol::InitializeArguments;

#[derive(Clone, Copy, Default)]
pub(crate) struct PositionFormat {
    line_base: u32,
    column_base: u32,
    uses_uris: bool,
}

impl PositionFormat {
    pub(crate) fn from_capabilities(client: &InitializeArguments) -> Self {
        Self {
            line_base: client.lines_start_at1.unwrap_or(true).into(),
            column_base: client.columns_start_at1.unwrap_or(true).into(),
            uses_uris: client.path_format.as_deref() == Some("uri"),
        }
    }

    /// `path` must be absolute.
    pub(crate) fn format_path(self, path: &Path) -> String {
        let uri = Url::from_file_path(path).ok().filter(|_| self.uses_uris);
        uri.map_or_else(|| path.to_string_lossy().into_owned(), String::from)
    }

    /// Always accepts file URIs, because nvim-dap sends some even with `pathFormat` set to `path`.
    pub(crate) fn parse_path(name: &str) -> PathBuf {
        let uri = Url::parse(name).ok().filter(|uri| uri.scheme() == "file");
        uri.and_then(|uri| uri.to_file_path().ok()).unwrap_or_else(|| name.into())
    }

    /// A `position` past the end of its line is mapped as if the line were padded with spaces.
    pub(crate) fn to_line_column(
        self,
        source: &Source,
        position: Vector,
    ) -> Option<(usize, usize)> {
        let (index, offset) = match source.get_offset(position) {
            Some(offset) => (source.get_line_index(offset), offset),
            None if position.z == 0 && source.dialect().language.dimension_count() == 2 => {
                let [x, y] = [position.x, position.y].map(|axis| u16::try_from(axis).ok());
                let index = source.get_line_index(source.code_start()) + usize::from(y?);
                (index, source.get_line_span(index)?.start + usize::from(x?))
            }
            None => return None,
        };
        let line = source.get_line_span(index)?;
        let (bytes, byte_column) = (&source.bytes()[line.clone()], offset - line.start);
        let unit_count: usize = match bytes[..bytes.len().min(byte_column + 1)].is_ascii() {
            true => byte_column.min(bytes.len()),
            false => measure_characters(bytes)
                .take_while(|&(end, _)| end <= byte_column)
                .map(|it| it.1)
                .sum(),
        };
        let column = unit_count + byte_column.saturating_sub(bytes.len());
        Some((index + self.line_base as usize, column + self.column_base as usize))
    }

    /// The cell at `line` and `column`, or all cells of `line` if `column` is `None`.
    pub(crate) fn resolve_location(
        self,
        source: &Source,
        line: u32,
        column: Option<u32>,
    ) -> Option<Location> {
        let min = self.resolve_position(source, line, column)?;
        Some(match (column, source.dialect().language.dimension_count()) {
            (Some(_), _) => Location::Cell(min),
            (None, 1) => {
                let offsets = source.get_line_span((line - self.line_base) as usize)?;
                let max = offsets.rev().find_map(|offset| source.get_position(offset))?;
                Location::RowEntry(Region { min, max })
            }
            (None, _) => Location::from_row(min),
        })
    }

    /// The cell at `line` and `column`, or the first cell of `line` if `column` is `None`.
    pub(crate) fn resolve_position(
        self,
        source: &Source,
        line: u32,
        column: Option<u32>,
    ) -> Option<Vector> {
        let mut line = source.get_line_span(line.checked_sub(self.line_base)? as usize)?;
        let Some(column) = column else {
            return line.find_map(|offset| source.get_position(offset));
        };
        let mut unit_count = column.checked_sub(self.column_base)? as usize;
        let preceding =
            measure_characters(&source.bytes()[line.clone()]).take_while(|&(_, width)| {
                unit_count.checked_sub(width).map(|remaining| unit_count = remaining).is_some()
            });
        let offset = line.start + preceding.last().map_or(0, |(end, _)| end);
        source.get_position(offset)
    }
}

/// Each character's end offset and length in UTF-16 code units. An invalid byte counts as one unit.
fn measure_characters(bytes: &[u8]) -> impl Iterator<Item = (usize, usize)> {
    let sizes = bytes.utf8_chunks().flat_map(|chunk| {
        let valid = chunk.valid().chars().map(|it| (it.len_utf8(), it.len_utf16()));
        valid.chain(chunk.invalid().iter().map(|_| (1, 1)))
    });
    sizes.scan(0, |end, (length, unit_count)| {
        *end += length;
        Some((*end, unit_count))
    })
}
