//! Work that Aureole did not write: a vendor's libraries, and a user's own device source.

use std::{cell::Cell, ffi::c_void, marker::PhantomData, panic::Location, sync::Arc};

use aureole_memory_core::{
    Arguments, Backend, Element, Error, Result, View, ViewMut,
    profile::{Activity, hooks::Span},
};

use crate::{Driver, Geometry, Gpu, programs};

/// A scope in which other code may queue work on Aureole's stream and arrays.
pub struct Interop<'a, D: Driver> {
    gpu: &'a Gpu<D>,
    stream: *mut c_void,
    /// Every array stays borrowed for the whole scope.
    borrows: PhantomData<Cell<&'a ()>>,
}

/// A `__global__` function of one's own, loaded on a queue.
pub struct ForeignKernel<D: Driver> {
    function: Arc<D::Function>,
    gpu: Gpu<D>,
}

/// An argument of a [`ForeignKernel`], which is any element.
pub trait Argument {
    /// Appends it.
    fn push(&self, arguments: &mut Arguments);
}

impl<T: Element> Argument for T {
    fn push(&self, arguments: &mut Arguments) {
        arguments.push(*self);
    }
}

impl<D: Driver> Gpu<D> {
    /// Lends the stream and arrays to `work`, for a library such as cuBLAS or for a
    /// [`ForeignKernel`]. What it queues on the stream is in order with Aureole's work before and
    /// after. The pointers may be used only on that stream, by work that is queued in the scope.
    ///
    /// ```
    /// use aureole_gpu_runtime::Geometry;
    /// use aureole_memory_core::Array;
    ///
    /// let gpu = aureole_backend_sim::Sim::<32>::new()?;
    /// let source = r#"extern "C" __global__ void scale(double* x, double a) { x[threadIdx.x] *= a; }"#;
    /// let (scale, mut x) = (gpu.compile(source, "scale")?, Array::from_vec(&gpu, vec![1.0, 2.0])?);
    /// gpu.interop(|scope| {
    ///     let x = scope.write(&mut x)?;
    ///     // SAFETY: each of the two threads has an element.
    ///     unsafe { scope.launch(&scale, Geometry::linear(1, 2), &[&x.addr(), &3.0]) }
    /// })?;
    /// assert_eq!(x.host()?, [3.0, 6.0]);
    /// # Ok::<(), aureole_memory_core::Error>(())
    /// ```
    pub fn interop<'a, T, E: From<Error>>(
        &'a self,
        work: impl FnOnce(&Interop<'a, D>) -> Result<T, E>,
    ) -> Result<T, E> {
        let _pause = self.stream().pause();
        let stream = self.stream().flushed()?.raw_stream()?;
        work(&Interop { gpu: self, stream, borrows: PhantomData })
    }

    /// Compiles CUDA or HIP source of one's own, with Aureole's options and caches. `entry` names an
    /// `extern "C" __global__` function in it.
    #[track_caller]
    pub fn compile(&self, source: &str, entry: &str) -> Result<ForeignKernel<D>> {
        if entry.is_empty() || !entry.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
            return Err(Error::Unsupported("an entry point whose name is not a C identifier"));
        }
        let function = programs::load(&self.stream().driver, source, entry, Location::caller())?;
        Ok(ForeignKernel { function, gpu: self.clone() })
    }
}

impl<'a, D: Driver> Interop<'a, D> {
    /// The `CUstream` or `hipStream_t`. Its device is current on this thread.
    pub fn stream(&self) -> *mut c_void {
        self.stream
    }

    /// The device address of elements to read. They are uploaded if need be.
    #[track_caller]
    pub fn read<T: Element>(&self, view: impl Into<View<'a, T, Gpu<D>>>) -> Result<*const T> {
        view.into().device_ptr(self.gpu, Location::caller())
    }

    /// The device address of elements to read and write.
    #[track_caller]
    pub fn write<T: Element>(&self, view: impl Into<ViewMut<'a, T, Gpu<D>>>) -> Result<*mut T> {
        view.into().into_device_ptr(self.gpu, false, Location::caller())
    }

    /// The device address of elements that will all be written before any is read. None is uploaded.
    #[track_caller]
    pub fn overwrite<T: Element>(&self, view: impl Into<ViewMut<'a, T, Gpu<D>>>) -> Result<*mut T> {
        view.into().into_device_ptr(self.gpu, true, Location::caller())
    }

    /// Queues a kernel that this queue compiled. A pointer is passed as its `addr()`.
    ///
    /// # Safety
    ///
    /// The arguments have the types of its parameters, and with them it is free of races and touches
    /// only what this scope has lent, leaving valid values there.
    #[track_caller]
    pub unsafe fn launch(
        &self,
        kernel: &ForeignKernel<D>,
        geometry: Geometry,
        arguments: &[&dyn Argument],
    ) -> Result<()> {
        if !kernel.gpu.is_same_queue(self.gpu) {
            return Err(Error::Unsupported("a foreign kernel on a queue that did not compile it"));
        }
        let mut packed = Arguments::default();
        arguments.iter().for_each(|argument| argument.push(&mut packed));
        let mut span = Span::open(Activity::Kernel, Location::caller(), 0);
        span.stamp(|| self.gpu.timestamp())?;
        // SAFETY: the caller's, and dropping the kernel waits for the launch.
        unsafe { self.gpu.stream().launch(&kernel.function, geometry, packed.bytes(), false)? };
        span.stamp(|| self.gpu.timestamp())?;
        span.close_launch(self.gpu)
    }
}

impl<D: Driver> Drop for ForeignKernel<D> {
    fn drop(&mut self) {
        _ = self.gpu.stream().synchronize();
    }
}
