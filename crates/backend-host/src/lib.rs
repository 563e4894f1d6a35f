//! Aureole's CPU backend, on Rayon.
//!
//! A short loop runs on the calling thread. A long one is shared with a pool of workers, and the
//! caller takes part. Either way the kernel is inlined into a loop that is compiled for AVX-512,
//! for AVX2 and for the build's baseline, and the processor picks at run time.

mod schedule;

use std::{num::NonZero, ops::Range, ptr::NonNull, sync::Arc, thread};

use aureole_memory_core::{Backend, Direction, Error, Launch, Result, Shape, Space, Task, heap};
use rayon::{ThreadPool, ThreadPoolBuilder};

/// The CPU, with a fixed number of threads. Results never depend on that number.
///
/// ```
/// use aureole_backend_host::Host;
/// use aureole_memory_core::Backend;
///
/// assert_eq!(Host::with_threads(2)?.shape().processors, 2);
/// # Ok::<(), aureole_memory_core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Host {
    /// All the threads but the caller's.
    workers: Option<Arc<ThreadPool>>,
}

impl Host {
    /// One thread for each core that this process may use.
    pub fn new() -> Result<Self> {
        Self::with_threads(Self::available_threads())
    }

    /// `threads` threads, of which the caller is one.
    pub fn with_threads(threads: usize) -> Result<Self> {
        let unavailable = |reason| Error::Unavailable { backend: "the host backend", reason };
        let workers = match threads {
            0 => return Err(unavailable("it was given 0 threads, and needs at least 1".into())),
            1 => None,
            _ => ThreadPoolBuilder::new()
                .num_threads(threads - 1)
                .thread_name(|worker| format!("aureole-{worker}"))
                .build()
                .map(|pool| Some(Arc::new(pool)))
                .map_err(|error| unavailable(format!("cannot start {threads} threads: {error}")))?,
        };
        Ok(Self { workers })
    }

    /// The number of cores that this process may use.
    pub fn available_threads() -> usize {
        thread::available_parallelism().map_or(1, NonZero::get)
    }
}

// SAFETY: memory is the global allocator's, and each method finishes its work before it returns.
unsafe impl Backend for Host {
    fn alloc(&self, bytes: usize, _: Space) -> Result<NonNull<u8>> {
        heap::alloc(bytes)
    }

    unsafe fn free(&self, block: NonNull<u8>, bytes: usize, _: Space) {
        // SAFETY: the caller's.
        unsafe { heap::free(block, bytes) }
    }

    unsafe fn copy(&self, to: *mut u8, from: *const u8, bytes: usize, _: Direction) -> Result<()> {
        // SAFETY: the caller's.
        unsafe { to.copy_from(from, bytes) };
        Ok(())
    }

    #[inline]
    unsafe fn launch(&self, launch: Launch<'_, impl Task>) -> Result<()> {
        let task = launch.native()?;
        // SAFETY: both arms below pass each unit exactly once.
        let run = |units| unsafe { vectorised(task, units) };
        match &self.workers {
            None => run(0..task.units()),
            Some(workers) => schedule::share(workers, task.units(), task.items(), &run),
        }
        Ok(())
    }

    /// The threads share the zeroing, so that each page is first touched near a core that will
    /// use it.
    unsafe fn zero(&self, block: *mut u8, bytes: usize) -> Result<()> {
        // SAFETY: the units are disjoint parts of a valid range.
        unsafe { self.launch(Launch::Native(&Zero { block, bytes })) }
    }

    fn shape(&self) -> Shape {
        let workers = self.workers.as_ref().map_or(0, |pool| pool.current_num_threads());
        Shape { lanes: 1, processors: workers + 1 }
    }
}

/// # Safety
///
/// That of [`Task::run`].
#[multiversion::multiversion(targets(
    "x86_64+avx512f+avx512bw+avx512cd+avx512dq+avx512vl+avx2+fma+bmi1+bmi2+lzcnt+popcnt",
    "x86_64+avx2+fma+bmi1+bmi2+lzcnt+popcnt",
))]
unsafe fn vectorised<T: Task>(task: &T, units: Range<usize>) {
    // SAFETY: the caller's.
    unsafe { task.run(units) }
}

/// Zeroes a block, with a byte as its unit.
struct Zero {
    block: *mut u8,
    bytes: usize,
}

// SAFETY: different units write different bytes.
unsafe impl Sync for Zero {}

impl Task for Zero {
    fn units(&self) -> usize {
        self.bytes
    }

    fn items(&self) -> usize {
        self.bytes / size_of::<f64>()
    }

    unsafe fn run(&self, units: Range<usize>) {
        // SAFETY: the units lie in the block.
        unsafe { self.block.add(units.start).write_bytes(0, units.len()) }
    }
}
