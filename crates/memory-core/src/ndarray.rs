//! Conversions to and from `ndarray`.

use ndarray::{ArrayRef, ArrayView, ArrayViewMut, Dim, Dimension, IntoDimension};

use crate::{Array, Backend, Element, Error, Result, Shaped, View, ViewMut};

impl<T: Element, B: Backend> Array<T, B> {
    /// A copy of an `ndarray` of any layout, on the host, with its last dimension contiguous.
    ///
    /// ```
    /// # use aureole_backend_host::Host;
    /// # use aureole_memory_core::Array;
    /// let table = ndarray::arr2(&[[1, 2, 3], [4, 5, 6]]);
    /// let mut x = Array::from_ndarray(&Host::new()?, &table.t())?;
    /// assert_eq!(x.host()?, [1, 4, 2, 5, 3, 6]);
    /// x.shaped_mut([3, 2])?.into_ndarray()?.column_mut(1).fill(0);
    /// assert_eq!(x.shaped([3, 2])?.ndarray()?, ndarray::arr2(&[[1, 0], [2, 0], [3, 0]]));
    /// # Ok::<(), aureole_memory_core::Error>(())
    /// ```
    pub fn from_ndarray(backend: &B, values: &ArrayRef<T, impl Dimension>) -> Result<Self> {
        match values.as_slice() {
            Some(values) => Self::from_slice(backend, values),
            None => Self::from_iter(backend, values.iter().copied()),
        }
    }
}

impl<'a, T: Element, B: Backend, const D: usize> Shaped<View<'a, T, B>, D>
where
    [usize; D]: IntoDimension<Dim = Dim<[usize; D]>>,
    Dim<[usize; D]>: Dimension,
{
    /// The elements, on the host.
    #[track_caller]
    pub fn ndarray(&self) -> Result<ArrayView<'a, T, Dim<[usize; D]>>> {
        let (flat, shape, _) = self.view().into_parts();
        ArrayView::from_shape(shape, flat.host()?).map_err(|_| too_large(&shape))
    }
}

impl<'a, T: Element, B: Backend, const D: usize> Shaped<ViewMut<'a, T, B>, D>
where
    [usize; D]: IntoDimension<Dim = Dim<[usize; D]>>,
    Dim<[usize; D]>: Dimension,
{
    /// The elements, for writing on the host.
    #[track_caller]
    pub fn into_ndarray(self) -> Result<ArrayViewMut<'a, T, Dim<[usize; D]>>> {
        let (flat, shape, _) = self.into_parts();
        ArrayViewMut::from_shape(shape, flat.into_host()?).map_err(|_| too_large(&shape))
    }
}

/// `ndarray` refuses even an empty shape whose other dimensions overflow.
fn too_large(shape: &[usize]) -> Error {
    Error::TooManyIndices { shape: shape.to_vec() }
}
