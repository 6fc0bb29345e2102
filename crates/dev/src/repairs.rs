//! `funge-dev repairs`: mutation testing of `funge test --repair`.
//!
//! A working program's tests are its own outputs on fixed inputs. Each mutant has one mutation that
//! fails a test. The split into tuning and held-out programs is that of `mutations`.

use std::collections::{BTreeMap, HashSet};
use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Instant;

use funge_core::vm::host::MemoryHost;
use funge_core::vm::{Observer, Options, Stop};
use funge_core::{Language, Source, Text, Vector, Vm};
use funge_repair::Test;
use funge_repair::search::{self, CellEdit, EditKind, Outcome};

use crate::mutations::operator::{MutationOperator, Visits, record_visit};
use crate::mutations::{is_held_out, lint_with_advised_dialect};

const INPUTS: [&[u8]; 3] = [b"5\n3\n8\n1\n0\n", b"12 7\n4 9\n", b"Hello, World!\nq\n"];
const MAX_TEST_STEPS: u64 = 100_000;
const MIN_VISITED_CELLS: usize = 12;
/// Mutants generated per operator and program, to find one that fails a test.
const MAX_ATTEMPTS: usize = 4;

/// Mutate working programs, and count the mutants that their tests repair
#[derive(clap::Args)]
pub struct Args {
    #[arg(required = true)]
    directories: Vec<PathBuf>,
    /// Use the held-out half of the programs, and print only totals
    #[arg(long)]
    held_out: bool,
    /// Repair only every Nth mutant
    #[arg(long, value_name = "N", default_value_t = 1)]
    stride: usize,
    /// The step budget of each search
    #[arg(long, value_name = "N", default_value_t = search::DEFAULT_BUDGET)]
    budget: u64,
}

#[derive(Clone, Copy)]
struct Measurement {
    is_repaired: bool,
    /// The best repair is within two cells of the mutation.
    is_near: bool,
    /// The best repair restores the original cells.
    is_exact: bool,
    step_count: u64,
    seconds: f64,
}

struct VisitRecorder(Visits);

pub fn run(args: Args) -> crate::CommandResult {
    let mut groups: BTreeMap<(usize, String), Vec<Measurement>> = BTreeMap::new();
    let (mut seen_texts, mut mutant_count, mut program_count) = (HashSet::new(), 0, 0);
    let walk_directory = |directory| walkdir::WalkDir::new(directory).sort_by_file_name();
    for entry in args.directories.iter().flat_map(walk_directory) {
        let path = entry?.into_path();
        let Some(language) = Language::from_path(&path).filter(|_| path.is_file()) else {
            continue;
        };
        let text = Text::read(File::open(&path)?)?;
        let is_new =
            seen_texts.insert(Vec::from_iter(text.bytes().iter().copied().filter(|&it| it > b' ')));
        let source = Source::new(text, language);
        if !is_new || is_held_out(&path) != args.held_out || record_tests(&source).is_none() {
            continue;
        }
        let source = lint_with_advised_dialect(source).0.source().clone();
        let Some((tests, visits)) = record_tests(&source) else { continue };
        program_count += 1;
        let mut rng = fastrand::Rng::with_seed(source.bytes().iter().copied().map(u64::from).sum());
        for operator in MutationOperator::ALL {
            let options = create_options(2 * MAX_TEST_STEPS);
            let mutant = (operator.generate_mutants(&source, &visits, &mut rng).take(MAX_ATTEMPTS))
                .find(|it| !search::passes_tests(&it.source, &tests, &options, u64::MAX));
            let Some(mutant) = mutant else { continue };
            mutant_count += 1;
            if mutant_count % args.stride.max(1) != 0 {
                continue;
            }
            let measurement =
                measure_repair(&path, &source, &mutant.source, mutant.site, &tests, &args);
            let language =
                if source.dialect().language.is_98() { "Funge-98" } else { "Befunge-93" };
            for key in [(0, operator.name()), (1, language), (2, "all")] {
                groups.entry((key.0, key.1.to_owned())).or_default().push(measurement);
            }
        }
    }
    println!("\n{program_count} programs\n");
    println!(
        "| Mutants | Count | Repaired | Within two cells | Exactly | Median steps | Median time |"
    );
    println!("|---|--:|--:|--:|--:|--:|--:|");
    groups.iter_mut().for_each(|((_, name), group)| print_row(name, group));
    Ok(ExitCode::SUCCESS)
}

