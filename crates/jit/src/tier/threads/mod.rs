//! Runs threads with a conservative discrete-event scheduler.
//!
//! Most steps access only a thread's own stack and cursor, so they commute. Each thread executes
//! those ahead in compiled code, and blocks before it accesses a cell or a stream unless its time
//! slice is the earliest. The scheduler always resumes or interprets the earliest thread, so
//! accesses to shared state occur in the interpreter's order.
//!
//! For example, two threads loop over `09g1+09p`, the second two ticks behind. The first loads the
//! cell in tick 2, and blocks because its `p` is in tick 7. The second loads in tick 4, and blocks
//! until tick 9. The first stores, starts its next iteration and blocks at the `g`.
//!
//! An *epoch* starts with a snapshot of the VM, and ends by *synchronising*: every thread advances
//! to the maximum tick. It is rolled back if a step needs the host, reaches a limit, or modifies
//! code that another thread may already have executed.

mod schedule;
mod tournament;

use std::cmp::Reverse;
use std::mem::{replace, swap, take};

use funge_core::Vm;
use funge_core::vm::host::Host;
use funge_core::vm::step::Flow;
use funge_core::vm::{OUTPUT_FLUSH_THRESHOLD, Observer, Stop, Thread};

use crate::isolation::IsolatedHost;
use crate::native::{Code, ExitReason, Session, SideExit};
use crate::policy::{self, EpochStats, Policy};
use crate::tier::{JitUnavailable, TierManager};
use funge_ir::cache::{CodeCache, Unit};
use funge_ir::graph::ProgramPoint;
use funge_ir::profile::Profile;
use funge_ir::profile::cell_flags::ENTRY;
use funge_ir::trace::Target;
use schedule::Schedule;

/// The approximate number of compiled steps between calls to `should_synchronize`.
const SYNC_POLL_INTERVAL: u64 = 4096;

/// An epoch ends shortly after it reaches any of these limits.
#[derive(Clone, Copy)]
struct EpochLimits {
    tick_count: u64,
    step_count: u64,
    /// The time slices that may be interpreted before a compilation is due.
    hotness: u64,
}

/// The epoch must be rolled back because of a step in this tick.
struct Rollback(u64);

struct ThreadState<'a> {
    thread: Thread,
    /// The tick of its next step.
    tick: u64,
    /// The entry at which it resumes. If set, `thread.cursor` is stale.
    code: Option<(&'a Unit<Code>, usize)>,
    /// The side exit whose next step the interpreter must execute.
    exit: Option<&'a SideExit>,
    /// Whether its stack failed the preconditions of the entry at its program point.
    is_entry_rejected: bool,
    /// The program point of its last step, if the profile must record that step's successor.
    pending_point: Option<ProgramPoint>,
    thread_profile: ThreadProfile,
}

/// The time slices of one thread that were interpreted because no compiled code covers them.
#[derive(Clone, Copy)]
struct ThreadProfile {
    slice_count: u64,
    /// The program point of the last one. Unlike the thread's cursor, it is on an instruction.
    point: ProgramPoint,
}

struct Epoch<'a> {
    schedule: Schedule<ThreadState<'a>>,
    code_cache: &'a CodeCache<Code>,
    profile: &'a mut Profile,
    snapshot: &'a Vm,
    limits: EpochLimits,
    /// The maximum tick that any thread has reached.
    max_tick: u64,
    /// Limits the ticks that a thread runs ahead, since synchronising must advance all the others.
    max_lookahead: u64,
    has_exited: bool,
    stats: EpochStats,
}

