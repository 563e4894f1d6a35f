//! The ways that bytes travel between ranks. Everything above them is written once.

#[cfg(feature = "mpi")]
pub(crate) mod gpu_aware;
#[cfg(feature = "mpi")]
pub(crate) mod mpi;
pub(crate) mod threads;

use crate::Result;

/// Messages from one rank to another arrive in order. A transport owns each message until it is
/// delivered, so nothing above it can free memory that is in flight.
pub(crate) trait Transport {
    /// Starts sending to another rank, without waiting for it.
    fn send(&self, to: usize, message: Vec<u8>) -> Result<()>;

    /// The next message that has arrived, and its sender.
    fn poll(&self) -> Result<Option<(usize, Vec<u8>)>>;

    /// Whether a rank is known to have ended. If so, `poll` can already return all that it sent.
    /// Asking again and again, between polls, finds out in the end.
    fn has_ended(&self, rank: usize) -> Result<bool>;
}
