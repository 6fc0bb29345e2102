//! Settings attached to particular cells: suppressions and names. Directives and `funge.toml` use
//! the same syntax for them.

use std::collections::BTreeMap;
use std::fmt;

use crate::{Region, Vector};

/// Maximum length of a name, in bytes.
pub const MAX_NAME_LENGTH: usize = 40;
/// Maximum volume of a region that is relocated cell by cell; a larger one moves by its corners.
const MAX_RELOCATED_CELLS: u64 = 1 << 16;

/// A suppression or a name, with the cells to which it applies.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Annotation {
    /// `allow-at(3,4 dead-cells)`, or `allow-at(3,4,10,2 dead-cells)` for a region of 10 by 2.
    Suppression {
        /// The cells at which findings are suppressed.
        region: Region,
        /// The name of a rule or a group, which the linter resolves.
        rule: String,
    },
    /// `name(2,0 total)`.
    Name {
        /// A variable, the first cell of an array, a loop header or a subroutine entry.
        cell: Vector,
        /// An ASCII identifier of at most [`MAX_NAME_LENGTH`] bytes.
        name: String,
    },
    /// `name(0,9,40,1 scores)`: the region of 40 by 1 is one array. A proof never relies on this.
    Array {
        /// Has more than one cell.
        region: Region,
        /// As for [`Self::Name`]; it is stored at the region's first cell.
        name: String,
    },
}

/// A syntax error in an [`Annotation`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum AnnotationError {
    /// The text is not a region followed by a rule.
    #[error("expected a cell or a box and then a rule, as in `3,4 no-exit` or `3,4,10,2 no-exit`")]
    InvalidSuppression,
    /// The text is not a position followed by a name.
    #[error("expected a cell or a box and then a name, as in `2,0 total` or `0,9,40,1 scores`")]
    InvalidNamedCell,
    /// The name is not an identifier, or is too long.
    #[error(
        "a name must be 1 to {MAX_NAME_LENGTH} ASCII letters, digits or `_`, and must not start \
         with a digit"
    )]
    InvalidName,
}

impl Annotation {
    /// Fails unless `name` is an identifier, so that debugger expressions can use it.
    pub fn from_name(cell: Vector, name: &str) -> Result<Self, AnnotationError> {
        let is_valid = (1..=MAX_NAME_LENGTH).contains(&name.len())
            && !name.starts_with(|first: char| first.is_ascii_digit())
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        is_valid
            .then(|| Self::Name { cell, name: name.to_owned() })
            .ok_or(AnnotationError::InvalidName)
    }

    /// Parses `X,Y RULE` or `X,Y,W,H RULE`. Trefunge adds Z and a depth.
    pub fn parse_suppression(text: &str) -> Result<Self, AnnotationError> {
        let (region, rule) =
            parse_region_and_word(text).ok_or(AnnotationError::InvalidSuppression)?;
        Ok(Self::Suppression { region, rule: rule.to_owned() })
    }

    /// Parses `X,Y NAME`, or `X,Y,W,H NAME` for an array.
    pub fn parse_name(text: &str) -> Result<Self, AnnotationError> {
        let (region, name) =
            parse_region_and_word(text).ok_or(AnnotationError::InvalidNamedCell)?;
        Self::from_region(region, name)
    }

    /// As [`Self::from_name`], but a `region` of several cells is declared to be one array.
    pub fn from_region(region: Region, name: &str) -> Result<Self, AnnotationError> {
        let named_cell = Self::from_name(region.min, name)?;
        Ok(match region.as_cell() {
            Some(_) => named_cell,
            None => Self::Array { region, name: name.to_owned() },
        })
    }

    /// The name and the cell at which it is stored; `None` for a suppression.
    pub fn as_name(&self) -> Option<(Vector, &str)> {
        match self {
            Self::Suppression { .. } => None,
            Self::Name { name, .. } | Self::Array { name, .. } => Some((self.region().min, name)),
        }
    }

    /// The annotated region; a single cell for a [`Self::Name`].
    pub fn region(&self) -> Region {
        match *self {
            Self::Suppression { region, .. } | Self::Array { region, .. } => region,
            Self::Name { cell, .. } => Region::from_cell(cell),
        }
    }

