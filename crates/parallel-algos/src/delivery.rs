//! The three ways in which a result comes back.

use std::{cell::RefCell, panic::Location, ptr};

use aureole_memory_core::{Answer, Backend, Pending, Result, Scalar};
use smallvec::SmallVec;

use crate::tuning::HOST_FOLD_WORDS;

/// What [`Algorithms`](crate::Algorithms) are called on: a backend, [`Later`] or [`Storing`].
pub trait Launcher: Sealed {
    /// The backend that does the work.
    type Backend: Backend;

    /// Whether a call waits for its result.
    #[doc(hidden)]
    const WAITS: bool;

    #[doc(hidden)]
    fn queue(&self) -> &Self::Backend;
}

/// A [`Launcher`] that can take a result of type `A`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot take a result of type `{A}`",
    note = "`storing` needs a `Scalar` of the result's type"
)]
pub trait Delivers<A>: Launcher + Takes<A> {
    /// What the call returns: `A` from a backend, [`Pending<A>`] from [`Later`], and `()` from [`Storing`].
    type Reply;

    /// Delivers a result that the host has.
    #[doc(hidden)]
    fn ready(&self, answer: A) -> Result<Self::Reply>;

    /// Delivers the result of a device's launch.
    ///
    /// # Safety
    ///
    /// Given an address, `launch` queues work that writes the words of an `A` there. Given null, it
    /// fills the reply, which then has `words` words and is passed to `read`.
    #[doc(hidden)]
    unsafe fn deliver(
        &self,
        words: usize,
        launch: impl FnOnce(*mut u32, &mut [u32]) -> Result<()>,
        read: impl FnOnce(&[u32]) -> Result<A>,
    ) -> Result<Self::Reply>;
}

/// Launches trust the queues and addresses that they are given. With these bounds users cannot add a
/// launcher, nor a type of result to one that has none for it.
pub trait Sealed {}
pub trait Takes<A> {}

impl<B: Backend> Sealed for B {}
impl<B> Sealed for Later<'_, B> {}
impl<A, B: Backend> Sealed for Storing<'_, A, B> {}
impl<B: Backend, A> Takes<A> for B {}
impl<B, A: Answer> Takes<A> for Later<'_, B> {}
impl<A: Answer, B: Backend> Takes<A> for Storing<'_, A, B> {}

/// The type that a call on `L` returns, for a result of type `A`.
pub type Reply<L, A> = <L as Delivers<A>>::Reply;

impl<B: Backend> Launcher for B {
    type Backend = B;
    const WAITS: bool = true;

    #[inline(always)]
    fn queue(&self) -> &B {
        self
    }
}

impl<B: Backend, A> Delivers<A> for B {
    type Reply = A;

    #[inline(always)]
    fn ready(&self, answer: A) -> Result<A> {
        Ok(answer)
    }

    #[inline]
    unsafe fn deliver(
        &self,
        words: usize,
        launch: impl FnOnce(*mut u32, &mut [u32]) -> Result<()>,
        read: impl FnOnce(&[u32]) -> Result<A>,
    ) -> Result<A> {
        let mut reply: SmallVec<u32, HOST_FOLD_WORDS> = std::iter::repeat_n(0, words).collect();
        launch(ptr::null_mut(), &mut reply)?;
        read(&reply)
    }
}

/// A backend whose algorithms return a [`Pending`] result, without waiting.
#[derive(Clone, Copy, Debug)]
pub struct Later<'a, B>(&'a B);

impl<B: Backend> Launcher for Later<'_, B> {
    type Backend = B;
    const WAITS: bool = false;

    fn queue(&self) -> &B {
        self.0
    }
}

impl<B: Backend, A: Answer> Delivers<A> for Later<'_, B> {
    type Reply = Pending<A, B>;

    fn ready(&self, answer: A) -> Result<Self::Reply> {
        Ok(Pending::ready(answer))
    }

    unsafe fn deliver(
        &self,
        _: usize,
        launch: impl FnOnce(*mut u32, &mut [u32]) -> Result<()>,
        _: impl FnOnce(&[u32]) -> Result<A>,
    ) -> Result<Self::Reply> {
        // SAFETY: the caller's.
        unsafe { Pending::launch(self.0, |words| launch(words, &mut [])) }
    }
}

/// A backend whose algorithms leave their result in a [`Scalar`], without waiting.
#[derive(Debug)]
pub struct Storing<'a, A, B: Backend>(&'a B, RefCell<&'a mut Scalar<A, B>>);

impl<A, B: Backend> Launcher for Storing<'_, A, B> {
    type Backend = B;
    const WAITS: bool = false;

    fn queue(&self) -> &B {
        self.0
    }
}

impl<A: Answer, B: Backend> Delivers<A> for Storing<'_, A, B> {
    type Reply = ();

    fn ready(&self, answer: A) -> Result<()> {
        self.1.borrow_mut().set(answer)
    }

    unsafe fn deliver(
        &self,
        _: usize,
        launch: impl FnOnce(*mut u32, &mut [u32]) -> Result<()>,
        _: impl FnOnce(&[u32]) -> Result<A>,
    ) -> Result<()> {
        launch(self.1.borrow_mut().device_ptr_mut(self.0, Location::caller())?, &mut [])
    }
}

/// Ways to run [`Algorithms`](crate::Algorithms) with no wait.
///
/// ```
/// # use aureole_backend_host::Host;
/// # use aureole_kernel_lang::{Loops, kernel};
/// # use aureole_memory_core::{Array, Scalar};
/// use aureole_parallel_algos::{Algorithms, Defer, Max, Sum};
///
/// let dev = Host::new()?;
/// let (mut x, mut total) = (Array::from_vec(&dev, vec![1.0, 3.0])?, Scalar::new(&dev, 0.0)?);
/// dev.storing(&mut total).reduce(2, Sum, kernel!([&x], |i| x[i]))?;
/// dev.for_each(2, kernel!([&total, &mut x], |i| x[i] /= total))?;
/// let largest = dev.later().reduce(2, Max, kernel!([&x], |i| x[i]))?;
/// assert_eq!(largest.wait()?, 0.75);
/// # Ok::<(), aureole_memory_core::Error>(())
/// ```
pub trait Defer: Backend {
    /// Has an algorithm return a handle to wait on. An error that only the device can find, such as a
    /// short output, comes from the next call that waits.
    fn later(&self) -> Later<'_, Self> {
        Later(self)
    }

    /// Has an algorithm leave its result on the device, for later kernels. Errors come as with
    /// [`later`](Self::later). Such launches can be [recorded](aureole_memory_core::Record::record).
    fn storing<'a, A: Answer>(&'a self, result: &'a mut Scalar<A, Self>) -> Storing<'a, A, Self> {
        Storing(self, RefCell::new(result))
    }
}

impl<B: Backend> Defer for B {}
