//! Which nodes are unknowns, in what order, and which of them meet.

use aureole::prelude::*;

use crate::{
    Result,
    matrix::slice_height,
    mesh::{FIXED, GHOST, Part},
};

/// Rows are sorted by length within windows of this many slices, so that a slice needs little
/// padding while its rows stay close in the mesh.
const SLICES_IN_A_WINDOW: usize = 8;

/// For each of this rank's free nodes, the cells around it in the global order. Node `v` has
/// `cells[starts[v]..starts[v + 1]]`.
pub(crate) struct Around<B: Backend> {
    pub(crate) starts: Array<u32, B>,
    pub(crate) cells: Array<u32, B>,
}

impl<B: Backend> Around<B> {
    pub(crate) fn new<const N: usize>(dev: &B, part: &Part<B, N>) -> Result<Self> {
        let (flags, all) = (part.flags.host()?, part.cells.host()?);
        let rows_of =
            |cell: [u32; N]| cell.into_iter().map(|v| v as usize).filter(|&v| flags[v] == 0);

        // Each entry is first a count, then an end, and moves back to the start as it fills.
        let mut starts = vec![0_u32; flags.len() + 1];
        all.iter().for_each(|&cell| rows_of(cell).for_each(|node| starts[node] += 1));
        (1..starts.len()).for_each(|node| starts[node] += starts[node - 1]);
        let mut cells = vec![0; starts[flags.len()] as usize];
        for (number, &cell) in all.iter().enumerate().rev() {
            for node in rows_of(cell) {
                starts[node] -= 1;
                cells[starts[node] as usize] = number as u32;
            }
        }
        Ok(Self { starts: Array::from_vec(dev, starts)?, cells: Array::from_vec(dev, cells)? })
    }
}

/// The unknowns of one rank: its interior rows, then its interface rows, then its ghosts.
pub(crate) struct Numbering {
    /// The node of each unknown.
    pub(crate) nodes: Vec<u32>,
    pub(crate) interior_rows: usize,
    pub(crate) rows: usize,
    /// Node `v` meets the unknowns `columns[starts[v]..starts[v + 1]]`, in the global order.
    starts: Vec<usize>,
    columns: Vec<u32>,
}

impl Numbering {
    pub(crate) fn new<B: Backend, const N: usize>(
        dev: &B,
        part: &Part<B, N>,
        around: &Around<B>,
    ) -> Result<Self> {
        let (mut nodes, interior_rows) = interior_then_interface(dev, part, around)?;
        let (starts, mut columns) = free_neighbours(part, around)?;
        let rows = nodes.len();

        let (interior, interface) = nodes.split_at_mut(interior_rows);
        let window = slice_height(dev) * SLICES_IN_A_WINDOW;
        for window in interior.chunks_mut(window).chain(interface.chunks_mut(window)) {
            window.sort_by_key(|&node| starts[node as usize + 1] - starts[node as usize]);
        }

        const UNSEEN: u32 = u32::MAX;
        let mut unknowns = vec![UNSEEN; part.flags.len()];
        (0..).zip(&nodes).for_each(|(unknown, &node)| unknowns[node as usize] = unknown);
        for column in &mut columns {
            let unknown = &mut unknowns[*column as usize];
            if *unknown == UNSEEN {
                *unknown = nodes.len() as u32;
                nodes.push(*column);
            }
            *column = *unknown;
        }
        Ok(Self { nodes, interior_rows, rows, starts, columns })
    }

    /// The other unknowns that a row meets.
    pub(crate) fn columns_of(&self, row: usize) -> &[u32] {
        let node = self.nodes[row] as usize;
        &self.columns[self.starts[node]..self.starts[node + 1]]
    }
}

/// This rank's free nodes, with those that meet no ghost first, and how many those are.
fn interior_then_interface<B: Backend, const N: usize>(
    dev: &B,
    Part { flags, cells, .. }: &Part<B, N>,
    around: &Around<B>,
) -> Result<(Vec<u32>, usize)> {
    let free = (0..).zip(flags.host()?).filter(|&(_, &flags)| flags == 0).map(|(node, _)| node);
    let free = Array::<u32, B>::from_vec(dev, free.collect())?;
    let (mut interior, mut interface) =
        (Array::zeros(dev, free.len())?, Array::zeros(dev, free.len())?);
    let is_interior =
        kernel!([&flags, &cells, &starts = around.starts, &around = around.cells], |node: u32| {
            for k in starts[node as usize]..starts[node as usize + 1] {
                let cell = cells[around[k as usize] as usize];
                for corner in 0..N {
                    if flags[cell[corner] as usize] == GHOST {
                        return false;
                    }
                }
            }
            true
        });
    let count = dev.partition(&free, &mut interior, &mut interface, is_interior)?;
    Ok(([&interior.host()?[..count], &interface.host()?[..free.len() - count]].concat(), count))
}

/// For each node, where its list starts; and the sorted lists of the other free nodes that each meets.
fn free_neighbours<B: Backend, const N: usize>(
    part: &Part<B, N>,
    around: &Around<B>,
) -> Result<(Vec<usize>, Vec<u32>)> {
    let (flags, cells, cells_around) =
        (part.flags.host()?, part.cells.host()?, around.cells.host()?);
    let (mut starts, mut neighbours) = (vec![0], Vec::new());
    let mut last_met_by = vec![u32::MAX; flags.len()];
    for (node, range) in (0..).zip(around.starts.host()?.windows(2)) {
        let start = neighbours.len();
        for &cell in &cells_around[range[0] as usize..range[1] as usize] {
            for other in cells[cell as usize] {
                let is_new = std::mem::replace(&mut last_met_by[other as usize], node) != node;
                if is_new && other != node && flags[other as usize] & FIXED == 0 {
                    neighbours.push(other);
                }
            }
        }
        neighbours[start..].sort_unstable();
        starts.push(neighbours.len());
    }
    Ok((starts, neighbours))
}
