//! `funge completions`.

use clap::builder::PossibleValuesParser;
use clap::{Arg, CommandFactory};
use clap_complete::Shell;
use funge_core::syntax::dialect::{CellType, DivZero, Language, NumberLineEnd, WordType};
use funge_lint::Selector;

use crate::cli::Cli;
use crate::{status, terminal};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  funge completions bash > ~/.local/share/bash-completion/completions/funge
  funge completions zsh > ~/.zfunc/_funge
  funge completions fish > ~/.config/fish/completions/funge.fish")]
pub struct Args {
    /// The shell that will run the script
    shell: Shell,
}

pub fn run(args: Args) -> miette::Result<u8> {
    let mut command = Cli::command();
    command.build();
    let mut command = command.mut_subcommands(|command| command.mut_args(with_possible_values));
    // `clap_complete::generate` panics on a write error such as a broken pipe, so buffer first.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut command, "funge", &mut script);
    terminal::write_and_flush(std::io::stdout(), &script)?;
    Ok(status::SUCCESS)
}

/// These arguments use `FromStr` for better error messages, so clap does not know their values.
fn with_possible_values(argument: Arg) -> Arg {
    let names: Vec<&str> = match argument.get_id().as_str() {
        "dialect" => Language::ALL.iter().map(|it| it.name()).collect(),
        "cell" => CellType::ALL.iter().map(|it| it.name()).collect(),
        "word" => WordType::ALL.iter().map(|it| it.name()).collect(),
        "number_line_end" => NumberLineEnd::NAMES.to_vec(),
        "div_zero" => DivZero::ALL.iter().map(|it| it.name()).collect(),
        "rule" | "select" | "extend_select" | "ignore" => {
            Selector::iter_all().map(Selector::name).collect()
        }
        _ => return argument,
    };
    argument.value_parser(PossibleValuesParser::new(names))
}
