//! Captured arrays. Each is bound as a [`Grid`], of which a plain view is the simplest.

use std::{hint, marker::PhantomData, slice};

use aureole_memory_core::{
    AtomicView, Backend, Element, Fault, FaultKind, Flat, Result, Shaped, Single, Site, Value,
    View, ViewMut,
};

use super::{Bind, Bound, Capture, Declarations, ReadOnly};
use crate::{
    Atomic, AtomicNumber, Domain, Grid, indexing::Cells, skeleton::Arguments, source::Source,
};

/// A view in one dimension.
pub trait Storage<'a>: Flat {
    /// Whether no other name in the kernel changes what this one reads.
    const IS_RESTRICTED: bool;
    type Backend;
    type Item: Value + Send + Sync + 'static;
    fn address(self, backend: &Self::Backend) -> Result<*mut Self::Item>;
}

impl<'a, T: Element, B: Backend> Storage<'a> for View<'a, T, B> {
    const IS_RESTRICTED: bool = true;
    type Backend = B;
    type Item = T;

    #[inline]
    fn address(self, backend: &B) -> Result<*mut T> {
        self.device_ptr(backend).map(<*const T>::cast_mut)
    }
}

impl<'a, T: AtomicNumber, B: Backend> Storage<'a> for AtomicView<'a, T, B> {
    const IS_RESTRICTED: bool = false;
    type Backend = B;
    type Item = Atomic<T>;

    #[inline]
    fn address(self, backend: &B) -> Result<*mut Atomic<T>> {
        const { assert!(align_of::<T>() == align_of::<Atomic<T>>()) };
        self.into_inner().into_device_ptr(backend).map(<*mut T>::cast)
    }
}

/// `&name`. If `AT_EVERY_INDEX`, the kernel is sure to read it at its own index, at this site.
pub struct Read<'a, V, const AT_EVERY_INDEX: bool>(V, Site, PhantomData<&'a ()>);

impl<V, const A: bool> Read<'_, V, A> {
    /// Captures a view.
    #[inline(always)]
    pub fn new(view: V, site: Site) -> Self {
        Self(view, site, PhantomData)
    }
}

/// `&mut name`, with the site at which to report that it is too short.
pub struct Write<V>(pub V, pub Site);

/// Takes a view that a capture's expression has just made, which a reborrow would not outlive.
#[allow(missing_docs)]
pub trait Temporary: Sized {
    #[inline(always)]
    fn view_mut(self) -> Self {
        self
    }
}

impl<T, B: Backend> Temporary for ViewMut<'_, T, B> {}
impl<T, B: Backend, const D: usize, W> Temporary for Shaped<ViewMut<'_, T, B>, D, W> {}

impl<V, const A: bool> ReadOnly for Read<'_, V, A> {}

/// Checks a shape against all the own indices, and makes the view current.
#[inline(always)]
fn grid<'a, T, const D: usize, const E: usize, W>(
    shape: [usize; D],
    width: W,
    (domain, site): (Option<&Domain<E>>, Site),
    address: impl FnOnce() -> Result<*mut T>,
) -> Result<Grid<'a, T, D, W>> {
    if let Some(domain) = domain {
        for (axis, &len) in shape.iter().enumerate().take(E) {
            if domain.end(axis) > len {
                let kind = FaultKind::Index { index: domain.start[axis].max(len), len };
                return Err(Fault { site, kind }.into());
            }
        }
    }
    Ok(Grid { items: address()?, shape, width, borrow: PhantomData })
}

impl<T: Value + 'static, const D: usize, W: Cells> Grid<'_, T, D, W> {
    #[inline]
    fn pack(&self, arguments: &mut Arguments) {
        arguments.push(self.items.addr());
        arguments.push(self.shape);
        if W::ARE_ROWS {
            arguments.push(self.width.get());
        }
    }

    /// Declares the C++ variable `grid{k}`.
    fn declare(k: usize, is_restricted: bool, to: &mut Declarations, source: &mut Source) {
        let (item, grid) = (source.type_name(T::TYPE), source.type_name(Self::TYPE));
        let restrict = if is_restricted { " __restrict__" } else { "" };
        to.parameters +=
            &format!(",\n    {item}*{restrict} data{k}, const au::Array<au::usize, {D}> shape{k}");
        let mut width = "1".into();
        if W::ARE_ROWS {
            width = format!("width{k}");
            to.parameters += &format!(", const au::usize {width}");
        }
        to.statements += &format!("  const {grid} grid{k}{{data{k}, shape{k}, {width}}};\n");
    }
}

