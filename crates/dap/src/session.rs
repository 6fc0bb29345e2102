//! A debug session: handles execution requests for a launched program, and sends its events.

use std::path::{Path, PathBuf};

use funge_core::Vector;
use funge_core::syntax::text::escape_controls;
use funge_core::vm::host::Permissions;
use funge_core::vm::{Stop, Thread, messages};
use funge_debug::engine::{Edit, Engine, ExecutionCommand, Progress, SLICE_STEPS, StopCause};
use funge_debug::{console, describe};

use crate::client::Client;
use crate::host::{OutputBuffer, SessionHost};
use crate::positions::PositionFormat;
use crate::protocol::{
    Event, GotoTarget, LaunchArguments, OutputCategory, Request, ResponseBody, ResponseResult,
    SourceArgument, StepArguments, StopReason,
};
use crate::variables::Container;

const WAITING_FOR_INPUT_MESSAGE: &str = "Waiting for input.";
const INPUT_HELP_MESSAGE: &str = "Type a line in this console, or :eof to end the input.";

pub(crate) struct Session {
    pub(crate) engine: Engine,
    pub(crate) path: PathBuf,
    pub(crate) position_format: PositionFormat,
    pub(crate) is_debugging: bool,
    pub(crate) stops_at_end: bool,
    /// Indexed by `variablesReference - 1`. Cleared when execution resumes.
    pub(crate) containers: Vec<Container>,
    /// Each listed frame's thread id, indexed by `frameId - 1`. Cleared when execution resumes.
    pub(crate) frame_threads: Vec<u64>,
    goto_targets: Vec<Vector>,
    output: OutputBuffer,
    sent_warning_count: usize,
    phase: Phase,
    /// The value of `stopAtStep`, until the run reaches it.
    target_step: Option<u64>,
    /// The last `funge/state` has not been followed by `funge/running`.
    is_state_displayed: bool,
    has_requested_input: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    /// Will stop before the first step.
    Starting,
    Running,
    /// Resumed after a stop at the end of the program, so it must not stop there again.
    Exiting,
    Stopped,
    Terminated,
}

/// Converts a 0-based VM thread id to a 1-based DAP thread id.
pub(crate) fn to_protocol_id(thread: u64) -> u64 {
    thread + 1
}

impl Session {
    pub(crate) fn launch(
        launch: &LaunchArguments,
        permissions: Permissions,
        position_format: PositionFormat,
        client: &mut Client,
    ) -> Result<Self, String> {
        let host = SessionHost::default();
        let output = host.output.clone();
        let (path, engine) = launch.load_program(permissions, host)?;
        let is_debugging = !launch.no_debug;
        let stops_on_entry = launch.stop_on_entry && is_debugging;
        let mut session = Self {
            engine,
            path,
            position_format,
            is_debugging,
            stops_at_end: false,
            containers: Vec::new(),
            frame_threads: Vec::new(),
            goto_targets: Vec::new(),
            output,
            sent_warning_count: 0,
            phase: if stops_on_entry { Phase::Starting } else { Phase::Running },
            target_step: launch.stop_at_step.filter(|_| is_debugging),
            is_state_displayed: false,
            has_requested_input: false,
        };
        session.send_warnings(client);
        Ok(session)
    }

    pub(crate) fn get_file_name(&self) -> String {
        self.path.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    pub(crate) fn check_is_program(&self, source: &SourceArgument) -> Result<(), String> {
        let canonicalize = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.to_owned());
        match source.path.as_deref().map(PositionFormat::parse_path) {
            Some(path) if canonicalize(&path) == canonicalize(&self.path) => Ok(()),
            _ => Err("this file is not the program being debugged".to_owned()),
        }
    }

    pub(crate) fn is_busy(&self) -> bool {
        !matches!(self.phase, Phase::Stopped | Phase::Terminated) && !self.engine.needs_input()
    }

