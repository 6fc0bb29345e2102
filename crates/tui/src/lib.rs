//! The debugger's front end for the terminal.

mod app;
mod host;
mod keys;
mod panels;
mod playfield;
mod prompt;
mod view;

use std::io::{self, Read};
use std::sync::atomic::Ordering;
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use funge_core::Source;
use funge_core::analysis::{self, Analysis};
use funge_core::syntax::directives::Annotation;
use funge_core::vm::Options;
use ratatui::DefaultTerminal;
use ratatui::crossterm::event::{self, Event};

use app::App;
use funge_debug::engine::{Engine, HistoryLimits};
use host::TerminalHost;

const FRAME_INTERVAL: Duration = Duration::from_millis(25);

pub struct UiSettings {
    /// The program's display name. Control characters must already be escaped.
    pub name: String,
    /// The program's annotations from `funge.toml`.
    pub annotations: Vec<Annotation>,
    pub has_colour: bool,
    /// The program's input. If `None`, the user types it.
    pub pipe: Option<Box<dyn Read + Send>>,
    /// The number of steps to run before the first pause.
    pub first_step: u64,
}

/// Runs the full-screen debugger until the user quits. The terminal is also restored after an
/// error, a panic or a signal.
pub fn run(source: Source, options: Options, settings: UiSettings) -> io::Result<()> {
    let UiSettings { name, annotations, has_colour, pipe, first_step } = settings;
    let is_input_piped = pipe.is_some();
    let host = Box::new(TerminalHost::new(pipe));
    let engine =
        Engine::new(source, options, HistoryLimits::default(), host).with_annotations(annotations);
    let mut app = App::new(engine, name, is_input_piped);
    app.run_to_step(first_step);
    let result = ratatui::try_init()
        .and_then(|mut terminal| run_event_loop(&mut terminal, &mut app, has_colour));
    result.and(ratatui::try_restore())
}

fn run_event_loop(
    terminal: &mut DefaultTerminal,
    app: &mut App,
    has_colour: bool,
) -> io::Result<()> {
    let is_interrupted = funge_host::catch_interrupt()?;
    let analysis = analyze_in_background(&app.engine);
    let mut needs_redraw = true;
    while !app.has_quit && !is_interrupted.load(Ordering::Relaxed) {
        let frame_end = Instant::now() + FRAME_INTERVAL;
        while Instant::now() < frame_end && app.run_due_steps() {
            needs_redraw = true;
        }
        if let Ok(analysis) = analysis.try_recv() {
            app.engine.init_symbols(&analysis);
            (app.analysis, needs_redraw) = (Some(analysis), true);
        }
        if std::mem::take(&mut needs_redraw) {
            terminal.draw(|frame| view::draw_screen(frame, app, has_colour))?;
        }
        if event::poll(frame_end.saturating_duration_since(Instant::now()))? {
            needs_redraw = true;
            if let Event::Key(key) = event::read()?
                && !key.is_release()
            {
                keys::handle_key(app, key);
            }
        }
    }
    Ok(())
}

fn analyze_in_background(engine: &Engine) -> Receiver<Analysis> {
    let (sender, receiver) = mpsc::channel();
    if engine.is_within_analysis_limit() {
        let source = engine.source().clone();
        std::thread::spawn(move || _ = sender.send(analysis::analyze(source, &Default::default())));
    }
    receiver
}
