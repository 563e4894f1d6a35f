//! A result that the device is still working on.

use std::{fmt, slice};

use crate::{Answer, Backend, Event, Result, Space, buffer::Buffer};

/// A result to [`wait`](Self::wait) for later. It borrows nothing, and may be dropped unread.
#[must_use = "the result is had from `wait`"]
pub struct Pending<A, B: Backend>(Progress<A, B>);

enum Progress<A, B: Backend> {
    Ready(A),
    Queued { queue: B, words: Buffer<u32, B>, written: Event },
}

impl<A: Answer, B: Backend> Pending<A, B> {
    /// A result that is known already.
    pub fn ready(answer: A) -> Self {
        Self(Progress::Ready(answer))
    }

    /// The result of the work that `launch` queues. For writers of algorithms.
    ///
    /// # Safety
    ///
    /// If `launch` succeeds, it has queued work on `queue` that writes the words of an `A` to the
    /// address that it was given.
    pub unsafe fn launch(queue: &B, launch: impl FnOnce(*mut u32) -> Result<()>) -> Result<Self> {
        let words = Buffer::new(queue, A::WORDS, Space::Pinned)?;
        launch(words.ptr())?;
        queue.flush()?;
        Ok(Self(Progress::Queued { queue: queue.clone(), words, written: queue.record_event()? }))
    }

    /// Waits for the work that makes the result, and for none that was queued after it.
    pub fn wait(self) -> Result<A> {
        match self.0 {
            Progress::Ready(answer) => Ok(answer),
            Progress::Queued { queue, words, written } => {
                queue.synchronize_to(&written)?;
                // SAFETY: the work that wrote the answer is over.
                unsafe {
                    let answer = A::load(slice::from_raw_parts(words.ptr(), A::WORDS));
                    words.free_idle();
                    Ok(answer)
                }
            }
        }
    }
}

impl<A, B: Backend> fmt::Debug for Pending<A, B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Pending<{}>", std::any::type_name::<A>())
    }
}
