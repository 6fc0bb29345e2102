//! A text as a grid of cells, in which writing to one cell never moves another.
//!
//! [`Grid`] overwrites cells and rectangles. [`TypingState`] adds a cursor that follows the instruction
//! pointer, a selection and an undo history. Both use the editor's characters: `y` is the 0-based
//! line, and `x` counts cells, of which a character occupies one for each of its bytes.

mod arrival;
mod caret;
mod external;
mod history;
mod pointer;
mod typing;

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use funge_core::{Region, Vector};

pub use arrival::{Arrival, find_arrival};
pub use caret::CaretStatus;
pub use pointer::Context;
pub use typing::{Input, InputError, TypingState};

/// A rectangle with more cells than this is rejected, since it would be padded with blanks.
pub const MAX_RECTANGLE_CELLS: u64 = 1 << 24;

type WidthFunction = Arc<dyn Fn(char) -> usize + Send + Sync>;

#[derive(Clone)]
pub struct Grid {
    /// Never empty.
    lines: Vec<String>,
    line_end: &'static str,
    get_width: WidthFunction,
}

/// A replacement of text. Each end is a line and a byte offset within it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TextChange {
    pub start: (usize, usize),
    pub end: (usize, usize),
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RectangleTooLarge;

impl Grid {
    /// For a text that is saved as UTF-8.
    pub fn new(text: &str) -> Self {
        Self::with_widths(text, char::len_utf8)
    }

    /// `get_width` gives the number of cells that a character occupies.
    pub fn with_widths(
        text: &str,
        get_width: impl Fn(char) -> usize + Send + Sync + 'static,
    ) -> Self {
        let lines = funge_core::syntax::text::split_lines(text.as_bytes())
            .map(|line| text[line].to_owned());
        Self {
            lines: lines.collect(),
            line_end: funge_core::syntax::text::detect_line_terminator(text.as_bytes()),
            get_width: Arc::new(get_width),
        }
    }

    /// Empty below the text.
    pub fn get_line(&self, y: i64) -> &str {
        usize::try_from(y).ok().and_then(|y| self.lines.get(y)).map_or("", String::as_str)
    }

    pub fn line_count(&self) -> usize {
        self.lines.len()
    }

    /// The smallest rectangle at the origin that contains every line, without a final empty one.
    pub fn get_bounds(&self) -> Region {
        let width = self.lines.iter().map(|line| self.measure_width(line)).max().unwrap_or(0);
        let height = self.lines.len() - usize::from(self.has_final_line_end());
        Region { min: Vector::ZERO, max: Vector::xy((width - 1).max(0), height as i64 - 1) }
    }

    /// The first cell beyond the character in `cell`, going one cell at a time along `delta`.
    pub fn get_neighbour(&self, cell: Vector, delta: Vector) -> Vector {
        let is_same_character = |other: &Vector| {
            other.y == cell.y && other.x >= 0 && self.get_prefix(*other) == self.get_prefix(cell)
        };
        (1..=4)
            .map(|distance| cell + delta * distance)
            .find(|it| !is_same_character(it))
            .unwrap_or(cell)
    }

    /// The number of cells that `text` occupies.
    pub fn measure_width(&self, text: &str) -> i64 {
        text.chars().map(|character| (self.get_width)(character) as i64).sum()
    }

    /// The text of the line before `cell`, and the distance of `cell` past the line's end.
    pub fn get_prefix(&self, cell: Vector) -> (&str, usize) {
        let line = self.get_line(cell.y);
        match self.iter_characters(cell.y).find(|(_, cells)| cells.end > cell.x) {
            Some((bytes, _)) => (&line[..bytes.start], 0),
            None => (line, (cell.x - self.measure_width(line)).max(0) as usize),
        }
    }

    /// The character that occupies `cell`, and possibly adjacent cells.
    pub fn get_character(&self, cell: Vector) -> char {
        self.get_line(cell.y)[self.get_prefix(cell).0.len()..].chars().next().unwrap_or(' ')
    }

    /// The rows of `rectangle`, one per line, each padded to the full width.
    pub fn copy_rectangle(&self, rectangle: Region) -> Result<String, RectangleTooLarge> {
        check_size(rectangle)?;
        let (left, right) = (rectangle.min.x, rectangle.max.x + 1);
        let rows = (rectangle.min.y..=rectangle.max.y).map(|y| self.slice_line(y, left..right));
        Ok(rows.collect::<Vec<_>>().join("\n"))
    }

    /// Overwrites `rectangle` with blanks.
    pub fn clear_rectangle(&mut self, rectangle: Region) {
        let Region { min, max } = rectangle;
        for y in min.y..=max.y.min(self.lines.len() as i64 - 1) {
            let end = (max.x + 1).min(self.measure_width(self.get_line(y)));
            self.write_cells(Vector::xy(min.x, y), &" ".repeat((end - min.x).max(0) as usize));
        }
    }

