//! A distributed sparse matrix, and its product.

use std::ops::Range;

use aureole::{Kernel, prelude::*};

use crate::{Error, Result, numbering::Numbering};

/// In place of a row, marks an entry that only fills out a slice.
pub(crate) const PADDING: u32 = u32::MAX;

/// Entries are counted in 32 bits, with room to look past the last.
const MOST_ENTRIES: usize = 4_200_000_000;

/// A CPU's thread takes this many rows at once, so that their additions overlap.
const CPU_HEIGHT: usize = 8;

/// A GPU's thread asks for this many entries at once, so that its waits overlap.
const GPU_DEPTH: usize = 7;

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

/// A unit diagonal, and the other entries as sliced ELLPACK. A slice stores the first entries of its rows, then their
/// second, and so on, so that the rows that are worked on together are read from neighbouring addresses.
pub(crate) struct Matrix<B: Backend> {
    height: usize,
    slice_starts: Array<u32, B>,
    pub(crate) columns: Array<u32, B>,
    pub(crate) values: Array<f64, B>,
    rows: usize,
    /// The first rows, which need no ghost.
    interior_rows: usize,
    nonzeros: usize,
}

impl<B: Backend> Matrix<B> {
    /// The identity, with the numbering's pattern, and the row of each entry.
    pub(crate) fn identity(dev: &B, numbering: &Numbering) -> Result<(Self, Array<u32, B>)> {
        let (height, rows) = (slice_height(dev), numbering.rows);
        let mut slice_starts = vec![0];
        for first in (0..rows).step_by(height) {
            let lengths =
                (first..rows.min(first + height)).map(|row| numbering.columns_of(row).len());
            slice_starts.push(slice_starts[first / height] + height * lengths.max().unwrap_or(0));
        }

        // Padding multiplies column 0 by zero. A sum that starts at +0 is never -0, so adding a
        // zero of either sign changes no bit of it.
        let entries = slice_starts[slice_starts.len() - 1];
        if entries > MOST_ENTRIES {
            return Err(Error::TooManyEntries { entries, limit: MOST_ENTRIES });
        }
        let (mut columns, mut entry_rows, mut nonzeros) =
            (vec![0; entries], vec![PADDING; entries], 0);
        for row in 0..rows {
            let places = (slice_starts[row / height] + row % height..).step_by(height);
            for (place, &column) in places.zip(numbering.columns_of(row)) {
                (columns[place], entry_rows[place]) = (column, row as u32);
                nonzeros += 1;
            }
        }
        let slice_starts = slice_starts.into_iter().map(|start| start as u32).collect();
        let matrix = Self {
            height,
            slice_starts: Array::from_vec(dev, slice_starts)?,
            columns: Array::from_vec(dev, columns)?,
            values: Array::zeros(dev, entries)?,
            rows,
            interior_rows: numbering.interior_rows,
            nonzeros,
        };
        Ok((matrix, Array::from_vec(dev, entry_rows)?))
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