impl<P: Policy> TierManager<P> {
    /// Runs one epoch, or interprets if an epoch cannot amortise its snapshot.
    pub(super) fn run_threads(
        &mut self,
        vm: &mut Vm,
        end_step: u64,
        host: &mut dyn Host,
    ) -> Result<Stop, JitUnavailable> {
        if let Err(stop) = vm.console.flush(host) {
            return Ok(vm.end(stop, host));
        }
        let (thread_count, sync_ticks) = (vm.waiting_threads.len() as u64 + 1, P::SYNC_TICKS);
        let snapshot_cost = self.policy.estimate_snapshot_cost(vm.get_memory_usage(), thread_count);
        let mut limits = EpochLimits {
            tick_count: (vm.options().max_steps - vm.step_count) / thread_count / 2,
            step_count: self.costs.compute_epoch_steps(vm.step_count, end_step, snapshot_cost),
            hotness: self.count_steps_until_due(vm) / policy::TIME_SLICE_HOTNESS,
        };
        if limits.tick_count < sync_ticks || limits.step_count < sync_ticks {
            return Ok(self.interpret_threads(vm, end_step, host));
        }
        // Without compiled code an epoch only collects a profile, so defer it until one is due.
        if !self.code_cache.has_unit_for(Target::NativeThreaded)
            && limits.hotness > policy::PROFILED_TIME_SLICES
        {
            let start_step = vm.step_count;
            let stop = self.interpret_threads(vm, end_step, host);
            self.costs.record_unprofiled_steps(vm.step_count - start_step);
            return Ok(stop);
        }
        self.revalidate_if_stale(vm);
        let invalidation_count = self.code_cache.invalidation_count;
        let mut remaining_ticks = match self.try_run_epoch(vm, limits, snapshot_cost, host)? {
            Ok(stop) => {
                self.failed_epoch_count = 0;
                return Ok(stop);
            }
            Err(Rollback(tick)) => tick + 1,
        };
        // Retry with the same code, and stop shortly before the step that caused the rollback.
        limits.tick_count = remaining_ticks.saturating_sub(sync_ticks);
        let is_profitable =
            limits.tick_count >= sync_ticks && limits.tick_count * thread_count > 2 * snapshot_cost;
        if is_profitable && self.code_cache.invalidation_count == invalidation_count {
            match self.try_run_epoch(vm, limits, snapshot_cost, host)? {
                Ok(Stop::Paused) => (remaining_ticks, self.failed_epoch_count) = (0, 0),
                Ok(stop) => return Ok(stop),
                Err(_) => {}
            }
        }
        let failure_count = self.failed_epoch_count;
        self.failed_epoch_count = (failure_count + 1).min(policy::MAX_BACK_OFF_EXPONENT);
        self.back_off_end_step =
            vm.step_count + (remaining_ticks + (sync_ticks << failure_count)) * thread_count;
        Ok(Stop::Paused)
    }

    /// Interprets the threads for a fixed number of ticks.
    fn interpret_threads(&mut self, vm: &mut Vm, end_step: u64, host: &mut dyn Host) -> Stop {
        let step_count =
            policy::INTERPRETED_TICKS.saturating_mul(vm.waiting_threads.len() as u64 + 1);
        self.run_unobserved(vm, end_step.min(vm.step_count.saturating_add(step_count)), host)
    }

