//! Queues copies and fills, and enters them in the profile.

use std::ops::Range;

use super::{HostMemory, State, pages::pinned_in};
use crate::{
    Backend, Direction, Element, Event, Result, Site,
    profile::{Activity, hooks::Span},
};

impl<T: Element, B: Backend> State<T, B> {
    /// Queues the copy of a run from one side to the other.
    ///
    /// # Safety
    ///
    /// That of [`Backend::copy`].
    pub(super) unsafe fn transfer(
        &self,
        queue: &B,
        run: &Range<usize>,
        way: Direction,
        site: Site,
    ) -> Result<()> {
        let [host, device] =
            [self.host_at(run.start), self.device_at(run.start)].map(<*mut T>::cast::<u8>);
        let ([to, from], bytes) = (
            if way == Direction::Up { [device, host] } else { [host, device] },
            run.len() * size_of::<T>(),
        );
        let pinned = match &self.host {
            Some(HostMemory::Borrowed(..)) => {
                pinned_in(host.addr()..host.addr() + bytes).unwrap_or_default()
            }
            _ => 0..0,
        };
        let [a, b] =
            [pinned.start, pinned.end].map(|end| end.saturating_sub(host.addr()).min(bytes));
        timed(queue, way.into(), site, bytes, || {
            // A pageable copy may wait for those before it, so the long one goes last.
            [0..a, b..bytes, a..b].into_iter().filter(|part| !part.is_empty()).try_for_each(
                |part| {
                    // SAFETY: the caller's.
                    unsafe {
                        queue.copy(
                            to.wrapping_add(part.start),
                            from.wrapping_add(part.start),
                            part.len(),
                            way,
                        )
                    }
                },
            )
        })
    }

    /// Ends a series of copies between the sides. If one failed, none is left running.
    pub(super) fn end_copies(queue: &B, copied: Result<()>) -> Result<Event> {
        copied.and_then(|()| queue.record_event()).inspect_err(|_| _ = queue.synchronize())
    }
}

/// Queues a copy of `len` elements from a device side, which the profile lists under `site`.
///
/// # Safety
///
/// That of [`Backend::copy`].
pub(super) unsafe fn copy<T>(
    queue: &impl Backend,
    [to, from]: [*mut T; 2],
    len: usize,
    direction: Direction,
    site: Site,
) -> Result<()> {
    let bytes = len * size_of::<T>();
    // SAFETY: the caller's.
    timed(queue, direction.into(), site, bytes, || unsafe {
        queue.copy(to.cast(), from.cast(), bytes, direction)
    })
}

pub(super) fn timed(
    queue: &impl Backend,
    activity: Activity,
    site: Site,
    bytes: usize,
    work: impl FnOnce() -> Result<()>,
) -> Result<()> {
    let mut span = Span::open(activity, site, bytes);
    span.stamp(|| queue.timestamp())?;
    work()?;
    // The work is queued, and its caller must know it. A device that has failed says so later.
    _ = span.stamp(|| queue.timestamp());
    span.close();
    Ok(())
}
