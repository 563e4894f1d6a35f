//! The bottom layer of Aureole: the [`Backend`] contract, and the memory built on it.
//!
//! - A backend is a device with one ordered queue. It allocates, frees, copies and launches, and
//!   trusts its arguments: the layers above it check them, so an error is the same everywhere.
//! - An [`Array`] has a host side and a device side, and knows which is current. Borrowing it for
//!   a kernel or for the host makes the copy that is due, so there is nothing to synchronise by hand.
//! - A [`MemoryMap`] does the same for slices that a program already owns.
//! - A [`Pool`] lets a backend with a slow allocator reuse its blocks.
//! - The [`profile`] shows what was launched, copied and allocated, and from which line.

mod answer;
mod array;
mod backend;
mod buffer;
mod element;
mod error;
mod instructions;
mod launch;
mod map;
mod mirror;
#[cfg(feature = "ndarray")]
mod ndarray;
mod node;
mod pending;
mod pool;
pub mod profile;
mod queue;
mod scalar;
mod shaped;
mod sharing;
mod view;
mod write_only;

pub use answer::Answer;
pub use array::Array;
pub use backend::{ALIGNMENT, Backend, Direction, Form, POISON, Shape, Space, heap};
pub use element::{Element, Member, Type, Value, bytes_of, bytes_of_mut};
pub use error::{Error, Fault, FaultKind, Result, Site};
pub use instructions::Instructions;
pub use launch::{Arguments, DeviceTask, Launch, Program, Task};
pub use map::MemoryMap;
pub use mirror::{PendingWrite, Residence};
pub use node::{Node, launched_ranks};
pub use pending::Pending;
pub use pool::{Idle, Pool};
pub use queue::{Event, Marker, Record};
pub use scalar::{Scalar, ScalarView};
pub use shaped::{AtomicView, Chunks, ChunksMut, Flat, Row, Shaped, Single, Width};
pub use sharing::{Exported, GpuVendor, Imported};
pub use view::{View, ViewMut};
pub use write_only::WriteOnly;
