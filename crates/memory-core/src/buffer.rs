//! An owned, uninitialised block of a backend's memory.

use std::ptr::NonNull;

use crate::{
    Backend, Element, Error, Result, Space,
    profile::{Activity, Lease, hooks::Span},
};

pub(crate) struct Buffer<T, B: Backend> {
    backend: B,
    block: NonNull<T>,
    bytes: usize,
    space: Space,
    is_idle: bool,
    _lease: Option<Box<Lease>>,
}

// SAFETY: a buffer owns its block, and hands out only raw pointers to it.
unsafe impl<T: Send, B: Backend> Send for Buffer<T, B> {}
// SAFETY: as above.
unsafe impl<T: Sync, B: Backend> Sync for Buffer<T, B> {}

impl<T: Element, B: Backend> Buffer<T, B> {
    pub(crate) fn new(backend: &B, len: usize, space: Space) -> Result<Self> {
        let bytes = bytes_for::<T>(len)?;
        let mut block = NonNull::dangling();
        if bytes > 0 {
            let mut span = Span::open(Activity::Allocation, space.name(), bytes);
            block = backend.alloc(bytes, space)?.cast();
            span.close();
        }
        Ok(Self {
            backend: backend.clone(),
            block,
            bytes,
            space,
            is_idle: false,
            _lease: Lease::new(bytes, space),
        })
    }

    /// # Safety
    ///
    /// No queued work uses the block.
    pub(crate) unsafe fn free_idle(mut self) {
        self.is_idle = true;
    }

    pub(crate) fn capacity(&self) -> usize {
        self.bytes / size_of::<T>()
    }

    pub(crate) fn space(&self) -> Space {
        self.space
    }

    pub(crate) fn ptr(&self) -> *mut T {
        self.block.as_ptr()
    }
}

impl<T, B: Backend> Drop for Buffer<T, B> {
    fn drop(&mut self) {
        if self.bytes > 0 {
            let free = if self.is_idle { B::free_idle } else { B::free };
            // SAFETY: `new` allocated the block with these arguments.
            unsafe { free(&self.backend, self.block.cast(), self.bytes, self.space) }
        }
    }
}

/// The size of `len` elements, if an allocation can have it.
pub(crate) fn bytes_for<T>(len: usize) -> Result<usize> {
    let element_bytes = size_of::<T>();
    let bytes = len.checked_mul(element_bytes).filter(|&bytes| bytes <= isize::MAX as usize);
    bytes.ok_or(Error::TooLarge { len, element_bytes })
}