    /// The thread with the DAP thread `id`, or the current thread if `id` is `None`.
    pub(crate) fn find_thread(&self, id: Option<u64>) -> Result<&Thread, String> {
        let vm = self.engine.vm();
        describe::find_thread(vm, id.and_then(|id| id.checked_sub(1)).unwrap_or(vm.thread.id))
    }

    /// A missing or stale frame `id` resolves to the current thread.
    pub(crate) fn get_frame_thread(&self, id: Option<u64>) -> u64 {
        let index = id.and_then(|id| usize::try_from(id).ok()?.checked_sub(1));
        index
            .and_then(|index| self.frame_threads.get(index).copied())
            .unwrap_or(self.engine.vm().thread.id)
    }

    pub(crate) fn handle_request(
        &mut self,
        command: &str,
        request: Request,
        client: &mut Client,
    ) -> ResponseResult {
        match request {
            Request::Continue => {
                self.start_command(ExecutionCommand::Continue)?;
                return Ok(ResponseBody::Continued { all_threads_continued: true });
            }
            Request::Next(arguments) => self.start_step(arguments, ExecutionCommand::StepOver)?,
            Request::StepIn(arguments) => {
                self.start_step(arguments, |thread| ExecutionCommand::Step(Some(thread)))?
            }
            Request::StepOut(arguments) => self.start_step(arguments, ExecutionCommand::StepOut)?,
            Request::StepBack(arguments) => {
                self.start_step(arguments, |thread| ExecutionCommand::StepBack(Some(thread)))?
            }
            Request::ReverseContinue => self.start_command(ExecutionCommand::ReverseContinue)?,
            Request::Pause => self.engine.pause(),
            Request::Terminate => self.terminate(client),
            Request::Input { text, end } => {
                text.map(|text| self.engine.append_input(text.as_bytes())).transpose()?;
                (end == Some(true)).then(|| self.engine.close_input());
            }
            Request::GotoTargets { source, line, column } => {
                return self.list_goto_targets(&source, line, column);
            }
            Request::Goto { thread_id, target_id } => {
                self.jump_to_target(thread_id, target_id, client)?
            }
            Request::Threads => return Ok(self.list_threads()),
            Request::StackTrace { thread_id, start_frame, levels } => {
                return self.get_stack_trace(thread_id, start_frame.unwrap_or(0), levels);
            }
            Request::Scopes { frame_id } => return self.list_scopes(frame_id),
            Request::Variables(arguments) => return self.list_variables(&arguments),
            Request::DataBreakpointInfo { name, variables_reference, frame_id } => {
                return Ok(self.get_data_breakpoint_info(&name, variables_reference, frame_id));
            }
            Request::Evaluate { expression, context, frame_id } => {
                let thread = self.get_frame_thread(frame_id);
                return match context.as_deref() {
                    Some("repl") => self.handle_console_line(thread, &expression, client),
                    _ => self.evaluate(thread, &expression),
                };
            }
            Request::SetVariable { variables_reference, name, value } => {
                let value = self.set_variable(variables_reference, &name, &value)?;
                self.notify_change(client);
                return Ok(ResponseBody::Assigned { value });
            }
            Request::SetExpression { expression, value, frame_id } => {
                let thread = self.get_frame_thread(frame_id);
                let value = console::assign_value(&mut self.engine, thread, &expression, &value)?;
                self.notify_change(client);
                return Ok(ResponseBody::Assigned { value: describe::format_value(value) });
            }
            _ => return Err(format!("funge does not support the request {command}")),
        }
        Ok(ResponseBody::Empty {})
    }