    fn try_run_epoch(
        &mut self,
        vm: &mut Vm,
        limits: EpochLimits,
        snapshot_cost: u64,
        host: &mut dyn Host,
    ) -> Result<Result<Stop, Rollback>, JitUnavailable> {
        let (snapshot, thread_count) = (vm.clone(), vm.waiting_threads.len() as u64 + 1);
        vm.console.is_eager = false;
        let mut epoch = Epoch {
            schedule: Schedule::new(
                vm.take_threads().into_iter().map(|it| ThreadState::new(it, 0)),
            ),
            code_cache: &self.code_cache,
            profile: &mut self.profile,
            snapshot: &snapshot,
            limits,
            max_tick: 0,
            max_lookahead: policy::get_max_lookahead(thread_count),
            has_exited: false,
            stats: EpochStats::new(
                thread_count,
                snapshot.step_count,
                self.costs.get_overhead_limit(snapshot.step_count),
                self.code_cache.has_unit_for(Target::NativeThreaded),
            ),
        };
        let outcome = epoch.run(vm);
        let Epoch { mut schedule, has_exited, stats, profile, .. } = epoch;
        self.costs.record_profiling(0, profile.take_sample_count());
        if let Err(rollback) = outcome {
            swap(&mut vm.thread, &mut schedule.get_next_thread().thread);
            drop(schedule);
            self.costs.record_epoch(snapshot_cost, &stats, false);
            // Revalidate before the snapshot is restored, while the modified cells are visible.
            if self.profile.cell_flags.matches_space(&vm.space) {
                self.revalidate_if_stale(vm);
            }
            // Interpreting the restored clone was measured up to 25% slower than the original.
            *vm = snapshot;
            log::debug!(target: "jit", "step {}: rolled back an epoch after {} ticks", vm.step_count, rollback.0);
            return Ok(Err(rollback));
        }
        let (thread_profiles, queue): (Vec<_>, _) =
            schedule.into_threads().map(|state| (state.thread_profile, state.thread)).unzip();
        log::debug!(target: "jit", "step {}: committed an epoch that ends at step {}: {stats:?}", snapshot.step_count, vm.step_count);
        self.costs.record_epoch(snapshot_cost, &stats, true);
        (vm.waiting_threads, vm.console.is_eager) = (queue, snapshot.console.is_eager);
        vm.replace_step_limit(snapshot.options().max_steps);
        let is_due = stats.is_hot() && self.count_steps_until_due(vm) == 0 && !has_exited;
        let compile_result =
            if is_due { self.compile_hottest_threads(vm, &thread_profiles) } else { Ok(()) };
        vm.thread = vm.waiting_threads.pop_front().expect("a schedule is never empty");
        compile_result?;
        Ok(Ok(if has_exited { vm.end(Stop::Exited(0), host) } else { Stop::Paused }))
    }

    /// Compiles the loops of the threads with the most interpreted time slices, each loop once.
    fn compile_hottest_threads(
        &mut self,
        vm: &mut Vm,
        thread_profiles: &[ThreadProfile],
    ) -> Result<(), JitUnavailable> {
        let threshold = thread_profiles
            .iter()
            .map(|thread_profile| thread_profile.slice_count / 4)
            .max()
            .unwrap_or(0);
        let mut hot_indices: Vec<_> = (0..thread_profiles.len())
            .filter(|&it| thread_profiles[it].slice_count > threshold)
            .collect();
        hot_indices.retain(|&it| vm.waiting_threads[it].has_default_modes());
        hot_indices.sort_by_key(|&it| (thread_profiles[it].slice_count, Reverse(it)));
        let mut has_failed = false;
        for _ in 0..policy::MAX_COMPILATIONS_PER_EPOCH {
            let Some(index) = hot_indices.pop() else { break };
            swap(&mut vm.thread, &mut vm.waiting_threads[index]);
            let point = ProgramPoint::from_thread(&vm.thread);
            thread_profiles[index].point.apply_to(&mut vm.thread);
            let compile_result = self.compile(vm, Target::NativeThreaded);
            point.apply_to(&mut vm.thread);
            swap(&mut vm.thread, &mut vm.waiting_threads[index]);
            let is_added = compile_result?;
            match self.code_cache.get_newest_unit().filter(|_| is_added) {
                Some(unit) => {
                    self.costs.record_thread_compilation();
                    let get_cell = |it: usize| {
                        self.profile.cell_flags.get_index(thread_profiles[it].point.cursor.position)
                    };
                    hot_indices.retain(|&it| {
                        !get_cell(it).is_some_and(|cell| unit.assumptions.has_cell(cell))
                    });
                }
                // One thread without a loop must not prevent compilation for the others.
                None if !replace(&mut has_failed, true) => {}
                None => break,
            }
        }
        Ok(())
    }
}

impl ThreadState<'_> {
    fn new(thread: Thread, tick: u64) -> Self {
        let thread_profile =
            ThreadProfile { slice_count: 0, point: ProgramPoint::from_thread(&thread) };
        Self {
            thread,
            tick,
            code: None,
            exit: None,
            is_entry_rejected: false,
            pending_point: None,
            thread_profile,
        }
    }

    /// Updates the thread's cursor for the interpreter, and returns its tick.
    fn leave_compiled_code(&mut self) -> u64 {
        if let Some((unit, entry)) = self.code.take() {
            unit.entries[entry].apply_to(&mut self.thread);
        }
        self.tick
    }
}

