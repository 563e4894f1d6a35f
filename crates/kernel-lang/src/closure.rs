//! The value that `kernel!` makes, and the traits through which algorithms take it.

use std::{marker::PhantomData, ops::Range};

use aureole_memory_core::{Result, Site, Value};

use crate::{
    capture::{Bind, Bound, Capture, Declarations, ReadOnly},
    skeleton::{Arguments, Body, BodySource},
    source::{Probe, Source, type_name},
};

/// A [`kernel!`](crate::kernel) that takes an index and returns an `R`, on a backend `B`.
///
/// # Safety
///
/// Only the macro's output implements this.
#[diagnostic::on_unimplemented(
    message = "expected a kernel over indices, for the backend `{B}`",
    note = "write `kernel!([captures], |i| ..)`"
)]
pub unsafe trait Kernel<B, R = ()> {
    /// Makes the captured arrays current on the device, for one launch over `indices`. For writers
    /// of algorithms.
    fn bind(
        self,
        backend: &B,
        indices: &Range<usize>,
    ) -> Result<impl Body<usize, R> + use<Self, B, R>>;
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
    fn bind_values(self, backend: &B) -> Result<impl Body<T, R> + use<Self, B, T, R>>;
}

/// The captures `C` of a kernel from `A` to `R`, its native closure `F`, and the closure `S` that
/// writes its device statements.
#[derive(Clone, Copy)]
pub struct Parts<C, A, R, F, S> {
    captures: C,
    origin: Site,
    native: F,
    source: S,
    signature: PhantomData<fn(A) -> R>,
}

impl<C: Capture, A, R, F, S> Parts<C, A, R, F, S> {
    /// The captures come first, so that their types are known when the closure is checked.
    #[inline(always)]
    pub fn new(captures: C, origin: Site, _: (Probe<A>, Probe<R>), native: F, source: S) -> Self
    where
        F: Fn(A, <C::Bound as Bound>::Item) -> R,
        S: Fn(&mut Source) -> String,
    {
        Self { captures, origin, native, source, signature: PhantomData }
    }

    /// # Safety
    ///
    /// `source` is the translation of `native`, which keeps no borrow of a capture.
    #[inline(always)]
    pub unsafe fn into_kernel(self) -> Closure<C, A, R, F, S> {
        Closure(self)
    }
}

/// What [`kernel!`](crate::kernel) evaluates to.
#[must_use = "a kernel does nothing until it is launched"]
pub struct Closure<C, A, R, F, S>(Parts<C, A, R, F, S>);

impl<C, A, R, F, S> Closure<C, A, R, F, S> {
    #[inline]
    fn bound<B, M>(
        self,
        backend: &B,
        indices: &Range<usize>,
    ) -> Result<Ready<C::Bound, A, R, F, S, M>>
    where
        C: Bind<B>,
    {
        let Parts { captures, origin, native, source, signature } = self.0;
        let captures = captures.bind(backend, indices)?;
        Ok(Ready(Parts { captures, origin, native, source, signature }, PhantomData))
    }
}

// SAFETY: `into_kernel` vouched for the closures, and the captures are bound for `indices`.
unsafe impl<B, C: Bind<B>, R: Value, F, S> Kernel<B, R> for Closure<C, usize, R, F, S>
where
    F: Fn(usize, <C::Bound as Bound>::Item) -> R + Copy + Sync,
    S: Fn(&mut Source) -> String + Copy + Sync,
{
    #[inline]
    fn bind(
        self,
        backend: &B,
        indices: &Range<usize>,
    ) -> Result<impl Body<usize, R> + use<B, C, R, F, S>> {
        self.bound::<B, OwnIndex>(backend, indices)
    }
}

// SAFETY: `into_kernel` vouched for the closures, and the captures need no index.
unsafe impl<B, C: Bind<B> + ReadOnly, T: Value, R: Value, F, S> ValueKernel<B, T, R>
    for Closure<C, T, R, F, S>
where
    F: Fn(T, <C::Bound as Bound>::Item) -> R + Copy + Sync,
    S: Fn(&mut Source) -> String + Copy + Sync,
{
    #[inline]
    fn bind_values(self, backend: &B) -> Result<impl Body<T, R> + use<B, C, T, R, F, S>> {
        self.bound::<B, AnyValue>(backend, &(0..0))
    }
}

/// What a kernel's argument is to its captures.
trait Mode<A>: Copy + Sync {
    const IS_OWN_INDEX: bool;
    fn own_index(argument: A) -> Option<usize>;
}

#[derive(Clone, Copy)]
struct OwnIndex;

impl Mode<usize> for OwnIndex {
    const IS_OWN_INDEX: bool = true;

    #[inline(always)]
    fn own_index(index: usize) -> Option<usize> {
        Some(index)
    }
}

#[derive(Clone, Copy)]
struct AnyValue;

impl<A> Mode<A> for AnyValue {
    const IS_OWN_INDEX: bool = false;

    #[inline(always)]
    fn own_index(_: A) -> Option<usize> {
        None
    }
}

/// A kernel whose captures are bound.
#[derive(Clone, Copy)]
struct Ready<C, A, R, F, S, M>(Parts<C, A, R, F, S>, PhantomData<M>);

impl<C: Bound, A: Value, R: Value, F, S, M: Mode<A>> Body<A, R> for Ready<C, A, R, F, S, M>
where
    F: Fn(A, C::Item) -> R + Copy + Sync,
    S: Fn(&mut Source) -> String + Copy + Sync,
{
    #[inline(always)]
    unsafe fn call(&self, argument: A) -> R {
        // SAFETY: the caller's; and only `ReadOnly` captures are bound for `AnyValue`.
        (self.0.native)(argument, unsafe { self.0.captures.item(M::own_index(argument)) })
    }

    fn pack(&self, arguments: &mut Arguments) {
        self.0.captures.pack(arguments);
    }

    fn write(&self, source: &mut Source) -> BodySource {
        let mut captures = Declarations { has_own_index: M::IS_OWN_INDEX, ..Default::default() };
        C::declare(0, &mut captures);
        let Declarations { parameters, statements: captures, .. } = captures;
        let (argument, result) = (type_name(A::TYPE), type_name(R::TYPE));
        let statements = (self.0.source)(source);
        let lambda = format!(
            "[=](au::Fault& fault, const {argument} argument) -> {result} {{\n{captures}{statements}  }}"
        );
        BodySource { origin: self.0.origin, parameters, lambda }
    }
}
