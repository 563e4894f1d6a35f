//! Aureole's GPU backend, written once for every vendor.
//!
//! [`Gpu`] turns a small [`Driver`] into a [`Backend`](aureole_memory_core::Backend). It adds
//! memory pools, compiles each kernel when it is first launched, collects the faults of kernels,
//! and receives the results that they post to mapped memory.

mod driver;
mod gpu;
mod mailbox;
mod memory;
mod programs;

pub use driver::{DeviceInfo, Driver};
pub use gpu::Gpu;
