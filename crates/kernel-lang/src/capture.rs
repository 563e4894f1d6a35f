//! A kernel's capture list, from borrows to raw addresses to what the body sees.
//!
//! A list is nested pairs that end in `()`. Binding it makes the copies that are due, and checks
//! the accesses at the loop's own index once for the whole launch.

use std::{hint, marker::PhantomData, ops::Range, slice};

use aureole_memory_core::{Backend, Element, Fault, FaultKind, Result, Site, View, ViewMut};

use crate::{skeleton::Arguments, source::type_name};

/// A capture list, or one capture.
pub trait Capture {
    type Bound: Bound;
}

pub trait Bind<B>: Capture {
    /// Prepares the captures for a launch on `backend` whose own indices are `indices`.
    fn bind(self, backend: &B, indices: &Range<usize>) -> Result<Self::Bound>;
}

/// Captures that need no own index.
#[diagnostic::on_unimplemented(
    message = "a kernel that is given values cannot capture an array with `&mut`",
    note = "it has no index of its own to write at"
)]
pub trait ReadOnly {}

/// Captures that are ready for a launch.
pub trait Bound: Copy + Sync {
    /// What the native body sees.
    type Item;

    /// # Safety
    ///
    /// The backend is native, and the call is part of the launch that the captures were bound for.
    /// `own` is one of its indices, and no other call is given the same; or it is `None`, and the
    /// captures are [`ReadOnly`].
    unsafe fn item(self, own: Option<usize>) -> Self::Item;

    /// Appends the arguments for the parameters that [`declare`](Self::declare) adds.
    fn pack(&self, arguments: &mut Arguments);

    /// Gives the device's body the name `capture{position}`.
    fn declare(position: usize, to: &mut Declarations);
}

/// The C++ that turns an entry point's parameters into captures.
#[derive(Default)]
pub struct Declarations {
    /// Whether the kernel's `argument` is an own index.
    pub(crate) has_own_index: bool,
    pub(crate) parameters: String,
    pub(crate) statements: String,
}

fn check_covers(len: usize, indices: &Range<usize>, site: Site) -> Result<()> {
    if indices.is_empty() || indices.end <= len {
        return Ok(());
    }
    Err(Fault { site, kind: FaultKind::Index { index: indices.start.max(len), len } }.into())
}

/// `name`.
#[derive(Clone, Copy)]
pub struct ByValue<T>(T);

/// Captures a copy of `value`.
#[inline(always)]
pub fn by_value<T: Element>(value: T) -> ByValue<T> {
    ByValue(value)
}

impl<T: Element> Capture for ByValue<T> {
    type Bound = Self;
}

impl<T> ReadOnly for ByValue<T> {}

impl<T: Element, B> Bind<B> for ByValue<T> {
    #[inline]
    fn bind(self, _: &B, _: &Range<usize>) -> Result<Self> {
        Ok(self)
    }
}

impl<T: Element> Bound for ByValue<T> {
    type Item = T;

    #[inline(always)]
    unsafe fn item(self, _: Option<usize>) -> T {
        self.0
    }

    fn pack(&self, arguments: &mut Arguments) {
        arguments.push(self.0);
    }

    fn declare(k: usize, to: &mut Declarations) {
        to.parameters += &format!(",\n    const {} capture{k}", type_name(T::TYPE));
    }
}

/// `&name`. If `AT_EVERY_INDEX`, the kernel is sure to read it at its own index, at this site.
pub struct Read<'a, T, B: Backend, const AT_EVERY_INDEX: bool>(pub View<'a, T, B>, pub Site);

#[derive(Clone, Copy)]
pub struct BoundRead<'a, T, const AT_EVERY_INDEX: bool> {
    data: *const T,
    len: usize,
    borrow: PhantomData<&'a [T]>,
}

// SAFETY: it stands for a `&[T]`.
unsafe impl<T: Sync, const A: bool> Sync for BoundRead<'_, T, A> {}

impl<'a, T: Element, B: Backend, const A: bool> Capture for Read<'a, T, B, A> {
    type Bound = BoundRead<'a, T, A>;
}

impl<T, B: Backend, const A: bool> ReadOnly for Read<'_, T, B, A> {}

impl<T: Element, B: Backend, const A: bool> Bind<B> for Read<'_, T, B, A> {
    #[inline]
    fn bind(self, backend: &B, indices: &Range<usize>) -> Result<Self::Bound> {
        let Self(view, site) = self;
        if A {
            check_covers(view.len(), indices, site)?;
        }
        Ok(BoundRead { data: view.device_ptr(backend)?, len: view.len(), borrow: PhantomData })
    }
}

