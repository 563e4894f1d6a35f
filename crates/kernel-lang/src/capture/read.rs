//! Arrays captured with `&`, which a kernel can use at any index.

use std::{hint, marker::PhantomData, slice};

use aureole_memory_core::{
    AtomicView, Backend, Chunks, Element, Flat, PendingWrite, Result, Shaped, Single, Site, Value,
    View,
};

use super::{Bind, Bound, Capture, Declarations, ReadOnly, grid::check_covers};
use crate::{
    Atomic, AtomicNumber, Domain, Grid, indexing::Cells, skeleton::Arguments, source::Source,
};

/// A view in one dimension.
pub trait Storage<'a>: Flat {
    /// Whether no other name in the kernel changes what this one reads.
    const IS_RESTRICTED: bool;
    type Backend;
    type Item: Value + Send + Sync + 'static;
    fn address(
        self,
        backend: &Self::Backend,
        site: Site,
    ) -> Result<(*mut Self::Item, PendingWrite<'a>)>;
}

impl<'a, T: Element, B: Backend> Storage<'a> for View<'a, T, B> {
    const IS_RESTRICTED: bool = true;
    type Backend = B;
    type Item = T;

    #[inline]
    fn address(self, backend: &B, site: Site) -> Result<(*mut T, PendingWrite<'a>)> {
        Ok((self.device_ptr(backend, site)?.cast_mut(), PendingWrite::default()))
    }
}

impl<'a, T: Element, B: Backend, const N: usize> Storage<'a> for Chunks<'a, T, B, N> {
    const IS_RESTRICTED: bool = true;
    type Backend = B;
    type Item = [T; N];

    #[inline]
    fn address(self, backend: &B, site: Site) -> Result<(*mut [T; N], PendingWrite<'a>)> {
        self.into_inner().address(backend, site).map(|(first, pending)| (first.cast(), pending))
    }
}

impl<'a, T: AtomicNumber, B: Backend> Storage<'a> for AtomicView<'a, T, B> {
    const IS_RESTRICTED: bool = false;
    type Backend = B;
    type Item = Atomic<T>;

    #[inline]
    fn address(self, backend: &B, site: Site) -> Result<(*mut Atomic<T>, PendingWrite<'a>)> {
        const { assert!(align_of::<T>() == align_of::<Atomic<T>>()) };
        let all = 0..self.elements();
        let (first, pending) = self.into_inner().into_device_part(backend, all, false, site)?;
        Ok((first.cast(), pending))
    }
}

/// `&name`. If `AT_EVERY_INDEX`, the kernel is sure to read it at its own index, at this site.
pub struct Read<'a, V, const AT_EVERY_INDEX: bool>(
    pub(super) V,
    pub(super) Site,
    PhantomData<&'a ()>,
);

impl<V, const A: bool> Read<'_, V, A> {
    /// Captures a view.
    #[inline(always)]
    pub fn new(view: V, site: Site) -> Self {
        Self(view, site, PhantomData)
    }
}

impl<V, const A: bool> ReadOnly for Read<'_, V, A> {}

/// Makes a view current, once its shape has been checked against the indices that are sure to be used.
#[inline(always)]
fn grid<'a, V: Storage<'a>, const D: usize, const E: usize, W, const A: bool>(
    (flat, shape, width): (V, [usize; D], W),
    backend: &V::Backend,
    used: Option<&Domain<E>>,
    site: Site,
) -> Result<BoundGrid<'a, V, D, W, A>> {
    used.map_or(Ok(()), |used| check_covers(shape, used, site))?;
    let (items, pending) = flat.address(backend, site)?;
    Ok(BoundGrid(Grid { items, shape, width, borrow: PhantomData }, pending))
}

/// A bound `&name`, which the body sees as a grid.
pub struct BoundGrid<'a, V: Storage<'a>, const D: usize, W, const A: bool>(
    Grid<'a, V::Item, D, W>,
    PendingWrite<'a>,
);

/// The same, seen as a slice.
pub struct BoundSlice<'a, V: Storage<'a>, const A: bool>(BoundGrid<'a, V, 1, Single, A>);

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
        // A loop here would be unrolled only after the compiler has rewritten the checks that this is to remove.
        macro_rules! axes {
            ($($axis:literal)*) => {$(
                if A && $axis < D && $axis < own.len() {
                    // SAFETY: `bind` checked all the indices. Knowing it, the compiler drops the body's check.
                    unsafe { hint::assert_unchecked(own[$axis] < self.0.shape[..][$axis]) };
                }
            )*};
        }
        axes!(0 1 2 3);
        self.0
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
        Self::declare_as(&format!("grid{k}"), k, to, source);
    }
}

impl<'a, V: Storage<'a>, const D: usize, W: Cells, const A: bool> BoundGrid<'a, V, D, W, A> {
    fn declare_as(value: &str, k: usize, to: &mut Declarations, source: &mut Source) {
        let data = Grid::<V::Item, D, W>::declare(k, V::IS_RESTRICTED, to, source);
        to.streams.extend((A && D == 1 && !W::ARE_ROWS).then_some(data));
        to.statements += &format!("  const auto capture{k} = {value};\n");
        for axis in 0..if A && to.has_own_index { D } else { 0 } {
            to.statements +=
                &format!("  AU_ASSUME(own.items[{axis}] < grid{k}.extents.items[{axis}]);\n");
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

    #[inline]
    fn commit(&self, backend: &impl Backend) -> Result<()> {
        self.0.commit(backend)
    }

    fn declare(k: usize, to: &mut Declarations, source: &mut Source) {
        let slice = source.type_name(<Self::Item>::TYPE);
        let value = format!("{slice}({{grid{k}.items, au::len(grid{k})}})");
        BoundGrid::<V, 1, Single, A>::declare_as(&value, k, to, source);
    }
}

impl<'a, V: Storage<'a>, const A: bool> Capture for Read<'a, V, A> {
    type Bound = BoundSlice<'a, V, A>;

    #[inline]
    fn room(&self) -> usize {
        if A { self.0.elements() } else { usize::MAX }
    }
}

impl<'a, V: Storage<'a>, const A: bool, const E: usize> Bind<V::Backend, E> for Read<'a, V, A> {
    #[inline]
    fn bind(self, backend: &V::Backend, domain: Option<&Domain<E>>) -> Result<Self::Bound> {
        let (shape, used) = ([self.0.elements()], domain.filter(|_| A));
        grid((self.0, shape, Single), backend, used, self.1).map(BoundSlice)
    }
}

impl<'a, V: Storage<'a>, const D: usize, W: Cells, const A: bool> Capture
    for Read<'a, Shaped<V, D, W>, A>
{
    type Bound = BoundGrid<'a, V, D, W, A>;

    #[inline]
    fn room(&self) -> usize {
        if A { self.0.shape()[0] } else { usize::MAX }
    }
}

impl<'a, V: Storage<'a>, const D: usize, W: Cells, const A: bool, const E: usize>
    Bind<V::Backend, E> for Read<'a, Shaped<V, D, W>, A>
{
    #[inline]
    fn bind(self, backend: &V::Backend, domain: Option<&Domain<E>>) -> Result<Self::Bound> {
        grid(self.0.into_parts(), backend, domain.filter(|_| A), self.1)
    }
}
