//! `funge test`.

mod case;
mod coverage;
mod diagnosis;
mod discovery;
mod expectation;
mod external_interpreter;
mod interrupt;
mod json;
mod repair;

use std::collections::HashSet;
use std::fmt::Write;
use std::path::{Path, PathBuf};

use anstyle::AnsiColor;
use funge_core::syntax::text::format_count;
use funge_core::vm::Options;
use rayon::prelude::*;

use crate::input::{self, DialectFlags, SourceLoader};
use crate::parallel::map_parallel;
use crate::run_flags::RunFlags;
use crate::terminal::{self, format_path, write_and_flush};
use crate::{status, writer};
use case::{TestOutcome, Verdict};
use coverage::{Coverage, HitCounter};
use discovery::Suite;
use external_interpreter::ExternalInterpreter;
use repair::RepairReport;

const DEFAULT_MAX_STEPS: u64 = 1_000_000_000;

/// Run programs and compare their output with NAME.out
#[derive(clap::Args)]
#[command(
    mut_arg("seed", |seed| seed.default_value("0")),
    mut_arg("max_steps", |steps| steps.help(format!(
        "Fail a test after this many instructions [default: max-steps in funge.toml, or {DEFAULT_MAX_STEPS}]"
    ))),
    after_help = "\
Examples:
  funge test
  funge test --bless isqrt.bf
  funge test --repair --diff isqrt.bf
  funge test --coverage examples
  funge test --against cfunge

A test is NAME.out beside the program NAME.bf, with its input in NAME.in if it needs any,
and its exit status in NAME.status unless that is 0. NAME.expected serves as NAME.out.
Further tests of the same program are NAME.CASE.out, NAME.CASE.in and NAME.CASE.status."
)]
pub struct Args {
    /// Programs and directories [default: .]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Record the actual results as expected; creates tests for a PATH that has none
    #[arg(long)]
    bless: bool,
    /// Search for a small edit that makes a failing program pass all of its tests, and apply it
    #[arg(long, conflicts_with_all = ["bless", "coverage", "against"])]
    repair: bool,
    /// With --repair, write nothing and print a diff of the edit
    #[arg(long, requires = "repair", conflicts_with = "format")]
    diff: bool,
    /// The step budget of --repair for each program
    #[arg(long, value_name = "N", requires = "repair", default_value_t = funge_repair::search::DEFAULT_BUDGET)]
    repair_steps: u64,
    /// List the tests without running them
    #[arg(long, conflicts_with_all = ["bless", "coverage", "against", "repair"])]
    list: bool,
    /// The output format
    #[arg(long, value_enum, default_value_t = Format::Human, conflicts_with_all = ["coverage", "against"])]
    format: Format,
    /// Show the reachable cells that no test ran, and write an lcov file
    #[arg(long)]
    coverage: bool,
    /// The output file of --coverage [default: lcov.info]
    #[arg(long, value_name = "FILE", requires = "coverage")]
    lcov: Option<PathBuf>,
    /// Use NAME.in and NAME.out byte for byte, including CRLFs and byte-order marks
    #[arg(long)]
    exact: bool,
    /// Run the tests on this interpreter too; the program's path is appended, or replaces `{}`
    #[arg(long, value_name = "COMMAND")]
    against: Vec<ExternalInterpreter>,
    /// The timeout per test for --against
    #[arg(long, value_name = "SECONDS", default_value_t = 60, requires = "against")]
    against_timeout: u32,
    /// Use only the interpreter
    #[arg(long)]
    no_jit: bool,
    #[command(flatten)]
    dialect: DialectFlags,
    #[command(flatten)]
    flags: RunFlags,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    Human,
    /// One JSON object per line
    Json,
}

#[derive(Default)]
struct SuiteOutcome {
    cases: Vec<miette::Result<TestOutcome>>,
    coverage: Option<Coverage>,
    /// The options of the tests, if one has failed on funge and a repair may be searched for.
    repair_options: Option<Options>,
    suggestion: Option<RepairReport>,
}

