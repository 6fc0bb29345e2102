//! Parallel processing of files.

use std::io::IsTerminal;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use rayon::prelude::*;

/// The delay before the progress bar appears, so that it does not flicker on short jobs.
const PROGRESS_DELAY: Duration = Duration::from_millis(300);
const TICK_INTERVAL: Duration = Duration::from_millis(100);

/// Applies `process` to `files` in parallel, preserving order. Shows a progress bar on a terminal.
pub fn map_parallel<T: Sync, R: Send>(files: &[T], process: impl Fn(&T) -> R + Sync) -> Vec<R> {
    // Starting the thread pool takes longer than processing a typical file.
    if let [file] = files {
        return vec![process(file)];
    }
    let progress =
        &ProgressBar::with_draw_target(Some(files.len() as u64), ProgressDrawTarget::hidden());
    let results = std::thread::scope(|scope| {
        let (_completion_guard, completion) = mpsc::channel::<()>();
        if std::io::stderr().is_terminal() {
            scope.spawn(move || {
                if completion.recv_timeout(PROGRESS_DELAY) == Err(RecvTimeoutError::Timeout) {
                    show_progress(progress);
                }
            });
        }
        files.par_iter().with_max_len(1).map(&process).inspect(|_| progress.inc(1)).collect()
    });
    progress.finish_and_clear();
    results
}

fn show_progress(progress: &ProgressBar) {
    let style = ProgressStyle::with_template("{spinner} {pos}/{len} files {wide_bar} {elapsed}");
    progress.set_style(style.expect("the template is valid"));
    progress.set_draw_target(ProgressDrawTarget::stderr());
    progress.enable_steady_tick(TICK_INTERVAL);
}
