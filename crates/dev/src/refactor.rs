//! `cargo dev refactor`: success rate and latency of each refactoring on real programs.

use std::collections::{BTreeMap, HashSet};
use std::fs::File;
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::time::{Duration, Instant};

use funge_core::analysis::Analysis;
use funge_core::{Language, Source, Text};
use funge_dev::comparison::Baseline;
use funge_dev::refactoring::{ACTION_KINDS, generate_action};
use funge_refactor::{Action, ErrorKind};

use crate::mutations::{is_held_out, lint_with_advised_dialect};
use crate::refactor_assumed::AssumedReport;

const MAX_STEPS: u64 = 100_000;
const MIN_NODE_COUNT: usize = 20;
/// Programs with fewer free (columns, rows) in their playfield are skipped.
const MIN_MARGIN: (i64, i64) = (6, 1);
/// A program is dense if less than this fraction of its formatted text is blank.
const DENSE_BLANK_FRACTION: f64 = 0.3;
/// `--list` prints the actions that take longer than this.
const SLOW_THRESHOLD: Duration = Duration::from_millis(100);
const PEER_INPUT: &[u8] = b"5\n3\n1\n2\n";

/// Refactor multi-row programs at random live cells, and compare runs before and after
#[derive(clap::Args)]
pub struct Args {
    #[arg(required = true)]
    directories: Vec<PathBuf>,
    /// Use the held-out half of the programs instead of the tuning half
    #[arg(long)]
    held_out: bool,
    /// Number of attempts of each action on each program
    #[arg(long, default_value_t = 4)]
    attempts: usize,
    /// Retry each action that lacks a proof, assuming a test made from the program's own output
    #[arg(long)]
    assume_tests: bool,
    /// Only the actions whose names contain one of these
    #[arg(long, default_value = "", value_delimiter = ',')]
    only: Vec<String>,
    /// Skip programs with fewer non-blank cells than this
    #[arg(long, default_value_t = 0)]
    min_cells: usize,
    /// Print each rejected or slow action, and the sizes after `shrink`
    #[arg(long)]
    list: bool,
    /// Also compare Befunge-93 under this command, such as "timeout 1 bef -q"
    #[arg(long)]
    peer_93: Option<String>,
    /// Also compare Funge-98 under this command, such as "timeout 1 cfunge -S"
    #[arg(long)]
    peer_98: Option<String>,
}

#[derive(Clone, Default)]
struct Statistics {
    attempt_count: usize,
    /// Attempts rejected because the analysis was incomplete or the program reads its layout.
    unproved_count: usize,
    success_count: usize,
    failure_count: usize,
    peer_run_count: usize,
    /// Recorded only for programs within 80x25 cells.
    durations: Vec<Duration>,
}

#[derive(Default)]
struct Report {
    stats_by_action: BTreeMap<(usize, bool), Statistics>,
    /// ln(size after `shrink` / size after `fmt`) of each dense and each sparse program.
    log_size_ratios: [Vec<f64>; 2],
    assumed: AssumedReport,
}

pub fn run(args: Args) -> crate::CommandResult {
    let (mut report, mut seen_texts) = (Report::default(), HashSet::new());
    for entry in args
        .directories
        .iter()
        .flat_map(|directory| walkdir::WalkDir::new(directory).sort_by_file_name())
    {
        let path = entry?.into_path();
        let Some(language) = Language::from_path(&path).filter(|_| path.is_file()) else {
            continue;
        };
        let text = Text::read(File::open(&path)?)?;
        let cell_count = text.bytes().iter().filter(|byte| !byte.is_ascii_whitespace()).count();
        if cell_count >= args.min_cells
            && is_held_out(&path) == args.held_out
            && seen_texts.insert(text.bytes().to_vec())
        {
            let (analysis, _) = lint_with_advised_dialect(Source::new(text, language));
            report.measure_program(
                &path,
                &funge_refactor::analyze(analysis.source().clone()),
                &args,
            )?;
        }
    }
    report.print();
    if args.assume_tests {
        report.assumed.print();
    }
    Ok(ExitCode::from(u8::from(
        report.stats_by_action.values().any(|stats| stats.failure_count > 0)
            || report.assumed.has_failures(),
    )))
}

