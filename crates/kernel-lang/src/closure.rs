//! The value that `kernel!` makes, and the traits through which algorithms take it.

use std::marker::PhantomData;

use aureole_memory_core::{Backend, Result, Site, Value};

use crate::{
    Domain,
    capture::{Bind, Bound, Capture, Declarations, ReadOnly},
    domain::{Dimensions, Rank},
    skeleton::{Arguments, Body, BodySource, IndexBody, Label, Prepared},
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
    note = "write `kernel!([captures], |i| ..)`"
)]
pub unsafe trait Kernel<B, R = (), const D: usize = 1> {
    /// Makes the captured arrays current on the device, for one launch over `domain`. For writers
    /// of algorithms.
    fn bind(
        self,
        backend: &B,
        domain: &Domain<D>,
    ) -> Result<Prepared<impl IndexBody<D, R> + use<Self, B, R, D>>>;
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

/// The captures `C` of a kernel from `A` to `R`, its native closure `F`, and the closure `S` that
/// writes its device statements.
pub struct Parts<C, A, R, F, S> {
    captures: C,
    origin: Site,
    native: F,
    source: S,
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
    ) -> Result<Prepared<impl IndexBody<D, R> + use<B, C, A, R, F, S, D>>> {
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

/// A kernel whose captures are bound, for a [`Domain`] or for [`AnyValue`].
struct Ready<C, A, R, F, S, M>(Parts<C, A, R, F, S>, M);

type Binding<C, A, R, F, S, M> = Result<Prepared<Ready<<C as Capture>::Bound, A, R, F, S, M>>>;

#[derive(Clone, Copy)]
struct AnyValue;

impl<C: Copy, A, R, F: Copy, S: Copy, M: Copy> Copy for Ready<C, A, R, F, S, M> {}

impl<C: Copy, A, R, F: Copy, S: Copy, M: Copy> Clone for Ready<C, A, R, F, S, M> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<C: Bound, A, R: Value, F, S: Fn(&mut Source) -> String, M> Ready<C, A, R, F, S, M> {
    /// A lambda that takes `input`. The declarations so far make its `argument`.
    fn lambda(&self, input: &str, mut declared: Declarations, source: &mut Source) -> BodySource {
        C::declare(0, &mut declared, source);
        let Declarations { parameters, statements, .. } = declared;
        let (result, body) = (source.type_name(R::TYPE), (self.0.source)(source));
        let lambda = format!(
            "[=](au::Fault& fault, {input}) -> {result} {{\n{statements}  {result} result{{}};\n{body}  }}"
        );
        BodySource { origin: self.0.origin, parameters, lambda }
    }
}

impl<C: Bound, A: Value, R: Value, F, S> Body<A, R> for Ready<C, A, R, F, S, AnyValue>
where
    F: Fn(A, C::Item) -> R + Copy + Sync,
    S: Fn(&mut Source) -> String + Copy + Sync,
{
    #[inline(always)]
    unsafe fn call(&self, argument: A) -> R {
        // SAFETY: the caller's; and only `ReadOnly` captures are bound for `AnyValue`.
        (self.0.native)(argument, unsafe { self.0.captures.item(&[]) })
    }

    fn pack(&self, arguments: &mut Arguments) {
        self.0.captures.pack(arguments);
    }

    #[inline]
    fn commit(&self, backend: &impl Backend) -> Result<()> {
        self.0.captures.commit(backend)
    }

    fn write(&self, source: &mut Source) -> BodySource {
        let input = format!("{} argument", source.type_name(A::TYPE));
        self.lambda(&input, Declarations::default(), source)
    }
}

impl<C: Bound, A, R: Value, F, S, const D: usize> IndexBody<D, R>
    for Ready<C, A, R, F, S, Domain<D>>
where
    Rank<D>: Dimensions<D, Index = A>,
    F: Fn(A, C::Item) -> R + Copy + Sync,
    S: Fn(&mut Source) -> String + Copy + Sync,
{
    #[inline(always)]
    unsafe fn call_at(&self, index: [usize; D]) -> R {
        // SAFETY: the caller's.
        (self.0.native)(Rank::<D>::index(index), unsafe { self.0.captures.item(&index) })
    }
}

impl<C: Bound, A, R: Value, F, S, const D: usize> Body<usize, R> for Ready<C, A, R, F, S, Domain<D>>
where
    Rank<D>: Dimensions<D, Index = A>,
    F: Fn(A, C::Item) -> R + Copy + Sync,
    S: Fn(&mut Source) -> String + Copy + Sync,
{
    #[inline(always)]
    unsafe fn call(&self, position: usize) -> R {
        // SAFETY: the caller's.
        unsafe { self.call_at(self.1.locate(position)) }
    }

    #[inline]
    fn pack(&self, arguments: &mut Arguments) {
        arguments.push([self.1.start, self.1.shape, self.1.reciprocals]);
        self.0.captures.pack(arguments);
    }

    #[inline]
    fn commit(&self, backend: &impl Backend) -> Result<()> {
        self.0.captures.commit(backend)
    }

    fn write(&self, source: &mut Source) -> BodySource {
        let argument = if D == 1 { "own[0]" } else { "own" };
        let declared = Declarations {
            has_own_index: true,
            parameters: format!(",\n    const au::Array<au::Array<au::usize, {D}>, 3> domain"),
            statements: format!(
                "  const auto own = au::locate(position, domain[0], domain[1], domain[2]);\n  \
                 const auto argument = {argument};\n"
            ),
        };
        self.lambda("au::usize position", declared, source)
    }
}
