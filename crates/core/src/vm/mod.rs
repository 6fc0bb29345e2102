//! The virtual machine: runs the step function on concrete `i64` values.

mod blocks;
mod checks;
mod compiled;
mod console;
mod context;
mod fast_path;
pub mod fingerprints;
pub mod host;
mod interpreter;
mod limits;
pub mod messages;
mod observer;
mod scheduler;
pub mod space;
mod stack;
pub mod step;
mod system;
#[cfg(test)]
mod tests;
mod thread;
mod warning;

use std::collections::VecDeque;

#[doc(hidden)]
pub use blocks::MIN_BLOCK_CAPACITY;
#[doc(hidden)]
pub use checks::{HEADROOM_RANGE, OverflowCheck, RuntimeChecks};
pub use console::Console;
#[doc(hidden)]
pub use console::{MAX_NUMBER_LENGTH, OUTPUT_FLUSH_THRESHOLD, format_number};
#[doc(hidden)]
pub use context::Context;
pub use limits::DEFAULT_MAX_MEMORY;
pub use observer::{Observer, RuntimeWarning};
pub use stack::{Stack, StackEnds};
pub use system::{input_file, output_file};
pub use thread::Thread;
pub use warning::ValueWarning;

use crate::vm::fingerprints::SharedState;
use crate::vm::host::{Host, Permissions};
use crate::vm::space::Space;
use crate::{Dialect, Source};

/// The parameters and limits of a run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Options {
    /// Seeds the random number generator used by `?` and by fingerprints.
    pub seed: u64,
    /// Stops with [`Stop::NeedsHost`] at the first use of `seed`, `permissions` or `arguments`, so
    /// that the executed prefix is common to every invocation.
    pub is_invocation_independent: bool,
    /// The step limit. A step is one instruction of one thread, or one iteration of `k`.
    pub max_steps: u64,
    /// The memory limit, in bytes.
    pub max_memory: usize,
    /// Checked before each host request that accesses files, processes, the network or variables.
    pub permissions: Permissions,
    /// The command line that `y` reports: the program's name, then its arguments.
    pub arguments: Vec<Vec<u8>>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            seed: 0,
            is_invocation_independent: false,
            max_steps: u64::MAX,
            max_memory: DEFAULT_MAX_MEMORY,
            permissions: Permissions::default(),
            arguments: Vec::new(),
        }
    }
}

/// Why a run returned. It can be resumed only after `Paused` and `ObserverStopped`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    /// The program terminated with this exit status.
    Exited(i32),
    /// The requested number of steps has been executed.
    Paused,
    /// [`Observer::before_step`] returned `false`.
    ObserverStopped,
    /// The run reached [`Options::max_steps`].
    StepLimit,
    /// An allocation failed, or would exceed [`Options::max_memory`].
    MemoryLimit,
    /// The current IP's line contains no instruction, so the fetch would never terminate.
    NoInstruction,
    /// Input or output failed; the host stores the error.
    HostFailed,
    /// The program needs input or a host service that is unavailable in this run.
    NeedsHost,
}

/// The complete state of a run. A clone executes identically to the original.
#[derive(Clone, Debug)]
pub struct Vm {
    /// The cells, shared by all threads.
    pub space: Space,
    /// The thread that executes the next step.
    pub thread: Thread,
    /// The other threads, in scheduling order.
    pub waiting_threads: VecDeque<Thread>,
    /// Input and output buffered between the program and the host.
    pub console: Console,
    /// The fingerprint state that all threads share.
    pub fingerprint_state: SharedState,
    /// The number of steps executed so far.
    pub step_count: u64,
    dialect: Dialect,
    options: Options,
    rng: fastrand::Rng,
    started_thread_count: u64,
    /// The kinds of [`RuntimeWarning`] already reported to the host, one bit each.
    reported_warning_mask: u32,
    checks: RuntimeChecks,
    warning_state: warning::WarningState,
    memory_meter: limits::MemoryMeter,
    /// The `step_count` at which the interpreter must next check for a pause or a limit.
    step_deadline: u64,
    end_reason: Option<Stop>,
}