    /// Runs one slice.
    pub(crate) fn run_slice(&mut self, client: &mut Client) {
        if self.phase == Phase::Starting {
            self.engine.pause();
            return self.report_stop(client, StopReason::Entry, None);
        }
        let current_step = self.engine.get_current_step();
        if self.target_step.take_if(|step| *step <= current_step).is_some() {
            self.engine.pause();
            return self.report_stop(client, StopReason::Step, None);
        }
        let remaining_steps = self.target_step.map_or(u64::MAX, |step| step - current_step);
        let progress = self.engine.advance(SLICE_STEPS.min(remaining_steps));
        client.send_program_output(&self.output.take(), false);
        self.send_warnings(client);
        match progress {
            // `funge/running` is sent only after a full slice, so that decorations do not flicker.
            Progress::Running => {
                if std::mem::take(&mut self.is_state_displayed) {
                    client.send_event(Event::Running {});
                }
            }
            Progress::NeedsInput => self.request_input(client),
            Progress::Stopped(stop_cause) => self.handle_stop(client, stop_cause),
        }
    }

    fn start_step(
        &mut self,
        arguments: StepArguments,
        motion: fn(u64) -> ExecutionCommand,
    ) -> Result<(), String> {
        self.start_command(motion(self.find_thread(arguments.thread_id)?.id))
    }

    fn start_command(&mut self, motion: ExecutionCommand) -> Result<(), String> {
        if self.phase == Phase::Terminated {
            return Err("the program has terminated".to_owned());
        }
        let is_stopped_at_end =
            self.phase == Phase::Stopped && self.engine.vm().end_reason().is_some();
        self.phase = if is_stopped_at_end { Phase::Exiting } else { Phase::Running };
        self.containers.clear();
        self.frame_threads.clear();
        self.goto_targets.clear();
        self.engine.start_command(motion);
        Ok(())
    }

    fn list_goto_targets(
        &mut self,
        source: &SourceArgument,
        line: u32,
        column: Option<u32>,
    ) -> ResponseResult {
        self.check_is_program(source)?;
        let cell = self.position_format.resolve_position(self.engine.source(), line, column);
        let target = cell.map(|position| {
            self.goto_targets.push(position);
            GotoTarget { id: self.goto_targets.len() - 1, label: position.to_string(), line }
        });
        Ok(ResponseBody::GotoTargets { targets: Vec::from_iter(target) })
    }

    fn jump_to_target(
        &mut self,
        id: Option<u64>,
        target: usize,
        client: &mut Client,
    ) -> Result<(), String> {
        let position = self.goto_targets.get(target).copied();
        let position = position.ok_or_else(|| format!("unknown goto targetId {target}"))?;
        let thread = self.find_thread(id)?;
        self.engine.apply_edit(Edit::InstructionPointer {
            thread_id: thread.id,
            position,
            delta: thread.cursor.delta,
        })?;
        self.report_stop(client, StopReason::Goto, None);
        Ok(())
    }

    fn request_input(&mut self, client: &mut Client) {
        self.send_state(client);
        match std::mem::replace(&mut self.has_requested_input, true) {
            true => client.send_message(OutputCategory::Console, WAITING_FOR_INPUT_MESSAGE),
            false => client.send_message(
                OutputCategory::Console,
                &format!("{WAITING_FOR_INPUT_MESSAGE} {INPUT_HELP_MESSAGE}"),
            ),
        }
        client.send_event(Event::Input {});
    }

    fn handle_stop(&mut self, client: &mut Client, stop_cause: StopCause) {
        let reason = match stop_cause {
            StopCause::Ended(stop) if !self.should_stop_at(stop) => {
                return self.report_exit(client, stop);
            }
            StopCause::LongRepeat(_) if !self.is_debugging => {
                return self.engine.start_command(ExecutionCommand::Continue);
            }
            StopCause::Stepped => StopReason::Step,
            StopCause::Breakpoint(_) => StopReason::Breakpoint,
            StopCause::Paused | StopCause::Ended(Stop::Exited(_)) | StopCause::LongRepeat(_) => {
                StopReason::Pause
            }
            StopCause::Watchpoint { .. } => StopReason::DataBreakpoint,
            StopCause::StartOfHistory => StopReason::Entry,
            StopCause::RuntimeWarning { .. } | StopCause::Ended(_) => StopReason::Exception,
        };
        self.report_stop(client, reason, Some(stop_cause));
    }

