//! Where an algorithm's items come from, and where they go.

use aureole_kernel_lang::{
    Domain, Indices, Kernel, Setter,
    skeleton::{
        Address, Arguments, Body, Closure, Composite, IndexBody, Operand, Prepared, Source,
        by_value,
    },
};
use aureole_memory_core::{
    Array, Backend, Element, Error, PendingWrite, Result, Site, View, ViewMut,
};

use crate::native::stream;

/// Items of type `T` in a row: `&array`, a view, or `(indices, kernel)`, where the kernel makes the item of
/// each index, once.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an input of `{T}`s for the backend `{B}`",
    note = "give `&array`, a view, or `(count, kernel!([..], |i| ..))`"
)]
pub trait Input<B, T>: Sealed {
    /// Its length, and its items by position.
    #[doc(hidden)]
    fn open(self, backend: &B, site: Site) -> Result<Opened<impl IndexBody<T>>>;
}

/// The algorithms trust the lengths that inputs and outputs give, so users cannot add any.
pub trait Sealed {}

impl<I, K> Sealed for (I, K) {}
impl<C, A, R, F, S> Sealed for Closure<C, A, R, F, S> {}

pub(crate) type Opened<K> = (usize, Prepared<K>);

/// The indices, moved to 0 if there are none, since every array then covers them.
#[inline]
pub(crate) fn domain(indices: impl Indices) -> Result<Domain<1>> {
    indices.into_domain().and_then(|all| if all.is_empty() { 0.into_domain() } else { Ok(all) })
}

/// Where items of type `T` go: `&mut array`, a mutable view, or a [`Setter`] kernel, `|item, position|`, which
/// is run once for each. What no item is written to keeps its value.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an output of `{T}`s for the backend `{B}`",
    note = "give `&mut array`, a mutable view, or `kernel!([&mut out], |item, position| ..)`"
)]
pub trait Output<B, T>: Sealed {
    /// The positions that it has.
    #[doc(hidden)]
    fn room(&self) -> usize;

    /// Prepares for writes to the first `len` positions, which it has, or to some of the first of those.
    #[doc(hidden)]
    fn open(
        self,
        backend: &B,
        len: usize,
        reach: Reach,
        site: Site,
    ) -> Result<Prepared<impl Put<T>>>;
}

/// How much of an output is written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    Whole,
    /// As much as [`Put::commit_first`] will be told.
    Counted,
    Unknown,
}

/// An output that is ready for a launch.
pub trait Put<T>: Body<(T, usize), ()> {
    /// The array, if this is one.
    #[inline(always)]
    fn address(&self) -> Option<Address<T>> {
        None
    }

    /// Writes neighbouring items, round the cache if they are `streamed`.
    ///
    /// # Safety
    ///
    /// That of [`Body::call`], for each position.
    #[inline(always)]
    unsafe fn put_all(&self, items: &[T], first: usize, streamed: bool)
    where
        T: Copy,
    {
        // SAFETY: the caller's.
        unsafe {
            match self.address().map(|array| array.at(first)) {
                Some(to) if streamed => {
                    return stream(items.as_ptr().cast(), to.cast(), size_of_val(items));
                }
                // The loop below is the quicker for the sizes that it vectorises.
                Some(to) if !size_of::<T>().is_power_of_two() => {
                    return to.copy_from_nonoverlapping(items.as_ptr(), items.len());
                }
                _ => {}
            }
            for (k, &item) in items.iter().enumerate() {
                self.call((item, first + k));
            }
        }
    }

    /// Notes how many positions a launch with [`Reach::Counted`] has written.
    #[inline]
    fn commit_first(&self, _backend: &impl Backend, _len: usize) -> Result<()> {
        Ok(())
    }
}

/// An output, with the number of positions that may be written.
#[derive(Clone, Copy)]
pub(crate) struct Sink<P> {
    pub(crate) put: P,
    pub(crate) room: usize,
}

