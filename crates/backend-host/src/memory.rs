//! Keeps the blocks that a program frees and asks for again, such as a time step's temporaries.
//!
//! The system's allocator gives a large block's pages back, and touching them afresh takes several times
//! as long as filling them. A size that comes only once, as in set-up, is not kept.

use std::ptr::NonNull;

use aureole_memory_core::{
    Error, Event, Idle, POISON, Pool, Result, heap,
    profile::{Activity, hooks::Span},
};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

/// The most bytes that are kept.
const LIMIT: usize = 2 << 30;

#[derive(Default)]
pub(crate) struct Memory(Mutex<Books>);

#[derive(Default)]
struct Books {
    idle: Pool,
    /// For each size that has been freed, whether it has since been asked for.
    recurs: FxHashMap<usize, bool>,
}

impl Memory {
    pub(crate) fn alloc(&self, bytes: usize) -> Result<NonNull<u8>> {
        let (class, mut books) = (Pool::class_of(bytes), self.0.lock());
        if let Some(Idle { start, .. }) = books.idle.take(bytes) {
            if cfg!(debug_assertions) {
                // SAFETY: the block is at least this long.
                unsafe { start.write_bytes(POISON, bytes) };
            }
            return Ok(start);
        }
        books.recurs.entry(class).and_modify(|recurs| *recurs = true);
        drop(books);
        let mut span = Span::open(Activity::DriverAllocation, "host", class);
        let block = obtain(class).or_else(|_| {
            self.shrink(0);
            obtain(class)
        });
        let block = block.map_err(|_| Error::OutOfHostMemory { asked: bytes })?;
        span.close();
        Ok(block)
    }

    /// # Safety
    ///
    /// The block came from [`alloc`](Self::alloc) with the same `bytes`, and is not used again.
    pub(crate) unsafe fn free(&self, start: NonNull<u8>, bytes: usize) {
        let (bytes, mut books) = (Pool::class_of(bytes), self.0.lock());
        if !*books.recurs.entry(bytes).or_default() || bytes > LIMIT {
            // SAFETY: the caller's, and this is the size that it was obtained at.
            return unsafe { release(start, bytes) };
        }
        books.idle.put(Idle { start, bytes, ready: Event::default() });
        if books.idle.bytes() > LIMIT {
            drop(books);
            self.shrink(LIMIT);
        }
    }

    pub(crate) fn shrink(&self, to: usize) {
        for Idle { start, bytes, .. } in self.0.lock().idle.shrink(to) {
            // SAFETY: it was obtained at this size.
            unsafe { release(start, bytes) }
        }
    }
}

/// The bytes that are left free on either side of a block.
///
/// An Intel core holds a load back behind a store whose physical address has the same low 20 bits. In huge pages, two
/// neighbours of 2^k bytes each would have that in every line: on a Xeon it makes a scan 3.7 times as slow.
fn margin(bytes: usize) -> usize {
    if bytes < 1 << 20 { 0 } else { 4096 }
}

fn obtain(bytes: usize) -> Result<NonNull<u8>> {
    let whole = heap::alloc(bytes.saturating_add(2 * margin(bytes)))?;
    // SAFETY: it is longer than that.
    let block = unsafe { whole.add(margin(bytes)) };
    ask_for_huge_pages(block, bytes);
    Ok(block)
}

/// # Safety
///
/// The block came from [`obtain`] with the same `bytes`, and is not used again.
unsafe fn release(block: NonNull<u8>, bytes: usize) {
    // SAFETY: the caller's.
    unsafe { heap::free(block.sub(margin(bytes)), bytes + 2 * margin(bytes)) }
}

/// Many Linux systems give them only on request. They make the first touch of a block, and a walk
/// through it, cheaper.
#[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
fn ask_for_huge_pages(block: NonNull<u8>, bytes: usize) {
    #[cfg(target_os = "linux")]
    {
        const HUGE_PAGE: usize = 2 << 20;
        let skipped = block.align_offset(HUGE_PAGE);
        let whole = bytes.saturating_sub(skipped) / HUGE_PAGE * HUGE_PAGE;
        if whole > 0 {
            // SAFETY: these pages lie in the block, and the advice does not change what they hold.
            unsafe {
                libc::madvise(block.add(skipped).as_ptr().cast(), whole, libc::MADV_HUGEPAGE)
            };
        }
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        self.shrink(0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_size_is_kept_once_it_recurs() {
        let memory = Memory::default();
        let kept = [4096, 8192, 4096, 4000, 1024].map(|bytes| {
            // SAFETY: it was allocated with this size.
            unsafe { memory.free(memory.alloc(bytes).unwrap(), bytes) };
            memory.0.lock().idle.bytes()
        });
        assert_eq!(kept, [0, 0, 4096, 4096, 4096]);
        assert_eq!(
            memory.alloc(usize::MAX / 2 - 7),
            Err(Error::OutOfHostMemory { asked: usize::MAX / 2 - 7 })
        );
        assert_eq!(memory.0.lock().idle.bytes(), 0);
    }
}
