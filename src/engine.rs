//! Runs a VM in slices, on the JIT if the build has one, or else on the interpreter.

use funge_core::Vm;
use funge_core::vm::Stop;
use funge_core::vm::host::Host;

type RunSlice<'a> = Box<dyn FnMut(&mut Vm, u64, &mut dyn Host) -> Stop + 'a>;

pub enum Engine<'a> {
    Interpreter(&'a mut Vm, RunSlice<'a>),
    #[cfg(feature = "jit")]
    Compiler(funge_jit::Jit<'a>),
}

impl<'a> Engine<'a> {
    pub fn new(vm: &'a mut Vm, disables_jit: bool) -> Self {
        match disables_jit {
            #[cfg(feature = "jit")]
            false => Self::Compiler(funge_jit::Jit::new(vm)),
            _ => Self::with_observer(vm, Vm::run_unobserved),
        }
    }

    /// Interprets each slice with `run_slice`, which has the contract of [`Vm::run_for`].
    pub fn with_observer(
        vm: &'a mut Vm,
        run_slice: impl FnMut(&mut Vm, u64, &mut dyn Host) -> Stop + 'a,
    ) -> Self {
        Self::Interpreter(vm, Box::new(run_slice))
    }

    /// As [`Vm::run_for`], but it may pause a few steps after `steps`.
    pub fn run_for(&mut self, step_count: u64, host: &mut dyn Host) -> Stop {
        match self {
            Self::Interpreter(vm, run_slice) => run_slice(vm, step_count, host),
            #[cfg(feature = "jit")]
            Self::Compiler(jit) => jit.run_for(step_count, host),
        }
    }

    /// Writes the buffered output to `host`, and returns the step count of the run.
    pub fn flush_output(&mut self, host: &mut dyn Host) -> Result<u64, Stop> {
        match self {
            Self::Interpreter(vm, _) => vm.console.flush(host).map(|()| vm.step_count),
            #[cfg(feature = "jit")]
            Self::Compiler(jit) => jit.flush_output(host).map(|()| jit.vm().step_count),
        }
    }
}
