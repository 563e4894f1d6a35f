//! Pins a mapped slice where it lies.

use std::ops::Range;

use crate::Backend;

/// A multiple of every page size in use. Only whole pages are pinned, since the rest of a page may be
/// somebody else's.
const PAGE: usize = 64 << 10;
/// A shorter copy is mostly latency.
const FEWEST_BYTES: usize = 1 << 20;

/// The pinned pages inside a slice.
pub(super) struct Pages<B: Backend> {
    backend: B,
    first: *mut u8,
    bytes: usize,
}

impl<B: Backend> Pages<B> {
    /// # Safety
    ///
    /// The slice is writable, and outlives the result. That is dropped only when no copy uses it.
    pub(super) unsafe fn pin(backend: &B, start: *mut u8, bytes: usize) -> Option<Self> {
        let first = start.map_addr(|start| start.next_multiple_of(PAGE));
        let bytes = ((start.addr() + bytes) / PAGE * PAGE).saturating_sub(first.addr());
        // SAFETY: the caller's, and these pages lie in the slice.
        let is_pinned = bytes >= FEWEST_BYTES && unsafe { backend.pin(first, bytes) };
        is_pinned.then(|| Self { backend: backend.clone(), first, bytes })
    }

    pub(super) fn addresses(&self) -> Range<usize> {
        self.first.addr()..self.first.addr() + self.bytes
    }
}

impl<B: Backend> Drop for Pages<B> {
    fn drop(&mut self) {
        // SAFETY: `pin` pinned them, and its caller vouched that no copy uses them.
        unsafe { self.backend.unpin(self.first) }
    }
}
