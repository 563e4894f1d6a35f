//! A backend of one's own, which runs everything in order on the calling thread. With these four
//! methods it has arrays, kernels, algorithms and halos, as the conformance suite shows:
//!
//! ```sh
//! cargo run --example custom_backend
//! ```

use std::ptr::NonNull;

use aureole::backend::{Backend, Direction, Launch, Result, Space, Task, heap};

#[derive(Clone)]
struct Sequential;

// SAFETY: each method does its work at once, in host memory, which is what the defaults assume.
unsafe impl Backend for Sequential {
    fn alloc(&self, bytes: usize, _: Space) -> Result<NonNull<u8>> {
        heap::alloc(bytes)
    }

    unsafe fn free(&self, block: NonNull<u8>, bytes: usize, _: Space) {
        // SAFETY: the caller passes what `alloc` gave.
        unsafe { heap::free(block, bytes) }
    }

    unsafe fn copy(&self, to: *mut u8, from: *const u8, bytes: usize, _: Direction) -> Result<()> {
        // SAFETY: the caller passes two valid ranges.
        unsafe { to.copy_from(from, bytes) };
        Ok(())
    }

    unsafe fn launch(&self, launch: Launch<'_, impl Task>) -> Result<()> {
        let task = launch.native()?;
        // SAFETY: this runs each unit once.
        unsafe { task.run(0..task.units()) };
        Ok(())
    }
}

aureole_conformance::main!("sequential" => || Ok(Sequential));
