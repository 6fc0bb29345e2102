//! `funge debug`.

use std::ffi::OsString;
use std::io::{self, IsTerminal, Read};
use std::path::{Path, PathBuf};

use miette::{IntoDiagnostic, WrapErr};

use crate::input::{self, DialectFlags, SourceLoader};
use crate::run_flags::RunFlags;
use crate::{status, terminal};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  funge debug life.bf
  echo 144 | funge debug isqrt.bf
  funge debug --input isqrt.in --step 40 isqrt.bf
  funge debug --seed 7 --allow-read viewer.b98 notes.txt

Press ? in the debugger for its keys.")]
pub struct Args {
    /// The program; `-` reads it from standard input
    file: PathBuf,
    /// Command-line arguments, which a Funge-98 program reads with `y`
    #[arg(value_name = "ARG")]
    arguments: Vec<OsString>,
    /// Read the program's input from this file
    #[arg(long, value_name = "FILE")]
    input: Option<PathBuf>,
    /// Run this many steps, then pause; `funge test` prints the step at which a test fails
    #[arg(long, value_name = "N", default_value_t = 0, hide_default_value = true)]
    step: u64,
    #[command(flatten)]
    dialect: DialectFlags,
    #[command(flatten)]
    flags: RunFlags,
}

pub fn run(args: Args) -> miette::Result<u8> {
    let loader = SourceLoader::new(&args.dialect);
    let source = loader.load_source(&args.file)?;
    let input = args.input.as_deref().map(|path| super::run::open_input(Some(path))).transpose()?;
    miette::ensure!(
        io::stdout().is_terminal(),
        help = "use `funge run` in a pipe, and `funge dap` in an editor",
        "`funge debug` needs a terminal on standard output"
    );
    let options = args.flags.to_vm_options(&args.file, &args.arguments);
    let is_piped = !io::stdin().is_terminal() && !input::is_stdin(&args.file);
    let settings = funge_tui::UiSettings {
        annotations: loader.get_settings(&args.file)?.annotations,
        name: terminal::format_path(args.file.file_name().map_or(&args.file, Path::new)),
        has_colour: terminal::has_colour(&io::stdout()),
        pipe: input.or(is_piped.then(|| Box::new(io::stdin()) as Box<dyn Read + Send>)),
        first_step: args.step,
    };
    funge_tui::run(source, options, settings)
        .into_diagnostic()
        .wrap_err("cannot use the terminal")?;
    Ok(status::SUCCESS)
}
