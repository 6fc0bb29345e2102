//! The analysis relies on each semantic's declared behaviour, so every declaration is tested on
//! random and boundary stacks. `FUNGE_CASES` sets the number of cases per semantic.

use std::alloc::System;
use std::net::{Ipv4Addr, SocketAddrV4};

use cap::Cap;
use fastrand::Rng;
use funge_core::syntax::Slot;
use funge_core::syntax::dialect::WordType;
use funge_core::vm::fingerprints::{
    Behaviour, FINGERPRINTS, Fingerprint, Semantic, StackOperation,
};
use funge_core::vm::host::{Host, Permission, Reply, Request};
use funge_core::vm::{Context, Observer, Options, StackEnds, Stop, Thread};
use funge_core::{Dialect, Language, Source, Text, Vector, Vm};

const MAX_STEPS: u64 = 3000;
const MAX_MEMORY: usize = 1 << 20;

/// Aborts the test if allocations exceed 32 times the VM's memory limit.
#[global_allocator]
static ALLOCATOR: Cap<System> = Cap::new(System, 32 * MAX_MEMORY);

const EXTREMES: [i64; 12] = [
    i64::MIN,
    i64::MIN + 1,
    i64::MAX,
    i64::MAX - 1,
    i32::MIN as i64,
    i32::MAX as i64,
    1 << 32,
    1 << 40,
    100_000_000,
    -100_000_000,
    f32::NAN.to_bits() as i64,
    f32::INFINITY.to_bits() as i64,
];

/// A mock host that returns a random reply to every request.
struct RandomHost(Rng);

impl Host for RandomHost {
    fn write(&mut self, _: &[u8]) -> Result<(), Stop> {
        Ok(())
    }

    fn read(&mut self, buffer: &mut Vec<u8>) -> Result<(), Stop> {
        buffer.extend(
            self.0.choice(["", "12 z\n", "a\0b\n", "99999999999999999999999"]).unwrap().bytes(),
        );
        Ok(())
    }

    fn request(&mut self, _: Request<'_>) -> Result<Reply, Stop> {
        let bytes = self.0.choice(["", "A=b\0", "two\nlines"]).unwrap().as_bytes().to_vec();
        Ok(match self.0.u8(..6) {
            0 => Reply::Failed,
            1 => Reply::Success,
            2 => Reply::Number(generate_value(&mut self.0, true)),
            3 => Reply::Bytes(bytes),
            4 => Reply::Evaluated { value: bytes, output: Vec::new() },
            _ => Reply::Accepted { handle: 1, peer: SocketAddrV4::new(Ipv4Addr::LOCALHOST, 1) },
        })
    }
}

#[derive(Default)]
struct Accesses {
    has_read: bool,
    has_written: bool,
}

impl Observer for Accesses {
    fn on_read(&mut self, _: Vector, _: i64) {
        self.has_read = true;
    }

    fn on_write(&mut self, _: Vector, _: i64, _: i64, _: i64) {
        self.has_written = true;
    }
}

fn generate_value(rng: &mut Rng, may_be_extreme: bool) -> i64 {
    match rng.u8(..10) {
        0..2 if may_be_extreme => rng.choice(EXTREMES).unwrap(),
        2 => rng.choice(*br"()[]{}\|*+?^$.-:,a1A=").unwrap().into(),
        3 => rng.i64(-40..40),
        _ => rng.i64(0..4),
    }
}

fn fill_stack(vm: &mut Vm, rng: &mut Rng) {
    let (length, may_be_extreme, word) = (rng.usize(..14), rng.bool(), vm.dialect().word);
    let values = (0..length).map(|_| word.wrap(generate_value(rng, may_be_extreme))).collect();
    vm.thread.stack.mutate_values(|stack| *stack = values);
}