impl<'a> Epoch<'a> {
    fn run(&mut self, vm: &mut Vm) -> Result<(), Rollback> {
        while self.schedule.get_next_tick() < self.limits.tick_count && !self.has_exited {
            match self.schedule.get_next_thread().code {
                Some(_) => self.run_compiled(vm),
                None => self.interpret_time_slice(vm, true)?,
            }
            if self.should_synchronize(vm) {
                self.limits.tick_count = self.limits.tick_count.min(self.max_tick);
            }
        }
        // Each thread's last time slice is interpreted, which does not fetch the next instruction:
        // another thread may still write one on its path.
        let last_tick = self.max_tick;
        self.schedule.reschedule(ThreadState::leave_compiled_code);
        while self.schedule.get_next_tick() <= last_tick && !self.has_exited {
            self.interpret_time_slice(vm, false)?;
        }
        Ok(())
    }

    fn should_synchronize(&self, vm: &Vm) -> bool {
        vm.step_count - self.snapshot.step_count >= self.limits.step_count
            || self.schedule.count_threads() == 1
            || vm.console.output.len() > OUTPUT_FLUSH_THRESHOLD / 4
            || self.stats.hotness > self.limits.hotness && self.stats.is_hot()
            || self.stats.is_unprofitable()
    }

    /// Runs threads in schedule order while the next one is at an entry of compiled code.
    fn run_compiled(&mut self, vm: &mut Vm) {
        let Self { schedule, max_tick, .. } = self;
        let (mut step_count, mut switch_count, tick_limit) = (0, 0, self.limits.tick_count);
        // The lookahead grows with the tick, so that a short epoch is cheap to synchronise.
        let end_tick = tick_limit
            .min(schedule.get_next_tick() + (schedule.get_next_tick() + 1).min(self.max_lookahead));
        let session_result = Session::with_vm(vm, &self.profile.cell_flags, |session| {
            while schedule.get_next_tick() < end_tick && step_count < SYNC_POLL_INTERVAL {
                let (last_safe_tick, state) =
                    (schedule.get_last_safe_tick(), schedule.get_next_thread());
                let Some((unit, entry)) = state.code else { break };
                let (fuel, safe_step_count) = (end_tick - state.tick, last_safe_tick - state.tick);
                let run_result =
                    session.run(&unit.code, entry, &mut state.thread, fuel, safe_step_count);
                let Some((exit, executed_steps)) = run_result else {
                    state.is_entry_rejected = true;
                    let tick = state.leave_compiled_code();
                    return schedule.postpone_next(tick);
                };
                (state.tick, step_count, switch_count) =
                    (state.tick + executed_steps, step_count + executed_steps, switch_count + 1);
                let mut resume_tick = state.tick;
                *max_tick = resume_tick.max(*max_tick);
                if let ExitReason::Blocked { entry, step_count } = exit.reason {
                    state.code = Some((unit, entry as usize));
                    resume_tick += u64::from(step_count);
                } else {
                    exit.point.apply_to(&mut state.thread);
                    let needs_interpreter =
                        exit.reason != ExitReason::Finished || executed_steps == 0;
                    (state.code, state.exit) = (None, needs_interpreter.then_some(exit));
                }
                schedule.postpone_next(resume_tick);
            }
        });
        session_result.expect("an epoch is rolled back when the dense array grows");
        vm.step_count += step_count;
        self.stats.record_compiled_run(step_count, switch_count, self.schedule.count_threads());
    }

