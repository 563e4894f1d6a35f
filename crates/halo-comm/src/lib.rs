//! Ranks, and the values that they share.
//!
//! - A [`Comm`] is one rank's end of a communicator: [`Threads`] in one process, or `Mpi`.
//! - A [`Layout`] says which items each rank owns, and which it holds copies of: its ghosts.
//! - A [`Field`] has a value for each item, on any backend, and knows whether its ghosts are current.
//!
//! Calls marked *collective* must be made by every rank, in the same order.
//!
//! ```
//! use aureole_backend_host::Host;
//! use aureole_halo_comm::{Error, Field, Layout, Threads};
//!
//! let next_door = Threads::run(3, |comm| {
//!     let (dev, rank) = (Host::with_threads(1)?, comm.rank() as u64);
//!     let layout = Layout::new(&comm, &[rank], &[(rank + 1) % 3])?;
//!     let mut u = Field::from_vec(&dev, &layout, vec![10.0 * rank as f64])?;
//!     u.update()?;
//!     assert_eq!(u.sum()?, 30.0);
//!     Ok::<_, Error>(u.with_ghosts()?.host()?[1])
//! })?;
//! assert_eq!(next_door, [10.0, 20.0, 0.0]);
//! # Ok::<(), Error>(())
//! ```

mod collective;
mod comm;
mod doubling;
mod error;
mod exchange;
mod field;
mod layout;
mod transport;
mod wait;

pub use aureole_memory_core::{Node, launched_ranks};
pub use comm::Comm;
pub use error::{Error, Result};
pub use exchange::{Accumulates, Accumulating, Combine, LeastFirst, Updating, Values};
pub use field::Field;
pub use layout::{Layout, Neighbour};
/// The bindings whose communicators [`Mpi::adopt`] takes.
#[cfg(feature = "mpi")]
pub use mpi as rsmpi;
#[cfg(feature = "mpi")]
pub use transport::mpi::Mpi;
pub use transport::{
    routing::{Routing, Transport},
    threads::Threads,
};
