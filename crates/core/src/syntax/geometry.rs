//! Positions, deltas and regions of Funge-space.

use std::cmp::Ordering;
use std::fmt;
use std::ops::{Add, Mul, Neg, Range, RangeInclusive, Sub};

/// A position or a delta. Unused dimensions are 0, and arithmetic wraps like stack values.
/// Vectors sort in row-major order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Vector {
    /// The column; increases eastwards.
    pub x: i64,
    /// The row; increases southwards.
    pub y: i64,
    /// The layer, in Trefunge.
    pub z: i64,
}

impl Vector {
    /// The origin.
    pub const ZERO: Self = Self::new(0, 0, 0);
    /// The delta that `>` sets.
    pub const EAST: Self = Self::new(1, 0, 0);
    /// The delta that `<` sets.
    pub const WEST: Self = Self::new(-1, 0, 0);
    /// The delta that `^` sets.
    pub const NORTH: Self = Self::new(0, -1, 0);
    /// The delta that `v` sets.
    pub const SOUTH: Self = Self::new(0, 1, 0);
    /// The delta that `h` sets.
    pub const HIGH: Self = Self::new(0, 0, 1);
    /// The delta that `l` sets.
    pub const LOW: Self = Self::new(0, 0, -1);

    /// The first `2 * n` of these are the directions of `n`-dimensional space.
    pub const CARDINALS: [Self; 6] =
        [Self::EAST, Self::WEST, Self::NORTH, Self::SOUTH, Self::HIGH, Self::LOW];

    /// A vector in three dimensions; see also [`Self::xy`].
    #[inline]
    pub const fn new(x: i64, y: i64, z: i64) -> Self {
        Self { x, y, z }
    }

    /// A vector with `z` = 0.
    #[inline]
    pub const fn xy(x: i64, y: i64) -> Self {
        Self::new(x, y, 0)
    }

    /// The coordinates in the order x, y, z.
    #[inline]
    pub const fn to_array(self) -> [i64; 3] {
        [self.x, self.y, self.z]
    }

    /// Rotates 90° counterclockwise about the z axis, as `[` does.
    #[inline]
    pub fn rotate_left(self) -> Self {
        Self::new(self.y, self.x.wrapping_neg(), self.z)
    }

    /// Rotates 90° clockwise about the z axis, as `]` does.
    #[inline]
    pub fn rotate_right(self) -> Self {
        Self::new(self.y.wrapping_neg(), self.x, self.z)
    }

    /// "east", "north" and so on; `None` for a non-cardinal delta.
    pub fn get_direction_name(self) -> Option<&'static str> {
        const NAMES: [&str; 6] = ["east", "west", "north", "south", "high", "low"];
        Self::CARDINALS.iter().position(|&delta| delta == self).map(|index| NAMES[index])
    }

    /// Applies `combine` to each pair of corresponding coordinates.
    #[inline]
    pub fn zip_with(self, other: Self, combine: impl Fn(i64, i64) -> i64) -> Self {
        Self::new(combine(self.x, other.x), combine(self.y, other.y), combine(self.z, other.z))
    }
}

impl From<[i64; 3]> for Vector {
    #[inline]
    fn from([x, y, z]: [i64; 3]) -> Self {
        Self::new(x, y, z)
    }
}

impl Add for Vector {
    type Output = Self;
    #[inline]
    fn add(self, other: Self) -> Self {
        self.zip_with(other, i64::wrapping_add)
    }
}

impl Sub for Vector {
    type Output = Self;
    #[inline]
    fn sub(self, other: Self) -> Self {
        self.zip_with(other, i64::wrapping_sub)
    }
}

impl Neg for Vector {
    type Output = Self;
    #[inline]
    fn neg(self) -> Self {
        Self::ZERO - self
    }
}

impl Mul<i64> for Vector {
    type Output = Self;
    #[inline]
    fn mul(self, factor: i64) -> Self {
        self.zip_with(Self::new(factor, factor, factor), i64::wrapping_mul)
    }
}

impl Ord for Vector {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        (self.z, self.y, self.x).cmp(&(other.z, other.y, other.x))
    }
}

impl PartialOrd for Vector {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for Vector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.z {
            0 => write!(f, "({}, {})", self.x, self.y),
            z => write!(f, "({}, {}, {z})", self.x, self.y),
        }
    }
}

/// A non-empty axis-aligned box with inclusive bounds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Region {
    /// The minimum coordinate on each axis.
    pub min: Vector,
    /// The maximum coordinate on each axis.
    pub max: Vector,
}

impl Region {
    /// All of Funge-space.
    pub const UNBOUNDED: Self = Self {
        min: Vector::new(i64::MIN, i64::MIN, i64::MIN),
        max: Vector::new(i64::MAX, i64::MAX, i64::MAX),
    };

    /// The region that contains only `position`.
    #[inline]
    pub const fn from_cell(position: Vector) -> Self {
        Self { min: position, max: position }
    }

    /// The position of a single-cell region; `None` for a larger one.
    #[inline]
    pub fn as_cell(&self) -> Option<Vector> {
        (self.min == self.max).then_some(self.min)
    }

    /// Whether `position` is inside the region, its boundary included.
    #[inline]
    pub fn contains(&self, position: Vector) -> bool {
        (self.min.x..=self.max.x).contains(&position.x)
            && (self.min.y..=self.max.y).contains(&position.y)
            && (self.min.z..=self.max.z).contains(&position.z)
    }

