//! `funge lsp`.

use std::io;

use funge_lsp::ExitKind;
use miette::IntoDiagnostic;

use crate::status;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  funge lsp

Give your editor this command for .bf and .b98 files. It reports what `funge check --hints`
reports, from the same funge.toml.")]
pub struct Args {
    /// Accepted because many editors pass it; there is no other transport
    #[arg(long)]
    stdio: bool,
}

pub fn run(_args: Args) -> miette::Result<u8> {
    Ok(match funge_lsp::serve(io::stdin(), io::stdout()).into_diagnostic()? {
        ExitKind::AfterShutdown => status::SUCCESS,
        // LSP specifies exit status 1 for `exit` without `shutdown`.
        ExitKind::WithoutShutdown => 1,
    })
}
