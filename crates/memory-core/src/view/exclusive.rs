//! Ranges that are borrowed for writing.

use std::{
    marker::PhantomData,
    ops::{Range, RangeBounds},
    panic::Location,
    slice,
};

use super::View;
use crate::{
    Array, Backend, Element, Error, PendingWrite, Residence, Result, Site,
    mirror::{Access, Mirror},
};

/// An exclusive borrow of a range of an [`Array`], or of a mapped slice. Using it moves only that range.
pub struct ViewMut<'a, T, B: Backend> {
    range: View<'a, T, B>,
    exclusive: PhantomData<&'a mut [T]>,
}

impl<'a, T: Element, B: Backend> ViewMut<'a, T, B> {
    /// # Safety
    ///
    /// There is no other view of the mirror while `'a` lasts.
    pub(crate) unsafe fn new(mirror: &'a Mirror<T, B>) -> Self {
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

    /// Lends a part for writing.
    pub fn slice_mut(&mut self, range: impl RangeBounds<usize>) -> Result<ViewMut<'_, T, B>> {
        self.view_mut().into_slice(range)
    }

    /// The elements before `middle`, and the rest. The two can be used at once, on different sides,
    /// queues or threads.
    pub fn split_at(self, middle: usize) -> Result<(Self, Self)> {
        let (front, back) = self.range.split_at(middle)?;
        Ok([front, back].map(|range| Self { range, exclusive: PhantomData }).into())
    }

    /// The elements, on the host.
    #[track_caller]
    pub fn host(&self) -> Result<&[T]> {
        self.range.host()
    }

    /// Where the elements are.
    pub fn residence(&self) -> Residence {
        self.range.residence()
    }

    /// See [`View::prefetch_to_device`].
    #[track_caller]
    pub fn prefetch_to_device(&self, queue: &B) -> Result<()> {
        self.range.prefetch_to_device(queue)
    }

    /// See [`View::prefetch_to_host`].
    #[track_caller]
    pub fn prefetch_to_host(&self, queue: &B) -> Result<()> {
        self.range.prefetch_to_host(queue)
    }

    /// Lends the elements for writing on the host.
    #[track_caller]
    pub fn host_mut(&mut self) -> Result<&mut [T]> {
        self.view_mut().into_host()
    }

    /// The elements, for writing on the host.
    #[track_caller]
    pub fn into_host(self) -> Result<&'a mut [T]> {
        let View { mirror, len, .. } = self.range;
        // SAFETY: the range is borrowed exclusively for `'a`, and no queued work uses its host side.
        unsafe {
            let first = mirror.on_host(self.range.range(), Access::Update, Location::caller())?;
            Ok(slice::from_raw_parts_mut(first, len))
        }
    }

    /// Sets every element on the host, with no download, and gives them for more writing.
    #[track_caller]
    pub fn into_host_filled(self, value: T) -> Result<&'a mut [T]> {
        // SAFETY: every element is written before the slice is made.
        unsafe {
            let first = self.replace_on_host()?;
            (0..self.len()).for_each(|index| first.add(index).write(value));
            Ok(slice::from_raw_parts_mut(first, self.len()))
        }
    }

    /// Sets the elements on the host, with no download.
    #[track_caller]
    pub fn copy_from_slice(&mut self, values: &[T]) -> Result<()> {
        self.check_len(values.len())?;
        // SAFETY: every element is written, from a slice that this exclusive borrow cannot overlap.
        unsafe { self.replace_on_host()?.copy_from_nonoverlapping(values.as_ptr(), values.len()) };
        Ok(())
    }

    /// Copies elements, on the device if the source's are there, and on the host if not. The source may
    /// belong to another device. After an error, each element is the old one or the new.
    #[track_caller]
    pub fn copy_from<'s>(&mut self, source: impl Into<View<'s, T, B>>) -> Result<()> {
        let (to, View { mirror, start, len }) = (self.range, source.into());
        self.check_len(len)?;
        // SAFETY: both are views of this length, and this one is exclusive.
        unsafe { to.mirror.copy_from(to.range(), mirror, start, Location::caller()) }
    }

    fn check_len(&self, from: usize) -> Result<()> {
        if from == self.len() {
            Ok(())
        } else {
            Err(Error::DifferentLengths { from, to: self.len() })
        }
    }

    /// # Safety
    ///
    /// The caller writes every element at once, and has this view exclusively.
    #[track_caller]
    unsafe fn replace_on_host(&self) -> Result<*mut T> {
        // SAFETY: the caller's.
        unsafe {
            self.range.mirror.on_host(self.range.range(), Access::Replace, Location::caller())
        }
    }

    /// The address at which work queued on `queue` while this borrow lasts can read and write the
    /// elements. If it `overwrites` them without reading them, none is uploaded. The profile lists any
    /// copy under `site`. For writers of algorithms.
    #[inline]
    pub fn into_device_ptr(self, queue: &B, overwrites: bool, site: Site) -> Result<*mut T> {
        let all = 0..self.len();
        let (first, pending) = self.into_device_part(queue, all, overwrites, site)?;
        pending.commit(queue).map(|()| first)
    }

    /// The same address, for work that touches only `part`, and that commits the result once it has been
    /// launched.
    #[inline]
    pub fn into_device_part(
        self,
        queue: &B,
        part: Range<usize>,
        overwrites: bool,
        site: Site,
    ) -> Result<(*mut T, PendingWrite<'a>)> {
        let access = if overwrites { Access::Overwrite } else { Access::Update };
        // SAFETY: the range is borrowed exclusively.
        unsafe { self.range.on_device(queue, part, access, site) }
    }
}

impl<'a, T: Element, B: Backend> From<&'a mut Array<T, B>> for ViewMut<'a, T, B> {
    fn from(array: &'a mut Array<T, B>) -> Self {
        array.view_mut()
    }
}

impl<'a, T: Element, B: Backend> From<&'a ViewMut<'_, T, B>> for View<'a, T, B> {
    fn from(view: &'a ViewMut<'_, T, B>) -> Self {
        view.view()
    }
}

impl<'a, T: Element, B: Backend> From<&'a mut ViewMut<'_, T, B>> for ViewMut<'a, T, B> {
    fn from(view: &'a mut ViewMut<'_, T, B>) -> Self {
        view.view_mut()
    }
}
