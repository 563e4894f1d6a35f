//! A kernel's capture list, from borrows to raw addresses to what the body sees.
//!
//! A list is nested pairs that end in `()` or [`Looping`]. Binding it makes the copies that are due, and checks
//! the accesses at the loop's own index once for the whole launch.

mod grid;
mod read;
mod scalar;
mod write;

use aureole_memory_core::{Backend, Element, Result};
pub use read::Read;
pub use write::{Temporary, Write};

use crate::{Domain, skeleton::Arguments, source::Source};

/// A capture list, or one capture.
pub trait Capture {
    type Bound: Bound;

    /// How many own indices from 0 the captures allow, in their first dimension.
    #[inline]
    fn room(&self) -> usize {
        usize::MAX
    }
}

#[diagnostic::on_unimplemented(
    message = "this capture does not suit a loop of {D} dimensions on the backend `{B}`",
    note = "a `&mut` capture has the loop's dimensions: give it a shape, with `shaped_mut`"
)]
pub trait Bind<B, const D: usize>: Capture {
    /// Prepares the captures for a launch on `backend`, with its own indices if it has any.
    fn bind(self, backend: &B, domain: Option<&Domain<D>>) -> Result<Self::Bound>;
}

/// Captures that need no own index.
#[diagnostic::on_unimplemented(
    message = "a kernel that is given values cannot capture an array with `&mut`",
    note = "it has no index of its own to write at; capture it with `&`, or as an atomic view"
)]
pub trait ReadOnly {}

/// Captures that are only copies, and so need no backend.
#[diagnostic::on_unimplemented(
    message = "an operator cannot capture with `&` or `&mut`",
    note = "it also runs on the host and on other ranks; capture a copy, or put the data in its values"
)]
pub trait Copies: Bound + Capture<Bound = Self> {}

impl Copies for () {}
impl Copies for Looping {}
impl<T: Element> Copies for ByValue<T> {}
impl<H: Copies, T: Copies> Copies for (H, T) {}

/// Captures that are ready for a launch.
pub trait Bound: Copy + Sync {
    /// What the native body sees.
    type Item;

    /// Whether any is written at the loop's own index.
    const HAS_OWN_CELLS: bool = false;

    /// Whether the list ends in [`Looping`].
    const LOOPS: bool = false;

    /// # Safety
    ///
    /// The backend is native, and the call is part of the launch that the captures were bound for.
    /// `own` is one of its indices, and no other call is given the same; or it is empty, and the
    /// captures are [`ReadOnly`].
    unsafe fn item(self, own: &[usize]) -> Self::Item;

    /// Appends the arguments for the parameters that [`declare`](Self::declare) adds.
    fn pack(&self, arguments: &mut Arguments);

    /// Notes that the launch has been made.
    #[inline]
    fn commit(&self, _backend: &impl Backend) -> Result<()> {
        Ok(())
    }

    /// Gives the device's body the name `capture{position}`.
    fn declare(position: usize, to: &mut Declarations, source: &mut Source);
}

/// The C++ that turns an entry point's parameters into captures.
#[derive(Default)]
pub struct Declarations {
    /// Whether there is an index in the variable `own`.
    pub(crate) has_own_index: bool,
    pub(crate) statements: String,
    /// The addresses of the slices that every index reads at its own place.
    pub(crate) streams: Vec<String>,
}

/// `name`.
#[derive(Clone, Copy)]
pub struct ByValue<T>(pub(crate) T);

/// Captures a copy of `value`.
#[inline(always)]
pub fn by_value<T: Element>(value: T) -> ByValue<T> {
    ByValue(value)
}

impl<T: Element> Capture for ByValue<T> {
    type Bound = Self;
}

impl<T> ReadOnly for ByValue<T> {}

impl<T: Element, B, const D: usize> Bind<B, D> for ByValue<T> {
    #[inline]
    fn bind(self, _: &B, _: Option<&Domain<D>>) -> Result<Self> {
        Ok(self)
    }
}

impl<T: Element> Bound for ByValue<T> {
    type Item = T;

    #[inline(always)]
    unsafe fn item(self, _: &[usize]) -> T {
        self.0
    }

    #[inline]
    fn pack(&self, arguments: &mut Arguments) {
        arguments.push(self.0);
    }

    fn declare(k: usize, to: &mut Declarations, source: &mut Source) {
        let name = source.type_name(T::TYPE);
        let value = source.parameter(&format!("const {name}"));
        to.statements += &format!("  const auto& capture{k} = {value};\n");
    }
}

/// Ends the list of a kernel that has a loop of unknown length.
#[derive(Clone, Copy)]
pub struct Looping;

macro_rules! ends {
    ($($end:ty: $loops:literal),*) => {$(
        impl Capture for $end {
            type Bound = Self;
        }

        impl<B, const D: usize> Bind<B, D> for $end {
            #[inline]
            fn bind(self, _: &B, _: Option<&Domain<D>>) -> Result<Self> {
                Ok(self)
            }
        }

        impl Bound for $end {
            type Item = ();
            const LOOPS: bool = $loops;

            #[inline(always)]
            unsafe fn item(self, _: &[usize]) {}

            fn pack(&self, _: &mut Arguments) {}

            fn declare(_: usize, _: &mut Declarations, _: &mut Source) {}
        }
    )*};
}
ends!((): false, Looping: true);

impl ReadOnly for () {}
impl ReadOnly for Looping {}

impl<H: Capture, T: Capture> Capture for (H, T) {
    type Bound = (H::Bound, T::Bound);

    #[inline]
    fn room(&self) -> usize {
        self.0.room().min(self.1.room())
    }
}

impl<H: ReadOnly, T: ReadOnly> ReadOnly for (H, T) {}

impl<B, H: Bind<B, D>, T: Bind<B, D>, const D: usize> Bind<B, D> for (H, T) {
    #[inline]
    fn bind(self, backend: &B, domain: Option<&Domain<D>>) -> Result<Self::Bound> {
        Ok((self.0.bind(backend, domain)?, self.1.bind(backend, domain)?))
    }
}

impl<H: Bound, T: Bound> Bound for (H, T) {
    type Item = (H::Item, T::Item);
    const HAS_OWN_CELLS: bool = H::HAS_OWN_CELLS || T::HAS_OWN_CELLS;
    const LOOPS: bool = T::LOOPS;

    #[inline(always)]
    unsafe fn item(self, own: &[usize]) -> Self::Item {
        // SAFETY: the caller's.
        unsafe { (self.0.item(own), self.1.item(own)) }
    }

    #[inline]
    fn pack(&self, arguments: &mut Arguments) {
        self.0.pack(arguments);
        self.1.pack(arguments);
    }

    #[inline]
    fn commit(&self, backend: &impl Backend) -> Result<()> {
        self.0.commit(backend)?;
        self.1.commit(backend)
    }

    fn declare(position: usize, to: &mut Declarations, source: &mut Source) {
        H::declare(position, to, source);
        T::declare(position + 1, to, source);
    }
}
