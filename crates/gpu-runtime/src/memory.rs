//! The pooled memory of one queue.

use std::{
    any::TypeId,
    ptr::NonNull,
    sync::{Arc, Weak},
};

use aureole_memory_core::{
    Error, Event, Idle, POISON, Pool, Result, Space,
    profile::{Activity, hooks::Span},
};
use parking_lot::Mutex;

use crate::{Driver, stream::Stream};

/// The share of a device's memory that a queue keeps idle, at first. The rest is left for other
/// libraries and processes, whose running out cannot be seen from here.
const DEVICE_SHARE: usize = 4;
/// Pinned pages are taken from the whole system, so few are kept.
const PINNED_BYTES: usize = 2 << 30;

/// The pools of every queue in the process.
static ALL: Mutex<Vec<Weak<dyn Holder>>> = Mutex::new(Vec::new());

/// The bytes that a queue has from its driver, in one memory space.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PoolUsage {
    /// Those that arrays are using.
    pub in_use: usize,
    /// Those that are kept for reuse.
    pub idle: usize,
    /// The most that are kept.
    pub limit: usize,
}

pub(crate) struct Memory<D: Driver> {
    stream: Arc<Stream<D>>,
    /// By `Space`.
    pools: [Mutex<Books>; 2],
}

struct Books {
    idle: Pool,
    in_use: usize,
    limit: usize,
}

impl<D: Driver> Memory<D> {
    pub(crate) fn new(stream: Arc<Stream<D>>) -> Arc<Self> {
        let pools = [stream.driver.info().memory / DEVICE_SHARE, PINNED_BYTES]
            .map(|limit| Mutex::new(Books { idle: Pool::default(), in_use: 0, limit }));
        let (memory, mut all) = (Arc::new(Self { stream, pools }), ALL.lock());
        all.retain(|other| other.strong_count() > 0);
        all.push(Arc::downgrade(&memory) as _);
        memory
    }

    #[inline]
    pub(crate) fn alloc(&self, bytes: usize, space: Space) -> Result<NonNull<u8>> {
        let (class, mut books) = (Pool::class_of(bytes), self.pools[space as usize].lock());
        let Idle { start, ready, .. } = match books.idle.take(bytes) {
            Some(block) => block,
            None => {
                drop(books);
                let start = from_driver(&self.stream.driver, bytes, class, space)?;
                books = self.pools[space as usize].lock();
                Idle { start, bytes: class, ready: Event::default() }
            }
        };
        books.in_use += class;
        drop(books);
        // SAFETY: the block is this long, and is ours until it is returned or freed.
        unsafe {
            let prepared = ready.wait().and_then(|()| self.poison(start.as_ptr(), bytes, space));
            prepared.map(|()| start).inspect_err(|_| self.free(start, bytes, space))
        }
    }

    /// # Safety
    ///
    /// This is a block that is ready for its next user.
    #[inline]
    unsafe fn poison(&self, block: *mut u8, bytes: usize, space: Space) -> Result<()> {
        // SAFETY: the caller's.
        unsafe {
            match space {
                _ if !cfg!(debug_assertions) || bytes == 0 => {}
                Space::Device => self.stream.flushed()?.set_bytes(block, POISON, bytes)?,
                Space::Pinned => block.write_bytes(POISON, bytes),
            }
        }
        Ok(())
    }

    /// # Safety
    ///
    /// That of [`Backend::free`](aureole_memory_core::Backend::free).
    #[inline]
    pub(crate) unsafe fn free(&self, start: NonNull<u8>, bytes: usize, space: Space) {
        // A device block's next user is later in the queue. The host can write a pinned one at once.
        let ready = match space {
            Space::Device => Ok(Event::default()),
            Space::Pinned => {
                self.stream.record_event().inspect_err(|_| _ = self.stream.synchronize())
            }
        };
        // SAFETY: the caller's.
        unsafe { self.keep(start, bytes, space, ready.unwrap_or_default()) }
    }

