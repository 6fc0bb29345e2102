//! `funge run --trace`.

use std::fmt::Write as _;
use std::io::{self, Write};

use funge_core::syntax::text::to_printable;
use funge_core::vm::host::Host;
use funge_core::vm::step::Mode;
use funge_core::vm::{Observer, Stop};
use funge_core::{Vector, Vm};

/// The maximum number of values printed from the top of the stack.
const MAX_STACK_VALUES: usize = 8;

#[derive(Default)]
pub struct Tracer {
    /// Whether a write to standard error has failed, so the trace has no reader.
    is_closed: bool,
}

impl Tracer {
    /// Executes one step, so that any program output directly follows that step's trace line.
    pub fn step(&mut self, vm: &mut Vm, host: &mut dyn Host) -> Stop {
        match vm.run_for(1, host, self) {
            Stop::ObserverStopped => vm.end(Stop::HostFailed, host),
            stop => stop,
        }
    }

    fn print_step(&mut self, vm: &Vm, step: u64, position: Vector, cell: i64) {
        let mut line = format!("{step:>6}  ");
        if !vm.waiting_threads.is_empty() || vm.thread.id != 0 {
            _ = write!(line, "thread {:<3} ", vm.thread.id);
        }
        let cell_text = match to_printable(cell) {
            Some(character) if vm.thread.cursor.mode == Mode::Code => character.to_string(),
            Some(character) => format!("'{character}'"),
            None => format!("<{cell}>"),
        };
        let stack = &vm.thread.stack;
        let mut values: Vec<_> =
            stack.iter().rev().take(MAX_STACK_VALUES).map(|value| value.to_string()).collect();
        if stack.len() > MAX_STACK_VALUES {
            values.push(format!("({} more)", stack.len() - MAX_STACK_VALUES));
        }
        values.reverse();
        _ = writeln!(line, "{:<10} {cell_text:<4} [{}]", position.to_string(), values.join(" "));
        self.is_closed |= io::stderr().write_all(line.as_bytes()).is_err();
    }
}

impl Observer for Tracer {
    fn before_step(&mut self, vm: &Vm, cell: i64) -> bool {
        self.print_step(vm, vm.step_count + 1, vm.thread.cursor.position, cell);
        !self.is_closed
    }

    fn before_repeat(&mut self, vm: &Vm, position: Vector, cell: i64) {
        if !self.is_closed {
            self.print_step(vm, vm.step_count, position, cell);
        }
    }
}
