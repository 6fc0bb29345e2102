//! End-to-end tests of `funge lsp` over its standard streams.

#[path = "../../crates/dev/src/editing/client.rs"]
mod client;
mod diagnostics;
mod editor;
mod edits;
mod grid;
mod hover;
mod navigation;
mod protocol;
mod refactoring;
mod repair;
