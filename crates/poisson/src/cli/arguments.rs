//! The command line.

use std::path::PathBuf;

use aureole_poisson::Options;
use clap::{Parser, ValueEnum, value_parser};

/// This makes 2.5 million cells of the built-in part.
const BUILT_IN_REFINE: u32 = 3;

/// Solves -Laplace(u) = 1, with u = 0 on the boundary, by P1 elements and Jacobi-preconditioned
/// conjugate gradients. The result has the same bits for every backend and any number of ranks and
/// threads.
#[derive(Parser)]
#[command(name = "aureole-poisson", version)]
pub struct Arguments {
    /// A Gmsh mesh (MSH 2.2 or 4.1) [default: a built-in mounting bracket]
    #[arg(value_name = "MESH.msh")]
    pub mesh: Option<PathBuf>,

    /// Where the kernels run
    #[arg(long, value_enum, default_value_t = Backend::Host)]
    pub backend: Backend,

    /// Ranks, as threads of this process. Under mpirun, its processes are the ranks [default: 1]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..=4096))]
    pub ranks: Option<u16>,

    /// Threads for each rank of the host backend [default: the ranks share the cores]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..=4096))]
    pub threads: Option<u16>,

    /// Times to halve every edge [default: 0, or 3 for the built-in mesh]
    #[arg(long, value_name = "K", value_parser = value_parser!(u32).range(0..=15))]
    refine: Option<u32>,

    /// Stop when the residual's norm is this fraction of the load's
    #[arg(long, default_value = "1e-10", value_parser = fraction, allow_negative_numbers = true)]
    rtol: f64,

    /// Fail if more iterations are needed
    #[arg(long, value_name = "N", default_value_t = Options::default().max_iterations)]
    max_iterations: usize,

    /// Write u and each node's rank, for ParaView
    #[arg(long, value_name = "FILE.vtu")]
    pub out: Option<PathBuf>,

    /// Print the summary as one JSON object
    #[arg(long)]
    pub json: bool,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Backend {
    /// The CPU's threads
    Host,
    /// NVIDIA GPUs, in a build with `--features cuda`
    Cuda,
    /// AMD GPUs, in a build with `--features hip`
    Hip,
}

impl Arguments {
    pub fn options(&self) -> Options {
        Options {
            refine: self.refine.unwrap_or(if self.mesh.is_none() { BUILT_IN_REFINE } else { 0 }),
            rtol: self.rtol,
            max_iterations: self.max_iterations,
            gather: self.out.is_some(),
        }
    }
}

fn fraction(text: &str) -> Result<f64, &'static str> {
    let number = text.parse().ok().filter(|&number| number > 0.0 && number < 1.0);
    number.ok_or("give a number between 0 and 1, such as 1e-8")
}
