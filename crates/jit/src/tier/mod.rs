//! Tiering: switches a run between the interpreter and compiled code.
//!
//! The interpreter runs unprofiled until a compilation is nearly due, then under the profiler.
//! There are no loop counters: the program point reached by then is assumed to be hot, and the
//! loops that contain it become a *unit*. Each loop header of a unit is an *entry* for on-stack
//! replacement. The unit returns through a *side exit*, always between two steps, when a guard
//! fails or an instruction is unsupported.
//!
//! For example, `>1+:.` is interpreted for 40,000 steps, profiled for 10,000, and compiled with one
//! entry. It runs until the output buffer is full, and takes a side exit before the `.`. The
//! interpreter executes that step, which flushes, and profiles until it reaches the entry again.
//!
//! A side exit whose next step has few known successors is *linked*: the interpreter executes that
//! step, and the unit resumes immediately. For an unsupported instruction, such as those of STRN,
//! the unit calls the interpreter instead of returning. An unlinked exit adds to the hotness, so a
//! unit that exits often is recompiled with the new profile. [`crate::policy`] has the thresholds.

mod compile;
mod links;
mod threads;

use funge_core::Vm;
use funge_core::vm::Stop;
use funge_core::vm::host::Host;

use funge_ir::cache::CodeCache;
use funge_ir::graph::ProgramPoint;
use funge_ir::profile::Profile;
use funge_ir::trace::Target;

use crate::native::{Backend, Code, ExitReason};
use crate::policy::{self, CostModel, Policy};
use links::LinkInterpreter;

pub struct TierManager<P> {
    policy: P,
    costs: CostModel,
    /// Created lazily.
    backend: Option<Backend>,
    profile: Profile,
    code_cache: CodeCache<Code>,
    /// The number of consecutive epochs that were rolled back near their start.
    failed_epoch_count: u32,
    /// Whether compiled stores update Funge-space's bounds and skip cache.
    updates_caches: bool,
    /// The steps interpreted since compiled code last ran.
    steps_since_exit: u64,
    /// The step count at which the current back-off period ends.
    back_off_end_step: u64,
}

/// This machine cannot run compiled code.
struct JitUnavailable;

impl<P: Policy> TierManager<P> {
    pub fn new(vm: &Vm, policy: P) -> Self {
        Self {
            policy,
            costs: CostModel::new(P::INITIAL_HOTNESS),
            backend: None,
            profile: Profile::new(vm.space.get_layout()),
            code_cache: CodeCache::default(),
            failed_epoch_count: 0,
            updates_caches: false,
            steps_since_exit: 0,
            back_off_end_step: 0,
        }
    }

    pub fn get_compiled_step_count(&self) -> u64 {
        self.costs.compiled_step_count
    }

    /// Runs to `end_step`. Returns `None` if this machine cannot run compiled code.
    pub fn run_until(&mut self, vm: &mut Vm, end_step: u64, host: &mut dyn Host) -> Option<Stop> {
        if let Some(stop) = vm.end_reason() {
            return Some(stop);
        }
        loop {
            match self.run_next_phase(vm, end_step, host).ok()? {
                // Only the interpreter moves the cursor to the position that `Paused` guarantees.
                Stop::Paused | Stop::ObserverStopped if vm.step_count >= end_step => {
                    return Some(vm.run_unobserved(0, host));
                }
                Stop::Paused | Stop::ObserverStopped => {}
                stop => return Some(stop),
            }
        }
    }

    /// Runs one back-off period, epoch, compiled unit or search for an entry.
    fn run_next_phase(
        &mut self,
        vm: &mut Vm,
        end_step: u64,
        host: &mut dyn Host,
    ) -> Result<Stop, JitUnavailable> {
        if self.policy.is_unprofitable(&self.costs, vm.step_count) {
            self.back_off_end_step = vm.step_count + self.costs.begin_back_off();
            log::debug!(target: "jit", "step {}: overhead limit reached; interpreting until step {}", vm.step_count, self.back_off_end_step);
        }
        if vm.step_count < self.back_off_end_step {
            return Ok(self.run_unobserved(vm, self.back_off_end_step.min(end_step), host));
        }
        if !vm.waiting_threads.is_empty() {
            return self.run_threads(vm, end_step, host);
        }
        self.revalidate_if_stale(vm);
        if self.count_steps_until_due(vm) == 0 && is_compilable(vm) {
            if let Err(stop) = vm.console.flush_if_eager(host) {
                return Ok(vm.end(stop, host));
            }
            self.compile(vm, Target::Native)?;
        }
        let start_step = vm.step_count;
        Ok(match self.run_compiled(vm, end_step, host) {
            Ok(None) => self.interpret(vm, end_step, host),
            Ok(Some(ExitReason::Finished)) if vm.step_count > start_step => Stop::Paused,
            Ok(Some(reason)) => self.execute_step_after_exit(vm, reason, host),
            Err(stop) => stop,
        })
    }

