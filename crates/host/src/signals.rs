//! Defers SIGINT and SIGTERM until program output is flushed or a file replacement is complete.

use std::ffi::c_int;
use std::io;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use signal_hook::consts::{SIGINT, SIGTERM};

#[cfg(unix)]
const DEFERRED_SIGNALS: &[c_int] = &[SIGINT, SIGTERM, signal_hook::consts::SIGHUP];
#[cfg(not(unix))]
const DEFERRED_SIGNALS: &[c_int] = &[SIGINT, SIGTERM];

/// Runs `operation` under a global lock. A signal received during it terminates the process after
/// it returns.
pub fn run_uninterrupted<T>(operation: impl FnOnce() -> T) -> io::Result<T> {
    static HANDLERS: Mutex<Option<(PendingSignal, Arc<AtomicBool>)>> = Mutex::new(None);
    let mut handlers = HANDLERS.lock().unwrap_or_else(PoisonError::into_inner);
    let (pending, is_idle) = match &mut *handlers {
        Some(handlers) => handlers,
        None => {
            let (pending, is_idle) = (PendingSignal::default(), Arc::new(AtomicBool::new(true)));
            for &signal in DEFERRED_SIGNALS.iter().filter(|&&signal| !is_ignored(signal)) {
                signal_hook::flag::register_usize(signal, Arc::clone(&pending.0), signal as usize)?;
                signal_hook::flag::register_conditional_default(signal, Arc::clone(&is_idle))?;
            }
            handlers.insert((pending, is_idle))
        }
    };
    is_idle.store(false, Ordering::SeqCst);
    // A handler on another thread may have seen `is_idle`, and be about to terminate the process.
    pending.deliver();
    let result = operation();
    is_idle.store(true, Ordering::SeqCst);
    pending.deliver();
    Ok(result)
}

/// The number of the received signal, or 0 if there is none.
#[derive(Default)]
pub(crate) struct PendingSignal(Arc<AtomicUsize>);

impl PendingSignal {
    pub(crate) fn register_handlers(&self) -> io::Result<()> {
        for signal in [SIGINT, SIGTERM].into_iter().filter(|&signal| !is_ignored(signal)) {
            signal_hook::flag::register_usize(signal, Arc::clone(&self.0), signal as usize)?;
        }
        Ok(())
    }

    #[inline]
    pub(crate) fn is_pending(&self) -> bool {
        self.0.load(Ordering::Relaxed) != 0
    }

    pub(crate) fn is_interrupt(&self) -> bool {
        self.0.load(Ordering::Relaxed) == SIGINT as usize
    }

    /// If a signal is pending, terminates the process with that signal's default action.
    pub(crate) fn deliver(&self) {
        if let signal @ 1.. = self.0.load(Ordering::SeqCst) as c_int {
            _ = signal_hook::low_level::emulate_default_handler(signal);
        }
    }
}

/// A shell starts background jobs with SIGINT ignored, and that disposition must be preserved.
#[cfg(unix)]
#[allow(unsafe_code)]
fn is_ignored(signal: c_int) -> bool {
    // SAFETY: all zeros is a valid `sigaction`, and without a new action the call only reads.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action) == 0
            && action.sa_sigaction == libc::SIG_IGN
    }
}

#[cfg(not(unix))]
fn is_ignored(_signal: c_int) -> bool {
    false
}
