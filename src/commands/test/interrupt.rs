//! Ctrl-C stops the running tests, so that they can be diagnosed.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

/// The conventional exit status after SIGINT.
pub const EXIT_STATUS: u8 = 130;

static IS_INTERRUPTED: OnceLock<Option<Arc<AtomicBool>>> = OnceLock::new();

/// Until a test has run long enough to call this, a signal terminates the process at once.
pub fn install_handler() {
    IS_INTERRUPTED.get_or_init(|| funge_host::catch_interrupt().ok());
}

pub fn is_interrupted() -> bool {
    IS_INTERRUPTED.get().and_then(Option::as_ref).is_some_and(|flag| flag.load(Ordering::Relaxed))
}
