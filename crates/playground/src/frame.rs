//! The state of a run at one step, in the form that the page displays.

use funge_core::vm::{Stop, Thread};
use funge_core::{BLANK, Vector};
use funge_debug::describe;
use funge_debug::engine::StopCause;
use serde::Serialize;
use tsify::{Ts, Tsify};
use wasm_bindgen::prelude::wasm_bindgen;

use crate::Result;
use crate::page::{self, Point, Rectangle};
use crate::runner::{MAX_MEMORY_BYTES, Runner};

/// Maximum number of entries in each list of a frame.
const MAX_LIST_LENGTH: usize = 100;
/// Maximum number of trailing output bytes in a frame while the program runs, and otherwise.
const MAX_RUNNING_OUTPUT_BYTES: usize = 8 << 10;
const MAX_HALTED_OUTPUT_BYTES: usize = 256 << 10;
const MAX_QUEUED_INPUT_BYTES: usize = 200;
/// For a longer text, the lists that need a pass over all of it are empty while the program runs.
const MAX_LIVE_LIST_TEXT_BYTES: usize = 32 << 10;

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub enum RunState {
    Running,
    Waiting,
    Paused,
    Ended,
}

#[derive(Serialize, Tsify)]
pub struct Pointer {
    thread: u32,
    point: Option<Point>,
    delta: Point,
    description: String,
}

#[derive(Serialize, Tsify)]
pub struct Row {
    name: String,
    value: String,
}

#[derive(Default, Serialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub struct Table {
    rows: Vec<Row>,
    is_truncated: bool,
}

#[derive(Serialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub struct Output {
    text: String,
    /// Whether earlier output is omitted.
    is_truncated: bool,
}

#[derive(Serialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub struct Frame {
    state: RunState,
    status: String,
    step_count: f64,
    /// The step that the heat map's replay has reached, while it is incomplete.
    recounted_step: Option<f64>,
    /// The first is the displayed thread, to which `stack`, `thread_state` and `calls` belong.
    pointers: Vec<Pointer>,
    thread_count: usize,
    is_thread_selected: bool,
    /// Newest first.
    trail: Vec<Point>,
    stack_depth: usize,
    /// Top first.
    stack: Vec<String>,
    thread_state: Table,
    calls: Table,
    variables: Table,
    changed_cells: Table,
    output: Output,
    /// The start of the input that the program has not read.
    queued_input: String,
    has_input_ended: bool,
    /// By breakpoint index.
    breakpoint_errors: Vec<Option<String>>,
    warnings: Vec<String>,
}

#[wasm_bindgen]
impl Runner {
    #[wasm_bindgen(js_name = getFrame)]
    pub fn get_frame(&self) -> Result<Ts<Frame>> {
        let (engine, thread) = (&self.engine, self.get_displayed_thread());
        let (state, status) = self.get_status();
        let is_running = state == RunState::Running;
        let has_lists = !is_running || engine.source().bytes().len() <= MAX_LIVE_LIST_TEXT_BYTES;
        let get_table =
            |list: fn(&Self) -> Table| if has_lists { list(self) } else { Table::default() };
        let other_threads = engine.vm().threads().filter(|other| other.id != thread.id);
        let threads = [thread].into_iter().chain(other_threads).take(MAX_LIST_LENGTH);
        let unread = engine.get_unread_input();
        let queued = &unread[..unread.len().min(MAX_QUEUED_INPUT_BYTES)];
        let frame = Frame {
            state,
            status,
            step_count: engine.get_current_step() as f64,
            recounted_step: engine.get_recounted_step().map(|step| step as f64),
            pointers: threads.map(|thread| self.describe_pointer(thread)).collect(),
            thread_count: engine.vm().waiting_threads.len() + 1,
            is_thread_selected: self.selected_thread == Some(thread.id),
            trail: engine
                .iter_recent_steps()
                .filter_map(|visit| self.get_point(visit.position))
                .collect(),
            stack_depth: thread.stack.len(),
            stack: thread
                .stack
                .iter()
                .rev()
                .take(MAX_LIST_LENGTH)
                .map(describe::format_value)
                .collect(),
            thread_state: list_thread_state(thread),
            calls: get_table(Self::list_calls),
            variables: get_table(Self::list_variables),
            changed_cells: get_table(Self::list_changed_cells),
            output: self.get_output(match is_running {
                true => MAX_RUNNING_OUTPUT_BYTES,
                false => MAX_HALTED_OUTPUT_BYTES,
            }),
            queued_input: String::from_utf8_lossy(queued).into_owned(),
            has_input_ended: engine.has_input_ended(),
            breakpoint_errors: self.breakpoint_errors.clone(),
            warnings: engine
                .iter_warnings()
                .map(|(cell, text)| format!("{cell}: {text}"))
                .collect(),
        };
        Ok(frame.into_ts()?)
    }

