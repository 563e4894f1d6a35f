//! Resizing, copying and releasing, each on the side where the data is.

use std::ops::Range;

use super::{Access, EVERYTHING, HostMemory, Mirror, Side, copies::copy};
use crate::{
    Backend, Direction, Element, Error, Result, Site, Space,
    buffer::{Buffer, bytes_for},
};

impl<T: Element, B: Backend> Mirror<T, B> {
    /// Makes zeros of a range that is allocated, and that no queued work uses.
    pub(super) fn clear_new(&mut self, range: Range<usize>) -> Result<()> {
        let state = self.state.get_mut();
        if !state.in_place {
            state.current.make_zeros(range);
            return Ok(());
        }
        let (first, bytes) = (state.host_at(range.start).cast(), range.len() * size_of::<T>());
        // SAFETY: the range lies in the host side, which a unified backend can write as well.
        unsafe {
            match &state.host {
                Some(HostMemory::Buffer(buffer))
                    if buffer.space() == Space::Device && bytes > 0 =>
                {
                    self.home.set_bytes(first, 0, bytes)?;
                }
                _ => first.write_bytes(0, bytes),
            }
        }
        state.current.add(Side::Host, range);
        Ok(())
    }

    pub(crate) fn resize(&mut self, len: usize, site: Site) -> Result<()> {
        if len > self.len {
            bytes_for::<T>(len)?;
            self.reserve(len, site)?;
            self.clear_new(self.len..len)?;
        }
        self.len = len;
        Ok(())
    }

    /// Gives each side that is allocated room for `len` elements, past the end of which nothing is
    /// queued.
    fn reserve(&mut self, len: usize, site: Site) -> Result<()> {
        let (home, state) = (&self.home, self.state.get_mut());
        state.order.come_home()?;
        state.wait(&(self.len..usize::MAX), true)?;
        // Growing by a share of the size keeps many small steps linear.
        let room = |capacity: usize| (capacity < len).then(|| len.max(capacity + capacity / 4));
        if let Some(room) = state.device.as_ref().and_then(|side| room(side.capacity())) {
            let new = Buffer::<T, B>::new(home, room, Space::Device)?;
            for run in state.current.held(Side::Device, 0..self.len) {
                let ends = [new.ptr().wrapping_add(run.start), state.device_at(run.start)];
                // SAFETY: the run lies in both blocks, which are freed in the order of this queue.
                unsafe { copy(home, ends, run.len(), Direction::Within, site)? };
            }
            state.device = Some(new);
        }
        if let Some(side) = &state.host
            && let Some(room) = room(side.capacity())
        {
            let new = match side.like(home, room) {
                Err(Error::OutOfPinnedMemory { .. }) if !state.in_place => {
                    HostMemory::pageable(room)
                }
                new => new,
            };
            state.move_host(new?, self.len)?;
            self.unified = state.host_at(0);
        }
        Ok(())
    }

    pub(crate) fn try_clone(&self, site: Site) -> Result<Self> {
        let in_place = if B::UNIFIED {
            Some(Space::Device)
        } else {
            self.state.lock().in_place.then_some(Space::Pinned)
        };
        // SAFETY: the copy writes every element, of a mirror that nothing else has.
        unsafe {
            let clone = match in_place {
                Some(_) => Self::blank(&self.home, self.len, in_place)?,
                None => Self::new(&self.home, self.len, None, false)?,
            };
            clone.copy_from(0..self.len, self, 0, site).map(|()| clone)
        }
    }

    /// Copies to `range` the elements of `source` from `first` on. Those that its device has are
    /// copied there.
    ///
    /// # Safety
    ///
    /// Both ranges lie in their arrays and are borrowed, this one exclusively.
    pub(crate) unsafe fn copy_from(
        &self,
        range: Range<usize>,
        source: &Self,
        first: usize,
        site: Site,
    ) -> Result<()> {
        let (queue, mut rest) = (&self.home, first..first + range.len());
        if B::UNIFIED && !range.is_empty() {
            let ends = [self.unified.wrapping_add(range.start), source.unified.wrapping_add(first)];
            // SAFETY: the caller's, and all of it is the host's memory.
            return unsafe { copy(queue, ends, range.len(), Direction::Within, site) };
        }
        let in_place = self.state.lock().in_place;
        let direction = if in_place { Direction::Down } else { Direction::Within };
        // The two may be one mirror, so neither is locked for long.
        while let Some((from, side)) = source.next_run(&mut rest) {
            let (len, start) = (from.len(), range.start + (from.start - first));
            let to = start..start + len;
            // SAFETY: the caller's, and each arm writes the whole run.
            unsafe {
                if side == Some(Side::Device) && queue.shares_memory_with(&source.home) {
                    let (read, _) = source.on_device(queue, from.clone(), Access::Read, site)?;
                    let (written, pending) = self.on_device(queue, to, Access::Replace, site)?;
                    let ends = [written.wrapping_add(start), read.wrapping_add(from.start)];
                    copy(queue, ends, len, direction, site)?;
                    pending.commit(queue)?;
                } else if side.is_none() && !in_place {
                    let state = &mut *self.state.lock();
                    state.wait(&to, true)?;
                    state.current.make_zeros(to);
                } else {
                    let read = source.on_host(from, Access::Read, site)?;
                    self.on_host(to, Access::Replace, site)?.copy_from_nonoverlapping(read, len);
                }
            }
        }
        Ok(())
    }

    fn next_run(&self, rest: &mut Range<usize>) -> Option<(Range<usize>, Option<Side>)> {
        self.state.lock().current.next_source(rest)
    }

    pub(crate) fn release_device(&mut self, site: Site) -> Result<()> {
        let mut rest = 0..self.len;
        while let Some(run) = self.state.get_mut().current.next_held(Side::Device, &mut rest) {
            // SAFETY: the run lies in the array.
            unsafe { self.on_host(run, Access::Read, site)? };
        }
        let state = self.state.get_mut();
        state.order.come_home()?;
        state.current.remove(Side::Device, EVERYTHING);
        state.device = None;
        Ok(())
    }

    pub(crate) fn release_host(&mut self, site: Site) -> Result<()> {
        let mut rest = if self.state.get_mut().in_place { return Ok(()) } else { 0..self.len };
        while let Some(run) = self.state.get_mut().current.next_stale(Side::Device, &mut rest) {
            // SAFETY: the run lies in the array.
            unsafe { self.on_device(&self.home, run, Access::Read, site).map(drop)? };
        }
        let state = self.state.get_mut();
        state.wait(&EVERYTHING, true)?;
        state.current.remove(Side::Host, EVERYTHING);
        state.host = None;
        Ok(())
    }

    /// Leaves the mirror empty, unless it fails.
    pub(crate) fn take_vec(&mut self, site: Site) -> Result<Vec<T>> {
        let empty = match self.state.get_mut().in_place && !B::UNIFIED {
            true => Self::pinned(&self.home, 0)?,
            false => Self::from_vec(&self.home, Vec::new())?,
        };
        // Pinning now would only add a copy.
        let state = self.state.get_mut();
        if state.host.is_none() {
            state.host = Some(HostMemory::pageable(self.len)?);
        }
        self.download_last(site)?;
        // SAFETY: the host has every element, and the mirror is replaced once they have been taken.
        unsafe {
            let state = self.state.get_mut();
            state.wait(&EVERYTHING, true)?;
            let values = state.host.as_mut().expect("it was allocated").take_vec(self.len)?;
            *self = empty;
            Ok(values)
        }
    }
}
