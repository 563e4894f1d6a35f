//! Makes a range ready for queued work.

use std::{ops::Range, ptr};

use super::{Access, EVERYTHING, MOST_RUNS, Mirror, Side, State, Until, copies::timed};
use crate::{
    Backend, Direction, Element, Error, Event, Result, Site, Space, buffer::Buffer,
    profile::Activity,
};

/// After this many uploads for one access, a gap of up to this many bytes is sent along with the
/// runs around it, since each copy costs as much as some tens of kilobytes do.
const EXACT_UPLOADS: usize = 16;
const BRIDGED_BYTES: usize = 16 << 10;

/// Elements that queued work is about to write. Those that the host has keep its values until
/// [`commit`](Self::commit), so a launch that fails loses nothing.
#[derive(Clone, Copy, Default)]
#[must_use = "the host's old values stand until this is committed"]
pub struct PendingWrite<'a>(Option<(&'a dyn Books, [usize; 2])>);

trait Books: Sync {
    fn set_on_device(&self, range: Range<usize>);
}

impl<T: Element, B: Backend> Books for Mirror<T, B> {
    fn set_on_device(&self, range: Range<usize>) {
        self.state.lock().current.write(Side::Device, range);
    }
}

impl PendingWrite<'_> {
    /// Notes that the work has been launched on `queue`.
    #[inline]
    pub fn commit(self, queue: &impl Backend) -> Result<()> {
        self.commit_first(queue, usize::MAX)
    }

    /// The same, for work that has written only the first `len` elements.
    #[inline]
    pub fn commit_first(self, queue: &impl Backend, len: usize) -> Result<()> {
        let Some((books, [start, end])) = self.0 else { return Ok(()) };
        // A launch that is held back could still fail.
        queue.flush()?;
        books.set_on_device(start..start + len.min(end - start));
        Ok(())
    }
}

impl<T: Element, B: Backend> Mirror<T, B> {
    /// The address of the array's first element, for work on `range` that is queued on `queue` while
    /// the range stays borrowed.
    ///
    /// # Safety
    ///
    /// The range lies in the array, and is borrowed exclusively unless it is only read. After
    /// [`Access::Replace`], the result is committed only if every element has been written.
    #[inline]
    pub(crate) unsafe fn on_device(
        &self,
        queue: &B,
        range: Range<usize>,
        access: Access,
        site: Site,
    ) -> Result<(*mut T, PendingWrite<'_>)> {
        if !queue.shares_memory_with(&self.home) {
            return Err(Error::WrongBackend);
        }
        if B::UNIFIED {
            return Ok((self.unified, PendingWrite(None)));
        }
        if range.is_empty() {
            return Ok((ptr::dangling_mut(), PendingWrite(None)));
        }
        let (state, writes) = (&mut *self.state.lock(), access.writes());
        if state.in_place {
            state.order.enter(queue, &range, writes)?;
            let pending = if writes { &mut state.arriving } else { &mut state.leaving };
            pending.set(range, Some(Until::Idle));
            return Ok((state.host_at(0), PendingWrite(None)));
        }
        state.allocate_device(self.len)?;
        state.order.enter(queue, &range, writes)?;
        if !state.current.has_all(Side::Device, &range) {
            state.refresh_device(queue, &range, access, site)?;
            if access != Access::Prefetch {
                // The work comes after the upload that the books now end with.
                state.order.enter(queue, &range, writes)?;
            }
        }
        let mut pending = PendingWrite(None);
        if writes && (access == Access::Replace || state.current.has_any(Side::Host, &range)) {
            pending.0 = Some((self, [range.start, range.end]));
            // Work that fails may still have written some of the device's copy.
            let mut rest = range;
            while let Some(run) = state.current.next_held(Side::Host, &mut rest) {
                state.current.remove(Side::Device, run);
            }
        }
        Ok((state.device_at(0), pending))
    }

    /// The address of the device side, whatever it holds.
    pub(crate) fn device_side(&self) -> Result<*mut T> {
        let state = &mut *self.state.lock();
        if state.in_place {
            return Ok(state.host_at(0));
        }
        state.allocate_device(self.len).map(|()| state.device_at(0))
    }
}

impl<T: Element, B: Backend> State<T, B> {
    #[inline]
    fn allocate_device(&mut self, len: usize) -> Result<()> {
        if self.device.is_none() {
            self.device = Some(Buffer::new(&self.order.home, len, Space::Device)?);
        }
        Ok(())
    }

    /// Gives the stale runs of a range, which `queue` has entered, the values that `access` needs.
    #[cold]
    fn refresh_device(
        &mut self,
        queue: &B,
        range: &Range<usize>,
        access: Access,
        site: Site,
    ) -> Result<()> {
        let mut rest = range.clone();
        while access != Access::Replace
            && let Some((run, host_has_it)) = self.current.next_missing(Side::Device, &mut rest)
        {
            self.order.enter(queue, &run, true)?;
            // A kernel that faults leaves some elements unwritten, and they must still be values.
            if !host_has_it || access == Access::Overwrite {
                let (first, bytes) = (self.device_at(run.start), run.len() * size_of::<T>());
                // SAFETY: the run lies in the device side, where it is stale.
                let zero = || unsafe { queue.set_bytes(first.cast(), 0, bytes) };
                timed(queue, Activity::Zeroing, site, bytes, zero)?;
            }
            if !host_has_it {
                self.current.add(Side::Device, run);
            }
        }
        match access {
            Access::Prefetch | Access::Read | Access::Update => self.upload(queue, range, site),
            Access::Overwrite | Access::Replace => Ok(()),
        }
    }

    /// Uploads the runs that only the host has.
    fn upload(&mut self, queue: &B, range: &Range<usize>, site: Site) -> Result<()> {
        // Each upload holds an event until the host next writes there.
        if self.leaving.len() > MOST_RUNS {
            Until::events(&self.leaving, EVERYTHING).try_for_each(Event::wait)?;
            self.leaving.set(EVERYTHING, None);
        }
        let mut stale = self.current.stale(Side::Device, range.clone()).peekable();
        let Some(mut sent) = stale.peek().cloned() else { return Ok(()) };
        let is_bridge = |gap: Range<usize>| {
            gap.len() * size_of::<T>() <= BRIDGED_BYTES
                && self.current.has_all(Side::Host, &gap)
                && self.arriving.all(&gap, |until| until.is_none())
        };
        let (mut copies, mut copied) = (0, Ok(()));
        while copied.is_ok()
            && let Some(mut run) = stale.next()
        {
            copies += 1;
            while copies > EXACT_UPLOADS
                && let Some(next) = stale.next_if(|next| is_bridge(run.end..next.start))
            {
                run.end = next.end;
            }
            // SAFETY: the host has the run, and `leaving` keeps it from being written or freed.
            copied = unsafe { self.transfer(queue, &run, Direction::Up, site) };
            sent.end = run.end;
        }
        drop(stale);
        let end = Self::end_copies(queue, copied)?;

        self.leaving.set(sent.clone(), Some(Until::Event(end.clone())));
        while let Some(run) = self.current.next_stale(Side::Device, &mut sent) {
            self.moved += run.len();
            self.order.wrote(queue, run.clone(), &end);
            self.current.add(Side::Device, run);
        }
        Ok(())
    }
}
