//! The order of the coarse cells, and which of their facets are boundary.

use std::array;

use aureole_msh::Mesh;
use disjoint::DisjointSet;

use super::lattice::Corners;
use crate::{
    Error, Result,
    element::{Point, dot, signed_measure, sub},
};

/// The mesh's cells in Morton order, so that cells near in space are near in memory.
pub(super) fn ordered_cells<const N: usize>(mesh: &Mesh) -> Result<Vec<[u32; N]>> {
    let (points, mut cells) = (&mesh.points, mesh.cells.as_chunks::<N>().0.to_vec());
    if let Some(flat) = cells.iter().find(|&&cell| signed_measure(cell, points) == 0.0) {
        return Err(Error::FlatCell { corners: flat.map(|node| points[node as usize]).into() });
    }

    let along = |axis: usize| points.iter().map(move |point| point[axis]);
    let low: Point = array::from_fn(|axis| along(axis).fold(f64::INFINITY, f64::min));
    let size = (0..3).flat_map(|axis| along(axis).map(move |x| x - low[axis])).fold(0.0, f64::max);
    cells.sort_by_cached_key(|cell| {
        const BITS: u32 = 21;
        let grid: [u64; 3] = array::from_fn(|axis| {
            let centre =
                cell.iter().map(|&node| points[node as usize][axis]).sum::<f64>() / N as f64;
            ((centre - low[axis]) / size * f64::from((1 << BITS) - 1)) as u64
        });
        (0..BITS).rev().fold(0, |key, bit| grid.iter().fold(key, |key, x| key << 1 | x >> bit & 1))
    });
    if N == 4 {
        cells.iter_mut().for_each(|cell| shorten_diagonal(cell, points));
    }
    Ok(cells)
}

/// Refinement cuts a tetrahedron's core along the line from the middle of edge 0-2 to that of edge
/// 1-3. Making that the shortest of the three such lines gives the best shapes.
fn shorten_diagonal(cell: &mut [u32], points: &[Point]) {
    let length = |order: &[u32; 4]| {
        let [a, b, c, d] = order.map(|node| points[node as usize]);
        let diagonal = sub(sub(a, b), sub(d, c));
        dot(diagonal, diagonal)
    };
    let orders = [[0, 1, 2, 3], [0, 2, 1, 3], [0, 1, 3, 2]].map(|order| order.map(|k| cell[k]));
    let best = orders.into_iter().min_by(|a, b| length(a).total_cmp(&length(b)));
    cell.copy_from_slice(&best.expect("there are three"));
}

/// The sorted nodes at some of a cell's corners, padded with `u32::MAX`.
pub(super) fn key<const N: usize>(cell: [u32; N], corners: Corners) -> [u32; N] {
    let mut key = array::from_fn(|k| if corners & 1 << k != 0 { cell[k] } else { u32::MAX });
    key.sort_unstable();
    key
}

/// The facets that belong to exactly one cell, each as that cell and its corners.
pub(super) fn boundary<const N: usize>(
    cells: &[[u32; N]],
    nodes: usize,
) -> Result<Vec<(usize, Corners)>> {
    let facet = |opposite: usize| (1 << N) - 1 - (1 << opposite);
    let mut facets: Vec<([u32; N], u32, u8)> = (0..)
        .zip(cells)
        .flat_map(|(number, &cell)| (0..N).map(move |k| (key(cell, facet(k)), number, k as u8)))
        .collect();
    facets.sort_unstable_by_key(|facet| facet.0);
    let boundary: Vec<_> = facets
        .chunk_by(|a, b| a.0 == b.0)
        .filter(|sharers| sharers.len() == 1)
        .map(|only| (only[0].1 as usize, facet(only[0].2.into())))
        .collect();

    // Only a surface can close on itself.
    if N == 3 {
        let mut pieces = DisjointSet::with_len(nodes + 1);
        let (node, outside) = (|cell: usize, corner: usize| cells[cell][corner] as usize, nodes);
        for cell in 0..cells.len() {
            (1..N).for_each(|corner| _ = pieces.join(node(cell, 0), node(cell, corner)));
        }
        boundary.iter().for_each(|&(cell, _)| _ = pieces.join(node(cell, 0), outside));
        if (0..cells.len()).any(|cell| !pieces.is_joined(node(cell, 0), outside)) {
            return Err(Error::NoBoundary);
        }
    }
    Ok(boundary)
}
