//! The allocator of `funge run` on Linux.
//!
//! Requests huge pages for large allocations, because the page faults from filling a playfield of a
//! few million cells take longer than most compiled runs. When an allocation fails, it exits with
//! an error instead of aborting.

#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use crate::status;

/// Twice the huge page size, so that the block contains one at any alignment.
const MIN_HUGE_PAGE_BLOCK_BYTES: usize = 4 << 20;
/// Long enough for the output thread to flush the program's output.
const FINAL_FLUSH_DELAY: Duration = Duration::from_millis(100);

static IS_ENABLED: AtomicBool = AtomicBool::new(false);

#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

pub struct Allocator;

impl Allocator {
    /// Before this call, it only delegates to `System`. A huge page fault can take milliseconds in
    /// a virtual machine, which would slow a server that repeatedly copies playfields.
    pub fn enable() {
        // glibc would reserve 64 MiB of address space for each helper thread, which counts against
        // `ulimit -v`. SAFETY: `mallopt` only sets a parameter of the allocator.
        #[cfg(target_env = "gnu")]
        unsafe {
            libc::mallopt(libc::M_ARENA_MAX, 1);
        }
        IS_ENABLED.store(true, Ordering::Relaxed);
    }
}

// SAFETY: every call is forwarded to `System` with its arguments and result unchanged.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        unsafe { advise_huge_pages(check_allocation(System.alloc(layout)), layout.size()) }
    }

    /// No huge pages: zeroed allocations are often sparse, with only a few pages touched.
    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        check_allocation(unsafe { System.alloc_zeroed(layout) })
    }

    /// No huge pages: a stack that has just doubled may never use its new capacity.
    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        check_allocation(unsafe { System.realloc(block, layout, size) })
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        unsafe { System.dealloc(block, layout) }
    }
}

#[inline]
fn check_allocation(block: *mut u8) -> *mut u8 {
    if block.is_null() && IS_ENABLED.load(Ordering::Relaxed) {
        exit_out_of_memory();
    }
    block
}

/// Does not allocate or lock, because it can be called from any allocation.
#[cold]
fn exit_out_of_memory() -> ! {
    std::thread::sleep(FINAL_FLUSH_DELAY);
    let message = "error: out of memory: the operating system refused an allocation\n";
    // SAFETY: the pointer and length describe `message`, and neither call uses process state.
    unsafe {
        libc::write(libc::STDERR_FILENO, message.as_ptr().cast(), message.len());
        libc::_exit(status::LIMIT_EXCEEDED.into())
    }
}

/// Advises the whole mapping of `block`. Advising a part would split the mapping, and `realloc`
/// would then have to copy it.
///
/// # Safety
/// `block` must be null or come from `malloc`.
#[inline]
unsafe fn advise_huge_pages(block: *mut u8, size: usize) -> *mut u8 {
    if size >= MIN_HUGE_PAGE_BLOCK_BYTES && IS_ENABLED.load(Ordering::Relaxed) && !block.is_null() {
        // SAFETY: `block` is from `malloc`. The advice does not modify memory, and may safely fail.
        unsafe {
            let page_offset = block.addr() % libc::sysconf(libc::_SC_PAGESIZE) as usize;
            let length = page_offset + libc::malloc_usable_size(block.cast());
            libc::madvise(block.wrapping_sub(page_offset).cast(), length, libc::MADV_HUGEPAGE);
        }
    }
    block
}
