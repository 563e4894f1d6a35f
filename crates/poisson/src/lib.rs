//! Solves -Laplace(u) = 1, with u = 0 on the boundary, by P1 elements and Jacobi-preconditioned
//! conjugate gradients.
//!
//! One source runs on every backend and any number of ranks, and gives the same bits. Three habits
//! make it so: nodes and cells have a global order that the partition does not affect, every local
//! sum follows that order, and every global sum is a [`ReproducibleSum`].
//!
//! ```
//! use aureole::prelude::*;
//! use aureole_poisson::{Options, built_in_mesh, solve};
//!
//! let hashes = Threads::run(2, |comm| {
//!     let mesh = (comm.rank() == 0).then(built_in_mesh);
//!     let solution = solve(&Host::with_threads(1)?, &comm, mesh, &Options::default(), &|_| {})?;
//!     Ok::<_, aureole_poisson::Error>(solution.summary.solution_hash)
//! })?;
//! assert_eq!(hashes[0], hashes[1]);
//! # Ok::<(), aureole_poisson::Error>(())
//! ```

#![forbid(unsafe_code)]

mod assembly;
mod cg;
mod element;
mod error;
mod matrix;
mod mesh;
mod numbering;
mod output;
mod vtu;

use std::{cell::Cell, time::Instant};

pub use assembly::{Rows, System};
use aureole::prelude::*;
use aureole_msh::Mesh;
pub use cg::{Cg, Outcome};
pub use error::{Error, Result};
pub use output::Grid;

use crate::mesh::Part;

/// How to solve.
#[derive(Clone, Debug)]
pub struct Options {
    /// How many times to halve every edge.
    pub refine: u32,
    /// The solve ends when the residual's norm is this fraction of the load's.
    pub rtol: f64,
    /// It is an error to need more iterations.
    pub max_iterations: usize,
    /// Whether rank 0 collects the whole mesh and solution.
    pub gather: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self { refine: 0, rtol: 1e-10, max_iterations: 50_000, gather: false }
    }
}

