//! The UI state of the terminal debugger.

use std::time::{Duration, Instant};

use funge_core::Vector;
use funge_core::analysis::Analysis;

use crate::prompt::{Prompt, PromptKind};
use funge_debug::describe;
use funge_debug::engine::{Engine, ExecutionCommand, Progress, SLICE_STEPS, StopCause};

/// The animation speeds, in steps per second.
const SPEEDS: [u32; 11] = [1, 2, 5, 10, 20, 50, 100, 1_000, 10_000, 100_000, 1_000_000];
const DEFAULT_SPEED_INDEX: usize = 3;
/// The maximum lag that an animation recovers. Steps beyond it are not made up.
const MAX_LAG: Duration = Duration::from_millis(100);

#[derive(Clone, Copy)]
pub(crate) enum Popup {
    Help,
    /// The untruncated contents of the panels, scrolled to `first_line`.
    Details {
        first_line: usize,
    },
}

pub(crate) struct App {
    pub(crate) engine: Engine,
    pub(crate) name: String,
    /// Used for syntax highlighting. `None` until the background analysis completes.
    pub(crate) analysis: Option<Analysis>,
    /// The reason why execution last stopped.
    pub(crate) stop_reason: StopCause,
    /// A command result or a warning, displayed until the next key press.
    pub(crate) message: Option<String>,
    pub(crate) prompt: Option<Prompt>,
    /// If `None`, the view follows the instruction pointer.
    pub(crate) cursor: Option<Vector>,
    /// The position of the top left visible cell.
    pub(crate) scroll: Vector,
    pub(crate) page_height: i64,
    pub(crate) popup: Option<Popup>,
    pub(crate) has_quit: bool,
    shown_warning_count: usize,
    is_input_piped: bool,
    speed_index: usize,
    /// When the next step is due. `None` unless the run is animated.
    next_step_time: Option<Instant>,
    /// The step at which the current command pauses.
    target_step: Option<u64>,
}

impl App {
    pub(crate) fn new(mut engine: Engine, name: String, is_input_piped: bool) -> Self {
        engine.pause();
        let message = engine.iter_warnings().next().map(|(_, message)| message);
        Self {
            stop_reason: engine.vm().end_reason().map_or(StopCause::Paused, StopCause::Ended),
            shown_warning_count: message.iter().count(),
            message,
            name,
            analysis: None,
            prompt: None,
            cursor: None,
            scroll: Vector::ZERO,
            page_height: 1,
            popup: None,
            has_quit: false,
            is_input_piped,
            speed_index: DEFAULT_SPEED_INDEX,
            next_step_time: None,
            target_step: None,
            engine,
        }
    }

    pub(crate) fn get_ip_position(&self) -> Vector {
        self.engine.get_position(&self.engine.vm().thread)
    }

    /// The cell that key commands apply to: the cursor, or else the instruction pointer.
    pub(crate) fn get_selected_cell(&self) -> Vector {
        self.cursor.unwrap_or_else(|| self.get_ip_position())
    }

    pub(crate) fn move_cursor(&mut self, delta: Vector) {
        let mut axes = (self.get_selected_cell() + delta).to_array();
        axes[self.engine.vm().dialect().language.dimension_count()..].fill(0);
        self.cursor = Some(self.engine.vm().space.wrap(axes.into()));
    }

    pub(crate) fn start_command(&mut self, motion: ExecutionCommand) {
        self.engine.start_command(motion);
        (self.cursor, self.next_step_time, self.target_step) = (None, None, None);
    }

    pub(crate) fn run_to_step(&mut self, step: u64) {
        if step > self.engine.get_current_step() {
            self.start_command(ExecutionCommand::Continue);
            self.target_step = Some(step);
        }
    }

    pub(crate) fn animate(&mut self) {
        self.start_command(ExecutionCommand::Continue);
        self.next_step_time = Some(Instant::now());
    }

    pub(crate) fn pause(&mut self) {
        if self.engine.is_running() {
            self.engine.pause();
            self.stop_reason = StopCause::Paused;
        }
    }

    pub(crate) fn get_speed(&self) -> u32 {
        SPEEDS[self.speed_index]
    }

    pub(crate) fn change_speed(&mut self, delta: isize) {
        self.speed_index = self.speed_index.saturating_add_signed(delta).min(SPEEDS.len() - 1);
    }

    pub(crate) fn describe_status(&self) -> String {
        match self.engine.is_running() {
            false => describe::format_stop_cause(&self.engine, self.stop_reason),
            true if self.engine.needs_input() => "waiting for input".to_owned(),
            true if self.engine.is_reversing() => "running in reverse".to_owned(),
            true => "running".to_owned(),
        }
    }

    /// Runs the steps that are due, or one slice if not animating. Returns `false` if none ran.
    pub(crate) fn run_due_steps(&mut self) -> bool {
        if !self.engine.is_running() {
            return false;
        }
        let Some(step_count) = self.take_due_steps() else { return false };
        let previous_state = (self.engine.get_current_step(), self.engine.needs_input());
        let remaining_steps =
            self.target_step.map_or(u64::MAX, |step| step.saturating_sub(previous_state.0));
        if remaining_steps == 0 {
            self.pause();
            return true;
        }
        match self.engine.advance(step_count.min(remaining_steps)) {
            Progress::Stopped(stop_reason) => self.stop_reason = stop_reason,
            Progress::NeedsInput if previous_state == (self.engine.get_current_step(), true) => {
                return false;
            }
            Progress::NeedsInput if !self.is_input_piped && self.prompt.is_none() => {
                self.prompt = Some(Prompt::new(PromptKind::Input, String::new()));
            }
            Progress::NeedsInput | Progress::Running => {}
        }
        if let Some((position, message)) = self.engine.iter_warnings().nth(self.shown_warning_count)
        {
            self.message = Some(format!("{position}: {message}"));
            self.shown_warning_count += 1;
        }
        true
    }

    fn take_due_steps(&mut self) -> Option<u64> {
        let Some(next_step_time) = self.next_step_time else { return Some(SLICE_STEPS) };
        let (now, period) = (Instant::now(), Duration::from_secs(1) / self.get_speed());
        let lag = now.checked_duration_since(next_step_time)?.min(MAX_LAG);
        // Batch at least half a frame of steps, so that a fast animation does not busy-loop.
        if period < crate::FRAME_INTERVAL && lag < super::FRAME_INTERVAL / 2 {
            return None;
        }
        let step_count = lag.div_duration_f64(period) as u32 + 1;
        self.next_step_time = Some(now - lag + period * step_count);
        Some(step_count.into())
    }
}
