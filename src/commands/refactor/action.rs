//! The command-line syntax of the `funge refactor` actions.

use funge_core::{Region, Vector};
use funge_refactor::Action;

/// Larger than any program's coordinates, and small enough that sums cannot overflow.
const MAX_COORDINATE: i64 = 1 << 40;

#[derive(Clone, clap::Subcommand)]
pub enum Command {
    /// Free N cells on the path just before a cell, and print the position of the first
    MakeRoom {
        #[arg(value_name = "X,Y", value_parser = parse_position)]
        position: Vector,
        #[arg(value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
        count: u16,
    },
    /// Insert a blank row above row Y
    InsertRow { y: u32 },
    /// Insert a blank column before column X
    InsertColumn { x: u32 },
    /// Delete a row that contains only blanks, comments and paths that cross it
    DeleteRow { y: u32 },
    /// Delete a column that contains only blanks and paths that cross it
    DeleteColumn { x: u32 },
    /// Move a block of code, a variable or an array, so that its top left corner is at X2,Y2
    Move {
        #[arg(value_name = "X,Y,W,H", value_parser = parse_block, allow_hyphen_values = true)]
        block: Region,
        #[arg(value_name = "X2,Y2", value_parser = parse_position, allow_hyphen_values = true)]
        to: Vector,
    },
    /// Mirror a block horizontally
    Mirror {
        #[arg(value_name = "X,Y,W,H", value_parser = parse_block)]
        block: Region,
    },
    /// Rotate a block 90 degrees clockwise
    Rotate {
        #[arg(value_name = "X,Y,W,H", value_parser = parse_block)]
        block: Region,
    },
    /// Name a variable, array, loop or subroutine
    Rename {
        #[arg(value_name = "X,Y", value_parser = parse_position, allow_hyphen_values = true)]
        position: Vector,
        name: String,
    },
    /// Minimise the file size, and print the size before and after
    Shrink,
}

impl From<Command> for Action {
    fn from(command: Command) -> Self {
        match command {
            Command::MakeRoom { position, count } => {
                Self::MakeRoom { cell: position, count: count.into() }
            }
            Command::InsertRow { y } => Self::InsertRow(y.into()),
            Command::InsertColumn { x } => Self::InsertColumn(x.into()),
            Command::DeleteRow { y } => Self::DeleteRow(y.into()),
            Command::DeleteColumn { x } => Self::DeleteColumn(x.into()),
            Command::Move { block, to } => Self::Move { block, destination: to },
            Command::Mirror { block } => Self::Mirror(block),
            Command::Rotate { block } => Self::Rotate(block),
            Command::Rename { position, name } => Self::Rename { cell: position, name },
            Command::Shrink => Self::Shrink,
        }
    }
}

fn parse_numbers(text: &str) -> Option<Vec<i64>> {
    let parse_number = |part: &str| {
        part.trim().parse().ok().filter(|it| (-MAX_COORDINATE..=MAX_COORDINATE).contains(it))
    };
    text.split(',').map(parse_number).collect()
}

fn parse_position(text: &str) -> Result<Vector, &'static str> {
    match parse_numbers(text).as_deref() {
        Some(&[x, y]) => Ok(Vector::xy(x, y)),
        _ => Err("expected a column and a row, counted from 0, such as 12,3"),
    }
}

fn parse_block(text: &str) -> Result<Region, &'static str> {
    match parse_numbers(text).as_deref() {
        Some(&[x, y]) => Ok(Region::from_cell(Vector::xy(x, y))),
        Some(&[x, y, width, height]) if width > 0 && height > 0 => {
            Ok(Region { min: Vector::xy(x, y), max: Vector::xy(x + width - 1, y + height - 1) })
        }
        _ => Err("expected a corner, a width and a height, such as 12,3,8,2"),
    }
}
