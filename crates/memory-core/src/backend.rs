//! The contract between Aureole and a device.

use std::{ptr::NonNull, sync::Arc};

use crate::{
    Event, Exported, GpuVendor, Imported, Launch, Result, Task, profile::hooks::Timestamp,
};

/// The alignment of every block from [`Backend::alloc`]: a cache line, or the widest vector.
pub const ALIGNMENT: usize = 64;

/// What a debug build fills fresh memory with: NaN as a float, and -1 or the greatest value as an
/// integer, which is out of bounds as an index.
pub const POISON: u8 = 0xff;

/// The form of work that a backend launches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// Compiled Rust, called on blocks of indices: [`Launch::Native`].
    Native,
    /// Device source with packed arguments: [`Launch::Device`].
    Device,
}

/// Where a block of memory lives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    /// Kernels can reach it. The host can only if the backend is [`UNIFIED`](Backend::UNIFIED).
    Device,
    /// Host memory that copies move at full speed. Kernels reach it at the same address, on every device of this
    /// backend's type and vendor in the process.
    Pinned,
}

impl Space {
    /// `device` or `pinned`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Device => "device",
            Self::Pinned => "pinned",
        }
    }
}

/// Which way a copy goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// From host memory, pinned or not, to [`Space::Device`].
    Up,
    /// From [`Space::Device`] to host memory, pinned or not.
    Down,
    /// From one range of [`Space::Device`] to another.
    Within,
}

/// How a device runs neighbouring indices, for sizing launches and laying out data.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    /// Indices that run in lockstep, and so should touch neighbouring addresses: 32 or 64 on a
    /// GPU, and 1 on a CPU.
    pub lanes: usize,
    /// The multiprocessors of a GPU, or the threads of a CPU backend.
    pub processors: usize,
}

