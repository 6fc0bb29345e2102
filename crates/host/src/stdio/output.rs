//! Buffered standard output with bounded latency.
//!
//! The first `MAX_UNBUFFERED_WRITES` writes are unbuffered, which covers most programs. Later
//! output is buffered, and a second thread flushes it every `FLUSH_INTERVAL`, so it appears even
//! during a long step. A third thread waits for signals, because the other two may be blocked on a
//! full pipe.

use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use funge_core::vm::OUTPUT_FLUSH_THRESHOLD;

use crate::signals::PendingSignal;

/// Starting the threads costs about as much as this many writes.
const MAX_UNBUFFERED_WRITES: u32 = 32;
const FLUSH_INTERVAL: Duration = Duration::from_millis(15);
/// The number of flush intervals for which a signal is deferred while the buffer drains.
const SIGNAL_TIMEOUT_INTERVALS: u32 = 60;
/// The number of flush intervals for which SIGINT is deferred once the VM thread has taken it.
const DIAGNOSIS_TIMEOUT_INTERVALS: u32 = 200;

pub(super) struct Output {
    remaining_unbuffered_writes: u32,
    catches_signals: bool,
    buffered: Option<Arc<SharedState>>,
}

#[derive(Default)]
struct SharedState {
    buffer: Mutex<Buffer>,
    pending_signal: PendingSignal,
    /// The VM thread checks for SIGINT between its slices.
    defers_interrupt: AtomicBool,
    is_interrupt_taken: AtomicBool,
    /// Incremented before and after each call that may block, so it is odd during one.
    blocking_epoch: AtomicU64,
}

#[derive(Default)]
struct Buffer {
    bytes: Vec<u8>,
    /// The error from a background flush, which the next write returns.
    error: Option<io::Error>,
}

impl Output {
    pub(super) fn new(catches_signals: bool) -> Self {
        Self { remaining_unbuffered_writes: MAX_UNBUFFERED_WRITES, catches_signals, buffered: None }
    }

    pub(super) fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        let Some(shared) = &self.buffered else {
            if self.remaining_unbuffered_writes == 1 {
                // If spawning a thread fails, all writes stay unbuffered.
                self.buffered = start_buffering(self.catches_signals).ok();
            }
            self.remaining_unbuffered_writes = self.remaining_unbuffered_writes.saturating_sub(1);
            return write_stdout(bytes);
        };
        let mut buffer = shared.lock();
        buffer.bytes.extend_from_slice(bytes);
        if buffer.bytes.len() >= OUTPUT_FLUSH_THRESHOLD / 2 || shared.pending_signal.is_pending() {
            buffer.flush();
            if !shared.is_interrupt_deferred() {
                shared.pending_signal.deliver();
            }
        }
        buffer.error.take().map_or(Ok(()), Err)
    }

    pub(super) fn flush(&mut self) -> io::Result<()> {
        self.buffered.iter().for_each(|shared| shared.lock().flush());
        self.poll()
    }

    /// Returns the error of a background flush, or terminates the process if a signal is pending.
    pub(super) fn poll(&mut self) -> io::Result<()> {
        if self.buffered.is_some() { self.write(&[]) } else { Ok(()) }
    }

    pub(super) fn take_interrupt(&mut self) -> bool {
        if self.catches_signals
            && self.buffered.is_none()
            && std::mem::take(&mut self.remaining_unbuffered_writes) > 0
        {
            self.buffered = start_buffering(true).ok();
        }
        self.buffered.as_ref().is_some_and(|shared| {
            let is_pending = shared.pending_signal.is_interrupt();
            shared.defers_interrupt.store(true, Ordering::Relaxed);
            shared.is_interrupt_taken.store(is_pending, Ordering::Relaxed);
            is_pending
        })
    }

    pub(super) fn deliver_signal(&self) {
        self.buffered.iter().for_each(|shared| shared.pending_signal.deliver());
    }

    /// A signal is not deferred while `operation` blocks.
    pub(super) fn run_blocking<T>(&self, operation: impl FnOnce() -> T) -> T {
        let Some(shared) = &self.buffered else { return operation() };
        shared.blocking_epoch.fetch_add(1, Ordering::Relaxed);
        let result = operation();
        shared.blocking_epoch.fetch_add(1, Ordering::Relaxed);
        result
    }
}

impl SharedState {
    fn is_interrupt_deferred(&self) -> bool {
        self.defers_interrupt.load(Ordering::Relaxed) && self.pending_signal.is_interrupt()
    }

    fn lock(&self) -> MutexGuard<'_, Buffer> {
        self.buffer.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn flush_periodically(&self) {
        loop {
            thread::sleep(FLUSH_INTERVAL);
            self.lock().flush();
        }
    }

    /// A fallback: the VM thread usually delivers the signal first, after flushing its output.
    fn await_signal(&self) {
        while !self.pending_signal.is_pending() {
            thread::sleep(2 * FLUSH_INTERVAL);
        }
        for _ in 0..SIGNAL_TIMEOUT_INTERVALS {
            let epoch = self.blocking_epoch.load(Ordering::Relaxed);
            thread::sleep(FLUSH_INTERVAL);
            let is_blocked = epoch % 2 == 1 && epoch == self.blocking_epoch.load(Ordering::Relaxed);
            if (is_blocked || !self.is_interrupt_deferred())
                && self.buffer.try_lock().is_ok_and(|buffer| buffer.bytes.is_empty())
            {
                break;
            }
        }
        if self.is_interrupt_taken.load(Ordering::Relaxed) {
            thread::sleep(DIAGNOSIS_TIMEOUT_INTERVALS * FLUSH_INTERVAL);
        }
        self.pending_signal.deliver();
    }
}

impl Buffer {
    fn flush(&mut self) {
        if !self.bytes.is_empty() {
            self.error = write_stdout(&self.bytes).err().or(self.error.take());
            self.bytes.clear();
        }
    }
}

fn start_buffering(catches_signals: bool) -> io::Result<Arc<SharedState>> {
    let shared = Arc::new(SharedState::default());
    let spawn_thread = |task: fn(&SharedState)| {
        let shared = Arc::clone(&shared);
        thread::Builder::new().stack_size(1 << 16).spawn(move || task(&shared))
    };
    spawn_thread(SharedState::flush_periodically)?;
    if catches_signals {
        spawn_thread(SharedState::await_signal)?;
        shared.pending_signal.register_handlers()?;
    }
    Ok(shared)
}

fn write_stdout(bytes: &[u8]) -> io::Result<()> {
    let mut output = io::stdout().lock();
    output.write_all(bytes).and_then(|()| output.flush())
}
