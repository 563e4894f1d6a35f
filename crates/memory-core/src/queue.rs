//! Points in a queue, and sequences of launches that repeat.

use std::{any::Any, sync::Arc};

use crate::{Backend, Error, Result};

/// A point in a queue, from [`Backend::record_event`]. The default is one that has been passed.
#[derive(Clone, Default)]
pub struct Event(Option<Arc<dyn Marker>>);

/// A backend's own form of an [`Event`].
pub trait Marker: Any + Send + Sync {
    /// Whether the work before it is over.
    fn is_passed(&self) -> Result<bool>;

    /// Waits for the work before it.
    fn wait(&self) -> Result<()>;
}

impl Event {
    /// For writers of backends.
    pub fn new(marker: Arc<dyn Marker>) -> Self {
        Self(Some(marker))
    }

    /// The marker, if it is of this type. For writers of backends.
    pub fn marker<M: Marker>(&self) -> Option<&M> {
        (self.0.as_deref()? as &dyn Any).downcast_ref()
    }

    /// Whether the work before it is over.
    pub fn is_passed(&self) -> Result<bool> {
        self.0.as_ref().map_or(Ok(true), |marker| marker.is_passed())
    }

    /// Waits on the host for the work before it. A fault in that work is left for the queue's next
    /// wait to report.
    pub fn wait(&self) -> Result<()> {
        self.0.as_ref().map_or(Ok(()), |marker| marker.wait())
    }
}

/// An event equals its clones.
impl PartialEq for Event {
    fn eq(&self, other: &Self) -> bool {
        let address = |event: &Self| event.0.as_ref().map(|marker| Arc::as_ptr(marker).addr());
        address(self) == address(other)
    }
}

/// Record and replay, on every backend.
pub trait Record: Backend {
    /// Runs `step`, and sends its launches to the device together. When the same launches come
    /// again, with the same arguments, a GPU replays them as one graph.
    ///
    /// `step` is called every time, so its kernels borrow, check and copy their arrays as they always
    /// do, and the results are those of direct launches. A call that waits or copies ends one
    /// sequence and starts the next.
    ///
    /// ```
    /// # use aureole_backend_host::Host;
    /// # use aureole_kernel_lang::{Loops, kernel};
    /// use aureole_memory_core::{Array, Record};
    ///
    /// let dev = Host::new()?;
    /// let (mut u, mut v) = (Array::from_vec(&dev, vec![1.0])?, Array::zeros(&dev, 1)?);
    /// for _ in 0..3 {
    ///     dev.record(|| {
    ///         dev.for_each(1, kernel!([&u, &mut v], |i| v[i] = 2.0 * u[i]))?;
    ///         dev.for_each(1, kernel!([&v, &mut u], |i| u[i] = v[i] + 1.0))
    ///     })?;
    /// }
    /// assert_eq!(u.host()?, [15.0]);
    /// # Ok::<(), aureole_memory_core::Error>(())
    /// ```
    fn record<T, E: From<Error>>(&self, step: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
        self.begin_recording();
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(step));
        let sent = self.end_recording();
        let value = outcome.unwrap_or_else(|payload| std::panic::resume_unwind(payload))?;
        Ok(sent.map(|()| value)?)
    }
}

impl<B: Backend> Record for B {}
