//! A simulated GPU, for tests and debugging on a machine that has none.
//!
//! It compiles the real device source with the system's C++ compiler (`CXX`, or `c++`), and runs it
//! with real blocks, warps and barriers. Its memory is separate from the host's and starts out
//! poisoned, and queued work is put off until something waits for it. So a wrong translation, a
//! stale mirror or a missing wait gives a wrong answer here too. Blocks run one after another, so
//! it does not find races between them.
//!
//! ```
//! use aureole_backend_sim::Sim;
//! use aureole_memory_core::{Array, Backend};
//!
//! let dev = Sim::<64>::new()?;
//! assert_eq!(dev.shape().lanes, 64);
//! assert_eq!(Array::<u8, _>::zeros(&dev, 2)?.host()?, [0, 0]);
//! # Ok::<(), aureole_memory_core::Error>(())
//! ```

mod compiler;
mod queue;

use std::{ffi::c_void, ptr::NonNull, sync::Arc, time::Duration};

use aureole_gpu_runtime::{Call, Device, DeviceInfo, Driver, Geometry, Gpu};
use aureole_memory_core::{Direction, Error, POISON, Result, Shape, Space, heap};
use compiler::Function;
use queue::{Event, Queue, Work};

/// One ordered queue on a simulated GPU of 32 or 64 lanes.
pub type Sim<const LANES: usize = 32> = Gpu<SimDriver<LANES>>;

/// The simulated device's memory, which is also its largest block.
const MEMORY: usize = 1 << 30;
const NAME: &str = "simulated GPU";

/// The [`Driver`] under [`Sim`].
pub struct SimDriver<const LANES: usize> {
    info: DeviceInfo,
    fingerprint: String,
    queue: Arc<Queue>,
}

fn work<const LANES: usize>(call: Call<'_, SimDriver<LANES>>) -> Result<Work> {
    let Geometry {
        blocks: [blocks @ 1..=u32::MAX, 1, 1],
        threads: [threads @ 1..=u32::MAX, 1, 1],
        shared_bytes: 0,
    } = call.geometry
    else {
        return Err(Error::Unsupported(
            "a simulated launch that is empty, not linear, or has dynamic shared memory",
        ));
    };
    Ok(Work::Launch {
        entry: call.function.entry,
        blocks,
        threads,
        arguments: call.arguments.into(),
    })
}

// SAFETY: work runs in the order of the queue.
unsafe impl<const LANES: usize> Driver for SimDriver<LANES> {
    type Function = Function;
    type Event = Event;
    type Graph = Vec<Work>;

    fn devices() -> Result<Vec<Device>> {
        Ok(vec![Device { name: NAME.into(), memory: MEMORY }])
    }

    fn open(ordinal: usize) -> Result<Self> {
        const { assert!(LANES == 32 || LANES == 64, "a GPU has 32 or 64 lanes") };
        if ordinal > 0 {
            let reason = format!("there is no device {ordinal}: 1 can be seen");
            return Err(Error::Unavailable { backend: "the simulator", reason });
        }
        let compiler = compiler::fingerprint()?;
        let info = DeviceInfo {
            ordinal,
            address: "none".into(),
            name: NAME.into(),
            memory: MEMORY,
            shape: Shape { lanes: LANES, processors: 2 },
            driver: "none".into(),
            compiler: format!("{} for {LANES} lanes", compiler.lines().next().unwrap_or_default()),
        };
        let fingerprint = format!("{LANES}\n{compiler}");
        Ok(Self { info, fingerprint, queue: Arc::default() })
    }

    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn fingerprint(&self) -> &str {
        &self.fingerprint
    }

    fn compile(&self, source: &str, entry: &str) -> Result<Vec<u8>, String> {
        compiler::compile(source, entry, LANES).map_err(|error| error.to_string())
    }

    unsafe fn load(&self, image: &[u8], _entry: &str) -> Result<Function> {
        // SAFETY: the caller's.
        unsafe { Function::load(image) }
    }

    fn alloc(&self, bytes: usize, space: Space) -> Result<NonNull<u8>> {
        if space == Space::Device && bytes > MEMORY {
            return Err(Error::OutOfDeviceMemory { asked: bytes, free: MEMORY, held: 0 });
        }
        let block = heap::alloc(bytes)?;
        // SAFETY: this is the whole of a new block.
        unsafe { block.write_bytes(POISON, bytes) };
        Ok(block)
    }

    unsafe fn free(&self, block: NonNull<u8>, bytes: usize, _: Space) {
        // SAFETY: the caller's.
        unsafe { heap::free(block, bytes) }
    }

    /// All the host's memory is alike here.
    unsafe fn pin(&self, _: *mut u8, _: usize) -> Result<()> {
        Ok(())
    }

    unsafe fn unpin(&self, _: *mut u8) {}

    unsafe fn copy(&self, to: *mut u8, from: *const u8, bytes: usize, _: Direction) -> Result<()> {
        self.queue.push(Work::Copy { to, from, bytes });
        Ok(())
    }

    unsafe fn set_bytes(&self, block: *mut u8, byte: u8, bytes: usize) -> Result<()> {
        self.queue.push(Work::SetBytes { block, byte, bytes });
        Ok(())
    }

    unsafe fn launch(&self, call: Call<'_, Self>) -> Result<()> {
        work(call).map(|work| self.queue.push(work))
    }

    unsafe fn record<'a>(
        &self,
        calls: impl Iterator<Item = Call<'a, Self>>,
    ) -> Result<Option<Vec<Work>>> {
        calls.map(work).collect::<Result<_>>().map(Some)
    }

    unsafe fn replay(&self, graph: &Vec<Work>) -> Result<()> {
        graph.iter().for_each(|work| self.queue.push(work.clone()));
        Ok(())
    }

    fn new_event(&self, timed: bool) -> Result<Event> {
        Ok(Event { point: self.queue.end(), time: timed.then(Arc::default) })
    }

    fn record_event(&self, event: &mut Event) -> Result<()> {
        if let Some(time) = &mut event.time {
            *time = Arc::default();
            self.queue.push(Work::NoteTime(time.clone()));
        }
        event.point = self.queue.end();
        Ok(())
    }

    fn elapsed(earlier: &Event, later: &Event) -> Result<Duration> {
        let time = |event: &Event| event.time.as_ref().and_then(|time| time.get().copied());
        let elapsed = time(earlier).zip(time(later)).map(|(earlier, later)| later - earlier);
        elapsed.ok_or(Error::Unsupported("the time of an event that is untimed, or not yet passed"))
    }

    fn wait_event(&self, event: &Event) -> Result<()> {
        self.queue.push(Work::Wait(event.point.clone()));
        Ok(())
    }

    fn raw_stream(&self) -> Result<*mut c_void> {
        Ok(std::ptr::null_mut())
    }

    fn is_idle(&self) -> Result<bool> {
        self.synchronize().map(|()| true)
    }

    fn synchronize(&self) -> Result<()> {
        self.queue.end().wait()
    }
}
