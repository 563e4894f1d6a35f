//! Arrays captured with `&mut`. A kernel touches only the cells at the loop's own indices, so only
//! those are made current, and none is uploaded if the kernel overwrites it.

use std::{array, marker::PhantomData, ptr};

use aureole_memory_core::{
    Backend, ChunksMut, Element, PendingWrite, Result, Shaped, Single, Site, ViewMut, WriteOnly,
};

use super::{Bind, Bound, Capture, Declarations, grid::check_covers};
use crate::{Domain, Grid, indexing::Cells, skeleton::Arguments, source::Source};

/// `&mut name`.
pub struct Write<V> {
    view: V,
    site: Site,
    overwrites: bool,
}

impl<V> Write<V> {
    /// Captures a view, which is reported at `site` if it is too short. If the kernel `overwrites`,
    /// it assigns to its cell before any other use.
    #[inline(always)]
    pub fn new(view: V, site: Site, overwrites: bool) -> Self {
        Self { view, site, overwrites }
    }
}

/// Takes a view that a capture's expression has just made, which a reborrow would not outlive.
#[allow(missing_docs)]
pub trait Temporary: Sized {
    #[inline(always)]
    fn view_mut(self) -> Self {
        self
    }
}

impl<T, B: Backend> Temporary for ViewMut<'_, T, B> {}
impl<T, B: Backend, const N: usize> Temporary for ChunksMut<'_, T, B, N> {}
impl<T, B: Backend, const D: usize, W> Temporary for Shaped<ViewMut<'_, T, B>, D, W> {}

/// A view's length in its first dimension.
pub trait Outer {
    fn outer_len(&self) -> usize;
}

impl<T: Element, B: Backend> Outer for ViewMut<'_, T, B> {
    fn outer_len(&self) -> usize {
        self.len()
    }
}

impl<T: Element, B: Backend, const D: usize, W: Cells> Outer for Shaped<ViewMut<'_, T, B>, D, W> {
    fn outer_len(&self) -> usize {
        self.shape()[0]
    }
}

/// A bound `&mut name`, of which the body sees the cell at its own index.
#[derive(Clone, Copy)]
pub struct BoundOwn<'a, T, const D: usize, W: Copy>(Grid<'a, T, D, W>, PendingWrite<'a>);

impl<'a, T: Element, const D: usize, W: Cells> BoundOwn<'a, T, D, W> {
    #[inline(always)]
    fn new<B: Backend>(
        Write { view: (flat, shape, width), site, overwrites }: Write<(
            ViewMut<'a, T, B>,
            [usize; D],
            W,
        )>,
        backend: &B,
        domain: Option<&Domain<D>>,
    ) -> Result<Self> {
        let domain = domain.expect("only read-only captures are bound with no indices");
        check_covers(shape, domain, site)?;
        let position =
            |index: [usize; D]| (0..D).fold(0, |outer, axis| outer * shape[axis] + index[axis]);
        let cells = match domain.is_empty() {
            true => 0..0,
            false => {
                position(domain.start)..position(array::from_fn(|axis| domain.end(axis) - 1)) + 1
            }
        };
        // The cells between the rows of a smaller box keep their values.
        let overwrites = overwrites && cells.len() == domain.len() && domain.is_whole;
        let part = cells.start * width.get()..cells.end * width.get();
        let (items, pending) = flat.into_device_part(backend, part, overwrites, site)?;
        Ok(Self(Grid { items, shape, width, borrow: PhantomData }, pending))
    }
}

impl<'a, T: Element, const D: usize, W: Cells> Bound for BoundOwn<'a, T, D, W> {
    type Item = &'a mut W::Cell<T>;
    const HAS_OWN_CELLS: bool = true;

    #[inline(always)]
    unsafe fn item(self, own: &[usize]) -> Self::Item {
        // SAFETY: this capture is not `ReadOnly`, so there is an index, of its own dimensions. `bind`
        // checked it, and no other call has it.
        unsafe { &mut *self.0.cell(own) }
    }

    #[inline]
    fn pack(&self, arguments: &mut Arguments) {
        self.0.pack(arguments);
    }

    #[inline]
    fn commit(&self, backend: &impl Backend) -> Result<()> {
        self.1.commit(backend)
    }

    fn declare(k: usize, to: &mut Declarations, source: &mut Source) {
        Grid::<T, D, W>::declare(k, true, to, source);
        to.statements += &format!("  const auto capture{k} = au::borrow(au::at(grid{k}, own));\n");
    }
}

