//! Turns an oversized allocation into a crash.
//!
//! libFuzzer sees allocations only through a sanitizer, and memory that is never touched does not count as resident.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicUsize, Ordering};

const LIMIT: usize = 1 << 30;

#[global_allocator]
static ALLOCATOR: Limited = Limited(AtomicUsize::new(0));

/// The system's allocator, with a count of the bytes in use.
struct Limited(AtomicUsize);

impl Limited {
    /// Allocates, unless that would pass the limit. Rust aborts on the null pointer, and prints the size.
    fn grant(&self, size: usize, allocate: impl FnOnce() -> *mut u8) -> *mut u8 {
        let fits = |used: usize| used.checked_add(size).filter(|total| *total <= LIMIT);
        match self.0.fetch_update(Ordering::Relaxed, Ordering::Relaxed, fits) {
            Ok(_) => allocate(),
            Err(_) => std::ptr::null_mut(),
        }
    }
}

// SAFETY: each call is passed on to `System` unchanged, or fails with a null pointer.
unsafe impl GlobalAlloc for Limited {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        self.grant(layout.size(), || unsafe { System.alloc(layout) })
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        self.grant(layout.size(), || unsafe { System.alloc_zeroed(layout) })
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        self.0.fetch_sub(layout.size(), Ordering::Relaxed);
        unsafe { System.dealloc(pointer, layout) }
    }
}
