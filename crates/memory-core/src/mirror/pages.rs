//! Pins a mapped slice where it lies.

use std::{collections::BTreeMap, ops::Range};

use parking_lot::Mutex;

use crate::Backend;

/// A multiple of every page size in use. Only whole pages are pinned, since the rest of a page may be
/// somebody else's.
const PAGE: usize = 64 << 10;
/// A shorter copy is mostly latency.
const FEWEST_BYTES: usize = 1 << 20;

/// The start and end of all pages that are pinned here. A slice that one map lends can be in another.
static PINNED: Mutex<BTreeMap<usize, usize>> = Mutex::new(BTreeMap::new());

/// The pinned pages that a part of one slice meets, if any.
pub(super) fn pinned_in(addresses: Range<usize>) -> Option<Range<usize>> {
    let all = PINNED.lock();
    let (&start, &end) = all.range(..addresses.end).next_back()?;
    (end > addresses.start).then_some(start..end)
}

/// The pinned pages inside a slice.
pub(super) struct Pages<B: Backend> {
    backend: B,
    first: *mut u8,
}

impl<B: Backend> Pages<B> {
    /// # Safety
    ///
    /// The slice is writable, and outlives the result. That is dropped only when no copy uses it.
    pub(super) unsafe fn pin(backend: &B, start: *mut u8, bytes: usize) -> Option<Self> {
        let first = start.map_addr(|start| start.next_multiple_of(PAGE));
        let bytes = ((start.addr() + bytes) / PAGE * PAGE).saturating_sub(first.addr());
        let addresses = first.addr()..first.addr() + bytes;
        if bytes < FEWEST_BYTES || pinned_in(addresses.clone()).is_some() {
            return None;
        }
        // SAFETY: the caller's, and these pages lie in the slice.
        unsafe { backend.pin(first, bytes) }.then(|| {
            PINNED.lock().insert(addresses.start, addresses.end);
            Self { backend: backend.clone(), first }
        })
    }
}

impl<B: Backend> Drop for Pages<B> {
    fn drop(&mut self) {
        PINNED.lock().remove(&self.first.addr());
        // SAFETY: `pin` pinned them, and its caller vouched that no copy uses them.
        unsafe { self.backend.unpin(self.first) }
    }
}
