//! Corpus checks and benchmarks for funge's developers.

mod corpus;
mod debugging;
mod dialects;
mod editing;
mod memory;
mod mutations;
mod peers;
mod refactor;
mod refactor_assumed;
mod reformat;
mod repairs;
#[cfg(target_os = "linux")]
mod scale;

use std::process::ExitCode;

use clap::Parser;

type CommandResult = Result<ExitCode, Box<dyn std::error::Error>>;

#[derive(Parser)]
#[command(name = "funge-dev")]
enum Command {
    Corpus(corpus::Args),
    Debugging(debugging::Args),
    Dialects(dialects::Args),
    Editing(editing::Args),
    Peers(peers::Args),
    Refactor(refactor::Args),
    Reformat(reformat::Args),
    Repairs(repairs::Args),
    #[cfg(target_os = "linux")]
    Scale(scale::Args),
    Mutations(mutations::Args),
}

fn main() -> CommandResult {
    match Command::parse() {
        Command::Corpus(args) => corpus::run(args),
        Command::Debugging(args) => debugging::run(args),
        Command::Dialects(args) => dialects::run(args),
        Command::Editing(args) => editing::run(args),
        Command::Peers(args) => peers::run(args),
        Command::Refactor(args) => refactor::run(args),
        Command::Reformat(args) => reformat::run(args),
        Command::Repairs(args) => repairs::run(args),
        #[cfg(target_os = "linux")]
        Command::Scale(args) => scale::run(args),
        Command::Mutations(args) => mutations::run(args),
    }
}
