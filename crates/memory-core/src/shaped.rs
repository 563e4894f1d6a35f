//! Other ways for a kernel to see a view: in several dimensions, in rows or chunks, or as atomics.

use std::fmt::Debug;

use crate::{Array, Backend, Element, Error, Result, View, ViewMut};

/// A view whose elements kernels update together, at any index. Capture it with `&`.
pub struct AtomicView<'a, T, B: Backend>(ViewMut<'a, T, B>);

impl<'a, T: Element, B: Backend> AtomicView<'a, T, B> {
    /// This is what `&view` means in a kernel's capture list.
    pub fn view(self) -> Self {
        self
    }

    /// The plain view.
    pub fn into_inner(self) -> ViewMut<'a, T, B> {
        self.0
    }
}

/// A view whose elements kernels read `N` at a time, as arrays. Capture it with `&`.
pub struct Chunks<'a, T, B: Backend, const N: usize>(View<'a, T, B>);

impl<'a, T: Element, B: Backend, const N: usize> Chunks<'a, T, B, N> {
    /// This is what `&view` means in a kernel's capture list.
    pub fn view(&self) -> Self {
        Self(self.0)
    }

    /// The plain view.
    pub fn into_inner(self) -> View<'a, T, B> {
        self.0
    }
}

impl<'a, T: Element, B: Backend> View<'a, T, B> {
    /// Sees the elements as arrays of `N`. In a kernel, `x[i]` is a `[T; N]`, so one check covers all of it.
    pub fn chunks<const N: usize>(self) -> Result<Chunks<'a, T, B, N>> {
        self.rows(N).map(|_| Chunks(self))
    }
}

/// The same for writing. Capture it with `&mut`.
pub struct ChunksMut<'a, T, B: Backend, const N: usize>(Shaped<ViewMut<'a, T, B>, 1, Row>);

impl<'a, T: Element, B: Backend, const N: usize> ChunksMut<'a, T, B, N> {
    /// Lends the elements for writing. This is what `&mut view` means in a kernel's capture list.
    pub fn view_mut(&mut self) -> ChunksMut<'_, T, B, N> {
        ChunksMut(self.0.view_mut())
    }

    /// The same elements, as rows of `N`.
    pub fn as_rows(&self) -> &Shaped<ViewMut<'a, T, B>, 1, Row> {
        &self.0
    }

    /// The same, to keep.
    pub fn into_rows(self) -> Shaped<ViewMut<'a, T, B>, 1, Row> {
        self.0
    }
}

/// What each index of a [`Shaped`] view stands for: a [`Single`] element, or a [`Row`].
pub trait Width: Copy + Debug + Sync + sealed::Sealed {
    /// The elements at an index.
    fn get(self) -> usize;
}

/// One element at each index.
#[derive(Clone, Copy, Debug)]
pub struct Single;

/// A row of elements at each index, whose length is known at run time.
#[derive(Clone, Copy, Debug)]
pub struct Row(usize);

impl Width for Single {
    #[inline(always)]
    fn get(self) -> usize {
        1
    }
}

impl Width for Row {
    #[inline(always)]
    fn get(self) -> usize {
        self.0
    }
}

/// A view in `D` dimensions, of which the last is contiguous. Its shape covers it exactly.
///
/// ```
/// # use aureole_backend_host::Host;
/// use aureole_memory_core::{Array, Flat};
///
/// let x = Array::<f64, _>::zeros(&Host::new()?, 24)?;
/// assert_eq!(x.shaped([4, 6])?.shape(), [4, 6]);
/// assert_eq!(x.rows(3)?.shaped([2, 4])?.width(), 3);
/// assert!(x.slice(1..)?.rows(3).is_err());
/// # Ok::<(), aureole_memory_core::Error>(())
/// ```
#[derive(Clone, Copy)]
pub struct Shaped<V, const D: usize, W = Single> {
    flat: V,
    shape: [usize; D],
    width: W,
}

/// A view in one dimension: a [`View`], a [`ViewMut`], an [`AtomicView`] or [`Chunks`].
pub trait Flat: Sized + sealed::Sealed {
    /// The number of elements.
    fn elements(&self) -> usize;

    /// Sees the elements in several dimensions. A kernel indexes them as `x[[i, j]]`.
    fn shaped<const D: usize>(self, shape: [usize; D]) -> Result<Shaped<Self, D>> {
        Shaped::new(self, shape, Single)
    }

    /// Sees the elements as rows of `width`. In a kernel, `x[i]` is a slice.
    fn rows(self, width: usize) -> Result<Shaped<Self, 1, Row>> {
        match self.elements() {
            len if len.checked_rem(width) == Some(0) => {
                Shaped::new(self, [len / width], Row(width))
            }
            len => Err(Error::BadWidth { width, len }),
        }
    }
}

impl<T: Element, B: Backend> Flat for View<'_, T, B> {
    fn elements(&self) -> usize {
        self.len()
    }
}

impl<T: Element, B: Backend> Flat for ViewMut<'_, T, B> {
    fn elements(&self) -> usize {
        self.len()
    }
}

impl<T: Element, B: Backend> Flat for AtomicView<'_, T, B> {
    fn elements(&self) -> usize {
        self.0.len()
    }
}

