//! Running one test.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anstyle::AnsiColor;
use funge_core::syntax::text::escape_controls;
use funge_core::vm::host::{Host, MemoryHost, Reply, Request};
use funge_core::vm::messages;
use funge_core::vm::{Options, RuntimeWarning, Stop, ValueWarning};
use funge_core::{Source, Vector, Vm};
use funge_host::System;
use miette::{IntoDiagnostic, WrapErr};

use super::coverage::HitCounter;
use super::diagnosis::{self, RunRecord};
use super::discovery::Suite;
use super::expectation::{Expectation, MAX_DATA_BYTES};
use super::external_interpreter::{ExternalInterpreter, ProcessOutput};
use super::{Args, Format, interrupt, json};
use crate::engine::Engine;
use crate::terminal::format_path;

/// The number of steps between checks for Ctrl-C.
const SLICE_STEPS: u64 = 1 << 22;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Passed,
    Failed,
    /// The test failed, and passes after `--repair`.
    Repaired,
    Blessed,
    /// `--bless` did not create a test for the program.
    Skipped,
}

pub struct TestOutcome {
    pub verdict: Verdict,
    /// Complete lines, with ANSI colours.
    pub report: String,
    pub expected_path: PathBuf,
    /// The test ran on an `--against` interpreter.
    pub is_external: bool,
    /// The details of a failure, for `--format json`.
    pub failure: Option<serde_json::Value>,
}

/// Returns the outcome on funge, followed by the outcome on each `--against` interpreter.
pub fn run_case(
    suite: &Suite,
    source: &Source,
    expected_path: &Path,
    hit_counter: Option<&mut HitCounter<'_>>,
    max_steps: u64,
    args: &Args,
) -> Vec<miette::Result<TestOutcome>> {
    if interrupt::is_interrupted() {
        return Vec::new();
    }
    let mut expectation =
        match Expectation::read(expected_path, &suite.searched_directory, args.exact) {
            Ok(expectation) => expectation,
            Err(report) => return vec![Err(report)],
        };
    let funge_outcome = run_on_funge(suite, source, &mut expectation, hit_counter, max_steps, args);
    let external_outcomes =
        args.against.iter().filter(|_| expected_path.exists() && !interrupt::is_interrupted());
    let external_outcomes = external_outcomes
        .map(|interpreter| run_on_interpreter(interpreter, &suite.program, &expectation, args));
    let outcomes = std::iter::once(funge_outcome).chain(external_outcomes).enumerate();
    let identify = |(index, outcome): (usize, miette::Result<TestOutcome>)| {
        Ok(TestOutcome { expected_path: expected_path.into(), is_external: index > 0, ..outcome? })
    };
    outcomes.map(identify).collect()
}