pub fn run(args: Args) -> miette::Result<u8> {
    let loader = SourceLoader::new(&args.dialect);
    let discovered = loader.find_programs(&args.paths);
    let suites = discovery::find_suites(&discovered.files, &args.paths, args.bless);
    if args.list {
        list_tests(&suites, args.format)?;
        return Ok(if discovered.has_failed { status::ERROR } else { status::SUCCESS });
    }
    if discovered.files.is_empty() && !discovered.has_failed {
        miette::bail!("found no tests, and no programs to test");
    }
    if suites.is_empty() && !discovered.has_failed {
        miette::bail!(
            help = "put the expected output in NAME.out beside a program, or record it with `funge test --bless`",
            "found no tests"
        );
    }
    let mut verdicts = Vec::new();
    let mut coverages = Vec::new();
    let mut reported_errors = HashSet::new();
    let outcomes = map_parallel(&suites, |suite| run_suite(suite, &loader, &args));
    for (suite, outcome) in suites.iter().zip(outcomes) {
        // A missing interpreter causes the same error for every test, so report it once.
        let mut report_error = |report: miette::Report| {
            if reported_errors.insert(report.to_string()) {
                terminal::report_error(&report);
            }
        };
        coverages.extend(outcome.coverage);
        let first_index = verdicts.len();
        for case in outcome.cases.into_iter().filter_map(|it| it.map_err(&mut report_error).ok()) {
            match args.format {
                Format::Human => write_report(&case.report, &args)?,
                Format::Json => json::write_record(&json::describe_outcome(&suite.program, &case))?,
            }
            verdicts.push(case.verdict);
        }
        let repair = outcome.repair_options.filter(|_| args.repair && !interrupt::is_interrupted());
        let repair = repair.and_then(|options| {
            repair::repair_program(suite, &loader, &options, &args).map_err(report_error).ok()
        });
        let Some(RepairReport { text, is_applied }) = repair.or(outcome.suggestion) else {
            continue;
        };
        match args.format {
            Format::Human => write_report(&text, &args)?,
            Format::Json => {
                json::write_record(&json::describe_repair(&suite.program, &text, is_applied))?
            }
        }
        for verdict in verdicts[first_index..].iter_mut().filter(|it| **it == Verdict::Failed) {
            *verdict = if is_applied { Verdict::Repaired } else { Verdict::Failed };
        }
    }
    if !coverages.is_empty() {
        write_and_flush(terminal::stdout(), coverage::format_report(&coverages).as_bytes())?;
        let lcov = coverage::format_lcov(&coverages);
        match &args.lcov {
            // An explicit path may be a pipe, which cannot be replaced by a rename.
            Some(path) => writer::with_write_context(path, std::fs::write(path, lcov))?,
            None => {
                let path = Path::new("lcov.info");
                writer::with_write_context(
                    path,
                    funge_project::check_link_target(path, Path::new(".")),
                )?;
                writer::write_files(&[(path, Some(lcov.as_bytes()))])?;
            }
        }
    }
    if !verdicts.is_empty() && args.format == Format::Human {
        write_report(&format_summary(&verdicts), &args)?;
    }
    if let untested_count @ 1.. = discovered.files.len() - suites.len()
        && args.bless
    {
        let programs = format_count(untested_count, "program");
        let message = format!("skipped {programs} without tests; pass one explicitly to bless it");
        terminal::print_message("note", AnsiColor::Cyan, message);
    }
    Ok(if interrupt::is_interrupted() {
        interrupt::EXIT_STATUS
    } else if discovered.has_failed || !reported_errors.is_empty() {
        status::ERROR
    } else if verdicts.contains(&Verdict::Failed) {
        status::FINDINGS
    } else {
        status::SUCCESS
    })
}

/// With `--diff`, standard output is reserved for the patch.
fn write_report(text: &str, args: &Args) -> miette::Result<()> {
    match args.diff {
        true => write_and_flush(terminal::stderr(), text.as_bytes()),
        false => write_and_flush(terminal::stdout(), text.as_bytes()),
    }
}

fn list_tests(suites: &[Suite], format: Format) -> miette::Result<()> {
    for Suite { program, expectations, .. } in suites {
        for path in expectations {
            match format {
                Format::Json => json::write_record(&json::describe_test(program, path))?,
                Format::Human => {
                    let line = case::format_test_name(program, path) + "\n";
                    write_and_flush(terminal::stdout(), line.as_bytes())?
                }
            }
        }
    }
    Ok(())
}

fn run_suite(suite: &Suite, loader: &SourceLoader, args: &Args) -> SuiteOutcome {
    let create_failure = |report| SuiteOutcome { cases: vec![Err(report)], ..Default::default() };
    let source = match loader.load_source(&suite.program) {
        Ok(source) => source,
        Err(report) => return create_failure(report),
    };
    let max_steps = match loader.get_settings(&suite.program) {
        Ok(settings) => args.flags.max_steps.or(settings.max_steps).unwrap_or(DEFAULT_MAX_STEPS),
        Err(report) => return create_failure(report),
    };
    input::report_inference(&suite.program, &source);
    if suite.expectations.is_empty() {
        let name = format_path(&suite.program);
        let expected_path = format_path(&suite.program.with_extension("out"));
        return create_failure(miette::miette!(
            help = "run with --bless to record its current output",
            "{name} has no test: {expected_path} does not exist"
        ));
    }
    let run = |expected_path: &PathBuf, hit_counter: Option<&mut HitCounter<'_>>| {
        case::run_case(suite, &source, expected_path, hit_counter, max_steps, args)
    };
    let mut outcome = SuiteOutcome::default();
    if args.coverage {
        let mut hit_counter = HitCounter::new(&source);
        let paths = suite.expectations.iter();
        outcome.cases = paths.flat_map(|path| run(path, Some(&mut hit_counter))).collect();
        outcome.coverage = Some(hit_counter.compute_coverage(&suite.program));
    } else {
        outcome.cases = suite.expectations.par_iter().flat_map(|path| run(path, None)).collect();
    }
    let is_failure = |case: &TestOutcome| case.verdict == Verdict::Failed && !case.is_external;
    if outcome.cases.iter().flatten().any(is_failure) && !args.bless {
        let options = Options { max_steps, ..args.flags.to_vm_options(&suite.program, &[]) };
        match args.repair {
            true => outcome.repair_options = Some(options),
            false => outcome.suggestion = repair::suggest_repair(suite, &source, &options, args),
        }
    }
    outcome
}

fn format_summary(verdicts: &[Verdict]) -> String {
    let count_verdicts = |expected| verdicts.iter().filter(|&&verdict| verdict == expected).count();
    let failed_count = count_verdicts(Verdict::Failed);
    let mut counts = format!("{} passed, {failed_count} failed", count_verdicts(Verdict::Passed));
    for (verdict, label) in [
        (Verdict::Repaired, "repaired"),
        (Verdict::Blessed, "blessed"),
        (Verdict::Skipped, "skipped"),
    ] {
        if let verdict_count @ 1.. = count_verdicts(verdict) {
            _ = write!(counts, ", {verdict_count} {label}");
        }
    }
    let style =
        if failed_count > 0 { AnsiColor::Red } else { AnsiColor::Green }.on_default().bold();
    format!("\n{style}{counts}{style:#}\n")
}
