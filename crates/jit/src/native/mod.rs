//! Generated machine code, and the runtime support for entering and leaving it.

#![allow(unsafe_code)]

mod backend;
mod frame;
pub mod helpers;
mod links;
mod session;

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::rc::Rc;

use cranelift_jit::JITModule;
use funge_core::vm::fingerprints::Semantic;
use rustc_hash::FxHashMap;

pub use backend::Backend;
pub use frame::Frame;
use funge_ir::graph::ProgramPoint;
use funge_ir::register_assignment::MAX_CACHED_SLOTS;
use funge_ir::trace::MAX_PUSH_COUNT;
use funge_ir::values::Value;
pub use links::Interpreter;
pub use session::Session;

/// The maximum number of stack values that a side exit passes to the interpreter.
pub const MAX_EXIT_VALUES: usize = MAX_CACHED_SLOTS + MAX_PUSH_COUNT;

/// The data that a function references by index or by address.
#[derive(Default)]
pub struct SideTables {
    pub side_exits: Vec<SideExit>,
    /// For each rarely changing divisor, its last value and reciprocal. Used only by compiled code.
    pub reciprocals: FxHashMap<Value, Rc<Cell<[u64; 2]>>>,
}

/// The state to restore at one exit from compiled code.
pub struct SideExit {
    pub point: ProgramPoint,
    /// The steps not yet subtracted from the fuel.
    pub step_count: u64,
    /// The number of values to pop from the in-memory stack.
    pub pop_count: usize,
    /// The constants to push, top last; `None` for a value that is stored in the frame.
    pub pushed_values: Vec<Option<i64>>,
    pub reason: ExitReason,
    /// The index of the cell that the next step executes. Valid if `links` is not empty.
    pub cell_index: usize,
    /// The assumed binding of that cell, if it is a fingerprint instruction.
    pub semantic: Option<&'static Semantic>,
    /// The expected program points after the next step, each with the entry at which to resume.
    pub links: Vec<(ProgramPoint, usize)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExitReason {
    /// The loop has ended, or the fuel or the stack capacity is exhausted.
    Finished,
    /// Only the interpreter can execute the next step.
    Unsupported,
    /// The next step needs a buffer to be refilled, flushed or grown.
    BufferFull,
    /// An operand of the next step violates a speculation.
    GuardFailed,
    /// The next step is a computed `p` to a watched cell.
    WatchedCellWrite,
    /// The step at offset `step_count` from `entry` must wait for another thread.
    Blocked { entry: u32, step_count: u32 },
}

impl ExitReason {
    /// Whether a profile of the next step could improve a recompiled unit.
    pub fn should_profile(self) -> bool {
        matches!(self, Self::Unsupported | Self::GuardFailed | Self::WatchedCellWrite)
    }
}

/// The stack requirements of one entry point.
#[derive(Clone, Copy)]
struct Entry {
    min_depth: usize,
    cached_slot_count: usize,
}

pub struct Code {
    module: ManuallyDrop<JITModule>,
    function: unsafe extern "C" fn(*mut Frame, usize) -> usize,
    entries: Vec<Entry>,
    tables: SideTables,
    /// The length of the dense array that the code is specialised on.
    cell_count: usize,
    cell_flags: *const u8,
    /// The stack capacity required above the in-memory top, in values.
    headroom: usize,
    uses_streams: bool,
    /// Whether its stores bypass Funge-space's bounds and skip cache.
    pub invalidates_caches: bool,
    /// The maximum number of steps that it executes after its fuel is exhausted.
    pub max_overrun_steps: u64,
}

impl Code {
    /// Returns the index of the side exit.
    ///
    /// # Safety
    /// `frame` must reference the dense array and cell flags that the code is specialised on,
    /// stacks that satisfy `entry`, and the streams if `uses_streams` is set.
    #[inline(always)]
    unsafe fn call(&self, frame: &mut Frame, entry: usize) -> usize {
        // SAFETY: the code indexes cells and flags only below `cell_count`, bounds-checks each
        // buffer, reads the stack unchecked only within `min_depth`, and writes it only below
        // `stack_limit + headroom`, which is its capacity.
        unsafe { (self.function)(frame, entry) }
    }
}

impl Drop for Code {
    fn drop(&mut self) {
        // SAFETY: the only pointer into the module is dropped with `self`, and it is not running.
        unsafe { ManuallyDrop::take(&mut self.module).free_memory() }
    }
}
