//! Runs compiled code across linked exits, at each of which the interpreter executes one step.
//!
//! The VM is fully restored before that step, so the step may have any effect. It is then borrowed
//! again, with the same checks as on entry; the round trip takes about 17 ns. For an unsupported
//! instruction the code calls [`follow_link`] directly instead of returning.

use funge_core::Vm;

use super::{Code, ExitReason, Frame, SideExit};
use funge_ir::profile::cell_flags::CellFlagTable;

/// The result of [`follow_link`] if compiled code cannot resume.
const NO_ENTRY: i64 = -1;

pub trait Interpreter {
    fn get_cell_flags(&self) -> &CellFlagTable;

    /// The number of steps that compiled code may execute, or `None` if it must not run.
    fn acquire_fuel(&mut self, vm: &mut Vm) -> Option<u64>;

    /// Executes the step after `exit`, and returns the entry that it reaches, if any.
    fn execute_step(&mut self, vm: &mut Vm, exit: &SideExit) -> Option<usize>;
}

struct LinkContext<'a, I> {
    code: &'a Code,
    side_exits: &'a [SideExit],
    interpreter: &'a mut I,
    /// Whether the frame currently borrows the VM's stacks and streams.
    is_vm_borrowed: bool,
}

impl Code {
    /// Runs from `entry`, following linked exits, and returns the reason for the last exit.
    /// Returns `None` if `vm` does not meet the preconditions of `entry`.
    #[inline(always)]
    pub fn run_linked<I: Interpreter>(
        &self,
        mut entry: usize,
        vm: &mut Vm,
        interpreter: &mut I,
    ) -> Option<ExitReason> {
        let side_exits = &self.tables.side_exits[..];
        let mut context =
            LinkContext { code: self, side_exits, interpreter, is_vm_borrowed: false };
        let context = &raw mut context;
        let frame = &mut Frame::new(vm);
        (frame.follow_link, frame.link_context) = (follow_link::<I>, context.cast());
        // SAFETY: the VM and the context are accessed only through these pointers, and no reference
        // to either is live while the code runs. It runs only after `borrow_vm` succeeds.
        unsafe {
            frame.thread = &raw mut (*frame.vm).thread;
            (*context).borrow_vm(frame, entry)?;
            loop {
                let exit_index = self.call(frame, entry);
                let exit = &side_exits[exit_index];
                if !(*context).is_vm_borrowed {
                    return Some(ExitReason::Finished);
                }
                if exit.links.is_empty() {
                    (*context).release_vm(frame, exit);
                    return Some(exit.reason);
                }
                match follow_link::<I>(frame, exit_index as i64) {
                    NO_ENTRY => return Some(ExitReason::Finished),
                    next_entry => entry = next_entry as usize,
                }
            }
        }
    }
}

/// Each method requires that `frame.vm` is valid and not aliased.
impl<I: Interpreter> LinkContext<'_, I> {
    #[inline(always)]
    unsafe fn borrow_vm(&mut self, frame: &mut Frame, entry: usize) -> Option<()> {
        // SAFETY: guaranteed by the caller.
        let vm = unsafe { &mut *frame.vm };
        let fuel = self.interpreter.acquire_fuel(vm)?;
        let is_same_array = vm.space.dense().cells().len() == self.code.cell_count
            && vm.space.as_mut_ptr() == frame.cells
            && self.interpreter.get_cell_flags().as_ptr() == self.code.cell_flags;
        is_same_array.then_some(())?;
        frame.borrow_stacks(&mut vm.thread, self.code, entry, [fuel, 0])?;
        if self.code.uses_streams {
            frame.borrow_streams(&mut vm.console);
        }
        self.is_vm_borrowed = true;
        Some(())
    }

    /// The code must have just reached `exit`.
    #[inline(always)]
    unsafe fn release_vm(&mut self, frame: &mut Frame, exit: &SideExit) {
        self.is_vm_borrowed = false;
        // SAFETY: guaranteed by the caller.
        unsafe {
            let vm = &mut *frame.vm;
            vm.step_count += frame.release_stacks(&mut vm.thread, exit);
            if self.code.uses_streams {
                frame.release_streams(&mut vm.console);
            }
            exit.point.apply_to(&mut vm.thread);
        }
    }
}

/// # Safety
/// `frame` must belong to [`Code::run_linked`], whose code has just reached exit `exit_index`.
#[inline(never)]
unsafe extern "C" fn follow_link<I: Interpreter>(frame: &mut Frame, exit_index: i64) -> i64 {
    // SAFETY: guaranteed by the caller.
    unsafe {
        let context = &mut *frame.link_context.cast::<LinkContext<'_, I>>();
        let exit = &context.side_exits[exit_index as usize];
        context.release_vm(frame, exit);
        match context.interpreter.execute_step(&mut *frame.vm, exit) {
            Some(entry) if context.borrow_vm(frame, entry).is_some() => entry as i64,
            _ => NO_ENTRY,
        }
    }
}

/// Replaces [`follow_link`] in multithreaded runs, so that the code returns.
pub(super) extern "C" fn reject_link(_frame: &mut Frame, _exit_index: i64) -> i64 {
    NO_ENTRY
}
