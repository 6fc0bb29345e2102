//! Differential tests: a random program must behave identically on the fast and slow paths, with
//! any slice length, with or without an observer, and after cloning.

use super::fast_path::SlowPathEntry;
use super::*;
use crate::syntax::dialect::{CellType, DivZero, NumberLineEnd, Playfield, WordType};
use crate::vm::host::MemoryHost;
use crate::vm::step::{Arithmetic, Cursor};
use crate::{Language, Text, Vector};

const ALPHABETS: [&[u8]; 5] = [
    b"0123456789+-*/%!`><^v?_|\":\\$.,#gp~&",
    b"00112233pppgg::>v<^+*84\"",
    b"0123af+-*:\\$><^v[]rwxjk;'sn{}uzgp,~#\"hlmA",
    b"12f::**tt{{u<>^v#pk@",
    b"0112-:t{{{}}}ug>v",
];

/// `FUNGE_CASES` overrides `default_count`.
#[expect(clippy::disallowed_methods, reason = "a test may read its environment")]
fn get_seeds(default_count: u64) -> std::ops::Range<u64> {
    0..std::env::var("FUNGE_CASES").map_or(default_count, |case_count| case_count.parse().unwrap())
}

fn generate_vm(seed: u64) -> Vm {
    let mut rng = fastrand::Rng::with_seed(seed);
    let alphabet = rng.choice(ALPHABETS).unwrap();
    let (width, blank_threshold) = (rng.usize(2..14), rng.u8(..200));
    let mut text = Vec::new();
    for _ in 0..rng.usize(1..8) {
        for _ in 0..width {
            let is_blank = rng.u8(..) < blank_threshold;
            text.push(if is_blank { b' ' } else { *rng.choice(alphabet).unwrap() });
        }
        text.push(if rng.u8(..8) == 0 { 0x0c } else { b'\n' });
    }
    let mut dialect = Dialect::from(*rng.choice(Language::ALL).unwrap());
    if rng.bool() {
        dialect.cell = *rng.choice(CellType::ALL).unwrap();
        dialect.word = *rng.choice(WordType::ALL).unwrap();
        dialect.div_zero = *rng.choice(DivZero::ALL).unwrap();
        dialect.number_line_end = *rng.choice(NumberLineEnd::ALL).unwrap();
        dialect.playfield = Some(Playfield { width: width as u32, height: rng.u32(1..8) });
    }
    let mut vm = Vm::new(
        &Source::new(Text::decode(text).unwrap(), dialect),
        Options { seed, max_steps: 1500, ..Options::default() },
    );
    vm.options.max_memory = vm.get_memory_usage() + (1 << rng.u32(8..20));
    vm
}

fn make_host() -> MemoryHost {
    MemoryHost::with_input(&b"12 -7 text \xff\x80 99999999999 and so on"[..])
}

fn capture_outcome(vm: &Vm, host: &MemoryHost) -> impl PartialEq + std::fmt::Debug + use<> {
    let mut cells: Vec<_> = vm.space.iter_occupied().collect();
    cells.sort();
    let threads: Vec<_> = vm.threads().cloned().collect();
    (vm.end_reason, vm.step_count, threads, cells, host.clone(), vm.get_memory_usage())
}

#[derive(Debug, PartialEq)]
enum Event {
    Step { cursor: Cursor, step_count: u64, depth: usize, top: i64, cell: i64 },
    Skip([Vector; 3]),
    UnexecutedCell(Vector),
    Read(Vector, i64),
    Write(Vector, [i64; 3]),
    Arithmetic(Arithmetic, i64, i64),
    RuntimeWarning(RuntimeWarning),
}

#[derive(Default)]
struct EventLog {
    events: Vec<Event>,
    stop_rng: Option<fastrand::Rng>,
}

impl Observer for EventLog {
    fn before_step(&mut self, vm: &Vm, cell: i64) -> bool {
        if self.stop_rng.as_mut().is_some_and(|rng| rng.u8(..16) == 0) {
            return false;
        }
        let Thread { cursor, ref stack, .. } = vm.thread;
        let (depth, top) = (stack.len(), stack.peek(0));
        self.events.push(Event::Step { cursor, step_count: vm.step_count, depth, top, cell });
        true
    }

    fn on_skip(&mut self, from: Vector, delta: Vector, to: Vector, _in_comment: bool) {
        self.events.push(Event::Skip([from, delta, to]));
    }

