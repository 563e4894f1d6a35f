//! Aureole's backend for AMD GPUs. **It has not run on one**: `docs/backends.md` says how it is tested.
//!
//! Building it needs HIP's headers, under `HIP_PATH`, `ROCM_PATH` or `/opt/rocm`. At run time it loads
//! whichever of ROCm 5, 6 and 7 it finds, and compiles each kernel with hipRTC for the card.
//!
//! ```
//! match aureole_backend_hip::Hip::new() {
//!     Ok(gpu) => println!("{}", gpu.info().name),
//!     Err(error) => println!("{error}"), // says what to install
//! }
//! ```

mod hiprtc;
mod runtime;

use aureole_gpu_runtime::{Gpu, vendor};
pub use hiprtc::compiler;
pub use runtime::Amd;

/// One ordered queue on an AMD GPU.
pub type Hip = Gpu<vendor::VendorDriver<Amd>>;
