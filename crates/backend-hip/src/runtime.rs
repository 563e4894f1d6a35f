//! The HIP runtime.
//!
//! `hip-sys` gives the names, constants and layouts, which are those of ROCm 5.4. The library is
//! loaded by hand, since linking would tie a binary to one major version. Of what has changed since,
//! only the device properties matter here, and they are read through the call that keeps the old
//! layout.

use std::{
    ffi::{CStr, c_char, c_int},
    mem::MaybeUninit,
    path::{Path, PathBuf},
    sync::LazyLock,
};

use aureole_gpu_runtime::{
    vendor::{Api, Card, Dialect, Status, Vendor, search_folders},
    vendor_names,
};
use aureole_memory_core::{Error, GpuVendor, Result, Shape};
use hip_sys::hiprt::{self as sys, hipDeviceAttribute_t::*, hipDeviceProp_t, hipError_t};
use libloading::Library;

/// The major versions of ROCm, newest first.
const MAJORS: [u32; 3] = [7, 6, 5];
/// A version is `major * MAJOR + minor * MINOR + patch`.
const MAJOR: u32 = 10_000_000;
const MINOR: u32 = 100_000;
/// `HIP_LAUNCH_PARAM_END`, which is a macro.
const END_OF_EXTRAS: usize = 3;

const _: () = assert!(
    Status::OUT_OF_MEMORY.0 == hipError_t::hipErrorOutOfMemory as u32
        && Status::NOT_READY.0 == hipError_t::hipErrorNotReady as u32
        && size_of::<hipDeviceProp_t>() == 792
);

/// The loaded runtime, which may have no GPU to run on.
pub(crate) struct Runtime {
    pub(crate) library: &'static Library,
    /// The folder that it was found in, and the number in its file's name.
    pub(crate) origin: (PathBuf, u32),
    api: Api,
    set_device: unsafe extern "C" fn(c_int) -> Status,
    properties: unsafe extern "C" fn(*mut hipDeviceProp_t, c_int) -> Status,
}

