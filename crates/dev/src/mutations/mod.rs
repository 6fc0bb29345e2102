//! `funge-dev mutations`: mutation testing of the linter.
//!
//! Each mutant has one mutation of a working program. Mutants with unchanged behaviour are
//! discarded; the rest are detected if a default rule reports a finding. File names split the
//! programs into a tuning set and a held-out set, from which the manual's figures come.

mod behaviour;
pub mod operator;

use std::collections::{BTreeMap, HashSet};
use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use funge_core::analysis::{self, Analysis};
use funge_core::{Language, Source, Text};
use funge_lint::{Applicability, Diagnostic, Rule, Selector, TestCase};

use behaviour::Behaviour;
use operator::{Mutant, MutationOperator};

/// Candidates generated per requested mutant, since some are equivalent to the original.
const ATTEMPTS_PER_MUTANT: usize = 4;
/// Programs that execute fewer cells are single-instruction tests, and are skipped.
const MIN_VISITED_CELLS: usize = 12;

/// Mutate working programs, and count the mutants that the linter detects
#[derive(clap::Args)]
pub struct Args {
    #[arg(required = true)]
    directories: Vec<PathBuf>,
    /// Use the held-out half of the programs, and print only totals
    #[arg(long)]
    held_out: bool,
    /// Give each program and its mutants a test for each fixed input on which the program exits,
    /// and skip the programs that have none
    #[arg(long)]
    with_tests: bool,
    /// Maximum number of mutants per operator and program
    #[arg(long, default_value_t = 2)]
    mutants: usize,
    /// Save undetected mutants in this directory, and list the findings in unmutated programs
    #[arg(long, value_name = "DIRECTORY", conflicts_with = "held_out")]
    misses: Option<PathBuf>,
}

#[derive(Default)]
struct Statistics {
    program_count: usize,
    flagged_count: usize,
    scores: BTreeMap<MutationOperator, Score>,
    /// Number of mutants that each rule detects.
    detections_by_rule: BTreeMap<Rule, usize>,
}

#[derive(Clone, Copy, Default)]
struct Score {
    mutant_count: usize,
    detected_count: usize,
    localized_count: usize,
    fixable_count: usize,
    repaired_count: usize,
}

pub fn run(args: Args) -> crate::CommandResult {
    let mut stats_by_language: [Statistics; 2] = Default::default();
    let mut seen_texts = HashSet::new();
    let walk_directory = |directory| walkdir::WalkDir::new(directory).sort_by_file_name();
    for entry in args.directories.iter().flat_map(walk_directory) {
        let path = entry?.into_path();
        let Some(language) = Language::from_path(&path).filter(|_| path.is_file()) else {
            continue;
        };
        let text = Text::read(File::open(&path)?)?;
        let is_new =
            seen_texts.insert(Vec::from_iter(text.bytes().iter().copied().filter(|&it| it > b' ')));
        if is_new && is_held_out(&path) == args.held_out {
            mutate_program(&path, Source::new(text, language), &args, &mut stats_by_language)?;
        }
    }
    for (name, stats) in ["Befunge-93", "Funge-98"].into_iter().zip(&stats_by_language) {
        stats.print(name);
    }
    Ok(ExitCode::SUCCESS)
}

/// Splits by a hash of the file stem, so that variants such as `beer3` and `beer6` share a set.
pub fn is_held_out(path: &Path) -> bool {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
    let base_name = stem.strip_suffix(|last: char| last.is_ascii_digit()).unwrap_or(&stem);
    base_name.bytes().map(usize::from).sum::<usize>() % 2 == 1
}

fn mutate_program(
    path: &Path,
    source: Source,
    args: &Args,
    stats_by_language: &mut [Statistics; 2],
) -> std::io::Result<()> {
    let (analysis, mut findings) = lint_with_advised_dialect(source);
    let source = analysis.source();
    let Some(behaviour) =
        Behaviour::record(source).filter(|it| it.visits.len() >= MIN_VISITED_CELLS)
    else {
        return Ok(());
    };
    let tests = if args.with_tests { behaviour.to_tests() } else { Vec::new() };
    if args.with_tests {
        if tests.is_empty() {
            return Ok(());
        }
        findings = lint_analysis(&analysis, &tests);
    }
    let stats = &mut stats_by_language[usize::from(source.dialect().language.is_98())];
    stats.program_count += 1;
    stats.flagged_count += usize::from(!findings.is_empty());
    for finding in findings.iter().filter(|_| args.misses.is_some()) {
        println!("{} {}: {}: {}", path.display(), finding.position, finding.rule, finding.message);
    }
    // Skip programs that already have findings: detection could not be attributed to the mutation.
    let mut rng = fastrand::Rng::with_seed(source.bytes().iter().copied().map(u64::from).sum());
    for operator in MutationOperator::ALL.into_iter().filter(|_| findings.is_empty()) {
        let candidates = operator
            .generate_mutants(source, &behaviour.visits, &mut rng)
            .take(ATTEMPTS_PER_MUTANT * args.mutants);
        for mutant in
            candidates.filter(|it| !behaviour.is_preserved_by(&it.source)).take(args.mutants)
        {
            if !stats.record_mutant(operator, &mutant, &behaviour, &tests)
                && let Some(directory) = &args.misses
            {
                save_mutant(directory, path, operator, &mutant)?;
            }
        }
    }
    Ok(())
}

