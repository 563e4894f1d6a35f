//! A value for some of an array's indices, kept as runs of equal ones.

use std::{iter, mem, ops::Range};

use rangemap::RangeMap;

/// Most arrays are only ever used whole, and take no allocation here. Any other call takes
/// logarithmic time for each run that it meets.
pub(super) enum Runs<V> {
    Empty,
    One(Range<usize>, V),
    Many(RangeMap<usize, V>),
}

impl<V: Clone + PartialEq> Runs<V> {
    /// The run that `range` starts with, cut off at its end.
    #[inline]
    pub(super) fn first(&self, range: &Range<usize>) -> (Range<usize>, Option<&V>) {
        let next = match self {
            Self::Empty => None,
            Self::One(run, value) => (run.end > range.start).then_some((run, value)),
            Self::Many(map) => map.overlapping(range).next(),
        };
        let (end, value) = match next {
            Some((run, value)) if run.start <= range.start => (run.end, Some(value)),
            Some((run, _)) => (run.start, None),
            None => (range.end, None),
        };
        (range.start..end.min(range.end), value)
    }

    /// The runs that make up `range`, gaps included.
    #[inline]
    pub(super) fn iter(
        &self,
        mut range: Range<usize>,
    ) -> impl Iterator<Item = (Range<usize>, Option<&V>)> {
        iter::from_fn(move || {
            let next = (!range.is_empty()).then(|| self.first(&range))?;
            range.start = next.0.end;
            Some(next)
        })
    }

    /// Takes the next run off the front of `rest`, for a loop that changes the runs as it goes.
    #[inline]
    pub(super) fn next(&self, rest: &mut Range<usize>) -> Option<(Range<usize>, Option<V>)> {
        let (run, value) = self.iter(rest.clone()).next()?;
        rest.start = run.end;
        Some((run, value.cloned()))
    }

    #[inline]
    pub(super) fn all(&self, range: &Range<usize>, holds: impl Fn(Option<&V>) -> bool) -> bool {
        self.iter(range.clone()).all(|(_, value)| holds(value))
    }

    pub(super) fn set(&mut self, range: Range<usize>, value: Option<V>) {
        match (&mut *self, value) {
            _ if range.is_empty() => {}
            (Self::Many(map), Some(value)) => map.insert(range, value),
            (Self::Many(map), None) => map.remove(range),
            (Self::One(run, _), None) if range.end <= run.start || run.end <= range.start => {}
            (Self::One(run, old), Some(value))
                if *old == value && range.start <= run.end && run.start <= range.end =>
            {
                *run = run.start.min(range.start)..run.end.max(range.end);
            }
            (Self::One(run, _), value) if run.start < range.start || range.end < run.end => {
                if let Self::One(run, old) = mem::replace(self, Self::Empty) {
                    *self = Self::Many(RangeMap::from_iter([(run, old)]));
                }
                self.set(range, value);
            }
            (_, value) => *self = value.map_or(Self::Empty, |value| Self::One(range, value)),
        }
    }

    /// How many runs have a value.
    pub(super) fn len(&self) -> usize {
        match self {
            Self::Empty => 0,
            Self::One(..) => 1,
            Self::Many(map) => map.len(),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::{collection::vec, option, prelude::*, test_runner::RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
        })]

        #[test]
        fn runs_agree_with_a_value_for_each_index(
            steps in vec((0..9_usize, 0..9_usize, option::of(0..2)), 0..8),
        ) {
            let (mut runs, mut model) = (Runs::Empty, [None; 8]);
            for (a, b, value) in steps {
                let range = a.min(b)..a.max(b);
                let spelled = |runs: &Runs<_>, range| -> Vec<_> {
                    runs.iter(range).flat_map(|(run, value)| run.map(move |_| value.copied())).collect()
                };
                prop_assert_eq!(spelled(&runs, range.clone()), &model[range.clone()]);
                model[range.clone()].fill(value);
                runs.set(range, value);
                prop_assert_eq!(spelled(&runs, 0..8), model);
                prop_assert_eq!(runs.iter(0..8).count(), model.chunk_by(|a, b| a == b).count());
            }
        }
    }
}
