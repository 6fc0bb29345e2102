//! The `funge` command: parses arguments, calls the library crates and renders their results.

#[cfg(target_os = "linux")]
mod allocator;
mod ci_log;
mod cli;
mod commands;
mod diff;
mod editing;
mod engine;
mod input;
mod parallel;
mod run_flags;
mod terminal;
mod writer;

use std::process::ExitCode;

use clap::Parser;

/// The exit statuses that every command shares.
mod status {
    pub const SUCCESS: u8 = 0;
    pub const FINDINGS: u8 = 1;
    pub const ERROR: u8 = 2;
    pub const LIMIT_EXCEEDED: u8 = funge_core::vm::messages::LIMIT_EXIT_STATUS;
}

fn main() -> ExitCode {
    funge_host::start_logging();
    ExitCode::from(cli::Cli::parse().command.run().unwrap_or_else(|report| {
        terminal::report_error(&report);
        status::ERROR
    }))
}
