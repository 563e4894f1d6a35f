//! The pooled memory of one queue.

use std::{ptr::NonNull, sync::Arc};

use aureole_memory_core::{Error, Pool, Result, Space};

use crate::{Driver, stream::Stream};

/// Pinned pages are taken from the whole system, so few are kept idle.
const PINNED_POOL_BYTES: usize = 1 << 30;

pub(crate) struct Memory<D: Driver> {
    stream: Arc<Stream<D>>,
    /// A freed device block can be reused at once, since its next user is later in the queue.
    device: Pool,
    /// A freed pinned block cannot, since the host writes to it out of the queue's order.
    pinned: Pool,
    pinned_may_be_in_use: bool,
}

impl<D: Driver> Memory<D> {
    pub(crate) fn new(stream: Arc<Stream<D>>) -> Self {
        let (device, pinned) =
            (Pool::new(stream.driver.info().memory / 4), Pool::new(PINNED_POOL_BYTES));
        Self { stream, device, pinned, pinned_may_be_in_use: false }
    }

    fn pool(&mut self, space: Space) -> &mut Pool {
        match space {
            Space::Device => &mut self.device,
            Space::Pinned => &mut self.pinned,
        }
    }

    pub(crate) fn alloc(&mut self, bytes: usize, space: Space) -> Result<NonNull<u8>> {
        if space == Space::Pinned && self.pinned_may_be_in_use {
            self.stream.synchronize()?;
            self.pinned_may_be_in_use = false;
        }
        if let Some(block) = self.pool(space).take(bytes) {
            return Ok(block);
        }
        match self.stream.driver.alloc(Pool::class_of(bytes), space) {
            Err(Error::OutOfDeviceMemory { .. } | Error::OutOfHostMemory { .. }) => {
                self.release(space);
                self.stream.driver.alloc(Pool::class_of(bytes), space).map_err(
                    |error| match error {
                        Error::OutOfDeviceMemory { free, .. } => {
                            Error::OutOfDeviceMemory { asked: bytes, free }
                        }
                        other => other,
                    },
                )
            }
            result => result,
        }
    }

    /// # Safety
    ///
    /// That of [`Backend::free`](aureole_memory_core::Backend::free).
    pub(crate) unsafe fn free(&mut self, block: NonNull<u8>, bytes: usize, space: Space) {
        self.pinned_may_be_in_use |= space == Space::Pinned;
        self.pool(space).put(block, bytes);
        if self.pool(space).is_over_limit() {
            self.release(space);
        }
    }

    /// Gives a pool's blocks back to the driver.
    fn release(&mut self, space: Space) {
        // A device that fails to synchronise runs no more work.
        _ = self.stream.synchronize();
        let stream = self.stream.clone();
        for (block, bytes) in self.pool(space).drain() {
            // SAFETY: the driver allocated it at this size, and the queue is empty.
            unsafe { stream.driver.free(block, bytes, space) }
        }
    }
}

impl<D: Driver> Drop for Memory<D> {
    fn drop(&mut self) {
        self.release(Space::Device);
        self.release(Space::Pinned);
    }
}

/// A zeroed block that the runtime keeps for itself, outside the pools.
pub(crate) struct Block<D: Driver> {
    stream: Arc<Stream<D>>,
    start: NonNull<u8>,
    pub(crate) bytes: usize,
    space: Space,
}

// SAFETY: a block owns its memory, and hands out only a raw pointer to it.
unsafe impl<D: Driver> Send for Block<D> {}
// SAFETY: as above.
unsafe impl<D: Driver> Sync for Block<D> {}

impl<D: Driver> Block<D> {
    pub(crate) fn new(stream: &Arc<Stream<D>>, bytes: usize, space: Space) -> Result<Self> {
        let block = Self {
            stream: stream.clone(),
            start: stream.driver.alloc(bytes, space)?,
            bytes,
            space,
        };
        match space {
            // SAFETY: this is the whole of a new device block.
            Space::Device => unsafe { stream.flushed()?.zero(block.ptr(), bytes)? },
            // SAFETY: this is the whole of a new block of host memory.
            Space::Pinned => unsafe { block.ptr().write_bytes(0, bytes) },
        }
        Ok(block)
    }

    pub(crate) fn ptr(&self) -> *mut u8 {
        self.start.as_ptr()
    }
}

impl<D: Driver> Drop for Block<D> {
    fn drop(&mut self) {
        _ = self.stream.synchronize();
        // SAFETY: `new` allocated it with these arguments, and the queue is empty.
        unsafe { self.stream.driver.free(self.start, self.bytes, self.space) }
    }
}
