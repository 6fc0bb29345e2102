//! Borrows the VM for a sequence of calls into compiled code.

use std::marker::PhantomData;

use funge_core::Vm;
use funge_core::vm::Thread;

use super::{Code, Frame, SideExit};
use funge_ir::profile::cell_flags::CellFlagTable;

pub struct Session<'a> {
    frame: Frame,
    /// The length of the dense array, and the address of its cell flags.
    array_identity: (usize, *const u8),
    vm: PhantomData<&'a mut Vm>,
}

impl Session<'_> {
    /// Runs `body`, or returns `None` if the dense array has outgrown `cell_flags`. The caller must
    /// maintain Funge-space's caches and update the VM's step count.
    #[inline(always)]
    pub fn with_vm<R>(
        vm: &mut Vm,
        cell_flags: &CellFlagTable,
        body: impl FnOnce(&mut Session<'_>) -> R,
    ) -> Option<R> {
        if !cell_flags.matches_space(&vm.space) {
            return None;
        }
        let array_identity = (vm.space.dense().cells().len(), cell_flags.as_ptr());
        let mut frame = Frame::new(vm);
        let vm = frame.vm;
        // SAFETY: the session borrows the VM exclusively, and accesses it only through the frame.
        frame.borrow_streams(unsafe { &mut (*vm).console });
        let mut session = Session { frame, array_identity, vm: PhantomData };
        let result = body(&mut session);
        // SAFETY: as above.
        unsafe { session.frame.release_streams(&mut (*vm).console) };
        Some(result)
    }

    /// Runs `thread` from `entry` until a side exit, or the first back edge after `fuel` steps. It
    /// may access cells and streams in the first `safe_step_count` steps. Returns the exit and the
    /// number of steps executed; the caller must update the cursor. Returns `None` if `thread` does
    /// not meet the preconditions of `entry`.
    #[inline(always)]
    pub fn run<'c>(
        &mut self,
        code: &'c Code,
        entry: usize,
        thread: &mut Thread,
        fuel: u64,
        safe_step_count: u64,
    ) -> Option<(&'c SideExit, u64)> {
        let frame = &mut self.frame;
        if self.array_identity != (code.cell_count, code.cell_flags) {
            return None;
        }
        // SAFETY: `thread` is borrowed for this call, and no reference to it is live while the code
        // runs. The code is specialised on this array, and the stacks satisfy `entry`.
        unsafe {
            let thread = std::ptr::from_mut(thread);
            frame.thread = thread;
            frame.borrow_stacks(&mut *thread, code, entry, [fuel, safe_step_count])?;
            let exit = &code.tables.side_exits[code.call(frame, entry)];
            Some((exit, frame.release_stacks(&mut *thread, exit)))
        }
    }
}
