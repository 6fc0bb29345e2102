//! `funge diff`.

use std::path::{Path, PathBuf};

use funge_core::Text;
use funge_core::vm::Stop;
use funge_decompile::Line;
use funge_decompile::witness::{self, Outcome, Witness};
use miette::miette;
use similar::{Algorithm, ChangeTag};

use super::decompile::{Program, run_with_large_stack};
use crate::input::{self, DialectFlags, SourceLoader};
use crate::status;
use crate::terminal::{self, format_path};

const CONTEXT_LINE_COUNT: usize = 3;
/// The number of bytes of output shown on each side of the first difference.
const OUTPUT_CONTEXT_LENGTH: usize = 40;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  funge diff old.bf new.bf
  git config diff.funge.command 'funge diff --git --'

Exit status: 0 if the programs are proved equivalent, otherwise 1; 2 for an error.")]
pub struct Args {
    /// The old and the new program; `-` reads one from standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Take the arguments that git passes to a diff driver, and exit with 0 even for a difference
    #[arg(long)]
    git: bool,
    #[command(flatten)]
    dialect: DialectFlags,
}

pub fn run(args: Args) -> miette::Result<u8> {
    run_with_large_stack(move || {
        // Each side has the path that selects its settings, and the file with its text.
        let sides = match (&args.files[..], args.git) {
            ([old, new], false) if input::is_stdin(old) && input::is_stdin(new) => {
                return Err(miette!("only one program can be read from standard input"));
            }
            ([old, new], false) => [[old, old], [new, new]],
            ([path], true) => {
                let text = format!("{}: unmerged\n", format_path(path));
                return terminal::write_and_flush(terminal::stdout(), text.as_bytes())
                    .map(|()| status::SUCCESS);
            }
            ([path, old, _, _, new, _, _], true) => [[path, old], [path, new]],
            ([old_path, old, _, _, new, _, _, new_path, _], true) => {
                [[old_path, old], [new_path, new]]
            }
            (files, false) => {
                return Err(miette!("expected 2 files, OLD and NEW, but got {}", files.len()));
            }
            (files, true) => {
                return Err(miette!(
                    "`--git` expects 1, 7 or 9 arguments, but got {}",
                    files.len()
                ));
            }
        };
        let loader = SourceLoader::new(&args.dialect);
        let [old, new] = sides.map(|[path, file]| Program::new(&loader, path, read_side(file)?));
        let (is_equivalent, report) =
            compare_programs([&old?, &new?], sides.map(|side| format_path(side[0])));
        let prefix =
            if args.git && is_equivalent { format_path(sides[1][0]) + ": " } else { String::new() };
        terminal::write_and_flush(terminal::stdout(), (prefix + &report).as_bytes())?;
        Ok(if is_equivalent || args.git { status::SUCCESS } else { status::FINDINGS })
    })
}

/// Git names a missing side `/dev/null` on every platform.
fn read_side(file: &Path) -> miette::Result<Text> {
    match Text::decode("") {
        Ok(text) if file == Path::new("/dev/null") => Ok(text),
        _ => input::read_text(file),
    }
}

/// Whether the programs are proved equivalent, and the report.
fn compare_programs(programs: [&Program; 2], names: [String; 2]) -> (bool, String) {
    let sources = programs.map(Program::source);
    if sources[0].bytes() == sources[1].bytes() && sources[0].dialect() == sources[1].dialect() {
        return (true, "identical\n".into());
    }
    if funge_refactor::prove_equivalence(&programs[0].analysis, &programs[1].analysis).is_ok() {
        return (true, "layout only\n".into());
    }
    let hunks = format_hunks(&programs.map(Program::print_listing));
    let mut report = format!("--- {}\n+++ {}\n{hunks}", names[0], names[1]);
    if hunks.is_empty() {
        report += "the listings are the same\n";
    }
    report += &match witness::find_witness(sources, &programs.map(Program::list_inputs).concat()) {
        Some(witness) => format_witness(&witness),
        None => "not proved equivalent; found no input on which the programs differ\n".into(),
    };
    (false, report)
}

/// A unified diff of the code, with each line's old and new position. Comments are ignored.
fn format_hunks(listings: &[Vec<Line>; 2]) -> String {
    let is_code = |&(index, line): &(usize, &Line)| {
        index == 0 || !line.code.is_empty() && !line.code.starts_with("//")
    };
    let [old, new] = listings
        .each_ref()
        .map(|lines| Vec::from_iter(lines.iter().enumerate().filter(is_code).map(|it| it.1)));
    let [old_keys, new_keys] =
        [&old, &new].map(|lines| Vec::from_iter(lines.iter().map(|it| (&it.code, &it.assumption))));
    let operations = similar::capture_diff_slices(Algorithm::Patience, &old_keys, &new_keys);
    let mut text = String::new();
    for group in similar::group_diff_ops(operations, CONTEXT_LINE_COUNT) {
        text += "@@\n";
        for change in
            group.iter().flat_map(|operation| operation.iter_changes(&old_keys, &new_keys))
        {
            let lines =
                [change.old_index().map(|it| old[it]), change.new_index().map(|it| new[it])];
            let positions =
                lines.map(|line| line?.position).into_iter().flatten().map(|it| it.to_string());
            let mut notes = Vec::from_iter(positions).join(" -> ");
            let Some(line) = lines[1].or(lines[0]) else { continue };
            notes.extend(line.assumption.iter().map(|it| format!("  ASSUMED: {it}")));
            let sign = match change.tag() {
                ChangeTag::Equal => ' ',
                ChangeTag::Delete => '-',
                ChangeTag::Insert => '+',
            };
            text += &match notes.is_empty() {
                true => format!("{sign}{}\n", line.format_code()),
                false => format!("{sign}{:<47} // {notes}\n", line.format_code()),
            };
        }
    }
    text
}

fn format_witness(Witness { input, outcomes }: &Witness) -> String {
    let common_length =
        outcomes[0].output.iter().zip(&outcomes[1].output).take_while(|(a, b)| a == b).count();
    let [old, new] = outcomes.each_ref().map(|Outcome { output, stop }| {
        let start = common_length.saturating_sub(OUTPUT_CONTEXT_LENGTH);
        let end = output.len().min(common_length + OUTPUT_CONTEXT_LENGTH);
        let [prefix, suffix] =
            [start > 0, end < output.len()].map(|it| if it { "..." } else { "" });
        let ending = match stop {
            Stop::Exited(status) => format!("exits with {status}"),
            Stop::NoInstruction => "hangs".into(),
            _ => "reaches a limit of the trial run".into(),
        };
        format!("prints {prefix}\"{}\"{suffix} and {ending}", output[start..end].escape_ascii())
    });
    format!(
        "the programs differ on the input \"{}\"\n  old: {old}\n  new: {new}\n",
        input.escape_ascii()
    )
}
