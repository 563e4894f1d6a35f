//! On rank 0: numbers the coarse entities, partitions the cells, and sends each rank its share.

use aureole::Comm;
use aureole_msh::Mesh;
use bytemuck::{Pod, Zeroable};
use rustc_hash::FxHashMap;

use super::{lattice, limits, topology};
use crate::{Error, Options, Result, element::Point};

/// With fewer cells than this for each part, METIS leaves parts empty and prints complaints.
const FEWEST_CELLS_FOR_METIS: usize = 16;

/// A coarse vertex, edge, face or cell that has fine nodes inside it.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Entity {
    /// Its position, if it is a vertex.
    pub(super) point: Point,
    /// Its nodes have the global ids `first_id..first_id + nodes`.
    pub(super) first_id: u64,
    pub(super) nodes: u64,
    pub(super) owner: u32,
    /// 1 on the boundary, and 0 elsewhere.
    pub(super) on_boundary: u32,
}

/// Coarse cells of `N` corners, and their entities, both in the global order. A rank's share is
/// every cell that has an entity of its own.
#[derive(Default)]
pub(crate) struct Coarse<const N: usize> {
    pub(super) entities: Vec<Entity>,
    /// For each cell, its entities in the order of [`lattice::entities`].
    pub(super) cells: Vec<u32>,
}

/// Returns this rank's share of rank 0's mesh. *Collective.*
pub(crate) fn distribute<const N: usize>(
    comm: &Comm,
    mesh: Option<Mesh>,
    options: &Options,
) -> Result<Coarse<N>> {
    let shares = match mesh {
        Some(mesh) => split::<N>(comm, &mesh, options)?,
        None => Vec::new(),
    };
    let (entities, cells): (Vec<_>, Vec<_>) = shares
        .into_iter()
        .enumerate()
        .map(|(rank, share)| ((rank, share.entities), (rank, share.cells)))
        .unzip();
    let entities = comm.exchange(entities)?.pop().unwrap_or_default().1;
    let cells = comm.exchange(cells)?.pop().unwrap_or_default().1;
    Ok(Coarse { entities, cells })
}

fn split<const N: usize>(comm: &Comm, mesh: &Mesh, options: &Options) -> Result<Vec<Coarse<N>>> {
    let (count, ranks) = (mesh.cells.len() / N, comm.size());
    limits::check_indices::<N>(count.div_ceil(ranks), options.refine)?;
    limits::check_memory::<N>(comm, count, options)?;

    let cells = topology::ordered_cells::<N>(mesh)?;
    let kinds = lattice::entities::<N>(1 << options.refine);
    let whole = number_entities(mesh, &cells, &kinds, &partition(&cells, ranks)?)?;

    let mut shares: Vec<Coarse<N>> = (0..ranks).map(|_| Coarse::default()).collect();
    for cell in whole.cells.chunks(kinds.len()) {
        let owner = |k: usize| whole.entities[cell[k] as usize].owner;
        for k in (0..cell.len()).filter(|&k| (0..k).all(|earlier| owner(earlier) != owner(k))) {
            shares[owner(k) as usize].cells.extend(cell);
        }
    }
    let mut local = vec![0; whole.entities.len()];
    for share in &mut shares {
        limits::check_indices::<N>(share.cells.len() / kinds.len(), options.refine)?;
        let mut used = share.cells.clone();
        used.sort_unstable();
        used.dedup();
        (0..).zip(&used).for_each(|(position, &entity)| local[entity as usize] = position);
        share.cells.iter_mut().for_each(|entity| *entity = local[*entity as usize]);
        share.entities = used.into_iter().map(|entity| whole.entities[entity as usize]).collect();
    }
    Ok(shares)
}

/// The rank of each cell.
fn partition<const N: usize>(cells: &[[u32; N]], ranks: usize) -> Result<Vec<u32>> {
    if ranks == 1 || cells.len() < FEWEST_CELLS_FOR_METIS * ranks {
        return Ok((0..cells.len()).map(|cell| (cell * ranks / cells.len()) as u32).collect());
    }
    let failed = |error: &dyn ToString| Error::Partition(error.to_string());
    let corners =
        metis::Idx::try_from(N * cells.len()).map_err(|_| failed(&"it has too many cells"))?;
    let starts: Vec<_> = (0..=corners).step_by(N).collect();
    let nodes: Vec<_> = cells.as_flattened().iter().map(|&node| node as metis::Idx).collect();
    let graph =
        metis::mesh_to_dual(&starts, &nodes, N as metis::Idx - 1).map_err(|e| failed(&e))?;

    let mut parts = vec![0; cells.len()];
    let graph = metis::Graph::new(1, ranks as metis::Idx, graph.xadj(), graph.adjncy());
    graph.map_err(|e| failed(&e))?.part_kway(&mut parts).map_err(|e| failed(&e))?;
    Ok(parts.into_iter().map(|part| part as u32).collect())
}

/// Numbers the entities as the cells first meet them. Each goes to the rank of that first cell.
fn number_entities<const N: usize>(
    mesh: &Mesh,
    cells: &[[u32; N]],
    kinds: &[(lattice::Corners, u64)],
    ranks: &[u32],
) -> Result<Coarse<N>> {
    let (mut whole, mut numbers, mut next_id) = (Coarse::default(), FxHashMap::default(), 0);
    for (&cell, &owner) in cells.iter().zip(ranks) {
        for &(corners, nodes) in kinds {
            let key = topology::key(cell, corners);
            whole.cells.push(*numbers.entry(key).or_insert_with(|| {
                let point = mesh.points[key[0] as usize];
                whole.entities.push(Entity {
                    point,
                    first_id: next_id,
                    nodes,
                    owner,
                    on_boundary: 0,
                });
                next_id += nodes;
                whole.entities.len() as u32 - 1
            }));
        }
    }
    for (cell, facet) in topology::boundary(cells, mesh.points.len())? {
        for (&(corners, _), &entity) in kinds.iter().zip(&whole.cells[cell * kinds.len()..]) {
            whole.entities[entity as usize].on_boundary |= u32::from(corners & !facet == 0);
        }
    }
    Ok(whole)
}