/// A bound `&name`, which the body sees as a grid.
pub struct BoundGrid<'a, V: Storage<'a>, const D: usize, W, const A: bool>(Grid<'a, V::Item, D, W>);

/// The same, seen as a slice.
pub struct BoundSlice<'a, V: Storage<'a>, const A: bool>(BoundGrid<'a, V, 1, Single, A>);

/// A bound `&mut name`, of which the body sees the cell at its own index.
#[derive(Clone, Copy)]
pub struct BoundOwn<'a, T, const D: usize, W: Copy>(Grid<'a, T, D, W>);

impl<'a, V: Storage<'a>, const D: usize, W: Copy, const A: bool> Copy
    for BoundGrid<'a, V, D, W, A>
{
}

impl<'a, V: Storage<'a>, const D: usize, W: Copy, const A: bool> Clone
    for BoundGrid<'a, V, D, W, A>
{
    fn clone(&self) -> Self {
        *self
    }
}

impl<'a, V: Storage<'a>, const A: bool> Copy for BoundSlice<'a, V, A> {}

impl<'a, V: Storage<'a>, const A: bool> Clone for BoundSlice<'a, V, A> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<'a, V: Storage<'a>, const D: usize, W: Cells, const A: bool> Bound
    for BoundGrid<'a, V, D, W, A>
{
    type Item = Grid<'a, V::Item, D, W>;

    #[inline(always)]
    unsafe fn item(self, own: &[usize]) -> Self::Item {
        for (axis, &index) in own.iter().enumerate().take(if A { D } else { 0 }) {
            // SAFETY: `bind` checked all the indices. Knowing it, the compiler drops the body's check.
            unsafe { hint::assert_unchecked(index < self.0.shape[axis]) };
        }
        self.0
    }

    #[inline]
    fn pack(&self, arguments: &mut Arguments) {
        self.0.pack(arguments);
    }

    fn declare(k: usize, to: &mut Declarations, source: &mut Source) {
        Self::declare_as(&format!("grid{k}"), k, to, source);
    }
}

impl<'a, V: Storage<'a>, const D: usize, W: Cells, const A: bool> BoundGrid<'a, V, D, W, A> {
    fn declare_as(value: &str, k: usize, to: &mut Declarations, source: &mut Source) {
        Grid::<V::Item, D, W>::declare(k, V::IS_RESTRICTED, to, source);
        to.statements += &format!("  const auto capture{k} = {value};\n");
        for axis in 0..if A && to.has_own_index { D } else { 0 } {
            to.statements += &format!("  AU_ASSUME(own.items[{axis}] < shape{k}.items[{axis}]);\n");
        }
    }
}

impl<'a, V: Storage<'a>, const A: bool> Bound for BoundSlice<'a, V, A> {
    type Item = &'a [V::Item];

    #[inline(always)]
    unsafe fn item(self, own: &[usize]) -> Self::Item {
        // SAFETY: the caller's. The range is current, borrowed for `'a`, and in native code's reach.
        unsafe {
            let grid = self.0.item(own);
            slice::from_raw_parts(grid.items, grid.shape[0])
        }
    }

    #[inline]
    fn pack(&self, arguments: &mut Arguments) {
        self.0.pack(arguments);
    }

    fn declare(k: usize, to: &mut Declarations, source: &mut Source) {
        let slice = source.type_name(<Self::Item>::TYPE);
        let value = format!("{slice}({{data{k}, au::len(grid{k})}})");
        BoundGrid::<V, 1, Single, A>::declare_as(&value, k, to, source);
    }
}

impl<'a, T: Element, const D: usize, W: Cells> Bound for BoundOwn<'a, T, D, W> {
    type Item = &'a mut W::Cell<T>;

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

    fn declare(k: usize, to: &mut Declarations, source: &mut Source) {
        Grid::<T, D, W>::declare(k, true, to, source);
        to.statements += &format!("  const auto capture{k} = au::borrow(au::at(grid{k}, own));\n");
    }
}

impl<'a, V: Storage<'a>, const A: bool> Capture for Read<'a, V, A> {
    type Bound = BoundSlice<'a, V, A>;
}

impl<'a, V: Storage<'a>, const A: bool, const E: usize> Bind<V::Backend, E> for Read<'a, V, A> {
    #[inline]
    fn bind(self, backend: &V::Backend, domain: Option<&Domain<E>>) -> Result<Self::Bound> {
        let (len, uses) = (self.0.elements(), (domain.filter(|_| A), self.1));
        grid([len], Single, uses, || self.0.address(backend)).map(BoundGrid).map(BoundSlice)
    }
}

impl<'a, V: Storage<'a>, const D: usize, W: Cells, const A: bool> Capture
    for Read<'a, Shaped<V, D, W>, A>
{
    type Bound = BoundGrid<'a, V, D, W, A>;
}

impl<'a, V: Storage<'a>, const D: usize, W: Cells, const A: bool, const E: usize>
    Bind<V::Backend, E> for Read<'a, Shaped<V, D, W>, A>
{
    #[inline]
    fn bind(self, backend: &V::Backend, domain: Option<&Domain<E>>) -> Result<Self::Bound> {
        let ((flat, shape, width), uses) = (self.0.into_parts(), (domain.filter(|_| A), self.1));
        grid(shape, width, uses, || flat.address(backend)).map(BoundGrid)
    }
}

impl<'a, T: Element, B: Backend> Capture for Write<ViewMut<'a, T, B>> {
    type Bound = BoundOwn<'a, T, 1, Single>;
}

impl<T: Element, B: Backend> Bind<B, 1> for Write<ViewMut<'_, T, B>> {
    #[inline]
    fn bind(self, backend: &B, domain: Option<&Domain<1>>) -> Result<Self::Bound> {
        grid([self.0.len()], Single, (domain, self.1), || self.0.into_device_ptr(backend))
            .map(BoundOwn)
    }
}

impl<'a, T: Element, B: Backend, const D: usize, W: Cells> Capture
    for Write<Shaped<ViewMut<'a, T, B>, D, W>>
{
    type Bound = BoundOwn<'a, T, D, W>;
}

impl<T: Element, B: Backend, const D: usize, W: Cells> Bind<B, D>
    for Write<Shaped<ViewMut<'_, T, B>, D, W>>
{
    #[inline]
    fn bind(self, backend: &B, domain: Option<&Domain<D>>) -> Result<Self::Bound> {
        let (flat, shape, width) = self.0.into_parts();
        grid(shape, width, (domain, self.1), || flat.into_device_ptr(backend)).map(BoundOwn)
    }
}
