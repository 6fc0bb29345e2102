//! The responses that the adapter sends.

use serde::Serialize;

use super::{AccessType, Event};

/// The response body, or an error message.
pub(crate) type ResponseResult = Result<ResponseBody, String>;

#[derive(Serialize)]
pub(crate) struct SequencedMessage {
    pub(crate) seq: u64,
    #[serde(flatten)]
    pub(crate) message: Message,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "camelCase")]
pub(crate) enum Message {
    Response {
        request_seq: i64,
        command: String,
        success: bool,
        #[serde(skip_serializing_if = "Option::is_none")]
        message: Option<String>,
        body: ResponseBody,
    },
    Event(Event),
}

#[derive(Serialize)]
#[serde(untagged, rename_all_fields = "camelCase")]
pub(crate) enum ResponseBody {
    Empty {},
    Error {
        error: ErrorMessage,
    },
    Capabilities {
        supports_configuration_done_request: bool,
        supports_conditional_breakpoints: bool,
        supports_hit_conditional_breakpoints: bool,
        supports_function_breakpoints: bool,
        supports_data_breakpoints: bool,
        supports_goto_targets_request: bool,
        supports_step_back: bool,
        supports_set_variable: bool,
        supports_set_expression: bool,
        supports_terminate_request: bool,
        exception_breakpoint_filters: &'static [ExceptionFilter],
    },
    Breakpoints {
        breakpoints: Vec<BreakpointStatus>,
    },
    DataBreakpointInfo {
        data_id: Option<String>,
        description: String,
        access_types: [AccessType; 3],
        can_persist: bool,
    },
    Continued {
        all_threads_continued: bool,
    },
    GotoTargets {
        targets: Vec<GotoTarget>,
    },
    Threads {
        threads: Vec<ThreadInfo>,
    },
    StackTrace {
        stack_frames: Vec<StackFrame>,
        total_frames: usize,
    },
    Scopes {
        scopes: Vec<Scope>,
    },
    Variables {
        variables: Vec<Variable>,
    },
    Assigned {
        value: String,
    },
    Evaluated {
        result: String,
        #[serde(flatten)]
        children: Children,
    },
}

#[derive(Serialize)]
pub(crate) struct ErrorMessage {
    pub(crate) id: u64,
    pub(crate) format: String,
}

#[derive(Serialize)]
pub(crate) struct ExceptionFilter {
    pub(crate) filter: &'static str,
    pub(crate) label: &'static str,
    pub(crate) description: &'static str,
}

#[derive(Default, Serialize)]
pub(crate) struct BreakpointStatus {
    pub(crate) verified: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) id: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) line: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) column: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) message: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) reason: Option<&'static str>,
}

#[derive(Serialize)]
pub(crate) struct GotoTarget {
    pub(crate) id: usize,
    pub(crate) label: String,
    pub(crate) line: u32,
}

#[derive(Serialize)]
pub(crate) struct ThreadInfo {
    pub(crate) id: u64,
    pub(crate) name: String,
}

/// Line and column are 0 where there is no source.
#[derive(Serialize)]
pub(crate) struct StackFrame {
    pub(crate) id: u64,
    pub(crate) name: String,
    pub(crate) line: usize,
    pub(crate) column: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) source: Option<SourceFile>,
}

#[derive(Serialize)]
pub(crate) struct SourceFile {
    pub(crate) name: String,
    pub(crate) path: String,
}

/// The default value means no children.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Children {
    pub(crate) variables_reference: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) indexed_variables: Option<u32>,
}

#[derive(Serialize)]
pub(crate) struct Scope {
    pub(crate) name: &'static str,
    pub(crate) expensive: bool,
    #[serde(flatten)]
    pub(crate) children: Children,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Variable {
    pub(crate) name: String,
    pub(crate) value: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) evaluate_name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) presentation_hint: Option<PresentationHint>,
    #[serde(flatten)]
    pub(crate) children: Children,
}

#[derive(Serialize)]
pub(crate) struct PresentationHint {
    attributes: [&'static str; 1],
}

impl Variable {
    pub(crate) fn new(name: impl Into<String>, value: impl Into<String>) -> Self {
        Self { name: name.into(), value: value.into(), ..Self::default() }
    }

    pub(crate) fn into_read_only(self) -> Self {
        Self { presentation_hint: Some(PresentationHint { attributes: ["readOnly"] }), ..self }
    }
}
