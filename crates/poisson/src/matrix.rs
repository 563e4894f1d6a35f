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
    /// The rows of a slice: 1, 32 or 64.
    height: usize,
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
        let lanes = dev.shape().lanes;
        let (height, rows) = (if matches!(lanes, 32 | 64) { lanes } else { 1 }, numbering.rows);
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
            height,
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
        let multiply_rows = match self.height {
            32 => Self::multiply_rows::<32>,
            64 => Self::multiply_rows::<64>,
            _ => Self::multiply_rows::<1>,
        };
        let pending = x.begin_update()?;
        multiply_rows(self, self.interior.clone(), pending.owned(), y)?;
        pending.finish()?;
        multiply_rows(self, self.interface.clone(), x.with_ghosts()?, y)
    }

    /// A constant height makes each load's address a constant offset, which saves a GPU's registers.
    fn multiply_rows<const HEIGHT: usize>(
        &self,
        rows: Range<usize>,
        x: View<'_, f64, B>,
        y: &mut Field<f64, B>,
    ) -> Result<()> {
        let Self { slice_starts, columns, values, .. } = self;
        let product = kernel!([&slice_starts, &columns, &values, &x, &mut y], |row| {
            let (first, end) = (slice_starts[row / HEIGHT], slice_starts[row / HEIGHT + 1]);
            let mut sum = 0.0;
            for entry in (first + row % HEIGHT..end).step_by(HEIGHT) {
                sum += values[entry] * x[columns[entry] as usize];
            }
            y[row] = sum;
        });
        Ok(values.backend().for_each(rows, product.named("sparse product"))?)
    }
}
