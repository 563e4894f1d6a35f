//! Named ranges for the vendors' profilers: NVTX for Nsight, and ROCTX for rocprof.

use std::{
    env,
    ffi::{CString, c_char, c_int},
    marker::PhantomData,
    path::PathBuf,
};

use libloading::Library;

/// The calls of the profiler that started this process.
pub(super) struct Ranges {
    push: unsafe extern "C" fn(*const c_char) -> c_int,
    pop: unsafe extern "C" fn() -> c_int,
}

/// The variable that each generation of rocprof sets, and the ROCTX library that it listens to.
const ROCPROF: [[&str; 2]; 3] = [
    ["ROCP_TOOL_LIBRARIES", "librocprofiler-sdk-roctx.so"],
    ["ROCTRACER_DOMAIN", "libroctx64.so"],
    ["ROCPROFILER_ROCTX_TRACE", "libroctx64.so"],
];

impl Ranges {
    pub(super) fn attached() -> Option<Self> {
        #[cfg(feature = "nvtx")]
        if env::var_os("NVTX_INJECTION64_PATH").is_some() {
            use nvtx_sys::ffi::{nvtxRangePop, nvtxRangePushA};
            return Some(Self { push: nvtxRangePushA, pop: nvtxRangePop });
        }
        let [_, name] =
            ROCPROF.into_iter().find(|[variable, _]| env::var_os(variable).is_some())?;
        let rocm = PathBuf::from(env::var_os("ROCM_PATH").unwrap_or("/opt/rocm".into()));
        // SAFETY: this is AMD's library, which stays loaded, and these are the signatures of `roctx.h`.
        unsafe {
            let library = Library::new(name).or_else(|_| Library::new(rocm.join("lib").join(name)));
            let library = Box::leak(Box::new(library.ok()?));
            let (push, pop) = (library.get("roctxRangePushA"), library.get("roctxRangePop"));
            Some(Self { push: *push.ok()?, pop: *pop.ok()? })
        }
    }

    pub(super) fn open(&'static self, name: &str) -> OpenRange {
        let name = CString::new(name.replace('\0', " ")).unwrap_or_default();
        // SAFETY: the name ends in a zero.
        unsafe { (self.push)(name.as_ptr()) };
        OpenRange { ranges: self, stays_on_its_thread: PhantomData }
    }
}

pub(super) struct OpenRange {
    ranges: &'static Ranges,
    stays_on_its_thread: PhantomData<*const ()>,
}

impl Drop for OpenRange {
    fn drop(&mut self) {
        // SAFETY: it has no preconditions.
        unsafe { (self.ranges.pop)() };
    }
}