impl Statistics {
    fn add(&mut self, other: &Self) {
        self.attempt_count += other.attempt_count;
        self.unproved_count += other.unproved_count;
        self.success_count += other.success_count;
        self.failure_count += other.failure_count;
        self.peer_run_count += other.peer_run_count;
        self.durations.extend(&other.durations);
    }

    fn print(mut self, kind: &str, language: &str) {
        self.durations.sort_unstable();
        let Self {
            attempt_count,
            unproved_count,
            success_count,
            failure_count,
            peer_run_count,
            durations,
        } = self;
        let [median, p99, max] = [50, 99, 100].map(|percent| {
            let index = (durations.len() * percent / 100).min(durations.len().saturating_sub(1));
            durations.get(index).copied().unwrap_or_default()
        });
        let [success_rate, proved_success_rate] = [attempt_count, attempt_count - unproved_count]
            .map(|total| 100 * success_count / total.max(1));
        println!(
            "| {kind} | {language} | {attempt_count} | {success_rate}% | {proved_success_rate}% | {failure_count} | {peer_run_count} | {median:.1?} | {p99:.1?} | {max:.1?} |"
        );
    }
}

impl Report {
    fn measure_program(
        &mut self,
        path: &Path,
        analysis: &Analysis,
        args: &Args,
    ) -> std::io::Result<()> {
        let (source, graph) = (analysis.source(), analysis.graph());
        let Some(extent) = source.extent().filter(|_| graph.len() >= MIN_NODE_COUNT) else {
            return Ok(());
        };
        let max_position = graph
            .nodes()
            .filter(|it| source.get_byte(it.1.position).is_some())
            .fold((0, 0), |max_position, (_, node)| {
                (node.position.x.max(max_position.0), node.position.y.max(max_position.1))
            });
        let has_margin = source.dialect().playfield.is_none_or(|it| {
            max_position.0 + MIN_MARGIN.0 < it.width.into()
                && max_position.1 + MIN_MARGIN.1 < it.height.into()
        });
        if max_position.1 == 0 || !has_margin || funge_lint::find_other_dialect(analysis).is_some()
        {
            return Ok(());
        }
        let is_98 = source.dialect().language.is_98();
        let peer = match source.dialect().language {
            Language::Befunge93 => args.peer_93.as_deref(),
            Language::Befunge98 => args.peer_98.as_deref(),
            // No peer supports these; `bef` would truncate the text and the cell values.
            Language::Befunge93Wide | Language::Unefunge | Language::Trefunge => None,
        };
        // Nondeterministic and nonterminating programs are not compared under the peer.
        let expected = peer
            .map(|peer| Ok::<_, std::io::Error>([run_peer(peer, source)?, run_peer(peer, source)?]))
            .transpose()?;
        let is_random = graph.nodes().any(|(_, node)| node.instructions().any(|it| it == b'?'));
        let expected = expected.and_then(|[first, second]| {
            first.filter(|it| !is_random && second.as_ref() == Some(it))
        });
        let baseline = std::cell::LazyCell::new(|| Baseline::new(source, MAX_STEPS));
        let mut unproved_actions = Vec::new();
        for (index, kind) in ACTION_KINDS
            .into_iter()
            .enumerate()
            .filter(|(_, kind)| args.only.iter().any(|it| kind.contains(it)))
        {
            let mut rng = fastrand::Rng::with_seed((index + source.bytes().len()) as u64);
            let attempt_count = if kind == "shrink" { 1 } else { args.attempts };
            for action in
                (0..attempt_count).filter_map(|_| generate_action(kind, analysis, &mut rng))
            {
                let (stats, start_time) =
                    (self.stats_by_action.entry((index, is_98)).or_default(), Instant::now());
                let result = funge_refactor::apply(analysis, &action, &[]);
                let elapsed = start_time.elapsed();
                stats.durations.extend((extent.max.x < 80 && extent.max.y < 25).then_some(elapsed));
                if args.list && elapsed > SLOW_THRESHOLD {
                    println!("{} slow: {action:?}: {elapsed:.0?}", path.display());
                }
                stats.attempt_count += 1;
                let refactored = result.as_ref().map_or(source, |it| &it.source);
                if let Err(error) = &result {
                    if matches!(error.kind, ErrorKind::Unproved(_) | ErrorKind::ObservesLayout) {
                        stats.unproved_count += 1;
                        unproved_actions.push((kind, action.clone()));
                    }
                    if args.list {
                        println!("{} {kind}: {action:?}: {error}", path.display());
                    }
                } else {
                    stats.success_count += 1;
                    let mut failure = baseline.compare_output(refactored).err();
                    if let Some((peer, expected)) = peer.zip(expected.as_ref()) {
                        stats.peer_run_count += 1;
                        failure = failure
                            .or((run_peer(peer, refactored)?.as_ref() != Some(expected))
                                .then(|| format!("output differs under {peer}")));
                    }
                    stats.failure_count += usize::from(failure.is_some());
                    failure.inspect(|failure| {
                        println!("FAILURE {} {action:?}: {failure}", path.display())
                    });
                }
                if action == Action::Shrink {
                    let [formatted_size, shrunk_size] = self.record_size_ratio(source, refactored);
                    if args.list {
                        println!(
                            "{} shrink: {shrunk_size} bytes, fmt {formatted_size}",
                            path.display()
                        );
                    }
                }
            }
        }
        if args.assume_tests {
            self.assumed.measure_program(path, analysis, &unproved_actions, args.list);
        }
        Ok(())
    }

