#![doc = include_str!("../README.md")]

#[cfg(feature = "cuda")]
pub use aureole_backend_cuda::{self as cuda, Cuda};
#[cfg(feature = "host")]
pub use aureole_backend_host::Host;
#[cfg(feature = "mpi")]
pub use aureole_halo_comm::Mpi;
pub use aureole_halo_comm::{
    Comm, Error, Field, Layout, Node, PendingUpdate, Result, Threads, launched_ranks,
};
#[doc(hidden)]
pub use aureole_kernel_lang::__private;
pub use aureole_kernel_lang::{
    Atomic, AtomicNumber, Element, Grid, Indices, Integer, Kernel, Loops, Number, Real, Rows,
    ValueKernel, device, kernel,
};
pub use aureole_memory_core::{
    Array, AtomicView, Backend, Element, Error as DeviceError, Fault, FaultKind, Flat, Row, Shape,
    Shaped, Single, Value, View, ViewMut,
};
pub use aureole_parallel_algos::{Algorithms, Max, Min, Reducer, ReproducibleSum, Sum};

/// What a backend of one's own is written with.
pub mod backend {
    pub use aureole_memory_core::{
        ALIGNMENT, Backend, DeviceTask, Direction, Error, Form, Launch, Pool, Program, Result,
        Shape, Space, Task, heap,
    };
}

/// The backend that the features pick: `Cuda` with `cuda`, and otherwise `Host`.
#[cfg(feature = "cuda")]
pub type DefaultBackend = Cuda;
/// The backend that the features pick: `Cuda` with `cuda`, and otherwise `Host`.
#[cfg(all(feature = "host", not(feature = "cuda")))]
pub type DefaultBackend = Host;

/// The names that most programs use.
pub mod prelude {
    #[cfg(feature = "cuda")]
    pub use crate::Cuda;
    #[cfg(any(feature = "host", feature = "cuda"))]
    pub use crate::DefaultBackend;
    #[cfg(feature = "host")]
    pub use crate::Host;
    #[cfg(feature = "mpi")]
    pub use crate::Mpi;
    pub use crate::{
        Algorithms, Array, Atomic, Backend, Comm, Element, Field, Flat, Grid, Integer, Layout,
        Loops, Max, Min, Number, Real, ReproducibleSum, Rows, Sum, Threads, View, ViewMut, device,
        kernel,
    };
}

/// The manual's examples are tests.
#[cfg(doctest)]
mod manual {
    #[doc = include_str!("../docs/kernels.md")]
    struct Kernels;
}
