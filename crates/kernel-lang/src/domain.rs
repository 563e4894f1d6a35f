//! The indices of a loop.

use std::{array, ops::Range};

use aureole_memory_core::{Error, Result, Value};

/// The indices of a loop in `D` dimensions: a count `n` for `0..n`, a range, or an array of two to
/// four counts or ranges. Neighbouring threads differ in the last dimension.
pub trait Indices<const D: usize = 1> {
    /// The indices, if they can be counted.
    fn into_domain(self) -> Result<Domain<D>>;
}

impl Indices for usize {
    #[inline]
    fn into_domain(self) -> Result<Domain<1>> {
        [0..self; 1].into_domain()
    }
}

impl Indices for Range<usize> {
    #[inline]
    fn into_domain(self) -> Result<Domain<1>> {
        [self].into_domain()
    }
}

impl<const D: usize> Indices<D> for [usize; D] {
    #[inline]
    fn into_domain(self) -> Result<Domain<D>> {
        self.map(|len| 0..len).into_domain()
    }
}

impl<const D: usize> Indices<D> for [Range<usize>; D] {
    #[inline]
    fn into_domain(self) -> Result<Domain<D>> {
        let shape: [usize; D] = array::from_fn(|axis| self[axis].len());
        let len = if shape.contains(&0) {
            Some(0)
        } else {
            shape.into_iter().try_fold(1, usize::checked_mul)
        };
        let len = len.ok_or_else(|| Error::TooManyIndices { shape: shape.to_vec() })?;
        let reciprocals =
            array::from_fn(|axis| if axis > 0 { usize::MAX / shape[axis].max(1) } else { 0 });
        Ok(Domain { start: self.map(|range| range.start), shape, reciprocals, len, is_whole: true })
    }
}

/// A box of indices. Each has a position, from 0, and the last dimension moves fastest.
#[derive(Clone, Copy, Debug)]
pub struct Domain<const D: usize> {
    pub(crate) start: [usize; D],
    pub(crate) shape: [usize; D],
    /// `usize::MAX / shape`. Where both are below 2^32, a position divided by a length is the high
    /// word of `(position + 1) * reciprocal`.
    pub(crate) reciprocals: [usize; D],
    len: usize,
    /// Whether every index will be run, so that a cell which each overwrites needs no upload.
    pub(crate) is_whole: bool,
}

impl<const D: usize> Domain<D> {
    /// The number of indices.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no indices.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The index at position 0.
    pub fn start(&self) -> [usize; D] {
        self.start
    }

    /// The same indices, for a launch that may leave some out.
    pub fn in_part(self) -> Self {
        Self { is_whole: false, ..self }
    }

    #[inline(always)]
    pub(crate) fn end(&self, axis: usize) -> usize {
        self.start[axis] + self.shape[axis]
    }

    #[inline(always)]
    pub(crate) fn locate(&self, mut position: usize) -> [usize; D] {
        let mut index = self.start;
        for axis in (1..D).rev() {
            let len = self.shape[axis];
            let outer = match (position | len) >> 32 {
                0 => (position + 1).carrying_mul(self.reciprocals[axis], 0).1,
                _ => position / len,
            };
            index[axis] += position - outer * len;
            position = outer;
        }
        index[0] += position;
        index
    }

    /// Visits the indices at some positions, each with the number of those before it. The innermost loop
    /// is a plain one, so it vectorises.
    #[inline(always)]
    pub(crate) fn visit(&self, positions: Range<usize>, mut visit: impl FnMut(usize, [usize; D])) {
        let (mut index, len) = (self.locate(positions.start), positions.end - positions.start);
        let mut done = 0;
        loop {
            let first = index[D - 1];
            let run = if D == 1 { len } else { (len - done).min(self.end(D - 1) - first) };
            for k in 0..run {
                index[D - 1] = first + k;
                visit(done + k, index);
            }
            done += run;
            if done == len {
                return;
            }
            index[D - 1] += 1;
            for axis in (1..D).rev() {
                if index[axis] == self.end(axis) {
                    index[axis] = self.start[axis];
                    index[axis - 1] += 1;
                }
            }
        }
    }
}

/// A number of dimensions, as a type.
pub struct Rank<const D: usize>;

#[diagnostic::on_unimplemented(
    message = "loops and views have one to four dimensions",
    note = "merge two of them into one"
)]
pub trait Dimensions<const D: usize> {
    /// What a kernel is given, and indexes with.
    type Index: Value;
    fn index(axes: [usize; D]) -> Self::Index;
    fn axes(index: Self::Index) -> [usize; D];
}

impl Dimensions<1> for Rank<1> {
    type Index = usize;

    #[inline(always)]
    fn index([index]: [usize; 1]) -> usize {
        index
    }

    #[inline(always)]
    fn axes(index: usize) -> [usize; 1] {
        [index]
    }
}

macro_rules! several {
    ($($D:literal)*) => {$(
        impl Dimensions<$D> for Rank<$D> {
            type Index = [usize; $D];

            #[inline(always)]
            fn index(axes: [usize; $D]) -> [usize; $D] {
                axes
            }

            #[inline(always)]
            fn axes(index: [usize; $D]) -> [usize; $D] {
                index
            }
        }
    )*};
}
several!(2 3 4);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn positions_are_divided_exactly() {
        let edges =
            [1, 2, 3, 7, 641, 65_537, 1 << 31, (1 << 32) - 2, (1 << 32) - 1, 1 << 32, 1 << 40];
        for len in edges {
            let domain = [usize::MAX / len, len].into_domain().unwrap();
            for position in
                edges.into_iter().flat_map(|edge| [edge - 1, edge, (edge / len * len).max(1) - 1])
            {
                assert_eq!(domain.locate(position), [position / len, position % len]);
            }
        }
    }
}
