//! Funge-98 tests on the VM with in-memory hosts.

mod fingerprints;
mod instructions;
mod limits;
mod manual;
mod system;

use funge_core::vm::host::MemoryHost;
use funge_core::vm::{Options, Stop};
use funge_core::{Dialect, Language, Source, Text, Vm};

fn create_limited_options() -> Options {
    Options { max_steps: 100_000, max_memory: 1 << 20, ..Options::default() }
}

fn load_vm(dialect: impl Into<Dialect>, program: &str, options: Options) -> Vm {
    Vm::new(&Source::new(Text::decode(program).unwrap(), dialect), options)
}

/// Returns code that loads the fingerprint `name` and discards the values that `(` pushes.
fn emit_load(name: &str) -> String {
    format!("\"{}\"4($$", name.chars().rev().collect::<String>())
}

#[track_caller]
fn assert_output_in(dialect: impl Into<Dialect>, program: &str, input: &str, expected: &str) {
    let mut host = MemoryHost::with_input(input);
    let stop = load_vm(dialect, program, create_limited_options()).run(&mut host);
    let output = String::from_utf8_lossy(&host.output);
    assert_eq!((&*output, stop), (expected, Stop::Exited(0)), "{program}");
}

#[track_caller]
fn assert_output(program: &str, expected: &str) {
    assert_output_in(Language::Befunge98, program, "", expected);
}
