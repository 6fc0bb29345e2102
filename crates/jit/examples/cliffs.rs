//! Finds performance cliffs: times generated programs with and without the compiler, and prints the
//! largest slowdowns. `cliffs SEED` prints one program instead, and runs it with the compiler.
//!
//! ```sh
//! FUNGE_CASES=300 cargo run --release -p funge-jit --example cliffs
//! ```

#[path = "../tests/differential/case.rs"]
#[allow(dead_code, reason = "this example does not use `StressPolicy`")]
mod case;
#[path = "../tests/differential/programs.rs"]
#[allow(dead_code, reason = "some items are used only by the tests")]
mod programs;
#[path = "../tests/differential/structured.rs"]
mod structured;

use std::env;
use std::time::{Duration, Instant};

use case::Case;
use funge_core::Language;
use funge_core::vm::Stop;
use funge_jit::Jit;
use structured::GeneratorOptions;

/// Each program runs for the steps that the interpreter executes in this time. Short runs are the
/// worst case for amortising compilation.
const RUN_DURATION: Duration = Duration::from_millis(20);
const BATCH_STEPS: u64 = 1 << 20;
const TRIAL_COUNT: usize = 5;

/// Even seeds give structured programs; odd seeds use the differential test's generator.
fn generate_case(seed: u64) -> Case {
    let rng = &mut fastrand::Rng::with_seed(seed);
    let options = GeneratorOptions { loop_scale: 12, allows_unbalanced: seed.is_multiple_of(8) };
    let mut case = match seed % 2 {
        0 => Case::new(&structured::generate_program(rng, options), Language::Befunge98),
        _ => programs::generate_case(rng),
    };
    (case.options.max_steps, case.options.max_memory) = (1 << 26, 64 << 20);
    case
}

/// Returns `None` if the program ends within `RUN_DURATION`.
fn calibrate_step_count(case: &Case) -> Option<u64> {
    let ((mut vm, mut host), start) = (case.create_vm(), Instant::now());
    while start.elapsed() < RUN_DURATION {
        (vm.run_unobserved(BATCH_STEPS / 64, &mut host) == Stop::Paused).then_some(())?;
    }
    Some(vm.step_count)
}

fn measure_run(case: &Case, uses_jit: bool) -> Duration {
    let ((mut vm, mut host), start) = (case.create_vm(), Instant::now());
    if uses_jit {
        let mut jit = Jit::new(&mut vm);
        while jit.run_for(BATCH_STEPS, &mut host) == Stop::Paused {}
    } else {
        while vm.run_unobserved(BATCH_STEPS, &mut host) == Stop::Paused {}
    }
    start.elapsed()
}

/// The ratio of compiled to interpreted run time, each the minimum of up to `TRIAL_COUNT` trials.
fn measure_slowdown(seed: u64) -> Option<f64> {
    let mut case = generate_case(seed);
    case.options.max_steps = calibrate_step_count(&case)?;
    let (mut interpreted_time, mut compiled_time) = (RUN_DURATION, measure_run(&case, true));
    if compiled_time > RUN_DURATION / 2 {
        interpreted_time = Duration::MAX;
        for _ in 0..TRIAL_COUNT {
            interpreted_time = interpreted_time.min(measure_run(&case, false));
            if compiled_time < interpreted_time {
                break;
            }
            compiled_time = compiled_time.min(measure_run(&case, true));
        }
    }
    Some(compiled_time.div_duration_f64(interpreted_time))
}

fn main() {
    let parse_number = |text: String| text.parse::<u64>().expect("expected an unsigned integer");
    if let Some(seed) = env::args().nth(1) {
        funge_host::start_logging();
        let mut case = generate_case(parse_number(seed));
        let Case { dialect, fingerprint, thread_positions, text, .. } = &case;
        println!("{dialect:?}, {fingerprint:?}, extra threads at {thread_positions:?}\n{text}");
        case.options.max_steps = calibrate_step_count(&case).unwrap_or(0);
        return println!("{} steps: {:?}", case.options.max_steps, measure_run(&case, true));
    }
    let read_setting = |name, default| env::var(name).map_or(default, parse_number);
    let first_seed = read_setting("FUNGE_FIRST_SEED", 0);
    let seeds = first_seed..first_seed + read_setting("FUNGE_CASES", 100);
    let mut results: Vec<_> =
        seeds.filter_map(|seed| Some((measure_slowdown(seed)?, seed))).collect();
    results.sort_by(|a, b| b.0.total_cmp(&a.0));
    for (ratio, seed) in results.iter().take(20) {
        println!("seed {seed}: {ratio:.2} times as long with the compiler");
    }
    let mean = results.iter().map(|it| it.0.ln()).sum::<f64>() / results.len() as f64;
    println!("{} programs of 20 ms or more; geometric mean {:.2}", results.len(), mean.exp());
}
