//! Interprets the step after each linked exit of a running unit.

use funge_core::Vm;
use funge_core::vm::Stop;
use funge_core::vm::host::Host;

use super::is_compilable;
use crate::native::{Code, ExitReason, Interpreter, SideExit};
use crate::policy::{CostModel, FINGERPRINT_LINK_COST, LINK_COST, Policy};
use funge_ir::cache::Unit;
use funge_ir::graph::ProgramPoint;
use funge_ir::profile::cell_flags::CellFlagTable;
use funge_ir::profile::{InvalidationObserver, Profile};

pub struct LinkInterpreter<'a, P> {
    unit: &'a Unit<Code>,
    /// The step count at or after which the unit is not re-entered.
    end_step: u64,
    host: &'a mut dyn Host,
    profile: &'a mut Profile,
    costs: &'a mut CostModel,
    policy: P,
    /// The revision of the fingerprint bindings against which the unit was last validated.
    checked_revision: Option<u64>,
    /// The total cost of the linked exits.
    pub link_cost: u64,
    /// The steps interpreted at the linked exits.
    pub interpreted_step_count: u64,
    pub must_update_caches: bool,
    /// Set if the run has ended.
    pub stop_reason: Option<Stop>,
}

impl<'a, P> LinkInterpreter<'a, P> {
    #[inline]
    pub fn new(
        unit: &'a Unit<Code>,
        end_step: u64,
        host: &'a mut dyn Host,
        profile: &'a mut Profile,
        costs: &'a mut CostModel,
        policy: P,
    ) -> Self {
        Self {
            unit,
            end_step,
            host,
            profile,
            costs,
            policy,
            checked_revision: None,
            link_cost: 0,
            interpreted_step_count: 0,
            must_update_caches: false,
            stop_reason: None,
        }
    }

    /// Records that the step after `exit` did not reach an entry of the unit.
    #[inline(never)]
    fn record_link_miss(&mut self, vm: &mut Vm, exit: &SideExit) {
        self.stop_reason =
            Some(vm.run_unobserved(0, self.host)).filter(|&stop| stop != Stop::Paused);
        self.profile.successors.add(exit.point, ProgramPoint::from_thread(&vm.thread));
        self.costs.record_side_exit();
    }
}

impl<P: Policy> Interpreter for LinkInterpreter<'_, P> {
    #[inline(always)]
    fn get_cell_flags(&self) -> &CellFlagTable {
        &self.profile.cell_flags
    }

    #[inline(always)]
    fn acquire_fuel(&mut self, vm: &mut Vm) -> Option<u64> {
        if vm.step_count >= self.end_step || !is_compilable(vm) {
            return None;
        }
        let revision = Some(vm.thread.bindings.revision());
        if self.checked_revision != revision {
            if self.unit.assumptions.iter_rebound_opcodes(&vm.thread).next().is_some() {
                self.profile.needs_revalidation = true;
                return None;
            }
            self.checked_revision = revision;
        }
        if self.unit.code.invalidates_caches {
            let cell_count = vm.space.invalidate_caches();
            self.costs.rescanned_cell_count += cell_count as u64;
            if cell_count > 0 && self.policy.should_update_caches(self.costs, vm.step_count) {
                self.must_update_caches = true;
                return None;
            }
        }
        Some(self.end_step - vm.step_count)
    }

    #[inline(always)]
    fn execute_step(&mut self, vm: &mut Vm, exit: &SideExit) -> Option<usize> {
        self.profile.record_side_exit(exit.cell_index, exit.reason == ExitReason::WatchedCellWrite);
        let (start_step, observer) = (vm.step_count, &mut InvalidationObserver(self.profile));
        let outcome = match exit.semantic {
            Some(semantic) => vm.execute_fingerprint_instruction(semantic, self.host, observer),
            None => vm.execute(vm.space.dense().cells()[exit.cell_index], self.host, observer),
        };
        self.link_cost += if exit.semantic.is_some() { FINGERPRINT_LINK_COST } else { LINK_COST };
        self.interpreted_step_count += vm.step_count - start_step;
        if let Err(stop) = outcome {
            self.stop_reason = Some(stop);
            return None;
        }
        let link = exit.links.iter().find(|(point, _)| point.matches_thread(&vm.thread));
        let entry = link.filter(|_| !self.profile.is_stale(vm)).map(|&(_, entry)| entry);
        if entry.is_none() {
            self.record_link_miss(vm, exit);
        }
        entry
    }
}