impl<T: Element, B: Backend, const N: usize> Flat for Chunks<'_, T, B, N> {
    fn elements(&self) -> usize {
        self.0.len() / N
    }
}

mod sealed {
    use super::*;

    pub trait Sealed {}
    impl Sealed for Single {}
    impl Sealed for Row {}
    impl<T, B: Backend> Sealed for View<'_, T, B> {}
    impl<T, B: Backend> Sealed for ViewMut<'_, T, B> {}
    impl<T, B: Backend> Sealed for AtomicView<'_, T, B> {}
    impl<T, B: Backend, const N: usize> Sealed for Chunks<'_, T, B, N> {}
}

impl<V: Flat, const D: usize, W: Width> Shaped<V, D, W> {
    fn new(flat: V, shape: [usize; D], width: W) -> Result<Self> {
        const { assert!(D > 0, "a shape needs a dimension") };
        let len = flat.elements();
        if shape.into_iter().try_fold(width.get(), usize::checked_mul) != Some(len) {
            let row = Some(width.get()).filter(|&width| width != 1);
            return Err(Error::BadShape { shape: shape.into_iter().chain(row).collect(), len });
        }
        Ok(Self { flat, shape, width })
    }

    /// The same elements or rows, in another shape.
    pub fn shaped<const E: usize>(self, shape: [usize; E]) -> Result<Shaped<V, E, W>> {
        Shaped::new(self.flat, shape, self.width)
    }

    /// The length of each dimension.
    pub fn shape(&self) -> [usize; D] {
        self.shape
    }

    /// The elements at each index.
    pub fn width(&self) -> usize {
        self.width.get()
    }

    /// The view in one dimension, the shape and the width.
    pub fn into_parts(self) -> (V, [usize; D], W) {
        (self.flat, self.shape, self.width)
    }
}

impl<T: Element, B: Backend, const D: usize, W: Width> Shaped<View<'_, T, B>, D, W> {
    /// This is what `&view` means in a kernel's capture list.
    pub fn view(&self) -> Self {
        *self
    }
}

impl<T: Element, B: Backend, const D: usize, W: Width> Shaped<AtomicView<'_, T, B>, D, W> {
    /// This is what `&view` means in a kernel's capture list.
    pub fn view(self) -> Self {
        self
    }
}

impl<T: Element, B: Backend, const N: usize, const D: usize, W: Width>
    Shaped<Chunks<'_, T, B, N>, D, W>
{
    /// This is what `&view` means in a kernel's capture list.
    pub fn view(&self) -> Self {
        Self { flat: self.flat.view(), shape: self.shape, width: self.width }
    }
}

impl<T: Element, B: Backend, const D: usize, W: Width> Shaped<ViewMut<'_, T, B>, D, W> {
    /// Lends the elements for reading.
    pub fn view(&self) -> Shaped<View<'_, T, B>, D, W> {
        Shaped { flat: self.flat.view(), shape: self.shape, width: self.width }
    }

    /// Lends the elements for writing. This is what `&mut view` means in a kernel's capture list.
    pub fn view_mut(&mut self) -> Shaped<ViewMut<'_, T, B>, D, W> {
        Shaped { flat: self.flat.view_mut(), shape: self.shape, width: self.width }
    }
}

impl<'a, T: Element, B: Backend> ViewMut<'a, T, B> {
    /// Sees the elements as atomics.
    pub fn atomic(self) -> AtomicView<'a, T, B> {
        AtomicView(self)
    }

    /// Sees the elements as arrays of `N`. In a kernel, `y[i]` is a `[T; N]`.
    pub fn chunks_mut<const N: usize>(self) -> Result<ChunksMut<'a, T, B, N>> {
        self.rows(N).map(ChunksMut)
    }
}

/// Shorthands for the same calls on [`view`](Self::view) and [`view_mut`](Self::view_mut).
impl<T: Element, B: Backend> Array<T, B> {
    /// Sees the elements as atomics.
    pub fn atomic(&mut self) -> AtomicView<'_, T, B> {
        self.view_mut().atomic()
    }

    /// See [`Flat::shaped`].
    pub fn shaped<const D: usize>(&self, shape: [usize; D]) -> Result<Shaped<View<'_, T, B>, D>> {
        self.view().shaped(shape)
    }

    /// See [`Flat::shaped`].
    pub fn shaped_mut<const D: usize>(
        &mut self,
        shape: [usize; D],
    ) -> Result<Shaped<ViewMut<'_, T, B>, D>> {
        self.view_mut().shaped(shape)
    }

    /// See [`View::chunks`].
    pub fn chunks<const N: usize>(&self) -> Result<Chunks<'_, T, B, N>> {
        self.view().chunks()
    }

    /// See [`ViewMut::chunks_mut`].
    pub fn chunks_mut<const N: usize>(&mut self) -> Result<ChunksMut<'_, T, B, N>> {
        self.view_mut().chunks_mut()
    }

    /// See [`Flat::rows`].
    pub fn rows(&self, width: usize) -> Result<Shaped<View<'_, T, B>, 1, Row>> {
        self.view().rows(width)
    }

    /// See [`Flat::rows`].
    pub fn rows_mut(&mut self, width: usize) -> Result<Shaped<ViewMut<'_, T, B>, 1, Row>> {
        self.view_mut().rows(width)
    }
}