    /// Whether every cell of `other` is inside the region.
    #[inline]
    pub fn contains_region(&self, other: &Self) -> bool {
        self.contains(other.min) && self.contains(other.max)
    }

    /// The bounding box of `self` and `other`.
    #[inline]
    pub fn union(&self, other: &Self) -> Self {
        Self {
            min: self.min.zip_with(other.min, i64::min),
            max: self.max.zip_with(other.max, i64::max),
        }
    }

    /// Extends `bounds` to contain this region; `None` is an empty bounding box.
    #[inline]
    pub fn extend_bounds(&self, bounds: &mut Option<Self>) {
        *bounds = Some(bounds.map_or(*self, |bounds| bounds.union(self)));
    }

    /// The cells common to `self` and `other`; `None` if they are disjoint.
    #[inline]
    pub fn intersection(&self, other: &Self) -> Option<Self> {
        let min = self.min.zip_with(other.min, i64::max);
        let max = self.max.zip_with(other.max, i64::min);
        (min.x <= max.x && min.y <= max.y && min.z <= max.z).then_some(Self { min, max })
    }

    /// The number of cells along each axis, saturating.
    #[inline]
    pub fn size(&self) -> [u64; 3] {
        (self.max - self.min).to_array().map(|difference| (difference as u64).saturating_add(1))
    }

    /// The number of cells, saturating.
    pub fn volume(&self) -> u64 {
        self.size().into_iter().fold(1, u64::saturating_mul)
    }

    /// Every cell, in row-major order.
    pub fn cells(self) -> impl Iterator<Item = Vector> {
        let Self { min, max } = self;
        (min.z..=max.z).flat_map(move |z| {
            (min.y..=max.y).flat_map(move |y| (min.x..=max.x).map(move |x| Vector::new(x, y, z)))
        })
    }

    /// The values of `t`, including negative ones, for which `from + t * delta` is in the region.
    #[inline]
    pub fn intersect_line(&self, from: Vector, delta: Vector) -> Option<RangeInclusive<i128>> {
        let (projection, start, min, max, step) = match delta.to_array() {
            [step @ (1 | -1), 0, 0] => {
                (Vector { x: self.min.x, ..from }, from.x, self.min.x, self.max.x, step)
            }
            [0, step @ (1 | -1), 0] => {
                (Vector { y: self.min.y, ..from }, from.y, self.min.y, self.max.y, step)
            }
            _ => return self.intersect_general_line(from, delta),
        };
        let [min_distance, max_distance] =
            [min, max].map(|end| i128::from(end) - i128::from(start));
        self.contains(projection).then_some(if step > 0 {
            min_distance..=max_distance
        } else {
            -max_distance..=-min_distance
        })
    }

    /// The values of `t` for the cells of the region that an IP passes from `from` up to `to`
    /// (exclusive). The path wraps if `to` is behind `from`.
    #[inline]
    pub fn intersect_path(
        &self,
        from: Vector,
        delta: Vector,
        to: Vector,
    ) -> impl Iterator<Item = Range<i128>> + use<> {
        let intersections =
            self.intersect_line(from, delta).zip(Self::from_cell(to).intersect_line(from, delta));
        intersections.into_iter().flat_map(|(inside_range, end)| {
            let (first, limit, end) =
                (*inside_range.start(), *inside_range.end() + 1, *end.start());
            match end >= 0 {
                true => [first.max(0)..limit.min(end), 0..0],
                false => [first.max(0)..limit, first..limit.min(end)],
            }
        })
    }

    fn intersect_general_line(&self, from: Vector, delta: Vector) -> Option<RangeInclusive<i128>> {
        if delta == Vector::ZERO {
            return self.contains(from).then_some(0..=0);
        }
        let (mut first, mut last) = (i128::MIN, i128::MAX);
        for axis in 0..3 {
            let start = i128::from(from.to_array()[axis]);
            let min_distance = i128::from(self.min.to_array()[axis]) - start;
            let max_distance = i128::from(self.max.to_array()[axis]) - start;
            let (entry_step, exit_step) = match i128::from(delta.to_array()[axis]) {
                0 if min_distance <= 0 && max_distance >= 0 => continue,
                0 => return None,
                step if step > 0 => {
                    (-(-min_distance).div_euclid(step), max_distance.div_euclid(step))
                }
                step => (-max_distance.div_euclid(-step), (-min_distance).div_euclid(-step)),
            };
            first = first.max(entry_step);
            last = last.min(exit_step);
        }
        (first <= last).then_some(first..=last)
    }
}

impl fmt::Display for Region {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.as_cell() {
            Some(position) => position.fmt(f),
            None => write!(f, "{} to {}", self.min, self.max),
        }
    }
}

/// The index of `position` in a row-major array of the given size whose first cell is `min`.
#[inline(always)]
pub(crate) fn get_linear_index(
    min: Vector,
    [width, height, depth]: [u64; 3],
    position: Vector,
) -> Option<usize> {
    let Vector { x, y, z } = position - min;
    let (x, y, z) = (x as u64, y as u64, z as u64);
    (x < width && y < height && z < depth).then(|| ((z * height + y) * width + x) as usize)
}
