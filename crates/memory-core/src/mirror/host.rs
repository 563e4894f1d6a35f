//! Makes a range ready for the host.

use std::{ops::Range, ptr};

use parking_lot::MutexGuard;
use smallvec::SmallVec;

use super::{Access, EVERYTHING, HostMemory, Mirror, Side, State, Until, pages::Pages};
use crate::{Backend, Direction, Element, Error, Event, Result, Site};

impl<T: Element, B: Backend> Mirror<T, B> {
    /// The address at which the host can use `range`, now and while the range stays borrowed.
    ///
    /// # Safety
    ///
    /// The range lies in the array, and is borrowed exclusively unless it is only read. After
    /// [`Access::Replace`], the caller writes every element at once.
    #[inline]
    pub(crate) unsafe fn on_host(
        &self,
        range: Range<usize>,
        access: Access,
        site: Site,
    ) -> Result<*mut T> {
        if B::UNIFIED {
            return Ok(self.unified.wrapping_add(range.start));
        }
        if range.is_empty() {
            return Ok(ptr::dangling_mut());
        }
        let (mut guard, writes) = (self.state.lock(), access.writes());
        let state = &mut *guard;
        // Whoever writes all of it has the only borrow.
        state.is_lent &= !(writes && range.len() == self.len);
        if !state.in_place {
            let downloads = access != Access::Replace && state.current.is_stale(Side::Host, &range);
            let is_busy =
                (writes || downloads) && state.moved + range.len() > self.len + self.len / 2;
            state.prepare_host(self.len, &range, is_busy)?;
            if downloads {
                state.download(&self.home, &range, site)?;
            }
        }
        // Other threads can use the rest of the array while this one waits.
        let pending = [&state.arriving].into_iter().chain(writes.then_some(&state.leaving));
        let events: SmallVec<_, 2> =
            pending.flat_map(|runs| Until::events(runs, range.clone())).cloned().collect();
        if !events.is_empty() {
            MutexGuard::unlocked(&mut guard, || events.iter().try_for_each(Event::wait))?;
        }
        let state = &mut *guard;
        state.wait(&range, writes)?;
        if !state.in_place {
            state.occupy(range.clone(), access);
        }
        state.is_lent = true;
        Ok(state.host_at(range.start))
    }

    /// Brings all the elements to the host for the last time, which does not pay for pinning.
    pub(crate) fn download_last(&self, site: Site) -> Result<()> {
        self.state.lock().moved = 0;
        // SAFETY: this is the whole array, and is only read.
        unsafe { self.on_host(0..self.len, Access::Read, site).map(drop) }
    }

    /// Starts on `queue` the download that reading `range` on the host would need.
    pub(crate) fn prefetch_to_host(
        &self,
        queue: &B,
        range: Range<usize>,
        site: Site,
    ) -> Result<()> {
        if !queue.shares_memory_with(&self.home) {
            return Err(Error::WrongBackend);
        }
        let state = &mut *self.state.lock();
        if state.in_place || !state.current.is_stale(Side::Host, &range) {
            return Ok(());
        }
        // A copy to pageable memory would hold up the host.
        state.prepare_host(self.len, &(0..self.len), true)?;
        state.download(queue, &range, site)
    }
}

impl<T: Element, B: Backend> State<T, B> {
    /// Allocates the host side for a use of `range`, or moves it to pinned memory if it `should_pin`.
    ///
    /// Pinning costs more than one slow copy of the whole, so a small part does not pay for it, and
    /// a user's memory stays as it is until it is well into its second crossing.
    fn prepare_host(&mut self, len: usize, range: &Range<usize>, should_pin: bool) -> Result<()> {
        let home = &self.order.home;
        let pinned = match &mut self.host {
            None if should_pin || range.len() >= len / 2 => HostMemory::pinned(home, len)?,
            None => None,
            Some(HostMemory::Vector(..)) if should_pin && !self.is_lent => {
                HostMemory::pinned(home, len)?
            }
            Some(HostMemory::Borrowed(first, pages @ None)) if should_pin => {
                // SAFETY: only a slice that has been written gets here, and the mirror waits for its
                // copies before it drops its memory.
                *pages = unsafe { Pages::pin(home, first.cast(), len * size_of::<T>()) };
                None
            }
            Some(_) => return Ok(()),
        };
        if should_pin {
            // If there was nothing to be had, it is not asked for again at once.
            self.moved = 0;
        }
        match pinned {
            Some(pinned) => self.move_host(pinned, len)?,
            None if self.host.is_none() => self.host = Some(HostMemory::pageable(len)?),
            None => {}
        }
        Ok(())
    }

    /// Moves what the host has of the first `len` elements to new memory. No slice of it is held.
    pub(super) fn move_host(&mut self, to: HostMemory<T, B>, len: usize) -> Result<()> {
        self.wait(&EVERYTHING, true)?;
        for run in self.current.held(Side::Host, 0..len) {
            // SAFETY: the run lies in both blocks, which are apart.
            unsafe { self.host_at(run.start).copy_to(to.ptr().add(run.start), run.len()) };
        }
        self.host = Some(to);
        Ok(())
    }

    /// Queues the download of the runs that only the device has.
    fn download(&mut self, queue: &B, range: &Range<usize>, site: Site) -> Result<()> {
        self.order.enter(queue, range, false)?;
        let copied = self.current.stale(Side::Host, range.clone()).try_for_each(|run| {
            // SAFETY: nobody holds the stale run, and `arriving` keeps it from being used or freed.
            unsafe { self.transfer(queue, &run, Direction::Down, site) }
        });
        let (end, mut rest) = (Self::end_copies(queue, copied)?, range.clone());
        while let Some(run) = self.current.next_stale(Side::Host, &mut rest) {
            self.moved += run.len();
            self.arriving.set(run.clone(), Some(Until::Event(end.clone())));
            self.current.add(Side::Host, run);
        }
        Ok(())
    }

    /// Waits for the queued work that the host would race with.
    pub(super) fn wait(&mut self, range: &Range<usize>, writes: bool) -> Result<()> {
        let Self { arriving, leaving, order, .. } = self;
        // A reader leaves `leaving` alone: another thread may be about to launch what it stands for.
        for pending in [arriving].into_iter().chain(writes.then_some(leaving)) {
            let mut rest = range.clone();
            while let Some((run, until)) = pending.next(&mut rest) {
                match until {
                    None => continue,
                    Some(Until::Event(event)) => order.home.synchronize_to(&event)?,
                    Some(Until::Idle) => {
                        order.enter(&order.home.clone(), &run, writes)?;
                        order.home.synchronize()?;
                    }
                }
                pending.set(run, None);
            }
        }
        Ok(())
    }

    /// Writes out the runs that are zeros, and enters the host's use of a range in the books.
    fn occupy(&mut self, range: Range<usize>, access: Access) {
        let mut rest = range.clone();
        while access != Access::Replace
            && let Some((zeros, _)) = self.current.next_missing(Side::Host, &mut rest)
        {
            // SAFETY: the run lies in the host side, where nobody holds it and no copy uses it.
            unsafe { self.host_at(zeros.start).write_bytes(0, zeros.len()) };
            self.current.add(Side::Host, zeros);
        }
        if access.writes() {
            self.current.write(Side::Host, range);
        }
    }
}
