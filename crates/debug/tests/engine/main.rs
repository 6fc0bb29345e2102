//! The engine, without a front end.

mod bytecode;
mod console;
mod history;
mod recorder;
mod reverse_execution;
