//! Memory for the runtime's own use.

use std::{ptr::NonNull, sync::Arc};

use aureole_memory_core::{Result, Space};

use crate::{Driver, memory, stream::Stream};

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
            start: memory::from_driver(&stream.driver, bytes, bytes, space)?,
            bytes,
            space,
        };
        match space {
            // SAFETY: this is the whole of a new device block.
            Space::Device => unsafe { stream.flushed()?.set_bytes(block.ptr(), 0, bytes)? },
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
