//! Mycology with most of its steps compiled. `.ci/mycology-compiled` runs this.

use std::env;
use std::fs::File;

use funge_core::vm::host::{Host, MemoryHost, Permission, Reply, Request};
use funge_core::vm::{Options, Stop};
use funge_core::{Language, Source, Text, Vm};
use funge_host::System;
use funge_jit::{Jit, StressPolicy};

/// Captures the output, and uses the real file system and clock.
#[derive(Default)]
struct CapturingHost {
    console: MemoryHost,
    system: System,
}

impl Host for CapturingHost {
    fn write(&mut self, bytes: &[u8]) -> Result<(), Stop> {
        self.console.write(bytes)
    }

    fn read(&mut self, buffer: &mut Vec<u8>) -> Result<(), Stop> {
        self.console.read(buffer)
    }

    fn request(&mut self, request: Request<'_>) -> Result<Reply, Stop> {
        Ok(self.system.handle_request(request))
    }
}

/// Returns the stop reason and the `GOOD` and `BAD:` lines. Other lines vary, as with the time.
fn collect_verdicts(
    language: Language,
    run: impl FnOnce(&mut Vm, &mut CapturingHost) -> Stop,
) -> (Stop, Vec<String>) {
    let text = Text::read(File::open("mycology.b98").unwrap()).unwrap();
    let permissions = [Permission::Read, Permission::Write].into_iter().collect();
    let options = Options { permissions, max_steps: 100_000_000, ..Options::default() };
    let mut host = CapturingHost::default();
    let stop = run(&mut Vm::new(&Source::new(text, language), options), &mut host);
    let output = String::from_utf8_lossy(&host.console.output);
    let lines = output.lines().filter(|line| line.contains("GOOD") || line.contains("BAD:"));
    (stop, lines.map(str::to_owned).collect())
}

#[test]
#[ignore = "requires MYCOLOGY to name a writable copy of the Mycology suite"]
fn mycology_passes_under_stress_policy() {
    env::set_current_dir(env::var_os("MYCOLOGY").unwrap()).unwrap();
    for (language, status, min_line_count) in
        [(Language::Befunge93, 0, 16), (Language::Befunge98, 15, 281)]
    {
        let expected = collect_verdicts(language, |vm, host| vm.run(host));
        let policy = StressPolicy { threshold: 0, back_off: 0, max_instruction_count: 2000 };
        let (stop, lines) = collect_verdicts(language, |vm, host| {
            let mut jit = Jit::with_policy(vm, policy);
            let stop = jit.run_for(u64::MAX, host);
            let (compiled_step_count, step_count) =
                (jit.count_compiled_steps(), jit.vm().step_count);
            println!("{language}: {compiled_step_count} of {step_count} steps compiled");
            assert!(compiled_step_count > step_count / 2);
            stop
        });
        assert_eq!(stop, Stop::Exited(status));
        assert!(
            lines.len() >= min_line_count && !lines.iter().any(|line| line.contains("BAD:")),
            "{lines:#?}"
        );
        assert_eq!((stop, lines), expected);
    }
}
