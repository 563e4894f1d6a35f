//! The driver functions that Aureole calls, from the library that `cudarc` loads.
//!
//! `cudarc`'s own wrappers return a Rust enum, and a driver that is newer than its bindings can
//! return a code that the enum lacks, which is undefined behaviour. These return the integer. The
//! compiler checks each signature against `cudarc`'s.

use std::{
    ffi::{CStr, c_char, c_int, c_uchar, c_uint, c_void},
    ptr,
    sync::LazyLock,
};

use aureole_memory_core::{Error, Result};
use cudarc::driver::sys::{
    self, CUcontext, CUdevice, CUdevice_attribute, CUdeviceptr, CUfunction, CUmodule, CUresult,
    CUstream,
};

use crate::unavailable;

/// A `CUresult`.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
#[must_use]
pub(crate) struct Status(u32);

impl Status {
    pub(crate) fn is(self, code: CUresult) -> bool {
        self.0 == code as u32
    }
}

macro_rules! api {
    ($($name:ident($($parameter:ty),*);)*) => {
        #[allow(non_snake_case)]
        pub(crate) struct Api {
            $(pub(crate) $name: unsafe extern "C" fn($($parameter),*) -> Status,)*
            cuGetErrorString: unsafe extern "C" fn(Status, *mut *const c_char) -> Status,
        }

        impl Api {
            fn find(library: &'static libloading::Library) -> Result<Self, libloading::Error> {
                $(let _: unsafe fn($($parameter),*) -> CUresult = sys::$name;)*
                // SAFETY: the signatures are those of `cuda.h`, and the library stays loaded.
                unsafe {
                    Ok(Self {
                        $($name: *library.get(stringify!($name))?,)*
                        cuGetErrorString: *library.get("cuGetErrorString")?,
                    })
                }
            }
        }
    };
}

api! {
    cuInit(c_uint);
    cuDriverGetVersion(*mut c_int);
    cuDeviceGetCount(*mut c_int);
    cuDeviceGet(*mut CUdevice, c_int);
    cuDeviceGetName(*mut c_char, c_int, CUdevice);
    cuDeviceGetAttribute(*mut c_int, CUdevice_attribute, CUdevice);
    cuDeviceTotalMem_v2(*mut usize, CUdevice);
    cuDevicePrimaryCtxRetain(*mut CUcontext, CUdevice);
    cuDevicePrimaryCtxRelease_v2(CUdevice);
    cuCtxSetCurrent(CUcontext);
    cuStreamCreate(*mut CUstream, c_uint);
    cuStreamDestroy_v2(CUstream);
    cuStreamQuery(CUstream);
    cuStreamSynchronize(CUstream);
    cuMemGetInfo_v2(*mut usize, *mut usize);
    cuMemAlloc_v2(*mut CUdeviceptr, usize);
    cuMemFree_v2(CUdeviceptr);
    cuMemHostAlloc(*mut *mut c_void, usize, c_uint);
    cuMemFreeHost(*mut c_void);
    cuMemcpyHtoDAsync_v2(CUdeviceptr, *const c_void, usize, CUstream);
    cuMemcpyDtoHAsync_v2(*mut c_void, CUdeviceptr, usize, CUstream);
    cuMemsetD8Async(CUdeviceptr, c_uchar, usize, CUstream);
    cuModuleLoadData(*mut CUmodule, *const c_void);
    cuModuleUnload(CUmodule);
    cuModuleGetFunction(*mut CUfunction, CUmodule, *const c_char);
    cuLaunchKernel(
        CUfunction, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, CUstream,
        *mut *mut c_void, *mut *mut c_void
    );
}

/// Calls a driver function, and turns its status into a `Result`.
macro_rules! call {
    ($api:expr, $name:ident($($argument:expr),* $(,)?)) => {
        $api.check(stringify!($name), ($api.$name)($($argument),*))
    };
}
pub(crate) use call;

impl Api {
    /// Loads and initialises the driver, once.
    pub(crate) fn get() -> Result<&'static Self> {
        static API: LazyLock<Result<Api>> = LazyLock::new(Api::load);
        API.as_ref().map_err(Error::clone)
    }

    fn load() -> Result<Self> {
        const INSTALL: &str = "install the NVIDIA driver, version 525 or later";
        // SAFETY: loading NVIDIA's library has no preconditions. `culib` panics without one.
        let library = unsafe { sys::is_culib_present().then(|| sys::culib()) };
        let library =
            library.ok_or_else(|| unavailable(format!("no libcuda was found; {INSTALL}")))?;
        let api =
            Self::find(library).map_err(|error| unavailable(format!("{error}; {INSTALL}")))?;
        // SAFETY: the flags must be 0.
        unsafe { call!(api, cuInit(0)) }.map_err(|error| {
            unavailable(format!(
                "{error}; check that `nvidia-smi` and CUDA_VISIBLE_DEVICES show a GPU"
            ))
        })?;
        Ok(api)
    }

    #[inline]
    pub(crate) fn check(&self, call: &'static str, status: Status) -> Result<()> {
        if status.is(CUresult::CUDA_SUCCESS) { Ok(()) } else { Err(self.error(call, status)) }
    }

    #[cold]
    fn error(&self, call: &'static str, status: Status) -> Error {
        let mut text = ptr::null();
        // SAFETY: the driver stores a static string, or null for a code that it does not know.
        let text = unsafe {
            _ = (self.cuGetErrorString)(status, &mut text);
            if text.is_null() { c"unknown error" } else { CStr::from_ptr(text) }
        };
        Error::Driver { call, message: format!("{} (code {})", text.to_string_lossy(), status.0) }
    }
}
