//! Errors of communicators, layouts and fields.

/// A result with this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What can go wrong between ranks.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message explains its fields")]
pub enum Error {
    /// This rank's device failed.
    #[error(transparent)]
    Device(#[from] aureole_memory_core::Error),

    /// A rank that this one waits for has returned or panicked. Its own error is the cause.
    #[error("rank {rank} waits for rank {other}, which has ended")]
    RankEnded { rank: usize, other: usize },

    /// Another rank's part of a reduction failed. Its own error is the cause.
    #[error("the reduction failed on rank {other}")]
    RankFailed { other: usize },

    /// Two ranks did not make the same collective call.
    #[error(
        "rank {rank} is in {operation}, but rank {other} made another call or used another type; \
         all ranks must make collective calls in the same order"
    )]
    Mismatch { rank: usize, other: usize, operation: &'static str },

    /// A message was addressed to a rank that does not exist.
    #[error("there is no rank {rank} in a communicator of {size}")]
    NoSuchRank { rank: usize, size: usize },

    /// A layout has an id with two owners.
    #[error("id {id} is owned twice: by rank {first} and by rank {second}")]
    OwnedTwice { id: u64, first: usize, second: usize },

    /// A layout has a ghost with no owner.
    #[error("rank {rank} has a ghost of id {id}, which no rank owns")]
    Unowned { id: u64, rank: usize },

    /// A layout is past the limit of its 32-bit local indices.
    #[error("rank {rank} has {items} items, and the most is 2^32 - 1; use more ranks")]
    TooManyItems { rank: usize, items: u64 },

    /// A field was given the wrong number of values.
    #[error("the layout has {owned} owned items, but {given} values were given")]
    WrongLength { owned: usize, given: usize },

    /// An array does not have a value for each of a layout's items.
    #[error("the layout has {items} items, owned ones and ghosts, but {given} values were given")]
    NotEveryItem { items: usize, given: usize },

    /// Two fields were combined item by item, but their items differ.
    #[error("the two fields have different layouts")]
    DifferentLayouts,

    /// A field's ghosts were read after a write and before an update.
    #[error("the field's ghosts are stale: call `update` after writing it, on every rank")]
    StaleGhosts,

    /// Thread ranks or MPI could not start.
    #[error("cannot start the ranks: {0}")]
    Start(String),

    /// An MPI call failed.
    #[error("{call} failed: {message}")]
    Mpi { call: &'static str, message: String },
}