    /// Returns the sizes in bytes after `fmt` and after `shrink`.
    fn record_size_ratio(&mut self, source: &Source, shrunk: &Source) -> [f64; 2] {
        let formatted = funge_fmt::format_source(
            source,
            funge_fmt::Options { strip_dead: true, compact: true },
        );
        let formatted = formatted.map_or(source.clone(), |it| it.source);
        // Exclude trailing whitespace and carriage returns from both sizes.
        let [formatted_size, shrunk_size] = [&formatted, shrunk].map(|it| {
            it.bytes().trim_ascii_end().iter().filter(|&&byte| byte != b'\r').count() as f64
        });
        let blank_count = formatted.bytes().iter().filter(|&&byte| byte == b' ').count() as f64;
        self.log_size_ratios[usize::from(blank_count >= DENSE_BLANK_FRACTION * formatted_size)]
            .push((shrunk_size.max(1.0) / formatted_size.max(1.0)).ln());
        [formatted_size, shrunk_size]
    }

    fn print(&self) {
        println!(
            "| Action | Language | Attempts | Succeeded | Where the analysis is complete | Changed behaviour | Run by the peer | Median | 99th percentile | Max |"
        );
        println!("|---|---|--:|--:|--:|--:|--:|--:|--:|--:|");
        for (index, kind) in ACTION_KINDS.into_iter().enumerate() {
            let mut total = Statistics::default();
            for (&(_, is_98), stats) in self.stats_by_action.range((index, false)..=(index, true)) {
                total.add(stats);
                stats.clone().print(kind, if is_98 { "Funge-98" } else { "Befunge-93" });
            }
            if total.attempt_count > 0 {
                total.print(kind, "both");
            }
        }
        for (name, log_size_ratios) in
            ["dense", "sparse"].into_iter().zip(&self.log_size_ratios).filter(|it| !it.1.is_empty())
        {
            let reduction_percent = 100.0
                * (1.0
                    - (log_size_ratios.iter().sum::<f64>() / log_size_ratios.len() as f64).exp());
            println!(
                "shrink output is smaller than that of fmt --strip-dead --compact by {reduction_percent:.1}% on {} {name} programs",
                log_size_ratios.len()
            );
        }
    }
}

/// Returns the standard output, or `None` if the exit status is not 0.
fn run_peer(command: &str, source: &Source) -> std::io::Result<Option<Vec<u8>>> {
    let (directory, mut input) = (tempfile::tempdir()?, tempfile::tempfile()?);
    let name = if source.dialect().language.is_98() { "program.b98" } else { "program.bf" };
    std::fs::write(directory.path().join(name), source.bytes())?;
    input.write_all(PEER_INPUT)?;
    input.rewind()?;
    let mut arguments = command.split_whitespace();
    let mut command = Command::new(arguments.next().unwrap_or_default());
    let output = command
        .args(arguments)
        .arg(name)
        .current_dir(directory.path())
        .stdin(input)
        .stderr(Stdio::null())
        .output()?;
    Ok(output.status.success().then_some(output.stdout))
}
