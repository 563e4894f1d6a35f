//! One type for every backend of the device form, so that the tests are compiled once for all.

use std::{any::Any, ptr::NonNull, sync::Arc};

use aureole_memory_core::{
    Backend, DeviceTask, Direction, Event, Exported, Form, GpuVendor, Imported, Launch, Result,
    Shape, Space, Task, profile::hooks::Timestamp,
};

/// Passes every call on to a backend of the device form.
#[derive(Clone)]
pub struct AnyDevice(Arc<dyn Device>);

impl AnyDevice {
    /// Wraps a backend.
    pub fn new(backend: impl Backend) -> Self {
        Self(Arc::new(backend))
    }
}

macro_rules! forward {
    ($($($unsafe:ident)? = $name:ident($($argument:ident: $of:ty),*) -> $result:ty;)*) => {
        trait Device: Any + Send + Sync {
            $($($unsafe)? fn $name(&self, $($argument: $of),*) -> $result;)*
            unsafe fn launch_on_device(&self, task: DeviceTask<'_>) -> Result<()>;
            fn sibling(&self) -> Result<AnyDevice>;
            /// Whether it shares memory with the other, and whether it is the same queue.
            fn compare(&self, other: &dyn Any) -> [bool; 2];
        }

        impl<B: Backend> Device for B {
            $($($unsafe)? fn $name(&self, $($argument: $of),*) -> $result {
                $($unsafe)? { Backend::$name(self, $($argument),*) }
            })*

            unsafe fn launch_on_device(&self, task: DeviceTask<'_>) -> Result<()> {
                // SAFETY: the caller's.
                unsafe { self.launch(Launch::<()>::Device(task)) }
            }

            fn sibling(&self) -> Result<AnyDevice> {
                self.new_queue().map(AnyDevice::new)
            }

            fn compare(&self, other: &dyn Any) -> [bool; 2] {
                let compare = |other| [self.shares_memory_with(other), self.is_same_queue(other)];
                other.downcast_ref().map_or([false; 2], compare)
            }
        }

        // SAFETY: every call goes to a backend, with the caller's guarantees.
        unsafe impl Backend for AnyDevice {
            const FORM: Form = Form::Device;

            $($($unsafe)? fn $name(&self, $($argument: $of),*) -> $result {
                $($unsafe)? { Device::$name(&*self.0, $($argument),*) }
            })*

            unsafe fn launch(&self, launch: Launch<'_, impl Task>) -> Result<()> {
                // SAFETY: the caller's.
                unsafe { self.0.launch_on_device(launch.device()?) }
            }

            fn new_queue(&self) -> Result<Self> {
                self.0.sibling()
            }

            fn shares_memory_with(&self, other: &Self) -> bool {
                self.0.compare(&*other.0)[0]
            }

            fn is_same_queue(&self, other: &Self) -> bool {
                self.0.compare(&*other.0)[1]
            }
        }
    };
}

forward! {
    = alloc(bytes: usize, space: Space) -> Result<NonNull<u8>>;
    unsafe = free(block: NonNull<u8>, bytes: usize, space: Space) -> ();
    unsafe = free_idle(block: NonNull<u8>, bytes: usize, space: Space) -> ();
    unsafe = copy(to: *mut u8, from: *const u8, bytes: usize, way: Direction) -> Result<()>;
    unsafe = set_bytes(block: *mut u8, byte: u8, bytes: usize) -> Result<()>;
    unsafe = pin(first: *mut u8, bytes: usize) -> bool;
    unsafe = unpin(first: *mut u8) -> ();
    = trim() -> ();
    = synchronize_to(event: &Event) -> Result<()>;
    = timestamp() -> Result<Option<Arc<dyn Timestamp>>>;
    = flush() -> Result<()>;
    = synchronize() -> Result<()>;
    = record_event() -> Result<Event>;
    = wait_event(event: &Event) -> Result<()>;
    = begin_recording() -> ();
    = end_recording() -> Result<()>;
    unsafe = export(block: NonNull<u8>, to_other_process: bool) -> Option<Exported>;
    unsafe = import(block: Exported, from_other_process: bool) -> Option<Imported>;
    = gpu_vendor() -> Option<GpuVendor>;
    = shape() -> Shape;
}
