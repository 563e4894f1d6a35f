//! Faults in native code. A failed check unwinds to the launch, which turns it into an `Err`.

use std::{
    cell::Cell,
    panic::{self, AssertUnwindSafe, Location},
};

use aureole_memory_core::{Fault, FaultKind, Result, Site};

thread_local! {
    static IN_KERNEL: Cell<bool> = const { Cell::new(false) };
}

/// The caller's file and line.
#[track_caller]
#[inline(always)]
pub fn site() -> Site {
    Location::caller()
}

/// Marks this thread as running a kernel, until it is dropped.
pub(crate) struct InKernel(());

impl InKernel {
    #[inline(always)]
    pub(crate) fn enter() -> Self {
        IN_KERNEL.set(true);
        Self(())
    }
}

impl Drop for InKernel {
    #[inline(always)]
    fn drop(&mut self) {
        IN_KERNEL.set(false);
    }
}

/// Ends the kernel. A `#[device]` function that ordinary code called panics as usual.
#[cold]
#[inline(never)]
pub(crate) fn raise(site: Site, kind: FaultKind) -> ! {
    let fault = Fault { site, kind };
    if cfg!(panic = "unwind") && IN_KERNEL.get() {
        panic::resume_unwind(Box::new(fault))
    }
    panic!("{fault}")
}

/// Takes its arguments in registers, so that a bounds check adds no stores to a loop.
#[cold]
#[inline(never)]
pub(crate) fn raise_index(site: Site, index: usize, len: usize) -> ! {
    raise(site, FaultKind::Index { index, len })
}

/// Runs a native launch, and returns the fault that ended it, if any.
#[inline]
pub(crate) fn catch<T>(launch: impl FnOnce() -> Result<T>) -> Result<T> {
    panic::catch_unwind(AssertUnwindSafe(launch)).unwrap_or_else(|payload| {
        match payload.downcast::<Fault>() {
            Ok(fault) => Err((*fault).into()),
            Err(other) => panic::resume_unwind(other),
        }
    })
}

/// Runs kernels or `#[device]` functions outside a launch, with a fault as an error rather than a panic.
#[inline]
pub fn catch_faults<T>(work: impl FnOnce() -> T) -> Result<T> {
    catch(|| {
        let _marker = InKernel::enter();
        Ok(work())
    })
}
