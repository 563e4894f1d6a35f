//! Refuses a refinement that cannot fit, before any of it is built.

use aureole::Comm;
use sysinfo::{MemoryRefreshKind, RefreshKind, System};

use crate::{Error, Options, Result};

/// Peak bytes for each fine cell, measured on triangles and on tetrahedra and rounded down.
const SOLVE_BYTES: [f64; 2] = [125.0, 85.0];
/// The least that gathering the whole mesh takes on rank 0. By then most of the solve's memory has been freed.
const GATHER_BYTES: f64 = 80.0;

/// Checks that a rank can index the refinement of `coarse_cells` cells.
pub(super) fn check_indices<const N: usize>(coarse_cells: usize, refine: u32) -> Result<()> {
    let (cells, limit) = (refined::<N>(coarse_cells, refine), f64::from(u32::MAX) / N as f64);
    if cells > limit { Err(Error::TooManyCells { refine, cells, limit }) } else { Ok(()) }
}

/// Checks that rank 0's machine can hold its ranks' share of the refinement of the whole mesh.
pub(super) fn check_memory<const N: usize>(
    comm: &Comm,
    coarse_cells: usize,
    options: &Options,
) -> Result<()> {
    let share = comm.node().size as f64 / comm.size() as f64;
    let gathered = if options.gather { GATHER_BYTES } else { 0.0 };
    let per_cell = (SOLVE_BYTES[N - 3] * share).max(gathered);
    let needed = per_cell * refined::<N>(coarse_cells, options.refine);

    let wanted = RefreshKind::nothing().with_memory(MemoryRefreshKind::everything());
    let Ok(system) = System::new_with_specifics(wanted) else { return Ok(()) };
    let memory = system.cgroup_limits().map_or(system.total_memory(), |limits| limits.total_memory);
    let [needed_gib, memory_gib] = [needed, memory as f64].map(|bytes| bytes / f64::from(1 << 30));
    if needed_gib > memory_gib {
        return Err(Error::TooLittleMemory { refine: options.refine, needed_gib, memory_gib });
    }
    Ok(())
}

fn refined<const N: usize>(coarse_cells: usize, refine: u32) -> f64 {
    coarse_cells as f64 * ((N - 1) as f64 * f64::from(refine)).exp2()
}