fn run_on_funge(
    Suite { program, is_optional, .. }: &Suite,
    source: &Source,
    expectation: &mut Expectation<'_>,
    hit_counter: Option<&mut HitCounter<'_>>,
    max_steps: u64,
    args: &Args,
) -> miette::Result<TestOutcome> {
    let mut host = TestHost {
        console: MemoryHost::with_input(&expectation.input[..]),
        system: System::default(),
        max_output_bytes: if args.bless {
            MAX_DATA_BYTES
        } else {
            expectation.get_max_output_bytes()
        },
        may_read: !is_optional,
        has_read: false,
        has_used_system: false,
    };
    let mut vm = Vm::new(source, Options { max_steps, ..args.flags.to_vm_options(program, &[]) });
    let stop = run_to_completion(&mut vm, &mut host, hit_counter, args);
    let status = if let Stop::Exited(status) = stop { Some(status as u8) } else { None };

    let name = format_test_name(program, expectation.path);
    if let Some(reason) =
        find_skip_reason(&host, expectation.path, &vm, stop).filter(|_| *is_optional)
    {
        return Ok(TestOutcome::new(Verdict::Skipped, &format!("{name}: {reason}"), ""));
    }
    let output = std::mem::take(&mut host.console.output);
    match status {
        Some(status) if expectation.is_satisfied_by(&output, status) => {
            Ok(TestOutcome::new(Verdict::Passed, &name, ""))
        }
        Some(status) if args.bless => {
            expectation.bless(&output, status)?;
            let status =
                if status == 0 { String::new() } else { format!(", exit status {status}") };
            Ok(TestOutcome::new(Verdict::Blessed, &(name + &status), ""))
        }
        _ => {
            let (mut details, file) = (String::new(), format_path(program));
            let run_messages = Vec::from_iter(collect_messages(source, &vm, stop, &host));
            let record = RunRecord {
                output: &output,
                unread_length: host.console.input.len(),
                has_used_system: host.has_used_system,
            };
            let failure = diagnosis::diagnose_failure(source, &mut vm, stop, expectation, &record);
            let notes = failure.notes.iter().map(|note| (note.position, note.message.clone()));
            for (position, message) in run_messages.into_iter().chain(notes) {
                let location = messages::format_location(&file, source, position);
                _ = writeln!(details, "  {location}: {message}");
            }
            details += &expectation.format_differences(&output, status);
            let input = Some(expectation.path.with_extension("in")).filter(|it| it.exists());
            let command = diagnosis::format_debug_command(
                program,
                input.as_deref(),
                host.has_read,
                failure.step,
                args,
            );
            _ = writeln!(details, "  to debug: {command}");
            let outputs = [expectation.get_output(), &output];
            let failure = (args.format == Format::Json)
                .then(|| json::describe_failure(source, &failure.notes, failure.step, outputs));
            Ok(TestOutcome { failure, ..TestOutcome::new(Verdict::Failed, &name, &details) })
        }
    }
}

fn run_on_interpreter(
    interpreter: &ExternalInterpreter,
    program: &Path,
    expectation: &Expectation<'_>,
    args: &Args,
) -> miette::Result<TestOutcome> {
    let command = escape_controls(&interpreter.command);
    let timeout = Duration::from_secs(args.against_timeout.into());
    let result =
        interpreter.run(program, &expectation.input, expectation.get_max_output_bytes(), timeout);
    let ProcessOutput { output, stderr, exit_status } =
        result.into_diagnostic().wrap_err_with(|| format!("cannot run `{command}`"))?;
    let name = format!("{} on `{command}`", format_test_name(program, expectation.path));
    if exit_status.as_ref().is_ok_and(|&status| expectation.is_satisfied_by(&output, status)) {
        return Ok(TestOutcome::new(Verdict::Passed, &name, ""));
    }
    let mut details =
        exit_status.as_ref().err().map(|reason| format!("  {reason}\n")).unwrap_or_default();
    for line in String::from_utf8_lossy(&stderr).lines() {
        _ = writeln!(details, "  stderr: {}", escape_controls(line));
    }
    details += &expectation.format_differences(&output, exit_status.ok());
    Ok(TestOutcome::new(Verdict::Failed, &name, &details))
}

/// Returns [`Stop::Paused`] after Ctrl-C.
fn run_to_completion(
    vm: &mut Vm,
    host: &mut TestHost,
    hit_counter: Option<&mut HitCounter<'_>>,
    args: &Args,
) -> Stop {
    let mut engine = match hit_counter {
        Some(hit_counter) => {
            Engine::with_observer(vm, |vm, steps, host| vm.run_for(steps, host, hit_counter))
        }
        None => Engine::new(vm, args.no_jit),
    };
    loop {
        let stop = engine.run_for(SLICE_STEPS, host);
        if stop != Stop::Paused {
            return stop;
        }
        interrupt::install_handler();
        if interrupt::is_interrupted() {
            return engine.flush_output(host).err().unwrap_or(stop);
        }
    }
}