    /// Formats the text inside a directive's parentheses, which is also the form in `funge.toml`.
    pub fn format_value(&self) -> String {
        let (Self::Suppression { rule: word, .. }
        | Self::Name { name: word, .. }
        | Self::Array { name: word, .. }) = self;
        let region = self.region();
        let axis_count = if region.min.z == 0 && region.max.z == 0 { 2 } else { 3 };
        let mut numbers: Vec<_> =
            region.min.to_array()[..axis_count].iter().map(i64::to_string).collect();
        if region.as_cell().is_none() {
            numbers.extend(region.size()[..axis_count].iter().map(u64::to_string));
        }
        format!("{} {word}", numbers.join(","))
    }

    /// Maps the annotated cells through `destination`; an array follows its first cell, and a
    /// suppression becomes the bounding box of its remaining cells.
    /// Returns `None` if `destination` deletes them all.
    pub fn relocate(&self, destination: impl Fn(Vector) -> Option<Vector>) -> Option<Self> {
        match self {
            Self::Name { cell, name } => {
                Some(Self::Name { cell: destination(*cell)?, name: name.clone() })
            }
            Self::Array { region, name } => {
                let min = destination(region.min)?;
                let max = min.zip_with(region.max - region.min, i64::saturating_add);
                Some(Self::Array { region: Region { min, max }, name: name.clone() })
            }
            Self::Suppression { region, rule } => {
                let positions: Vec<_> = match region.volume() <= MAX_RELOCATED_CELLS {
                    true => region.cells().collect(),
                    false => vec![region.min, region.max],
                };
                let relocated =
                    positions.into_iter().filter_map(destination).map(Region::from_cell);
                let region = relocated.reduce(|bounds, cell| bounds.union(&cell))?;
                Some(Self::Suppression { region, rule: rule.clone() })
            }
        }
    }
}

/// The directive syntax, without the marker.
impl fmt::Display for Annotation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let key = match self {
            Self::Suppression { .. } => "allow-at",
            Self::Name { .. } | Self::Array { .. } => "name",
        };
        write!(f, "{key}({})", self.format_value())
    }
}

/// Parses `text` into a region and the word after it.
fn parse_region_and_word(text: &str) -> Option<(Region, &str)> {
    let (coordinates, word) = text.trim().rsplit_once(' ')?;
    let numbers = coordinates.split(',').map(|number| number.trim().parse().ok());
    let (min, size) = match numbers.collect::<Option<Vec<i64>>>()?[..] {
        [x, y] => ([x, y, 0], [1, 1, 1]),
        [x, y, z] => ([x, y, z], [1, 1, 1]),
        [x, y, width, height] => ([x, y, 0], [width, height, 1]),
        [x, y, z, width, height, depth] => ([x, y, z], [width, height, depth]),
        _ => return None,
    };
    let get_axis_max =
        |axis: usize| (size[axis] > 0).then(|| min[axis].checked_add(size[axis] - 1))?;
    let max = Vector::new(get_axis_max(0)?, get_axis_max(1)?, get_axis_max(2)?);
    Some((Region { min: min.into(), max }, word))
}

/// The user-defined names of a program, by position.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CellNames(BTreeMap<Vector, String>);

impl CellNames {
    /// Collects the names from the directives in `bytes`, then from `configured` (the file's
    /// entries in `funge.toml`). The first name for a cell takes precedence.
    pub fn new(bytes: &[u8], configured: &[Annotation]) -> Self {
        let mut names = BTreeMap::new();
        for annotation in super::parse_annotations(bytes).iter().chain(configured) {
            if let Some((cell, name)) = annotation.as_name() {
                names.entry(cell).or_insert_with(|| name.to_owned());
            }
        }
        Self(names)
    }

    /// The name stored at `cell`.
    pub fn get(&self, cell: Vector) -> Option<&str> {
        self.0.get(&cell).map(String::as_str)
    }

    /// The first position, in row-major order, that has `name`.
    pub fn find_position(&self, name: &str) -> Option<Vector> {
        self.iter().find(|&(_, candidate)| candidate == name).map(|(cell, _)| cell)
    }

    /// Iterates in row-major order.
    pub fn iter(&self) -> impl Iterator<Item = (Vector, &str)> {
        self.0.iter().map(|(&cell, name)| (cell, name.as_str()))
    }
}
