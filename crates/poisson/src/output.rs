//! The whole mesh and solution on one rank.

use aureole::prelude::*;
use bytemuck::{Pod, Zeroable};

use crate::{
    Result,
    element::{Point, signed_measure},
    mesh::Part,
};

/// The refined mesh and its solution. Nodes are in the global order, whatever the ranks.
#[derive(Debug, Default)]
pub struct Grid {
    /// The position of each node.
    pub points: Vec<[f64; 3]>,
    /// The solution at each node.
    pub u: Vec<f64>,
    /// The rank that owns each node.
    pub ranks: Vec<u32>,
    /// 3 or 4.
    pub corners: usize,
    /// The nodes of each cell in turn. Tetrahedra have positive volume.
    pub cells: Vec<u64>,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Node {
    id: u64,
    point: Point,
    u: f64,
}

impl Grid {
    /// Returns the grid on rank 0. `u` holds the values at the first of the nodes in `unknowns`.
    /// *Collective.*
    pub(crate) fn gather<B: Backend, const N: usize>(
        comm: &Comm,
        part: &Part<B, N>,
        unknowns: &[u32],
        u: &[f64],
    ) -> Result<Option<Self>> {
        let (ids, points) = (part.ids.host()?, part.points.host()?);
        let mut values = vec![0.0; ids.len()];
        unknowns.iter().zip(u).for_each(|(&node, &u)| values[node as usize] = u);
        let nodes =
            part.owned_nodes()?.map(|k| Node { id: ids[k], point: points[k], u: values[k] });
        let nodes = comm.exchange([(0, nodes.collect())])?;

        let cells = part.owned_cells()?.map(|mut cell| {
            if signed_measure(cell, points) < 0.0 {
                cell.swap(0, 1);
            }
            cell.map(|node| ids[node as usize])
        });
        let cells = comm.exchange([(0, Vec::from_iter(cells).into_flattened())])?;
        if comm.rank() != 0 {
            return Ok(None);
        }

        let count = nodes.iter().map(|(_, nodes)| nodes.len()).sum();
        let mut grid = Self {
            points: vec![Point::default(); count],
            u: vec![0.0; count],
            ranks: vec![0; count],
            corners: N,
            cells: Vec::from_iter(cells.into_iter().map(|(_, cells)| cells)).concat(),
        };
        for (rank, nodes) in nodes {
            for Node { id, point, u } in nodes {
                let id = id as usize;
                (grid.points[id], grid.u[id], grid.ranks[id]) = (point, u, rank as u32);
            }
        }
        Ok(Some(grid))
    }
}