    /// For each cell of `area`, the code point to draw if it differs from the text, or else 0.
    #[wasm_bindgen(js_name = getRewrittenGlyphs)]
    pub fn get_rewritten_glyphs(&self, area: Ts<Rectangle>) -> Result<Vec<u32>> {
        let get_glyph = |cell| {
            let value = self.engine.vm().space.get(cell).unwrap_or(BLANK);
            if value == self.engine.get_original_cell(cell) {
                0
            } else {
                describe::get_glyph(value).into()
            }
        };
        Ok(self.list_cells(area.to_rust()?).map(|cell| cell.map_or(0, get_glyph)).collect())
    }

    /// For each cell of `area`, its execution count on a logarithmic scale from 0 to 1.
    #[wasm_bindgen(js_name = getHeatMap)]
    pub fn get_heat_map(&self, area: Ts<Rectangle>) -> Result<Vec<f32>> {
        let scale = (self.engine.get_max_cell_step_count().max(1) as f32).ln_1p();
        let get_level =
            |cell| (self.engine.get_step_count_at(cell).unwrap_or(0) as f32).ln_1p() / scale;
        Ok(self.list_cells(area.to_rust()?).map(|cell| cell.map_or(0.0, get_level)).collect())
    }

    /// The current value of the cell at `point`, its initial value if that differs, and its
    /// execution count.
    #[wasm_bindgen(js_name = describeCell)]
    pub fn describe_cell(&self, point: Ts<Point>) -> Result<Option<String>> {
        let describe = |cell| {
            let (value, initial) =
                (self.engine.vm().space.get(cell)?, self.engine.get_original_cell(cell));
            let mut text = format!("Holds {} now", describe::format_value(value));
            if value != initial {
                text += &format!(", initially {}", describe::format_value(initial));
            }
            Some(match self.engine.get_step_count_at(cell) {
                Some(1) => format!("{text}; 1 step taken here."),
                Some(count) => format!("{text}; {count} steps taken here."),
                None => format!("{text}."),
            })
        };
        Ok(page::point_to_cell(self.engine.source(), point.to_rust()?).and_then(describe))
    }
}

impl Runner {
    fn get_status(&self) -> (RunState, String) {
        let (state, status) = match self.halt {
            _ if self.engine.needs_input() => (RunState::Waiting, "waiting for input"),
            _ if self.engine.is_reversing() => (RunState::Running, "going back"),
            _ if self.engine.is_running() => (RunState::Running, "running"),
            StopCause::Ended(Stop::MemoryLimit) => {
                let limit = MAX_MEMORY_BYTES >> 20;
                return (RunState::Ended, format!("stopped at the memory limit of {limit} MiB"));
            }
            StopCause::Ended(_) => {
                return (RunState::Ended, describe::format_stop_cause(&self.engine, self.halt));
            }
            StopCause::Breakpoint(id @ Some(_)) => {
                let breakpoint = self.engine.breakpoints().iter().find(|it| it.id == id);
                let description = breakpoint.map(describe::format_breakpoint).unwrap_or_default();
                return (RunState::Paused, format!("breakpoint at {description}"));
            }
            halt => return (RunState::Paused, describe::format_stop_cause(&self.engine, halt)),
        };
        (state, status.to_owned())
    }

