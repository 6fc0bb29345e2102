//! Compiled code and the time-sliced interpreter reach the same final state as a plain run.

use funge_core::Vm;
use funge_core::vm::host::MemoryHost;
use funge_core::vm::{Observer, Options, Stop};
use funge_jit::{Jit, StressPolicy};

use crate::case::{Case, MAX_STEPS, choose_by_byte};

/// Any observer disables the interpreter's fast path.
struct NoOpObserver;

impl Observer for NoOpObserver {}

pub fn check(data: &[u8]) {
    let case = Case::new(data);
    let source = case.to_source();
    let max_memory = choose_by_byte(&[1 << 20, 1 << 20, 1 << 20, 30_000], case.variant >> 4);
    let options = Options { max_steps: MAX_STEPS, max_memory, ..Options::default() };
    let run_to_end = |advance: &mut dyn FnMut(&mut Vm, &mut MemoryHost) -> Stop| {
        let mut vm = Vm::new(&source, options.clone());
        let mut host = MemoryHost::with_input(case.payload);
        while advance(&mut vm, &mut host) == Stop::Paused {}
        let mut cells: Vec<_> = vm.space.iter_occupied().collect();
        cells.sort();
        let threads: Vec<_> = vm.threads().cloned().collect();
        let next_random = vm.choose_random(1 << 30);
        (vm.end_reason(), vm.step_count, host, threads, next_random, vm.space.get_bounds(), cells)
    };

    let expected = run_to_end(&mut |vm, host| vm.run(host));
    let time_slice = choose_by_byte(&[u64::MAX, u64::MAX, 777, 31], case.variant >> 2);
    let observed = run_to_end(&mut |vm, host| vm.run_for(time_slice, host, &mut NoOpObserver));
    assert_eq!(observed, expected, "with an observer");
    let threshold = choose_by_byte(&[1000, 300, 60, 2500], case.variant);
    let policy = StressPolicy { threshold, back_off: 0, max_instruction_count: 5000 };
    let compiled = run_to_end(&mut |vm, host| {
        let mut jit = Jit::with_policy(vm, policy);
        while jit.run_for(time_slice, host) == Stop::Paused {}
        jit.vm().end_reason().expect("the run has stopped")
    });
    assert_eq!(compiled, expected, "compiled");
}
