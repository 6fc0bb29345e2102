//! Runs hot loops as register bytecode, which needs no executable memory and so works in a browser.
//!
//! [`funge_ir`] profiles, traces and invalidates, as it does for the JIT. `05g1+05p1-:#v_` becomes
//! a load, an addition, a store, a subtraction and a branch. Bytecode exits only between two steps,
//! with the VM in the interpreter's state. Input, output, fingerprints and steps that may warn are
//! interpreted. All costs are in interpreted steps.

mod code;
mod lower;

use funge_core::vm::host::Host;
use funge_core::vm::{Observer, Stop};
use funge_core::{Region, Vector, Vm};
use funge_ir::cache::{CodeCache, Unit};
use funge_ir::graph::ProgramPoint;
use funge_ir::profile::Profile;
use funge_ir::trace::{Target, TraceBudget, trace_graph};

use super::fast_forward::WriteObserver;
use code::BytecodeProgram;

/// The steps interpreted before anything is allocated.
const WARM_UP_STEPS: u64 = 20_000;
/// The steps profiled before the first trace, and in each search for an entry.
const PROFILED_STEPS: u64 = 2_000;
const PROFILED_STEP_COST: u64 = 3;
/// The cost of leaving and entering bytecode.
const EXIT_COST: u64 = 10;
/// The hotness that must accumulate before the next trace, for each work unit of the last one.
const HOTNESS_PER_WORK_UNIT: u64 = 8;
/// Above this overhead the interpreter runs alone, for `BACK_OFF_FACTOR` times the overhead.
const MAX_OVERHEAD: u64 = 10_000;
const BACK_OFF_FACTOR: u64 = 16;
/// Keeps a unit within the registers of the bytecode, and a trace within a few milliseconds.
const TRACE_BUDGET: TraceBudget = TraceBudget {
    step_count: 6_000,
    cold_step_count: 400,
    max_work: 100_000,
    max_node_count: 256,
    requires_loop: true,
    checks_pushes: false,
    target: Target::Bytecode,
};

pub(super) struct BytecodeTier {
    /// `None` during the warm-up.
    profile: Option<Box<Profile>>,
    cache: CodeCache<BytecodeProgram>,
    /// The steps left to interpret without the profiler.
    back_off_steps: u64,
    /// The hotness left to accumulate before the next trace.
    hotness_until_trace: u64,
    /// The recent cost of profiling and exits, less the savings of bytecode.
    overhead: u64,
}

impl Default for BytecodeTier {
    fn default() -> Self {
        Self {
            profile: None,
            cache: CodeCache::default(),
            back_off_steps: WARM_UP_STEPS,
            hotness_until_trace: PROFILED_STEPS,
            overhead: 0,
        }
    }
}

impl BytecodeTier {
    /// Runs `vm` to `end_step` or until the program ends. `vm` may have changed arbitrarily since
    /// the last call.
    pub(super) fn run_until(
        &mut self,
        vm: &mut Vm,
        end_step: u64,
        host: &mut dyn Host,
        observer: &mut WriteObserver<'_>,
    ) {
        let (mut stop, mut has_unprofiled_writes) = (Stop::Paused, true);
        while vm.step_count < end_step && matches!(stop, Stop::Paused | Stop::ObserverStopped) {
            let is_unprofitable = self.overhead > MAX_OVERHEAD && self.hotness_until_trace > 0;
            if is_unprofitable || !is_supported(vm) && self.back_off_steps == 0 {
                self.back_off_steps =
                    BACK_OFF_FACTOR * std::mem::take(&mut self.overhead) + PROFILED_STEPS;
            }
            if self.back_off_steps > 0 {
                let step_count = self.back_off_steps.min(end_step - vm.step_count);
                self.back_off_steps -= step_count;
                // The next trace still needs a new profile.
                self.hotness_until_trace = (self.hotness_until_trace)
                    .saturating_sub(step_count / BACK_OFF_FACTOR)
                    .max(PROFILED_STEPS);
                (stop, has_unprofiled_writes) = (vm.run_for(step_count, host, observer), true);
                continue;
            }
            let profile =
                self.profile.get_or_insert_with(|| Profile::new(vm.space.get_layout()).into());
            if std::mem::take(&mut has_unprofiled_writes) || profile.is_stale(vm) {
                profile.pending_point = None;
                self.cache.revalidate(vm, profile);
            }
            if self.hotness_until_trace == 0 {
                let work = compile_loops(vm, profile, &mut self.cache);
                self.hotness_until_trace = PROFILED_STEPS + work * HOTNESS_PER_WORK_UNIT;
                // The new code gets one more search for its entries before a back-off.
                self.overhead = 0;
            }
            let start_step = vm.step_count;
            let point = ProgramPoint::from_thread(&vm.thread);
            if let Some((unit, entry)) = self.cache.find_entry(Target::Bytecode, point) {
                let limit = end_step.min(vm.options().max_steps);
                let indices = unit.code.execute(entry, vm, limit, &profile.cell_flags);
                if !indices.is_empty() {
                    let dense_region = vm.space.dense().region();
                    let get_row =
                        |index| dense_region.min.y + (index as u64 / dense_region.size()[0]) as i64;
                    let min = Vector { y: get_row(*indices.start()), ..dense_region.min };
                    let max = Vector { y: get_row(*indices.end()), ..dense_region.max };
                    Region { min, max }.extend_bounds(observer.written_region);
                }
                profile.pending_point = None;
            }
            let saved_steps = (vm.step_count - start_step) / 2;
            (profile.start_step, profile.stops_at_entry) = (vm.step_count, true);
            let step_count = PROFILED_STEPS.min(end_step - vm.step_count);
            stop = vm.run_short(step_count, host, &mut Profiler { profile, observer });
            profile.finish_step(vm);
            let profiled_steps = vm.step_count - profile.start_step;
            // The one step after an expected side exit does not count towards the next trace.
            self.hotness_until_trace =
                self.hotness_until_trace.saturating_sub(profiled_steps - profiled_steps.min(1));
            self.overhead = (self.overhead + EXIT_COST + profiled_steps * PROFILED_STEP_COST)
                .saturating_sub(saved_steps);
        }
    }
}