impl<P: Operand + Copy> Composite for Sink<P> {
    const MAKER: &'static str = "au::sink";

    #[inline]
    fn parts(&self) -> impl Operand {
        (self.put, by_value(self.room))
    }
}

/// Opens an output for some of `len` items. It may be too short for those.
#[inline]
pub(crate) fn open_for_some<B, T>(
    output: impl Output<B, T>,
    backend: &B,
    len: usize,
    reach: Reach,
    site: Site,
) -> Result<Prepared<Sink<impl Put<T>>>> {
    let room = output.room().min(len);
    Ok(output.open(backend, room, reach, site)?.map(|put| Sink { put, room }))
}

/// Opens an algorithm's only output, for exactly `len` items.
#[inline]
pub(crate) fn open_for_all<B, T>(
    output: impl Output<B, T>,
    backend: &B,
    len: usize,
    site: Site,
) -> Result<Prepared<Sink<impl Put<T>>>> {
    match output.room() {
        room if room < len => Err(Error::OutputTooShort { output: 1, len: room, needed: len }),
        _ => open_for_some(output, backend, len, Reach::Whole, site),
    }
}

type InPlace<'a, T> = (Load<T>, Sink<Store<'a, T>>);

/// Opens an array as both ends. The launch must read each position before it writes there.
#[inline]
pub(crate) fn open_in_place<'a, B: Backend, T: Element>(
    items: ViewMut<'a, T, B>,
    backend: &B,
    site: Site,
) -> Result<Prepared<InPlace<'a, T>>> {
    let room = items.len();
    let (first, pending) = items.into_device_part(backend, 0..room, false, site)?;
    let put = Store { items: Address(first), pending, reach: Reach::Unknown };
    Ok(Prepared::new((Load(Address(first)), Sink { put, room }), site))
}

/// Reads an array.
#[derive(Clone, Copy)]
pub(crate) struct Load<T>(pub(crate) Address<T>);

impl<T: Element> Composite for Load<T> {
    const MAKER: &'static str = "au::loading";

    #[inline]
    fn parts(&self) -> impl Operand {
        self.0
    }
}

impl<T: Element> Body<usize, T> for Load<T> {
    const WRITES: bool = false;

    #[inline(always)]
    unsafe fn call(&self, position: usize) -> T {
        // SAFETY: the position is one of the array's, which is current and borrowed.
        unsafe { *self.0.at(position) }
    }
}

impl<T: Element> IndexBody<T> for Load<T> {
    #[inline(always)]
    fn address(&self) -> Option<Address<T>> {
        Some(self.0)
    }
}

/// Writes an array.
#[derive(Clone, Copy)]
pub(crate) struct Store<'a, T> {
    items: Address<T>,
    pending: PendingWrite<'a>,
    reach: Reach,
}

impl<T: Element> Operand for Store<'_, T> {
    #[inline]
    fn pack(&self, arguments: &mut Arguments) {
        self.items.pack(arguments);
    }

    fn write(&self, source: &mut Source) -> String {
        format!("au::storing({})", self.items.write(source))
    }

    #[inline]
    fn commit(&self, backend: &impl Backend) -> Result<()> {
        if self.reach == Reach::Counted { Ok(()) } else { self.pending.commit(backend) }
    }
}

impl<T: Element> Body<(T, usize), ()> for Store<'_, T> {
    const WRITES: bool = true;

    #[inline(always)]
    unsafe fn call(&self, (item, position): (T, usize)) {
        // SAFETY: the position is one of the array's, and no other call has it.
        unsafe { self.items.at(position).write(item) }
    }
}

impl<T: Element> Put<T> for Store<'_, T> {
    #[inline(always)]
    fn address(&self) -> Option<Address<T>> {
        Some(self.items)
    }

    #[inline]
    fn commit_first(&self, backend: &impl Backend, len: usize) -> Result<()> {
        match self.reach {
            Reach::Counted => self.pending.commit_first(backend, len),
            Reach::Whole | Reach::Unknown => Ok(()),
        }
    }
}

