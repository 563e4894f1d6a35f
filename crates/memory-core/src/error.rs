//! Errors of backends, arrays and kernels.

use std::{ops::Range, panic::Location};

/// A result with this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A place in a user's source.
pub type Site = &'static Location<'static>;

/// What can go wrong on one device.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message explains its fields")]
pub enum Error {
    /// A kernel did something that panics in ordinary Rust. The device is still usable.
    #[error(transparent)]
    Fault(#[from] Fault),

    /// The host's allocator refused.
    #[error("out of host memory: asked for {asked} bytes")]
    OutOfHostMemory { asked: usize },

    /// The device's allocator refused, even after the pools gave back what they kept.
    #[error(
        "out of device memory: asked for {asked} bytes, and {free} are free; this process's arrays \
         hold {held}"
    )]
    OutOfDeviceMemory { asked: usize, free: usize, held: usize },

    /// The system would pin no more memory, even after the pools gave back what they kept.
    #[error("out of pinned memory: asked for {asked} bytes; this process's arrays hold {held}")]
    OutOfPinnedMemory { asked: usize, held: usize },

    /// A size does not fit in the address space.
    #[error("an array of {len} elements of {element_bytes} bytes is larger than the address space")]
    TooLarge { len: usize, element_bytes: usize },

    /// A sub-view does not lie in its array.
    #[error("the range {range:?} does not lie in an array of length {len}")]
    BadRange { range: Range<usize>, len: usize },

    /// A copy's two ends do not have one length.
    #[error("cannot copy {from} elements to {to}")]
    DifferentLengths { from: usize, to: usize },

    /// A slice shares memory with one that is in the memory map.
    #[error("the addresses {asked:#x?} overlap {mapped:#x?}, which were mapped at {site}")]
    AlreadyMapped { asked: Range<usize>, mapped: Range<usize>, site: Site },

    /// A shape does not cover its view exactly.
    #[error("the shape {shape:?} does not have the view's {len} elements")]
    BadShape { shape: Vec<usize>, len: usize },

    /// A view cannot be cut into rows.
    #[error("{len} elements cannot be cut into rows of {width}")]
    BadWidth { width: usize, len: usize },

    /// A loop's indices cannot be counted.
    #[error("a loop of shape {shape:?} has more than 2^64 - 1 indices")]
    TooManyIndices { shape: Vec<usize> },

    /// An algorithm had more to write than an output could take. Outputs are counted from 1.
    #[error("output {output} has room for {len} items, and needs room for {needed}")]
    OutputTooShort { output: usize, len: usize, needed: usize },

    /// Inputs that go item by item do not have one length.
    #[error("one input has {first} items, and the other {second}")]
    UnequalInputs { first: usize, second: usize },

    /// An algorithm cannot count so far.
    #[error("the input has {len} items, and this algorithm takes at most {most}")]
    TooManyItems { len: usize, most: usize },

    /// Two neighbouring offsets do not make a segment.
    #[error("the offsets {} and {} do not bound a segment of {len} items", range.start, range.end)]
    BadOffsets { range: Range<usize>, len: usize },

    /// An array was used on a queue that does not share its memory.
    #[error(
        "the array belongs to another backend value; use the one that created it, or its `new_queue`"
    )]
    WrongBackend,

    /// A backend cannot start on this machine.
    #[error("{backend} is not available: {reason}")]
    Unavailable { backend: &'static str, reason: String },

    /// A rank cannot be given a device.
    #[error("there is no device for rank {rank} of the {size} on its node: {visible} can be seen")]
    NoDevice { rank: usize, size: usize, visible: usize },

    /// An environment variable has a value that cannot be used.
    #[error("{name} is {value:?}: {problem}")]
    Variable { name: &'static str, value: String, problem: String },

    /// A device compiler refused a kernel.
    #[error("the kernel at {origin} did not compile for the device:\n{log}")]
    Compile { origin: Site, log: String },

    /// A `#[device]` function calls itself, in a way that rustc could not see.
    #[error("the kernel at {origin} calls `{function}`, which is recursive; write a loop")]
    Recursive { origin: Site, function: String },

    /// A call into a driver or the operating system failed.
    #[error("{call} failed: {message}")]
    Driver { call: &'static str, message: String },

    /// A backend was asked for something that it cannot do.
    #[error("not supported: {0}")]
    Unsupported(&'static str),
}

/// A failed check in a kernel, and where it stands in the user's source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("kernel fault at {site}: {kind}")]
pub struct Fault {
    /// The expression that failed.
    pub site: Site,
    /// What failed.
    pub kind: FaultKind,
}

/// The checks that a kernel makes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum FaultKind {
    /// An index was not below the length.
    #[error("index {index} is out of bounds for length {len}")]
    Index {
        /// The index.
        index: usize,
        /// The length of what was indexed.
        len: usize,
    },
    /// A sub-range of a slice ended before it started, or past the slice's end.
    #[error("the range {start}..{end} is out of bounds for length {len}")]
    Range {
        /// Its first index.
        start: usize,
        /// The index after its last.
        end: usize,
        /// The length of the slice.
        len: usize,
    },
    /// A method was given what makes it panic in Rust, such as `step_by(0)` or `0.ilog2()`.
    #[error("an argument is outside the method's domain")]
    Argument,
    /// An integer `/` or `%` had a divisor of zero, or was `MIN / -1`.
    #[error("integer division by zero, or with overflow")]
    Division,
    /// An `assert!` was false, or a `panic!` or `unreachable!` was reached.
    #[error("assertion failed")]
    Assertion,
}
