//! The storage of an array, and the state machine that keeps its two sides in step.
//!
//! Everything here rests on the borrows of [`Array`](crate::Array): a write, on either side, is
//! prepared under an exclusive borrow. So while the host side is stale nobody holds a slice of it,
//! and it can be replaced or overwritten through `&self`.

use std::{
    mem::ManuallyDrop,
    sync::atomic::{
        AtomicBool,
        Ordering::{Acquire, Relaxed, Release},
    },
};

use parking_lot::Mutex;

use crate::{Backend, Direction, Element, Result, Space, buffer::Buffer, order::Order};

/// What a borrower will do with the elements.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Access {
    Read,
    Write,
}

pub(crate) struct Mirror<T, B: Backend> {
    pub(crate) order: Order<B>,
    pub(crate) len: usize,
    storage: ManuallyDrop<Storage<T, B>>,
    queued: Queued,
}

impl<T, B: Backend> Drop for Mirror<T, B> {
    fn drop(&mut self) {
        // Memory that another queue may still be using is leaked, which takes a failed device.
        if self.order.come_home() {
            // SAFETY: it is not used again.
            unsafe { ManuallyDrop::drop(&mut self.storage) }
        }
    }
}

enum Storage<T, B: Backend> {
    /// One allocation that the host and kernels both address.
    Shared(HostMemory<T, B>),
    Mirrored(Mutex<Sides<T, B>>),
}

struct Sides<T, B: Backend> {
    host: Option<HostMemory<T, B>>,
    device: Option<Buffer<T, B>>,
    current: Current,
}

/// The sides that hold the latest values. A current side is allocated.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Current {
    Host,
    Device,
    Both,
}

enum HostMemory<T, B: Backend> {
    /// A user's vector. Pinning costs more than one slow copy, so it serves until a second is due.
    Vector {
        ptr: *mut T,
        _owner: Vec<T>,
    },
    Buffer(Buffer<T, B>),
}

// SAFETY: `ptr` points into `_owner`, and is as thread-safe as it.
unsafe impl<T: Send, B: Backend> Send for HostMemory<T, B> {}
// SAFETY: as above.
unsafe impl<T: Sync, B: Backend> Sync for HostMemory<T, B> {}

impl<T: Element, B: Backend> HostMemory<T, B> {
    fn ptr(&self) -> *mut T {
        match self {
            Self::Vector { ptr, .. } => *ptr,
            Self::Buffer(buffer) => buffer.ptr(),
        }
    }
}

/// What work that may still be queued does with the host memory.
#[derive(Default)]
struct Queued {
    reads: AtomicBool,
    writes: AtomicBool,
}

impl Queued {
    fn add(&self, access: Access) {
        match access {
            Access::Read => self.reads.store(true, Relaxed),
            Access::Write => self.writes.store(true, Relaxed),
        }
    }

    /// Waits for the work that `access` on the host would race with.
    fn wait(&self, backend: &impl Backend, access: Access) -> Result<()> {
        // Readers leave `reads` alone: another thread may be about to queue a read.
        let exclusive = access == Access::Write;
        if self.writes.load(Acquire) || (exclusive && self.reads.load(Relaxed)) {
            backend.synchronize()?;
            self.writes.store(false, Release);
            if exclusive {
                self.reads.store(false, Relaxed);
            }
        }
        Ok(())
    }
}

impl<T: Element, B: Backend> Mirror<T, B> {
    fn new(backend: &B, len: usize, storage: Storage<T, B>) -> Self {
        let _ = const { T::TYPE };
        Self {
            order: Order::new(backend),
            len,
            storage: ManuallyDrop::new(storage),
            queued: Queued::default(),
        }
    }

    fn shared(backend: &B, len: usize, memory: HostMemory<T, B>) -> Self {
        Self::new(backend, len, Storage::Shared(memory))
    }

    fn mirrored(backend: &B, len: usize, sides: Sides<T, B>) -> Self {
        Self::new(backend, len, Storage::Mirrored(Mutex::new(sides)))
    }

    pub(crate) fn from_vec(backend: &B, mut values: Vec<T>) -> Self {
        let len = values.len();
        let memory = HostMemory::Vector { ptr: values.as_mut_ptr(), _owner: values };
        if B::UNIFIED || len == 0 {
            return Self::shared(backend, len, memory);
        }
        let sides = Sides { host: Some(memory), device: None, current: Current::Host };
        Self::mirrored(backend, len, sides)
    }

    pub(crate) fn zeros(backend: &B, len: usize) -> Result<Self> {
        if len == 0 {
            return Ok(Self::from_vec(backend, Vec::new()));
        }
        let buffer = Buffer::<T, B>::new(backend, len, Space::Device)?;
        // SAFETY: this is the whole of a new device block.
        unsafe { backend.zero(buffer.ptr().cast(), len * size_of::<T>())? };
        if B::UNIFIED {
            return Ok(Self::shared(backend, len, HostMemory::Buffer(buffer)));
        }
        let sides = Sides { host: None, device: Some(buffer), current: Current::Device };
        Ok(Self::mirrored(backend, len, sides))
    }

