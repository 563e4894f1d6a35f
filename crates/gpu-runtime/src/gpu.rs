//! The backend.

use std::{
    any::type_name,
    fmt,
    hash::BuildHasher,
    ptr::{self, NonNull},
    sync::Arc,
};

use aureole_memory_core::{
    Backend, Direction, Event, Exported, Form, GpuVendor, Imported, Launch, Node, Result, Shape,
    Space, Task,
    profile::hooks::{self, Timestamp},
};
use parking_lot::Mutex;
use rustc_hash::FxBuildHasher;

use crate::{
    Device, DeviceInfo, Driver, PoolUsage, launcher::Launcher, memory::Memory, stream::Stream,
};

/// One ordered queue on a GPU. A clone is another handle on the same queue.
///
/// The queues that [`new_queue`](Backend::new_queue) makes from it share its arrays, and its faults:
/// the next call that waits for any of them reports a fault, on whichever thread. So each rank should
/// [`open`](Self::open) the device for itself.
pub struct Gpu<D: Driver>(Arc<Queue<D>>);

struct Queue<D: Driver> {
    memory: Arc<Memory<D>>,
    launcher: Arc<Launcher<D>>,
    family: Arc<Mutex<Vec<Arc<Launcher<D>>>>>,
}

impl<D: Driver> Drop for Queue<D> {
    /// A launcher that only the family holds is idle.
    fn drop(&mut self) {
        _ = self.launcher.stream.synchronize();
        hooks::settle();
    }
}

impl<D: Driver> Gpu<D> {
    /// The devices that this process can see. None of them is opened.
    pub fn devices() -> Result<Vec<Device>> {
        D::devices()
    }

    /// A new queue on this process's device: the first, unless `mpirun`, `mpiexec` or `srun` has
    /// [given it a place](Node::from_env) among several on its node.
    pub fn new() -> Result<Self> {
        Self::for_node(Node::from_env()?)
    }

    /// A new queue on [the device of a rank](Node::device), such as `comm.node()`.
    pub fn for_node(node: Node) -> Result<Self> {
        Self::open(node.device(D::devices()?.len())?)
    }

    /// A new queue on the device with this number.
    pub fn open(ordinal: usize) -> Result<Self> {
        hooks::start()?;
        Self::join(ordinal, Arc::default())
    }

    fn join(ordinal: usize, family: Arc<Mutex<Vec<Arc<Launcher<D>>>>>) -> Result<Self> {
        let launcher = Arc::new(Launcher::new(D::open(ordinal)?)?);
        let memory = Memory::new(launcher.stream.clone());
        family.lock().push(launcher.clone());
        Ok(Self(Arc::new(Queue { memory, launcher, family })))
    }

    /// How much memory this queue's arrays use, and how much it keeps for reuse.
    pub fn pool_usage(&self, space: Space) -> PoolUsage {
        self.0.memory.usage(space)
    }

    /// Sets the most bytes that this queue keeps for reuse. At first it is a quarter of the device's
    /// memory, and 2 GiB of pinned memory.
    pub fn set_pool_limit(&self, space: Space, bytes: usize) {
        self.0.memory.set_limit(space, bytes);
    }

    /// Describes the device.
    pub fn info(&self) -> &DeviceInfo {
        self.stream().driver.info()
    }

    /// How many sequences this queue has replayed as graphs. If it stays at 0, the launches in
    /// [`record`](aureole_memory_core::Record::record) differ from one call to the next, or the
    /// profile is timing them one by one.
    pub fn replays(&self) -> usize {
        self.stream().replays()
    }

    pub(crate) fn stream(&self) -> &Stream<D> {
        &self.0.launcher.stream
    }

    /// A result may stem from the work of any queue in the family, so any of their faults spoils it.
    fn take_fault(&self) -> Result<()> {
        let mut outcome = Ok(());
        self.0.family.lock().retain(|launcher| {
            let is_in_use = Arc::strong_count(launcher) > 1;
            if outcome.is_ok() {
                outcome = launcher.take_fault();
            }
            is_in_use || outcome.is_err()
        });
        outcome
    }
}

// SAFETY: all work goes to one ordered stream of a sound driver, and `Memory` orders reuse after it.
unsafe impl<D: Driver> Backend for Gpu<D> {
    const FORM: Form = Form::Device;

    fn alloc(&self, bytes: usize, space: Space) -> Result<NonNull<u8>> {
        self.0.memory.alloc(bytes, space)
    }

    unsafe fn free(&self, block: NonNull<u8>, bytes: usize, space: Space) {
        // SAFETY: the caller's.
        unsafe { self.0.memory.free(block, bytes, space) }
    }