    fn on_unexecuted_cell(&mut self, position: Vector) {
        self.events.push(Event::UnexecutedCell(position));
    }

    fn on_read(&mut self, position: Vector, value: i64) {
        self.events.push(Event::Read(position, value));
    }

    fn on_write(&mut self, position: Vector, old_value: i64, stored_value: i64, value: i64) {
        self.events.push(Event::Write(position, [old_value, stored_value, value]));
    }

    fn on_arithmetic(&mut self, operation: Arithmetic, a: i64, b: i64) {
        self.events.push(Event::Arithmetic(operation, a, b));
    }

    fn on_runtime_warning(&mut self, warning: RuntimeWarning) {
        self.events.push(Event::RuntimeWarning(warning));
    }
}

fn run_on_slow_path(vm: &mut Vm, host: &mut MemoryHost, log: &mut EventLog) {
    vm.step_deadline = vm.options.max_steps;
    let mut context = Context { vm, host, observer: log };
    let stop = std::iter::repeat_with(|| context.step_and_schedule(SlowPathEntry::Fetch))
        .find_map(Result::err);
    vm.end(stop.unwrap(), host);
}

#[test]
fn fast_and_slow_paths_match_in_state_and_events() {
    for seed in get_seeds(3000) {
        let (mut vm, mut slow_host, mut slow_log) =
            (generate_vm(seed), make_host(), EventLog::default());
        run_on_slow_path(&mut vm, &mut slow_host, &mut slow_log);
        let expected = capture_outcome(&vm, &slow_host);

        let (mut vm, mut unobserved_host) = (generate_vm(seed), make_host());
        vm.run(&mut unobserved_host);
        assert_eq!(capture_outcome(&vm, &unobserved_host), expected, "seed {seed}");

        let (mut vm, mut observed_host) = (generate_vm(seed), make_host());
        let mut log =
            EventLog { stop_rng: Some(fastrand::Rng::with_seed(seed)), ..EventLog::default() };
        while vm.end_reason().is_none() {
            vm.run_for(37, &mut observed_host, &mut log);
        }
        assert_eq!(capture_outcome(&vm, &observed_host), expected, "seed {seed}");
        for (index, (event, expected)) in log.events.iter().zip(&slow_log.events).enumerate() {
            assert_eq!(event, expected, "seed {seed}, event {index}");
        }
        assert_eq!(log.events.len(), slow_log.events.len(), "seed {seed}");
    }
}

#[test]
fn row_operations_match_per_cell_operations() {
    for seed in get_seeds(3000) {
        let mut rng = fastrand::Rng::with_seed(seed);
        let (name, opcodes) = rng.choice([("SYOT", "CKMVS"), ("NRTS", "PGACLMRVD")]).unwrap();
        let mut text = format!("\"{name}\"4(");
        for _ in 0..rng.usize(1..9) {
            text.extend((0..6).map(|_| char::from(rng.choice(*b"0112233458f").unwrap())));
            text.extend(rng.choice(opcodes.bytes()).map(char::from));
            text += if rng.u8(..4) == 0 { "f3+y" } else { "" };
        }
        let source =
            Source::new(Text::decode(text + "@\nab cd\n\n e").unwrap(), Language::Befunge98);
        let options = Options { max_steps: rng.u64(..600), ..Options::default() };
        let [mut row_vm, mut cell_vm] = [(); 2].map(|()| Vm::new(&source, options.clone()));
        let (mut row_host, mut cell_host) = (make_host(), make_host());
        row_vm.run(&mut row_host);
        cell_vm.run_for(u64::MAX, &mut cell_host, &mut EventLog::default());
        assert_eq!(row_vm.space.get_bounds(), cell_vm.space.get_bounds(), "seed {seed}");
        assert_eq!(
            capture_outcome(&row_vm, &row_host),
            capture_outcome(&cell_vm, &cell_host),
            "seed {seed}"
        );
    }
}

#[test]
fn cloned_vm_matches_original() {
    for seed in get_seeds(2000) {
        let (mut original, mut original_host) = (generate_vm(seed), make_host());
        original.run(&mut original_host);

        let (mut copy, mut copy_host) = (generate_vm(seed), make_host());
        while copy.run_for(1 + seed % 200, &mut copy_host, &mut ()) == Stop::Paused {
            copy = copy.clone();
        }
        assert_eq!(
            capture_outcome(&copy, &copy_host),
            capture_outcome(&original, &original_host),
            "seed {seed}"
        );
    }
}