    /// Interprets the next time slice, unless `may_enter` is set and the thread is at an entry.
    fn interpret_time_slice(&mut self, vm: &mut Vm, may_enter: bool) -> Result<(), Rollback> {
        let tick = self.schedule.get_next_tick();
        // Output is buffered until the epoch ends, so a long `k` must not run here.
        let step_budget = policy::MAX_EXTRA_EPOCH_STEPS.saturating_sub(self.stats.extra_step_count);
        let max_steps = self.snapshot.options().max_steps;
        if vm.step_count >= max_steps || step_budget == 0 || self.stats.should_roll_back() {
            return Err(Rollback(tick));
        }
        vm.replace_step_limit(max_steps.min(vm.step_count + step_budget));
        swap(&mut vm.thread, &mut self.schedule.get_next_thread().thread);
        let outcome = self.execute_step(vm, may_enter);
        swap(&mut vm.thread, &mut self.schedule.get_next_thread().thread);
        let flow = match outcome {
            Ok(None) => return Ok(()),
            Ok(Some(flow))
                if !self.profile.is_stale(vm) && vm.has_same_diagnostic_state(self.snapshot) =>
            {
                flow
            }
            _ => return Err(Rollback(tick)),
        };
        (self.schedule.get_next_thread().tick, self.max_tick) =
            (tick + 1, self.max_tick.max(tick + 1));
        for child in take(&mut vm.waiting_threads) {
            if self.schedule.add_child(ThreadState::new(child, tick + 1)) {
                self.stats.record_reranking(self.schedule.count_threads());
            }
        }
        match flow {
            Flow::Continue => self.schedule.postpone_next(tick + 1),
            Flow::ThreadEnded => self.has_exited = !self.schedule.remove_next(),
        }
        Ok(())
    }

    /// `vm.thread` must be the next scheduled thread. Returns `None` if it is at an entry.
    fn execute_step(&mut self, vm: &mut Vm, may_enter: bool) -> Result<Option<Flow>, Stop> {
        let (thread_count, point_before_fetch) =
            (self.schedule.count_threads(), ProgramPoint::from_thread(&vm.thread));
        let (cell, state) = (vm.fetch(&mut IsolatedHost)?, self.schedule.get_next_thread());
        let profile = &mut *self.profile;
        (profile.pending_point, profile.stops_at_entry) = (state.pending_point.take(), false);
        profile.finish_step(vm);
        self.stats.record_interpreted_slice(thread_count);

        let (exit, is_entry_rejected) = (state.exit.take(), take(&mut state.is_entry_rejected));
        if may_enter && exit.is_none() && !is_entry_rejected && vm.thread.has_default_modes() {
            let find_entry = |point: &ProgramPoint| {
                let cell = profile.cell_flags.get_index(point.cursor.position)?;
                let (unit, entry) = profile
                    .cell_flags
                    .has_any(cell, ENTRY)
                    .then(|| self.code_cache.find_entry(Target::NativeThreaded, *point))??;
                let has_valid_bindings =
                    unit.assumptions.iter_rebound_opcodes(&vm.thread).next().is_none();
                has_valid_bindings.then_some((unit, entry))
            };
            state.code = find_entry(&ProgramPoint::from_thread(&vm.thread))
                .or_else(|| find_entry(&point_before_fetch));
            if state.code.is_some() {
                return Ok(None);
            }
        }
        profile.before_step(vm, cell);
        if let Some(exit) = exit.filter(|exit| exit.reason.should_profile()) {
            profile.record_side_exit(exit.cell_index, exit.reason == ExitReason::WatchedCellWrite);
            profile.pending_point = Some(exit.point);
        }
        let is_expected = exit.is_some_and(|exit| !exit.links.is_empty());
        if may_enter && !is_expected {
            state.thread_profile = ThreadProfile {
                slice_count: state.thread_profile.slice_count + 1,
                point: ProgramPoint::from_thread(&vm.thread),
            };
            self.stats.hotness += 1;
        }

        let start_step = vm.step_count;
        let flow = vm.execute_time_slice(cell, &mut IsolatedHost, profile);
        self.stats.extra_step_count += (vm.step_count - start_step).saturating_sub(1);
        state.pending_point = profile.pending_point.take();
        profile.finish_step(vm);
        flow.map(Some)
    }
}