/// Generates a VM state by running up to three random instructions of `fingerprint`.
fn generate_vm(fingerprint: &'static Fingerprint, rng: &mut Rng) -> Vm {
    let languages = [Language::Unefunge, Language::Befunge98, Language::Trefunge];
    let word = rng.choice([WordType::I64, WordType::I64, WordType::I32]).unwrap();
    let dialect = Dialect { word, ..rng.choice(languages).unwrap().into() };
    let options = Options {
        max_steps: MAX_STEPS,
        max_memory: MAX_MEMORY,
        permissions: Permission::ALL.into_iter().filter(|_| rng.u8(..8) > 0).collect(),
        ..Options::default()
    };
    let mut vm =
        Vm::new(&Source::new(Text::decode("a\x02\0b\n\x01c d").unwrap(), dialect), options);
    vm.thread.bindings.load(fingerprint);
    vm.thread.storage_offset.x = generate_value(rng, true);
    for _ in 0..rng.u8(..4) {
        let mut candidate = vm.clone();
        fill_stack(&mut candidate, rng);
        let semantic = rng.choice(fingerprint.semantics).unwrap();
        if call_semantic(&mut candidate, semantic, rng).0.is_ok() {
            vm = candidate;
        }
    }
    let has_default_ends = rng.u8(..8) > 0;
    let ends = StackEnds { push_at_bottom: rng.bool(), pop_at_bottom: rng.bool() };
    vm.thread.stack.set_ends(if has_default_ends { StackEnds::default() } else { ends });
    fill_stack(&mut vm, rng);
    vm
}

fn call_semantic(
    vm: &mut Vm,
    semantic: &Semantic,
    rng: &mut Rng,
) -> (Result<bool, Stop>, Accesses) {
    let (mut host, mut accesses) = (RandomHost(rng.fork()), Accesses::default());
    let result = semantic.call(&mut Context { vm, host: &mut host, observer: &mut accesses });
    (result, accesses)
}

/// Returns the first invariant of `behaviour` that the call from `before` to `after` violated.
fn find_violation(
    behaviour: &Behaviour,
    (before, after): (&Vm, &Vm),
    continues: bool,
    accesses: &Accesses,
) -> Option<&'static str> {
    let may_reflect = match *behaviour {
        Behaviour::Constant(_) | Behaviour::Reflect | Behaviour::Generic(_) => return None,
        Behaviour::Fixed { may_reflect, .. } | Behaviour::Stack { may_reflect, .. } => may_reflect,
    };
    let (old, new) = (&before.thread, &after.thread);
    let masked_thread = Thread {
        stack: old.stack.clone(),
        fingerprint_state: old.fingerprint_state.clone(),
        ..new.clone()
    };
    let matches_counts = match *behaviour {
        Behaviour::Fixed { pop_count: pops, push_count: pushes, .. } if continues => {
            let dimensions = before.dialect().language.dimension_count();
            let retained_count = old.stack.len().saturating_sub(pops.get_value_count(dimensions));
            let has_default_ends = old.stack.get_ends() == StackEnds::default();
            new.stack.len() == retained_count + pushes.get_value_count(dimensions)
                && (!has_default_ends
                    || old
                        .stack
                        .iter()
                        .take(retained_count)
                        .eq(new.stack.iter().take(retained_count)))
        }
        _ => true,
    };
    let invariants = [
        (continues || may_reflect, "undeclared reflection"),
        (!accesses.has_read, "undeclared cell read"),
        (!accesses.has_written, "undeclared cell write"),
        (
            masked_thread == *old && new.stack.get_ends() == old.stack.get_ends(),
            "undeclared thread state change",
        ),
        (matches_counts, "wrong pop or push count"),
    ];
    invariants.into_iter().find(|&(is_satisfied, _)| !is_satisfied).map(|(_, violation)| violation)
}

/// Pops `slots` from `stack`, and returns whether no underflow occurred.
fn pop_slots(stack: &mut Vec<i64>, slots: &[Slot], dimensions: usize) -> bool {
    let mut pop_slot = |slot: &Slot| match slot {
        Slot::String(_) => std::iter::from_fn(|| stack.pop()).any(|value| value == 0),
        Slot::Vector(_) => (0..dimensions).all(|_| stack.pop().is_some()),
        _ => stack.pop().is_some(),
    };
    slots.iter().rev().filter(|slot| !pop_slot(slot)).count() == 0
}

/// Whether the values below the operands are unchanged, with the results directly above them.
fn matches_signature(semantic: &Semantic, before: &Vm, after: &Vm, continues: bool) -> bool {
    let is_variadic = |slots: &[Slot]| slots.iter().any(|slot| matches!(slot, Slot::Variadic(_)));
    let (pops, pushes) = (semantic.signature.pops, semantic.signature.pushes);
    let is_opaque =
        matches!(semantic.behaviour.as_stack_operation(), Some(StackOperation::Opaque(_)));
    if !is_opaque || is_variadic(pops) || before.thread.stack.get_ends() != StackEnds::default() {
        return true;
    }
    let dimensions = before.dialect().language.dimension_count();
    let [mut expected, mut actual] =
        [before, after].map(|vm| Vec::from_iter(vm.thread.stack.iter()));
    let had_operands = pop_slots(&mut expected, pops, dimensions);
    let is_from_host = semantic.permission.is_some();
    match continues {
        false if pops.is_empty() => actual == expected,
        true if !(is_variadic(pushes) || is_from_host && semantic.signature.has_text_slot()) => {
            let only_peeks = !had_operands && pushes.starts_with(pops);
            (pop_slots(&mut actual, pushes, dimensions) || only_peeks) && actual == expected
        }
        _ => actual.starts_with(&expected),
    }
}