    /// Overwrites the rectangle that the lines of `text` span, with its top left at `corner`.
    pub fn paste_text(&mut self, corner: Vector, text: &str) -> Result<(), RectangleTooLarge> {
        let mut rows = Self::new(text).lines;
        rows.pop_if(|last| last.is_empty());
        let width = rows.iter().map(|row| self.measure_width(row)).max().unwrap_or(0);
        let max = corner + Vector::xy(width, rows.len() as i64);
        check_size(Region { min: Vector::xy(0, corner.y), max })?;
        for (y, row) in (corner.y..).zip(rows) {
            let padding = " ".repeat((width - self.measure_width(&row)) as usize);
            self.write_cells(Vector::xy(corner.x, y), &(row + &padding));
        }
        Ok(())
    }

    /// The edits that turn `previous` into this grid: in order, and one minimal edit per line.
    pub fn diff_from(&self, previous: &Self) -> Vec<TextChange> {
        // A final line end stays untouched, since Neovim has no line after it to edit.
        let final_line_count =
            usize::from(self.has_final_line_end() && previous.has_final_line_end());
        let [old, new] =
            [previous, self].map(|grid| &grid.lines[..grid.lines.len() - final_line_count]);
        let changed = old.iter().zip(new).enumerate().filter(|(_, (old, new))| old != new);
        let mut changes: Vec<_> = changed.map(|(y, (old, new))| diff_line(y, old, new)).collect();
        if old.len() != new.len() {
            let common_count = old.len().min(new.len());
            let get_line_end = |y: usize| (y, old[y].len());
            let added = new[common_count..].iter().flat_map(|line| [self.line_end, line]);
            let (start, end) = (get_line_end(common_count - 1), get_line_end(old.len() - 1));
            // Merge adjacent edits, since editors disagree on the order in which they apply.
            let adjacent = changes.pop_if(|last| last.end == start);
            let (start, text) = adjacent.map_or((start, String::new()), |it| (it.start, it.text));
            changes.push(TextChange { start, end, text: text + &added.collect::<String>() });
        }
        changes
    }

    /// Overwrites cells eastwards from `start`. Creates no trailing blanks or trailing empty lines.
    fn write_cells(&mut self, start: Vector, text: &str) {
        let (length, end) =
            (self.measure_width(self.get_line(start.y)), start.x + self.measure_width(text));
        let mut line =
            self.slice_line(start.y, 0..start.x) + text + &self.slice_line(start.y, end..length);
        let trimmed = line.trim_end_matches(' ');
        if trimmed == self.get_line(start.y).trim_end_matches(' ') {
            return;
        }
        if self.measure_width(trimmed) <= end {
            line.truncate(trimmed.len());
        }
        let final_line_count = usize::from(self.has_final_line_end());
        let y = start.y.max(0) as usize;
        self.lines.resize(self.lines.len().max(y + 1 + final_line_count), String::new());
        self.lines[y] = line;
        if self.lines[y..].iter().all(String::is_empty) {
            let row_count = self.lines.iter().rposition(|line| !line.is_empty()).unwrap_or(0) + 1;
            self.lines.truncate(row_count + final_line_count);
        }
    }

    /// The first cell in row-major order whose character differs in `other`.
    fn find_first_difference(&self, other: &Self) -> Option<Vector> {
        (0..self.lines.len().max(other.lines.len()) as i64).find_map(|y| {
            let [left, right] = [self, other].map(|grid| grid.get_line(y).trim_end_matches(' '));
            let pad = |line| str::chars(line).chain(std::iter::repeat(' '));
            let common = pad(left).zip(pad(right)).take_while(|(left, right)| left == right);
            let widths = common.map(|(character, _)| (self.get_width)(character) as i64);
            (left != right).then(|| Vector::xy(widths.sum(), y))
        })
    }

    /// The line of the program's first row, which follows any shebang.
    fn get_first_row(&self) -> i64 {
        i64::from(self.get_line(0).starts_with("#!/"))
    }

    fn has_final_line_end(&self) -> bool {
        self.lines.len() > 1 && self.lines.last().is_some_and(String::is_empty)
    }

    /// The `columns` of line `y`, padded. A partly included character becomes blanks.
    fn slice_line(&self, y: i64, columns: Range<i64>) -> String {
        let (mut text, mut next_column) = (String::new(), columns.start);
        let pad = |text: &mut String, from: i64, to: i64| text.extend((from..to).map(|_| ' '));
        // A zero-width character belongs to the preceding cell.
        let is_inside = |cells: &Range<i64>| {
            (columns.start <= cells.start && cells.end <= columns.end)
                && (cells.end > columns.start || cells.end == 0)
        };
        for (bytes, cells) in self.iter_characters(y).filter(|(_, cells)| is_inside(cells)) {
            pad(&mut text, next_column, cells.start);
            text += &self.get_line(y)[bytes];
            next_column = cells.end;
        }
        pad(&mut text, next_column, columns.end);
        text
    }