/// An output whose positions count down from its `last`.
#[derive(Clone, Copy)]
pub(crate) struct Reversed<P> {
    pub(crate) put: P,
    pub(crate) last: usize,
}

impl<P: Operand + Copy> Composite for Reversed<P> {
    const MAKER: &'static str = "au::reversed";

    #[inline]
    fn parts(&self) -> impl Operand {
        (self.put, by_value(self.last))
    }
}

impl<T, P: Put<T>> Body<(T, usize), ()> for Reversed<P> {
    const WRITES: bool = P::WRITES;

    #[inline(always)]
    unsafe fn call(&self, (item, position): (T, usize)) {
        // SAFETY: the caller's.
        unsafe { self.put.call((item, self.last - position)) }
    }
}

impl<T, P: Put<T>> Put<T> for Reversed<P> {}

/// A user's setter.
#[derive(Clone, Copy)]
struct Set<K>(K);

impl<K: Operand + Copy> Composite for Set<K> {
    const MAKER: &'static str = "";

    #[inline]
    fn parts(&self) -> impl Operand {
        self.0
    }
}

impl<T, K: Body<(T, usize), ()>> Body<(T, usize), ()> for Set<K> {
    const WRITES: bool = K::WRITES;

    #[inline(always)]
    unsafe fn call(&self, argument: (T, usize)) {
        // SAFETY: the caller's.
        unsafe { self.0.call(argument) }
    }
}

impl<T, K: Body<(T, usize), ()>> Put<T> for Set<K> {}

impl<B, T, I: Indices, K: Kernel<B, T>> Input<B, T> for (I, K) {
    #[inline]
    fn open(self, backend: &B, _: Site) -> Result<Opened<impl IndexBody<T>>> {
        let domain = domain(self.0)?;
        Ok((domain.len(), self.1.bind(backend, &domain)?))
    }
}

impl<B, T, C, F, S> Output<B, T> for Closure<C, (T, usize), (), F, S>
where
    Self: Setter<B, T>,
{
    #[inline]
    fn room(&self) -> usize {
        Setter::room(self)
    }

    #[inline]
    fn open(self, backend: &B, len: usize, reach: Reach, _: Site) -> Result<Prepared<impl Put<T>>> {
        let all = len.into_domain()?;
        let positions = if reach == Reach::Whole { all } else { all.in_part() };
        Ok(self.bind_positions(backend, &positions)?.map(Set))
    }
}

macro_rules! arrays {
    ($($input:ty),*; $($output:ty),*) => {
        $(impl<B: Backend, T> Sealed for $input {})*
        $(impl<B: Backend, T> Sealed for $output {})*

        $(impl<B: Backend, T: Element> Input<B, T> for $input {
            #[inline]
            fn open(self, backend: &B, site: Site) -> Result<Opened<impl IndexBody<T>>> {
                let view = self.view();
                let load = Load(Address(view.device_ptr(backend, site)?.cast_mut()));
                Ok((view.len(), Prepared::new(load, site)))
            }
        })*

        $(impl<B: Backend, T: Element> Output<B, T> for $output {
            #[inline]
            fn room(&self) -> usize {
                self.len()
            }

            #[inline]
            fn open(self, backend: &B, len: usize, reach: Reach, site: Site) -> Result<Prepared<impl Put<T>>> {
                let (view, overwrites) = (ViewMut::from(self), reach != Reach::Unknown);
                let (first, pending) = view.into_device_part(backend, 0..len, overwrites, site)?;
                Ok(Prepared::new(Store { items: Address(first), pending, reach }, site))
            }
        })*
    };
}
arrays! {
    &Array<T, B>, View<'_, T, B>, &View<'_, T, B>, &ViewMut<'_, T, B>;
    &mut Array<T, B>, ViewMut<'_, T, B>, &mut ViewMut<'_, T, B>
}
