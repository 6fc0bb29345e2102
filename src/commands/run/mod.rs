//! `funge run`.

mod diagnosis;
mod profile;
mod restart;
mod trace;
mod warnings;

use std::cell::RefCell;
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::mem::ManuallyDrop;
use std::path::{Path, PathBuf};

use anstyle::AnsiColor;
use funge_core::syntax::directives;
use funge_core::syntax::text::escape_controls;
use funge_core::vm::Stop;
use funge_core::vm::messages;
use funge_core::{Vector, Vm};
use funge_dialect::Screening;
use funge_host::{RunDiagnostic, StdioHost};
use miette::{IntoDiagnostic, WrapErr};

use crate::engine::Engine;
use crate::input::{self, DialectFlags, SourceLoader};
use crate::run_flags::RunFlags;
use crate::{status, terminal};
use diagnosis::InputRecording;
use profile::{Profiler, parse_svg_path};
use restart::Restart;
use trace::Tracer;

/// The maximum number of steps between flushes of output to the host. This matters only for steps
/// that take a few nanoseconds: the console flushes before any slower step.
const SLICE_STEPS: u64 = 1 << 20;
/// Ctrl-C is caught, and the run diagnosed, only after this many steps. Shorter runs start no thread.
const MIN_DIAGNOSED_STEPS: u64 = SLICE_STEPS;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  funge run hello.bf
  echo 144 | funge run isqrt.bf
  funge run --input isqrt.in isqrt.bf
  funge run --trace --max-steps 50 life.bf
  funge run --profile life.bf
  funge run --profile=heat.svg life.bf
  funge run --dialect 98 --allow-read viewer.bf notes.txt
  funge run viewer.b98 -- --flag-for-the-program

The exit status is the program's own, or 124 at a limit.")]
pub struct Args {
    /// The program; `-` reads it from standard input
    file: PathBuf,
    /// Command-line arguments, which a Funge-98 program reads with `y`
    #[arg(value_name = "ARG")]
    arguments: Vec<OsString>,
    /// Read the program's input from this file instead of standard input
    #[arg(long, value_name = "FILE")]
    input: Option<PathBuf>,
    /// Use only the interpreter
    #[arg(long)]
    no_jit: bool,
    /// Print a heat map and the hottest loops on standard error, or write them to an SVG file
    #[arg(long, value_name = "FILE.svg", require_equals = true, value_parser = parse_svg_path)]
    profile: Option<Option<PathBuf>>,
    /// Print a line for each step on standard error: its number, thread, position, cell and stack
    #[arg(long, conflicts_with = "profile")]
    trace: bool,
    /// Print no warnings or notes
    #[arg(long, short)]
    quiet: bool,
    #[command(flatten)]
    dialect: DialectFlags,
    #[command(flatten)]
    flags: RunFlags,
}