/// The reason, if any, not to record this run without input as a test.
fn find_skip_reason(host: &TestHost, expected_path: &Path, vm: &Vm, stop: Stop) -> Option<String> {
    let input = format_path(&expected_path.with_extension("in"));
    match stop {
        _ if host.has_read => Some(format!("the program reads input; provide it in {input}")),
        Stop::Exited(_) => {
            host.console.output.is_empty().then(|| "the program has no output".to_owned())
        }
        _ => Some(format!(
            "the program did not terminate: {}",
            describe_limit(vm, stop, host.max_output_bytes)?
        )),
    }
}

/// The limit that stopped the run, and how to raise it.
fn describe_limit(vm: &Vm, stop: Stop, max_output_bytes: usize) -> Option<String> {
    match stop {
        Stop::HostFailed => Some(format!("stopped: the output exceeded {max_output_bytes} bytes")),
        Stop::Paused => Some(format!("interrupted after {} steps", vm.step_count)),
        Stop::StepLimit => Some(format!(
            "stopped after {} steps; raise --max-steps, or max-steps in funge.toml",
            vm.step_count
        )),
        _ => messages::describe_limit(vm, stop),
    }
}

pub fn format_test_name(program: &Path, expected_path: &Path) -> String {
    let is_main = [program.file_stem(), program.file_name()].contains(&expected_path.file_stem());
    match expected_path.file_name().filter(|_| !is_main) {
        Some(case) => format!("{} ({})", format_path(program), format_path(Path::new(case))),
        None => format_path(program),
    }
}

impl TestOutcome {
    fn new(verdict: Verdict, headline: &str, details: &str) -> Self {
        let (label, colour) = match verdict {
            Verdict::Passed => ("ok", AnsiColor::Green),
            Verdict::Failed | Verdict::Repaired => ("FAILED", AnsiColor::Red),
            Verdict::Blessed => ("blessed", AnsiColor::Yellow),
            Verdict::Skipped => ("skipped", AnsiColor::Cyan),
        };
        let style = colour.on_default().bold();
        let report = format!("{style}{label:7}{style:#} {headline}\n{details}");
        Self { verdict, report, expected_path: PathBuf::new(), is_external: false, failure: None }
    }
}

/// The warnings and errors that `funge run` would print on standard error.
fn collect_messages(
    source: &Source,
    vm: &Vm,
    stop: Stop,
    host: &TestHost,
) -> impl Iterator<Item = (Vector, String)> {
    let MemoryHost { runtime_warnings, value_warnings: warnings, .. } = &host.console;
    let runtime_messages = runtime_warnings.iter().filter_map(|&(position, warning)| {
        Some((position, messages::describe_runtime_warning(source, warning)?))
    });
    let warnings = warnings
        .iter()
        .map(|&(position, warning)| (position, messages::describe_value_warning(source, warning)));
    let limit_message = describe_limit(vm, stop, host.max_output_bytes)
        .map(|message| (vm.thread.cursor.position, message));
    messages::describe_unloaded_text(source)
        .into_iter()
        .chain(runtime_messages)
        .chain(warnings)
        .chain(limit_message)
}

struct TestHost {
    console: MemoryHost,
    system: System,
    max_output_bytes: usize,
    /// If `false`, the run stops at its first read.
    may_read: bool,
    has_read: bool,
    has_used_system: bool,
}

impl Host for TestHost {
    fn write(&mut self, bytes: &[u8]) -> Result<(), Stop> {
        self.console.write(bytes)?;
        if self.console.output.len() > self.max_output_bytes {
            Err(Stop::HostFailed)
        } else {
            Ok(())
        }
    }

    fn read(&mut self, buffer: &mut Vec<u8>) -> Result<(), Stop> {
        self.has_read = true;
        if self.may_read { self.console.read(buffer) } else { Err(Stop::HostFailed) }
    }

    fn request(&mut self, request: Request<'_>) -> Result<Reply, Stop> {
        self.has_used_system = true;
        Ok(self.system.handle_request(request))
    }

    fn report_runtime_warning(&mut self, position: Vector, warning: RuntimeWarning) {
        self.console.report_runtime_warning(position, warning);
    }

    fn report_value_warning(&mut self, position: Vector, warning: ValueWarning) {
        self.console.report_value_warning(position, warning);
    }
}
