//! The value that `kernel!` makes, and the traits through which algorithms take it.

use std::marker::PhantomData;

use aureole_memory_core::{Result, Site, Value};

use crate::{
    Domain,
    capture::{Bind, Bound, Capture, Copies, ReadOnly},
    domain::{Dimensions, Rank},
    ready::{AnyValue, AtPosition, Ready},
    skeleton::{Arguments, Body, IndexBody, Label, Operand, Prepared},
    source::{Probe, Source},
};

/// A [`kernel!`](crate::kernel) that takes an index of `D` dimensions and returns an `R`, on a
/// backend `B`.
///
/// # Safety
///
/// Only the macro's output implements this.
#[diagnostic::on_unimplemented(
    message = "expected a kernel over indices, for the backend `{B}`",
    note = "write `kernel!([captures], |i| ..)`, or `|[i, j]| ..` in two dimensions"
)]
pub unsafe trait Kernel<B, R = (), const D: usize = 1> {
    /// Makes the captured arrays current on the device, for one launch over `domain`. For writers
    /// of algorithms.
    fn bind(
        self,
        backend: &B,
        domain: &Domain<D>,
    ) -> Result<Prepared<impl IndexBody<R> + use<Self, B, R, D>>>;
}

/// A [`kernel!`](crate::kernel) that takes a value of type `T` and returns an `R`, on a backend
/// `B`. It has no index of its own, so it writes no array.
///
/// # Safety
///
/// Only the macro's output implements this.
#[diagnostic::on_unimplemented(
    message = "expected a kernel over values of type `{T}`, for the backend `{B}`",
    note = "write `kernel!([captures], |value: {T}| ..)`"
)]
pub unsafe trait ValueKernel<B, T, R> {
    /// Makes the captured arrays current on the device. For writers of algorithms.
    fn bind_values(self, backend: &B) -> Result<Prepared<impl Body<T, R> + use<Self, B, T, R>>>;
}

/// A [`kernel!`](crate::kernel) that takes an item of type `T` and its position in an output, on a
/// backend `B`. The position is its own index.
///
/// # Safety
///
/// Only the macro's output implements this.
#[diagnostic::on_unimplemented(
    message = "expected a kernel that sets items of type `{T}`, for the backend `{B}`",
    note = "write `kernel!([&mut out], |item: {T}, position| out[position] = ..)`"
)]
pub unsafe trait Setter<B, T> {
    /// How many positions its arrays have.
    fn room(&self) -> usize;

    /// Makes the captured arrays current on the device, for one launch over `positions`. For writers of
    /// algorithms.
    fn bind_positions(
        self,
        backend: &B,
        positions: &Domain<1>,
    ) -> Result<Prepared<impl Body<(T, usize), ()> + use<Self, B, T>>>;
}

/// A [`kernel!`](crate::kernel) from `A` to `R` that captures only copies, and so can run anywhere.
///
/// # Safety
///
/// Only the macro's output implements this.
#[diagnostic::on_unimplemented(
    message = "expected a kernel from `{A}` to `{R}`",
    note = "write an operator as `kernel!([], |a, b| ..)`"
)]
pub unsafe trait PureKernel<A, R>: Operand + Copy + Sync {
    /// Runs the kernel here.
    fn apply(&self, argument: A) -> R;
}

/// The captures `C` of a kernel from `A` to `R`, its native closure `F`, and the closure `S` that
/// writes its device statements.
pub struct Parts<C, A, R, F, S> {
    pub(crate) captures: C,
    pub(crate) origin: Site,
    pub(crate) native: F,
    pub(crate) source: S,
    signature: PhantomData<fn(A) -> R>,
}

impl<C: Copy, A, R, F: Copy, S: Copy> Copy for Parts<C, A, R, F, S> {}

impl<C: Copy, A, R, F: Copy, S: Copy> Clone for Parts<C, A, R, F, S> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<C: Capture, A, R, F, S> Parts<C, A, R, F, S> {
    /// The captures come first, so that their types are known when the closure is checked.
    #[inline(always)]
    pub fn new(captures: C, origin: Site, _: Probe<A>, native: F, source: S) -> Self
    where
        F: Fn(A, <C::Bound as Bound>::Item) -> R,
        S: Fn(&mut Source) -> String,
    {
        const {
            assert!(size_of::<F>() == 0, "a kernel uses a variable from outside; capture it");
        }
        Self { captures, origin, native, source, signature: PhantomData }
    }

    /// # Safety
    ///
    /// `source` is the translation of `native`, which keeps no borrow of a capture.
    #[inline(always)]
    pub unsafe fn into_kernel(self) -> Closure<C, A, R, F, S> {
        Closure(self, None)
    }
}

