//! The VM's interface for compiled code.

use std::collections::VecDeque;

use super::fast_path::SlowPathEntry;
use super::step::{self, Flow};
use super::{Context, Observer, Stop, Thread, Vm};
use crate::vm::fingerprints::Semantic;
use crate::vm::host::Host;

#[doc(hidden)]
impl Vm {
    /// Sets the step limit to `max_steps`, and returns the previous limit.
    pub fn replace_step_limit(&mut self, max_steps: u64) -> u64 {
        std::mem::replace(&mut self.options.max_steps, max_steps)
    }

    /// Whether, since `snapshot`, the warning state is unchanged and memory usage has been neither
    /// recounted nor exhausted.
    #[inline]
    pub fn has_same_diagnostic_state(&self, snapshot: &Self) -> bool {
        let get_state = |vm: &Self| {
            let warnings = (vm.reported_warning_mask, vm.checks, vm.warning_state.get_revision());
            (warnings, vm.memory_meter.recount_count, vm.memory_meter.is_exhausted)
        };
        get_state(self) == get_state(snapshot)
    }

    /// Removes and returns all threads in scheduling order, leaving a placeholder as current.
    pub fn take_threads(&mut self) -> VecDeque<Thread> {
        let mut threads = std::mem::take(&mut self.waiting_threads);
        threads.push_front(std::mem::replace(&mut self.thread, Thread::new_main()));
        threads
    }

    /// Moves the cursor to the cell that the next step executes, and returns its value.
    pub fn fetch(&mut self, host: &mut dyn Host) -> Result<i64, Stop> {
        step::fetch(&mut Context { vm: self, host, observer: &mut () })
    }

    /// Executes `cell`, which is under the cursor, for a caller that schedules threads itself: the
    /// thread stays current even if it terminates, and the run is not ended.
    pub fn execute_time_slice(
        &mut self,
        cell: i64,
        host: &mut dyn Host,
        observer: &mut impl Observer,
    ) -> Result<Flow, Stop> {
        Context { vm: self, host, observer }.run_step(SlowPathEntry::Execute(cell))
    }

    /// Executes `cell`, which is under the cursor, without fetching the next cell. The step limit
    /// must allow one more step. `Err` means that the run has ended.
    #[inline(never)]
    pub fn execute(
        &mut self,
        cell: i64,
        host: &mut dyn Host,
        observer: &mut impl Observer,
    ) -> Result<(), Stop> {
        let outcome =
            Context { vm: self, host, observer }.step_and_schedule(SlowPathEntry::Execute(cell));
        self.end_on_error(outcome, host, observer)
    }

    /// As [`Self::execute`], for a single thread on an instruction known to be bound to `semantic`.
    #[inline(always)]
    pub fn execute_fingerprint_instruction(
        &mut self,
        semantic: &Semantic,
        host: &mut dyn Host,
        observer: &mut impl Observer,
    ) -> Result<(), Stop> {
        let outcome = self.console.flush_if_eager(host).and_then(
            #[inline(always)]
            |()| {
                self.step_count += 1;
                let mut context: Context<'_> = Context { vm: self, host, observer };
                semantic
                    .call(&mut context)
                    .map(|succeeded| step::finish_fingerprint_instruction(&mut context, succeeded))
            },
        );
        self.end_on_error(outcome, host, observer)
    }

    #[inline(always)]
    fn end_on_error(
        &mut self,
        outcome: Result<(), Stop>,
        host: &mut dyn Host,
        observer: &mut impl Observer,
    ) -> Result<(), Stop> {
        if outcome.is_ok() && !self.memory_meter.is_exhausted {
            return Ok(());
        }
        Context { vm: self, host, observer }.end_with_outcome(outcome)
    }
}

impl<O: Observer + ?Sized> Context<'_, O> {
    #[cold]
    fn end_with_outcome(&mut self, outcome: Result<(), Stop>) -> Result<(), Stop> {
        // The interpreter reports the memory limit only after fetching the next instruction.
        let outcome = outcome.and_then(|()| self.begin_step().map(drop));
        outcome.map_err(|stop| self.vm.end(stop, self.host))
    }
}
