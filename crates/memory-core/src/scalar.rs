//! One value that stays on the device.

use std::{fmt, marker::PhantomData};

use crate::{Answer, Array, Backend, Result, Site, View};

/// One value, mirrored as an [`Array`] is. An algorithm can store its result here, and later kernels
/// can use it with no wait: in a kernel that captures `&name`, `name` is the value.
///
/// ```
/// # use aureole_backend_host::Host;
/// let mut step = aureole_memory_core::Scalar::new(&Host::new()?, 0.5)?;
/// step.set(2.0 * step.get()?)?;
/// assert_eq!(step.get()?, 1.0);
/// # Ok::<(), aureole_memory_core::Error>(())
/// ```
pub struct Scalar<A, B: Backend> {
    words: Array<u32, B>,
    answer: PhantomData<A>,
}

/// A shared borrow of a [`Scalar`].
pub struct ScalarView<'a, A, B: Backend>(View<'a, u32, B>, PhantomData<A>);

impl<A: Answer, B: Backend> Scalar<A, B> {
    /// Holds `value`.
    #[track_caller]
    pub fn new(backend: &B, value: A) -> Result<Self> {
        let mut scalar = Self { words: Array::zeros(backend, A::WORDS)?, answer: PhantomData };
        scalar.set(value).map(|()| scalar)
    }

    /// The value, on the host. Waits for the device if that wrote it last.
    #[track_caller]
    pub fn get(&self) -> Result<A> {
        // SAFETY: the words are only ever given zeros or an answer of this type.
        self.words.host().map(|words| unsafe { A::load(words) })
    }

    /// Replaces the value.
    #[track_caller]
    pub fn set(&mut self, value: A) -> Result<()> {
        self.words.view_mut().into_host_filled(0).map(|words| value.store(words))
    }

    /// What `&scalar` means in a kernel's capture list.
    pub fn view(&self) -> ScalarView<'_, A, B> {
        ScalarView(self.words.view(), PhantomData)
    }

    /// The address at which work queued on `queue` while this borrow lasts can write the words of a new
    /// value. For writers of algorithms.
    pub fn device_ptr_mut(&mut self, queue: &B, site: Site) -> Result<*mut u32> {
        self.words.view_mut().into_device_ptr(queue, false, site)
    }
}

impl<A, B: Backend> ScalarView<'_, A, B> {
    /// The address of the value's words, as [`View::device_ptr`] gives it.
    #[inline]
    pub fn device_ptr(&self, queue: &B, site: Site) -> Result<*const u32> {
        self.0.device_ptr(queue, site)
    }
}

/// Shows no value, since that could move it.
impl<A, B: Backend> fmt::Debug for Scalar<A, B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Scalar<{}>", std::any::type_name::<A>())
    }
}
