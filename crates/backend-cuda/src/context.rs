//! The CUDA driver, which `cudarc` loads.

use std::{
    ffi::{c_char, c_int},
    ptr,
    sync::LazyLock,
};

use aureole_gpu_runtime::{
    vendor::{Api, Card, Dialect, Status, Vendor},
    vendor_names,
};
use aureole_memory_core::{Error, GpuVendor, Result, Shape};
use cudarc::driver::sys::{self, CUcontext, CUdevice, CUdevice_attribute::*, CUresult};
use libloading::Library;

const _: () = assert!(
    Status::OUT_OF_MEMORY.0 == CUresult::CUDA_ERROR_OUT_OF_MEMORY as u32
        && Status::NOT_READY.0 == CUresult::CUDA_ERROR_NOT_READY as u32
);

struct Driver {
    api: Api,
    retain: unsafe extern "C" fn(*mut CUcontext, CUdevice) -> Status,
    release: unsafe extern "C" fn(CUdevice) -> Status,
    set_current: unsafe extern "C" fn(CUcontext) -> Status,
}

impl Driver {
    fn get() -> Result<&'static Self> {
        static DRIVER: LazyLock<Result<Driver>> = LazyLock::new(|| {
            let missing = |what| {
                Nvidia::unavailable(format!(
                    "{what}; install the NVIDIA driver, version 525 or later"
                ))
            };
            // SAFETY: loading NVIDIA's library has no preconditions. `culib` panics without one.
            let library = unsafe { sys::is_culib_present().then(|| sys::culib()) };
            let library = library.ok_or_else(|| missing("no libcuda was found".into()))?;
            let driver = Driver::find(library).map_err(|error| missing(error.to_string()))?;
            let hint = "check that `nvidia-smi` and CUDA_VISIBLE_DEVICES show a GPU";
            driver.api.start().map_err(|error| Nvidia::unavailable(format!("{error}; {hint}")))?;
            Ok(driver)
        });
        DRIVER.as_ref().map_err(Error::clone)
    }

    fn find(library: &'static Library) -> Result<Self, libloading::Error> {
        let names = vendor_names! { sys;
            init: cuInit, version: cuDriverGetVersion,
            device_count: cuDeviceGetCount, device_get: cuDeviceGet,
            device_address: cuDeviceGetPCIBusId,
            device_name: cuDeviceGetName, device_memory: cuDeviceTotalMem_v2,
            device_attribute: cuDeviceGetAttribute,
            stream_create: cuStreamCreate, stream_destroy: cuStreamDestroy_v2,
            stream_query: cuStreamQuery, stream_synchronize: cuStreamSynchronize,
            stream_wait_event: cuStreamWaitEvent,
            event_create: cuEventCreate, event_destroy: cuEventDestroy_v2, event_record: cuEventRecord,
            event_query: cuEventQuery, event_synchronize: cuEventSynchronize,
            event_elapsed: cuEventElapsedTime,
            memory_info: cuMemGetInfo_v2, device_alloc: cuMemAlloc_v2, device_free: cuMemFree_v2,
            pinned_alloc: cuMemHostAlloc, pinned_free: cuMemFreeHost,
            pin: cuMemHostRegister_v2, unpin: cuMemHostUnregister,
            copy_up: cuMemcpyHtoDAsync_v2, copy_down: cuMemcpyDtoHAsync_v2,
            copy_within: cuMemcpyDtoDAsync_v2, fill: cuMemsetD8Async,
            module_load: cuModuleLoadData, module_unload: cuModuleUnload,
            module_function: cuModuleGetFunction, launch: cuLaunchKernel,
            begin_capture: cuStreamBeginCapture_v2, end_capture: cuStreamEndCapture,
            ipc_export: cuIpcGetMemHandle, ipc_open: cuIpcOpenMemHandle_v2, ipc_close: cuIpcCloseMemHandle,
            graph_destroy: cuGraphDestroy, graph_instantiate: cuGraphInstantiateWithFlags,
            executable_destroy: cuGraphExecDestroy, executable_launch: cuGraphLaunch,
        };
        // SAFETY: the names and signatures are those of `cuda.h`.
        unsafe {
            let describe: unsafe extern "C" fn(Status, *mut *const c_char) -> Status =
                *library.get("cuGetErrorString")?;
            let dialect = Dialect {
                // With unified addressing, the device reaches this memory at the host's address.
                pinned_flags: sys::CU_MEMHOSTALLOC_PORTABLE | sys::CU_MEMHOSTALLOC_DEVICEMAP,
                end_of_extras: sys::CU_LAUNCH_PARAM_END_AS_INT as usize,
                describe: Box::new(move |status| {
                    let mut text = ptr::null();
                    _ = describe(status, &mut text);
                    text
                }),
            };
            Ok(Self {
                api: Api::find(library, names, dialect)?,
                retain: *library.get("cuDevicePrimaryCtxRetain")?,
                release: *library.get("cuDevicePrimaryCtxRelease_v2")?,
                set_current: *library.get("cuCtxSetCurrent")?,
            })
        }
    }
}

/// A hold on a device's primary context, which CUDA libraries in the same process share.
pub struct Nvidia {
    driver: &'static Driver,
    device: CUdevice,
    context: CUcontext,
}

// SAFETY: a context may be used from any thread.
unsafe impl Send for Nvidia {}
// SAFETY: as above.
unsafe impl Sync for Nvidia {}

// SAFETY: the table is the driver's, and the context is retained while this lives.
unsafe impl Vendor for Nvidia {
    const NAME: &'static str = "CUDA";
    const VENDOR: GpuVendor = GpuVendor::Nvidia;

    fn api() -> Result<&'static Api> {
        Ok(&Driver::get()?.api)
    }

    fn open(device: c_int) -> Result<(Self, Card)> {
        let driver @ Driver { api, .. } = Driver::get()?;
        let attribute = |which| api.attribute(device, which as u32);
        if attribute(CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING)? == 0 {
            return Err(Self::unavailable("the device lacks unified addressing"));
        }
        let architecture = 10 * attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?
            + attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
        let processors = attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)? as usize;
        let compiler = crate::compiler(architecture, api.library_version()? / 1000)?;

        let mut context = ptr::null_mut();
        // SAFETY: the output is valid.
        api.check("cuDevicePrimaryCtxRetain", unsafe { (driver.retain)(&mut context, device) })?;
        let card = Card { shape: Shape { lanes: 32, processors }, compiler, has_graphs: true };
        Ok((Self { driver, device, context }, card))
    }

    #[inline]
    fn enter(&self) -> Result<()> {
        // SAFETY: the context is retained.
        self.driver.api.check("cuCtxSetCurrent", unsafe { (self.driver.set_current)(self.context) })
    }
}

impl Drop for Nvidia {
    fn drop(&mut self) {
        // SAFETY: this balances the retain in `open`, and whatever lived in the context is gone.
        _ = unsafe { (self.driver.release)(self.device) };
    }
}