/// Bytecode requires one thread without MODE, memory below the limit, and a 2D dense grid.
fn is_supported(vm: &Vm) -> bool {
    vm.waiting_threads.is_empty()
        && vm.thread.has_default_modes()
        && vm.can_charge_steps(1)
        && vm.space.dense().region().size()[2] == 1
}

/// Adds the loops that contain the thread's point to `cache`. Returns the work units used.
fn compile_loops(
    vm: &mut Vm,
    profile: &mut Profile,
    cache: &mut CodeCache<BytecodeProgram>,
) -> u64 {
    // Unexecuted paths may cross data, so each invalidation reduces their share.
    let cold_step_count = TRACE_BUDGET.cold_step_count >> (2 * cache.invalidation_count).min(16);
    let (traced, work) = trace_graph(vm, profile, TraceBudget { cold_step_count, ..TRACE_BUDGET });
    if let Some(traced) = traced
        && let Some(code) = lower::lower_graph(&traced)
    {
        let size = code.instructions.len();
        cache.insert(Unit::new(code, size, &traced, traced.iter_selected_nodes(), vm), profile);
    }
    work
}

/// Reports to both the profile and the engine's observer.
struct Profiler<'a, 'w> {
    profile: &'a mut Profile,
    observer: &'a mut WriteObserver<'w>,
}

impl Observer for Profiler<'_, '_> {
    fn before_step(&mut self, vm: &Vm, cell: i64) -> bool {
        self.profile.before_step(vm, cell)
    }

    fn on_resolve(&mut self, number: i64) {
        self.profile.on_resolve(number);
    }

    fn on_write(&mut self, position: Vector, old_value: i64, stored_value: i64, value: i64) {
        self.profile.on_write(position, old_value, stored_value, value);
        self.observer.on_write(position, old_value, stored_value, value);
    }

    fn allows_repeat(&mut self, count: u64) -> bool {
        self.observer.allows_repeat(count)
    }

    fn on_call(&mut self, site: Vector, entry: Vector) {
        self.observer.on_call(site, entry);
    }

    fn on_return(&mut self, site: Vector) {
        self.observer.on_return(site);
    }
}

#[cfg(test)]
mod tests {
    use funge_core::vm::Options;
    use funge_core::vm::host::MemoryHost;
    use funge_core::{Language, Source, Text};

    use super::*;

    /// The differential tests would also pass if every step were interpreted.
    #[test]
    fn hot_loops_run_as_bytecode() {
        for text in ["1+", "05g1+9%05p", "1+:9%:5g1+9%\\5p", ">1+:88*%#v_1.v\n^        <   <"] {
            let source = Source::new(Text::decode(text).unwrap(), Language::Befunge93);
            let (mut vm, mut tier) =
                (Vm::new(&source, Options::default()), BytecodeTier::default());
            let observer =
                &mut WriteObserver { written_region: &mut None, has_observed_call: false };
            tier.run_until(&mut vm, 100_000, &mut MemoryHost::default(), observer);
            assert_eq!(vm.step_count, 100_000, "{text}");
            assert!(!tier.cache.is_empty() && tier.back_off_steps == 0, "{text}");
        }
    }
}
