//! Orders the work of several queues on one array, range by range.

use std::ops::Range;

use smallvec::SmallVec;

use super::{EVERYTHING, MOST_RUNS, runs::Runs};
use crate::{Backend, Event, Result};

/// The queues that may have work pending on each range. Where none is named, it is the array's home,
/// which allocates and frees it; so an array that stays at home keeps no books.
pub(super) struct Order<B: Backend> {
    pub(super) home: B,
    users: Runs<Users<B>>,
}

#[derive(Clone)]
struct Users<B> {
    writer: B,
    /// The end of the write, if it is known. Waiting for the writer's later work would stop a
    /// prefetch from overlapping the kernels that use the one before.
    written: Option<Event>,
    /// Those that may have read since, and whether each is known to follow the writer. The writer counts
    /// among them if it reads after `written`.
    readers: SmallVec<(B, bool), 2>,
}

impl<B: Backend> Users<B> {
    fn writer(queue: &B) -> Self {
        Self { writer: queue.clone(), written: None, readers: SmallVec::new() }
    }

    fn queues(&self) -> impl Iterator<Item = &B> {
        self.readers.iter().map(|(reader, _)| reader).chain([&self.writer])
    }
}

impl<B: Backend> PartialEq for Users<B> {
    fn eq(&self, other: &Self) -> bool {
        self.written == other.written
            && self
                .readers
                .iter()
                .map(|reader| reader.1)
                .eq(other.readers.iter().map(|reader| reader.1))
            && self.queues().zip(other.queues()).all(|(a, b)| a.is_same_queue(b))
    }
}

impl<B: Backend> Order<B> {
    pub(super) fn new(home: &B) -> Self {
        Self { home: home.clone(), users: Runs::Empty }
    }

    #[inline]
    fn stays_home(&self, queue: &B) -> bool {
        matches!(self.users, Runs::Empty) && queue.is_same_queue(&self.home)
    }

    /// Makes the work that `queue` is about to be given follow all that it could race with. A write
    /// needs every earlier use of its range to have been queued already.
    #[inline]
    pub(super) fn enter(&mut self, queue: &B, range: &Range<usize>, writes: bool) -> Result<()> {
        if self.stays_home(queue) { Ok(()) } else { self.follow(queue, range, writes) }
    }

    #[cold]
    fn follow(&mut self, queue: &B, range: &Range<usize>, writes: bool) -> Result<()> {
        let (mut rest, mut runs) = (range.clone(), 0);
        let mut followed: SmallVec<B, 2> = SmallVec::from_iter([queue.clone()]);
        let mut wait_for = |other: &B, event: Option<&Event>| match event {
            _ if followed.iter().any(|each| each.is_same_queue(other)) => Ok(()),
            Some(event) => queue.wait_event(event),
            None => queue.wait_event(&other.record_event()?).map(|()| followed.push(other.clone())),
        };
        while let Some((run, users)) = self.users.next(&mut rest) {
            runs += 1;
            let mut users = users.unwrap_or_else(|| Users::writer(&self.home));
            let is_known = users
                .readers
                .iter()
                .any(|(reader, follows)| *follows && reader.is_same_queue(queue))
                || (users.written.is_none() && users.writer.is_same_queue(queue));
            if writes || !is_known {
                wait_for(&users.writer, users.written.as_ref())?;
            }
            if writes {
                users.readers.iter().try_for_each(|(reader, _)| wait_for(reader, None))?;
                self.users.set(run, Some(Users::writer(queue)));
            } else if !is_known {
                users.readers.retain(|(reader, _)| !reader.is_same_queue(queue));
                users.readers.push((queue.clone(), true));
                self.users.set(run, Some(users));
            }
        }
        if runs > MOST_RUNS {
            self.merge(queue, range);
        }
        Ok(())
    }

    /// Makes one run of a range that `queue` has entered, so that a launch does not walk through its
    /// history. The queue follows all the writers, so it can stand for them.
    fn merge(&mut self, queue: &B, range: &Range<usize>) {
        let mut merged = Users::writer(queue);
        // Reads on a writer's own queue are not listed, unless it has an event.
        let users = self.users.iter(range.clone()).filter_map(|run| run.1);
        for other in users.flat_map(Users::queues).chain([&self.home]) {
            if !merged.queues().any(|known| known.is_same_queue(other)) {
                merged.readers.push((other.clone(), false));
            }
        }
        self.users.set(range.clone(), Some(merged));
    }

    /// Notes the end of the write that `queue` has just entered this range for.
    pub(super) fn wrote(&mut self, queue: &B, range: Range<usize>, end: &Event) {
        if !self.stays_home(queue) {
            self.users
                .set(range, Some(Users { written: Some(end.clone()), ..Users::writer(queue) }));
        }
    }

    /// Makes the home follow every other queue, so that it can move or free the memory. Nothing of
    /// the array may be borrowed.
    pub(super) fn come_home(&mut self) -> Result<()> {
        if !matches!(self.users, Runs::Empty) {
            self.follow(&self.home.clone(), &EVERYTHING, true)?;
            self.users = Runs::Empty;
        }
        Ok(())
    }

    /// Waits on the host for every queue, whatever fails.
    pub(super) fn drain(&self) {
        let others =
            self.users.iter(EVERYTHING).filter_map(|(_, users)| users).flat_map(Users::queues);
        others.chain([&self.home]).for_each(|queue| _ = queue.synchronize());
    }
}
