//! A tracing just-in-time compiler for the funge virtual machine.
//!
//! A program starts in the interpreter. After a warm-up, the loops that contain its current program
//! point are compiled:
//!
//! | Module | Responsibility |
//! |---|---|
//! | `tier` | Switches the run between the interpreter and compiled code |
//! | `policy` | Defines the thresholds and the cost model |
//! | `emit`, `native` | Lower [`funge_ir`] to machine code with Cranelift, and enter and leave it |

mod emit;
mod isolation;
mod native;
mod policy;
mod tier;

use funge_core::Vm;
use funge_core::vm::Stop;
use funge_core::vm::host::Host;

pub use policy::{AdaptivePolicy, Policy, StressPolicy};
use tier::TierManager;

/// Runs one VM. Compiled code is specialised on that VM's dialect, cell type and cells, so the VM
/// stays mutably borrowed for as long as the code exists.
pub struct Jit<'vm, P = AdaptivePolicy> {
    vm: &'vm mut Vm,
    policy: P,
    state: JitState<P>,
}

enum JitState<P> {
    /// The remaining warm-up steps. Nothing is allocated for a program that ends within them.
    WarmingUp(u64),
    Active(Box<TierManager<P>>),
    /// This machine cannot run compiled code.
    Unavailable,
}

impl<'vm> Jit<'vm> {
    pub fn new(vm: &'vm mut Vm) -> Self {
        Self::with_policy(vm, AdaptivePolicy)
    }
}

impl<'vm, P: Policy> Jit<'vm, P> {
    pub fn with_policy(vm: &'vm mut Vm, policy: P) -> Self {
        Self { vm, policy, state: JitState::WarmingUp(P::WARM_UP_STEPS) }
    }

    /// Like [`Vm::run_for`], but may exceed `step_count` by a few steps.
    pub fn run_for(&mut self, step_count: u64, host: &mut dyn Host) -> Stop {
        let vm = &mut *self.vm;
        let end_step = vm.step_count.saturating_add(step_count);
        loop {
            let (start_step, remaining_steps) =
                (vm.step_count, end_step.saturating_sub(vm.step_count));
            match &mut self.state {
                JitState::WarmingUp(warm_up_steps) => {
                    let stop = vm.run_unobserved(remaining_steps.min(*warm_up_steps), host);
                    *warm_up_steps = warm_up_steps.saturating_sub(vm.step_count - start_step);
                    if stop != Stop::Paused || *warm_up_steps > 0 {
                        return stop;
                    }
                    self.state = JitState::Active(Box::new(TierManager::new(vm, self.policy)));
                }
                JitState::Active(tier) => match tier.run_until(vm, end_step, host) {
                    Some(stop) => return stop,
                    None => self.state = JitState::Unavailable,
                },
                JitState::Unavailable => return vm.run_unobserved(remaining_steps, host),
            }
        }
    }

    pub fn vm(&self) -> &Vm {
        self.vm
    }

    /// Writes the VM's buffered output to `host`.
    pub fn flush_output(&mut self, host: &mut dyn Host) -> Result<(), Stop> {
        self.vm.console.flush(host)
    }

    /// The number of steps executed by compiled code.
    pub fn count_compiled_steps(&self) -> u64 {
        match &self.state {
            JitState::Active(tier) => tier.get_compiled_step_count(),
            JitState::WarmingUp(_) | JitState::Unavailable => 0,
        }
    }
}
