//! The operating system interface for Funge programs.

mod decoder;
mod interrupt;
mod logging;
mod memory;
mod signals;
mod stdio;
mod system;

pub use decoder::Utf8Decoder;
pub use interrupt::catch_interrupt;
pub use logging::start_logging;
pub use memory::compute_max_memory;
pub use signals::run_uninterrupted;
pub use stdio::{RunDiagnostic, StdioHost};
pub use system::System;

/// Returns a random seed.
pub fn generate_seed() -> u64 {
    fastrand::u64(..)
}
