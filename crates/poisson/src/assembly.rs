//! Builds the linear system, in kernels.
//!
//! Each row gathers from the cells around its node, in the global order. So no two threads add to
//! one entry, and it has the same bits on whichever rank it falls.

use aureole::prelude::*;

use crate::{
    Result,
    element::{signed_measure, stiffness},
    matrix::Matrix,
    mesh::{GHOST, Part},
    numbering::{Lists, Numbering},
};

/// `matrix * u = load`, for the nodes off the boundary.
pub struct System<B: Backend> {
    /// Each entry has been divided by the roots of its row and of its column.
    pub(crate) matrix: Matrix<B>,
    /// The square roots of the diagonal.
    pub(crate) roots: Field<f64, B>,
    pub(crate) load: Field<f64, B>,
    /// The node of each unknown.
    pub(crate) nodes: Array<u32, B>,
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

    /// Which rank has each unknown.
    pub fn layout(&self) -> &Layout {
        self.load.layout()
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
        let around = Lists::of_cells(dev, part)?;
        let neighbours = Lists::of_neighbours(dev, part, &around)?;
        let numbering = Numbering::new(dev, flags, &neighbours)?;
        let (mut matrix, rows) = (Matrix::identity(dev, &numbering)?, numbering.lengths.len());

        let ids = ids.host()?;
        let ids = Vec::from_iter(numbering.nodes.iter().map(|&node| ids[node as usize]));
        let layout = Layout::new(comm, &ids[..rows], &ids[rows..])?;
        let (nodes, unknowns) =
            (Array::from_vec(dev, numbering.nodes)?, Array::from_vec(dev, numbering.unknowns)?);
        let (mut roots, mut load) = (Field::zeros(dev, &layout)?, Field::zeros(dev, &layout)?);

        // A row's entries are not at its own index, so it reaches them through atomic views.
        let Matrix { height, ref slice_starts, ref mut columns, ref mut values, .. } = matrix;
        let sums = kernel!(
            [
                height,
                &slice_starts,
                &nodes,
                &cells,
                &points,
                &cell_starts = around.starts,
                &around = around.items,
                &starts = neighbours.starts,
                &neighbours = neighbours.items,
                &values = values.atomic(),
                &mut roots,
                &mut load
            ],
            |row| {
                let (node, first) =
                    (nodes[row] as usize, slice_starts[row / height] as usize + row % height);
                let others = &neighbours[starts[node] as usize..starts[node + 1] as usize];
                let (mut diagonal, mut all) = (0.0, 0.0);
                for k in cell_starts[node]..cell_starts[node + 1] {
                    let cell = cells[around[k as usize] as usize];
                    let (terms, measure) = stiffness(cell, points, node as u32);
                    let places = places_among(others, cell);
                    for corner in 0..N {
                        let place = places[corner] as usize;
                        diagonal += if cell[corner] as usize == node { terms[corner] } else { 0.0 };
                        if place < others.len() {
                            let value = &values[first + place * height];
                            value.store(value.load() + terms[corner]);
                        }
                    }
                    all += measure;
                }
                roots[row] = diagonal.sqrt();
                load[row] = all / N as f64;
            }
        );
        dev.for_each(rows, sums.named("assembly"))?;
        drop(around);

        roots.update()?;
        let scaling = kernel!(
            [
                height,
                &slice_starts,
                &nodes,
                &unknowns,
                &roots = roots.with_ghosts()?,
                &starts = neighbours.starts,
                &neighbours = neighbours.items,
                &columns = columns.atomic(),
                &values = values.atomic()
            ],
            |row| {
                let (node, mut entry) =
                    (nodes[row] as usize, slice_starts[row / height] as usize + row % height);
                for k in starts[node]..starts[node + 1] {
                    let column = unknowns[neighbours[k as usize] as usize];
                    columns[entry].store(column);
                    values[entry]
                        .store(values[entry].load() / (roots[row] * roots[column as usize]));
                    entry += height;
                }
            }
        );
        dev.for_each(rows, scaling.named("scaling"))?;

        let own_measure = kernel!([&cells, &flags, &points], |k| {
            let cell = cells[k];
            if flags[cell[0] as usize] & GHOST == 0 {
                signed_measure(cell, points).abs()
            } else {
                0.0
            }
        });
        let measure = comm.reduce(dev, cells.len(), ReproducibleSum, own_measure)?;
        Ok(Self { matrix, roots, load, nodes, measure })
    }
}

/// Where each of a cell's corners is in a list, or else `u32::MAX`.
#[device]
fn places_among<const N: usize>(list: &[u32], cell: [u32; N]) -> [u32; N] {
    let mut places = [u32::MAX; N];
    for k in 0..list.len() {
        for corner in 0..N {
            places[corner] = if list[k] == cell[corner] { k as u32 } else { places[corner] };
        }
    }
    places
}
