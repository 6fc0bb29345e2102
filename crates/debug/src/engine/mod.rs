//! Runs a program forwards and backwards, by record and replay.
//!
//! Time is the VM's step count. The engine periodically stores a *checkpoint*, a clone of the VM,
//! and records every host response in a *replay log*. To go from step 1,000 to step 999 it restores
//! the last earlier checkpoint, say at 768, and runs 231 steps with the log as the host. So no I/O
//! is repeated.
//!
//! The engine stops only between instructions, and never blocks on input: an instruction that lacks
//! input is rolled back and retried later. Execution is divided into short slices, so that a front
//! end can process its events between them.

mod breakpoints;
mod bytecode;
mod calls;
mod counts;
mod edit;
mod fast_forward;
mod history;
mod inspect;
mod log;
mod observer;
mod output;
mod recent_steps;
mod recount;
mod replay;

use std::cell::OnceCell;

use funge_core::syntax::directives::Annotation;
use funge_core::vm::host::Host;
use funge_core::vm::{Options, RuntimeWarning, Stop, messages};
use funge_core::{Source, Vector, Vm};

use crate::symbols::SymbolTable;
pub use breakpoints::{Breakpoint, Breakpoints, HitCount, Location, Watchpoint};
use bytecode::BytecodeTier;
pub use edit::Edit;
pub use history::HistoryLimits;
use history::{EngineState, History};
pub use inspect::Frame;
use log::ReplayLog;
use observer::{AcknowledgedStops, RunMode, StepTarget};
pub use recent_steps::StepRecord;
use recount::Recount;

/// The maximum number of steps in one call of [`Engine::advance`].
pub const SLICE_STEPS: u64 = 1 << 18;

/// A command that resumes execution. The field is a thread id; `None` means any thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExecutionCommand {
    Step(Option<u64>),
    /// One step. If it calls a subroutine, runs until that returns.
    StepOver(u64),
    /// Runs until the subroutine returns or, outside a subroutine, to the next branch.
    StepOut(u64),
    ToBranch(Option<u64>),
    Continue,
    StepBack(Option<u64>),
    ReverseContinue,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    Running,
    /// Execution is blocked until input is appended or closed.
    NeedsInput,
    Stopped(StopCause),
}

/// The reason why a command stopped. An event in an instruction stops forward execution after that
/// instruction, and reverse execution before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StopCause {
    Stepped,
    Paused,
    /// With its [`Breakpoint::id`].
    Breakpoint(Option<u64>),
    /// The instruction at `site` accessed the watched `cell`; `old_value` is `None` for a read.
    Watchpoint {
        cell: Vector,
        site: Vector,
        old_value: Option<i64>,
        value: i64,
    },
    RuntimeWarning {
        site: Vector,
        warning: RuntimeWarning,
    },
    /// The next step repeats an instruction this many times, and cannot be interrupted.
    LongRepeat(u64),
    StartOfHistory,
    Ended(Stop),
}

#[derive(Clone, Copy, Debug)]
enum Task {
    Forward(RunMode),
    StepBack(Option<u64>),
    /// Searches the steps `start..end` for the last stop, then earlier ranges.
    Search {
        start: u64,
        end: u64,
        last_stop: Option<(u64, StopCause)>,
    },
}

pub struct Engine {
    source: Source,
    /// The warning about source text that is not loaded, if there is any.
    unloaded_text_warning: Option<(Vector, String)>,
    state: EngineState,
    history: History,
    log: ReplayLog,
    /// Each edit, with the step before which it applies.
    edits: Vec<(u64, Edit)>,
    breakpoints: Breakpoints,
    task: Option<Task>,
    recount: Option<Recount>,
    acknowledged_stops: AcknowledgedStops,
    annotations: Vec<Annotation>,
    symbols: OnceCell<SymbolTable>,
    needs_input: bool,
    /// Fast-forwarding is disabled before this step, because it would be rolled back.
    observed_until: u64,
    bytecode: BytecodeTier,
}

impl Engine {
    /// Starts with a pending `Continue`, so that a breakpoint on the first instruction is hit.
    ///
    /// `host` receives all output and each request once, regardless of replays. It is read when the
    /// input from [`Self::append_input`] is exhausted, and must not block: it returns an error if
    /// no input is available yet.
    pub fn new(
        source: Source,
        options: Options,
        limits: HistoryLimits,
        host: Box<dyn Host>,
    ) -> Self {
        let mut log = ReplayLog::new(host);
        let mut state = EngineState::new(Vm::new(&source, options));
        state.fetch_instruction(&mut log);
        Self {
            unloaded_text_warning: messages::describe_unloaded_text(&source),
            source,
            history: History::new(state.clone(), limits),
            state,
            log,
            edits: Vec::new(),
            breakpoints: Breakpoints::default(),
            task: Some(Task::Forward(RunMode::Continue)),
            recount: None,
            acknowledged_stops: AcknowledgedStops::default(),
            annotations: Vec::new(),
            symbols: OnceCell::new(),
            needs_input: false,
            observed_until: 0,
            bytecode: BytecodeTier::default(),
        }
    }

    /// Adds the symbol names in `annotations`, which are stored outside the source text.
    pub fn with_annotations(self, annotations: Vec<Annotation>) -> Self {
        Self { annotations, ..self }
    }

    /// Copies each line of input to the output when the program reads it, as a terminal shows it.
    pub fn with_input_echo(mut self) -> Self {
        self.log.echoes_input = true;
        self
    }

