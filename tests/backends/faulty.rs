//! A driver that passes its calls on to another, counts them, and fails on request.

use std::{
    cell::RefCell,
    ffi::c_void,
    ops::Range,
    ptr::NonNull,
    sync::{Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use aureole::backend::{Direction, Error, Result, Space};
use aureole_gpu_runtime::{Call, Device, DeviceInfo, Driver};

pub struct Faulty<D>(D);

/// What this thread's faulty drivers have done, and are to do.
#[derive(Clone, Default)]
pub struct Plan {
    /// How many allocations, copies, fills, launches and events succeed before one fails.
    pub fails_after: Option<usize>,
    /// The call that failed.
    pub failed: Option<&'static str>,
    /// By `Space`, the bytes that are allocated, and the most that may be.
    pub bytes: [usize; 2],
    pub room: Option<[usize; 2]>,
    /// The addresses that are pinned in place, and the bytes that have been copied at them.
    pub pinned: Option<Range<usize>>,
    pub pinned_copies: usize,
    pub allocations: usize,
    pub events: usize,
    /// Waits on the host for a whole stream.
    pub waits: usize,
}

thread_local! {
    static PLAN: RefCell<Plan> = RefCell::default();
}

pub fn plan<T>(work: impl FnOnce(&mut Plan) -> T) -> T {
    PLAN.with_borrow_mut(work)
}

/// Starts a new plan. Tests take turns, since a queue that runs out of memory empties others' pools.
pub fn take_turn() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    PLAN.take();
    TURN.lock().unwrap_or_else(PoisonError::into_inner)
}

pub const PLANNED: Error = Error::Unsupported("a planned failure");

fn attempt(call: &'static str) -> Result<()> {
    plan(|plan| {
        let fails = plan.fails_after == Some(0);
        plan.fails_after = plan.fails_after.and_then(|left| left.checked_sub(1));
        plan.failed = plan.failed.or(fails.then_some(call));
        if fails { Err(PLANNED) } else { Ok(()) }
    })
}

fn unwrap<D: Driver>(Call { function, geometry, arguments }: Call<'_, Faulty<D>>) -> Call<'_, D> {
    Call { function, geometry, arguments }
}

macro_rules! forward {
    ($($($unsafe:ident)? = $name:ident($($argument:ident: $of:ty),*) -> $result:ty $(, $word:literal)?;)*) => {$(
        $($unsafe)? fn $name(&self, $($argument: $of),*) -> $result {
            $(attempt($word)?;)?
            $($unsafe)? { self.0.$name($($argument),*) }
        }
    )*};
}

// SAFETY: each call goes to a driver, with the caller's guarantees, or fails having done nothing.
unsafe impl<D: Driver> Driver for Faulty<D> {
    type Function = D::Function;
    type Event = D::Event;
    type Graph = D::Graph;

    forward! {
        = info() -> &DeviceInfo;
        = fingerprint() -> &str;
        = compile(source: &str, entry: &str) -> Result<Vec<u8>, String>;
        unsafe = load(image: &[u8], entry: &str) -> Result<D::Function>;
        unsafe = set_bytes(block: *mut u8, byte: u8, bytes: usize) -> Result<()>, "fill";
        unsafe = replay(graph: &D::Graph) -> Result<()>, "launch";
        = record_event(event: &mut D::Event) -> Result<()>, "event";
        = wait_event(event: &D::Event) -> Result<()>, "event";
        = raw_stream() -> Result<*mut c_void>;
        = is_idle() -> Result<bool>;
    }

    fn devices() -> Result<Vec<Device>> {
        D::devices()
    }

    fn open(ordinal: usize) -> Result<Self> {
        D::open(ordinal).map(Self)
    }

    fn alloc(&self, bytes: usize, space: Space) -> Result<NonNull<u8>> {
        attempt("allocation")?;
        let (k, asked) = (space as usize, bytes);
        match (plan(|plan| plan.room.map(|room| room[k] - plan.bytes[k])), space) {
            (Some(free), Space::Device) if free < asked => {
                Err(Error::OutOfDeviceMemory { asked, free, held: 0 })
            }
            (Some(free), Space::Pinned) if free < asked => {
                Err(Error::OutOfPinnedMemory { asked, held: 0 })
            }
            _ => self.0.alloc(bytes, space).inspect(|_| {
                plan(|plan| {
                    (plan.bytes[k], plan.allocations) =
                        (plan.bytes[k] + bytes, plan.allocations + 1)
                });
            }),
        }
    }

    unsafe fn free(&self, block: NonNull<u8>, bytes: usize, space: Space) {
        plan(|plan| plan.bytes[space as usize] -= bytes);
        // SAFETY: the caller's.
        unsafe { self.0.free(block, bytes, space) }
    }

    unsafe fn pin(&self, first: *mut u8, bytes: usize) -> Result<()> {
        assert_eq!(plan(|plan| plan.pinned.replace(first.addr()..first.addr() + bytes)), None);
        // SAFETY: the caller's.
        unsafe { self.0.pin(first, bytes) }
    }

    unsafe fn unpin(&self, first: *mut u8) {
        assert_eq!(plan(|plan| plan.pinned.take()).map(|pages| pages.start), Some(first.addr()));
        // SAFETY: the caller's.
        unsafe { self.0.unpin(first) }
    }

    unsafe fn copy(
        &self,
        to: *mut u8,
        from: *const u8,
        bytes: usize,
        way: Direction,
    ) -> Result<()> {
        attempt("copy")?;
        let host = if way == Direction::Up { from.addr() } else { to.addr() };
        let pages = plan(|plan| plan.pinned.clone()).unwrap_or_default();
        let inside = (host.max(pages.start)..pages.end.min(host + bytes)).len();
        assert!(inside == 0 || inside == bytes, "a copy reaches across the end of pinned pages");
        plan(|plan| plan.pinned_copies += inside);
        // SAFETY: the caller's.
        unsafe { self.0.copy(to, from, bytes, way) }
    }

    unsafe fn launch(&self, call: Call<'_, Self>) -> Result<()> {
        // SAFETY: the caller's.
        attempt("launch").and_then(|()| unsafe { self.0.launch(unwrap(call)) })
    }

    unsafe fn record<'a>(
        &self,
        calls: impl Iterator<Item = Call<'a, Self>>,
    ) -> Result<Option<D::Graph>> {
        // SAFETY: the caller's.
        unsafe { self.0.record(calls.map(unwrap)) }
    }

    fn new_event(&self, timed: bool) -> Result<D::Event> {
        plan(|plan| plan.events += 1);
        self.0.new_event(timed)
    }

    fn elapsed(earlier: &D::Event, later: &D::Event) -> Result<Duration> {
        D::elapsed(earlier, later)
    }

    fn synchronize(&self) -> Result<()> {
        plan(|plan| plan.waits += 1);
        self.0.synchronize()
    }
}