    pub(crate) fn pinned(backend: &B, len: usize) -> Result<Self> {
        let buffer = Buffer::<T, B>::new(backend, len, Space::Pinned)?;
        // SAFETY: this is the whole of a new block of host memory.
        unsafe { buffer.ptr().write_bytes(0, len) };
        Ok(Self::shared(backend, len, HostMemory::Buffer(buffer)))
    }

    /// The address at which work queued on `queue` from now on finds the latest values.
    ///
    /// # Safety
    ///
    /// For [`Access::Write`], the caller has the array borrowed exclusively.
    #[inline]
    pub(crate) unsafe fn on_device(&self, queue: &B, access: Access) -> Result<*mut T> {
        match &*self.storage {
            Storage::Shared(memory) => {
                if !B::UNIFIED && self.len > 0 {
                    self.order.enter(queue, access)?;
                    self.queued.add(access);
                }
                Ok(memory.ptr())
            }
            Storage::Mirrored(sides) => {
                let mut sides = sides.lock();
                if sides.current == Current::Host {
                    self.upload(&mut sides)?;
                }
                self.order.enter(queue, access)?;
                if access == Access::Write {
                    sides.current = Current::Device;
                }
                Ok(sides.device_ptr())
            }
        }
    }

    /// The address at which the host finds the latest values, now.
    ///
    /// # Safety
    ///
    /// For [`Access::Write`], the caller has the array borrowed exclusively.
    #[inline]
    pub(crate) unsafe fn on_host(&self, access: Access) -> Result<*mut T> {
        match &*self.storage {
            Storage::Shared(memory) => {
                self.order.enter(&self.order.home, access)?;
                self.queued.wait(&self.order.home, access)?;
                Ok(memory.ptr())
            }
            Storage::Mirrored(sides) => {
                let mut sides = sides.lock();
                if sides.current == Current::Device {
                    self.download(&mut sides)?;
                }
                if access == Access::Write {
                    self.queued.wait(&self.order.home, access)?;
                    if sides.device.is_some() {
                        self.pin(&mut sides)?;
                    }
                    sides.current = Current::Host;
                }
                Ok(sides.host_ptr())
            }
        }
    }

    #[cold]
    fn upload(&self, sides: &mut Sides<T, B>) -> Result<()> {
        if sides.device.is_none() {
            sides.device = Some(Buffer::new(&self.order.home, self.len, Space::Device)?);
        }
        self.order.enter(&self.order.home, Access::Write)?;
        // SAFETY: both sides are allocated. A pinned source is guarded by `queued` and freed in
        // queue order, and for a vector we wait below.
        unsafe { self.copy(sides.device_ptr(), sides.host_ptr(), Direction::Up)? };
        self.queued.add(Access::Read);
        if !sides.is_pinned() {
            self.order.home.synchronize()?;
        }
        sides.current = Current::Both;
        Ok(())
    }

    #[cold]
    fn download(&self, sides: &mut Sides<T, B>) -> Result<()> {
        self.pin(sides)?;
        self.order.enter(&self.order.home, Access::Read)?;
        // SAFETY: both sides are allocated, nobody holds the stale host side, and we wait below.
        unsafe { self.copy(sides.host_ptr(), sides.device_ptr(), Direction::Down)? };
        self.order.home.synchronize()?;
        sides.current = Current::Both;
        Ok(())
    }

    /// Makes the host side pinned memory. Nobody may hold a slice of it.
    fn pin(&self, sides: &mut Sides<T, B>) -> Result<()> {
        if !sides.is_pinned() {
            let pinned = Buffer::<T, B>::new(&self.order.home, self.len, Space::Pinned)?;
            if sides.current != Current::Device {
                // SAFETY: two distinct host blocks of `len` elements, of which the source is current.
                unsafe { pinned.ptr().copy_from_nonoverlapping(sides.host_ptr(), self.len) };
            }
            sides.host = Some(HostMemory::Buffer(pinned));
        }
        Ok(())
    }

    /// # Safety
    ///
    /// That of [`Backend::copy`], for the whole array.
    unsafe fn copy(&self, to: *mut T, from: *const T, direction: Direction) -> Result<()> {
        // SAFETY: the caller's.
        unsafe {
            self.order.home.copy(to.cast(), from.cast(), self.len * size_of::<T>(), direction)
        }
    }
}

impl<T: Element, B: Backend> Sides<T, B> {
    fn is_pinned(&self) -> bool {
        matches!(self.host, Some(HostMemory::Buffer(_)))
    }

    fn host_ptr(&self) -> *mut T {
        self.host.as_ref().expect("the host side is allocated").ptr()
    }

    fn device_ptr(&self) -> *mut T {
        self.device.as_ref().expect("the device side is allocated").ptr()
    }
}