/// A device with one ordered queue. A clone is another handle on the same queue.
///
/// The four required methods are enough for a synchronous backend in host memory:
///
/// ```
/// use aureole_memory_core::{Array, Backend, Direction, Launch, Result, Space, Task, heap};
/// use std::ptr::NonNull;
///
/// #[derive(Clone)]
/// struct Serial;
///
/// // SAFETY: each method does its work at once, in host memory.
/// unsafe impl Backend for Serial {
///     fn alloc(&self, bytes: usize, _: Space) -> Result<NonNull<u8>> {
///         heap::alloc(bytes)
///     }
///     unsafe fn free(&self, block: NonNull<u8>, bytes: usize, _: Space) {
///         unsafe { heap::free(block, bytes) }
///     }
///     unsafe fn copy(&self, to: *mut u8, from: *const u8, bytes: usize, _: Direction) -> Result<()> {
///         unsafe { to.copy_from_nonoverlapping(from, bytes) };
///         Ok(())
///     }
///     unsafe fn launch(&self, launch: Launch<'_, impl Task>) -> Result<()> {
///         let task = launch.native()?;
///         unsafe { task.run(0..task.units()) };
///         Ok(())
///     }
/// }
///
/// assert_eq!(Array::<u32, _>::zeros(&Serial, 3)?.host()?, [0, 0, 0]);
/// # Ok::<(), aureole_memory_core::Error>(())
/// ```
///
/// # Safety
///
/// Safe code relies on every method doing what its documentation says. Copies, launches and frees
/// take effect in the order of their calls, from whichever thread. They may still be pending when
/// the call returns, unless the backend is [`UNIFIED`](Self::UNIFIED).
///
/// Once a wait has returned, with any outcome, the work that it waited for touches no memory. If a
/// copy fails after its call has returned, every later wait for it fails.
pub unsafe trait Backend: Clone + Send + Sync + 'static {
    /// The form of work that [`launch`](Self::launch) is given.
    const FORM: Form = Form::Native;

    /// Whether kernels run in ordinary host memory, and all work is over when its call returns.
    /// Arrays then have one allocation and are never copied.
    const UNIFIED: bool = matches!(Self::FORM, Form::Native);

    /// Allocates `bytes` uninitialised bytes, aligned to [`ALIGNMENT`]. `bytes` may be 0.
    fn alloc(&self, bytes: usize, space: Space) -> Result<NonNull<u8>>;

    /// Frees a block. Work that is already queued can still use it.
    ///
    /// # Safety
    ///
    /// The block came from this queue's [`alloc`](Self::alloc), with the same `bytes` and `space`,
    /// and is not used again.
    unsafe fn free(&self, block: NonNull<u8>, bytes: usize, space: Space);

    /// Frees a block that can be reused at once.
    ///
    /// # Safety
    ///
    /// That of [`free`](Self::free), and no queued work uses the block.
    unsafe fn free_idle(&self, block: NonNull<u8>, bytes: usize, space: Space) {
        // SAFETY: the caller's.
        unsafe { self.free(block, bytes, space) }
    }

    /// Queues a copy.
    ///
    /// # Safety
    ///
    /// Both ranges are valid, are apart, and lie where `direction` says. Until the copy is over, the host does
    /// not write the source or touch the destination.
    unsafe fn copy(
        &self,
        to: *mut u8,
        from: *const u8,
        bytes: usize,
        direction: Direction,
    ) -> Result<()>;

    /// Launches work of this backend's [`FORM`](Self::FORM).
    ///
    /// A native task has had each of its units run exactly once when this returns. If a unit
    /// unwinds, the unwinding goes on in the caller once no unit is running.
    ///
    /// # Safety
    ///
    /// The work is free of races, and touches only memory that this queue's kernels can reach.
    unsafe fn launch(&self, launch: Launch<'_, impl Task>) -> Result<()>;

    /// Waits for all queued work. Reports the first fault of a kernel since the last report.
    fn synchronize(&self) -> Result<()> {
        Ok(())
    }

    /// Waits for the work before `event`, and reports a fault as [`synchronize`](Self::synchronize)
    /// does.
    fn synchronize_to(&self, event: &Event) -> Result<()> {
        event.wait()
    }

    /// Queues the filling of device memory with one byte. The default suits memory that the host can
    /// write, and a backend with any other kind must replace it.
    ///
    /// # Safety
    ///
    /// The range lies in a live [`Space::Device`] block of this queue.
    unsafe fn set_bytes(&self, block: *mut u8, byte: u8, bytes: usize) -> Result<()> {
        self.synchronize()?;
        // SAFETY: the range is valid, and no queued work is using it.
        unsafe { block.write_bytes(byte, bytes) };
        Ok(())
    }

    /// Pins whole pages of host memory where they lie, so that copies move them at full speed. Returns
    /// whether it has. No copy will reach across either end of them.
    ///
    /// # Safety
    ///
    /// The pages are writable, and stay allocated until they are [unpinned](Self::unpin).
    unsafe fn pin(&self, _first: *mut u8, _bytes: usize) -> bool {
        false
    }

    /// Undoes [`pin`](Self::pin).
    ///
    /// # Safety
    ///
    /// This queue pinned pages from this address on, and no copy uses them.
    unsafe fn unpin(&self, _first: *mut u8) {}

    /// Gives the memory that this queue keeps for reuse back to the system.
    fn trim(&self) {}

    /// Another queue on this device, whose work may overlap this one's. Either can use the other's
    /// arrays, which see to the ordering. The default has no overlap: it is this queue.
    fn new_queue(&self) -> Result<Self> {
        Ok(self.clone())
    }

    /// Whether this queue's kernels may use `other`'s arrays. The default suits synchronous
    /// backends in host memory, and any other must replace it.
    fn shares_memory_with(&self, _other: &Self) -> bool {
        true
    }

    /// Whether work on this queue and on `other`, which shares its memory, is in order as it is.
    fn is_same_queue(&self, _other: &Self) -> bool {
        true
    }

    /// Marks the end of the work that has been queued so far.
    fn record_event(&self) -> Result<Event> {
        self.synchronize().map(|()| Event::default())
    }

    /// Makes the work that is queued from now on start after `event`.
    fn wait_event(&self, event: &Event) -> Result<()> {
        event.wait()
    }

    /// Has the device note the time when it reaches this point, for the profile. With the default,
    /// work is timed on the host.
    fn timestamp(&self) -> Result<Option<Arc<dyn Timestamp>>> {
        Ok(None)
    }

    /// Lets launches be held back until [`end_recording`](Self::end_recording), or until any other
    /// call needs them. Calls nest. Programs use [`Record::record`](crate::Record::record).
    fn begin_recording(&self) {}

    /// Queues the launches that have been held back so far, and fails if any of them has been lost.
    fn flush(&self) -> Result<()> {
        Ok(())
    }

    /// Queues the launches that were held back, and reports any that could not be queued.
    fn end_recording(&self) -> Result<()> {
        Ok(())
    }

    /// Describes a block to another rank on this node, if its kernels may be able to write it.
    ///
    /// # Safety
    ///
    /// This is the start of a live [`Space::Device`] block of this queue.
    unsafe fn export(&self, _block: NonNull<u8>, _to_other_process: bool) -> Option<Exported> {
        None
    }

    /// Lets this queue use another rank's block, if it can. Within a process, [`wait_event`](Self::wait_event)
    /// then takes that rank's events.
    ///
    /// # Safety
    ///
    /// A backend of this type exported the block in the same way, and it stays allocated until the result has
    /// been dropped, by when no work uses it.
    unsafe fn import(&self, _block: Exported, _from_other_process: bool) -> Option<Imported> {
        None
    }

    /// Whose GPU this is, so that MPI can be asked whether it takes addresses of [`Space::Device`].
    fn gpu_vendor(&self) -> Option<GpuVendor> {
        None
    }

    /// How this device runs neighbouring indices.
    fn shape(&self) -> Shape {
        Shape { lanes: 1, processors: 1 }
    }
}

/// [`Backend::alloc`] and [`Backend::free`] on the global allocator.
pub mod heap {
    use std::{alloc::Layout, ptr::NonNull};

    use crate::{ALIGNMENT, Error, POISON, Result};

    fn layout(bytes: usize) -> Option<Layout> {
        Layout::from_size_align(bytes.max(1), ALIGNMENT).ok()
    }

    /// Allocates `bytes` uninitialised bytes, aligned to [`ALIGNMENT`]. A debug build fills them
    /// with [`POISON`].
    pub fn alloc(bytes: usize) -> Result<NonNull<u8>> {
        let block = layout(bytes)
            // SAFETY: the layout's size is not zero.
            .and_then(|layout| NonNull::new(unsafe { std::alloc::alloc(layout) }))
            .ok_or(Error::OutOfHostMemory { asked: bytes })?;
        if cfg!(debug_assertions) {
            // SAFETY: this is the whole of a new block.
            unsafe { block.write_bytes(POISON, bytes) };
        }
        Ok(block)
    }

    /// Frees a block.
    ///
    /// # Safety
    ///
    /// The block came from [`alloc`] with the same `bytes`, and is not used again.
    pub unsafe fn free(block: NonNull<u8>, bytes: usize) {
        // SAFETY: `alloc` succeeded, so it made this very layout.
        unsafe { std::alloc::dealloc(block.as_ptr(), layout(bytes).unwrap_unchecked()) }
    }
}
