//! Breakpoints and watchpoints.

use std::fmt;
use std::str::FromStr;

use funge_core::vm::step::{Cursor, Mode};
use funge_core::{Region, Vector, Vm};
use rustc_hash::FxHashMap;

use crate::expression::Expression;

/// The filter reduces positions modulo this many columns and rows.
const FILTER_SIZE: [usize; 2] = [256, 64];

#[derive(Clone, Debug, PartialEq)]
pub struct Breakpoint {
    /// The front end's identifier, which is returned in [`super::StopCause::Breakpoint`].
    pub id: Option<u64>,
    pub location: Location,
    pub condition: Option<Expression>,
    /// Counts only the hits at which `condition` holds.
    pub hit_count: Option<HitCount>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Location {
    /// On a cell that takes no step, such as a blank, the thread stops at its next instruction.
    Cell(Vector),
    /// A thread's first step in this part of a row after one outside it.
    RowEntry(Region),
    /// Any cell that holds this value, outside a string.
    Instruction(i64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HitCount {
    Equal(u64),
    AtLeast(u64),
    MultipleOf(u64),
}

/// The kinds of access to a cell that stop execution.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Watchpoint {
    pub on_read: bool,
    pub on_write: bool,
}

impl Watchpoint {
    pub const WRITE_ONLY: Self = Self { on_read: false, on_write: true };
}

pub(super) struct InstalledBreakpoint {
    pub(super) breakpoint: Breakpoint,
    /// The key of the breakpoint's hit count in each checkpoint.
    pub(super) key: u64,
    /// The step from which hits are counted.
    pub(super) start_step: u64,
}

#[derive(Default)]
pub struct Breakpoints {
    pub watchpoints: FxHashMap<Vector, Watchpoint>,
    /// Whether to stop at the runtime warnings that `funge run` reports.
    pub stops_on_warnings: bool,
    installed: Vec<InstalledBreakpoint>,
    /// Indices into `installed`, by y.
    indices_by_row: FxHashMap<i64, Vec<usize>>,
    /// Indices into `installed`, by instruction.
    indices_by_instruction: FxHashMap<i64, Vec<usize>>,
    /// Indices into `installed` of those with a [`Location::Cell`].
    cell_indices: Vec<usize>,
    filter: BreakpointFilter,
    last_key: u64,
}

/// A prefilter that rejects nearly every step with two loads.
struct BreakpointFilter {
    positions: [[bool; FILTER_SIZE[0]]; FILTER_SIZE[1]],
    /// Indexed by the low byte of a cell's value.
    values: [bool; 256],
    /// The columns and the rows that hold a [`Location::Cell`].
    columns: [bool; FILTER_SIZE[0]],
    rows: [bool; FILTER_SIZE[1]],
}

impl Default for BreakpointFilter {
    fn default() -> Self {
        Self {
            positions: [[false; _]; _],
            values: [false; _],
            columns: [false; _],
            rows: [false; _],
        }
    }
}

impl Breakpoints {
    pub fn iter(&self) -> impl Iterator<Item = &Breakpoint> {
        self.installed.iter().map(|installed| &installed.breakpoint)
    }

    pub fn watch_writes(&mut self, region: Region) {
        self.watchpoints.extend(region.cells().map(|cell| (cell, Watchpoint::WRITE_ONLY)));
    }

    pub(super) fn is_empty(&self) -> bool {
        self.installed.is_empty() && self.watchpoints.is_empty() && !self.stops_on_warnings
    }

    pub(super) fn replace(&mut self, breakpoints: Vec<Breakpoint>, current_step: u64) {
        let mut existing: FxHashMap<Location, InstalledBreakpoint> =
            self.installed.drain(..).map(|it| (it.breakpoint.location, it)).collect();
        (self.indices_by_row, self.indices_by_instruction, self.cell_indices, self.filter) =
            Default::default();
        for breakpoint in breakpoints {
            self.index_location(breakpoint.location);
            self.last_key += 1;
            let is_same =
                |InstalledBreakpoint { breakpoint: existing, .. }: &InstalledBreakpoint| {
                    existing.condition == breakpoint.condition
                        && existing.hit_count == breakpoint.hit_count
                };
            let unchanged = existing.remove(&breakpoint.location).filter(is_same);
            let (key, start_step) =
                unchanged.map_or((self.last_key, current_step), |it| (it.key, it.start_step));
            self.installed.push(InstalledBreakpoint { breakpoint, key, start_step });
        }
    }

    #[inline(always)]
    pub(super) fn may_be_at(&self, Vector { x, y, .. }: Vector, cell: i64) -> bool {
        self.filter.positions[y as usize % FILTER_SIZE[1]][x as usize % FILTER_SIZE[0]]
            | self.filter.values[usize::from(cell as u8)]
    }

    /// Whether a [`Location::Cell`] may lie on the line through `position` along `delta`.
    #[inline(always)]
    pub(super) fn may_be_on_line(&self, position: Vector, delta: Vector) -> bool {
        match (delta.x, delta.y) {
            (_, 0) => self.filter.rows[position.y as usize % FILTER_SIZE[1]],
            (0, _) => self.filter.columns[position.x as usize % FILTER_SIZE[0]],
            _ => !self.cell_indices.is_empty(),
        }
    }

    /// The breakpoints whose condition holds, and which the current thread has reached from
    /// `previous_position` or skipped since `skip_start`. `cell` is its next instruction.
    pub(super) fn iter_reached(
        &self,
        vm: &Vm,
        cell: i64,
        previous_position: Option<Vector>,
        skip_start: Option<Vector>,
    ) -> impl Iterator<Item = &InstalledBreakpoint> {
        let Cursor { position, delta, mode } = vm.thread.cursor;
        let candidates = self
            .indices_by_row
            .get(&position.y)
            .into_iter()
            .chain(self.indices_by_instruction.get(&cell));
        let direct_hits =
            candidates.flatten().map(|&index| &self.installed[index]).filter(move |it| {
                match it.breakpoint.location {
                    Location::Cell(cell) => cell == position,
                    Location::RowEntry(row) => {
                        row.contains(position)
                            && previous_position
                                .is_none_or(|last_position| !row.contains(last_position))
                    }
                    Location::Instruction(_) => mode == Mode::Code,
                }
            });
        let skipped_hits = skip_start.into_iter().flat_map(move |start| {
            let is_skipped = move |cell| {
                Region::from_cell(cell)
                    .intersect_path(start, delta, position)
                    .any(|range| !range.is_empty())
            };
            let cell_breakpoints = self.cell_indices.iter().map(|&index| &self.installed[index]);
            cell_breakpoints
                .filter(move |it| it.breakpoint.location.as_cell().is_some_and(is_skipped))
        });
        direct_hits.chain(skipped_hits).filter(move |it| {
            it.breakpoint
                .condition
                .as_ref()
                .is_none_or(|condition| condition.evaluate(vm, &vm.thread) != 0)
        })
    }

    /// Adds `location` to the lookup tables, for the breakpoint that is installed next.
    fn index_location(&mut self, location: Location) {
        let index = self.installed.len();
        let Region { min, max } = match location {
            Location::Cell(position) => {
                self.cell_indices.push(index);
                self.filter.columns[position.x as usize % FILTER_SIZE[0]] = true;
                self.filter.rows[position.y as usize % FILTER_SIZE[1]] = true;
                Region::from_cell(position)
            }
            Location::RowEntry(region) => region,
            Location::Instruction(value) => {
                self.filter.values[usize::from(value as u8)] = true;
                return self.indices_by_instruction.entry(value).or_default().push(index);
            }
        };
        self.indices_by_row.entry(min.y).or_default().push(index);
        let row = &mut self.filter.positions[min.y as usize % FILTER_SIZE[1]];
        for x in (min.x..=max.x).take(FILTER_SIZE[0]) {
            row[x as usize % FILTER_SIZE[0]] = true;
        }
    }
}

impl From<Location> for Breakpoint {
    fn from(location: Location) -> Self {
        Self { id: None, location, condition: None, hit_count: None }
    }
}

impl Location {
    /// The whole row through `position`.
    pub fn from_row(position: Vector) -> Self {
        let [min, max] = [i64::MIN, i64::MAX].map(|x| Vector { x, ..position });
        Self::RowEntry(Region { min, max })
    }

    pub fn as_cell(self) -> Option<Vector> {
        if let Self::Cell(position) = self { Some(position) } else { None }
    }
}

impl HitCount {
    pub(super) fn accepts(self, hit_count: u64) -> bool {
        match self {
            Self::Equal(count) => hit_count == count,
            Self::AtLeast(count) => hit_count >= count,
            Self::MultipleOf(count) => hit_count.is_multiple_of(count),
        }
    }
}

impl FromStr for HitCount {
    type Err = String;
    fn from_str(text: &str) -> Result<Self, String> {
        let (operator, digits) =
            text.split_at(text.find(|c: char| c.is_ascii_digit()).unwrap_or(0));
        match (operator.trim(), digits.trim().parse::<u64>()) {
            ("" | "=" | "==", Ok(count @ 1..)) => Ok(Self::Equal(count)),
            (">=", Ok(count)) => Ok(Self::AtLeast(count)),
            (">", Ok(count)) => Ok(Self::AtLeast(count.saturating_add(1))),
            ("%", Ok(count @ 1..)) => Ok(Self::MultipleOf(count)),
            _ => Err("expected a hit count such as 5, >= 5 or % 5".to_owned()),
        }
    }
}

impl fmt::Display for HitCount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Equal(count) => write!(f, "{count}"),
            Self::AtLeast(count) => write!(f, ">= {count}"),
            Self::MultipleOf(count) => write!(f, "% {count}"),
        }
    }
}
