//! Makes a range ready for queued work.

use std::{ops::Range, ptr};

use super::{Access, Current, Mirror, State, Until, timed};
use crate::{
    Backend, Direction, Element, Error, Result, Site, Space, buffer::Buffer, profile::Activity,
};

/// After this many uploads for one access, a gap of up to this many bytes is sent along with the
/// runs around it, since each copy costs as much as some tens of kilobytes do.
const EXACT_UPLOADS: usize = 16;
const BRIDGED_BYTES: usize = 16 << 10;

/// Elements that queued work is to overwrite, and that have not been uploaded for it. They keep the
/// host's values until [`commit`](Self::commit), so a launch that fails loses nothing.
#[derive(Clone, Copy, Default)]
#[must_use = "the host's old values stand until this is committed"]
pub struct Overwrite<'a>(Option<(&'a dyn Books, [usize; 2])>);

trait Books: Sync {
    fn set_on_device(&self, range: Range<usize>);
}

impl<T: Element, B: Backend> Books for Mirror<T, B> {
    fn set_on_device(&self, range: Range<usize>) {
        self.state.lock().current.set(range, Some(Current::Device));
    }
}

impl Overwrite<'_> {
    /// Notes that the work has been launched on `queue`.
    #[inline]
    pub fn commit(self, queue: &impl Backend) -> Result<()> {
        self.commit_first(queue, usize::MAX)
    }

    /// The same, for work that has overwritten only the first `len` elements.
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
    ) -> Result<(*mut T, Overwrite<'_>)> {
        if !queue.shares_memory_with(&self.home) {
            return Err(Error::WrongBackend);
        }
        if B::UNIFIED {
            return Ok((self.unified, Overwrite(None)));
        }
        if range.is_empty() {
            return Ok((ptr::dangling_mut(), Overwrite(None)));
        }
        let (state, writes) = (&mut *self.state.lock(), access.writes());
        if state.in_place {
            state.order.enter(queue, &range, writes)?;
            let pending = if writes { &mut state.arriving } else { &mut state.leaving };
            pending.set(range, Some(Until::Idle));
            return Ok((state.host_at(0), Overwrite(None)));
        }
        state.allocate_device(self.len)?;
        state.order.enter(queue, &range, writes)?;
        let mut overwrite = Overwrite(None);
        if !state.is_on_device(&range) {
            state.refresh_device(queue, &range, access, site)?;
            if access != Access::Prefetch {
                // The work comes after the upload that the books now end with.
                state.order.enter(queue, &range, writes)?;
            }
            if !state.is_on_device(&range) {
                overwrite.0 = Some((self, [range.start, range.end]));
            }
        }
        if writes {
            state.current.change(range, |run| match run {
                Some(Current::Both) => Some(Current::Device),
                other => other,
            });
        }
        Ok((state.device_at(0), overwrite))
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
    pub(super) fn allocate_device(&mut self, len: usize) -> Result<()> {
        if self.device.is_none() {
            self.device = Some(Buffer::new(&self.order.home, len, Space::Device)?);
        }
        Ok(())
    }

    #[inline]
    fn is_on_device(&self, range: &Range<usize>) -> bool {
        self.current.all(range, |run| matches!(run, Some(Current::Device | Current::Both)))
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
            && let Some((run, current)) = self.current.next(&mut rest)
        {
            if matches!(current, Some(Current::Device | Current::Both)) {
                continue;
            }
            self.order.enter(queue, &run, true)?;
            // A kernel that faults leaves some elements unwritten, and they must still be values.
            if current.is_none() || access == Access::Overwrite {
                let (first, bytes) = (self.device_at(run.start), run.len() * size_of::<T>());
                // SAFETY: the run lies in the device side, where it is stale.
                let zero = || unsafe { queue.set_bytes(first.cast(), 0, bytes) };
                timed(queue, Activity::Zeroing, site, bytes, zero)?;
                self.current.set(run, current.or(Some(Current::Device)));
            }
        }
        match access {
            Access::Prefetch | Access::Read | Access::Update => self.upload(queue, range, site),
            Access::Overwrite | Access::Replace => Ok(()),
        }
    }

    /// Uploads the runs that only the host has.
    fn upload(&mut self, queue: &B, range: &Range<usize>, site: Site) -> Result<()> {
        let is_stale = |(run, current)| Some(run).filter(|_| current == Some(&Current::Host));
        let mut stale = self.current.iter(range.clone()).filter_map(is_stale).peekable();
        let Some(mut sent) = stale.peek().cloned() else { return Ok(()) };
        let is_bridge = |gap: Range<usize>| {
            gap.len() * size_of::<T>() <= BRIDGED_BYTES
                && self.current.all(&gap, |run| run == Some(&Current::Both))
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
        while let Some((run, current)) = self.current.next(&mut sent) {
            if current == Some(Current::Host) {
                self.moved += run.len();
                self.order.wrote(queue, run.clone(), &end);
                self.current.set(run, Some(Current::Both));
            }
        }
        Ok(())
    }
}
