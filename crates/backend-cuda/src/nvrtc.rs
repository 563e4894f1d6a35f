//! NVIDIA's run-time compiler. It is loaded by hand, since one binary must serve CUDA 12 and 13.

use std::{
    env,
    ffi::{CStr, CString, c_char, c_int, c_void},
    fmt,
    path::PathBuf,
    ptr,
    sync::LazyLock,
};

use aureole_memory_core::Result;
use libloading::Library;

use crate::unavailable;

/// The major versions of CUDA that are known to work, newest first.
const MAJORS: [u32; 2] = [13, 12];

type Handle = *mut c_void;
type Strings = *const *const c_char;
type GetSize = unsafe extern "C" fn(Handle, *mut usize) -> c_int;
type Get = unsafe extern "C" fn(Handle, *mut c_char) -> c_int;

/// A loaded NVRTC. It needs no GPU and no driver.
pub struct Nvrtc {
    version: (c_int, c_int),
    architectures: Vec<c_int>,
    create: unsafe extern "C" fn(
        *mut Handle,
        *const c_char,
        *const c_char,
        c_int,
        Strings,
        Strings,
    ) -> c_int,
    compile: unsafe extern "C" fn(Handle, c_int, Strings) -> c_int,
    destroy: unsafe extern "C" fn(*mut Handle) -> c_int,
    describe: unsafe extern "C" fn(c_int) -> *const c_char,
    log: (GetSize, Get),
    cubin: (GetSize, Get),
    _libraries: (Library, Option<Library>),
}

