//! `funge-dev corpus`: runs real programs and compares each run with the analysis.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use funge_core::analysis::{self, Analysis, CellClass};
use funge_core::vm::Stop;
use funge_core::{Language, Source, Text};
use funge_dev::audit::audit_run;
use funge_dev::generate;

const INPUTS: [&[u8]; 6] =
    [b"", b"5\n3\n8\n1\n0\n", b"12\n7\n", b"0\n", b"Hello, World!\nq\n", b"100 2 + 1 y n\n"];
const RANDOM_INPUT_COUNT: usize = 4;
/// Number of timed analyses per program; the minimum time is reported.
const TIMING_RUN_COUNT: usize = 3;

/// Run every program in the directories on several inputs and seeds, and compare with the analysis
#[derive(clap::Args)]
pub struct Args {
    #[arg(required = true)]
    directories: Vec<PathBuf>,
    /// Dialect of every file, overriding its extension
    #[arg(long)]
    dialect: Option<Language>,
    /// Step limit of each run
    #[arg(long, default_value_t = 200_000)]
    max_steps: u64,
    /// Skip programs with fewer non-blank cells than this
    #[arg(long, default_value_t = 0)]
    min_cells: usize,
    /// Analyse the programs without running them
    #[arg(long)]
    no_runs: bool,
    /// Print a line for each program
    #[arg(long)]
    list: bool,
}

#[derive(Default)]
struct Statistics {
    program_count: usize,
    exact_count: usize,
    unproved_program_count: usize,
    /// Sums over all programs of the fraction of non-blank cells that are reachable, and data.
    reached_fraction_sum: f64,
    data_fraction_sum: f64,
    missed_code_count: usize,
    violation_count: usize,
    total_time: Duration,
}

pub fn run(args: Args) -> crate::CommandResult {
    let mut stats_by_language = [Statistics::default(), Statistics::default()];
    for entry in args
        .directories
        .iter()
        .flat_map(|directory| walkdir::WalkDir::new(directory).sort_by_file_name())
    {
        let path = entry?.into_path();
        let Some(language) = Language::from_path(&path) else {
            continue;
        };
        let language = args.dialect.unwrap_or(language);
        let source = Source::new(Text::read(File::open(&path)?)?, language);
        check_program(&path, source, &args, &mut stats_by_language[usize::from(language.is_98())]);
    }

    println!(
        "| Language | Programs | Exact | Any `?` | Text reached | Text marked `d` | A run executes `?` or `d` | Soundness violations | Analysis per file |"
    );
    println!("|---|---|---|---|---|---|---|---|---|");
    for (name, stats) in ["Befunge-93", "Funge-98"]
        .iter()
        .zip(&stats_by_language)
        .filter(|(_, stats)| stats.program_count > 0)
    {
        let format_count = |count: usize| {
            format!("{count} ({:.1}%)", 100.0 * count as f64 / stats.program_count as f64)
        };
        println!(
            "| {name} | {} | {} | {} | {:.1}% | {:.1}% | {} | {} | {:.2?} |",
            stats.program_count,
            format_count(stats.exact_count),
            format_count(stats.unproved_program_count),
            100.0 * stats.reached_fraction_sum / stats.program_count as f64,
            100.0 * stats.data_fraction_sum / stats.program_count as f64,
            format_count(stats.missed_code_count),
            stats.violation_count,
            stats.total_time / stats.program_count as u32,
        );
    }
    Ok(ExitCode::from(u8::from(stats_by_language.iter().any(|stats| stats.violation_count > 0))))
}

fn check_program(path: &Path, source: Source, args: &Args, stats: &mut Statistics) {
    let time_analysis = |_| {
        let start = Instant::now();
        analysis::analyze(source.clone(), &analysis::Options::default());
        start.elapsed()
    };
    let time = (0..TIMING_RUN_COUNT).map(time_analysis).min().unwrap_or_default();
    let analysis =
        analysis::analyze(source, &analysis::Options { stack_values: true, ..Default::default() });

    let classes = get_text_classes(&analysis);
    if classes.len() < args.min_cells {
        return;
    }
    let get_fraction = |selected: &[CellClass]| {
        classes.iter().filter(|class| selected.contains(class)).count() as f64
            / classes.len().max(1) as f64
    };
    let mut rng = fastrand::Rng::with_seed(0);
    let random_inputs =
        std::iter::repeat_with(|| generate::generate_input(&mut rng)).take(RANDOM_INPUT_COUNT);
    let inputs = INPUTS.map(<[u8]>::to_vec).into_iter().chain(random_inputs);
    let run_count = if args.no_runs {
        0
    } else if analysis.is_exact() {
        1
    } else {
        usize::MAX
    };
    let reports: Vec<_> = (0..)
        .zip(inputs)
        .take(run_count)
        .map(|(seed, input)| audit_run(&analysis, &input, seed, args.max_steps))
        .collect();

    let violation = reports.iter().find_map(|report| report.find_violation());
    let missed_cell = reports.iter().find_map(|report| report.missed_code_cell);
    let is_unproved = classes.contains(&CellClass::Unproved);
    stats.reached_fraction_sum += get_fraction(&[CellClass::Code, CellClass::String]);
    stats.data_fraction_sum += get_fraction(&[CellClass::Data]);
    stats.program_count += 1;
    stats.total_time += time;
    stats.exact_count += usize::from(analysis.is_exact());
    stats.unproved_program_count += usize::from(is_unproved);
    stats.missed_code_count += usize::from(missed_cell.is_some());
    stats.violation_count += usize::from(violation.is_some());
    if let Some(violation) = violation {
        println!("UNSOUND {}: {violation}", path.display());
    }
    if args.list {
        let has_exited = reports.iter().any(|report| matches!(report.stop, Stop::Exited(_)));
        let loss = analysis.precision_losses().first().filter(|_| is_unproved);
        println!(
            "{:>7} us {} {}{}{}",
            time.as_micros(),
            if analysis.is_exact() {
                "exact"
            } else if has_exited {
                "ends "
            } else {
                "loops"
            },
            path.display(),
            missed_cell.map_or(String::new(), |cell| format!("; missed {cell}")),
            loss.map_or(String::new(), |loss| format!(
                "; unproved by {}: {}",
                loss.position, loss.cause
            )),
        );
    }
}

/// Returns the class of each loaded non-blank cell.
fn get_text_classes(analysis: &Analysis) -> Vec<CellClass> {
    let rows = analysis.source().loaded_rows();
    let cells = rows.flat_map(|row| analysis.classify_row(row).zip(row.bytes));
    cells.filter(|&(_, &byte)| byte != b' ').map(|(class, _)| class).collect()
}
