//! The WebAssembly bindings for the playground in `editors/web`.
//!
//! The main thread has an [`editor::Editor`], one worker has a [`checker::Checked`] program, and
//! another has a [`runner::Runner`]. All three use the coordinates defined in [`page`].

pub mod breakpoints;
pub mod checker;
pub mod editor;
pub mod edits;
pub mod files;
pub mod frame;
mod host;
pub mod page;
pub mod refactorings;
pub mod runner;

use wasm_bindgen::JsError;

/// An error becomes an exception, whose message the page shows.
type Result<T> = std::result::Result<T, JsError>;

fn to_js_error(message: impl std::fmt::Display) -> JsError {
    JsError::new(&message.to_string())
}
