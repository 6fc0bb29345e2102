//! End-to-end tests of `funge dap` over its standard streams.

mod debugging;
mod editor;
mod failing_step;
mod protocol;
