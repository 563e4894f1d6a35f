//! Counts each thread's allocations, in any program that uses this crate.

use std::{
    alloc::{GlobalAlloc, Layout, System},
    cell::Cell,
};

/// How many times this thread has allocated on the heap.
pub fn heap_allocations() -> usize {
    ALLOCATIONS.get()[0]
}

/// How many bytes it has asked for in all.
pub fn heap_bytes() -> usize {
    ALLOCATIONS.get()[1]
}

fn count(bytes: usize) {
    ALLOCATIONS.set([heap_allocations() + 1, heap_bytes() + bytes]);
}

thread_local! {
    static ALLOCATIONS: Cell<[usize; 2]> = const { Cell::new([0; 2]) };
}

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: every call goes to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count(layout.size());
        // SAFETY: the caller's.
        unsafe { System.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        count(layout.size());
        // SAFETY: the caller's.
        unsafe { System.alloc_zeroed(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller's.
        unsafe { System.dealloc(block, layout) }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, bytes: usize) -> *mut u8 {
        count(bytes);
        // SAFETY: the caller's.
        unsafe { System.realloc(block, layout, bytes) }
    }
}
