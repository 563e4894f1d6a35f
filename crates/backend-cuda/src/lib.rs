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

mod context;
mod nvrtc;

use aureole_gpu_runtime::{Gpu, vendor};
pub use context::Nvidia;
pub use nvrtc::compiler;

/// One ordered queue on an NVIDIA GPU.
pub type Cuda = Gpu<vendor::VendorDriver<Nvidia>>;
