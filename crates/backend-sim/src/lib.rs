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

use std::ptr::NonNull;

use aureole_gpu_runtime::{DeviceInfo, Driver, Gpu};
use aureole_memory_core::{Direction, Error, Program, Result, Shape, Space, heap};
use compiler::{Entry, Function};
use parking_lot::Mutex;

/// One ordered queue on a simulated GPU of 32 or 64 lanes.
pub type Sim<const LANES: usize = 32> = Gpu<SimDriver<LANES>>;

/// The simulated device's memory, which is also its largest block.
const MEMORY: usize = 1 << 30;
/// As a float this is NaN, and as an unsigned index it is out of bounds.
const POISON: u8 = 0xff;

/// The [`Driver`] under [`Sim`].
pub struct SimDriver<const LANES: usize> {
    info: DeviceInfo,
    queue: Mutex<Vec<Work>>,
}

enum Work {
    Copy { to: *mut u8, from: *const u8, bytes: usize },
    Zero { block: *mut u8, bytes: usize },
    Launch { entry: Entry, blocks: u32, threads: u32, arguments: Vec<u8> },
}

// SAFETY: whoever queued the work keeps its memory valid until it has run, on whichever thread.
unsafe impl Send for Work {}

// SAFETY: work runs in the order of the queue, which stays locked meanwhile.
unsafe impl<const LANES: usize> Driver for SimDriver<LANES> {
    type Function = Function;

    fn open(_ordinal: usize) -> Result<Self> {
        const { assert!(LANES == 32 || LANES == 64, "a GPU has 32 or 64 lanes") };
        let info = DeviceInfo {
            name: "simulated GPU".into(),
            memory: MEMORY,
            shape: Shape { lanes: LANES, processors: 2 },
            compiler: format!("the system's C++ compiler for {LANES} lanes"),
        };
        Ok(Self { info, queue: Mutex::default() })
    }

    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn compile(&self, program: &Program) -> Result<Vec<u8>> {
        compiler::compile(program, LANES)
    }

    unsafe fn load(&self, image: &[u8], _entry: &str) -> Result<Function> {
        // SAFETY: the caller's.
        unsafe { Function::load(image) }
    }

    fn alloc(&self, bytes: usize, space: Space) -> Result<NonNull<u8>> {
        if space == Space::Device && bytes > MEMORY {
            return Err(Error::OutOfDeviceMemory { asked: bytes, free: MEMORY });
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

    unsafe fn copy(&self, to: *mut u8, from: *const u8, bytes: usize, _: Direction) -> Result<()> {
        self.queue.lock().push(Work::Copy { to, from, bytes });
        Ok(())
    }

    unsafe fn zero(&self, block: *mut u8, bytes: usize) -> Result<()> {
        self.queue.lock().push(Work::Zero { block, bytes });
        Ok(())
    }

    unsafe fn launch(
        &self,
        function: &Function,
        blocks: u32,
        threads: u32,
        arguments: &[u8],
    ) -> Result<()> {
        let (entry, arguments) = (function.entry, arguments.to_vec());
        self.queue.lock().push(Work::Launch { entry, blocks, threads, arguments });
        Ok(())
    }

    fn is_idle(&self) -> Result<bool> {
        self.synchronize().map(|()| true)
    }

    fn synchronize(&self) -> Result<()> {
        for work in self.queue.lock().drain(..) {
            // SAFETY: the callers of `copy`, `zero` and `launch` vouched for the work.
            unsafe {
                match work {
                    Work::Copy { to, from, bytes } => to.copy_from_nonoverlapping(from, bytes),
                    Work::Zero { block, bytes } => block.write_bytes(0, bytes),
                    Work::Launch { entry, blocks, threads, arguments } => {
                        if !entry(blocks, threads, arguments.as_ptr(), arguments.len()) {
                            let message = "its arguments do not fit, or its threads wait at different barriers";
                            return Err(Error::Driver {
                                call: "a simulated launch",
                                message: message.into(),
                            });
                        }
                    }
                }
            }
        }
        Ok(())
    }
}
