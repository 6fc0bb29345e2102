//! The events that the adapter sends. `docs/debugging.md` describes the `funge/` events.

use serde::Serialize;

use super::BreakpointStatus;

#[derive(Serialize)]
#[serde(tag = "event", content = "body")]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub(crate) enum Event {
    Initialized {},
    Output {
        category: OutputCategory,
        output: String,
    },
    Breakpoint {
        reason: &'static str,
        breakpoint: BreakpointStatus,
    },
    Stopped {
        reason: StopReason,
        thread_id: u64,
        all_threads_stopped: bool,
        #[serde(skip_serializing_if = "Option::is_none")]
        description: Option<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        text: Option<String>,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        hit_breakpoint_ids: Vec<u64>,
    },
    Invalidated {
        areas: [&'static str; 2],
    },
    Exited {
        exit_code: i32,
    },
    Terminated {},
    #[serde(rename = "funge/state")]
    State {
        path: String,
        steps: u64,
        pointers: Vec<IpState>,
        cells: Vec<CellState>,
        truncated: bool,
    },
    #[serde(rename = "funge/running")]
    Running {},
    #[serde(rename = "funge/input")]
    Input {},
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum OutputCategory {
    Console,
    Important,
    Stdout,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum StopReason {
    Entry,
    Step,
    Pause,
    Goto,
    Breakpoint,
    #[serde(rename = "data breakpoint")]
    DataBreakpoint,
    Exception,
}

#[derive(Serialize)]
pub(crate) struct CellState {
    pub(crate) x: i64,
    pub(crate) y: i64,
    pub(crate) z: i64,
    pub(crate) line: Option<usize>,
    pub(crate) column: Option<usize>,
    pub(crate) value: i64,
    pub(crate) text: char,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct IpState {
    #[serde(flatten)]
    pub(crate) cell: CellState,
    pub(crate) thread_id: u64,
    pub(crate) direction: String,
}
