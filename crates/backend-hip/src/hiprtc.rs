//! Finds the hipRTC that belongs to the runtime.

use std::sync::LazyLock;

use aureole_gpu_runtime::vendor::{Compiler, Rtc, Vendor};
use aureole_memory_core::{Error, Result};
use libloading::Library;

use crate::{Amd, runtime::Runtime};

/// hipRTC for an architecture, such as `gfx90a`, whose wavefronts have `lanes` lanes. It needs no GPU.
///
/// ROCm is looked for in the folder that `AUREOLE_HIP` names. If that is not set, it is looked for on
/// the loader's path, and then under `ROCM_PATH`, `HIP_PATH` and `/opt/rocm`.
///
/// # Safety
///
/// That ROCm knows the architecture. With any other, hipRTC crashes.
pub unsafe fn compiler(architecture: &str, lanes: usize) -> Result<Compiler> {
    static RTC: LazyLock<Result<Rtc>> = LazyLock::new(|| {
        let Runtime { library, origin: (folder, major), .. } = Runtime::get()?;
        // SAFETY: this is hipRTC, or the runtime, which has it built in up to ROCm 6.
        unsafe {
            let own = Library::new(folder.join(format!("libhiprtc.so.{major}")));
            let library = own.map_or(*library, |own| Box::leak(Box::new(own)));
            Rtc::find(library, "hiprtc", "Code").map_err(|_| {
                Amd::unavailable(format!(
                    "libhiprtc.so.{major} is not beside libamdhip64; install all of HIP"
                ))
            })
        }
    });
    let (rtc, runtime) = (*RTC.as_ref().map_err(Error::clone)?, Runtime::get()?);
    let target = if runtime.origin.1 < 6 { "--gpu-architecture" } else { "--offload-arch" };
    // Division and square roots are exact by default, and subnormals are kept.
    let (target, lanes) = (format!("{target}={architecture}"), format!("-DAU_LANES={lanes}"));
    let options = [&target, &lanes, "-std=c++17", "-O3", "-ffp-contract=off"].map(String::from);
    let name = format!("hipRTC {} for {architecture}", runtime.version());
    // SAFETY: the caller's.
    Ok(unsafe { Compiler::new(rtc, name, include_str!("preamble.cuh"), options.into()) })
}
