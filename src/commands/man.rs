//! `funge man`.

use std::path::PathBuf;

use clap::CommandFactory;
use miette::{IntoDiagnostic, WrapErr};

use crate::cli::Cli;
use crate::{status, terminal};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  funge man | man -l -
  funge man ~/.local/share/man/man1")]
pub struct Args {
    /// The output directory for funge.1, funge-check.1 and the other pages
    directory: Option<PathBuf>,
}

pub fn run(args: Args) -> miette::Result<u8> {
    match args.directory {
        None => {
            _ = terminal::check_stdout_open(
                clap_mangen::Man::new(Cli::command()).render(&mut std::io::stdout()),
            )?
        }
        Some(directory) => std::fs::create_dir_all(&directory)
            .and_then(|()| clap_mangen::generate_to(Cli::command(), &directory))
            .into_diagnostic()
            .wrap_err_with(|| format!("cannot write to {}", terminal::format_path(&directory)))?,
    }
    Ok(status::SUCCESS)
}
