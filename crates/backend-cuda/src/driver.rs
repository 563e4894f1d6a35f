//! A stream in a device's primary context, which CUDA libraries in the same process share.

use std::{
    ffi::{CStr, CString, c_void},
    ptr::{self, NonNull},
    sync::Arc,
};

use aureole_gpu_runtime::{DeviceInfo, Driver};
use aureole_memory_core::{Direction, Error, Program, Result, Shape, Space};
use cudarc::driver::sys::{
    self, CUcontext, CUdevice, CUdevice_attribute::*, CUfunction, CUmodule, CUresult, CUstream,
    CUstream_flags,
};

use crate::{
    Nvrtc,
    api::{Api, call},
    unavailable,
};

/// The number of GPUs that this process can see.
pub fn device_count() -> Result<usize> {
    let (api, mut count) = (Api::get()?, 0);
    // SAFETY: the output is valid.
    unsafe { call!(api, cuDeviceGetCount(&mut count))? };
    Ok(count as usize)
}

/// A reference to a primary context.
struct Context {
    api: &'static Api,
    device: CUdevice,
    handle: CUcontext,
}

// SAFETY: the driver API is thread-safe, and every use makes the context current first.
unsafe impl Send for Context {}
// SAFETY: as above.
unsafe impl Sync for Context {}

impl Context {
    /// Makes the context current on this thread.
    #[inline]
    fn enter(&self) -> Result<&'static Api> {
        // SAFETY: the context is retained.
        unsafe { call!(self.api, cuCtxSetCurrent(self.handle))? };
        Ok(self.api)
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: this balances the retain in `open`, and whatever lived in the context is gone.
        _ = unsafe { call!(self.api, cuDevicePrimaryCtxRelease_v2(self.device)) };
    }
}

/// The [`Driver`] under [`Cuda`](crate::Cuda).
pub struct CudaDriver {
    context: Arc<Context>,
    stream: CUstream,
    info: DeviceInfo,
    nvrtc: &'static Nvrtc,
    architecture: u32,
}

// SAFETY: a stream may be used from any thread.
unsafe impl Send for CudaDriver {}
// SAFETY: as above.
unsafe impl Sync for CudaDriver {}

/// A loaded module and its entry point.
pub struct Function {
    context: Arc<Context>,
    module: CUmodule,
    entry: CUfunction,
}

// SAFETY: a module may be used from any thread.
unsafe impl Send for Function {}

// SAFETY: each method is the driver call of the same meaning, on one stream.
unsafe impl Driver for CudaDriver {
    type Function = Function;

    fn open(ordinal: usize) -> Result<Self> {
        let (api, count) = (Api::get()?, device_count()?);
        if ordinal >= count {
            return Err(unavailable(format!("there is no device {ordinal}: {count} can be seen")));
        }
        let (mut version, mut device, mut memory, mut name) = (0, 0, 0, [0; 256]);
        // SAFETY: the outputs are valid, and the name keeps its last zero.
        let name = unsafe {
            call!(api, cuDriverGetVersion(&mut version))?;
            call!(api, cuDeviceGet(&mut device, ordinal as i32))?;
            call!(api, cuDeviceTotalMem_v2(&mut memory, device))?;
            call!(api, cuDeviceGetName(name.as_mut_ptr(), 255, device))?;
            CStr::from_ptr(name.as_ptr()).to_string_lossy().into_owned()
        };
        let attribute = |which| {
            let mut value = 0;
            // SAFETY: the output is valid.
            unsafe { call!(api, cuDeviceGetAttribute(&mut value, which, device)) }
                .map(|()| value as u32)
        };
        if attribute(CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING)? == 0 {
            return Err(unavailable(format!("the {name} lacks unified addressing")));
        }
        let architecture = 10 * attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?
            + attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
        let processors = attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)? as usize;
        let nvrtc = Nvrtc::find(version as u32 / 1000, architecture)?;
        let compiler = format!("{nvrtc} for sm_{architecture}");
        let info = DeviceInfo { name, memory, shape: Shape { lanes: 32, processors }, compiler };

