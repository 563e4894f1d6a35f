//! Work that is put off until something waits for it, and runs no further than is waited for.

use std::{
    collections::VecDeque,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
    thread,
    time::Instant,
};

use aureole_memory_core::{Error, Marker, Result};
use parking_lot::Mutex;

use crate::compiler::{Entry, STACKS_BYTES};

/// Room for the fibers' stacks. It is reused, since fresh pages would cost more than most launches.
static SPARE_STACKS: Mutex<Vec<Vec<u8>>> = Mutex::new(Vec::new());

#[derive(Clone)]
pub enum Work {
    Copy { to: *mut u8, from: *const u8, bytes: usize },
    SetBytes { block: *mut u8, byte: u8, bytes: usize },
    Launch { entry: Entry, blocks: u32, threads: u32, arguments: Arc<[u8]> },
    Wait(Point),
    NoteTime(Arc<OnceLock<Instant>>),
}

// SAFETY: whoever queued the work keeps its memory valid until it has run, on whichever thread.
unsafe impl Send for Work {}

#[derive(Default)]
pub(crate) struct Queue {
    pending: Mutex<VecDeque<Work>>,
    queued: AtomicUsize,
    done: AtomicUsize,
    /// Held by the thread that is running the work.
    running: Mutex<()>,
}

/// The place in a queue after some number of pieces of work.
#[derive(Clone)]
pub struct Point(Arc<Queue>, usize);

/// A point, and if it is timed, when it was passed.
pub struct Event {
    pub(crate) point: Point,
    pub(crate) time: Option<Arc<OnceLock<Instant>>>,
}

impl Queue {
    pub(crate) fn push(&self, work: Work) {
        let mut pending = self.pending.lock();
        pending.push_back(work);
        self.queued.fetch_add(1, SeqCst);
    }

    pub(crate) fn end(self: &Arc<Self>) -> Point {
        Point(self.clone(), self.queued.load(SeqCst))
    }
}

impl Marker for Event {
    /// Asking is waiting, or a loop that polls would never end.
    fn is_passed(&self) -> Result<bool> {
        self.wait().map(|()| true)
    }

    fn wait(&self) -> Result<()> {
        self.point.wait()
    }
}

impl Point {
    pub(crate) fn wait(&self) -> Result<()> {
        let (Self(queue, point), mut outcome) = (self, Ok(()));
        while queue.done.load(SeqCst) < *point {
            // Blocking could deadlock: the runner may pass the point, and then wait for our caller.
            let Some(_running) = queue.running.try_lock() else {
                thread::yield_now();
                continue;
            };
            if queue.done.load(SeqCst) < *point {
                let work = queue.pending.lock().pop_front().expect("the point lies in the queue");
                outcome = outcome.and(work.run());
                queue.done.fetch_add(1, SeqCst);
            }
        }
        outcome
    }
}

impl Work {
    fn run(self) -> Result<()> {
        // SAFETY: the callers of the driver's `copy`, `set_bytes` and `launch` vouched for the work.
        unsafe {
            match self {
                Self::Copy { to, from, bytes } => to.copy_from_nonoverlapping(from, bytes),
                Self::SetBytes { block, byte, bytes } => block.write_bytes(byte, bytes),
                Self::NoteTime(time) => _ = time.set(Instant::now()),
                Self::Wait(point) => point.wait()?,
                Self::Launch { entry, blocks, threads, arguments } => {
                    let mut stacks = SPARE_STACKS.lock().pop().unwrap_or_default();
                    stacks.reserve_exact(STACKS_BYTES);
                    let has_run = entry(
                        blocks,
                        threads,
                        arguments.as_ptr(),
                        arguments.len(),
                        stacks.as_mut_ptr(),
                    );
                    SPARE_STACKS.lock().push(stacks);
                    if !has_run {
                        let message =
                            "its arguments do not fit, or its threads wait at different barriers";
                        return Err(Error::Driver {
                            call: "a simulated launch",
                            message: message.into(),
                        });
                    }
                }
            }
        }
        Ok(())
    }
}
