//! Aureole's CPU backend, on Rayon.
//!
//! A short loop runs on the calling thread. A long one is shared with a pool of workers, and the
//! caller takes part. Either way the kernel is inlined into a loop that is compiled for AVX-512,
//! for AVX2 and for the build's baseline, and the processor picks at run time.

mod memory;
mod schedule;
mod team;

use std::{fmt, hash::BuildHasher, num::NonZero, ops::Range, ptr::NonNull, sync::Arc, thread};

use aureole_memory_core::{
    Backend, Direction, Error, Instructions, Launch, Result, Shape, Space, Task, profile::hooks,
};
use memory::Memory;
use rayon::ThreadPoolBuilder;
use rustc_hash::FxBuildHasher;
use team::Team;

/// A shorter copy or fill is over before another thread could wake.
const SHARED_BYTES: usize = 256 << 10;

/// The CPU, with a fixed number of threads. Results never depend on that number.
///
/// ```
/// use aureole_backend_host::Host;
/// use aureole_memory_core::Backend;
///
/// assert_eq!(Host::with_threads(2)?.shape().processors, 2);
/// # Ok::<(), aureole_memory_core::Error>(())
/// ```
#[derive(Clone)]
pub struct Host(Arc<Machine>, Instructions);

struct Machine {
    /// All the threads but the caller's.
    team: Option<Team>,
    memory: Memory,
}

impl Host {
    /// One thread for each core that this process may use.
    pub fn new() -> Result<Self> {
        Self::with_threads(Self::available_threads())
    }

    /// `threads` threads, of which the caller is one.
    pub fn with_threads(threads: usize) -> Result<Self> {
        hooks::start()?;
        let unavailable = |reason| Error::Unavailable { backend: "the host backend", reason };
        let team = match threads {
            0 => return Err(unavailable("it was given 0 threads, and needs at least 1".into())),
            1 => None,
            _ => ThreadPoolBuilder::new()
                .num_threads(threads - 1)
                .thread_name(|worker| format!("aureole-{worker}"))
                .build()
                .map(|pool| Some(Team::new(pool)))
                .map_err(|error| unavailable(format!("cannot start {threads} threads: {error}")))?,
        };
        Ok(Self(Arc::new(Machine { team, memory: Memory::default() }), Instructions::widest()))
    }

    /// The same threads, with loops that use these instructions in place of the widest.
    pub fn with_instructions(self, instructions: Instructions) -> Result<Self> {
        if instructions.are_available() {
            return Ok(Self(self.0, instructions));
        }
        let reason = format!("this processor lacks {instructions:?}");
        Err(Error::Unavailable { backend: "the host backend", reason })
    }

    /// The number of cores that this process may use.
    pub fn available_threads() -> usize {
        thread::available_parallelism().map_or(1, NonZero::get)
    }

    /// The threads share a copy or a fill, so that each page is first touched near a core that will
    /// use it.
    ///
    /// # Safety
    ///
    /// `work` may be called from several threads at once, on disjoint parts of `0..bytes`.
    unsafe fn share_bytes(&self, bytes: usize, work: impl Fn(Range<usize>)) {
        struct Shared<F>(F);
        // SAFETY: the caller's.
        unsafe impl<F> Sync for Shared<F> {}

        let work = &Shared(work);
        match &self.0.team {
            Some(team) if bytes >= SHARED_BYTES => {
                schedule::share(
                    team,
                    identity(work, bytes),
                    bytes,
                    bytes / size_of::<f64>(),
                    &|part| ({ work }.0)(part),
                );
            }
            _ => (work.0)(0..bytes),
        }
    }
}

// SAFETY: memory is the global allocator's, and each method finishes its work before it returns.
unsafe impl Backend for Host {
    fn alloc(&self, bytes: usize, _: Space) -> Result<NonNull<u8>> {
        self.0.memory.alloc(bytes)
    }

    unsafe fn free(&self, block: NonNull<u8>, bytes: usize, _: Space) {
        // SAFETY: the caller's.
        unsafe { self.0.memory.free(block, bytes) }
    }

    unsafe fn copy(&self, to: *mut u8, from: *const u8, bytes: usize, _: Direction) -> Result<()> {
        // SAFETY: the caller's, and the parts are disjoint.
        unsafe {
            self.share_bytes(bytes, |part| {
                to.add(part.start).copy_from_nonoverlapping(from.add(part.start), part.len())
            })
        };
        Ok(())
    }

    #[inline]
    unsafe fn launch(&self, launch: Launch<'_, impl Task>) -> Result<()> {
        let (task, instructions) = (launch.native()?, self.1);
        // SAFETY: both arms below pass each unit exactly once, and the instructions have been checked.
        let run = move |units| unsafe { instructions.run(task, units) };
        match &self.0.team {
            None => run(0..task.units()),
            Some(team) => schedule::share(
                team,
                identity(task, task.items()),
                task.units(),
                task.items(),
                &run,
            ),
        }
        Ok(())
    }

    unsafe fn set_bytes(&self, block: *mut u8, byte: u8, bytes: usize) -> Result<()> {
        // SAFETY: the caller's, and the parts are disjoint.
        unsafe {
            self.share_bytes(bytes, |part| block.add(part.start).write_bytes(byte, part.len()))
        };
        Ok(())
    }

    fn trim(&self) {
        self.0.memory.shrink(0);
    }

    fn shape(&self) -> Shape {
        Shape { lanes: 1, processors: self.0.team.as_ref().map_or(1, Team::threads) }
    }
}

/// A number that is the same for one type of work and one size, and nearly always different for another.
fn identity<T>(_: &T, size: usize) -> u64 {
    FxBuildHasher.hash_one((typeid::of::<T>(), size))
}

impl fmt::Debug for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Host({} threads)", self.shape().processors)
    }
}
