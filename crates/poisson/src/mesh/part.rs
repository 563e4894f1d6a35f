//! A rank's part of the refined mesh.

use std::array;

use aureole::prelude::*;

use super::{
    coarse::Coarse,
    lattice::{self, Lattice},
};
use crate::{Result, element::Point};

/// A flag of a node that another rank owns.
pub(crate) const GHOST: u8 = 1;
/// A flag of a node on the boundary.
pub(crate) const FIXED: u8 = 2;

/// Every fine cell that touches a node of this rank's. Nodes and cells are in the global order.
pub(crate) struct Part<B: Backend, const N: usize> {
    pub(crate) ids: Array<u64, B>,
    pub(crate) points: Array<Point, B>,
    /// [`GHOST`] and [`FIXED`]. A node with neither is one of this rank's rows.
    pub(crate) flags: Array<u8, B>,
    /// A cell counts as the rank's own if its first node is.
    pub(crate) cells: Array<[u32; N], B>,
}

impl<B: Backend, const N: usize> Part<B, N> {
    pub(crate) fn refine(dev: &B, rank: usize, coarse: &Coarse<N>, times: u32) -> Result<Self> {
        let (mut first_nodes, mut ids, mut flags) = (Vec::new(), Vec::new(), Vec::new());
        for entity in &coarse.entities {
            first_nodes.push(ids.len());
            ids.extend(entity.first_id..entity.first_id + entity.nodes);
            let ghost = if entity.owner as usize == rank { 0 } else { GHOST };
            flags.resize(ids.len(), ghost | if entity.on_boundary == 0 { 0 } else { FIXED });
        }

        let steps = 1 << times;
        let (lattice, kinds) = (Lattice::<N>::new(steps), lattice::entities::<N>(steps));
        let kind_of = |weights: &[u32; N]| {
            let corners = (0..N).filter(|&k| weights[k] > 0).map(|k| 1 << k).sum();
            kinds.iter().position(|kind| kind.0 == corners).expect("it has a node inside it")
        };
        let lattice_kinds: Vec<_> = lattice.points.iter().map(kind_of).collect();

        let mut points = vec![Point::default(); ids.len()];
        let mut cells = Vec::with_capacity(coarse.cells.len() / kinds.len() * lattice.cells.len());
        let mut nodes = Vec::new();
        for entities in coarse.cells.chunks(kinds.len()) {
            // Cells that share a node must agree on its place and its bits, so each takes its
            // corners in the global order.
            let mut order: [usize; N] = array::from_fn(|corner| corner);
            order.sort_unstable_by_key(|&corner| entities[corner]);
            nodes.clear();
            for (weights, &kind) in lattice.points.iter().zip(&lattice_kinds) {
                let (mut positive, mut count, mut point) = ([0; N], 0, Point::default());
                for corner in order.into_iter().filter(|&corner| weights[corner] > 0) {
                    let vertex = coarse.entities[entities[corner] as usize].point;
                    let share = f64::from(weights[corner]) / f64::from(steps);
                    point = array::from_fn(|axis| point[axis] + share * vertex[axis]);
                    positive[count] = weights[corner];
                    count += 1;
                }
                let node = first_nodes[entities[kind] as usize]
                    + lattice::place(&positive[..count]) as usize;
                points[node] = point;
                nodes.push(node as u32);
            }
            let fine = lattice.cells.iter().map(|cell| cell.map(|point| nodes[point as usize]));
            cells.extend(
                fine.filter(|cell| cell.iter().any(|&node| flags[node as usize] & GHOST == 0)),
            );
        }

        Ok(Self {
            ids: Array::from_vec(dev, ids)?,
            points: Array::from_vec(dev, points)?,
            flags: Array::from_vec(dev, flags)?,
            cells: Array::from_vec(dev, cells)?,
        })
    }

    /// The nodes that are this rank's own.
    pub(crate) fn owned_nodes(&self) -> Result<impl Iterator<Item = usize>> {
        let flags = self.flags.host()?;
        Ok((0..flags.len()).filter(|&node| flags[node] & GHOST == 0))
    }

    /// The cells that are this rank's own.
    pub(crate) fn owned_cells(&self) -> Result<impl Iterator<Item = [u32; N]>> {
        let flags = self.flags.host()?;
        Ok(self.cells.host()?.iter().copied().filter(|cell| flags[cell[0] as usize] & GHOST == 0))
    }

    /// How many nodes and cells are this rank's own.
    pub(crate) fn count_owned(&self) -> Result<(u64, u64)> {
        Ok((self.owned_nodes()?.count() as u64, self.owned_cells()?.count() as u64))
    }
}
