//! Explains a failing test, and formats the command that debugs it.

use std::path::Path;

use funge_core::syntax::text::escape_controls;
use funge_core::vm::Stop;
use funge_core::vm::host::Permission;
use funge_core::{DialectChoice, Source, Vm};
use funge_repair::diagnosis::{self, Diagnosis, RecordedInput};

use super::Args;
use super::expectation::Expectation;

const EMPTY_FILE: &str = if cfg!(windows) { "NUL" } else { "/dev/null" };

/// What a failed run did with its host.
pub struct RunRecord<'a> {
    pub output: &'a [u8],
    pub unread_length: usize,
    /// A replay would differ, since it cannot repeat a request.
    pub has_used_system: bool,
}

/// This takes the program's state out of `vm`.
pub fn diagnose_failure(
    source: &Source,
    vm: &mut Vm,
    stop: Stop,
    expectation: &Expectation<'_>,
    record: &RunRecord<'_>,
) -> Diagnosis {
    let mut failure = Diagnosis { step: vm.step_count, notes: Vec::new() };
    let has_exited = matches!(stop, Stop::Exited(_));
    if (has_exited || !expectation.starts_with(record.output))
        && !record.has_used_system
        && let Some(test) = expectation.to_test()
        && let Some(diagnosis) = diagnosis::diagnose_output(source, &test, vm.options())
    {
        failure = diagnosis;
    }
    if matches!(stop, Stop::StepLimit | Stop::MemoryLimit | Stop::HostFailed | Stop::Paused) {
        let (bytes, unread_length) = (&expectation.input, record.unread_length);
        let input = RecordedInput { bytes, unread_length, is_truncated: false, has_ended: true };
        let Diagnosis { step, notes } = diagnosis::diagnose_nontermination(source, vm, input);
        if failure.notes.is_empty() {
            failure.step = step;
        }
        for note in notes {
            if !failure.notes.contains(&note) {
                failure.notes.push(note);
            }
        }
    }
    failure
}

/// A shell command that repeats the test's run in the debugger, up to `step`.
pub fn format_debug_command(
    program: &Path,
    input: Option<&Path>,
    has_read: bool,
    step: u64,
    args: &Args,
) -> String {
    let mut words = vec!["funge".to_owned(), "debug".to_owned()];
    let format_argument = |path: &Path| match path.to_string_lossy() {
        text if text.starts_with('-') => format!("./{text}"),
        text => text.into_owned(),
    };
    let DialectChoice { language, cell, word, playfield, div_zero, number_line_end } =
        args.dialect.to_dialect_choice();
    let options = [
        ("--dialect", language.map(|it| it.to_string())),
        ("--cell", cell.map(|it| it.to_string())),
        ("--word", word.map(|it| it.to_string())),
        ("--playfield", playfield.map(|it| it.to_string())),
        ("--div-zero", div_zero.map(|it| it.to_string())),
        ("--number-line-end", number_line_end.map(|it| it.to_string())),
        ("--seed", args.flags.seed.map(|it| it.to_string())),
        ("--input", input.map(format_argument).or(has_read.then(|| EMPTY_FILE.to_owned()))),
        ("--step", Some(step.to_string())),
    ];
    for (flag, value) in options {
        words.extend(value.into_iter().flat_map(|value| [flag.to_owned(), value]));
    }
    let permissions = args.flags.to_vm_options(program, &[]).permissions;
    let granted = Permission::ALL.into_iter().filter(|&it| permissions.allows(it));
    words.extend(granted.map(|permission| permission.flag().to_owned()));
    words.push(format_argument(program));
    let quote_word = |word: &String| shlex::try_quote(word).unwrap_or_default().into_owned();
    escape_controls(&Vec::from_iter(words.iter().map(quote_word)).join(" "))
}
