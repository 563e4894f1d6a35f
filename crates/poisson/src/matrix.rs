//! A distributed sparse matrix, and its product.

use std::ops::Range;

use aureole::{Kernel, prelude::*};

use crate::{Error, Result, numbering::Numbering};

/// Entries are counted in 32 bits, with room to look past the last.
const MOST_ENTRIES: usize = 4_200_000_000;

/// A CPU's thread takes this many rows at once, so that their additions overlap.
const CPU_HEIGHT: usize = 8;

/// A GPU's thread asks for this many entries at once, so that its waits overlap.
const GPU_DEPTH: usize = 14;

/// What a thread's rows add to the two dot products, and how that is summed.
type Terms<const ROWS: usize> = ([f64; ROWS], [f64; ROWS]);
const DOTS: (ReproducibleTerms, ReproducibleTerms) = (ReproducibleTerms, ReproducibleTerms);

/// The rows of a slice: on a GPU, one for each lane.
pub(crate) fn slice_height<B: Backend>(dev: &B) -> usize {
    match dev.shape().lanes {
        _ if B::UNIFIED => CPU_HEIGHT,
        64 => 64,
        _ => 32,
    }
}

/// A number of entries, if it is within the limit.
pub(crate) fn count_entries(entries: usize) -> Result<u32> {
    if entries > MOST_ENTRIES {
        Err(Error::TooManyEntries { limit: MOST_ENTRIES })
    } else {
        Ok(entries as u32)
    }
}

/// A unit diagonal, and the other entries as sliced ELLPACK. A slice stores the first entries of its rows, then their
/// second, and so on, so that the rows that are worked on together are read from neighbouring addresses.
pub(crate) struct Matrix<B: Backend> {
    pub(crate) height: usize,
    pub(crate) slice_starts: Array<u32, B>,
    pub(crate) columns: Array<u32, B>,
    pub(crate) values: Array<f64, B>,
    rows: usize,
    /// The first rows, which need no ghost.
    interior_rows: usize,
    nonzeros: usize,
}

impl<B: Backend> Matrix<B> {
    /// The identity, with room for the numbering's rows. What they leave of a slice multiplies column 0 by zero.
    pub(crate) fn identity(
        dev: &B,
        Numbering { lengths, interior_rows, .. }: &Numbering,
    ) -> Result<Self> {
        let (height, mut slice_starts, mut entries) = (slice_height(dev), vec![0], 0);
        for slice in lengths.chunks(height) {
            entries += height * slice.iter().copied().fold(0, u32::max) as usize;
            slice_starts.push(count_entries(entries)?);
        }
        Ok(Self {
            height,
            slice_starts: Array::from_vec(dev, slice_starts)?,
            columns: Array::zeros(dev, entries)?,
            values: Array::zeros(dev, entries)?,
            rows: lengths.len(),
            interior_rows: *interior_rows,
            nonzeros: lengths.iter().map(|&len| len as usize).sum(),
        })
    }

    pub(crate) fn nonzeros(&self) -> usize {
        self.nonzeros
    }

    /// Calls `visit` with the row, the column and the value of each entry that is not zero, row by row.
    pub(crate) fn visit(&self, mut visit: impl FnMut(usize, usize, f64)) -> Result<()> {
        let (starts, columns, values) =
            (self.slice_starts.host()?, self.columns.host()?, self.values.host()?);
        for row in 0..self.rows {
            visit(row, row, 1.0);
            let (slice, lane) = (row / self.height, row % self.height);
            let entries =
                (starts[slice] as usize + lane..starts[slice + 1] as usize).step_by(self.height);
            for entry in entries.filter(|&entry| values[entry] != 0.0) {
                visit(row, columns[entry] as usize, values[entry]);
            }
        }
        Ok(())
    }

    /// Room for a product, which is written in whole slices.
    pub(crate) fn new_product(&self) -> Result<Array<f64, B>> {
        Ok(Array::zeros(self.values.backend(), self.rows.next_multiple_of(self.height))?)
    }