    /// # Safety
    ///
    /// That of [`free`](Self::free), and the block's next user need wait only for `ready`.
    #[inline]
    pub(crate) unsafe fn keep(&self, start: NonNull<u8>, bytes: usize, space: Space, ready: Event) {
        let block = Idle { start, bytes: Pool::class_of(bytes), ready };
        let mut books = self.pools[space as usize].lock();
        books.in_use -= block.bytes;
        if block.bytes > books.limit {
            return self.release(block, space);
        }
        books.idle.put(block);
        let limit = books.limit;
        self.shrink(&mut books, limit, space);
    }

    #[inline]
    fn shrink(&self, books: &mut Books, to: usize, space: Space) {
        books.idle.shrink(to).for_each(|block| self.release(block, space));
    }

    #[cold]
    fn release(&self, block: Idle, space: Space) {
        // Whatever the outcome, no earlier work runs after this.
        _ = self.stream.synchronize();
        // SAFETY: the driver allocated it at this size, and only earlier work could use it.
        unsafe { self.stream.driver.free(block.start, block.bytes, space) }
    }

    pub(crate) fn trim(&self, space: Space) {
        self.shrink(&mut self.pools[space as usize].lock(), 0, space);
    }

    pub(crate) fn set_limit(&self, space: Space, limit: usize) {
        let mut books = self.pools[space as usize].lock();
        books.limit = limit;
        self.shrink(&mut books, limit, space);
    }

    pub(crate) fn usage(&self, space: Space) -> PoolUsage {
        let books = self.pools[space as usize].lock();
        PoolUsage { in_use: books.in_use, idle: books.idle.bytes(), limit: books.limit }
    }
}

impl<D: Driver> Drop for Memory<D> {
    fn drop(&mut self) {
        self.trim(Space::Device);
        self.trim(Space::Pinned);
    }
}

/// A [`Memory`] of any driver.
trait Holder: Send + Sync {
    /// Its type of driver, and its device's number.
    fn device(&self) -> (TypeId, usize);
    fn trim(&self, space: Space);
    fn usage(&self, space: Space) -> PoolUsage;
}

impl<D: Driver> Holder for Memory<D> {
    fn device(&self) -> (TypeId, usize) {
        (TypeId::of::<D>(), self.stream.driver.info().ordinal)
    }

    fn trim(&self, space: Space) {
        self.trim(space);
    }

    fn usage(&self, space: Space) -> PoolUsage {
        self.usage(space)
    }
}

/// Allocates `bytes` for a request of `asked`. Before it reports running out, it has every pool that
/// draws on the same memory give back what it keeps, so the caller must have locked none.
#[cold]
pub(crate) fn from_driver<D: Driver>(
    driver: &D,
    asked: usize,
    bytes: usize,
    space: Space,
) -> Result<NonNull<u8>> {
    let mut span = Span::open(Activity::DriverAllocation, space.name(), bytes);
    let mut outcome = driver.alloc(bytes, space);
    if let Err(Error::OutOfDeviceMemory { .. } | Error::OutOfPinnedMemory { .. }) = outcome {
        let mut rivals: Vec<_> = ALL.lock().iter().filter_map(Weak::upgrade).collect();
        rivals.retain(|rival| {
            let (of, ordinal) = rival.device();
            of == TypeId::of::<D>() && (space == Space::Pinned || ordinal == driver.info().ordinal)
        });
        if space == Space::Pinned || bytes <= driver.info().memory {
            rivals.iter().for_each(|rival| rival.trim(space));
            outcome = driver.alloc(bytes, space);
        }
        let held = rivals.iter().map(|rival| rival.usage(space).in_use).sum();
        outcome = outcome.map_err(|error| match error {
            Error::OutOfDeviceMemory { free, .. } => Error::OutOfDeviceMemory { asked, free, held },
            Error::OutOfPinnedMemory { .. } => Error::OutOfPinnedMemory { asked, held },
            other => other,
        });
    }
    outcome.inspect(|_| span.close())
}
