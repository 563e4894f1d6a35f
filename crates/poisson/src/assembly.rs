//! Builds the linear system, in kernels.
//!
//! Each entry gathers from the cells around its row's node, in the global order. So there are no
//! atomics, and an entry has the same bits on whichever rank it falls.

use aureole::prelude::*;

use crate::{
    Result,
    element::{contains, signed_measure, stiffness},
    matrix::{Matrix, PADDING},
    mesh::{GHOST, Part},
    numbering::{Around, Numbering},
};

/// `matrix * u = load`, for the nodes off the boundary.
pub struct System<B: Backend> {
    /// Each entry has been divided by the roots of its row and of its column.
    pub(crate) matrix: Matrix<B>,
    /// The square roots of the diagonal.
    pub(crate) roots: Field<f64, B>,
    pub(crate) load: Field<f64, B>,
    /// The node of each unknown.
    pub(crate) unknowns: Array<u32, B>,
    /// The area or volume of the whole mesh.
    pub(crate) measure: f64,
}

/// One rank's rows of a system, in the form that other solvers take.
#[derive(Debug)]
pub struct Rows {
    /// Row `i` has the entries `starts[i]..starts[i + 1]`.
    pub starts: Vec<usize>,
    /// In rising order in each row. The unknowns are numbered rank by rank.
    pub columns: Vec<usize>,
    /// The matrix's entries.
    pub values: Vec<f64>,
    /// The right-hand side.
    pub load: Vec<f64>,
}

impl<B: Backend> System<B> {
    pub(crate) fn backend(&self) -> &B {
        self.load.view().backend()
    }

    /// A copy of this rank's rows. *Collective.*
    pub fn rows(&self) -> Result<Rows> {
        let (layout, load) = (self.load.layout(), self.load.view().to_vec()?);
        let later = layout.comm().rank() + 1..layout.comm().size();
        let earlier = layout.comm().exchange(later.map(|rank| (rank, vec![load.len()])))?;
        let first: usize = earlier.iter().map(|(_, len)| len[0]).sum();
        let mut numbers =
            Field::from_vec(self.backend(), layout, (first..first + load.len()).collect())?;
        numbers.update()?;
        let (numbers, roots) = (numbers.with_ghosts()?.host()?, self.roots.with_ghosts()?.host()?);

        let (mut starts, mut entries) = (vec![0; load.len() + 1], Vec::new());
        self.matrix.visit(|row, column, value| {
            entries.push((numbers[column], value * (roots[row] * roots[column])));
            starts[row + 1] = entries.len();
        })?;
        starts
            .array_windows()
            .for_each(|&[start, end]| entries[start..end].sort_unstable_by_key(|entry| entry.0));
        let (columns, values) = entries.into_iter().unzip();
        Ok(Rows { starts, columns, values, load })
    }

    /// *Collective.*
    pub(crate) fn assemble<const N: usize>(
        dev: &B,
        comm: &Comm,
        part: &Part<B, N>,
    ) -> Result<Self> {
        let Part { ids, points, flags, cells } = part;
        let around = Around::new(dev, part)?;
        let numbering = Numbering::new(dev, part, &around)?;
        let (mut matrix, entry_rows) = Matrix::identity(dev, &numbering)?;
        let (rows, unknowns) = (numbering.rows, numbering.nodes.clone());
        drop(numbering);

        let ids = ids.host()?;
        let ids: Vec<_> = unknowns.iter().map(|&node| ids[node as usize]).collect();
        let layout = Layout::new(comm, &ids[..rows], &ids[rows..])?;
        let unknowns = Array::from_vec(dev, unknowns)?;

        let Around { starts, cells: around } = &around;
        let (mut roots, mut load) = (Field::zeros(dev, &layout)?, Field::zeros(dev, &layout)?);
        dev.for_each(
            rows,
            kernel!([&unknowns, &starts, &around, &cells, &points, &mut roots, &mut load], |row| {
                let (node, mut diagonal, mut measure) = (unknowns[row], 0.0, 0.0);
                for k in starts[node as usize]..starts[node as usize + 1] {
                    let cell = cells[around[k as usize] as usize];
                    diagonal += stiffness(cell, points, node, node);
                    measure += signed_measure(cell, points).abs();
                }
                roots[row] = diagonal.sqrt();
                load[row] = measure / N as f64;
            }),
        )?;

        roots.update()?;

        let Matrix { columns, values, .. } = &mut matrix;
        dev.for_each(
            entry_rows.len(),
            kernel!(
                [
                    &entry_rows,
                    &columns,
                    &unknowns,
                    &starts,
                    &around,
                    &cells,
                    &points,
                    &roots = roots.with_ghosts()?,
                    &mut values
                ],
                |entry| {
                    if entry_rows[entry] == PADDING {
                        return;
                    }
                    let (row, column) =
                        (unknowns[entry_rows[entry] as usize], unknowns[columns[entry] as usize]);
                    let mut sum = 0.0;
                    for k in starts[row as usize]..starts[row as usize + 1] {
                        let cell = cells[around[k as usize] as usize];
                        if contains(cell, column) {
                            sum += stiffness(cell, points, row, column);
                        }
                    }
                    values[entry] =
                        sum / (roots[entry_rows[entry] as usize] * roots[columns[entry] as usize]);
                }
            ),
        )?;

        let own_measure = kernel!([&cells, &flags, &points], |k| {
            let cell = cells[k];
            if flags[cell[0] as usize] & GHOST == 0 {
                signed_measure(cell, points).abs()
            } else {
                0.0
            }
        });
        let measure = comm.reduce(dev, cells.len(), ReproducibleSum, own_measure)?;
        Ok(Self { matrix, roots, load, unknowns, measure })
    }
}
