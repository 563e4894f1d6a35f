//! Sets every element of a view.

use aureole_memory_core::{Array, Backend, Element, Residence, Result, ViewMut};

use crate::{Loops, kernel};

/// `fill`, for arrays and views.
pub trait Fill<T> {
    /// Sets every element: on the host if only the host has them, and on the device otherwise.
    /// Nothing crosses the bus.
    ///
    /// ```
    /// # use aureole_backend_host::Host;
    /// use aureole_kernel_lang::Fill;
    ///
    /// let mut x = aureole_memory_core::Array::zeros(&Host::new()?, 3)?;
    /// x.slice_mut(1..)?.fill(0.5)?;
    /// assert_eq!(x.host()?, [0.0, 0.5, 0.5]);
    /// # Ok::<(), aureole_memory_core::Error>(())
    /// ```
    fn fill(&mut self, value: T) -> Result<()>;
}

impl<T: Element, B: Backend> Fill<T> for ViewMut<'_, T, B> {
    fn fill(&mut self, value: T) -> Result<()> {
        if self.residence() == Residence::Host {
            return self.view_mut().into_host_filled(value).map(drop);
        }
        let (backend, len) = (self.view().backend().clone(), self.len());
        backend.for_each(len, kernel!([value, &mut x = self], |i| x[i] = value).named("fill"))
    }
}

impl<T: Element, B: Backend> Fill<T> for Array<T, B> {
    fn fill(&mut self, value: T) -> Result<()> {
        self.view_mut().fill(value)
    }
}
