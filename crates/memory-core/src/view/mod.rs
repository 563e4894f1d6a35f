//! Borrowed ranges of an array. Making one moves nothing; using one does.

mod exclusive;

use std::{
    ops::{Bound, Range, RangeBounds},
    panic::Location,
    slice,
};

pub use exclusive::ViewMut;

use crate::{
    Array, Backend, Element, Error, PendingWrite, Residence, Result, Site,
    mirror::{Access, Mirror},
};

/// A shared borrow of a range of an [`Array`], or of a mapped slice. Using it moves only that range.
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
    #[inline]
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

    /// The elements before `middle`, and the rest.
    pub fn split_at(&self, middle: usize) -> Result<(Self, Self)> {
        Ok((self.slice(..middle)?, self.slice(middle..)?))
    }

    /// The backend that the array was made on.
    pub fn backend(&self) -> &'a B {
        &self.mirror.home
    }

    /// Where the elements are.
    pub fn residence(&self) -> Residence {
        self.mirror.residence(&self.range())
    }

    /// The elements, on the host.
    #[track_caller]
    pub fn host(&self) -> Result<&'a [T]> {
        // SAFETY: the range is current on the host, and no write can start while `'a` lasts.
        unsafe {
            let first = self.mirror.on_host(self.range(), Access::Read, Location::caller())?;
            Ok(slice::from_raw_parts(first, self.len))
        }
    }

    /// A copy of the elements.
    #[track_caller]
    pub fn to_vec(&self) -> Result<Vec<T>> {
        Ok(self.host()?.to_vec())
    }

    /// Starts on `queue` the upload that a kernel would need. On a queue of its own, it overlaps the
    /// kernels that are launched after this call and do not need it. From memory that is not yet
    /// pinned, the driver holds up the caller while it reads.
    #[track_caller]
    pub fn prefetch_to_device(&self, queue: &B) -> Result<()> {
        // SAFETY: this is the view's own range, and is not written.
        unsafe {
            self.on_device(queue, 0..self.len, Access::Prefetch, Location::caller()).map(drop)
        }
    }

    /// Starts on `queue` the download that [`host`](Self::host) would need, which then waits for that
    /// copy and for no later work. It first pins the whole host side, if it can.
    #[track_caller]
    pub fn prefetch_to_host(&self, queue: &B) -> Result<()> {
        self.mirror.prefetch_to_host(queue, self.range(), Location::caller())
    }

    /// The address at which work queued on `queue` while this borrow lasts can read the elements.
    /// The profile lists any copy under `site`. For writers of algorithms.
    #[inline]
    pub fn device_ptr(&self, queue: &B, site: Site) -> Result<*const T> {
        // SAFETY: this is the view's own range, and is not written.
        Ok(unsafe { self.on_device(queue, 0..self.len, Access::Read, site) }?.0)
    }

    #[inline]
    fn range(&self) -> Range<usize> {
        self.start..self.start + self.len
    }

    /// The address of the view's first element, for work on a part of it.
    ///
    /// # Safety
    ///
    /// That of [`Mirror::on_device`].
    #[inline]
    unsafe fn on_device(
        &self,
        queue: &B,
        part: Range<usize>,
        access: Access,
        site: Site,
    ) -> Result<(*mut T, PendingWrite<'a>)> {
        // SAFETY: the caller's.
        let (all, pending) =
            unsafe { self.mirror.on_device(queue, self.slice(part)?.range(), access, site)? };
        // The offset wraps because the address may not be the host's.
        Ok((all.wrapping_add(self.start), pending))
    }
}

impl<'a, T: Element, B: Backend> From<&'a Array<T, B>> for View<'a, T, B> {
    fn from(array: &'a Array<T, B>) -> Self {
        array.view()
    }
}

impl<'a, T: Element, B: Backend> From<&View<'a, T, B>> for View<'a, T, B> {
    fn from(view: &View<'a, T, B>) -> Self {
        *view
    }
}
