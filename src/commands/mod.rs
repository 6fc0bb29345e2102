//! One module per subcommand.

pub mod analyze;
pub mod check;
pub mod completions;
pub mod dap;
pub mod debug;
pub mod decompile;
pub mod diff;
pub mod explain;
pub mod fmt;
pub mod lsp;
pub mod man;
pub mod refactor;
pub mod run;
pub mod test;
