//! Borrowed ranges of an array. Making one moves nothing; using one does.

use std::{
    marker::PhantomData,
    ops::{Bound, RangeBounds},
    slice,
};

use crate::{
    Array, Backend, Element, Error, Result,
    mirror::{Access, Mirror},
};

/// A shared borrow of a range of an [`Array`].
pub struct View<'a, T, B: Backend> {
    mirror: &'a Mirror<T, B>,
    start: usize,
    len: usize,
}

impl<T, B: Backend> Clone for View<'_, T, B> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T, B: Backend> Copy for View<'_, T, B> {}

impl<'a, T: Element, B: Backend> View<'a, T, B> {
    pub(crate) fn new(mirror: &'a Mirror<T, B>) -> Self {
        Self { mirror, start: 0, len: mirror.len }
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// A copy of this view. This is what `&view` means in a kernel's capture list.
    pub fn view(&self) -> Self {
        *self
    }

    /// A part of this view.
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Result<Self> {
        let start = match range.start_bound() {
            Bound::Included(&start) => start,
            Bound::Excluded(&before) => before.saturating_add(1),
            Bound::Unbounded => 0,
        };
        let end = match range.end_bound() {
            Bound::Included(&last) => last.saturating_add(1),
            Bound::Excluded(&end) => end,
            Bound::Unbounded => self.len,
        };
        if start > end || end > self.len {
            return Err(Error::BadRange { range: start..end, len: self.len });
        }
        Ok(Self { mirror: self.mirror, start: self.start + start, len: end - start })
    }

    /// The elements, on the host.
    pub fn host(&self) -> Result<&'a [T]> {
        // SAFETY: the range is current on the host, and no write can start while `'a` lasts.
        unsafe {
            let all = self.mirror.on_host(Access::Read)?;
            Ok(slice::from_raw_parts(all.add(self.start), self.len))
        }
    }

    /// The address at which work queued on `backend` while this borrow lasts can read the
    /// elements. For writers of algorithms.
    #[inline]
    pub fn device_ptr(&self, backend: &B) -> Result<*const T> {
        // SAFETY: reading needs no exclusive borrow.
        unsafe { self.on_device(backend, Access::Read).map(<*mut T>::cast_const) }
    }

    /// # Safety
    ///
    /// That of [`Mirror::on_device`].
    #[inline]
    unsafe fn on_device(&self, backend: &B, access: Access) -> Result<*mut T> {
        if !backend.shares_memory_with(&self.mirror.order.home) {
            return Err(Error::WrongBackend);
        }
        // SAFETY: the caller's. The offset wraps because the address may not be the host's.
        Ok(unsafe { self.mirror.on_device(backend, access)? }.wrapping_add(self.start))
    }
}

/// An exclusive borrow of a range of an [`Array`].
pub struct ViewMut<'a, T, B: Backend> {
    range: View<'a, T, B>,
    exclusive: PhantomData<&'a mut [T]>,
}

impl<'a, T: Element, B: Backend> ViewMut<'a, T, B> {
    pub(crate) fn new(mirror: &'a mut Mirror<T, B>) -> Self {
        Self { range: View::new(mirror), exclusive: PhantomData }
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.range.len
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.range.is_empty()
    }

    /// Lends the elements for reading.
    pub fn view(&self) -> View<'_, T, B> {
        self.range
    }

    /// Lends the elements for writing. This is what `&mut view` means in a kernel's capture list.
    pub fn view_mut(&mut self) -> ViewMut<'_, T, B> {
        ViewMut { range: self.range, exclusive: PhantomData }
    }

    /// Narrows this view.
    pub fn into_slice(self, range: impl RangeBounds<usize>) -> Result<Self> {
        Ok(Self { range: self.range.slice(range)?, exclusive: PhantomData })
    }

    /// The elements, for writing on the host.
    pub fn into_host(self) -> Result<&'a mut [T]> {
        let View { mirror, start, len } = self.range;
        // SAFETY: the array is borrowed exclusively for `'a`, and no queued work uses its host side.
        unsafe { Ok(slice::from_raw_parts_mut(mirror.on_host(Access::Write)?.add(start), len)) }
    }

    /// The address at which work queued on `backend` while this borrow lasts can read and write
    /// the elements. For writers of algorithms.
    #[inline]
    pub fn into_device_ptr(self, backend: &B) -> Result<*mut T> {
        // SAFETY: the array is borrowed exclusively.
        unsafe { self.range.on_device(backend, Access::Write) }
    }
}

impl<'a, T: Element, B: Backend> From<&'a Array<T, B>> for View<'a, T, B> {
    fn from(array: &'a Array<T, B>) -> Self {
        array.view()
    }
}

impl<'a, T: Element, B: Backend> From<&'a mut Array<T, B>> for ViewMut<'a, T, B> {
    fn from(array: &'a mut Array<T, B>) -> Self {
        array.view_mut()
    }
}
