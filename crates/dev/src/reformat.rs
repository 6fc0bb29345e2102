//! Formats real programs in every mode, and checks that their behaviour is preserved.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use funge_core::{Language, Source, Text, analysis};
use funge_dev::comparison;
use funge_fmt::Options;

const MAX_STEPS: u64 = 2_000_000;

/// Format every program in a directory in each mode, in memory, and compare runs before and after
#[derive(clap::Args)]
pub struct Args {
    directory: PathBuf,
    /// Dialect of every file, overriding its extension
    #[arg(long)]
    dialect: Option<Language>,
}

#[derive(Default)]
struct Statistics {
    changed_count: usize,
    /// Programs with fewer bytes or non-blank cells than after default formatting.
    shrunk_count: usize,
    skipped_count: usize,
    error_count: usize,
    failure_count: usize,
    time: Duration,
}

pub fn run(args: Args) -> crate::CommandResult {
    let mut stats_by_mode: [Statistics; 4] = Default::default();
    let (mut program_count, mut analysis_time) = (0, Duration::ZERO);
    for entry in walkdir::WalkDir::new(&args.directory).sort_by_file_name() {
        let path = entry?.into_path();
        let Some(language) = Language::from_path(&path).filter(|_| path.is_file()) else {
            continue;
        };
        let text = Text::read(std::fs::File::open(&path)?)?;
        let source = Source::new(text, args.dialect.unwrap_or(language))
            .with_guessed_dialect(args.dialect.is_none());
        program_count += 1;
        let start_time = Instant::now();
        std::hint::black_box(analysis::analyze(source.clone(), &Default::default()));
        analysis_time += start_time.elapsed();
        measure_modes(&path, &source, &mut stats_by_mode);
    }
    if program_count == 0 {
        return Err("found no programs".into());
    }
    let to_ms_per_file = |time: Duration| time.as_secs_f64() * 1000.0 / f64::from(program_count);
    println!(
        "{program_count} programs; the analysis takes {:.3} ms per file",
        to_ms_per_file(analysis_time)
    );
    println!("mode                   changed  shrunk    skipped   errors  failed  ms per file");
    for (options, stats) in comparison::MODES.into_iter().zip(&stats_by_mode) {
        let Statistics {
            changed_count,
            shrunk_count,
            skipped_count,
            error_count,
            failure_count,
            time,
        } = *stats;
        let (mode, time) = (get_mode_name(options), to_ms_per_file(time));
        println!(
            "{mode:22} {changed_count:7} {shrunk_count:7} {skipped_count:10} {error_count:8} {failure_count:7} {time:10.3}"
        );
    }
    Ok(ExitCode::from(u8::from(stats_by_mode.iter().any(|stats| stats.failure_count > 0))))
}

fn measure_modes(path: &Path, source: &Source, stats_by_mode: &mut [Statistics; 4]) {
    let baseline = comparison::Baseline::new(source, MAX_STEPS);
    let mut default_output = source.clone();
    for (options, stats) in comparison::MODES.into_iter().zip(stats_by_mode) {
        let start_time = Instant::now();
        let formatted = funge_fmt::format_source(source, options);
        stats.time += start_time.elapsed();
        let Ok(formatted) = formatted else {
            stats.error_count += 1;
            continue;
        };
        let result = formatted.source;
        stats.changed_count += usize::from(result.bytes() != source.bytes());
        stats.shrunk_count += usize::from(is_smaller(&result, &default_output));
        stats.skipped_count += usize::from(!formatted.skipped_edits.is_empty());
        if let Err(failure) = baseline.check_formatting(&result, options) {
            println!("{} in mode {}: {failure}", path.display(), get_mode_name(options));
            stats.failure_count += 1;
        }
        if options == Options::default() {
            default_output = result;
        }
    }
}

fn is_smaller(source: &Source, other: &Source) -> bool {
    let count_nonblank =
        |source: &Source| source.bytes().iter().filter(|&&byte| byte > b' ').count();
    source.bytes().len() < other.bytes().len() || count_nonblank(source) < count_nonblank(other)
}

fn get_mode_name(options: Options) -> &'static str {
    match (options.strip_dead, options.compact) {
        (false, false) => "default",
        (true, false) => "--strip-dead",
        (false, true) => "--compact",
        (true, true) => "--strip-dead --compact",
    }
}