    /// Starts `command`, which [`Self::advance`] executes.
    pub fn start_command(&mut self, command: ExecutionCommand) {
        let current_step = self.get_current_step();
        self.acknowledged_stops.resume_step = Some(current_step);
        self.needs_input = false;
        let make_step_task =
            |thread, target| Task::Forward(RunMode::Step { thread, target, has_stepped: false });
        self.task = Some(match command {
            ExecutionCommand::Step(thread) => make_step_task(thread, StepTarget::NextStep),
            ExecutionCommand::StepOver(id) => {
                make_step_task(Some(id), StepTarget::CallDepth(self.get_call_depth(id)))
            }
            ExecutionCommand::StepOut(id) => {
                let caller_depth = self.get_call_depth(id).checked_sub(1);
                make_step_task(
                    Some(id),
                    caller_depth.map_or(StepTarget::Branch, StepTarget::CallDepth),
                )
            }
            ExecutionCommand::ToBranch(thread) => make_step_task(thread, StepTarget::Branch),
            ExecutionCommand::Continue => Task::Forward(RunMode::Continue),
            ExecutionCommand::StepBack(thread) => Task::StepBack(thread),
            ExecutionCommand::ReverseContinue => {
                Task::Search { start: current_step, end: current_step, last_stop: None }
            }
        });
    }

    /// Continues the current command. Forward execution takes at most `max_steps` steps.
    pub fn advance(&mut self, max_steps: u64) -> Progress {
        if self.advance_recount() {
            return Progress::Running;
        }
        self.needs_input = self.needs_input && !self.log.poll_input();
        let cause = match self.task {
            _ if self.needs_input => None,
            None => Some(StopCause::Paused),
            Some(Task::Forward(mode)) => self.run_forward(mode, max_steps),
            Some(Task::StepBack(thread)) => Some(self.step_back(thread)),
            Some(Task::Search { start, end, last_stop }) => {
                self.search_backward(start, end, last_stop)
            }
        };
        match cause {
            Some(cause) => {
                self.task = None;
                Progress::Stopped(cause)
            }
            None if self.needs_input => Progress::NeedsInput,
            None => Progress::Running,
        }
    }

    /// Advances until the command stops or needs input.
    pub fn run_until_stopped(&mut self) -> Progress {
        loop {
            match self.advance(SLICE_STEPS) {
                Progress::Running => {}
                progress => return progress,
            }
        }
    }

    pub fn pause(&mut self) {
        self.task = None;
        self.needs_input = false;
    }

    pub fn is_running(&self) -> bool {
        self.task.is_some()
    }

    pub fn is_reversing(&self) -> bool {
        matches!(self.task, Some(Task::StepBack(_) | Task::Search { .. }))
    }

    pub fn needs_input(&self) -> bool {
        self.needs_input
    }

    pub fn append_input(&mut self, bytes: &[u8]) -> Result<(), String> {
        self.log.append_input(bytes)?;
        self.needs_input = false;
        Ok(())
    }

    pub fn close_input(&mut self) {
        self.log.close_input();
        self.needs_input = false;
    }

    /// The appended input that the program has not read yet.
    pub fn get_unread_input(&self) -> &[u8] {
        let console = &self.vm().console;
        self.log.get_input_from(
            self.state.log_position.input_offset - (console.input.len() - console.input_offset),
        )
    }

    pub fn has_input_ended(&self) -> bool {
        self.log.has_input_ended()
    }

    /// The retained output up to the current step, including the prompt of a blocked input
    /// instruction.
    pub fn get_output(&self) -> &[u8] {
        self.log.output.get_until(if self.needs_input {
            u64::MAX
        } else {
            self.state.log_position.output_offset
        })
    }

    /// The number of output bytes before [`Self::get_output`] that are not retained.
    pub fn get_output_offset(&self) -> u64 {
        self.log.output.start()
    }

    /// Applies `edit` at the current step, and discards the history recorded after it.
    pub fn apply_edit(&mut self, edit: Edit) -> Result<(), String> {
        if self.is_running() {
            return Err("pause the program before you change it".to_owned());
        }
        edit.validate(self.vm())?;
        if let Edit::InstructionPointer { position, .. } = edit {
            let mut trial_state = self.state.clone();
            edit.apply(&mut trial_state);
            trial_state.fetch_instruction(&mut self.log);
            if trial_state.vm.end_reason().is_some() {
                return Err(format!("no instruction is reachable from {position}"));
            }
        }
        self.log.discard_after(self.state.log_position);
        self.edits.truncate(self.state.applied_edit_count);
        self.edits.push((self.get_current_step(), edit));
        self.apply_pending_edits();
        Ok(())
    }

    pub fn source(&self) -> &Source {
        &self.source
    }

    pub fn vm(&self) -> &Vm {
        &self.state.vm
    }

    /// The number of steps executed.
    pub fn get_current_step(&self) -> u64 {
        self.state.vm.step_count
    }

    pub fn breakpoints(&self) -> &Breakpoints {
        &self.breakpoints
    }

    pub fn breakpoints_mut(&mut self) -> &mut Breakpoints {
        &mut self.breakpoints
    }

    /// Replaces all breakpoints. Hit counts start at the current step, except for unchanged ones.
    pub fn set_breakpoints(&mut self, breakpoints: Vec<Breakpoint>) {
        // The search's result so far may refer to a breakpoint that is being removed.
        if let Some(Task::Search { start, end, .. }) = self.task {
            self.seek_to_step(start);
            self.task = Some(Task::Search { start, end, last_stop: None });
            // A pending replay may have passed the new current step.
            if self.recount.is_some() {
                self.set_step_counting(true);
            }
        }
        self.breakpoints.replace(breakpoints, self.state.vm.step_count);
    }
}
