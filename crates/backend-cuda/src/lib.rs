//! Aureole's backend for NVIDIA GPUs.
//!
//! It builds with no toolkit. At run time it loads the driver (CUDA 12 or later) and NVRTC, and
//! compiles each kernel for the card that it finds.
//!
//! ```
//! match aureole_backend_cuda::Cuda::new() {
//!     Ok(gpu) => println!("{}", gpu.info().name),
//!     Err(error) => println!("{error}"), // says what to install
//! }
//! ```

mod api;
mod driver;
mod nvrtc;

use aureole_memory_core::Error;
pub use driver::{CudaDriver, device_count};
pub use nvrtc::Nvrtc;

/// One ordered queue on an NVIDIA GPU.
pub type Cuda = aureole_gpu_runtime::Gpu<CudaDriver>;

fn unavailable(reason: impl Into<String>) -> Error {
    Error::Unavailable { backend: "CUDA", reason: reason.into() }
}
