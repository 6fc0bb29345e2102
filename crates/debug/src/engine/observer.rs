//! The observer that decides where execution stops, and records state that the VM does not store.

use funge_core::syntax::instruction::{Instruction, Kind};
use funge_core::vm::step::Mode;
use funge_core::vm::{Observer, RuntimeWarning, messages};
use funge_core::{Region, Source, Vector, Vm};
use rustc_hash::FxHashMap;

use super::StopCause;
use super::breakpoints::{Breakpoints, InstalledBreakpoint};
use super::calls::{Call, CallStacks};
use super::counts::StepCounts;
use super::recent_steps::RecentSteps;

/// A step with more iterations than this would make the front end unresponsive.
pub(super) const LONG_REPEAT_THRESHOLD: u64 = 100_000_000;

/// The state that the observer records. It is checkpointed and restored with the VM.
#[derive(Clone, Default)]
pub(super) struct Observations {
    pub(super) recent_steps: RecentSteps,
    pub(super) calls: CallStacks,
    pub(super) step_counts: StepCounts,
    /// The bounding box of all written cells.
    pub(super) written_region: Option<Region>,
    /// The first blank or comment cell that the current thread has skipped since the last step.
    pub(super) skip_start: Option<Vector>,
    hit_counts: FxHashMap<u64, u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum RunMode {
    /// Never stops.
    Replay,
    /// Never stops, but records the last step at which `Continue` would.
    Search,
    Continue,
    Step {
        thread: Option<u64>,
        target: StepTarget,
        has_stepped: bool,
    },
}

/// The condition on which a thread stops after at least one step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum StepTarget {
    NextStep,
    Branch,
    /// The call depth is at most this.
    CallDepth(usize),
}

/// The steps whose stop has already been reported to the user.
#[derive(Clone, Copy, Default)]
pub(super) struct AcknowledgedStops {
    /// Breakpoints are ignored at this step, where execution resumed.
    pub(super) resume_step: Option<u64>,
    pub(super) long_repeat_step: Option<u64>,
}

pub(super) struct DebugObserver<'a> {
    pub(super) mode: RunMode,
    /// The step and cause of the last stop.
    pub(super) last_stop: Option<(u64, StopCause)>,
    source: &'a Source,
    breakpoints: &'a Breakpoints,
    observations: &'a mut Observations,
    acknowledged_stops: AcknowledgedStops,
    max_steps: u64,
    /// If `false`, only the steps that pass the breakpoint filter are checked.
    checks_every_step: bool,
    has_watchpoints: bool,
}

impl<'a> DebugObserver<'a> {
    pub(super) fn new(
        source: &'a Source,
        breakpoints: &'a Breakpoints,
        observations: &'a mut Observations,
        mode: RunMode,
        acknowledged_stops: AcknowledgedStops,
        max_steps: u64,
    ) -> Self {
        Self {
            mode,
            last_stop: None,
            source,
            breakpoints,
            observations,
            acknowledged_stops,
            max_steps,
            checks_every_step: matches!(mode, RunMode::Step { .. }),
            has_watchpoints: !breakpoints.watchpoints.is_empty(),
        }
    }

    fn is_forward(&self) -> bool {
        !matches!(self.mode, RunMode::Replay | RunMode::Search)
    }

    #[inline(never)]
    fn check_step(&mut self, vm: &Vm, cell: i64) -> bool {
        if self.is_forward() && self.last_stop.is_some() {
            return false;
        }
        let previous_position = self
            .observations
            .recent_steps
            .get_last_for_thread(vm.thread.id)
            .map(|record| record.position);
        let (mut cause, mut counted_keys) = (None, Vec::new());
        let reached_breakpoints = self.breakpoints.iter_reached(
            vm,
            cell,
            previous_position,
            self.observations.skip_start,
        );
        for InstalledBreakpoint { breakpoint, key, start_step } in reached_breakpoints {
            let is_triggered = breakpoint.hit_count.is_none_or(|condition| {
                vm.step_count >= *start_step && {
                    counted_keys.push(*key);
                    condition.accepts(
                        self.observations.hit_counts.get(key).map_or(1, |hit_count| hit_count + 1),
                    )
                }
            });
            cause = cause.or(is_triggered.then_some(StopCause::Breakpoint(breakpoint.id)));
        }
        let cause = cause.or(self.has_reached_target(vm, cell).then_some(StopCause::Stepped));
        if let Some(cause) =
            cause.filter(|_| self.acknowledged_stops.resume_step != Some(vm.step_count))
        {
            self.last_stop = Some((vm.step_count, cause));
            if self.is_forward() {
                return false;
            }
        }
        // A stopped step is checked again on resumption, so hits are counted only here.
        counted_keys
            .into_iter()
            .for_each(|key| *self.observations.hit_counts.entry(key).or_default() += 1);
        if let RunMode::Step { thread, has_stepped, .. } = &mut self.mode {
            *has_stepped |= thread.is_none_or(|thread| thread == vm.thread.id);
        }
        true
    }

