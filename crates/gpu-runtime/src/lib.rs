//! Aureole's GPU backend, written once for every vendor.
//!
//! [`Gpu`] turns a small [`Driver`] into a [`Backend`](aureole_memory_core::Backend). It adds
//! memory pools, compiles each kernel when it is first launched and caches the result, collects the
//! faults of kernels, receives the results that they post to mapped memory, and replays sequences of
//! launches as graphs. [`vendor`] is the driver for libraries that are shaped like CUDA's.

mod block;
mod cache;
mod driver;
mod events;
mod gpu;
mod interop;
mod launcher;
mod mailbox;
mod memory;
mod programs;
mod stream;
pub mod vendor;

pub use driver::{Call, Device, DeviceInfo, Driver, Geometry};
pub use gpu::Gpu;
pub use interop::{Argument, ForeignKernel, Interop};
pub use memory::PoolUsage;
