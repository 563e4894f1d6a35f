//! Device memory that another rank's kernels write.

use std::{any::Any, ptr::NonNull};

/// Whose GPUs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GpuVendor {
    /// CUDA's.
    Nvidia,
    /// ROCm's.
    Amd,
}

/// What a backend says of a block, so that another rank's backend of the same type can reach it. Its words
/// mean what the backend likes.
#[derive(Clone, Copy, Debug)]
pub struct Exported(pub [u64; 10]);

/// Another rank's block, as this one's kernels and copies reach it.
pub struct Imported {
    /// Its first byte.
    pub start: NonNull<u8>,
    /// Ends the access when it is dropped.
    pub guard: Option<Box<dyn Any>>,
    /// Whether its owner is another process on this same device, so that the two take turns on it.
    pub takes_turns: bool,
}
