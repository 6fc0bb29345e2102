//! `funge check`.

mod directory_dialects;
mod edits;
mod excerpt;
mod file;
mod human;
mod lines;
mod record;
mod sarif;
mod statistics;
mod summary;
mod watch;

use std::io::{self, Write};
use std::path::PathBuf;

use funge_lint::Selector;
use funge_lint::Severity;

use crate::input::{self, DialectFlags, DiscoveryResult, SourceLoader};
use crate::parallel::map_parallel;
use crate::{status, terminal};
use file::{CheckOutcome, FileReport};
use summary::Summary;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  funge check
  funge check --hints life.bf
  funge check --extend-select portability --ignore exceeds-playfield src
  funge check --format sarif > funge.sarif
  funge check --statistics
  funge check --add-allows
  funge check --fix --unsafe-fixes pasted.bf

The exit status is 1 if there are findings, and 2 if something could not be checked.
`funge explain` lists the rules.")]
pub struct Args {
    /// Files and directories; `-` is standard input [default: .]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The output format
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// The minimum severity that causes exit status 1
    #[arg(long, value_enum, default_value_t, value_name = "LEVEL")]
    fail_on: FailOn,
    /// Apply the fixes that are proved to preserve behaviour
    #[arg(long)]
    fix: bool,
    /// With --fix, also apply fixes that change behaviour to what was probably intended
    #[arg(long, requires = "fix")]
    unsafe_fixes: bool,
    /// Suppress each current finding at its cells, in funge.toml, so that only new ones fail
    #[arg(long, conflicts_with_all = ["fix", "watch"])]
    add_allows: bool,
    /// Count the findings of each rule instead of showing them
    #[arg(long)]
    statistics: bool,
    /// Check again whenever a file changes
    #[arg(long, short, conflicts_with = "fix")]
    watch: bool,
    /// The path to assume for standard input, for its dialect, its settings and its findings
    #[arg(long, value_name = "PATH")]
    stdin_filename: Option<PathBuf>,
    /// Skip the files that funge.toml excludes even when they are passed as arguments
    #[arg(long)]
    force_exclude: bool,
    #[command(flatten)]
    rules: RuleFlags,
    #[command(flatten)]
    dialect: DialectFlags,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Rules")]
struct RuleFlags {
    /// Run only these rules and groups (default, hints, portability, all)
    #[arg(long, value_name = "RULE", value_delimiter = ',')]
    select: Option<Vec<Selector>>,
    /// Run these rules and groups too
    #[arg(long, value_name = "RULE", value_delimiter = ',')]
    extend_select: Vec<Selector>,
    /// Disable these rules and groups
    #[arg(long, value_name = "RULE", value_delimiter = ',')]
    ignore: Vec<Selector>,
    /// Show hints too
    #[arg(long)]
    hints: bool,
}

#[derive(clap::ValueEnum, Clone, Copy, Default, PartialEq, Eq)]
enum Format {
    #[default]
    Human,
    Concise,
    Json,
    Sarif,
    Github,
}

#[derive(clap::ValueEnum, Clone, Copy, Default)]
enum FailOn {
    Error,
    #[default]
    Warning,
    Never,
}

pub fn run(args: Args) -> miette::Result<u8> {
    if (args.fix || args.watch || args.add_allows)
        && args.paths.iter().any(|path| input::is_stdin(path))
    {
        miette::bail!("--fix, --add-allows and --watch need files, not standard input");
    }
    if args.statistics && matches!(args.format, Format::Sarif | Format::Github) {
        miette::bail!("--statistics cannot be used with --format sarif or --format github");
    }
    if args.watch {
        return watch::run(&args);
    }
    if args.fix && args.unsafe_fixes && args.dialect.to_dialect_choice() == Default::default() {
        let paths = if args.paths.is_empty() { vec![".".into()] } else { args.paths.clone() };
        let directories = paths.into_iter().filter(|path| path.is_dir());
        directory_dialects::pin_dialects(directories, &SourceLoader::new(&args.dialect))?;
    }
    let loader = SourceLoader::new(&args.dialect);
    let discovery = loader.find_programs(&args.paths);
    let (summary, write_result) = check_files(&args, &loader, &discovery);
    terminal::check_stdout_open(write_result)?;
    let min_severity = match args.fail_on {
        FailOn::Error => Some(Severity::Error),
        FailOn::Warning => Some(Severity::Warning),
        FailOn::Never => None,
    };
    Ok(match min_severity {
        _ if summary.has_failed => status::ERROR,
        Some(min_severity) if summary.get_max_severity() >= Some(min_severity) => status::FINDINGS,
        _ => status::SUCCESS,
    })
}

fn check_files(
    args: &Args,
    loader: &SourceLoader,
    discovery: &DiscoveryResult,
) -> (Summary, io::Result<()>) {
    let mut summary = Summary::new(discovery.has_failed);
    let request = args.get_edit_request();
    let mut outcomes =
        map_parallel(&discovery.files, |path| file::check_file(path, loader, args, request));
    let edited = outcomes.iter().enumerate().filter_map(|(index, outcome)| match outcome {
        Ok(CheckOutcome::Edited(pending)) => Some((index, &**pending)),
        _ => None,
    });
    let (indices, changes): (Vec<usize>, Vec<_>) = edited.unzip();
    if !changes.is_empty() {
        edits::commit_edits(&changes, args, &mut summary);
        // The old loader has cached the configurations.
        let loader = SourceLoader::new(&args.dialect);
        let recheck_file =
            |&index: &usize| file::check_file(&discovery.files[index], &loader, args, None);
        for (&index, outcome) in indices.iter().zip(map_parallel(&indices, recheck_file)) {
            outcomes[index] = outcome;
        }
    }
    let mut reports = Vec::new();
    for outcome in outcomes {
        match outcome {
            Ok(CheckOutcome::Checked(report)) => summary.add_report(reports.push_mut(*report)),
            Ok(CheckOutcome::Excluded | CheckOutcome::Edited(_)) => {}
            Err(error) => {
                terminal::report_error(&error);
                summary.has_failed = true;
            }
        }
    }
    if discovery.has_searched_directory {
        loader.report_unmatched_sections();
    }
    let write_result = print_reports(&reports, args, summary.has_failed);
    if write_result.is_ok() && !matches!(args.format, Format::Json | Format::Sarif) {
        _ = write!(terminal::stderr(), "{summary}");
    }
    (summary, write_result)
}

fn print_reports(reports: &[FileReport], args: &Args, has_failed: bool) -> io::Result<()> {
    let mut out: Box<dyn Write> = match args.format {
        Format::Json | Format::Sarif => Box::new(io::BufWriter::new(io::stdout().lock())),
        _ => Box::new(terminal::stdout()),
    };
    let mut records = reports.iter().flat_map(|report| &report.records);
    match args.format {
        Format::Json if args.statistics => {
            print_json(&mut out, &statistics::count_findings(reports))?
        }
        _ if args.statistics => {
            statistics::write_table(&mut out, &statistics::count_findings(reports))?
        }
        Format::Human => {
            reports.iter().try_for_each(|report| out.write_all(&report.rendered_findings))?
        }
        Format::Concise => records.try_for_each(|record| lines::write_concise(&mut out, record))?,
        Format::Github => {
            records.try_for_each(|record| lines::write_github(&mut out, record))?;
            let mut unchecked = reports.iter().filter_map(|report| report.unchecked.as_ref());
            unchecked.try_for_each(|report| lines::write_github_unchecked(&mut out, report))?
        }
        Format::Json => print_json(&mut out, &records.collect::<Vec<_>>())?,
        Format::Sarif => print_json(&mut out, &sarif::create_log(reports, has_failed))?,
    }
    out.flush()
}

fn print_json(out: &mut impl Write, value: &impl serde::Serialize) -> io::Result<()> {
    serde_json::to_writer_pretty(&mut *out, value)?;
    writeln!(out)
}
