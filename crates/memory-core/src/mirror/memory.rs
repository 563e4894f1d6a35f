//! The kinds of memory that can be an array's host side.

use std::mem;

use super::pages::Pages;
use crate::{
    Backend, Element, Error, Result, Space,
    buffer::{Buffer, bytes_for},
};

pub(super) enum HostMemory<T, B: Backend> {
    /// Pageable memory: a vector's capacity, whatever its length. The pointer is to its start.
    Vector(*mut T, Vec<T>),
    /// The backend's: pinned, unless the backend is unified.
    Buffer(Buffer<T, B>),
    /// A slice in the memory map, which stays where it is.
    Borrowed(*mut T, Option<Pages<B>>),
}

impl<T: Element, B: Backend> HostMemory<T, B> {
    pub(super) fn from_vec(mut values: Vec<T>) -> Self {
        Self::Vector(values.as_mut_ptr(), values)
    }

    pub(super) fn pageable(len: usize) -> Result<Self> {
        let (mut values, asked) = (Vec::new(), bytes_for::<T>(len)?);
        values.try_reserve_exact(len).map_err(|_| Error::OutOfHostMemory { asked })?;
        Ok(Self::from_vec(values))
    }

    /// Pinned memory, or `None` if the system has no more: pageable memory is only slower.
    pub(super) fn pinned(backend: &B, len: usize) -> Result<Option<Self>> {
        match Buffer::new(backend, len, Space::Pinned) {
            Err(Error::OutOfPinnedMemory { .. }) => Ok(None),
            buffer => Ok(Some(Self::Buffer(buffer?))),
        }
    }

    /// New memory of this kind.
    pub(super) fn like(&self, backend: &B, len: usize) -> Result<Self> {
        match self {
            Self::Buffer(buffer) => Buffer::new(backend, len, buffer.space()).map(Self::Buffer),
            _ => Self::pageable(len),
        }
    }

    pub(super) fn capacity(&self) -> usize {
        match self {
            Self::Vector(_, values) => values.capacity(),
            Self::Buffer(buffer) => buffer.capacity(),
            Self::Borrowed(..) => unreachable!("a mapped slice is lent only as a view"),
        }
    }

    #[inline]
    pub(super) fn ptr(&self) -> *mut T {
        match self {
            Self::Vector(first, _) | Self::Borrowed(first, _) => *first,
            Self::Buffer(buffer) => buffer.ptr(),
        }
    }

    /// The first `len` elements, with no copy if this is a vector.
    ///
    /// # Safety
    ///
    /// They are initialised, no queued work writes them, and the memory is not used again.
    pub(super) unsafe fn take_vec(&mut self, len: usize) -> Result<Vec<T>> {
        // SAFETY: the caller's, and a new vector is apart from this memory.
        unsafe {
            if let Self::Vector(_, values) = self {
                values.set_len(len);
                return Ok(mem::take(values));
            }
            let mut copy = Self::pageable(len)?;
            copy.ptr().copy_from_nonoverlapping(self.ptr(), len);
            copy.take_vec(len)
        }
    }
}