    unsafe fn free_idle(&self, block: NonNull<u8>, bytes: usize, space: Space) {
        // SAFETY: the caller's.
        unsafe { self.0.memory.keep(block, bytes, space, Event::default()) }
    }

    unsafe fn copy(
        &self,
        to: *mut u8,
        from: *const u8,
        bytes: usize,
        way: Direction,
    ) -> Result<()> {
        // SAFETY: the caller's.
        unsafe { self.stream().flushed()?.copy(to, from, bytes, way) }
    }

    #[inline]
    unsafe fn launch(&self, launch: Launch<'_, impl Task>) -> Result<()> {
        let task = launch.device()?;
        let waits = !task.reply.is_empty();
        // SAFETY: the caller's.
        unsafe { self.0.launcher.launch(task)? };
        if waits { self.take_fault() } else { Ok(()) }
    }

    fn synchronize(&self) -> Result<()> {
        self.stream().synchronize()?;
        self.take_fault()
    }

    fn synchronize_to(&self, event: &Event) -> Result<()> {
        event.wait()?;
        self.take_fault()
    }

    unsafe fn set_bytes(&self, block: *mut u8, byte: u8, bytes: usize) -> Result<()> {
        // SAFETY: the caller's.
        unsafe { self.stream().flushed()?.set_bytes(block, byte, bytes) }
    }

    unsafe fn pin(&self, first: *mut u8, bytes: usize) -> bool {
        // SAFETY: the caller's.
        unsafe { self.stream().driver.pin(first, bytes).is_ok() }
    }

    unsafe fn unpin(&self, first: *mut u8) {
        // SAFETY: the caller's.
        unsafe { self.stream().driver.unpin(first) }
    }

    fn trim(&self) {
        self.0.memory.trim(Space::Device);
        self.0.memory.trim(Space::Pinned);
    }

    fn new_queue(&self) -> Result<Self> {
        Self::join(self.info().ordinal, self.0.family.clone())
    }

    fn shares_memory_with(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0.family, &other.0.family)
    }

    fn is_same_queue(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    fn record_event(&self) -> Result<Event> {
        self.stream().record_event()
    }

    fn timestamp(&self) -> Result<Option<Arc<dyn Timestamp>>> {
        self.stream().timestamp()
    }

    fn wait_event(&self, event: &Event) -> Result<()> {
        match event.marker() {
            Some(event) => self.stream().flushed()?.wait_event(event),
            None => event.wait(),
        }
    }

    fn begin_recording(&self) {
        self.stream().begin_recording();
    }

    fn flush(&self) -> Result<()> {
        self.stream().confirm()
    }

    fn end_recording(&self) -> Result<()> {
        self.stream().end_recording()
    }

    /// The words are the driver's type; then a handle and the device's place on the bus, or else the device's number
    /// and the address.
    unsafe fn export(&self, block: NonNull<u8>, to_other_process: bool) -> Option<Exported> {
        let mut words = [FxBuildHasher.hash_one(type_name::<D>()); 10];
        if to_other_process {
            // SAFETY: the caller's, and the pool gives out whole blocks of the driver's.
            words[1..9].copy_from_slice(&unsafe { self.stream().driver.export(block) }?);
            words[9] = FxBuildHasher.hash_one(&self.info().address);
        } else {
            (words[1], words[2]) =
                (self.info().ordinal as u64, block.as_ptr().expose_provenance() as u64);
        }
        Some(Exported(words))
    }

    unsafe fn import(&self, block: Exported, from_other_process: bool) -> Option<Imported> {
        let Exported([driver, handle @ .., device]) = block;
        match handle {
            _ if driver != FxBuildHasher.hash_one(type_name::<D>()) => None,
            _ if from_other_process => Some(Imported {
                takes_turns: device == FxBuildHasher.hash_one(&self.info().address),
                // SAFETY: the caller's.
                ..unsafe { self.stream().driver.import(handle) }?
            }),
            [ordinal, address, ..] if ordinal == self.info().ordinal as u64 => {
                let start = NonNull::new(ptr::with_exposed_provenance_mut(address as usize))?;
                Some(Imported { start, guard: None, takes_turns: false })
            }
            _ => None,
        }
    }

    fn gpu_vendor(&self) -> Option<GpuVendor> {
        D::VENDOR
    }

    fn shape(&self) -> Shape {
        self.info().shape
    }
}

impl<D: Driver> Clone for Gpu<D> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<D: Driver> fmt::Debug for Gpu<D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Gpu").field(self.info()).finish()
    }
}
