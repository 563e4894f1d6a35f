//! The ways that a solve fails.

/// A result with this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why there is no solution.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message explains its fields")]
pub enum Error {
    /// A device or a communicator failed.
    #[error(transparent)]
    Aureole(#[from] aureole::Error),

    /// Rank 0 gave no mesh.
    #[error("rank 0 must give a mesh of triangles or tetrahedra")]
    NoMesh,

    /// The problem is singular.
    #[error("the mesh has a closed piece with no boundary, on which the problem has no solution")]
    NoBoundary,

    /// A cell has no shape functions.
    #[error("the cell with corners {corners:?} has no area or volume; mend the mesh")]
    FlatCell { corners: Vec<[f64; 3]> },

    /// The refined mesh is past the limit of 32-bit local indices.
    #[error(
        "refining {refine} times gives {cells:.1e} cells to a rank, and the most is {limit:.1e}; \
         refine less, or use more ranks"
    )]
    TooManyCells { refine: u32, cells: f64, limit: f64 },

    /// So is its matrix.
    #[error("a rank's matrix has more than {limit} entries; refine less, or use more ranks")]
    TooManyEntries { limit: usize },

    /// The refined mesh cannot fit.
    #[error(
        "refining {refine} times needs about {needed_gib:.0} GiB on this machine, which has \
         {memory_gib:.0}; refine less, or use more machines"
    )]
    TooLittleMemory { refine: u32, needed_gib: f64, memory_gib: f64 },

    /// METIS failed.
    #[error("METIS could not partition the mesh: {0}")]
    Partition(String),

    /// The iterations ran out.
    #[error(
        "no convergence in {iterations} iterations: the relative residual is {residual:.2e}, and \
         the goal is {rtol:e}"
    )]
    NoConvergence { iterations: usize, residual: f64, rtol: f64 },

    /// The iteration met a number that a positive definite matrix cannot give.
    #[error(
        "conjugate gradients broke down at iteration {iteration}; the mesh may have nearly flat \
         cells or extreme coordinates, or the tolerance may be too small"
    )]
    Breakdown { iteration: usize },
}

impl From<aureole::DeviceError> for Error {
    fn from(error: aureole::DeviceError) -> Self {
        Self::Aureole(error.into())
    }
}
