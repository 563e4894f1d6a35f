//! Which sides hold the latest value of each element.

use std::{iter, ops::Range};

use super::runs::Runs;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Side {
    Host,
    Device,
}

impl Side {
    #[inline]
    fn other(self) -> Self {
        if self == Self::Host { Self::Device } else { Self::Host }
    }
}

/// The runs that each side has, for which it is allocated. An element that neither has is zero.
///
/// Each side has its own runs, so that asking after one does not walk through the other's.
pub(super) struct Current([Runs<()>; 2]);

impl Current {
    pub(super) const ZEROS: Self = Self([Runs::Empty, Runs::Empty]);

    #[inline]
    pub(super) fn has_all(&self, side: Side, range: &Range<usize>) -> bool {
        self.0[side as usize].all(range, |run| run.is_some())
    }

    #[inline]
    pub(super) fn has_any(&self, side: Side, range: &Range<usize>) -> bool {
        !self.0[side as usize].all(range, |run| run.is_none())
    }

    /// Whether a side lacks anything that the other has.
    pub(super) fn is_stale(&self, side: Side, range: &Range<usize>) -> bool {
        self.stale(side, range.clone()).next().is_some()
    }

    /// Takes from the front of `rest` up to the end of the next run that a side has.
    pub(super) fn next_held(&self, side: Side, rest: &mut Range<usize>) -> Option<Range<usize>> {
        iter::from_fn(|| self.0[side as usize].next(rest)).find_map(|(run, has)| has.map(|()| run))
    }

    /// The same for a run that it lacks, and whether the other side has that.
    pub(super) fn next_missing(
        &self,
        side: Side,
        rest: &mut Range<usize>,
    ) -> Option<(Range<usize>, bool)> {
        let (gap, _) =
            iter::from_fn(|| self.0[side as usize].next(rest)).find(|run| run.1.is_none())?;
        let (run, other) = self.0[side.other() as usize].first(&gap);
        rest.start = run.end;
        Some((run, other.is_some()))
    }

    /// The same for a run that only the other side has.
    pub(super) fn next_stale(&self, side: Side, rest: &mut Range<usize>) -> Option<Range<usize>> {
        iter::from_fn(|| self.next_missing(side, rest))
            .find_map(|(run, other)| other.then_some(run))
    }

    /// Takes the next run that is alike in the side to read it from, which is the device if it can be.
    pub(super) fn next_source(
        &self,
        rest: &mut Range<usize>,
    ) -> Option<(Range<usize>, Option<Side>)> {
        match self.0[Side::Device as usize].next(&mut rest.clone())? {
            (run, Some(())) => {
                rest.start = run.end;
                Some((run, Some(Side::Device)))
            }
            _ => self
                .next_missing(Side::Device, rest)
                .map(|(run, host)| (run, host.then_some(Side::Host))),
        }
    }

    pub(super) fn held(
        &self,
        side: Side,
        mut range: Range<usize>,
    ) -> impl Iterator<Item = Range<usize>> {
        iter::from_fn(move || self.next_held(side, &mut range))
    }

    pub(super) fn stale(
        &self,
        side: Side,
        mut range: Range<usize>,
    ) -> impl Iterator<Item = Range<usize>> {
        iter::from_fn(move || self.next_stale(side, &mut range))
    }

    pub(super) fn add(&mut self, side: Side, range: Range<usize>) {
        self.0[side as usize].set(range, Some(()));
    }

    pub(super) fn remove(&mut self, side: Side, range: Range<usize>) {
        self.0[side as usize].set(range, None);
    }

    /// Notes that a side has written a range.
    pub(super) fn write(&mut self, side: Side, range: Range<usize>) {
        self.add(side, range.clone());
        self.remove(side.other(), range);
    }

    pub(super) fn make_zeros(&mut self, range: Range<usize>) {
        self.0.iter_mut().for_each(|side| side.set(range.clone(), None));
    }
}
