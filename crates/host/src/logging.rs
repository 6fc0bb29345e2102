//! `FUNGE_LOG`: debug logging of the analysis and the compiler to standard error.

use std::io::Write;

use log::{LevelFilter, Log, Metadata, Record};

struct TargetLogger(String);

/// Enables the log targets listed in `FUNGE_LOG`, such as `analysis`, `jit` or `jit,ir`.
pub fn start_logging() {
    if let Ok(targets) = std::env::var("FUNGE_LOG")
        && log::set_logger(Box::leak(Box::new(TargetLogger(targets)))).is_ok()
    {
        log::set_max_level(LevelFilter::Debug);
    }
}

impl Log for TargetLogger {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        self.0.split(',').any(|target| target.trim() == metadata.target())
    }

    fn log(&self, record: &Record<'_>) {
        if self.enabled(record.metadata()) {
            let line = format!("[{}] {}\n", record.target(), record.args());
            _ = std::io::stderr().write_all(line.as_bytes());
        }
    }

    fn flush(&self) {}
}
