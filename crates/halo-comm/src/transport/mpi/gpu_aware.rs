//! Asks an MPI library whether it takes device pointers. The standard has no call for it.

use std::{env, ffi::c_int};

use aureole_memory_core::GpuVendor;
use libloading::os::unix::Library;

/// MPI must have been started. A library that cannot say counts as unaware.
pub(super) fn ask(vendor: GpuVendor, library: &str) -> bool {
    // Cray's takes device pointers only on request, whatever it was built for.
    if library.contains("CRAY MPICH") {
        return env::var_os("MPICH_GPU_SUPPORT_ENABLED").is_some_and(|value| value == "1");
    }
    let process = Library::this();
    // Open MPI 4's query tells only how it was built, though a parameter can switch CUDA off.
    // SAFETY: the symbol is the address of that parameter, which is a `bool`.
    let is_off = unsafe { process.get::<*const bool>("opal_cuda_support").is_ok_and(|on| !**on) };
    if vendor == GpuVendor::Nvidia && is_off {
        return false;
    }
    // Open MPI and MPICH agree on the name for CUDA, and not on the one for ROCm.
    let queries: &[_] = match vendor {
        GpuVendor::Nvidia => &["MPIX_Query_cuda_support"],
        GpuVendor::Amd => &["MPIX_Query_rocm_support", "MPIX_Query_hip_support"],
    };
    // SAFETY: each has this signature in the libraries that have it.
    queries.iter().any(|&name| unsafe {
        process.get::<unsafe extern "C" fn() -> c_int>(name).is_ok_and(|query| query() != 0)
    })
}