fn collect_cells(vm: &Vm) -> Vec<(Vector, i64)> {
    let mut cells: Vec<_> = vm.space.iter_occupied().collect();
    cells.sort();
    cells
}

#[test]
#[expect(clippy::disallowed_methods, reason = "reads FUNGE_CASES")]
fn semantics_match_declarations_and_respect_limits() {
    let case_count =
        std::env::var("FUNGE_CASES").map_or(150, |case_count| case_count.parse().unwrap());
    for fingerprint in FINGERPRINTS {
        for semantic in fingerprint.semantics {
            let name = format!("{} {}", fingerprint.name, char::from(semantic.opcode));
            for seed in 0..case_count {
                let rng = &mut Rng::with_seed(seed);
                let before = generate_vm(fingerprint, rng);
                let mut after = before.clone();
                let (result, accesses) = call_semantic(&mut after, semantic, rng);
                let format_context =
                    || format!("{name}, seed {seed}, on {:?}", before.thread.stack);
                assert!(after.get_memory_usage() <= 2 * MAX_MEMORY, "{}", format_context());
                assert!(
                    accesses.has_written || collect_cells(&before) == collect_cells(&after),
                    "{}",
                    format_context()
                );
                let violation = match result {
                    Ok(continues) if !matches_signature(semantic, &before, &after, continues) => {
                        Some("signature mismatch")
                    }
                    Ok(continues) => {
                        find_violation(&semantic.behaviour, (&before, &after), continues, &accesses)
                    }
                    Err(Stop::StepLimit | Stop::MemoryLimit) => None,
                    Err(_) => Some("unexpected stop"),
                };
                assert_eq!(violation, None, "{}", format_context());
            }
        }
    }
}

#[test]
fn deep_stack_access_matches_declared_permutation() {
    let mut check_count = 0;
    for semantic in FINGERPRINTS.iter().flat_map(|fingerprint| fingerprint.semantics) {
        let Some(StackOperation::IndexedShuffle { order: permutation, .. }) =
            semantic.behaviour.as_stack_operation()
        else {
            continue;
        };
        for count in i8::MIN..=i8::MAX {
            let Some(permutation) = permutation(count) else { continue };
            let source = Source::new(Text::decode("@").unwrap(), Language::Befunge98);
            let mut vm = Vm::new(&source, Options::default());
            let values = (0..=count.unsigned_abs().into()).chain([count.into()]);
            vm.thread.stack.mutate_values(|stack| stack.extend(values));
            assert_eq!(call_semantic(&mut vm, semantic, &mut Rng::with_seed(0)).0, Ok(true));
            let actual: Vec<_> = vm.thread.stack.iter().map(|value| value as usize).collect();
            assert_eq!((actual, vm.step_count), (permutation, 0), "{} of {count}", semantic.name);
            check_count += 1;
        }
    }
    assert!(check_count > 0);
}

#[test]
fn formulas_declared_linear_are_linear() {
    let (rng, mut check_count) = (&mut Rng::with_seed(0), 0);
    for semantic in FINGERPRINTS.iter().flat_map(|fingerprint| fingerprint.semantics) {
        let Some(StackOperation::Formula(formula)) = semantic.behaviour.as_stack_operation() else {
            continue;
        };
        let evaluate = |mut operands: [i64; 4]| {
            (formula.apply)(&mut operands);
            operands
        };
        for _ in (0..100).filter(|_| formula.is_linear) {
            let [a, b] = [(); 2].map(|()| [(); 4].map(|()| generate_value(rng, true)));
            let add = |a: [i64; 4], b: [i64; 4]| [0, 1, 2, 3].map(|it| a[it].wrapping_add(b[it]));
            assert_eq!(
                add(evaluate(add(a, b)), evaluate([0; 4])),
                add(evaluate(a), evaluate(b)),
                "{}",
                semantic.name
            );
            check_count += 1;
        }
    }
    assert!(check_count > 0);
}