pub fn run(args: Args) -> miette::Result<u8> {
    let loader = SourceLoader::new(&args.dialect);
    let (text, settings) = (input::read_text(&args.file)?, loader.get_settings(&args.file)?);
    let load_source =
        |screening| settings.load_source(text.clone(), args.dialect.to_dialect_choice(), screening);
    // A trace or a profile would show the steps before a restart twice.
    let is_observed = args.trace || args.profile.is_some();
    let source =
        RefCell::new(load_source(if is_observed { Screening::Full } else { Screening::Quick }));
    let recording = InputRecording::default();
    let program_input = recording.wrap_reader(open_input(args.input.as_deref())?);
    let name = terminal::format_path(&args.file);
    let format_location =
        |position: Vector| messages::format_location(&name, &source.borrow(), position);
    let warn = |position: Vector, message: String| {
        if !args.quiet {
            terminal::print_message(
                "warning",
                AnsiColor::Yellow,
                format!("{}: {message}", format_location(position)),
            );
        }
    };
    for setting in directives::parse_all(text.bytes()).iter().flat_map(|note| &note.settings) {
        if let (Some(reason), Some(position)) = (
            funge_lint::get_ignore_reason(setting),
            source.borrow().get_position(setting.range.start),
        ) {
            warn(position, format!("this setting is ignored: {}", escape_controls(&reason)));
            break;
        }
    }
    if let Some((position, message)) = messages::describe_unloaded_text(&source.borrow()) {
        warn(position, message);
    }
    // The profile is printed after Ctrl-C, so the profiler handles the signal instead of the host.
    let mut host = StdioHost::new(program_input, args.profile.is_none(), |position, diagnostic| {
        let message = match diagnostic {
            RunDiagnostic::RuntimeWarning(runtime_warning) => {
                messages::describe_runtime_warning(&source.borrow(), runtime_warning)
            }
            RunDiagnostic::Warning(warning) => warnings::describe_warning(
                &source.borrow(),
                &settings.annotations,
                position,
                warning,
            ),
        };
        message.into_iter().for_each(|message| warn(position, message));
    });

    #[cfg(target_os = "linux")]
    crate::allocator::Allocator::enable();
    let options = args.flags.to_vm_options(&args.file, &args.arguments);
    let infer_fully = || load_source(Screening::Full);
    let may_restart = !is_observed && funge_dialect::is_dialect_inferable(&source.borrow());
    let mut restart = Restart::new(may_restart.then_some(&infer_fully), options.clone());
    let (mut vm, profiler, stop) = loop {
        if !args.quiet {
            input::report_inference(&args.file, &source.borrow());
        }
        // Never dropped: the process is about to exit, and freeing a large Funge-space is slow.
        let mut vm = ManuallyDrop::new(Vm::new(&source.borrow(), options.clone()));
        vm.console.is_eager = true;
        let mut profiler =
            args.profile.as_ref().map(|svg| Profiler::new(&vm, svg.as_deref())).transpose()?;
        let mut tracer = args.trace.then(Tracer::default);
        let mut engine = ManuallyDrop::new(match (&mut profiler, &mut tracer) {
            (Some(profiler), _) => {
                Engine::with_observer(&mut vm, |vm, steps, host| profiler.run_for(vm, steps, host))
            }
            (None, Some(tracer)) => {
                Engine::with_observer(&mut vm, |vm, _, host| tracer.step(vm, host))
            }
            (None, None) => Engine::new(&mut vm, args.no_jit),
        });
        let stop = run_in_slices(&mut engine, &mut host, &mut restart, &args)
            .unwrap_or_else(|stop| vm.end(stop, &mut restart.wrap_host(&mut host)));
        match restart.take_source() {
            Some(inferred) => *source.borrow_mut() = inferred,
            None => break (vm, profiler, stop),
        }
    };
    profiler.map(|profiler| profiler.write_report(&name, &source.borrow())).transpose()?;

    let is_memory_limit_lowered = args.flags.max_memory > Some(vm.options().max_memory);
    let message = match stop {
        Stop::MemoryLimit if is_memory_limit_lowered => {
            Some(messages::describe_system_memory_limit(&vm))
        }
        Stop::Paused => Some(format!("interrupted after {} steps", vm.step_count)),
        _ => messages::describe_limit(&vm, stop),
    };
    if let Some(message) = message {
        terminal::print_message(
            "error",
            AnsiColor::Red,
            format!("{}: {message}", format_location(vm.thread.cursor.position)),
        );
        if !args.quiet && stop != Stop::NoInstruction {
            diagnosis::print_diagnosis(&name, &source.borrow(), &mut vm, &recording);
        }
        host.deliver_signal();
        return Ok(status::LIMIT_EXCEEDED);
    }
    host.deliver_signal();
    match (stop, host.take_error()) {
        (Stop::Exited(status), _) => Ok(status as u8),
        (_, Some(error)) if error.kind() != ErrorKind::BrokenPipe => {
            Err(error).into_diagnostic().wrap_err("the program's input or output failed")
        }
        _ => Ok(status::SUCCESS),
    }
}

/// Opens standard input if `path` is `None` or `-`.
pub fn open_input(path: Option<&Path>) -> miette::Result<Box<dyn Read + Send>> {
    let Some(path) = path.filter(|path| !input::is_stdin(path)) else {
        return Ok(Box::new(io::stdin()));
    };
    // On Unix, opening a directory succeeds and only the first read fails.
    let file = if path.is_dir() { Err(ErrorKind::IsADirectory.into()) } else { File::open(path) };
    let context = || format!("cannot read the input file {}", terminal::format_path(path));
    Ok(Box::new(file.into_diagnostic().wrap_err_with(context)?))
}

/// Returns [`Stop::Paused`] after Ctrl-C. `Err` is a stop between two slices, which the VM has not
/// recorded.
fn run_in_slices<N: FnMut(Vector, RunDiagnostic)>(
    engine: &mut Engine<'_>,
    host: &mut StdioHost<N>,
    restart: &mut Restart<'_>,
    args: &Args,
) -> Result<Stop, Stop> {
    loop {
        let stop = engine.run_for(SLICE_STEPS, &mut restart.wrap_host(host));
        if stop != Stop::Paused {
            return Ok(host.flush().err().unwrap_or(stop));
        }
        let step_count = engine.flush_output(&mut restart.wrap_host(host))?;
        restart.end_slice(step_count)?;
        // A trace is interleaved with the output.
        if args.trace { host.flush() } else { host.poll() }?;
        if step_count >= MIN_DIAGNOSED_STEPS && !args.quiet && host.take_interrupt() {
            return host.flush().map(|()| Stop::Paused);
        }
    }
}