fn create_options(max_steps: u64) -> Options {
    Options { max_steps, max_memory: 64 << 20, ..Options::default() }
}

/// A test for each input on which `source` exits with output. `None` if the program is trivial.
fn record_tests(source: &Source) -> Option<(Vec<Test>, Visits)> {
    let (mut tests, mut visits) = (Vec::new(), Visits::new());
    for input in INPUTS {
        let (mut host, mut recorder) =
            (MemoryHost::with_input(input), VisitRecorder(Visits::new()));
        let create_vm = || Vm::new(source, create_options(MAX_TEST_STEPS));
        if let Stop::Exited(status) = create_vm().run(&mut host)
            && !host.output.is_empty()
        {
            let observer: &mut dyn Observer = &mut recorder;
            create_vm().run_for(u64::MAX, &mut MemoryHost::with_input(input), observer);
            visits.append(&mut recorder.0);
            let (expected_output, expected_status) = (host.output, status as u8);
            tests.push(Test {
                input: input.into(),
                expected_output,
                expected_status,
                accepts_crlf: false,
            });
            // A program that reads no input has only one test.
            if host.input == input {
                break;
            }
        }
    }
    (visits.len() >= MIN_VISITED_CELLS).then_some((tests, visits))
}

fn measure_repair(
    path: &Path,
    original: &Source,
    mutant: &Source,
    site: Vector,
    tests: &[Test],
    args: &Args,
) -> Measurement {
    let (start, options) = (Instant::now(), create_options(1_000_000_000));
    let result = search::find_repairs(mutant, tests, &options, args.budget, &mut |_| true);
    let seconds = start.elapsed().as_secs_f64();
    let repairs = if let Outcome::Found(repairs) = &result.outcome { &repairs[..] } else { &[] };
    let list_cells = |source: &Source| {
        Vec::from_iter(source.rows().flat_map(|row| row.cells()).filter(|it| it.1 != b' '))
    };
    let exact_rank = repairs.iter().position(|it| list_cells(&it.source) == list_cells(original));
    let is_near =
        exact_rank == Some(0) || repairs.first().is_some_and(|it| is_near(&it.edit, site));
    if !is_near && !args.held_out {
        let describe = |index: usize| repairs.get(index).map(|it| it.edit.describe(mutant));
        println!(
            "{} {site}: {:?} of {}; exact: {:?} at rank {exact_rank:?}; {} steps",
            path.display(),
            describe(0).unwrap_or(result.outcome.describe_failure().to_owned()),
            repairs.len(),
            exact_rank.and_then(describe),
            result.step_count
        );
    }
    let (is_repaired, is_exact) = (!repairs.is_empty(), exact_rank == Some(0));
    Measurement { is_repaired, is_near, is_exact, step_count: result.step_count, seconds }
}

fn is_near(edit: &CellEdit, site: Vector) -> bool {
    let delta = if let EditKind::Swap(delta) = edit.kind { delta } else { Vector::ZERO };
    [edit.position - site, edit.position + delta - site]
        .iter()
        .any(|offset| offset.to_array().iter().all(|axis| axis.abs() <= 2))
}

fn print_row(name: &str, group: &mut [Measurement]) {
    let (count, middle) = (group.len(), group.len() / 2);
    let predicates: [fn(&&Measurement) -> bool; 3] =
        [|it| it.is_repaired, |it| it.is_near, |it| it.is_exact];
    let percentages = predicates
        .map(|it| format!("{:.0}%", 100.0 * group.iter().filter(it).count() as f64 / count as f64));
    group.sort_by_key(|it| it.step_count);
    let million_steps = group[middle].step_count as f64 / 1e6;
    group.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
    let seconds = group[middle].seconds;
    println!(
        "| {name} | {count} | {} | {million_steps:.1} M | {seconds:.2} s |",
        percentages.join(" | ")
    );
}

impl Observer for VisitRecorder {
    fn before_step(&mut self, vm: &Vm, cell: i64) -> bool {
        record_visit(&mut self.0, &vm.thread.cursor, cell);
        true
    }
}
