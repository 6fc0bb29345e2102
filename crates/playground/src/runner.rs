//! One run of a program in the debugger's engine.

use funge_core::vm::{Options, Thread};
use funge_debug::engine::{Engine, ExecutionCommand, HistoryLimits, Progress, StopCause};
use funge_debug::{console, describe};
use serde::{Deserialize, Serialize};
use tsify::{Ts, Tsify};
use wasm_bindgen::prelude::wasm_bindgen;

use crate::breakpoints::BreakpointList;
use crate::host::BrowserHost;
use crate::{Result, files, to_js_error};

/// The history holds up to two more copies, and the total must fit in a mobile browser's tab.
pub(crate) const MAX_MEMORY_BYTES: usize = 128 << 20;

#[derive(Deserialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub enum Move {
    Continue,
    Step,
    StepOver,
    StepOut,
    StepBack,
    ReverseContinue,
}

#[derive(Serialize, Tsify)]
pub struct CommandResult {
    output: String,
    /// The new list, if the command changed it.
    breakpoints: Option<BreakpointList>,
}

#[wasm_bindgen]
pub struct Runner {
    pub(crate) engine: Engine,
    /// The reason why the last motion ended.
    pub(crate) halt: StopCause,
    /// With `None`, the thread that takes the next step is displayed.
    pub(crate) selected_thread: Option<u64>,
    pub(crate) breakpoint_errors: Vec<Option<String>>,
    breakpoints: BreakpointList,
}

#[wasm_bindgen]
impl Runner {
    /// Starts a [`Move::Continue`] at step 0. A non-empty `input` is the whole input; otherwise
    /// input is interactive, and is echoed.
    #[wasm_bindgen(constructor)]
    pub fn new(text: &str, dialect: &str, input: &str, seed: u32) -> Result<Self> {
        let source = files::load_source(text, files::parse_dialect_choice(dialect)?)?;
        let options =
            Options { seed: seed.into(), max_memory: MAX_MEMORY_BYTES, ..Options::default() };
        let mut engine =
            Engine::new(source, options, HistoryLimits::default(), Box::new(BrowserHost));
        if input.is_empty() {
            engine = engine.with_input_echo();
        } else {
            engine.append_input(input.as_bytes()).map_err(to_js_error)?;
            engine.close_input();
        }
        Ok(Self {
            engine,
            halt: StopCause::Paused,
            selected_thread: None,
            breakpoint_errors: Vec::new(),
            breakpoints: BreakpointList::default(),
        })
    }

    #[wasm_bindgen(js_name = beginMove)]
    pub fn begin_move(&mut self, kind: Ts<Move>) -> Result<()> {
        let thread = self.get_displayed_thread().id;
        let selected = self.selected_thread.filter(|&id| id == thread);
        self.engine.start_command(match kind.to_rust()? {
            Move::Continue => ExecutionCommand::Continue,
            Move::Step => ExecutionCommand::Step(selected),
            Move::StepOver => ExecutionCommand::StepOver(thread),
            Move::StepOut => ExecutionCommand::StepOut(thread),
            Move::StepBack => ExecutionCommand::StepBack(selected),
            Move::ReverseContinue => ExecutionCommand::ReverseContinue,
        });
        Ok(())
    }

    /// Executes at most `max_steps`, and at most one slice. Returns whether the motion continues.
    #[wasm_bindgen(js_name = advanceMove)]
    pub fn advance_move(&mut self, max_steps: u32) -> bool {
        let progress = self.engine.is_running().then(|| self.engine.advance(max_steps.into()));
        if let Some(Progress::Stopped(halt)) = progress {
            self.halt = halt;
            // Display the thread that reached the breakpoint.
            let current = self.engine.vm().thread.id;
            self.selected_thread
                .take_if(|id| matches!(halt, StopCause::Breakpoint(_)) && *id != current);
        }
        progress == Some(Progress::Running)
    }

    #[wasm_bindgen(js_name = pauseMove)]
    pub fn pause_move(&mut self) {
        if self.engine.is_running() {
            self.engine.pause();
            self.halt = StopCause::Paused;
        }
    }

    #[wasm_bindgen(js_name = getStepCount)]
    pub fn get_step_count(&self) -> f64 {
        self.engine.get_current_step() as f64
    }

    #[wasm_bindgen(js_name = countSteps)]
    pub fn count_steps(&mut self, is_enabled: bool) {
        self.engine.set_step_counting(is_enabled);
    }

    /// Replays one slice for [`Self::count_steps`]. Returns `false` if no replay was pending.
    #[wasm_bindgen(js_name = advanceRecount)]
    pub fn advance_recount(&mut self) -> bool {
        self.engine.advance_recount()
    }

    #[wasm_bindgen(js_name = selectThread)]
    pub fn select_thread(&mut self, id: Option<u32>) {
        self.selected_thread = id.map(u64::from);
    }

    #[wasm_bindgen(js_name = setBreakpoints)]
    pub fn set_breakpoints(&mut self, breakpoints: Ts<BreakpointList>) -> Result<()> {
        self.breakpoints = breakpoints.to_rust()?;
        self.breakpoint_errors = self.breakpoints.install(&mut self.engine);
        // The halt's breakpoint index refers to the old list.
        if let StopCause::Breakpoint(index) = &mut self.halt {
            *index = None;
        }
        Ok(())
    }

    #[wasm_bindgen(js_name = sendInput)]
    pub fn send_input(&mut self, text: &str) -> Result<()> {
        self.engine.append_input(text.as_bytes()).map_err(to_js_error)
    }

    #[wasm_bindgen(js_name = endInput)]
    pub fn end_input(&mut self) {
        self.engine.close_input();
    }

    /// Executes a console command for the displayed thread. A changed breakpoint list takes
    /// effect when the page passes it to [`Self::set_breakpoints`].
    #[wasm_bindgen(js_name = executeCommand)]
    pub fn execute_command(&mut self, line: &str) -> Result<Ts<CommandResult>> {
        let thread = self.get_displayed_thread().id;
        let mut result = CommandResult { output: String::new(), breakpoints: None };
        match console::parse_breakpoint_command(&self.engine, thread, line).map_err(to_js_error)? {
            Some(command) => {
                self.breakpoints.apply_command(&self.engine, command, line).map_err(to_js_error)?;
                result.breakpoints = Some(self.breakpoints.clone());
            }
            None => {
                result.output =
                    console::execute_command(&mut self.engine, thread, line).map_err(to_js_error)?
            }
        }
        // An edit can leave the instruction pointer with no reachable instruction.
        self.halt = self.engine.vm().end_reason().map_or(self.halt, StopCause::Ended);
        Ok(result.into_ts()?)
    }
}

impl Runner {
    /// The selected thread while it exists, or else the thread that takes the next step.
    pub(crate) fn get_displayed_thread(&self) -> &Thread {
        let vm = self.engine.vm();
        self.selected_thread.and_then(|id| describe::find_thread(vm, id).ok()).unwrap_or(&vm.thread)
    }
}
