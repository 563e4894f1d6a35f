//! What a vendor supplies.

use std::ptr::NonNull;

use aureole_memory_core::{Direction, Program, Result, Shape, Space};

/// The facts about a device that do not change.
#[derive(Clone, Debug)]
pub struct DeviceInfo {
    /// The product's name.
    pub name: String,
    /// Its memory, in bytes.
    pub memory: usize,
    /// Its lanes and multiprocessors.
    pub shape: Shape,
    /// The compiler, its version and its target. Devices that agree on it share compiled kernels.
    pub compiler: String,
}

/// One ordered stream on one device, and the compiler for it. Each method is a call or two into the
/// vendor's library.
///
/// # Safety
///
/// Every method does what its documentation says, from whichever thread it is called.
pub unsafe trait Driver: Send + Sync + Sized + 'static {
    /// A loaded entry point, which keeps its code loaded until it is dropped.
    type Function: Send;

    /// Opens a new stream on the device with this number.
    fn open(ordinal: usize) -> Result<Self>;

    /// Describes the device.
    fn info(&self) -> &DeviceInfo;

    /// Compiles a program, after the definitions that `runtime.cuh` asks for. Floating-point
    /// operations are rounded one by one, with no contraction and no flushing to zero.
    fn compile(&self, program: &Program) -> Result<Vec<u8>>;

    /// Loads an entry point.
    ///
    /// # Safety
    ///
    /// `image` came from [`compile`](Self::compile), for the same [`DeviceInfo::compiler`].
    unsafe fn load(&self, image: &[u8], entry: &str) -> Result<Self::Function>;

    /// Allocates at least one byte, aligned as a backend must. Pinned memory is mapped, at the same
    /// address on both sides. Running out is `OutOfDeviceMemory` or `OutOfHostMemory`.
    fn alloc(&self, bytes: usize, space: Space) -> Result<NonNull<u8>>;

    /// Releases a block at once.
    ///
    /// # Safety
    ///
    /// It came from [`alloc`](Self::alloc) with these arguments, and no work uses it.
    unsafe fn free(&self, block: NonNull<u8>, bytes: usize, space: Space);

    /// Queues a copy.
    ///
    /// # Safety
    ///
    /// That of [`Backend::copy`](aureole_memory_core::Backend::copy).
    unsafe fn copy(&self, to: *mut u8, from: *const u8, bytes: usize, way: Direction)
    -> Result<()>;

    /// Queues the zeroing of device memory.
    ///
    /// # Safety
    ///
    /// The range lies in a live device block.
    unsafe fn zero(&self, block: *mut u8, bytes: usize) -> Result<()>;

    /// Queues a launch. `arguments` holds each parameter at its C alignment.
    ///
    /// # Safety
    ///
    /// The program is sound on this grid with these arguments, and `function` outlives the launch.
    unsafe fn launch(
        &self,
        function: &Self::Function,
        blocks: u32,
        threads: u32,
        arguments: &[u8],
    ) -> Result<()>;

    /// Whether all queued work is over. A failed device is an error.
    fn is_idle(&self) -> Result<bool>;

    /// Waits for all queued work.
    fn synchronize(&self) -> Result<()>;
}
