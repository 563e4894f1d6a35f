//! The mirrored array.

use std::{fmt, ops::RangeBounds};

use crate::{Backend, Element, Result, View, ViewMut, mirror::Mirror};

/// An array that follows the work between the host and a device.
///
/// Capturing it in a kernel uploads it if the host wrote last, and [`host`](Self::host) downloads
/// it if a kernel wrote last. A side is allocated when it is first needed. On a CPU backend there
/// is one allocation and never a copy.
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
        Ok(Self(Mirror::from_vec(backend, values)))
    }

    /// `len` zeros, made on the device.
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
        &self.0.order.home
    }

    /// The elements, on the host. Waits for the device if a kernel wrote them last.
    pub fn host(&self) -> Result<&[T]> {
        self.view().host()
    }

    /// The elements, for writing on the host. The next kernel that uses them uploads them.
    pub fn host_mut(&mut self) -> Result<&mut [T]> {
        self.view_mut().into_host()
    }

    /// All the elements. This is what `&array` means in a kernel's capture list.
    pub fn view(&self) -> View<'_, T, B> {
        View::new(&self.0)
    }

    /// All the elements. This is what `&mut array` means in a kernel's capture list.
    pub fn view_mut(&mut self) -> ViewMut<'_, T, B> {
        ViewMut::new(&mut self.0)
    }

    /// Some of the elements.
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Result<View<'_, T, B>> {
        self.view().slice(range)
    }

    /// Some of the elements, for writing.
    pub fn slice_mut(&mut self, range: impl RangeBounds<usize>) -> Result<ViewMut<'_, T, B>> {
        self.view_mut().into_slice(range)
    }
}

/// Shows no elements, since that could move them.
impl<T, B: Backend> fmt::Debug for Array<T, B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Array<{}>[{}]", std::any::type_name::<T>(), self.0.len)
    }
}
