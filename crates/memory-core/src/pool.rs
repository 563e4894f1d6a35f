//! Free blocks, kept by size class.

use std::{collections::VecDeque, iter, ptr::NonNull};

use rustc_hash::FxHashMap;

use crate::Event;

/// The free blocks of one memory space, for a backend whose allocator is slow.
///
/// It only keeps the books. Its owner allocates and releases the blocks, at the size that
/// [`class_of`](Self::class_of) gives, and orders their reuse after queued work.
#[derive(Default)]
pub struct Pool {
    /// Each class's blocks, oldest first, with the order in which they came.
    free: FxHashMap<usize, VecDeque<(u64, Idle)>>,
    arrivals: u64,
    bytes: usize,
}

/// A block in a [`Pool`].
pub struct Idle {
    /// Its first byte.
    pub start: NonNull<u8>,
    /// The size of its class.
    pub bytes: usize,
    /// The end of the work that may still use it, if its next user could overtake that.
    pub ready: Event,
}

// SAFETY: the address is never dereferenced here.
unsafe impl Send for Idle {}

impl Pool {
    /// The size of the block that serves a request. There are at least eight classes between two
    /// powers of two, so a block wastes at most an eighth of itself, and at most 32 MiB.
    pub fn class_of(bytes: usize) -> usize {
        let bytes = bytes.max(256);
        bytes.checked_next_multiple_of(1 << (bytes.ilog2() - 3).min(25)).unwrap_or(bytes)
    }

    /// The size of all its blocks.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Takes the latest block that serves a request of `bytes`, if there is one.
    #[inline]
    pub fn take(&mut self, bytes: usize) -> Option<Idle> {
        let (_, block) = self.free.get_mut(&Self::class_of(bytes))?.pop_back()?;
        self.bytes -= block.bytes;
        Some(block)
    }

    /// Keeps a block.
    #[inline]
    pub fn put(&mut self, block: Idle) {
        self.arrivals += 1;
        self.bytes += block.bytes;
        self.free.entry(block.bytes).or_default().push_back((self.arrivals, block));
    }

    /// Takes the blocks that have been idle longest, for the owner to release, until at most `keep`
    /// bytes are left.
    #[inline]
    pub fn shrink(&mut self, keep: usize) -> impl Iterator<Item = Idle> {
        iter::from_fn(move || if self.bytes > keep { self.take_oldest() } else { None })
    }

    fn take_oldest(&mut self) -> Option<Idle> {
        self.free.retain(|_, blocks| !blocks.is_empty());
        let (_, block) = self.free.values_mut().min_by_key(|blocks| blocks[0].0)?.pop_front()?;
        self.bytes -= block.bytes;
        Some(block)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn classes_fit_their_requests_and_waste_little() {
        for bytes in (0..40).flat_map(|power| [1 << power, (1 << power) + 1, 3 << power]) {
            let (class, waste) = (Pool::class_of(bytes), (bytes / 8).min(32 << 20));
            assert!(class >= bytes && class <= (bytes + waste).max(256), "{bytes}: {class}");
            assert_eq!(Pool::class_of(class), class);
        }
        assert_eq!(Pool::class_of(usize::MAX), usize::MAX);
    }

    #[test]
    fn a_block_serves_only_its_class_and_the_oldest_leaves_first() {
        let mut pool = Pool::default();
        for bytes in [1024, 4096, 512, 1024] {
            pool.put(Idle { start: NonNull::dangling(), bytes, ready: Event::default() });
        }
        let size = |block: Option<Idle>| block.map(|block| block.bytes);
        assert_eq!([size(pool.take(2000)), size(pool.take(1010))], [None, Some(1024)]);
        assert_eq!(pool.bytes(), 5632);
        let oldest = [(); 4].map(|()| size(pool.take_oldest()));
        assert_eq!((oldest, pool.bytes()), ([Some(1024), Some(4096), Some(512), None], 0));
    }
}