impl Nvrtc {
    /// The newest NVRTC that compiles for `architecture` (90 for `sm_90`), and whose output a
    /// driver for CUDA `driver_major` can load.
    ///
    /// It looks in the folder that `AUREOLE_NVRTC` names. If that is not set, it looks on the
    /// loader's path, and then under `CUDA_HOME`, `CUDA_PATH` and `/usr/local/cuda`.
    pub fn find(driver_major: u32, architecture: u32) -> Result<&'static Self> {
        static FOUND: LazyLock<Vec<Nvrtc>> = LazyLock::new(|| {
            let load =
                |major| folders().into_iter().find_map(|folder| Nvrtc::load(folder, major).ok());
            MAJORS.into_iter().filter_map(load).collect()
        });
        let suits = |nvrtc: &&Self| {
            nvrtc.version.0 as u32 <= driver_major
                && nvrtc.architectures.contains(&(architecture as c_int))
        };
        FOUND.iter().find(suits).ok_or_else(|| {
            let found = match FOUND.first() {
                None => "no NVRTC (libnvrtc.so.12 or .13) was found".into(),
                Some(nvrtc) => format!("{nvrtc} does not suit sm_{architecture} on a CUDA {driver_major} driver"),
            };
            unavailable(format!(
                "{found}; install the CUDA toolkit for your driver, or `pip install nvidia-cuda-nvrtc` \
                 (`nvidia-cuda-nvrtc-cu12` for CUDA 12), and set AUREOLE_NVRTC to the folder of libnvrtc"
            ))
        })
    }

    fn load(folder: PathBuf, major: u32) -> Result<Self, libloading::Error> {
        type Query = unsafe extern "C" fn(*mut c_int) -> c_int;
        let (mut version, mut count) = ((0, 0), 0);
        // SAFETY: the signatures are those of `nvrtc.h`, the outputs are valid and as long as the
        // library says, and `Self` keeps it loaded.
        unsafe {
            let library = Library::new(folder.join(format!("libnvrtc.so.{major}")))?;
            let get_version = library.get::<unsafe extern "C" fn(_, _) -> c_int>("nvrtcVersion")?;
            get_version(&raw mut version.0, &raw mut version.1);
            library.get::<Query>("nvrtcGetNumSupportedArchs")?(&mut count);
            let mut architectures = vec![0; count as usize];
            library.get::<Query>("nvrtcGetSupportedArchs")?(architectures.as_mut_ptr());
            // NVRTC opens this by its bare name, which off the loader's path finds only a library
            // that is already loaded.
            let builtins = format!("libnvrtc-builtins.so.{}.{}", version.0, version.1);
            let builtins = Library::new(folder.join(builtins)).ok();
            Ok(Self {
                version,
                architectures,
                create: *library.get("nvrtcCreateProgram")?,
                compile: *library.get("nvrtcCompileProgram")?,
                destroy: *library.get("nvrtcDestroyProgram")?,
                describe: *library.get("nvrtcGetErrorString")?,
                log: (*library.get("nvrtcGetProgramLogSize")?, *library.get("nvrtcGetProgramLog")?),
                cubin: (*library.get("nvrtcGetCUBINSize")?, *library.get("nvrtcGetCUBIN")?),
                _libraries: (library, builtins),
            })
        }
    }

    /// Compiles a program of Aureole's, such as `AUREOLE_DUMP` saves, to a cubin. The error is the
    /// compiler's log.
    pub fn compile(&self, source: &str, architecture: u32) -> Result<Vec<u8>, String> {
        let c_string = |text| CString::new(text).map_err(|error| error.to_string());
        let source = c_string([include_str!("preamble.cuh"), source].concat())?;
        let target = c_string(format!("--gpu-architecture=sm_{architecture}"))?;
        // Division and square roots are exact by default, and subnormals are kept.
        let options = [
            target.as_ptr(),
            c"--std=c++17".as_ptr(),
            c"--fmad=false".as_ptr(),
            c"--device-int128".as_ptr(),
        ];

        let (mut program, name) = (ptr::null_mut(), c"kernel.cu".as_ptr());
        // SAFETY: the strings end in zeros, and the program is used only while it exists.
        unsafe {
            self.check((self.create)(
                &mut program,
                source.as_ptr(),
                name,
                0,
                ptr::null(),
                ptr::null(),
            ))?;
            let cubin =
                match self.check((self.compile)(program, options.len() as c_int, options.as_ptr()))
                {
                    Ok(()) => self.output(program, self.cubin),
                    Err(error) => self.output(program, self.log).and_then(|log| {
                        Err(format!(
                            "{}{error}",
                            String::from_utf8_lossy(&log).trim_end_matches('\0')
                        ))
                    }),
                };
            (self.destroy)(&mut program);
            cubin
        }
    }

    /// # Safety
    ///
    /// The program exists.
    unsafe fn output(
        &self,
        program: Handle,
        (size, get): (GetSize, Get),
    ) -> Result<Vec<u8>, String> {
        let mut len = 0;
        // SAFETY: the caller's.
        self.check(unsafe { size(program, &mut len) })?;
        let mut bytes = vec![0; len];
        // SAFETY: the caller's, and the buffer is as long as NVRTC said.
        self.check(unsafe { get(program, bytes.as_mut_ptr().cast()) })?;
        Ok(bytes)
    }

    fn check(&self, status: c_int) -> Result<(), String> {
        match status {
            0 => Ok(()),
            // SAFETY: NVRTC returns a static string for any code.
            _ => Err(unsafe { CStr::from_ptr((self.describe)(status)) }
                .to_string_lossy()
                .into_owned()),
        }
    }
}

/// Where to look. The empty path leaves the search to the loader.
fn folders() -> Vec<PathBuf> {
    if let Some(folder) = env::var_os("AUREOLE_NVRTC") {
        return vec![folder.into()];
    }
    let homes = ["CUDA_HOME", "CUDA_PATH"].into_iter().filter_map(env::var_os).map(PathBuf::from);
    let toolkits = homes.chain(["/usr/local/cuda".into()]);
    let folders = toolkits.flat_map(|home| [home.join("lib64"), home.join("lib")]);
    [PathBuf::new()].into_iter().chain(folders).collect()
}

impl fmt::Display for Nvrtc {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "NVRTC {}.{}", self.version.0, self.version.1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_lack_of_a_suitable_compiler_says_what_to_install() {
        let error = Nvrtc::find(11, 90).err().expect("no NVRTC suits CUDA 11").to_string();
        assert!(error.contains("pip install nvidia-cuda-nvrtc"), "{error}");
    }
}
