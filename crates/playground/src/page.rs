//! The page's grid: a row for each line of the text, and a column for each byte.
//!
//! These coordinates differ from Funge-space after a shebang, and in one and three dimensions.

use std::ops::Range;

use funge_core::{Region, Source, Vector};
use serde::{Deserialize, Serialize};
use tsify::Tsify;

/// A cell of the page, or a delta between two cells.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Tsify)]
pub struct Point {
    pub x: i32,
    pub y: i32,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, Tsify)]
pub struct Rectangle {
    pub x: i32,
    pub y: i32,
    pub width: u32,
    pub height: u32,
}

impl From<Point> for Vector {
    fn from(Point { x, y }: Point) -> Self {
        Self::xy(x.into(), y.into())
    }
}

impl From<Vector> for Point {
    fn from(Vector { x, y, .. }: Vector) -> Self {
        let [x, y] = [x, y].map(|axis| axis.clamp(i32::MIN.into(), i32::MAX.into()) as i32);
        Self { x, y }
    }
}

impl From<Region> for Rectangle {
    fn from(region: Region) -> Self {
        let (Point { x, y }, [width, height, _]) = (region.min.into(), region.size());
        Self { x, y, width: width as u32, height: height as u32 }
    }
}

impl Rectangle {
    /// The cells of `offsets`, which lie within one line. The width is at least 1.
    pub(crate) fn from_span(source: &Source, offsets: &Range<usize>) -> Self {
        let Point { x, y } = offset_to_point(source, offsets.start);
        Self { x, y, width: offsets.len().max(1) as u32, height: 1 }
    }

    pub(crate) fn region(self) -> Region {
        let min = Vector::xy(self.x.into(), self.y.into());
        let size = Vector::xy(self.width.max(1).into(), self.height.max(1).into());
        Region { min, max: min + size - Vector::xy(1, 1) }
    }

    /// In row-major order.
    pub(crate) fn points(self) -> impl Iterator<Item = Point> {
        self.region().cells().map(Point::from)
    }
}

/// The page coordinates of `cell`, which may be negative.
pub(crate) fn cell_to_point(source: &Source, cell: Vector) -> Option<Point> {
    match source.get_offset(cell) {
        Some(offset) => Some(offset_to_point(source, offset)),
        None => Some((cell + get_origin(source)?).into()),
    }
}

/// The cell of Funge-space at `point`.
pub(crate) fn point_to_cell(source: &Source, point: Point) -> Option<Vector> {
    let find_offset = || {
        let line = source.get_line_span(point.y.try_into().ok()?)?;
        Some(line.start + usize::try_from(point.x).ok()?).filter(|offset| line.contains(offset))
    };
    match find_offset() {
        Some(offset) => source.get_position(offset),
        None => Some(Vector::from(point) - get_origin(source)?),
    }
}

pub(crate) fn get_origin(source: &Source) -> Option<Vector> {
    Some(Vector::xy(0, funge_ide::get_first_row_line(source)? as i64))
}

fn offset_to_point(source: &Source, offset: usize) -> Point {
    let y = source.get_line_index(offset);
    let start = source.get_line_span(y).map_or(offset, |line| line.start);
    Point { x: (offset - start) as i32, y: y as i32 }
}
