#![doc = include_str!("../README.md")]

#[cfg(feature = "cuda")]
pub use aureole_backend_cuda::{self as cuda, Cuda};
#[cfg(feature = "hip")]
pub use aureole_backend_hip::{self as hip, Hip};
#[cfg(feature = "host")]
pub use aureole_backend_host::Host;
#[cfg(feature = "sim")]
pub use aureole_backend_sim::Sim;
#[cfg(any(feature = "cuda", feature = "hip", feature = "sim"))]
pub use aureole_gpu_runtime::{
    Device, DeviceInfo, ForeignKernel, Geometry, Gpu, Interop, PoolUsage,
};
pub use aureole_halo_comm::{
    Accumulates, Accumulating, Combine, Comm, Error, Field, Layout, LeastFirst, Neighbour, Node,
    Result, Routing, Threads, Transport, Updating, Values, launched_ranks,
};
#[cfg(feature = "mpi")]
pub use aureole_halo_comm::{Mpi, rsmpi};
#[doc(hidden)]
pub use aureole_kernel_lang::__private;
pub use aureole_kernel_lang::{
    Atomic, AtomicNumber, Element, Fill, Grid, Indices, Integer, Kernel, Loops, Number, PureKernel,
    Real, Rows, Setter, ValueKernel, device, kernel,
};
pub use aureole_memory_core::{
    Answer, Array, AtomicView, Backend, Chunks, ChunksMut, Element, Error as DeviceError, Event,
    Fault, FaultKind, Flat, GpuVendor, Instructions, MemoryMap, Pending, Record, Residence, Row,
    Scalar, Shape, Shaped, Single, Space, Value, View, ViewMut, WriteOnly, profile,
};
pub use aureole_parallel_algos::*;

/// What a backend of one's own is written with.
pub mod backend {
    pub use aureole_memory_core::{
        ALIGNMENT, Backend, DeviceTask, Direction, Error, Event, Exported, Form, Idle, Imported,
        Instructions, Launch, Marker, POISON, Pool, Program, Result, Shape, Space, Task, heap,
    };
}

/// The backend that the features pick: the first of `cuda`, `hip` and `host` that is on.
#[cfg(any(feature = "cuda", feature = "hip", feature = "host"))]
pub type DefaultBackend = cfg_select! {
    feature = "cuda" => Cuda,
    feature = "hip" => Hip,
    _ => Host,
};

/// The names that most programs use.
pub mod prelude {
    #[cfg(feature = "cuda")]
    pub use crate::Cuda;
    #[cfg(any(feature = "cuda", feature = "hip", feature = "host"))]
    pub use crate::DefaultBackend;
    #[cfg(feature = "hip")]
    pub use crate::Hip;
    #[cfg(feature = "host")]
    pub use crate::Host;
    #[cfg(feature = "mpi")]
    pub use crate::Mpi;
    pub use crate::{
        Algorithms, All, Any, ArgMax, ArgMin, Array, Atomic, Backend, Comm, Count, Defer, Element,
        Field, Fill, Flat, Grid, Integer, Layout, LeastFirst, Loops, Max, MemoryMap, Min,
        Neighbour, Number, Operator, Product, Real, Record, Reductions, ReproducibleSum,
        ReproducibleTerms, Rows, Scalar, Sum, Threads, View, ViewMut, device, kernel, profile,
    };
}

/// The manual's examples are tests.
#[cfg(doctest)]
mod manual {
    #[doc = include_str!("../docs/kernels.md")]
    struct Kernels;
    #[doc = include_str!("../docs/arrays.md")]
    struct Arrays;
    #[doc = include_str!("../docs/algorithms.md")]
    struct Algorithms;
    #[doc = include_str!("../docs/ranks.md")]
    struct Ranks;
    #[doc = include_str!("../docs/profiling.md")]
    struct Profiling;
    #[doc = include_str!("../docs/backends.md")]
    struct Backends;
}
