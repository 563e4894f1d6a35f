//! Views whose old elements are not wanted.

use crate::{Array, Backend, Element, Shaped, ViewMut, Width};

/// A view that a kernel captures with `&mut`, and whose elements are not uploaded for it. At each of
/// the loop's indices the kernel finds zeros, and the elements at other indices keep their values.
///
/// A kernel that assigns `y[i] = ..` on every path, before any other use of `y`, needs no such mark.
/// This is for one that writes a row, a field, or only sometimes.
///
/// ```
/// # use aureole_backend_host::Host;
/// # use aureole_kernel_lang::{Loops, kernel};
/// let dev = Host::new()?;
/// let mut y = aureole_memory_core::Array::from_vec(&dev, vec![[9, 9], [9, 9]])?;
/// dev.for_each(1, kernel!([&mut y = y.write_only()], |i| y[i][0] = 5))?;
/// assert_eq!(y.host()?, [[5, 0], [9, 9]]);
/// # Ok::<(), aureole_memory_core::Error>(())
/// ```
pub struct WriteOnly<V>(V);

impl<V> WriteOnly<V> {
    /// The plain view.
    pub fn into_inner(self) -> V {
        self.0
    }

    /// The plain view, borrowed.
    pub fn get_ref(&self) -> &V {
        &self.0
    }

    /// This is what `&mut view` means in a kernel's capture list.
    pub fn view_mut(self) -> Self {
        self
    }
}

impl<T: Element, B: Backend> ViewMut<'_, T, B> {
    /// See [`WriteOnly`].
    pub fn write_only(&mut self) -> WriteOnly<ViewMut<'_, T, B>> {
        WriteOnly(self.view_mut())
    }
}

impl<T: Element, B: Backend, const D: usize, W: Width> Shaped<ViewMut<'_, T, B>, D, W> {
    /// See [`WriteOnly`].
    pub fn write_only(&mut self) -> WriteOnly<Shaped<ViewMut<'_, T, B>, D, W>> {
        WriteOnly(self.view_mut())
    }
}

impl<T: Element, B: Backend> Array<T, B> {
    /// See [`WriteOnly`].
    pub fn write_only(&mut self) -> WriteOnly<ViewMut<'_, T, B>> {
        WriteOnly(self.view_mut())
    }
}