    /// Runs the unit with an entry at the current program point, if any. Returns its exit reason.
    fn run_compiled(
        &mut self,
        vm: &mut Vm,
        end_step: u64,
        host: &mut dyn Host,
    ) -> Result<Option<ExitReason>, Stop> {
        let Some((unit, entry)) =
            self.code_cache.find_entry(Target::Native, ProgramPoint::from_thread(&vm.thread))
        else {
            return Ok(None);
        };
        let start_step = vm.step_count;
        // The interpreter executes the last steps, so that the run stops exactly at `max_steps`.
        let last_step =
            end_step.min(vm.options().max_steps.saturating_sub(unit.code.max_overrun_steps + 1));
        let last_step = last_step.min(start_step.saturating_add(self.costs.get_max_run_length()));
        let mut link_interpreter = LinkInterpreter::new(
            unit,
            last_step,
            host,
            &mut self.profile,
            &mut self.costs,
            self.policy,
        );
        let reason = unit.code.run_linked(entry, vm, &mut link_interpreter);
        let LinkInterpreter {
            link_cost,
            interpreted_step_count,
            must_update_caches,
            stop_reason,
            ..
        } = link_interpreter;
        if reason.is_some() {
            self.costs.record_compiled_run(
                vm.step_count - start_step - interpreted_step_count,
                link_cost,
            );
            (self.steps_since_exit, self.profile.pending_point) = (0, None);
        }
        if must_update_caches {
            log::debug!(target: "jit", "step {}: compiled stores will update the Funge-space caches", vm.step_count);
            self.updates_caches = true;
            self.code_cache.discard_if(&mut self.profile, |code| code.invalidates_caches);
        }
        stop_reason.map_or(Ok(reason), Err)
    }

    /// Interprets the step after a side exit, and records its successor in the profile.
    fn execute_step_after_exit(
        &mut self,
        vm: &mut Vm,
        reason: ExitReason,
        host: &mut dyn Host,
    ) -> Stop {
        let point = ProgramPoint::from_thread(&vm.thread);
        let profile = &mut self.profile;
        profile.record_side_exit(
            profile.cell_flags.get_index(point.cursor.position).unwrap_or(0),
            reason == ExitReason::WatchedCellWrite,
        );
        profile.stops_at_entry = false;
        let stop = vm.run_for(1, host, profile);
        profile.finish_step(vm);
        if reason.should_profile() {
            profile.successors.add(point, ProgramPoint::from_thread(&vm.thread));
            self.costs.record_side_exit();
        }
        stop
    }

    /// Interprets until an entry is reached, or for a bounded number of steps.
    fn interpret(&mut self, vm: &mut Vm, end_step: u64, host: &mut dyn Host) -> Stop {
        let start_step = vm.step_count;
        let steps_until_due = self.count_steps_until_due(vm);
        let mut stop = match self.count_unprofiled_steps(vm, steps_until_due) {
            0 => Stop::Paused,
            step_count => {
                self.run_unobserved(vm, start_step.saturating_add(step_count).min(end_step), host)
            }
        };
        if stop == Stop::Paused && is_compilable(vm) {
            let step_count = steps_until_due
                .clamp(1, policy::ENTRY_SEARCH_STEPS)
                .min(end_step.saturating_sub(vm.step_count));
            stop = self.run_profiled(vm, step_count, host);
            self.costs.record_interpreted_steps(vm.step_count - start_step);
        }
        self.steps_since_exit += vm.step_count - start_step;
        stop
    }

    /// Profiling slows the interpreter, so the unprofiled interval grows with `steps_since_exit`.
    fn count_unprofiled_steps(&self, vm: &Vm, steps_until_due: u64) -> u64 {
        let has_units = !self.code_cache.is_empty();
        let steps_until_profile =
            steps_until_due.saturating_sub(CostModel::get_profiling_window(has_units));
        if !is_compilable(vm) {
            self.steps_since_exit.max(policy::ENTRY_SEARCH_STEPS)
        } else if !has_units {
            steps_until_profile
        } else if self.steps_since_exit < policy::ENTRY_SEARCH_STEPS {
            0
        } else {
            steps_until_profile.min(4 * self.steps_since_exit)
        }
    }

    /// The writes of these steps are not observed, so every unit must be revalidated afterwards.
    fn run_unobserved(&mut self, vm: &mut Vm, end_step: u64, host: &mut dyn Host) -> Stop {
        (self.profile.needs_revalidation, self.profile.pending_point) = (true, None);
        vm.run_unobserved(end_step.saturating_sub(vm.step_count), host)
    }

    fn run_profiled(&mut self, vm: &mut Vm, step_count: u64, host: &mut dyn Host) -> Stop {
        self.revalidate_if_stale(vm);
        let start_step = vm.step_count;
        (self.profile.start_step, self.profile.stops_at_entry) = (start_step, true);
        let stop = vm.run_for(step_count, host, &mut self.profile);
        self.profile.finish_step(vm);
        self.costs.record_profiling(vm.step_count - start_step, self.profile.take_sample_count());
        if !self.code_cache.is_empty() {
            self.costs.record_entry_search(vm.step_count - start_step);
        }
        stop
    }

    #[inline]
    fn revalidate_if_stale(&mut self, vm: &Vm) {
        if self.profile.is_stale(vm) {
            let revalidation = self.code_cache.revalidate(vm, &mut self.profile);
            self.costs.record_revalidation(revalidation.checked_cell_count);
            self.costs.record_discarded_code(revalidation.discarded_size);
        }
    }

    #[inline]
    fn count_steps_until_due(&self, vm: &Vm) -> u64 {
        self.policy.count_steps_until_due(&self.costs, vm.step_count)
    }
}

/// False with several threads, which interleave at every step, or if a MODE flag is set.
#[inline]
fn is_compilable(vm: &Vm) -> bool {
    vm.waiting_threads.is_empty() && vm.thread.has_default_modes()
}