/// What a solve is doing.
#[derive(Clone, Copy, Debug)]
pub enum Progress {
    /// A step of the set-up or the output has begun.
    Stage(&'static str),
    /// Some iterations have ended.
    Iteration {
        /// How many there have been.
        number: usize,
        /// The residual's norm, as a fraction of the load's.
        residual: f64,
    },
}

/// The figures of a solve, over all ranks.
#[derive(Clone, Debug)]
pub struct Summary {
    /// 2 for triangles, 3 for tetrahedra.
    pub dim: usize,
    /// Nodes, after refinement.
    pub nodes: u64,
    /// Cells, after refinement.
    pub cells: u64,
    /// Nodes on a facet that belongs to only one cell.
    pub boundary_nodes: u64,
    /// The total area or volume.
    pub measure: f64,
    /// The greatest value of u.
    pub u_max: f64,
    /// The integral of u.
    pub u_integral: f64,
    /// Iterations of conjugate gradients. The residual is tested after every eighth.
    pub iterations: usize,
    /// The slowest rank's mean, leaving out the first few, which compile the kernels, if there are more.
    pub seconds_per_iteration: f64,
    /// The bytes that an iteration must move: each kernel's arrays once, with no padding.
    pub bytes_per_iteration: u64,
    /// The wrapping sum, over the nodes off the boundary, of a hash of the global id and u's bits.
    pub solution_hash: u64,
}

/// The result of a solve.
#[derive(Debug)]
pub struct Solution {
    /// The same on every rank.
    pub summary: Summary,
    /// On rank 0, if [`Options::gather`] is set.
    pub grid: Option<Grid>,
}

/// The mounting bracket that ships with the solver.
pub fn built_in_mesh() -> Mesh {
    Mesh::parse(include_bytes!("../meshes/bracket.msh")).expect("the built-in mesh is valid")
}

/// Solves on `mesh`, which rank 0 gives and the others leave out. *Collective.*
pub fn solve<B: Backend>(
    dev: &B,
    comm: &Comm,
    mesh: Option<Mesh>,
    options: &Options,
    progress: &dyn Fn(Progress),
) -> Result<Solution> {
    match dimension(comm, mesh.as_ref())? {
        2 => solve_on::<B, 3>(dev, comm, mesh, options, progress),
        _ => solve_on::<B, 4>(dev, comm, mesh, options, progress),
    }
}

/// The system that [`solve`] would solve, for a [`Cg`] or another solver. *Collective.*
pub fn assemble<B: Backend>(
    dev: &B,
    comm: &Comm,
    mesh: Option<Mesh>,
    options: &Options,
) -> Result<System<B>> {
    Ok(match dimension(comm, mesh.as_ref())? {
        2 => set_up::<B, 3>(dev, comm, mesh, options, &|_| {})?.1,
        _ => set_up::<B, 4>(dev, comm, mesh, options, &|_| {})?.1,
    })
}

/// That of rank 0's mesh.
fn dimension(comm: &Comm, mesh: Option<&Mesh>) -> Result<usize> {
    match comm.all_reduce(Max, mesh.filter(|_| comm.rank() == 0).map_or(0, |mesh| mesh.dim))? {
        dim @ (2 | 3) => Ok(dim),
        _ => Err(Error::NoMesh),
    }
}

fn stage(progress: &dyn Fn(Progress), name: &'static str) -> profile::Region {
    progress(Progress::Stage(name));
    profile::region(name)
}

/// Sets up on cells of `N` corners.
fn set_up<B: Backend, const N: usize>(
    dev: &B,
    comm: &Comm,
    mesh: Option<Mesh>,
    options: &Options,
    progress: &dyn Fn(Progress),
) -> Result<(Part<B, N>, System<B>)> {
    let coarse = {
        let _stage = stage(progress, "partitioning");
        mesh::distribute::<N>(comm, mesh.filter(|_| comm.rank() == 0), options)?
    };
    let part = {
        let _stage = stage(progress, "refining");
        Part::refine(dev, comm.rank(), &coarse, options.refine)?
    };
    drop(coarse);
    let _stage = stage(progress, "assembling");
    System::assemble(dev, comm, &part).map(|system| (part, system))
}

fn solve_on<B: Backend, const N: usize>(
    dev: &B,
    comm: &Comm,
    mesh: Option<Mesh>,
    options: &Options,
    progress: &dyn Fn(Progress),
) -> Result<Solution> {
    let (part, system) = set_up::<B, N>(dev, comm, mesh, options, progress)?;
    let (mut cg, start, first_batch) = (Cg::new(&system)?, Instant::now(), Cell::new(None));
    let end = Cell::new(start);
    let Outcome { iterations, residual, has_converged } = cg.run(options, &|step| {
        if let Progress::Iteration { number, .. } = step {
            end.set(Instant::now());
            first_batch.update(|first| first.or(Some((end.get(), number))));
        }
        progress(step);
    })?;
    if !has_converged {
        return Err(Error::NoConvergence { iterations, residual, rtol: options.rtol });
    }
    let (since, untimed) =
        first_batch.get().filter(|first| first.1 < iterations).unwrap_or((start, 0));
    let pace = if iterations == 0 {
        0.0
    } else {
        (end.get() - since).as_secs_f64() / (iterations - untimed) as f64
    };
    let bytes = cg.bytes_per_iteration() as u64;
    let (u, System { matrix, roots, load, nodes: unknowns, measure }) =
        (cg.into_solution(), system);

    let (ids, rows) = (&part.ids, u.layout().owned_len());
    let hash =
        kernel!([&u, &unknowns, &ids], |i| mix(u[i].to_bits() ^ mix(ids[unknowns[i] as usize])));
    let (nodes, cells) = part.count_owned()?;
    let (nodes, cells, rows_everywhere, bytes_per_iteration, seconds_per_iteration) =
        comm.all_reduce((Sum, Sum, Sum, Sum, Max), (nodes, cells, rows as u64, bytes, pace))?;
    let summary = Summary {
        dim: N - 1,
        nodes,
        cells,
        boundary_nodes: nodes - rows_everywhere,
        measure,
        u_max: u.max()?.max(0.0),
        u_integral: u.dot(&load)?,
        iterations,
        seconds_per_iteration,
        bytes_per_iteration,
        solution_hash: comm.reduce(dev, rows, Sum, hash)?,
    };

    drop((matrix, roots, load));
    let mut grid = None;
    if options.gather {
        let _stage = stage(progress, "gathering");
        grid = Grid::gather(comm, &part, unknowns.host()?, u.view().host()?)?;
    }
    Ok(Solution { summary, grid })
}

/// A bijection in which every input bit affects every output bit, with SplitMix64's constants.
#[device]
fn mix(mut bits: u64) -> u64 {
    bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ (bits >> 31)
}
