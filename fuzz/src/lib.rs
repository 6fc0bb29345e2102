//! The fuzz targets' checks. Each `check` function panics if a property is violated.

pub mod analysis;
mod case;
pub mod config;
pub mod dap;
mod directory;
pub mod formatter;
pub mod jit;
pub mod loader;
pub mod lsp;
mod script;
mod session;