    /// `y = A x`, and `dots = (x . x, x . y)`. *Collective.*
    pub(crate) fn multiply(
        &self,
        x: &mut Field<f64, B>,
        y: &mut Array<f64, B>,
        dots: &mut Scalar<(f64, f64), B>,
    ) -> Result<()> {
        if B::UNIFIED {
            self.multiply_in::<1, CPU_HEIGHT, 1>(x, y, dots)
        } else if self.height == 64 {
            self.multiply_in::<64, 1, GPU_DEPTH>(x, y, dots)
        } else {
            self.multiply_in::<32, 1, GPU_DEPTH>(x, y, dots)
        }
    }

    /// The interior rows are multiplied while the ghosts travel.
    fn multiply_in<const THREADS: usize, const ROWS: usize, const DEPTH: usize>(
        &self,
        x: &mut Field<f64, B>,
        y: &mut Array<f64, B>,
        dots: &mut Scalar<(f64, f64), B>,
    ) -> Result<()> {
        let (dev, comm) = (self.values.backend(), x.layout().comm().clone());
        let (interior, all) = (self.interior_rows / ROWS, self.rows.div_ceil(ROWS));
        if comm.size() == 1 {
            let product = self.product::<THREADS, ROWS, DEPTH>(x.view(), y)?;
            return Ok(comm.reduce_into(dots, dev, all, DOTS, product)?);
        }
        let mut part = |threads: Range<usize>, x: View<'_, f64, B>| -> Result<_> {
            Ok(dev.reduce_partial(threads, DOTS, self.product::<THREADS, ROWS, DEPTH>(x, y)?)?)
        };
        let pending = x.begin_update()?;
        let inner = part(0..interior, pending.owned())?;
        pending.finish()?;
        let outer = part(interior..all, x.with_ghosts()?)?;
        Ok(dots.set(comm.all_merge::<Terms<ROWS>, _>(DOTS, [inner, outer])?)?)
    }

    /// A slice has `THREADS` threads, of `ROWS` rows each, which read `DEPTH` entries at a time.
    fn product<const THREADS: usize, const ROWS: usize, const DEPTH: usize>(
        &self,
        x: View<'_, f64, B>,
        y: &mut Array<f64, B>,
    ) -> Result<impl Kernel<B, Terms<ROWS>>> {
        let (columns, values) = (self.columns.chunks::<ROWS>()?, self.values.chunks::<ROWS>()?);
        let (rows, starts) = (self.rows, &self.slice_starts);
        let product = kernel!(
            [rows, &starts, &columns, &values, &x, &mut y = y.chunks_mut::<ROWS>()?],
            |thread| {
                let (slice, rest) = (thread / THREADS, &x[thread * ROWS..rows]);
                let start = starts[slice] / ROWS as u32 + (thread % THREADS) as u32;
                let end = starts[slice + 1] / ROWS as u32;
                let (mut own, mut near) = ([0.0; ROWS], [0.0; ROWS]);
                for row in 0..ROWS {
                    own[row] = if row < rest.len() { rest[row] } else { 0.0 };
                }
                let mut sums = own;
                for first in (start..end).step_by(DEPTH * THREADS) {
                    let (mut column, mut value) = ([[0; ROWS]; DEPTH], [[0.0; ROWS]; DEPTH]);
                    for k in 0..DEPTH {
                        let entry = first + (k * THREADS) as u32;
                        if k == 0 || entry < end {
                            column[k] = columns.read_once(entry as usize);
                            value[k] = values.read_once(entry as usize);
                        }
                    }
                    for k in 0..DEPTH {
                        // With the checked reads apart, a CPU does the arithmetic in vectors.
                        for row in 0..ROWS {
                            near[row] = x[column[k][row] as usize];
                        }
                        for row in 0..ROWS {
                            sums[row] += value[k][row] * near[row];
                        }
                    }
                }
                y[thread] = sums;
                for row in 0..ROWS {
                    sums[row] *= own[row];
                    own[row] *= own[row];
                }
                (own, sums)
            }
        );
        Ok(product.named("product"))
    }
}