    fn should_stop_at(&self, stop: Stop) -> bool {
        let is_requested = self.stops_at_end || !matches!(stop, Stop::Exited(_));
        is_requested && self.is_debugging && self.phase != Phase::Exiting
    }

    fn report_stop(
        &mut self,
        client: &mut Client,
        reason: StopReason,
        stop_cause: Option<StopCause>,
    ) {
        self.phase = Phase::Stopped;
        self.target_step.take_if(|step| *step <= self.engine.get_current_step());
        let (id, text) = match stop_cause {
            Some(StopCause::Breakpoint(id)) => (id, None),
            None | Some(StopCause::Stepped | StopCause::Paused) => (None, None),
            Some(stop_cause) => (None, Some(describe::format_stop_cause(&self.engine, stop_cause))),
        };
        self.send_state(client);
        client.send_event(Event::Stopped {
            reason,
            thread_id: to_protocol_id(self.engine.vm().thread.id),
            all_threads_stopped: true,
            description: text.clone(),
            text,
            hit_breakpoint_ids: Vec::from_iter(id),
        });
    }

    fn report_exit(&mut self, client: &mut Client, stop: Stop) {
        client.send_program_output(&[], true);
        let vm = self.engine.vm();
        if let Some(message) = messages::describe_limit(vm, stop) {
            self.send_diagnostic(client, "error", self.engine.get_position(&vm.thread), &message);
        }
        let exit_code = if let Stop::Exited(status) = stop {
            status
        } else {
            messages::LIMIT_EXIT_STATUS.into()
        };
        client.send_event(Event::Exited { exit_code });
        self.terminate(client);
    }

    fn terminate(&mut self, client: &mut Client) {
        self.engine.pause();
        if std::mem::replace(&mut self.phase, Phase::Terminated) != Phase::Terminated {
            client.send_event(Event::Terminated {});
        }
    }

    /// `line` is program input while running, and a command while stopped or if it starts with `:`.
    fn handle_console_line(
        &mut self,
        thread: u64,
        line: &str,
        client: &mut Client,
    ) -> ResponseResult {
        let result = match line.strip_prefix(':') {
            None if self.engine.is_running() => {
                self.engine.append_input(format!("{line}\n").as_bytes())?;
                String::new()
            }
            command => {
                let command = command.unwrap_or(line);
                // Try evaluation first, so that the client can expand an array result.
                if let Ok(body) = self.evaluate(thread, command) {
                    return Ok(body);
                }
                let result = console::execute_command(&mut self.engine, thread, command)?;
                self.notify_change(client);
                result
            }
        };
        Ok(ResponseBody::Evaluated { result, children: Default::default() })
    }

    fn notify_change(&mut self, client: &mut Client) {
        if self.phase == Phase::Stopped {
            self.send_state(client);
            if client.supports_invalidated_event {
                client.send_event(Event::Invalidated { areas: ["stacks", "variables"] });
            }
        }
    }

    fn send_state(&mut self, client: &mut Client) {
        self.is_state_displayed = true;
        client.send_event(self.create_state_event());
    }

    fn send_warnings(&mut self, client: &mut Client) {
        for (position, message) in
            Vec::from_iter(self.engine.iter_warnings().skip(self.sent_warning_count))
        {
            self.send_diagnostic(client, "warning", position, &message);
            self.sent_warning_count += 1;
        }
    }

    fn send_diagnostic(&self, client: &mut Client, level: &str, position: Vector, message: &str) {
        let location = messages::format_location(
            &escape_controls(&self.get_file_name()),
            self.engine.source(),
            position,
        );
        client.send_message(OutputCategory::Console, &format!("{level}: {location}: {message}"));
    }
}