impl Vm {
    /// Loads `source`. If it exceeds the memory limit, the VM is partly loaded and already ended.
    pub fn new(source: &Source, options: Options) -> Self {
        let (space, is_fully_loaded) = Space::load_with_limit(source, options.max_memory);
        Self {
            space,
            thread: Thread::new_main(),
            waiting_threads: VecDeque::new(),
            console: Console::default(),
            fingerprint_state: SharedState::default(),
            step_count: 0,
            dialect: source.dialect(),
            rng: fastrand::Rng::with_seed(options.seed),
            options,
            started_thread_count: 1,
            reported_warning_mask: 0,
            checks: RuntimeChecks::new(source.dialect()),
            warning_state: warning::WarningState::default(),
            memory_meter: limits::MemoryMeter::default(),
            step_deadline: 0,
            end_reason: (!is_fully_loaded).then_some(Stop::MemoryLimit),
        }
    }

    /// Runs until the program terminates or reaches a limit.
    pub fn run(&mut self, host: &mut dyn Host) -> Stop {
        self.run_unobserved(u64::MAX, host)
    }

    /// [`Self::run_for`] without an observer. Callers share one instantiation of the interpreter;
    /// otherwise each crate would compile its own, with slightly different performance.
    #[inline(never)]
    pub fn run_unobserved(&mut self, step_count: u64, host: &mut dyn Host) -> Stop {
        self.run_short(step_count, host, &mut ())
    }

    /// [`Self::run_for`] for runs that are usually short. In WebAssembly it dispatches `observer`
    /// dynamically, because each instantiation of the interpreter increases the download size.
    #[inline]
    pub fn run_short(
        &mut self,
        step_count: u64,
        host: &mut dyn Host,
        observer: &mut impl Observer,
    ) -> Stop {
        #[cfg(target_family = "wasm")]
        let observer: &mut dyn Observer = observer;
        self.run_for(step_count, host, observer)
    }

    /// Executes `step_count` steps, or more to finish a `k`. After [`Stop::Paused`] and
    /// [`Stop::ObserverStopped`], the current thread is on its next instruction and output may
    /// still be buffered; after any other stop, output has been flushed.
    pub fn run_for(
        &mut self,
        step_count: u64,
        host: &mut dyn Host,
        observer: &mut (impl Observer + ?Sized),
    ) -> Stop {
        if let Some(stop) = self.end_reason {
            return stop;
        }
        self.step_deadline = self.step_count.saturating_add(step_count).min(self.options.max_steps);
        if self.memory_meter.is_exhausted {
            return self.end(Stop::MemoryLimit, host);
        }
        match (Context { vm: self, host, observer }).interpret() {
            stop @ (Stop::Paused | Stop::ObserverStopped) => stop,
            stop => self.end(stop, host),
        }
    }

    /// Ends the run permanently and flushes output. Returns `stop`, or the error from flushing.
    pub fn end(&mut self, stop: Stop, host: &mut dyn Host) -> Stop {
        *self.end_reason.insert(self.console.flush(host).err().unwrap_or(stop))
    }

    /// Why the run ended; `None` while it can be resumed.
    pub fn end_reason(&self) -> Option<Stop> {
        self.end_reason
    }

    /// The dialect of the source that was loaded.
    #[inline]
    pub fn dialect(&self) -> &Dialect {
        &self.dialect
    }

    /// The run-time checks that are currently enabled.
    #[inline]
    #[doc(hidden)]
    pub fn checks(&self) -> RuntimeChecks {
        self.checks
    }

    /// The options passed to [`Self::new`], with the current step limit.
    pub fn options(&self) -> &Options {
        &self.options
    }

    /// Iterates over all threads in scheduling order.
    pub fn threads(&self) -> impl Iterator<Item = &Thread> {
        std::iter::once(&self.thread).chain(&self.waiting_threads)
    }

    /// Returns the generator used for every random choice in the run.
    #[inline]
    pub(crate) fn get_rng(&mut self) -> Result<&mut fastrand::Rng, Stop> {
        self.require_invocation_options()?;
        Ok(&mut self.rng)
    }

    /// Must be called before any use of the seed, the permissions or the arguments.
    #[inline]
    pub fn require_invocation_options(&self) -> Result<(), Stop> {
        if self.options.is_invocation_independent { Err(Stop::NeedsHost) } else { Ok(()) }
    }

    /// Returns a random number in `0..count`, as used by `?`.
    #[inline(always)]
    pub fn choose_random(&mut self, count: usize) -> Result<usize, Stop> {
        Ok(self.get_rng()?.u32(..count as u32) as usize)
    }

    /// Whether a warning of the same kind as `warning` has been reported to the host.
    pub fn has_reported(&self, warning: RuntimeWarning) -> bool {
        self.reported_warning_mask & warning.get_kind_mask() != 0
    }
}