    /// The bytes and the cells of each character of a line.
    fn iter_characters(&self, y: i64) -> impl Iterator<Item = (Range<usize>, Range<i64>)> {
        self.get_line(y).char_indices().scan(0, |x, (offset, character)| {
            let start = std::mem::replace(x, *x + (self.get_width)(character) as i64);
            Some((offset..offset + character.len_utf8(), start..*x))
        })
    }
}

fn check_size(rectangle: Region) -> Result<(), RectangleTooLarge> {
    if rectangle.volume() > MAX_RECTANGLE_CELLS { Err(RectangleTooLarge) } else { Ok(()) }
}

/// The byte length of the common prefix of two character sequences.
fn count_common_bytes(
    left: impl Iterator<Item = char>,
    right: impl Iterator<Item = char>,
) -> usize {
    left.zip(right).take_while(|(left, right)| left == right).map(|(it, _)| it.len_utf8()).sum()
}

fn diff_line(y: usize, old: &str, new: &str) -> TextChange {
    let prefix = count_common_bytes(old.chars(), new.chars());
    let suffix = count_common_bytes(old[prefix..].chars().rev(), new[prefix..].chars().rev());
    let text = new[prefix..new.len() - suffix].to_owned();
    TextChange { start: (y, prefix), end: (y, old.len() - suffix), text }
}

impl PartialEq for Grid {
    fn eq(&self, other: &Self) -> bool {
        self.lines == other.lines
    }
}

impl fmt::Display for Grid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.lines.join(self.line_end))
    }
}

impl fmt::Display for RectangleTooLarge {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a rectangle may have at most {MAX_RECTANGLE_CELLS} cells")
    }
}

impl std::error::Error for RectangleTooLarge {}

#[cfg(test)]
mod tests {
    use super::*;

    fn make_rectangle(x: i64, y: i64, width: i64, height: i64) -> Region {
        Region { min: Vector::xy(x, y), max: Vector::xy(x + width - 1, y + height - 1) }
    }

    #[test]
    fn cut_leaves_blanks_and_paste_overwrites() {
        let mut grid = Grid::new("abcd\r\ne\r\nfghi\r\n");
        let block = grid.copy_rectangle(make_rectangle(1, 0, 2, 3)).unwrap();
        grid.clear_rectangle(make_rectangle(1, 0, 2, 3));
        assert_eq!((&*block, &*grid.to_string()), ("bc\n  \ngh", "a  d\r\ne\r\nf  i\r\n"));
        grid.paste_text(Vector::xy(3, 1), &block).unwrap();
        assert_eq!(grid.to_string(), "a  d\r\ne  bc\r\nf\r\n   gh\r\n");
    }

    #[test]
    fn paste_pads_short_rows() {
        let mut grid = Grid::new("....\n....\n....");
        grid.paste_text(Vector::xy(1, 0), "ab\r\nc\r\n").unwrap();
        assert_eq!(grid.to_string(), ".ab.\n.c .\n....");
    }

    #[test]
    fn partial_character_overwrite_shifts_no_cells() {
        let mut grid = Grid::new("日本v");
        grid.paste_text(Vector::xy(1, 0), "x").unwrap();
        assert_eq!(grid.to_string(), " x 本v");
        assert_eq!(grid.get_character(Vector::xy(6, 0)), 'v');
    }

    #[test]
    fn zero_width_character_is_preserved() {
        let mut grid = Grid::with_widths("\x0cab\x0cc", |it| usize::from(it != '\x0c'));
        grid.paste_text(Vector::xy(2, 0), "x").unwrap();
        assert_eq!(grid.to_string(), "\x0cab\x0cx");
    }

    #[test]
    fn diff_is_minimal() {
        let changes = |old, new| {
            let changes = Grid::new(new).diff_from(&Grid::new(old));
            Vec::from_iter(changes.into_iter().map(|it| (it.start, it.end, it.text)))
        };
        assert_eq!(changes("aéc\nd", "axc\nd"), [((0, 1), (0, 3), "x".to_owned())]);
        assert_eq!(changes("a", "av\n "), [((0, 1), (0, 1), "v\n ".to_owned())]);
        assert_eq!(changes("a\n", "a\nb\n"), [((0, 1), (0, 1), "\nb".to_owned())]);
        assert_eq!(changes("av\n ", "a"), [((0, 1), (1, 1), String::new())]);
    }

    #[test]
    fn oversized_rectangle_is_rejected() {
        assert_eq!(
            Grid::new("@").copy_rectangle(make_rectangle(0, 0, 1 << 20, 1 << 20)),
            Err(RectangleTooLarge)
        );
    }
}
