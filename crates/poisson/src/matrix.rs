//! A distributed sparse matrix, and its product.

use std::ops::Range;

use aureole::prelude::*;

use crate::{Result, numbering::Numbering};

/// In place of a row, marks an entry that only fills out a slice.
pub(crate) const PADDING: u32 = u32::MAX;

/// Sliced ELLPACK. A slice has a row for each of the device's lanes, and stores their first entries,
/// then their second, and so on, so that the lanes read neighbouring addresses. With a CPU's single
/// lane this is compressed sparse rows.
pub(crate) struct Matrix<B: Backend> {
    /// A slice has `1 << height_bits` rows.
    height_bits: u32,
    slice_starts: Array<usize, B>,
    pub(crate) columns: Array<u32, B>,
    pub(crate) values: Array<f64, B>,
    /// The rows that need no ghost, and the rest.
    interior: Range<usize>,
    interface: Range<usize>,
    nonzeros: usize,
}

impl<B: Backend> Matrix<B> {
    /// A matrix of zeros with the numbering's pattern, and the row of each entry.
    pub(crate) fn zeros(dev: &B, numbering: &Numbering) -> Result<(Self, Array<u32, B>)> {
        let (height_bits, rows) = (dev.shape().lanes.ilog2(), numbering.rows);
        let height = 1 << height_bits;
        let mut slice_starts = vec![0];
        for first in (0..rows).step_by(height) {
            let lengths =
                (first..rows.min(first + height)).map(|row| numbering.columns_of(row).len());
            slice_starts.push(slice_starts[first / height] + height * lengths.max().unwrap_or(0));
        }

        // Padding multiplies column 0 by zero. A sum that starts at +0 is never -0, so adding a
        // zero of either sign changes no bit of it.
        let entries = slice_starts[slice_starts.len() - 1];
        let (mut columns, mut entry_rows, mut nonzeros) =
            (vec![0; entries], vec![PADDING; entries], 0);
        for row in 0..rows {
            let places = (slice_starts[row / height] + row % height..).step_by(height);
            for (place, &column) in places.zip(numbering.columns_of(row)) {
                (columns[place], entry_rows[place]) = (column, row as u32);
                nonzeros += 1;
            }
        }
        let matrix = Self {
            height_bits,
            slice_starts: Array::from_vec(dev, slice_starts)?,
            columns: Array::from_vec(dev, columns)?,
            values: Array::zeros(dev, entries)?,
            interior: 0..numbering.interior_rows,
            interface: numbering.interior_rows..rows,
            nonzeros,
        };
        Ok((matrix, Array::from_vec(dev, entry_rows)?))
    }

    pub(crate) fn nonzeros(&self) -> usize {
        self.nonzeros
    }

    /// `y = A x`. The interior rows are multiplied while the ghosts of `x` travel. *Collective.*
    pub(crate) fn multiply(&self, x: &mut Field<f64, B>, y: &mut Field<f64, B>) -> Result<()> {
        let pending = x.begin_update()?;
        self.multiply_rows(self.interior.clone(), pending.owned(), y)?;
        pending.finish()?;
        self.multiply_rows(self.interface.clone(), x.with_ghosts()?, y)
    }

    fn multiply_rows(
        &self,
        rows: Range<usize>,
        x: View<'_, f64, B>,
        y: &mut Field<f64, B>,
    ) -> Result<()> {
        let (bits, Self { slice_starts, columns, values, .. }) = (self.height_bits, self);
        let product = kernel!([bits, &slice_starts, &columns, &values, &x, &mut y], |row| {
            let (slice, height) = (row >> bits, 1 << bits);
            let (first, end) = (slice_starts[slice], slice_starts[slice + 1]);
            let mut sum = 0.0;
            for k in 0..(end - first) >> bits {
                let entry = first + k * height + (row & (height - 1));
                sum += values[entry] * x[columns[entry] as usize];
            }
            y[row] = sum;
        });
        Ok(values.backend().for_each(rows, product.named("sparse product"))?)
    }
}
