//! `funge dap`.

use std::io;

use crate::run_flags::PermissionFlags;
use crate::status;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  funge dap
  funge dap --allow-read

A launch configuration cannot grant a permission: only these flags do.")]
pub struct Args {
    #[command(flatten)]
    permissions: PermissionFlags,
}

pub fn run(args: Args) -> miette::Result<u8> {
    funge_dap::serve(io::stdin(), &mut io::stdout().lock(), args.permissions.to_permissions());
    Ok(status::SUCCESS)
}