impl<'a, T: Element, B: Backend> Capture for Write<ViewMut<'a, T, B>> {
    type Bound = BoundOwn<'a, T, 1, Single>;

    #[inline]
    fn room(&self) -> usize {
        self.view.outer_len()
    }
}

impl<T: Element, B: Backend> Bind<B, 1> for Write<ViewMut<'_, T, B>> {
    #[inline]
    fn bind(self, backend: &B, domain: Option<&Domain<1>>) -> Result<Self::Bound> {
        let (shape, Self { view, site, overwrites }) = ([self.view.len()], self);
        BoundOwn::new(Write { view: (view, shape, Single), site, overwrites }, backend, domain)
    }
}

impl<'a, T: Element, B: Backend, const D: usize, W: Cells> Capture
    for Write<Shaped<ViewMut<'a, T, B>, D, W>>
{
    type Bound = BoundOwn<'a, T, D, W>;

    #[inline]
    fn room(&self) -> usize {
        self.view.outer_len()
    }
}

impl<T: Element, B: Backend, const D: usize, W: Cells> Bind<B, D>
    for Write<Shaped<ViewMut<'_, T, B>, D, W>>
{
    #[inline]
    fn bind(self, backend: &B, domain: Option<&Domain<D>>) -> Result<Self::Bound> {
        let Self { view, site, overwrites } = self;
        BoundOwn::new(Write { view: view.into_parts(), site, overwrites }, backend, domain)
    }
}

impl<'a, T: Element, B: Backend, const N: usize> Capture for Write<ChunksMut<'a, T, B, N>> {
    type Bound = BoundOwn<'a, [T; N], 1, Single>;

    #[inline]
    fn room(&self) -> usize {
        self.view.as_rows().outer_len()
    }
}

impl<T: Element, B: Backend, const N: usize> Bind<B, 1> for Write<ChunksMut<'_, T, B, N>> {
    #[inline]
    fn bind(self, backend: &B, domain: Option<&Domain<1>>) -> Result<Self::Bound> {
        let rows = Write::new(self.view.into_rows(), self.site, self.overwrites);
        let BoundOwn(Grid { items, shape, .. }, pending) = rows.bind(backend, domain)?;
        Ok(BoundOwn(
            Grid { items: items.cast(), shape, width: Single, borrow: PhantomData },
            pending,
        ))
    }
}

/// A bound [`WriteOnly`] view. Each call zeroes its own cell first, which costs no pass of its own.
#[derive(Clone, Copy)]
pub struct Cleared<O>(O);

impl<'a, T: Element, const D: usize, W: Cells> Bound for Cleared<BoundOwn<'a, T, D, W>> {
    type Item = &'a mut W::Cell<T>;
    const HAS_OWN_CELLS: bool = true;

    #[inline(always)]
    unsafe fn item(self, own: &[usize]) -> Self::Item {
        // SAFETY: the caller's. The cell has this many elements, which are valid as zeros.
        unsafe {
            let cell = self.0.item(own);
            ptr::from_mut(cell).cast::<T>().write_bytes(0, self.0.0.width.get());
            cell
        }
    }

    #[inline]
    fn pack(&self, arguments: &mut Arguments) {
        self.0.pack(arguments);
    }

    #[inline]
    fn commit(&self, backend: &impl Backend) -> Result<()> {
        self.0.commit(backend)
    }

    fn declare(k: usize, to: &mut Declarations, source: &mut Source) {
        BoundOwn::<T, D, W>::declare(k, to, source);
        to.statements += &format!("  au::clear(capture{k});\n");
    }
}

impl<V: Outer> Capture for Write<WriteOnly<V>>
where
    Write<V>: Capture,
    Cleared<<Write<V> as Capture>::Bound>: Bound,
{
    type Bound = Cleared<<Write<V> as Capture>::Bound>;

    #[inline]
    fn room(&self) -> usize {
        self.view.get_ref().outer_len()
    }
}

impl<V: Outer, B, const D: usize> Bind<B, D> for Write<WriteOnly<V>>
where
    Write<V>: Bind<B, D>,
    Cleared<<Write<V> as Capture>::Bound>: Bound,
{
    #[inline]
    fn bind(self, backend: &B, domain: Option<&Domain<D>>) -> Result<Self::Bound> {
        Write::new(self.view.into_inner(), self.site, true).bind(backend, domain).map(Cleared)
    }
}