    fn has_reached_target(&self, vm: &Vm, cell: i64) -> bool {
        let RunMode::Step { thread, target, has_stepped: true } = self.mode else { return false };
        match (thread, target) {
            // Stop only if the thread has ended: otherwise it is last in the queue after its step.
            (Some(thread), _) if thread != vm.thread.id => {
                self.observations
                    .recent_steps
                    .get_newest()
                    .is_some_and(|record| record.thread_id == thread)
                    && vm.waiting_threads.back().is_none_or(|queued| queued.id != thread)
            }
            (_, StepTarget::NextStep) => true,
            (_, StepTarget::Branch) => is_branch(vm, cell),
            (_, StepTarget::CallDepth(depth)) => {
                self.observations.calls.get_depth(vm.thread.id) <= depth
            }
        }
    }

    /// Records a stop that the current instruction has caused. `make_cause` receives its position.
    fn record_stop(&mut self, make_cause: impl FnOnce(Vector) -> StopCause) {
        if let Some(record) = self.observations.recent_steps.get_newest() {
            self.last_stop = Some((record.step, make_cause(record.position)));
            self.checks_every_step |= self.is_forward();
        }
    }

    #[inline(never)]
    fn check_watchpoint(&mut self, cell: Vector, old_value: Option<i64>, value: i64) {
        let watchpoint = self.breakpoints.watchpoints.get(&cell);
        if watchpoint.is_some_and(|watchpoint| {
            if old_value.is_some() { watchpoint.on_write } else { watchpoint.on_read }
        }) {
            self.record_stop(|site| StopCause::Watchpoint { cell, site, old_value, value });
        }
    }
}

impl Observer for DebugObserver<'_> {
    #[inline(always)]
    fn before_step(&mut self, vm: &Vm, cell: i64) -> bool {
        let position = vm.thread.cursor.position;
        let may_have_skipped_breakpoint = self.observations.skip_start.is_some()
            && self.breakpoints.may_be_on_line(position, vm.thread.cursor.delta);
        if (self.checks_every_step
            | may_have_skipped_breakpoint
            | self.breakpoints.may_be_at(position, cell))
            && !self.check_step(vm, cell)
        {
            return false;
        }
        self.observations.skip_start = None;
        self.observations.recent_steps.record_step(vm);
        self.observations.step_counts.increment(position);
        true
    }

    #[inline(always)]
    fn on_skip(&mut self, from: Vector, _delta: Vector, _to: Vector, _in_comment: bool) {
        self.on_unexecuted_cell(from);
    }

    #[inline(always)]
    fn on_unexecuted_cell(&mut self, position: Vector) {
        self.observations.skip_start.get_or_insert(position);
    }

    fn allows_repeat(&mut self, count: u64) -> bool {
        let Some(step) = self.observations.recent_steps.get_newest().map(|it| it.step) else {
            return true;
        };
        let is_long = count.min(self.max_steps.saturating_sub(step)) > LONG_REPEAT_THRESHOLD;
        let must_warn =
            is_long && self.is_forward() && self.acknowledged_stops.long_repeat_step != Some(step);
        if must_warn {
            self.record_stop(|_| StopCause::LongRepeat(count));
        }
        !must_warn
    }

    fn on_call(&mut self, site: Vector, entry: Vector) {
        if let Some(record) = self.observations.recent_steps.get_newest() {
            self.observations.calls.push_call(record.thread_id, Call { site, entry });
        }
    }

    fn on_return(&mut self, site: Vector) {
        if let Some(record) = self.observations.recent_steps.get_newest() {
            self.observations.calls.pop_call(record.thread_id, site);
        }
    }

    #[inline(always)]
    fn on_read(&mut self, position: Vector, value: i64) {
        if self.has_watchpoints {
            self.check_watchpoint(position, None, value);
        }
    }

    #[inline(always)]
    fn on_write(&mut self, position: Vector, old_value: i64, stored_value: i64, _value: i64) {
        Region::from_cell(position).extend_bounds(&mut self.observations.written_region);
        if self.has_watchpoints {
            self.check_watchpoint(position, Some(old_value), stored_value);
        }
    }

    fn on_runtime_warning(&mut self, warning: RuntimeWarning) {
        if self.breakpoints.stops_on_warnings
            && messages::describe_runtime_warning(self.source, warning).is_some()
        {
            self.record_stop(|site| StopCause::RuntimeWarning { site, warning });
        }
    }
}

fn is_branch(vm: &Vm, cell: i64) -> bool {
    vm.thread.cursor.mode == Mode::Code
        && Instruction::lookup(cell).is_some_and(|instruction| {
            instruction.kind == Kind::Branch && instruction.is_available_in(vm.dialect().language)
        })
}
