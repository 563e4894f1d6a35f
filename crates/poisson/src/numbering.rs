//! Which nodes are unknowns, in what order, and which of them meet.

use std::mem;

use aureole::prelude::*;

use crate::{
    Result,
    matrix::{count_entries, slice_height},
    mesh::{FIXED, GHOST, Part},
};

/// Rows are sorted by length within windows of this many slices, so that a slice needs little
/// padding while its rows stay close in the mesh. With a prime, the longest do not keep falling to the same warps.
const SLICES_IN_A_WINDOW: usize = 7;

/// A rising list for each of this rank's free nodes. Node `v` has `items[starts[v]..starts[v + 1]]`.
pub(crate) struct Lists<B: Backend> {
    pub(crate) starts: Array<u32, B>,
    pub(crate) items: Array<u32, B>,
}

impl<B: Backend> Lists<B> {
    /// The cells around each.
    pub(crate) fn of_cells<const N: usize>(dev: &B, part: &Part<B, N>) -> Result<Self> {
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
        Ok(Self { starts: Array::from_vec(dev, starts)?, items: Array::from_vec(dev, cells)? })
    }

    /// The other free nodes that each meets in the cells `around` it.
    pub(crate) fn of_neighbours<const N: usize>(
        dev: &B,
        part: &Part<B, N>,
        around: &Self,
    ) -> Result<Self> {
        let (flags, cells, items) = (part.flags.host()?, part.cells.host()?, around.items.host()?);
        let (mut starts, mut neighbours, mut met) = (vec![0], Vec::new(), Vec::new());
        let mut last_met_by = vec![u32::MAX; flags.len()];
        for (node, &[start, end]) in (0..).zip(around.starts.host()?.array_windows()) {
            last_met_by[node as usize] = node;
            met.resize(N * (end - start) as usize, 0);
            // A branch on whether a node is new would be a toss-up.
            let mut count = 0;
            for &cell in &items[start as usize..end as usize] {
                for other in cells[cell as usize] {
                    met[count] = other;
                    count +=
                        usize::from(mem::replace(&mut last_met_by[other as usize], node) != node);
                }
            }
            met[..count].sort_unstable();
            neighbours
                .extend(met[..count].iter().filter(|&&other| flags[other as usize] & FIXED == 0));
            starts.push(count_entries(neighbours.len())?);
        }
        Ok(Self { starts: Array::from_vec(dev, starts)?, items: Array::from_vec(dev, neighbours)? })
    }
}

/// The unknowns of one rank: its interior rows, then its interface rows, then its ghosts.
pub(crate) struct Numbering {
    /// The node of each unknown.
    pub(crate) nodes: Vec<u32>,
    /// The unknown of each node that has one.
    pub(crate) unknowns: Vec<u32>,
    /// How many other unknowns each row meets.
    pub(crate) lengths: Vec<u32>,
    pub(crate) interior_rows: usize,
}

impl Numbering {
    pub(crate) fn new<B: Backend>(
        dev: &B,
        flags: &Array<u8, B>,
        neighbours: &Lists<B>,
    ) -> Result<Self> {
        let (mut nodes, interior_rows) = interior_then_interface(dev, flags, neighbours)?;
        let (starts, items) = (neighbours.starts.host()?, neighbours.items.host()?);
        let met_by =
            |node: u32| &items[starts[node as usize] as usize..starts[node as usize + 1] as usize];

        let (interior, interface) = nodes.split_at_mut(interior_rows);
        let window = slice_height(dev) * SLICES_IN_A_WINDOW;
        for window in interior.chunks_mut(window).chain(interface.chunks_mut(window)) {
            window.sort_by_key(|&node| met_by(node).len());
        }
        let lengths = Vec::from_iter(nodes.iter().map(|&node| met_by(node).len() as u32));

        const UNSEEN: u32 = u32::MAX;
        let mut unknowns = vec![UNSEEN; flags.len()];
        (0..).zip(&nodes).for_each(|(unknown, &node)| unknowns[node as usize] = unknown);
        for row in interior_rows..lengths.len() {
            for &other in met_by(nodes[row]) {
                if unknowns[other as usize] == UNSEEN {
                    unknowns[other as usize] = nodes.len() as u32;
                    nodes.push(other);
                }
            }
        }
        Ok(Self { nodes, unknowns, lengths, interior_rows })
    }
}

/// This rank's free nodes, with those that meet no ghost first, and how many those are.
fn interior_then_interface<B: Backend>(
    dev: &B,
    flags: &Array<u8, B>,
    Lists { starts, items }: &Lists<B>,
) -> Result<(Vec<u32>, usize)> {
    let free = (0..).zip(flags.host()?).filter(|&(_, &flags)| flags == 0).map(|(node, _)| node);
    let free = Array::<u32, B>::from_iter(dev, free)?;
    let (mut interior, mut interface) =
        (Array::zeros(dev, free.len())?, Array::zeros(dev, free.len())?);
    let is_interior = kernel!([&flags, &starts, &items], |node: u32| {
        let mut seen = 0;
        for k in starts[node as usize]..starts[node as usize + 1] {
            seen |= flags[items[k as usize] as usize];
        }
        seen & GHOST == 0
    });
    let count = dev.partition(&free, &mut interior, &mut interface, is_interior)?;
    Ok(([&interior.host()?[..count], &interface.host()?[..free.len() - count]].concat(), count))
}
