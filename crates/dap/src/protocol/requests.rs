//! The requests that a client sends.

use std::path::PathBuf;

use serde::Deserialize;
use serde_json::{Map, Value};

/// The request fields that are copied to the response.
#[derive(Deserialize)]
pub(crate) struct RequestHeader {
    pub(crate) seq: i64,
    pub(crate) command: String,
}

#[derive(Deserialize)]
pub(crate) struct Envelope {
    pub(crate) seq: i64,
    pub(crate) command: String,
    arguments: Option<Map<String, Value>>,
}

impl Envelope {
    /// Moves `command` into `arguments`, because clients may omit `arguments` or add unknown
    /// fields, which serde accepts only for an internally tagged enum.
    pub(crate) fn into_request(self) -> Result<Request, String> {
        let mut arguments = self.arguments.unwrap_or_default();
        arguments.insert("command".to_owned(), self.command.into());
        Request::deserialize(Value::from(arguments))
            .map_err(|it| format!("invalid arguments: {it}"))
    }
}

#[derive(Deserialize)]
#[serde(tag = "command", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub(crate) enum Request {
    Initialize(InitializeArguments),
    Launch(Box<LaunchArguments>),
    Attach,
    ConfigurationDone,
    Terminate,
    Disconnect,
    SetBreakpoints(SourceBreakpoints),
    SetFunctionBreakpoints {
        breakpoints: Vec<FunctionBreakpoint>,
    },
    SetDataBreakpoints {
        breakpoints: Vec<DataBreakpoint>,
    },
    SetExceptionBreakpoints {
        filters: Vec<String>,
    },
    DataBreakpointInfo {
        name: String,
        variables_reference: Option<usize>,
        frame_id: Option<u64>,
    },
    Continue,
    ReverseContinue,
    Pause,
    Next(StepArguments),
    StepIn(StepArguments),
    StepOut(StepArguments),
    StepBack(StepArguments),
    GotoTargets {
        source: SourceArgument,
        line: u32,
        /// nvim-dap calls it `col`.
        #[serde(alias = "col")]
        column: Option<u32>,
    },
    Goto {
        thread_id: Option<u64>,
        target_id: usize,
    },
    Threads,
    StackTrace {
        thread_id: Option<u64>,
        start_frame: Option<usize>,
        levels: Option<usize>,
    },
    Scopes {
        frame_id: Option<u64>,
    },
    Variables(VariablesArguments),
    SetVariable {
        variables_reference: usize,
        name: String,
        value: String,
    },
    SetExpression {
        expression: String,
        value: String,
        frame_id: Option<u64>,
    },
    Evaluate {
        expression: String,
        context: Option<String>,
        frame_id: Option<u64>,
    },
    #[serde(rename = "funge/input")]
    Input {
        text: Option<String>,
        end: Option<bool>,
    },
    #[serde(other)]
    Unsupported,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct InitializeArguments {
    pub(crate) lines_start_at1: Option<bool>,
    pub(crate) columns_start_at1: Option<bool>,
    pub(crate) path_format: Option<String>,
    pub(crate) supports_invalidated_event: Option<bool>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct LaunchArguments {
    pub(crate) program: PathBuf,
    #[serde(default)]
    pub(crate) args: Vec<String>,
    pub(crate) cwd: Option<PathBuf>,
    pub(crate) input: Option<String>,
    pub(crate) input_file: Option<PathBuf>,
    pub(crate) stop_at_step: Option<u64>,
    #[serde(default)]
    pub(crate) stop_on_entry: bool,
    #[serde(default)]
    pub(crate) no_debug: bool,
    pub(crate) seed: Option<u64>,
    pub(crate) max_steps: Option<u64>,
    pub(crate) max_memory: Option<usize>,
    pub(crate) dialect: Option<Setting>,
    pub(crate) cell: Option<Setting>,
    pub(crate) word: Option<Setting>,
    pub(crate) playfield: Option<Setting>,
    pub(crate) div_zero: Option<Setting>,
    pub(crate) number_line_end: Option<Setting>,
}

/// Accepts both `98` and `"98"`.
#[derive(Deserialize)]
#[serde(untagged, expecting = "a string or a number")]
pub(crate) enum Setting {
    Text(String),
    Number(i64),
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct StepArguments {
    pub(crate) thread_id: Option<u64>,
}

#[derive(Deserialize, PartialEq)]
pub(crate) struct SourceArgument {
    pub(crate) path: Option<String>,
}

#[derive(Deserialize)]
pub(crate) struct SourceBreakpoints {
    pub(crate) source: SourceArgument,
    pub(crate) breakpoints: Option<Vec<SourceBreakpoint>>,
}

#[derive(Deserialize)]
pub(crate) struct SourceBreakpoint {
    pub(crate) line: u32,
    pub(crate) column: Option<u32>,
    #[serde(flatten)]
    pub(crate) conditions: Conditions,
}

#[derive(Deserialize)]
pub(crate) struct FunctionBreakpoint {
    pub(crate) name: String,
    #[serde(flatten)]
    pub(crate) conditions: Conditions,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct DataBreakpoint {
    pub(crate) data_id: String,
    pub(crate) access_type: Option<AccessType>,
    #[serde(flatten)]
    pub(crate) conditions: Conditions,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Conditions {
    condition: Option<String>,
    hit_condition: Option<String>,
}

/// An editor sends an empty string for an empty input field, which means no condition.
impl Conditions {
    pub(crate) fn get_condition(&self) -> Option<&str> {
        self.condition.as_deref().filter(|text| !text.trim().is_empty())
    }

    pub(crate) fn get_hit_condition(&self) -> Option<&str> {
        self.hit_condition.as_deref().filter(|text| !text.trim().is_empty())
    }
}

#[derive(Clone, Copy, Deserialize, serde::Serialize, PartialEq)]
#[serde(rename_all = "camelCase")]
pub(crate) enum AccessType {
    Read,
    Write,
    ReadWrite,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct VariablesArguments {
    pub(crate) variables_reference: usize,
    pub(crate) filter: Option<VariableKind>,
    pub(crate) start: Option<usize>,
    pub(crate) count: Option<usize>,
}

#[derive(Clone, Copy, Deserialize, PartialEq)]
#[serde(rename_all = "camelCase")]
pub(crate) enum VariableKind {
    Indexed,
    Named,
}
