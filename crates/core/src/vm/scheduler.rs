//! Round-robin scheduling of threads.

use super::fast_path::{self, RegisterState, SlowPathEntry};
use super::step::Flow;
use super::{Context, Observer, Stop, Thread, Vm};

impl Vm {
    /// A child is queued during its parent's step, so it executes before the parent's next step.
    #[inline(never)]
    pub(super) fn switch_threads(&mut self) {
        std::mem::swap(&mut self.thread, &mut self.waiting_threads[0]);
        if self.waiting_threads.len() > 1 {
            self.waiting_threads.rotate_left(1);
        }
    }

    /// Swaps the current thread with the one scheduled `queue_offset` time slices later.
    #[inline(always)]
    fn swap_current_thread(&mut self, queue_offset: usize) {
        if let Some(index) = queue_offset.checked_sub(1) {
            std::mem::swap(&mut self.thread, &mut self.waiting_threads[index]);
        }
    }
}

#[inline(always)]
pub(super) fn supports_vm(vm: &Vm, observer: &(impl Observer + ?Sized)) -> bool {
    !observer.observes_steps() && !vm.waiting_threads.is_empty() && fast_path::supports_space(vm)
}

impl<O: Observer + ?Sized> Context<'_, O> {
    /// Runs each thread in place in the queue, since moving a thread costs more than most steps.
    /// The queue is reordered only when a thread starts or terminates, or the run stops.
    #[inline(never)]
    pub(super) fn run_time_slices(&mut self) -> Result<(), Stop> {
        let (waiting_count, mut queue_offset) = (self.vm.waiting_threads.len(), 0);
        let mut consecutive_bailouts = (0, 0);
        loop {
            let entry = run_fast_time_slices(self.vm, self.observer, &mut queue_offset);
            // A thread that bails out repeatedly becomes current once that amortizes the rotation.
            consecutive_bailouts = (
                queue_offset,
                if consecutive_bailouts.0 == queue_offset { consecutive_bailouts.1 + 1 } else { 1 },
            );
            if consecutive_bailouts.1 >= queue_offset {
                (0..std::mem::take(&mut queue_offset)).for_each(|_| self.vm.switch_threads());
            }
            self.vm.swap_current_thread(queue_offset);
            let outcome = self.run_step(entry);
            self.vm.swap_current_thread(queue_offset);
            if outcome != Ok(Flow::Continue)
                || self.vm.waiting_threads.len() != waiting_count
                || !fast_path::supports_space(self.vm)
            {
                let children = self.vm.waiting_threads.split_off(waiting_count);
                (0..queue_offset).for_each(|_| self.vm.switch_threads());
                self.vm.waiting_threads.extend(children);
                return self.end_time_slice(outcome?);
            }
            queue_offset = if queue_offset == waiting_count { 0 } else { queue_offset + 1 };
        }
    }
}

/// Starts at the thread at `queue_offset`, and updates that to the thread that bails out.
#[inline(never)]
fn run_fast_time_slices<O: Observer + ?Sized>(
    vm: &mut Vm,
    observer: &mut O,
    queue_offset: &mut usize,
) -> SlowPathEntry {
    let mut queue = std::mem::take(&mut vm.waiting_threads);
    let mut thread_index = *queue_offset;
    let (front, back) = queue.as_mut_slices();
    let entry = 'schedule: loop {
        let Some(index) = thread_index.checked_sub(1) else {
            match run_time_slice(vm, None, observer) {
                Ok(()) => thread_index = 1,
                Err(entry) => break entry,
            }
            continue;
        };
        let threads = match index.checked_sub(front.len()) {
            None => &mut front[index..],
            Some(index) => &mut back[index..],
        };
        for thread in threads {
            if let Err(entry) = run_time_slice(vm, Some(thread), observer) {
                break 'schedule entry;
            }
            thread_index += 1;
        }
        if thread_index > front.len() + back.len() {
            thread_index = 0;
        }
    };
    (vm.waiting_threads, *queue_offset) = (queue, thread_index);
    entry
}

#[inline(always)]
fn run_time_slice<O: Observer + ?Sized>(
    vm: &mut Vm,
    mut other_thread: Option<&mut Thread>,
    observer: &mut O,
) -> Result<(), SlowPathEntry> {
    let thread = other_thread.as_deref().unwrap_or(&vm.thread);
    if !fast_path::supports_thread(thread) {
        return Err(SlowPathEntry::Fetch);
    }
    let mut state = RegisterState::from_thread(thread, vm.step_count);
    let outcome = fast_path::run_step(vm, other_thread.as_deref_mut(), observer, &mut state);
    vm.step_count = state.step_count;
    state.write_back_in_place(other_thread.as_deref_mut().unwrap_or(&mut vm.thread));
    match outcome {
        Err(SlowPathEntry::Execute(cell))
            if fast_path::execute_block_instruction(vm, other_thread, observer, cell) =>
        {
            Ok(())
        }
        outcome => outcome,
    }
}