impl Runtime {
    pub(crate) fn get() -> Result<&'static Self> {
        static RUNTIME: LazyLock<Result<Runtime>> = LazyLock::new(|| {
            let folders = search_folders("AUREOLE_HIP", &["ROCM_PATH", "HIP_PATH"], "/opt/rocm");
            let mut choices = MAJORS
                .into_iter()
                .flat_map(|major| folders.iter().map(move |folder| (folder, major)));
            choices.find_map(|(folder, major)| Runtime::load(folder, major).ok()).ok_or_else(|| {
                Amd::unavailable(
                    "no HIP runtime (libamdhip64.so.5, .6 or .7) could be loaded; install ROCm 5.2 or \
                     later, and set AUREOLE_HIP to the folder of libamdhip64",
                )
            })
        });
        RUNTIME.as_ref().map_err(Error::clone)
    }

    fn load(folder: &Path, major: u32) -> Result<Self, libloading::Error> {
        let names = vendor_names! { sys;
            init: hipInit, version: hipRuntimeGetVersion,
            device_count: hipGetDeviceCount, device_get: hipDeviceGet,
            device_address: hipDeviceGetPCIBusId,
            device_name: hipDeviceGetName, device_memory: hipDeviceTotalMem,
            device_attribute: hipDeviceGetAttribute,
            stream_create: hipStreamCreateWithFlags, stream_destroy: hipStreamDestroy,
            stream_query: hipStreamQuery, stream_synchronize: hipStreamSynchronize,
            stream_wait_event: hipStreamWaitEvent,
            event_create: hipEventCreateWithFlags, event_destroy: hipEventDestroy,
            event_record: hipEventRecord, event_query: hipEventQuery,
            event_synchronize: hipEventSynchronize, event_elapsed: hipEventElapsedTime,
            memory_info: hipMemGetInfo, device_alloc: hipMalloc, device_free: hipFree,
            pinned_alloc: hipHostMalloc, pinned_free: hipHostFree,
            pin: hipHostRegister, unpin: hipHostUnregister,
            copy_up: hipMemcpyHtoDAsync, copy_down: hipMemcpyDtoHAsync,
            copy_within: hipMemcpyDtoDAsync, fill: hipMemsetD8Async,
            module_load: hipModuleLoadData, module_unload: hipModuleUnload,
            module_function: hipModuleGetFunction, launch: hipModuleLaunchKernel,
            begin_capture: hipStreamBeginCapture, end_capture: hipStreamEndCapture,
            ipc_export: hipIpcGetMemHandle, ipc_open: hipIpcOpenMemHandle, ipc_close: hipIpcCloseMemHandle,
            graph_destroy: hipGraphDestroy, graph_instantiate: hipGraphInstantiateWithFlags,
            executable_destroy: hipGraphExecDestroy, executable_launch: hipGraphLaunch,
        };
        // SAFETY: the names and signatures are those of `hip_runtime_api.h`.
        unsafe {
            let library = Library::new(folder.join(format!("libamdhip64.so.{major}")))?;
            let library = &*Box::leak(Box::new(library));
            let describe: unsafe extern "C" fn(Status) -> *const c_char =
                *library.get("hipGetErrorString")?;
            let dialect = Dialect {
                // The host polls this memory while a kernel runs, so it must be coherent.
                pinned_flags: sys::hipHostMallocPortable
                    | sys::hipHostMallocMapped
                    | sys::hipHostMallocCoherent,
                end_of_extras: END_OF_EXTRAS,
                describe: Box::new(move |status| describe(status)),
            };
            let properties =
                if major < 6 { "hipGetDeviceProperties" } else { "hipGetDevicePropertiesR0000" };
            Ok(Self {
                api: Api::find(library, names, dialect)?,
                set_device: *library.get("hipSetDevice")?,
                properties: *library.get(properties)?,
                origin: (folder.into(), major),
                library,
            })
        }
    }

    /// As `6.3.42134`. hipRTC's own version is the same in all releases, so it goes by this one.
    pub(crate) fn version(&self) -> String {
        match self.api.library_version() {
            Ok(version) => {
                format!("{}.{}.{}", version / MAJOR, version % MAJOR / MINOR, version % MINOR)
            }
            Err(_) => self.origin.1.to_string(),
        }
    }

    /// As `gfx90a:sramecc+:xnack-`.
    fn architecture(&self, device: c_int) -> Result<String> {
        let mut properties = MaybeUninit::<hipDeviceProp_t>::zeroed();
        // SAFETY: the output has the layout that this call fills. It holds only numbers and pointers.
        let properties = unsafe {
            self.api.check(
                "hipGetDeviceProperties",
                (self.properties)(properties.as_mut_ptr(), device),
            )?;
            properties.assume_init()
        };
        let name = properties.gcnArchName.map(|letter| letter as u8);
        Ok(CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into())
    }
}

/// A device of the HIP runtime.
pub struct Amd {
    runtime: &'static Runtime,
    device: c_int,
}

// SAFETY: the table is the runtime's.
unsafe impl Vendor for Amd {
    const NAME: &'static str = "HIP";
    const VENDOR: GpuVendor = GpuVendor::Amd;

    fn api() -> Result<&'static Api> {
        let (api, hint) =
            (&Runtime::get()?.api, "check that `rocminfo` and HIP_VISIBLE_DEVICES show a GPU");
        api.start().map(|()| api).map_err(|error| Self::unavailable(format!("{error}; {hint}")))
    }

    fn open(device: c_int) -> Result<(Self, Card)> {
        let runtime @ Runtime { api, .. } = Runtime::get()?;
        let lanes = api.attribute(device, hipDeviceAttributeWarpSize as u32)? as usize;
        let processors =
            api.attribute(device, hipDeviceAttributeMultiprocessorCount as u32)? as usize;
        // SAFETY: the runtime drives a card of this architecture, so its own compiler knows it.
        let compiler = unsafe { crate::compiler(&runtime.architecture(device)?, lanes)? };
        // ROCm 5.2 runs a module's function at once where it should capture it.
        let has_graphs = runtime.origin.1 >= 6;
        Ok((
            Self { runtime, device },
            Card { shape: Shape { lanes, processors }, compiler, has_graphs },
        ))
    }

    #[inline]
    fn enter(&self) -> Result<()> {
        // SAFETY: it takes any number.
        self.runtime.api.check("hipSetDevice", unsafe { (self.runtime.set_device)(self.device) })
    }
}
