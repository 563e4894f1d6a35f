//! Mapped memory that kernels write and the host polls.

use std::{
    hint, slice,
    sync::{
        Arc,
        atomic::{
            AtomicU64,
            Ordering::{Acquire, Relaxed},
        },
    },
    thread,
    time::{Duration, Instant},
};

use aureole_memory_core::{DeviceTask, Error, Result, Space};

use crate::{Driver, block::Block, stream::Stream};

/// After this long a wait yields its core between polls.
const SPIN: Duration = Duration::from_micros(50);
/// How often a long wait asks the driver whether the device has failed.
const HEALTH_CHECK: Duration = Duration::from_millis(1);

/// Pinned 64-bit words, zero at first.
pub(crate) struct Mapped<D: Driver>(Block<D>);

impl<D: Driver> Mapped<D> {
    pub(crate) fn new(stream: &Arc<Stream<D>>, words: usize) -> Result<Self> {
        Block::new(stream, words * size_of::<u64>(), Space::Pinned).map(Self)
    }

    pub(crate) fn words(&self) -> &[AtomicU64] {
        // SAFETY: the block is aligned and initialised, and the device writes it in whole words.
        unsafe { slice::from_raw_parts(self.0.ptr().cast(), self.0.bytes / size_of::<u64>()) }
    }
}

/// Receives the reply of one launch at a time. Each word arrives beside the launch's tag, so the
/// mailbox needs no clearing between launches.
pub(crate) struct Mailbox<D: Driver> {
    pub(crate) slots: Mapped<D>,
    tag: u32,
}

impl<D: Driver> Mailbox<D> {
    pub(crate) fn new(stream: &Arc<Stream<D>>) -> Result<Self> {
        Ok(Self { slots: Mapped::new(stream, DeviceTask::MAX_REPLY)?, tag: 0 })
    }

    /// A tag that no slot holds, for the next launch.
    pub(crate) fn next_tag(&mut self) -> u32 {
        if self.tag == u32::MAX {
            self.slots.words().iter().for_each(|slot| slot.store(0, Relaxed));
            self.tag = 0;
        }
        self.tag += 1;
        self.tag
    }

    /// Waits for every word of the reply.
    pub(crate) fn receive(&self, stream: &Stream<D>, reply: &mut [u32]) -> Result<()> {
        let start = Instant::now();
        let (mut health_check, mut idle) = (HEALTH_CHECK, false);
        for (word, slot) in reply.iter_mut().zip(self.slots.words()) {
            *word = loop {
                let posted = slot.load(Acquire);
                if posted >> 32 == u64::from(self.tag) {
                    break posted as u32;
                }
                if idle {
                    let message = "the kernel ended without posting its result".into();
                    return Err(Error::Driver { call: "a launch", message });
                }
                match start.elapsed() {
                    waited if waited < SPIN => hint::spin_loop(),
                    waited if waited < health_check => thread::yield_now(),
                    waited => {
                        (health_check, idle) = (waited + HEALTH_CHECK, stream.flushed()?.is_idle()?)
                    }
                }
            };
        }
        Ok(())
    }
}
