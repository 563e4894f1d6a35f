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

    /// Another rank's part of a reduction or an exchange failed. Its own error is the cause.
    #[error("the collective call failed on rank {other}")]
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
    #[error(
        "rank {rank} has {items} items or items to send, and the most is 2^32 - 1; use more ranks"
    )]
    TooManyItems { rank: usize, items: u64 },

    /// A layout's lists name a rank that does not exist.
    #[error("rank {rank} names rank {other} as a neighbour, in a communicator of {size}")]
    NoSuchNeighbour { rank: usize, other: usize, size: usize },

    /// A layout's lists have two entries for one neighbour.
    #[error("rank {rank} lists rank {other} twice; put its items in one entry")]
    ListedTwice { rank: usize, other: usize },

    /// A layout's lists name an item that does not exist.
    #[error("rank {asker} names item {item} of rank {rank}, where the limit is {len}")]
    NoSuchItem { asker: usize, rank: usize, item: usize, len: usize },

    /// A layout's lists have a block that ends before it starts.
    #[error(
        "rank {rank} lists the block {start}..{end} from rank {other}, which ends before it starts"
    )]
    BadBlock { rank: usize, other: usize, start: usize, end: usize },

    /// A layout's lists give an item two owners.
    #[error("rank {rank} receives item {item} twice, the second time from rank {other}")]
    ReceivedTwice { rank: usize, item: usize, other: usize },

    /// A layout's lists have a rank pass on a copy.
    #[error(
        "rank {rank} sends item {item} to rank {other}, but receives it too; only its owner sends an item"
    )]
    NotOwned { rank: usize, item: usize, other: usize },

    /// Two ranks' lists disagree.
    #[error("rank {rank} expects {expected} items from rank {other}, which sends {sent}")]
    UnequalLists { rank: usize, other: usize, expected: usize, sent: usize },

    /// A field was given the wrong number of values.
    #[error("the field takes {needed} values, but {given} were given")]
    WrongLength { needed: usize, given: usize },

    /// An array does not have a value or a row for each of a layout's items.
    #[error(
        "the layout has {items} items, owned ones and ghosts, but {given} values or rows were given"
    )]
    NotEveryItem { items: usize, given: usize },

    /// Fields or layouts that must be alike are not.
    #[error("the fields have different layouts or widths, or the layouts different communicators")]
    DifferentLayouts,

    /// A field's ghosts were read after a write and before an update.
    #[error(
        "the field's ghosts are stale: call `update` after writing it, on every rank; or to accumulate, `fill_ghosts`"
    )]
    StaleGhosts,

    /// Thread ranks or MPI could not start.
    #[error("cannot start the ranks: {0}")]
    Start(String),

    /// An MPI call failed.
    #[error("{call} failed: {message}")]
    Mpi { call: &'static str, message: String },
}
