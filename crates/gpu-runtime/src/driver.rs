//! What a vendor supplies.

use std::{ffi::c_void, ptr::NonNull, time::Duration};

use aureole_memory_core::{Direction, GpuVendor, Imported, Marker, Result, Shape, Space};

/// A device that this process can see.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Device {
    /// The product's name.
    pub name: String,
    /// Its memory, in bytes.
    pub memory: usize,
}

/// The facts about an open device that do not change.
#[derive(Clone, Debug)]
pub struct DeviceInfo {
    /// Its position among those that this process can see.
    pub ordinal: usize,
    /// Its address on the PCI bus, which is the same in every process.
    pub address: String,
    /// The product's name.
    pub name: String,
    /// Its memory, in bytes.
    pub memory: usize,
    /// Its lanes and multiprocessors.
    pub shape: Shape,
    /// The vendor's library and its version.
    pub driver: String,
    /// The compiler, its version and its target.
    pub compiler: String,
}

/// The size of a launch.
#[derive(Clone, Copy, Debug)]
pub struct Geometry {
    /// Blocks in each dimension of the grid.
    pub blocks: [u32; 3],
    /// Threads in each dimension of a block.
    pub threads: [u32; 3],
    /// Bytes of `extern __shared__` memory in a block.
    pub shared_bytes: u32,
}

impl Geometry {
    /// One dimension, and no dynamic shared memory.
    pub fn linear(blocks: u32, threads: u32) -> Self {
        Self { blocks: [blocks, 1, 1], threads: [threads, 1, 1], shared_bytes: 0 }
    }
}

/// One launch. `arguments` holds each parameter at its C alignment.
#[allow(missing_docs)]
pub struct Call<'a, D: Driver> {
    pub function: &'a D::Function,
    pub geometry: Geometry,
    pub arguments: &'a [u8],
}

/// One ordered stream on one device, and the compiler for it. Each method is a call or two into the
/// vendor's library.
///
/// # Safety
///
/// Every method does what its documentation says, from whichever thread it is called.
pub unsafe trait Driver: Send + Sync + Sized + 'static {
    /// A loaded entry point, which keeps its code loaded until it is dropped.
    type Function: Send + Sync;
    /// A point in a stream.
    type Event: Marker;
    /// A sequence of launches that is ready to be replayed.
    type Graph: Send;

    /// Whose GPUs it drives.
    const VENDOR: Option<GpuVendor> = None;

    /// Lists the devices, without opening any.
    fn devices() -> Result<Vec<Device>>;

    /// Opens a new stream on the device with this number.
    fn open(ordinal: usize) -> Result<Self>;

    /// Describes the device.
    fn info(&self) -> &DeviceInfo;

    /// Everything but the source that decides what [`compile`](Self::compile) gives: the compiler's
    /// version, its options, the driver's own definitions, and the card.
    fn fingerprint(&self) -> &str;

    /// Compiles source, after the definitions that `runtime.cuh` asks for. Floating-point operations
    /// are rounded one by one, with no contraction and no flushing to zero. The error is the log.
    fn compile(&self, source: &str, entry: &str) -> Result<Vec<u8>, String>;

    /// Loads an entry point.
    ///
    /// # Safety
    ///
    /// `image` came from [`compile`](Self::compile), for the same entry and fingerprint.
    unsafe fn load(&self, image: &[u8], entry: &str) -> Result<Self::Function>;

    /// Allocates at least one byte, aligned as a backend must. Pinned memory is mapped, at the same
    /// address on both sides. Running out is `OutOfDeviceMemory` or `OutOfPinnedMemory`, with nothing
    /// `held`.
    fn alloc(&self, bytes: usize, space: Space) -> Result<NonNull<u8>>;

    /// Releases a block at once.
    ///
    /// # Safety
    ///
    /// It came from [`alloc`](Self::alloc) with these arguments, and no work uses it.
    unsafe fn free(&self, block: NonNull<u8>, bytes: usize, space: Space);

    /// Pins pages of host memory where they lie.
    ///
    /// # Safety
    ///
    /// That of [`Backend::pin`](aureole_memory_core::Backend::pin).
    unsafe fn pin(&self, first: *mut u8, bytes: usize) -> Result<()>;

    /// Undoes [`pin`](Self::pin).
    ///
    /// # Safety
    ///
    /// That of [`Backend::unpin`](aureole_memory_core::Backend::unpin).
    unsafe fn unpin(&self, first: *mut u8);

    /// A handle by which another process can open a block, if the driver has those.
    ///
    /// # Safety
    ///
    /// The block came from [`alloc`](Self::alloc), in [`Space::Device`].
    unsafe fn export(&self, _block: NonNull<u8>) -> Option<[u64; 8]> {
        None
    }

    /// Opens another process's block, if this device can reach it.
    ///
    /// # Safety
    ///
    /// That of [`Backend::import`](aureole_memory_core::Backend::import), for a handle from
    /// [`export`](Self::export).
    unsafe fn import(&self, _handle: [u64; 8]) -> Option<Imported> {
        None
    }

    /// Queues a copy.
    ///
    /// # Safety
    ///
    /// That of [`Backend::copy`](aureole_memory_core::Backend::copy).
    unsafe fn copy(&self, to: *mut u8, from: *const u8, bytes: usize, way: Direction)
    -> Result<()>;

    /// Queues the filling of device memory with one byte.
    ///
    /// # Safety
    ///
    /// The range lies in a live device block.
    unsafe fn set_bytes(&self, block: *mut u8, byte: u8, bytes: usize) -> Result<()>;

    /// Queues a launch.
    ///
    /// # Safety
    ///
    /// The program is sound on this grid with these arguments, and its function outlives the launch.
    unsafe fn launch(&self, call: Call<'_, Self>) -> Result<()>;

    /// Makes a graph that launches these in order, if the device has graphs. Nothing runs.
    ///
    /// # Safety
    ///
    /// The functions outlive the graph, and the arguments fit their parameters.
    unsafe fn record<'a>(
        &self,
        calls: impl Iterator<Item = Call<'a, Self>>,
    ) -> Result<Option<Self::Graph>>;

    /// Queues a graph.
    ///
    /// # Safety
    ///
    /// That of [`launch`](Self::launch), for each of its launches. The graph outlives them.
    unsafe fn replay(&self, graph: &Self::Graph) -> Result<()>;

    /// Makes an event. If it is `timed`, the device notes when it is reached.
    fn new_event(&self, timed: bool) -> Result<Self::Event>;

    /// Moves an event of this stream to the end of the work that has been queued so far. A stream
    /// that was made to wait for it still waits for its old place.
    fn record_event(&self, event: &mut Self::Event) -> Result<()>;

    /// The time between two timed events of one stream, which have both been passed.
    fn elapsed(earlier: &Self::Event, later: &Self::Event) -> Result<Duration>;

    /// Makes the work that is queued from now on start after an event of any stream.
    fn wait_event(&self, event: &Self::Event) -> Result<()>;

    /// Makes the device current on this thread, and returns the vendor's handle of the stream.
    fn raw_stream(&self) -> Result<*mut c_void>;

    /// Whether all queued work is over. A failed device is an error.
    fn is_idle(&self) -> Result<bool>;

    /// Waits for all queued work.
    fn synchronize(&self) -> Result<()>;
}
