//! Program-controlled counts stop at the step or memory limit, without hanging or aborting.

use funge_core::Language;
use funge_core::vm::host::{MemoryHost, Permission};
use funge_core::vm::{Options, Stop};

use crate::{create_limited_options, emit_load, load_vm};

/// Pushes 15 to the power of 16.
const PUSH_HUGE_NUMBER: &str = "ff*:*:*:*";

#[track_caller]
fn assert_stop(program: &str, expected: Stop) {
    let options =
        Options { permissions: Permission::ALL.into_iter().collect(), ..create_limited_options() };
    let mut vm = load_vm(Language::Befunge98, &program.replace('∞', PUSH_HUGE_NUMBER), options);
    assert_eq!(vm.run(&mut MemoryHost::default()), expected, "{program}");
}

#[test]
fn huge_counts_stop_at_memory_limit() {
    for program in ["∞{@", "0∞-{@", "0{∞}@", "0{∞u@", "0{0∞-u@", "∞∞000 0'fo@", "0y", "∞kt@"]
    {
        assert_stop(program, Stop::MemoryLimit);
    }
    for (name, code) in [("TOYS", "1∞A"), ("SUBR", "00∞C"), ("SUBR", "∞R"), ("FRTH", "0∞-L")]
    {
        assert_stop(&format!("{}{code}@", emit_load(name)), Stop::MemoryLimit);
    }
}

#[test]
fn non_allocating_work_stops_at_step_limit() {
    assert_stop("∞kz@", Stop::StepLimit);
    for (name, code) in
        [("TOYS", "' ∞∞05S"), ("TOYS", "05∞∞09C"), ("BASE", "∞1N"), ("TOYS", "1∞1p1O")]
    {
        assert_stop(&format!("{}{code}@", emit_load(name)), Stop::StepLimit);
    }
}

#[test]
fn stack_copy_for_thread_consumes_steps() {
    // Copies 10,000 values for each of 1,000 threads that exit immediately.
    assert_stop("'d:*k1'da*>#@t1-:#v_@\n          ^       <", Stop::StepLimit);
    assert_stop("'d1*k1'da*>#@t1-:#v_@\n          ^       <", Stop::Exited(0));
}

#[test]
fn huge_operands_without_work_consume_no_steps() {
    for program in ["∞y@", "1+:2-!#@_∞j", "∞#@(", "0{0∞-}@"] {
        assert_stop(program, Stop::Exited(0));
    }
    for (name, code) in [("TOYS", "000∞05C"), ("IMTH", "∞S∞F"), ("FIXP", "3∞R"), ("FRTH", "∞L∞P")]
    {
        assert_stop(&format!("{}{code}@", emit_load(name)), Stop::Exited(0));
    }
}
