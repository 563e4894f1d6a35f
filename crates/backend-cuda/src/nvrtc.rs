//! Finds NVRTC. It is loaded by hand, since one binary must serve CUDA 12 and 13.

use std::{ffi::c_int, mem, path::Path, sync::LazyLock};

use aureole_gpu_runtime::vendor::{Compiler, Rtc, Vendor, search_folders};
use aureole_memory_core::Result;
use libloading::Library;

use crate::Nvidia;

/// The major versions of CUDA that are known to work, newest first.
const MAJORS: [u32; 2] = [13, 12];

struct Nvrtc {
    rtc: Rtc,
    major: u32,
    name: String,
    architectures: Vec<c_int>,
}

/// The newest NVRTC that compiles for `architecture` (90 for `sm_90`), and whose output a driver for
/// CUDA `driver_major` can load. It needs no GPU and no driver.
///
/// It looks in the folder that `AUREOLE_NVRTC` names. If that is not set, it looks on the loader's
/// path, and then under `CUDA_HOME`, `CUDA_PATH` and `/usr/local/cuda`.
pub fn compiler(architecture: u32, driver_major: u32) -> Result<Compiler> {
    static FOUND: LazyLock<Vec<Nvrtc>> = LazyLock::new(|| {
        let folders =
            search_folders("AUREOLE_NVRTC", &["CUDA_HOME", "CUDA_PATH"], "/usr/local/cuda");
        let load = |major| folders.iter().find_map(|folder| Nvrtc::load(folder, major).ok());
        MAJORS.into_iter().filter_map(load).collect()
    });
    let suits = |nvrtc: &&Nvrtc| {
        nvrtc.major <= driver_major && nvrtc.architectures.contains(&(architecture as c_int))
    };
    let Some(Nvrtc { rtc, name, .. }) = FOUND.iter().find(suits) else {
        let found = match FOUND.first() {
            None => "no NVRTC (libnvrtc.so.12 or .13) was found".into(),
            Some(Nvrtc { name, .. }) => {
                format!("{name} does not suit sm_{architecture} on a CUDA {driver_major} driver")
            }
        };
        return Err(Nvidia::unavailable(format!(
            "{found}; install the CUDA toolkit for your driver, or `pip install nvidia-cuda-nvrtc` \
             (`nvidia-cuda-nvrtc-cu12` for CUDA 12), and set AUREOLE_NVRTC to the folder of libnvrtc"
        )));
    };
    // Division and square roots are exact by default, and subnormals are kept.
    let target = format!("--gpu-architecture=sm_{architecture}");
    let options = [&target, "--std=c++17", "--fmad=false", "--device-int128"].map(String::from);
    let name = format!("{name} for sm_{architecture}");
    // SAFETY: NVRTC checks its options.
    Ok(unsafe { Compiler::new(*rtc, name, include_str!("preamble.cuh"), options.into()) })
}

impl Nvrtc {
    fn load(folder: &Path, major: u32) -> Result<Self, libloading::Error> {
        type Query = unsafe extern "C" fn(*mut c_int) -> c_int;
        let (mut version, mut count): ([c_int; 2], _) = ([0; 2], 0);
        // SAFETY: the signatures are those of `nvrtc.h`, and the outputs are valid and as long as the
        // library says.
        unsafe {
            let library =
                Box::leak(Box::new(Library::new(folder.join(format!("libnvrtc.so.{major}")))?));
            let get_version = library.get::<unsafe extern "C" fn(_, _) -> c_int>("nvrtcVersion")?;
            get_version(&raw mut version[0], &raw mut version[1]);
            library.get::<Query>("nvrtcGetNumSupportedArchs")?(&mut count);
            let mut architectures = vec![0; count as usize];
            library.get::<Query>("nvrtcGetSupportedArchs")?(architectures.as_mut_ptr());
            // NVRTC opens this by its bare name, which off the loader's path finds only a library
            // that is already loaded.
            let version = format!("{}.{}", version[0], version[1]);
            mem::forget(Library::new(folder.join(format!("libnvrtc-builtins.so.{version}"))));
            let rtc = Rtc::find(library, "nvrtc", "CUBIN")?;
            Ok(Self { rtc, major, name: format!("NVRTC {version}"), architectures })
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_lack_of_a_suitable_compiler_says_what_to_install() {
        let error = super::compiler(90, 11).err().expect("no NVRTC suits CUDA 11").to_string();
        assert!(error.contains("pip install nvidia-cuda-nvrtc"), "{error}");
    }
}