        let (mut handle, mut stream) = (ptr::null_mut(), ptr::null_mut());
        // SAFETY: the output is valid.
        unsafe { call!(api, cuDevicePrimaryCtxRetain(&mut handle, device))? };
        let context = Arc::new(Context { api, device, handle });
        let (api, flags) = (context.enter()?, CUstream_flags::CU_STREAM_NON_BLOCKING as u32);
        // SAFETY: the output is valid.
        unsafe { call!(api, cuStreamCreate(&mut stream, flags))? };
        Ok(Self { context, stream, info, nvrtc, architecture })
    }

    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn compile(&self, program: &Program) -> Result<Vec<u8>> {
        let image = self.nvrtc.compile(&program.source, self.architecture);
        image.map_err(|log| Error::Compile { origin: program.origin, log })
    }

    unsafe fn load(&self, image: &[u8], entry: &str) -> Result<Function> {
        let api = self.context.enter()?;
        let name =
            CString::new(entry).map_err(|_| Error::Unsupported("a NUL in a kernel's name"))?;
        let mut module = ptr::null_mut();
        // SAFETY: the image is a whole cubin.
        unsafe { call!(api, cuModuleLoadData(&mut module, image.as_ptr().cast()))? };
        let mut function =
            Function { context: self.context.clone(), module, entry: ptr::null_mut() };
        // SAFETY: the module is loaded, and the name ends in a zero.
        unsafe { call!(api, cuModuleGetFunction(&mut function.entry, module, name.as_ptr()))? };
        Ok(function)
    }

    fn alloc(&self, bytes: usize, space: Space) -> Result<NonNull<u8>> {
        let api = self.context.enter()?;
        let (mut address, mut block) = (0, ptr::null_mut());
        match space {
            Space::Device => {
                // SAFETY: the output is valid.
                let status = unsafe { (api.cuMemAlloc_v2)(&mut address, bytes) };
                if status.is(CUresult::CUDA_ERROR_OUT_OF_MEMORY) {
                    let (mut free, mut total) = (0, 0);
                    // SAFETY: the outputs are valid.
                    unsafe { call!(api, cuMemGetInfo_v2(&mut free, &mut total))? };
                    return Err(Error::OutOfDeviceMemory { asked: bytes, free });
                }
                api.check("cuMemAlloc", status)?;
                block = ptr::without_provenance_mut(address as usize);
            }
            Space::Pinned => {
                // With unified addressing, the device reaches this memory at the host's address.
                let flags = sys::CU_MEMHOSTALLOC_PORTABLE | sys::CU_MEMHOSTALLOC_DEVICEMAP;
                // SAFETY: the output is valid.
                let status = unsafe { (api.cuMemHostAlloc)(&mut block, bytes, flags) };
                if !status.is(CUresult::CUDA_ERROR_OUT_OF_MEMORY) {
                    api.check("cuMemHostAlloc", status)?;
                }
            }
        }
        NonNull::new(block.cast()).ok_or(Error::OutOfHostMemory { asked: bytes })
    }

    unsafe fn free(&self, block: NonNull<u8>, _: usize, space: Space) {
        let Ok(api) = self.context.enter() else { return };
        // SAFETY: the caller's. Freeing fails only on a lost device, whose memory goes with it.
        _ = unsafe {
            match space {
                Space::Device => call!(api, cuMemFree_v2(block.addr().get() as u64)),
                Space::Pinned => call!(api, cuMemFreeHost(block.as_ptr().cast())),
            }
        };
    }

    unsafe fn copy(
        &self,
        to: *mut u8,
        from: *const u8,
        bytes: usize,
        way: Direction,
    ) -> Result<()> {
        let (api, stream) = (self.context.enter()?, self.stream);
        // SAFETY: the caller's.
        unsafe {
            match way {
                Direction::Up => {
                    call!(api, cuMemcpyHtoDAsync_v2(to as u64, from.cast(), bytes, stream))
                }
                Direction::Down => {
                    call!(api, cuMemcpyDtoHAsync_v2(to.cast(), from as u64, bytes, stream))
                }
            }
        }
    }

    unsafe fn zero(&self, block: *mut u8, bytes: usize) -> Result<()> {
        let api = self.context.enter()?;
        // SAFETY: the caller's.
        unsafe { call!(api, cuMemsetD8Async(block as u64, 0, bytes, self.stream)) }
    }

    unsafe fn launch(
        &self,
        function: &Function,
        blocks: u32,
        threads: u32,
        arguments: &[u8],
    ) -> Result<()> {
        let (api, mut len) = (self.context.enter()?, arguments.len());
        let mut extra: [*mut c_void; 5] = [
            ptr::without_provenance_mut(sys::CU_LAUNCH_PARAM_BUFFER_POINTER_AS_INT as usize),
            arguments.as_ptr().cast_mut().cast(),
            ptr::without_provenance_mut(sys::CU_LAUNCH_PARAM_BUFFER_SIZE_AS_INT as usize),
            (&raw mut len).cast(),
            ptr::without_provenance_mut(sys::CU_LAUNCH_PARAM_END_AS_INT as usize),
        ];
        let (entry, none, extra) = (function.entry, ptr::null_mut(), extra.as_mut_ptr());
        // SAFETY: the caller's. The driver copies the arguments before it returns.
        unsafe {
            call!(
                api,
                cuLaunchKernel(entry, blocks, 1, 1, threads, 1, 1, 0, self.stream, none, extra)
            )
        }
    }

    fn is_idle(&self) -> Result<bool> {
        let api = self.context.enter()?;
        // SAFETY: the stream is alive.
        match unsafe { (api.cuStreamQuery)(self.stream) } {
            status if status.is(CUresult::CUDA_ERROR_NOT_READY) => Ok(false),
            status => api.check("cuStreamQuery", status).map(|()| true),
        }
    }

    fn synchronize(&self) -> Result<()> {
        let api = self.context.enter()?;
        // SAFETY: the stream is alive.
        unsafe { call!(api, cuStreamSynchronize(self.stream)) }
    }
}

impl Drop for CudaDriver {
    fn drop(&mut self) {
        // SAFETY: the stream is alive, and is not used again.
        _ = self.context.enter().map(|api| unsafe { (api.cuStreamDestroy_v2)(self.stream) });
    }
}

impl Drop for Function {
    fn drop(&mut self) {
        // SAFETY: the module is loaded, and outlived its launches.
        _ = self.context.enter().map(|api| unsafe { (api.cuModuleUnload)(self.module) });
    }
}