impl<'a, T: Element, const A: bool> Bound for BoundRead<'a, T, A> {
    type Item = &'a [T];

    #[inline(always)]
    unsafe fn item(self, own: Option<usize>) -> &'a [T] {
        if let (true, Some(own)) = (A, own) {
            // SAFETY: `bind` checked all the indices. Knowing it, the compiler drops the body's check.
            unsafe { hint::assert_unchecked(own < self.len) };
        }
        // SAFETY: the range is current, borrowed for `'a`, and within reach of native code.
        unsafe { slice::from_raw_parts(self.data, self.len) }
    }

    fn pack(&self, arguments: &mut Arguments) {
        arguments.push(self.data.addr());
        arguments.push(self.len);
    }

    fn declare(k: usize, to: &mut Declarations) {
        let element = type_name(T::TYPE);
        to.parameters +=
            &format!(",\n    const {element}* __restrict__ data{k}, const au::usize len{k}");
        to.statements += &format!("  const au::Slice<{element}> capture{k}{{data{k}, len{k}}};\n");
        if A && to.has_own_index {
            to.statements += &format!("  AU_ASSUME(argument < len{k});\n");
        }
    }
}

/// `&mut name`, with the site at which to report that it is too short.
pub struct Write<'a, T, B: Backend>(pub ViewMut<'a, T, B>, pub Site);

#[derive(Clone, Copy)]
pub struct BoundWrite<'a, T> {
    data: *mut T,
    borrow: PhantomData<&'a mut [T]>,
}

// SAFETY: it stands for a `&mut [T]` of which each thread takes different elements.
unsafe impl<T: Send> Sync for BoundWrite<'_, T> {}

impl<'a, T: Element, B: Backend> Capture for Write<'a, T, B> {
    type Bound = BoundWrite<'a, T>;
}

impl<T: Element, B: Backend> Bind<B> for Write<'_, T, B> {
    #[inline]
    fn bind(self, backend: &B, indices: &Range<usize>) -> Result<Self::Bound> {
        let Self(view, site) = self;
        check_covers(view.len(), indices, site)?;
        Ok(BoundWrite { data: view.into_device_ptr(backend)?, borrow: PhantomData })
    }
}

impl<'a, T: Element> Bound for BoundWrite<'a, T> {
    type Item = &'a mut T;

    #[inline(always)]
    unsafe fn item(self, own: Option<usize>) -> &'a mut T {
        // SAFETY: this capture is not `ReadOnly`, so there is an index. `bind` checked it, and no
        // other call has it.
        unsafe { &mut *self.data.add(own.unwrap_unchecked()) }
    }

    fn pack(&self, arguments: &mut Arguments) {
        arguments.push(self.data.addr());
    }

    fn declare(k: usize, to: &mut Declarations) {
        let element = type_name(T::TYPE);
        to.parameters += &format!(",\n    {element}* __restrict__ data{k}");
        to.statements += &format!("  {element}& capture{k} = data{k}[argument];\n");
    }
}

impl Capture for () {
    type Bound = ();
}

impl ReadOnly for () {}

impl<B> Bind<B> for () {
    #[inline]
    fn bind(self, _: &B, _: &Range<usize>) -> Result<()> {
        Ok(())
    }
}

impl Bound for () {
    type Item = ();

    #[inline(always)]
    unsafe fn item(self, _: Option<usize>) {}

    fn pack(&self, _: &mut Arguments) {}

    fn declare(_: usize, _: &mut Declarations) {}
}

impl<H: Capture, T: Capture> Capture for (H, T) {
    type Bound = (H::Bound, T::Bound);
}

impl<H: ReadOnly, T: ReadOnly> ReadOnly for (H, T) {}

impl<B, H: Bind<B>, T: Bind<B>> Bind<B> for (H, T) {
    #[inline]
    fn bind(self, backend: &B, indices: &Range<usize>) -> Result<Self::Bound> {
        Ok((self.0.bind(backend, indices)?, self.1.bind(backend, indices)?))
    }
}

impl<H: Bound, T: Bound> Bound for (H, T) {
    type Item = (H::Item, T::Item);

    #[inline(always)]
    unsafe fn item(self, own: Option<usize>) -> Self::Item {
        // SAFETY: the caller's.
        unsafe { (self.0.item(own), self.1.item(own)) }
    }

    fn pack(&self, arguments: &mut Arguments) {
        self.0.pack(arguments);
        self.1.pack(arguments);
    }

    fn declare(position: usize, to: &mut Declarations) {
        H::declare(position, to);
        T::declare(position + 1, to);
    }
}