/// Lints `source`, and lints it again in the advised dialect if a finding advises one.
pub fn lint_with_advised_dialect(source: Source) -> (Analysis, Vec<Diagnostic>) {
    let (analysis, findings) = lint_source(source, &[]);
    match findings.iter().find_map(Diagnostic::get_suggested_language) {
        Some(language) => lint_source(Source::new(analysis.source().text().clone(), language), &[]),
        None => (analysis, findings),
    }
}

fn lint_source(source: Source, tests: &[TestCase]) -> (Analysis, Vec<Diagnostic>) {
    let analysis = analysis::analyze(source, &analysis::Options::default());
    let findings = lint_analysis(&analysis, tests);
    (analysis, findings)
}

fn lint_analysis(analysis: &Analysis, tests: &[TestCase]) -> Vec<Diagnostic> {
    funge_lint::check_with_tests(analysis, Selector::Default.to_rule_set(), &[], tests)
}

fn save_mutant(
    directory: &Path,
    original_path: &Path,
    operator: MutationOperator,
    mutant: &Mutant,
) -> std::io::Result<()> {
    let stem = original_path.file_stem().unwrap_or_default().to_string_lossy();
    let extension = if mutant.source.dialect().language.is_98() { "b98" } else { "bf" };
    let name = format!("{operator:?}-{stem}-{}-{}.{extension}", mutant.site.x, mutant.site.y);
    std::fs::create_dir_all(directory)?;
    std::fs::write(directory.join(name), mutant.source.bytes())
}

impl Statistics {
    /// Returns whether the linter detects `mutant`.
    fn record_mutant(
        &mut self,
        operator: MutationOperator,
        mutant: &Mutant,
        behaviour: &Behaviour,
        tests: &[TestCase],
    ) -> bool {
        let source = &mutant.source;
        let (_, findings) = lint_source(source.clone(), tests);
        let mut positions = findings.iter().flat_map(|finding| {
            finding.related.iter().map(|it| it.position).chain([finding.position])
        });
        let edits = findings.iter().find_map(|finding| {
            funge_lint::compute_fix_edits(
                source,
                finding,
                Default::default(),
                Applicability::Unsafe,
            )
        });
        let fixed =
            edits.and_then(|it| Text::decode(funge_lint::apply_edits(source.bytes(), it)).ok());
        let fixed = fixed.map(|text| Source::new(text, source.dialect()));
        let is_repaired = fixed.as_ref().is_some_and(|fixed| behaviour.is_preserved_by(fixed));
        self.scores.entry(operator).or_default().add(Score {
            mutant_count: 1,
            detected_count: usize::from(!findings.is_empty()),
            localized_count: usize::from(
                positions.any(|position| operator.is_localized(mutant.site, position)),
            ),
            fixable_count: usize::from(fixed.is_some()),
            repaired_count: usize::from(is_repaired),
        });
        for rule in findings.iter().map(|it| it.rule).collect::<HashSet<_>>() {
            *self.detections_by_rule.entry(rule).or_default() += 1;
        }
        !findings.is_empty()
    }

    fn print(&self, language: &str) {
        let flagged_percent = format_percent(self.flagged_count, self.program_count);
        println!(
            "\n{language}: {} working programs, {} with a finding ({flagged_percent})\n",
            self.program_count, self.flagged_count
        );
        println!(
            "| Operator | Mutants | Detected | Localized | With a fix | Repaired |\n|---|--:|--:|--:|--:|--:|"
        );
        let mut total = Score::default();
        for (operator, &score) in &self.scores {
            score.print(operator.name());
            total.add(score);
        }
        total.print("all");
        let rule_counts = Vec::from_iter(
            self.detections_by_rule.iter().map(|(rule, count)| format!("{rule} {count}")),
        );
        println!("\nDetected by: {}", rule_counts.join(", "));
    }
}

impl Score {
    fn add(&mut self, other: Self) {
        self.mutant_count += other.mutant_count;
        self.detected_count += other.detected_count;
        self.localized_count += other.localized_count;
        self.fixable_count += other.fixable_count;
        self.repaired_count += other.repaired_count;
    }

    fn print(self, name: &str) {
        let counts =
            [self.detected_count, self.localized_count, self.fixable_count, self.repaired_count];
        println!(
            "| {name} | {} | {} |",
            self.mutant_count,
            counts.map(|it| format_percent(it, self.mutant_count)).join(" | ")
        );
    }
}

fn format_percent(count: usize, total: usize) -> String {
    format!("{:.1}%", 100.0 * count as f64 / total.max(1) as f64)
}
