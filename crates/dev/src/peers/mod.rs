//! `funge-dev peers`: benchmarks `funge run` against other implementations.

mod copy;
mod measure;

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use measure::{Digest, Measurement, compute_digest, measure_command};

/// Time `funge run` and other implementations on the same programs, and print a Markdown table
#[derive(clap::Args)]
#[command(after_help = "\
Each time is the minimum wall time of the whole process over interleaved runs. A program's input is \
NAME.in, or else the output of the Funge-98 program NAME.feed. Its expected output, ignoring \
trailing whitespace, is NAME.out, or else funge's output. A peer with different output is excluded. \
Every command gets a copy of the program without its byte-order mark, which a peer would execute.

Example:
  cargo dev peers --flags '--dialect 98' --peer 'cfunge -S -b' programs/*.b98")]
pub struct Args {
    #[arg(required = true)]
    programs: Vec<PathBuf>,
    /// A peer's command, split at spaces; the program's path is appended
    #[arg(long = "peer", value_name = "COMMAND", required = true)]
    peers: Vec<String>,
    /// The binary to time
    #[arg(long, default_value = "target/release/funge")]
    funge: PathBuf,
    /// Flags for `funge run`
    #[arg(long, default_value = "", allow_hyphen_values = true)]
    flags: String,
    /// Maximum runs of each command on each program; fewer once their total time reaches a second
    #[arg(long, default_value_t = 9)]
    runs: u32,
    /// Timeout of each run in seconds; after a timeout the ratio is a lower bound
    #[arg(long, default_value_t = 10.0)]
    timeout: f64,
    /// Also print the mean over programs on which every peer takes at least this many milliseconds
    #[arg(long, value_name = "MS", default_value_t = 10.0)]
    compute_bound: f64,
}

const TIME_BUDGET: Duration = Duration::from_secs(1);

/// Aggregated runs of one command on one program.
#[derive(Clone, Copy, Default)]
struct Timing {
    fastest: Option<Measurement>,
    total_time: Duration,
    has_wrong_output: bool,
}

/// The fastest peer's time divided by funge's time.
struct Speedup {
    value: f64,
    peer_milliseconds: f64,
    is_lower_bound: bool,
}

pub fn run(args: Args) -> crate::CommandResult {
    let split_command = |line: &str| line.split_whitespace().map(PathBuf::from).collect::<Vec<_>>();
    let funge_command = [vec![args.funge.clone(), "run".into()], split_command(&args.flags)];
    let mut commands = vec![funge_command.concat()];
    commands.extend(args.peers.iter().map(|peer| split_command(peer)));
    let names = commands.iter().map(|command| command.first().map(|program| format_name(program)));
    let names = names.collect::<Option<Vec<_>>>().ok_or("a peer's command is empty")?;

    let columns: Vec<_> = names.iter().map(|name| format!("{name} ms (MB)")).collect();
    println!("| Program | {} | Ratio |", columns.join(" | "));
    println!("|---|{}", "--:|".repeat(columns.len() + 1));
    let (mut ratios, mut status) = (Vec::new(), ExitCode::SUCCESS);
    for program in &args.programs {
        let timings = time_commands(&commands, program, &args)?;
        if timings[0].get_milliseconds().is_none() {
            status = ExitCode::FAILURE;
        }
        let ratio = compute_speedup(&timings);
        let ratio_text =
            ratio.as_ref().map_or(String::new(), |it| format_ratio(it.value, it.is_lower_bound));
        let cells: Vec<_> = timings.iter().map(Timing::format_cell).collect();
        println!("| {} | {} | {ratio_text} |", format_name(program), cells.join(" | "));
        ratios.extend(ratio);
    }
    println!();
    print_summary("all", &ratios);
    ratios.retain(|ratio| ratio.peer_milliseconds >= args.compute_bound);
    print_summary(&format!("no peer under {} ms", args.compute_bound), &ratios);
    Ok(status)
}

fn time_commands(
    commands: &[Vec<PathBuf>],
    program: &Path,
    args: &Args,
) -> std::io::Result<Vec<Timing>> {
    let timeout = Duration::try_from_secs_f64(args.timeout).map_err(std::io::Error::other)?;
    let find_sibling =
        |extension| Some(program.with_extension(extension)).filter(|path| path.exists());
    let expected = find_sibling("out").map(|path| compute_digest(std::fs::File::open(path)?));
    let mut expected: Option<Digest> = expected.transpose()?;
    let directory = tempfile::tempdir()?;
    let generate_input = || {
        find_sibling("feed")
            .map(|generator| run_input_generator(&commands[0][0], &generator, directory.path()))
    };
    let input = find_sibling("in").map(Ok).or_else(generate_input).transpose()?;
    let program = &copy::copy_without_bom(program, directory.path())?;
    let mut timings = vec![Timing::default(); commands.len()];
    for _ in 0..args.runs {
        for (command, timing) in commands.iter().zip(&mut timings) {
            let has_failed = timing.has_wrong_output
                || timing.fastest.is_some_and(|run| run.output_digest.is_none());
            if has_failed || timing.total_time >= TIME_BUDGET {
                continue;
            }
            let run = measure_command(command, program, input.as_deref(), timeout)?;
            timing.has_wrong_output =
                run.output_digest.is_some_and(|it| it != *expected.get_or_insert(it));
            timing.total_time += run.time;
            timing.fastest = timing.fastest.filter(|fastest| fastest.time < run.time).or(Some(run));
        }
    }
    Ok(timings)
}

/// Runs the Funge-98 program `generator` and saves its output in `directory`. This keeps large
/// inputs out of the repository.
fn run_input_generator(
    funge_path: &Path,
    generator: &Path,
    directory: &Path,
) -> std::io::Result<PathBuf> {
    let input = directory.join("input");
    let mut command = std::process::Command::new(funge_path);
    command.args(["run", "--dialect", "98"]).arg(generator).stdout(std::fs::File::create(&input)?);
    match command.status()?.success() {
        true => Ok(input),
        false => Err(std::io::Error::other(format!("{} failed", generator.display()))),
    }
}

impl Timing {
    /// Returns the fastest time, or `None` after a timeout or wrong output.
    fn get_milliseconds(&self) -> Option<f64> {
        self.fastest
            .filter(|run| run.output_digest.is_some() && !self.has_wrong_output)
            .map(to_milliseconds)
    }

    fn format_cell(&self) -> String {
        match self.fastest {
            _ if self.has_wrong_output => "wrong".to_owned(),
            Some(run) if run.output_digest.is_none() => format!("over {:.0}", to_milliseconds(run)),
            Some(run) => {
                format!("{:.1} ({:.0})", to_milliseconds(run), run.peak_bytes as f64 / 1e6)
            }
            None => String::new(),
        }
    }
}

fn compute_speedup(timings: &[Timing]) -> Option<Speedup> {
    let (funge_timing, peers) = timings.split_first()?;
    let runs =
        peers.iter().filter(|timing| !timing.has_wrong_output).filter_map(|timing| timing.fastest);
    let fastest = runs.min_by_key(|run| run.time)?;
    Some(Speedup {
        value: to_milliseconds(fastest) / funge_timing.get_milliseconds()?,
        peer_milliseconds: to_milliseconds(fastest),
        is_lower_bound: fastest.output_digest.is_none(),
    })
}

fn print_summary(title: &str, ratios: &[Speedup]) {
    let Some(min) = ratios.iter().map(|ratio| ratio.value).reduce(f64::min) else { return };
    let mean = ratios.iter().map(|ratio| ratio.value.ln()).sum::<f64>() / ratios.len() as f64;
    let mean = format_ratio(mean.exp(), ratios.iter().any(|ratio| ratio.is_lower_bound));
    println!("- Geometric mean, {title} ({} programs): {mean}; minimum {min:.2}x", ratios.len());
}

fn format_ratio(ratio: f64, is_lower_bound: bool) -> String {
    format!("{}{ratio:.2}x", if is_lower_bound { "over " } else { "" })
}

fn to_milliseconds(run: Measurement) -> f64 {
    run.time.as_secs_f64() * 1e3
}

/// Formats the file stem of `path` as a code span, so that it is not parsed as Markdown.
fn format_name(path: &Path) -> String {
    let name = path.file_stem().unwrap_or_default().to_string_lossy();
    format!(
        "`{}`",
        funge_core::syntax::text::escape_controls(&name).replace('|', "\\|").replace('`', "'")
    )
}