/// What [`kernel!`](crate::kernel) evaluates to.
#[must_use = "a kernel does nothing until it is launched"]
pub struct Closure<C, A, R, F, S>(Parts<C, A, R, F, S>, Option<&'static str>);

impl<C: Copy, A, R, F: Copy, S: Copy> Copy for Closure<C, A, R, F, S> {}

impl<C: Copy, A, R, F: Copy, S: Copy> Clone for Closure<C, A, R, F, S> {
    fn clone(&self) -> Self {
        *self
    }
}

type Binding<C, A, R, F, S, M> = Result<Prepared<Ready<<C as Capture>::Bound, A, R, F, S, M>>>;

impl<C, A, R, F, S> Closure<C, A, R, F, S> {
    /// Has profilers list the kernel under `label`, in place of its file and line.
    #[inline(always)]
    pub fn named(self, label: &'static str) -> Self {
        Self(self.0, Some(label))
    }

    #[inline]
    fn bound<B, M, const D: usize>(
        self,
        backend: &B,
        domain: Option<&Domain<D>>,
        mode: M,
    ) -> Binding<C, A, R, F, S, M>
    where
        C: Bind<B, D>,
    {
        let Parts { captures, origin, native, source, signature } = self.0;
        let captures = captures.bind(backend, domain)?;
        let body = Ready(Parts { captures, origin, native, source, signature }, mode);
        Ok(Prepared { body, label: Label { origin, text: self.1 } })
    }
}

// SAFETY: `into_kernel` vouched for the closures, and the captures are bound for the domain.
unsafe impl<B, C: Bind<B, D>, A: Value, R: Value, F, S, const D: usize> Kernel<B, R, D>
    for Closure<C, A, R, F, S>
where
    Rank<D>: Dimensions<D, Index = A>,
    F: Fn(A, <C::Bound as Bound>::Item) -> R + Copy + Sync,
    S: Fn(&mut Source) -> String + Copy + Sync,
{
    #[inline]
    fn bind(
        self,
        backend: &B,
        domain: &Domain<D>,
    ) -> Result<Prepared<impl IndexBody<R> + use<B, C, A, R, F, S, D>>> {
        self.bound(backend, Some(domain), *domain)
    }
}

// SAFETY: `into_kernel` vouched for the closures, and the captures need no index.
unsafe impl<B, C: Bind<B, 1> + ReadOnly, T: Value, R: Value, F, S> ValueKernel<B, T, R>
    for Closure<C, T, R, F, S>
where
    F: Fn(T, <C::Bound as Bound>::Item) -> R + Copy + Sync,
    S: Fn(&mut Source) -> String + Copy + Sync,
{
    #[inline]
    fn bind_values(self, backend: &B) -> Result<Prepared<impl Body<T, R> + use<B, C, T, R, F, S>>> {
        self.bound(backend, None, AnyValue)
    }
}

// SAFETY: `into_kernel` vouched for the closures, and the captures are bound for the positions.
unsafe impl<B, C: Bind<B, 1>, T: Value, F, S> Setter<B, T> for Closure<C, (T, usize), (), F, S>
where
    F: Fn((T, usize), <C::Bound as Bound>::Item) + Copy + Sync,
    S: Fn(&mut Source) -> String + Copy + Sync,
{
    #[inline]
    fn room(&self) -> usize {
        self.0.captures.room()
    }

    #[inline]
    fn bind_positions(
        self,
        backend: &B,
        positions: &Domain<1>,
    ) -> Result<Prepared<impl Body<(T, usize), ()> + use<B, C, T, F, S>>> {
        assert_eq!(positions.start, [0], "an output's positions start at 0");
        self.bound(backend, Some(positions), AtPosition)
    }
}

impl<C: Copies, A: Value, R: Value, F: Copy, S> Operand for Closure<C, A, R, F, S>
where
    S: Fn(&mut Source) -> String + Copy,
{
    #[inline]
    fn pack(&self, arguments: &mut Arguments) {
        Ready(self.0, AnyValue).pack(arguments);
    }

    fn write(&self, source: &mut Source) -> String {
        Ready(self.0, AnyValue).write(source)
    }
}

// SAFETY: `into_kernel` vouched for the closures.
unsafe impl<C: Copies, A: Value, R: Value, F, S> PureKernel<A, R> for Closure<C, A, R, F, S>
where
    F: Fn(A, C::Item) -> R + Copy + Sync,
    S: Fn(&mut Source) -> String + Copy + Sync,
{
    #[inline(always)]
    fn apply(&self, argument: A) -> R {
        // SAFETY: copies need no backend, launch or index.
        (self.0.native)(argument, unsafe { self.0.captures.item(&[]) })
    }
}
