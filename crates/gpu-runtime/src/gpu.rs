//! The backend.

use std::{
    array, fmt,
    ptr::NonNull,
    sync::{
        Arc,
        atomic::Ordering::{Acquire, Relaxed},
    },
};

use aureole_memory_core::{
    Backend, DeviceTask, Direction, Error, Fault, FaultKind, Form, Launch, Result, Shape, Space,
    Task, bytes_of,
};
use parking_lot::Mutex;
use smallvec::SmallVec;

use crate::{
    DeviceInfo, Driver,
    mailbox::{Mailbox, Mapped},
    memory::{Block, Memory},
    programs::Programs,
};

/// The words of the record that `au::report` writes.
const FAULT_WORDS: usize = 6;

/// One ordered queue on a GPU. A clone is another handle on the same queue.
///
/// A fault belongs to the queue: the next call that waits for it reports the fault, on whichever
/// thread. So give each rank a queue of its own.
pub struct Gpu<D: Driver>(Arc<Queue<D>>);

struct Queue<D: Driver> {
    driver: Arc<D>,
    /// Dropping these waits for the queue, so they stand before the programs that it may be running.
    fault_claimed: Block<D>,
    fault_record: Mapped<D>,
    memory: Mutex<Memory<D>>,
    launcher: Mutex<Launcher<D>>,
}

struct Launcher<D: Driver> {
    programs: Programs<D>,
    /// Shared by all launches, since they run in turn. It is zero between them.
    scratch: Option<Block<D>>,
    spare_mailboxes: Vec<Mailbox<D>>,
}

impl<D: Driver> Gpu<D> {
    /// A new queue on the first device.
    pub fn new() -> Result<Self> {
        Self::open(0)
    }

    /// A new queue on the device with this number.
    pub fn open(ordinal: usize) -> Result<Self> {
        let driver = Arc::new(D::open(ordinal)?);
        let launcher =
            Launcher { programs: Programs::new(), scratch: None, spare_mailboxes: Vec::new() };
        Ok(Self(Arc::new(Queue {
            fault_claimed: Block::new(&driver, size_of::<u32>(), Space::Device)?,
            fault_record: Mapped::new(&driver, FAULT_WORDS)?,
            memory: Mutex::new(Memory::new(driver.clone())),
            launcher: Mutex::new(launcher),
            driver,
        })))
    }

    /// Describes the device.
    pub fn info(&self) -> &DeviceInfo {
        self.0.driver.info()
    }
}

impl<D: Driver> Queue<D> {
    /// # Safety
    ///
    /// That of [`Backend::launch`].
    unsafe fn launch(&self, task: DeviceTask<'_>) -> Result<()> {
        if task.reply.len() > DeviceTask::MAX_REPLY {
            return Err(Error::Unsupported("a reply longer than the mailbox"));
        }
        let driver = &self.driver;
        let mut launcher = self.launcher.lock();
        let program = launcher.programs.find(driver, task.key, task.program)?;
        if task.scratch > launcher.scratch.as_ref().map_or(0, |scratch| scratch.bytes) {
            let bytes = task.scratch.next_power_of_two();
            launcher.scratch = Some(Block::new(driver, bytes, Space::Device)?);
        }
        let scratch = launcher.scratch.as_ref().map_or(std::ptr::null_mut(), Block::ptr);
        let mut mailbox = match task.reply {
            [] => None,
            _ => Some(launcher.spare_mailboxes.pop().map_or_else(|| Mailbox::new(driver), Ok)?),
        };

        // The fields of `au::Launch`.
        let header = [
            self.fault_claimed.ptr().addr(),
            self.fault_record.words().as_ptr().addr(),
            mailbox.as_ref().map_or(0, |mailbox| mailbox.slots.words().as_ptr().addr()),
            scratch.addr(),
            program,
            mailbox.as_mut().map_or(0, Mailbox::next_tag) as usize,
        ];
        let mut arguments = SmallVec::<[u8; 512]>::from_slice(bytes_of(&header));
        arguments.extend_from_slice(task.arguments);
        let function = &launcher.programs.loaded[program].function;
        // SAFETY: the caller's, and programs stay loaded as long as the queue.
        unsafe { driver.launch(function, task.blocks, task.threads, &arguments)? };
        if task.scratch > 0 {
            // Clearing afterwards keeps it out of the time that the caller waits.
            // SAFETY: the block is at least this long.
            unsafe { driver.zero(scratch, task.scratch) }
                .inspect_err(|_| launcher.scratch = None)?;
        }
        drop(launcher);

        let Some(mailbox) = mailbox else { return Ok(()) };
        mailbox.receive(driver, task.reply)?;
        self.launcher.lock().spare_mailboxes.push(mailbox);
        self.take_fault()
    }

    /// Returns the fault that a kernel has reported, if any, and makes room for the next.
    fn take_fault(&self) -> Result<()> {
        let record = self.fault_record.words();
        if record[0].load(Acquire) == 0 {
            return Ok(());
        }
        // With launches held off and the queue empty, the record is whole and stays still.
        let launcher = self.launcher.lock();
        self.driver.synchronize()?;
        let [kind, program, site, index, end, len]: [usize; FAULT_WORDS] =
            array::from_fn(|word| record[word].swap(0, Relaxed) as usize);
        let kind = match kind {
            0 => return Ok(()),
            1 => FaultKind::Index { index, len },
            2 => FaultKind::Division,
            3 => FaultKind::Range { start: index, end, len },
            4 => FaultKind::Argument,
            _ => FaultKind::Assertion,
        };
        // SAFETY: this is the whole of a device block.
        unsafe { self.driver.zero(self.fault_claimed.ptr(), self.fault_claimed.bytes)? };
        Err(Fault { site: launcher.programs.loaded[program].sites[site], kind }.into())
    }
}

// SAFETY: all work goes to one ordered stream of a sound driver, and `Memory` orders reuse after it.
unsafe impl<D: Driver> Backend for Gpu<D> {
    const FORM: Form = Form::Device;

    fn alloc(&self, bytes: usize, space: Space) -> Result<NonNull<u8>> {
        self.0.memory.lock().alloc(bytes, space)
    }

    unsafe fn free(&self, block: NonNull<u8>, bytes: usize, space: Space) {
        // SAFETY: the caller's.
        unsafe { self.0.memory.lock().free(block, bytes, space) }
    }

    unsafe fn copy(
        &self,
        to: *mut u8,
        from: *const u8,
        bytes: usize,
        way: Direction,
    ) -> Result<()> {
        // SAFETY: the caller's.
        unsafe { self.0.driver.copy(to, from, bytes, way) }
    }

    #[inline]
    unsafe fn launch(&self, launch: Launch<'_, impl Task>) -> Result<()> {
        // SAFETY: the caller's.
        unsafe { self.0.launch(launch.device()?) }
    }

    fn synchronize(&self) -> Result<()> {
        self.0.driver.synchronize()?;
        self.0.take_fault()
    }

    unsafe fn zero(&self, block: *mut u8, bytes: usize) -> Result<()> {
        // SAFETY: the caller's.
        unsafe { self.0.driver.zero(block, bytes) }
    }

    fn shares_memory_with(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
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
