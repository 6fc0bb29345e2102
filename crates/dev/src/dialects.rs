//! Infers the dialect of real programs, and checks that none without a finding changes its output.

use std::path::PathBuf;
use std::process::ExitCode;

use funge_core::vm::host::MemoryHost;
use funge_core::vm::{Options, Stop};
use funge_core::{DialectChoice, Language, Source, Text, Vm, analysis};
use funge_dialect::{Screening, infer_dialect};
use funge_lint::Selector;

const MAX_STEPS: u64 = 3_000_000;
const INPUT: &str = "9\n4\n5\nhello\n";

/// Print the inferred dialect of every program with a Befunge-93 extension in a directory
#[derive(clap::Args)]
pub struct Args {
    directory: PathBuf,
}

pub fn run(args: Args) -> crate::CommandResult {
    let (mut program_count, mut switch_count, mut unreported_count) = (0, 0, 0);
    for entry in walkdir::WalkDir::new(&args.directory).sort_by_file_name() {
        let path = entry?.into_path();
        if Language::from_path(&path) != Some(Language::Befunge93) || !path.is_file() {
            continue;
        }
        let text = Text::read(std::fs::File::open(&path)?)?;
        let strict_source = Source::new(text.clone(), Language::Befunge93);
        let inferred = infer_dialect(text, DialectChoice::default(), Screening::Full, Vec::new);
        let reason = inferred.evidence().map_or_else(String::new, |it| it.kind.to_string());
        let is_unreported =
            inferred.evidence().is_some() && is_unreported_change(strict_source, &inferred);
        let warning = if is_unreported { "\tCHANGED WITHOUT A FINDING" } else { "" };
        println!("{}\t{}\t{reason}{warning}", path.display(), inferred.dialect().language);
        program_count += 1;
        switch_count += usize::from(inferred.evidence().is_some());
        unreported_count += usize::from(is_unreported);
    }
    println!(
        "{program_count} programs, {switch_count} inferred, {unreported_count} changed without a finding"
    );
    Ok(ExitCode::from(u8::from(unreported_count > 0)))
}

/// Whether `strict_source` (dialect `93`) has no finding but runs differently from `inferred`.
fn is_unreported_change(strict_source: Source, inferred: &Source) -> bool {
    let analysis = analysis::analyze(strict_source, &Default::default());
    funge_lint::check(&analysis, Selector::Default.to_rule_set()).is_empty()
        && run_program(analysis.source()) != run_program(inferred)
}

fn run_program(source: &Source) -> (Stop, Vec<u8>) {
    let mut host = MemoryHost::with_input(INPUT);
    let stop =
        Vm::new(source, Options { max_steps: MAX_STEPS, ..Options::default() }).run(&mut host);
    (stop, host.output)
}
