//! The page's breakpoints. The page stores them with the program and gives them to each run.

use funge_core::{Region, Source, Vector};
use funge_debug::console::{self, BreakpointCommand};
use funge_debug::describe;
use funge_debug::engine::{Breakpoint, Engine, Location};
use funge_debug::expression::Expression;
use funge_refactor::RefactorResult;
use serde::{Deserialize, Serialize};
use tsify::Tsify;

use crate::page::{self, Point};

/// Cell moves cover the text, and the blanks in this many rows and columns from the origin.
const MAPPED_BLANK_EXTENT: usize = 256;

#[derive(Clone, Serialize, Deserialize, Tsify)]
pub struct CellBreakpoint {
    x: i32,
    y: i32,
    #[tsify(optional)]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    condition: Option<String>,
}

/// A breakpoint's index refers to the concatenation of `cells` and `commands`.
#[derive(Clone, Default, Serialize, Deserialize, Tsify)]
pub struct BreakpointList {
    cells: Vec<CellBreakpoint>,
    /// The `break` and `watch` commands that do not set a breakpoint on a cell of the page.
    commands: Vec<String>,
}

/// `width` adjacent cells of a row, and their position after a refactoring.
#[derive(Serialize, Tsify)]
pub struct CellMove {
    from: Point,
    to: Point,
    width: i32,
}

impl BreakpointList {
    /// Replaces the breakpoints and watchpoints of `engine`. Returns the error of each entry.
    pub(crate) fn install(&self, engine: &mut Engine) -> Vec<Option<String>> {
        let (mut breakpoints, mut errors) = (Vec::new(), Vec::new());
        engine.breakpoints_mut().watchpoints.clear();
        for entry in &self.cells {
            let id = Some(errors.len() as u64);
            let Some(cell) = entry.get_cell(engine) else {
                errors.push(Some("this position is not a cell of the program".to_owned()));
                continue;
            };
            // An invalid condition is ignored, so that the run stops and the error is noticed.
            let parsed = entry.condition.as_ref().map(|text| Expression::parse(text, engine));
            errors.push(parsed.clone().and_then(Result::err));
            let condition = parsed.and_then(Result::ok);
            breakpoints.push(Breakpoint { id, condition, ..Location::Cell(cell).into() });
        }
        for line in &self.commands {
            let id = Some(errors.len() as u64);
            let parsed = parse_command(engine, line);
            errors.push(parsed.as_ref().err().cloned());
            match parsed {
                Ok(Some(BreakpointCommand::Break(it))) => breakpoints.push(Breakpoint { id, ..it }),
                Ok(Some(BreakpointCommand::Watch(region))) => {
                    engine.breakpoints_mut().watch_writes(region);
                }
                _ => {}
            }
        }
        engine.set_breakpoints(breakpoints);
        errors
    }

    /// Applies `command`, which was parsed from `line`.
    pub(crate) fn apply_command(
        &mut self,
        engine: &Engine,
        command: BreakpointCommand,
        line: &str,
    ) -> Result<(), String> {
        let old_count = self.count_entries();
        match command {
            BreakpointCommand::Break(breakpoint) => {
                self.remove_breakpoint(engine, breakpoint.location);
                self.add_breakpoint(engine, &breakpoint);
                return Ok(());
            }
            BreakpointCommand::Watch(region) => {
                self.remove_watchpoints(engine, region);
                // A coordinate or index may be an expression, whose value differs in the next run.
                let cell = region.as_cell().filter(|_| line.contains(['(', '[']));
                let resolved = cell.map(|cell| format!("watch cell{cell}"));
                self.commands.push(resolved.unwrap_or_else(|| line.trim().to_owned()));
                return Ok(());
            }
            BreakpointCommand::Unbreak(location) => self.remove_breakpoint(engine, location),
            BreakpointCommand::Unwatch(region) => self.remove_watchpoints(engine, region),
        }
        match self.count_entries() < old_count {
            true => Ok(()),
            false => Err(format!("`{}` matches no entry of the Breakpoints list", line.trim())),
        }
    }

    fn count_entries(&self) -> usize {
        self.cells.len() + self.commands.len()
    }

    fn add_breakpoint(&mut self, engine: &Engine, breakpoint: &Breakpoint) {
        let condition = breakpoint.condition.as_ref().map(Expression::to_string);
        let cell = breakpoint.location.as_cell();
        if let Some(Point { x, y }) = cell.and_then(|it| page::cell_to_point(engine.source(), it)) {
            return self.cells.push(CellBreakpoint { x, y, condition });
        }
        let target = match breakpoint.location {
            Location::Instruction(value) => format!("'{}'", describe::get_glyph(value)),
            _ => describe::format_breakpoint(&breakpoint.location.into()),
        };
        let suffix = condition.map(|text| format!(" if {text}")).unwrap_or_default();
        self.commands.push(format!("break {target}{suffix}"));
    }

    fn remove_breakpoint(&mut self, engine: &Engine, location: Location) {
        self.cells.retain(|entry| entry.get_cell(engine).map(Location::Cell) != Some(location));
        self.commands.retain(|line| match parse_command(engine, line) {
            Ok(Some(BreakpointCommand::Break(breakpoint))) => breakpoint.location != location,
            _ => true,
        });
    }

    /// Removes the watchpoints that lie wholly inside `region`.
    fn remove_watchpoints(&mut self, engine: &Engine, region: Region) {
        self.commands.retain(|line| match parse_command(engine, line) {
            Ok(Some(BreakpointCommand::Watch(watched))) => !region.contains_region(&watched),
            _ => true,
        });
    }
}

impl CellBreakpoint {
    fn get_cell(&self, engine: &Engine) -> Option<Vector> {
        page::point_to_cell(engine.source(), Point { x: self.x, y: self.y })
    }
}

/// Maps the cells of `source` that `outcome` keeps, including those of `breakpoints`.
pub(crate) fn list_cell_moves(
    source: &Source,
    outcome: &RefactorResult,
    breakpoints: Vec<Point>,
) -> Vec<CellMove> {
    let points = (0..source.line_count().max(MAPPED_BLANK_EXTENT)).flat_map(|y| {
        let min_width = if y < MAPPED_BLANK_EXTENT { MAPPED_BLANK_EXTENT } else { 0 };
        let width = source.get_line_span(y).map_or(0, |line| line.len()).max(min_width);
        (0..width).map(move |x| Point { x: x as i32, y: y as i32 })
    });
    let mut moves: Vec<CellMove> = Vec::new();
    for from in points.chain(breakpoints) {
        let cell = page::point_to_cell(source, from).and_then(|cell| outcome.map_cell(cell));
        let Some(to) = cell.and_then(|cell| page::cell_to_point(&outcome.source, cell)) else {
            continue;
        };
        match moves.last_mut() {
            Some(last) if last.is_followed_by(from, to) => last.width += 1,
            _ => moves.push(CellMove { from, to, width: 1 }),
        }
    }
    moves
}

impl CellMove {
    fn is_followed_by(&self, from: Point, to: Point) -> bool {
        let get_end = |Point { x, y }| Point { x: x.saturating_add(self.width), y };
        get_end(self.from) == from && get_end(self.to) == to
    }
}

fn parse_command(engine: &Engine, line: &str) -> Result<Option<BreakpointCommand>, String> {
    console::parse_breakpoint_command(engine, engine.vm().thread.id, line)
}
