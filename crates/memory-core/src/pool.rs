//! Free blocks, kept by size class.

use std::ptr::NonNull;

use rustc_hash::FxHashMap;

/// The free blocks of one memory space, for a backend whose allocator is slow.
///
/// It only keeps the books. Its owner allocates and releases the blocks, at the size that
/// [`class_of`](Self::class_of) gives, and orders their reuse after queued work.
#[derive(Debug)]
pub struct Pool {
    free: FxHashMap<usize, Vec<NonNull<u8>>>,
    held: usize,
    limit: usize,
}

// SAFETY: the addresses are never dereferenced here.
unsafe impl Send for Pool {}

impl Pool {
    /// A pool that is [over its limit](Self::is_over_limit) when it holds more than `limit` bytes.
    pub fn new(limit: usize) -> Self {
        Self { free: FxHashMap::default(), held: 0, limit }
    }

    /// The size of the block that serves a request. There are eight classes between two powers of
    /// two, so at most an eighth of a block is wasted.
    pub fn class_of(bytes: usize) -> usize {
        let bytes = bytes.max(256);
        bytes.checked_next_multiple_of(1 << (bytes.ilog2() - 3)).unwrap_or(bytes)
    }

    /// Takes a free block for a request of `bytes`, if there is one.
    pub fn take(&mut self, bytes: usize) -> Option<NonNull<u8>> {
        let class = Self::class_of(bytes);
        let block = self.free.get_mut(&class)?.pop()?;
        self.held -= class;
        Some(block)
    }

    /// Keeps the block that served a request of `bytes`.
    pub fn put(&mut self, block: NonNull<u8>, bytes: usize) {
        let class = Self::class_of(bytes);
        self.free.entry(class).or_default().push(block);
        self.held += class;
    }

    /// Whether the owner should [`drain`](Self::drain) the pool.
    pub fn is_over_limit(&self) -> bool {
        self.held > self.limit
    }

    /// Removes every block, with its size, for the owner to release.
    pub fn drain(&mut self) -> impl Iterator<Item = (NonNull<u8>, usize)> {
        self.held = 0;
        let classes = self.free.drain();
        classes.flat_map(|(class, blocks)| blocks.into_iter().map(move |block| (block, class)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn classes_fit_their_requests_and_waste_little() {
        for bytes in (0..40).flat_map(|power| [1 << power, (1 << power) + 1, 3 << power]) {
            let class = Pool::class_of(bytes);
            assert!(class >= bytes && class <= (bytes + bytes / 8).max(256), "{bytes}: {class}");
            assert_eq!(Pool::class_of(class), class);
        }
        assert_eq!(Pool::class_of(usize::MAX), usize::MAX);
    }

    #[test]
    fn a_block_serves_only_its_class_and_counts_toward_the_limit() {
        let mut pool = Pool::new(1500);
        let block = NonNull::dangling();
        pool.put(block, 1000);
        assert!(!pool.is_over_limit());
        assert_eq!(pool.take(2000), None);
        assert_eq!(pool.take(1010), Some(block));
        assert_eq!(pool.take(1010), None);

        pool.put(block, 2000);
        assert!(pool.is_over_limit());
        assert_eq!(pool.drain().collect::<Vec<_>>(), [(block, 2048)]);
        assert!(!pool.is_over_limit());
    }
}
