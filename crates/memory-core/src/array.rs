//! The mirrored array.

use std::{fmt, ops::RangeBounds, panic::Location};

use crate::{Backend, Element, Residence, Result, View, ViewMut, mirror::Mirror};

/// An array that follows the work between the host and a device.
///
/// It knows which side wrote each range last. A kernel uploads what it needs of the host's writes, and
/// [`host`](Self::host) downloads what it needs of the device's. A side is allocated when it is first
/// needed. On a CPU backend there is one allocation and never a copy. A failed allocation, copy or
/// launch leaves the elements as they were.
///
/// ```
/// # use aureole_backend_host::Host;
/// use aureole_memory_core::Array;
///
/// let mut x = Array::from_vec(&Host::new()?, vec![1, 2, 3])?;
/// x.host_mut()?[0] = 7;
/// assert_eq!(x.slice(..2)?.host()?, [7, 2]);
/// # Ok::<(), aureole_memory_core::Error>(())
/// ```
pub struct Array<T, B: Backend>(Mirror<T, B>);

impl<T: Element, B: Backend> Array<T, B> {
    /// Takes a vector as the host side, without copying it.
    pub fn from_vec(backend: &B, values: Vec<T>) -> Result<Self> {
        Mirror::from_vec(backend, values).map(Self)
    }

    /// A copy of a slice, on the host.
    pub fn from_slice(backend: &B, values: &[T]) -> Result<Self> {
        Self::from_vec(backend, values.to_vec())
    }

    /// The items of an iterator, on the host.
    pub fn from_iter(backend: &B, values: impl IntoIterator<Item = T>) -> Result<Self> {
        Self::from_vec(backend, values.into_iter().collect())
    }

    /// `len` zeros, with room on the device. The side that uses them first writes them.
    pub fn zeros(backend: &B, len: usize) -> Result<Self> {
        Mirror::zeros(backend, len).map(Self)
    }

    /// `len` zeros in pinned host memory that kernels use in place, across the bus. This suits
    /// data that crosses once for each use, such as a message.
    pub fn pinned(backend: &B, len: usize) -> Result<Self> {
        Mirror::pinned(backend, len).map(Self)
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.0.len
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The backend that the array was made on.
    pub fn backend(&self) -> &B {
        &self.0.home
    }

    /// The elements, on the host. Waits for the device if a kernel wrote them last.
    #[track_caller]
    pub fn host(&self) -> Result<&[T]> {
        self.view().host()
    }

    /// The elements, for writing on the host. The next kernel that uses them uploads them.
    #[track_caller]
    pub fn host_mut(&mut self) -> Result<&mut [T]> {
        self.view_mut().into_host()
    }

    /// All the elements. This is what `&array` means in a kernel's capture list.
    pub fn view(&self) -> View<'_, T, B> {
        View::new(&self.0)
    }

    /// All the elements. This is what `&mut array` means in a kernel's capture list.
    pub fn view_mut(&mut self) -> ViewMut<'_, T, B> {
        self.0.reclaim();
        // SAFETY: the array is borrowed exclusively.
        unsafe { ViewMut::new(&self.0) }
    }

    /// Some of the elements.
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Result<View<'_, T, B>> {
        self.view().slice(range)
    }

    /// Some of the elements, for writing.
    pub fn slice_mut(&mut self, range: impl RangeBounds<usize>) -> Result<ViewMut<'_, T, B>> {
        self.view_mut().into_slice(range)
    }

    /// See [`ViewMut::split_at`].
    pub fn split_at_mut(
        &mut self,
        middle: usize,
    ) -> Result<(ViewMut<'_, T, B>, ViewMut<'_, T, B>)> {
        self.view_mut().split_at(middle)
    }

    /// Where the elements are.
    pub fn residence(&self) -> Residence {
        self.view().residence()
    }

    /// A copy of the elements.
    #[track_caller]
    pub fn to_vec(&self) -> Result<Vec<T>> {
        self.view().to_vec()
    }

    /// Moves the elements out, and leaves the array empty. A vector that the array was made from is
    /// given back with no copy, unless it has been replaced by pinned memory.
    #[track_caller]
    pub fn take_vec(&mut self) -> Result<Vec<T>> {
        self.0.take_vec(Location::caller())
    }

    /// A new array with these elements, copied on the side where they are.
    #[track_caller]
    pub fn try_clone(&self) -> Result<Self> {
        self.0.try_clone(Location::caller()).map(Self)
    }

    /// See [`ViewMut::copy_from`].
    #[track_caller]
    pub fn copy_from<'s>(&mut self, source: impl Into<View<'s, T, B>>) -> Result<()> {
        self.view_mut().copy_from(source)
    }

    /// See [`ViewMut::copy_from_slice`].
    #[track_caller]
    pub fn copy_from_slice(&mut self, values: &[T]) -> Result<()> {
        self.view_mut().copy_from_slice(values)
    }

    /// Cuts the array short, or extends it with zeros. Nothing crosses the bus. As with a vector,
    /// shrinking keeps the memory, and growing in small steps takes linear time in all.
    #[track_caller]
    pub fn resize(&mut self, len: usize) -> Result<()> {
        self.0.resize(len, Location::caller())
    }

    /// See [`View::prefetch_to_device`].
    #[track_caller]
    pub fn prefetch_to_device(&self, queue: &B) -> Result<()> {
        self.view().prefetch_to_device(queue)
    }

    /// See [`View::prefetch_to_host`].
    #[track_caller]
    pub fn prefetch_to_host(&self, queue: &B) -> Result<()> {
        self.view().prefetch_to_host(queue)
    }

    /// Frees the device side, after downloading what only it has. An array with one side keeps it.
    #[track_caller]
    pub fn release_device(&mut self) -> Result<()> {
        self.0.release_device(Location::caller())
    }

    /// Frees the host side, after uploading what only it has. An array with one side keeps it.
    #[track_caller]
    pub fn release_host(&mut self) -> Result<()> {
        self.0.release_host(Location::caller())
    }
}

/// Shows no elements, since that could move them.
impl<T, B: Backend> fmt::Debug for Array<T, B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Array<{}>[{}]", std::any::type_name::<T>(), self.0.len)
    }
}
