//! Diagnosis and repair of a program, from runs on its own inputs.
//!
//! [`diagnosis`] explains a run that has already failed, so a normal run pays nothing for it.
//! [`search`] looks for a small edit that passes every test. Both observe the VM, count their
//! budgets in steps, and never access the operating system.

pub mod diagnosis;
pub mod search;
mod test_run;

pub use test_run::{Test, normalize_text};