    fn get_output(&self, max_bytes: usize) -> Output {
        let bytes = self.engine.get_output();
        let start = bytes.len().saturating_sub(max_bytes);
        Output {
            text: String::from_utf8_lossy(&bytes[start..]).into_owned(),
            is_truncated: start > 0 || self.engine.get_output_offset() > 0,
        }
    }

    fn describe_pointer(&self, thread: &Thread) -> Pointer {
        let (position, delta) = (self.engine.get_position(thread), thread.cursor.delta);
        let instruction = describe::format_instruction(&self.engine, thread);
        Pointer {
            thread: thread.id as u32,
            point: self.get_point(position),
            delta: delta.into(),
            description: format!("{position} {}: {instruction}", describe::format_direction(delta)),
        }
    }

    fn list_calls(&self) -> Table {
        let (engine, thread) = (&self.engine, self.get_displayed_thread());
        if engine.get_call_depth(thread.id) == 0 {
            return Table::default();
        }
        let frames = engine.iter_frames(thread);
        frames
            .map(|frame| Row::new(describe::format_subroutine(engine, frame), frame.position))
            .collect()
    }

    fn list_variables(&self) -> Table {
        let (vm, variables) = (self.engine.vm(), self.engine.symbols().variables.iter());
        variables
            .map(|it| Row::new(it.get_display_name(), describe::format_cells(vm, it.cells)))
            .collect()
    }

    fn list_changed_cells(&self) -> Table {
        let mut cells = Vec::from_iter(self.engine.iter_changed_cells().take(MAX_LIST_LENGTH + 1));
        cells.sort_unstable();
        cells
            .into_iter()
            .map(|(cell, value)| Row::new(cell, describe::format_value(value)))
            .collect()
    }

    fn get_point(&self, cell: Vector) -> Option<Point> {
        page::cell_to_point(self.engine.source(), cell)
    }

    fn list_cells(&self, area: Rectangle) -> impl Iterator<Item = Option<Vector>> {
        area.points().map(|point| page::point_to_cell(self.engine.source(), point))
    }
}

/// The storage offset, the fingerprints and the lower stacks of `thread`, if it has any.
fn list_thread_state(thread: &Thread) -> Table {
    let offset = Some(thread.storage_offset).filter(|&offset| offset != Vector::ZERO);
    let offset = offset.map(|offset| Row::new("storage offset", offset));
    let fingerprints = describe::list_fingerprints(thread).into_iter();
    let fingerprints = fingerprints.map(|(name, instructions)| Row::new(name, instructions));
    let lower_stacks = thread.under_stacks.iter().rev().map(|stack| {
        let values = stack.iter().rev().take(MAX_LIST_LENGTH).map(|value| value.to_string());
        let ellipsis = (stack.len() > MAX_LIST_LENGTH).then(|| "…".to_owned());
        let values = Vec::from_iter(values.chain(ellipsis)).join(", ");
        Row::new("stack below", format!("{} deep: [{values}]", stack.len()))
    });
    offset.into_iter().chain(fingerprints).chain(lower_stacks).collect()
}

impl Row {
    fn new(name: impl ToString, value: impl ToString) -> Self {
        Self { name: name.to_string(), value: value.to_string() }
    }
}

/// Takes the first [`MAX_LIST_LENGTH`] rows.
impl FromIterator<Row> for Table {
    fn from_iter<I: IntoIterator<Item = Row>>(rows: I) -> Self {
        let mut remaining = rows.into_iter().fuse();
        let rows = remaining.by_ref().take(MAX_LIST_LENGTH).collect();
        Self { rows, is_truncated: remaining.next().is_some() }
    }
}
