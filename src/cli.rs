//! The command-line interface definition.

use clap::{Parser, Subcommand};

use crate::commands::{
    analyze, check, completions, dap, debug, decompile, diff, explain, fmt, lsp, man, refactor,
    run, test,
};

/// A linter, runner, formatter, debugger and language server for Befunge-93 and Funge-98.
#[derive(Parser)]
#[command(
    name = "funge",
    version,
    max_term_width = 100,
    after_help = "\
Examples:
  funge check              lint the programs in this directory
  funge run hello.bf       run a program
  funge analyze hello.bf   show its code, data and dead cells
  funge debug hello.bf     step through it, forwards or backwards

Exit status: 0 on success, 1 for findings, 2 for an error.
Colour is used on terminals, unless NO_COLOR is set."
)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

// Deferred: building every subcommand's flags takes a quarter of a small program's run time. A doc
// comment on an `Args` struct, or on flattened flags, would override the description here.
#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Lint programs
    Check(check::Args),
    /// Run a program
    Run(run::Args),
    /// Classify cells as code, string, data or dead, and show the control flow
    Analyze(analyze::Args),
    /// Print a program as structured pseudo-code, C or JSON
    Decompile(decompile::Args),
    /// Compare two programs by what they do
    Diff(diff::Args),
    /// Format programs, applying only changes proved to preserve behaviour
    Fmt(fmt::Args),
    /// Insert space, move code or shrink a program, preserving its behaviour
    Refactor(refactor::Args),
    /// Run programs and compare their output with NAME.out
    Test(test::Args),
    /// Step through a program in the terminal, forwards and backwards
    Debug(debug::Args),
    /// Show the documentation of a lint rule
    Explain(explain::Args),
    /// Serve the Language Server Protocol on standard input and output, for editors
    Lsp(lsp::Args),
    /// Serve the Debug Adapter Protocol on standard input and output, for editors
    Dap(dap::Args),
    /// Print a shell completion script
    Completions(completions::Args),
    /// Print the manual page, or write one for each command into a directory
    Man(man::Args),
}

impl Command {
    /// Returns the exit status, or the error that prevented the command from completing.
    pub fn run(self) -> miette::Result<u8> {
        match self {
            Self::Check(args) => check::run(args),
            Self::Run(args) => run::run(args),
            Self::Analyze(args) => analyze::run(args),
            Self::Decompile(args) => decompile::run(args),
            Self::Diff(args) => diff::run(args),
            Self::Fmt(args) => fmt::run(args),
            Self::Refactor(args) => refactor::run(args),
            Self::Test(args) => test::run(args),
            Self::Debug(args) => debug::run(args),
            Self::Explain(args) => explain::run(args),
            Self::Lsp(args) => lsp::run(args),
            Self::Dap(args) => dap::run(args),
            Self::Completions(args) => completions::run(args),
            Self::Man(args) => man::run(args),
        }
    }
}
